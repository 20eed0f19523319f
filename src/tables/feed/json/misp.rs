//! MISP events, and the attributes that its search API lists.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::Value as Json;

use crate::tables::feed::{Sink, Stop};
use crate::value::{Arena, Value};

/// An event, an object, an attribute, or a wrapper around any of them.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Node {
    response: Option<Box<Node>>,
    #[serde(rename = "Event")]
    event: Option<Box<Node>>,
    #[serde(rename = "Object")]
    objects: Vec<Node>,
    #[serde(rename = "Attribute")]
    attributes: Vec<Node>,
    #[serde(rename = "Tag")]
    tags: Vec<Tag>,
    info: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    value: Option<Json>,
    category: Option<String>,
    comment: Option<String>,
    to_ids: Option<Json>,
    deleted: Option<Json>,
}

#[derive(Deserialize)]
struct Tag {
    name: String,
}

impl Node {
    /// Gives nothing for JSON that is not MISP's.
    pub fn parse(json: &str) -> Option<Self> {
        static MARKS: LazyLock<[Finder<'_>; 2]> =
            LazyLock::new(|| ["\"to_ids\"", "\"Orgc\""].map(Finder::new));
        MARKS.iter().find_map(|mark| mark.find(json.as_bytes()))?;
        let node: Self = serde_json::from_str(json).ok()?;
        let is_wrapper = node.response.is_some() || node.event.is_some() || node.info.is_some();
        (is_wrapper || node.attribute().is_some() || !node.attributes.is_empty()).then_some(node)
    }

    pub fn read(&self, line: usize, sink: &mut Sink<'_>) -> Result<(), Stop> {
        self.read_within(self, line, sink)
    }

    fn attribute(&self) -> Option<(&str, String)> {
        let value = self.value.as_ref()?;
        Some((self.kind.as_ref()?, value.as_str().map_or_else(|| value.to_string(), str::to_owned)))
    }

    fn read_within(&self, event: &Self, line: usize, sink: &mut Sink<'_>) -> Result<(), Stop> {
        let event = if self.info.is_some() { self } else { event };
        if is_set(&self.deleted) {
            sink.report.left_out += 1;
            return Ok(());
        }
        let Some((kind, value)) = self.attribute() else {
            let wrapped = self.response.iter().chain(&self.event).map(|node| &**node);
            let mut parts = wrapped.chain(&self.attributes).chain(&self.objects);
            return parts.try_for_each(|part| part.read_within(event, line, sink));
        };
        if !is_set(&self.to_ids) && !sink.options.all {
            sink.report.left_out += 1;
            sink.has_unmarked_attributes = true;
            return Ok(());
        }
        let event = self.event.as_deref().unwrap_or(event);
        let arena = Arena::default();
        let texts = [
            ("type", &self.kind),
            ("category", &self.category),
            ("comment", &self.comment),
            ("event", &event.info),
        ];
        let texts = texts.into_iter().filter_map(|(name, text)| {
            Some((name, text.as_deref().filter(|text| !text.is_empty())?.into()))
        });
        let inherited = if std::ptr::eq(event, self) { &[][..] } else { &event.tags };
        let tags = arena.set(self.tags.iter().chain(inherited).map(|tag| Value::Text(&tag.name)));
        let tags = tags.ok().filter(|tags| tags.is_true()).map(|tags| ("tags", tags));
        let fields: Vec<_> = texts.chain(tags).collect();
        keys(kind, &value).iter().try_for_each(|key| sink.row(line, key, &fields))
    }
}

/// Older servers write flags as numbers or text.
fn is_set(flag: &Option<Json>) -> bool {
    flag.as_ref().is_some_and(|flag| *flag == true || *flag == 1 || *flag == "1" || *flag == "true")
}

/// Splits a composite value into the parts that identify something.
fn keys(kind: &str, value: &str) -> Vec<String> {
    match (kind, value.rsplit_once('|')) {
        (_, Some((host, port))) if kind.ends_with("|port") => vec![super::with_port(host, port)],
        // A file's name is as often that of a harmless file; its hash is what was seen.
        (_, Some((_, hash))) if kind.starts_with("filename|") || kind == "malware-sample" => {
            vec![hash.into()]
        }
        ("regkey|value", _) => value.split('|').take(1).map(str::to_owned).collect(),
        (_, Some((first, second))) if kind.contains('|') => vec![first.into(), second.into()],
        _ => vec![value.into()],
    }
}
