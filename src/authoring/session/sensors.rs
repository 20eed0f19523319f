//! A session's rules: choosing a sensor, and running it with the blocks that were typed.

use super::blocks::{Block, Kind};
use super::compiler::Draft;
use super::events::{Matches, Scan, nothing_loaded};
use super::{Result, Session};
use crate::authoring::explain::TRACED;
use crate::authoring::{Backtest, Backtested, Explainer, Explanation, TestResult, Tests};
use crate::compile::Compiled;
use crate::diagnostic::{Diagnostic, Source, Span};
use crate::eval::CompileOptions;
use crate::formats::Record;
use crate::model::SensorModel;
use crate::model::walk;

use crate::syntax::ast::Name;

/// How many events run between two looks for an interruption.
const BATCH_EVENTS: usize = 256;

/// What the lines and blocks of one entry did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Trial {
    /// Whether it holds rules, but there are no events to try them on.
    pub lacks_events: bool,
    /// What its rules, marks, suppressions and trackers did on the events, within the whole sensor.
    pub backtest: Option<Backtested>,
    /// For each of its `triage` rules, which run only for alerts: the name, and how often the
    /// condition holds among all events.
    pub conditions: Vec<(String, Matches)>,
    /// How its tests went.
    pub tests: Vec<TestResult>,
}

/// The sensor of a session that has chosen none.
pub(super) fn empty() -> SensorModel {
    let source = Source::new("session", "typed");
    let span = Span::new(&source, 0..source.text().len());
    SensorModel::new(Name { text: source.text().to_owned(), span })
}

impl Session {
    /// The names of the sensors in the rule files.
    pub fn sensor_names(&mut self) -> Result<Vec<String>> {
        Ok(self.read_sensors()?.iter().map(|model| model.name.text.clone()).collect())
    }

    /// The name of the chosen sensor.
    pub fn sensor(&self) -> Option<&str> {
        self.chosen.as_deref()
    }

    /// From here on every event goes through this sensor, and expressions see all that it knows.
    pub fn choose_sensor(&mut self, name: Option<&str>) -> Result<()> {
        if name.is_some() {
            self.read_sensors()?;
        }
        self.model = self.assemble(name, &self.blocks)?;
        self.chosen = name.map(str::to_owned);
        Ok(())
    }

    /// Reads the rule files again, and the tables and databases when they are next needed.
    pub fn reload(&mut self) -> Result<()> {
        let old = self.sensors.replace(self.compiler.read_sensors()?);
        let chosen = self.chosen.clone();
        self.choose_sensor(chosen.as_deref()).inspect_err(|_| self.sensors = old)?;
        self.compiler.start_afresh();
        Ok(())
    }

    /// Explains the current event.
    pub fn explain(&mut self) -> Result<Explanation> {
        let event = self.current().ok_or_else(nothing_loaded)?.json.to_vec();
        let draft = self.whole()?;
        let engine = self.compiler.engine(&draft, TRACED)?;
        let explained = Explainer::new(draft.loaded, &draft.config, engine).explain(&event);
        Ok(explained.map_err(Diagnostic::error)?)
    }

    /// Runs the loaded events through the rules, with the trackers starting empty.
    pub fn backtest(&mut self) -> Result<Backtested> {
        let draft = self.whole()?;
        self.run_all(&draft)
    }

    fn read_sensors(&mut self) -> Result<&[SensorModel]> {
        let sensors = self.sensors.take().map_or_else(|| self.compiler.read_sensors(), Ok)?;
        Ok(self.sensors.insert(sensors))
    }

    pub(super) fn assemble(&self, chosen: Option<&str>, blocks: &[Block]) -> Result<SensorModel> {
        let all = self.sensors.as_deref().unwrap_or_default();
        let mut model = match chosen {
            None => empty(),
            Some(name) => SensorModel::find(all, name)
                .map(|position| all[position].clone())
                .ok_or_else(|| {
                    let problem =
                        Diagnostic::error(format_args!("there is no sensor named `{name}`"));
                    let names = all.iter().map(|model| &*model.name.text);
                    problem.help("`%sensor` lists them").did_you_mean(name, names)
                })?,
        };
        blocks.iter().try_for_each(|block| block.apply(&mut model))?;
        Ok(model)
    }

    /// The chosen sensor, else the typed rules, else all the sensors as a run would choose them.
    fn whole(&mut self) -> Result<Draft> {
        let SensorModel { rules, trackers, .. } = &self.model;
        let acts = rules.len() + trackers.len() + walk::statements(&self.model).count() > 0;
        if self.chosen.is_some() || acts {
            self.warn_of_variables(Some(&self.model.name.text.clone()));
            return Ok(self.draft_of(self.model.clone()));
        }
        let all = self.read_sensors()?.to_vec();
        self.warn_of_variables(None);
        Ok(self.compiler.draft(all, None))
    }

    /// The model takes every event, and its findings go through the sensors of their names. Sensors
    /// whose trackers it names under `from` come along, and take none.
    fn draft_of(&self, model: SensorModel) -> Draft {
        let name = model.name.text.clone();
        let is_linked = |other: &&SensorModel| {
            let is_foreign =
                |source: &Name| model.trackers.iter().all(|it| it.name.text != source.text);
            let mut sources =
                model.trackers.iter().flat_map(|it| &it.sources).filter(|it| is_foreign(it));
            other.name.text != name
                && (model.trackers.iter().any(|it| it.name.text == other.name.text)
                    || sources
                        .any(|source| other.trackers.iter().any(|it| it.name.text == source.text)))
        };
        let linked: Vec<_> = self.sensors.iter().flatten().filter(is_linked).cloned().collect();
        self.compiler.draft([model].into_iter().chain(linked).collect(), Some(&name))
    }

    /// A variable that was forgotten must not change what the rule files do unnoticed.
    fn warn_of_variables(&mut self, sensor: Option<&str>) {
        let all = self.sensors.iter().flatten();
        let models = all.filter(|model| sensor.is_none_or(|name| name == model.name.text));
        let used: indexmap::IndexSet<_> =
            models.flat_map(|model| self.compiler.variables.mentioned_by(model)).collect();
        self.compiler.warnings.extend(used.into_iter().map(|name| {
            Diagnostic::warning(format_args!("the rules see your variable `{name}`"))
                .help(format_args!("`%undefine {name}` gives them their own back"))
        }));
    }

    fn run_all(&mut self, draft: &Draft) -> Result<Backtested> {
        let log = Self::subjects(&self.log, &self.typed)?;
        let engine = self.compiler.engine(draft, CompileOptions::default())?;
        let batches = (0..log.len()).step_by(BATCH_EVENTS).map(|start| {
            self.interrupt.check()?;
            let record = |(origin, event)| Record { origin, event: Ok(event), text: None };
            let events = (start..log.len()).take(BATCH_EVENTS).map(|position| log.get(position));
            Ok(events.map(record).collect())
        });
        Backtest::run_batches(&engine, batches)
    }

    /// `model` holds the block.
    pub(super) fn try_block(&mut self, block: &Block, model: &SensorModel) -> Result<Trial> {
        let mut trial = Trial::default();
        let mut own = model.clone();
        own.tests.retain(|test| block.holds(&test.name));
        let has_tests = !own.tests.is_empty();
        let draft = self.draft_of(own);
        trial.lacks_events = block.can_fire() && self.current().is_none();
        if block.can_fire() && !trial.lacks_events {
            self.warn_of_variables(Some(&model.name.text));
            let mut backtest = self.run_all(&draft)?;
            backtest
                .rules
                .retain(|it| it.place.as_ref().is_some_and(|it| it.file == block.source.name()));
            backtest.trackers.retain(|name, _| block.names(Kind::Tracker).any(|own| own == name));
            trial.backtest = Some(backtest);
            for rule in model.rules.iter().filter(|rule| !rule.raises_alert) {
                let Some(name) = rule.name.as_ref().filter(|name| block.holds(name)) else {
                    continue;
                };
                trial
                    .conditions
                    .push((name.text.clone(), self.scan(model, &rule.when, Scan::All)?));
            }
            let typed = walk::on_events(model).filter(|it| *it.span.source() == block.source);
            self.warn_of_absent_fields(model, typed)?;
        } else {
            Compiled::new(&draft.loaded, &draft.config, CompileOptions::default())?;
        }
        if has_tests {
            let tests = Tests::compile(draft.loaded, &draft.config)?;
            trial.tests = tests.run(|sensor, _| sensor == model.name.text);
        }
        Ok(trial)
    }
}
