//! Quaternions as rotations. Nothing here depends on which of the four numbers is the real part.

/// A quaternion whose length is this near to 1 is left as it was written.
const LENGTH_TOLERANCE: f64 = 1e-6;
/// Below this angle, in radians, an arc cannot be told from its chord.
const MIN_ANGLE: f64 = 1e-8;

fn length(parts: impl Iterator<Item = f64>) -> f64 {
    parts.map(|part| part * part).sum::<f64>().sqrt()
}

fn unit(quaternion: &[f64]) -> [f64; 4] {
    let length = length(quaternion.iter().copied());
    std::array::from_fn(|part| quaternion[part] / length)
}

/// The quaternion scaled to a length of 1, unless it has that already or is no rotation.
pub(super) fn rescaled(quaternion: &[f64]) -> Option<Vec<f64>> {
    let length = length(quaternion.iter().copied());
    let is_off = length.is_normal() && (length - 1.0).abs() > LENGTH_TOLERANCE;
    is_off.then(|| unit(quaternion).to_vec())
}

/// The rotation at this share of the shortest way between two. It is NaN if either is all zeros.
pub(super) fn slerp(from: &[f64], to: &[f64], share: f64) -> Vec<f64> {
    let from = unit(from);
    let mut to = unit(to);
    // A quaternion and its negative are one rotation, and the nearer of them is the shorter way.
    if from.iter().zip(&to).map(|(a, b)| a * b).sum::<f64>() < 0.0 {
        to = to.map(|part| -part);
    }
    let pairs = || from.iter().zip(&to);

    // Unlike the arc cosine of their product, this keeps its precision at small angles.
    let chord = length(pairs().map(|(a, b)| a - b));
    let angle = 2.0 * (chord / 2.0).asin();
    let weight = |share: f64| {
        if angle < MIN_ANGLE {
            return share;
        }
        (share * angle).sin() / angle.sin()
    };
    let from_weight = weight(1.0 - share);
    let to_weight = weight(share);
    let mixed = pairs().map(|(a, b)| from_weight * a + to_weight * b);
    mixed.collect()
}
