//! What holds for any input: random events, awkwardly spelled and partly damaged.

use std::collections::BTreeSet;
use std::fmt;

use fastrand::Rng;
use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::common::Scratch;
use crate::summary;

const RULES: &str = "
enrich {
  a := FORMAT('%s', x)
  b.c := y
  m := {'c': x, 'y': [y]}
  gone := null
  half := y / 2
}
threat { odd := x == 7 }
alert \"Any\" {
  when exists(y)
  score 10
  reason x
}";

/// The first part of each name that the rules or the engine may write or remove.
const TOUCHED: [&str; 9] =
    ["a", "b", "m", "gone", "half", "threat", "threatintels", "sidereal", "is_alert"];

const KEYS: &str = r#"a \u0061 b b.c c m m.c m.y gone half x y y é\"k \u0078 other threat triage score
    threat.triage.score threatintels.odd sidereal.errors is_alert"#;

const SCALARS: &str = r#"null true false 7 -0 1.50 1E+2 123456789012345678901234567890
    0.1234567890123456789012 "" "7" "é\u00e9\/" "\"},{\\" "\n\u001b" "\ud83d\ude00""#;

fn word(random: &mut Rng, words: &'static str) -> &'static str {
    random.choice(words.split_whitespace().collect::<Vec<_>>()).unwrap()
}

fn object(random: &mut Rng, depth: u8) -> String {
    let members = (0..random.usize(..9 >> depth)).map(|_| {
        let space = random.choice(["", "", "", " ", "\t"]).unwrap();
        let value = match random.u8(..6) {
            0 | 1 if depth < 3 => object(random, depth + 1),
            2 => format!("[{},{space}{}]", word(random, SCALARS), word(random, SCALARS)),
            _ => word(random, SCALARS).to_owned(),
        };
        format!("{space}\"{}\"{space}:{space}{value}{space}", word(random, KEYS))
    });
    format!("{{{}}}", members.collect::<Vec<_>>().join(","))
}

/// No `{` is put in, since what follows one may be read as the event after a cut-off line.
fn line(random: &mut Rng) -> Vec<u8> {
    let mut line = object(random, 0).into_bytes();
    let position = random.usize(1..line.len());
    match random.u8(..12) {
        0 => line.truncate(position),
        1 => line.insert(position, *random.choice(b"}[]\",:\0\xff").unwrap()),
        2 => line[position] = *random.choice(b"}[]\",:\0\xff").unwrap(),
        _ => {}
    }
    line
}

/// Each key of an object, repeats included, with the exact text of its value.
fn members(json: &str) -> Option<Vec<(String, &str)>> {
    struct Members;
    impl<'j> Visitor<'j> for Members {
        type Value = Vec<(String, &'j str)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<M: MapAccess<'j>>(self, mut map: M) -> Result<Self::Value, M::Error> {
            let entries = std::iter::from_fn(|| map.next_entry::<_, &RawValue>().transpose());
            entries.map(|entry| entry.map(|(key, value)| (key, value.get()))).collect()
        }
    }
    let mut reader = serde_json::Deserializer::from_str(json);
    reader.deserialize_map(Members).ok().filter(|_| reader.end().is_ok())
}

fn untouched(json: &str) -> Vec<(String, &str)> {
    let mut members = members(json).unwrap_or_else(|| panic!("not an object: {json}"));
    members.retain(|(key, _)| !TOUCHED.contains(&key.split('.').next().unwrap()));
    members
}

/// The keys that some object, at any depth, has twice.
fn repeated(json: &str) -> BTreeSet<String> {
    let (mut seen, mut found) = (BTreeSet::new(), BTreeSet::new());
    for (key, value) in members(json).unwrap_or_default() {
        found.extend(seen.replace(key));
        found.extend(repeated(value));
    }
    found
}

#[test]
fn each_event_comes_out_whole_or_is_rejected() {
    for (seed, output) in [(1, ""), (2, "output nested")] {
        let scratch = Scratch::new();
        let mut random = Rng::with_seed(seed);
        scratch.write("s.stellar", format!("sensor s when exists(x)\n{output}\n{RULES}"));
        let lines: Vec<_> = (0..5000).map(|_| line(&mut random)).collect();
        let arguments = ["run", "--rules", "s.stellar", "--format", "jsonl", "--json"];
        let done = scratch.pipe(&arguments, lines.join(&b'\n'));
        assert_eq!(done.stdout.lines().count(), lines.len(), "{}", done.stderr);

        let mut rejected = 0;
        for ((line, result), number) in lines.iter().zip(done.stdout.lines()).zip(1..) {
            let line = String::from_utf8_lossy(line);
            if members(&line).is_some() {
                assert_eq!(untouched(result), untouched(&line), "{line}\n{result}");
                assert!(repeated(result).is_subset(&repeated(&line)), "{line}\n{result}");
            } else {
                let rejection: serde_json::Value = result.parse().unwrap();
                assert_eq!(rejection["origin"], format!("stdin:{number}"), "{line}\n{result}");
                assert_eq!(rejection["raw_message"], line.trim_end_matches('\0'));
                rejected += 1;
            }
        }
        let summary = summary(&done);
        assert_eq!([&summary["rejected"], &summary["events"]], [rejected, lines.len() - rejected]);
        assert!(rejected > 500 && summary["alerts"].as_u64() > Some(200), "{summary}");
    }
}
