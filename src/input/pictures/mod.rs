//! A folder of pictures, or a table that lists them, as a video.
//!
//! Each picture is a file of its own, so only those that are asked for are ever opened, and each
//! may be in another format.

mod decoding;
mod folder;
mod list;
mod reader;
mod timing;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use decoding::PictureDecoder;
use folder::Folder;
pub(crate) use folder::natural_key;
use reader::{PictureReader, Pictures};
use timing::TimeOptions;

use super::deadline::Deadline;
use super::kind::{Details, Kind, OpenOptions, Opened, Request};
use super::placement::Placement;
use super::table::Sampling;
use super::table::parquet::is_parquet;
use super::{InputInfo, Source, Track, TrackKind, VideoInfo};
use crate::Result;

/// Claims any folder, and a table that holds nothing but the names of pictures and their times.
pub(crate) fn recognise(request: &Request<'_>) -> Result<Option<Box<dyn Kind>>> {
    let input = request.input;
    if input.pushed.is_some() {
        return Ok(None);
    }
    let has_table_options = input.columns.is_some() || input.sampling != Sampling::Hold;
    let as_table = request.table_file(&input.path);
    if !input.path.is_dir() && (has_table_options || !list::is_list(&as_table)) {
        return Ok(None);
    }

    if has_table_options || input.track.is_some() {
        let cause = "is read as pictures, so it has no tracks or columns, and is not sampled";
        return Err(request.refusal(cause));
    }
    Ok(Some(Box::new(PictureFiles {
        source: request.source(&input.path),
        times: TimeOptions {
            timestamps: request.timestamps(),
            as_table,
        },
    })))
}

/// The files that are read for a folder or a list. Any other path has none.
pub(crate) fn files(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return list::pictures_in(path);
    }
    let Ok(folder) = Folder::read(path) else {
        return Vec::new();
    };
    let times = folder.files_of_times();
    [times, folder.pictures].concat()
}

fn has_parquet_files(folder: &Path) -> bool {
    let mut entries = folder.read_dir().into_iter().flatten().flatten();
    entries.any(|entry| is_parquet(&entry.path()) && entry.path().is_file())
}

struct PictureFiles {
    source: Source,
    times: TimeOptions,
}

impl PictureFiles {
    fn list(&self) -> Result<Pictures> {
        let source = &self.source;
        if !source.path.is_dir() {
            return self.times.of_list();
        }
        let folder = Folder::read(&source.path)
            .map_err(|error| source.error_from("cannot be listed", error))?;
        if folder.pictures.is_empty() && has_parquet_files(&source.path) {
            return Err(source.error(
                "is a folder of Parquet files, and a table is one file; name one of them, or \
                 save them all as one",
            ));
        }
        if folder.pictures.is_empty() {
            return Err(source.error(
                "is a folder with no pictures or clips in it; name a video, a recording, or the \
                 folder that they are in",
            ));
        }
        self.times.of_folder(folder)
    }
}

impl Kind for PictureFiles {
    fn decodes(&self) -> bool {
        true
    }

    fn open(self: Box<Self>, _: OpenOptions, _: Deadline<'_>) -> Result<Opened> {
        let pictures = Arc::new(self.list()?);
        let mut decoder = PictureDecoder::new(&self.source);
        let first = decoder.decode(&pictures.paths[0])?;
        let first_pts = pictures.times[0];

        let track = Track {
            kind: TrackKind::Video,
            codec: first.codec.name().to_owned(),
        };
        let video = VideoInfo {
            container: "pictures".to_owned(),
            tracks: vec![track],
            track: 0,
            format: *first.frame.format(),
            pixel_format: first.pixel_format,
            interlaced: false,
            color_tags: None,
            uncorrected_size: None,
            hardware: None,
            device: None,
            first_pts,
        };
        let info = InputInfo {
            path: self.source.path,
            label: None,
            clips: Vec::new(),
            video: Some(video),
            table: None,
            sound: None,
            rate: pictures.rate.usual,
            variable_rate: pictures.rate.varies,
            still: pictures.paths.len() == 1,
            live: false,
            first_pts,
            stated_duration: Some(pictures.end() - first_pts),
        };
        let mut details = Details::new(info, Placement::in_nanoseconds(first_pts));
        details.index = Some(Arc::new(pictures.clone()));
        Ok(Opened {
            reader: Box::new(PictureReader::new(
                pictures,
                decoder,
                self.source.inspection,
            )),
            details,
        })
    }
}
