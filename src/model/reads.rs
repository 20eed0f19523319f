//! The names that a sensor's expressions depend on.

use std::collections::{HashMap, HashSet};

use super::SensorModel;
use super::walk::{self, lineage};
use crate::diagnostic::Span;
use crate::syntax::ast::{Expr, ExprKind, Name};
use crate::syntax::items::Definition;
use crate::syntax::names::{Binding, Definitions};

/// Resolves the names in one sensor's expressions, as the compiler does.
pub(crate) struct Resolver<'m> {
    pub definitions: Definitions<'m>,
    /// For each name, the position of the first statement that assigns it.
    assigned_at: HashMap<&'m str, usize>,
    /// How many statements precede each expression that does not run after them all.
    positions: HashMap<*const Expr, usize>,
}

/// What expressions depend on, through the definitions that they use.
#[derive(Default)]
pub(crate) struct Reads<'m> {
    /// Fields and variables, with the place of each mention.
    pub names: Vec<(&'m str, &'m Span)>,
    pub definitions: HashSet<&'m str>,
    /// Whether `_` is read.
    pub whole_event: bool,
}

impl<'m> Resolver<'m> {
    pub fn of(model: &'m SensorModel) -> Self {
        let mut assigned_at = HashMap::new();
        let mut positions: HashMap<_, _> =
            model.when.iter().chain(walk::in_shapes(model)).map(|it| (&raw const *it, 0)).collect();
        for (position, statement) in walk::statements(model).enumerate() {
            assigned_at.entry(&*statement.name.text).or_insert(position);
            positions.insert(&raw const statement.value, position);
        }
        Self { definitions: Definitions::new(&model.definitions), assigned_at, positions }
    }

    pub fn without_statements(model: &'m SensorModel) -> Self {
        let definitions = Definitions::new(&model.definitions);
        Self { definitions, assigned_at: HashMap::new(), positions: HashMap::new() }
    }

    pub fn reads(&self, expressions: impl IntoIterator<Item = &'m Expr>) -> Reads<'m> {
        let mut walk = Walk {
            resolver: self,
            reads: Reads::default(),
            position: 0,
            parameters: Vec::new(),
            unvisited: Vec::new(),
        };
        for expression in expressions {
            let position = self.positions.get(&&raw const *expression).copied();
            walk.position = position.unwrap_or(usize::MAX);
            walk.visit(expression);
        }
        while let Some((definition, position)) = walk.unvisited.pop() {
            // A constant sees no statement.
            walk.position = if definition.parameters.is_some() { position } else { 0 };
            walk.within(definition.parameters.as_deref().unwrap_or_default(), &definition.body);
        }
        walk.reads
    }
}

struct Walk<'r, 'm> {
    resolver: &'r Resolver<'m>,
    reads: Reads<'m>,
    /// How many statements have run.
    position: usize,
    parameters: Vec<&'m str>,
    /// With the position of their first use.
    unvisited: Vec<(&'m Definition, usize)>,
}

impl<'m> Walk<'_, 'm> {
    fn visit(&mut self, expression: &'m Expr) {
        match &expression.kind {
            ExprKind::Name(name) => self.read(name, &expression.span),
            ExprKind::WholeEvent => self.reads.whole_event = true,
            ExprKind::Lambda { parameters, body } => return self.within(parameters, body),
            ExprKind::Call { function, .. } => {
                if let Some((definition, _)) = self.resolver.definitions.function(&function.text) {
                    self.follow(definition);
                }
            }
            _ => {}
        }
        expression.children().into_iter().for_each(|child| self.visit(child));
    }

    fn within(&mut self, parameters: &'m [Name], body: &'m Expr) {
        let outer = self.parameters.len();
        self.parameters.extend(parameters.iter().map(|parameter| &*parameter.text));
        self.visit(body);
        self.parameters.truncate(outer);
    }

    fn read(&mut self, name: &'m str, span: &'m Span) {
        let Resolver { definitions, assigned_at, .. } = self.resolver;
        let parameters = self.parameters.iter().rev().map(|name| (*name, ()));
        let is_assigned =
            || lineage(name).filter_map(|it| assigned_at.get(it)).any(|at| *at < self.position);
        match definitions.resolve(name, parameters, is_assigned).0 {
            Binding::Parameter(()) => {}
            Binding::Constant(constant) => self.follow(constant),
            Binding::Free => self.reads.names.push((name, span)),
        }
    }

    fn follow(&mut self, definition: &'m Definition) {
        if self.reads.definitions.insert(&definition.name.text) {
            self.unvisited.push((definition, self.position));
        }
    }
}
