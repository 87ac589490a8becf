//! The library's errors as Python's ordinary exceptions.

use std::io;

use pyo3::PyErr;
use pyo3::exceptions::{
    PyFileNotFoundError, PyKeyboardInterrupt, PyMemoryError, PyOSError, PyPermissionError,
    PyRuntimeError, PyValueError,
};
use syncview::{Error, ErrorKind, Setting};

/// What the caller calls a recording and its inputs.
pub struct Names {
    /// Such as `recording 12`. A lone one is known by its files.
    pub recording: Option<String>,
    pub inputs: Vec<String>,
}

impl Names {
    pub fn exception(&self, error: &Error) -> PyErr {
        let mut subjects: Vec<String> = self.recording.iter().cloned().collect();
        let mut message = error.worded(keyword);
        if let Some(input) = error.input()
            && let Some(name) = self.inputs.get(input)
        {
            subjects.push(format!("input {name:?}"));
            // Without a file, the library names the input by its number.
            if let Some(cause) = message.strip_prefix(&format!("input {input}: ")) {
                message = cause.to_owned();
            }
        }
        if !subjects.is_empty() {
            message = format!("{}: {message}", subjects.join(", "));
        }

        match error.kind() {
            ErrorKind::Usage | ErrorKind::Unaligned => PyValueError::new_err(message),
            ErrorKind::Input | ErrorKind::Output => match cause_on_disk(error) {
                Some(io::ErrorKind::NotFound) => PyFileNotFoundError::new_err(message),
                Some(io::ErrorKind::PermissionDenied) => PyPermissionError::new_err(message),
                _ => PyOSError::new_err(message),
            },
            ErrorKind::OutOfMemory => PyMemoryError::new_err(message),
            ErrorKind::Interrupted => PyKeyboardInterrupt::new_err(message),
            _ => PyRuntimeError::new_err(message),
        }
    }
}

/// The system's own reason, if the error comes of one.
fn cause_on_disk(error: &Error) -> Option<io::ErrorKind> {
    let source = std::error::Error::source(error)?;
    Some(source.downcast_ref::<io::Error>()?.kind())
}

fn keyword(setting: Setting) -> Option<String> {
    let keyword = match setting {
        Setting::Timestamps => "timestamps=",
        Setting::TimeColumn => "time_column=",
        Setting::TimeUnit => "time_unit=",
        Setting::DateOrder => "date_order=",
        Setting::Columns => "columns=",
        Setting::InputRate => "input_rate=",
        Setting::Crop => "crop=",
        Setting::Rotate => "rotate=",
        Setting::Deinterlace => "deinterlace=",
        Setting::Raw => "raw=",
        Setting::TlsVerify => "tls_no_verify=True",
        Setting::TlsCa => "tls_ca=",
        Setting::TlsName => "tls_name=",
        Setting::Sampling => "sample=",
        Setting::Clock => "clock=\"log\"",
        Setting::Offset => "offset=",
        Setting::Start => "start=",
        Setting::Duration => "duration=",
        Setting::Span => "span=",
        Setting::Complete => "complete=",
        Setting::Rate => "fps=",
        Setting::Size => "size=",
        Setting::DataType => "dtype=",
        Setting::Channels => "channels=",
        Setting::CameraMean => "Input(mean=)",
        Setting::Quantization => "quantize=",
        Setting::Backend => "device=",
        Setting::Overwrite => "overwrite=True",
        Setting::Hwaccel => "hwaccel=",
        _ => return None,
    };
    Some(keyword.to_owned())
}
