//! Which inputs make which features, and whether those are a dataset's.

use serde_json::{Value, json};

use super::columns::{Column, Values};
use crate::error::shown;
use crate::frame::PixelFormat;
use crate::input::lerobot::info::{BOOKKEEPING, Info};
use crate::{Error, InputInfo, Rate, Result, Session, Setting, Size};

const VIDEO: &str = "video";
/// Besides the bookkeeping, LeRobot's samples have this key already.
const RESERVED_KEY: &str = "task";

/// A feature that is to be written.
pub(super) struct Planned {
    pub key: String,
    pub inputs: Vec<usize>,
    data_type: String,
    shape: Vec<usize>,
    /// Of its numbers, if each has one.
    names: Vec<String>,
    /// Where each of the dataset's numbers is in a row of the inputs, if their orders differ.
    order: Option<Vec<usize>>,
}

pub(super) fn plan(
    session: &Session,
    keys: &[(usize, String)],
    size: Option<Size>,
) -> Result<Vec<Planned>> {
    let inputs = Vec::from_iter(session.inputs());
    let mut keys = keys.to_vec();
    for (input, info) in inputs.iter().enumerate() {
        info.check_has_numbers()
            .map_err(|it| it.with_input(input))?;
        if keys.iter().all(|&(named, _)| named != input) {
            let key = match info.video {
                Some(_) => format!("observation.images.camera{input}"),
                None => "observation.state".to_owned(),
            };
            log::info!("input {input} is given no feature, so it is in {key}");
            keys.push((input, key));
        }
    }

    let mut features: Vec<Planned> = Vec::new();
    for (input, key) in keys {
        let Some(info) = inputs.get(input) else {
            return Err(refusal(format!("there is no input {input} for {key}")));
        };
        check_key(&key)?;
        let feature = Planned::of(session, input, info, key, size)?;
        match features.iter_mut().find(|it| it.key == feature.key) {
            Some(earlier) => earlier.join(feature)?,
            None => features.push(feature),
        }
    }
    Ok(features)
}

fn refusal(cause: String) -> Error {
    Error::usage(cause).with_cure("name the features with {}", &[Setting::Feature])
}

fn check_key(key: &str) -> Result<()> {
    if BOOKKEEPING.contains(&key) || key == RESERVED_KEY {
        return Err(refusal(format!("every dataset has its own {key}")));
    }
    // A camera's key is also the name of a folder.
    if key.is_empty() || key.starts_with('.') || key.contains(['/', '\\']) {
        let rule = "it must not be empty, begin with a dot or have a slash";
        return Err(refusal(format!("{key:?} cannot be a feature: {rule}")));
    }
    Ok(())
}

fn warn_of_depth(info: &InputInfo, pixels: PixelFormat) {
    if pixels.is_depth() {
        log::warn!(
            "{} is depth, whose values are lost in a dataset's 8-bit video; keep them beside it, \
             as tensors whose channels are \"depth\"",
            shown(&info.path)
        );
    }
}

impl Planned {
    fn of(
        session: &Session,
        input: usize,
        info: &InputInfo,
        key: String,
        size: Option<Size>,
    ) -> Result<Self> {
        let mut feature = Self {
            key,
            inputs: vec![input],
            data_type: "float32".to_owned(),
            shape: session.tensor_shape(input).unwrap_or_default(),
            names: Vec::new(),
            order: None,
        };
        if let Some(video) = &info.video {
            warn_of_depth(info, video.format.pixels);
            // H.264 takes only even sides.
            let size = size.unwrap_or(video.format.display_size());
            let [height, width] = [size.height, size.width].map(|it| it.next_multiple_of(2));
            feature.shape = vec![height as usize, width as usize, 3];
            feature.data_type = VIDEO.to_owned();
            return Ok(feature);
        }

        if feature.shape.contains(&0) {
            let error = Error::usage("has no numbers to make a feature of; leave it out");
            return Err(error.with_path(&info.path).with_input(input));
        }
        if feature.shape.is_empty() {
            feature.shape = vec![1];
        }
        if let Some(table) = &info.table
            && feature.shape == [table.columns.len()]
        {
            feature.names = match table.columns_by_joint.is_empty() {
                true => table.columns.clone(),
                false => table.columns_by_joint.clone(),
            };
        }
        Ok(feature)
    }

    fn join(&mut self, other: Self) -> Result<()> {
        let (&[own_count], &[other_count]) = (&self.shape[..], &other.shape[..]) else {
            let key = &self.key;
            return Err(refusal(format!(
                "several inputs are {key}, but only plain rows of numbers can be joined"
            )));
        };
        self.shape = vec![own_count + other_count];
        self.inputs.extend(other.inputs);
        self.names.extend(other.names);
        if self.shape != [self.names.len()] {
            self.names.clear();
        }
        Ok(())
    }

    /// Set for a camera.
    pub fn size(&self) -> Option<Size> {
        let is_video = self.data_type == VIDEO;
        is_video.then(|| Size::new(self.shape[1] as u32, self.shape[0] as u32))
    }

    /// Its entry in `info.json`.
    pub fn description(&self, fps: &Value) -> Value {
        let names = Some(&self.names).filter(|names| !names.is_empty());
        let mut json = json!({"dtype": self.data_type, "shape": self.shape, "names": names});
        if let Some(size) = self.size() {
            json["names"] = json!(["height", "width", "channels"]);
            json["info"] = json!({
                "video.height": size.height,
                "video.width": size.width,
                "video.codec": "h264",
                "video.pix_fmt": "yuv420p",
                "video.is_depth_map": false,
                "video.fps": fps,
                "video.channels": 3,
                "has_audio": false,
            });
        }
        json
    }

    /// Puts its numbers in the order of a dataset's `names`, if they are the same ones. Fails if
    /// only some are, and one of those is in another place. The error goes on from the dataset.
    fn follow_names(&mut self, names: &[String]) -> Result<(), String> {
        if names.len() != self.names.len() || names == self.names {
            return Ok(());
        }
        let key = &self.key;
        let [own, listed] = [&self.names[..], names].map(|names| names.join(", "));
        // Joined tables may repeat a name, so each column is taken only once.
        let mut unused = Vec::from_iter(self.names.iter().map(Some));
        let take = |name: &String| {
            let place = unused.iter().position(|&own| own == Some(name))?;
            unused[place] = None;
            Some(place)
        };
        self.order = names.iter().map(take).collect();
        if self.order.is_some() {
            log::info!("the columns of {key} are put in the dataset's order: {listed}");
            return Ok(());
        }
        let is_moved = |(own, listed): (&String, &String)| own != listed && names.contains(own);
        if self.names.iter().zip(names).any(is_moved) {
            return Err(format!("has {key} with the columns {listed}, not {own}"));
        }
        log::warn!(
            "{key} has the columns {own}, but the dataset calls them {listed}; check their order"
        );
        Ok(())
    }

    pub fn column(self, mut numbers: Vec<f64>) -> Column {
        if let Some(order) = &self.order {
            let rows = numbers.chunks_exact(order.len());
            let reordered = rows.flat_map(|row| order.iter().map(|&place| row[place]));
            numbers = reordered.collect();
        }
        let unfit = numbers.iter().filter(|it| !it.is_finite()).count();
        if unfit > 0 {
            let key = &self.key;
            log::warn!("{key} has {unfit} empty or infinite values, which its statistics omit");
        }
        // LeRobot stores a single number without a list around it.
        let shape = if self.shape == [1] {
            &[]
        } else {
            &self.shape[..]
        };
        Column::new(&self.key, shape, Values::of_type(&self.data_type, numbers))
    }
}

/// Fails unless a dataset has just these features at this rate. They then take its types.
pub(super) fn fit_to(dataset: &Info, rate: Rate, features: &mut [Planned]) -> Result<()> {
    let unlike = |cause: String| Error::usage(cause).with_path(&dataset.root);
    if (dataset.rate.as_f64() / rate.as_f64() - 1.0).abs() > 1e-9 {
        let cause = format!("has {} rows a second, not {rate}", dataset.rate);
        return Err(unlike(cause).with_cure("give its rate with {}", &[Setting::Rate]));
    }

    let listed = dataset.features.iter();
    let listed = Vec::from_iter(listed.filter(|it| !BOOKKEEPING.contains(&it.key.as_str())));
    features.sort_by(|one, other| one.key.cmp(&other.key));
    let listed_keys = Vec::from_iter(listed.iter().map(|it| it.key.as_str())).join(", ");
    let own_keys = Vec::from_iter(features.iter().map(|it| it.key.as_str())).join(", ");
    if listed_keys != own_keys {
        let cause = format!("has the features {listed_keys}, not {own_keys}");
        return Err(unlike(cause).with_cure("give the same with {}", &[Setting::Feature]));
    }

    for (feature, listed) in features.iter_mut().zip(listed) {
        let key = &feature.key;
        let is_camera = feature.size().is_some();
        let can_write = match is_camera {
            true => listed.is_video(),
            false => Values::TYPES.contains(&listed.data_type.as_str()),
        };
        if !can_write {
            return Err(unlike(format!(
                "has {key} as {}, which cannot be made of this input; write a new dataset",
                listed.data_type
            )));
        }

        let mut shape = listed.shape.clone();
        if is_camera && shape.first() == Some(&3) {
            shape.rotate_left(1);
        }
        if shape != feature.shape {
            let error = unlike(format!(
                "has {key} of shape {shape:?}, not {:?}",
                feature.shape
            ));
            return Err(match is_camera {
                true => error.with_cure("give its width and height with {}", &[Setting::Size]),
                false => error.with_cure("choose as many columns with {}", &[Setting::Columns]),
            });
        }
        feature.follow_names(&listed.names).map_err(|cause| {
            unlike(cause).with_cure("choose those, in its order, with {}", &[Setting::Columns])
        })?;
        feature.data_type = listed.data_type.clone();
    }
    Ok(())
}
