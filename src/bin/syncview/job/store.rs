//! An output that survives being killed.
//!
//! Its files grow in a working folder. Now and then they are synced, and only then is the record of their lengths
//! replaced. So whatever the record says is on the disk, and resuming cuts off the rest.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use syncview::{Destination, Result, Time};

use super::places::{Places, arrays_in, set_of};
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
        Self { name: name.to_owned(), array, bytes: 0 }
    }

    pub fn header(&self, sets: u64) -> Vec<u8> {
        let of_array = |(letter, bytes, shape): &(_, _, Vec<_>)| {
            npy::header((*letter, *bytes), &[&[sets as usize], &shape[..]].concat())
        };
        self.array.as_ref().map(of_array).unwrap_or_default()
    }
}

impl Store {
    /// Claims an output for the job of a new record. With the right to resume, the record becomes the stored one.
    pub fn open(places: Places, fresh: Record, rights: Rights) -> Result<Self> {
        let made_folders = places.absent_folders();
        let lock = (!places.is_pipe()).then(|| places.claim()).transpose()?;
        let (sinks, unsynced, published, due) = (Vec::new(), Vec::new(), lock.is_none(), Instant::now() + INTERVAL[0]);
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
        let stored =
            if saved && (rights.resume || !rights.replace) { Record::load(&this.places.record())? } else { None };
        match stored {
            None if rights.resume && published => return Err(crate::usage("--resume needs a file to write to")),
            Some(stored) if rights.resume => {
                let shard = |record: &Record| record.shard.map_or("not given".to_owned(), |shard| shard.to_string());
                let [then, now] = [&stored, &this.record].map(shard);
                let other_shard = (then != now).then(|| format!("--shard was {then} and is {now}"));
                if let Some(changes) = stored.differences(&this.record.identity).or(other_shard) {
                    let cure = "restore that, or begin again with -y and without --resume";
                    return Err(this.places.error(format!("was begun as another job: {changes}; {cure}")));
                }
                this.record = stored;
            }
            Some(stored) if stored.stage != Stage::Complete => {
                return Err(this
                    .places
                    .error("an earlier run did not finish it; go on with --resume, or begin again with -y"));
            }
            _ => {}
        }
        Ok(this)
    }

    /// The number and time of the last set that it has.
    pub fn last(&self) -> Option<(u64, Time)> {
        self.record.last.map(|(number, time)| (number, Time::from_nanos(time)))
    }

    pub fn is_pipe(&self) -> bool {
        self.places.is_pipe()
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.record.streams.iter().map(|stream| stream.name.as_str())
    }

    /// Opens the files. None of `inputs` is ever replaced.
    pub fn begin(&mut self, streams: Vec<Stream>, inputs: &[PathBuf]) -> Result<()> {
        self.record.replaces |= self.rights.replace;
        let destination =
            |path: PathBuf| Destination::new(path, self.record.replaces, inputs.iter().map(PathBuf::as_path));
        if self.is_pipe() {
            self.sinks.push(Sink::Pipe(Box::new(BufWriter::new(destination(self.places.output.clone())?.writer()?))));
            self.record.streams = streams;
            return Ok(());
        }
        let is_new = self.record.streams.is_empty();
        let streams = if is_new { streams } else { self.record.streams.clone() };
        let to_name = streams.iter().filter(|it| is_new || self.places.working(&it.name).exists());
        let given = |it: &Stream| {
            if it.name.is_empty() { self.places.output.clone() } else { self.places.output.join(&it.name) }
        };
        let leftovers = if self.record.replaced { Vec::new() } else { self.places.leftovers(&streams) };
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
            return Err(self.places.error(format!("{loss}; begin again with -y and without --resume")));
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
            if !file.metadata().is_ok_and(|it| it.len() == *bytes || (may_be_longer && it.len() > *bytes)) {
                return Some(format!("{} is gone, or not as long as it was written", file.display()));
            }
        }
        let folders = [Some(self.places.work()), self.record.replaced.then(|| self.places.arrays())];
        let found = folders.iter().flatten().flat_map(|it| arrays_in(it)).filter(|it| self.is_recorded(it)).count();
        (self.record.arrays > found as u64)
            .then(|| format!("only {found} of its {} arrays are there", self.record.arrays))
    }

    fn create(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.saved) {
            std::fs::remove_file(self.places.record())?;
        }
        arrays_in(&self.places.work()).iter().try_for_each(std::fs::remove_file)?;
        for (index, stream) in self.record.streams.clone().iter().enumerate() {
            self.sinks.push(Sink::File(BufWriter::new(File::create(self.places.working(&stream.name))?)));
            self.put(index, &stream.header(0))?;
        }
        Ok(())
    }

    fn reopen(&mut self) -> io::Result<()> {
        arrays_in(&self.places.work()).iter().filter(|it| !self.is_recorded(it)).try_for_each(std::fs::remove_file)?;
        for Stream { name, bytes, .. } in &self.record.streams {
            let path = self.places.working(name);
            if !path.exists() {
                std::fs::rename(self.places.finished(name), &path)?;
            }
            let mut file = File::options().write(true).open(path)?;
            file.set_len(*bytes).and_then(|()| file.seek(io::SeekFrom::End(0)))?;
            self.sinks.push(Sink::File(BufWriter::new(file)));
        }
        self.save(Stage::Running)
    }

    /// For inputs that cannot be read again, so that there is nothing to resume. If they are live, the files get their
    /// names at the first set and stay valid from then on.
    pub fn read_once(&mut self) -> Result<()> {
        self.repeatable = false;
        if self.rights.resume {
            Err(crate::usage("pipes and live inputs cannot be resumed; save them to files"))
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
        self.put(stream, bytes).map_err(|error| self.places.failed(error))
    }

    pub fn write_array(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        self.record.arrays += 1;
        let path = self.unsynced.push_mut(self.places.work().join(name));
        std::fs::write(path, bytes).map_err(|error| self.places.failed(error))
    }

    /// Says that everything of a set has been written. With `at_once`, it can then be read under the output's name.
    pub fn end_set(&mut self, number: u64, time: Time, at_once: bool) -> Result<()> {
        (self.record.sets, self.record.last) = (self.record.sets + 1, Some((number, time.as_nanos())));
        let began = Instant::now();
        let done = if at_once {
            self.flush().and_then(|()| self.publish())
        } else if self.repeatable && began > self.due {
            self.checkpoint(Stage::Running)
                .map(|()| self.due = Instant::now() + (20 * began.elapsed()).clamp(INTERVAL[0], INTERVAL[1]))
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
                    file.rewind().and_then(|()| file.write_all(&stream.header(self.record.sets)))?;
                    file.seek(io::SeekFrom::End(0))?;
                }
            }
        }
        Ok(())
    }

    fn save(&mut self, stage: Stage) -> io::Result<()> {
        self.record.stage = stage;
        sync_folder(&self.places.work());
        self.record.save(&self.places.record(), &self.places.work().join("record")).map(|()| self.saved = true)
    }

    fn checkpoint(&mut self, stage: Stage) -> io::Result<()> {
        self.flush()?;
        self.sinks
            .iter()
            .try_for_each(|sink| if let Sink::File(file) = sink { file.get_ref().sync_data() } else { Ok(()) })?;
        self.unsynced.drain(..).try_for_each(|array| File::open(array)?.sync_data())?;
        if self.repeatable { self.save(stage) } else { Ok(()) }
    }

    fn remove_old_arrays(&mut self) -> io::Result<()> {
        if std::mem::replace(&mut self.record.replaced, true) || !self.record.replaces {
            return Ok(());
        }
        self.places.leftovers(&self.record.streams).iter().try_for_each(std::fs::remove_file)
    }

    fn publish(&mut self) -> io::Result<()> {
        if self.is_pipe() || (self.published && self.unsynced.is_empty()) {
            return Ok(());
        }
        (self.published, self.unsynced) = (true, Vec::new());
        self.remove_old_arrays().and_then(|()| self.places.publish(self.names()))
    }

    /// Gives the files their names, whether the job is complete or is stopped here.
    pub fn finish(mut self, stage: Stage) -> Result<Record> {
        let keeps_record = stage != Stage::Complete || self.record.shard.is_some() || self.rights.resume;
        let mut finish = || {
            if self.is_pipe() {
                return self.flush();
            }
            self.remove_old_arrays().and_then(|()| self.checkpoint(stage))?;
            self.published = false;
            self.publish()?;
            if self.saved && !keeps_record { std::fs::remove_file(self.places.record()) } else { Ok(()) }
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
            log::info!("{} is unfinished; --resume goes on with it", self.places.output.display());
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
