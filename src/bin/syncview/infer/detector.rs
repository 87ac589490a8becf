//! Detections as marks on a set's frames.

use syncview::infer::{DetectOptions, Detection, Model};
use syncview::render::Mark;
use syncview::{FrameSet, Result, Session};

use crate::args::Modelling;

pub fn mark(set: &mut FrameSet, detections: &[Detection]) {
    let describe = |found: &Detection| {
        let name = found
            .label
            .clone()
            .unwrap_or_else(|| found.class.to_string());
        Mark::new(
            found.edges,
            format!("{name} {:.2}", found.score),
            found.class,
        )
    };
    for (input, slot) in set.slots.iter_mut().enumerate() {
        if let Some(sample) = &mut slot.sample {
            sample.value.set_marks(
                detections
                    .iter()
                    .filter(|found| found.input == input)
                    .map(describe),
            );
        }
    }
}

/// Marks sets one at a time and in any order, as the viewer needs.
pub struct Detector {
    model: Model,
    options: DetectOptions,
}

impl Detector {
    pub fn open(args: &Modelling, session: &Session) -> Result<Self> {
        Ok(Self {
            model: super::open_model(args, session)?,
            options: args.detecting(),
        })
    }

    /// A set that the model fails on is left unmarked, with a warning. Outputs that are no detector's are an error.
    pub fn mark(&mut self, set: &mut FrameSet) -> Result<()> {
        match self.model.predict(set) {
            Ok(prediction) => mark(set, &prediction.detections(&self.options)?),
            Err(error) if error.kind() == syncview::ErrorKind::DeviceFault => return Err(error),
            Err(error) => log::warn!("set {}: {error}", set.number),
        }
        Ok(())
    }
}
