//! The options of `infer` that say what a model does not say of its outputs.

use clap::Args;
use syncview::infer::Task;

use crate::names::choice;

#[derive(Debug, Clone, Args)]
pub struct Reading {
    /// The model's output that holds the classes [default: the one that its name or shape shows]
    #[arg(long, value_name = "NAME")]
    pub class_output: Option<String>,
    /// What a YOLO gives besides boxes [default: what its metadata says]
    #[arg(long, value_parser = choice::<Task>())]
    pub task: Option<Task>,
}
