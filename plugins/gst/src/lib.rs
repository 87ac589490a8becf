//! The GStreamer plugin `syncview`: `synccompositor`, `syncalign`, `synctensor` and `syncinfer`.
//!
//! The elements are drivers of the library's synchronizer. What they share is in the modules beside theirs.

mod align;
mod aligner;
mod compositor;
mod pairing;
mod record;
mod seek;
mod tensor;
mod timing;
mod video;

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use gst::glib;
use gst::prelude::*;

static CAT: LazyLock<gst::DebugCategory> = LazyLock::new(|| {
    gst::DebugCategory::new(
        "syncview",
        gst::DebugColorFlags::empty(),
        Some("Frame-exact alignment"),
    )
});

/// A panic has already been posted as an error, so there is nothing to add by panicking again.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The `N` of a pad named `sink_N` or `src_N`.
fn pad_number(name: &str) -> Option<u32> {
    name.rsplit_once('_')?.1.parse().ok()
}

/// Makes an element's sink pads its children, so that `sink_0::ts-offset=1` works.
macro_rules! pads_as_children {
    ($element:ty) => {
        impl ChildProxyImpl for $element {
            fn children_count(&self) -> u32 {
                self.obj().sink_pads().len() as u32
            }

            fn child_by_name(&self, name: &str) -> Option<glib::Object> {
                self.obj().static_pad(name).map(Cast::upcast)
            }

            fn child_by_index(&self, index: u32) -> Option<glib::Object> {
                self.obj()
                    .sink_pads()
                    .into_iter()
                    .nth(index as usize)
                    .map(Cast::upcast)
            }
        }
    };
}
use pads_as_children;

fn plugin_init(plugin: &gst::Plugin) -> Result<(), glib::BoolError> {
    record::register();
    gst::Element::register(
        Some(plugin),
        "synccompositor",
        gst::Rank::NONE,
        compositor::SyncCompositor::static_type(),
    )?;
    gst::Element::register(
        Some(plugin),
        "syncalign",
        gst::Rank::NONE,
        align::SyncAlign::static_type(),
    )?;
    gst::Element::register(
        Some(plugin),
        "synctensor",
        gst::Rank::NONE,
        tensor::SyncTensor::static_type(),
    )?;
    gst::Element::register(
        Some(plugin),
        "syncinfer",
        gst::Rank::NONE,
        tensor::SyncInfer::static_type(),
    )
}

/// Makes the elements known to a program that links this crate instead of loading the plugin.
pub fn register() -> Result<(), glib::BoolError> {
    definition::plugin_register_static()
}

// The macro's own functions have no documentation.
#[allow(missing_docs)]
mod definition {
    use super::plugin_init;

    gst::plugin_define!(
        syncview,
        env!("CARGO_PKG_DESCRIPTION"),
        plugin_init,
        env!("CARGO_PKG_VERSION"),
        "MIT/X11",
        "syncview",
        "syncview",
        "Unknown package origin"
    );
}
