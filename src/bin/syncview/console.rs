//! The terminal: messages and progress on stderr, data on stdout, and Ctrl-C.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};
use syncview::{Destination, Result, Session, Time};

/// Draws nothing unless stderr is a terminal.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Prints a line on stderr, clear of the progress bar. A closed stderr is no reason to stop.
pub fn say(line: impl Display) {
    let _ = BARS.suspend(|| io::stderr().write_all(format!("{line}\n").as_bytes()));
}

struct Warnings;

impl log::Log for Warnings {
    fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
        metadata.target().starts_with("syncview")
    }

    fn log(&self, record: &log::Record<'_>) {
        if self.enabled(record.metadata()) {
            let kind = if record.level() >= log::Level::Info {
                ""
            } else {
                "warning: "
            };
            say(format_args!("syncview: {kind}{}", record.args()));
        }
    }

    fn flush(&self) {}
}

pub fn init() {
    if log::set_logger(&Warnings).is_ok() {
        let verbose = std::env::var_os("SYNCVIEW_DEBUG").is_some();
        log::set_max_level(if verbose {
            log::LevelFilter::Debug
        } else {
            log::LevelFilter::Info
        });
    }
}

/// A flag that the first Ctrl-C sets. The second ends the program at once.
pub fn interrupt() -> Arc<AtomicBool> {
    static FLAG: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
        let flag = Arc::<AtomicBool>::default();
        // Where a handler cannot be set, the signal keeps its usual effect.
        for signal in [SIGINT, SIGTERM] {
            let _ = signal_hook::flag::register_conditional_default(signal, flag.clone());
            let _ = signal_hook::flag::register(signal, flag.clone());
        }
        // Passing the file size limit then fails the write, instead of killing the program with its partial file.
        #[cfg(unix)]
        let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default());
        flag
    });
    FLAG.clone()
}

pub fn stdout() -> Result<Destination> {
    Destination::new("-", false, [])
}

/// Prints a whole report on stdout.
pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    let stdout = stdout()?;
    let mut writer = stdout.writer()?;
    writer
        .write_all(text.as_ref())
        .and_then(|()| writer.flush())
        .map_err(|error| stdout.failed(&error))
}

/// Rows of cells as aligned text. The columns named in `left` are aligned left.
pub fn table(rows: &[Vec<String>], left: &[usize]) -> String {
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let cell = |(column, cell): (usize, &String)| match (left.contains(&column), width(column)) {
        (true, width) => format!("{cell:<width$}"),
        (false, width) => format!("{cell:>width$}"),
    };
    let line = |row: &Vec<String>| {
        row.iter()
            .enumerate()
            .map(cell)
            .collect::<Vec<_>>()
            .join("  ")
            .trim_end()
            .to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// How far along the timeline a run is. The bar goes when this is dropped.
pub struct Progress {
    bar: ProgressBar,
    start: Time,
}

impl Progress {
    pub fn new(session: &Session) -> Self {
        let rules = session.rules();
        let ends = session
            .inputs()
            .enumerate()
            .map(|(input, info)| Some(session.start_of(input) + info.stated_duration?));
        let end = ends
            .collect::<Option<Vec<_>>>()
            .into_iter()
            .flatten()
            .max()
            .unwrap_or(Time::MAX)
            .min(rules.end);
        let template = if end == Time::MAX {
            "{spinner} {msg}"
        } else {
            "{msg} {wide_bar} {percent}%, {eta} left"
        };
        let style =
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = BARS
            .add(ProgressBar::new((end - rules.start).as_nanos().max(0) as u64).with_style(style));
        Self {
            bar,
            start: rules.start,
        }
    }

    pub fn reach(&self, time: Time) {
        if !self.bar.is_hidden() {
            self.bar.set_message(time.to_string());
            self.bar
                .set_position((time - self.start).as_nanos().max(0) as u64);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
