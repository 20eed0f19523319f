//! From the clauses between braces to an item.

use std::time::Duration;

use super::ast::{Expr, Name};
use super::items::{self, Assignment, Item, Scoring, Suppression, Test, TestStep, Tracker};
use super::lines::{Line, Lines, placeholder};
use super::{Parsed, Production, check_length, words};
use crate::diagnostic::{Code, Diagnostic};

/// Whatever clauses one block holds.
#[derive(Default)]
struct Clauses {
    /// Those that may not repeat, and the first of each other kind.
    seen: Vec<Production>,
    when: Option<Expr>,
    scoring: Scoring,
    assignments: Vec<Assignment>,
    covers: Option<Vec<Name>>,
    per: Vec<Expr>,
    sources: Vec<Name>,
    window: Option<Duration>,
    repeat: Option<Duration>,
    learn: Option<Duration>,
    emit_when: Option<Expr>,
    entity: Option<Expr>,
    steps: Vec<TestStep>,
}

/// Reads the block that `opening` opens.
pub(super) fn read<'t>(opening: &Line<'t>, lines: &mut Lines<'t>) -> Parsed<Item> {
    clauses(opening, lines).into_item(opening)
}

/// Reads a block that holds nothing but assignments.
pub(super) fn assignments<'t>(opening: &Line<'t>, lines: &mut Lines<'t>) -> Vec<Assignment> {
    clauses(opening, lines).assignments
}

fn clauses<'t>(opening: &Line<'t>, lines: &mut Lines<'t>) -> Clauses {
    let earlier_problems = lines.problems.len();
    let mut clauses = Clauses::default();
    while let Some(line) = lines.next_clause(opening) {
        let added = clauses.add(line, opening.rule());
        lines.keep(added);
    }
    // A clause that seems to be missing may be one that did not parse.
    if lines.problems.len() == earlier_problems {
        lines.problems.extend(clauses.missing(opening));
    }
    clauses
}

impl Clauses {
    fn add(&mut self, mut line: Line, block: Production) -> Parsed<()> {
        let rule = line.rule();
        if !self.seen.contains(&rule) {
            self.seen.push(rule);
        } else if !words::may_repeat(rule) {
            return Err(repeated(&line));
        }
        match rule {
            Production::when => self.when = Some(line.value()),
            Production::id => self.scoring.id = Some(line.label()?),
            Production::entity => self.entity = Some(line.value()),
            Production::score => self.scoring.score = Some(line.value()),
            Production::reason => self.scoring.reason = Some(line.value()),
            Production::tags => self.scoring.tags = Some(line.value()),
            Production::comment => self.scoring.comment = Some(line.excerpt.text(&line.part())?),
            Production::per => self.per = line.values,
            Production::window => self.window = Some(line.excerpt.duration(&line.part())?),
            Production::repeat => self.repeat = Some(line.excerpt.duration(&line.part())?),
            Production::learn => self.learn = Some(line.excerpt.duration(&line.part())?),
            Production::sources => self.sources = line.labels()?.unwrap_or_default(),
            Production::emit => self.emit_when = Some(line.value()),
            Production::given => {
                self.steps.push(TestStep::Given { events: line.value(), sensor: line.sensor })
            }
            Production::expect => self.steps.push(TestStep::Expect(line.value())),
            Production::with => {
                self.steps.push(TestStep::With { table: line.label()?, rows: line.value() });
            }
            Production::covers => self.covers = line.labels()?,
            // Nothing can stand in for an aggregate.
            _ if block == Production::track && line.values.is_empty() => {}
            _ => self.assignments.push(assignment(line)?),
        }
        Ok(())
    }

    fn missing(&self, opening: &Line) -> impl Iterator<Item = Diagnostic> {
        let required = words::required_in(opening.rule()).iter();
        required.filter(|clause| !self.seen.contains(clause)).map(|clause| {
            let block = words::of_rule(opening.rule()).text;
            let clause = words::of_rule(*clause);
            Code::MissingClause
                .error(format_args!("this `{block}` block has no `{}`", clause.text))
                .at(&opening.span())
                .help(format_args!("add a line like `{}`", clause.example))
        })
    }

    fn into_item(self, opening: &Line) -> Parsed<Item> {
        let required = |value: Option<Expr>| value.unwrap_or_else(|| placeholder(opening.span()));
        Ok(match opening.rule() {
            Production::enrich => Item::Enrich(self.assignments),
            Production::threat => Item::Threat(self.assignments),
            Production::suppress => Item::Suppression(Suppression {
                name: opening.label()?,
                when: required(self.when),
                covers: self.covers,
            }),
            Production::shape => Item::Shape(items::Shape {
                name: opening.label()?,
                when: required(self.when),
                objects: self.sources,
                assignments: self.assignments,
            }),
            Production::track => Item::Tracker(Tracker {
                name: opening.label()?,
                title: None,
                when: self.when,
                sources: self.sources,
                per: self.per,
                repeat: self.repeat,
                learn: self.learn,
                entity: self.entity,
                window: self.window.unwrap_or(Duration::from_secs(60)),
                aggregates: self.assignments,
                emit_when: required(self.emit_when),
                scoring: self.scoring,
            }),
            Production::test => Item::Test(Test { name: opening.label()?, steps: self.steps }),
            kind => Item::Rule(items::Rule {
                name: Some(opening.label()?),
                raises_alert: kind == Production::alert,
                is_sigma: false,
                when: required(self.when),
                scoring: self.scoring,
                span: opening.span(),
            }),
        })
    }
}

fn assignment(mut line: Line) -> Parsed<Assignment> {
    let name = line.label()?;
    check_length(&name.text, &name.span)?;
    if name.span.text() == "_" {
        return Err(Code::ReservedName
            .error("`_` is the whole event, and cannot be assigned")
            .at(&name.span));
    }
    Ok(Assignment { name, is_let: line.rule() == Production::local, value: line.value() })
}

fn repeated(line: &Line) -> Diagnostic {
    let word = words::of_rule(line.rule()).text;
    Code::Duplicate.error(format_args!("this block already has a `{word}`")).at(&line.span()).help(
        match line.rule() {
            Production::when | Production::emit => "join the conditions with `and` or `or`",
            Production::per => "list the keys on one line, with commas between them",
            _ => "keep one of them",
        },
    )
}
