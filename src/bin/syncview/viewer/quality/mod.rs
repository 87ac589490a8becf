//! The quality curve of the pair, without the window.

mod dips;
mod measure;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use measure::{CurveMeter, CurveSubject, CurveUpdate, PlacedInput};
use syncview::Time;
use syncview::compare::{PairScore, Slip};

/// The curve's axis spans at least this many dB, so that an even curve looks even.
const MIN_AXIS_SPAN: f32 = 4.0;

/// The scores of one pair of frames.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CurvePoint {
    pub time: Time,
    /// The number of the frame that is measured against the reference's.
    pub frame: u64,
    /// Infinite if the two are identical.
    pub psnr: f32,
    pub ssim: f32,
}

impl CurvePoint {
    fn of(pair: &PairScore) -> Self {
        Self {
            time: pair.time,
            frame: pair.frame,
            psnr: pair.score.psnr() as f32,
            ssim: pair.score.ssim() as f32,
        }
    }

    pub fn describe(&self) -> String {
        let scores = describe_scores(self.psnr.into(), self.ssim.into());
        format!("frame {} at {}: {scores}", self.frame, self.time)
    }
}

pub fn describe_scores(psnr: f64, ssim: f64) -> String {
    if psnr.is_infinite() {
        return "identical".to_owned();
    }
    format!("PSNR {psnr:.2} dB  SSIM {ssim:.4}")
}

#[derive(Debug, Clone, Default, PartialEq)]
pub enum CurveProgress {
    #[default]
    Measuring,
    Complete,
    /// It has ended early, for this reason. The points so far still hold.
    Failed(String),
}

/// What has been measured of one pair under one set of offsets.
#[derive(Default)]
pub struct QualityCurve {
    /// In the order of their times.
    points: Vec<CurvePoint>,
    pub slips: Vec<Slip>,
    pub progress: CurveProgress,
    /// The indices of the worst frames that the user has been to, in that order.
    visited: Vec<usize>,
}

impl QualityCurve {
    pub fn points(&self) -> &[CurvePoint] {
        &self.points
    }

    pub fn extend(&mut self, points: Vec<CurvePoint>) {
        self.points.extend(points);
    }

    pub fn is_measuring(&self) -> bool {
        self.progress == CurveProgress::Measuring
    }

    /// The whole dB between which the curve runs, unless all its frames are identical.
    pub fn axis(&self) -> Option<Range<f32>> {
        let scores = self.points.iter().map(|point| point.psnr);
        let finite = scores.filter(|psnr| psnr.is_finite());
        let lowest = finite.clone().reduce(f32::min)?.floor();
        let highest = finite.reduce(f32::max)?.ceil();
        Some(lowest..highest.max(lowest + MIN_AXIS_SPAN))
    }

    /// The worst point within some times. If none is, it is the one still on show when they begin,
    /// provided that the curve goes on.
    pub fn worst_within(&self, times: Range<Time>) -> Option<&CurvePoint> {
        let first_from = |time| self.points.partition_point(|point| point.time < time);
        let (start, end) = (first_from(times.start), first_from(times.end));
        if start < end {
            return worst(&self.points[start..end]);
        }
        let goes_on = start < self.points.len();
        self.points[..start].last().filter(|_| goes_on)
    }

    /// The worst point of each of so many equal parts of a span, so that no dip is lost.
    pub fn thinned(&self, span: Range<Time>, parts: usize) -> Vec<CurvePoint> {
        let part_nanos = ((span.end - span.start).as_nanos() / parts.max(1) as i64).max(1);
        let part_of = |point: &CurvePoint| (point.time - span.start).as_nanos() / part_nanos;
        let parts = self.points.chunk_by(|a, b| part_of(a) == part_of(b));
        parts.filter_map(worst).copied().collect()
    }

    /// Goes to the bottom of the deepest dip that the user has not been to.
    pub fn next_worst(&mut self) -> Option<CurvePoint> {
        // The dips are found anew each time, since they change while the curve grows.
        let is_new = |dip: &dips::Dip| !self.visited.iter().any(|it| dip.extent.contains(it));
        let dip = dips::worst_first(&self.points).find(is_new)?;
        self.visited.push(dip.bottom);
        self.current_worst()
    }

    /// Goes back by one dip, but no further than the first.
    pub fn previous_worst(&mut self) -> Option<CurvePoint> {
        if self.visited.len() > 1 {
            self.visited.pop();
        }
        self.current_worst()
    }

    pub fn current_worst(&self) -> Option<CurvePoint> {
        self.visited.last().map(|&index| self.points[index])
    }

    /// Which of the worst frames the current one is, counting from 1.
    pub fn current_rank(&self) -> usize {
        self.visited.len()
    }
}

fn worst(points: &[CurvePoint]) -> Option<&CurvePoint> {
    points.iter().min_by(|a, b| a.psnr.total_cmp(&b.psnr))
}
