//! What an explanation holds.

use serde::Serialize;

use crate::authoring::place::Place;

use crate::authoring::steps::{Step, as_json};
use crate::diagnostic::Diagnostic;
use crate::runtime::Match;
use crate::value::OwnedValue;

/// One event's way through the rules.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The sensor that took it.
    pub sensor: Option<String>,
    /// How that was chosen.
    #[serde(flatten)]
    pub choice: Choice,
    /// The `shape` in which the sensor read it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shape: Option<String>,
    /// The statements and threat marks, in order.
    pub assignments: Vec<StatementTrace>,
    /// The `alert` and `triage` rules, and then the suppressions.
    pub rules: Vec<RuleTrace>,
    /// The Sigma rules that did not fire, which are too many to show unless they are asked for.
    #[serde(skip)]
    pub unfired_sigma: Vec<RuleTrace>,
    /// What it gave the trackers.
    pub trackers: Vec<TrackerTrace>,
    /// Whether it came out as an alert.
    pub is_alert: bool,
    /// The rules that its score is made of.
    pub scores: Vec<Scored>,
    /// How they were combined, such as `MAX`.
    pub aggregator: &'static str,
    /// Its score.
    pub score: Option<f64>,
    /// The event as it came out.
    #[serde(serialize_with = "as_json")]
    pub output: OwnedValue,
}

impl Explanation {
    /// Leaves out the rules and trackers whose name or id does not hold `text`, in any letter case.
    /// It is an error if that leaves none of a sensor's.
    pub fn keep_only(&mut self, text: &str) -> Result<(), Diagnostic> {
        let wanted = text.to_lowercase();
        let is_wanted = |name: &String| name.to_lowercase().contains(&wanted);
        self.rules.append(&mut self.unfired_sigma);
        let help = self.rules.iter().any(|rule| rule.kind == "sigma").then_some(
            "a Sigma rule needs a sensor with its logsource, and one that a correlation names is \
             shown under that correlation",
        );
        self.rules.retain(|rule| rule.id.iter().chain([&rule.name]).any(is_wanted));
        self.trackers.retain(|it| it.title.iter().chain(&it.id).chain([&it.name]).any(is_wanted));
        match &self.sensor {
            Some(sensor) if self.rules.is_empty() && self.trackers.is_empty() => {
                let problem = Diagnostic::error(format_args!(
                    "no rule or tracker of the sensor `{sensor}` has `{text}` in its name"
                ));
                Err(Diagnostic { help: help.map(str::to_owned), ..problem })
            }
            _ => Ok(()),
        }
    }
}

/// A rule's share in an event's score.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Scored {
    /// The rule's name. One from a Metron config may have none.
    pub name: Option<String>,
    /// What it scored.
    pub score: f64,
    /// The reason that it gave.
    pub reason: Option<String>,
}

impl From<&Match<'_>> for Scored {
    fn from(matched: &Match<'_>) -> Self {
        let [name, reason] = [matched.name, matched.reason].map(|text| text.map(str::to_owned));
        Self { name, score: matched.score, reason }
    }
}

/// How an event found its sensor.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "chosen_by", content = "conditions", rename_all = "snake_case")]
pub enum Choice {
    /// The user named it.
    User,
    /// The event's `source.type` names it.
    SourceType,
    /// The `when` of each sensor that was tried, after the sensor's name.
    Condition(Vec<(String, Step)>),
}

/// A statement as it ran.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StatementTrace {
    /// The name that it assigns.
    pub name: String,
    /// `field`, `let` or `mark`.
    pub kind: &'static str,
    /// Its value.
    #[serde(flatten)]
    pub value: Step,
    /// For a mark, whether it is a hit that no suppression cancelled.
    pub raises_alert: bool,
    /// Why it failed or could not be written.
    pub errors: Vec<String>,
}

/// A rule or a suppression as it ran.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RuleTrace {
    /// Its name.
    pub name: String,
    /// Its id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// `alert`, `triage`, `sigma` or `suppress`.
    pub kind: &'static str,
    /// Where it is written.
    #[serde(flatten)]
    pub place: Place,
    /// What came of it.
    pub fate: RuleStatus,
    /// Its condition, if that was tried.
    pub when: Option<Step>,
    /// The first part of the condition that had to hold and did not.
    pub stopped_by: Option<Step>,
    /// Its score, if it fired.
    pub score: Option<Step>,
    /// What failed in any of its clauses.
    pub errors: Vec<String>,
}

/// What came of a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RuleStatus {
    /// Its condition held.
    Fired,
    /// Its condition did not hold.
    Stopped,
    /// Its condition held, and a suppression cancelled it.
    Suppressed,
    /// Its condition failed.
    Failed,
    /// It is a triage rule and the event no alert, or a suppression with nothing to cancel.
    NotTried,
}

/// What a tracker saw of the event.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TrackerTrace {
    /// Its name.
    pub name: String,
    /// Its id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The title of a Sigma correlation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// Its `when`, if it has one.
    pub when: Option<Step>,
    /// The parts of its key, if `when` held.
    pub per: Vec<Step>,
    /// What the event gives each aggregate that reads it, after the aggregate's name.
    pub aggregates: Vec<(String, Vec<Step>)>,
    /// What failed, such as reading the event's time.
    pub errors: Vec<String>,
}
