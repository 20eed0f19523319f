//! What to load.

use std::path::PathBuf;

use crate::eval::{Build, CompileOptions, Function};
use crate::functions;
use crate::resources::Settings;

/// What an [`Engine`](super::Engine) loads. Start from the default and set the fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Config {
    /// A rule file or a folder of them. The default is the packaged sensors.
    pub rules: Option<PathBuf>,
    /// The sensor for every event, in place of choosing one for each.
    pub sensor: Option<String>,
    /// Where tables and GeoIP databases come from.
    pub settings: Settings,
    /// The host program's own functions. One that is named like a built-in replaces it.
    pub functions: Vec<Function>,
}

impl Config {
    /// Starts a compilation with the built-ins and the host's functions.
    pub(crate) fn build(&self, options: CompileOptions) -> Build {
        let mut library = functions::library();
        for function in &self.functions {
            library.add(function.clone());
        }
        Build { library, options, ..Build::default() }
    }
}
