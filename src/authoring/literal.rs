//! Writing names and values as Stellar.

use serde_json::{Map, Value};

use crate::syntax::items::Definition;
use crate::syntax::{Production, Token, tokens};

const WIDTH: usize = 100;

/// Whether a rule can name this field, with backticks if need be.
pub(super) fn can_be_spelled(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| c == '`' || c.is_control())
}

/// A name as a rule must spell it.
pub(super) fn spelling(name: &str) -> String {
    let is_plain = |token: Token<'_>| token.rule == Production::name && token.text == name;
    if tokens(name, 0).next().is_some_and(is_plain) { name.to_owned() } else { format!("`{name}`") }
}

/// How a `def` is called, such as `internal(ip)`. A `const` has none.
pub(super) fn signature(definition: &Definition) -> Option<String> {
    let parameters: Vec<_> = definition.parameters.as_ref()?.iter().map(|it| &*it.text).collect();
    Some(format!("{}({})", definition.name.text, parameters.join(", ")))
}

pub(super) fn literal(value: &Value) -> String {
    match value {
        Value::String(text) => quote(text, '\''),
        Value::Array(items) => {
            format!("[{}]", Vec::from_iter(items.iter().map(literal)).join(", "))
        }
        Value::Object(map) => format!("{{{}}}", Vec::from_iter(entries(map)).join(", ")),
        // Rules read an integer past 63 bits as a float, and cannot spell it otherwise.
        Value::Number(number) if number.is_u64() && !number.is_i64() => format!("{number}.0"),
        Value::Null | Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}

/// A map as the value of a clause, on as many lines as it needs.
pub(super) fn wrapped(map: &Map<String, Value>) -> String {
    let mut text = String::from("{");
    let mut column = WIDTH;
    for entry in entries(map) {
        let length = entry.chars().count() + ", ".len();
        if column + length > WIDTH {
            text += "\n   ";
            column = 3;
        }
        text += &format!(" {entry},");
        column += length;
    }
    text + "\n  }"
}

/// Text in quotes, on one line.
pub(super) fn quote(text: &str, mark: char) -> String {
    let escaped = text.chars().map(|character| match character {
        _ if character == mark || character == '\\' => format!("\\{character}"),
        _ if character.is_control() => format!("\\u{:04x}", u32::from(character)),
        _ => character.to_string(),
    });
    format!("{mark}{}{mark}", String::from_iter(escaped))
}

fn entries(map: &Map<String, Value>) -> impl Iterator<Item = String> {
    map.iter().map(|(key, value)| format!("{}: {}", quote(key, '\''), literal(value)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::compile::Config;
    use crate::engine::Expression;

    #[test]
    fn a_value_reads_back_as_it_was() {
        let value = json!({
            "it's": ["a\\b", "\"'\n\0\u{7f}é😀", "' or true or '"],
            "n": [i64::MIN, 9_007_199_254_740_993_i64, -0.5, 1e300, null, true, {}, []],
        });
        for text in [literal(&value), wrapped(value.as_object().unwrap())] {
            let read = Expression::compile(&text, &Config::default()).unwrap().eval("{}").unwrap();
            assert_eq!(
                serde_json::from_str::<Value>(&read.get().to_json().unwrap()).unwrap(),
                value
            );
        }
    }
}
