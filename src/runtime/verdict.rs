//! The engine's conclusions about one event, and the fields that they become.

use std::array;
use std::sync::LazyLock;

use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;

use super::identity::Identity;
use super::report::{Parts, Report};
use super::writes::Write;
use crate::event::Conclusion;
use crate::value::{Arena, Result, Value};

/// Whether an event is an alert, and its score.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// Whether it came out as an alert.
    pub is_alert: bool,
    /// Its triage score, if any rule matched.
    pub score: Option<f64>,
    /// Whether something failed on it, so that it may have slipped past a rule. A field that is left
    /// out for want of a GeoIP database does not count.
    pub is_unchecked: bool,
}

impl Outcome {
    /// Whether it belongs among the alerts: as one, or because it was not fully checked.
    #[inline]
    pub fn needs_review(self) -> bool {
        self.is_alert || self.is_unchecked
    }
}

/// A rule that matched, and its share in the event's score.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Match<'a> {
    /// The rule's name. One from a Metron config may have none.
    pub name: Option<&'a str>,
    /// Its id.
    pub id: Option<&'a str>,
    /// What it scored.
    pub score: f64,
    /// The reason that it gave.
    pub reason: Option<&'a str>,
    /// Its comment.
    pub comment: Option<&'a str>,
    /// Its tags, as a list of text.
    pub tags: Option<Value<'a>>,
    /// A Sigma rule's level.
    pub level: Option<&'a str>,
    /// A Sigma rule's author, whom its licence may require an alert to name.
    pub author: Option<&'a str>,
}

impl<'a> Match<'a> {
    /// Its fields by their places in [`FIELDS`], less those that were not given.
    #[inline]
    fn fields(&self) -> impl Iterator<Item = (usize, Value<'a>)> + use<'a> {
        let [name, id, reason, comment, level, author] =
            [self.name, self.id, self.reason, self.comment, self.level, self.author]
                .map(|it| it.map(Value::Text));
        let values =
            [name, id, Some(Value::Float(self.score)), reason, comment, self.tags, level, author];
        values.into_iter().enumerate().filter_map(|(field, value)| Some((field, value?)))
    }

    fn to_map(self, arena: &'a Arena) -> Result<Value<'a>> {
        arena.map(self.fields().map(|(field, value)| (FIELDS[field], value)))
    }
}

const FIELDS: [&str; 8] = ["name", "id", "score", "reason", "comment", "tags", "level", "author"];

/// The flat keys of the first few matches, which are all that most events have. Gain: 4%.
static RULE_KEYS: LazyLock<[[String; FIELDS.len()]; 16]> =
    LazyLock::new(|| array::from_fn(|position| array::from_fn(|field| rule_key(position, field))));

fn rule_key(position: usize, field: usize) -> String {
    format!("rules.{position}.{}", FIELDS[field])
}

pub(crate) struct Verdict<'a> {
    pub is_alert: bool,
    pub marks: ArenaVec<'a, (&'a Write, Value<'a>)>,
    pub matches: ArenaVec<'a, Match<'a>>,
    pub score: Option<f64>,
    pub identity: Option<&'a Identity<'a>>,
    pub suppressed_by: ArenaVec<'a, Value<'a>>,
}

impl<'a> Verdict<'a> {
    #[inline]
    pub fn new(bump: &'a Bump) -> Self {
        Self {
            is_alert: false,
            marks: ArenaVec::new_in(bump),
            matches: ArenaVec::new_in(bump),
            score: None,
            identity: None,
            suppressed_by: ArenaVec::new_in(bump),
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        !self.is_alert && self.marks.is_empty() && self.suppressed_by.is_empty()
    }

    /// Gives each field under `threat.` to `emit`, as a root and any key under it.
    #[inline]
    pub fn emit(
        &self,
        nested: bool,
        arena: &'a Arena,
        mut emit: impl FnMut(Conclusion, Option<&'a str>, Value<'a>) -> Result<()>,
    ) -> Result<()> {
        if let Some(score) = self.score {
            emit(Conclusion::Triage, Some("score"), Value::Float(score))?;
            if nested {
                let rules =
                    arena.try_list(self.matches.iter().map(|matched| matched.to_map(arena)))?;
                emit(Conclusion::Triage, Some("rules"), rules)?;
            } else {
                for (position, matched) in self.matches.iter().enumerate() {
                    for (field, value) in matched.fields() {
                        let key = match RULE_KEYS.get(position) {
                            Some(keys) => &keys[field],
                            None => arena.text(&rule_key(position, field))?,
                        };
                        emit(Conclusion::Triage, Some(key), value)?;
                    }
                }
            }
        }
        if let Some(identity) = self.identity {
            for (key, text) in identity.fields() {
                emit(Conclusion::Triage, Some(key), Value::Text(text))?;
            }
        }
        if !self.suppressed_by.is_empty() {
            emit(Conclusion::SuppressedBy, None, arena.list(self.suppressed_by.iter().copied())?)?;
        }
        Ok(())
    }

    /// The conclusions as a map of dotted paths, for trackers and tools to read.
    pub fn to_map(&self, errors: Value<'a>, arena: &'a Arena) -> Result<Value<'a>> {
        let mut fields = vec![("sidereal.errors", errors)];
        fields.extend(self.marks.iter().map(|(write, value)| (write.target.path(), *value)));
        for nested in [false, true] {
            self.emit(nested, arena, |root, key, value| {
                let root = root.target().path();
                let path = key.map_or(Ok(root), |key| arena.display(format_args!("{root}.{key}")));
                fields.push((path?, value));
                Ok(())
            })?;
        }
        arena.map(fields)
    }
}

/// The value of `sidereal.errors`: null if nothing failed.
pub(crate) fn errors<'a>(report: &Report, parts: &'a Parts, arena: &'a Arena) -> Result<Value<'a>> {
    if report.failures.is_empty() {
        return Ok(Value::Null);
    }
    arena.try_list(report.failures.iter().map(|(part, error)| {
        arena.map([
            ("at", Value::Text(&parts.get(*part).name)),
            ("message", arena.display(error)?.into()),
        ])
    }))
}
