//! What a sensor says, whichever of the two file formats said it.

use std::path::PathBuf;

use crate::syntax::ast::{Expr, Name};
use crate::syntax::items::{Definition, Rule, Suppression, Table, Test, Tracker};

/// A sensor with its imports resolved, ready to compile.
#[derive(Clone, Debug)]
pub(crate) struct SensorModel {
    pub name: Name,
    pub format: Format,
    pub when: Option<Expr>,
    pub time: Option<Expr>,
    pub aggregator: Aggregator,
    /// Metron's `negativeValuesTrump`: if any score is negative, the total is the lowest.
    pub negative_trumps: bool,
    pub nested_output: bool,
    pub definitions: Vec<Definition>,
    pub tables: Vec<TableModel>,
    /// A `.stellar` file has one stage of one group.
    pub stages: Vec<Stage>,
    pub rules: Vec<Rule>,
    /// What the rules read where the event has no value.
    pub rule_defaults: Defaults,
    pub suppressions: Vec<Suppression>,
    pub trackers: Vec<Tracker>,
    pub tests: Vec<Test>,
    /// Expressions that a tool wants evaluated after triage, where they see all that the sensor knows.
    pub probes: Vec<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Stellar,
    Metron,
}

/// How the scores of the matched rules become one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Aggregator {
    #[default]
    Max,
    Min,
    Sum,
    Mean,
    PositiveMean,
}

#[derive(Clone, Debug)]
pub(crate) struct TableModel {
    pub declaration: Table,
    /// The declared file, found from the folder of the rule file that names it.
    pub path: Option<PathBuf>,
}

/// Groups that each read the event as it entered the stage. Where they write the same field, the
/// later group wins.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stage {
    pub groups: Vec<Vec<Statement>>,
    /// What the groups read where the event has no value.
    pub defaults: Defaults,
}

/// Constant values by name. The first of a name that is not null counts.
pub(crate) type Defaults = Vec<(String, Expr)>;

#[derive(Clone, Debug)]
pub(crate) struct Statement {
    /// Empty in a Metron config, to unfold a map with no prefix.
    pub name: Name,
    pub value: Expr,
    pub kind: StatementKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StatementKind {
    /// Written to the event.
    Field,
    /// Never written.
    Let,
    /// In a `threat` block: a true value is written under `threatintels.` and raises the alert.
    Mark,
}

impl SensorModel {
    /// A sensor that does nothing yet.
    pub fn new(name: Name, format: Format) -> Self {
        Self {
            name,
            format,
            when: None,
            time: None,
            aggregator: Aggregator::default(),
            negative_trumps: false,
            nested_output: false,
            definitions: Vec::new(),
            tables: Vec::new(),
            stages: Vec::new(),
            rules: Vec::new(),
            rule_defaults: Vec::new(),
            suppressions: Vec::new(),
            trackers: Vec::new(),
            tests: Vec::new(),
            probes: Vec::new(),
        }
    }
}

impl Aggregator {
    /// Every aggregator, under the name that rule files use.
    pub const NAMED: [(&str, Self); 5] = [
        ("MAX", Self::Max),
        ("MIN", Self::Min),
        ("SUM", Self::Sum),
        ("MEAN", Self::Mean),
        ("POSITIVE_MEAN", Self::PositiveMean),
    ];
}
