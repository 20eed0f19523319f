//! Times every built-in on its examples, and ends with a ranking, slowest first.
//!
//! ```text
//! cargo bench --bench functions            # all of them, in about a minute
//! cargo bench --bench functions -- MAP_    # those whose call matches
//! cargo bench --bench functions -- hostile # each one's worst time on large arguments instead
//! ```
//!
//! The event decides whether each argument is the example's or null, so no call is folded. Only
//! lambdas and settings, such as patterns, stay constant. The first entry is what that costs.

#[path = "../tests/functions/builtins.rs"]
mod builtins;

use std::cmp::Reverse;
use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::Criterion;
use serde_json::{Value as Json, json};
use sidereal::Function;

/// Many calls for each event keep the scan of the event out of the figure.
const CALLS_PER_EVENT: u32 = 200;

fn main() {
    if std::env::args().any(|argument| argument == "hostile") {
        return rank_on_large_arguments();
    }
    let mut criterion = Criterion::default()
        .sample_size(10)
        .nresamples(1001)
        .warm_up_time(Duration::from_millis(30))
        .measurement_time(Duration::from_millis(100))
        .configure_from_args();
    let baseline = ("no function".to_owned(), "live ? 1 : null".to_owned());
    let calls = [baseline].into_iter().chain(builtins::functions().flat_map(calls));
    let mut ranking: Vec<_> = calls
        .filter_map(|(name, call)| Some((time(&mut criterion, &name, &call)?, name)))
        .collect();
    ranking.sort_by_key(|(best, _)| Reverse(*best));
    for (best, name) in ranking {
        println!("{:>8} ns  {name}", best.as_nanos());
    }
}

/// A name and an expression for each example that succeeds.
fn calls(function: &'static Function) -> impl Iterator<Item = (String, String)> {
    function.examples().iter().filter(|example| example.result.is_ok()).map(|example| {
        let arguments = builtins::arguments(function, example.source);
        let shown: Vec<_> = arguments.iter().map(|argument| argument.source).collect();
        let live =
            arguments.iter().map(|argument| match argument.is_lambda || argument.is_setting {
                true => argument.source.to_owned(),
                false => format!("live ? ({}) : null", argument.source),
            });
        let call = |arguments: String| format!("{}({arguments})", function.name());
        (call(shown.join(", ")), call(live.collect::<Vec<_>>().join(", ")))
    })
}

/// The best time for one call, unless the command line filters it out.
fn time(criterion: &mut Criterion, name: &str, call: &str) -> Option<Duration> {
    let turns = vec!["0"; CALLS_PER_EVENT as usize].join(", ");
    let source = format!("REDUCE([{turns}], last -> {call}, null)");
    let mut expression = None;
    let mut best = None::<Duration>;
    criterion.bench_function(name, |bencher| {
        let expression = expression.get_or_insert_with(|| builtins::compile(&source).unwrap());
        let mut evaluator = expression.evaluator();
        bencher.iter_custom(|calls| {
            let events = calls.div_ceil(CALLS_PER_EVENT.into());
            let start = Instant::now();
            for _ in 0..events {
                evaluator.eval(r#"{"live": true}"#, |value| black_box(value.is_null())).unwrap();
            }
            let each = start.elapsed().as_secs_f64() / (events as f64 * f64::from(CALLS_PER_EVENT));
            best = Some(Duration::from_secs_f64(each).min(best.unwrap_or(Duration::MAX)));
            Duration::from_secs_f64(each * calls as f64)
        });
    });
    best
}

/// Arguments of about `bytes` bytes that a careless function is slow on, as JSON.
fn large_arguments(bytes: usize) -> Vec<(&'static str, String)> {
    let text = |unit: &str| json!(unit.repeat(bytes / unit.len()));
    let list = |item: fn(usize) -> Json| Json::from_iter((0..bytes / 10).map(item));
    let arguments = [
        ("letters", text("a")),
        ("near miss", json!("a".repeat(bytes / 20) + "b")),
        ("digits", text("1")),
        ("labels", text("é.")),
        ("syntax", text("a*%1$s")),
        ("numbers", list(|n| json!(n * 7919 % 1_000_003))),
        ("words", list(|n| json!(format!("a{n}")))),
        ("lists", list(|n| json!([n]))),
        ("map", Json::from_iter((0..bytes / 10).map(|n| (n.to_string(), 1)))),
        ("count", json!(bytes)),
    ];
    arguments.into_iter().map(|(name, json)| (name, json.to_string())).collect()
}

/// Tries each large argument in each place, and each pair of them in the first two. The times
/// include reading the event, and the growth is that from 100 kB to 1 MB.
fn rank_on_large_arguments() {
    let small = large_arguments(100_000);
    let large = large_arguments(1_000_000);
    let worst_case = |function: &'static Function| {
        let (expression, arity) = builtins::call_on_event(function);
        let mut evaluator = expression.evaluator();
        let mut time = |pool: &[(&str, String)], picks: &[Option<usize>]| {
            let event = builtins::event_of(picks.iter().map(|pick| Some(&pool[(*pick)?].1)));
            let start = Instant::now();
            black_box(evaluator.eval(&event, |_| ()).is_ok());
            start.elapsed()
        };
        let kinds = 0..small.len();
        let singles = (0..arity).flat_map(|at| {
            kinds.clone().map(move |kind| [vec![None; at], vec![Some(kind)]].concat())
        });
        let pairs = kinds.clone().filter(|_| arity > 1);
        let pairs = pairs.flat_map(|a| kinds.clone().map(move |b| vec![Some(a), Some(b)]));
        let timed = singles.chain(pairs).map(|picks| (time(&small, &picks), picks));
        let (_, picks) = timed.max_by_key(|(time, _)| *time)?;
        let mut best = |pool| time(pool, &picks).min(time(pool, &picks));
        let before = best(&small);
        let after = best(&large);
        let names = picks.iter().map(|pick| pick.map_or("_", |kind| small[kind].0));
        let call = format!("{}({})", function.name(), Vec::from_iter(names).join(", "));
        Some((after, after.div_duration_f64(before), call))
    };
    let mut ranking: Vec<_> = builtins::functions().filter_map(worst_case).collect();
    ranking.sort_by_key(|(time, ..)| Reverse(*time));
    for (time, growth, call) in ranking {
        println!("{:>8} ms  {growth:>5.1}x  {call}", time.as_millis());
    }
}
