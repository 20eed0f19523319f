//! The tables of a snapshot.

use std::path::PathBuf;

use super::Settings;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::value::{OwnedValue, Result};

#[derive(Clone, Debug, Default)]
pub(crate) struct TableNeeds {}

#[derive(Clone, Default)]
pub(crate) struct Tables {}

#[derive(Default)]
pub(crate) struct TableReader {}

impl Tables {
    pub fn load(
        _: &TableNeeds,
        _: &Settings,
        _previous: &Self,
        _warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self, Diagnostics> {
        Ok(Self {})
    }

    pub fn stand_in(_: &TableNeeds, _supplied: &[(String, OwnedValue)]) -> Result<Self> {
        Ok(Self {})
    }

    pub fn files(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    pub fn is_stale(&self) -> bool {
        false
    }

    pub fn reader(&self) -> TableReader {
        TableReader {}
    }
}

impl TableReader {
    pub fn rest(&mut self) {}
}

/// A `table` line of a rule file.
#[derive(Clone, Debug)]
pub(crate) struct TableDeclaration {
    pub name: String,
    pub file: Option<PathBuf>,
    pub key: Option<String>,
    pub optional: bool,
    pub span: crate::diagnostic::Span,
}
