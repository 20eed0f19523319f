//! Every mention of a name in some sensors, with what it stands for.

use std::collections::{HashMap, HashSet};

use crate::authoring::place::{self, SpanId};
use crate::authoring::typing::{Expected, named_by};
use crate::diagnostic::Span;
use crate::model::{GUARD_PREFIX, MARK_PREFIX, SensorModel, StatementKind, walk};
use crate::syntax::ast::{Expr, ExprKind, Name};
use crate::syntax::items::{Assignment, Definition, TestStep, Tracker};
use crate::syntax::names::{Binding, Definitions};
use crate::syntax::{Production, tokens};

/// What a word stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SymbolKind {
    /// A word of the language.
    Keyword,
    /// A `const`.
    Constant,
    /// A `def`, a built-in or an aggregate function.
    Function,
    /// A parameter of a `def` or a lambda.
    Parameter,
    /// A `let`.
    Variable,
    /// A field that events come with.
    Field,
    /// A field that the rules write: an assignment, a threat mark or a tracker's aggregate.
    Output,
    /// A table.
    Table,
    /// An `alert`, `triage` or `suppress` block.
    Rule,
    /// A `track` block.
    Tracker,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Symbol {
    pub kind: SymbolKind,
    pub name: String,
    pub scope: Scope,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Scope {
    AllSensors,
    Sensor(usize),
    /// The lambda, `def` or tracker that defines it at this place.
    Local(SpanId),
}

pub(super) struct Mention {
    pub symbol: Symbol,
    /// The name alone, without backticks or a path after it. A name in quotes includes them.
    pub span: Span,
    /// The position of the sensor in which it has this meaning.
    pub sensor: usize,
    /// If it defines the name, where that definition ends.
    pub definition_end: Option<usize>,
}

pub(super) struct Index {
    pub mentions: Vec<Mention>,
}

impl Index {
    pub fn new(sensors: &[SensorModel]) -> Self {
        let mut mentions = Vec::new();
        for (sensor, model) in sensors.iter().enumerate() {
            // Those are a Metron config's, whose names follow other rules.
            if !model.stages.iter().any(|stage| stage.has_local_variables) {
                Indexer::new(sensor, model, &mut mentions).run();
            }
        }
        Self { mentions }
    }

    pub fn definitions<'i>(&'i self, of: impl Iterator<Item = &'i Mention>) -> Vec<&'i Mention> {
        let symbols: HashSet<_> = of.map(|mention| &mention.symbol).collect();
        let definitions = self.mentions.iter().filter(|it| it.definition_end.is_some());
        distinct(definitions.filter(|it| symbols.contains(&it.symbol)).collect())
    }

    /// The mentions that must be spelled like `seeds`: those of the same symbol, and where sensors
    /// share one of those, the mentions of what it stands for in each.
    pub fn related<'i>(&'i self, seeds: impl Iterator<Item = &'i Mention>) -> Vec<&'i Mention> {
        let mut related: Vec<_> = seeds.collect();
        loop {
            let symbols: HashSet<_> = related.iter().map(|it| &it.symbol).collect();
            let places: HashSet<_> = related.iter().map(|it| place::id(&it.span)).collect();
            let is_related = |it: &&Mention| {
                symbols.contains(&it.symbol) || places.contains(&place::id(&it.span))
            };
            let wider: Vec<_> = self.mentions.iter().filter(is_related).collect();
            if wider.len() == related.len() {
                return wider;
            }
            related = wider;
        }
    }
}

/// The first mention at each place.
pub(super) fn distinct(mut mentions: Vec<&Mention>) -> Vec<&Mention> {
    let mut seen = HashSet::new();
    mentions.retain(|mention| seen.insert(place::id(&mention.span)));
    mentions
}

/// Walks one sensor, and resolves names as the compiler does.
struct Indexer<'m, 'o> {
    sensor: usize,
    model: &'m SensorModel,
    mentions: &'o mut Vec<Mention>,
    definitions: Definitions<'m>,
    /// The first statement that assigns each name: its position, and what it makes of the name.
    assigned: HashMap<&'m str, (usize, SymbolKind)>,
    /// How many statements have run.
    position: usize,
    /// The parameters and aggregates in sight, innermost last.
    locals: Vec<(&'m Name, SymbolKind)>,
    /// A `def` reads what has been assigned where it is called, so it is walked for each position.
    pending: Vec<(&'m Definition, usize)>,
    followed: HashSet<(&'m str, usize)>,
}

impl<'m, 'o> Indexer<'m, 'o> {
    fn new(sensor: usize, model: &'m SensorModel, mentions: &'o mut Vec<Mention>) -> Self {
        let mut assigned = HashMap::new();
        for (position, statement) in walk::statements(model).enumerate() {
            let is_let = statement.kind == StatementKind::Let;
            let kind = if is_let { SymbolKind::Variable } else { SymbolKind::Output };
            assigned.entry(&*statement.name.text).or_insert((position, kind));
        }
        Self {
            sensor,
            model,
            mentions,
            definitions: Definitions::new(&model.definitions),
            assigned,
            position: 0,
            locals: Vec::new(),
            pending: Vec::new(),
            followed: HashSet::new(),
        }
    }

    fn run(mut self) {
        let model = self.model;
        self.labels();
        let mut visited = HashSet::new();
        let mut visit_once = |this: &mut Self, root: &'m Expr| {
            if visited.insert(&raw const *root) {
                this.visit(root);
            }
        };
        model.when.iter().for_each(|when| visit_once(&mut self, when));
        for shape in &model.shapes {
            visit_once(&mut self, &shape.when);
            for Assignment { name, value, is_let } in &shape.assignments {
                visit_once(&mut self, value);
                match is_let {
                    true => self.enter(name, SymbolKind::Variable, &value.span),
                    false => self.define(SymbolKind::Field, name, &value.span),
                }
            }
            self.locals.clear();
        }
        for statement in walk::statements(model) {
            if !statement.is_guard() {
                let kind = self.assigned[&*statement.name.text].1;
                self.define(kind, &statement.name, &statement.value.span);
            }
            visit_once(&mut self, &statement.value);
            self.position += 1;
        }
        for tracker in &model.trackers {
            self.enter_tracker(tracker);
            walk::on_windows(tracker).for_each(|root| visit_once(&mut self, root));
            self.locals.clear();
        }
        walk::running(model).chain(&model.probes).for_each(|root| visit_once(&mut self, root));
        self.bodies();
    }

    /// The names that stand outside expressions.
    fn labels(&mut self) {
        let model = self.model;
        let tables = model.tables.iter().map(|table| &table.declaration.name);
        tables.for_each(|name| self.define(SymbolKind::Table, name, &name.span));
        for rule in &model.rules {
            let names = rule.name.iter().chain(&rule.scoring.id);
            names.for_each(|name| self.define(SymbolKind::Rule, name, &rule.when.span));
        }
        for suppression in &model.suppressions {
            self.define(SymbolKind::Rule, &suppression.name, &suppression.when.span);
            for name in suppression.covers.iter().flatten() {
                self.refer(Expected::Rule, &name.text, &name.span);
            }
        }
        for tracker in &model.trackers {
            self.define(SymbolKind::Tracker, &tracker.name, &tracker.emit_when.span);
            tracker.sources.iter().for_each(|it| self.refer(Expected::Tracker, &it.text, &it.span));
        }
        for step in model.tests.iter().flat_map(|test| &test.steps) {
            if let TestStep::With { table, .. } = step {
                self.refer(Expected::Table, &table.text, &table.span);
            }
        }
    }

    fn enter_tracker(&mut self, tracker: &'m Tracker) {
        for aggregate in &tracker.aggregates {
            self.enter(&aggregate.name, SymbolKind::Output, &aggregate.value.span);
        }
    }

    /// The definitions: first those that are used, and then each of the rest.
    fn bodies(&mut self) {
        let last = self.position;
        let mut walked = HashSet::new();
        for definition in &self.model.definitions {
            let is_def = definition.parameters.is_some();
            let kind = if is_def { SymbolKind::Function } else { SymbolKind::Constant };
            self.define(kind, &definition.name, &definition.body.span);
            self.walk_pending(&mut walked);
            if !walked.contains(&*definition.name.text) {
                self.position = last;
                self.follow(definition);
                self.walk_pending(&mut walked);
            }
        }
    }

    fn walk_pending(&mut self, walked: &mut HashSet<&'m str>) {
        while let Some((definition, position)) = self.pending.pop() {
            walked.insert(&definition.name.text);
            self.position = position;
            self.within(definition.parameters.as_deref().unwrap_or_default(), &definition.body);
        }
    }

    fn follow(&mut self, definition: &'m Definition) {
        // A constant sees no statement.
        let position = if definition.parameters.is_some() { self.position } else { 0 };
        if self.followed.insert((&definition.name.text, position)) {
            self.pending.push((definition, position));
        }
    }

    fn visit(&mut self, expression: &'m Expr) {
        match &expression.kind {
            ExprKind::Name(name) if name.starts_with(GUARD_PREFIX) => {}
            ExprKind::Name(name) => self.read(name, &expression.span),
            ExprKind::Lambda { parameters, body } => return self.within(parameters, body),
            ExprKind::Call { function, arguments } => self.call(function, arguments.first()),
            _ => {}
        }
        expression.children().into_iter().for_each(|child| self.visit(child));
    }

    fn within(&mut self, parameters: &'m [Name], body: &'m Expr) {
        let outer = self.locals.len();
        parameters.iter().for_each(|name| self.enter(name, SymbolKind::Parameter, &name.span));
        self.visit(body);
        self.locals.truncate(outer);
    }

    fn enter(&mut self, name: &'m Name, kind: SymbolKind, value: &Span) {
        self.locals.push((name, kind));
        self.add(local(name, kind), &name.span, Some(value));
    }

    fn call(&mut self, function: &'m Name, first: Option<&'m Expr>) {
        if let Some((definition, _)) = self.definitions.function(&function.text) {
            self.follow(definition);
            return self.mention(SymbolKind::Function, &function.text, &function.span);
        }
        let name = function.text.clone();
        let builtin = Symbol { kind: SymbolKind::Function, name, scope: Scope::AllSensors };
        self.add(builtin, &function.span, None);
        let constant = first.and_then(|first| match &first.kind {
            ExprKind::Name(name) => Some(&self.definitions.get(name)?.body),
            _ => None,
        });
        if let Some(Expr { kind: ExprKind::Text(name), span }) = constant.or(first) {
            self.refer(named_by(&function.text), name, span);
        }
    }

    fn read(&mut self, name: &'m str, span: &Span) {
        let assigned = |name: &'m str| {
            let mut found = walk::lineage(name).filter_map(|it| self.assigned.get_key_value(it));
            found.find(|(_, (at, _))| *at < self.position).map(|(name, (_, kind))| (*name, *kind))
        };
        let assigned = assigned(name).or_else(|| assigned(name.strip_prefix(MARK_PREFIX)?));
        let locals = self.locals.iter().rev().map(|local| (&*local.0.text, *local));
        match self.definitions.resolve(name, locals, || assigned.is_some()).0 {
            Binding::Parameter((name, kind)) => self.add(local(name, kind), span, None),
            Binding::Constant(constant) => {
                self.follow(constant);
                self.mention(SymbolKind::Constant, &constant.name.text, span);
            }
            Binding::Free => {
                let (name, kind) = assigned.unwrap_or((name, SymbolKind::Field));
                self.mention(kind, name, span);
            }
        }
    }

    /// Notes a name that is given as text or as a label.
    fn refer(&mut self, to: Expected, name: &str, span: &Span) {
        let mark = name.strip_prefix(MARK_PREFIX).unwrap_or(name);
        let is_mark =
            || walk::statements(self.model).any(|it| it.is_mark() && it.name.text == mark);
        match to {
            Expected::Value => {}
            Expected::Table => self.mention(SymbolKind::Table, name, span),
            Expected::Rule if is_mark() => self.mention(SymbolKind::Output, mark, span),
            Expected::Rule => self.mention(SymbolKind::Rule, name, span),
            Expected::Tracker => self.mention(SymbolKind::Tracker, name, span),
        }
    }

    fn define(&mut self, kind: SymbolKind, name: &Name, value: &Span) {
        self.add(self.symbol(kind, &name.text), &name.span, Some(value));
    }

    fn mention(&mut self, kind: SymbolKind, name: &str, span: &Span) {
        self.add(self.symbol(kind, name), span, None);
    }

    fn symbol(&self, kind: SymbolKind, name: &str) -> Symbol {
        let is_shared = kind == SymbolKind::Tracker;
        let scope = if is_shared { Scope::AllSensors } else { Scope::Sensor(self.sensor) };
        Symbol { kind, name: name.to_owned(), scope }
    }

    fn add(&mut self, symbol: Symbol, written: &Span, value: Option<&Span>) {
        let definition_end = value.map(|value| value.range().end.max(written.range().end));
        let span = narrowed(written, &symbol.name);
        self.mentions.push(Mention { symbol, span, sensor: self.sensor, definition_end });
    }
}

fn local(name: &Name, kind: SymbolKind) -> Symbol {
    Symbol { kind, name: name.text.clone(), scope: Scope::Local(place::id(&name.span)) }
}

/// The part of `written` that spells `name`. The rest is brackets, backticks or a path.
fn narrowed(written: &Span, name: &str) -> Span {
    let token = (written.text() != name)
        .then(|| tokens(written.text(), 0).find(|token| !token.is("(")))
        .flatten();
    let Some(token) = token else { return written.clone() };
    let start = written.range().start + token.range.start;
    let range = match token.text.find(name).filter(|_| token.rule != Production::text) {
        Some(at) => start + at..start + at + name.len(),
        None => start..start + token.text.len(),
    };
    Span::new(written.source(), range)
}
