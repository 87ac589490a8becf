//! The options that say what feeds a model, and which of its outputs are kept.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use syncview::Result;
use syncview::infer::{ClipOrder, Constant, ModelOptions};

use super::inputs::numbered;
use crate::names::choice;
use crate::usage;

#[derive(Debug, Clone)]
enum ConstantSource {
    Written(Constant),
    File(PathBuf),
}

#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Feeding the model")]
pub struct Feeding {
    /// Feeds input N to the model's input NAME [default: the one named as the file is, or the only
    /// one left]
    #[arg(long, value_name = "N=NAME", value_parser = numbered::<String>)]
    bind: Vec<(usize, String)>,
    /// Gives the model's input NAME the same numbers in every set: 640,480 or [[1,0],[0,1]] or a
    /// .npy file
    #[arg(long, value_name = "NAME=VALUES", value_parser = parse_constant)]
    constant: Vec<(String, ConstantSource)>,
    /// Gives an input what an output held in the set before. It begins as zeros, or its --constant
    #[arg(long, value_name = "OUTPUT=INPUT", value_parser = parse_pair)]
    feed_back: Vec<(String, String)>,
    /// Gives the model's input NAME a 1 for each real step of input N [default: X_present beside X]
    #[arg(long, value_name = "N=NAME", value_parser = numbered::<String>)]
    present: Vec<(usize, String)>,
    /// The same with a 1 for each step that is padding [default: X_is_pad beside X]
    #[arg(long, value_name = "N=NAME", value_parser = numbered::<String>)]
    padding: Vec<(usize, String)>,
    /// Whether a clip has time before its channels or after, where the model's shape does not tell
    #[arg(long, value_parser = choice::<ClipOrder>())]
    clip_order: Option<ClipOrder>,
    /// How many sets share one batch [default: several if the model allows, and 1 for live inputs]
    #[arg(long, value_name = "K")]
    batch_sets: Option<NonZeroUsize>,
    /// Keeps only these of the model's outputs
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    keep: Vec<String>,
}

fn parse_pair(text: &str) -> Result<(String, String), &'static str> {
    let halves = text.split_once('=');
    let (name, value) = halves.ok_or("write both sides, with = between them")?;
    Ok((name.to_owned(), value.to_owned()))
}

fn parse_constant(text: &str) -> Result<(String, ConstantSource), String> {
    let (name, value) = parse_pair(text)?;
    let source = if value.to_lowercase().ends_with(".npy") {
        ConstantSource::File(value.into())
    } else {
        let constant = value.parse::<Constant>();
        ConstantSource::Written(constant.map_err(|error| error.to_string())?)
    };
    Ok((name, source))
}

impl Feeding {
    /// This reads the constants' files.
    pub fn for_model(&self, options: &mut ModelOptions) -> Result<()> {
        options.bindings = self.bind.clone();
        options.present_masks = self.present.clone();
        options.padding_masks = self.padding.clone();
        options.clip_order = self.clip_order;
        options.batch_sets = self.batch_sets;
        options.outputs = self.keep.clone();

        for (name, source) in &self.constant {
            let constant = match source {
                ConstantSource::Written(constant) => constant.clone(),
                ConstantSource::File(path) => Constant::read(path)?,
            };
            insert_once(&mut options.constants, "--constant", name, constant)?;
        }
        for (output, input) in &self.feed_back {
            insert_once(&mut options.feedback, "--feed-back", input, output.clone())?;
        }
        Ok(())
    }

    /// The files of constants, each with the name of its input.
    pub fn files(&self) -> impl Iterator<Item = (&str, &PathBuf)> {
        self.constant
            .iter()
            .filter_map(|(name, source)| match source {
                ConstantSource::File(path) => Some((name.as_str(), path)),
                ConstantSource::Written(_) => None,
            })
    }

    /// Whether each set needs the outputs of the one before.
    pub fn has_state(&self) -> bool {
        !self.feed_back.is_empty()
    }
}

fn insert_once<T>(all: &mut BTreeMap<String, T>, option: &str, name: &str, value: T) -> Result<()> {
    match all.insert(name.to_owned(), value) {
        Some(_) => Err(usage(format!(
            "{option} is given twice for {name:?}; keep one"
        ))),
        None => Ok(()),
    }
}
