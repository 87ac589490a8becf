//! `syncview infer` on ONNX Runtime, with small models whose answers are known by construction, and
//! with a real one.
//!
//! The small models are written in ONNX's text form: `(inputs) => (outputs) { nodes }`.

#![cfg(all(unix, feature = "cli"))]

mod across_time;
mod classes;
mod detections;
mod doubts;
mod failures;
mod makers;
mod own_types;
mod pretrained;
mod shapes;
mod stacked;
mod steps;
#[path = "../support/mod.rs"]
mod support;
mod tasks;

use serde_json::Value;
use support::{Folder, tools};

/// A folder with three videos of three flat grey frames, 16 pixels by 12.
///
/// The frames' levels count from 10 in `a.mkv`, from 50 in `b.mkv` and from 90 in `c.mkv`.
fn cameras() -> Folder {
    let folder = Folder::new();
    folder.levels(10..13, "a.mkv");
    folder.levels(50..53, "b.mkv");
    folder.levels(90..93, "c.mkv");
    folder
}

/// Each set's results from a model with this graph.
fn results(folder: &Folder, graph: &str, arguments: &str) -> Vec<Value> {
    tools::model(&folder.path("m.onnx"), graph);
    let lines = folder.json(&format!("infer --model m.onnx -o - {arguments}"));
    lines.iter().map(|line| line["results"].clone()).collect()
}
