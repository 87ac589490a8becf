//! `syncview offsets` and `--align`, on recordings whose offsets are known by construction.

#![cfg(all(unix, feature = "cli"))]

mod motion;
mod sound;
mod stamps;
#[path = "../support/mod.rs"]
mod support;

use support::{Folder, SYNCVIEW};

/// Each input's offset in seconds and its drift, or the reason for a refusal.
fn offsets(folder: &Folder, words: &str) -> Result<Vec<(f64, f64)>, String> {
    let output = folder
        .command(SYNCVIEW, &format!("offsets --json {words}"))
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stderr).into_owned();
    if !output.status.success() {
        assert!(
            output.status.code() == Some(1)
                && output.stdout.is_empty()
                && report.contains("cannot align"),
            "{report}"
        );
        return Err(report);
    }
    let json: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let input = |it: &serde_json::Value| {
        (
            it["offset_ns"].as_i64().unwrap() as f64 / 1e9,
            it["drift_ppm"].as_f64().unwrap(),
        )
    };
    Ok(json["inputs"]
        .as_array()
        .unwrap()
        .iter()
        .map(input)
        .collect())
}

fn assert_offsets(folder: &Folder, words: &str, expected: &[f64], within: f64) {
    let got = offsets(folder, words).unwrap();
    let near = got
        .iter()
        .zip(expected)
        .all(|(got, expected)| (got.0 - expected).abs() <= within);
    assert!(
        near && got.len() == expected.len(),
        "{words}: {got:?}, not {expected:?}"
    );
}

fn assert_refused(folder: &Folder, words: &str, reason: &str) {
    let outcome = offsets(folder, words);
    assert!(
        outcome
            .as_ref()
            .is_err_and(|report| report.contains(reason)),
        "{words}: {outcome:?}"
    );
}
