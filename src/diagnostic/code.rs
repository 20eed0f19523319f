//! Stable names for the kinds of problem that rules can have.

use std::fmt::Display;

use serde::Serialize;

use super::Diagnostic;

/// A kind of problem. It is serialised in kebab case, such as `unknown-function`, and that name
/// stays the same in every release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Code {
    /// The text does not parse.
    Syntax,
    /// A block lacks a clause that it needs.
    MissingClause,
    /// An expression can be read in two ways.
    Ambiguous,
    /// Something is larger or deeper than a limit.
    Limit,
    /// A name, a key or a clause is given twice.
    Duplicate,
    /// The name belongs to the engine or to a built-in.
    ReservedName,
    /// No function has this name.
    UnknownFunction,
    /// A function of Metron's that Sidereal does not have.
    RefusedFunction,
    /// A call has the wrong number or kind of arguments.
    InvalidArgument,
    /// A `const` depends on the event.
    NotConstant,
    /// Computing a `const` fails.
    FailedConstant,
    /// Something is defined by itself.
    Recursion,
    /// No rule, sensor, option or aggregate has this name.
    UnknownName,
    /// No table has this name.
    UnknownTable,
    /// A file, a table or a database cannot be read.
    Unreadable,
    /// Rules belong to no sensor.
    NoSensor,
    /// A sensor is imported.
    InvalidImport,
    /// A Metron config does not have Metron's form.
    InvalidConfig,
    /// A Sigma rule does not have Sigma's form, or asks for what cannot be done.
    InvalidSigma,
    /// The clauses of a tracker do not fit together.
    InvalidTracker,
    /// A test cannot be run as it is written.
    InvalidTest,
    /// A table or a database is empty, expired or absent.
    MissingData,
    /// Something can never change a result.
    NoEffect,
    /// A constant, definition, variable or table is never used.
    Unused,
    /// Two rules have the same condition.
    SameCondition,
    /// A condition is always true, or always false.
    ConstantCondition,
    /// A name is read before it is assigned.
    ReadTooEarly,
    /// A backslash in a Windows path is read as an escape.
    EscapeInPath,
    /// No sample event has this field.
    UnknownField,
    /// A field is written both as a value and as an object.
    FieldConflict,
    /// A sensor takes the events of another.
    ShadowedSensor,
    /// A rule fails on a sample event.
    FailedOnSamples,
    /// Sample records were rejected, or taken by no sensor.
    UnusedSamples,
}

impl Code {
    pub(crate) fn error(self, message: impl Display) -> Diagnostic {
        Diagnostic { code: Some(self), ..Diagnostic::error(message) }
    }

    pub(crate) fn warning(self, message: impl Display) -> Diagnostic {
        Diagnostic { code: Some(self), ..Diagnostic::warning(message) }
    }
}
