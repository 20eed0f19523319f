//! The score, reason and tags of a rule that matches, or of a tracker's finding.

use super::report::{PartId, Report};
use super::verdict::Match;
use crate::eval::{Compiler, Frame, Names, Term};
use crate::syntax::items;
use crate::value::{Error, Result, Value};

/// The compiled clauses that say what a match is worth and why.
pub(crate) struct CompiledScoring {
    id: Option<String>,
    score: Term,
    reason: Option<Term>,
    comment: Option<String>,
    tags: Option<Term>,
    level: Option<&'static str>,
    author: Option<String>,
}

impl CompiledScoring {
    pub fn compile(
        clauses: &items::Scoring,
        compiler: &mut Compiler<'_>,
        names: &mut dyn Names,
    ) -> Self {
        let mut compile =
            |clause: &Option<_>| clause.as_ref().map(|tree| compiler.compile(tree, names));
        Self {
            id: clauses.id.as_ref().map(|id| id.text.clone()),
            score: compile(&clauses.score).unwrap_or_else(|| Term::constant(0)),
            reason: compile(&clauses.reason),
            comment: clauses.comment.clone(),
            tags: compile(&clauses.tags),
            level: clauses.level,
            author: clauses.author.clone(),
        }
    }

    #[inline]
    pub fn score<'a>(&'a self, frame: &'a Frame<'a>) -> Result<f64> {
        self.score.eval(frame).and_then(as_score)
    }

    /// A match whose score fails is lost. One whose reason or tags fail still scores.
    #[inline]
    pub fn evaluate<'a>(
        &'a self,
        name: Option<&'a str>,
        part: PartId,
        frame: &'a Frame<'a>,
        report: &mut Report,
    ) -> Option<Match<'a>> {
        let score = report.check(part, self.score(frame))?;
        let mut clause = |clause: &'a Option<Term>| {
            let value = report.check(part, clause.as_ref()?.eval(frame))?;
            (!matches!(value, Value::Null | Value::Text(""))).then_some(value)
        };
        let reason = clause(&self.reason);
        let tags = clause(&self.tags);
        Some(Match {
            name,
            id: self.id.as_deref(),
            score,
            reason: reason.and_then(|reason| report.check(part, reason.to_text(frame.arena))),
            comment: self.comment.as_deref(),
            level: self.level,
            author: self.author.as_deref(),
            tags: tags.and_then(|tags| report.check(part, as_tags(tags, frame))),
        })
    }
}

#[inline]
fn as_score(value: Value<'_>) -> Result<f64> {
    let score = match value {
        Value::Bool(flag) => Some(f64::from(flag)),
        _ => value.as_float().filter(|score| score.is_finite()),
    };
    score.ok_or_else(|| Error::expected("a finite number as the score", value))
}

/// Tags are always a list of text, so that they index as one type.
fn as_tags<'a>(value: Value<'a>, frame: &'a Frame<'a>) -> Result<Value<'a>> {
    let tags =
        value.items().unwrap_or(std::slice::from_ref(&value)).iter().filter(|tag| !tag.is_null());
    frame.arena.try_list(tags.map(|tag| tag.to_text(frame.arena).map(Value::Text)))
}
