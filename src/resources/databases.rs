//! The GeoIP databases and user-agent patterns of a snapshot.

use std::path::PathBuf;

use super::Settings;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::value::{OwnedValue, Result};

#[derive(Clone, Debug, Default)]
pub(crate) struct DatabaseNeeds {}

#[derive(Clone, Default)]
pub(crate) struct Databases {}

#[derive(Default)]
pub(crate) struct DatabaseReader {}

impl Databases {
    pub fn load(
        _: &DatabaseNeeds,
        _: &Settings,
        _previous: &Self,
        _warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self, Diagnostics> {
        Ok(Self {})
    }

    pub fn stand_in(_: &DatabaseNeeds, _supplied: &[(String, OwnedValue)]) -> Result<Self> {
        Ok(Self {})
    }

    pub fn files(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    pub fn is_stale(&self) -> bool {
        false
    }

    pub fn reader(&self) -> DatabaseReader {
        DatabaseReader {}
    }
}
