//! Reading and writing the values of properties.
//!
//! An enum property has a GLib type of its own, which fixes the numbers and descriptions that
//! applications see. Its nicks are the library's [`Choice`] names, so the settings hold the
//! library's values, and are converted by name.

use gst::glib;
use syncview::Choice;

/// A property's new value.
pub fn typed<T: for<'a> glib::value::FromValue<'a>>(value: &glib::Value) -> T {
    value
        .get()
        .expect("GLib checks the type of a property's value")
}

/// The library's value for an enum property's, unless the library has none of that name.
pub fn try_choice<T: Choice>(value: &glib::Value) -> Option<T> {
    let (_, member) = glib::EnumValue::from_value(value)?;
    member.nick().parse().ok()
}

/// The library's value for an enum property's.
pub fn choice<T: Choice>(value: &glib::Value) -> T {
    try_choice(value).expect("the property's nicks are the library's names")
}

/// An enum property's value for the library's.
pub fn choice_value(property: &glib::ParamSpec, choice: impl Choice) -> glib::Value {
    glib::EnumClass::with_type(property.value_type())
        .and_then(|class| class.to_value_by_nick(choice.name()))
        .expect("the value came from this property, or is its default")
}
