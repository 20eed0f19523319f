//! What the other fields of a row say about its key, in MISP's and Zeek's terms.

use super::extract::Keys;
use super::indicator::with_port;
use crate::tables::Fields;
use crate::value::Value;

/// A type with one of these in its name is of text that may mention an indicator without being one.
const FREE_TEXT_TYPES: [&str; 13] = [
    "file", "software", "agent", "mutex", "reg", "text", "subject", "pattern", "yara", "snort",
    "sigma", "comment", "other",
];

pub(super) enum Marking {
    Threat,
    /// Not for detection, though another row may list it.
    Context,
    /// No threat, whatever another row says.
    Harmless,
}

#[inline]
pub(super) fn marking(fields: &Fields<'_>) -> Marking {
    for (name, value) in fields {
        let is = |known: &str| is_label(name, known);
        if is("to_ids") && flag(*value) == Some(false) {
            return Marking::Context;
        }
        if (is("meta.whitelist") || is("meta.remove")) && flag(*value) == Some(true) {
            return Marking::Harmless;
        }
    }
    Marking::Threat
}

/// A spreadsheet may have `To IDS` for `to_ids`.
#[inline]
pub(super) fn is_label(name: &str, label: &str) -> bool {
    let is_alike = |(one, other): (u8, u8)| {
        one.eq_ignore_ascii_case(&other)
            || !one.is_ascii_alphanumeric() && !other.is_ascii_alphanumeric()
    };
    name.len() == label.len() && name.bytes().zip(label.bytes()).all(is_alike)
}

fn flag(value: Value<'_>) -> Option<bool> {
    match value.scalar_text()?.to_lowercase().as_str() {
        "1" | "1.0" | "t" | "true" | "yes" => Some(true),
        "0" | "0.0" | "f" | "false" | "no" => Some(false),
        _ => None,
    }
}

fn types<'a>(fields: &'a Fields<'a>) -> impl Iterator<Item = String> {
    let typed = fields.iter().filter(|(name, _)| name.to_lowercase().ends_with("type"));
    typed.filter_map(|(_, value)| Some(value.scalar_text()?.to_lowercase()))
}

pub(super) fn is_free_text(fields: &Fields<'_>) -> bool {
    types(fields).any(|kind| FREE_TEXT_TYPES.iter().any(|word| kind.contains(word)))
}

/// The parts that identify something in a value of one of MISP's types such as `domain|ip`.
pub(super) fn composite_parts<'a>(value: &'a str, fields: &Fields<'_>) -> Option<Keys<'a>> {
    let (first, second) = value.rsplit_once('|')?;
    let kind = types(fields).find(|kind| kind.contains('|') || kind == "malware-sample")?;
    Some(match kind.as_str() {
        _ if kind.ends_with("|port") => Keys::from_iter([with_port(first, second).into()]),
        // A file's name is as often that of a harmless file; its hash is what was seen.
        _ if kind.starts_with("filename|") || kind == "malware-sample" => {
            Keys::from_iter([second.into()])
        }
        "regkey|value" => value.split('|').take(1).map(Into::into).collect(),
        _ => Keys::from_iter([first.into(), second.into()]),
    })
}
