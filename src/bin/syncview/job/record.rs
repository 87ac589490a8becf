//! What is stored about a job: what it is, and how far it has safely got.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use syncview::Result;

use super::Shard;

const FORMAT: u32 = 1;
/// A file is known by up to this many blocks of this many bytes, spread over it.
const SAMPLED: (u64, u64) = (256, 64 << 10);

/// The settings, and each file's fingerprint, by the words that name them in messages.
pub type Identity = BTreeMap<String, String>;

/// One of the files that grow with every set.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stream {
    /// Its name in the output's folder; empty where it is the output.
    pub name: String,
    /// If it is a `.npy` file: NumPy's letter for the type, the bytes of one number, and the shape of one set's part.
    pub array: Option<(char, usize, Vec<usize>)>,
    pub bytes: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// The files are in the working folder, and may be longer than is recorded.
    Running,
    /// In these two the files are whole, and under their names or on their way there.
    Stopped,
    Complete,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    format: u32,
    pub identity: Identity,
    pub shard: Option<Shard>,
    pub stage: Stage,
    pub streams: Vec<Stream>,
    /// Whether it was begun with the right to replace an earlier output, and whether that one's arrays have been removed.
    pub replaces: bool,
    pub replaced: bool,
    pub sets: u64,
    /// The files of large outputs.
    pub arrays: u64,
    /// The last set's number, and its time in nanoseconds.
    pub last: Option<(u64, i64)>,
    /// The first and last number of each stretch of sets that failed.
    pub failed: Vec<(u64, u64)>,
}

/// A file's length and checksum, which are the same on every machine. Anything else is known by its name.
pub fn fingerprint(path: &Path) -> String {
    let sample = || -> io::Result<String> {
        let (mut file, mut sum, mut block) =
            (File::open(path)?, crc32fast::Hasher::new(), Vec::new());
        let length = file.metadata()?.len();
        let blocks = length.div_ceil(SAMPLED.1).min(SAMPLED.0);
        for n in 0..blocks {
            file.seek(io::SeekFrom::Start(
                length.saturating_sub(SAMPLED.1) * n / (blocks - 1).max(1),
            ))?;
            block.clear();
            (&mut file).take(SAMPLED.1).read_to_end(&mut block)?;
            sum.update(&block);
        }
        Ok(format!(
            "{length} bytes with checksum {:08x}",
            sum.finalize()
        ))
    };
    path.is_file()
        .then(sample)
        .and_then(io::Result::ok)
        .unwrap_or_else(|| syncview::redact(&path.to_string_lossy()))
}

/// A path with more at the end of its name.
pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Makes the names in a folder last. Not every file system can.
pub fn sync_folder(folder: &Path) {
    let _ = File::open(if folder == Path::new("") {
        Path::new(".")
    } else {
        folder
    })
    .and_then(|it| it.sync_all());
}

impl Record {
    pub fn new(identity: Identity, shard: Option<Shard>) -> Self {
        let (streams, replaces, replaced, sets, arrays, last, failed) = Default::default();
        Self {
            format: FORMAT,
            identity,
            shard,
            stage: Stage::Running,
            streams,
            replaces,
            replaced,
            sets,
            arrays,
            last,
            failed,
        }
    }

    /// `None` if there is no such file.
    pub fn load(path: &Path) -> Result<Option<Self>> {
        let refuse = |cause: String| crate::bad_file(path, cause);
        let damaged = |error| {
            refuse(format!(
                "not the record of a job ({error}); begin again with -y and without --resume"
            ))
        };
        let json: serde_json::Value = match std::fs::read(path) {
            Ok(bytes) => serde_json::from_slice(&bytes).map_err(damaged)?,
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
                ) =>
            {
                return Ok(None);
            }
            Err(error) => return Err(refuse(format!("cannot be read: {error}"))),
        };
        if let Some(format) = json["format"]
            .as_u64()
            .filter(|&format| format > FORMAT.into())
        {
            return Err(refuse(format!(
                "has format {format}, and this syncview reads up to {FORMAT}; use a newer one"
            )));
        }
        let record: Self = serde_json::from_value(json).map_err(damaged)?;
        let is_plain = |stream: &Stream| {
            stream
                .name
                .chars()
                .all(|it| it.is_ascii_alphanumeric() || "._".contains(it))
        };
        let is_sound = !record.streams.is_empty()
            && record.streams.iter().all(is_plain)
            && record.shard.is_none_or(|it| it.index < it.count);
        if is_sound {
            Ok(Some(record))
        } else {
            Err(damaged(serde::de::Error::custom(
                "its files or its shard make no sense",
            )))
        }
    }

    /// Replaces the file at once, by way of `scratch` in the same file system.
    pub fn save(&self, path: &Path, scratch: &Path) -> io::Result<()> {
        let mut file = File::create(scratch)?;
        file.write_all(&serde_json::to_vec_pretty(self)?)?;
        file.sync_all()
            .and_then(|()| std::fs::rename(scratch, path))?;
        path.parent().into_iter().for_each(sync_folder);
        Ok(())
    }

    /// What differs in another job, in words; `None` if nothing does.
    pub fn differences(&self, other: &Identity) -> Option<String> {
        let names: std::collections::BTreeSet<_> =
            self.identity.keys().chain(other.keys()).collect();
        let shown = |identity: &Identity, name: &String| {
            identity
                .get(name)
                .cloned()
                .unwrap_or("not given".to_owned())
        };
        let changed = names
            .into_iter()
            .filter(|&name| self.identity.get(name) != other.get(name));
        let changed: Vec<_> = changed
            .map(|it| {
                format!(
                    "{it} was {} and is {}",
                    shown(&self.identity, it),
                    shown(other, it)
                )
            })
            .collect();
        (!changed.is_empty()).then(|| changed.join("; "))
    }

    pub fn note_failed(&mut self, (first, last): (u64, u64)) {
        match self.failed.last_mut() {
            Some((_, end)) if *end + 1 == first => *end = last,
            _ => self.failed.push((first, last)),
        }
    }

    pub fn failures(&self) -> u64 {
        self.failed
            .iter()
            .map(|(first, last)| last.saturating_sub(*first) + 1)
            .sum()
    }
}
