//! Filtering, folding and counting the alerts of a run.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::rules::CANCEL_INTERVAL;
use super::run::RaisedAlert;
use super::{Cancel, Refusal, Rules, Run};
use crate::authoring::backtest::Histogram;
use crate::authoring::{Alert, AlertTable, Bucket, Grouping};
use crate::engine::Expression;

const MAX_BARS: i64 = 90;
const MAX_ROWS: usize = 1000;
const MAX_THRESHOLDS: usize = 16;

/// Round lengths for a bar of the timeline, in seconds. Longer ones are whole days.
const STEPS: [i64; 14] =
    [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600];

type Hit<'r> = (&'r Alert, &'r RaisedAlert);

/// Which alerts to show, and how. Times are epoch milliseconds.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct AlertQuery {
    /// An expression that must hold for the alert's JSON.
    pub filter: Option<String>,
    /// What a row's alerts have in common: `entity`, `rule` or `none`. The default is both.
    pub by: Option<String>,
    /// Their entity; empty for those that have none.
    pub entity: Option<String>,
    /// The name of one of their rules.
    pub rule: Option<String>,
    /// The earliest time.
    pub from: Option<i64>,
    /// The first time that is too late.
    pub to: Option<i64>,
    /// The lowest score.
    pub lowest: Option<f64>,
    /// The highest score.
    pub highest: Option<f64>,
    /// The scores, in rising order, at which the bars of the timeline are divided.
    pub thresholds: Vec<f64>,
    /// How many rows to skip.
    pub offset: Option<usize>,
    /// How many rows to give, up to 1,000.
    pub limit: Option<usize>,
}

/// The alerts that fit a query.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Found {
    /// How many they are.
    pub alerts: usize,
    /// How many rows they make.
    pub total_rows: usize,
    /// The rows that were asked for, highest score first.
    pub rows: Vec<FoundRow>,
    /// When they happened.
    pub timeline: Timeline,
    /// How they scored.
    pub scores: Vec<Bucket>,
    /// On how many alerts the filter failed.
    pub failures: u64,
    /// The message of its first failure.
    pub first_failure: Option<String>,
}

/// Some alerts, with the one that scored highest as their example.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FoundRow {
    /// The number of the example's event.
    pub event: usize,
    /// If the example is a finding, its tracker.
    pub tracker: Option<String>,
    /// Its score.
    pub score: Option<f64>,
    /// Its entity.
    pub entity: Option<String>,
    /// Its rule.
    pub rule: String,
    /// That rule's reason.
    pub reason: Option<String>,
    /// That rule's author.
    pub author: Option<String>,
    /// How many alerts they are.
    pub count: u64,
    /// The number of an entity's rules, or of a rule's entities.
    pub distinct: usize,
    /// The time of the earliest.
    pub first: Option<i64>,
    /// The time of the latest.
    pub last: Option<i64>,
}

/// Alerts by time.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Timeline {
    /// When the first bar starts.
    pub start: i64,
    /// The length of each.
    pub step: i64,
    /// For each bar, the alerts below the first threshold, and those from each threshold up to the next.
    pub counts: Vec<Vec<u64>>,
    /// The alerts that have no time.
    pub undated: usize,
}

impl Rules {
    /// Finds alerts in a run of these rules.
    pub fn search(
        &self,
        run: &Run,
        query: &AlertQuery,
        cancel: Cancel<'_>,
    ) -> Result<Found, Refusal> {
        let filter = self.filter(query.filter.as_deref().unwrap_or_default())?;
        let mut filter = filter.as_ref().map(Expression::evaluator);
        let mut found = Found::default();
        let mut alerts = Vec::new();
        for (position, (alert, raised)) in run.alerts().iter().zip(&run.raised).enumerate() {
            if position.is_multiple_of(CANCEL_INTERVAL) && cancel() {
                return Err(Refusal::Cancelled);
            }
            if !query.admits(alert) {
                continue;
            }
            match filter.as_mut().map(|it| it.eval(&raised.json, |value| value.is_true())) {
                None | Some(Ok(true)) => alerts.push((alert, raised)),
                Some(Ok(false)) => {}
                Some(Err(error)) => {
                    found.failures += 1;
                    found.first_failure.get_or_insert_with(|| error.to_string());
                }
            }
        }
        let mut scores = Histogram::default();
        alerts.iter().filter_map(|(alert, _)| alert.score).for_each(|score| scores.add(score));
        let thresholds = &query.thresholds[..query.thresholds.len().min(MAX_THRESHOLDS)];
        let timeline = Timeline::of(&alerts, thresholds);
        found = Found { alerts: alerts.len(), scores: scores.buckets, timeline, ..found };
        (found.total_rows, found.rows) = query.rows(alerts);
        Ok(found)
    }
}

impl AlertQuery {
    fn admits(&self, alert: &Alert) -> bool {
        let time = alert.time.map(Timestamp::as_millisecond);
        self.entity.as_deref().is_none_or(|it| alert.entity.as_deref().unwrap_or_default() == it)
            && self.rule.as_ref().is_none_or(|it| alert.rules.iter().any(|rule| rule.name == *it))
            && self.from.is_none_or(|from| time.is_some_and(|time| time >= from))
            && self.to.is_none_or(|to| time.is_some_and(|time| time < to))
            && self.lowest.is_none_or(|lowest| alert.score.is_some_and(|it| it >= lowest))
            && self.highest.is_none_or(|highest| alert.score.is_some_and(|it| it <= highest))
    }

    /// The number of all rows, and those that were asked for.
    fn rows(&self, mut alerts: Vec<Hit<'_>>) -> (usize, Vec<FoundRow>) {
        let skipped = self.offset.unwrap_or(0);
        let limit = self.limit.unwrap_or(MAX_ROWS).min(MAX_ROWS);
        let grouping = match self.by.as_deref() {
            Some("entity") => Grouping::Entity,
            Some("rule") => Grouping::Rule,
            Some("none") => {
                let score = |alert: &Alert| alert.score.unwrap_or(f64::NEG_INFINITY);
                alerts.sort_by(|(a, _), (b, _)| {
                    score(b).total_cmp(&score(a)).then(a.time.cmp(&b.time))
                });
                let page = alerts.chunks(1).skip(skipped).take(limit);
                let rows = page
                    .filter_map(|one| self.fold(one, Grouping::RuleAndEntity).into_iter().next());
                return (alerts.len(), rows.collect());
            }
            _ => Grouping::RuleAndEntity,
        };
        let rows = self.fold(&alerts, grouping);
        (rows.len(), rows.into_iter().skip(skipped).take(limit).collect())
    }

    fn fold(&self, alerts: &[Hit<'_>], grouping: Grouping) -> Vec<FoundRow> {
        let mut table = AlertTable::new(grouping, None);
        alerts.iter().for_each(|(alert, _)| table.add(alert));
        let mut rows = table.rows();
        // An alert also has a row under each of its other rules.
        let is_wanted = |rule: &String| self.rule.as_ref().is_none_or(|wanted| wanted == rule);
        if grouping != Grouping::Entity && rows.iter().any(|row| is_wanted(&row.rule.name)) {
            rows.retain(|row| is_wanted(&row.rule.name));
        }
        let rows = rows.into_iter().map(|row| {
            let (_, raised) = alerts[row.position];
            FoundRow {
                event: raised.event,
                tracker: raised.tracker.clone(),
                score: row.score,
                entity: row.entity.clone(),
                rule: row.rule.name.clone(),
                reason: row.rule.reason.clone(),
                author: row.rule.author.clone(),
                count: row.count,
                distinct: row.members().len(),
                first: row.first.map(Timestamp::as_millisecond),
                last: row.last.map(Timestamp::as_millisecond),
            }
        });
        rows.collect()
    }
}

impl Timeline {
    fn of(alerts: &[Hit<'_>], thresholds: &[f64]) -> Self {
        let dated = alerts.iter().filter_map(|(it, _)| Some((it.time?.as_millisecond(), it.score)));
        let undated = alerts.len() - dated.clone().count();
        let times = dated.clone().map(|(time, _)| time);
        let Some((first, last)) = times.clone().min().zip(times.max()) else {
            return Self { undated, ..Self::default() };
        };
        let needed = (last - first) / 1000 / MAX_BARS + 1;
        let round = STEPS.into_iter().find(|step| *step >= needed);
        let step = 1000 * round.unwrap_or((needed / 86_400 + 1) * 86_400);
        let start = first - first.rem_euclid(step);
        // A few alerts at one moment should not fill the whole chart.
        let bars = ((last - start) / step + 1).max(MAX_BARS / 3);
        let mut counts = vec![vec![0; thresholds.len() + 1]; bars as usize];
        for (time, score) in dated {
            let band = thresholds.partition_point(|from| *from <= score.unwrap_or(0.0));
            counts[((time - start) / step) as usize][band] += 1;
        }
        Self { start, step, counts, undated }
    }
}
