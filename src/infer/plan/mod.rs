//! What each of a model's inputs is fed, in which shape, and in how many runs a set.

mod assignment;
mod layout;
mod numbers;
mod pictures;

use std::fmt;
use std::sync::Arc;

pub(super) use assignment::MaskKind;
use assignment::{PortUse, TARGET_SIZES};
pub(super) use layout::{CameraLayout, RowSource};
pub(super) use pictures::PictureSupply;

use super::port::Port;
use super::{Constant, Feed, ModelOptions, comma_separated, model_error};
use crate::batch::{BatchOptions, Channels};
use crate::steps::Reach;
use crate::{Error, Result, Setting, Size, Steps};

/// What one of a model's inputs is filled with.
#[derive(Debug, Clone)]
pub(super) enum PortSupply {
    Pictures(PictureSupply),
    /// This feed's numbers, step after step.
    Tensor(usize),
    /// A one or a zero for each step of these feeds.
    StepMask {
        feeds: Vec<usize>,
        kind: MaskKind,
    },
    /// Numbers that are repeated to fill a row: one lot for all rows, or one for each camera.
    Constant(Vec<Arc<[f64]>>),
}

/// One of a model's inputs, with what it is given in each run.
#[derive(Debug, Clone)]
pub(super) struct PortBinding {
    pub port: Port,
    /// That of a run on one set.
    pub shape: Vec<usize>,
    /// Whether its first axis is the batch's.
    pub has_rows: bool,
    pub supply: PortSupply,
}

/// An output that is one of the inputs of the next set, in place of that input's constant.
#[derive(Debug, Clone)]
pub(super) struct Feedback {
    pub output: Port,
    /// The index of the input.
    pub input: usize,
}

/// All that is decided once about feeding a model.
#[derive(Debug, Clone)]
pub(super) struct FeedingPlan {
    /// Those of the first port that takes pictures.
    pub batch_options: BatchOptions,
    pub feeds: Vec<Feed>,
    /// For each feed. One that has no steps has the current set alone.
    pub steps: Vec<Steps>,
    pub layout: CameraLayout,
    /// In the order of the model's inputs.
    pub bindings: Vec<PortBinding>,
    pub feedback: Vec<Feedback>,
}

impl FeedingPlan {
    /// Fails if the feeds do not fit the model's input `ports`.
    pub fn new(
        options: &ModelOptions,
        feeds: &[Feed],
        ports: &[Port],
        output_ports: &[Port],
    ) -> Result<Self> {
        options.check_numbers(feeds)?;
        let uses = assignment::assign(options, feeds, ports)?;

        // Pictures are looked at first, because a fault there is the likelier cause of any other.
        let mut pictures = Vec::new();
        for (index, port_use) in uses.iter().enumerate() {
            if let PortUse::Pictures(videos) = port_use {
                let supply = PictureSupply::new(options, feeds, &ports[index], videos)?;
                pictures.push((index, supply));
            }
        }
        let steps_of = |feed| options.steps.get(&feed).cloned();
        let steps = (0..feeds.len()).map(|feed| steps_of(feed).unwrap_or_else(Steps::current));
        let mut plan = Self {
            // Without a video the batch is empty, and any size will do.
            batch_options: options.batch_options(options.size.unwrap_or(Size::new(1, 1))),
            feeds: feeds.to_vec(),
            steps: steps.collect(),
            layout: CameraLayout::NONE,
            bindings: Vec::new(),
            feedback: feedback(options, ports, output_ports)?,
        };
        if let Some((_, first)) = pictures.first() {
            plan.batch_options = *first.options();
            let camera_count = first.cameras.len();
            plan.layout = CameraLayout::new(&first.leading_axes, pictures.len(), camera_count);
        }

        let mut bindings = vec![None; ports.len()];
        for (index, supply) in pictures {
            bindings[index] = Some(PortBinding {
                port: ports[index].clone(),
                shape: supply.shape(&ports[index], plan.layout)?,
                has_rows: !supply.leading_axes.is_empty(),
                supply: PortSupply::Pictures(supply),
            });
        }
        for (index, pictures) in bindings.into_iter().enumerate() {
            let binding = match pictures {
                Some(pictures) => pictures,
                None => plan.bind_numbers(options, &ports[index], &uses[index], &uses)?,
            };
            plan.bindings.push(binding);
        }
        Ok(plan)
    }

    fn bind_numbers(
        &self,
        options: &ModelOptions,
        port: &Port,
        own_use: &PortUse,
        uses: &[PortUse],
    ) -> Result<PortBinding> {
        let layout = self.layout;
        let Size { width, height } = self.batch_options.size;
        let bind_mask = |feeds: Vec<usize>, kind| {
            let step_count = self.steps[*feeds.first()?].count();
            Some(numbers::bind_step_mask(
                port, feeds, kind, step_count, layout,
            ))
        };

        let binding = match *own_use {
            PortUse::Tensor(feed) => {
                let steps = options.steps.get(&feed).map(Steps::count);
                let feed = (feed, &self.feeds[feed]);
                Some(numbers::bind_tensor(port, feed, steps, layout))
            }
            PortUse::Given => {
                let zeros = Constant::list(&[0.0]);
                let constant = options.constants.get(&port.name).unwrap_or(&zeros);
                Some(numbers::bind_constant(port, constant, layout))
            }
            // The boxes are then in the batch's pixels, like any other detector's.
            PortUse::PictureSize => {
                let size = Constant::list(&[width.into(), height.into()]);
                Some(numbers::bind_constant(port, &size, layout))
            }
            PortUse::PixelMask => {
                numbers::bind_pixel_mask(port, self.batch_options.size, layout).map(Ok)
            }
            PortUse::MaskOfPort(other, kind) => bind_mask(feeds_of(&uses[other]), kind),
            PortUse::MaskOfFeed(feed, kind) => {
                // Cameras that share a port share its mask.
                let sharers = uses
                    .iter()
                    .map(feeds_of)
                    .find(|feeds| feeds.contains(&feed));
                bind_mask(sharers.unwrap_or(vec![feed]), kind)
            }
            PortUse::Free | PortUse::Pictures(_) => None,
        };
        binding.unwrap_or_else(|| Err(unfed(port)))
    }

    /// How far from the current set any feed's steps go.
    pub fn reach(&self) -> Reach {
        Reach::of_all(self.steps.iter().map(Steps::reach))
    }

    /// The feed of each of a set's rows, where cameras are the batch.
    pub fn row_feeds(&self) -> Option<Vec<usize>> {
        let supply = self.picture_supplies().next()?;
        self.layout.has_row_per_camera.then(|| supply.feeds())
    }

    /// What an RT-DETR is told to scale its boxes to, for all cameras or for each.
    pub fn target_sizes(&self) -> Vec<[f32; 2]> {
        let binding = self.bindings.iter().find(|it| it.port.name == TARGET_SIZES);
        let Some(PortSupply::Constant(parts)) = binding.map(|it| &it.supply) else {
            return Vec::new();
        };
        // One number stands for both.
        let size_of = |part: &Arc<[f64]>| Some([*part.first()? as f32, *part.last()? as f32]);
        parts.iter().filter_map(size_of).collect()
    }

    /// The ports that take pictures.
    pub fn picture_supplies(&self) -> impl Iterator<Item = &PictureSupply> {
        self.bindings.iter().filter_map(|it| match &it.supply {
            PortSupply::Pictures(supply) => Some(supply),
            _ => None,
        })
    }
}

impl PortBinding {
    /// The feeds that it is made from.
    pub fn feeds(&self) -> Vec<usize> {
        match &self.supply {
            PortSupply::Pictures(supply) => supply.feeds(),
            PortSupply::Tensor(feed) => vec![*feed],
            PortSupply::StepMask { feeds, .. } => feeds.clone(),
            PortSupply::Constant(_) => Vec::new(),
        }
    }

    /// Its shape in a run whose batch has so many rows.
    pub fn shape_with(&self, rows: usize) -> Vec<usize> {
        let mut shape = self.shape.clone();
        if self.has_rows {
            shape[0] = rows;
        }
        shape
    }
}

fn feeds_of(port_use: &PortUse) -> Vec<usize> {
    match port_use {
        PortUse::Pictures(videos) => videos.clone(),
        PortUse::Tensor(feed) => vec![*feed],
        _ => Vec::new(),
    }
}

fn unfed(port: &Port) -> Error {
    model_error(format!("nothing feeds its input {port}")).with_cure(
        "add a table or video of that name, or bind one with {}, or give it with {}, {} or {}",
        &[
            Setting::Bindings,
            Setting::Constant,
            Setting::FeedBack,
            Setting::StepMask,
        ],
    )
}

fn feedback(options: &ModelOptions, inputs: &[Port], outputs: &[Port]) -> Result<Vec<Feedback>> {
    let mut feedback = Vec::new();
    for (input, port) in inputs.iter().enumerate() {
        let Some(output_name) = options.feedback.get(&port.name) else {
            continue;
        };
        let output = Port::output_named(outputs, output_name)?.clone();
        if output.number != port.number || output.rank() != port.rank() {
            return Err(model_error(format!(
                "its output {output} cannot be fed back as {port}; name two of one type and shape"
            )));
        }
        feedback.push(Feedback { output, input });
    }
    Ok(feedback)
}

/// What feeds each of the model's inputs, for people.
impl fmt::Display for FeedingPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, binding) in self.bindings.iter().enumerate() {
            if index > 0 {
                f.write_str("; ")?;
            }
            let port = &binding.port;
            write!(f, "{:?} {} {:?} ", port.name, port.number, binding.shape)?;
            match self.feedback.iter().find(|it| it.input == index) {
                Some(feedback) => write!(f, "from its output {:?}", feedback.output.name)?,
                None => describe_supply(f, binding)?,
            }
        }

        if self.layout.runs > 1 {
            write!(f, ", in {} runs a set", self.layout.runs)?;
        }
        Ok(())
    }
}

fn describe_supply(f: &mut fmt::Formatter<'_>, binding: &PortBinding) -> fmt::Result {
    let inputs = match binding.feeds().as_slice() {
        [feed] => format!("input {feed}"),
        several => format!("inputs {}", comma_separated(several)),
    };
    match &binding.supply {
        PortSupply::Pictures(supply) => match supply.options().channels {
            Channels::Gray => write!(f, "from {inputs}, as grey"),
            Channels::Depth => write!(f, "from {inputs}, as the depth values that are stored"),
            _ => write!(f, "from {inputs}"),
        },
        PortSupply::Tensor(_) => write!(f, "from {inputs}"),
        PortSupply::StepMask { kind, .. } => match kind {
            MaskKind::Present => write!(f, "marks the real steps of {inputs}"),
            MaskKind::Padding => write!(f, "marks the padded steps of {inputs}"),
        },
        PortSupply::Constant(parts) if *parts[0] == [1.0] => f.write_str("is all ones"),
        PortSupply::Constant(_) => f.write_str("is constant"),
    }
}
