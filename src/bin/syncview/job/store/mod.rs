//! An output that survives being killed.
//!
//! Its files grow in a working folder. Now and then they are synced, and only then is the record of their lengths
//! replaced. So whatever the record says is on the disk, and resuming cuts off the rest.

mod opening;

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use syncview::{Result, Time};

use super::places::Places;
use super::record::{Record, Stage, Stream, sync_folder};
use crate::npy;

/// The least and the most time between checkpoints. Between those, they take a twentieth of the time.
const INTERVAL: [Duration; 2] = [Duration::from_millis(100), Duration::from_secs(5)];

/// What can be done about an output that is there already.
#[derive(Debug, Clone, Copy)]
pub struct Rights {
    pub replace: bool,
    pub resume: bool,
}

enum Sink {
    Pipe(Box<dyn Write + Send>),
    File(BufWriter<File>),
}

pub struct Store {
    pub record: Record,
    places: Places,
    rights: Rights,
    sinks: Vec<Sink>,
    /// The large outputs since the last checkpoint.
    unsynced: Vec<PathBuf>,
    due: Instant,
    /// Whether a record is on the disk, whether one can be of use, and whether the files have their names already.
    saved: bool,
    repeatable: bool,
    published: bool,
    made_folders: Vec<PathBuf>,
    _lock: Option<File>,
}

impl Stream {
    pub fn new(name: &str, array: Option<(char, usize, Vec<usize>)>) -> Self {
        Self {
            name: name.to_owned(),
            array,
            bytes: 0,
        }
    }

    pub fn header(&self, sets: u64) -> Vec<u8> {
        let of_array = |(letter, bytes, shape): &(_, _, Vec<_>)| {
            npy::header((*letter, *bytes), &[&[sets as usize], &shape[..]].concat())
        };
        self.array.as_ref().map(of_array).unwrap_or_default()
    }
}

impl Store {
    /// The number and time of the last set that it has.
    pub fn last(&self) -> Option<(u64, Time)> {
        self.record
            .last
            .map(|(number, time)| (number, Time::from_nanos(time)))
    }

    pub fn is_pipe(&self) -> bool {
        self.places.is_pipe()
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.record
            .streams
            .iter()
            .map(|stream| stream.name.as_str())
    }

    /// For inputs that cannot be read again, so that there is nothing to resume. If they are live, the files get their
    /// names at the first set and stay valid from then on.
    pub fn read_once(&mut self) -> Result<()> {
        self.repeatable = false;
        if self.rights.resume {
            Err(crate::usage(
                "pipes and live inputs cannot be resumed; save them to files",
            ))
        } else {
            Ok(())
        }
    }

    fn put(&mut self, stream: usize, bytes: &[u8]) -> io::Result<()> {
        self.record.streams[stream].bytes += bytes.len() as u64;
        match &mut self.sinks[stream] {
            Sink::Pipe(pipe) => pipe.write_all(bytes),
            Sink::File(file) => file.write_all(bytes),
        }
    }

    pub fn write(&mut self, stream: usize, bytes: &[u8]) -> Result<()> {
        self.put(stream, bytes)
            .map_err(|error| self.places.failed(error))
    }

    pub fn write_array(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        self.record.arrays += 1;
        let path = self.unsynced.push_mut(self.places.work().join(name));
        std::fs::write(path, bytes).map_err(|error| self.places.failed(error))
    }

    /// Says that everything of a set has been written. With `at_once`, it can then be read under the output's name.
    pub fn end_set(&mut self, number: u64, time: Time, at_once: bool) -> Result<()> {
        (self.record.sets, self.record.last) =
            (self.record.sets + 1, Some((number, time.as_nanos())));
        let began = Instant::now();
        let done = if at_once {
            self.flush().and_then(|()| self.publish())
        } else if self.repeatable && began > self.due {
            self.checkpoint(Stage::Running).map(|()| {
                self.due = Instant::now() + (20 * began.elapsed()).clamp(INTERVAL[0], INTERVAL[1])
            })
        } else {
            Ok(())
        };
        done.map_err(|error| self.places.failed(error))
    }

    /// Makes the files valid as far as they go.
    fn flush(&mut self) -> io::Result<()> {
        for (sink, stream) in self.sinks.iter_mut().zip(&self.record.streams) {
            match sink {
                Sink::Pipe(pipe) => pipe.flush()?,
                Sink::File(file) => {
                    file.rewind()
                        .and_then(|()| file.write_all(&stream.header(self.record.sets)))?;
                    file.seek(io::SeekFrom::End(0))?;
                }
            }
        }
        Ok(())
    }

    fn save(&mut self, stage: Stage) -> io::Result<()> {
        self.record.stage = stage;
        sync_folder(&self.places.work());
        self.record
            .save(&self.places.record(), &self.places.work().join("record"))
            .map(|()| self.saved = true)
    }

    fn checkpoint(&mut self, stage: Stage) -> io::Result<()> {
        self.flush()?;
        self.sinks.iter().try_for_each(|sink| {
            if let Sink::File(file) = sink {
                file.get_ref().sync_data()
            } else {
                Ok(())
            }
        })?;
        self.unsynced
            .drain(..)
            .try_for_each(|array| File::open(array)?.sync_data())?;
        if self.repeatable {
            self.save(stage)
        } else {
            Ok(())
        }
    }

    fn remove_old_arrays(&mut self) -> io::Result<()> {
        if std::mem::replace(&mut self.record.replaced, true) || !self.record.replaces {
            return Ok(());
        }
        self.places
            .leftovers(&self.record.streams)
            .iter()
            .try_for_each(std::fs::remove_file)
    }

    fn publish(&mut self) -> io::Result<()> {
        if self.is_pipe() || (self.published && self.unsynced.is_empty()) {
            return Ok(());
        }
        (self.published, self.unsynced) = (true, Vec::new());
        self.remove_old_arrays()
            .and_then(|()| self.places.publish(self.names()))
    }

    /// Gives the files their names, whether the job is complete or is stopped here.
    pub fn finish(mut self, stage: Stage) -> Result<Record> {
        let keeps_record =
            stage != Stage::Complete || self.record.shard.is_some() || self.rights.resume;
        let mut finish = || {
            if self.is_pipe() {
                return self.flush();
            }
            self.remove_old_arrays()
                .and_then(|()| self.checkpoint(stage))?;
            self.published = false;
            self.publish()?;
            if self.saved && !keeps_record {
                std::fs::remove_file(self.places.record())
            } else {
                Ok(())
            }
        };
        finish().map_err(|error| self.places.failed(error))?;
        self.saved = false;
        Ok(self.record.clone())
    }

    /// Drops what has been written, for a run that turns out to be of no use.
    pub fn abandon(mut self) {
        if std::mem::take(&mut self.saved) {
            let _ = std::fs::remove_file(self.places.record());
        }
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if self.saved && !self.sinks.is_empty() {
            log::info!(
                "{} is unfinished; --resume goes on with it",
                self.places.output.display()
            );
        } else if self._lock.is_some() {
            // A stored job's files are left alone.
            match self.saved {
                true => drop(
                    std::fs::remove_file(self.places.work().join("lock"))
                        .and_then(|()| std::fs::remove_dir(self.places.work())),
                ),
                false => self.places.clear(self.names()),
            }
            let _ = self.made_folders.iter().try_for_each(std::fs::remove_dir);
        }
    }
}
