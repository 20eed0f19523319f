//! All that there is to show of one event or finding.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Map, Value};

use super::{Refusal, Rules, Run};
use crate::authoring::editing::sections;
use crate::authoring::explain::TRACED;
use crate::authoring::literal::quote;
use crate::authoring::{Alert, Explainer, Explanation, MatchedRule, Place};
use crate::compile::Compiled;
use crate::diagnostic::Span;
use crate::engine::Engine;
use crate::runtime::PartKind;

/// An event or a finding as it came out, and why.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Detail {
    /// The event's `file:line`.
    pub origin: String,
    /// The sensor that took it. A finding goes to the sensor of its tracker's name.
    pub sensor: Option<String>,
    /// Whether it is an alert.
    pub is_alert: bool,
    /// Its score.
    pub score: Option<f64>,
    /// Whom an alert is about.
    pub entity: Option<String>,
    /// When an alert happened, in epoch milliseconds.
    pub time: Option<i64>,
    /// The rules of an alert, highest score first.
    pub shares: Vec<RuleDetail>,
    /// What [`fields`] gives for it.
    pub fields: Vec<(String, String)>,
    /// Its JSON.
    pub json: String,
    /// For an event, the value of every part of every rule.
    pub explanation: Option<Explanation>,
    /// For a finding, its tracker.
    pub tracker: Option<Excerpt>,
    /// The event as it came in.
    #[serde(skip)]
    pub(super) input: String,
    #[serde(skip)]
    pub(super) fired: Vec<(PartKind, String)>,
}

/// One of the rules of an alert.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RuleDetail {
    /// Its name.
    pub name: String,
    /// What it scored.
    pub score: Option<f64>,
    /// The reason that it gave.
    pub reason: Option<String>,
    /// Its comment, level, author, tags and id, each after its label.
    pub notes: Vec<(&'static str, String)>,
}

/// An item of a rule file.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Excerpt {
    /// Where it is.
    #[serde(flatten)]
    pub place: Place,
    /// Its text.
    pub text: String,
}

impl Rules {
    /// Runs an event and explains it. The rule named `focus` is shown even if it did not fire.
    pub fn explain(
        &self,
        origin: &str,
        event: &[u8],
        focus: Option<&str>,
    ) -> Result<Detail, Refusal> {
        let event = event.trim_ascii();
        let not_an_event = |why| Refusal::Failed(format!("that is not an event: {why}"));
        let mut out = Vec::new();

        // Only the Sigma rules that matter for this event are traced. A suppression hides which.
        let own = self.engine()?;
        let mut handle = self.sigma.engine.as_ref().unwrap_or(own).handle();
        let first = handle.run(event.into(), &mut out).map_err(not_an_event)?;
        let parts = Vec::from_iter(first.fired().chain(first.failures().map(|(part, _)| part)));
        let is_suppressed = parts.iter().any(|part| part.kind == PartKind::Suppression);
        let mut models = self.models(|sensor, rule| {
            let name = rule.name.as_ref().map(|name| &*name.text);
            Some(sensor) == first.sensor()
                && (is_suppressed
                    || name == focus
                    || parts.iter().any(|it| Some(&*it.name) == name))
        });
        // Of the other sensors, the event has met only the conditions.
        for other in models.sensors.iter_mut().filter(|it| Some(&*it.name.text) != first.sensor()) {
            other.stages.clear();
            other.rules.clear();
            other.suppressions.clear();
        }
        let traced = Compiled::new(&models, &self.config, TRACED)?;
        let engine = Engine::with_resources(traced, &self.snapshot())?;
        let mut handle = engine.handle();
        let output = handle.run(event.into(), &mut out).map_err(not_an_event)?;
        let explained = Explainer::new(models, &self.config, engine).explain(event);
        let mut explanation = explained.map_err(not_an_event)?;
        let unfired = explanation.unfired_sigma.drain(..);
        explanation.rules.extend(unfired.filter(|rule| Some(&*rule.name) == focus));
        Ok(Detail {
            explanation: Some(explanation),
            input: String::from_utf8_lossy(event).into_owned(),
            fired: output.fired().map(|part| (part.kind, part.name.clone())).collect(),
            ..self.detail(origin, output.sensor(), output.json())
        })
    }

    /// The alert that a tracker has raised at an event, in a run of these rules.
    pub fn finding(
        &self,
        run: &Run,
        origin: &str,
        event: usize,
        tracker: &str,
    ) -> Result<Detail, Refusal> {
        self.engine()?;
        let raised = run.raised.iter().find(|raised| raised.key() == (event, Some(tracker)));
        let raised = raised.ok_or_else(|| {
            Refusal::Missing(format!("With these rules, `{tracker}` raises no alert at {origin}."))
        })?;
        let detail = self.detail(origin, Some(tracker), &raised.json);
        let block = self.tracker(tracker);
        // A correlation's alerts go by its title, and `covers` by its name.
        let title = block.and_then(|block| block.title.as_deref());
        let names = detail
            .shares
            .iter()
            .map(|it| if Some(&*it.name) == title { tracker } else { &it.name });
        let fired = names.map(|name| (PartKind::Alert, name.to_owned())).collect();
        Ok(Detail { tracker: block.map(|block| excerpt(&block.name.span)), fired, ..detail })
    }

    /// The JSON of the row that `INDICATOR` finds in a table that the rules declare.
    pub fn indicator(&self, table: &str, key: &str) -> Result<String, Refusal> {
        let call = format!("INDICATOR({}, {})", quote(table, '\''), quote(key, '\''));
        let row = self.expression(&call)?.eval("{}");
        row.and_then(|row| row.get().to_json()).map_err(Refusal::failed)
    }

    fn detail(&self, origin: &str, sensor: Option<&str>, json: &str) -> Detail {
        let alert = Alert::from_json(json).ok().flatten();
        let is_alert = alert.is_some();
        let Alert { score, entity, time, rules, .. } = alert.unwrap_or_default();
        Detail {
            origin: origin.to_owned(),
            sensor: sensor.map(str::to_owned),
            is_alert,
            score,
            entity,
            time: time.map(Timestamp::as_millisecond),
            shares: rules.into_iter().map(|rule| self.rule_detail(rule, sensor)).collect(),
            fields: fields(json),
            json: json.to_owned(),
            explanation: None,
            tracker: None,
            input: String::new(),
            fired: Vec::new(),
        }
    }

    fn rule_detail(&self, rule: MatchedRule, sensor: Option<&str>) -> RuleDetail {
        let MatchedRule { name, id, score, reason, level, author, tags, .. } = rule;
        let own = sensor.and_then(|it| self.model(it)).into_iter().flat_map(|it| &it.rules);
        let mut rules = own.chain(self.sigma_rules(sensor.unwrap_or_default()));
        let written = rules.find(|rule| rule.name.as_ref().is_some_and(|it| it.text == name));
        let scoring = written.map(|it| &it.scoring).or_else(|| Some(&self.tracker(&name)?.scoring));
        let notes = [
            ("Comment", scoring.and_then(|scoring| scoring.comment.clone())),
            ("Level", level),
            ("Author", author),
            ("Tags", (!tags.is_empty()).then(|| tags.join(", "))),
            ("Id", id),
        ];
        let notes = notes.into_iter().filter_map(|(label, text)| Some((label, text?))).collect();
        RuleDetail { name, score, reason, notes }
    }
}

/// The dotted name and the JSON of each field of an object that has no fields under it.
pub fn fields(json: &str) -> Vec<(String, String)> {
    let object = serde_json::from_str(json).unwrap_or_default();
    leaves(&object).into_iter().map(|(name, value)| (name, value.to_string())).collect()
}

pub(super) fn leaves(object: &Map<String, Value>) -> Vec<(String, &Value)> {
    let leaves = object.iter().flat_map(|(key, value)| match value {
        Value::Object(inner) if !inner.is_empty() => {
            leaves(inner).into_iter().map(|(name, leaf)| (format!("{key}.{name}"), leaf)).collect()
        }
        _ => vec![(key.clone(), value)],
    });
    leaves.collect()
}

/// The item that has this name; or all of its file, if that is not Stellar.
fn excerpt(name: &Span) -> Excerpt {
    let text = name.source().text();
    let section = sections(text).into_iter().find(|it| it.name_range == name.range());
    let text = section.map_or(text, |section| &text[section.range]).to_owned();
    Excerpt { place: Place::of(name), text }
}
