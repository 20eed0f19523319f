//! From a sensor's `shape` blocks to where each field that its rules read is found.

use std::collections::HashMap;

use super::scope::{OrElse, Scope};
use crate::eval::{Build, Compiler, Layout, Names, Operand, Slots, Term};
use crate::event::{FieldId, Schema, is_set_by_engine};
use crate::model::SensorModel;
use crate::runtime::{CompiledShape, PartId, PartKind, Parts, Places, Source};
use crate::syntax::ast::ExprKind;
use crate::syntax::items::Shape;
use crate::syntax::names::splits;

/// Call it first, so that the fields which they read get slots that a shape can empty again.
pub(super) fn conditions(
    model: &SensorModel,
    compiler: &mut Compiler<'_>,
    parts: &mut Parts,
) -> Vec<(Term, PartId)> {
    let conditions = model.shapes.iter().map(|Shape { name, when, .. }| {
        let label = format!("shape {}", name.text);
        let part = parts.add(&model.name.text, &label, PartKind::Statement, &when.span);
        (compiler.compile(when, &mut Scope::default()), part)
    });
    conditions.collect()
}

/// Call it last, when `layout` has every field that the sensor reads.
pub(super) fn compile(
    model: &SensorModel,
    conditions: Vec<(Term, PartId)>,
    layout: &Layout,
    build: &mut Build,
) -> Vec<CompiledShape> {
    // What an event holds as data must never pass for a verdict.
    let is_data = |name: &str| !is_set_by_engine(name);
    let named = layout.fields().map(|field| (field, build.schema.path(field).to_owned()));
    let fields: Vec<(FieldId, String)> = named.filter(|(_, name)| is_data(name)).collect();
    let tables = model.table_declarations();
    let shapes = model.shapes.iter().zip(conditions).map(|(shape, (when, part))| {
        let mut own_layout = Layout::default();
        let mut compiler = Compiler::new(build, &mut own_layout, &model.definitions, &tables);
        let mut names = ShapeNames::new(shape, &mut compiler);
        let sources =
            fields.iter().map(|(field, name)| (*field, names.source(name, &mut compiler.slots())));
        let sources = sources.collect();
        CompiledShape::new(when, part, own_layout, sources)
    });
    shapes.collect()
}

/// What names mean in a shape: its assignments so far, and then the event.
struct ShapeNames<'s> {
    shape: &'s Shape,
    assigned: HashMap<&'s str, Operand>,
}

impl<'s> ShapeNames<'s> {
    /// Compiles the assignments, and leaves the names as the sensor sees them.
    fn new(shape: &'s Shape, compiler: &mut Compiler<'_>) -> Self {
        let mut names = Self { shape, assigned: HashMap::new() };
        for assignment in &shape.assignments {
            let name = &*assignment.name.text;
            let mut value = compiler.compile(&assignment.value, &mut names);
            if !assignment.is_let && !matches!(assignment.value.kind, ExprKind::Null) {
                value = Term::node(OrElse(value, names.read(name, &mut compiler.slots())));
            }
            names.assigned.insert(name, compiler.layout.once(value));
            compiler.layout.retire_locals();
        }
        for local in shape.assignments.iter().filter(|it| it.is_let) {
            names.assigned.remove(&*local.name.text);
        }
        names
    }

    fn source(&mut self, name: &str, slots: &mut Slots<'_>) -> Source {
        let assigned = splits(name).find_map(|(it, path)| Some((self.assigned.get(it)?, path)));
        match assigned {
            Some((value, None)) => Source::Computed(value.clone().into()),
            Some((value, Some(path))) => Source::Computed(slots.inside(value.clone().into(), path)),
            None => Source::Placed(self.places(name, slots.schema)),
        }
    }

    fn places(&self, name: &str, schema: &mut Schema) -> Places {
        let inside = self.shape.objects.iter().map(|object| format!("{}.{name}", object.text));
        Places(inside.chain([name.to_owned()]).map(|path| schema.loose_field(&path)).collect())
    }
}

impl Names for ShapeNames<'_> {
    fn assigns(&self, name: &str) -> bool {
        splits(name).any(|(prefix, _)| self.assigned.contains_key(prefix))
    }

    fn read(&mut self, name: &str, slots: &mut Slots<'_>) -> Term {
        match self.source(name, slots) {
            Source::Placed(places) => Term::node(places),
            Source::Computed(value) => value,
        }
    }

    fn whole_event(&mut self, slots: &mut Slots<'_>) -> Term {
        Scope::default().whole_event(slots)
    }
}
