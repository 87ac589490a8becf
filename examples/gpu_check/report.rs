//! The report: a table in Markdown, and a conclusion.
//!
//! A part prints its rows as the report shows them, and the first process reads them back.

use std::error::Error;
use std::fmt::{self, Display};
use std::io::Write;
use std::process::ExitCode;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The words of syncview's warning that a path copies where it should not have to.
const COPYING: &str = "through host memory";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// A fact or a figure, which is not judged.
    None,
    Passed,
    /// Right, but on a software adapter, which shows nothing of the card.
    PassedInSoftware,
    Failed,
    NotChecked,
    /// Pixels went through host memory.
    Copied,
    Met,
    Missed,
}

impl Verdict {
    const ALL: [Self; 8] = [
        Self::None,
        Self::Passed,
        Self::Met,
        Self::PassedInSoftware,
        Self::NotChecked,
        Self::Copied,
        Self::Missed,
        Self::Failed,
    ];

    pub fn of_check(is_right: bool) -> Self {
        if is_right { Self::Passed } else { Self::Failed }
    }

    pub fn of_target(is_met: bool) -> Self {
        if is_met { Self::Met } else { Self::Missed }
    }

    fn word(self) -> &'static str {
        match self {
            Self::None => "",
            Self::Passed => "passed",
            Self::PassedInSoftware => "SOFTWARE ONLY",
            Self::Failed => "FAILED",
            Self::NotChecked => "NOT CHECKED",
            Self::Copied => "COPIED",
            Self::Met => "met",
            Self::Missed => "MISSED",
        }
    }
}

/// The error of a check that needs what this machine lacks. That is no failure.
#[derive(Debug)]
pub struct Absent(String);

impl Absent {
    pub fn error(cause: impl Display) -> Box<dyn Error> {
        Box::new(Self(cause.to_string()))
    }
}

impl Display for Absent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Error for Absent {}

pub struct Row {
    subject: String,
    verdict: Verdict,
    details: String,
}

/// Text that stays within one cell of a table.
fn as_cell(text: impl Display) -> String {
    text.to_string().trim().replace('\n', " ").replace('|', "/")
}

/// Prints a line. If nobody reads any more, the exit status still counts.
fn print_line(line: impl Display) {
    let _ = writeln!(std::io::stdout(), "{line}");
}

impl Row {
    pub fn new(subject: impl Display, verdict: Verdict, details: impl Display) -> Self {
        Self {
            subject: as_cell(subject),
            verdict,
            details: as_cell(details),
        }
    }

    pub fn of_error(subject: impl Display, error: &(dyn Error + 'static)) -> Self {
        let verdict = if error.is::<Absent>() {
            Verdict::NotChecked
        } else {
            Verdict::Failed
        };
        Self::new(subject, verdict, error)
    }

    /// `None` for a line that is no row, such as one that a driver printed.
    pub fn parse(line: &str) -> Option<Self> {
        let cells: Vec<_> = line.split('|').map(str::trim).collect();
        let [_, subject, word, details, ""] = cells[..] else {
            return None;
        };
        let verdict = Verdict::ALL.into_iter().find(|it| it.word() == word)?;
        Some(Self::new(subject, verdict, details))
    }

    pub fn print(&self) {
        for warning in copies().drain(..) {
            print_line(Self::new(&self.subject, Verdict::Copied, warning));
        }
        print_line(self);
    }
}

impl Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "| {} | {} | {} |",
            self.subject,
            self.verdict.word(),
            self.details
        )
    }
}

/// Prints the row of a check, whether or not that could be carried out.
pub fn print_outcome(subject: impl Display, outcome: crate::Result<(Verdict, String)>) {
    match outcome {
        Ok((verdict, details)) => Row::new(subject, verdict, details).print(),
        Err(error) => Row::of_error(subject, &*error).print(),
    }
}

/// The warnings that pixels were copied, since the last row was printed.
static COPIES: Mutex<Vec<String>> = Mutex::new(Vec::new());

fn copies() -> MutexGuard<'static, Vec<String>> {
    COPIES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// If a message of syncview's warns of copying, the next row is preceded by one that says so.
pub fn note_copying(message: &str) {
    let mut copies = copies();
    if message.contains(COPYING) && !copies.iter().any(|known| known == message) {
        copies.push(message.to_owned());
    }
}

/// Has [`note_copying`] read the warnings of the library in this process.
pub fn watch_library() {
    struct Logger;

    impl log::Log for Logger {
        fn enabled(&self, _: &log::Metadata<'_>) -> bool {
            true
        }

        fn log(&self, record: &log::Record<'_>) {
            note_copying(&record.args().to_string());
        }

        fn flush(&self) {}
    }

    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(log::LevelFilter::Warn);
    }
}

/// The subject of a row about a number of inputs.
pub fn with_inputs(work: &str, inputs: usize) -> String {
    let plural = if inputs == 1 { "" } else { "s" };
    format!("{work}, {inputs} input{plural}")
}

/// It is printed as it grows, so that a check which is cut short leaves what it had found.
pub struct Report {
    rows: Vec<Row>,
}

impl Report {
    pub fn begin() -> Self {
        print_line(format_args!(
            "# syncview {} on a GPU\n",
            env!("CARGO_PKG_VERSION")
        ));
        print_line("| What | Verdict | Details |\n| --- | --- | --- |");
        Self { rows: Vec::new() }
    }

    pub fn add(&mut self, row: Row) {
        row.print();
        self.rows.push(row);
    }

    fn subjects(&self, verdict: Verdict) -> Vec<&str> {
        let rows = self.rows.iter().filter(|row| row.verdict == verdict);
        let mut subjects: Vec<_> = rows.map(|row| row.subject.as_str()).collect();
        // Both the frames and the result of one job may have been copied.
        subjects.dedup();
        subjects
    }

    /// Counts the verdicts, names all that fell short, and gives the exit status.
    pub fn conclude(&self) -> ExitCode {
        print_line("\n## Conclusion\n");
        for verdict in Verdict::ALL {
            let subjects = self.subjects(verdict);
            if verdict == Verdict::None || subjects.is_empty() {
                continue;
            }
            let count = format!("- {} {}", subjects.len(), verdict.word());
            match verdict {
                Verdict::Passed | Verdict::Met => print_line(count),
                _ => print_line(format_args!("{count}: {}", subjects.join("; "))),
            }
        }

        let has = |verdict| !self.subjects(verdict).is_empty();
        let (sentence, status) = if has(Verdict::Failed) {
            ("A check failed.", ExitCode::FAILURE)
        } else if has(Verdict::Passed) || has(Verdict::Met) || has(Verdict::Missed) {
            ("No check failed.", ExitCode::SUCCESS)
        } else {
            ("Nothing could be checked on a GPU.", ExitCode::FAILURE)
        };
        print_line(format_args!("\n**{sentence}**"));
        status
    }
}
