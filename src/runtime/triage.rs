//! Marks, rules and suppressions: deciding whether an event is an alert, and what it scores.

use bumpalo::collections::Vec as ArenaVec;

use super::index::RuleIndex;
use super::report::{PartId, Report};
use super::scoring::CompiledScoring;
use crate::model::Aggregator;

use super::verdict::{Match, Verdict};
use super::writes::Write;
use crate::eval::{Frame, SlotId, Term, Truth};
use crate::value::Value;

/// Something under `threatintels.` that raises the alert when it is true.
pub(crate) struct Mark {
    pub write: Write,
    /// A Metron statement writes its value even when that is no hit.
    pub writes_misses: bool,
    pub covered_by: Vec<usize>,
    /// If a suppression covers it: where rules read it, as null when it is cancelled.
    pub after_suppression: Option<SlotId>,
}

pub(crate) struct CompiledRule {
    /// Its place among the sensor's rules of both kinds.
    pub position: usize,
    pub name: Option<String>,
    pub when: Term,
    pub scoring: CompiledScoring,
    pub covered_by: Vec<usize>,
    pub part: PartId,
}

pub(crate) struct CompiledSuppression {
    pub name: String,
    pub when: Term,
    pub part: PartId,
}

/// Rules of one kind, with the index that finds those which may match.
pub(crate) struct RuleSet {
    pub rules: Vec<CompiledRule>,
    pub index: RuleIndex,
    /// Where these rules read `is_alert`.
    pub is_alert: SlotId,
}

/// All that decides a sensor's verdict.
pub(crate) struct Triage {
    pub lenient_alert_flag: bool,
    /// `is_alert` as the statements left it, and as the event brought it.
    pub alert_flag: [Term; 2],
    pub marks: Vec<Mark>,
    pub alerts: RuleSet,
    pub triage: RuleSet,
    pub suppressions: Vec<CompiledSuppression>,
    /// The suppressions that cover the tracker of the sensor's name.
    pub finding_covered_by: Vec<usize>,
    pub aggregator: Aggregator,
    pub negative_trumps: bool,
}

/// The alert of a tracker that has a `score`. As for a rule, the match is lost if the score fails.
#[derive(Clone, Copy)]
pub(crate) struct TrackerAlert<'a> {
    pub part: PartId,
    pub matched: Option<Match<'a>>,
}

/// What is known of a suppression in one event.
#[derive(Clone, Copy, PartialEq)]
enum SuppressionState {
    Untried,
    Idle,
    Cancelled,
}

/// The triage of one event.
struct TriageRun<'a, 'r> {
    triage: &'a Triage,
    frame: &'a Frame<'a>,
    report: &'r mut Report,
    states: &'a mut [SuppressionState],
    matched: ArenaVec<'a, &'a CompiledRule>,
}

impl Triage {
    #[inline]
    pub fn run<'a>(
        &'a self,
        frame: &'a Frame<'a>,
        tracker_alert: Option<&TrackerAlert<'a>>,
        report: &mut Report,
    ) -> Verdict<'a> {
        let bump = frame.arena.bump();
        let states = bump.alloc_slice_fill_copy(self.suppressions.len(), SuppressionState::Untried);
        let mut run =
            TriageRun { triage: self, frame, report, states, matched: ArenaVec::new_in(bump) };
        let mut verdict = Verdict::new(bump);

        verdict.is_alert = self.is_flagged(frame) | run.marks(&mut verdict);
        if let Some(tracker_alert) =
            tracker_alert.filter(|_| !run.cancels(&self.finding_covered_by))
        {
            verdict.is_alert = true;
            verdict.matches.extend(tracker_alert.matched);
            run.report.fired.push(tracker_alert.part);
        }
        run.rules(&self.alerts, verdict.is_alert);
        verdict.is_alert |= !run.matched.is_empty();
        if verdict.is_alert {
            run.rules(&self.triage, true);
            run.score(&mut verdict);
        }
        for (suppression, state) in self.suppressions.iter().zip(run.states) {
            if *state == SuppressionState::Cancelled {
                verdict.suppressed_by.push(Value::Text(&suppression.name));
                report.fired.push(suppression.part);
            }
        }
        verdict
    }

    #[inline]
    fn is_flagged<'a>(&'a self, frame: &'a Frame<'a>) -> bool {
        // A statement that failed has been reported, and is as if it were not there.
        let raises = |flag: &'a Term| {
            flag.eval(frame).map(|flag| raises_alert(flag, self.lenient_alert_flag))
        };
        let [written, brought] = &self.alert_flag;
        raises(written).or_else(|_| raises(brought)).unwrap_or(false)
    }

    fn total(&self, scores: impl Iterator<Item = f64> + Clone) -> Option<f64> {
        let lowest = scores.clone().reduce(f64::min)?;
        let mean = |scores: &mut dyn Iterator<Item = f64>| {
            let (sum, count) =
                scores.fold((0.0, 0), |(sum, count), score| (sum + score, count + 1));
            sum / f64::from(count.max(1))
        };
        let total = match self.aggregator {
            _ if self.negative_trumps && lowest < 0.0 => lowest,
            Aggregator::Min => lowest,
            Aggregator::Max => scores.fold(lowest, f64::max),
            Aggregator::Sum => scores.sum(),
            Aggregator::Mean => mean(&mut { scores }),
            Aggregator::PositiveMean => mean(&mut scores.filter(|score| *score > 0.0)),
        };
        Some(total.clamp(f64::MIN, f64::MAX))
    }
}

/// Reads a value of `is_alert`. If `is_lenient`, all but the usual ways to say no are true.
#[inline]
pub(crate) fn raises_alert(flag: Value<'_>, is_lenient: bool) -> bool {
    match flag {
        Value::Text(text)
            if ["false", "no", "n", "off", "0"].iter().any(|no| no.eq_ignore_ascii_case(text)) =>
        {
            false
        }
        Value::Null | Value::Bool(_) | Value::Int(_) | Value::Float(_) => flag.is_true(),
        _ => is_lenient || flag.is_true(),
    }
}

impl<'a> TriageRun<'a, '_> {
    /// Tells whether any mark is a hit that stands.
    #[inline]
    fn marks(&mut self, verdict: &mut Verdict<'a>) -> bool {
        let mut any_hit = false;
        for mark in &self.triage.marks {
            let value = mark.write.value(self.frame);
            let cancelled = value.is_true() && self.cancels(&mark.covered_by);
            if let Some(slot) = mark.after_suppression
                && let Some(last) = self.frame.assigned(mark.write.slot)
            {
                self.frame.set(slot, if cancelled { Value::Null } else { last });
            }
            let is_hit = value.is_true() && !cancelled;
            if is_hit || (mark.writes_misses && !cancelled) {
                verdict.marks.push((&mark.write, value));
            }
            if is_hit {
                self.report.fired.push(mark.write.part);
                any_hit = true;
            }
        }
        any_hit
    }

    #[inline]
    fn rules(&mut self, set: &'a RuleSet, is_alert: bool) {
        if set.rules.is_empty() {
            return;
        }
        self.frame.set(set.is_alert, Value::Bool(is_alert));
        let frame = self.frame;
        let mut try_rule = |rule: &'a CompiledRule| match rule.when.truth(frame) {
            Truth::False => {}
            other => self.admit(rule, other),
        };
        // A few rules need no index. Gain: 3%.
        if set.index.is_empty() {
            set.rules.iter().for_each(try_rule);
        } else {
            set.index.candidates(frame).for_each(|position| try_rule(&set.rules[position]));
        }
    }

    #[inline(never)]
    fn admit(&mut self, rule: &'a CompiledRule, truth: Truth) {
        if self.report.check(rule.part, truth.result()) == Some(true)
            && !self.cancels(&rule.covered_by)
        {
            self.matched.push(rule);
        }
    }

    #[inline]
    fn score(&mut self, verdict: &mut Verdict<'a>) {
        self.matched.sort_unstable_by_key(|rule| rule.position);
        verdict.matches.reserve(self.matched.len());
        for rule in &self.matched {
            self.report.fired.push(rule.part);
            verdict.matches.extend(rule.scoring.evaluate(
                rule.name.as_deref(),
                rule.part,
                self.frame,
                self.report,
            ));
        }
        verdict.score = self.triage.total(verdict.matches.iter().map(|matched| matched.score));
    }

    /// Tells whether any of these suppressions holds. Each is tried at most once for an event.
    #[inline]
    fn cancels(&mut self, covering: &[usize]) -> bool {
        let mut cancelled = false;
        for position in covering {
            let suppression = &self.triage.suppressions[*position];
            let state = &mut self.states[*position];
            if *state == SuppressionState::Untried {
                let holds = self.report.check(suppression.part, suppression.when.test(self.frame));
                *state = if holds == Some(true) {
                    SuppressionState::Cancelled
                } else {
                    SuppressionState::Idle
                };
            }
            cancelled |= *state == SuppressionState::Cancelled;
        }
        cancelled
    }
}
