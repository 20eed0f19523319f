//! One alert, read from a line of output.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::event::is_verdict;
use crate::model::{DEFAULT_TIME, MARK_PREFIX};
use crate::runtime::raises_alert;
use crate::value::{OwnedValue, read_time};

/// Longer texts are cut, and so are longer lists of tags.
const MAX_TEXT_BYTES: usize = 1024;
const MAX_TAGS: usize = 64;

const RULES: &str = "threat.triage.rules";

/// What the engine concluded about an event or a finding.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Alert {
    /// `threat.triage.id`.
    pub id: Option<String>,
    /// `threat.triage.time`, or else the event's `timestamp`.
    pub time: Option<Timestamp>,
    /// `threat.triage.score`.
    pub score: Option<f64>,
    /// `threat.triage.entity`.
    pub entity: Option<String>,
    /// The rules that matched, highest score first. If none did, the threat marks stand in for
    /// them, or else `is_alert` itself, so there is always one.
    pub rules: Vec<MatchedRule>,
}

/// One of the entries under `threat.triage.rules`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct MatchedRule {
    /// Its name.
    pub name: String,
    /// Its id.
    pub id: Option<String>,
    /// What it scored.
    pub score: Option<f64>,
    /// The reason that it gave.
    pub reason: Option<String>,
    /// The level of a Sigma rule.
    pub level: Option<String>,
    /// The author of a Sigma rule.
    pub author: Option<String>,
    /// Its tags.
    pub tags: Vec<String>,
}

impl Alert {
    /// Reads a line of output, flat or nested. It gives `None` for an event that is no alert.
    ///
    /// ```
    /// use sidereal::authoring::Alert;
    ///
    /// let alert = Alert::from_json(r#"{"is_alert": true, "threat.triage.score": 40.0}"#)?;
    /// assert_eq!(alert.and_then(|alert| alert.score), Some(40.0));
    /// assert_eq!(Alert::from_json(r#"{"port": 22}"#)?, None);
    /// # Ok::<(), serde_json::Error>(())
    /// ```
    pub fn from_json(json: &str) -> serde_json::Result<Option<Self>> {
        Conclusions::of(json).map(|conclusions| conclusions.alert())
    }
}

/// The fields of a line that say what came of it, by their dotted paths. The rest is never decoded,
/// so no padding can hide an alert.
pub(super) struct Conclusions<'j>(Vec<(Cow<'j, str>, &'j RawValue)>);

#[derive(Deserialize)]
struct Key<'j>(#[serde(borrow)] Cow<'j, str>);

/// Adds the members of an object, whose path is `outer`.
struct Members<'c, 'j> {
    conclusions: &'c mut Conclusions<'j>,
    outer: Option<&'c str>,
}

impl<'j> Visitor<'j> for Members<'_, 'j> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'j>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some((Key(key), value)) = members.next_entry()? {
            let path = self.outer.map(|outer| format!("{outer}.{key}").into()).unwrap_or(key);
            self.conclusions.add(path, value).map_err(de::Error::custom)?;
        }
        Ok(())
    }
}

impl<'j> Conclusions<'j> {
    pub fn of(json: &'j str) -> serde_json::Result<Self> {
        let mut conclusions = Self(Vec::with_capacity(32));
        conclusions.add_members(None, json)?;
        Ok(conclusions)
    }

    fn add_members(&mut self, outer: Option<&str>, json: &'j str) -> serde_json::Result<()> {
        let mut parser = serde_json::Deserializer::from_str(json);
        parser.deserialize_map(Members { conclusions: self, outer })?;
        parser.end()
    }

    fn add(&mut self, path: Cow<'j, str>, value: &'j RawValue) -> serde_json::Result<()> {
        match (&*path, value.get().as_bytes()[0]) {
            ("threat" | "threat.triage" | "threatintels" | "sidereal", b'{') => {
                self.add_members(Some(&path), value.get())?;
            }
            (RULES, b'[') => {
                let rules: Vec<&RawValue> = serde_json::from_str(value.get())?;
                let rules = rules.into_iter().filter(|rule| rule.get().starts_with('{'));
                for (position, rule) in rules.enumerate() {
                    self.add_members(Some(&format!("{RULES}.{position}")), rule.get())?;
                }
            }
            ("is_alert" | "source.type" | DEFAULT_TIME, _) => self.0.push((path, value)),
            _ if is_verdict(&path) => self.0.push((path, value)),
            _ => {}
        }
        Ok(())
    }

    /// Whether it stands for a rejected record, or something failed on it.
    pub fn is_unchecked(&self) -> bool {
        self.get("sidereal.errors").is_some()
            || self.get("source.type").is_some_and(|kind| kind.get() == r#""error""#)
    }

    pub fn alert(&self) -> Option<Alert> {
        if !raises_alert(decode(self.get("is_alert")?)?.get(), false) {
            return None;
        }
        let time = self.get("threat.triage.time").or_else(|| self.get(DEFAULT_TIME));
        let mut rules = self.rules();
        if rules.is_empty() {
            rules = self.marks();
        }
        if rules.is_empty() {
            rules.push(MatchedRule::named("is_alert"));
        }
        Some(Alert {
            id: self.get("threat.triage.id").and_then(text),
            time: time.and_then(instant),
            score: self.get("threat.triage.score").and_then(number),
            entity: self.get("threat.triage.entity").and_then(text),
            rules,
        })
    }

    fn get(&self, path: &str) -> Option<&'j RawValue> {
        self.0.iter().rfind(|(own, _)| own == path).map(|(_, value)| *value)
    }

    fn rules(&self) -> Vec<MatchedRule> {
        let fields = self.0.iter().filter_map(|(path, value)| {
            let (position, field) = path.strip_prefix(RULES)?.strip_prefix('.')?.split_once('.')?;
            Some((position.parse::<usize>().ok()?, field, *value))
        });
        let mut rules = BTreeMap::new();
        for (position, field, value) in fields {
            // A rule from a Metron config may have no name.
            let rule = rules.entry(position).or_insert_with(|| MatchedRule::named("unnamed rule"));
            match field {
                "name" => rule.name = text(value).unwrap_or_default(),
                "id" => rule.id = text(value),
                "score" => rule.score = number(value),
                "reason" => rule.reason = text(value),
                "level" => rule.level = text(value),
                "author" => rule.author = text(value),
                "tags" => rule.tags = texts(value),
                _ => {}
            }
        }
        let mut rules = Vec::from_iter(rules.into_values());
        rules.sort_by(|a, b| b.score.unwrap_or(0.0).total_cmp(&a.score.unwrap_or(0.0)));
        rules
    }

    /// The marks that are hits. One that was a map has unfolded into several fields.
    fn marks(&self) -> Vec<MatchedRule> {
        let hits = self.0.iter().filter_map(|(path, value)| {
            let name = path.strip_prefix(MARK_PREFIX)?.split('.').next()?;
            let is_hit = decode(value)?.get().is_true();
            is_hit.then(|| MatchedRule::named(&format!("{MARK_PREFIX}{name}")))
        });
        let mut marks = Vec::from_iter(hits);
        marks.sort_by(|a, b| a.name.cmp(&b.name));
        marks.dedup();
        marks
    }
}

impl MatchedRule {
    fn named(name: &str) -> Self {
        Self { name: cut(name.to_owned()), ..Self::default() }
    }
}

fn decode(json: &RawValue) -> Option<OwnedValue> {
    OwnedValue::from_json(json.get()).ok()
}

fn instant(json: &RawValue) -> Option<Timestamp> {
    Timestamp::from_microsecond(read_time(decode(json)?.get()).ok()?).ok()
}

/// An export from Splunk has its numbers as text.
fn number(json: &RawValue) -> Option<f64> {
    json.get().trim_matches('"').parse().ok().filter(|number: &f64| number.is_finite())
}

fn text(json: &RawValue) -> Option<String> {
    serde_json::from_str(json.get()).ok().map(cut)
}

fn texts(json: &RawValue) -> Vec<String> {
    let items: Vec<&RawValue> = serde_json::from_str(json.get()).unwrap_or_default();
    items.into_iter().filter_map(text).take(MAX_TAGS).collect()
}

fn cut(text: String) -> String {
    match text.len() {
        ..=MAX_TEXT_BYTES => text,
        _ => format!("{}…", &text[..text.floor_char_boundary(MAX_TEXT_BYTES)]),
    }
}
