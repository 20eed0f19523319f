//! One expression on its own, outside any sensor.

use std::fmt;

use crate::compile::{Config, Scope};
use crate::load::sigma::Collection;
use crate::model::SensorModel;

use crate::diagnostic::{Diagnostic, Diagnostics, Source};
use crate::eval::{CompileOptions, Compiler, Frame, Layout, Term};
use crate::event::{Scanner, Schema};
use crate::resources::{Reader, Snapshot, TableDeclaration};
use crate::syntax::items::Definition;
use crate::syntax::{ast, parse_expression, with_deep_stack};
use crate::value::{Arena, OwnedValue, Result, Value};

/// A compiled expression, with the tables and databases that it needs.
///
/// ```
/// use sidereal::{Config, Expression, Value};
///
/// let expression = Expression::compile("port in [22, 443]", &Config::default())?;
/// assert_eq!(expression.eval(r#"{"port": 443}"#)?.get(), Value::Bool(true));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Expression {
    value: Term,
    layout: Layout,
    schema: Schema,
    pub(crate) snapshot: Snapshot,
    warnings: Vec<Diagnostic>,
}

impl Expression {
    /// Compiles an expression. Of `config` it uses the settings, the functions, and the tables
    /// that its rules declare.
    pub fn compile(text: &str, config: &Config) -> Result<Self, Diagnostics> {
        with_deep_stack(|| {
            let tree = parse_expression(&Source::new("expression", text))?;
            let rules = config.rules.iter();
            let sensors =
                rules.flat_map(|_| config.load_rules_with(&Collection::default()).sensors);
            let tables: Vec<_> = sensors.flat_map(|sensor| sensor.table_declarations()).collect();
            Self::with(&tree, &[], &tables, config, &Snapshot::default())
        })
    }

    /// Compiles an expression that can use the definitions and tables of a sensor.
    pub(crate) fn beside(
        tree: &ast::Expr,
        sensor: &SensorModel,
        config: &Config,
        previous: &Snapshot,
    ) -> Result<Self, Diagnostics> {
        Self::with(tree, &sensor.definitions, &sensor.table_declarations(), config, previous)
    }

    fn with(
        tree: &ast::Expr,
        definitions: &[Definition],
        tables: &[TableDeclaration],
        config: &Config,
        previous: &Snapshot,
    ) -> Result<Self, Diagnostics> {
        let mut build = config.build(CompileOptions::default());
        let mut layout = Layout::default();
        let mut compiler = Compiler::new(&mut build, &mut layout, definitions, tables);
        let value = with_deep_stack(|| compiler.compile(tree, &mut Scope::default()));
        build.problems.into_result()?;
        let mut warnings = Vec::new();
        let snapshot = Snapshot::load(&build.needs, &config.settings, previous, &mut warnings)?;
        Ok(Self { value, layout, schema: build.schema, snapshot, warnings })
    }

    /// What did not stop the compilation but should be shown, such as an empty table.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// Evaluates it once, for an event given as a JSON object.
    pub fn eval(&self, event: &str) -> Result<OwnedValue> {
        self.evaluator().eval(event, OwnedValue::new)
    }

    /// Makes an evaluator, which keeps its buffers between events.
    pub fn evaluator(&self) -> Evaluator<'_> {
        Evaluator {
            expression: self,
            scanner: Scanner::default(),
            arena: Arena::default(),
            resources: self.snapshot.reader(),
        }
    }
}

/// Evaluates one [`Expression`] for many events.
pub struct Evaluator<'e> {
    expression: &'e Expression,
    scanner: Scanner,
    arena: Arena,
    resources: Reader,
}

impl Evaluator<'_> {
    /// Lends the value to `read`, which spares copying it.
    pub fn eval<T>(&mut self, event: &str, read: impl FnOnce(Value<'_>) -> T) -> Result<T> {
        let Expression { value, layout, schema, .. } = self.expression;
        self.arena.reset();
        self.resources.next_event();
        self.scanner.scan(event, schema)?;
        if let Some(repaired) = self.scanner.repaired(event) {
            return self.eval(&repaired, read);
        }
        let event = self.scanner.view(event, schema);
        let frame = Frame::new(layout, &event, &self.resources, &self.arena);
        value.eval(&frame).map(read)
    }
}

impl fmt::Debug for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Expression").finish_non_exhaustive()
    }
}
