//! The fields that sample events have, against those that rules read and write.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::authoring::counted;
use crate::authoring::field_names::{FieldNames, closest};
use crate::diagnostic::{Code, Diagnostic, Span, nearest};
use crate::event::{is_set_by_engine, is_verdict, prefixes};
use crate::model::Resolver;
use crate::model::walk::{self, lineage};
use crate::model::{SensorModel, Statement, StatementKind};
use crate::syntax::ast::ExprKind;

/// How many names are kept for each sensor, beyond those that its rules read.
const MAX_NAMES: usize = 10_000;

/// How many of a sensor's missing fields get a suggestion, each of which costs a search.
const MAX_SUGGESTIONS: usize = 100;

pub(super) struct Fields<'m> {
    models: &'m [SensorModel],
    /// For each sensor, and last for the events that none took.
    seen: Vec<Seen<'m>>,
    walker: FieldNames,
}

/// The fields of the events that came out of one sensor.
#[derive(Default)]
struct Seen<'m> {
    events: u64,
    /// Whether each ever held a plain value.
    names: HashMap<String, bool>,
    /// The names by which its shapes read those.
    shaped: HashSet<String>,
    /// What the rules read and no event has had so far, with its first mention.
    missing: HashMap<&'m str, &'m Span>,
}

impl<'m> Fields<'m> {
    pub fn new(models: &'m [SensorModel]) -> Self {
        let sensors = models.iter().map(|model| Seen { missing: wanted(model), ..Seen::default() });
        Self {
            models,
            seen: sensors.chain([Seen::default()]).collect(),
            walker: Default::default(),
        }
    }

    pub fn see(&mut self, sensor: Option<usize>, event: &str) {
        let Seen { events, names, shaped, missing } =
            &mut self.seen[sensor.unwrap_or(self.models.len())];
        let model = sensor.map(|sensor| &self.models[sensor]);
        *events += 1;
        self.walker.each(event, |name, is_value| {
            if let Some(was_value) = names.get_mut(name) {
                *was_value |= is_value;
                return;
            }
            lineage(name).for_each(|found| _ = missing.remove(found));
            for name in model.iter().flat_map(|model| model.shaped_names(name)) {
                lineage(&name).for_each(|found| _ = missing.remove(found));
                shaped.extend((shaped.len() < MAX_NAMES).then_some(name));
            }
            if names.len() < MAX_NAMES {
                names.insert(name.to_owned(), is_value);
            }
        });
    }

    pub fn events(&self, sensor: usize) -> u64 {
        self.seen[sensor].events
    }

    /// Fields that rules read and no event has.
    pub fn missing(&self) -> Vec<Diagnostic> {
        let unmatched = &self.seen[self.models.len()];
        let sensors = self.models.iter().zip(&self.seen);
        let warnings = sensors.flat_map(|(model, seen)| match seen.events {
            0 => misspelt_choice(model, unmatched),
            _ => seen.never_found(model),
        });
        warnings.collect()
    }

    /// Fields that come out both as a value and as the prefix of another, by a sensor's doing.
    pub fn conflicts(&self) -> Vec<Diagnostic> {
        let mut values = HashMap::new();
        let mut writers = Vec::new();
        for (sensor, (model, seen)) in self.models.iter().zip(&self.seen).enumerate() {
            for (name, _) in seen.names.iter().filter(|(_, is_value)| **is_value) {
                values.entry(&**name).or_insert_with(Vec::new).push(sensor);
            }
            let written = walk::statements(model).filter(|it| it.kind == StatementKind::Field);
            writers.push(written.map(|it| (&*it.name.text, it)).collect::<HashMap<_, _>>());
        }
        let writer = |name: &str| -> Option<&Statement> {
            let mut sensors = values[name].iter().map(|sensor: &usize| &writers[*sensor]);
            sensors.find_map(|written| lineage(name).find_map(|name| written.get(name).copied()))
        };
        let mut longer: Vec<_> = values.keys().copied().collect();
        longer.sort_unstable();
        let mut conflicts = BTreeMap::new();
        for inner in longer {
            for outer in prefixes(inner).filter(|outer| values.contains_key(outer)) {
                let statement = writer(inner).or_else(|| writer(outer));
                if statement.is_some() || is_verdict(inner) {
                    conflicts.entry(outer).or_insert((inner, statement));
                }
            }
        }
        let warnings = conflicts.into_iter().map(|(outer, (inner, statement))| {
            let message = format!("`{outer}` comes out as a value and as the prefix of `{inner}`");
            let help = "Elasticsearch rejects the second kind that it sees; rename one of them";
            let span = statement.map(|statement| statement.name.span.clone());
            Diagnostic { span, ..Code::FieldConflict.warning(message).help(help) }
        });
        warnings.collect()
    }
}

/// The names that a sensor expects to find in its events, or in the maps that it writes.
fn wanted(model: &SensorModel) -> HashMap<&str, &Span> {
    let defaults =
        model.stages.iter().flat_map(|stage| &stage.defaults).chain(&model.rule_defaults);
    // With each of the sensor's own names, whether the paths under it come out.
    let mut own: HashMap<_, _> = defaults.map(|(name, _)| (&**name, false)).collect();
    own.extend(walk::shaped_fields(model).map(|it| (&*it.name.text, false)));
    own.extend(walk::statements(model).map(|it| (&*it.name.text, it.kind == StatementKind::Field)));
    let mut wanted = HashMap::new();
    for (name, span) in Resolver::of(model).reads(walk::on_events(model)).names {
        let is_own =
            own.contains_key(name) || prefixes(name).any(|prefix| own.get(prefix) == Some(&false));
        if !is_own && !is_set_by_engine(name) {
            wanted.entry(name).or_insert(span);
        }
    }
    wanted
}

impl Seen<'_> {
    fn never_found(&self, model: &SensorModel) -> Vec<Diagnostic> {
        let mut real = self.with_prefixes();
        let assigned: HashSet<_> = walk::statements(model).map(|it| &*it.name.text).collect();
        // If a look-up always missed, nothing is known of what its rows hold.
        let is_unknown = |prefix: &str| assigned.contains(prefix) && !real.contains(prefix);
        let mut missing: Vec<_> =
            self.missing.iter().filter(|(name, _)| !prefixes(name).any(is_unknown)).collect();
        let spare = spare_names(model, &real);
        missing.retain(|(name, _)| !spare.contains(*name));
        missing.sort_by_key(|(_, span)| (span.source().name(), span.range().start));
        real.retain(|name| !name.starts_with("sidereal."));
        real.extend(&assigned);
        real.extend(walk::shaped_fields(model).map(|it| &*it.name.text));
        real.extend(model.definitions.iter().map(|definition| &*definition.name.text));
        let warnings = missing.into_iter().enumerate().map(|(position, (name, span))| {
            let warning =
                Code::UnknownField.warning(format_args!("no event has the field `{name}`"));
            let warning = warning.at(span);
            match (position < MAX_SUGGESTIONS).then(|| closest(name, &real)).flatten() {
                Some(meant) => warning.suggest(name, meant),
                None => warning.help(format_args!(
                    "`{}` took {}",
                    model.name.text,
                    counted(self.events, "event")
                )),
            }
        });
        warnings.collect()
    }

    fn with_prefixes(&self) -> HashSet<&str> {
        self.names.keys().chain(&self.shaped).flat_map(|name| lineage(name)).collect()
    }
}

/// The names in each `COALESCE` that has found a field: the rest are there for other sources.
fn spare_names<'m>(model: &'m SensorModel, real: &HashSet<&str>) -> HashSet<&'m str> {
    let calls = walk::outside_tests(model).flat_map(walk::parts).filter_map(|part| {
        let ExprKind::Call { function, arguments } = &part.kind else { return None };
        let names = arguments.iter().filter_map(|argument| match &argument.kind {
            ExprKind::Name(name) => Some(&**name),
            _ => None,
        });
        (function.text == "COALESCE").then(|| names.collect::<Vec<_>>())
    });
    let found: Vec<_> =
        calls.filter(|names| names.iter().any(|name| real.contains(name))).collect();
    let each = found.iter().flat_map(|names| names.iter().map(move |name| (*name, names)));
    let absent = each.filter(|(name, _)| !real.contains(name)).take(MAX_SUGGESTIONS);
    // One that nearly spells some other field is more likely a typo.
    let spare = absent.filter(|(name, names)| {
        nearest(name, real.iter().copied()).is_none_or(|meant| names.contains(&meant))
    });
    spare.map(|(name, _)| name).collect()
}

/// For a sensor that took nothing: fields of its `when` that the events left over nearly have.
fn misspelt_choice(model: &SensorModel, unmatched: &Seen<'_>) -> Vec<Diagnostic> {
    let real = unmatched.with_prefixes();
    let names = Resolver::of(model).reads(&model.when).names.into_iter();
    let warnings = names.filter(|(name, _)| !real.contains(name)).filter_map(|(name, span)| {
        let meant = nearest(name, real.iter().copied())?;
        let warning = Code::UnknownField.warning(format_args!(
            "the sensor `{}` took no event, and none that was left has the field `{name}`",
            model.name.text
        ));
        Some(warning.at(span).suggest(name, meant))
    });
    warnings.collect()
}
