//! The terminal: messages and progress on stderr, data on stdout, and Ctrl-C.

mod signals;

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::LazyLock;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
#[cfg(all(unix, feature = "viewer"))]
pub use signals::stopping_signals;
pub use signals::{interrupt, interrupt_for, remove_unfinished_files};
use syncview::{Destination, Result, Session, Time};
use unicode_width::UnicodeWidthStr;

/// Draws nothing unless stderr is a terminal.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Prints a line on stderr, clear of the progress bar. A closed stderr is no reason to stop.
pub fn say(line: impl Display) {
    let line = format!("{line}\n");
    // indicatif's own way to do this, `suspend`, panics once the terminal has hung up. The bar is
    // drawn only under the same lock, and comes back at its next step.
    let mut stderr = io::stderr().lock();
    let _ = BARS.clear();
    let _ = stderr.write_all(line.as_bytes());
}

/// Standard output, as a destination.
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

/// Rows of cells as aligned text. The columns numbered in `left` are aligned left, and the others
/// right.
pub fn table(rows: &[Vec<String>], left: &[usize]) -> String {
    // On a terminal a character can take two columns, or none, which `format!` does not know.
    let column_width = |column: usize| {
        let widths = rows.iter().map(|row| row[column].width());
        widths.max().unwrap_or(0)
    };
    let mut lines = Vec::new();
    for row in rows {
        let mut cells = Vec::new();
        for (column, cell) in row.iter().enumerate() {
            let padding = " ".repeat(column_width(column) - cell.width());
            if left.contains(&column) {
                cells.push(format!("{cell}{padding}"));
            } else {
                cells.push(format!("{padding}{cell}"));
            }
        }
        lines.push(cells.join("  ").trim_end().to_owned());
    }
    lines.join("\n")
}

/// How far along the timeline a run is. The bar goes when this is dropped.
pub struct Progress {
    bar: ProgressBar,
    start: Time,
}

impl Progress {
    pub fn new(session: &Session) -> Self {
        let start = session.rules().start;
        let end = stated_end(session).min(session.rules().end);
        let template = if end == Time::MAX {
            "{spinner} {msg}"
        } else {
            "{msg} {wide_bar} {percent}%, {eta} left"
        };
        let style = ProgressStyle::with_template(template).expect("both templates are valid");
        let bar = ProgressBar::new(nanos_between(start, end)).with_style(style);
        Self {
            bar: BARS.add(bar),
            start,
        }
    }

    /// Moves the bar to a set's time.
    pub fn reach(&self, time: Time) {
        if !self.bar.is_hidden() {
            let _stderr = io::stderr().lock();
            self.bar.set_message(time.to_string());
            self.bar.set_position(nanos_between(self.start, time));
        }
    }
}

/// Where the last input ends by its own account, or `Time::MAX` if one does not say. The true end
/// would take reading every input twice.
fn stated_end(session: &Session) -> Time {
    let ends = session
        .inputs()
        .enumerate()
        .map(|(input, info)| match info.stated_duration {
            Some(duration) => session.start_of(input) + duration,
            None => Time::MAX,
        });
    ends.max().unwrap_or(Time::MAX)
}

fn nanos_between(start: Time, end: Time) -> u64 {
    (end - start).as_nanos().max(0) as u64
}

impl Drop for Progress {
    fn drop(&mut self) {
        let _stderr = io::stderr().lock();
        self.bar.finish_and_clear();
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn wide_characters_keep_a_table_aligned() {
        let rows = [["左.mp4", "1"], ["ab.mp4", "22"], ["a.mp4", "3"]];
        let rows = rows.map(|row| row.map(str::to_owned).to_vec());
        assert_eq!(
            super::table(&rows, &[0]),
            "左.mp4   1\nab.mp4  22\na.mp4    3"
        );
    }
}
