//! Sensors that get no events because an earlier one takes them.

use crate::authoring::counted;
use crate::authoring::runner::Runner;
use crate::compile::{Compiled, Config};
use crate::diagnostic::{Code, Diagnostic};
use crate::engine::Engine;
use crate::eval::CompileOptions;
use crate::load::LoadedRules;
use crate::model::SensorModel;

pub(super) struct Shadows<'c> {
    models: &'c [SensorModel],
    config: &'c Config,
    engine: &'c Engine,
    /// For each sensor, once it is needed: a choice among only those that follow it.
    followers: Vec<Option<Option<Runner>>>,
    /// For each sensor: the first to take an event that it wanted, and how many it has lost.
    losses: Vec<Option<(usize, u64)>>,
}

impl<'c> Shadows<'c> {
    pub fn new(models: &'c [SensorModel], config: &'c Config, engine: &'c Engine) -> Self {
        let followers = models.iter().map(|_| None).collect();
        Self { models, config, engine, followers, losses: vec![None; models.len()] }
    }

    /// Finds the later sensors whose `when` holds for an event that `taker` took.
    pub fn see(&mut self, taker: usize, line: &[u8]) {
        let mut last = taker;
        while self.config.sensor.is_none()
            && let Some(next) = self.next_to_want(last, line)
        {
            self.losses[next].get_or_insert((taker, 0)).1 += 1;
            last = next;
        }
    }

    fn next_to_want(&mut self, last: usize, line: &[u8]) -> Option<usize> {
        let later = &self.models[last + 1..];
        let chooser = || chooser(later, self.config, self.engine);
        let runner = self.followers[last].get_or_insert_with(chooser).as_mut()?;
        let name = runner.evaluate(line).ok()?.sensor()?;
        Some(last + 1 + later.iter().position(|model| model.name.text == name)?)
    }

    pub fn warnings(&self, took_any: impl Fn(usize) -> bool) -> Vec<Diagnostic> {
        let losers = self.models.iter().zip(&self.losses).enumerate();
        let shadowed = losers.filter(|(sensor, _)| !took_any(*sensor));
        let warnings = shadowed.filter_map(|(_, (model, loss))| {
            let (taker, count) = (*loss)?;
            let name = &model.name.text;
            let taker = &self.models[taker].name.text;
            let warning = Code::ShadowedSensor
                .warning(format_args!("the sensor `{name}` is shadowed by `{taker}`"));
            Some(warning.at(&model.name.span).help(format_args!(
                "its `when` held for {}, and it got none; sensors are tried in file name order",
                counted(count, "event")
            )))
        });
        warnings.collect()
    }
}

/// Runs sensors that do nothing but be chosen.
fn chooser(models: &[SensorModel], config: &Config, engine: &Engine) -> Option<Runner> {
    let bare = models.iter().filter(|model| model.when.is_some()).map(|model| SensorModel {
        when: model.when.clone(),
        definitions: model.definitions.clone(),
        tables: model.tables.clone(),
        ..SensorModel::new(model.name.clone())
    });
    let loaded = LoadedRules { sensors: bare.collect(), ..LoadedRules::default() };
    loaded.sensors.first()?;
    let compiled = Compiled::new(&loaded, config, CompileOptions::default()).ok()?;
    Some(Runner::new(Engine::with_resources(compiled, &engine.snapshot).ok()?))
}
