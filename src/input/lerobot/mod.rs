//! LeRobot datasets, of versions 2 and 3. A stream is a feature of an episode, as in `3/action`.
//!
//! Row n and frame n of an episode are both at n over the dataset's rate. The times that a dataset
//! states are too often wrong to pair them by.

pub(crate) mod episodes;
mod excerpt;
mod faults;
pub(crate) mod info;
mod pictures;
mod rows;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use episodes::{EPISODE_LINES_PATH, Episode, TASK_LINES_PATH, TASKS_PATH};
use excerpt::{Excerpt, whole_video};
use info::{BOOKKEEPING, Feature, INFO_PATH, Info};
use pictures::Pictures;
use rows::FeatureTable;

use super::collection::Collection;
use super::inspection::Fault;
use super::kind::{Kind, Request};
use super::table::kind::tensor_stream;
use super::{StreamInfo, StreamKind, video};
use crate::error::shown;
use crate::{Error, Result};

/// The stream that has the text of each row's task.
const TASK: &str = "task";

pub(super) fn open(path: &Path) -> Result<Option<Box<dyn Collection>>> {
    if !path.join(INFO_PATH).is_file() {
        return Ok(None);
    }
    let info = Info::read(path)?;
    let mut features = info.features.clone();
    let has = |key: &str| info.features.iter().any(|feature| feature.key == key);
    if has("task_index") && !has(TASK) {
        features.push(Feature {
            key: TASK.to_owned(),
            data_type: "string".to_owned(),
            shape: vec![1],
            names: Vec::new(),
        });
        features.sort_by(|one, other| one.key.cmp(&other.key));
    }
    Ok(Some(Box::new(Dataset { info, features })))
}

struct Dataset {
    info: Info,
    /// Those that it lists, and the tasks' texts.
    features: Vec<Feature>,
}

/// The episode's part of a stream's name, and the feature's, which may be empty.
fn parts_of(name: &str) -> (&str, &str) {
    name.split_once('/').unwrap_or((name, ""))
}

impl Dataset {
    fn usage(&self, cause: String) -> Error {
        Error::usage(cause).with_path(&self.info.root)
    }

    fn episode(&self, name: &str) -> Result<Episode> {
        let (number, _) = parts_of(name);
        if let Ok(number) = number.parse()
            && let Some(episode) = episodes::find(&self.info, number)?
        {
            return Ok(episode);
        }
        let all = episodes::all(&self.info)?;
        let Some((first, last)) = all.first().zip(all.last()) else {
            return Err(self.info.error("lists no episode; fetch its folder meta"));
        };
        Err(self.usage(format!(
            "has no episode {number:?}; its episodes are {0} to {1}, and a stream is named as in \
             #{0}/FEATURE, with one of {2}",
            first.number,
            last.number,
            self.listed_features()
        )))
    }

    fn feature(&self, name: &str) -> Result<&Feature> {
        let (_, key) = parts_of(name);
        self.features
            .iter()
            .find(|it| it.key == key)
            .ok_or_else(|| {
                let known = self.listed_features();
                self.usage(format!("has no feature {key:?}; its features are {known}"))
            })
    }

    fn listed_features(&self) -> String {
        Vec::from_iter(self.features.iter().map(|it| it.key.as_str())).join(", ")
    }

    /// Whether the file is there that has an episode's rows, or its video of a feature.
    fn has_file(&self, episode: &Episode, feature: Option<&Feature>) -> bool {
        let camera = feature.filter(|it| it.is_video()).map(|it| it.key.as_str());
        episode.present_file(&self.info, camera).is_ok()
    }

    /// What the bare path stands for.
    fn first_episode(&self) -> Result<Episode> {
        let all = episodes::all(&self.info)?;
        let Some(first) = all.iter().find(|it| self.has_file(it, None)) else {
            return Err(self.info.error("has the rows of no episode; fetch them"));
        };
        if all.len() > 1 {
            log::warn!(
                "{0} lists {1} episodes, and stands for {0}#{2}; name another in that way",
                shown(&self.info.root),
                all.len(),
                first.number
            );
        }
        Ok(first.clone())
    }
}

impl Collection for Dataset {
    /// Episodes are in the order of their numbers. Streams whose files are absent are left out.
    fn streams(&self) -> Result<Vec<StreamInfo>> {
        let mut streams = Vec::new();
        for episode in episodes::all(&self.info)? {
            if !self.has_file(&episode, None) {
                continue;
            }
            let features = self.features.iter();
            for feature in features.filter(|it| self.has_file(&episode, Some(it))) {
                streams.push(StreamInfo {
                    name: format!("{}/{}", episode.number, feature.key),
                    kind: match feature.is_camera() {
                        true => StreamKind::Video,
                        false => StreamKind::Table,
                    },
                    type_name: feature.data_type.clone(),
                    count: episode.field("length").unwrap_or(0),
                    log_delay: None,
                });
            }
        }
        Ok(streams)
    }

    fn select(&self, name: Option<&str>) -> Result<Vec<String>> {
        let episode = match name {
            Some(name) => self.episode(name)?,
            None => self.first_episode()?,
        };
        let stream = |feature: &Feature| format!("{}/{}", episode.number, feature.key);
        if let Some(name) = name.filter(|name| !parts_of(name).1.is_empty()) {
            return Ok(vec![stream(self.feature(name)?)]);
        }

        let features = || self.info.features.iter();
        let mut chosen = Vec::from_iter(features().filter(|it| it.is_camera()));
        let has_rows = self.has_file(&episode, None);
        if has_rows && !chosen.iter().any(|it| self.has_file(&episode, Some(it))) {
            log::warn!(
                "episode {} has no pictures, so its tables are taken",
                episode.number
            );
            let is_table = |it: &&Feature| !it.is_camera() && !BOOKKEEPING.contains(&&*it.key);
            let tables = Vec::from_iter(features().filter(is_table));
            if !tables.is_empty() {
                chosen = tables;
            }
        }
        Ok(chosen.into_iter().map(stream).collect())
    }

    fn kind(&self, name: &str, request: &Request<'_>) -> Result<Box<dyn Kind>> {
        let Self { info, .. } = self;
        let input = request.input;
        let has_times = input.timestamps.is_some() || input.rate.is_some();
        if has_times || input.time_column.is_some() || input.time_unit.is_some() {
            return Err(request.refusal("is timed by its dataset, so it takes no times or rate"));
        }
        let episode = self.episode(name)?;
        let feature = self.feature(name)?;
        let rows = episode.rows(info)?;
        if rows.count() == 0 {
            let cause = format!("has no row of episode {}; fetch it again", episode.number);
            return Err(rows.file.error(cause));
        }

        if feature.is_video() {
            let path = episode.present_file(info, Some(&feature.key))?;
            return Ok(Box::new(Excerpt {
                name: input.path.clone(),
                video: whole_video(request, &path)?,
                span: episode.video_span(&feature.key),
                row_count: rows.count(),
                inspection: input.inspection.clone(),
                rate: info.rate,
            }));
        }
        if feature.is_camera() {
            // This refuses the options that no video takes.
            video::recognise(request)?;
            let source = request.source(&input.path);
            return Ok(Box::new(Pictures::new(source, info, rows, &feature.key)));
        }

        let mut options = request.table_file(&input.path);
        let table = if feature.key == TASK && rows.file.leaf(TASK).is_none() {
            options.columns = None;
            let numbers = Feature {
                key: "task_index".to_owned(),
                ..feature.clone()
            };
            let table = FeatureTable::new(rows, &numbers, info.rate, &options)?;
            table.with_texts(TASK, episodes::tasks(info)?)
        } else {
            FeatureTable::new(rows, feature, info.rate, &options)?
        };
        Ok(tensor_stream(request, Arc::new(table)))
    }

    fn files(&self, name: Option<&str>) -> Vec<PathBuf> {
        let info = &self.info;
        let episodes = match name {
            Some(name) => Vec::from_iter(self.episode(name)),
            None => episodes::all(info).unwrap_or_default(),
        };
        let only = name.and_then(|name| self.feature(name).ok());
        let is_read = |it: &&Feature| it.is_video() && only.is_none_or(|only| only.key == it.key);

        let lists = [INFO_PATH, TASKS_PATH, TASK_LINES_PATH, EPISODE_LINES_PATH];
        let mut files = Vec::from(lists.map(|name| info.root.join(name)));
        files.retain(|path| path.exists());
        files.extend(episodes::list_files(info));
        for episode in episodes {
            files.extend(episode.present_file(info, None));
            for camera in info.features.iter().filter(is_read) {
                files.extend(episode.present_file(info, Some(&camera.key)));
            }
        }
        files.sort();
        files.dedup();
        files
    }

    fn clock_name(&self, stream: &str) -> String {
        parts_of(stream).0.to_owned()
    }

    fn pairs_by_number(&self) -> bool {
        true
    }

    fn faults(&self, name: Option<&str>) -> Result<Vec<Fault>> {
        let episode = name.map(|name| self.episode(name)).transpose()?;
        faults::find(&self.info, episode.map(|episode| episode.number))
    }
}
