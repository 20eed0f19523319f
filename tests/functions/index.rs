//! The literals that functions declare to the rule index never hide a match.

use fastrand::Rng;
use serde_json::{Value as Json, json};
use sidereal::{Config, Engine};

use crate::builtins::compile;
use crate::common::Scratch;

/// With the Kelvin sign and the long s, which Unicode's case folding takes for `k` and `s`.
const LETTERS: &[&str] = &["a", "b", "A", "k", "K", "s", "1", "-", "é", "É", "\u{212a}", "ſ"];

/// Far more than it takes for the index to be used.
const RULES: usize = 300;

fn repeat(rng: &mut Rng, most: usize, mut part: impl FnMut(&mut Rng) -> String) -> Vec<String> {
    (0..rng.usize(1..=most)).map(|_| part(rng)).collect()
}

fn word(rng: &mut Rng, most: usize) -> String {
    repeat(rng, most, |rng| rng.choice(LETTERS).unwrap().to_string()).concat()
}

fn regex(rng: &mut Rng, depth: usize) -> String {
    let atom = |rng: &mut Rng| {
        let atom = match rng.u8(..6) {
            0 => rng.choice([".", "[ab]", "[kÉ]", r"\w", "[^a]", r"\b", "^"]).unwrap().to_owned(),
            1 | 2 if depth > 0 => {
                let group = rng.choice(["", "?i:", "?iu:", "?iU:", "?=", "?!", "?>"]).unwrap();
                format!("({group}{})", repeat(rng, 2, |rng| regex(rng, depth - 1)).join("|"))
            }
            _ => word(rng, 2),
        };
        atom + rng.choice(["", "", "", "", "?", "*", "+", "{0,2}", "{2}"]).unwrap()
    };
    repeat(rng, 2, atom).concat()
}

fn condition(rng: &mut Rng) -> String {
    let (function, argument): (_, fn(&mut Rng) -> String) = match rng.u8(..7) {
        0 => ("STARTS_WITH", |rng| word(rng, 2)),
        1 => ("ENDS_WITH", |rng| word(rng, 2)),
        2 => ("CONTAINS_ANY", |rng| if rng.u8(..20) == 0 { String::new() } else { word(rng, 3) }),
        3 => {
            ("WILDCARD_MATCH", |rng| format!("*{}{}", word(rng, 2), ["*", "?", ""][rng.usize(..3)]))
        }
        4 => ("REGEXP_MATCH", |rng| format!(".*{}", regex(rng, 2))),
        _ => ("REGEXP_SEARCH", |rng| regex(rng, 2)),
    };
    let most = if rng.u8(..8) == 0 { 12 } else { 2 };
    let list = repeat(rng, most, |rng| format!("r'{}'", argument(rng)));
    format!("{function}(x, [{}])", list.join(", "))
}

#[test]
fn indexed_rules_fire_exactly_when_their_conditions_hold() {
    let mut rng = Rng::with_seed(6);
    let conditions: Vec<_> = (0..RULES).map(|_| condition(&mut rng)).collect();
    let rule = |(n, condition)| format!("alert \"{n}\" {{\n when {condition}\n score 1\n}}\n");
    let rules = String::from_iter(conditions.iter().enumerate().map(rule));
    let scratch = Scratch::new();
    let mut config = Config::default();
    config.rules = Some(scratch.write("demo.stellar", format!("sensor demo\n{rules}")));
    config.sensor = Some("demo".into());
    config.settings.store = Some(scratch.path("store"));
    let mut handle = Engine::load(&config).unwrap().handle();
    let unindexed = compile(&format!("[{}]", conditions.join(", "))).unwrap();
    let mut matches = 0;
    for _ in 0..400 {
        let x = match rng.u8(..20) {
            0 => json!(rng.i8(-11..=11)),
            1 => json!([rng.i8(-11..=11), null, [word(&mut rng, 6)]]),
            2..6 => json!(repeat(&mut rng, 3, |rng| word(rng, 6))),
            _ => Json::from(word(&mut rng, 6)),
        };
        let event = json!({"x": x}).to_string();
        let mut out = Vec::new();
        let evaluation = handle.run(event.as_str().into(), &mut out).unwrap();
        let fired: Vec<usize> = evaluation.fired().map(|rule| rule.name.parse().unwrap()).collect();
        let answers = unindexed.eval(&event).unwrap();
        for (n, holds) in answers.get().items().unwrap().iter().enumerate() {
            assert_eq!(fired.contains(&n), holds.is_true(), "{} on {event}", conditions[n]);
        }
        matches += fired.len();
    }
    assert!(matches > 10_000, "only {matches} matches were compared");
}
