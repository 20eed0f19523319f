//! What to load.

use std::path::PathBuf;
use std::sync::Arc;

use super::test_events;
use crate::eval::{Build, CompileOptions, Function};
use crate::functions;
use crate::load::sigma::Collection;
use crate::load::{self, Disk, LoadedRules, Sigma, SourceProvider, SourceReader};
use crate::resources::Settings;
use crate::syntax::ast::{Expr, ExprKind};
use crate::syntax::with_deep_stack;

/// What an [`Engine`](crate::Engine) loads. Start from the default and set the fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Config {
    /// A rule file or a folder of them. The default is the packaged sensors.
    pub rules: Option<PathBuf>,
    /// Sigma rules: files, or folders that are searched at any depth.
    pub sigma: Vec<PathBuf>,
    /// Where the text of [`rules`](Self::rules) and [`sigma`](Self::sigma) comes from. The default is the disk.
    pub sources: Option<Arc<dyn SourceProvider>>,
    /// The sensor for every event, in place of choosing one for each.
    pub sensor: Option<String>,
    /// Gives alerts a time and an id even where their sensor has no `entity` line.
    pub identifies_alerts: bool,
    /// Where tables and GeoIP databases come from.
    pub settings: Settings,
    /// The host program's own functions. One that is named like a built-in replaces it.
    pub functions: Vec<Function>,
}

impl Config {
    pub(crate) fn load_rules(&self) -> LoadedRules {
        self.load_rules_with(&self.read_sigma())
    }

    /// Like [`load_rules`](Self::load_rules), for a caller that runs no tests.
    pub(crate) fn load_rules_to_run(&self) -> LoadedRules {
        self.load(&self.read_sigma(), false)
    }

    pub(crate) fn read_sigma(&self) -> Collection {
        Collection::read(&self.sigma, self.source_reader())
    }

    /// Takes the Sigma rules from `collection`, which spares reading them for each load.
    pub(crate) fn load_rules_with(&self, collection: &Collection) -> LoadedRules {
        // The packaged tests expect no alerts but those of the packaged rules.
        self.load(collection, self.sigma.is_empty())
    }

    fn load(&self, collection: &Collection, has_packaged_tests: bool) -> LoadedRules {
        let sigma = Sigma { collection, trial: self };
        // Each packaged sensor has an `entity` line.
        let Some(rules) = &self.rules else {
            return load::load_packaged(sigma, has_packaged_tests);
        };
        let mut loaded = load::load(rules, self.source_reader(), Some(sigma));
        for sensor in loaded.sensors.iter_mut().filter(|_| self.identifies_alerts) {
            let span = sensor.name.span.clone();
            sensor.entity.get_or_insert(Expr { kind: ExprKind::Null, span });
        }
        with_deep_stack(|| test_events::route(&mut loaded, self));
        loaded
    }

    pub(crate) fn source_reader(&self) -> SourceReader<'_> {
        let provider = self.sources.as_deref().unwrap_or(&Disk);
        SourceReader { provider, encoding: self.settings.encoding }
    }

    /// Starts a compilation with the built-ins and the host's functions.
    pub(crate) fn build(&self, options: CompileOptions) -> Build {
        let mut library = functions::library();
        for function in &self.functions {
            library.add(function.clone());
        }
        Build { library, options, ..Build::default() }
    }
}
