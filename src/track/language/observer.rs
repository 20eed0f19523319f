//! From an event or a finding to what trackers need of it.

use std::collections::HashSet;
use std::sync::Arc;

use super::Trackers;
use super::definition::TrackerDefinition;
use crate::diagnostic::Diagnostics;
use crate::eval::{Build, CompileOptions, Compiler, Frame, Layout, Names, Term};
use crate::model::{DEFAULT_TIME, SensorModel};
use crate::runtime::{PartId, Report, RuleIndex};
use crate::syntax::items;
use crate::track::{Observations, Plan, TrackerCount};
use crate::value::{Result, Value, fail, read_time};

/// How a sensor's events feed its trackers.
pub(crate) struct Observers {
    observers: Vec<Observer>,
    index: RuleIndex,
    time: Term,
    /// The text of `time`, if the sensor has such a line.
    time_text: Option<String>,
}

/// How a tracker's findings feed the trackers that name it under `from`. Each of those is here once
/// for each different `when` that its sensors give it.
pub(crate) struct FindingObservers(Vec<Observer>);

struct Observer {
    tracker: usize,
    part: PartId,
    plan: Arc<Plan>,
    when: Term,
    key: Vec<Term>,
    arguments: Vec<Argument>,
}

/// What an aggregate takes of an event.
enum Argument {
    Value(Term),
    /// A bit for each that holds.
    Conditions(Vec<Term>),
}

impl Argument {
    #[inline]
    fn eval<'a>(&'a self, frame: &'a Frame<'a>) -> Result<Value<'a>> {
        match self {
            Self::Value(value) => value.eval(frame),
            Self::Conditions(conditions) => {
                let met = conditions
                    .iter()
                    .try_rfold(0, |met, it| Ok(met << 1 | i64::from(it.test(frame)?)));
                met.map(Value::Int)
            }
        }
    }
}

impl Observers {
    /// `scope` is the sensor's after triage.
    pub fn compile(
        model: &SensorModel,
        trackers: &Trackers,
        compiler: &mut Compiler<'_>,
        scope: &mut dyn Names,
    ) -> Self {
        let time = match &model.time {
            Some(time) => compiler.compile(time, scope),
            None if model.trackers.is_empty() => Term::null(),
            None => scope.read(DEFAULT_TIME, &mut compiler.slots()),
        };
        let blocks = model.trackers.iter();
        let observers: Vec<_> =
            blocks.filter_map(|it| Observer::compile(it, trackers, compiler, scope)).collect();
        let conditions = observers.iter().map(|observer| &observer.when);
        Self {
            index: RuleIndex::new(conditions, compiler.layout, compiler.build.options),
            observers,
            time,
            time_text: model.time.as_ref().map(|time| time.span.text().to_owned()),
        }
    }

    /// Adds an observation for each tracker that takes the event.
    #[inline]
    pub fn observe<'a>(
        &'a self,
        frame: &'a Frame<'a>,
        report: &mut Report,
        observations: &mut Observations,
        counts: &mut [TrackerCount],
    ) {
        let mut known_time = None;
        for observer in self.index.candidates(frame).map(|position| &self.observers[position]) {
            let time = || known_time.map_or_else(|| Ok(*known_time.insert(self.time(frame)?)), Ok);
            let count = &mut counts[observer.tracker];
            report.check(observer.part, observer.observe(frame, time, observations, count));
        }
    }

    fn time<'a>(&'a self, frame: &'a Frame<'a>) -> Result<i64> {
        let value = self.time.eval(frame)?;
        read_time(value).or_else(|reason| {
            let name = self.time_text.as_deref().unwrap_or(DEFAULT_TIME);
            let detail = match reason.ambiguity() {
                Some(ambiguity) => format!(", {ambiguity}"),
                None if self.time_text.is_none() => ", and the sensor has no `time` line".into(),
                None => String::new(),
            };
            fail!("no readable time: `{name}` is {}{detail}", value.brief())
        })
    }
}

impl FindingObservers {
    /// `layout` and `scope` are those of the sensor that the findings of `source` go through.
    pub fn compile(
        source: &str,
        models: &[SensorModel],
        trackers: &Trackers,
        build: &mut Build,
        layout: &mut Layout,
        scope: &mut dyn Names,
    ) -> Self {
        let mut observers = Vec::new();
        let mut seen = HashSet::new();
        // A trace explains one event, and these expressions see none.
        let untraced = CompileOptions { traced: false, ..build.options };
        let options = std::mem::replace(&mut build.options, untraced);
        for model in models {
            for block in
                model.trackers.iter().filter(|it| it.sources.iter().any(|it| it.text == source))
            {
                if seen.insert((&block.name.text, block.when.as_ref().map(|when| when.canonical())))
                {
                    let tables = model.table_declarations();
                    let mut compiler = Compiler::new(build, layout, &model.definitions, &tables);
                    observers.extend(Observer::compile(block, trackers, &mut compiler, scope));
                }
            }
        }
        build.options = options;
        observers.sort_by_key(|observer| observer.tracker);
        Self(observers)
    }

    /// Adds an observation at `time` for each tracker that takes the finding.
    pub fn observe<'a>(
        &'a self,
        frame: &'a Frame<'a>,
        time: i64,
        report: &mut Report,
        observations: &mut Observations,
        counts: &mut [TrackerCount],
    ) {
        for variants in self.0.chunk_by(|a, b| a.tracker == b.tracker) {
            for observer in variants {
                let count = &mut counts[observer.tracker];
                let is_taken = observer.observe(frame, || Ok(time), observations, count);
                if report.check(observer.part, is_taken) != Some(false) {
                    break;
                }
            }
        }
    }
}

impl Observer {
    fn compile(
        block: &items::Tracker,
        trackers: &Trackers,
        compiler: &mut Compiler<'_>,
        scope: &mut dyn Names,
    ) -> Option<Self> {
        compiler.shares_calls = true;
        let when = block
            .when
            .as_ref()
            .map_or_else(|| Term::constant(true), |it| compiler.compile(it, scope));
        compiler.shares_calls = false;
        let mut compile = |tree| compiler.compile(tree, scope);
        let key = block.per.iter().map(&mut compile).collect();
        // Its problems have been reported with the tracker.
        let definition = TrackerDefinition::of(block, &mut Diagnostics::default());
        let arguments = definition.aggregates.iter().map(|(_, trees)| match trees {
            [] => Argument::Value(Term::null()),
            [tree] => Argument::Value(compile(tree)),
            _ => Argument::Conditions(trees.iter().map(&mut compile).collect()),
        });
        let arguments = arguments.collect();
        let tracker = trackers.named(&block.name.text)?;
        let plan = Arc::clone(&trackers.list[tracker].plan);
        Some(Self { tracker, part: trackers.list[tracker].part, plan, when, key, arguments })
    }

    /// Tells whether its `when` holds.
    #[inline]
    fn observe<'a>(
        &'a self,
        frame: &'a Frame<'a>,
        time: impl FnOnce() -> Result<i64>,
        observations: &mut Observations,
        count: &mut TrackerCount,
    ) -> Result<bool> {
        if !self.when.test(frame)? {
            return Ok(false);
        }
        let length = self.key.len() + self.arguments.len();
        let values = frame.arena.bump().alloc_slice_fill_copy(length, Value::Null);
        let (key, arguments) = values.split_at_mut(self.key.len());
        for (value, part) in key.iter_mut().zip(&self.key) {
            *value = part.eval(frame)?;
            if value.is_null() {
                count.no_key += 1;
                return Ok(true);
            }
        }
        let time = time().inspect_err(|_| count.no_time += 1)?;
        for (value, argument) in arguments.iter_mut().zip(&self.arguments) {
            *value = argument.eval(frame)?;
        }
        observations.observe(&self.plan, time, values, frame.arena).map(|()| true)
    }
}
