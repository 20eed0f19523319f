//! Variables, each of which stands in for the field, constant or assignment of its name.

use indexmap::{IndexMap, IndexSet};

use crate::diagnostic::{Source, Span};
use crate::eval::{Effect, Function};
use crate::model::Resolver;
use crate::model::SensorModel;
use crate::model::walk::{self, lineage};
use crate::syntax::ast::{Expr, ExprKind, Name};
use crate::syntax::items::Definition;
use crate::value::OwnedValue;

/// No rule can spell it.
const VALUE_OF: &str = "the value of the variable";

/// A value that was given a name.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Variable {
    /// The value, as it was when it was assigned.
    pub value: OwnedValue,
    /// The expression that gave it, if one did.
    pub expression: Option<String>,
    /// Whether it was defined as one of Metron's globals.
    pub is_global: bool,
}

#[derive(Default)]
pub(super) struct Variables(pub IndexMap<String, Variable>);

impl Variables {
    /// Those whose name a sensor reads, assigns or defines.
    pub fn mentioned_by<'v>(&'v self, model: &SensorModel) -> IndexSet<&'v str> {
        if self.0.is_empty() {
            return IndexSet::new();
        }
        let expressions = walk::running(model).chain(walk::in_tests(model)).chain(&model.probes);
        let bodies =
            model.definitions.iter().filter(|it| it.parameters.is_none()).map(|it| &it.body);
        let reads = Resolver::of(model).reads(expressions.chain(bodies));
        let names = (reads.names.iter().flat_map(|(name, _)| lineage(name)))
            .chain(model.definitions.iter().map(|definition| &*definition.name.text))
            .chain(walk::statements(model).map(|statement| &*statement.name.text));
        names.filter_map(|name| Some(&**self.0.get_key_value(name)?.0)).collect()
    }

    /// Makes the variables constants of the sensors. They call the function that this gives, since
    /// not every value has a literal.
    pub fn apply(&self, models: &mut [SensorModel]) -> Function {
        let mut values = IndexMap::new();
        for model in models {
            for name in self.mentioned_by(model) {
                values.insert(name.to_owned(), self.0[name].value.clone());
                let definition = constant(name);
                let groups = model.stages.iter_mut().flat_map(|stage| &mut stage.groups);
                for statement in groups.flatten().filter(|it| it.name.text == name) {
                    statement.value = definition.body.clone();
                }
                model.definitions.retain(|other| other.name.text != name);
                model.definitions.push(definition);
            }
        }
        let value_of = Function::new(VALUE_OF, &["name"], "", move |arguments, arena| {
            values[arguments[0].to_text(arena)?].get().copy_into(arena)
        });
        // So that it is folded, and copied once rather than for each event.
        Function { effect: Effect::Pure, ..value_of }
    }
}

fn constant(name: &str) -> Definition {
    let text = format!("the variable {name}");
    let span = Span::new(&Source::new("variable", &*text), 0..text.len());
    let named = |text: &str| Name { text: text.to_owned(), span: span.clone() };
    let argument = Expr { kind: ExprKind::Text(name.to_owned()), span: span.clone() };
    let call = ExprKind::Call { function: named(VALUE_OF), arguments: vec![argument] };
    Definition {
        name: named(name),
        parameters: None,
        body: Expr { kind: call, span: span.clone() },
    }
}
