//! From a set to the pixels of an output buffer.

use gst_video::prelude::*;
use syncview::frame::{Canvas, Picture, PixelFormat, PlaneMut, VideoFormat, VideoFrame};
use syncview::layout::View;
use syncview::render::{Backend, Blend, Labeller, Layer, Scene};
use syncview::{Rect, Setting};

use super::inputs::{FrameSet, PadSnapshot};
use super::pad_settings::Operator;
use super::placement;
use super::renderer::AdaptingRenderer;
use super::settings::{Background, Settings};
use super::staging::Staging;
use crate::cuda::CudaLink;
use crate::errors;
use crate::pads::sink_name;
use crate::timing::to_time;
use crate::video::StreamFormat;

// The checker pattern is `compositor`'s. Its values are stored as they are, whatever the output's
// range.
const CHECKER_SIDE: usize = 8;
const CHECKER_DARK: u8 = 80;
const CHECKER_LIGHT: u8 = 160;

const OPAQUE_WHITE: [u8; 4] = [255; 4];
const TRANSPARENT: [u8; 4] = [0; 4];

fn worded(error: syncview::Error) -> String {
    errors::worded(&error, &[(Setting::Backend, "backend")])
}

/// All that decides one output picture. An *input* here is an index into the set's members.
pub struct Composition<'a> {
    pub set: &'a FrameSet,
    /// In the order of the set's members.
    pub pads: &'a [PadSnapshot],
    pub settings: &'a Settings,
    pub output: &'a StreamFormat,
    pub cuda: &'a CudaLink,
}

/// Where an input's label goes.
struct LabelPlace {
    input: usize,
    cell: Rect,
    on_the_right: bool,
}

/// The inputs' pictures in their places, with no background or labels yet.
struct Arrangement {
    scene: Scene,
    label_places: Vec<LabelPlace>,
}

impl Composition<'_> {
    fn arrange(&self, frames: &[Option<VideoFrame>]) -> Arrangement {
        match self.settings.view() {
            Some(view) => self.arrange_by_layout(&view, frames),
            None => self.arrange_by_pads(frames),
        }
    }

    /// Each input's frame, unless it is missing.
    fn map_frames(&self) -> Result<Vec<Option<VideoFrame>>, String> {
        let mut frames = Vec::with_capacity(self.set.members.len());
        for member in &self.set.members {
            let frame = member
                .matched
                .as_ref()
                .map(|matched| matched.value.frame(self.cuda));
            let frame = frame
                .transpose()
                .map_err(|cause| format!("{}: {cause}", sink_name(member.pad_number)))?;
            frames.push(frame);
        }
        Ok(frames)
    }

    fn arrange_by_layout(&self, view: &View, frames: &[Option<VideoFrame>]) -> Arrangement {
        let sizes = placement::display_sizes(self.pads);
        let tiles = view.tiles(self.output.format.size, &sizes);
        let label_places = tiles.iter().map(|tile| LabelPlace {
            input: tile.input,
            cell: tile.cell,
            on_the_right: tile.label_right,
        });
        Arrangement {
            scene: Scene::from_tiles(&tiles, |input, rect| self.layer(frames, input, rect)),
            label_places: label_places.collect(),
        }
    }

    fn arrange_by_pads(&self, frames: &[Option<VideoFrame>]) -> Arrangement {
        let mut bottom_to_top: Vec<usize> = (0..self.pads.len()).collect();
        bottom_to_top.sort_by_key(|&input| self.pads[input].settings.zorder);

        let canvas = Rect::from(self.output.format.size);
        let mut scene = Scene::default();
        let mut label_places = Vec::with_capacity(self.pads.len());
        for input in bottom_to_top {
            let pad = &self.pads[input];
            let Some(rect) = placement::picture_rect(pad, self.settings, &self.output.info) else {
                continue;
            };
            scene.layers.extend(self.layer(frames, input, rect));
            label_places.push(LabelPlace {
                input,
                cell: rect.intersect(canvas),
                on_the_right: false,
            });
        }
        Arrangement {
            scene,
            label_places,
        }
    }

    /// `None` if the input is missing or invisible.
    fn layer(&self, frames: &[Option<VideoFrame>], input: usize, rect: Rect) -> Option<Layer> {
        let settings = &self.pads[input].settings;
        if settings.alpha <= 0.0 {
            return None;
        }
        let blend = match settings.operator {
            Operator::Source => Blend::Replace,
            Operator::Over => Blend::Over,
            Operator::Add => Blend::AddAlpha,
        };
        let layer = Layer::new(frames[input].clone()?, rect);
        Some(layer.opacity(settings.alpha as f32).blend(blend))
    }
}

pub struct Painter {
    pub renderer: AdaptingRenderer,
    labeller: Labeller,
    /// The checker pattern for the last output format that needed one.
    checker: Option<VideoFrame>,
    /// `None` unless the output has a stand-in.
    staging: Option<Staging>,
}

impl Painter {
    /// `device` is the one that was asked for, if any was.
    pub fn new(backend: Backend, device: Option<usize>) -> Result<Self, String> {
        Ok(Self {
            renderer: AdaptingRenderer::new(backend, device).map_err(worded)?,
            labeller: Labeller::default(),
            checker: None,
            staging: None,
        })
    }

    pub fn paint(
        &mut self,
        composition: &Composition<'_>,
        buffer: &mut gst::BufferRef,
    ) -> Result<(), String> {
        let frames = composition.map_frames()?;
        for frame in frames.iter().flatten() {
            self.renderer.expect_frame(frame);
        }
        let Arrangement {
            mut scene,
            label_places,
        } = composition.arrange(&frames);
        self.add_background(&mut scene, composition)?;
        if composition.settings.labels {
            for place in &label_places {
                self.add_label(&mut scene, composition, place);
            }
        }

        let output = composition.output;
        if let Some(mut mapped) = composition.cuda.canvas(buffer, output)? {
            let device = mapped.device;
            let drawn = self
                .renderer
                .render_on_device(scene, mapped.canvas(), device);
            return drawn.map_err(worded);
        }
        let kept_staging = self.staging.take();
        let Some(stand_in) = &output.stand_in else {
            return self.render(scene, output, buffer);
        };
        let mut staging = match kept_staging {
            Some(staging) if staging.output == output.info => staging,
            _ => Staging::new(stand_in, &output.info, composition.settings.max_threads)?,
        };
        self.render(scene, output, staging.picture())?;
        self.staging.insert(staging).repack_into(buffer)
    }

    /// `buffer` is in the output's stand-in format, if it has one.
    fn render(
        &mut self,
        scene: Scene,
        output: &StreamFormat,
        buffer: &mut gst::BufferRef,
    ) -> Result<(), String> {
        let info = output.stand_in.as_ref().unwrap_or(&output.info);
        let mut mapped = gst_video::VideoFrameRef::from_buffer_ref_writable(buffer, info)
            .map_err(|error| error.to_string())?;
        let strides = mapped.plane_stride().to_vec();
        let planes = mapped.planes_data_mut().into_iter().zip(strides);
        let planes = planes.map(|(data, stride)| PlaneMut {
            data,
            stride: stride.max(0) as usize,
        });

        let mut canvas = Canvas::new(output.format, planes).map_err(worded)?;
        self.renderer.render(scene, &mut canvas).map_err(worded)
    }

    fn add_background(
        &mut self,
        scene: &mut Scene,
        composition: &Composition<'_>,
    ) -> Result<(), String> {
        match composition.settings.background {
            Background::Checker => {
                let output = &composition.output.format;
                let checker = self.checker_for(output).map_err(worded)?;
                scene
                    .layers
                    .insert(0, Layer::new(checker, output.size.into()));
            }
            // A new scene is black.
            Background::Black => {}
            Background::White => scene.background = OPAQUE_WHITE,
            Background::Transparent => scene.background = TRANSPARENT,
        }
        Ok(())
    }

    fn checker_for(&mut self, output: &VideoFormat) -> syncview::Result<VideoFrame> {
        let mut format = VideoFormat::new(output.size, PixelFormat::GRAY);
        // With the same range, the values reach the output unchanged.
        format.color.range = output.color.range;
        if let Some(checker) = &self.checker
            && *checker.format() == format
        {
            return Ok(checker.clone());
        }

        let checker = draw_checker(format)?;
        self.checker = Some(checker.clone());
        Ok(checker)
    }

    fn add_label(&mut self, scene: &mut Scene, composition: &Composition<'_>, place: &LabelPlace) {
        let member = &composition.set.members[place.input];
        let name = match &composition.pads[place.input].settings.label {
            Some(label) => label.clone(),
            None => sink_name(member.pad_number),
        };
        let time_and_number = member.matched.as_ref().map(|matched| {
            let time = matched.value.stream_time.unwrap_or(matched.timing.pts);
            (to_time(time), matched.index)
        });
        let status = Labeller::describe(member.state, time_and_number);

        let lines = [name.as_str(), status.as_str()];
        self.labeller
            .label(scene, place.input, lines, place.cell, place.on_the_right);
    }
}

fn draw_checker(format: VideoFormat) -> syncview::Result<VideoFrame> {
    let mut picture = Picture::new(format)?;
    let rows = picture.data_mut().chunks_mut(format.size.width as usize);
    for (y, row) in rows.enumerate() {
        for (x, value) in row.iter_mut().enumerate() {
            let is_dark = (x / CHECKER_SIDE + y / CHECKER_SIDE).is_multiple_of(2);
            *value = if is_dark { CHECKER_DARK } else { CHECKER_LIGHT };
        }
    }
    Ok(picture.into())
}
