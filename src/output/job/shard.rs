//! One part of a job.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const MAX_SHARDS: usize = 1_000_000;

/// One of some equally long parts of the timeline. It is written as `I/N`, with I from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    /// Part `index`, from 0, of `count`. There can be up to a million.
    pub fn new(index: usize, count: usize) -> Result<Self> {
        if !(1..=MAX_SHARDS).contains(&count) {
            return Err(bad_count());
        }
        if index >= count {
            return Err(bad_index());
        }
        Ok(Self { index, count })
    }

    /// Which part it is, from 0.
    pub fn index(self) -> usize {
        self.index
    }

    /// How many parts there are.
    pub fn count(self) -> usize {
        self.count
    }

    /// A path with the index in place of `{shard}`, padded with zeros so that the names of all
    /// the shards sort in order.
    pub fn fill_in(self, path: &Path) -> PathBuf {
        let Some(text) = path.to_str() else {
            return path.to_owned();
        };
        let last_index = self.count.saturating_sub(1);
        let width = last_index.to_string().len();
        let number = format!("{:0width$}", self.index);
        text.replace("{shard}", &number).into()
    }
}

fn bad_count() -> Error {
    Error::usage(format!("N must be from 1 to {MAX_SHARDS}"))
}

fn bad_index() -> Error {
    Error::usage("shards are numbered from 0 to N - 1")
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let Some((index, count)) = text.split_once('/') else {
            return Err(Error::usage("write I/N, as in 0/8"));
        };
        let count = count.parse().map_err(|_| bad_count())?;
        let index = index.parse().map_err(|_| bad_index())?;
        Self::new(index, count)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}
