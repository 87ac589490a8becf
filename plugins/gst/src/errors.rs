//! Errors as the users of the elements read them.

use gst::prelude::*;
use syncview::{Error, Setting};

pub fn post_stream_error(element: &impl IsA<gst::Element>, cause: &str) {
    gst::element_error!(element, gst::StreamError::Failed, ("{}", cause));
}

/// A library error, with the element's property for each setting that its cure names.
///
/// `properties` has the element's name for each setting that it offers.
pub fn worded(error: &Error, properties: &[(Setting, &str)]) -> String {
    error.worded(|setting| {
        let (_, name) = properties.iter().find(|(offered, _)| *offered == setting)?;
        Some(format!("the {name} property"))
    })
}
