//! What the loaded events hold: the commonest values of an expression, and their fields.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::events::{Matches, Scan};
use super::slice::slice;
use super::{Result, Session, log, parse};
use crate::authoring::field_names::FieldNames;
use crate::diagnostic::Diagnostic;

/// The memory for the different values of an expression, and the number of different fields.
const MAX_VALUES_MIB: usize = 512;
const MAX_FIELDS: usize = 100_000;

/// How many events have each value of an expression.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Top {
    /// Each value as JSON, with its count, from the commonest down.
    pub values: Vec<(String, u64)>,
    /// How many events there were, and what failed.
    pub matches: Matches,
}

/// The fields of some events.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fields {
    /// How many events there were.
    pub events: u64,
    /// Each field, by its dotted name.
    pub fields: BTreeMap<String, FieldUse>,
}

/// How one field is used.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FieldUse {
    /// The events in which it has a value.
    pub events: u64,
    /// The first such value, as JSON.
    pub example: Option<String>,
    /// The position of the last event that was counted, since a list has a field many times.
    counted: Option<usize>,
}

impl Session {
    /// Counts the values of an expression over every loaded event, or else the one that was typed.
    pub fn top(&mut self, expression: &str) -> Result<Top> {
        let expression = parse(expression)?;
        let model = slice(&self.model, &expression);
        let mut counts = IndexMap::<String, u64>::new();
        let mut bytes = 0;
        let matches = self.scan_values(&model, &expression, Scan::All, |value| {
            let count = counts.entry(value.to_string()).or_insert_with_key(|json| {
                bytes += json.len() + 2 * size_of::<(String, u64)>();
                0
            });
            *count += 1;
            if bytes > MAX_VALUES_MIB << 20 {
                let message =
                    format!("its values take more than the limit of {MAX_VALUES_MIB} MiB");
                return Err(Diagnostic::error(message));
            }
            Ok(())
        })?;
        self.warn_of_absent_fields(&model, [&expression])?;
        let mut values = Vec::from_iter(counts);
        values.sort_by_key(|(_, count)| Reverse(*count));
        Ok(Top { values, matches })
    }

    /// Lists the fields whose names hold `text`, in any letter case, over the same events.
    pub fn fields(&self, text: &str) -> Result<Fields> {
        let log = Self::subjects(&self.log, &self.typed)?;
        let mut names = FieldNames::default();
        let mut fields = BTreeMap::<String, FieldUse>::new();
        for position in 0..log.len() {
            self.interrupt.check()?;
            names.each_value(&log::text(log.get(position).1), |name, value| {
                let field = match fields.get_mut(name) {
                    Some(field) => field,
                    None => fields.entry(name.to_owned()).or_default(),
                };
                if let Some(value) = value.filter(|_| field.counted != Some(position)) {
                    field.counted = Some(position);
                    field.events += 1;
                    field.example.get_or_insert_with(|| value.to_string());
                }
            });
            if fields.len() > MAX_FIELDS {
                let message = format!("the events have more than {MAX_FIELDS} different fields");
                return Err(Diagnostic::error(message).into());
            }
        }
        let text = text.to_lowercase();
        fields.retain(|name, _| name.to_lowercase().contains(&text));
        Ok(Fields { events: log.len() as u64, fields })
    }
}
