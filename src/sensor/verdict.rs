//! The engine's conclusions about one event, and the fields that they become.

use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;

use super::report::{Parts, Report};
use super::writes::Write;
use crate::event::Conclusion;
use crate::value::{Arena, Result, Value};

/// A rule that matched.
#[derive(Clone, Copy)]
pub(crate) struct Match<'a> {
    pub name: Option<&'a str>,
    pub score: f64,
    pub reason: Option<Value<'a>>,
    pub comment: Option<&'a str>,
    pub tags: Option<Value<'a>>,
}

impl<'a> Match<'a> {
    /// Its fields, less those that were not given.
    #[inline]
    pub fn fields(&self) -> impl Iterator<Item = (&'a str, Value<'a>)> + use<'a> {
        let fields = [
            ("name", self.name.map(Value::Text)),
            ("score", Some(Value::Float(self.score))),
            ("reason", self.reason),
            ("comment", self.comment.map(Value::Text)),
            ("tags", self.tags),
        ];
        fields.into_iter().filter_map(|(key, value)| Some((key, value?)))
    }
}

pub(super) struct Verdict<'a> {
    pub is_alert: bool,
    pub marks: ArenaVec<'a, (&'a Write, Value<'a>)>,
    pub matches: ArenaVec<'a, Match<'a>>,
    pub score: Option<f64>,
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
            suppressed_by: ArenaVec::new_in(bump),
        }
    }

    /// Gives each field under `threat.` to `emit`, with its key under a root in pieces.
    #[inline]
    pub fn emit(
        &self,
        nested: bool,
        arena: &'a Arena,
        mut emit: impl FnMut(Conclusion, &[&str], Value<'a>) -> Result<()>,
    ) -> Result<()> {
        if let Some(score) = self.score {
            emit(Conclusion::Triage, &["score"], Value::Float(score))?;
            if nested {
                let rules = arena
                    .try_list(self.matches.iter().map(|matched| arena.map(matched.fields())))?;
                emit(Conclusion::Triage, &["rules"], rules)?;
            } else {
                let mut digits = itoa::Buffer::new();
                for (position, matched) in self.matches.iter().enumerate() {
                    let position = digits.format(position);
                    for (key, value) in matched.fields() {
                        emit(Conclusion::Triage, &["rules.", position, ".", key], value)?;
                    }
                }
            }
        }
        if !self.suppressed_by.is_empty() {
            emit(Conclusion::SuppressedBy, &[], arena.list(self.suppressed_by.iter().copied())?)?;
        }
        Ok(())
    }

    /// The conclusions as a map of dotted paths, for trackers and tools to read.
    pub fn to_map(&self, errors: Value<'a>, arena: &'a Arena) -> Result<Value<'a>> {
        let mut fields = vec![("sidereal.errors", errors)];
        fields.extend(self.marks.iter().map(|(write, value)| (write.target.path(), *value)));
        for nested in [false, true] {
            self.emit(nested, arena, |root, key, value| {
                let (root, dot) = (root.target().path(), if key.is_empty() { "" } else { "." });
                fields.push((arena.display(format_args!("{root}{dot}{}", key.concat()))?, value));
                Ok(())
            })?;
        }
        arena.map(fields)
    }
}

/// The value of `sidereal.errors`: null if nothing failed.
pub(super) fn errors<'a>(report: &Report, parts: &'a Parts, arena: &'a Arena) -> Result<Value<'a>> {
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
