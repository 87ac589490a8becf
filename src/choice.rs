//! Options that are one of a few names, as every front end spells them.

use std::fmt::Display;
use std::str::FromStr;

use crate::{Error, Result};

/// An option whose every value has a name, such as a [`Layout`](crate::layout::Layout).
///
/// [`FromStr`] reads the names and [`Display`] writes them.
///
/// ```
/// use syncview::Choice;
/// use syncview::layout::Layout;
///
/// assert_eq!("grid".parse(), Ok(Layout::Grid));
/// assert_eq!(Layout::Pip.name(), "pip");
/// ```
pub trait Choice: Copy + PartialEq + Display + FromStr<Err = Error> + 'static {
    /// Every value with its name, in the order in which to list them.
    const NAMES: &'static [(&'static str, Self)];

    /// The name that parses to this value.
    fn name(self) -> &'static str;
}

/// The value that `text` names. `what` says in an error what kind of thing was expected.
pub(crate) fn parse<T: Choice>(text: &str, what: &str) -> Result<T> {
    if let Some((_, value)) = T::NAMES.iter().find(|(name, _)| *name == text) {
        return Ok(*value);
    }
    let names: Vec<&str> = T::NAMES.iter().map(|(name, _)| *name).collect();
    let names = names.join(", ");
    Err(Error::usage(format!(
        "{text:?} is not a {what}; write one of {names}"
    )))
}

/// Implements [`Choice`], [`FromStr`] and [`Display`] from one list of names.
///
/// The compiler refuses a list that leaves out a value.
macro_rules! named_choices {
    ($type:ident, $what:literal, {
        $($name:literal => $_type:ident::$variant:ident $(($inner:path))?,)+
    }) => {
        impl $crate::Choice for $type {
            const NAMES: &'static [(&'static str, Self)] = &[
                $(($name, Self::$variant $(($inner))?),)+
            ];

            fn name(self) -> &'static str {
                match self {
                    $(Self::$variant $(($inner))? => $name,)+
                }
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::Error;

            fn from_str(text: &str) -> $crate::Result<Self> {
                $crate::choice::parse(text, $what)
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad($crate::Choice::name(*self))
            }
        }
    };
}
pub(crate) use named_choices;

#[cfg(test)]
mod tests {
    use crate::ErrorKind;
    use crate::batch::Fit;

    #[test]
    fn an_unknown_name_is_refused_with_the_known_ones() {
        let error = "fill".parse::<Fit>().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Usage);
        assert_eq!(
            error.to_string(),
            "\"fill\" is not a way to fit pictures; write one of letterbox, stretch, crop"
        );
    }
}
