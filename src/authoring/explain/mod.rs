//! What the rules did with one event, and why.

mod explanation;
mod trace_reader;

use std::fmt;

pub use explanation::{
    Choice, Explanation, RuleStatus, RuleTrace, Scored, StatementTrace, TrackerTrace,
};
use trace_reader::TraceReader;

use super::constants::Constants;
use super::runner::Runner;

use crate::compile::{Compiled, Config};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::engine::Engine;
use crate::engine::Rejected;
use crate::eval::CompileOptions;
use crate::load::LoadedRules;
use crate::model::{Aggregator, SensorModel};
use crate::resources::Snapshot;
use crate::value::OwnedValue;

/// Every rule is run, so that each has something to show.
pub(super) const TRACED: CompileOptions = CompileOptions { traced: true, unoptimised: true };

/// Sensors that are compiled to record the value of every part of every expression.
pub struct Explainer {
    sensors: Vec<SensorModel>,
    config: Config,
    runner: Runner,
}

impl Explainer {
    /// Loads the rules, and the tables and databases that they need.
    pub fn load(config: &Config) -> Result<Self, Diagnostics> {
        let loaded = config.load_rules();
        let compiled = Compiled::new(&loaded, config, TRACED)?;
        Ok(Self::new(loaded, config, Engine::with_resources(compiled, &Snapshot::default())?))
    }

    /// `engine` is `loaded` compiled as [`TRACED`].
    pub(super) fn new(loaded: LoadedRules, config: &Config, engine: Engine) -> Self {
        Self { sensors: loaded.sensors, config: config.clone(), runner: Runner::new(engine) }
    }

    /// What did not stop the load but should be shown, such as an empty table.
    pub fn warnings(&self) -> &[Diagnostic] {
        self.runner.engine.warnings()
    }

    /// Runs one event, given as a JSON object.
    pub fn explain(&mut self, line: &[u8]) -> Result<Explanation, Rejected> {
        let output = self.runner.evaluate(line)?;
        let outcome = output.outcome();
        let mut trace_reader = TraceReader::new(&output);
        let model = self.sensors.iter().find(|model| Some(&*model.name.text) == output.sensor());
        let aggregator = model.map(|model| model.aggregator).unwrap_or_default();
        let named = Aggregator::NAMED.iter().find(|(_, named)| *named == aggregator);
        let mut explanation = Explanation {
            sensor: model.map(|model| model.name.text.clone()),
            choice: Choice::User,
            shape: None,
            assignments: Vec::new(),
            rules: Vec::new(),
            unfired_sigma: Vec::new(),
            trackers: Vec::new(),
            is_alert: outcome.is_alert,
            scores: output.matches().iter().map(Scored::from).collect(),
            aggregator: named.expect("every aggregator has a name").0,
            score: outcome.score,
            output: OwnedValue::from_json(output.json()).unwrap_or_default(),
        };
        if self.config.sensor.is_none() {
            explanation.choice = trace_reader.choice(&self.sensors, model, line, &self.config);
        }
        if let Some(model) = model {
            Constants::of(model, &self.config, |constants| {
                explanation.shape = trace_reader.shape(model, constants);
                explanation.assignments = trace_reader.assignments(model, constants);
                let rules = trace_reader.rules(model, outcome.is_alert, constants).into_iter();
                (explanation.unfired_sigma, explanation.rules) =
                    rules.partition(|it| it.kind == "sigma" && it.fate == RuleStatus::Stopped);
                explanation.trackers = trace_reader.trackers(model, constants);
            });
        }
        Ok(explanation)
    }
}

impl fmt::Debug for Explainer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Explainer").field(&self.runner.engine).finish()
    }
}
