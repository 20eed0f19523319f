//! From the sensors' `when`s to the router.

use super::Scope;
use crate::eval::{Build, Compiler, Layout};
use crate::model::SensorModel;
use crate::model::walk::lineage;
use crate::runtime::{PartKind, Parts, Router, SensorCondition};
use crate::syntax::ast::{Comparison, Expr, ExprKind};

pub(super) fn compile_router(
    models: &[SensorModel],
    build: &mut Build,
    parts: &mut Parts,
) -> Router {
    let mut layout = Layout::default();
    // An event tries few of the conditions.
    layout.limit_dense(Some(0));
    let mut conditions = Vec::new();
    for (sensor, model) in models.iter().enumerate() {
        let Some(condition) = &model.when else { continue };
        let tables = model.table_declarations();
        let mut compiler = Compiler::new(build, &mut layout, &model.definitions, &tables);
        let when = compiler.compile(condition, &mut Scope::default());
        let name = &model.name.text;
        let part = parts.add(name, &format!("sensor {name}"), PartKind::Choice, &condition.span);
        let necessary = necessary_fields(condition, model).filter(|_| !build.options.unoptimised);
        let sufficient = necessary.as_ref().map(|_| sufficient_fields(condition, model));
        let mut ids = |names: Vec<&str>| names.iter().map(|it| build.schema.field(it)).collect();
        conditions.push(SensorCondition {
            when,
            sensor,
            part,
            necessary: necessary.map(&mut ids),
            sufficient: ids(sufficient.unwrap_or_default()),
        });
    }
    let labels = models.iter().flat_map(|model| model.aliases.iter().chain([&model.name]));
    let names =
        labels.filter_map(|it| Some((it.text.clone(), SensorModel::find(models, &it.text)?)));
    Router::new(names, conditions, layout, build)
}

/// Fields of which an event must have one for the condition to hold or fail, if there are such.
fn necessary_fields<'m>(condition: &'m Expr, model: &SensorModel) -> Option<Vec<&'m str>> {
    let is_plain = |value: &Expr| matches!(value.kind, ExprKind::Text(_) | ExprKind::Int(_));
    let subject = match &condition.kind {
        // Only the first part is sure to run.
        ExprKind::And(parts) => return necessary_fields(parts.first()?, model),
        ExprKind::Or(parts) => {
            let each = parts.iter().map(|part| necessary_fields(part, model));
            return each.collect::<Option<Vec<_>>>().map(|fields| fields.concat());
        }
        ExprKind::Exists(subject) => subject,
        ExprKind::Compare(subject, Comparison::Equal, value) if is_plain(value) => subject,
        ExprKind::In { item, collection } => match &collection.kind {
            ExprKind::List(values) if values.iter().all(is_plain) => item,
            _ => return None,
        },
        _ => return None,
    };
    Some(vec![field(subject, model)?])
}

/// Fields of which any that is not null makes the condition hold.
fn sufficient_fields<'m>(condition: &'m Expr, model: &SensorModel) -> Vec<&'m str> {
    let alternatives = match &condition.kind {
        ExprKind::Or(parts) => parts,
        _ => std::slice::from_ref(condition),
    };
    let leading = alternatives.iter().map_while(|alternative| match &alternative.kind {
        ExprKind::Exists(subject) => field(subject, model),
        _ => None,
    });
    leading.collect()
}

fn field<'m>(subject: &'m Expr, model: &SensorModel) -> Option<&'m str> {
    let ExprKind::Name(name) = &subject.kind else { return None };
    let is_defined = |name: &str| model.definitions.iter().any(|it| it.name.text == name);
    (!lineage(name).any(is_defined)).then_some(name)
}
