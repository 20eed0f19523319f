//! How the alerts of two runs differ.

use std::cmp::Ordering;

use serde::Serialize;

use super::Run;
use super::run::RaisedAlert;

const MAX_EXAMPLES: usize = 50;

/// What an edit does to the alerts.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Effect {
    /// Those that only the new rules raise.
    pub gained: AlertChanges,
    /// Those that only the old rules raise.
    pub lost: AlertChanges,
    /// Those whose score has changed.
    pub rescored: AlertChanges,
}

/// Changes of one kind.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct AlertChanges {
    /// How many there are.
    pub count: u64,
    /// The first of them.
    pub examples: Vec<AlertChange>,
}

/// One alert under the old rules and the new.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AlertChange {
    /// The number of its event.
    pub event: usize,
    /// For a finding, its tracker.
    pub tracker: Option<String>,
    /// Whom it is about.
    pub entity: Option<String>,
    /// The rule that scored highest.
    pub rule: String,
    /// The reason that it gave.
    pub reason: Option<String>,
    /// Its old score.
    pub before: Option<f64>,
    /// Its new score.
    pub after: Option<f64>,
}

impl Effect {
    /// Compares two runs over the same corpus.
    pub fn between(old: &Run, new: &Run) -> Self {
        let mut effect = Self::default();
        let mut old = old.raised.iter().peekable();
        let mut new = new.raised.iter().peekable();
        loop {
            let order = match (old.peek(), new.peek()) {
                (Some(before), Some(after)) => before.key().cmp(&after.key()),
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (None, None) => return effect,
            };
            match (old.next_if(|_| order.is_le()), new.next_if(|_| order.is_ge())) {
                (Some(before), None) => effect.lost.note(before, before.score, None),
                (None, Some(after)) => effect.gained.note(after, None, after.score),
                (Some(before), Some(after)) if before.score != after.score => {
                    effect.rescored.note(after, before.score, after.score);
                }
                _ => {}
            }
        }
    }
}

impl AlertChanges {
    fn note(&mut self, raised: &RaisedAlert, before: Option<f64>, after: Option<f64>) {
        self.count += 1;
        if self.examples.len() < MAX_EXAMPLES {
            let alert = raised.read();
            let rule = alert.rules.into_iter().next().unwrap_or_default();
            self.examples.push(AlertChange {
                event: raised.event,
                tracker: raised.tracker.clone(),
                rule: rule.name,
                reason: rule.reason,
                entity: alert.entity,
                before,
                after,
            });
        }
    }
}
