//! Reading the size, type, order and axis of time of pictures from the port that takes them.
//!
//! A port for clips is first reduced to the *still* port that would take one picture of each. All
//! else is read from that, and the axis of time is put back at the end.

use super::CameraLayout;
use crate::batch::{BatchOptions, Channels, DataType, Order};
use crate::infer::port::{PICTURE_RANK, Port, is_channel_count};
use crate::infer::{ClipOrder, Feed, ModelOptions, Number, model_error};
use crate::{Choice, Result, Setting, Size, Steps};

/// How a port's shape differs from that of its still port.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum PortForm {
    Still,
    /// `[N, H, W]`, with no axis for its one channel.
    WithoutChannels,
    /// `[N, T, 3, H, W]` or `[T, 3, H, W]`, or either with the channels last.
    TimeBeforeChannels,
    /// `[N, 3, T, H, W]`.
    TimeAfterChannels,
    /// `[N, 3 T, H, W]`, one picture's channels after another's.
    TimeInChannels,
}

/// A port that takes pictures, and the cameras that feed it.
#[derive(Debug, Clone)]
pub(in crate::infer) struct PictureSupply {
    /// Each camera's feed, and how its pictures are made. They all have one shape and type.
    pub cameras: Vec<(usize, BatchOptions)>,
    pub step_count: usize,
    form: PortForm,
    /// The axes before those of a picture or a clip.
    pub(super) leading_axes: Vec<Option<usize>>,
}

impl PictureSupply {
    /// For a port that takes these of the feeds, which are not none.
    pub(super) fn new(
        asked: &ModelOptions,
        feeds: &[Feed],
        port: &Port,
        videos: &[usize],
    ) -> Result<Self> {
        let first = videos[0];
        let step_count_of = |video: &usize| asked.steps.get(video).map(Steps::count);
        let steps = step_count_of(&first);
        if let Some(&other) = videos.iter().find(|video| step_count_of(video) != steps) {
            let lacking = if steps.is_some() { other } else { first };
            let cause = format!("inputs {first} and {other} share {port}, but not their steps");
            let error = model_error(cause).with_input(lacking);
            return Err(error.with_cure("give each as many with {}", &[Setting::Steps]));
        }

        let wants_one_channel = match asked.cameras.get(&first).and_then(|own| own.channels) {
            Some(channels) => channels.count() == 1,
            None => asked.channels.count() == 1 || feeds[first].pixels.is_depth(),
        };
        let form = PortForm::of(port, steps, wants_one_channel, asked.clip_order)?;
        let step_count = steps.unwrap_or(1);
        let still = form.still_port(port, step_count);
        if still.picture_order(Order::default()).is_none() {
            let error = model_error(format!("it takes {port}, which are not single pictures"));
            let cure = "for a clip, give as many steps as it has frames with {}";
            return Err(error.with_input(first).with_cure(cure, &[Setting::Steps]));
        }

        let size = size_for(asked, &still, first, &feeds[first]);
        let mut cameras = Vec::new();
        for &video in videos {
            cameras.push((video, batch_options(asked, feeds, video, &still, size)?));
        }
        log::debug!("{port} takes {form:?} pictures of {cameras:?}");
        Ok(Self {
            cameras,
            step_count,
            form,
            leading_axes: still.leading_axes().to_vec(),
        })
    }

    pub fn options(&self) -> &BatchOptions {
        &self.cameras[0].1
    }

    pub fn feeds(&self) -> Vec<usize> {
        self.cameras.iter().map(|&(feed, _)| feed).collect()
    }

    /// Whether each channel of a clip is whole before the next begins.
    pub fn has_time_after_channels(&self) -> bool {
        self.form == PortForm::TimeAfterChannels
    }

    /// The shape in which `port` is fed. Fails if it takes another.
    pub(super) fn shape(&self, port: &Port, layout: CameraLayout) -> Result<Vec<usize>> {
        // A model can declare a batch of any size, which must be refused before it is allocated.
        let views = match layout.has_row_per_camera {
            true => 1,
            false => self.cameras.len(),
        };
        let picture_count = layout.rows.saturating_mul(views * self.step_count);
        self.options().bytes(picture_count)?;

        let mut shape = Vec::new();
        for (feed, options) in &self.cameras {
            let [_, picture_shape @ ..] = options.shape(1);
            let mut own_shape = [layout.rows, views][..self.leading_axes.len()].to_vec();
            own_shape.extend(picture_shape);
            self.form.restore(&mut own_shape, self.step_count);

            let number = Number::from(options.data_type);
            if number != port.number || !port.takes_shape(&own_shape) {
                return Err(self.mismatch(port, number, &own_shape).with_input(*feed));
            }
            if !shape.is_empty() && own_shape != shape {
                let cause =
                    format!("the cameras share {port}, but give {shape:?} and {own_shape:?}");
                let cure = "give them all one size with {}";
                return Err(model_error(cause).with_cure(cure, &[Setting::Size]));
            }
            shape = own_shape;
        }
        Ok(shape)
    }

    fn mismatch(&self, port: &Port, number: Number, shape: &[usize]) -> crate::Error {
        let error = model_error(format!(
            "it takes {port}, but the cameras give {number} {shape:?}"
        ));
        if self.form == PortForm::Still && self.step_count == 1 && self.leading_axes.len() < 2 {
            return error.with_cure("leave the size, type and order to the model", &[]);
        }
        error.with_cure(
            "leave the size, type and order to the model, give a multi-view model one video a \
             view, and give a clip as many steps as it has frames with {}",
            &[Setting::Steps],
        )
    }
}

impl PortForm {
    /// `steps` counts a camera's steps, if it has any.
    fn of(
        port: &Port,
        steps: Option<usize>,
        wants_one_channel: bool,
        asked: Option<ClipOrder>,
    ) -> Result<Self> {
        let has_channels_last = port.shape.last().is_some_and(|&it| is_channel_count(it));
        Ok(match (port.shape.as_slice(), steps) {
            (&[first, _, _], _) if !has_channels_last && first != Some(3) => {
                if first == Some(1) || wants_one_channel {
                    Self::WithoutChannels
                } else {
                    Self::Still
                }
            }
            (&[first, second, _, _], Some(steps @ 2..)) => {
                // With three steps, an axis of three is more likely to be one picture's colours.
                let holds_grey = second == Some(steps) && (steps != 3 || wants_one_channel);
                let holds_all = holds_grey || second == Some(3 * steps);
                if holds_all && !has_channels_last && (first != second || !holds_grey) {
                    Self::TimeInChannels
                } else {
                    Self::TimeBeforeChannels
                }
            }
            (&[_, second, third, _, _], Some(steps)) if !has_channels_last => {
                let may_be_after =
                    is_channel_count(second) && (third == Some(steps) || !is_channel_count(third));
                let may_be_before = second.is_none_or(|it| it == steps) && is_channel_count(third);
                match asked {
                    Some(ClipOrder::ChannelsFirst) => Self::TimeAfterChannels,
                    Some(ClipOrder::TimeFirst) => Self::TimeBeforeChannels,
                    None if may_be_after && may_be_before && steps > 1 => {
                        let cause = format!("either 3 of {port} may be its axis of time");
                        let cure = "say which with {}";
                        return Err(model_error(cause).with_cure(cure, &[Setting::ClipOrder]));
                    }
                    None if may_be_after => Self::TimeAfterChannels,
                    None => Self::TimeBeforeChannels,
                }
            }
            ([_, _, _, _, _], Some(_)) => Self::TimeBeforeChannels,
            _ => Self::Still,
        })
    }

    fn still_port(self, port: &Port, step_count: usize) -> Port {
        let mut still = port.clone();
        let shape = &mut still.shape;
        match self {
            Self::Still => {}
            Self::WithoutChannels => shape.insert(1, Some(1)),
            Self::TimeBeforeChannels => _ = shape.remove(port.rank() - PICTURE_RANK - 1),
            Self::TimeAfterChannels => _ = shape.remove(2),
            Self::TimeInChannels => shape[1] = shape[1].map(|length| length / step_count),
        }
        still
    }

    /// From a shape for the still port to one for the port itself.
    fn restore(self, shape: &mut Vec<usize>, step_count: usize) {
        match self {
            Self::Still if step_count > 1 => shape.insert(0, step_count),
            Self::Still => {}
            Self::WithoutChannels if shape[1] * step_count > 1 => shape[1] *= step_count,
            Self::WithoutChannels => _ = shape.remove(1),
            Self::TimeBeforeChannels => shape.insert(shape.len() - PICTURE_RANK, step_count),
            Self::TimeAfterChannels => shape.insert(2, step_count),
            Self::TimeInChannels => shape[1] *= step_count,
        }
    }
}

fn order_for(asked: &ModelOptions, still: &Port) -> Order {
    let declared = still.picture_order(Order::default());
    asked.order.or(declared).unwrap_or_default()
}

/// The size of a port's pictures, unless a camera has its own. A side that neither the caller nor
/// the port gives is that of its first camera.
fn size_for(asked: &ModelOptions, still: &Port, first: usize, first_feed: &Feed) -> Size {
    if let Some(size) = asked.size {
        return size;
    }
    let own_size = asked.cameras.get(&first).and_then(|own| own.size);
    let fallback = own_size.or(first_feed.video_size());
    let fallback = fallback.expect("only videos feed pictures");

    let [height, width, _] = still.picture_axes(order_for(asked, still));
    let side = |declared: Option<usize>, fallback: u32| match declared {
        // A side that is too long stays too long, and is refused with the batch's size.
        Some(length) => length.try_into().unwrap_or(u32::MAX),
        None => fallback,
    };
    Size::new(side(width, fallback.width), side(height, fallback.height))
}

/// The options that the caller gave for a video, with the rest read from its port.
fn batch_options(
    asked: &ModelOptions,
    feeds: &[Feed],
    video: usize,
    still: &Port,
    size: Size,
) -> Result<BatchOptions> {
    let pixels = feeds[video].pixels;
    let mut own = asked.cameras.get(&video).copied().unwrap_or_default();
    let data_type = match own.data_type.or(asked.data_type) {
        Some(data_type) => data_type,
        None => declared_data_type(still)?,
    };
    own.data_type = Some(data_type);

    let order = order_for(asked, still);
    let [_, _, declared_channels] = still.picture_axes(order);
    let can_hold_depth = pixels.is_depth() && data_type.bytes() > 1;
    let channels = own.channels.unwrap_or(match declared_channels {
        Some(1) if asked.channels.count() > 1 && can_hold_depth => Channels::Depth,
        Some(1) if asked.channels.count() > 1 => Channels::Gray,
        Some(3) if asked.channels.count() == 1 => Channels::Rgb,
        _ => asked.channels,
    });
    own.channels = Some(channels);

    let mut shared = asked.batch_options(size);
    shared.order = order;
    // Without colour beside it, the shared mean and deviation can only be meant for depth.
    let mut videos = feeds.iter().filter(|feed| feed.is_video());
    if channels == Channels::Depth && videos.all(|feed| feed.pixels.is_depth()) {
        shared.channels = Channels::Depth;
    }
    Ok(own.over(shared, pixels))
}

fn declared_data_type(port: &Port) -> Result<DataType> {
    let mut all = DataType::NAMES.iter().map(|(_, data_type)| *data_type);
    let declared = all.find(|&data_type| Number::from(data_type) == port.number);
    declared.ok_or_else(|| {
        model_error(format!(
            "it takes {port}, but pictures can only be float32, float16, uint8, int8 or uint16"
        ))
    })
}
