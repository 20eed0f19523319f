//! Reading the matched rules back from an event that has come out.

use serde::Serialize;

use crate::value::{Arena, Value};

const RULES: &str = "threat.triage.rules";

/// A rule's share in an event's score.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Scored {
    /// The rule's name. One from a Metron config may have none.
    pub name: Option<String>,
    /// What it scored.
    pub score: f64,
    /// The reason that it gave.
    pub reason: Option<String>,
}

/// The rules under `threat.triage.rules`, whether the output is flat or nested.
pub(super) fn scored_rules(json: &str) -> Vec<Scored> {
    let arena = Arena::default();
    let event = Value::from_json(json, &arena).unwrap_or_default();
    let nested = event.find(RULES).and_then(Value::items);
    let rules = (0..).map_while(|position: usize| {
        let field = |key: &str| match nested {
            Some(rules) => rules.get(position)?.find(key),
            None => event.find(&format!("{RULES}.{position}.{key}")),
        };
        let text = |key| Some(field(key)?.scalar_text()?.into_owned());
        Some(Scored {
            score: field("score")?.as_float()?,
            name: text("name"),
            reason: text("reason"),
        })
    });
    rules.collect()
}
