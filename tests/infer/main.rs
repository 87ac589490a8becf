//! `syncview infer` on ONNX Runtime, with small models whose answers are known by construction and a real one.

#![cfg(all(unix, feature = "cli"))]

mod detections;
mod failures;
mod pretrained;
mod shapes;
#[path = "../support/mod.rs"]
mod support;

use serde_json::Value;
use support::{Folder, tools};

/// Three videos whose frames' levels count from 10, 50 and 90.
fn cameras() -> Folder {
    let folder = Folder::new();
    [("a", 10), ("b", 50), ("c", 90)]
        .iter()
        .for_each(|(name, from)| folder.levels(*from..from + 3, &format!("{name}.mkv")));
    folder
}

/// Each set's results from a model with this graph.
fn results(folder: &Folder, graph: &str, words: &str) -> Vec<Value> {
    tools::model(&folder.path("m.onnx"), graph);
    folder
        .json(&format!("infer --model m.onnx -o - {words}"))
        .into_iter()
        .map(|line| line["results"].clone())
        .collect()
}
