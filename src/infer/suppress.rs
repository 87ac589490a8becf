//! Non-maximum suppression: of the boxes that a head with anchors gives for one object, only the
//! best is kept.

use super::heads::Candidate;

/// Drops each box that overlaps a better one of its class too much. The boxes must come best first.
pub(super) fn suppress_overlaps(candidates: Vec<Candidate>, max_overlap: f32) -> Vec<Candidate> {
    if candidates.iter().any(|candidate| candidate.angle.is_some()) {
        return suppress_oriented(candidates, max_overlap);
    }

    let mut kept: Vec<Candidate> = Vec::new();
    for candidate in candidates {
        let is_duplicate = kept.iter().any(|better| {
            better.class == candidate.class
                && intersection_over_union(better, &candidate) > max_overlap
        });
        if !is_duplicate {
            kept.push(candidate);
        }
    }
    kept
}

fn intersection_over_union(first: &Candidate, second: &Candidate) -> f32 {
    let left = first.edges[0].max(second.edges[0]);
    let top = first.edges[1].max(second.edges[1]);
    let right = first.edges[2].min(second.edges[2]);
    let bottom = first.edges[3].min(second.edges[3]);

    let intersection = (right - left).max(0.0) * (bottom - top).max(0.0);
    intersection / (first.area() + second.area() - intersection)
}

/// As Ultralytics has it, a better oriented box counts even if it is dropped itself.
fn suppress_oriented(candidates: Vec<Candidate>, max_overlap: f32) -> Vec<Candidate> {
    let mut better: Vec<(usize, Gaussian)> = Vec::new();
    let mut kept = Vec::new();
    for candidate in candidates {
        let gaussian = Gaussian::of(&candidate);
        let is_duplicate = better.iter().any(|(class, other)| {
            *class == candidate.class && gaussian.overlap(other) > f64::from(max_overlap)
        });
        better.push((candidate.class, gaussian));
        if !is_duplicate {
            kept.push(candidate);
        }
    }
    kept
}

/// The normal distribution that has the mean and covariance of an oriented box's points.
struct Gaussian {
    mean: [f64; 2],
    /// The variances across and down, and the covariance.
    spread: [f64; 3],
}

impl Gaussian {
    fn of(candidate: &Candidate) -> Self {
        // This is the variance of a uniform distribution.
        let [along, across] = candidate.size().map(|side| f64::from(side).powi(2) / 12.0);
        let (sin, cos) = f64::from(candidate.angle.unwrap_or(0.0)).sin_cos();
        Self {
            mean: candidate.centre().map(f64::from),
            spread: [
                along * cos * cos + across * sin * sin,
                along * sin * sin + across * cos * cos,
                (along - across) * cos * sin,
            ],
        }
    }

    /// ProbIoU: one less the Hellinger distance, which follows from the Bhattacharyya distance.
    fn overlap(&self, other: &Self) -> f64 {
        let determinant = |[xx, yy, xy]: [f64; 3]| xx * yy - xy * xy;
        let mean_spread = [0, 1, 2].map(|index| self.spread[index].midpoint(other.spread[index]));
        let [xx, yy, xy] = mean_spread;
        let [x, y] = [0, 1].map(|axis| self.mean[axis] - other.mean[axis]);

        let of_means = (yy * x * x - 2.0 * xy * x * y + xx * y * y) / determinant(mean_spread);
        let of_spreads = determinant(mean_spread)
            / (determinant(self.spread) * determinant(other.spread)).sqrt();
        let bhattacharyya = of_means / 8.0 + of_spreads.ln() / 2.0;
        1.0 - (1.0 - (-bhattacharyya).exp()).max(0.0).sqrt()
    }
}
