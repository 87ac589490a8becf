//! What one pad of the packer carries.

use std::sync::Arc;

use syncview::Size;
use syncview::frame::{Orientation, VideoFrame};

use super::caps::{self, Tensor};
use crate::video::{self, Input, Stream};

/// One camera or tensor of a set, with its picture or numbers unless it is missing.
pub enum Part {
    Camera(Size, Option<VideoFrame>),
    Tensor(Tensor, Option<gst::Memory>),
}

enum Kind {
    Video(Arc<Stream>),
    Tensors(Vec<Tensor>),
}

/// A pad's events as far as its buffers have got. Its own `current_caps` would run ahead of those.
#[derive(Default)]
pub struct Carried {
    pub caps: Option<gst::Caps>,
    orientation: Orientation,
    /// Worked out from the two above when it is first needed.
    kind: Option<Kind>,
}

impl Carried {
    pub fn note(&mut self, event: &gst::Event) {
        match event.view() {
            gst::EventView::StreamStart(_) => self.orientation = Orientation::Upright,
            gst::EventView::Caps(caps) => self.caps = Some(caps.caps_owned()),
            gst::EventView::Tag(tags) => match tags.tag().get::<gst::tags::ImageOrientation>() {
                Some(tag) => self.orientation = video::orientation(tag.get()),
                None => return,
            },
            _ => return,
        }
        self.kind = None;
    }

    fn read_caps(&self) -> Result<Kind, &'static str> {
        let caps = self
            .caps
            .as_ref()
            .ok_or("it ended without ever having caps")?;
        if let Some(fields) = caps
            .structure(0)
            .filter(|fields| fields.has_name("other/tensors"))
        {
            return caps::parse(fields)
                .map(Kind::Tensors)
                .ok_or("its caps lack usable dimensions and types");
        }
        let info = gst_video::VideoInfo::from_caps(caps).or(Err("its caps cannot be read"))?;
        let mut format = video::format(&info).ok_or("its format cannot be read")?;
        format.orientation = self.orientation;
        Ok(Kind::Video(Arc::new(Stream { info, format })))
    }

    /// What a buffer holds; `None` stands for a missing one.
    pub fn parts(&mut self, buffer: Option<&gst::Buffer>) -> Result<Vec<Part>, String> {
        let kind = self.kind.take().map_or_else(|| self.read_caps(), Ok)?;
        let tensors = match self.kind.insert(kind) {
            Kind::Tensors(tensors) => tensors,
            Kind::Video(stream) => {
                let frame =
                    buffer.map(|buffer| Input::new(buffer.clone(), stream.clone(), None).frame());
                return Ok(vec![Part::Camera(
                    stream.format.display_size(),
                    frame.transpose()?,
                )]);
            }
        };
        let (needed, mut end) = (tensors.iter().map(|tensor| tensor.bytes).sum::<usize>(), 0);
        if let Some(size) = buffer
            .map(|buffer| buffer.size())
            .filter(|&size| size != needed)
        {
            return Err(format!(
                "a buffer has {size} bytes where its caps call for {needed}"
            ));
        }
        let part = |tensor: &Tensor| {
            end += tensor.bytes;
            let own = |buffer: &gst::Buffer| {
                buffer.copy_region(gst::BufferCopyFlags::MEMORY, end - tensor.bytes..end)
            };
            Part::Tensor(
                tensor.clone(),
                buffer.and_then(|buffer| own(buffer).ok()?.all_memory()),
            )
        };
        Ok(tensors.iter().map(part).collect())
    }
}
