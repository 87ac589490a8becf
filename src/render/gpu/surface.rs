//! The textures that stand for a canvas on the device, and packing them into the canvas's bytes.

use bytemuck::{Pod, Zeroable};
use wgpu::{BindingResource, BufferUsages, TextureUsages};

use super::Pass;
use super::device::{Gpu, past_limit};
use super::upload::WORD_BYTES;
use crate::frame::{Canvas, PlaneLayout, VideoFormat};
use crate::render::sampling::Grid;
use crate::{Result, Size};

const PACK_SHADER: &str = include_str!("../../../shaders/pack.wgsl");

/// The invocations across and down in one of that shader's workgroups.
const WORKGROUP_SIDE: u32 = 8;

/// Compiles the shader that packs a plane.
pub(super) fn create_pack_pipeline(gpu: &Gpu) -> wgpu::ComputePipeline {
    let descriptor = wgpu::ComputePipelineDescriptor {
        label: Some("pack"),
        layout: None,
        module: &gpu.create_shader("pack", PACK_SHADER),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    };
    gpu.device.create_compute_pipeline(&descriptor)
}

/// `Plane` of `shaders/pack.wgsl`, field for field.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct PlaneUniform {
    byte_order: [u32; 4],
    start_word: u32,
    row_words: u32,
    rows: u32,
    pixel_bytes: u32,
}

impl PlaneUniform {
    fn new(format: &VideoFormat, layout: PlaneLayout) -> Self {
        let (row_bytes, rows) = format.pixels.plane_shape(layout.plane, format.size);
        Self {
            byte_order: layout.byte_order.map(|channel| channel as u32),
            start_word: (packed_start(format, layout.plane) / WORD_BYTES) as u32,
            row_words: row_bytes.div_ceil(WORD_BYTES) as u32,
            rows: rows as u32,
            pixel_bytes: layout.step as u32,
        }
    }
}

/// One run of the shader, which packs one plane.
struct PackedPlane {
    uniform: PlaneUniform,
    bind_group: wgpu::BindGroup,
}

/// Everything on the device whose shape follows the canvas.
pub(super) struct Surface {
    pub format: VideoFormat,
    pub adds_alpha: bool,
    /// One for each grid, and then the one where alphas add up, if any do.
    pub passes: Vec<Pass>,
    /// The canvas's planes one after another, with rows padded to whole words.
    pub packed: wgpu::Buffer,
    pack_pipeline: wgpu::ComputePipeline,
    planes: Vec<PackedPlane>,
}

impl Surface {
    pub fn new(
        gpu: &Gpu,
        pack_pipeline: &wgpu::ComputePipeline,
        format: &VideoFormat,
        adds_alpha: bool,
    ) -> Result<Self> {
        let size = format.size;
        let limit = gpu.max_canvas_side();
        if size.width.max(size.height) > limit {
            return Err(past_limit(format!(
                "a {size} canvas is past the {limit} pixels a side that the GPU {} draws",
                gpu.name
            )));
        }

        let plane_count = format.pixels.planes();
        let packed_bytes = packed_start(format, plane_count) as u64;
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
        let packed = gpu.create_buffer("picture", packed_bytes, usage)?;

        let pass = |grid: Grid, adds_alpha| Pass {
            view: create_texture(gpu, grid.samples(size.into()).size()),
            grid,
            adds_alpha,
        };
        let mut passes: Vec<_> = Grid::all(format).map(|grid| pass(grid, false)).collect();
        if adds_alpha {
            passes.extend(Grid::all(format).map(|grid| pass(grid, true)));
        }
        log::debug!(
            "the GPU draws a {size} canvas of {plane_count} planes in {} passes",
            passes.len()
        );

        let mut surface = Self {
            format: *format,
            adds_alpha,
            passes,
            packed,
            pack_pipeline: pack_pipeline.clone(),
            planes: Vec::new(),
        };
        for layout in (0..plane_count).filter_map(|plane| format.pixels.plane_layout(plane)) {
            surface.add_plane(gpu, layout)?;
        }
        gpu.check()?;
        Ok(surface)
    }

    /// Sets up the packing of a plane from the textures of its grid.
    fn add_plane(&mut self, gpu: &Gpu, layout: PlaneLayout) -> Result<()> {
        let is_on_grid = |pass: &&Pass| pass.grid.channels().contains(&layout.first_component);
        let mut passes = self.passes.iter().filter(is_on_grid);
        let Some(color_pass) = passes.next() else {
            return Ok(());
        };
        let alpha_pass = passes.next().unwrap_or(color_pass);

        let uniform = PlaneUniform::new(&self.format, layout);
        let uniform_bytes = bytemuck::bytes_of(&uniform);
        let usage = BufferUsages::UNIFORM | BufferUsages::COPY_DST;
        let uniform_buffer = gpu.create_buffer("plane", uniform_bytes.len() as u64, usage)?;
        gpu.queue.write_buffer(&uniform_buffer, 0, uniform_bytes);

        let resources = [
            uniform_buffer.as_entire_binding(),
            BindingResource::TextureView(&color_pass.view),
            BindingResource::TextureView(&alpha_pass.view),
            self.packed.as_entire_binding(),
        ];
        let group_layout = self.pack_pipeline.get_bind_group_layout(0);
        self.planes.push(PackedPlane {
            uniform,
            bind_group: gpu.create_bind_group(&group_layout, &resources),
        });
        Ok(())
    }

    /// Records the commands that fill [`packed`](Self::packed) from the textures.
    pub fn record_packing(&self, encoder: &mut wgpu::CommandEncoder) {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pack_pipeline);
        for plane in &self.planes {
            let across = plane.uniform.row_words.div_ceil(WORKGROUP_SIDE);
            let down = plane.uniform.rows.div_ceil(WORKGROUP_SIDE);
            pass.set_bind_group(0, &plane.bind_group, &[]);
            pass.dispatch_workgroups(across, down, 1);
        }
    }
}

/// A texture to draw one grid on. Its floats keep rounding from adding up over the layers.
fn create_texture(gpu: &Gpu, size: Size) -> wgpu::TextureView {
    let texture = gpu.device.create_texture(&wgpu::TextureDescriptor {
        label: Some("canvas"),
        size: wgpu::Extent3d {
            width: size.width,
            height: size.height,
            depth_or_array_layers: 1,
        },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba16Float,
        usage: TextureUsages::RENDER_ATTACHMENT | TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
    });
    texture.create_view(&Default::default())
}

/// The bytes that a packed picture has before the plane of this index.
fn packed_start(format: &VideoFormat, index: usize) -> usize {
    let shapes = (0..index).map(|earlier| format.pixels.plane_shape(earlier, format.size));
    shapes
        .map(|(row_bytes, rows)| row_bytes.next_multiple_of(WORD_BYTES) * rows)
        .sum()
}

/// Copies a packed picture onto a canvas of its format, and leaves the canvas's padding alone.
pub(super) fn unpack(packed: &[u8], canvas: &mut Canvas<'_>) {
    let format = canvas.format;
    for (index, plane) in canvas.planes.iter_mut().enumerate() {
        let (row_bytes, rows) = format.pixels.plane_shape(index, format.size);
        let packed_stride = row_bytes.next_multiple_of(WORD_BYTES);
        let packed_plane = &packed[packed_start(&format, index)..][..packed_stride * rows];

        let canvas_rows = plane.data.chunks_mut(plane.stride);
        for (canvas_row, packed_row) in canvas_rows.zip(packed_plane.chunks(packed_stride)) {
            canvas_row[..row_bytes].copy_from_slice(&packed_row[..row_bytes]);
        }
    }
}
