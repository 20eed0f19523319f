//! What a name refers to: a parameter, an assigned variable, a constant or a field.

use super::{Compiler, Reach};
use crate::diagnostic::{Code, Span};
use crate::eval::layout::{Identity, Origin};
use crate::eval::{Layout, Operand, SlotId, Term};
use crate::event::Schema;
use crate::syntax::items::Definition;
use crate::syntax::names::Binding;

/// The names that a program gives its expressions, beyond their parameters and constants.
pub(crate) trait Names {
    /// Whether a statement has assigned the name or a prefix of it, which then hides a constant.
    fn assigns(&self, name: &str) -> bool;

    /// Reads a variable or a field.
    fn read(&mut self, name: &str, slots: &mut Slots<'_>) -> Term;

    /// Reads `_`.
    fn whole_event(&mut self, slots: &mut Slots<'_>) -> Term;
}

/// Where [`Names`] registers the fields and slots that it reads.
pub(crate) struct Slots<'p> {
    pub schema: &'p mut Schema,
    pub layout: &'p mut Layout,
}

impl Slots<'_> {
    /// Reads a field of the event as it came in.
    pub fn field(&mut self, path: &str) -> Term {
        let field = self.schema.field(path);
        Term::Slot(self.layout.share(Identity::Field(field), Origin::Field(field)))
    }

    /// Reads a dotted path inside a value.
    pub fn inside(&mut self, map: Term, path: &str) -> Term {
        let slot = self.layout.stable(&map);
        let found = Term::path(map, path);
        match slot {
            Some(slot) => Term::Slot(
                self.layout.share(Identity::Path(slot, path.to_owned()), Origin::Derived(found)),
            ),
            None => found,
        }
    }
}

/// A parameter of a lambda or a `def`.
pub(super) struct Local {
    /// Empty while the later arguments of its call are compiled, which must not see it.
    pub name: String,
    pub value: Operand,
    pub reach: Reach,
}

impl<'c> Compiler<'c> {
    pub fn slots(&mut self) -> Slots<'_> {
        Slots { schema: &mut self.build.schema, layout: self.layout }
    }

    /// Adds a parameter with a slot of its own. Calls that do not nest reuse the same slots.
    pub(super) fn push_local(&mut self, name: &str) -> SlotId {
        let position = self.locals.len();
        let slot = self.layout.share(Identity::Local(position), Origin::Local);
        self.locals.push(Local {
            name: name.to_owned(),
            value: Operand::Slot(slot),
            reach: Reach::Local(position),
        });
        slot
    }

    pub(super) fn read(&mut self, name: &str, span: &Span, names: &mut dyn Names) -> Term {
        let visible = self.locals[self.visible_from..].iter().rev();
        let parameters = visible.filter(|it| !it.name.is_empty()).map(|it| (&*it.name, it));
        let (binding, path) = self.definitions.resolve(name, parameters, || names.assigns(name));
        let value = match binding {
            Binding::Parameter(local) => {
                self.reach = self.reach.min(local.reach);
                local.value.clone().into()
            }
            Binding::Constant(definition) => self.constant(definition),
            Binding::Free => return self.read_free(name, span, names),
        };
        match path {
            Some(path) => self.slots().inside(value, path),
            None => value,
        }
    }

    fn read_free(&mut self, name: &str, span: &Span, names: &mut dyn Names) -> Term {
        let mut innermost_first = self.expanding.iter().rev();
        let Some(constant) = innermost_first.find(|it| it.parameters.is_none()) else {
            self.reach = Reach::Event;
            return names.read(name, &mut self.slots());
        };
        let constant = &constant.name.text;
        let problem = Code::NotConstant
            .error(format_args!("the constant `{constant}` reads `{name}`, which is no constant"));
        let help = format!("to read the event, make it a function: `def {constant}() := ...`");
        self.report(problem.at(span).help(help).did_you_mean(name, self.definitions.names()))
    }

    /// The value of a `const`, which is computed when it is first asked for.
    pub(super) fn constant(&mut self, definition: &'c Definition) -> Term {
        if let Some(value) = self.constants.get(&*definition.name.text) {
            return value.clone().into();
        }
        let outer = (self.reach, self.build.options, self.build.problems.0.len());
        self.reach = Reach::Nothing;
        self.build.options = Default::default();
        let mut value = self.expand(definition, self.locals.len(), &mut NoNames);
        if self.reach == Reach::Event && self.build.problems.0.len() == outer.2 {
            let problem = Code::NotConstant
                .error("a constant cannot read the event, the clock, a table or a database");
            let fix = format!("make it a function: `def {}() := ...`", definition.name.text);
            value = self.report(problem.at(&definition.body.span).help(fix));
        }
        // What stands in for an earlier mistake fails too, and must not give a second error.
        if let (Term::Node(_), []) = (&value, &self.build.problems.0[..])
            && let Err(error) = self.evaluate(&value)
        {
            let name = &definition.name.text;
            let problem =
                Code::FailedConstant.error(format_args!("the constant `{name}` fails: {error}"));
            value = self.report(problem.at(&definition.body.span));
        }
        (self.reach, self.build.options) = (outer.0, outer.1);
        let value = self.layout.once(value);
        self.constants.insert(&definition.name.text, value.clone());
        value.into()
    }

    /// Compiles the body of a definition, whose parameters are the locals from `first_parameter`.
    pub(super) fn expand(
        &mut self,
        definition: &'c Definition,
        first_parameter: usize,
        names: &mut dyn Names,
    ) -> Term {
        if self.recurses(definition) {
            return Term::null();
        }
        let caller = std::mem::replace(&mut self.visible_from, first_parameter);
        self.expanding.push(definition);
        let body = self.compile(&definition.body, names);
        self.expanding.pop();
        self.visible_from = caller;
        body
    }

    /// Tells whether `definition` is already being written out, and reports it if so.
    pub(super) fn recurses(&mut self, definition: &Definition) -> bool {
        let name = &definition.name;
        let circular = self.expanding.iter().any(|open| open.name.text == name.text);
        if circular {
            let problem =
                Code::Recursion.error(format_args!("`{}` is defined by itself", name.text));
            self.report(
                problem.at(&name.span).help("a definition cannot recurse; loop with MAP or REDUCE"),
            );
        }
        circular
    }
}

/// The names of a constant, which may read none. The compiler reports any attempt.
struct NoNames;

impl Names for NoNames {
    fn assigns(&self, _: &str) -> bool {
        false
    }

    fn read(&mut self, _: &str, _: &mut Slots<'_>) -> Term {
        Term::null()
    }

    fn whole_event(&mut self, _: &mut Slots<'_>) -> Term {
        Term::null()
    }
}
