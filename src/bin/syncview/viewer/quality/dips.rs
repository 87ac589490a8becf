//! Telling a curve's dips apart, so that the bad frames of one count once.

use std::ops::RangeInclusive;

use syncview::Time;

use super::CurvePoint;

/// A dip ends where the curve has risen by this many dB, or halfway to its median if that is less.
const MAX_RISE: f32 = 3.0;
/// It has to stay up for this long, since encoders alternate between better and worse frames.
const MIN_RECOVERY: Time = Time::from_millis(250);

/// Both are indices of points.
pub struct Dip {
    pub bottom: usize,
    pub extent: RangeInclusive<usize>,
}

/// The dips by their lowest PSNR, and then by their time. Identical frames are in none.
pub fn worst_first(points: &[CurvePoint]) -> impl Iterator<Item = Dip> {
    let mut order: Vec<usize> = (0..points.len()).collect();
    order.sort_by(|&a, &b| points[a].psnr.total_cmp(&points[b].psnr));
    let median = order
        .get(order.len() / 2)
        .map_or(0.0, |&it| points[it].psnr);

    // Whether a point belongs with one that is at least as bad.
    let mut is_taken = vec![false; points.len()];
    order.into_iter().filter_map(move |bottom| {
        let psnr = points[bottom].psnr;
        if is_taken[bottom] || psnr.is_infinite() {
            return None;
        }
        let rim = psnr + ((median - psnr) / 2.0).clamp(0.0, MAX_RISE);
        let before = Side::of(points, &is_taken, bottom, rim, (0..bottom).rev());
        let after = Side::of(points, &is_taken, bottom, rim, bottom + 1..points.len());

        let extent = before.edge..=after.edge;
        is_taken[extent.clone()].fill(true);
        let is_flank = before.meets_worse || after.meets_worse;
        (!is_flank).then_some(Dip { bottom, extent })
    })
}

/// How far a dip reaches on one side of its bottom.
struct Side {
    edge: usize,
    /// Whether it runs into a dip that is at least as deep, and so is only a flank of that.
    meets_worse: bool,
}

impl Side {
    fn of(
        points: &[CurvePoint],
        is_taken: &[bool],
        bottom: usize,
        rim: f32,
        outwards: impl Iterator<Item = usize>,
    ) -> Self {
        let mut side = Self {
            edge: bottom,
            meets_worse: false,
        };
        for index in outwards {
            let is_neighbour = index.abs_diff(side.edge) == 1;
            let distance = (points[index].time - points[side.edge].time).abs();
            if !is_neighbour && distance > MIN_RECOVERY {
                break;
            }
            if is_taken[index] {
                side.meets_worse = true;
                break;
            }
            if points[index].psnr <= rim {
                side.edge = index;
            }
        }
        side
    }
}
