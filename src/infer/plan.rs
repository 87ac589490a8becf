//! Which stream feeds which of a model's inputs, in what shape, and in how many runs.

use std::fmt;

use super::options::Content;
use super::{Feed, ModelOptions, Number, unfit};
use crate::batch::{BatchOptions, DataType, Order};
use crate::{Error, Result, Size};

/// The input through which Hugging Face's DETR exports are told which pixels count.
const MASK: &str = "pixel_mask";

/// An input or output as the model declares it.
#[derive(Debug, Clone)]
pub(super) struct Port {
    pub name: String,
    pub number: Number,
    /// `None` for an axis of any length.
    pub shape: Vec<Option<usize>>,
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sides: Vec<_> = self
            .shape
            .iter()
            .map(|side| side.map_or("?".into(), |side| side.to_string()))
            .collect();
        write!(f, "{:?} {} [{}]", self.name, self.number, sides.join(", "))
    }
}

impl Port {
    /// The order of the last three axes, if they can be those of a colour picture.
    fn order(&self, preferred: Order) -> Option<Order> {
        let &[first, _, last] = self.shape.last_chunk().filter(|_| self.shape.len() <= 5)?;
        match (first, last) {
            (Some(3), Some(3)) | (None, None) => Some(preferred),
            (Some(3), _) => Some(Order::Nchw),
            (_, Some(3)) | (Some(5..), None) => Some(Order::Nhwc),
            (None, Some(5..)) => Some(Order::Nchw),
            _ => None,
        }
    }

    /// Fails unless it takes this type and shape.
    fn check(&self, number: Number, shape: &[usize], given_by: &str, cure: &str) -> Result<()> {
        let takes = |(declared, side): (&Option<usize>, &usize)| {
            declared.is_none_or(|declared| declared == *side)
        };
        if number == self.number
            && shape.len() == self.shape.len()
            && self.shape.iter().zip(shape).all(takes)
        {
            return Ok(());
        }
        Err(unfit(format!(
            "it takes {self}, but {given_by} {number} {shape:?}; {cure}"
        )))
    }
}

/// Where one of a model's inputs comes from.
#[derive(Debug, Clone, Copy)]
pub(super) enum Supply {
    /// The batch, from this camera on in the first run.
    Cameras(usize),
    /// A feed's numbers, repeated to fill the shape.
    Tensor(usize),
    Ones,
}

#[derive(Debug, Clone)]
pub(super) struct Binding {
    pub port: Port,
    pub shape: Vec<usize>,
    pub supply: Supply,
}

#[derive(Debug, Clone)]
pub(super) struct Plan {
    pub options: BatchOptions,
    pub feeds: Vec<Feed>,
    /// The feed in each of the batch's places; `None` fills up a batch of fixed size.
    pub cameras: Vec<Option<usize>>,
    /// In the order of the model's inputs.
    pub bindings: Vec<Binding>,
    /// The length of the model's batch axis, and how often it is run for a set.
    pub rows: usize,
    pub runs: usize,
    /// Whether pictures go in without a batch axis.
    pub unbatched: bool,
    /// Whether each row is one camera, instead of all.
    pub row_a_camera: bool,
}

fn list(ports: &[Port]) -> String {
    ports
        .iter()
        .map(Port::to_string)
        .collect::<Vec<_>>()
        .join(", ")
}

fn is_video(feed: &Feed) -> bool {
    matches!(feed.content, Content::Video(_))
}

/// The port that each feed is bound to by the user, or else by its name or as `input<N>`.
fn bind_by_name(
    options: &ModelOptions,
    feeds: &[Feed],
    ports: &[Port],
) -> Result<Vec<Option<usize>>> {
    let mut bound = vec![None; feeds.len()];
    for (feed, name) in &options.bindings {
        let absent = || {
            Error::usage(format!(
                "it has no input named {name:?}; its inputs are {}",
                list(ports)
            ))
        };
        let port = ports
            .iter()
            .position(|port| port.name == *name)
            .ok_or_else(absent)?;
        let twice = bound
            .iter()
            .zip(feeds)
            .any(|(&other, feed)| other == Some(port) && !is_video(feed));
        match bound.get_mut(*feed) {
            Some(place @ None) if !twice => *place = Some(port),
            Some(_) => {
                return Err(Error::usage(format!(
                    "input {feed} or {name:?} is bound twice; keep one"
                )));
            }
            None => {
                return Err(Error::usage(format!(
                    "there is no input {feed} to bind to {name:?}"
                )));
            }
        }
    }
    // A table that happens to have the name of the only input for pictures does not take it.
    let for_pictures: Vec<_> = (0..ports.len())
        .filter(|&port| ports[port].order(Order::Nchw).is_some())
        .collect();
    let is_reserved = |port: usize| for_pictures == [port] && feeds.iter().any(is_video);
    for (number, feed) in feeds.iter().enumerate() {
        let named = |&port: &usize| {
            let Port { name, shape, .. } = &ports[port];
            let by_number = *name == format!("input{number}") && !is_video(feed) && shape.len() < 4;
            (name.eq_ignore_ascii_case(&feed.name) || by_number)
                && !bound.contains(&Some(port))
                && (is_video(feed) || !is_reserved(port))
        };
        bound[number] = bound[number].or((0..ports.len()).find(named));
    }
    Ok(bound)
}

impl Plan {
    pub fn new(options: &ModelOptions, feeds: &[Feed], ports: &[Port]) -> Result<Self> {
        let mut bound = bind_by_name(options, feeds, ports)?;
        let (videos, tables): (Vec<_>, Vec<_>) =
            (0..feeds.len()).partition(|&feed| is_video(&feeds[feed]));
        let table_of = |bound: &[Option<usize>], port| {
            tables
                .iter()
                .copied()
                .find(|&feed| bound[feed] == Some(port))
        };

        // Pictures go to the inputs of the highest rank that can take them.
        let open: Vec<_> = (0..ports.len())
            .filter(|&n| table_of(&bound, n).is_none() && ports[n].name != MASK)
            .collect();
        let can_take =
            |&port: &usize| !videos.is_empty() && ports[port].order(Order::Nchw).is_some();
        let rank = open
            .iter()
            .copied()
            .filter(can_take)
            .map(|port| ports[port].shape.len())
            .max();
        let (pictures, others): (Vec<_>, Vec<_>) = open
            .into_iter()
            .partition(|port| can_take(port) && Some(ports[*port].shape.len()) == rank);
        let spare: Vec<_> = tables
            .iter()
            .copied()
            .filter(|&feed| bound[feed].is_none())
            .collect();
        if let (&[port], &[feed]) = (others.as_slice(), spare.as_slice()) {
            bound[feed] = Some(port);
        }

        let mut plan = Self::for_pictures(options, feeds, (&videos, &bound), ports, &pictures)?;
        let mut bindings = Vec::new();
        for (number, port) in ports.iter().enumerate() {
            bindings.push(
                match (
                    plan.bindings.iter().find(|it| it.port.name == port.name),
                    table_of(&bound, number),
                ) {
                    (Some(pictures), _) => pictures.clone(),
                    (None, Some(feed)) => plan.bind_table(port, feed)?,
                    (None, None) if port.name == MASK && port.shape.len() == 3 => {
                        let whole = [
                            plan.rows,
                            plan.options.size.height as usize,
                            plan.options.size.width as usize,
                        ];
                        let shape = port
                            .shape
                            .iter()
                            .zip(whole)
                            .map(|(side, whole)| side.unwrap_or(whole))
                            .collect();
                        Binding {
                            port: port.clone(),
                            shape,
                            supply: Supply::Ones,
                        }
                    }
                    (None, None) => {
                        let cure = format!(
                            "add a table or video of that name, or bind one with --bind N={}",
                            port.name
                        );
                        return Err(unfit(format!("nothing feeds its input {port}; {cure}")));
                    }
                },
            );
        }
        plan.bindings = bindings;
        Ok(plan)
    }

    /// A plan with the bindings of the `pictures` among the ports.
    fn for_pictures(
        wanted: &ModelOptions,
        feeds: &[Feed],
        (videos, bound): (&[usize], &[Option<usize>]),
        ports: &[Port],
        pictures: &[usize],
    ) -> Result<Self> {
        let (options, feeds) = (
            batch_options(wanted, feeds, pictures.first().map(|&n| &ports[n]))?,
            feeds.to_vec(),
        );
        let mut plan = Self {
            options,
            feeds,
            cameras: vec![],
            bindings: vec![],
            rows: 1,
            runs: 1,
            unbatched: false,
            row_a_camera: false,
        };
        let (count, inputs) = (videos.len(), list(ports));
        let Some(first) = pictures.first().map(|&port| &ports[port]) else {
            let wanted = "[batch, 3, height, width] or [batch, height, width, 3]";
            let refusal = unfit(format!(
                "videos need an input of {wanted}, but it takes {inputs}"
            ));
            return if count == 0 { Ok(plan) } else { Err(refusal) };
        };
        if let Some((feed, name)) = wanted.bindings.iter().find(|(feed, _)| {
            videos.contains(feed) && bound[*feed].is_some_and(|port| !pictures.contains(&port))
        }) {
            return Err(unfit(format!(
                "input {feed} is a video, but {name:?} does not take pictures: it takes {inputs}"
            )));
        }
        let leading = &first.shape[..first.shape.len() - 3];
        plan.unbatched = leading.is_empty();
        plan.row_a_camera = pictures.len() == 1 && leading.len() < 2;
        plan.rows = leading
            .first()
            .map_or(1, |rows| {
                rows.unwrap_or(if plan.row_a_camera { count } else { 1 })
            })
            .max(1);
        let views = if pictures.len() == 1 && !plan.row_a_camera {
            count
        } else {
            1
        };
        plan.runs = if plan.row_a_camera {
            count.div_ceil(plan.rows)
        } else {
            1
        };
        let each = plan.rows.saturating_mul(views * plan.runs);
        options.bytes(each.saturating_mul(pictures.len()))?;
        if pictures.len() > 1 && pictures.len() != count {
            let wanted = pictures.len();
            return Err(unfit(format!(
                "it takes {wanted} pictures, as {inputs}, but the videos are {count}; name {wanted}"
            )));
        }

        let named = |port: usize| {
            videos
                .iter()
                .copied()
                .find(|&feed| bound[feed] == Some(port))
        };
        let mut unnamed = videos
            .iter()
            .copied()
            .filter(|&feed| !pictures.iter().any(|&it| named(it) == Some(feed)));
        for &port in pictures {
            let start = plan.cameras.len();
            match pictures.len() {
                1 => plan.cameras.extend(videos.iter().copied().map(Some)),
                _ => plan.cameras.push(named(port).or_else(|| unnamed.next())),
            }
            plan.cameras.resize(start + each, None);
            let shape = [&[plan.rows, views][..leading.len()], &options.shape(0)[1..]].concat();
            let cure = "leave the size, type and order to the model, and give a multi-view model one video a view";
            ports[port].check(
                Number::from(options.data_type),
                &shape,
                "the cameras give",
                cure,
            )?;
            plan.bindings.push(Binding {
                port: ports[port].clone(),
                shape,
                supply: Supply::Cameras(start),
            });
        }
        Ok(plan)
    }

    /// A port may have more axes than the feed. The first of those is the batch's, and the others have length 1.
    fn bind_table(&self, port: &Port, feed: usize) -> Result<Binding> {
        let mut own = if let Content::Tensor(shape) = &self.feeds[feed].content {
            shape.as_slice()
        } else {
            &[]
        };
        while own.len() >= port.shape.len() && own.first() == Some(&1) {
            own = &own[1..];
        }
        let extra = port.shape.len().saturating_sub(own.len());
        // A length other than the batch's is more likely a window that the user has yet to ask for.
        let rows = port
            .shape
            .first()
            .filter(|_| extra > 0)
            .map(|&rows| if rows == Some(1) { 1 } else { self.rows });
        let shape = [rows.as_slice(), &vec![1; extra.saturating_sub(1)], own].concat();
        let given_by = format!("input {feed} ({}) gives", self.feeds[feed].name);
        let cure = format!(
            "check its numeric columns, or take several rows with --sample {feed}=window:K"
        );
        port.check(port.number, &shape, &given_by, &cure)?;
        Ok(Binding {
            port: port.clone(),
            shape,
            supply: Supply::Tensor(feed),
        })
    }
}

/// What the user asks for, with the rest read from the port that takes pictures.
fn batch_options(
    wanted: &ModelOptions,
    feeds: &[Feed],
    port: Option<&Port>,
) -> Result<BatchOptions> {
    let own = feeds.iter().find_map(|feed| {
        if let Content::Video(size) = feed.content {
            Some(size)
        } else {
            None
        }
    });
    let mut options = BatchOptions::new(wanted.size.or(own).unwrap_or(Size::new(1, 1)));
    (options.fit, options.channels, options.resize) = (wanted.fit, wanted.channels, wanted.resize);
    (options.mean, options.std) = (wanted.mean, wanted.std);
    let Some(port) = port else { return Ok(options) };
    let types = [DataType::F32, DataType::F16, DataType::U8];
    let taken = types
        .into_iter()
        .find(|&data_type| Number::from(data_type) == port.number);
    let refusal = || {
        unfit(format!(
            "it takes {port}, but pictures can only be float32, float16 or uint8"
        ))
    };
    options.data_type = wanted.data_type.or(taken).ok_or_else(refusal)?;
    options.order = wanted.order.or(port.order(Order::Nchw)).unwrap_or_default();
    let at = port.shape.len()
        - if port.order(options.order) == Some(Order::Nchw) {
            2
        } else {
            3
        };
    let side = |axis: usize, own: u32| {
        port.shape[at + axis].map_or(own, |side| side.try_into().unwrap_or(u32::MAX))
    };
    options.size = wanted.size.unwrap_or(Size::new(
        side(1, options.size.width),
        side(0, options.size.height),
    ));
    Ok(options)
}
