//! The demuxer for V4L2 cameras.
//!
//! It is in libavdevice, which brings dozens of other libraries with it. So that is not linked, but
//! loaded when the first camera is opened.

use std::sync::LazyLock;

use libloading::Library;

use super::ffi;

/// The demuxer, or `None` if libavdevice is not installed or was built without it.
pub(crate) fn v4l2_format() -> Option<&'static ffi::AVInputFormat> {
    // FFmpeg keeps pointers into the library, so it is never unloaded.
    static LIBRARY: LazyLock<Option<Library>> = LazyLock::new(|| {
        load_devices()
            .inspect_err(|error| log::debug!("libavdevice cannot be loaded: {error}"))
            .ok()
    });
    LIBRARY.as_ref()?;

    // SAFETY: the result is null or an entry of a static table, in a library that stays loaded.
    unsafe { ffi::av_find_input_format(c"v4l2".as_ptr()).as_ref() }
}

/// Loads libavdevice and adds its demuxers to FFmpeg's list.
fn load_devices() -> Result<Library, libloading::Error> {
    // The two libraries share their major version, which is above the lowest 16 bits.
    let major_version = ffmpeg_next::format::version() >> 16;
    let name = format!("libavdevice.so.{major_version}");
    log::debug!("loading {name} for a camera");

    // SAFETY: this is FFmpeg's own library, of the version that goes with the linked ones.
    let library = unsafe { Library::new(name) }?;
    // SAFETY: in every version this function takes nothing and returns nothing.
    unsafe {
        let register_all = library.get::<unsafe extern "C" fn()>(b"avdevice_register_all")?;
        register_all();
    }
    Ok(library)
}
