//! What `probe`, `offsets`, `compare` and `check` report as JSON, in every front end.

mod inputs;
mod scores;

pub use inputs::{inputs, probe};
pub use scores::scores;
use serde_json::{Value, json};

use crate::align::{ClipEstimate, Estimate, Survey};
use crate::check::{CheckedInput, Finding, Report};
use crate::{Result, Time};

/// How the inputs line up. Fails if the survey has no answer.
pub fn offsets(survey: &Survey) -> Result<Value> {
    let estimates = survey.estimates.clone()?;
    let mut inputs: Vec<Value> = estimates.iter().map(estimate_json).collect();
    for clips in survey.clips.chunk_by(|one, next| one.input == next.input) {
        inputs[clips[0].input]["clips"] = clips.iter().map(clip_json).collect();
    }
    Ok(json!({
        "inputs": inputs,
        "method": survey.method.to_string(),
        "resolution_ns": survey.resolution.map(Time::as_nanos),
    }))
}

fn estimate_json(estimate: &Estimate) -> Value {
    json!({
        "offset_ns": estimate.clock.offset().as_nanos(),
        "drift_ppm": estimate.clock.drift_ppm(),
        "confidence": rounded(estimate.confidence),
        "against": estimate.against,
        "placed": estimate.is_placed,
    })
}

fn clip_json(clip: &ClipEstimate) -> Value {
    json!({
        "clip": clip.clip,
        "path": clip.path.to_string_lossy(),
        "start_ns": clip.start.map(Time::as_nanos),
        "confidence": rounded(clip.confidence),
        "placed": clip.start.is_some(),
    })
}

fn rounded(confidence: f64) -> f64 {
    (confidence * 1e3).round() / 1e3
}

/// What a check has read and found.
pub fn findings(report: &Report) -> Value {
    let inputs: Vec<Value> = report.inputs.iter().map(checked_json).collect();
    let findings: Vec<Value> = report.findings.iter().map(finding_json).collect();
    json!({ "findings": findings, "left_out": report.left_out, "inputs": inputs })
}

fn checked_json(input: &CheckedInput) -> Value {
    json!({
        "path": input.path.to_string_lossy(),
        "given": input.given,
        "frames": input.frames,
    })
}

fn finding_json(finding: &Finding) -> Value {
    json!({
        "input": finding.input,
        "kind": finding.kind.to_string(),
        "time_ns": finding.time.as_nanos(),
        "pts_ns": finding.pts.as_nanos(),
        "count": finding.count,
        "message": finding.message,
    })
}
