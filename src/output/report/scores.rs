//! What `compare` reports.

use serde_json::{Map, Value, json};

use crate::compare::{InputScore, PairScore, Shortfall, Slip, Statistic};
use crate::metrics::Metric;
use crate::{Choice, InputInfo, Session};

/// The results of a comparison of this session's inputs.
pub fn scores(session: &Session, scores: &[InputScore]) -> Value {
    let infos: Vec<_> = session.inputs().collect();
    let inputs: Vec<Value> = scores
        .iter()
        .map(|score| input_json(score, infos[score.input]))
        .collect();
    json!({ "inputs": inputs })
}

/// An infinite PSNR, which JSON cannot hold, becomes null.
fn input_json(score: &InputScore, info: &InputInfo) -> Value {
    let total = &score.total;
    let worst: Vec<Value> = score.worst.iter().map(pair_json).collect();
    let shortfalls: Vec<Value> = score.shortfalls.iter().map(shortfall_json).collect();
    let mut fields = json!({
        "frames": total.frames(),
        "psnr_y": total.psnr_y(),
        "psnr": total.psnr(),
        "ssim_y": total.ssim_y(),
        "ssim": total.ssim(),
        "identical": total.psnr().is_infinite(),
        "path": info.path.to_string_lossy(),
        "label": info.label,
        "bytes": score.bytes,
        "bitrate": score.bitrate.map(|bitrate| bitrate.round() as u64),
        "left_out": score.left_out,
        "conversions": score.conversions,
        "slips": score.slips.iter().map(slip_json).collect::<Value>(),
        "worst": worst,
        "statistics": statistics_json(score),
        "shortfalls": shortfalls,
    });
    if let Some(vmaf) = total.vmaf() {
        fields["vmaf"] = vmaf.into();
    }
    fields
}

fn statistics_json(score: &InputScore) -> Map<String, Value> {
    let mut by_metric = Map::new();
    for &(metric_name, metric) in Metric::NAMES {
        if score.total.get(metric).is_none() {
            continue;
        }
        let figures = Statistic::NAMES.iter();
        let figures = figures.map(|&(name, statistic)| (name, score.statistic(metric, statistic)));
        by_metric.insert(metric_name.to_owned(), figures.collect());
    }
    by_metric
}

fn slip_json(slip: &Slip) -> Value {
    json!({
        "kind": slip.kind.to_string(),
        "reference_frame": slip.reference_frame,
        "frames": slip.frames,
    })
}

fn pair_json(pair: &PairScore) -> Value {
    let mut fields = json!({
        "time_ns": pair.time.as_nanos(),
        "reference_frame": pair.reference_frame,
        "frame": pair.frame,
        "psnr": pair.score.psnr(),
        "ssim": pair.score.ssim(),
    });
    if let Some(vmaf) = pair.score.vmaf() {
        fields["vmaf"] = vmaf.into();
    }
    fields
}

fn shortfall_json(shortfall: &Shortfall) -> Value {
    json!({
        "name": shortfall.threshold.name(),
        "limit": shortfall.threshold.limit,
        "value": shortfall.value,
    })
}
