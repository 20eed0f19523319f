//! Folding alerts into rows, in bounded memory.

use std::cmp::Ordering;

use indexmap::{Equivalent, IndexMap};
use jiff::Timestamp;

use super::{Alert, MatchedRule};

/// The memory for all rows, and the number of entities or rules that one row tells apart.
const MAX_BYTES: usize = 256 << 20;
const MAX_MEMBERS: usize = 10_000;

/// What the alerts of one row have in common.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Grouping {
    /// The rule and the entity.
    #[default]
    RuleAndEntity,
    /// The entity. The row's members are rules.
    Entity,
    /// The rule. The row's members are entities.
    Rule,
    /// The rule, the entity and the reason.
    Reason,
}

/// Alerts, with their repeats folded.
///
/// An alert counts under each of its rules. The rule that scored highest stands for the alert, and
/// has its score. Any other has its own score, if that is lower. One that only lowers the score is
/// left out.
#[derive(Debug)]
pub struct AlertTable {
    grouping: Grouping,
    min_score: Option<f64>,
    rows: IndexMap<Key, AlertRow>,
    bytes: usize,
    max_bytes: usize,
    added: usize,
    shown: u64,
    dropped_rows: u64,
}

/// The rule's name and id, the entity and the reason, as far as the grouping takes them.
type Key = [Option<String>; 4];

#[derive(Hash)]
struct BorrowedKey<'a>([Option<&'a String>; 4]);

impl Equivalent<Key> for BorrowedKey<'_> {
    fn equivalent(&self, key: &Key) -> bool {
        self.0 == key.each_ref().map(Option::as_ref)
    }
}

/// The alerts that have been folded together.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AlertRow {
    /// How many they are.
    pub count: u64,
    /// Their highest score.
    pub score: Option<f64>,
    /// The time of the earliest.
    pub first: Option<Timestamp>,
    /// The time of the latest.
    pub last: Option<Timestamp>,
    /// The rule of the example, which is the first alert with the highest score.
    pub rule: MatchedRule,
    /// The entity of the example.
    pub entity: Option<String>,
    /// The id of the example.
    pub alert_id: Option<String>,
    /// How many alerts were added to the table before the example.
    pub position: usize,
    /// Whether it has more than the 10,000 members that are kept.
    pub has_more_members: bool,
    members: IndexMap<String, Member>,
    /// The position of the last alert that was counted, since one may come with several rules.
    counted: Option<usize>,
}

/// One of the rules of an entity, or one of the entities of a rule.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Member {
    /// Its alerts.
    pub count: u64,
    /// Their highest score.
    pub score: Option<f64>,
    /// For a Sigma rule, its author.
    pub author: Option<String>,
}

/// An alert under one of its rules.
#[derive(Clone, Copy)]
struct Hit<'a> {
    alert: &'a Alert,
    rule: &'a MatchedRule,
    score: Option<f64>,
}

impl AlertTable {
    /// For `min_score`, no score counts as 0.
    pub fn new(grouping: Grouping, min_score: Option<f64>) -> Self {
        let rows = IndexMap::new();
        Self {
            grouping,
            min_score,
            rows,
            bytes: 0,
            max_bytes: MAX_BYTES,
            added: 0,
            shown: 0,
            dropped_rows: 0,
        }
    }

    /// Counts an alert in its rows.
    pub fn add(&mut self, alert: &Alert) {
        let min_score = self.min_score.unwrap_or(f64::NEG_INFINITY);
        let mut is_shown = false;
        for hit in hits(alert).filter(|hit| hit.score.unwrap_or(0.0) >= min_score) {
            let key = hit.key(self.grouping);
            let position = self.rows.get_index_of(&key).unwrap_or_else(|| {
                let key = key.0.map(|part| part.cloned());
                let row = AlertRow::new(hit, self.added);
                self.bytes += key_bytes(&key) + row.example_bytes();
                self.rows.insert_full(key, row).0
            });
            let row = &mut self.rows[position];
            is_shown = true;
            self.bytes -= row.example_bytes();
            row.add(hit, self.added);
            self.bytes += row.example_bytes() + row.add_member(hit, self.grouping);
        }
        self.added += 1;
        self.shown += u64::from(is_shown);
        if self.bytes > self.max_bytes {
            self.drop_lowest_rows();
        }
    }

    /// What the alerts of one row have in common.
    pub fn grouping(&self) -> Grouping {
        self.grouping
    }

    /// From the highest score down. Among equals, the row with more members comes first, and then
    /// the earlier.
    pub fn rows(&self) -> Vec<&AlertRow> {
        let mut rows = Vec::from_iter(self.rows.values());
        rows.sort_by(|a, b| a.rank(b));
        rows
    }

    /// How many alerts reached the lowest score.
    pub fn alerts(&self) -> u64 {
        self.shown
    }

    /// How many rows have been given up, lowest scores first, because all took more than 256 MiB.
    /// A row that came back afterwards counts only its later alerts.
    pub fn dropped_rows(&self) -> u64 {
        self.dropped_rows
    }

    #[cold]
    fn drop_lowest_rows(&mut self) {
        self.rows.sort_by(|_, a, _, b| a.rank(b));
        while self.bytes > self.max_bytes / 4 * 3
            && let Some((key, row)) = self.rows.pop()
        {
            let members: usize = row.members.iter().map(|(name, it)| it.bytes(name)).sum();
            self.bytes -= key_bytes(&key) + row.example_bytes() + members;
            self.dropped_rows += 1;
        }
    }
}

fn hits(alert: &Alert) -> impl Iterator<Item = Hit<'_>> {
    let top = alert.rules.first().map(|rule| Hit { alert, rule, score: alert.score });
    let others = alert.rules.iter().skip(1).filter(|rule| rule.score.is_none_or(|it| it >= 0.0));
    top.into_iter().chain(others.map(move |rule| {
        let score = rule.score.zip(alert.score).map(|(own, total)| own.min(total));
        Hit { alert, rule, score }
    }))
}

impl<'a> Hit<'a> {
    fn key(self, grouping: Grouping) -> BorrowedKey<'a> {
        let Self { alert, rule, .. } = self;
        let (name, id, entity) = (Some(&rule.name), rule.id.as_ref(), alert.entity.as_ref());
        BorrowedKey(match grouping {
            Grouping::RuleAndEntity => [name, id, entity, None],
            Grouping::Entity => [None, None, entity, None],
            Grouping::Rule => [name, id, None, None],
            Grouping::Reason => [name, id, entity, rule.reason.as_ref()],
        })
    }
}

impl AlertRow {
    /// Its rules or its entities, if it is grouped by the other: the highest score first, and then
    /// the highest count.
    pub fn members(&self) -> Vec<(&str, &Member)> {
        let mut members = Vec::from_iter(self.members.iter().map(|(name, it)| (&**name, it)));
        members.sort_by(|(_, a), (_, b)| by_score(a.score, b.score).then(b.count.cmp(&a.count)));
        members
    }

    fn new(hit: Hit<'_>, position: usize) -> Self {
        Self {
            count: 0,
            score: hit.score,
            first: None,
            last: None,
            rule: hit.rule.clone(),
            entity: hit.alert.entity.clone(),
            alert_id: hit.alert.id.clone(),
            position,
            has_more_members: false,
            members: IndexMap::new(),
            counted: None,
        }
    }

    fn add(&mut self, Hit { alert, rule, score }: Hit<'_>, position: usize) {
        self.count += u64::from(self.counted.replace(position) != Some(position));
        self.first = self.first.into_iter().chain(alert.time).min();
        self.last = self.last.max(alert.time);
        if score > self.score {
            self.score = score;
            self.position = position;
            self.rule.clone_from(rule);
            self.entity.clone_from(&alert.entity);
            self.alert_id.clone_from(&alert.id);
        }
    }

    /// Tells how much memory that took.
    fn add_member(&mut self, hit: Hit<'_>, grouping: Grouping) -> usize {
        let (name, author) = match (grouping, &hit.alert.entity) {
            (Grouping::Entity, _) => (&hit.rule.name, hit.rule.author.as_ref()),
            (Grouping::Rule, Some(entity)) => (entity, None),
            _ => return 0,
        };
        if let Some(member) = self.members.get_mut(name) {
            member.count += 1;
            if hit.score > member.score {
                member.score = hit.score;
            }
            return 0;
        }
        if self.members.len() == MAX_MEMBERS {
            self.has_more_members = true;
            return 0;
        }
        let member = Member { count: 1, score: hit.score, author: author.cloned() };
        let bytes = member.bytes(name);
        self.members.insert(name.clone(), member);
        bytes
    }

    fn rank(&self, other: &Self) -> Ordering {
        let by_members = other.members.len().cmp(&self.members.len());
        by_score(self.score, other.score).then(by_members).then(self.first.cmp(&other.first))
    }

    fn example_bytes(&self) -> usize {
        let MatchedRule { name, id, reason, level, author, tags, score: _ } = &self.rule;
        let optional = [id, reason, level, author, &self.entity, &self.alert_id];
        size_of::<Self>() + text_bytes(optional.into_iter().flatten().chain([name]).chain(tags))
    }
}

impl Member {
    fn bytes(&self, name: &String) -> usize {
        size_of::<(String, Self)>() + text_bytes(self.author.iter().chain([name]))
    }
}

/// The higher first, and no score last.
fn by_score(a: Option<f64>, b: Option<f64>) -> Ordering {
    let [a, b] = [a, b].map(|score| score.unwrap_or(f64::NEG_INFINITY));
    b.total_cmp(&a)
}

fn key_bytes(key: &Key) -> usize {
    size_of::<Key>() + text_bytes(key.iter().flatten())
}

/// With an allowance for the allocator.
fn text_bytes<'t>(texts: impl Iterator<Item = &'t String>) -> usize {
    texts.map(|text| text.len() + size_of::<String>()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn alert(entity: usize, score: f64) -> Alert {
        let rules = vec![MatchedRule { name: "Rule".into(), ..MatchedRule::default() }];
        Alert { entity: Some(entity.to_string()), score: Some(score), rules, ..Alert::default() }
    }

    #[test]
    fn a_flood_of_low_scores_takes_bounded_memory_and_hides_no_high_one() {
        let mut table =
            AlertTable { max_bytes: 1 << 16, ..AlertTable::new(Grouping::Entity, None) };
        for entity in 0..5000 {
            table.add(&alert(entity, if entity % 1000 == 999 { 90.0 } else { 10.0 }));
            assert!(table.bytes <= table.max_bytes);
        }
        let rows = table.rows();
        assert!(rows.len() < 200);
        assert_eq!(rows.len() as u64 + table.dropped_rows(), 5000);
        assert_eq!(rows.iter().take_while(|row| row.score == Some(90.0)).count(), 5);
    }

    #[test]
    fn a_row_counts_on_past_the_members_that_it_keeps() {
        let mut table = AlertTable::new(Grouping::Rule, None);
        (0..=MAX_MEMBERS).for_each(|entity| table.add(&alert(entity, 10.0)));
        let row = table.rows()[0];
        assert_eq!((row.count, row.members().len()), (10_001, 10_000));
        assert!(row.has_more_members);
    }
}
