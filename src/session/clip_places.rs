//! Aligning cameras that have several files: each file is surveyed by itself, and then each camera
//! gets one clock, with its clips' places on that.

use crate::align::{ClipEstimate, Estimate, Method, Survey, keep_first_in_place};
use crate::error::shown;
use crate::input::{ClipPlace, Input};
use crate::{ClockMap, Time};

/// Creation times are stated in whole seconds, so a chapter can seem to begin this late.
const CREATION_TIME_ERROR: Time = Time::from_millis(1500);

/// One of the files that are surveyed.
struct File {
    /// The number of its input.
    camera: usize,
    /// Its number among that one's clips, if it has any.
    clip: Option<usize>,
}

/// Clips that follow each other directly, on their camera's clock.
#[derive(Clone, Copy)]
struct Run {
    start: Time,
    end: Time,
}

/// All inputs, with each camera's clips in its place.
pub(super) struct Files {
    pub inputs: Vec<Input>,
    files: Vec<File>,
}

impl Files {
    pub fn of(cameras: &[Input]) -> Self {
        let mut inputs = Vec::new();
        let mut files = Vec::new();
        for (camera, input) in cameras.iter().enumerate() {
            let mut clips: Vec<_> = input.clips().into_iter().enumerate().collect();
            clips.retain(|(clip, _)| input.places.get(clip) != Some(&ClipPlace::LeftOut));
            if clips.is_empty() {
                inputs.push(input.clone());
                files.push(File { camera, clip: None });
            }
            for (clip, path) in clips {
                inputs.push(input.clip(path));
                let clip = Some(clip);
                files.push(File { camera, clip });
            }
        }
        Self { inputs, files }
    }

    /// The number of the input that a file belongs to.
    pub fn camera_of(&self, file: usize) -> usize {
        self.files[file].camera
    }

    /// Turns a survey of the files into one of the `cameras`.
    pub fn gather(&self, survey: &mut Survey, cameras: &[Input]) {
        let Ok(of_files) = survey.estimates.clone() else {
            return;
        };
        let mut estimates = Vec::new();
        for (camera, input) in cameras.iter().enumerate() {
            let own = (0..self.files.len()).filter(|&file| self.camera_of(file) == camera);
            let own: Vec<usize> = own.collect();
            let mut estimate = camera_estimate(&own, &of_files);
            estimate.against = self.camera_of(estimate.against);
            if estimate.is_placed {
                let clips = self.place_clips(&own, &of_files, estimate.clock, survey, input);
                survey.clips.extend(clips);
            } else {
                log::warn!(
                    "{} matches no other input, so it is left at 0; give it an offset by eye",
                    shown(&input.path)
                );
                estimate.clock = ClockMap::default();
            }
            estimates.push(estimate);
        }

        keep_first_in_place(&mut estimates);
        survey.estimates = Ok(estimates);
    }

    /// The places of a camera's `own` files on its `clock`.
    fn place_clips(
        &self,
        own: &[usize],
        of_files: &[Estimate],
        clock: ClockMap,
        survey: &Survey,
        camera: &Input,
    ) -> Vec<ClipEstimate> {
        let mut clips = Vec::new();
        let mut previous: Option<Run> = None;
        for &file in own {
            let Some(clip) = self.files[file].clip else {
                continue;
            };
            let estimate = of_files[file];
            let path = &self.inputs[file].path;
            let found = estimate.is_placed.then(|| start_on(clock, estimate));
            let place = match (found, camera.places.get(&clip)) {
                (Some(start), _) if is_stated_as_chapter(survey, previous, start) => {
                    ClipPlace::Next
                }
                (Some(start), _) => ClipPlace::At(start),
                // Only where nothing is found does a place that was given count.
                (None, Some(ClipPlace::Next)) if previous.is_some() => ClipPlace::Next,
                (None, Some(&ClipPlace::At(start))) if start >= Time::ZERO => ClipPlace::At(start),
                (None, _) => {
                    log::warn!(
                        "{} matches no other recording, so it is left out; to keep it, place clip \
                         {clip} of input {} by hand",
                        shown(path),
                        self.camera_of(file)
                    );
                    ClipPlace::LeftOut
                }
            };
            let (start, run_start) = match (place, previous) {
                (ClipPlace::Next, Some(run)) => (Some(run.end), run.start),
                (ClipPlace::At(start), _) => (Some(start), start),
                _ => (None, Time::ZERO),
            };
            previous = start.map(|start| Run {
                start: run_start,
                end: start + estimate.duration,
            });
            clips.push(ClipEstimate {
                input: self.camera_of(file),
                clip,
                path: crate::error::without_password(path),
                place,
                start,
                duration: estimate.duration,
                confidence: estimate.confidence,
            });
        }
        clips
    }
}

/// A camera has the drift of its longest clip, and the offset of its earliest.
fn camera_estimate(own: &[usize], of_files: &[Estimate]) -> Estimate {
    let placed = || {
        own.iter()
            .map(|&file| of_files[file])
            .filter(|it| it.is_placed)
    };
    let Some(longest) = placed().max_by_key(|it| it.duration) else {
        return of_files[own[0]];
    };
    let earliest = placed().min_by_key(|it| it.clock.offset());
    let first_start = earliest.map_or(Time::ZERO, |it| start_on(longest.clock, it));
    let delay = longest.clock.place(first_start) - longest.clock.offset();
    Estimate {
        clock: longest.clock.delayed(delay),
        confidence: placed().map(|it| it.confidence).fold(1.0, f64::min),
        ..longest
    }
}

/// Where a clip begins on a camera's clock, if its middle is to be where it was found.
fn start_on(clock: ClockMap, clip: Estimate) -> Time {
    if clip.clock == clock {
        return Time::ZERO;
    }
    let middle = clip.duration.half();
    clock.elapsed(clip.clock.place(middle)) - middle
}

/// Whether a time that a file states makes it the next chapter of the run before. Some cameras give
/// all chapters the time of the first.
fn is_stated_as_chapter(survey: &Survey, previous: Option<Run>, start: Time) -> bool {
    let slack = match survey.method {
        Method::Created => CREATION_TIME_ERROR,
        Method::Timecode => Time::ZERO,
        _ => return false,
    };
    previous.is_some_and(|run| (run.start - slack..run.end + slack).contains(&start))
}
