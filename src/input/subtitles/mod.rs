//! Subtitles as a kind of input: labels over time, from a file of their own or from a track.

mod track;

use super::deadline::Deadline;
use super::kind::{Kind, OpenOptions, Opened, Request};
use super::location::file_of_subtitles;
use super::table::labels::cues;
use super::table::{Sampling, TableFile, has_extension};
use super::{Hwaccel, Source};
use crate::Result;
use crate::error::without_password;

/// Claims a name that ends in `#subtitles`, `.srt` or `.vtt`.
pub(crate) fn recognise(request: &Request<'_>) -> Result<Option<Box<dyn Kind>>> {
    let input = request.input;
    let container = file_of_subtitles(&input.path);
    // An address such as srt://host/camera.srt is a video's.
    let is_address = input.path.to_string_lossy().contains("://");
    let is_file = has_extension(&input.path, &["srt", "vtt"]) && !is_address;
    if container.is_none() && !is_file {
        return Ok(None);
    }

    let has_table_options = input.sampling != Sampling::Hold
        || input.columns.is_some()
        || input.rate.is_some()
        || input.timestamps.is_some()
        || input.time_column.is_some()
        || input.time_unit.is_some()
        || input.date_order.is_some();
    if has_table_options || (is_file && input.track.is_some()) {
        return Err(request.refusal(
            "holds subtitles, so it takes no sampling, columns or options for its times, and a \
             track only in a container; leave those out",
        ));
    }
    Ok(Some(Box::new(Subtitles {
        file: request.table_file(&without_password(&input.path)),
        // Only the first picture is decoded, for its time.
        container: container.map(|path| Source {
            track: None,
            hwaccel: Hwaccel::None,
            ..request.source(&path)
        }),
        track: input.track,
    })))
}

struct Subtitles {
    /// Named as it was given, with any `#subtitles`.
    file: TableFile,
    /// `None` for a file of their own.
    container: Option<Source>,
    /// The track to read, unless it is the default one.
    track: Option<usize>,
}

impl Kind for Subtitles {
    fn decodes(&self) -> bool {
        false
    }

    fn open(self: Box<Self>, options: OpenOptions, deadline: Deadline<'_>) -> Result<Opened> {
        let labels = match &self.container {
            Some(source) => track::read(source, self.track, deadline)?,
            None => cues::read(&self.file, deadline)?,
        };
        labels.open(&self.file, options, deadline)
    }
}
