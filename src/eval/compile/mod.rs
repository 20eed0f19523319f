//! From a syntax tree to an [`Term`].

mod calls;
mod names;
mod shared;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

pub(crate) use names::{Names, Slots};

use super::trace::Traced;
use super::{Frame, Layout, Library, Operand, Term};
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::event::{Schema, View};
use crate::resources::{Needs, Reader, TableDeclaration};
use crate::syntax::ast::{self, ExprKind};
use crate::syntax::items::Definition;
use crate::syntax::names::Definitions;
use crate::value::{Arena, OwnedValue, Result};
use names::Local;

/// How deep an expression may be once its `def`s are written out: twice what the parser allows.
const MAX_DEPTH: usize = 512;

/// How many parts the `def`s of one sensor may expand to.
const MAX_EXPANDED: usize = 2_000_000;

/// How programs are compiled. None of it changes a result.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct CompileOptions {
    /// Record the value of each part in the frame's trace.
    pub traced: bool,
    /// Fold no constants and index no rules.
    pub unoptimised: bool,
}

/// What all the programs of one engine share while they are compiled.
#[derive(Default)]
pub(crate) struct Build {
    pub library: Library,
    pub options: CompileOptions,
    pub schema: Schema,
    pub needs: Needs,
    pub problems: Diagnostics,
}

/// Compiles the expressions of one sensor. It reports each problem and goes on, so that a file's
/// errors come all at once.
pub(crate) struct Compiler<'c> {
    pub build: &'c mut Build,
    pub layout: &'c mut Layout,
    /// Whether equal calls such as `TO_LOWER(uri)` share a slot, which the rule index can watch.
    pub shares_calls: bool,
    definitions: Definitions<'c>,
    tables: &'c [TableDeclaration],
    constants: HashMap<&'c str, Operand>,
    /// By their addresses, which stay theirs while they are held.
    shared: HashMap<*const ast::Shared, (Arc<ast::Shared>, Operand)>,
    /// The parameters in scope, innermost last.
    locals: Vec<Local>,
    /// Locals before this belong to the callers of the definition that is being written out.
    visible_from: usize,
    expanding: Vec<&'c Definition>,
    expanded: usize,
    depth: usize,
    lambda_depth: usize,
    reach: Reach,
    folding: Arena,
}

/// The outermost thing that an expression depends on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Event,
    Local(usize),
    Nothing,
}

impl<'c> Compiler<'c> {
    pub fn new(
        build: &'c mut Build,
        layout: &'c mut Layout,
        definitions: &'c [Definition],
        tables: &'c [TableDeclaration],
    ) -> Self {
        Self {
            build,
            layout,
            shares_calls: false,
            definitions: Definitions::new(definitions),
            tables,
            constants: HashMap::new(),
            shared: HashMap::new(),
            locals: Vec::new(),
            visible_from: 0,
            expanding: Vec::new(),
            expanded: 0,
            depth: 0,
            lambda_depth: 0,
            reach: Reach::Nothing,
            folding: Arena::default(),
        }
    }

    /// Records a problem, and gives a stand-in for the expression that had it.
    pub fn report(&mut self, problem: Diagnostic) -> Term {
        let placeholder = Term::failure(crate::value::Error::new(&problem.message));
        self.build.problems.0.push(problem);
        self.reach = Reach::Event;
        placeholder
    }

    pub fn compile(&mut self, tree: &ast::Expr, names: &mut dyn Names) -> Term {
        if let Some(problem) = self.exceeded_limit() {
            let place = self.expanding.first().map_or(&tree.span, |outermost| &outermost.name.span);
            return self.report(problem.at(place));
        }
        let outer = std::mem::replace(&mut self.reach, Reach::Nothing);
        self.depth += 1;
        let mut compiled = self.translate(tree, names);
        self.depth -= 1;
        if self.reach >= Reach::Local(self.locals.len()) {
            self.reach = Reach::Nothing;
            compiled = self.fold(compiled, tree);
        } else if self.lambda_depth > 0 {
            if matches!(tree.kind, ExprKind::Name(_) | ExprKind::WholeEvent | ExprKind::Call { .. })
            {
                compiled = Term::metered(compiled);
            }
        } else if self.build.options.traced && compiled.as_constant().is_none() {
            compiled = Term::node(Traced { inner: compiled, span: tree.span.clone() });
        }
        self.reach = self.reach.min(outer);
        compiled
    }

    fn exceeded_limit(&mut self) -> Option<Diagnostic> {
        self.expanded += usize::from(!self.expanding.is_empty());
        if self.depth > MAX_DEPTH {
            Some(
                Code::Limit
                    .error(format_args!("definitions nest deeper than the limit of {MAX_DEPTH}")),
            )
        } else if self.expanded > MAX_EXPANDED && !self.expanding.is_empty() {
            Some(Code::Limit.error(format_args!(
                "definitions expand to more than the limit of {MAX_EXPANDED} parts"
            )))
        } else {
            None
        }
    }

    fn translate(&mut self, tree: &ast::Expr, names: &mut dyn Names) -> Term {
        let mut part = |tree: &ast::Expr| self.compile(tree, names);
        match &tree.kind {
            ExprKind::Null => Term::null(),
            ExprKind::Bool(flag) => Term::constant(*flag),
            ExprKind::Int(number) => Term::constant(*number),
            ExprKind::Float(number) => Term::constant(*number),
            ExprKind::Text(text) => Term::constant(text.as_str()),
            ExprKind::List(items) => Term::list(items.iter().map(part).collect()),
            ExprKind::Map(entries) => self.map(entries, names),
            ExprKind::Not(inner) => Term::not(part(inner)),
            ExprKind::Negate(inner) => Term::negate(part(inner)),
            ExprKind::Exists(inner) => Term::exists(part(inner)),
            ExprKind::And(parts) => Term::all(parts.iter().map(part).collect()),
            ExprKind::Or(parts) => Term::any(parts.iter().map(part).collect()),
            ExprKind::Compare(left, comparison, right) => {
                Term::compare(part(left), *comparison, part(right))
            }
            ExprKind::In { item, collection } => Term::is_in(part(item), part(collection)),
            ExprKind::Arithmetic(first, rest) => {
                let first = part(first);
                Term::arithmetic(
                    first,
                    rest.iter().map(|(operator, operand)| (*operator, part(operand))).collect(),
                )
            }
            ExprKind::Choice { arms, otherwise } => {
                let arms = arms
                    .iter()
                    .map(|(condition, result)| (part(condition), part(result)))
                    .collect();
                Term::choice(arms, otherwise.as_deref().map_or_else(Term::null, part))
            }
            ExprKind::Index { collection, key } => Term::index(part(collection), part(key)),
            ExprKind::Path { value, path } => Term::path(part(value), path),
            ExprKind::Name(name) => self.read(name, &tree.span, names),
            ExprKind::WholeEvent => {
                self.reach = Reach::Event;
                names.whole_event(&mut self.slots())
            }
            ExprKind::Call { function, arguments } => {
                self.call(function, arguments, &tree.span, names)
            }
            ExprKind::Like { subject, patterns, ignores_case } => {
                self.like(subject, patterns, *ignores_case, names)
            }
            ExprKind::Texts(value) => self.list_of_texts(value, names),
            ExprKind::EventValues => self.of_event("values", Term::event_values),
            ExprKind::GivenAsNull(path) => {
                self.reach = Reach::Event;
                Term::is_given_as_null(path)
            }
            ExprKind::Shared(part) => self.shared(part, names),
            // Stellar lets the result of a `match` arm be written as `() -> result`.
            ExprKind::Lambda { parameters, body } if parameters.is_empty() => part(body),
            ExprKind::Lambda { .. } => {
                let problem = Code::InvalidArgument
                    .error("a lambda can only be the argument of a function such as MAP");
                self.report(problem.at(&tree.span))
            }
        }
    }

    fn map(&mut self, entries: &[(ast::Expr, ast::Expr)], names: &mut dyn Names) -> Term {
        let mut seen = HashSet::new();
        let mut compiled = Vec::with_capacity(entries.len());
        for (key_tree, value) in entries {
            let key = self.compile(key_tree, names);
            if let Some(text) = key.as_constant().and_then(|key| key.scalar_text())
                && let Some(text) = seen.replace(text.into_owned())
            {
                self.report(
                    Code::Duplicate
                        .error(format_args!("the map has the key '{text}' twice"))
                        .at(&key_tree.span),
                );
            }
            compiled.push((key, self.compile(value, names)));
        }
        Term::map(compiled)
    }

    /// Evaluates an expression that depends on nothing.
    fn fold(&mut self, closed: Term, tree: &ast::Expr) -> Term {
        // Lists must still be constant, since they are checked at load as arguments.
        let skipped = self.build.options.unoptimised && !matches!(tree.kind, ExprKind::List(_));
        if !matches!(closed, Term::Node(_)) || skipped {
            return closed;
        }
        self.evaluate(&closed).map_or_else(Term::failure, Term::Constant)
    }

    fn evaluate(&mut self, closed: &Term) -> Result<OwnedValue> {
        self.folding.reset();
        if self.expanding.iter().any(|definition| definition.parameters.is_none()) {
            self.folding.use_for_constant();
        }
        let event = View::empty();
        let resources = Reader::default();
        let frame = Frame::new(self.layout, &event, &resources, &self.folding);
        closed.eval(&frame).map(OwnedValue::new)
    }
}
