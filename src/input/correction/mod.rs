//! Corrections of a video's pictures: deinterlacing, cropping, turning and FFmpeg's filters.
//!
//! They wrap an input's reader, so they hold for every kind of video. Live inputs have no reader,
//! and use a [`Corrector`] directly.

mod corrector;
mod filter;
mod filtered_reader;
mod options;

pub(crate) use corrector::{Corrector, TimedFrame, try_out};
use filtered_reader::FilteredReader;
pub(crate) use options::Corrections;
pub use options::{Crop, Flip, Rotation};

use super::Source;
use super::deadline::Deadline;
use super::kind::{Kind, OpenOptions, Opened, Request};
use super::reader::{Chosen, Content, Event, InputReader, SeekTarget};
use crate::Result;

/// The same input, with the corrections that are asked for.
pub(crate) fn corrected(kind: Box<dyn Kind>, request: &Request<'_>) -> Box<dyn Kind> {
    let input = request.input;
    if input.corrections.is_empty() {
        return kind;
    }
    Box::new(Corrected {
        kind,
        source: request.source(&input.path),
        needs_pixels: input.needs_pixels,
    })
}

/// Gives an open video its source's corrections.
pub(super) fn apply(mut opened: Opened, source: &Source, needs_pixels: bool) -> Result<Opened> {
    if source.corrections.is_empty() {
        return Ok(opened);
    }
    let info = &mut opened.details.info;
    let Some(video) = &mut info.video else {
        let cause = "is no video, so it cannot be cropped, turned, deinterlaced or filtered";
        return Err(source.usage_error(cause));
    };
    let delay = try_out(source, info.rate, video)?;
    if !needs_pixels {
        log::debug!("{}: not corrected, since no pixel is used", source.name());
    } else if source.corrections.has_filters() {
        let reader = FilteredReader::new(opened.reader, &opened.details, source, delay);
        opened.reader = Box::new(reader);
    } else {
        opened.reader = Box::new(CroppedReader {
            video: opened.reader,
            corrector: Corrector::new(source, info.rate),
        });
    }
    Ok(opened)
}

struct Corrected {
    kind: Box<dyn Kind>,
    source: Source,
    needs_pixels: bool,
}

impl Kind for Corrected {
    fn decodes(&self) -> bool {
        self.kind.decodes()
    }

    fn source(&self) -> Option<&Source> {
        self.kind.source()
    }

    fn open(self: Box<Self>, options: OpenOptions, deadline: Deadline<'_>) -> Result<Opened> {
        let opened = self.kind.open(options, deadline)?;
        apply(opened, &self.source, self.needs_pixels)
    }
}

/// A video whose frames are each cropped and turned by themselves.
struct CroppedReader {
    video: Box<dyn InputReader>,
    corrector: Corrector<()>,
}

impl CroppedReader {
    fn correct(&mut self, content: &mut Content) -> Result<()> {
        if let Content::Video(picture) = content {
            *picture = self.corrector.crop_and_turn(picture.clone())?;
        }
        Ok(())
    }
}

impl InputReader for CroppedReader {
    fn seek(&mut self, target: SeekTarget, deadline: Deadline<'_>) -> Result<Option<i64>> {
        self.video.seek(target, deadline)
    }

    fn read(&mut self, held: usize, deadline: Deadline<'_>) -> Result<Event> {
        let mut event = self.video.read(held, deadline)?;
        if let Event::Frame(frame) = &mut event {
            self.correct(&mut frame.content)?;
        }
        Ok(event)
    }

    fn pick(&mut self, choices: &[Chosen<'_>], deadline: Deadline<'_>) -> Result<Vec<Content>> {
        let mut contents = self.video.pick(choices, deadline)?;
        for content in &mut contents {
            self.correct(content)?;
        }
        Ok(contents)
    }
}
