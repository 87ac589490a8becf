//! A set on its way from the packer to the runner. It rides on an empty buffer, as a meta.

use std::sync::{Arc, Mutex};

use gst::glib;
use gst::meta::CustomMeta;
use syncview::infer::PreparedSet;

use super::findings::FindingReader;
use super::output::SetStamp;
use crate::lock;

const META_NAME: &str = "GstSyncInferJobMeta";
const FIELD: &str = "job";

pub struct Job {
    pub stamp: SetStamp,
    pub inputs: PreparedSet,
    pub reader: Arc<FindingReader>,
}

/// A job in a form that a structure can hold. It is empty once the job has been taken.
#[derive(Clone, glib::Boxed)]
#[boxed_type(name = "GstSyncInferJob")]
struct Holder(Arc<Mutex<Option<Job>>>);

pub fn register_meta() {
    if !CustomMeta::is_registered(META_NAME) {
        CustomMeta::register(META_NAME, &[]);
    }
}

impl Job {
    pub fn into_buffer(self) -> gst::Buffer {
        let mut buffer = self.stamp.buffer(Vec::new());
        let holder = Holder(Arc::new(Mutex::new(Some(self))));
        CustomMeta::add(buffer.make_mut(), META_NAME)
            .expect("the meta was registered with the plugin")
            .mut_structure()
            .set(FIELD, holder);
        buffer
    }

    pub fn take_from(buffer: &gst::BufferRef) -> Option<Self> {
        let meta = CustomMeta::from_buffer(buffer, META_NAME).ok()?;
        let holder = meta.structure().get::<&Holder>(FIELD).ok()?;
        lock(&holder.0).take()
    }
}
