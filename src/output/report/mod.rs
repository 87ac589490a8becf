//! What `probe`, `offsets`, `compare` and `check` report as JSON, in every front end.

mod inputs;

use std::path::Path;

pub use inputs::{inputs, probe};
use serde_json::{Value, json};

use crate::align::{Estimate, Survey};
use crate::check::{CheckedInput, Finding, Report};
use crate::compare::{InputScore, PairScore};
use crate::{Result, Session, Time};

/// How the inputs line up. Fails if the survey has no answer.
pub fn offsets(survey: &Survey) -> Result<Value> {
    let estimates = survey.estimates.clone()?;
    let inputs: Vec<Value> = estimates.iter().map(estimate_json).collect();
    Ok(json!({
        "inputs": inputs,
        "method": survey.method.to_string(),
        "resolution_ns": survey.resolution.map(Time::as_nanos),
    }))
}

fn estimate_json(estimate: &Estimate) -> Value {
    let rounded_confidence = (estimate.confidence * 1e3).round() / 1e3;
    json!({
        "offset_ns": estimate.clock.offset().as_nanos(),
        "drift_ppm": estimate.clock.drift_ppm(),
        "confidence": rounded_confidence,
        "against": estimate.against,
    })
}

/// The results of a comparison of this session's inputs.
pub fn scores(session: &Session, scores: &[InputScore]) -> Value {
    let paths: Vec<_> = session.inputs().map(|info| &info.path).collect();
    let inputs: Vec<Value> = scores
        .iter()
        .map(|score| input_json(score, paths[score.input]))
        .collect();
    json!({ "inputs": inputs })
}

/// An infinite PSNR, which JSON cannot hold, becomes null.
fn input_json(score: &InputScore, path: &Path) -> Value {
    let total = &score.total;
    let worst: Vec<Value> = score.worst.iter().map(pair_json).collect();
    json!({
        "frames": total.frames(),
        "psnr_y": total.psnr_y(),
        "psnr": total.psnr(),
        "ssim_y": total.ssim_y(),
        "ssim": total.ssim(),
        "identical": total.psnr().is_infinite(),
        "path": path.to_string_lossy(),
        "left_out": score.left_out,
        "conversions": score.conversions,
        "worst": worst,
    })
}

fn pair_json(pair: &PairScore) -> Value {
    json!({
        "time_ns": pair.time.as_nanos(),
        "reference_frame": pair.reference_frame,
        "frame": pair.frame,
        "psnr": pair.score.psnr(),
        "ssim": pair.score.ssim(),
    })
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
