//! The manual's pipelines run as they are written.

use crate::installed::Installation;
use crate::tools;

/// The shell blocks of the page about the elements.
fn pipelines() -> Vec<String> {
    let page = std::fs::read_to_string(tools::source("docs/gstreamer.md")).unwrap();
    let mut pipelines = Vec::new();
    for rest in page.split("```sh\n").skip(1) {
        let (block, _) = rest.split_once("```").unwrap();
        pipelines.push(block.to_owned());
    }
    assert!(pipelines.len() >= 7, "{pipelines:?}");
    pipelines
}

#[test]
fn the_first_pipeline_runs_to_its_end() {
    Installation::new().run_pipeline(&pipelines()[0]);
}

mod slow {
    use super::*;

    #[test]
    fn every_pipeline_runs_to_its_end() {
        let installation = Installation::new();
        for pipeline in pipelines() {
            installation.run_pipeline(&pipeline);
        }
    }
}
