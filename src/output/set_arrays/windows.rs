//! What an input that has an array of its own gives to each row: one sample for each of its steps.

use super::ArrayOptions;
use crate::output::job::RowLayout;
use crate::output::npy::ElementType;
use crate::session::{Lookahead, SetRole};
use crate::steps::{BatchPlace, History, Picture, PictureConverter};
use crate::{Frame, Result, Session, Steps, Tensor};

/// Zeros, and floats that have to be converted, are written so many numbers at a time.
const NUMBERS_AT_A_TIME: usize = 4096;

#[derive(Debug)]
enum InputSample {
    Picture(Picture),
    /// `None` where the input is missing.
    Numbers(Option<Tensor>),
}

#[derive(Debug)]
pub(super) struct InputWindow {
    input: usize,
    /// `None` for a table.
    converter: Option<PictureConverter>,
    /// How many numbers each of a table's samples has.
    number_count: usize,
    history: History<InputSample>,
}

impl InputWindow {
    /// `None` for a camera that is in the shared array.
    pub fn new(
        session: &Session,
        input: usize,
        options: &ArrayOptions,
        place: &BatchPlace,
    ) -> Result<Option<Self>> {
        let shape = session.tensor_shape(input);
        let converter = match shape {
            Some(_) => None,
            None if !options.has_own_array(input) => return Ok(None),
            None => Some(PictureConverter::new(options.of_camera(input), 1, place)?),
        };
        let steps = options.steps.get(&input).cloned();
        Ok(Some(Self {
            input,
            converter,
            number_count: shape.iter().flatten().product(),
            history: History::new(steps.unwrap_or_else(Steps::current)),
        }))
    }

    /// Takes in the samples that the current set's window, or a later one, still lacks.
    pub fn catch_up(&mut self, sets: &Lookahead, role: SetRole) -> Result<()> {
        while (role == SetRole::Own || self.history.looks_around())
            && let Some(set) = self.history.next_wanted().and_then(|it| sets.ahead(it))
        {
            let frame = set.slots[self.input].value();
            let sample = match &mut self.converter {
                Some(converter) => {
                    let pictures = converter.convert(&[frame.and_then(Frame::video)]);
                    let mut pictures = pictures.map_err(|error| error.with_input(self.input))?;
                    InputSample::Picture(pictures.remove(0))
                }
                None => InputSample::Numbers(frame.and_then(Frame::tensor).cloned()),
            };
            self.history.push(sample);
        }
        Ok(())
    }

    pub fn advance(&mut self) {
        self.history.advance();
    }

    /// For each step, a byte that says whether it has a real sample.
    pub fn present(&self) -> Vec<u8> {
        let flags = self.history.window().map(|stepped| {
            let is_there = match stepped.sample {
                InputSample::Picture(picture) => picture.mapping.is_some(),
                InputSample::Numbers(tensor) => tensor.is_some(),
            };
            u8::from(is_there && stepped.is_inside)
        });
        flags.collect()
    }

    /// Passes the texts of each step to `write`, as NumPy's strings in an array of such rows.
    pub fn write_texts(
        &self,
        row: &RowLayout,
        mut write: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let column_count = row.shape.last().copied().unwrap_or(0);
        for stepped in self.history.window() {
            let texts = match stepped.sample {
                InputSample::Numbers(Some(tensor)) => tensor.labels(),
                _ => &[],
            };
            for column in 0..column_count {
                let characters = texts.get(column).map_or("", String::as_str).chars();
                let codes = characters.flat_map(|it| u32::from(it).to_ne_bytes());
                let mut bytes: Vec<u8> = codes.collect();
                bytes.resize(row.element.bytes, 0);
                write(&bytes)?;
            }
        }
        Ok(())
    }

    /// Passes the bytes of each step to `write`. A table's numbers are of the type `element`.
    pub fn write(
        &self,
        element: ElementType,
        mut write: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        for stepped in self.history.window() {
            match stepped.sample {
                InputSample::Picture(picture) => {
                    write(&picture.batch.on_host().bytes()[picture.bytes.clone()])?;
                }
                InputSample::Numbers(Some(tensor)) if element == ElementType::F64 => {
                    write(bytemuck::cast_slice(tensor.values()))?;
                }
                InputSample::Numbers(Some(tensor)) => {
                    for doubles in tensor.values().chunks(NUMBERS_AT_A_TIME) {
                        let singles: Vec<f32> = doubles.iter().map(|&it| it as f32).collect();
                        write(bytemuck::cast_slice(&singles))?;
                    }
                }
                InputSample::Numbers(None) => {
                    for first in (0..self.number_count).step_by(NUMBERS_AT_A_TIME) {
                        let count = NUMBERS_AT_A_TIME.min(self.number_count - first);
                        write(&vec![0; count * element.bytes])?;
                    }
                }
            }
        }
        Ok(())
    }
}
