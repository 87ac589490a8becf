//! Buffers that share another's memory without taking it out of its pool.
//!
//! A pool throws away a buffer that comes back while its memory is shared. Keeping the original
//! alive in a meta is not enough, because GStreamer frees a buffer's metas before its memory. So
//! the sharing buffers come from a pool too, whose only job is to let go of the memory first.

use gst::glib;
use gst::prelude::*;

mod imp {
    use gst::glib;
    use gst::subclass::prelude::*;

    #[derive(Default)]
    pub struct SharingPool;

    #[glib::object_subclass]
    impl ObjectSubclass for SharingPool {
        const NAME: &'static str = "GstSyncAlignSharer";
        type Type = super::SharingPool;
        type ParentType = gst::BufferPool;
    }

    impl ObjectImpl for SharingPool {}

    impl GstObjectImpl for SharingPool {}

    impl BufferPoolImpl for SharingPool {
        fn alloc_buffer(
            &self,
            _params: Option<&gst::BufferPoolAcquireParams>,
        ) -> Result<gst::Buffer, gst::FlowError> {
            Ok(gst::Buffer::new())
        }

        fn reset_buffer(&self, buffer: &mut gst::BufferRef) {
            // The base class removes the metas, which sends the original back to its pool.
            buffer.remove_all_memory();
            self.parent_reset_buffer(buffer);
        }
    }
}

glib::wrapper! {
    pub struct SharingPool(ObjectSubclass<imp::SharingPool>) @extends gst::BufferPool, gst::Object;
}

impl SharingPool {
    pub fn new() -> Self {
        let pool: Self = glib::Object::new();
        pool.set_config(pool.config())
            .expect("a new pool takes its own configuration");
        pool.set_active(true)
            .expect("a pool that allocates no memory starts");
        pool
    }

    /// A writable buffer with the original's memory, flags and metas.
    pub fn share(&self, original: &gst::Buffer) -> gst::Buffer {
        // A plain copy shares the memory too. It only costs the original its place in its pool.
        let mut buffer = self
            .pooled_copy(original)
            .unwrap_or_else(|| original.copy());
        gst::ParentBufferMeta::add(buffer.make_mut(), original);
        buffer
    }

    fn pooled_copy(&self, original: &gst::Buffer) -> Option<gst::Buffer> {
        let everything = gst::BUFFER_COPY_METADATA | gst::BufferCopyFlags::MEMORY;
        let mut buffer = self.acquire_buffer(None).ok()?;
        original.copy_into(buffer.make_mut(), everything, ..).ok()?;
        Some(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_original_goes_back_to_its_pool_with_its_memory() {
        // Memory this large comes fresh from the system, and so is zero unless it has been kept.
        const BUFFER_BYTES: u32 = 64 << 20;
        const MARKED_BYTE: usize = 100;

        gst::init().unwrap();
        let pool = gst::BufferPool::new();
        let mut config = pool.config();
        config.set_params(None, BUFFER_BYTES, 0, 1);
        pool.set_config(config).unwrap();
        pool.set_active(true).unwrap();

        let mut original = pool.acquire_buffer(None).unwrap();
        original.make_mut().map_writable().unwrap()[MARKED_BYTE] = 7;
        let shared = SharingPool::new().share(&original);
        drop(original);
        drop(shared);

        let reused = pool.acquire_buffer(None).unwrap();
        assert_eq!(reused.map_readable().unwrap()[MARKED_BYTE], 7);
    }
}
