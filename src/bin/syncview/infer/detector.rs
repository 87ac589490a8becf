//! Detections as marks on a set's frames.

use syncview::infer::{DetectOptions, Detection, Model};
use syncview::render::Mark;
use syncview::{ErrorKind, FrameSet, Result, Session};

use crate::args::Modelling;
use crate::names;

/// Gives each frame of a set the marks of what was detected in it.
pub fn mark(set: &mut FrameSet, detections: &[Detection]) {
    for (input, slot) in set.slots.iter_mut().enumerate() {
        let Some(sample) = &mut slot.sample else {
            continue;
        };
        let in_frame = detections
            .iter()
            .filter(|detection| detection.input == input);
        sample.value.set_marks(in_frame.map(to_mark));
    }
}

/// A box with the class's name, or else its number, and the score. Each class has its own colour.
fn to_mark(detection: &Detection) -> Mark {
    let text = match &detection.label {
        Some(label) => format!("{label} {:.2}", detection.score),
        None => format!("{} {:.2}", detection.class, detection.score),
    };
    Mark::new(detection.edges, text, detection.class)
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

    /// Runs the model on a set, and marks what it finds.
    ///
    /// A set that the model fails on is left unmarked, with a warning. This fails only if no later
    /// set could do better: the device is unusable, or the outputs are not those of a detector.
    pub fn mark(&mut self, set: &mut FrameSet) -> Result<()> {
        match self.model.predict(set) {
            Ok(prediction) => {
                let detections = prediction.detections(&self.options)?;
                log::trace!("set {}: {} detections", set.number, detections.len());
                mark(set, &detections);
            }
            Err(error) if error.kind() == ErrorKind::DeviceFault => return Err(error),
            Err(error) => log::warn!("set {}: {}", set.number, names::worded(&error)),
        }
        Ok(())
    }
}
