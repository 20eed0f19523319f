//! The failure of an expression while it runs.

use std::fmt;

use super::Value;

/// The outcome of evaluating something.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an expression failed. One pointer wide, so that results stay small.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Error(Box<Failure>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Failure {
    message: String,
    is_of_database: bool,
}

impl Error {
    /// Makes an error from a message, which starts in lower case and has no final stop.
    #[cold]
    pub fn new(message: impl fmt::Display) -> Self {
        Self(Box::new(Failure { message: message.to_string(), is_of_database: false }))
    }

    /// Says that `found` is not the `wanted` kind of value, such as "a number".
    #[cold]
    pub fn expected(wanted: &str, found: Value<'_>) -> Self {
        Self::new(format_args!("expected {wanted}, found {}", found.brief()))
    }

    /// Names the function or part in which the failure happened.
    #[cold]
    pub(crate) fn within(mut self, place: &str) -> Self {
        self.0.message = format!("{place}: {self}");
        self
    }

    /// Puts the failure down to a database that is missing or damaged, and not to the event.
    #[cold]
    pub(crate) fn of_database(mut self) -> Self {
        self.0.is_of_database = true;
        self
    }

    pub(crate) fn is_of_database(&self) -> bool {
        self.0.is_of_database
    }
}

/// Returns early with a formatted [`Error`].
macro_rules! fail {
    ($($message:tt)+) => {
        return Err($crate::value::Error::new(format_args!($($message)+)))
    };
}
pub(crate) use fail;
