//! The shape in which each of a model's inputs is fed, and in how many runs a set.

use std::fmt;
use std::ops::Range;

use super::assignment::PortAssignment;
use super::options::FeedContent;
use super::port::Port;
use super::{Feed, ModelOptions, Number, comma_separated, model_error};
use crate::batch::{BatchOptions, DataType, Order};
use crate::{Choice, Result, Setting, Size};

/// What one of a model's inputs is filled with.
#[derive(Debug, Clone)]
pub(super) enum PortSupply {
    /// These pictures of the batch. Each run takes its share of them.
    Pictures(Range<usize>),
    /// This feed's numbers, repeated to fill the shape.
    Tensor(usize),
    /// Ones, which tell a model that every pixel counts.
    Ones,
}

/// One of a model's inputs, with what it is given in each run.
#[derive(Debug, Clone)]
pub(super) struct PortBinding {
    pub port: Port,
    pub shape: Vec<usize>,
    pub supply: PortSupply,
}

/// How the cameras are spread over a model's axes and runs.
#[derive(Debug, Clone, Copy)]
pub(super) struct CameraLayout {
    /// The length of the model's batch axis.
    pub rows: usize,
    /// The length of its view axis, or 1 if it has none.
    views: usize,
    /// How often the model is run for a set.
    pub runs: usize,
    /// Whether pictures go in without a batch axis.
    pub is_unbatched: bool,
    /// Whether each row is one camera. Otherwise the first row holds them all.
    pub has_row_per_camera: bool,
}

impl CameraLayout {
    /// For a model that takes no pictures.
    const NONE: Self = Self {
        rows: 1,
        views: 1,
        runs: 1,
        is_unbatched: false,
        has_row_per_camera: false,
    };

    /// For `port_count` ports like this one.
    fn new(port: &Port, port_count: usize, camera_count: usize) -> Self {
        let leading_axes = port.leading_axes();
        let fixed_rows = match leading_axes.first() {
            Some(rows) => rows.map(|rows| rows.max(1)),
            None => Some(1),
        };

        let mut layout = Self {
            rows: fixed_rows.unwrap_or(1),
            is_unbatched: leading_axes.is_empty(),
            ..Self::NONE
        };
        if port_count > 1 {
            log::debug!("the model takes one camera at each of {port_count} inputs");
        } else if leading_axes.len() == 2 {
            log::debug!("the model takes the cameras along its view axis");
            layout.views = camera_count;
        } else {
            layout.has_row_per_camera = true;
            layout.rows = fixed_rows.unwrap_or(camera_count);
            layout.runs = camera_count.div_ceil(layout.rows);
            log::debug!(
                "the model takes the cameras as its batch, {} a run",
                layout.rows
            );
        }
        layout
    }

    /// The pictures that one port takes for a set, those that fill up its batch included.
    fn pictures_per_port(&self) -> usize {
        self.rows.saturating_mul(self.views * self.runs)
    }
}

/// All that is decided once about feeding a model.
#[derive(Debug, Clone)]
pub(super) struct FeedingPlan {
    pub batch_options: BatchOptions,
    pub feeds: Vec<Feed>,
    pub layout: CameraLayout,
    /// The feed behind each of the batch's pictures. `None` is a black one that fills up a batch of
    /// fixed size.
    pub cameras: Vec<Option<usize>>,
    /// In the order of the model's inputs.
    pub bindings: Vec<PortBinding>,
}

impl FeedingPlan {
    /// Fails if the feeds do not fit the model's input `ports`.
    pub fn new(options: &ModelOptions, feeds: &[Feed], ports: &[Port]) -> Result<Self> {
        let assignment = PortAssignment::new(&options.bindings, feeds, ports)?;
        let first_picture_port = assignment.picture_ports.first().map(|&port| &ports[port]);
        let batch_options = batch_options(options, feeds, first_picture_port)?;
        let layout = camera_layout(options, &assignment, &batch_options)?;
        let mut plan = Self {
            batch_options,
            feeds: feeds.to_vec(),
            layout,
            cameras: cameras(&assignment, layout),
            bindings: Vec::new(),
        };

        // Pictures are bound first, because a fault there is the likelier cause of any other.
        let mut bindings = vec![None; ports.len()];
        for (nth, &port) in assignment.picture_ports.iter().enumerate() {
            bindings[port] = Some(plan.bind_pictures(&ports[port], nth)?);
        }
        for (index, (port, pictures)) in ports.iter().zip(bindings).enumerate() {
            let binding = match (pictures, assignment.tensor_for(index)) {
                (Some(pictures), _) => pictures,
                (None, Some(feed)) => plan.bind_tensor(port, feed)?,
                (None, None) => plan.bind_mask(port)?,
            };
            plan.bindings.push(binding);
        }
        Ok(plan)
    }

    /// The share of a port's `pictures` that one run takes.
    pub fn pictures_of_run(&self, pictures: &Range<usize>, run: usize) -> Range<usize> {
        let count = pictures.len() / self.layout.runs;
        let first = pictures.start + run * count;
        first..first + count
    }

    /// Binds the `nth` of the ports that take pictures.
    fn bind_pictures(&self, port: &Port, nth: usize) -> Result<PortBinding> {
        let leading_lengths = [self.layout.rows, self.layout.views];
        let [_, picture_shape @ ..] = self.batch_options.shape(1);
        let mut shape = leading_lengths[..port.leading_axes().len()].to_vec();
        shape.extend(picture_shape);

        let number = Number::from(self.batch_options.data_type);
        if number != port.number || !port.takes_shape(&shape) {
            return Err(model_error(format!(
                "it takes {port}, but the cameras give {number} {shape:?}; leave the size, type \
                 and order to the model, and give a multi-view model one video a view"
            )));
        }

        let count = self.layout.pictures_per_port();
        Ok(PortBinding {
            port: port.clone(),
            shape,
            supply: PortSupply::Pictures(nth * count..(nth + 1) * count),
        })
    }

    fn bind_tensor(&self, port: &Port, feed: usize) -> Result<PortBinding> {
        let Feed { name, content, .. } = &self.feeds[feed];
        let mut feed_shape: &[usize] = match content {
            FeedContent::Tensor(shape) => shape,
            FeedContent::Video(_) => &[],
        };

        // Leading axes of length 1 are dropped, as far as it takes to make room for the batch's.
        while feed_shape.len() >= port.rank() && feed_shape.first() == Some(&1) {
            feed_shape = &feed_shape[1..];
        }

        // A port may have more axes than the feed. The first of those is the batch's, and the
        // others have length 1. The feed is not repeated along the first to any other length than
        // the batch's, since that is more likely a window that the user has yet to ask for.
        let mut shape = vec![1; port.rank().saturating_sub(feed_shape.len())];
        if !shape.is_empty() && port.shape[0] != Some(1) {
            shape[0] = self.layout.rows;
        }
        shape.extend(feed_shape);

        if !port.takes_shape(&shape) {
            let error = model_error(format!(
                "it takes {port}, but input {feed} ({name}) gives {} {shape:?}",
                port.number
            ));
            let cure = "check its numeric columns, or take several rows with {}";
            return Err(error.with_input(feed).with_cure(cure, &[Setting::Sampling]));
        }
        Ok(PortBinding {
            port: port.clone(),
            shape,
            supply: PortSupply::Tensor(feed),
        })
    }

    /// Binds a port that has no feed, which only a mask of pixels can do without.
    fn bind_mask(&self, port: &Port) -> Result<PortBinding> {
        let Size { width, height } = self.batch_options.size;
        let whole_batch = [self.layout.rows, height as usize, width as usize];
        if !port.is_pixel_mask() || port.rank() != whole_batch.len() {
            let error = model_error(format!("nothing feeds its input {port}"));
            let cure = "add a table or video of that name, or bind one with {}";
            return Err(error.with_cure(cure, &[Setting::Bindings]));
        }

        let axes = port.shape.iter().zip(whole_batch);
        let shape = axes.map(|(declared, length)| declared.unwrap_or(length));
        Ok(PortBinding {
            port: port.clone(),
            shape: shape.collect(),
            supply: PortSupply::Ones,
        })
    }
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

            let feeds: Vec<usize> = match &binding.supply {
                PortSupply::Pictures(pictures) => {
                    let cameras = &self.cameras[pictures.clone()];
                    cameras.iter().flatten().copied().collect()
                }
                PortSupply::Tensor(feed) => vec![*feed],
                PortSupply::Ones => Vec::new(),
            };
            match feeds.as_slice() {
                [] => f.write_str("is all ones")?,
                [feed] => write!(f, "from input {feed}")?,
                several => write!(f, "from inputs {}", comma_separated(several))?,
            }
        }

        if self.layout.runs > 1 {
            write!(f, ", in {} runs a set", self.layout.runs)?;
        }
        Ok(())
    }
}

/// Fails if the model cannot take the videos that there are.
fn camera_layout(
    options: &ModelOptions,
    assignment: &PortAssignment<'_>,
    batch_options: &BatchOptions,
) -> Result<CameraLayout> {
    let video_count = assignment.videos().count();
    if video_count == 0 {
        return Ok(CameraLayout::NONE);
    }

    let all_ports = comma_separated(assignment.ports);
    let picture_ports = &assignment.picture_ports;
    let Some(&first_port) = picture_ports.first() else {
        return Err(model_error(format!(
            "videos need an input of [batch, 3, height, width] or [batch, height, width, 3], but \
             it takes {all_ports}"
        )));
    };
    for &(feed, ref name) in &options.bindings {
        let port = assignment.port_of(feed);
        let gets_no_pictures = port.is_some_and(|port| !picture_ports.contains(&port));
        if assignment.feeds[feed].is_video() && gets_no_pictures {
            return Err(model_error(format!(
                "input {feed} is a video, but {name:?} does not take pictures: it takes {all_ports}"
            )));
        }
    }

    let port_count = picture_ports.len();
    let layout = CameraLayout::new(&assignment.ports[first_port], port_count, video_count);
    // A model can declare a batch of any size, which must be refused before it is allocated.
    batch_options.bytes(layout.pictures_per_port().saturating_mul(port_count))?;
    if port_count > 1 && port_count != video_count {
        return Err(model_error(format!(
            "it takes {port_count} pictures, as {all_ports}, but the videos are {video_count}; \
             name {port_count}"
        )));
    }
    Ok(layout)
}

/// The feed behind each of the batch's pictures, port after port.
fn cameras(assignment: &PortAssignment<'_>, layout: CameraLayout) -> Vec<Option<usize>> {
    let ports = &assignment.picture_ports;
    let has_a_port = |feed| {
        ports
            .iter()
            .any(|&port| assignment.video_for(port) == Some(feed))
    };
    let mut unbound_videos = assignment.videos().filter(|&feed| !has_a_port(feed));

    let mut cameras = Vec::new();
    for &port in ports {
        let end = cameras.len() + layout.pictures_per_port();
        if ports.len() == 1 {
            cameras.extend(assignment.videos().map(Some));
        } else {
            cameras.push(assignment.video_for(port).or_else(|| unbound_videos.next()));
        }
        cameras.resize(end, None);
    }
    cameras
}

/// The options that the caller gave, with the rest read from the port that takes pictures.
fn batch_options(
    asked: &ModelOptions,
    feeds: &[Feed],
    port: Option<&Port>,
) -> Result<BatchOptions> {
    // Without a video the batch is empty, and any size will do.
    let first_video_size = feeds.iter().find_map(Feed::video_size);
    let size = asked.size.or(first_video_size).unwrap_or(Size::new(1, 1));
    let mut options = BatchOptions {
        fit: asked.fit,
        channels: asked.channels,
        resize: asked.resize,
        mean: asked.mean,
        std: asked.std,
        ..BatchOptions::new(size)
    };
    let Some(port) = port else {
        return Ok(options);
    };

    options.data_type = match asked.data_type {
        Some(data_type) => data_type,
        None => declared_data_type(port)?,
    };
    let declared_order = port.picture_order(Order::default());
    options.order = asked.order.or(declared_order).unwrap_or_default();
    if asked.size.is_none() {
        options.size = declared_size(port, options.order, size);
    }
    log::debug!("batches for {port} have {options:?}");
    Ok(options)
}

fn declared_data_type(port: &Port) -> Result<DataType> {
    let mut all = DataType::NAMES.iter().map(|(_, data_type)| *data_type);
    let declared = all.find(|&data_type| Number::from(data_type) == port.number);
    declared.ok_or_else(|| {
        model_error(format!(
            "it takes {port}, but pictures can only be float32, float16 or uint8"
        ))
    })
}

/// The size of the pictures that a port takes. A side that it leaves open is that of `fallback`.
fn declared_size(port: &Port, preferred_order: Order, fallback: Size) -> Size {
    let height_axis = match port.picture_order(preferred_order) {
        Some(Order::Nchw) => port.rank() - 2,
        _ => port.rank() - 3,
    };
    let side = |axis: usize, fallback: u32| match port.shape[axis] {
        // A side that is too long stays too long, and is refused with the batch's size.
        Some(length) => length.try_into().unwrap_or(u32::MAX),
        None => fallback,
    };
    Size::new(
        side(height_axis + 1, fallback.width),
        side(height_axis, fallback.height),
    )
}
