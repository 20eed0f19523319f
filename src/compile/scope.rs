//! What the names in a sensor's expressions mean at each point.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::history::History;
use crate::eval::{Frame, Names, Node, Operand, SlotId, Slots, Term};
use crate::event::is_verdict;
use crate::model::Stage;
use crate::runtime::Write;
use crate::syntax::names::splits;
use crate::value::{Result, Value};

/// The names that an expression can read, nearest first: what its own group has assigned, what
/// earlier stages wrote, the event, and the stage's defaults.
#[derive(Default)]
pub(crate) struct Scope {
    /// Whether the stage that is being compiled has local variables.
    is_local: bool,
    /// With a number that tells which of a name and its prefixes was assigned last.
    variables: HashMap<String, (usize, Operand)>,
    assignments: usize,
    /// What `_` is made of. Its uses share these, since a copy for each would be quadratic.
    whole: WholeEvent,
    /// By field, the last to win at the end.
    written: IndexMap<String, Vec<(usize, Write)>>,
    defaults: IndexMap<String, Operand>,
    /// What [`Self::read_written`] gave, so that all readers of a name share a slot.
    shared: HashMap<String, Operand>,
    /// For a statement's slot, the shared slot of a field of which it is the last write.
    /// The statement fills both, which spares a merge with the input. Gain: 14%.
    echoes: HashMap<SlotId, SlotId>,
    /// After triage: the slot for a map of the engine's conclusions, and whether anything reads it.
    conclusions: Option<(SlotId, bool)>,
}

impl Scope {
    /// From here on, `name` and the paths under it are read from `value`.
    pub fn assign(&mut self, name: &str, value: Operand) {
        self.assignments += 1;
        self.whole.variables.push((name.to_owned(), value.clone().into()));
        self.variables.insert(name.to_owned(), (self.assignments, value));
    }

    pub fn begin_stage(&mut self, stage: &Stage) {
        self.is_local = stage.has_local_variables;
    }

    pub fn end_group(&mut self) {
        if self.is_local {
            self.variables.clear();
            self.whole.variables = History::default();
        }
    }

    pub fn end_stage(&mut self, writes: &[Write]) {
        for write in writes {
            self.assignments += 1;
            let field = self.written.entry(write.target.path().to_owned()).or_default();
            field.push((self.assignments, write.clone()));
            if self.is_local {
                self.whole.written.push(write.clone());
            }
        }
        self.shared.clear();
        self.is_local = false;
    }

    pub fn set_defaults(&mut self, defaults: impl IntoIterator<Item = (String, Operand)>) {
        self.defaults.clear();
        for (name, value) in defaults {
            if !matches!(&value, Operand::Constant(constant) if constant.get().is_null()) {
                self.defaults.entry(name).or_insert(value);
            }
        }
        let defaults = self.defaults.iter();
        self.whole.defaults =
            defaults.map(|(name, value)| (name.clone(), value.clone().into())).collect();
    }

    pub fn offer_conclusions(&mut self, slot: SlotId) {
        self.conclusions = Some((slot, false));
    }

    /// The slot that was offered, if anything has read it.
    pub fn wanted_conclusions(&self) -> Option<SlotId> {
        self.conclusions.and_then(|(slot, wanted)| wanted.then_some(slot))
    }

    pub fn echo_of(&self, statement: SlotId) -> Option<SlotId> {
        self.echoes.get(&statement).copied()
    }

    /// Reads a field as the stages so far would write it out.
    pub fn read_written(&mut self, name: &str, slots: &mut Slots<'_>) -> Term {
        if let Some(known) = self.shared.get(name) {
            return known.clone().into();
        }
        let candidates = splits(name).chain([("", Some(name))]);
        let mut layers: Vec<_> = candidates
            .flat_map(|(field, path)| {
                self.written.get(field).into_iter().flatten().map(move |write| (write, path))
            })
            .collect();
        layers.sort_by_key(|((order, _), _)| std::cmp::Reverse(*order));
        let removed = layers.iter().any(|((_, write), path)| write.removes_input && path.is_none());
        let input = if removed { Term::null() } else { slots.field(name) };
        if layers.is_empty() {
            return input;
        }
        let layers: Vec<_> = layers
            .into_iter()
            .map(|((_, write), path)| (write.slot, path.map(str::to_owned)))
            .collect();
        let direct = layers[0].1.is_none().then_some(layers[0].0);
        let merged = slots.layout.once(Term::node(Written { layers, input }));
        if let (Some(statement), Operand::Slot(echo)) = (direct, &merged) {
            self.echoes.insert(statement, *echo);
        }
        self.shared.insert(name.to_owned(), merged.clone());
        merged.into()
    }

    fn variable<'n>(&self, name: &'n str) -> Option<(&Operand, Option<&'n str>)> {
        let assigned =
            splits(name).filter_map(|(variable, path)| Some((self.variables.get(variable)?, path)));
        assigned.max_by_key(|((order, _), _)| *order).map(|((_, value), path)| (value, path))
    }

    fn default(&self, name: &str) -> Option<Term> {
        splits(name).find_map(|(constant, path)| {
            let value = self.defaults.get(constant)?.clone().into();
            Some(path.into_iter().fold(value, Term::path))
        })
    }
}

impl Names for Scope {
    fn assigns(&self, name: &str) -> bool {
        self.variable(name).is_some()
    }

    fn read(&mut self, name: &str, slots: &mut Slots<'_>) -> Term {
        let variable = self.variable(name).map(|(value, path)| (value.clone().into(), path));
        let value = match (variable, &mut self.conclusions) {
            (Some((value, None)), _) => value,
            (Some((value, Some(path))), _) if self.is_local => {
                let inside = slots.inside(value, path);
                Term::node(OrElse(inside, self.read_written(name, slots)))
            }
            (Some((value, Some(path))), _) => slots.inside(value, path),
            (None, Some((slot, wanted))) if is_verdict(name) => {
                *wanted = true;
                slots.inside(Term::Slot(*slot), name)
            }
            (None, _) => self.read_written(name, slots),
        };
        match self.default(name) {
            Some(default) => Term::node(OrElse(value, default)),
            None => value,
        }
    }

    fn whole_event(&mut self, _: &mut Slots<'_>) -> Term {
        Term::node(self.whole.clone())
    }
}

/// The first value unless it is null.
pub(super) struct OrElse(pub Term, pub Term);

impl Node for OrElse {
    fn eval<'a>(&'a self, frame: &'a Frame<'a>) -> Result<Value<'a>> {
        match self.0.eval(frame)? {
            Value::Null => self.1.eval(frame),
            value => Ok(value),
        }
    }
}

/// A field after the writes that may land on it.
struct Written {
    /// The last to be written first, each with the path to the field if it is a map that unfolds.
    layers: Vec<(SlotId, Option<String>)>,
    input: Term,
}

impl Node for Written {
    fn eval<'a>(&'a self, frame: &'a Frame<'a>) -> Result<Value<'a>> {
        // A map unfolds beside the field of its name, so it is read only if there is no such field.
        let mut unfolded = None;
        for (slot, path) in &self.layers {
            let value = frame.read(*slot)?;
            let inside = path.as_ref().map(|path| value.follow(path, frame.arena)).transpose()?;
            match inside.map_or(value, Value::from) {
                Value::Null => {}
                Value::Text("") => return Ok(unfolded.into()),
                Value::Map(map) if path.is_none() => {
                    let wrote = map.iter().any(|(_, value)| !value.is_null());
                    unfolded = unfolded.or(wrote.then_some(value));
                }
                value => return Ok(value),
            }
        }
        self.input.eval(frame).map(|input| if input.is_null() { unfolded.into() } else { input })
    }
}

/// `_`: all the layers of a [`Scope`] as one map.
#[derive(Clone, Default)]
struct WholeEvent {
    defaults: Arc<[(String, Term)]>,
    written: History<Write>,
    variables: History<(String, Term)>,
}

impl Node for WholeEvent {
    fn eval<'a>(&'a self, frame: &'a Frame<'a>) -> Result<Value<'a>> {
        let event = frame.event.whole(frame.arena)?;
        let Value::Map(input) = event else { return Ok(event) };
        if self.defaults.is_empty() && self.written.is_empty() && self.variables.is_empty() {
            return Ok(event);
        }
        let mut fields: IndexMap<&str, Value> = input.iter().copied().collect();
        let mut set = |name: &'a str, value: Value<'a>| match value {
            Value::Null => drop(fields.shift_remove(name)),
            _ => drop(fields.insert(name, value)),
        };
        for write in Vec::from_iter(self.written.newest_first()).into_iter().rev() {
            let name = write.target.path();
            match frame.read(write.slot)? {
                Value::Null if !write.removes_input => {}
                Value::Map(map) => {
                    let dot = if name.is_empty() { "" } else { "." };
                    for (key, value) in map.iter().filter(|(_, value)| !value.is_null()) {
                        set(frame.arena.display(format_args!("{name}{dot}{key}"))?, *value);
                    }
                }
                value => set(name, value),
            }
        }
        let mut variables = IndexMap::new();
        for (name, value) in self.variables.newest_first() {
            variables.entry(name).or_insert(value);
        }
        for (name, value) in variables.into_iter().rev() {
            set(name, value.eval(frame)?);
        }
        for (name, value) in &*self.defaults {
            let field = fields.entry(name).or_default();
            if field.is_null() {
                *field = value.eval(frame)?;
            }
        }
        frame.arena.map(fields)
    }
}
