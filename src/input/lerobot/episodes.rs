//! A dataset's lists of episodes and of tasks, and where an episode's rows are.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::info::{FilePlace, Info, file_error, read_json, whole_number};
use crate::Result;
use crate::input::table::has_extension;
use crate::input::table::parquet::{Cursor, Meaning, ParquetFile};

pub(crate) const TASKS_PATH: &str = "meta/tasks.parquet";
/// The two lists before version 3.
pub(super) const TASK_LINES_PATH: &str = "meta/tasks.jsonl";
pub(super) const EPISODE_LINES_PATH: &str = "meta/episodes.jsonl";

/// The numbers that a dataset lists for an episode, by their names.
#[derive(Debug, Clone)]
pub(crate) struct Episode {
    pub number: u64,
    fields: BTreeMap<String, f64>,
}

/// An episode's rows.
#[derive(Clone)]
pub(super) struct EpisodeRows {
    pub file: Arc<ParquetFile>,
    pub range: Range<u64>,
}

impl EpisodeRows {
    pub fn count(&self) -> u64 {
        self.range.end - self.range.start
    }
}

impl Episode {
    pub fn field(&self, name: &str) -> Option<u64> {
        self.fields.get(name).map(|&value| value as u64)
    }

    /// Where it begins and ends in a video that it shares, in seconds.
    pub(super) fn video_span(&self, camera: &str) -> [Option<f64>; 2] {
        let field = |end| self.fields.get(&format!("videos/{camera}/{end}_timestamp"));
        ["from", "to"].map(|end| field(end).copied())
    }

    /// Which file holds its part of `data`, `videos/KEY` or `meta/episodes`.
    pub fn place(&self, info: &Info, kind: &str) -> FilePlace {
        let index = |of: &str| {
            let usual = self.field(&format!("{kind}/{of}_index"));
            usual.or_else(|| self.field(&format!("{kind}_{of}_index")))
        };
        FilePlace {
            chunk: index("chunk").unwrap_or(self.number / info.chunk_size()),
            file: index("file").unwrap_or(self.number),
        }
    }

    /// The file of its rows, or of its video of a camera.
    pub(super) fn file(&self, info: &Info, camera: Option<&str>) -> Result<PathBuf> {
        let place = self.place(info, &kind_of_file(camera));
        Ok(info.root.join(info.file(camera, self.number, place)?))
    }

    /// The same, but an error if it is not there.
    pub(super) fn present_file(&self, info: &Info, camera: Option<&str>) -> Result<PathBuf> {
        let path = self.file(info, camera)?;
        if !path.exists() {
            let number = self.number;
            let cause = format!("is listed for episode {number}, but is absent; fetch it");
            return Err(file_error(&path, cause));
        }
        Ok(path)
    }

    pub(super) fn rows(&self, info: &Info) -> Result<EpisodeRows> {
        self.rows_in(info, ParquetFile::open(&self.present_file(info, None)?)?)
    }

    /// Finds its rows by their own `episode_index`, since the listed ones may be wrong.
    pub(super) fn rows_in(&self, info: &Info, file: Arc<ParquetFile>) -> Result<EpisodeRows> {
        let Some(leaf) = file.leaf("episode_index").filter(|_| info.shares_files) else {
            let range = 0..file.row_count;
            return Ok(EpisodeRows { file, range });
        };
        let listed_start = first_index(&file, "index")?
            .zip(self.field("dataset_from_index"))
            .map_or(0, |(first, own)| own.saturating_sub(first));
        // Beginning a row early shows whether the episode begins where it is said to.
        let from = listed_start.saturating_sub(1);
        let mut range = run_of(&file, leaf, self.number, from)?;
        if from > 0 && (range.is_empty() || range.start == from) {
            log::debug!("episode {} is not where it is listed", self.number);
            range = run_of(&file, leaf, self.number, 0)?;
        }
        Ok(EpisodeRows { file, range })
    }
}

/// What the list of episodes calls the files of rows, or those of a camera.
pub(crate) fn kind_of_file(camera: Option<&str>) -> String {
    camera.map_or("data".to_owned(), |key| format!("videos/{key}"))
}

/// The first rows from `from` on that have this number in a column.
fn run_of(file: &Arc<ParquetFile>, leaf: usize, number: u64, from: u64) -> Result<Range<u64>> {
    let mut cursor = Cursor::new(file, leaf, from);
    let mut run = from..from;
    while let Some(value) = cursor.next_value()? {
        if value.index() == Some(number) {
            run.end += 1;
        } else if run.is_empty() {
            run = run.end + 1..run.end + 1;
        } else {
            break;
        }
    }
    Ok(run)
}

fn first_index(file: &Arc<ParquetFile>, column: &str) -> Result<Option<u64>> {
    let Some(leaf) = file.leaf(column) else {
        return Ok(None);
    };
    let first = Cursor::new(file, leaf, 0).next_value()?;
    Ok(first.and_then(|value| value.index()))
}

/// Every listed episode, in order.
pub(crate) fn all(info: &Info) -> Result<Vec<Episode>> {
    let mut episodes = Vec::new();
    if info.shares_files {
        for path in list_files(info) {
            let file = ParquetFile::open(&path)?;
            episodes.extend(read_listed(&file, 0..file.row_count)?);
        }
    } else {
        for line in read_json(&info.root.join(EPISODE_LINES_PATH))? {
            let length = line["length"].as_f64().map(|it| ("length".to_owned(), it));
            let fields = BTreeMap::from_iter(length);
            let number = whole_number(&line["episode_index"]);
            episodes.extend(number.map(|number| Episode { number, fields }));
        }
    }
    episodes.sort_by_key(|episode| episode.number);
    Ok(episodes)
}

/// One episode, for which as little as possible of the list is read.
pub(super) fn find(info: &Info, number: u64) -> Result<Option<Episode>> {
    if !info.shares_files {
        let fields = BTreeMap::new();
        let episode = Episode { number, fields };
        if episode.file(info, None)?.exists() {
            return Ok(Some(episode));
        }
    }

    // The files are in the order of their episodes, as a rule.
    let paths = list_files(info);
    let mut candidates = paths.as_slice();
    while !candidates.is_empty() {
        let middle = candidates.len() / 2;
        let file = ParquetFile::open(&candidates[middle])?;
        if first_index(&file, "episode_index")? > Some(number) {
            candidates = &candidates[..middle];
            continue;
        }
        if let Some(leaf) = file.leaf("episode_index")
            && let Some(episode) = read_listed(&file, run_of(&file, leaf, number, 0)?)?.pop()
        {
            return Ok(Some(episode));
        }
        candidates = &candidates[middle + 1..];
    }
    log::debug!("reading the whole list of episodes to find {number}");
    Ok(all(info)?.into_iter().find(|it| it.number == number))
}

/// The files that list the episodes from version 3 on, in order.
pub(crate) fn list_files(info: &Info) -> Vec<PathBuf> {
    let entries = |folder: &Path| {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        // macOS leaves hidden files of the same names on other systems' disks.
        let shown = entries.filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
        Vec::from_iter(shown.map(|entry| entry.path()))
    };
    let chunks = entries(&info.root.join("meta/episodes"));
    let mut files = Vec::from_iter(chunks.iter().flat_map(|chunk| entries(chunk)));
    files.retain(|path| has_extension(path, &["parquet"]));
    files.sort();
    files
}

fn read_listed(file: &Arc<ParquetFile>, rows: Range<u64>) -> Result<Vec<Episode>> {
    let mut cursors = Vec::new();
    for (number, leaf) in file.leaves.iter().enumerate() {
        if leaf.meaning.is_number() && !leaf.root().starts_with("stats") {
            cursors.push((leaf.name(), Cursor::new(file, number, rows.start)));
        }
    }
    let mut episodes = Vec::new();
    for row in rows {
        let mut fields = BTreeMap::new();
        for (name, cursor) in &mut cursors {
            let value = cursor.next_value()?.and_then(|value| value.number());
            fields.extend(value.map(|value| (name.clone(), value)));
        }
        let Some(&number) = fields.get("episode_index") else {
            return Err(file.error(format!("row {row} has no episode_index; mend it")));
        };
        let number = number as u64;
        episodes.push(Episode { number, fields });
    }
    Ok(episodes)
}

/// The text of each task, by its number.
pub(crate) fn tasks(info: &Info) -> Result<BTreeMap<u64, String>> {
    let mut tasks = BTreeMap::new();
    let lines = info.root.join(TASK_LINES_PATH);
    let table = info.root.join(TASKS_PATH);
    if lines.exists() && !table.exists() {
        for line in read_json(&lines)? {
            let text = line["task"].as_str().map(str::to_owned);
            tasks.extend(whole_number(&line["task_index"]).zip(text));
        }
        return Ok(tasks);
    }

    // The texts are the index of a pandas table, whose column goes by several names.
    let file = ParquetFile::open(&table)?;
    let any_text = file
        .leaves
        .iter()
        .position(|it| it.meaning == Meaning::Text);
    let leaves = file.leaf("task_index").zip(file.leaf("task").or(any_text));
    let (numbers, texts) = leaves.ok_or_else(|| file.error("lacks task_index or task; mend it"))?;
    let mut numbers = Cursor::new(&file, numbers, 0);
    let mut texts = Cursor::new(&file, texts, 0);
    while let Some((number, text)) = numbers.next_value()?.zip(texts.next_value()?) {
        tasks.extend(number.index().map(|number| (number, text.cell())));
    }
    Ok(tasks)
}
