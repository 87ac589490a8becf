//! VMAF of a series of pairs.
//!
//! A pair's score depends on the motion around it, and libvmaf gives no scores until it has been
//! told that the video has ended. So it is given the pairs in stretches, which overlap by as much
//! as motion reaches. The scores are those of a single pass, but come as the work goes on, and
//! libvmaf's memory does not grow with the video.

#[cfg_attr(not(feature = "vmaf"), path = "absent.rs")]
mod library;
mod model;

use std::collections::VecDeque;

use self::library::{Model, Pass};
pub use self::model::VmafModel;
use super::plane::PlanePair;
use crate::{Error, ErrorKind, Result, Size};

/// The pairs in a stretch.
const STRETCH: u32 = 250;
/// How many earlier pairs a score can depend on. The default model needs only one.
const PAIRS_BEFORE: u32 = 4;
/// How many later ones.
const PAIRS_AFTER: u32 = 1;

pub(super) struct VmafSeries {
    // This comes first, so that it is closed before its model.
    stretch: Option<Stretch>,
    model: Model,
    /// The last pairs of a stretch that is about to end, which the next one begins with.
    overlap: Vec<Vec<PlanePair<'static>>>,
    scores: VecDeque<f64>,
}

struct Stretch {
    pass: Pass,
    /// The depth of its pictures and the sizes of their planes, which cannot change within a pass.
    layout: (u8, Vec<Size>),
    pair_count: u32,
    /// The pairs before this one had their scores from the stretch before.
    first_to_score: u32,
}

impl VmafSeries {
    /// Fails if the model cannot be used.
    pub fn new(model: &VmafModel) -> Result<Self> {
        Ok(Self {
            stretch: None,
            model: Model::load(model)?,
            overlap: Vec::new(),
            scores: VecDeque::new(),
        })
    }

    /// Takes the next pair: its luma, and its chroma if it has any.
    pub fn add(&mut self, planes: &[PlanePair<'_>]) -> Result<()> {
        let sizes = planes.iter().map(|plane| plane.reference.size).collect();
        let layout = (planes[0].reference.bits, sizes);
        if self.stretch.as_ref().is_some_and(|it| it.layout != layout) {
            log::debug!("the pictures' format has changed, so VMAF begins afresh");
            self.finish()?;
        }
        let mut stretch = match self.stretch.take() {
            Some(stretch) => stretch,
            None => self.begin(layout)?,
        };

        stretch.add(planes)?;
        if stretch.pair_count > STRETCH - PAIRS_BEFORE - PAIRS_AFTER {
            let copies = planes.iter().map(PlanePair::copied);
            self.overlap.push(copies.collect());
        }
        if stretch.pair_count == STRETCH {
            stretch = self.follow(stretch)?;
        }
        self.stretch = Some(stretch);
        Ok(())
    }

    /// Scores all the pairs that are left.
    pub fn finish(&mut self) -> Result<()> {
        self.overlap.clear();
        if let Some(stretch) = self.stretch.take() {
            let rest = stretch.first_to_score..stretch.pair_count;
            self.scores.extend(stretch.pass.scores(&self.model, rest)?);
        }
        Ok(())
    }

    /// The score of the earliest pair that has not had it, once that is known.
    pub fn take(&mut self) -> Option<f64> {
        self.scores.pop_front()
    }

    fn begin(&self, layout: (u8, Vec<Size>)) -> Result<Stretch> {
        let size = layout.1[0];
        let min_side = self.model.min_side();
        if size.width.min(size.height) < min_side {
            let message = format!(
                "this VMAF model needs a reference of at least {min_side} pixels each way, and \
                 that is {size}; leave VMAF out, or scale the reference up"
            );
            return Err(Error::new(ErrorKind::Input, message));
        }
        Ok(Stretch {
            pass: Pass::new(&self.model)?,
            layout,
            pair_count: 0,
            first_to_score: 0,
        })
    }

    /// Scores a full stretch, and begins the next.
    fn follow(&mut self, full: Stretch) -> Result<Stretch> {
        let settled = full.first_to_score..STRETCH - PAIRS_AFTER;
        self.scores.extend(full.pass.scores(&self.model, settled)?);

        let mut next = self.begin(full.layout)?;
        next.first_to_score = PAIRS_BEFORE;
        for planes in self.overlap.drain(..) {
            next.add(&planes)?;
        }
        Ok(next)
    }
}

impl Stretch {
    fn add(&mut self, planes: &[PlanePair<'_>]) -> Result<()> {
        self.pass.read(planes, self.pair_count)?;
        self.pair_count += 1;
        Ok(())
    }
}
