//! What the tests and the benchmark of the built-in functions share.

#![allow(dead_code, reason = "each user needs a part")]

use std::path::Path;

use serde_json::{Value as Json, json};
use sidereal::{BUILTINS, Config, Expression, Function, Value};

/// Parameters that rules nearly always give as constants, and which are then prepared at load.
const SETTINGS: &[&str] = &[
    "algorithm",
    "column_family",
    "fields",
    "formula",
    "options",
    "parts",
    "pattern",
    "patterns",
    "prefix",
    "replacement",
    "scheme",
    "subnets",
    "suffix",
    "table",
    "template",
    "zone",
];

pub fn functions() -> impl Iterator<Item = &'static Function> {
    BUILTINS.iter().flat_map(|(_, functions)| *functions)
}

/// Compiles offline, with the sample GeoIP databases and a small store.
pub fn compile(source: &str) -> Result<Expression, String> {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("rules/samples");
    let mut config = Config::default();
    config.settings.offline = true;
    config.settings.geoip = vec![samples.join("city.mmdb"), samples.join("asn.mmdb")];
    config.settings.store =
        Some(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/store-v1"));
    Expression::compile(source, &config).map_err(|problems| problems.to_string())
}

/// The value as JSON, with NaN and the infinities as `{"$float": "NaN"}`, or else the error.
pub fn evaluate(source: &str, event: &str) -> Result<Json, String> {
    let value = compile(source)?.evaluator().eval(event, to_json);
    value.map_err(|error| error.to_string())?
}

fn to_json(value: Value<'_>) -> Result<Json, String> {
    match value {
        Value::Float(number) if !number.is_finite() => Ok(json!({"$float": value.to_string()})),
        Value::List(items) | Value::Set(items) => items.iter().copied().map(to_json).collect(),
        Value::Map(map) => map.iter().map(|(key, value)| Ok((*key, to_json(*value)?))).collect(),
        _ => value
            .to_json()
            .map(|json| serde_json::from_str(&json).unwrap())
            .map_err(|error| error.to_string()),
    }
}

/// Equality in which a wanted float matches any number within the relative `tolerance`.
pub fn same(got: &Json, want: &Json, tolerance: f64) -> bool {
    match (got, want) {
        (Json::Number(got), Json::Number(want)) if got.is_f64() || want.is_f64() => {
            let found = got.as_f64().unwrap();
            let wanted = want.as_f64().unwrap();
            let slack = if want.is_f64() { (tolerance * wanted.abs()).max(1e-12) } else { 0.0 };
            (found - wanted).abs() <= slack
        }
        (Json::Array(got), Json::Array(want)) => {
            got.len() == want.len() && got.iter().zip(want).all(|(a, b)| same(a, b, tolerance))
        }
        (Json::Object(got), Json::Object(want)) => {
            let matches = |(key, want)| got.get(key).is_some_and(|got| same(got, want, tolerance));
            got.len() == want.len() && want.iter().all(matches)
        }
        _ => got == want,
    }
}

/// An argument in an example.
pub struct Argument {
    pub source: &'static str,
    pub is_lambda: bool,
    pub is_setting: bool,
}

/// Compiles the function's fullest example, with each argument passed through `open` and the call
/// through `wrap`. Also gives the number of arguments.
pub fn open_call(
    function: &Function,
    open: impl Fn(usize, &str) -> String,
    wrap: impl Fn(String) -> String,
) -> (Expression, usize) {
    let examples = function.examples().iter().filter(|example| example.result.is_ok());
    let given = examples.map(|example| arguments(function, example.source));
    let given = given.max_by_key(Vec::len).unwrap();
    let call = |stays: fn(&Argument) -> bool| {
        let opened = given.iter().enumerate().map(|(n, argument)| match stays(argument) {
            true => argument.source.to_owned(),
            false => open(n, argument.source),
        });
        compile(&wrap(format!("{}({})", function.name(), Vec::from_iter(opened).join(", "))))
    };
    // A few arguments, such as a table's name, have to be constants.
    let expression = call(|argument| argument.is_lambda)
        .or_else(|_| call(|argument| argument.is_lambda || argument.is_setting));
    (expression.unwrap(), given.len())
}

/// A call that takes its arguments from an [`event_of`] them, and the example's for the rest.
pub fn call_on_event(function: &Function) -> (Expression, usize) {
    open_call(function, |n, given| format!("COALESCE(a{n}, {given})"), |call| call)
}

/// Each argument is JSON text.
pub fn event_of<'a>(arguments: impl Iterator<Item = Option<&'a String>>) -> String {
    let fields = arguments.enumerate().filter_map(|(n, json)| Some(format!(r#""a{n}":{}"#, json?)));
    format!("{{{}}}", Vec::from_iter(fields).join(","))
}

/// The arguments of the first call of `function` in `example`.
pub fn arguments(function: &Function, example: &'static str) -> Vec<Argument> {
    let opening = format!("{}(", function.name());
    let (start, _) = example
        .match_indices(&opening)
        .find(|(at, _)| !example[..*at].ends_with(|c: char| c.is_alphanumeric() || c == '_'))
        .unwrap_or_else(|| panic!("`{example}` does not call {}", function.name()));
    let signature = function.signature();
    let names: Vec<_> = signature[opening.len()..].split(", ").collect();
    let argument = |(position, (source, is_lambda))| {
        let name = names[(names.len() - 1).min(position)].trim_end_matches([')', '?', '.']);
        Argument { source, is_lambda, is_setting: SETTINGS.contains(&name) }
    };
    split(&example[start + opening.len()..]).into_iter().enumerate().map(argument).collect()
}

/// Cuts at the outermost commas up to the closing bracket, and tells which parts are lambdas.
fn split(text: &str) -> Vec<(&str, bool)> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    let mut is_lambda = false;
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        match character {
            '\'' | '"' => {
                let raw = text[..at].ends_with('r');
                while let Some((_, inner)) = characters.next().filter(|next| next.1 != character) {
                    if inner == '\\' && !raw {
                        characters.next();
                    }
                }
            }
            ',' | ')' if depth == 0 => {
                parts.push((text[start..at].trim(), is_lambda));
                start = at + 1;
                is_lambda = false;
                if character == ')' {
                    break;
                }
            }
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth -= 1,
            _ => is_lambda |= depth == 0 && text[at..].starts_with("->"),
        }
    }
    parts.retain(|(source, _)| !source.is_empty());
    parts
}
