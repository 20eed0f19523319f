//! Compiling what a session asks for, with the tables and databases kept from one entry to the next.

use std::collections::HashSet;

use super::log::text;
use super::slice::slice;
use super::variables::Variables;
use crate::authoring::runner::Runner;
use crate::compile::{Compiled, Config};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::engine::{Engine, Evaluator, Expression};
use crate::eval::CompileOptions;
use crate::load::LoadedRules;
use crate::model::SensorModel;
use crate::model::walk;
use crate::resources::Snapshot;

use crate::syntax::ast::Expr;
use crate::value::{OwnedValue, Result};

#[derive(Default)]
pub(super) struct SessionCompiler {
    pub config: Config,
    pub variables: Variables,
    pub warnings: Vec<Diagnostic>,
    warned: HashSet<String>,
    kept: Snapshot,
}

/// Sensors with the variables in them, and what they are compiled with.
pub(super) struct Draft {
    pub loaded: LoadedRules,
    pub config: Config,
}

/// An expression that is ready for events.
pub(super) enum Query<'q> {
    /// It reads the event as it is, even the verdict of an earlier run.
    Plain(Box<Evaluator<'q>>),
    AfterSensor(Box<Runner>),
}

impl Query<'_> {
    #[inline]
    pub fn ask(&mut self, event: &[u8]) -> Result<OwnedValue> {
        match self {
            Self::Plain(evaluator) => evaluator.eval(&text(event), OwnedValue::new),
            Self::AfterSensor(runner) => runner.through(0).probe(0, event),
        }
    }
}

impl SessionCompiler {
    pub fn new(config: Config) -> Self {
        Self { config, ..Self::default() }
    }

    /// The sensors of the rule files, if they compile.
    pub fn read_sensors(&mut self) -> Result<Vec<SensorModel>, Diagnostics> {
        let loaded = self.config.load_rules();
        let compiled = Compiled::new(&loaded, &self.config, CompileOptions::default())?;
        self.warnings.extend_from_slice(&compiled.warnings);
        Ok(loaded.sensors)
    }

    pub fn draft(&self, mut sensors: Vec<SensorModel>, chosen: Option<&str>) -> Draft {
        let mut config = self.config.clone();
        config.sensor = chosen.map(str::to_owned);
        config.functions.push(self.variables.apply(&mut sensors));
        Draft { loaded: LoadedRules { sensors, ..LoadedRules::default() }, config }
    }

    pub fn engine(
        &mut self,
        draft: &Draft,
        options: CompileOptions,
    ) -> Result<Engine, Diagnostics> {
        let compiled = Compiled::new(&draft.loaded, &draft.config, options)?;
        let engine = Engine::with_resources(compiled, &self.kept)?;
        self.keep(&engine.snapshot, engine.warnings());
        Ok(engine)
    }

    /// Lends `expression`, compiled as if it stood after the rules of `model`.
    pub fn with_query<T>(
        &mut self,
        model: &SensorModel,
        expression: &Expr,
        run: impl FnOnce(Query<'_>) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostics> {
        let draft = self.draft(vec![slice(model, expression)], None);
        let sliced = &draft.loaded.sensors[0];
        let does_anything = walk::statements(sliced).next().is_some()
            || !sliced.shapes.is_empty()
            || !sliced.rules.is_empty()
            || !sliced.rule_defaults.is_empty();
        if does_anything {
            let runner = Runner::new(self.engine(&draft, CompileOptions::default())?);
            return Ok(run(Query::AfterSensor(Box::new(runner)))?);
        }
        let plain = Expression::beside(expression, sliced, &draft.config, &self.kept)?;
        self.keep(&plain.snapshot, plain.warnings());
        Ok(run(Query::Plain(Box::new(plain.evaluator())))?)
    }

    /// From here on, each warning is given once more.
    pub fn start_afresh(&mut self) {
        (self.kept, self.warned) = Default::default();
    }

    fn keep(&mut self, snapshot: &Snapshot, warnings: &[Diagnostic]) {
        let new = warnings.iter().filter(|warning| self.warned.insert(warning.message.clone()));
        self.warnings.extend(new.cloned());
        // A table from a file is slow to read again, while a stored one is only mapped.
        if snapshot.tables.files().len() >= self.kept.tables.files().len() {
            self.kept.tables = snapshot.tables.clone();
        }
        let kept = &mut self.kept.databases;
        let used = snapshot.databases.clone();
        kept.city = used.city.or(kept.city.take());
        kept.asn = used.asn.or(kept.asn.take());
        kept.user_agents = used.user_agents.or(kept.user_agents.take());
    }
}
