//! No argument makes a built-in panic, outgrow the limit on values or take quadratic time.
//! `cargo bench --bench functions -- hostile` times every built-in on large arguments.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::{Value as Json, json};
use sidereal::Value;

use crate::builtins::{call_on_event, compile, evaluate, event_of, functions, open_call};

const MAX_BYTES: usize = 16 << 20;

const AWKWARD: &str = r#"
    null, true, false, 0, 1, -1, 2, 13, 64, 65536, 9223372036854775807, -9223372036854775807 - 1,
    253402300799999, -377705116800000, 0.5, -0.0, 90.0, 1e308, -1e308, 5e-324, NaN, 1.0 / 0, -1.0 / 0,
    '', ' ', '0', '-', '.', '..', '=', ':', '%', '%9999999999s', '%1$', '$9', '\\', '(', '*', "'",
    'é', 'aé😀\u0000', 'İß', '\r\n', '1e999', '99999999999999999999', 'T1', 'GMT+', '+99:99', 'zzzz',
    'yyyy G w W F u', '9999 BC 53 6 5 7', '::', '10.0.0.0/0', 'http://[', 'a@b', '{"a":', 'xn--',
    [], [null], [[]], [''], [NaN, 1, 'a', null], ['é', 0, {}], [9223372036854775807, 1], [1e308, 1e308],
    SET_INIT([1, '1.0']), {}, {'': null}, {'s': -1, 'u': 1e308}, {'a': 9223372036854775807},
    {'hashes': [0, 9], 'bucketSize': 256}, BLOOM_INIT(0), [BLOOM_INIT(1), BLOOM_INIT()], HLLP_INIT(4),
    SAMPLE_INIT(1), STATS_INIT(1), STATS_ADD(null, NaN, 1.0 / 0, -1.0 / 0), [STATS_INIT(), 1]"#;

/// The event picks each argument of each example: the example's own, or an awkward one.
#[test]
fn no_function_panics_on_awkward_arguments() {
    let mut random = fastrand::Rng::with_seed(4);
    let count = evaluate(&format!("LENGTH([{AWKWARD}])"), "{}").unwrap().as_i64().unwrap();
    let mut panics = Vec::new();
    for function in functions() {
        let (expression, arity) = open_call(
            function,
            |n, given| format!("pick[{n}] < 0 ? ({given}) : pool[pick[{n}]]"),
            |call| format!("MAP([[{AWKWARD}]], pool -> {call})"),
        );
        let mut evaluator = expression.evaluator();
        for _ in 0..200 * arity {
            let pick: Vec<_> = (0..arity).map(|_| random.i64(-count / 2..count)).collect();
            let event = format!(r#"{{"pick": {pick:?}}}"#);
            if catch_unwind(AssertUnwindSafe(|| evaluator.eval(&event, |_| ()))).is_err() {
                let shown = format!("MAP(pick, n -> n < 0 ? 'as given' : [{AWKWARD}][n])");
                let shown = compile(&shown).unwrap().eval(&event).unwrap();
                panics.push(format!("{function:?} with {pick:?}: {shown}"));
                break;
            }
        }
    }
    assert!(panics.is_empty(), "{}", panics.join("\n"));
}

fn weight(value: Value<'_>) -> usize {
    match value {
        Value::Text(text) => text.len(),
        Value::List(items) | Value::Set(items) => items.iter().copied().map(weight).sum(),
        Value::Map(map) => map.iter().map(|(key, value)| key.len() + weight(*value)).sum(),
        _ => 1,
    }
}

/// The product of any two of these sizes is past the limit.
#[test]
fn no_result_outgrows_the_limit_on_values() {
    let large = [json!("a".repeat(40_000)), json!(vec!["a"; 500]), json!(2 * MAX_BYTES)];
    let large = large.map(|argument| argument.to_string());
    let mut random = fastrand::Rng::with_seed(5);
    let mut refused = Vec::new();
    for function in functions() {
        let (expression, arity) = call_on_event(function);
        let mut evaluator = expression.evaluator();
        for _ in 0..4_usize.pow(arity.min(2) as u32) {
            let chosen = (0..arity).map(|_| large.get(random.usize(..=large.len())));
            match evaluator.eval(&event_of(chosen), weight) {
                Ok(bytes) => assert!(bytes <= MAX_BYTES, "{function:?} gave {bytes} bytes"),
                Err(error) if error.to_string().contains("16 MiB") => refused.push(function),
                Err(_) => {}
            }
        }
    }
    assert!(refused.len() >= 3, "only {refused:?} came near the limit");
}

/// Each of these would run for minutes if it compared every part with every other.
#[test]
fn large_arguments_are_read_in_one_pass() {
    const SIZE: usize = 100_000;
    let event = json!({"many": Vec::from_iter(0..SIZE), "long": "a".repeat(10 * SIZE)}).to_string();
    for (source, want) in [
        ("LENGTH(UNIQUE(MAP(many, n -> [n])))", SIZE),
        ("LENGTH(SET_MERGE([many, many]))", SIZE),
        ("LENGTH(MULTISET_INIT(many))", SIZE),
        ("LENGTH(SPLIT(long, FORMAT('%.500000sb', long)))", 1),
        ("COUNT_MATCHES(long, FORMAT('%.500000sb', long))", 0),
        ("LENGTH(SET_REMOVE(many, FILL_LEFT('', '1', 1000000)))", SIZE),
        ("FUZZY_SCORE(long, FILL_LEFT('', 'b', 100000))", 0),
        ("LENGTH(REGEXP_REPLACE(SUBSTRING(long, 0, 100000), r'a*\\d|a', 'bb'))", 2 * SIZE),
        ("WILDCARD_MATCH(long, '*a*a*a*a*a*?-*a') ? 1 : 0", 0),
    ] {
        assert_eq!(evaluate(source, &event), Ok(want.into()), "{source}");
    }
}

#[test]
fn what_would_take_too_long_is_refused() {
    let alike: Vec<Json> = (0..300).map(|zeros| json!(["0".repeat(zeros) + "1"])).collect();
    let event = json!({"alike": alike, "long": "a".repeat(120_000) + "é"}).to_string();
    for (source, message) in [
        ("UNIQUE(alike)", "more than 256 items"),
        ("CONTAINS_ANY(long, MAP(long, letter -> 'b'))", "1 GiB"),
        (r"REGEXP_SEARCH(long, r'(?:a?){20000}\b\d')", "256 MiB"),
        ("REGEXP_REPLACE(long, 'a', long)", "16 MiB"),
        ("FORMAT('%1$9000000s%1$9000000s', long)", "16 MiB"),
    ] {
        let error = evaluate(source, &event).unwrap_err();
        assert!(error.contains(message), "{source}: {error}");
    }
}
