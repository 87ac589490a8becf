//! Buffers that share another's memory without taking it out of its pool.
//!
//! A pool throws away a buffer that comes back while its memory is shared. Keeping the original alive in a meta is not
//! enough, because GStreamer frees a buffer's metas before its memory. So the sharing buffers come from a pool too, whose
//! only job is to let go of the memory first.

use gst::glib;
use gst::prelude::*;

mod imp {
    use gst::glib;
    use gst::subclass::prelude::*;

    #[derive(Default)]
    pub struct Sharer;

    #[glib::object_subclass]
    impl ObjectSubclass for Sharer {
        const NAME: &'static str = "GstSyncAlignSharer";
        type Type = super::Sharer;
        type ParentType = gst::BufferPool;
    }

    impl ObjectImpl for Sharer {}

    impl GstObjectImpl for Sharer {}

    impl BufferPoolImpl for Sharer {
        fn alloc_buffer(
            &self,
            _: Option<&gst::BufferPoolAcquireParams>,
        ) -> Result<gst::Buffer, gst::FlowError> {
            Ok(gst::Buffer::new())
        }

        fn reset_buffer(&self, buffer: &mut gst::BufferRef) {
            buffer.remove_all_memory();
            self.parent_reset_buffer(buffer);
        }
    }
}

glib::wrapper! {
    pub struct Sharer(ObjectSubclass<imp::Sharer>) @extends gst::BufferPool, gst::Object;
}

impl Sharer {
    pub fn new() -> Self {
        let this: Self = glib::Object::new();
        this.set_config(this.config())
            .and_then(|()| this.set_active(true))
            .expect("a new pool with no memory starts");
        this
    }

    /// A writable buffer with the original's memory, flags and metas.
    pub fn share(&self, original: &gst::Buffer) -> gst::Buffer {
        let everything = gst::BUFFER_COPY_METADATA | gst::BufferCopyFlags::MEMORY;
        let pooled = self.acquire_buffer(None).ok();
        let pooled = pooled.and_then(|mut buffer| {
            original
                .copy_into(buffer.make_mut(), everything, ..)
                .ok()
                .map(|()| buffer)
        });
        let mut buffer = pooled.unwrap_or_else(|| original.copy());
        gst::ParentBufferMeta::add(buffer.make_mut(), original);
        buffer
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_original_goes_back_to_its_pool_with_its_memory() {
        gst::init().unwrap();
        let pool = gst::BufferPool::new();
        let mut config = pool.config();
        // Memory this large comes fresh from the system, and so is zero unless it has been kept.
        config.set_params(None, 64 << 20, 0, 1);
        pool.set_config(config)
            .and_then(|()| pool.set_active(true))
            .unwrap();
        let mut original = pool.acquire_buffer(None).unwrap();
        original.make_mut().map_writable().unwrap()[100] = 7;
        let shared = Sharer::new().share(&original);
        drop(original);
        drop(shared);
        assert_eq!(
            pool.acquire_buffer(None).unwrap().map_readable().unwrap()[100],
            7
        );
    }
}
