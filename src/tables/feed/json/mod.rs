//! JSON: lines, an array, an object of key to row, or an object that wraps arrays of rows.

mod cursor;
mod items;
mod misp;
mod stix;

use cursor::Cursor;
use items::Items;

use super::columns::{SAMPLE_ROWS, is_same_name};
use super::indicator::is_indicator;

use super::buffer::{FeedBuffer, entries, is_comment, line_length};
use super::{Sink, Stop};

/// Where STIX bundles, MISP's answers and its warning lists keep their entries.
const WRAPPERS: [&str; 3] = ["objects", "response", "list"];

/// The members of a MISP event, which is read as a whole.
const EVENT_PARTS: [&str; 3] = ["Event", "Attribute", "Object"];

/// What a server answers with in place of a feed.
const ERROR_PARTS: [&str; 7] =
    ["error", "errors", "message", "detail", "status", "code", "documentation_url"];

/// Tells JSON from a list that starts with `[2001:db8::1]:443` or a GUID in braces.
pub(super) fn starts_here(line: &str) -> bool {
    let next = line.get(1..).and_then(|rest| rest.trim_start().chars().next());
    match line.chars().next() {
        Some('{') => matches!(next, None | Some('"' | '}')),
        Some('[') => {
            matches!(next, None | Some('"' | '{' | '[' | ']'))
                || serde_json::from_str::<serde::de::IgnoredAny>(line).is_ok()
        }
        _ => false,
    }
}

pub(super) fn read(mut buffer: FeedBuffer<'_>, sink: &mut Sink<'_>) -> Result<(), Stop> {
    while let length @ 1.. = line_length(buffer.text())
        && is_comment(buffer.text()[..length].trim())
    {
        buffer.consume(length);
    }
    let head = buffer.head(1)?;
    let mut items = Items::default();
    if is_json_lines(&head) {
        while let Some(length) = buffer.next_line()? {
            let line = buffer.text()[..length].trim();
            if !is_comment(line) {
                items.add(buffer.line, line, sink)?;
            }
            buffer.consume(length);
        }
    } else {
        read_documents(&mut Cursor(buffer), &head, &mut items, sink)?;
    }
    items.finish(sink)
}

/// In a document that spans lines, two objects do not follow each other with no comma.
fn is_json_lines(head: &str) -> bool {
    let filled: Vec<_> = entries(head).take(10).collect();
    let is_object = |line: &str| line.starts_with('{') && line.ends_with('}');
    let is_bundle = |line: &str| {
        matches!(Shape::of(line, None), Shape::Wrapper { is_known: true } | Shape::AttributeSearch)
    };
    filled.first().is_some_and(|first| first.starts_with('{') && *first != "{" && !is_bundle(first))
        && filled.windows(2).any(|pair| {
            pair[1].starts_with('{')
                && pair.iter().any(|line| is_object(line))
                && !pair[0].ends_with([',', '['])
        })
}

/// What the object at the top of a document is.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// One row or one MISP event.
    Item,
    /// Its arrays hold the rows: just those of [`WRAPPERS`], if it has one of them.
    Wrapper {
        is_known: bool,
    },
    /// What MISP answers to a search for attributes.
    AttributeSearch,
    KeyToRow,
    Error,
}

/// A member of the object at the top, and the start of its value.
struct Member {
    name: String,
    start: String,
}

impl Member {
    fn text(&self) -> Option<&str> {
        self.start.strip_prefix('"')?.split('"').next()
    }

    fn holds_rows(&self) -> bool {
        let first = self.start.strip_prefix('[').unwrap_or_default().trim_start();
        let is_text_indicator = || {
            first
                .strip_prefix('"')
                .and_then(|rest| rest.split('"').next())
                .is_some_and(is_indicator)
        };
        !is_indicator(&self.name) && (first.starts_with('{') || is_text_indicator())
    }

    fn is_wrapper(&self) -> bool {
        WRAPPERS.contains(&self.name.as_str()) && self.start.starts_with('[')
    }

    fn is_attribute_search(&self) -> bool {
        let start: String = self.start.split_whitespace().collect();
        self.name == "response" && start.starts_with(r#"{"Attribute":["#)
    }

    fn at(name: &str, cursor: &Cursor<'_>) -> Self {
        let text = cursor.0.text();
        Self { name: name.to_owned(), start: text[..text.floor_char_boundary(300)].to_owned() }
    }
}

impl Shape {
    fn of(head: &str, key: Option<&str>) -> Self {
        let mut members = Vec::new();
        // The head may end anywhere, and what is broken is reported when it is read in earnest.
        let _ = Cursor(FeedBuffer::new(head.as_bytes())).members(|cursor, name| {
            members.push(Member::at(name, cursor));
            if members.len() == SAMPLE_ROWS {
                Err(Stop::Invalid(String::new()))
            } else {
                cursor.skip()
            }
        });
        let any = |test: &dyn Fn(&Member) -> bool| members.iter().any(test);
        let is_event = |member: &Member| {
            (EVENT_PARTS.contains(&member.name.as_str()) || member.name == "response")
                && head.contains("\"to_ids\"")
                || member.name == "Event" && head.contains("\"uuid\"") && head.contains("\"info\"")
        };
        let is_key = |member: &Member| {
            !member.start.starts_with('{') && key.is_some_and(|key| is_same_name(&member.name, key))
        };
        let is_value =
            |member: &Member| member.text().is_some_and(is_indicator) || member.name == "pattern";
        if any(&Member::is_wrapper) {
            Self::Wrapper { is_known: true }
        } else if any(&Member::is_attribute_search) {
            Self::AttributeSearch
        } else if any(&is_event) || any(&is_key) {
            Self::Item
        } else if any(&|_| true) && !any(&|member| !ERROR_PARTS.contains(&member.name.as_str())) {
            Self::Error
        } else if any(&|member| is_indicator(&member.name)) {
            Self::KeyToRow
        } else if any(&|member| {
            member.holds_rows()
                && (member.start[1..].trim_start().starts_with('{') || !any(&is_value))
        }) {
            Self::Wrapper { is_known: false }
        } else if any(&is_value) {
            Self::Item
        } else {
            Self::KeyToRow
        }
    }
}

fn read_documents(
    cursor: &mut Cursor<'_>,
    head: &str,
    items: &mut Items,
    sink: &mut Sink<'_>,
) -> Result<(), Stop> {
    let shape = Shape::of(head, sink.options.key.as_deref());
    while let Some(first) = cursor.peek()? {
        let mut item =
            |cursor: &mut Cursor<'_>| cursor.value(|line, json| items.add(line, json, sink));
        match shape {
            _ if first == '[' => cursor.items(item)?,
            Shape::Item => item(cursor)?,
            Shape::Wrapper { is_known } => cursor.members(|cursor, name| {
                let member = Member::at(name, cursor);
                let has_rows = if is_known { member.is_wrapper() } else { member.holds_rows() };
                if has_rows { cursor.items(&mut item) } else { cursor.skip() }
            })?,
            Shape::AttributeSearch => cursor.members(|cursor, name| match name {
                "response" => cursor.members(|cursor, name| match name {
                    "Attribute" => cursor.items(&mut item),
                    _ => cursor.skip(),
                }),
                _ => cursor.skip(),
            })?,
            Shape::KeyToRow => cursor.members(|cursor, key| {
                cursor.value(|line, json| items.add_keyed(line, key, json, sink))
            })?,
            Shape::Error => {
                let said = head.split_whitespace().take(40).collect::<Vec<_>>().join(" ");
                return Err(Stop::error_message(&said));
            }
        }
    }
    Ok(())
}
