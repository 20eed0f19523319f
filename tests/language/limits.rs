//! Rules at and past each limit, through the library on a thread of the default size.

use std::io::Read;
use std::{fs, thread};

use serde_json::json;
use sidereal::{Config, Engine, Enrichment, Event, Expression};

use crate::common::{Scratch, project};

const EVENT: &str = r#"{"x": 7, "a": true, "one": [1]}"#;
const TOO_DEEP: &str = "deeper than the limit of 256";

fn on_small_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let thread = thread::Builder::new().stack_size(2 << 20);
    thread::scope(|scope| thread.spawn_scoped(scope, work).unwrap().join().unwrap())
}

/// What a rule file makes of the event, or its errors as they are shown.
fn run(name: &str, text: &str) -> Result<Event, String> {
    let scratch = Scratch::new();
    let mut config = scratch.config();
    config.rules = Some(scratch.write(name, text));
    on_small_thread(|| {
        let engine = Engine::load(&config).map_err(|problems| problems.to_string())?;
        let sensor = engine.sensor(engine.sensor_names().next().unwrap()).unwrap();
        let mut event = Event::new(EVENT);
        sensor.enrich(&mut event).unwrap();
        Ok(event)
    })
}

/// The value as JSON or the message, from the expression alone and from each kind of rule file.
fn outcomes(source: &str) -> [String; 3] {
    let alone = on_small_thread(|| match Expression::compile(source, &Config::default()) {
        Ok(expression) => expression.eval(EVENT).unwrap().get().to_json().unwrap(),
        Err(problems) => problems.to_string(),
    });
    let metron = json!({"enrichment": {"fieldMap": {"stellar": {"config": {"y": source}}}}});
    let stellar = format!("sensor web\nenrich {{\n  y := {source}\n}}");
    let [metron, stellar] = [run("web.json", &metron.to_string()), run("web.stellar", &stellar)]
        .map(|run| run.map_or_else(|e| e, |e| e.get("y").unwrap().get().to_json().unwrap()));
    [alone, metron, stellar]
}

#[track_caller]
fn assert_gives(source: &str, json: &str) {
    assert_eq!(outcomes(source), [json; 3], "{source:.60}");
}

#[track_caller]
fn assert_refused(source: &str, message: &str) {
    for outcome in outcomes(source) {
        assert!(outcome.contains(message), "{source:.60}: {outcome}");
        assert!(outcome.len() < 1_000, "{source:.60}: a message of {} bytes", outcome.len());
    }
}

#[test]
fn an_expression_nests_256_deep() {
    // How to nest, how many levels each step takes, and the value.
    let nestings = [
        ("(", ")", 1, "7"),
        ("ABS(", ")", 1, "7.0"),
        ("FORMAT('%s', ", ")", 1, "\"7\""),
        ("not ", "", 1, "true"),
        ("1 + (", ")", 1, "263"),
        ("a and (", ")", 1, "true"),
        ("if a then ", " else 0", 1, "7"),
        ("match { a => ", " }", 1, "7"),
        ("MAP(one, n -> ", ")[0]", 3, "7"),
        ("not a or a and 1 == 1 + 0 * (if ", " then 1 else 2)", 6, "true"),
    ];
    for (open, close, levels, value) in nestings {
        let nested = |steps: usize| [open.repeat(steps), close.repeat(steps)].join("x");
        assert_gives(&nested(256 / levels), value);
        assert_refused(&nested(256 / levels + 1), TOO_DEEP);
    }
}

#[test]
fn far_deeper_input_is_refused_too() {
    let widest = "a or a and not 1 == 1 + 0 * -ABS(";
    assert_refused(&(widest.repeat(300) + "x" + &")".repeat(300)), TOO_DEEP);
    for unfinished in ["(", "[{1: ", "if "] {
        assert_refused(&unfinished.repeat(10_000), TOO_DEEP);
    }
}

#[test]
fn definitions_nest_512_deep() {
    let chain = |length: usize| {
        let link = |n| format!("def f{n}(n) := 1 + f{}(n)\n", n + 1);
        let links: String = (0..length).map(link).collect();
        run(
            "web.stellar",
            &format!("sensor web\n{links}def f{length}(n) := n\nenrich {{ y := f0(x) }}"),
        )
    };
    assert_eq!(chain(255).unwrap().get("y").unwrap().get().as_int(), Some(262));
    assert!(chain(2_000).unwrap_err().contains("deeper than the limit of 512"));
}

#[test]
fn long_chains_and_lists_are_not_deep() {
    let terms: Vec<_> = (0..10_000).rev().map(|n| format!("x == {n}")).collect();
    assert_gives(&terms.join(" or "), "true");
    assert_gives(&["x"; 10_000].join(" + "), "70000");
    assert_gives(&format!("x in {:?}", Vec::from_iter(0..100_000)), "true");
}

#[test]
fn a_name_has_at_most_1024_bytes() {
    let longest = "a.".repeat(511) + "ab";
    assert_gives(&format!("exists({longest})"), "false");
    assert_refused(&format!("exists({longest}c)"), "limit of 1024 bytes");
    let stellar = format!("sensor web\nenrich {{ {longest}c := 1 }}");
    let metron = json!({"enrichment": {"fieldMap": {"geo": [longest + "c"]}}}).to_string();
    for refusal in [run("web.stellar", &stellar), run("web.json", &metron)] {
        assert!(refusal.unwrap_err().contains("limit of 1024 bytes"));
    }
}

#[test]
fn deep_json_is_refused() {
    for (depth, message) in [(300, "limit of 256"), (100_000, "nesting depth")] {
        let list = "[".repeat(depth) + &"]".repeat(depth);
        let refusal = run("web.json", &format!(r#"{{"configuration": {{"x": {list}}}}}"#));
        let refusal = refusal.unwrap_err();
        assert!(refusal.contains(message), "{refusal}");
    }
}

#[test]
fn a_rule_file_has_at_most_64_mib() {
    let scratch = Scratch::new();
    let mut archive = Vec::new();
    zstd::stream::copy_encode(std::io::repeat(b' ').take((64 << 20) + 1), &mut archive, 1).unwrap();
    scratch.write("web.stellar", archive);
    scratch.run(&["run", "--rules", "web.stellar"]).fails(2, "limit of 64 MiB");
}

#[test]
fn reading_stops_after_100_errors() {
    let refusal = run("web.stellar", &"const A = 1\n".repeat(5_000)).unwrap_err();
    assert!(refusal.contains("after 100 errors"), "{refusal}");
}

/// Each run loads or gives a message. A panic or a stack overflow fails the test.
#[test]
fn damaged_files_never_panic() {
    let pieces = [
        "(", ")", "[", "]", "{", "}", "'", "\"", "`", "\\", "\\\"", "\\u00e9", "/*", "//", "\n",
        "\r", ",", ":", ":=", "=", "-", "->", "?", ".", "é", "😀", "\0", "r'", " if ", " not ",
        "\nscore ", "\nalert ", "\nlet ", "0x", "_",
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    for name in ["blocks.stellar", "brackets.stellar", "spelling.stellar", "metron.json"] {
        let whole = fs::read_to_string(project("tests/language/diagnostics").join(name)).unwrap();
        for _ in 0..100 {
            let mut text = whole.clone();
            for _ in 0..rng.usize(1..8) {
                let start = text.floor_char_boundary(rng.usize(..text.len()));
                let end = text.ceil_char_boundary(start + rng.usize(..4));
                text.replace_range(start..end, rng.choice(pieces).unwrap());
            }
            if let Err(refusal) = run(name, &text) {
                assert!(refusal.starts_with("error: "), "{refusal}");
            }
        }
    }
}
