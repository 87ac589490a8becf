//! Ordinary system memory, which Linux is asked to back with huge pages.
//!
//! An input that waits for the others fills the queue in front of it, so its decoder needs more
//! frames than it would alone. Faulting those in 4 KiB at a time costs far more than aligning them.

use gst::glib;
use gst::prelude::*;

const HUGE_PAGE_BYTES: usize = 2 << 20;

mod imp {
    use gst::glib;
    use gst::glib::translate::IntoGlibPtr;
    use gst::subclass::prelude::*;

    use super::*;

    #[derive(Default)]
    pub struct HugePageAllocator;

    #[glib::object_subclass]
    impl ObjectSubclass for HugePageAllocator {
        const NAME: &'static str = "GstSyncviewHugePageAllocator";
        type Type = super::HugePageAllocator;
        type ParentType = gst::Allocator;
    }

    impl ObjectImpl for HugePageAllocator {
        fn constructed(&self) {
            self.parent_constructed();
            let allocator = self.obj().upcast_ref::<gst::Allocator>().as_ptr();
            // SAFETY: nothing else has the object yet, and the name is static.
            unsafe { (*allocator).mem_type = c"SystemMemory".as_ptr() };
        }
    }

    impl GstObjectImpl for HugePageAllocator {}

    // SAFETY: the memory belongs to the default allocator, which also maps and frees it.
    unsafe impl AllocatorImpl for HugePageAllocator {
        unsafe fn alloc(
            &self,
            size: usize,
            params: &gst::AllocationParams,
        ) -> *mut gst::ffi::GstMemory {
            allocate(size, *params).map_or(std::ptr::null_mut(), IntoGlibPtr::into_glib_ptr)
        }
    }
}

glib::wrapper! {
    pub struct HugePageAllocator(ObjectSubclass<imp::HugePageAllocator>)
        @extends gst::Allocator, gst::Object;
}

impl Default for HugePageAllocator {
    fn default() -> Self {
        glib::Object::new()
    }
}

/// Offers the allocator for raw video in host memory, unless the query has a pool or an allocator.
pub fn propose(query: &mut gst::query::Allocation) {
    let (caps, _needs_pool) = query.get();
    let on_host = gst::Caps::new_empty_simple("video/x-raw");
    let is_host_video = caps.is_some_and(|caps| caps.is_subset(&on_host));
    let has_pool = query.allocation_pools().any(|(pool, ..)| pool.is_some());
    let has_allocator = query.allocation_params().next().is_some();
    if is_host_video && !has_pool && !has_allocator {
        let allocator = HugePageAllocator::default();
        query.add_allocation_param(Some(&allocator), gst::AllocationParams::default());
    }
}

fn allocate(size: usize, mut params: gst::AllocationParams) -> Option<gst::Memory> {
    let system = gst::Allocator::find(None)?;
    // The room that aligning leaves is never touched, unless flags ask for it to be zeroed.
    if size < HUGE_PAGE_BYTES || params.prefix() > 0 || !params.flags().is_empty() {
        return system.alloc(size, Some(&params)).ok();
    }
    params.set_align(params.align() | (HUGE_PAGE_BYTES - 1));
    let memory = system.alloc(size, Some(&params)).ok()?;

    // The rest keeps small pages, so that a frame takes no more memory than before.
    let whole_pages = size - size % HUGE_PAGE_BYTES;
    advise_huge_pages(&memory.map_readable().ok()?[..whole_pages]);
    Some(memory)
}

#[cfg(target_os = "linux")]
fn advise_huge_pages(bytes: &[u8]) {
    let start = bytes.as_ptr().cast_mut().cast();
    // SAFETY: the range is mapped, and this advice changes none of its bytes. Where it is refused,
    // the pages stay small.
    unsafe { libc::madvise(start, bytes.len(), libc::MADV_HUGEPAGE) };
}

#[cfg(not(target_os = "linux"))]
fn advise_huge_pages(_bytes: &[u8]) {}

#[cfg(test)]
mod tests {
    use super::*;

    fn proposed_for(caps: &str) -> Option<gst::Allocator> {
        gst::init().unwrap();
        let mut query = gst::query::Allocation::new(Some(&caps.parse().unwrap()), true);
        propose(&mut query);
        query.allocation_params().next()?.0
    }

    #[test]
    fn a_large_frame_is_system_memory_that_begins_at_a_huge_page() {
        let allocator = proposed_for("video/x-raw,format=I420").unwrap();
        let memory = allocator.alloc(3_110_400, None).unwrap();
        assert!(memory.is_type("SystemMemory"));
        let bytes = memory.map_readable().unwrap();
        assert_eq!(bytes.len(), 3_110_400);
        assert_eq!(bytes.as_ptr().addr() % HUGE_PAGE_BYTES, 0);
    }

    #[test]
    fn other_kinds_of_stream_are_left_alone() {
        assert_eq!(proposed_for("video/x-raw(memory:CUDAMemory)"), None);
        assert_eq!(proposed_for("video/x-h264"), None);
    }
}
