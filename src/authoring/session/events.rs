//! A session's events: loading them, moving among them and searching them.

use std::collections::HashSet;

use super::log::{self, Log};
use super::slice::slice;
use super::{Result, Session, parse, sensors};
use crate::authoring::corpus;
use crate::authoring::field_names::closest;
use crate::authoring::reader::Unread;
use crate::diagnostic::Diagnostic;
use crate::event::is_set_by_engine;
use crate::formats::{Events, Origin};
use crate::model::Resolver;
use crate::model::SensorModel;
use crate::model::walk::{self, lineage};
use crate::syntax::ast::{Expr, ExprKind};
use crate::value::Value;

/// How many unknown names of one entry are looked for in every event.
const MAX_SUSPECTS: usize = 10;

/// The event that expressions read.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Current<'s> {
    /// Where it comes from.
    pub origin: Origin<'s>,
    /// Its number among the loaded events, from 1, and how many they are; none if it was typed.
    pub number: Option<(usize, usize)>,
    /// The event.
    pub json: &'s [u8],
}

/// How often a condition holds.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Matches {
    /// The events that it was tried on.
    pub events: u64,
    /// Those for which it is true.
    pub hits: u64,
    /// Those for which it failed.
    pub errors: u64,
    /// Where it first failed, and why: `at file:line: message`.
    pub first_error: Option<String>,
}

impl Session {
    /// Reads events in place of those that were loaded, unless it finds none, and goes to the first.
    pub fn load(&mut self, events: Events) -> Result<Unread> {
        let (log, unread) = Log::read(events, corpus::MAX_MIB, &self.interrupt)?;
        if log.len() == 0 {
            let help = unread.problems().next();
            return Err(Diagnostic { help, ..Diagnostic::error("found no events") }.into());
        }
        self.log = log;
        self.position = 0;
        self.typed = None;
        self.last_search = None;
        Ok(unread)
    }

    /// Makes a JSON object, or an expression that gives a map, the current event.
    pub fn set_event(&mut self, text: &str) -> Result<()> {
        let event = match Log::of_one(text) {
            Ok(event) => event,
            Err(_) => {
                let value = self.evaluate(&parse(text)?)?;
                let mut json = Vec::new();
                if !matches!(value.get(), Value::Map(_)) {
                    let kind = value.get().kind();
                    let message = format!("expected an event, as a map, found {kind}");
                    return Err(Diagnostic::error(message).into());
                }
                value.get().write_json(&mut json).map_err(Diagnostic::error)?;
                Log::of_one(&log::text(&json)).map_err(Diagnostic::error)?
            }
        };
        self.typed = Some(event);
        Ok(())
    }

    /// The current event, if there is one.
    pub fn current(&self) -> Option<Current<'_>> {
        let ((origin, json), number) = match (&self.typed, self.log.len()) {
            (Some(typed), _) => (typed.get(0), None),
            (None, 0) => return None,
            (None, all) => (self.log.get(self.position), Some((self.position + 1, all))),
        };
        Some(Current { origin, number, json })
    }

    /// Moves among the loaded events, as far as the first or the last.
    pub fn step(&mut self, by: isize) -> Result<()> {
        let last = self.log.len().checked_sub(1).ok_or_else(nothing_loaded)?;
        let position = self.position.saturating_add_signed(by).min(last);
        if position == self.position && by != 0 && self.typed.is_none() {
            let end = if by < 0 { "first" } else { "last" };
            return Err(Diagnostic::error(format_args!("this is the {end} event")).into());
        }
        self.position = position;
        self.typed = None;
        Ok(())
    }

    /// Goes to the first loaded event from the current one on for which `condition` holds, round the
    /// end if need be. The same condition again, or none, goes on to the next. The counts stop there.
    pub fn find(&mut self, condition: Option<&str>) -> Result<Matches> {
        let last = self.last_search.clone();
        let text = condition.or(last.as_deref());
        let text = text.ok_or_else(|| Diagnostic::error("there is no search to repeat"))?;
        let condition = parse(text)?;
        let all = self.log.len();
        if all == 0 {
            return Err(nothing_loaded().into());
        }
        let start = self.position + usize::from(last.as_deref() == Some(text));
        let model = slice(&self.model, &condition);
        let matches = self.scan(&model, &condition, Scan::UntilFirstFrom(start))?;
        if matches.hits > 0 {
            self.position = (start + matches.events as usize - 1) % all;
            self.typed = None;
        } else {
            self.warn_of_absent_fields(&model, [&condition])?;
        }
        self.last_search = Some(text.to_owned());
        Ok(matches)
    }

    /// Tries a condition on every loaded event, or else on the one that was typed.
    pub fn count(&mut self, condition: &str) -> Result<Matches> {
        let condition = parse(condition)?;
        let model = slice(&self.model, &condition);
        let matches = self.scan(&model, &condition, Scan::All)?;
        self.warn_of_absent_fields(&model, [&condition])?;
        Ok(matches)
    }

    /// The loaded events, or else the one that was typed.
    pub(super) fn subjects<'l>(
        log: &'l Log,
        typed: &'l Option<Log>,
    ) -> Result<&'l Log, Diagnostic> {
        Some(log).filter(|log| log.len() > 0).or(typed.as_ref()).ok_or_else(nothing_loaded)
    }

    pub(super) fn scan(
        &mut self,
        model: &SensorModel,
        condition: &Expr,
        scan: Scan,
    ) -> Result<Matches> {
        self.scan_values(model, condition, scan, |_| Ok(()))
    }

    /// A scan that also shows each value to `see`, which may end it.
    pub(super) fn scan_values(
        &mut self,
        model: &SensorModel,
        condition: &Expr,
        scan: Scan,
        mut see: impl FnMut(Value<'_>) -> Result<(), Diagnostic>,
    ) -> Result<Matches> {
        let log = Self::subjects(&self.log, &self.typed)?;
        let (start, most) = match scan {
            Scan::All => (0, u64::MAX),
            Scan::UntilFirstFrom(start) => (start, 1),
        };
        self.compiler.with_query(model, condition, |mut query| {
            let mut matches = Matches::default();
            for position in (start..log.len()).chain(0..start) {
                self.interrupt.check()?;
                let (origin, event) = log.get(position);
                matches.events += 1;
                match query.ask(event) {
                    Ok(value) => {
                        see(value.get())?;
                        matches.hits += u64::from(value.get().is_true());
                    }
                    Err(error) => {
                        matches.errors += 1;
                        matches.first_error.get_or_insert_with(|| format!("at {origin}: {error}"));
                    }
                }
                if matches.hits == most {
                    break;
                }
            }
            Ok(matches)
        })
    }

    /// A misspelt field is null in every event, and so looks just like a quiet log.
    pub(super) fn warn_of_absent_fields<'m>(
        &mut self,
        model: &'m SensorModel,
        expressions: impl IntoIterator<Item = &'m Expr>,
    ) -> Result<()> {
        let defaults = model.rule_defaults.iter().map(|(name, _)| &**name);
        let own: HashSet<_> =
            walk::statements(model).map(|it| &*it.name.text).chain(defaults).collect();
        let sampled = Self::subjects(&self.log, &self.typed)?.fields.clone();
        let mut suspects = Resolver::of(model).reads(expressions).names;
        let mut seen = HashSet::new();
        suspects.retain(|(name, _)| {
            let is_set =
                |prefix| own.contains(prefix) || self.compiler.variables.0.contains_key(prefix);
            let is_known = sampled.contains(*name) || is_set_by_engine(name);
            !is_known && !own.contains("") && !lineage(name).any(is_set) && seen.insert(*name)
        });
        let assigned = walk::statements(&self.model).map(|statement| statement.name.text.clone());
        let shaped = sampled.iter().flat_map(|path| model.shaped_names(path));
        let real: Vec<_> = shaped.chain(sampled.iter().cloned()).chain(assigned).collect();
        let SensorModel { shapes, definitions, tables, .. } = model.clone();
        let bare = SensorModel { shapes, definitions, tables, ..sensors::empty() };
        for (name, span) in suspects.into_iter().take(MAX_SUSPECTS) {
            let node = |kind| Expr { kind, span: span.clone() };
            let exists = node(ExprKind::Exists(Box::new(node(ExprKind::Name(name.to_owned())))));
            if self.scan(&bare, &exists, Scan::UntilFirstFrom(0))?.hits == 0 {
                let meant = closest(name, &real.iter().map(String::as_str).collect());
                let warning = Diagnostic::warning(format_args!("no event has the field `{name}`"));
                let help = meant.map(|meant| format!("did you mean `{meant}`?"));
                self.compiler.warnings.push(Diagnostic { help, ..warning.at(span) });
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub(super) enum Scan {
    All,
    UntilFirstFrom(usize),
}

pub(super) fn nothing_loaded() -> Diagnostic {
    Diagnostic::error("no events are loaded").help("read some with `%load FILE`")
}
