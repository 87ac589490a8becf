//! Where a dataset's lists, rows and videos disagree.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::episodes::{self, Episode, EpisodeRows};
use super::excerpt::{VideoStamps, whole_video};
use super::info::{BOOKKEEPING, Feature, Info, whole_number};
use crate::Result;
use crate::error::shown;
use crate::input::Input;
use crate::input::deadline::Deadline;
use crate::input::inspection::{Fault, FindingKind};
use crate::input::kind::{Access, OpenOptions, Request};
use crate::input::table::parquet::{Cursor, ParquetFile};

/// The faults of one episode, or of the whole dataset.
pub(super) fn find(info: &Info, only: Option<u64>) -> Result<Vec<Fault>> {
    let episodes = episodes::all(info)?;
    let mut survey = Survey {
        info,
        episodes: &episodes,
        only,
        row_counts: BTreeMap::new(),
        faults: Vec::new(),
    };
    if only.is_none() {
        survey.check_totals();
    }
    survey.check_files(None)?;
    for camera in info.features.iter().filter(|it| it.is_video()) {
        survey.check_files(Some(&camera.key))?;
    }
    Ok(survey.faults)
}

struct Survey<'a> {
    info: &'a Info,
    episodes: &'a [Episode],
    only: Option<u64>,
    /// By episode.
    row_counts: BTreeMap<u64, u64>,
    faults: Vec<Fault>,
}

impl Survey<'_> {
    fn add(&mut self, kind: FindingKind, message: String) {
        let pts = None;
        self.faults.push(Fault { kind, pts, message });
    }

    fn is_wanted(&self, episode: &Episode) -> bool {
        self.only.is_none_or(|only| only == episode.number)
    }

    fn check_totals(&mut self) {
        let mut lengths = self.episodes.iter().map(|it| it.field("length"));
        let frames = lengths.try_fold(0, |sum: u64, it| sum.checked_add(it?));
        let tasks = episodes::tasks(self.info);
        if let Err(error) = &tasks {
            self.add(FindingKind::Damage, error.to_string());
        }
        let totals = [
            ("total_episodes", Some(self.episodes.len() as u64)),
            ("total_frames", frames),
            ("total_tasks", tasks.ok().map(|it| it.len() as u64)),
        ];
        for (key, listed) in totals {
            if let Some((stated, listed)) = whole_number(&self.info.json[key]).zip(listed)
                && stated != listed
            {
                let message = format!("{key} is {stated}, but the dataset lists {listed}");
                self.add(FindingKind::Count, message);
            }
        }
    }

    /// Checks the files of rows, or a camera's videos.
    fn check_files(&mut self, camera: Option<&str>) -> Result<()> {
        let mut files: BTreeMap<PathBuf, Vec<&Episode>> = BTreeMap::new();
        for episode in self.episodes {
            let path = episode.file(self.info, camera)?;
            files.entry(path).or_default().push(episode);
        }
        files.retain(|_, episodes| episodes.iter().any(|it| self.is_wanted(it)));

        let mut absent = Vec::new();
        for (path, episodes) in &files {
            if !path.exists() {
                absent.push(path);
                continue;
            }
            let checked = match camera {
                Some(camera) => self.check_video(path, camera, episodes),
                None => self.check_rows(path, episodes),
            };
            if let Err(error) = checked {
                self.add(FindingKind::Damage, error.to_string());
            }
        }
        let message = match absent[..] {
            [] => return Ok(()),
            [one] => format!("{} is listed, but absent", shown(one)),
            [first, ..] => {
                let others = absent.len() - 1;
                format!("{} and {others} more are listed, but absent", shown(first))
            }
        };
        self.add(FindingKind::Damage, message);
        Ok(())
    }

    fn check_rows(&mut self, path: &Path, episodes: &[&Episode]) -> Result<()> {
        let file = ParquetFile::open(path)?;
        for episode in episodes {
            if !self.is_wanted(episode) {
                continue;
            }
            let number = episode.number;
            let rows = episode.rows_in(self.info, file.clone())?;
            for feature in &self.info.features {
                self.check_values(number, &rows, feature)?;
            }
            let rows = rows.count();
            self.row_counts.insert(number, rows);
            if let Some(length) = episode.field("length").filter(|&length| length != rows) {
                let message = format!("episode {number} has {rows} rows, but lists {length}");
                self.add(FindingKind::Count, message);
            }
        }
        Ok(())
    }

    /// Checks that each row has as many numbers as the feature's shape, and that not all are empty.
    fn check_values(&mut self, episode: u64, rows: &EpisodeRows, feature: &Feature) -> Result<()> {
        let key = &feature.key;
        let is_measured = feature.is_numbers() && !BOOKKEEPING.contains(&key.as_str());
        // A feature that is absent is reported when its stream is read.
        let Some(leaf) = rows.file.leaf(key).filter(|_| is_measured) else {
            return Ok(());
        };
        let sides = feature.shape.iter();
        let stated_width = sides.fold(1, |width, &side| side.saturating_mul(width));

        let mut cursor = Cursor::new(&rows.file, leaf, rows.range.start);
        let mut first_misfit = None;
        let mut has_number = false;
        for row in 0..rows.count() {
            let mut width = 0;
            cursor.visit_row(|_, value| {
                width += 1;
                has_number |= value.number().is_some_and(f64::is_finite);
            })?;
            if width != stated_width {
                first_misfit.get_or_insert((row, width));
            }
        }

        if let Some((row, width)) = first_misfit {
            let message = format!(
                "row {row} of episode {episode} has a {key} of length {width}, but its shape \
                 is {:?}",
                feature.shape
            );
            self.add(FindingKind::Count, message);
        } else if !has_number && rows.count() > 0 && stated_width > 0 {
            let message = format!("episode {episode} has only empty or infinite values of {key}");
            self.add(FindingKind::Damage, message);
        }
        Ok(())
    }

    fn check_video(&mut self, path: &Path, camera: &str, episodes: &[&Episode]) -> Result<()> {
        let video = list_frames(path)?;
        let frames_of = |it: &&Episode| video.between(it.video_span(camera), self.info.rate);
        let stated = Vec::from_iter(episodes.iter().map(frames_of));
        let mut starts = Vec::from_iter(stated.iter().map(|frames| frames.start));
        starts.sort_unstable();
        let total = video.between([None, None], self.info.rate).end;

        for (episode, stated) in episodes.iter().zip(stated) {
            let number = episode.number;
            let Some(&rows) = self.row_counts.get(&number) else {
                continue;
            };
            // An end that is a frame short does no harm, if that frame is no other episode's.
            let has_spare = stated.end < total && starts.binary_search(&stated.end).is_err();
            let frames = stated.len() as u64;
            if rows != frames && !(has_spare && rows == frames + 1) {
                let message =
                    format!("episode {number} has {rows} rows, but {frames} frames of {camera}");
                self.add(FindingKind::Count, message);
            }
        }
        Ok(())
    }
}

fn list_frames(path: &Path) -> Result<VideoStamps> {
    let stop = Arc::new(AtomicBool::new(false));
    let request = Request {
        input: &Input::new(path),
        number: 0,
        stop: &stop,
    };
    let options = OpenOptions {
        decoder_threads: 1,
        cache_bytes: 0,
        traces: false,
        access: Access::Random,
    };
    let video = whole_video(&request, path)?;
    let (stamps, _) = VideoStamps::open(video, options, Deadline::never(&*stop))?;
    Ok(stamps)
}
