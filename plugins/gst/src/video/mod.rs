//! GStreamer's raw video in the library's terms.

mod buffer;
mod format;
mod pixels;
pub mod stand_in;

use gst::prelude::*;

use crate::{cuda, huge_pages};

pub use buffer::VideoBuffer;
pub use format::{StreamFormat, orientation_from_tags};
pub use pixels::{COMMON_FORMATS, chroma_shift, input_formats, output_formats};

/// How many buffers of one pad are held at once: the one on show, the one after it, and one that
/// waits on the pad.
const HELD_BUFFERS: u32 = 3;
/// How many more are held if they are in CUDA memory, for kernels that may still be reading them.
const HELD_BY_KERNELS: u32 = 2;

/// Answers a sink pad's query about caps or allocation. Returns false for any other query.
pub fn answer_sink_query(pad: &gst::Pad, query: &mut gst::QueryRef) -> bool {
    // Every input is converted, so what a pad takes does not depend on the output, which may not
    // be negotiated yet.
    let readable = pad.pad_template_caps();
    match query.view_mut() {
        gst::QueryViewMut::Caps(query) => {
            let caps = match query.filter() {
                Some(filter) => {
                    filter.intersect_with_mode(&readable, gst::CapsIntersectMode::First)
                }
                None => readable,
            };
            query.set_result(&caps);
        }
        gst::QueryViewMut::AcceptCaps(query) => {
            let accepted = query.caps().can_intersect(&readable);
            query.set_result(accepted);
        }
        gst::QueryViewMut::Allocation(query) => propose_allocation(query),
        _ => return false,
    }
    true
}

/// Offers no pool, but says how many buffers upstream's must have, and that any strides will do.
fn propose_allocation(query: &mut gst::query::Allocation) {
    let (caps, _needs_pool) = query.get();
    // A source of bytes asks too, through a parser. It would take a size of 0 at its word.
    let Some(caps) = caps else {
        return;
    };
    let Ok(info) = gst_video::VideoInfo::from_caps(caps) else {
        return;
    };
    let held_buffers = if cuda::names_cuda_memory(caps) {
        HELD_BUFFERS + HELD_BY_KERNELS
    } else {
        HELD_BUFFERS
    };
    let no_maximum = 0;
    query.add_allocation_pool(
        None::<&gst::BufferPool>,
        info.size() as u32,
        held_buffers,
        no_maximum,
    );
    query.add_allocation_meta::<gst_video::VideoMeta>(None);
    huge_pages::propose(query);
}
