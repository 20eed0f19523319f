//! From a correlation to a tracker.
//!
//! The tracker must be the same in every sensor that feeds it. So all that differs between them,
//! such as which field holds a key, stands in a shared part whose label does not.

use std::time::Duration;

use super::binding::Binding;
use super::document::{Correlation, Header};
use super::measure::{self, Inputs};
use super::trees::At;
use super::yaml::Node;
use super::{Parsed, invalid};
use crate::syntax::MAX_WINDOW_DAYS;
use crate::syntax::ast::{Comparison, Expr, ExprKind, Name};
use crate::syntax::items::{Scoring, Tracker};

/// Longer names would not fit that of a file of saved state.
const MAX_NAME_CHARACTERS: usize = 50;

/// One of the rules that a correlation names.
pub(super) enum Member<'m> {
    Rule {
        header: &'m Header,
        /// Its condition and its fields, if the sensor has it.
        here: Option<(&'m Expr, &'m Binding<'m>)>,
    },
    Findings(&'m Correlation),
}

impl Member<'_> {
    fn header(&self) -> &Header {
        match self {
            Self::Rule { header, .. } => header,
            Self::Findings(inner) => &inner.header,
        }
    }
}

impl Correlation {
    /// The prefix keeps it apart from the trackers of rule files, also from those of later releases.
    pub fn tracker_name(&self) -> String {
        format!("sigma_{}", identifier(self.header.label()))
    }

    fn group_by(&self) -> Parsed<Vec<Name>> {
        self.body.get("group-by").map_or(Ok(Vec::new()), Node::names)
    }
}

/// Long titles often start alike, so one that is cut ends in a checksum of the whole.
pub(super) fn identifier(text: &str) -> String {
    let plain = text.chars().map(|it| if it.is_alphanumeric() { it } else { '_' });
    if text.chars().count() <= MAX_NAME_CHARACTERS {
        return plain.collect();
    }
    let checksum = format!("_{:08x}", crc32fast::hash(text.as_bytes()));
    plain.take(MAX_NAME_CHARACTERS - checksum.len()).chain(checksum.chars()).collect()
}

/// Unless it `alerts`, its findings only feed other correlations.
pub(super) fn lower(
    correlation: &Correlation,
    members: &[Member<'_>],
    alerts: bool,
) -> Parsed<Tracker> {
    let Correlation { header, body, rules, .. } = correlation;
    let at = At(&header.title.span);
    if members.is_empty() {
        return Err(invalid("this correlation names no rules", &body.span));
    }
    let timespan = body.require("timespan", "correlation")?.name()?;
    let window = duration(&timespan)?;
    let sources = members.iter().zip(rules).filter_map(|(member, name)| match member {
        Member::Findings(inner) => {
            Some(Name { text: inner.tracker_name(), span: name.span.clone() })
        }
        Member::Rule { .. } => None,
    });
    let sources: Vec<_> = sources.collect();
    let conditions =
        members.iter().zip(rules).map(|(it, name)| holds(it, &sources, At(&name.span)));
    let fields = Fields { correlation, members, conditions: conditions.collect() };
    let group_by = correlation.group_by()?;
    let names = rules.iter().map(|name| &*name.text);
    let inputs =
        Inputs { rules: names.zip(&fields.conditions).collect(), field: &|it| fields.read(it) };
    let measure = measure::lower(body, &inputs)?;

    let keys = group_by.iter().map(|key| format!(", {}: %s", key.text.replace('%', "%%")));
    let template = format!("%s within {}{}", timespan.text, String::from_iter(keys));
    let shown = [at.text(template), measure.description].into_iter();
    let reason = at.call("FORMAT", shown.chain(group_by.iter().map(|key| at.name(&key.text))));
    let mut per: Vec<_> = group_by.iter().map(|key| fields.read(key)).collect::<Parsed<_>>()?;
    // A tracker needs a key, so all events share one.
    per.extend(group_by.is_empty().then(|| at.shared("group".to_owned(), at.text("all"))));
    let scoring = Scoring { reason: Some(reason), ..header.scoring.clone() };
    Ok(Tracker {
        name: Name { text: correlation.tracker_name(), span: at.0.clone() },
        title: Some(header.title.text.clone()),
        when: Some(At(&body.span).any(fields.conditions.iter().cloned())),
        per,
        sources,
        window,
        aggregates: measure.aggregates,
        emit_when: measure.condition,
        repeat: Some(window),
        learn: None,
        entity: group_by.is_empty().then(|| at.expr(ExprKind::Null)),
        scoring: if alerts { scoring } else { Scoring::default() },
    })
}

/// Whether an event or a finding is one of `member`.
fn holds(member: &Member<'_>, sources: &[Name], at: At<'_>) -> Expr {
    let is_from = |name: &str| at.compare(at.name("source.type"), Comparison::Equal, at.text(name));
    let condition = match member {
        Member::Findings(inner) => is_from(&inner.tracker_name()),
        // A finding could pass for an event, since it has the fields of its key.
        Member::Rule { here: Some((when, _)), .. } => {
            let is_event = sources.iter().map(|source| at.not(is_from(&source.text)));
            at.all(is_event.chain([(*when).clone()]))
        }
        Member::Rule { here: None, .. } => at.expr(ExprKind::Bool(false)),
    };
    at.shared(member.header().label().to_owned(), condition)
}

/// Finds a field in the events of each member.
struct Fields<'f> {
    correlation: &'f Correlation,
    members: &'f [Member<'f>],
    conditions: Vec<Expr>,
}

impl Fields<'_> {
    fn read(&self, name: &Name) -> Parsed<Expr> {
        let alias = self.correlation.body.get("aliases").and_then(|all| all.get(&name.text));
        let mut arms = Vec::new();
        for (member, holds) in self.members.iter().zip(&self.conditions) {
            let own =
                alias.and_then(|it| member.header().references().find_map(|key| it.get(&key.text)));
            let field = own.map_or_else(|| Ok(name.clone()), Node::name)?;
            let value = match member {
                Member::Rule { here, .. } => here.map(|(_, binding)| binding.field(&field)),
                Member::Findings(inner)
                    if inner.group_by()?.iter().any(|it| it.text == field.text) =>
                {
                    Some(At(&field.span).name(&field.text))
                }
                Member::Findings(inner) => {
                    let message = format!(
                        "the findings of `{}` have no `{}`",
                        inner.header.label(),
                        field.text
                    );
                    return Err(
                        invalid(message, &field.span).help("add it to the `group-by` of that one")
                    );
                }
            };
            arms.extend(value.map(|value| (holds.clone(), value)));
        }
        let at = At(&name.span);
        Ok(at.shared(name.text.clone(), at.choice(arms, None)))
    }
}

fn duration(timespan: &Name) -> Parsed<Duration> {
    // A month and a year are as long as pySigma has them.
    let units = [
        ('s', 1),
        ('m', 60),
        ('h', 3600),
        ('d', 86_400),
        ('w', 604_800),
        ('M', 2_629_746),
        ('y', 31_556_952),
    ];
    let seconds = units.iter().find_map(|(unit, seconds)| {
        timespan.text.strip_suffix(*unit)?.trim_end().parse::<u64>().ok()?.checked_mul(*seconds)
    });
    let length = seconds.filter(|it| (1..=MAX_WINDOW_DAYS * 86_400).contains(it));
    length.map(Duration::from_secs).ok_or_else(|| {
        let message = format!("expected a timespan from 1s to {MAX_WINDOW_DAYS}d, such as 5m");
        invalid(message, &timespan.span)
    })
}
