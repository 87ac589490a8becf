//! Choosing the pool that the output's buffers come from.

use gst::prelude::*;
use gst_video::{BUFFER_POOL_OPTION_VIDEO_META, VideoBufferPool, VideoInfo, VideoMeta};

use super::CAT;
use crate::cuda::{self, CudaLink};
use crate::errors::post_stream_error;
use crate::huge_pages::HugePageAllocator;

/// Buffers that begin at a cache line can be written fastest. GStreamer takes this as a mask.
const ALIGNMENT_MASK: usize = 63;

/// Leaves a configured pool first in the query: downstream's if it takes the configuration, and
/// otherwise a plain one. CUDA memory always comes from a pool of the element's own context.
pub fn decide_allocation(
    element: &gst::Element,
    cuda: &CudaLink,
    query: &mut gst::query::Allocation,
) -> Result<(), gst::LoggableError> {
    let (Some(caps), _needs_pool) = query.get_owned() else {
        return Err(gst::loggable_error!(
            CAT,
            "the allocation query has no caps"
        ));
    };
    let offer = query.allocation_pools().next();
    let has_offer = offer.is_some();
    let (offered_pool, offered_size, min_buffers, max_buffers) = offer.unwrap_or_default();
    let size = offered_size.max(VideoInfo::from_caps(&caps)?.size() as u32);
    let takes_video_meta = query.find_allocation_meta::<VideoMeta>().is_some();

    let try_to_configure = |pool: &gst::BufferPool, mut config: gst::BufferPoolConfig| {
        config.set_params(Some(&caps), size, min_buffers, max_buffers);
        if takes_video_meta && pool.has_option(BUFFER_POOL_OPTION_VIDEO_META) {
            config.add_option(BUFFER_POOL_OPTION_VIDEO_META);
        }
        pool.set_config(config).is_ok()
    };
    let pool = match offered_pool {
        _ if cuda::names_cuda_memory(&caps) => cuda_pool(element, cuda, try_to_configure)?,
        Some(pool) if try_to_configure(&pool, pool.config()) => {
            gst::debug!(
                CAT,
                obj = element,
                "using downstream's pool {}",
                pool.name()
            );
            pool
        }
        _ => {
            gst::debug!(
                CAT,
                obj = element,
                "downstream has no pool that fits; using a plain one"
            );
            let pool: gst::BufferPool = VideoBufferPool::new().upcast();
            let mut aligned = gst::AllocationParams::default();
            aligned.set_align(ALIGNMENT_MASK);
            let config = pool.config();
            config.set_allocator(Some(&HugePageAllocator::default()), Some(&aligned));
            if !try_to_configure(&pool, config) {
                return Err(gst::loggable_error!(CAT, "no buffer pool takes {}", caps));
            }
            pool
        }
    };

    if has_offer {
        query.set_nth_allocation_pool(0, Some(&pool), size, min_buffers, max_buffers);
    } else {
        query.add_allocation_pool(Some(&pool), size, min_buffers, max_buffers);
    }
    Ok(())
}

fn cuda_pool(
    element: &gst::Element,
    cuda: &CudaLink,
    try_to_configure: impl Fn(&gst::BufferPool, gst::BufferPoolConfig) -> bool,
) -> Result<gst::BufferPool, gst::LoggableError> {
    gst::debug!(CAT, obj = element, "using a pool of CUDA memory");
    let cause = match cuda.new_pool() {
        Ok(pool) if try_to_configure(&pool, pool.config()) => return Ok(pool),
        Ok(_) => format!("CUDA device {} has no room for it", cuda.device()),
        Err(error) => error.to_string(),
    };
    let cause = format!("the output cannot be CUDA memory: {cause}");
    post_stream_error(element, &cause);
    Err(gst::loggable_error!(CAT, "{}", cause))
}
