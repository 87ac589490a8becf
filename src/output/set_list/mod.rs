//! Which frames belong together, as a line for each set.

mod csv_lines;

use std::io::{self, IsTerminal};

pub(super) use self::csv_lines::CsvLines;

use super::job::{OutputKind, Store, Stream};
use super::{Job, Repeatability, RunReport, json};
use crate::choice::named_choices;
use crate::{Result, Session, SessionBuilder, Time};

/// How a [`SetList`] is written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ListFormat {
    /// One JSON object a line.
    #[default]
    Json,
    /// CSV with a header, which of a job's shards only the first has.
    Csv,
}

named_choices!(ListFormat, "format for a list of sets", {
    "json" => ListFormat::Json,
    "csv" => ListFormat::Csv,
});

/// A job that writes a line for each set: its time, and each input's state, frame and values.
///
/// ```no_run
/// use syncview::Session;
/// use syncview::output::{Job, ListFormat, SetList};
///
/// let job = Job::new("sets.csv").file("input 0", "a.mp4").resume(true);
/// let session = Session::builder().input("a.mp4");
/// if let Some(list) = SetList::open(&job, session, ListFormat::Csv)? {
///     let report = list.run(|time| println!("at {time}"))?;
///     println!("{} sets", report.sets);
/// }
/// # Ok::<(), syncview::Error>(())
/// ```
#[derive(Debug)]
pub struct SetList {
    session: Session,
    store: Store,
    format: ListFormat,
}

impl SetList {
    /// Claims the job's output and opens the inputs. Gives `None` if the job is complete already.
    pub fn open(job: &Job, session: SessionBuilder, format: ListFormat) -> Result<Option<Self>> {
        let mut store = Store::open(job, OutputKind::File)?;
        store.begin(vec![Stream::whole_output()], &job.file_paths())?;
        if store.is_complete() {
            store.complete()?;
            return Ok(None);
        }

        let session = store.remaining_sets(session.ignoring_pixels()).open()?;
        store.set_repeatability(Repeatability::of(&session))?;

        let mut list = Self {
            session,
            store,
            format,
        };
        if list.is_on_terminal() {
            list.store.flush_pipe_after_each_set();
        }
        Ok(Some(list))
    }

    /// The open inputs.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// Whether the lines go to a terminal, where each shows as soon as it is made.
    pub fn is_on_terminal(&self) -> bool {
        self.store.is_pipe() && io::stdout().is_terminal()
    }

    /// Writes the lines, and calls `progress` with the time of each set.
    ///
    /// If the session is [interrupted](SessionBuilder::interrupt), the lines so far are kept.
    /// Having no set at all is an answer too, and no error.
    pub fn run(mut self, progress: impl FnMut(Time)) -> Result<RunReport> {
        let outcome = self.write_sets(progress);
        self.store.end_run(outcome, self.session)
    }

    fn write_sets(&mut self, mut progress: impl FnMut(Time)) -> Result<()> {
        let mut line = Vec::new();
        let mut csv = match self.format {
            ListFormat::Json => None,
            ListFormat::Csv => Some(CsvLines::new(&self.session)),
        };
        if let Some(csv) = &mut csv
            && self.store.is_at_start_of_job()
        {
            csv.write_header(&mut line);
            self.store.write(Stream::ONLY, &line)?;
        }

        for set in &mut self.session {
            let set = set?;
            line.clear();
            match &mut csv {
                Some(csv) => csv.write_line(&mut line, &set),
                None => json::write_line(&mut line, &set),
            }
            progress(set.time);
            self.store.write(Stream::ONLY, &line)?;
            self.store.end_set(set.number, set.time)?;
        }
        Ok(())
    }
}
