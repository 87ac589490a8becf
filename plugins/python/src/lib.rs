//! `syncview._native`, the compiled part of the Python module.
//!
//! The package in `python/syncview` is the interface. It turns keywords into the command line's
//! strings, and puts samples together. This part reads, and holds the GIL for none of that.

mod cameras;
mod device_array;
mod errors;
mod recording;
mod reports;
mod settings;
mod signals;
mod tables;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyString;
use pyo3_log::{Caching, Logger};

/// The text with any password in an address hidden.
#[pyfunction]
fn redact(text: &Bound<'_, PyString>) -> String {
    syncview::redact(&text.to_string_lossy())
}

/// The names that one stands for: those of a recording's cameras, or else itself.
#[pyfunction]
fn expand(py: Python<'_>, name: PathBuf) -> Vec<OsString> {
    let inputs = py.detach(|| syncview::Input::new(name).expand());
    inputs.iter().map(|input| input.path().into()).collect()
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    // Each message has to take the GIL, so those for debugging are left out.
    let logger = Logger::new(module.py(), Caching::Loggers)?.filter(log::LevelFilter::Info);
    // This fails only if the module was loaded before, and then its logger is still there.
    let _ = logger.install();

    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<recording::Recording>()?;
    module.add_class::<device_array::DeviceArray>()?;
    module.add_function(wrap_pyfunction!(reports::probe, module)?)?;
    module.add_function(wrap_pyfunction!(reports::offsets, module)?)?;
    module.add_function(wrap_pyfunction!(reports::compare, module)?)?;
    module.add_function(wrap_pyfunction!(expand, module)?)?;
    module.add_function(wrap_pyfunction!(reports::check, module)?)?;
    module.add_function(wrap_pyfunction!(reports::stream_names, module)?)?;
    module.add_function(wrap_pyfunction!(redact, module)?)?;
    Ok(())
}
