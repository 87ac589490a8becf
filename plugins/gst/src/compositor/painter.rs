//! From a set to the pixels of an output buffer.

use std::sync::Arc;

use gst_video::prelude::*;
use syncview::Rect;
use syncview::frame::{Canvas, Picture, PixelFormat, PlaneMut, VideoFormat, VideoFrame};
use syncview::render::{Backend, Blend, Labeller, Layer, Renderer, Scene};

use super::inputs::{Set, Source};
use super::pad::Operator;
use super::placement;
use super::settings::{Background, Settings};
use crate::aligner::Member;
use crate::timing::time;
use crate::video::{Input, Stream};

pub struct Painter {
    renderer: Renderer,
    labeller: Labeller,
    checker: Option<VideoFrame>,
}

impl Painter {
    pub fn new(backend: Backend) -> syncview::Result<Self> {
        Ok(Self {
            renderer: Renderer::new(backend)?,
            labeller: Labeller::default(),
            checker: None,
        })
    }

    pub fn describe(&self) -> String {
        self.renderer.describe()
    }

    /// `sources` are in the order of the set's members.
    pub fn paint(
        &mut self,
        buffer: &mut gst::BufferRef,
        output: &Stream,
        set: &Set,
        sources: &[Source],
        settings: &Settings,
    ) -> Result<(), String> {
        let scene = self.scene(output, set, sources, settings)?;
        let mut mapped = gst_video::VideoFrameRef::from_buffer_ref_writable(buffer, &output.info)
            .map_err(|error| error.to_string())?;
        let strides = mapped.plane_stride().to_vec();
        let planes = mapped
            .planes_data_mut()
            .into_iter()
            .zip(strides)
            .map(|(data, stride)| PlaneMut {
                data,
                stride: stride.max(0) as usize,
            });
        let drawn = Canvas::new(output.format, planes)
            .and_then(|mut canvas| self.renderer.render(scene, &mut canvas));
        drawn.map_err(|error| error.to_string())
    }

    fn scene(
        &mut self,
        output: &Stream,
        set: &Set,
        sources: &[Source],
        settings: &Settings,
    ) -> Result<Scene, String> {
        let frame = |member: &Member<Arc<Input>>| {
            let frame = member.taken.as_ref().map(|taken| taken.value.frame());
            frame
                .transpose()
                .map_err(|cause| format!("sink_{}: {cause}", member.pad))
        };
        let frames: Vec<_> = set.members.iter().map(frame).collect::<Result<_, _>>()?;
        let layer = |input: usize, rect: Rect| {
            let settings = &sources[input].settings;
            let blend = match settings.operator {
                Operator::Source => Blend::Replace,
                Operator::Over => Blend::Over,
                Operator::Add => Blend::AddAlpha,
            };
            let frame = frames[input].clone().filter(|_| settings.alpha > 0.0)?;
            Some(
                Layer::new(frame, rect)
                    .opacity(settings.alpha as f32)
                    .blend(blend),
            )
        };

        let whole = Rect::from(output.format.size);
        let (mut scene, cells): (_, Vec<_>) = match settings.view() {
            Some(view) => {
                let tiles = view.tiles(output.format.size, &placement::display_sizes(sources));
                (
                    Scene::from_tiles(&tiles, layer),
                    tiles
                        .iter()
                        .map(|tile| (tile.input, tile.cell, tile.label_right))
                        .collect(),
                )
            }
            None => {
                let place = |(input, source)| {
                    Some((input, placement::rect(source, settings, &output.info)?))
                };
                let mut placed: Vec<_> = sources.iter().enumerate().filter_map(place).collect();
                placed.sort_by_key(|&(input, _)| sources[input].settings.zorder);
                let mut scene = Scene::default();
                scene.layers.extend(
                    placed
                        .iter()
                        .filter_map(|&(input, rect)| layer(input, rect)),
                );
                (
                    scene,
                    placed
                        .into_iter()
                        .map(|(input, rect)| (input, rect.intersect(whole), false))
                        .collect(),
                )
            }
        };
        match settings.background {
            Background::Checker => scene
                .layers
                .insert(0, Layer::new(self.checker(&output.format)?, whole)),
            Background::Black => {}
            Background::White => scene.background = [255; 4],
            Background::Transparent => scene.background = [0; 4],
        }
        for (input, cell, on_the_right) in cells.into_iter().filter(|_| settings.labels) {
            let member = &set.members[input];
            let name = sources[input]
                .settings
                .label
                .clone()
                .unwrap_or_else(|| format!("sink_{}", member.pad));
            let frame = member.taken.as_ref().map(|taken| {
                (
                    time(taken.value.stream_time.unwrap_or(taken.timing.pts)),
                    taken.index,
                )
            });
            self.labeller.label(
                &mut scene,
                input,
                [&name, &Labeller::describe(member.state, frame)],
                cell,
                on_the_right,
            );
        }
        Ok(scene)
    }

    /// Squares of eight pixels whose stored values are 80 and 160, whatever the output's range.
    fn checker(&mut self, output: &VideoFormat) -> Result<VideoFrame, String> {
        let mut format = VideoFormat::new(output.size, PixelFormat::GRAY);
        format.color.range = output.color.range;
        if let Some(checker) = self
            .checker
            .as_ref()
            .filter(|checker| *checker.format() == format)
        {
            return Ok(checker.clone());
        }
        let mut picture = Picture::new(format).map_err(|error| error.to_string())?;
        for (y, row) in picture
            .data_mut()
            .chunks_mut(format.size.width as usize)
            .enumerate()
        {
            row.iter_mut()
                .enumerate()
                .for_each(|(x, value)| *value = if (x ^ y) & 8 == 0 { 80 } else { 160 });
        }
        Ok(self.checker.insert(picture.into()).clone())
    }
}
