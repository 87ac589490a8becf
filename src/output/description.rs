//! `syncview.json`, which says what the arrays of a folder are.
//!
//! It is a stored format. Fields may be added, and anything else needs a new `format`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::job::RowLayout;
use crate::batch::BatchOptions;
use crate::frame::VideoFormat;
use crate::{Frame, FrameSet, InputInfo, Session, Steps};

pub(super) const FILE_NAME: &str = "syncview.json";
const FORMAT: u32 = 1;

#[derive(Debug, Serialize)]
pub(super) struct FolderDescription {
    format: u32,
    /// By the names of their files.
    arrays: BTreeMap<String, ArrayEntry>,
    inputs: Vec<InputEntry>,
}

#[derive(Debug, Serialize)]
struct ArrayEntry {
    dtype: String,
    /// Without the first axis, which counts sets.
    row_shape: Vec<usize>,
    /// The inputs that it holds, or that a model's rows are about, in their order.
    #[serde(skip_serializing_if = "Option::is_none")]
    inputs: Option<Vec<usize>>,
    /// The model's name for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<String>,
}

#[derive(Debug, Serialize)]
struct InputEntry {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    steps: Option<Vec<i64>>,
    #[serde(flatten)]
    table: Option<TableEntry>,
    #[serde(flatten)]
    camera: Option<CameraEntry>,
}

#[derive(Debug, Serialize)]
struct TableEntry {
    columns: Vec<String>,
    labels: Vec<String>,
}

#[derive(Debug, Serialize)]
struct CameraEntry {
    /// The width and height of the upright frame.
    frame_size: [u32; 2],
    /// Those of its picture in a batch.
    size: [u32; 2],
    /// The left, top, width and height of the whole frame within that picture.
    frame_rect: [i64; 4],
    fit: String,
    order: String,
    channels: String,
    mean: [f32; 3],
    std: [f32; 3],
    /// The scale and the zero point.
    #[serde(skip_serializing_if = "Option::is_none")]
    quantization: Option<(f32, i32)>,
}

impl FolderDescription {
    /// One without arrays. `options_of` gives how a camera is batched, if it is.
    pub fn new(
        session: &Session,
        options_of: impl Fn(usize) -> Option<BatchOptions>,
        steps: &BTreeMap<usize, Steps>,
    ) -> Self {
        let entry_of = |(input, info): (usize, &InputInfo)| {
            let camera = info.video.as_ref().zip(options_of(input));
            InputEntry {
                name: crate::input::streams::without_folders(&info.path),
                steps: steps.get(&input).map(|steps| steps.as_slice().to_vec()),
                table: info.table.as_ref().map(|table| TableEntry {
                    columns: table.columns.clone(),
                    labels: table.labels.clone(),
                }),
                camera: camera.map(|(video, options)| CameraEntry::new(&video.format, &options)),
            }
        };
        Self {
            format: FORMAT,
            arrays: BTreeMap::new(),
            inputs: session.inputs().enumerate().map(entry_of).collect(),
        }
    }

    pub fn add_array(
        &mut self,
        file: &str,
        row: &RowLayout,
        inputs: Option<Vec<usize>>,
        output: Option<&str>,
    ) {
        let entry = ArrayEntry {
            dtype: row.element.numpy_name(),
            row_shape: row.shape.clone(),
            inputs,
            output: output.map(str::to_owned),
        };
        self.arrays.insert(file.to_owned(), entry);
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = serde_json::to_vec_pretty(self).expect("its keys are all strings");
        bytes.push(b'\n');
        bytes
    }
}

impl CameraEntry {
    fn new(format: &VideoFormat, options: &BatchOptions) -> Self {
        let mapping = options.mapping(format);
        let rect = mapping.rect;
        Self {
            frame_size: [mapping.source.width, mapping.source.height],
            size: [options.size.width, options.size.height],
            frame_rect: [
                rect.x.into(),
                rect.y.into(),
                rect.width.into(),
                rect.height.into(),
            ],
            fit: options.fit.to_string(),
            order: options.order.to_string(),
            channels: options.channels.to_string(),
            mean: options.mean,
            std: options.std,
            quantization: options.quantization.map(|it| (it.scale, it.zero_point)),
        }
    }
}

/// The names of the arrays that a stored description lists; none if it cannot be read.
pub(super) fn arrays_listed_in(path: &Path) -> Vec<String> {
    #[derive(Deserialize)]
    struct Stored {
        arrays: BTreeMap<String, serde::de::IgnoredAny>,
    }

    let bytes = std::fs::read(path).unwrap_or_default();
    let stored = serde_json::from_slice::<Stored>(&bytes);
    stored.map_or(Vec::new(), |stored| stored.arrays.into_keys().collect())
}

/// Warns once of each camera whose frames cease to have the size that the description gives.
#[derive(Debug)]
pub(super) struct SizeWatch {
    /// For each input, the format that is described, until it has been warned of.
    described: Vec<Option<VideoFormat>>,
}

impl SizeWatch {
    pub fn new(session: &Session) -> Self {
        let videos = session.inputs().map(|info| info.video.as_ref());
        Self {
            described: videos.map(|video| Some(video?.format)).collect(),
        }
    }

    pub fn check(&mut self, set: &FrameSet) {
        let sizes_of = |format: &VideoFormat| (format.upright_size(), format.display_size());
        for (input, slot) in set.slots.iter().enumerate() {
            let Some(frame) = slot.value().and_then(Frame::video) else {
                continue;
            };
            let differs = |format: &mut VideoFormat| sizes_of(format) != sizes_of(frame.format());
            if self.described[input].take_if(differs).is_some() {
                log::warn!(
                    "input {input} is {} from set {} on, so the place that {FILE_NAME} gives for \
                     its frames holds only before that",
                    frame.format().upright_size(),
                    set.number
                );
            }
        }
    }
}
