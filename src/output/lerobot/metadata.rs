//! A dataset's folder `meta`, and the place that a new episode has in it.

use std::iter::repeat_n;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::columns::{self, Column, Values};
use super::features::{self, Planned};
use super::staging::Staging;
use super::statistics::Statistics;
use crate::input::lerobot::episodes::{self, Episode, TASKS_PATH};
use crate::input::lerobot::info::{
    BOOKKEEPING, FilePlace, INFO_PATH, Info, read_json, whole_number,
};
use crate::input::table::parquet::ParquetFile;
use crate::output::errors::{output_error, write_error};
use crate::{Error, Rate, Result};

const STATISTICS_PATH: &str = "meta/stats.json";
const LIST_KIND: &str = "meta/episodes";

pub(super) struct Metadata {
    /// The number of the new episode.
    pub episode: u64,
    info: Info,
    earlier: Vec<Episode>,
    earlier_rows: u64,
    /// In the order of their numbers.
    tasks: Vec<String>,
    statistics: Value,
}

impl Metadata {
    pub fn new(root: &Path, rate: Rate, features: &[Planned], robot: Option<&str>) -> Result<Self> {
        let fps = match rate.denominator() {
            1 => json!(rate.numerator()),
            _ => json!(rate.as_f64()),
        };
        let mut described = json!({});
        for feature in features {
            described[&feature.key] = feature.description(&fps);
        }
        for key in BOOKKEEPING {
            let data_type = if key == "timestamp" {
                "float32"
            } else {
                "int64"
            };
            described[key] = json!({"dtype": data_type, "shape": [1], "names": null});
        }
        let json = json!({
            "codebase_version": "v3.0",
            "robot_type": robot,
            "fps": fps,
            "chunks_size": 1000,
            "data_files_size_in_mb": 100,
            "video_files_size_in_mb": 200,
            "data_path": "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
            "video_path": "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4",
            "features": described,
        });
        Ok(Self {
            episode: 0,
            info: Info::parse(root, json)?,
            earlier: Vec::new(),
            earlier_rows: 0,
            tasks: Vec::new(),
            statistics: json!({}),
        })
    }

    /// That of a dataset which is there. Fails unless an episode of these features fits into it.
    pub fn extend(root: &Path, rate: Rate, features: &mut [Planned]) -> Result<Self> {
        let refusal =
            |cause: &str| Error::usage(format!("{cause}; write to a new folder")).with_path(root);
        if !root.join(INFO_PATH).exists() {
            return Err(refusal("is neither empty nor a LeRobot dataset"));
        }
        let info = Info::read(root)?;
        if !info.shares_files {
            return Err(refusal("is of LeRobot's version 2, and only 3 is written"));
        }
        features::fit_to(&info, rate, features)?;

        // LeRobot finds episodes and tasks by their places in the lists.
        let earlier = episodes::all(&info)?;
        let count = earlier.len() as u64;
        let stated_count = whole_number(&info.json["total_episodes"]);
        if !earlier.iter().map(|it| it.number).eq(0..count) || stated_count != Some(count) {
            return Err(refusal(
                "does not list just the episodes that it says it has",
            ));
        }
        let tasks = match count {
            0 => Default::default(),
            _ => episodes::tasks(&info)?,
        };
        if !tasks.keys().copied().eq(0..tasks.len() as u64) {
            return Err(refusal("has gaps in the numbers of its tasks"));
        }

        let statistics_path = root.join(STATISTICS_PATH);
        let mut statistics = json!({});
        if statistics_path.exists() {
            let stored = read_json(&statistics_path)?.pop().filter(Value::is_object);
            statistics = stored.unwrap_or(statistics);
        }
        let lengths = earlier.iter().filter_map(|episode| episode.field("length"));
        Ok(Self {
            episode: count,
            info,
            earlier_rows: lengths.fold(0, u64::saturating_add),
            earlier,
            tasks: tasks.into_values().collect(),
            statistics,
        })
    }

    /// Fails if a file that is rewritten is one of the inputs.
    pub fn check_spares(&self, inputs: &[&Path]) -> Result<()> {
        for name in [TASKS_PATH, STATISTICS_PATH, INFO_PATH] {
            let path = self.info.root.join(name);
            let is_same = |input: &&Path| same_file::is_same_file(input, &path).unwrap_or(false);
            if inputs.iter().filter(|input| input.is_file()).any(is_same) {
                return Err(output_error(&path, "is also an input; read a copy of it"));
            }
        }
        Ok(())
    }

    /// The place after the last file of `data`, `videos/KEY` or `meta/episodes`.
    fn next_place(&self, kind: &str) -> FilePlace {
        let places = self.earlier.iter().map(|it| it.place(&self.info, kind));
        match places.max() {
            None => FilePlace::default(),
            Some(FilePlace { chunk, file }) if file < self.info.chunk_size() - 1 => {
                let file = file + 1;
                FilePlace { chunk, file }
            }
            Some(last) => FilePlace {
                chunk: last.chunk.saturating_add(1),
                file: 0,
            },
        }
    }

    /// The path within the dataset of the new episode's rows, or of its video of a camera.
    pub fn file(&self, camera: Option<&str>) -> Result<PathBuf> {
        let place = self.next_place(&episodes::kind_of_file(camera));
        self.info.file(camera, self.episode, place)
    }

    /// The columns that say where the new rows are. A new task is added to the list.
    pub fn bookkeeping(&mut self, rows: u64, task: &str) -> [Column; 5] {
        let known = self.tasks.iter().position(|known| known == task);
        let task_index = known.unwrap_or(self.tasks.len()) as u64;
        if known.is_none() {
            self.tasks.push(task.to_owned());
        }
        let times = (0..rows).map(|row| (row as f64 / self.info.rate.as_f64()) as f32);
        [
            Column::new("timestamp", &[], Values::Singles(times.collect())),
            Column::of_indices("frame_index", 0..rows),
            Column::of_indices("episode_index", repeat_n(self.episode, rows as usize)),
            Column::of_indices("index", self.earlier_rows..self.earlier_rows + rows),
            Column::of_indices("task_index", repeat_n(task_index, rows as usize)),
        ]
    }

    /// Stages the files. `info.json` is last, since its totals are what make the episode count.
    pub fn write(
        mut self,
        staging: &mut Staging,
        rows: u64,
        task: &str,
        statistics: &[Statistics],
    ) -> Result<()> {
        self.write_tasks(staging)?;
        self.write_listing(staging, rows, task, statistics)?;

        for feature in statistics {
            let entry = &mut self.statistics[&feature.key];
            *entry = feature.joined_to(entry);
        }
        write_json(staging, STATISTICS_PATH, &self.statistics)?;

        let count = self.episode + 1;
        let json = &mut self.info.json;
        json["total_episodes"] = count.into();
        json["total_frames"] = (self.earlier_rows + rows).into();
        json["total_tasks"] = self.tasks.len().into();
        // Splits that someone has chosen are kept.
        if json["splits"]
            .as_object()
            .is_none_or(|it| it.keys().all(|name| name == "train"))
        {
            json["splits"] = json!({"train": format!("0:{count}")});
        }
        write_json(staging, INFO_PATH, json)
    }

    fn write_tasks(&self, staging: &mut Staging) -> Result<()> {
        let texts = Values::of_texts(self.tasks.iter().map(String::as_str));
        let columns = [
            Column::of_indices("task_index", 0..self.tasks.len() as u64),
            Column::new("task", &[], texts),
        ];
        // LeRobot expects the texts as the table's index.
        let column = |name: &str, pandas_type: &str, numpy_type: &str| {
            json!({
                "name": name,
                "field_name": name,
                "pandas_type": pandas_type,
                "numpy_type": numpy_type,
                "metadata": null,
            })
        };
        let pandas = json!({
            "index_columns": ["task"],
            "column_indexes": [],
            "columns": [
                column("task_index", "int64", "int64"),
                column("task", "unicode", "object"),
            ],
        });
        let path = staging.path_replacing(Path::new(TASKS_PATH));
        columns::write(&path, &columns, Some(pandas.to_string()))
    }

    /// Writes the new episode's row of the list of episodes.
    fn write_listing(
        &self,
        staging: &mut Staging,
        rows: u64,
        task: &str,
        statistics: &[Statistics],
    ) -> Result<()> {
        let index = |name: &str, value: u64| Column::of_indices(name, [value]);
        let mut columns = vec![
            index("episode_index", self.episode),
            Column::new("tasks", &[1], Values::of_texts([task])),
            index("length", rows),
            index("dataset_from_index", self.earlier_rows),
            index("dataset_to_index", self.earlier_rows + rows),
        ];
        let mut kinds = vec![episodes::kind_of_file(None), LIST_KIND.to_owned()];
        for camera in self.info.features.iter().filter(|it| it.is_video()) {
            let kind = episodes::kind_of_file(Some(&camera.key));
            for (end, seconds) in [("from", 0.0), ("to", rows as f64 / self.info.rate.as_f64())] {
                let name = format!("{kind}/{end}_timestamp");
                columns.push(Column::new(&name, &[], Values::Doubles(vec![seconds])));
            }
            kinds.push(kind);
        }
        for kind in kinds {
            let place = self.next_place(&kind);
            columns.push(index(&format!("{kind}/chunk_index"), place.chunk));
            columns.push(index(&format!("{kind}/file_index"), place.file));
        }
        columns.extend(statistics.iter().flat_map(Statistics::columns));

        // LeRobot refuses a list in which a file has a column that the first lacks.
        if let Some(first) = episodes::list_files(&self.info).first() {
            let first = ParquetFile::open(first)?;
            let is_known = |name: &str| first.leaves.iter().any(|leaf| leaf.root() == name);
            columns.retain(|it| !it.name.starts_with("stats/") || is_known(&it.name));
        }
        let FilePlace { chunk, file } = self.next_place(LIST_KIND);
        let name = format!("{LIST_KIND}/chunk-{chunk:03}/file-{file:03}.parquet");
        columns::write(&staging.path_for(Path::new(&name))?, &columns, None)
    }
}

fn write_json(staging: &mut Staging, name: &str, json: &Value) -> Result<()> {
    let path = staging.path_replacing(Path::new(name));
    std::fs::write(&path, format!("{json:#}\n")).map_err(|error| write_error(&path, error))
}
