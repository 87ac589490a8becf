//! `syncview offsets` and `--align`, on recordings whose offsets are known by construction.

#![cfg(all(unix, feature = "cli"))]

mod channels;
mod doubts;
mod gyro;
mod motion;
mod sound;
mod stamps;
#[path = "../support/mod.rs"]
mod support;

use serde_json::Value;
use support::{Folder, SYNCVIEW};

/// Where `syncview offsets` puts one input.
#[derive(Debug, Clone, Copy)]
struct FoundClock {
    offset_secs: f64,
    drift_ppm: f64,
}

/// Runs `syncview offsets`. Gives each input's clock, or the message of a refusal.
///
/// Any other failure fails the test.
fn offsets(folder: &Folder, arguments: &str) -> Result<Vec<FoundClock>, String> {
    let mut command = folder.command(SYNCVIEW, &format!("offsets --json {arguments}"));
    let output = command.output().unwrap();

    if !output.status.success() {
        let message = String::from_utf8_lossy(&output.stderr).into_owned();
        assert_eq!(output.status.code(), Some(1), "{message}");
        // It reports the others only if it says which input it has no place for.
        let report = String::from_utf8_lossy(&output.stdout);
        assert!(
            report.is_empty() || report.contains(r#""placed":false"#),
            "{output:?}"
        );
        assert!(message.contains("cannot align"), "{message}");
        return Err(message);
    }

    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let clock = |input: &Value| FoundClock {
        offset_secs: input["offset_ns"].as_i64().unwrap() as f64 / 1e9,
        drift_ppm: input["drift_ppm"].as_f64().unwrap(),
    };
    let inputs = report["inputs"].as_array().unwrap();
    Ok(inputs.iter().map(clock).collect())
}

#[track_caller]
fn assert_offsets(folder: &Folder, arguments: &str, expected_secs: &[f64], tolerance_secs: f64) {
    let clocks = offsets(folder, arguments).unwrap();
    assert_eq!(clocks.len(), expected_secs.len(), "{arguments}");
    for (clock, expected) in clocks.iter().zip(expected_secs) {
        assert!(
            (clock.offset_secs - expected).abs() <= tolerance_secs,
            "{arguments}: {clocks:?}, not {expected_secs:?}"
        );
    }
}

#[track_caller]
fn assert_refused(folder: &Folder, arguments: &str, reason: &str) {
    match offsets(folder, arguments) {
        Ok(clocks) => panic!("{arguments} is not refused, but gives {clocks:?}"),
        Err(message) => assert!(message.contains(reason), "{arguments}: {message}"),
    }
}
