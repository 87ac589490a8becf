//! Options that are for all cameras, or with `N=` in front for one.

use std::ffi::OsStr;

use clap::builder::{PossibleValue, TypedValueParser};
use clap::{Arg, Command};

/// How the name of such an option's value begins in the help.
const VALUE_NAME_PREFIX: &str = "[N=]";

#[derive(Debug, Clone)]
pub struct PerCamera<T> {
    /// `None` if it is for all.
    pub input: Option<usize>,
    pub value: T,
}

/// The value for all cameras. Of several, it is the last.
pub fn shared<T: Copy>(values: &[PerCamera<T>]) -> Option<T> {
    let last = values.iter().rfind(|given| given.input.is_none())?;
    Some(last.value)
}

/// Drops the values of such an option that a later one for all cameras overrides.
pub fn drop_overridden(option: &Arg, values: &mut Vec<&OsStr>) {
    let names = option.get_value_names().unwrap_or_default();
    if !names.iter().any(|name| name.starts_with(VALUE_NAME_PREFIX)) {
        return;
    }
    let is_shared = |value: &&OsStr| split_number(value).0.is_none();
    let last_shared = values.iter().copied().rfind(is_shared);
    values.retain(|value| !is_shared(value));
    values.extend(last_shared);
}

/// The camera that a value names, and the rest of it.
fn split_number(text: &OsStr) -> (Option<usize>, &OsStr) {
    let halves = text.to_str().and_then(|text| text.split_once('='));
    match halves.map(|(number, value)| (number.parse(), value)) {
        Some((Ok(input), value)) => (Some(input), OsStr::new(value)),
        _ => (None, text),
    }
}

/// Parses `[N=]VALUE`, with `parser` for the value.
pub fn per_camera<P: TypedValueParser>(
    parser: P,
) -> impl TypedValueParser<Value = PerCamera<P::Value>> {
    PerCameraParser(parser)
}

#[derive(Clone)]
struct PerCameraParser<P>(P);

impl<P: TypedValueParser> TypedValueParser for PerCameraParser<P> {
    type Value = PerCamera<P::Value>;

    fn parse_ref(
        &self,
        command: &Command,
        option: Option<&Arg>,
        text: &OsStr,
    ) -> Result<Self::Value, clap::Error> {
        let (input, value) = split_number(text);
        let value = self.0.parse_ref(command, option, value)?;
        Ok(PerCamera { input, value })
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        self.0.possible_values()
    }
}
