//! Prints the log on stderr.
//!
//! Warnings and notes always show. `-v` adds each decision, and `-vv` what happens to each frame.
//! `RUST_LOG` adds lines by module, and can show the logs of other crates, such as wgpu's.

use env_filter::{Builder, Filter, ParseError};
use log::{Level, LevelFilter, Log, Metadata, Record};

use crate::console;

/// The library and the program both have this name.
const OWN_CRATE: &str = "syncview";

/// Shows a line if either of its parts asks for it. `RUST_LOG` is often set for the sake of other
/// programs, and must not hide a warning about a damaged file.
struct Logger {
    own_level: LevelFilter,
    rust_log: Option<Filter>,
}

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        let is_own = metadata.target().starts_with(OWN_CRATE);
        (is_own && metadata.level() <= self.own_level)
            || self
                .rust_log
                .as_ref()
                .is_some_and(|it| it.enabled(metadata))
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            console::say(line(record));
        }
    }

    fn flush(&self) {}
}

/// Our own warnings and notes are sentences for users. Any other line names its level and module.
fn line(record: &Record<'_>) -> String {
    let message = record.args();
    let module = record.target();
    match record.level() {
        Level::Error | Level::Warn if module.starts_with(OWN_CRATE) => {
            format!("syncview: warning: {message}")
        }
        Level::Info if module.starts_with(OWN_CRATE) => format!("syncview: {message}"),
        level => {
            let level = level.as_str().to_lowercase();
            format!("syncview: {level}: [{module}] {message}")
        }
    }
}

/// Starts logging. `verbosity` counts the `-v`s.
pub fn init(verbosity: u8) {
    let debug_is_set = std::env::var_os("SYNCVIEW_DEBUG").is_some();
    let own_level = match verbosity {
        0 if !debug_is_set => LevelFilter::Info,
        0 | 1 => LevelFilter::Debug,
        _ => LevelFilter::Trace,
    };
    let rust_log = read_rust_log().unwrap_or_else(|error| {
        let cure = "write it as in syncview::input=debug";
        console::say(format_args!("syncview: warning: RUST_LOG: {error}; {cure}"));
        None
    });

    let environment_level = rust_log.as_ref().map_or(LevelFilter::Off, Filter::filter);
    log::set_max_level(own_level.max(environment_level));
    let logger = Logger {
        own_level,
        rust_log,
    };
    // This fails only if there is a logger already, and nothing else sets one.
    let _ = log::set_logger(Box::leak(Box::new(logger)));
}

fn read_rust_log() -> Result<Option<Filter>, ParseError> {
    let Ok(directives) = std::env::var("RUST_LOG") else {
        return Ok(None);
    };
    Ok(Some(Builder::new().try_parse(&directives)?.build()))
}
