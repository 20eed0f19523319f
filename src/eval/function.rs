//! What the compiler knows about a function.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::sync::Arc;

use super::param::LambdaPlan;
use super::{Frame, Node, Term};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::event::FieldId;
use crate::resources::{Needs, Resource, TableDeclaration};
use crate::value::{Arena, Result, Value};

/// A function that rules can call: its documentation, and how to compile a call of it.
#[derive(Clone)]
pub struct Function {
    pub(crate) name: &'static str,
    pub(crate) doc: &'static str,
    pub(crate) parameters: Cow<'static, [Parameter]>,
    pub(crate) effect: Effect,
    pub(crate) examples: &'static [Example],
    pub(crate) planner: Planner,
}

/// A call and what it gives. Every example is run as a test.
#[derive(Clone, Copy, Debug)]
pub struct Example {
    /// The expression.
    pub source: &'static str,
    /// Its value as JSON, or a part of its error message.
    pub result: Result<&'static str, &'static str>,
}

#[derive(Clone, Copy)]
pub(crate) struct Parameter {
    pub name: &'static str,
    pub arity: Arity,
}

/// How many arguments a parameter takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arity {
    /// None: the engine supplies it.
    Zero,
    One,
    Optional,
    /// All that are left, and at least this many.
    AtLeast(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    /// The result depends on the arguments alone, so a constant call is folded.
    Pure,
    /// It also reads the clock, a table or a database.
    Reads,
}

type HostBody = dyn for<'a> Fn(&[Value<'a>], &'a Arena) -> Result<Value<'a>> + Send + Sync;

#[derive(Clone)]
pub(crate) enum Planner {
    Builtin(fn(&mut CallSite<'_>) -> Result<Term, Diagnostic>),
    Host(Arc<HostBody>),
}

impl Function {
    /// Declares a function of the host program. `body` gets one value for each of `parameters`,
    /// and an arena for whatever text or collections it returns.
    pub fn new(
        name: &'static str,
        parameters: &[&'static str],
        doc: &'static str,
        body: impl for<'a> Fn(&[Value<'a>], &'a Arena) -> Result<Value<'a>> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name,
            doc,
            parameters: parameters
                .iter()
                .map(|name| Parameter { name, arity: Arity::One })
                .collect(),
            effect: Effect::Reads,
            examples: &[],
            planner: Planner::Host(Arc::new(body)),
        }
    }

    /// The name that rules call it by.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it does, in Markdown.
    pub fn doc(&self) -> String {
        let lines = self.doc.lines().map(|line| line.strip_prefix(' ').unwrap_or(line));
        lines.collect::<Vec<_>>().join("\n")
    }

    /// Calls of it, with their results.
    pub fn examples(&self) -> &'static [Example] {
        self.examples
    }

    /// Its name and parameters, such as `SUBSTRING(text, from, to?)`.
    pub fn signature(&self) -> String {
        let shown = self.parameters.iter().filter_map(|Parameter { name, arity }| match arity {
            Arity::Zero => None,
            Arity::One => Some((*name).to_owned()),
            Arity::Optional => Some(format!("{name}?")),
            Arity::AtLeast(_) => Some(format!("{name}...")),
        });
        format!("{}({})", self.name, shown.collect::<Vec<_>>().join(", "))
    }

    pub(super) fn accepts(&self, arguments: usize) -> bool {
        let (least, most) =
            self.parameters.iter().fold((0, 0_usize), |(least, most), parameter| {
                match parameter.arity {
                    Arity::Zero => (least, most),
                    Arity::One => (least + 1, most.saturating_add(1)),
                    Arity::Optional => (least, most.saturating_add(1)),
                    Arity::AtLeast(count) => (least + count, usize::MAX),
                }
            });
        (least..=most).contains(&arguments)
    }

    pub(super) fn plan(&self, site: &mut CallSite<'_>) -> Result<Term, Diagnostic> {
        match &self.planner {
            Planner::Builtin(plan) => plan(site),
            Planner::Host(body) => {
                let arguments = site.rest()?.into_iter().map(|(value, _)| value).collect();
                Ok(Term::node(HostCall { name: self.name, body: Arc::clone(body), arguments }))
            }
        }
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.signature())
    }
}

struct HostCall {
    name: &'static str,
    body: Arc<HostBody>,
    arguments: Vec<Term>,
}

impl Node for HostCall {
    fn eval<'a>(&'a self, frame: &'a Frame<'a>) -> Result<Value<'a>> {
        let arguments = super::param::eval_all(&self.arguments, frame)?;
        (self.body)(arguments, frame.arena).map_err(|error| error.within(self.name))
    }
}

/// The functions that a program may call, and those that are refused, with the reason.
#[derive(Clone, Default)]
pub(crate) struct Library {
    pub functions: HashMap<&'static str, Function>,
    pub refused: HashMap<&'static str, &'static str>,
}

impl Library {
    /// Adds a function, in place of any other of its name.
    pub fn add(&mut self, function: Function) {
        self.functions.insert(function.name, function);
    }
}

pub(super) enum Argument {
    Value(Term),
    Lambda(LambdaPlan),
}

/// One call while it is compiled. Each parameter in turn claims its arguments from the front.
pub(crate) struct CallSite<'c> {
    /// The whole call.
    pub span: &'c Span,
    /// Where a parameter asks for a table or a database to be loaded.
    pub needs: &'c mut Needs,
    /// The `table` lines of the sensor.
    pub tables: &'c [TableDeclaration],
    /// For each of the first arguments, the event's field that it is, if it is one.
    pub(super) fields: [Option<FieldId>; 2],
    pub(super) arguments: VecDeque<(Argument, Span)>,
}

impl CallSite<'_> {
    pub fn has_more(&self) -> bool {
        !self.arguments.is_empty()
    }

    /// Notes that the argument at `position` is looked up, so that this can be prefetched.
    pub fn looks_up(&mut self, position: usize, resource: Resource) {
        if let Some(field) = self.fields[position] {
            self.needs.lookups.entry(resource).or_default().insert(field);
        }
    }

    /// Claims one argument that is not a lambda.
    pub fn next(&mut self) -> Result<(Term, Span), Diagnostic> {
        match self.claim() {
            (Argument::Value(value), span) => Ok((value, span)),
            (Argument::Lambda(_), span) => {
                Err(Code::InvalidArgument.error("expected a value, found a lambda").at(&span))
            }
        }
    }

    /// Claims all that are left.
    pub fn rest(&mut self) -> Result<Vec<(Term, Span)>, Diagnostic> {
        (0..self.arguments.len()).map(|_| self.next()).collect()
    }

    pub(super) fn claim(&mut self) -> (Argument, Span) {
        self.arguments.pop_front().expect("the number of arguments was checked")
    }
}
