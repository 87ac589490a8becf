//! Aligning by how pictures change.
//!
//! Two cuts of one view are laid over each other, and then how each part changes tells the very frame. Cameras in
//! different places have only their overall activity in common, which takes much more footage to be sure of.

mod activity;
mod clip;
mod view;

use activity::{Activity, compress, less};
pub(super) use clip::Clip;
use clip::{NOISE, sample};
use view::{Moments, View};

use super::correlate::{correlate, dot, peaks, rms, smoothed, vertex};
use super::pair::{Curve, Line, Match, Verdict};

/// The fewest frames that must overlap.
const FEWEST: usize = 10;
/// The cells across and down whose changes are compared under a view.
const CELLS: usize = 12;
/// The standard deviations above chance that make a match of activity.
const CERTAIN: f64 = 7.5;

/// Two clips at one steady rate. A *shift* numbers an offset as [`correlate`] does.
struct Both<'a> {
    clips: [&'a Clip; 2],
    rate: f64,
    frames: [usize; 2],
}

impl Both<'_> {
    fn offset(&self, shift: f64) -> f64 {
        (shift + 2.0 - self.frames[1] as f64) / self.rate
    }

    /// The second clip's frames that the first has too.
    fn shared(&self, shift: usize) -> std::ops::Range<usize> {
        let lead = (self.frames[1] - 2).saturating_sub(shift);
        lead..self.frames[1].min((self.frames[0] + self.frames[1] - 2).saturating_sub(shift))
    }

    fn peaks(&self, values: &[f32], count: usize) -> Vec<usize> {
        peaks(values, ((0.2 * self.rate) as usize).max(3), count)
    }

    fn curve(&self, values: Vec<f32>) -> Curve {
        Curve {
            start: self.offset(0.0),
            step: self.rate.recip(),
            values,
        }
    }

    /// The match at a peak of `values`, between frames unless that is within `snap` of a whole one.
    fn found(
        &self,
        values: &[f32],
        shift: usize,
        snap: f64,
        [likeness, evidence, strength]: [f64; 3],
    ) -> Match {
        let between = vertex(
            [
                shift.saturating_sub(1),
                shift,
                (shift + 1).min(values.len() - 1),
            ]
            .map(|at| values[at]),
        );
        let line = Line::shift(
            self.offset(shift as f64 + if between.abs() < snap { 0.0 } else { between }),
        );
        let middle = self.shared(shift).start.midpoint(self.shared(shift).end) as f64 / self.rate;
        Match {
            line,
            middle,
            slack: 1.5 / self.rate,
            likeness,
            evidence,
            strength,
            takes_over: false,
        }
    }

    /// Pictures spread over the frames that are shared at shift `over`, paired as at `shift`.
    fn moments(&self, over: usize, shift: usize, count: usize) -> Moments {
        let shared = self.shared(over);
        let time =
            |n: usize| (shared.start + shared.len() * (2 * n + 1) / (2 * count)) as f64 / self.rate;
        Moments::new(
            self.clips,
            self.offset(shift as f64),
            &(0..count).map(time).collect::<Vec<_>>(),
        )
    }

    /// The view under which the pictures are most alike at one of these shifts, or near it.
    fn find_view(&self, shifts: &[usize]) -> Option<View> {
        let shape = self.clips[1].aspect / self.clips[0].aspect;
        let tried = shifts
            .iter()
            .map(|&shift| (self.moments(shift, shift, 4).search(shape), shift));
        let ((likeness, view), shift) = tried.max_by(|a, b| a.0.0.total_cmp(&b.0.0))?;
        log::debug!("motion: {view:?} has likeness {likeness:.2}");
        (likeness > 0.4).then(|| self.settle(view, shift))
    }

    /// Something that moves steadily looks the same a little later and a little farther on, so the view and the shift
    /// are refined together.
    fn settle(&self, view: View, start: usize) -> View {
        let at = |shift: usize, view| (self.moments(start, shift, 16).refine(view), shift);
        let mut best = at(start, view);
        for step in [1, -1] {
            while let Some(next) = best
                .1
                .checked_add_signed(step)
                .map(|shift| at(shift, best.0.1))
                && next.0.0 > best.0.0
                && next.1.abs_diff(start) < 30
            {
                best = next;
            }
        }
        best.0.1
    }

    /// The quick part of each cell's changes from frame to frame in one of the clips, blurred over `blur` frames.
    fn changes(&self, which: usize, view: View, blur: usize) -> Vec<Vec<f32>> {
        let (points, mut cells) = (view.points(2 * CELLS), vec![Vec::new(); CELLS * CELLS]);
        for frame in 0..self.frames[which] {
            let (image, mut means) = (
                self.clips[which].at(frame as f64 / self.rate),
                [0.0; CELLS * CELLS],
            );
            for (n, point) in points.iter().enumerate() {
                means[n / (4 * CELLS) * CELLS + n % (2 * CELLS) / 2] +=
                    sample(&image, point[which]) / 4.0;
            }
            cells
                .iter_mut()
                .zip(means)
                .for_each(|(cell, mean)| cell.push(mean));
        }
        for cell in &mut cells {
            *cell = less(&cell[1..], cell)
                .iter()
                .map(|it| it - it.clamp(-NOISE / 2.0, NOISE / 2.0))
                .collect();
        }
        let usual = rms(&cells.iter().map(|cell| rms(cell)).collect::<Vec<_>>());
        for cell in &mut cells {
            compress(cell, usual);
            *cell = less(&smoothed(cell, blur), &smoothed(cell, 3 + 3 * blur));
        }
        cells
    }

    /// Whether the cells' changes agree closely at shift `other` for some seconds in which they do not at `best`.
    fn takes_over(&self, [first, second]: &[Vec<Vec<f32>>; 2], other: usize, best: usize) -> bool {
        let length = (self.rate as usize).max(FEWEST);
        let likeness = |from: usize, shift: usize| {
            let (there, mut sums) = ((from + shift + 2).checked_sub(self.frames[1])?, [0.0; 3]);
            for (first, second) in first.iter().zip(second) {
                let (one, other) = (
                    first.get(there..there + length)?,
                    second.get(from..from + length)?,
                );
                sums = [
                    sums[0] + dot(one, other),
                    sums[1] + dot(one, one),
                    sums[2] + dot(other, other),
                ];
            }
            Some(sums[0] / (sums[1] * sums[2]).sqrt().max(1e-6))
        };
        let holds = |&from: &usize| {
            likeness(from, other) > Some(0.7) && likeness(from, best).is_some_and(|it| it < 0.2)
        };
        self.shared(other).step_by(length).filter(holds).count() >= 3
    }

    /// The matches of the cells' changes under a view, and their correlation at each shift.
    fn under(&self, view: View, blur: usize) -> (Vec<Match>, Vec<f32>) {
        let cells = [0, 1].map(|which| self.changes(which, view, blur));
        let energy = |cells: &[Vec<f32>], frame: usize| {
            cells.iter().map(|cell| cell[frame].powi(2)).sum::<f32>()
        };
        let powers = |power: f32| {
            cells.each_ref().map(|it| {
                [(0..it[0].len())
                    .map(|n| energy(it, n).powf(power))
                    .collect()]
            })
        };
        let ([one, other], [first_size, second_size], [first, second]) =
            (powers(0.0), powers(0.5), powers(1.0));
        let (first_energy, second_energy) = (correlate(&first, &other), correlate(&one, &second));
        let (sizes, squares) = (
            correlate(&first_size, &second_size),
            correlate(&first, &second),
        );
        let floor = |values: &[f32]| 1e-4 * values.iter().copied().fold(1e-6, f32::max);
        let (floors, mut likeness) = (
            [floor(&first_energy), floor(&second_energy), floor(&squares)],
            correlate(&cells[0], &cells[1]),
        );
        for (n, likeness) in likeness.iter_mut().enumerate() {
            *likeness /= (first_energy[n].max(floors[0]) * second_energy[n].max(floors[1])).sqrt();
        }
        // Frames in which nothing happens are no evidence.
        let busy = |n: usize| sizes[n].powi(2) / squares[n].max(floors[2]) / (1 + blur) as f32;
        let sureness = |n: usize| likeness[n].clamp(0.0, 0.98).atanh();
        let evidence = |n| {
            if self.shared(n).len() < FEWEST {
                0.0
            } else {
                sureness(n) * (busy(n) - 2.0).max(0.0).sqrt()
            }
        };
        let evidence: Vec<_> = (0..likeness.len()).map(evidence).collect();
        let snap = if self.clips[0].rate == self.clips[1].rate {
            0.2
        } else {
            0.0
        };
        let peaks = self.peaks(&evidence, 8);
        let found = |&near: &usize| {
            let nearby = near.saturating_sub(2)..likeness.len().min(near + 3);
            let shift = nearby
                .max_by(|&a, &b| likeness[a].total_cmp(&likeness[b]))
                .unwrap_or(near);
            // A close likeness needs few frames, and a loose one, as of a poor encode, many.
            let enough =
                |[close, much]: [f32; 2]| (sureness(shift) / close).min(evidence[shift] / much);
            let strength = enough([0.6, 2.1]).max(enough([0.2, 3.5]));
            let found = self.found(
                &likeness,
                shift,
                snap,
                [sureness(shift), evidence[shift], strength].map(f64::from),
            );
            Match {
                takes_over: near != peaks[0] && self.takes_over(&cells, shift, peaks[0]),
                ..found
            }
        };
        let matches: Vec<_> = peaks.iter().map(found).collect();
        log::debug!(
            "motion: under {view:?}: {:?}",
            &matches[..matches.len().min(2)]
        );
        (matches, evidence)
    }
}

pub(super) fn compare(first: &Clip, second: &Clip) -> (Verdict, Curve) {
    let (clips, rate) = (
        [first, second],
        first.rate.min(second.rate).as_f64().min(240.0),
    );
    let both = Both {
        clips,
        rate,
        frames: clips.map(|clip| clip.frames(rate)),
    };
    if both.frames.iter().any(|&frames| frames < FEWEST) {
        return (Verdict::TooShort, Curve::default());
    }
    let merit = |(matches, _): &(Vec<Match>, _)| matches.first().map_or(0.0, |best| best.evidence);
    let mut same_view = both.under(View::SAME, 0);
    if same_view.0.first().is_some_and(|best| best.strength > 2.5) {
        return (Verdict::of(same_view.0), both.curve(same_view.1));
    }

    let mut agreement = Activity::of(first, rate).agreement(&Activity::of(second, rate));
    agreement
        .iter_mut()
        .enumerate()
        .filter(|(n, _)| both.shared(*n).len() < FEWEST)
        .for_each(|(_, it)| *it = 0.0);
    let likely = both.peaks(&agreement, 5);
    if let Some(view) = both.find_view(&[&likely[..], &both.peaks(&same_view.1, 1)].concat()) {
        let rough = both.under(view, 0);
        // The shift that this gives may be a better one to lay the pictures over each other at.
        let fine = both
            .peaks(&rough.1, 1)
            .first()
            .map(|&shift| both.under(both.settle(view, shift), 0));
        for other in std::iter::once(rough).chain(fine) {
            same_view = if merit(&other) > merit(&same_view) {
                other
            } else {
                same_view
            };
        }
    }
    if same_view.0.first().is_none_or(|best| best.strength < 1.0) {
        // A very poor encode keeps only the slower changes.
        same_view = both.under(View::SAME, 1);
    }
    match Verdict::of(same_view.0) {
        Verdict::Unrelated => {}
        verdict => return (verdict, both.curve(same_view.1)),
    }
    let found = |&shift: &usize| {
        let score = f64::from(agreement[shift]);
        both.found(&agreement, shift, 0.0, [score, score, score / CERTAIN])
    };
    let matches: Vec<_> = likely.iter().map(found).collect();
    log::debug!("motion: activity: {:?}", &matches[..matches.len().min(2)]);
    (Verdict::of(matches), both.curve(agreement))
}
