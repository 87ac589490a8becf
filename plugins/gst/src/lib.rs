//! The GStreamer plugin `syncview`: `synccompositor`, `syncalign`, `synctensor` and `syncinfer`.
//!
//! The elements drive the library's synchronizer, which groups one buffer of each input into a
//! *set*. Each element has a folder (`compositor`, `align`, and `tensor` for the last two), whose
//! `mod.rs` describes its threads and the order of its locks. The other modules are shared.

mod align;
mod aligner;
mod compositor;
mod cuda;
mod errors;
mod huge_pages;
mod logging;
mod offset;
mod pads;
mod pairing;
mod properties;
mod record;
mod seek;
mod segment_hold;
mod stats;
mod tensor;
mod timing;
mod video;

use std::sync::{Mutex, MutexGuard, PoisonError};

use gst::glib;
use gst::prelude::*;

type FlowResult = Result<gst::FlowSuccess, gst::FlowError>;

/// Locks a mutex, even one that a panic has poisoned.
///
/// That panic has been posted on the bus as an error, so panicking again would add nothing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Posts a message that only informs the application.
fn post_message(element: &impl IsA<gst::Element>, message: gst::Message) {
    // This fails only where there is no bus, and so nobody to inform.
    let _ = element.post_message(message);
}

fn plugin_init(plugin: &gst::Plugin) -> Result<(), glib::BoolError> {
    logging::init(plugin);
    record::register_meta();
    tensor::register_meta();

    let elements = [
        ("synccompositor", compositor::SyncCompositor::static_type()),
        ("syncalign", align::SyncAlign::static_type()),
        ("synctensor", tensor::SyncTensor::static_type()),
        ("syncinfer", tensor::SyncInfer::static_type()),
    ];
    for (name, element_type) in elements {
        gst::Element::register(Some(plugin), name, gst::Rank::NONE, element_type)?;
    }
    Ok(())
}

/// Makes the elements known to a program that links this crate instead of loading the plugin.
///
/// The elements log to GStreamer's debug log either way. In such a program, the library beneath
/// them logs to the program's own logger for the `log` crate.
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
