//! The scanner and the rewriter against serde_json, on seeded random events.

use fastrand::Rng;
use serde_json::{Map, Value as Json};

use super::*;
use crate::value::{Arena, Value};

const KEYS: &[&str] = &[
    "a",
    "b",
    "c",
    "a.b",
    "b.c",
    "a.b.c",
    r"\u0061",
    "",
    "é",
    r#"q\"q"#,
    "a_key_that_is_longer_than_thirty_two_bytes",
];
const PATHS: &[&str] = &[
    "a",
    "b",
    "a.b",
    "a.c",
    "b.c",
    "a.b.c",
    "a.a.a",
    "é",
    "q\"q",
    "a_key_that_is_longer_than_thirty_two_bytes",
];
const SCALARS: &[&str] = &[
    "0",
    "-0.5",
    "17",
    "-9223372036854775808",
    "18446744073709551616",
    "12345678901234567",
    "1.50",
    "2E-3",
    "true",
    "false",
    "null",
    r#""""#,
    r#""text""#,
    r#""tab\t \"quoted\" \\""#,
    r#""\ud83d\ude00 \u00e9""#,
    "\"管理者\"",
    r#""text that is long enough to take more than two steps of the vector search""#,
];

fn pick(random: &mut Rng, choices: &[&'static str]) -> &'static str {
    choices[random.usize(..choices.len())]
}

fn space(random: &mut Rng) -> &'static str {
    pick(random, &["", "", "", "", "", " ", "\t ", "\r\n"])
}

fn value(random: &mut Rng, depth: usize) -> String {
    let value = match random.usize(..6) {
        0 | 1 if depth < 3 => object(random, depth + 1),
        2 if depth < 3 => {
            let items: Vec<_> = (0..random.usize(..3)).map(|_| value(random, depth + 1)).collect();
            format!("[{}{}]", items.join(","), space(random))
        }
        _ => pick(random, SCALARS).to_owned(),
    };
    format!("{}{value}{}", space(random), space(random))
}

fn object(random: &mut Rng, depth: usize) -> String {
    let members: Vec<_> = (0..random.usize(..5))
        .map(|_| {
            format!(
                "{}\"{}\"{}:{}",
                space(random),
                pick(random, KEYS),
                space(random),
                value(random, depth)
            )
        })
        .collect();
    format!("{{{}{}}}", members.join(","), space(random))
}

fn schema() -> (Schema, Vec<FieldId>) {
    let mut schema = Schema::default();
    let fields = PATHS.iter().map(|path| schema.field(path)).collect();
    (schema, fields)
}

#[test]
fn every_field_reads_as_it_does_from_the_decoded_event() {
    let (schema, fields) = schema();
    let mut scanner = Scanner::default();
    let mut random = Rng::with_seed(1);
    for _ in 0..3000 {
        let line = object(&mut random, 0);
        let arena = Arena::default();
        assert_eq!(scanner.scan(&line, &schema), Ok(()), "{line}");
        let view = scanner.view(&line, &schema);
        let whole = Value::from_json(&line, &arena).unwrap();
        for (path, field) in PATHS.iter().zip(&fields) {
            let wanted = Value::from(whole.follow(path, &arena).unwrap()).to_string();
            assert_eq!(view.get(*field, &arena).unwrap().to_string(), wanted, "{path} in {line}");
        }
    }
}

#[test]
fn a_damaged_line_is_accepted_only_if_it_is_still_json() {
    let (schema, _) = schema();
    let mut scanner = Scanner::default();
    let mut random = Rng::with_seed(2);
    let mut verdicts = [0, 0];
    for _ in 0..20_000 {
        let mut characters: Vec<char> = object(&mut random, 0).chars().collect();
        let at = random.usize(..characters.len());
        let stray = random.choice("{}[]\",:\\0-1.eu \0\n".chars().collect::<Vec<_>>()).unwrap();
        match random.usize(..4) {
            0 => characters.truncate(at),
            1 => drop(characters.remove(at)),
            2 => characters.insert(at, stray),
            _ => characters[at] = stray,
        }
        let line = String::from_iter(characters);
        let valid = serde_json::from_str::<serde::de::IgnoredAny>(&line).is_ok()
            && line.trim_start().starts_with('{');
        assert_eq!(scanner.scan(&line, &schema).is_ok(), valid, "{line}");
        verdicts[usize::from(valid)] += 1;
    }
    assert!(verdicts.iter().all(|count| *count > 1000), "{verdicts:?}");
}

#[test]
fn depth_is_limited() {
    let nested =
        |depth: usize| format!("{{\"a\":{}{}}}", "[".repeat(depth - 1), "]".repeat(depth - 1));
    let (schema, _) = schema();
    let mut scanner = Scanner::default();
    assert_eq!(scanner.scan(&nested(128), &schema), Ok(()));
    assert!(scanner.view(&nested(128), &schema).whole(&Arena::default()).is_ok());
    assert_eq!(scanner.scan(&nested(129), &schema), Err(NotAnEvent::TooDeep));
}

#[test]
fn keys_that_never_repeat_are_still_read() {
    let (schema, fields) = schema();
    let mut scanner = Scanner::default();
    for round in 0..3 {
        let others: String = (0..5000).map(|n| format!("\"k{round}-{n}\":0,")).collect();
        let line = format!("{{{others}\"a\":{{\"b\":{round}}}}}");
        scanner.scan(&line, &schema).unwrap();
        assert_eq!(
            scanner.view(&line, &schema).get(fields[2], &Arena::default()),
            Ok(Value::Int(round))
        );
    }
}

/// The event's values that are not objects, by dotted path.
fn leaves(prefix: Option<&str>, object: &Map<String, Json>, found: &mut Vec<(String, Json)>) {
    for (key, value) in object {
        let path = prefix.map_or(key.clone(), |prefix| format!("{prefix}.{key}"));
        match value {
            Json::Object(inner) => leaves(Some(&path), inner, found),
            _ => found.push((path, value.clone())),
        }
    }
}

#[test]
fn a_write_lands_once_and_changes_nothing_else() {
    let mut random = Rng::with_seed(3);
    for _ in 0..6000 {
        let line = object(&mut random, 0);
        let path = pick(&mut random, PATHS);
        let style = [Style::Flat, Style::FlatOverlapping, Style::Nested][random.usize(..3)];
        let split = path.split_once('.').filter(|_| random.bool());
        let removes = random.usize(..4) == 0;

        let mut schema = Schema::default();
        let mut scanner = Scanner::default();
        let arena = Arena::default();
        let mut out = Vec::new();
        let target = schema.target(split.map_or(path, |(target, _)| target));
        scanner.scan(&line, &schema).unwrap();
        let view = scanner.view(&line, &schema);
        let mut rewriter = Rewriter::new(&view, style, &arena, &mut out);
        let written = match (split, removes) {
            (None, false) => rewriter.set(&target, "NEW".into()),
            (None, true) => rewriter.remove(&target),
            (Some((_, key)), false) => rewriter.set_under(&target, key, "NEW".into()),
            (Some((_, key)), true) => rewriter.remove_under(&target, key),
        };
        rewriter.finish();

        let out = String::from_utf8(out).unwrap();
        let context = format!("{path} {style:?} in {line} gave {out}");
        let [before, after] = [&line, &out].map(|json| {
            let mut found = Vec::new();
            leaves(None, &serde_json::from_str(json).expect(&context), &mut found);
            // In a nested event, a null on the way gives place to an object.
            found.retain(|(other, value)| {
                !(value.is_null() && path.starts_with(&format!("{other}.")))
            });
            found.retain(|(other, _)| other != path && !other.starts_with(&format!("{path}.")));
            found.sort_by_key(|(path, value)| (path.clone(), value.to_string()));
            found
        });
        assert_eq!(before, after, "{context}");
        assert!(written.is_ok() || style == Style::Nested, "{context}");
        if written.is_ok() {
            let wanted = (!removes).then_some(Value::Text("NEW"));
            assert_eq!(Value::from_json(&out, &arena).unwrap().find(path), wanted, "{context}");
            assert_eq!(out.matches("NEW").count(), usize::from(!removes), "{context}");
        }
    }
}

#[test]
fn nested_writes_do_what_they_would_do_to_a_tree() {
    const PATHS: &[&str] = &["a", "b", "a.b", "a.c", "b.c", "a.b.c", "a.b.a"];
    let events = ["{}", r#"{"a":{}}"#, r#"{"x":1,"a":{"x":2,"b":{"c":3}},"b":{"x":4}}"#];
    let mut random = Rng::with_seed(4);
    for _ in 0..3000 {
        let mut schema = Schema::default();
        let mut scanner = Scanner::default();
        let arena = Arena::default();
        let mut out = Vec::new();
        let writes: Vec<_> = (0..random.usize(1..6))
            .map(|_| {
                let path = pick(&mut random, PATHS);
                let split = path.split_once('.').filter(|_| random.bool());
                (path, schema.target(split.map_or(path, |(target, _)| target)), split)
            })
            .collect();
        let line = pick(&mut random, &events);
        scanner.scan(line, &schema).unwrap();
        let view = scanner.view(line, &schema);
        let mut rewriter = Rewriter::new(&view, Style::Nested, &arena, &mut out);
        let mut tree: Json = serde_json::from_str(line).unwrap();
        for ((path, target, split), number) in writes.iter().zip(10..) {
            let written = match split {
                Some((_, key)) => rewriter.set_under(target, key, Value::Int(number)),
                None => rewriter.set(target, Value::Int(number)),
            };
            let place = path.split('.').try_fold(&mut tree, |outer, key| {
                Some(outer.as_object_mut()?.entry(key).or_insert(Map::new().into()))
            });
            assert_eq!(written.is_ok(), place.is_some(), "{line} {writes:?}");
            place.into_iter().for_each(|place| *place = number.into());
        }
        rewriter.finish();
        assert_eq!(String::from_utf8(out).unwrap(), tree.to_string(), "{line} {writes:?}");
    }
}
