//! The failure of an expression while it runs.

use std::fmt;

use super::Value;

/// The outcome of evaluating something.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an expression failed. One pointer wide, so that results stay small.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
#[expect(clippy::box_collection, reason = "a thin pointer")]
pub struct Error(Box<String>);

impl Error {
    /// Makes an error from a message, which starts in lower case and has no final stop.
    #[cold]
    pub fn new(message: impl fmt::Display) -> Self {
        Self(Box::new(message.to_string()))
    }

    /// Says that `found` is not the `wanted` kind of value, such as "a number".
    #[cold]
    pub fn expected(wanted: &str, found: Value<'_>) -> Self {
        Self::new(format_args!("expected {wanted}, found {}", found.brief()))
    }

    /// Names the function or part in which the failure happened.
    #[cold]
    pub(crate) fn within(self, place: &str) -> Self {
        Self::new(format_args!("{place}: {self}"))
    }
}

/// Returns early with a formatted [`Error`].
macro_rules! fail {
    ($($message:tt)+) => {
        return Err($crate::value::Error::new(format_args!($($message)+)))
    };
}
pub(crate) use fail;
