//! Describing inputs, and the recordings that they are in, without pairing them.

use std::path::PathBuf;

use super::{Align, Link, Session, SessionBuilder};
use crate::input::streams::{self, Address};
use crate::input::{Input, InputInfo, StreamInfo};
use crate::{Error, ErrorKind, Extent, Result};

/// What [`SessionBuilder::probe`] has found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Probe {
    /// Each input, or why a camera that a recording stands for cannot be read.
    pub inputs: Vec<Result<ProbedInput>>,
    /// The recordings that were named.
    pub recordings: Vec<ProbedRecording>,
}

/// All that is known of one input.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ProbedInput {
    /// How it will be read.
    pub info: InputInfo,
    /// `None` if it can be read only once.
    pub extent: Option<Extent>,
    /// `None` unless it is live.
    pub link: Option<Link>,
}

/// A file or a folder that has streams.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ProbedRecording {
    /// What comes before `#` in their names as inputs.
    pub path: PathBuf,
    /// [Those that were named](Input::streams).
    pub streams: Vec<StreamInfo>,
}

impl ProbedInput {
    /// Counts the frames of a session's inputs.
    pub(crate) fn all(session: &Session) -> Result<Vec<Self>> {
        // Links come first, because counting a file's frames takes long, and live inputs are to be
        // shown as they were when their other details were taken.
        let mut inputs = Vec::new();
        for (number, info) in session.inputs().enumerate() {
            inputs.push(Self {
                info: info.clone(),
                extent: None,
                link: session.link(number),
            });
        }
        for (number, input) in inputs.iter_mut().enumerate() {
            if let Some(index) = session.index(number) {
                log::debug!("input {number}: counting its frames");
                input.extent = Some(index.extent()?);
            }
        }
        Ok(inputs)
    }
}

impl SessionBuilder {
    /// Describes each input as it will be read, for which it counts their frames.
    ///
    /// `names` are the inputs as the user gave them, before they were [expanded](Input::expand).
    /// The streams of those that are recordings are listed, even where there is no camera, or one
    /// that cannot be read.
    pub fn probe(&self, names: &[PathBuf]) -> Result<Probe> {
        let recordings = list_streams(names);
        let mut probed = Vec::new();
        let mut others = Vec::new();
        for (number, input) in self.inputs.iter().enumerate() {
            let is_named = names.contains(&input.path);
            let address = Address::if_readable(&input.path);
            if address.as_ref().is_some_and(stands_for_nothing) && has_streams(input) {
                log::debug!("input {number} has no camera, so only its streams are listed");
            } else if address.is_some_and(|it| it.stream.is_some()) {
                // Alone, it neither hides the others by failing nor is placed among them.
                match self.probe_some(&[number]) {
                    Ok(mut inputs) => probed.push((number, Ok(inputs.remove(0)))),
                    Err(error) if is_named || error.kind() == ErrorKind::Interrupted => {
                        return Err(error);
                    }
                    Err(error) => probed.push((number, Err(error.with_path(&input.path)))),
                }
            } else {
                others.push(number);
            }
        }
        // A session with no inputs at all says what is wrong with that.
        if !others.is_empty() || self.inputs.is_empty() {
            let inputs = self.probe_some(&others)?.into_iter().map(Ok);
            probed.extend(others.into_iter().zip(inputs));
        }

        probed.sort_by_key(|(number, _)| *number);
        let inputs = probed.into_iter().map(|(_, input)| input).collect();
        Ok(Probe { inputs, recordings })
    }

    /// Opens the inputs with these numbers side by side.
    fn probe_some(&self, numbers: &[usize]) -> Result<Vec<ProbedInput>> {
        // Nothing is paired, so there is no alignment to warn of.
        let mut builder = self.clone().align(Align::Start);
        builder.inputs = numbers.iter().map(|&it| self.inputs[it].clone()).collect();
        let renumbered = |error: Error| match error.input() {
            Some(place) => error.with_input(numbers[place]),
            None => error,
        };
        let probed = builder.open().and_then(|it| ProbedInput::all(&it));
        probed.map_err(renumbered)
    }
}

fn stands_for_nothing(address: &Address<'_>) -> bool {
    address.selected().is_err()
}

fn has_streams(input: &Input) -> bool {
    input.streams().is_ok_and(|streams| !streams.is_empty())
}

fn list_streams(names: &[PathBuf]) -> Vec<ProbedRecording> {
    let mut recordings: Vec<ProbedRecording> = Vec::new();
    for name in names {
        // Opening the input says what is wrong, unless it is a video with only bad telemetry.
        let mut streams = Input::new(name).streams().unwrap_or_else(|error| {
            log::debug!("no streams are listed: {error}");
            Vec::new()
        });
        let path = streams::split(name).map_or(name.as_path(), |(recording, _)| recording);
        if let Some(known) = recordings.iter_mut().find(|it| it.path == path) {
            streams.retain(|stream| !known.streams.contains(stream));
            known.streams.extend(streams);
        } else if !streams.is_empty() {
            let path = path.to_owned();
            recordings.push(ProbedRecording { path, streams });
        }
    }
    recordings
}
