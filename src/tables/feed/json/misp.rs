//! MISP events, and the attributes that its search API lists.

use std::fmt;
use std::marker::PhantomData;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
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
    #[serde(rename = "Object", deserialize_with = "one_or_many")]
    objects: Vec<Node>,
    #[serde(rename = "Attribute", deserialize_with = "one_or_many")]
    attributes: Vec<Node>,
    #[serde(rename = "Tag", deserialize_with = "one_or_many")]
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
        let is_marked = MARKS.iter().any(|mark| mark.find(json.as_bytes()).is_some());
        let is_event =
            json.strip_prefix('{').is_some_and(|it| it.trim_start().starts_with("\"Event\""));
        (is_marked || is_event).then_some(())?;
        let node: Self = serde_json::from_str(json).ok()?;
        if !is_marked {
            return node.event.as_ref().is_some_and(|event| event.info.is_some()).then_some(node);
        }
        let is_wrapper = node.response.is_some() || node.event.is_some() || node.info.is_some();
        (is_wrapper || node.attribute().is_some() || !node.attributes.is_empty()).then_some(node)
    }

    pub fn read(&self, line: usize, sink: &mut Sink<'_>) -> Result<(), Stop> {
        sink.is_misp = true;
        self.read_within(self, line, sink)
    }

    fn attribute(&self) -> Option<String> {
        let value = self.value.as_ref().filter(|_| self.kind.is_some())?;
        Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }

    fn read_within(&self, event: &Self, line: usize, sink: &mut Sink<'_>) -> Result<(), Stop> {
        let event = if self.info.is_some() { self } else { event };
        if is_set(&self.deleted) {
            sink.report.left_out += 1;
            return Ok(());
        }
        let Some(value) = self.attribute() else {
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
        sink.row(line, &[value], &fields)
    }
}

/// Older servers write flags as numbers or text.
fn is_set(flag: &Option<Json>) -> bool {
    flag.as_ref().is_some_and(|flag| *flag == true || *flag == 1 || *flag == "1" || *flag == "true")
}

/// Tells whether a member of an object is an entry of the `manifest.json` of a MISP feed.
pub(super) fn is_manifest_entry(name: &str, entry: Value<'_>) -> bool {
    let is_uuid = name.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    is_uuid && entry.find("info").is_some()
}

/// MISP writes a list where a node has parts, and a map where an attribute names its own object.
fn one_or_many<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    json: D,
) -> Result<Vec<T>, D::Error> {
    struct Parts<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for Parts<T> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a list, a map or null")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, many: A) -> Result<Vec<T>, A::Error> {
            Vec::deserialize(SeqAccessDeserializer::new(many))
        }

        fn visit_map<A: MapAccess<'de>>(self, one: A) -> Result<Vec<T>, A::Error> {
            T::deserialize(MapAccessDeserializer::new(one)).map(|one| vec![one])
        }

        fn visit_unit<E>(self) -> Result<Vec<T>, E> {
            Ok(Vec::new())
        }
    }

    json.deserialize_any(Parts(PhantomData))
}
