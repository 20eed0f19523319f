//! What a rule's logsource, fields and placeholders mean in one sensor.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::document::RuleLogsource;
use super::trees::At;
use super::{Parsed, Trial, invalid};
use crate::diagnostic::{Code, Span};
use crate::model::SensorModel;
use crate::syntax::ast::{Expr, Name};
use crate::value::OwnedValue;

/// The bindings of one sensor. Rules with one logsource share theirs, and so what it computes.
pub(super) struct Bindings<'b> {
    context: Rc<Context<'b>>,
    /// The condition of each `logsource` line that has one.
    conditions: Vec<Option<Expr>>,
    by_lines: HashMap<Vec<usize>, Rc<Binding<'b>>>,
}

struct Context<'b> {
    sensor: &'b SensorModel,
    trial: &'b dyn Trial,
    placeholders: RefCell<BTreeSet<String>>,
}

/// The `logsource` lines that cover a rule.
pub(super) struct Binding<'b> {
    context: Rc<Context<'b>>,
    /// Whether any of them holds, unless one always does.
    condition: Option<Expr>,
    renamed: HashMap<&'b str, Expr>,
    /// The filters that have been lowered for these lines, by their positions.
    pub filters: RefCell<HashMap<usize, Option<Expr>>>,
}

impl<'b> Bindings<'b> {
    pub fn new(sensor: &'b SensorModel, trial: &'b dyn Trial) -> Self {
        let conditions = sensor.logsources.iter().map(|line| {
            let when = line.when.as_ref()?;
            Some(At(&when.span).shared(when.canonical(), when.clone()))
        });
        Self {
            context: Rc::new(Context { sensor, trial, placeholders: RefCell::default() }),
            conditions: conditions.collect(),
            by_lines: HashMap::new(),
        }
    }

    /// It gives nothing if no line covers the logsource.
    pub fn of(&mut self, wanted: &RuleLogsource) -> Option<Rc<Binding<'b>>> {
        let lines = self.context.sensor.logsources.iter().enumerate();
        let covering = lines.filter(|(_, line)| wanted.is_met_by(&line.parts));
        let lines: Vec<_> = covering.map(|(position, _)| position).collect();
        if !lines.is_empty() && !self.by_lines.contains_key(&lines) {
            self.by_lines.insert(lines.clone(), Rc::new(self.bind(&lines)));
        }
        self.by_lines.get(&lines).cloned()
    }

    /// For finding the mistakes in a rule that no line covers.
    pub fn unbound(&self) -> Binding<'b> {
        self.bind(&[])
    }

    /// The constants that have filled a placeholder.
    pub fn placeholders(&self) -> BTreeSet<String> {
        self.context.placeholders.take()
    }

    fn bind(&self, lines: &[usize]) -> Binding<'b> {
        let logsources = &self.context.sensor.logsources;
        let conditions: Option<Vec<_>> =
            lines.iter().map(|it| self.conditions[*it].clone()).collect();
        let condition = conditions.and_then(|all| match &all[..] {
            [] | [_] => all.into_iter().next(),
            [first, ..] => {
                let any = At(&first.span).any(all.iter().cloned());
                Some(At(&first.span).shared(any.canonical(), any))
            }
        });
        // Where two lines hold and rename one field, the later wins, so that an extension can.
        let mut renamed = HashMap::<&str, Expr>::new();
        for line in lines {
            for rename in &logsources[*line].renames {
                let (name, at) = (&*rename.name.text, At(&rename.name.span));
                let value = rename.value.clone();
                let earlier = renamed.remove(name).unwrap_or_else(|| at.name(name));
                let value = match &self.conditions[*line] {
                    Some(holds) => at.choice(vec![(holds.clone(), value)], Some(earlier)),
                    None => value,
                };
                renamed.insert(name, value);
            }
        }
        for value in renamed.values_mut() {
            *value = At(&value.span).shared(value.canonical(), value.clone());
        }
        Binding {
            context: Rc::clone(&self.context),
            condition,
            renamed,
            filters: RefCell::default(),
        }
    }
}

impl Binding<'_> {
    /// Whether an event is of the logsource, unless every event is.
    pub fn condition(&self, wanted: &RuleLogsource) -> Option<Expr> {
        self.condition.as_ref().map(|condition| At(&wanted.span).moved(condition))
    }

    pub fn field(&self, name: &Name) -> Expr {
        let at = At(&name.span);
        self.renamed.get(&*name.text).map_or_else(|| at.name(&name.text), |value| at.moved(value))
    }

    pub fn evaluate(&self, constant: &Expr) -> Parsed<OwnedValue> {
        self.context.trial.evaluate(constant, self.context.sensor)
    }

    /// The values of the `const` of this name.
    pub fn placeholder(&self, name: &str, span: &Span) -> Parsed<Vec<String>> {
        let definitions = &self.context.sensor.definitions;
        if !definitions.iter().any(|it| it.parameters.is_none() && it.name.text == name) {
            return Err(Code::UnknownName
                .error(format_args!("the placeholder `%{name}%` has no value"))
                .at(span)
                .help(format_args!(
                    "in a rule file with `extend all`, write `const {name} := [...]`"
                )));
        }
        self.context.placeholders.borrow_mut().insert(name.to_owned());
        let value = self.evaluate(&At(span).name(name))?;
        let value = value.get();
        let items = value.items().unwrap_or(std::slice::from_ref(&value)).iter();
        let texts: Option<_> = items.map(|item| item.scalar_text().map(String::from)).collect();
        texts.ok_or_else(|| invalid(format_args!("`{name}` is not text or a list of it"), span))
    }
}
