//! What a sensor says, whichever file format said it.

mod reads;
pub(crate) mod walk;

use std::path::PathBuf;

pub(crate) use reads::Resolver;

use crate::event::name_inside;
use crate::resources::TableDeclaration;
use crate::syntax::ast::{Expr, Name};
use crate::syntax::items::{Definition, Logsource, Rule, Shape, Suppression, Table, Test, Tracker};

/// What the name of a threat mark starts with in the output.
pub(crate) const MARK_PREFIX: &str = "threatintels.";

/// The field that holds the time of an event whose sensor has no `time` line.
pub(crate) const DEFAULT_TIME: &str = "timestamp";

/// What the name of a variable starts with if it holds the condition of an import.
pub(crate) const GUARD_PREFIX: &str = "import ";

/// A sensor with its imports resolved, ready to compile.
#[derive(Clone, Debug)]
pub(crate) struct SensorModel {
    pub name: Name,
    /// Other names by which it can be chosen or extended, unless another sensor has them.
    pub aliases: Vec<Name>,
    pub when: Option<Expr>,
    /// An event is read in the first whose condition holds.
    pub shapes: Vec<Shape>,
    pub time: Option<Expr>,
    /// Whom its alerts are about.
    pub entity: Option<Expr>,
    pub aggregator: Aggregator,
    /// Metron's `negativeValuesTrump`: if any score is negative, the total is the lowest.
    pub negative_trumps: bool,
    /// Whether any `is_alert` counts as true, except for the usual ways to say no.
    pub lenient_alert_flag: bool,
    pub nested_output: bool,
    /// Which Sigma rules apply to its events.
    pub logsources: Vec<Logsource>,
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
    /// Expressions that a tool may evaluate after triage, where they see all that the sensor knows.
    pub probes: Vec<Expr>,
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
    /// Whether a group's variables end with it, so that what follows reads only the fields that it
    /// wrote. Such a variable also leaves the event's own fields under its name visible.
    pub has_local_variables: bool,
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
    /// The variable that must be true for it to run. Otherwise its value is null.
    pub guard: Option<String>,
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
    pub fn new(name: Name) -> Self {
        Self {
            name,
            aliases: Vec::new(),
            when: None,
            shapes: Vec::new(),
            time: None,
            entity: None,
            aggregator: Aggregator::default(),
            negative_trumps: false,
            lenient_alert_flag: false,
            nested_output: false,
            logsources: Vec::new(),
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

    /// The position of the sensor that has this name, or else this alias.
    pub fn find(all: &[Self], name: &str) -> Option<usize> {
        let has_alias = |sensor: &Self| sensor.aliases.iter().any(|alias| alias.text == name);
        let named = all.iter().position(|sensor| sensor.name.text == name);
        named.or_else(|| all.iter().position(has_alias))
    }

    /// The names by which its shapes read what an event has at `path`.
    pub fn shaped_names(&self, path: &str) -> impl Iterator<Item = String> {
        let objects = self.shapes.iter().flat_map(|shape| &shape.objects);
        let unspaced =
            (!self.shapes.is_empty() && path.contains(' ')).then(|| path.replace(' ', ""));
        objects.filter_map(|object| name_inside(&object.text, path)).chain(unspaced)
    }

    pub fn table_declarations(&self) -> Vec<TableDeclaration> {
        let declared = self.tables.iter().map(|table| TableDeclaration {
            name: table.declaration.name.text.clone(),
            file: table.path.clone(),
            key: table.declaration.key.as_ref().map(|key| key.text.clone()),
            optional: table.declaration.optional,
            span: table.declaration.name.span.clone(),
        });
        declared.collect()
    }
}

impl Statement {
    pub fn is_guard(&self) -> bool {
        self.name.text.starts_with(GUARD_PREFIX)
    }

    /// Whether a true value raises the alert.
    pub fn is_mark(&self) -> bool {
        match self.kind {
            StatementKind::Mark => true,
            StatementKind::Field => self.name.text.starts_with(MARK_PREFIX),
            StatementKind::Let => false,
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
