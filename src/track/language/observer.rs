//! From an event to what its sensor's trackers need of it.

use super::Trackers;
use super::definition::TrackerDefinition;
use crate::diagnostic::Diagnostics;
use crate::eval::{Compiler, Frame, Names, Term};
use crate::model::SensorModel;
use crate::runtime::{PartId, Report};

use crate::track::{Observations, Plan, TrackerCount};
use crate::value::{Result, Value, fail, parse_timestamp};

const DEFAULT_TIME: &str = "timestamp";

/// How one sensor feeds its trackers.
pub(crate) struct Observers {
    observers: Vec<Observer>,
    time: Term,
    /// The text of `time`, if the sensor has such a line.
    time_text: Option<String>,
}

struct Observer {
    tracker: usize,
    part: PartId,
    plan: Plan,
    when: Term,
    key: Vec<Term>,
    /// What the aggregates take.
    arguments: Vec<Term>,
}

impl Observers {
    /// `scope` is the sensor's after triage.
    pub(crate) fn compile(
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
        let observers = model.trackers.iter().filter_map(|block| {
            let mut compile = |tree| compiler.compile(tree, scope);
            let when = block.when.as_ref().map_or_else(|| Term::constant(true), &mut compile);
            let key = block.per.iter().map(&mut compile).collect();
            // Its problems have been reported with the tracker.
            let outline = TrackerDefinition::of(block, &mut Diagnostics::default());
            let arguments = outline.aggregates.iter().map(|(_, tree)| compile(tree)).collect();
            let tracker = trackers.named(&block.name.text)?;
            let part = trackers.list[tracker].part;
            let plan = trackers.plans[tracker].clone();
            Some(Observer { tracker, part, plan, when, key, arguments })
        });
        let time_text = model.time.as_ref().map(|time| time.span.text().to_owned());
        Self { observers: observers.collect(), time, time_text }
    }

    /// Adds an observation for each tracker that takes the event.
    #[inline]
    pub(crate) fn observe<'a>(
        &'a self,
        frame: &'a Frame<'a>,
        report: &mut Report,
        observations: &mut Observations,
        counts: &mut [TrackerCount],
    ) {
        let mut time = None;
        for feed in &self.observers {
            let observed =
                self.feed(feed, frame, &mut time, observations, &mut counts[feed.tracker]);
            report.check(feed.part, observed);
        }
    }

    fn feed<'a>(
        &'a self,
        feed: &'a Observer,
        frame: &'a Frame<'a>,
        known_time: &mut Option<i64>,
        observations: &mut Observations,
        count: &mut TrackerCount,
    ) -> Result<()> {
        if !feed.when.test(frame)? {
            return Ok(());
        }
        let length = feed.key.len() + feed.arguments.len();
        let values = frame.arena.bump().alloc_slice_fill_copy(length, Value::Null);
        let (key, arguments) = values.split_at_mut(feed.key.len());
        for (value, part) in key.iter_mut().zip(&feed.key) {
            *value = part.eval(frame)?;
            if value.is_null() {
                count.no_key += 1;
                return Ok(());
            }
        }
        let time = match *known_time {
            Some(time) => time,
            None => *known_time.insert(self.time(frame).inspect_err(|_| count.no_time += 1)?),
        };
        for (value, argument) in arguments.iter_mut().zip(&feed.arguments) {
            *value = argument.eval(frame)?;
        }
        observations.observe(&feed.plan, time, values, frame.arena)
    }

    fn time<'a>(&'a self, frame: &'a Frame<'a>) -> Result<i64> {
        let value = self.time.eval(frame)?;
        match (parse_timestamp(value), &self.time_text) {
            (Some(time), _) => Ok(time),
            (None, Some(text)) => fail!("no readable time: `{text}` is {}", value.brief()),
            (None, None) => fail!(
                "no readable time: `{DEFAULT_TIME}` is {}, and the sensor has no `time` line",
                value.brief()
            ),
        }
    }
}
