//! Beginning an output, or going on with one, without harm to any other file.

use std::fs::File;
use std::io::{self, BufWriter, Seek};
use std::path::{Path, PathBuf};
use std::time::Instant;

use syncview::{Destination, Result};

use super::{INTERVAL, Rights, Sink, Store};
use crate::job::places::{Places, arrays_in, set_of};
use crate::job::record::{Record, Stage, Stream};

impl Store {
    /// Claims an output for the job of a new record. With the right to resume, the record becomes the stored one.
    pub fn open(places: Places, fresh: Record, rights: Rights) -> Result<Self> {
        let made_folders = places.absent_folders();
        let lock = (!places.is_pipe()).then(|| places.claim()).transpose()?;
        let (sinks, unsynced, published, due) = (
            Vec::new(),
            Vec::new(),
            lock.is_none(),
            Instant::now() + INTERVAL[0],
        );
        let saved = lock.is_some() && places.record().exists();
        let mut this = Self {
            record: fresh,
            places,
            rights,
            sinks,
            unsynced,
            due,
            saved,
            repeatable: !published,
            published,
            made_folders,
            _lock: lock,
        };
        let stored = if saved && (rights.resume || !rights.replace) {
            Record::load(&this.places.record())?
        } else {
            None
        };
        match stored {
            None if rights.resume && published => {
                return Err(crate::usage("--resume needs a file to write to"));
            }
            Some(stored) if rights.resume => {
                let shard = |record: &Record| {
                    record
                        .shard
                        .map_or("not given".to_owned(), |shard| shard.to_string())
                };
                let [then, now] = [&stored, &this.record].map(shard);
                let other_shard = (then != now).then(|| format!("--shard was {then} and is {now}"));
                if let Some(changes) = stored.differences(&this.record.identity).or(other_shard) {
                    let cure = "restore that, or begin again with -y and without --resume";
                    return Err(this
                        .places
                        .error(format!("was begun as another job: {changes}; {cure}")));
                }
                this.record = stored;
            }
            Some(stored) if stored.stage != Stage::Complete => {
                return Err(this.places.error(
                    "an earlier run did not finish it; go on with --resume, or begin again with -y",
                ));
            }
            _ => {}
        }
        Ok(this)
    }

    /// Opens the files. None of `inputs` is ever replaced.
    pub fn begin(&mut self, streams: Vec<Stream>, inputs: &[PathBuf]) -> Result<()> {
        self.record.replaces |= self.rights.replace;
        let destination = |path: PathBuf| {
            Destination::new(
                path,
                self.record.replaces,
                inputs.iter().map(PathBuf::as_path),
            )
        };
        if self.is_pipe() {
            self.sinks.push(Sink::Pipe(Box::new(BufWriter::new(
                destination(self.places.output.clone())?.writer()?,
            ))));
            self.record.streams = streams;
            return Ok(());
        }
        let is_new = self.record.streams.is_empty();
        let streams = if is_new {
            streams
        } else {
            self.record.streams.clone()
        };
        let to_name = streams
            .iter()
            .filter(|it| is_new || self.places.working(&it.name).exists());
        let given = |it: &Stream| {
            if it.name.is_empty() {
                self.places.output.clone()
            } else {
                self.places.output.join(&it.name)
            }
        };
        let leftovers = if self.record.replaced {
            Vec::new()
        } else {
            self.places.leftovers(&streams)
        };
        to_name
            .map(given)
            .filter(|path| path.exists())
            .chain(leftovers)
            .try_for_each(|it| destination(it).map(drop))?;
        if is_new {
            self.record.streams = streams;
            return self.create().map_err(|error| self.places.failed(error));
        }
        if let Some(loss) = self.loss() {
            return Err(self
                .places
                .error(format!("{loss}; begin again with -y and without --resume")));
        }
        if self.record.stage == Stage::Complete {
            Ok(())
        } else {
            self.reopen().map_err(|error| self.places.failed(error))
        }
    }

    /// Whether a large output is of a set that the record has.
    fn is_recorded(&self, array: &Path) -> bool {
        set_of(array) <= self.record.last.map(|(number, _)| number)
    }

    /// What the record has and the disk has not.
    fn loss(&self) -> Option<String> {
        for Stream { name, bytes, .. } in &self.record.streams {
            let (working, finished) = (self.places.working(name), self.places.finished(name));
            let may_be_longer = working.exists() || self.record.stage == Stage::Running;
            let file = if may_be_longer { working } else { finished };
            if !file
                .metadata()
                .is_ok_and(|it| it.len() == *bytes || (may_be_longer && it.len() > *bytes))
            {
                return Some(format!(
                    "{} is gone, or not as long as it was written",
                    file.display()
                ));
            }
        }
        let folders = [
            Some(self.places.work()),
            self.record.replaced.then(|| self.places.arrays()),
        ];
        let found = folders
            .iter()
            .flatten()
            .flat_map(|it| arrays_in(it))
            .filter(|it| self.is_recorded(it))
            .count();
        (self.record.arrays > found as u64).then(|| {
            format!(
                "only {found} of its {} arrays are there",
                self.record.arrays
            )
        })
    }

    fn create(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.saved) {
            std::fs::remove_file(self.places.record())?;
        }
        arrays_in(&self.places.work())
            .iter()
            .try_for_each(std::fs::remove_file)?;
        for (index, stream) in self.record.streams.clone().iter().enumerate() {
            self.sinks.push(Sink::File(BufWriter::new(File::create(
                self.places.working(&stream.name),
            )?)));
            self.put(index, &stream.header(0))?;
        }
        Ok(())
    }

    fn reopen(&mut self) -> io::Result<()> {
        arrays_in(&self.places.work())
            .iter()
            .filter(|it| !self.is_recorded(it))
            .try_for_each(std::fs::remove_file)?;
        for Stream { name, bytes, .. } in &self.record.streams {
            let path = self.places.working(name);
            if !path.exists() {
                std::fs::rename(self.places.finished(name), &path)?;
            }
            let mut file = File::options().write(true).open(path)?;
            file.set_len(*bytes)
                .and_then(|()| file.seek(io::SeekFrom::End(0)))?;
            self.sinks.push(Sink::File(BufWriter::new(file)));
        }
        self.save(Stage::Running)
    }
}
