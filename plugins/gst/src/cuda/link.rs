//! One element's dealings with CUDA memory.

use std::sync::Mutex;

use gst::ffi::{GST_MAP_READ, GST_MAP_WRITE, GstMapFlags};
use syncview::cuda::{Device, DeviceCanvas};
use syncview::frame::{DevicePlane, VideoFrame};
use syncview::{ErrorKind, Result};

use super::context::{CONTEXT_TYPE, SharedContext};
use super::memory::{CudaMemory, DeviceMapping};
use crate::logging::CUDA as CAT;
use crate::video::StreamFormat;
use crate::{lock, post_message};

/// A buffer's picture on the element's device.
struct DevicePicture {
    device: Device,
    planes: Vec<DevicePlane>,
    mapping: DeviceMapping,
}

/// An output buffer that can be drawn on where it lies.
pub struct MappedCanvas<'a> {
    canvas: DeviceCanvas,
    pub device: usize,
    _mapping: DeviceMapping,
    _buffer: &'a mut gst::BufferRef,
}

impl MappedCanvas<'_> {
    pub fn canvas(&mut self) -> &mut DeviceCanvas {
        &mut self.canvas
    }
}

/// What is forgotten when the element stops.
#[derive(Default)]
struct State {
    /// `None` until it is first needed.
    context: Option<Result<SharedContext>>,
    has_announced_context: bool,
    has_fallen_back: bool,
    /// A warning that waits to be posted, since buffers are mapped under the element's locks.
    warning: Option<String>,
}

/// An element's device, and that device's context once it is needed.
///
/// `device_number` is locked within `state`, and nothing else within either.
#[derive(Default)]
pub struct CudaLink {
    /// The `device` property, if it has been set.
    device_number: Mutex<Option<usize>>,
    state: Mutex<State>,
}

impl CudaLink {
    /// The device that was asked for, if any was.
    pub fn chosen_device(&self) -> Option<usize> {
        *lock(&self.device_number)
    }

    /// The device that is used.
    pub fn device(&self) -> usize {
        self.chosen_device().unwrap_or(0)
    }

    pub fn set_device(&self, number: u32) {
        let number = number as usize;
        let previous = lock(&self.device_number).replace(number);
        if previous.unwrap_or(0) != number {
            self.reset();
        }
    }

    /// Lets go of the context. Call this when the element stops.
    pub fn reset(&self) {
        *lock(&self.state) = State::default();
    }

    fn context(&self) -> Result<SharedContext> {
        let open = || {
            let number = self.device();
            gst::debug!(CAT, "opening the primary context of CUDA device {number}");
            SharedContext::open(number)
        };
        lock(&self.state).context.get_or_insert_with(open).clone()
    }

    /// Answers a query for a CUDA context. Returns false for any other query.
    ///
    /// It may come before the element has started, since neighbours ask as they start.
    pub fn answer_query(&self, element: &gst::Element, query: &mut gst::QueryRef) -> bool {
        let gst::QueryViewMut::Context(query) = query.view_mut() else {
            return false;
        };
        if query.context_type() != CONTEXT_TYPE {
            return false;
        }
        let context = match self.context() {
            Ok(context) => context.to_gst_context(),
            Err(error) => {
                gst::debug!(CAT, obj = element, "has no context to offer: {error}");
                return false;
            }
        };
        gst::debug!(CAT, obj = element, "offering its context");
        query.set_context(&context);

        // The pipeline then gives the same context to elements whose queries do not reach here.
        let was_announced = std::mem::replace(&mut lock(&self.state).has_announced_context, true);
        if !was_announced {
            let message = gst::message::HaveContext::builder(context).src(element);
            post_message(element, message.build());
        }
        true
    }

    /// A pool of the device's memory, which has yet to be configured.
    pub fn new_pool(&self) -> Result<gst::BufferPool> {
        Ok(self.context()?.new_pool())
    }

    /// A buffer as a frame on the device. `None` if it has to be mapped to host memory.
    pub fn frame(
        &self,
        buffer: &gst::Buffer,
        stream: &StreamFormat,
    ) -> Result<Option<VideoFrame>, String> {
        let Some(picture) = self.map(buffer, stream, GST_MAP_READ)? else {
            return Ok(None);
        };
        // The buffer is kept too, or its pool would have it filled again.
        let owner = (picture.mapping, buffer.clone());
        // SAFETY: `map` has checked that the planes are of this device's primary context, and has
        // waited for their writers. Nothing may write to a buffer while it is shared.
        let frame = unsafe {
            picture
                .device
                .wrap_frame(stream.format, &picture.planes, owner)
        };
        frame.map(Some).map_err(|error| error.to_string())
    }

    /// A buffer as a canvas on the device. `None` if it has to be mapped to host memory.
    pub fn canvas<'a>(
        &self,
        buffer: &'a mut gst::BufferRef,
        stream: &StreamFormat,
    ) -> Result<Option<MappedCanvas<'a>>, String> {
        let Some(picture) = self.map(buffer, stream, GST_MAP_WRITE)? else {
            return Ok(None);
        };
        // SAFETY: `map` has checked that the planes are of this device's primary context, and has
        // waited for their users. They stay borrowed and mapped until the canvas has been dropped.
        let canvas = unsafe { DeviceCanvas::new(&picture.device, stream.format, &picture.planes) };
        Ok(Some(MappedCanvas {
            canvas: canvas.map_err(|error| error.to_string())?,
            device: picture.device.number(),
            _mapping: picture.mapping,
            _buffer: buffer,
        }))
    }

    fn map(
        &self,
        buffer: &gst::BufferRef,
        stream: &StreamFormat,
        access: GstMapFlags,
    ) -> Result<Option<DevicePicture>, String> {
        let Some(memory) = CudaMemory::of(buffer) else {
            return Ok(None);
        };
        let context = match self.context() {
            Ok(context) => context,
            // There is no such device.
            Err(error) if error.kind() == ErrorKind::Usage => return Err(error.to_string()),
            Err(error) => {
                self.note_fallback(&error.to_string());
                return Ok(None);
            }
        };
        if let Some(obstacle) = obstacle(&context, &memory, buffer, stream) {
            self.note_fallback(&obstacle);
            return Ok(None);
        }

        let mapping = memory.map(access)?;
        context.wait_for(&mapping.memory)?;
        Ok(Some(DevicePicture {
            planes: mapping.planes(buffer, stream)?,
            device: context.device,
            mapping,
        }))
    }

    /// `reason` completes "since".
    fn note_fallback(&self, reason: &str) {
        let mut state = lock(&self.state);
        if !state.has_fallen_back {
            state.has_fallen_back = true;
            let warning = format!("buffers in CUDA memory go through host memory, since {reason}");
            state.warning = Some(warning);
        }
    }

    /// Tells the application, once, if buffers have had to go through host memory.
    pub fn post_warning(&self, element: &gst::Element) {
        let warning = lock(&self.state).warning.take();
        if let Some(warning) = warning {
            gst::element_warning!(element, gst::ResourceError::Settings, ("{}", warning));
        }
    }
}

/// Why the library cannot use a buffer's CUDA memory where it lies, if it cannot.
fn obstacle(
    context: &SharedContext,
    memory: &CudaMemory,
    buffer: &gst::BufferRef,
    stream: &StreamFormat,
) -> Option<String> {
    if !context.owns(memory) {
        let theirs = memory.device_number() as usize;
        let ours = context.device.number();
        return Some(if theirs == ours {
            "they are not of the device's primary context; \
             let their element take the context that this one offers"
                .to_owned()
        } else {
            format!("they are on device {theirs} and not {ours}; set device={theirs}")
        });
    }
    if buffer.n_memory() > 1 {
        return Some("each is divided into several memories".to_owned());
    }
    let format = stream.info.format();
    let is_repacked = stream.stand_in.is_some();
    is_repacked.then(|| format!("the CPU has to repack {format}; use NV12, for example"))
}
