//! Times every built-in on its examples, and ends with a ranking, slowest first.
//!
//! ```text
//! cargo bench --bench functions            # all of them, in about a minute
//! cargo bench --bench functions -- MAP_    # those whose call matches
//! ```
//!
//! The event decides whether each argument is the example's or null, so no call is folded. Only
//! lambdas and settings, such as patterns, stay constant. The first entry is what that costs.

#[path = "../tests/builtins/mod.rs"]
mod builtins;

use std::cmp::Reverse;
use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::Criterion;
use sidereal::Function;

/// Many calls for each event keep the scan of the event out of the figure.
const CALLS_PER_EVENT: u32 = 200;

fn main() {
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
    let (mut expression, mut best) = (None, None::<Duration>);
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
