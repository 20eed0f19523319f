//! `sidereal index`: what OpenSearch and Elasticsearch need in order to take the output.
//!
//! Sources disagree on whether a name such as `host` is text or an object, and an index that maps
//! fields as they come rejects whichever kind comes second. So the template maps a fixed list, and
//! the pipeline renames what does not fit it.

use std::collections::BTreeMap;
use std::io::{self, Write};

use clap::ValueEnum;
use serde::Serialize;
use serde_json::{Value, json};
use sidereal::Diagnostic;

use super::{Outcome, Status};

const FIELDS: &str = include_str!("index/fields.txt");
const SCRIPT: &str = include_str!("index/pipeline.painless");

/// The most characters that surely fit the 32,766 bytes of a Lucene term.
const MAX_KEYWORD: usize = 8191;

/// Where an event's time may be, the most trusted first. A shipper may have added `@timestamp`.
const TIMES: [&str; 11] = [
    "threat.triage.time",
    "ts",
    "timestamp",
    "eventTime",
    "CreationTime",
    "createdDateTime",
    "published",
    "UtcTime",
    "TimeCreated",
    "Event.System.TimeCreated.#attributes.SystemTime",
    "@timestamp",
];

/// What a script finds beside the event's own fields.
const METADATA: [&str; 6] = ["_index", "_id", "_routing", "_version", "_version_type", "_type"];

/// The server's other names, which no event may have.
const RESERVED: [&str; 9] = [
    "_source",
    "_ignored",
    "_seq_no",
    "_field_names",
    "_doc_count",
    "_nested_path",
    "_data_stream_timestamp",
    "_feature",
    "_tier",
];

#[derive(clap::Args)]
pub struct Arguments {
    /// What to print; the server needs both
    part: Part,

    /// Also map this field, such as asset.owner:keyword; can be repeated. The types are keyword,
    /// text, long, double, boolean, date, ip and geo_point
    #[arg(long, value_name = "NAME:TYPE", value_parser = field)]
    field: Vec<(String, Kind)>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// The body for PUT _ingest/pipeline/sidereal
    Pipeline,
    /// The body for PUT _index_template/sidereal
    Template,
}

#[derive(Clone, Copy, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
enum Kind {
    Keyword,
    /// A keyword whose words can be searched too.
    Text,
    Long,
    Double,
    Boolean,
    Date,
    Ip,
    GeoPoint,
    #[value(skip)]
    Object,
}

/// The kind of each mapped path, and of each of their prefixes.
type Kinds = BTreeMap<String, Kind>;

fn field(text: &str) -> Result<(String, Kind), String> {
    let (name, kind) = text.rsplit_once(':').ok_or("write it like `asset.owner:keyword`")?;
    if name.split('.').any(|part| part.trim().is_empty()) {
        return Err("a part of the name is empty".into());
    }
    let kind = Kind::from_str(kind, true).map_err(|_| format!("`{kind}` is not a type"))?;
    Ok((name.to_owned(), kind))
}

pub fn run(arguments: Arguments) -> Outcome {
    let kinds = kinds(packaged_fields().chain(arguments.field))?;
    let body = match arguments.part {
        Part::Pipeline => pipeline(&kinds),
        Part::Template => template(&kinds),
    };
    writeln!(io::stdout(), "{body:#}")?;
    Ok(Status::Success)
}

fn packaged_fields() -> impl Iterator<Item = (String, Kind)> {
    let lines = FIELDS.lines().filter(|line| !line.starts_with('#'));
    lines.filter_map(|line| line.split_once(' ')).flat_map(|(kind, names)| {
        let kind = Kind::from_str(kind, false).expect("each line starts with a type");
        names.split(' ').flat_map(expand).map(move |name| (name, kind))
    })
}

/// Expands braces as a shell does.
fn expand(pattern: &str) -> Vec<String> {
    let Some((before, rest)) = pattern.split_once('{') else { return vec![pattern.to_owned()] };
    let (choices, after) = rest.split_once('}').expect("each brace is closed");
    choices.split(',').flat_map(|choice| expand(&[before, choice, after].concat())).collect()
}

/// A later field replaces an earlier one of its name.
fn kinds(fields: impl Iterator<Item = (String, Kind)>) -> Result<Kinds, Diagnostic> {
    let mut kinds = Kinds::new();
    for (name, kind) in fields {
        let prefixes = name.match_indices('.').map(|(dot, _)| (&name[..dot], Kind::Object));
        for (path, kind) in prefixes.chain([(&*name, kind)]) {
            let earlier = kinds.insert(path.to_owned(), kind);
            if earlier.is_some_and(|earlier| (earlier == Kind::Object) != (kind == Kind::Object)) {
                return Err(Diagnostic::error(format_args!(
                    "cannot map `{name}`, since `{path}` would be both a value and an object"
                )));
            }
        }
    }
    Ok(kinds)
}

fn template(kinds: &Kinds) -> Value {
    let keyword = json!({"type": "keyword", "ignore_above": MAX_KEYWORD});
    let mut mappings = json!({"dynamic": false, "_source": {"excludes": ["sidereal.fields"]}});
    for (name, kind) in kinds {
        let mapping = name.split('.').fold(&mut mappings, |it, part| &mut it["properties"][part]);
        *mapping = match kind {
            Kind::Object => json!({}),
            Kind::Keyword | Kind::Text => keyword.clone(),
            Kind::Boolean | Kind::GeoPoint => json!({"type": kind}),
            _ => json!({"type": kind, "ignore_malformed": true}),
        };
        if *kind == Kind::Text {
            mapping["fields"] = json!({"text": {"type": "text"}});
        }
    }
    json!({
        "index_patterns": ["sidereal-*"],
        "priority": 200,
        "template": {"settings": {"index.default_pipeline": "sidereal"}, "mappings": mappings},
    })
}

fn pipeline(kinds: &Kinds) -> Value {
    let points = kinds.iter().filter(|(_, kind)| **kind == Kind::GeoPoint).map(|(name, _)| name);
    let params = json!({
        "types": kinds,
        "points": Vec::from_iter(points),
        "times": TIMES,
        "metadata": METADATA,
        "reserved": RESERVED,
    });
    // OpenSearch runs no script on an event with an integer beyond 64 bits, but may still take it.
    let message = "{{_ingest.on_failure_message}}";
    let note = json!({"set": {"field": "sidereal.pipeline_error", "value": message}});
    json!({
        "description": "Fits the output of Sidereal to its index template",
        "processors": [
            {"script": {"lang": "painless", "source": SCRIPT, "params": params, "on_failure": [note]}},
            {"set": {"field": "@timestamp", "value": "{{_ingest.timestamp}}", "override": false}},
        ],
    })
}
