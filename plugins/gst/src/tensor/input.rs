//! Splitting the buffers of one of the packer's pads into pictures and tensors.

use std::sync::Arc;

use syncview::Size;
use syncview::frame::{Orientation, PixelFormat, VideoFrame};

use super::caps::{self, TensorInfo};
use crate::cuda::{self, CudaLink};
use crate::timing;
use crate::video::{self, StreamFormat, VideoBuffer};

/// One picture or tensor of a set. A pad gives one picture, or as many tensors as its caps list.
pub struct SetPart {
    pub pad_number: u32,
    pub content: PartContent,
}

/// The frame or the memory is `None` where the input is missing from the set.
pub enum PartContent {
    Video {
        display_size: Size,
        pixels: PixelFormat,
        frame: Option<VideoFrame>,
        /// Whether the pad's frames are on the device, even if this one is missing.
        is_on_device: bool,
    },
    Tensor {
        info: TensorInfo,
        memory: Option<gst::Memory>,
    },
}

enum BufferFormat {
    Video(Arc<StreamFormat>),
    Tensors(Vec<TensorInfo>),
}

/// What a pad's events have said, as far as its buffers have been taken.
///
/// The pad's own `current_caps` would run ahead of the buffers that are queued on it.
#[derive(Default)]
pub struct PackerInput {
    caps: Option<gst::Caps>,
    orientation: Orientation,
    /// Worked out from the two above when it is first needed.
    format: Option<BufferFormat>,
    /// Whether the last frame was on the device. Until there is one, the caps are believed.
    is_on_device: bool,
}

impl PackerInput {
    pub fn handle_event(&mut self, event: &gst::Event) {
        match event.view() {
            // One stream's orientation does not pass to the next.
            gst::EventView::StreamStart(_) => self.orientation = Orientation::Upright,
            gst::EventView::Caps(caps) => {
                self.is_on_device = cuda::names_cuda_memory(caps.caps());
                self.caps = Some(caps.caps_owned());
            }
            gst::EventView::Tag(tags) => match video::orientation_from_tags(tags.tag()) {
                Some(orientation) => self.orientation = orientation,
                None => return,
            },
            _ => return,
        }
        self.format = None;
    }

    pub fn framerate(&self) -> Option<gst::Fraction> {
        timing::framerate(self.caps.as_ref()?)
    }

    /// What a buffer holds. `None` stands for an input that is missing from the set.
    pub fn split(
        &mut self,
        buffer: Option<&gst::Buffer>,
        cuda: &CudaLink,
    ) -> Result<Vec<PartContent>, String> {
        let format = match self.format.take() {
            Some(format) => format,
            None => self.read_caps()?,
        };
        match self.format.insert(format) {
            BufferFormat::Video(format) => {
                let format = format.clone();
                Ok(vec![self.map_picture(format, buffer, cuda)?])
            }
            BufferFormat::Tensors(tensors) => split_tensors(tensors, buffer),
        }
    }

    fn map_picture(
        &mut self,
        format: Arc<StreamFormat>,
        buffer: Option<&gst::Buffer>,
        cuda: &CudaLink,
    ) -> Result<PartContent, String> {
        let display_size = format.format.display_size();
        let pixels = format.format.pixels;
        let frame = match buffer {
            Some(buffer) => Some(VideoBuffer::new(buffer.clone(), format, None).frame(cuda)?),
            None => None,
        };
        if let Some(frame) = &frame {
            self.is_on_device = frame.device().is_some();
        }
        Ok(PartContent::Video {
            display_size,
            pixels,
            frame,
            is_on_device: self.is_on_device,
        })
    }

    fn read_caps(&self) -> Result<BufferFormat, &'static str> {
        let Some(caps) = &self.caps else {
            return Err("it ended without ever having caps");
        };
        if let Some(fields) = caps.structure(0)
            && fields.has_name(caps::MEDIA_TYPE)
        {
            let tensors =
                caps::parse_tensors(fields).ok_or("its caps lack usable dimensions and types")?;
            return Ok(BufferFormat::Tensors(tensors));
        }

        let info = gst_video::VideoInfo::from_caps(caps).or(Err("its caps cannot be read"))?;
        let format =
            StreamFormat::new(info, self.orientation).ok_or("its format cannot be read")?;
        Ok(BufferFormat::Video(Arc::new(format)))
    }
}

fn split_tensors(
    tensors: &[TensorInfo],
    buffer: Option<&gst::Buffer>,
) -> Result<Vec<PartContent>, String> {
    let needed: usize = tensors.iter().map(|info| info.byte_count).sum();
    if let Some(size) = buffer.map(|buffer| buffer.size())
        && size != needed
    {
        return Err(format!(
            "a buffer has {size} bytes where its caps call for {needed}"
        ));
    }

    // The tensors follow each other, however the buffer is divided into memories.
    let mut parts = Vec::with_capacity(tensors.len());
    let mut start = 0;
    for info in tensors {
        let end = start + info.byte_count;
        parts.push(PartContent::Tensor {
            info: info.clone(),
            memory: buffer.and_then(|buffer| share_bytes(buffer, start..end)),
        });
        start = end;
    }
    Ok(parts)
}

/// Some bytes of a buffer as one memory. They are copied only if they span several.
fn share_bytes(buffer: &gst::Buffer, range: std::ops::Range<usize>) -> Option<gst::Memory> {
    let region = buffer
        .copy_region(gst::BufferCopyFlags::MEMORY, range)
        .ok()?;
    region.all_memory()
}
