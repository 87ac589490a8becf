//! Detections as marks on a set's frames.

use syncview::infer::{DetectOptions, Detection, Keypoint, Model};
use syncview::render::Mark;
use syncview::{ErrorKind, FrameSet, Result, Session};

use crate::args::Modelling;
use crate::names;

/// A keypoint is drawn if its score is at least this.
const MIN_KEYPOINT_SCORE: f32 = 0.5;

/// A pose with this many keypoints is taken for COCO's of a person, and its limbs are drawn.
const PERSON_KEYPOINTS: usize = 17;
/// The keypoints that are joined in the face, the arms, the trunk and the legs.
const PERSON_CHAINS: [&[usize]; 4] = [
    &[3, 1, 0, 2, 4],
    &[9, 7, 5, 6, 8, 10],
    &[5, 11, 12, 6],
    &[15, 13, 11, 12, 14, 16],
];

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
    let mut mark = Mark::new(detection.edges, text, detection.class);
    if let Some(corners) = &detection.corners {
        mark = mark.outline(corners);
    }
    if let Some(mask) = &detection.mask {
        mark = mark.mask(&mask.counts);
    }
    with_pose(mark, &detection.keypoints)
}

fn with_pose(mut mark: Mark, keypoints: &[Keypoint]) -> Mark {
    let shown = |index: usize| {
        let keypoint = keypoints[index];
        (keypoint.score >= MIN_KEYPOINT_SCORE).then_some(keypoint.position)
    };
    if keypoints.len() == PERSON_KEYPOINTS {
        let limbs = PERSON_CHAINS.iter().flat_map(|chain| chain.windows(2));
        mark = mark.lines(limbs.filter_map(|ends| Some([shown(ends[0])?, shown(ends[1])?])));
    }
    mark.dots((0..keypoints.len()).filter_map(shown))
}

/// Marks sets one at a time and in any order, as the viewer needs.
pub struct Detector {
    model: Model,
    options: DetectOptions,
}

impl Detector {
    pub fn open(args: &Modelling, session: &Session) -> Result<Self> {
        let (model, _) = super::open_model(args, session)?;
        let options = args.detecting();
        model.check_detections(&options)?;
        Ok(Self { model, options })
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
