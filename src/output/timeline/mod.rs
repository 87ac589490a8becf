//! The timeline as a file for an editor. It points at the inputs' own files, and holds no picture.
//!
//! An [`edit`] says which part of each file goes where. Each format's module only spells that.

mod edit;
mod fcpxml;
mod media;
mod otio;
mod xmeml;
mod xml;

use std::io::Write;
use std::path::Path;

use self::edit::{Edit, standard_rate};
use crate::{Destination, Error, Result, Session, Time};

/// A format of timelines that editors import.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum TimelineFormat {
    /// OpenTimelineIO, as `.otio`.
    Otio,
    /// Final Cut Pro 7's XML, as `.xml`, which Premiere Pro and DaVinci Resolve read.
    FinalCut7,
    /// Final Cut Pro's FCPXML 1.8, as `.fcpxml`.
    Fcpxml,
}

impl TimelineFormat {
    /// The format that a name asks for by its extension, if any.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "otio" => Some(Self::Otio),
            "xml" => Some(Self::FinalCut7),
            "fcpxml" => Some(Self::Fcpxml),
            _ => None,
        }
    }
}

/// Writes a session's timeline in the [format](TimelineFormat) that the destination's name asks
/// for, with a track for each input that is video or sound.
///
/// If there is a [switch list](crate::Composer::cuts), a further track on top has its cuts.
pub fn write_timeline(
    session: &Session,
    cuts: &[(Time, usize)],
    destination: Destination,
) -> Result<()> {
    let name = destination.name();
    let Some(format) = TimelineFormat::of(name) else {
        let cause = "a timeline's name must end in .otio, .xml or .fcpxml";
        return Err(Error::usage(cause).with_path(name));
    };
    let title = name.file_stem().unwrap_or_default().to_string_lossy();
    let rate = match format {
        TimelineFormat::Otio => session.rules().cadence.rate(),
        _ => standard_rate(session.rules().cadence.rate()),
    };
    let edit = Edit::of(session, rate, cuts, &title)?;
    let text = match format {
        TimelineFormat::Otio => otio::text(&edit),
        TimelineFormat::FinalCut7 => xmeml::text(&edit),
        TimelineFormat::Fcpxml => fcpxml::text(&edit),
    };
    let written = destination.writer()?.write_all(text.as_bytes());
    written.map_err(|error| destination.failed(&error))?;
    destination.finish()
}
