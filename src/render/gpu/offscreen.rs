//! Drawing for memory: the GPU writes the canvas's own bytes, which are read back while later scenes are drawn.

use std::collections::VecDeque;
use std::time::Duration;

use wgpu::{BindingResource, BufferUsages, TextureUsages};

use super::device::{Gpu, failure};
use super::{GpuRenderer, Pass};
use crate::Result;
use crate::frame::{Canvas, VideoFormat};
use crate::render::sampling::Grid;
use crate::render::{Blend, Scene};

/// How long one scene may take before the device counts as hung.
const PATIENCE: Duration = Duration::from_secs(120);

/// One plane of the packed picture. Rows are padded to whole words.
struct PackedPlane {
    group: wgpu::BindGroup,
    words: u32,
    rows: u32,
}

/// Everything whose shape follows the canvas.
struct Surface {
    format: VideoFormat,
    adds_alpha: bool,
    /// One for each grid, then the one where alphas add up, if any do.
    passes: Vec<Pass>,
    planes: Vec<PackedPlane>,
    packed: wgpu::Buffer,
}

pub(in crate::render) struct Offscreen {
    renderer: GpuRenderer,
    pack: wgpu::ComputePipeline,
    surface: Option<Surface>,
    in_flight: VecDeque<(wgpu::Buffer, wgpu::SubmissionIndex)>,
    idle: Vec<wgpu::Buffer>,
}

impl Offscreen {
    pub fn open(adapter: wgpu::Adapter) -> Result<Self> {
        let renderer = GpuRenderer::new(&adapter)?;
        let pack = renderer
            .device()
            .create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some("pack"),
                layout: None,
                module: &renderer
                    .gpu
                    .shader("pack", include_str!("../../../shaders/pack.wgsl")),
                entry_point: None,
                compilation_options: Default::default(),
                cache: None,
            });
        renderer.check()?;
        Ok(Self {
            renderer,
            pack,
            surface: None,
            in_flight: VecDeque::new(),
            idle: Vec::new(),
        })
    }

    pub fn name(&self) -> &str {
        &self.renderer.gpu.name
    }

    pub fn submit(&mut self, scene: &Scene, format: &VideoFormat) -> Result<()> {
        let adds_alpha = format.pixels.has_alpha()
            && scene
                .layers
                .iter()
                .any(|layer| layer.blend == Blend::AddAlpha);
        let surface = match self.surface.take() {
            Some(surface) if (&surface.format, surface.adds_alpha) == (format, adds_alpha) => {
                surface
            }
            _ => Surface::new(&self.renderer.gpu, &self.pack, format, adds_alpha)?,
        };
        let surface = self.surface.insert(surface);
        let mut commands = self.renderer.record(scene, format, &surface.passes)?;

        let mut packing = commands.drawing.begin_compute_pass(&Default::default());
        packing.set_pipeline(&self.pack);
        for plane in &surface.planes {
            packing.set_bind_group(0, &plane.group, &[]);
            packing.dispatch_workgroups(plane.words.div_ceil(8), plane.rows.div_ceil(8), 1);
        }
        drop(packing);
        let size = surface.packed.size();
        self.idle.retain(|buffer| buffer.size() == size);
        let readback = match self.idle.pop() {
            Some(buffer) => buffer,
            None => self.renderer.gpu.buffer(
                "picture",
                size,
                BufferUsages::MAP_READ | BufferUsages::COPY_DST,
            )?,
        };
        commands
            .drawing
            .copy_buffer_to_buffer(&surface.packed, 0, &readback, 0, size);
        let submission = self.renderer.submit(commands)?;
        // A failed mapping shows when the bytes are asked for.
        readback.map_async(wgpu::MapMode::Read, .., drop);
        self.in_flight.push_back((readback, submission));
        Ok(())
    }

    pub fn receive(&mut self, canvas: &mut Canvas<'_>) -> Result<()> {
        let gpu = &self.renderer.gpu;
        let (readback, submission) = self
            .in_flight
            .pop_front()
            .ok_or_else(|| failure("no scene was submitted"))?;
        let wait = wgpu::PollType::Wait {
            submission_index: Some(submission),
            timeout: Some(PATIENCE),
        };
        gpu.device.poll(wait).map_err(|error| gpu.failed(error))?;
        gpu.check()?;
        let mapped = readback
            .get_mapped_range(..)
            .map_err(|error| gpu.failed(error))?;
        let mut rest = &mapped[..];
        for (index, plane) in canvas.planes.iter_mut().enumerate() {
            let (bytes, rows) = canvas.format.pixels.plane_shape(index, canvas.format.size);
            let packed;
            (packed, rest) = rest.split_at(bytes.next_multiple_of(4) * rows);
            for (to, from) in plane
                .data
                .chunks_mut(plane.stride)
                .zip(packed.chunks(bytes.next_multiple_of(4)))
            {
                to[..bytes].copy_from_slice(&from[..bytes]);
            }
        }
        drop(mapped);
        readback.unmap();
        self.idle.push(readback);
        Ok(())
    }
}

impl Surface {
    fn new(
        gpu: &Gpu,
        pack: &wgpu::ComputePipeline,
        format: &VideoFormat,
        adds_alpha: bool,
    ) -> Result<Self> {
        let (size, limit) = (format.size, gpu.device.limits().max_texture_dimension_2d);
        if size.width.max(size.height) > limit {
            return Err(failure(format!(
                "a {size} canvas is past the {limit} pixels a side that the GPU {} draws; use the cpu back end",
                gpu.name
            )));
        }
        let shapes =
            (0..format.pixels.planes()).map(|plane| format.pixels.plane_shape(plane, size));
        let shapes: Vec<_> = shapes
            .map(|(bytes, rows)| (bytes.div_ceil(4) as u32, rows as u32))
            .collect();
        let bytes = shapes
            .iter()
            .map(|&(words, rows)| 4 * u64::from(words) * u64::from(rows))
            .sum();
        let packed = gpu.buffer(
            "picture",
            bytes,
            BufferUsages::STORAGE | BufferUsages::COPY_SRC,
        )?;

        let pass = |grid: Grid, adds_alpha| {
            let samples = grid.samples(size.into());
            let texture = gpu.device.create_texture(&wgpu::TextureDescriptor {
                label: Some("canvas"),
                size: wgpu::Extent3d {
                    width: samples.width,
                    height: samples.height,
                    depth_or_array_layers: 1,
                },
                mip_level_count: 1,
                sample_count: 1,
                dimension: wgpu::TextureDimension::D2,
                format: wgpu::TextureFormat::Rgba16Float,
                usage: TextureUsages::RENDER_ATTACHMENT | TextureUsages::TEXTURE_BINDING,
                view_formats: &[],
            });
            Pass {
                grid,
                view: texture.create_view(&Default::default()),
                adds_alpha,
            }
        };
        let mut passes: Vec<_> = Grid::all(format).map(|grid| pass(grid, false)).collect();
        passes.extend(
            Grid::all(format)
                .filter(|_| adds_alpha)
                .map(|grid| pass(grid, true)),
        );

        let (mut planes, mut start) = (Vec::new(), 0);
        for (plane, (words, rows)) in shapes.into_iter().enumerate() {
            let Some((first, order)) = format.pixels.byte_order(plane) else {
                continue;
            };
            let step = format.pixels.components[first].map_or(1, |component| component.step.into());
            let fields = [
                order.map(|channel| channel as u32),
                [start, words, rows, step],
            ];
            let uniform = gpu.buffer(
                "plane",
                size_of_val(&fields) as u64,
                BufferUsages::UNIFORM | BufferUsages::COPY_DST,
            )?;
            gpu.queue
                .write_buffer(&uniform, 0, bytemuck::cast_slice(&fields));
            let mut views = passes
                .iter()
                .filter(|pass| pass.grid.channels.contains(&first))
                .map(|pass| &pass.view);
            let Some(colors) = views.next() else { continue };
            let [colors, alphas] =
                [colors, views.next().unwrap_or(colors)].map(BindingResource::TextureView);
            let resources = [
                uniform.as_entire_binding(),
                colors,
                alphas,
                packed.as_entire_binding(),
            ];
            planes.push(PackedPlane {
                group: gpu.bind(&pack.get_bind_group_layout(0), &resources),
                words,
                rows,
            });
            start += words * rows;
        }
        gpu.check().map(|()| Self {
            format: *format,
            adds_alpha,
            passes,
            planes,
            packed,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame::{Picture, PixelFormat};
    use crate::render::Layer;
    use crate::{ErrorKind, Size};

    fn picture() -> Picture {
        Picture::new(VideoFormat::new(Size::new(64, 48), PixelFormat::I420)).unwrap()
    }

    fn scene() -> Scene {
        let layer = Layer::new(picture().into(), Size::new(64, 48).into());
        Scene {
            layers: vec![layer],
            ..Scene::default()
        }
    }

    fn open() -> Offscreen {
        Offscreen::open(super::super::any_adapter().unwrap()).unwrap()
    }

    #[test]
    fn a_lost_device_is_an_error_whenever_it_happens() {
        for submitted in 0..3 {
            let (mut gpu, mut canvas) = (open(), picture());
            (0..submitted).for_each(|_| gpu.submit(&scene(), canvas.format()).unwrap());
            gpu.renderer.device().destroy();
            let error = gpu
                .submit(&scene(), canvas.format())
                .and_then(|()| gpu.receive(&mut canvas.canvas()))
                .unwrap_err();
            assert!(
                error.kind() == ErrorKind::Gpu && error.to_string().contains("cpu back end"),
                "{error}"
            );
            assert!(gpu.receive(&mut canvas.canvas()).is_err());
        }
    }

    #[test]
    fn steady_drawing_makes_no_new_buffers() {
        let (mut gpu, mut canvas) = (open(), picture());
        let mut seen = Vec::new();
        for _ in 0..20 {
            let scene = scene();
            gpu.submit(&scene, canvas.format()).unwrap();
            let upload = gpu
                .renderer
                .uploads
                .find(&scene.layers[0].source.frame)
                .unwrap()
                .group
                .clone();
            seen.push((
                upload,
                gpu.in_flight[0].0.clone(),
                gpu.surface.as_ref().unwrap().packed.clone(),
            ));
            gpu.receive(&mut canvas.canvas()).unwrap();
        }
        assert!(seen.iter().all(|buffers| *buffers == seen[0]));
    }
}
