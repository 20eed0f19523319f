//! Matching one event's trace with the sensor's statements and rules.

use std::collections::{HashMap, HashSet};

use super::{Choice, RuleStatus, RuleTrace, StatementTrace, TrackerTrace};
use crate::authoring::constants::Constants;
use crate::authoring::place::{Place, SpanId, id};
use crate::authoring::steps::{Answer, Recording, Step};
use crate::compile::Config;
use crate::diagnostic::Span;
use crate::engine::Evaluation;
use crate::event::Event;
use crate::model::walk;
use crate::model::{SensorModel, StatementKind};
use crate::runtime::PartKind;
use crate::syntax::ast::{Expr, ExprKind};
use crate::value::Value;

#[derive(PartialEq, Eq, Hash)]
enum ErrorSource {
    At(SpanId),
    Tracker(String),
}

/// What the engine left behind after one event.
pub(super) struct TraceReader {
    recording: Recording,
    fired: HashSet<SpanId>,
    errors: HashMap<ErrorSource, Vec<String>>,
}

impl TraceReader {
    pub fn new(evaluation: &Evaluation<'_>) -> Self {
        let mut trace_reader = Self {
            recording: Recording::new(evaluation.take_trace()),
            fired: evaluation.fired().filter_map(|part| part.span.as_ref().map(id)).collect(),
            errors: HashMap::new(),
        };
        for (part, error) in evaluation.failures() {
            let key = match part.kind {
                // A tracker that sensors share has the place of its first block.
                PartKind::Tracker => ErrorSource::Tracker(part.name.clone()),
                _ => ErrorSource::At(part.span.as_ref().map(id).unwrap_or_default()),
            };
            trace_reader.errors.entry(key).or_default().push(error.to_string());
        }
        trace_reader
    }

    pub fn choice(
        &self,
        all: &[SensorModel],
        chosen: Option<&SensorModel>,
        line: &[u8],
        config: &Config,
    ) -> Choice {
        let chosen = chosen.map(|model| &*model.name.text);
        let named = Event::new(String::from_utf8_lossy(line)).get("source.type");
        if named.is_ok_and(|named| matches!(named.get(), Value::Text(name) if Some(name) == chosen))
        {
            return Choice::SourceType;
        }
        let mut tried = Vec::new();
        for model in all {
            let when = model.when.as_ref();
            let step =
                Constants::of(model, config, |constants| self.recording.step(when?, constants));
            tried.extend(step.map(|step| (model.name.text.clone(), step)));
            if Some(&*model.name.text) == chosen {
                break;
            }
        }
        Choice::Condition(tried)
    }

    /// The step of an expression that ran. A constant that fails leaves only its error.
    fn step(&self, whole: &Expr, errors: &[String], constants: &mut Constants<'_>) -> Step {
        self.recording.step(whole, constants).unwrap_or_else(|| {
            let answer = Answer::Error(errors.first().cloned().unwrap_or_default());
            self.recording.step_giving(answer, whole, constants)
        })
    }

    fn errors_at(&mut self, span: &Span) -> Vec<String> {
        self.errors.remove(&ErrorSource::At(id(span))).unwrap_or_default()
    }

    pub fn shape(&self, model: &SensorModel, constants: &mut Constants<'_>) -> Option<String> {
        let mut holds =
            |when| self.recording.step(when, constants).is_some_and(|it| it.answer.is_true());
        model.shapes.iter().find(|shape| holds(&shape.when)).map(|shape| shape.name.text.clone())
    }

    /// Those that ran, which leaves out an import whose condition did not hold.
    pub fn assignments(
        &mut self,
        model: &SensorModel,
        constants: &mut Constants<'_>,
    ) -> Vec<StatementTrace> {
        let mut held = HashSet::new();
        let assigned = walk::statements(model).filter_map(|statement| {
            statement.guard.iter().all(|guard| held.contains(guard)).then_some(())?;
            let errors = self.errors_at(&statement.name.span);
            let value = self.step(&statement.value, &errors, constants);
            held.extend(value.answer.is_true().then_some(&statement.name.text));
            Some(StatementTrace {
                name: statement.name.text.clone(),
                kind: match statement.kind {
                    StatementKind::Let => "let",
                    _ if statement.is_mark() => "mark",
                    _ => "field",
                },
                value,
                raises_alert: self.fired.contains(&id(&statement.name.span)),
                errors,
            })
        });
        assigned.collect()
    }

    pub fn rules(
        &mut self,
        model: &SensorModel,
        is_alert: bool,
        constants: &mut Constants<'_>,
    ) -> Vec<RuleTrace> {
        let mut all = Vec::new();
        for (name, rule) in walk::rule_names(model).zip(&model.rules) {
            let kind = match (rule.is_sigma, rule.raises_alert) {
                (true, _) => "sigma",
                (false, true) => "alert",
                (false, false) => "triage",
            };
            let when = (rule.raises_alert || is_alert).then_some(&rule.when);
            let mut tried = self.tried(name, kind, &rule.span, when, constants);
            let score = rule
                .scoring
                .score
                .as_ref()
                .filter(|_| tried.fate == RuleStatus::Fired && !rule.is_sigma);
            tried.score = score.map(|score| self.step(score, &tried.errors, constants));
            tried.id = rule.scoring.id.as_ref().map(|id| id.text.clone());
            all.push(tried);
        }
        for suppression in &model.suppressions {
            let (name, when) = (&suppression.name, &suppression.when);
            let has_run = self.recording.has(when) || self.fired.contains(&id(&name.span));
            let when = has_run.then_some(when);
            all.push(self.tried(name.text.clone(), "suppress", &name.span, when, constants));
        }
        all
    }

    fn tried(
        &mut self,
        name: String,
        kind: &'static str,
        span: &Span,
        condition: Option<&Expr>,
        constants: &mut Constants<'_>,
    ) -> RuleTrace {
        let errors = self.errors_at(span);
        let when = condition.map(|condition| self.step(condition, &errors, constants));
        let fate = match when.as_ref().map(|step| &step.answer) {
            None => RuleStatus::NotTried,
            Some(Answer::Error(_)) => RuleStatus::Failed,
            Some(_) if self.fired.contains(&id(span)) => RuleStatus::Fired,
            Some(answer) if answer.is_true() => RuleStatus::Suppressed,
            Some(_) => RuleStatus::Stopped,
        };
        let stopped = condition.zip(when.as_ref()).filter(|_| fate == RuleStatus::Stopped);
        let stopped_by =
            stopped.map(|(condition, step)| first_false_operand(condition, step).clone());
        let place = Place::of(span);
        RuleTrace { name, id: None, kind, place, fate, when, stopped_by, score: None, errors }
    }

    pub fn trackers(
        &mut self,
        model: &SensorModel,
        constants: &mut Constants<'_>,
    ) -> Vec<TrackerTrace> {
        let fed = model.trackers.iter().map(|tracker| {
            let name = tracker.name.text.clone();
            let errors =
                self.errors.remove(&ErrorSource::Tracker(name.clone())).unwrap_or_default();
            let when = tracker.when.as_ref().map(|when| self.step(when, &errors, constants));
            let holds = when.as_ref().is_none_or(|step| step.answer.is_true());
            let per = tracker.per.iter().filter(|_| holds);
            let per = per.filter_map(|key| self.recording.step(key, constants)).collect();
            let aggregates = tracker.aggregates.iter().filter(|_| holds).filter_map(|aggregate| {
                let arguments =
                    aggregate.value.children().into_iter().filter(|it| {
                        !it.children().is_empty() || matches!(it.kind, ExprKind::Name(_))
                    });
                let steps: Vec<_> =
                    arguments.filter_map(|it| self.recording.step(it, constants)).collect();
                (!steps.is_empty()).then(|| (aggregate.name.text.clone(), steps))
            });
            let id = tracker.scoring.id.as_ref().map(|id| id.text.clone());
            TrackerTrace {
                name,
                id,
                title: tracker.title.clone(),
                when,
                per,
                aggregates: aggregates.collect(),
                errors,
            }
        });
        fed.collect()
    }
}

/// The first operand of a false `and` that is itself false, at any depth.
fn first_false_operand<'s>(condition: &Expr, step: &'s Step) -> &'s Step {
    let ExprKind::And(operands) = &condition.kind else { return step };
    let part = step.parts.iter().find(|part| !part.answer.is_true());
    let found = part.and_then(|part| {
        let operand = operands.iter().find(|operand| id(&operand.span) == id(&part.span))?;
        Some(first_false_operand(operand, part))
    });
    found.unwrap_or(step)
}
