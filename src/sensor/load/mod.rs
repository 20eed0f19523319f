//! From rule files, in either format, to sensor models.

use std::path::{Path, PathBuf};

use super::model::SensorModel;
use crate::diagnostic::Diagnostics;
use crate::input::Encoding;

/// What loading found. Whatever parsed is kept, so that the compiler can add its own errors.
#[derive(Debug, Default)]
pub(crate) struct Loaded {
    /// In the order of their files' names.
    pub sensors: Vec<SensorModel>,
    /// The files and folders that were read, or could not be.
    pub files: Vec<PathBuf>,
    pub problems: Diagnostics,
}

/// Loads a rule file or a folder of them; with no path, the packaged sensors.
pub(crate) fn load(_rules: Option<&Path>, _encoding: Option<&'static Encoding>) -> Loaded {
    Loaded::default()
}
