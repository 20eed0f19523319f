//! The syntax tree of a rule file.

use std::time::Duration;

use super::ast::{Expr, Name};
use crate::diagnostic::Span;

/// One top-level line or block of a rule file.
#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "items last only until their sensor is assembled")]
pub enum Item {
    /// `import "file" when condition`
    Import {
        file: Name,
        when: Option<Expr>,
    },
    Extend(Extend),
    /// `sensor name when condition`
    Sensor {
        name: Name,
        when: Option<Expr>,
    },
    /// `alias name`
    Alias(Name),
    Shape(Shape),
    /// `time expression`
    Time(Expr),
    /// `entity expression`
    Entity(Expr),
    /// `aggregate SUM`
    Aggregate(Name),
    /// `output nested` or `output flat`
    Output(Name),
    Logsource(Logsource),
    Definition(Definition),
    Table(Table),
    Enrich(Vec<Assignment>),
    Threat(Vec<Assignment>),
    Rule(Rule),
    Suppression(Suppression),
    Tracker(Tracker),
    Test(Test),
}

/// `extend sensor, sensor`, or `extend all`.
#[derive(Clone, Debug)]
pub struct Extend {
    /// `None` for `all`.
    pub sensors: Option<Vec<Name>>,
    pub span: Span,
}

/// `logsource product windows category dns when condition { renames }`
#[derive(Clone, Debug)]
pub struct Logsource {
    /// What it gives for each of the [`KEYS`](Self::KEYS), in lowercase.
    pub parts: [Option<String>; 3],
    pub when: Option<Expr>,
    /// What a Sigma rule reads for these fields.
    pub renames: Vec<Assignment>,
}

impl Logsource {
    pub const KEYS: [&str; 3] = ["product", "category", "service"];
}

/// `const NAME := body`, or `def name(parameters) := body`.
#[derive(Clone, Debug)]
pub struct Definition {
    pub name: Name,
    /// `None` for a `const`.
    pub parameters: Option<Vec<Name>>,
    pub body: Expr,
}

/// `table name from "file" key column`, or `table name optional`.
#[derive(Clone, Debug)]
pub struct Table {
    pub name: Name,
    pub file: Option<Name>,
    pub key: Option<Name>,
    pub optional: bool,
}

/// `name := value`, or `let name := value`.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub name: Name,
    pub value: Expr,
    pub is_let: bool,
}

/// A `shape` block: where some of a sensor's events keep their fields.
#[derive(Clone, Debug)]
pub struct Shape {
    pub name: Name,
    pub when: Expr,
    /// The paths of the objects whose members read as top-level fields.
    pub objects: Vec<Name>,
    pub assignments: Vec<Assignment>,
}

/// An `alert` or a `triage` block.
#[derive(Clone, Debug)]
pub struct Rule {
    /// Only a rule from a Metron config may lack one.
    pub name: Option<Name>,
    /// True for `alert`.
    pub raises_alert: bool,
    /// Sigma rules come by the thousand, so tools show only those that matter.
    pub is_sigma: bool,
    pub when: Expr,
    pub scoring: Scoring,
    pub span: Span,
}

/// The clauses that say what a match is worth and why.
#[derive(Clone, Debug, Default)]
pub struct Scoring {
    /// Another name, which is meant to outlast changes to the first.
    pub id: Option<Name>,
    /// A rule without one scores 0; a tracker without one raises no alert.
    pub score: Option<Expr>,
    pub reason: Option<Expr>,
    pub comment: Option<String>,
    pub tags: Option<Expr>,
    /// Only a Sigma rule has these two.
    pub level: Option<&'static str>,
    pub author: Option<String>,
}

/// A `suppress` block.
#[derive(Clone, Debug)]
pub struct Suppression {
    pub name: Name,
    pub when: Expr,
    /// `None` for `covers all`.
    pub covers: Option<Vec<Name>>,
}

/// A `track` block.
#[derive(Clone, Debug)]
pub struct Tracker {
    pub name: Name,
    /// What its alerts call it, if not by its name.
    pub title: Option<String>,
    pub when: Option<Expr>,
    /// The trackers whose findings it takes too.
    pub sources: Vec<Name>,
    pub per: Vec<Expr>,
    pub window: Duration,
    pub aggregates: Vec<Assignment>,
    pub emit_when: Expr,
    pub repeat: Option<Duration>,
    pub learn: Option<Duration>,
    /// Whom a finding is about, if not the first `per`.
    pub entity: Option<Expr>,
    pub scoring: Scoring,
}

/// A `test` block.
#[derive(Clone, Debug)]
pub struct Test {
    pub name: Name,
    pub steps: Vec<TestStep>,
}

#[derive(Clone, Debug)]
pub enum TestStep {
    /// `with table rows`, where the table may be `GEOIP`.
    With {
        table: Name,
        rows: Expr,
    },
    /// `given event as sensor`, or a list of events.
    Given {
        events: Expr,
        sensor: Option<Name>,
    },
    Expect(Expr),
}

impl TestStep {
    pub fn value(&self) -> &Expr {
        let (Self::With { rows: value, .. }
        | Self::Given { events: value, .. }
        | Self::Expect(value)) = self;
        value
    }
}
