//! Whom an alert is about, when it happened, and the id that it has wherever it is made.

use data_encoding::HEXLOWER;
use jiff::Timestamp;
use sha2::{Digest, Sha256};

use super::report::{PartId, Report};
use crate::eval::{Frame, Term};
use crate::value::{Arena, Result, Value, fail, read_time};

/// How much of the digest an id keeps.
const ID_BYTES: usize = 16;

/// The values of `threat.triage.entity`, `.time` and `.id`.
#[derive(Clone, Copy)]
pub(crate) struct Identity<'a> {
    entity: Option<&'a str>,
    time: Option<&'a str>,
    id: &'a str,
}

/// A sensor's `entity` and `time`, each with the part that is blamed if it fails.
pub(crate) struct CompiledIdentity {
    pub entity: (Term, PartId),
    pub time: (Term, PartId),
}

impl<'a> Identity<'a> {
    /// `time` is in microseconds, and tells apart findings whose fields have only milliseconds.
    pub fn of_finding(draft: &str, entity: Option<&'a str>, time: i64, arena: &'a Arena) -> Self {
        let digest = Sha256::new_with_prefix(draft).chain_update(time.to_be_bytes());
        Self { entity, time: rfc_3339(time, arena), id: id(digest, arena) }
    }

    /// Its keys under `threat.triage`, less those that have no value.
    pub(super) fn fields(self) -> impl Iterator<Item = (&'static str, &'a str)> {
        let fields = [("entity", self.entity), ("time", self.time), ("id", Some(self.id))];
        fields.into_iter().filter_map(|(key, value)| Some((key, value?)))
    }
}

impl CompiledIdentity {
    /// The id depends on the event's text alone, so no rule, table or database can change it.
    #[inline(never)]
    pub(super) fn evaluate<'a>(
        &'a self,
        frame: &'a Frame<'a>,
        report: &mut Report,
    ) -> Identity<'a> {
        let entity = report.check(self.entity.1, entity(&self.entity.0, frame)).flatten();
        let time = report.check(self.time.1, time(&self.time.0, frame)).flatten();
        Identity {
            entity,
            time: time.and_then(|time| rfc_3339(time, frame.arena)),
            id: id(Sha256::new_with_prefix(frame.event.json()), frame.arena),
        }
    }
}

/// The value of an `entity` expression as text, unless it is null or empty.
pub(crate) fn entity<'a>(term: &'a Term, frame: &'a Frame<'a>) -> Result<Option<&'a str>> {
    match term.eval(frame)? {
        Value::Null | Value::Text("") => Ok(None),
        value => value.to_text(frame.arena).map(Some),
    }
}

fn time<'a>(term: &'a Term, frame: &'a Frame<'a>) -> Result<Option<i64>> {
    match term.eval(frame)? {
        Value::Null => Ok(None),
        value => read_time(value).map(Some).or_else(|reason| {
            let detail = reason.ambiguity().map(|it| format!(", {it}")).unwrap_or_default();
            fail!("no readable time: it is {}{detail}", value.brief())
        }),
    }
}

// These two allocate past the event's limit, or using up its memory would rid it of them.

fn rfc_3339(micros: i64, arena: &Arena) -> Option<&str> {
    let time = Timestamp::from_microsecond(micros).ok()?;
    let text = bumpalo::format!(in arena.bump(), "{}", time).into_bump_str();
    // RFC 3339 has no years before 0.
    (!text.starts_with('-')).then_some(text)
}

fn id(digest: Sha256, arena: &Arena) -> &str {
    let digits = arena.bump().alloc([0; 2 * ID_BYTES]);
    HEXLOWER.encode_mut_str(&digest.finalize()[..ID_BYTES], digits)
}
