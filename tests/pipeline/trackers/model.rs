//! Random traffic against a naive model that keeps every event, and sees them sorted by time.

use std::collections::{BTreeSet, HashMap};

use fastrand::Rng;
use serde_json::{Value, json};

use super::{T0, findings, run, run_file, with_rules};

pub const WINDOW: i64 = 10_000;
pub const SLICE: i64 = WINDOW / 10;

pub const RULES: &str = "
track burst {
  per k
  window 10s
  n := COUNT()
  distinct := DISTINCT(x)
  sum := SUM(x)
  min := MIN(x)
  max := MAX(x)
  mean := MEAN(x)
  last := LAST(x)
  values := VALUES(x)
  emit when n >= 6 and (n < 9 or n % 4 == 0)
}";

/// Bursts and pauses in time order, spread over this many keys.
pub fn traffic(seed: u64, count: usize, keys: u32) -> Vec<Value> {
    let mut random = Rng::with_seed(seed);
    let mut now = T0;
    let mut pace = 1;
    let event = |position: usize| {
        if random.u8(..40) == 0 {
            pace = random.choice([100, 400, 1500, 6000]).unwrap();
        }
        now += random.i64(0..pace);
        let x = (random.u8(..5) > 0).then(|| random.i64(-9..20));
        // Four keys are busy at a time.
        let key = position as u32 * (keys - 3) / count as u32 + random.u32(..4);
        json!({"k": key, "timestamp": now, "x": x, "pad": " ".repeat(200)})
    };
    (0..count).map(event).collect()
}

pub fn time(event: &Value) -> i64 {
    event["timestamp"].as_i64().unwrap()
}

/// The same events in each of the ways that real input is out of order.
pub fn disordered(seed: u64, sorted: &[Value]) -> [(&'static str, Vec<Value>); 5] {
    let mut random = Rng::with_seed(seed);
    let [mut shuffled, mut skewed, mut jittered, mut wild] = [(); 4].map(|()| sorted.to_vec());
    random.shuffle(&mut shuffled);
    skewed.sort_by_cached_key(|event| time(event) + random.i64(0..3) * 7 * WINDOW);
    jittered.sort_by_cached_key(|event| time(event) + random.i64(0..WINDOW));
    for event in &mut wild {
        if random.u8(..20) == 0 {
            event["timestamp"] = (time(event) + random.i64(-1 << 39..1 << 39)).into();
        }
    }
    let reversed = sorted.iter().rev().cloned().collect();
    [
        ("shuffled", shuffled),
        ("reversed", reversed),
        ("skewed", skewed),
        ("jittered", jittered),
        ("wild", wild),
    ]
}

/// The events of each slice that has one within the window's length of `end`.
pub fn window<'e>(earlier: &[&'e Value], end: i64) -> Vec<&'e Value> {
    let inside = earlier.iter().map(|event| time(event)).find(|time| *time >= end - WINDOW);
    let start = inside.unwrap_or(end + SLICE) / SLICE * SLICE;
    earlier.iter().copied().filter(|event| time(event) >= start).collect()
}

pub fn xs(window: &[&Value]) -> Vec<i64> {
    window.iter().filter_map(|event| event["x"].as_i64()).collect()
}

/// The window of each finding.
fn model<'e>(events: &'e [Value], holds: fn(&[&Value]) -> bool) -> Vec<Vec<&'e Value>> {
    let mut sorted: Vec<_> = events.iter().collect();
    sorted.sort_by_key(|event| time(event));
    let mut keys = HashMap::<String, (Vec<&Value>, bool)>::new();
    let finding = |event: &'e Value| {
        let (earlier, held) = keys.entry(event["k"].to_string()).or_default();
        let without = window(earlier, time(event));
        earlier.push(event);
        let with = window(earlier, time(event));
        let was_true =
            std::mem::replace(held, holds(&with)) && !without.is_empty() && holds(&without);
        (holds(&with) && !was_true).then_some(with)
    };
    sorted.into_iter().filter_map(finding).collect()
}

#[track_caller]
fn assert_exact(events: &[Value], found: &[Value], case: &str) {
    let windows = model(events, |it| it.len() >= 6 && (it.len() < 9 || it.len() % 4 == 0));
    assert!(windows.len() > 50, "{case} tests too little");
    assert_eq!(found.len(), windows.len(), "{case}");
    for (found, window) in found.iter().zip(windows) {
        let event = window[window.len() - 1];
        let end = time(event) / SLICE * SLICE + SLICE;
        let xs = xs(&window);
        let distinct = BTreeSet::from_iter(xs.iter().copied());
        let sum = xs.iter().sum::<i64>();
        let expected = json!({
            "k": event["k"], "timestamp": time(event),
            "window.start": end - SLICE - WINDOW, "window.end": end,
            "n": window.len(), "distinct": distinct.len(), "sum": sum,
            "min": xs.iter().min(), "max": xs.iter().max(), "last": xs.last(),
            "mean": sum as f64 / xs.len() as f64,
        });
        for (name, value) in expected.as_object().unwrap() {
            assert_eq!(found[name], *value, "{case}: {name} of {found}");
        }
        let examples = found["values"].as_array().unwrap();
        let different: BTreeSet<_> = examples.iter().filter_map(Value::as_i64).collect();
        assert_eq!(
            [examples.len(), different.len()],
            [distinct.len().min(10); 2],
            "{case}: {found}"
        );
        assert!(different.is_subset(&distinct), "{case}: {found}");
    }
}

#[test]
fn a_file_in_any_order_gives_the_findings_of_the_model() {
    let scratch = with_rules(RULES);
    for seed in 0..2 {
        for (order, events) in disordered(seed, &traffic(seed, 1500, 4)) {
            let case = format!("{order}, seed {seed}");
            let done = run_file(&scratch, &["--threads", "3"], &events).succeeds();
            let output = done.events();
            assert!(output[..events.len()] == events, "{case}");
            assert_exact(&events, &output[events.len()..], &case);
        }
    }
}

#[test]
fn a_stream_in_order_gives_the_findings_of_the_model_each_after_its_event() {
    let events = traffic(3, 3000, 4);
    let done = run(&with_rules(RULES), &["--threads", "4"], &events).succeeds();
    assert_exact(&events, &findings(&done), "in order");
    for pair in done.events().windows(2).filter(|pair| pair[1].get("n").is_some()) {
        assert_eq!([&pair[0]["k"], &pair[0]["timestamp"]], [&pair[1]["k"], &pair[1]["timestamp"]]);
    }
}

#[test]
fn a_stream_in_any_order_reports_the_keys_of_the_model() {
    type Condition = fn(&[&Value]) -> bool;
    let rising: [(&str, &str, Condition); 3] = [
        ("COUNT()", "14", |window| window.len() >= 14),
        ("DISTINCT(x)", "10", |window| BTreeSet::from_iter(xs(window)).len() >= 10),
        ("SUM(ABS(x))", "95", |window| xs(window).iter().map(|x| x.abs()).sum::<i64>() >= 95),
    ];
    let tracker = |number: usize, more| {
        let (aggregate, least, _) = rising[number % 3];
        format!(
            "track t{number} {{\n per k\n window 10s\n v := {aggregate}\n emit when v >= {least}\n{more}}}\n"
        )
    };
    let trackers =
        (0..6).map(|number| tracker(number, if number < 3 { "" } else { "repeat 1m\n" }));
    let scratch = with_rules(&trackers.collect::<String>());
    for seed in 0..2 {
        for (order, events) in disordered(seed, &traffic(seed, 4000, 250)) {
            let done = run(&scratch, &["--threads", "1"], &events).succeeds();
            let found = findings(&done);
            for number in 0..6 {
                let windows = model(&events, rising[number % 3].2);
                let expected: BTreeSet<_> = windows.iter().map(|it| it[0]["k"].as_u64()).collect();
                let own = found.iter().filter(|it| it["source.type"] == format!("t{number}"));
                let reported: BTreeSet<_> = own.map(|it| it["k"].as_u64()).collect();
                assert_eq!(reported, expected, "t{number}, {order}, seed {seed}");
                assert!((20..200).contains(&expected.len()), "{}", expected.len());
            }
            if seed == 0 {
                assert!(
                    run(&scratch, &["--threads", "4"], &events).stdout == done.stdout,
                    "{order}"
                );
            }
        }
    }
}

#[test]
fn each_burst_that_fits_in_a_window_gives_one_finding_in_any_order() {
    let scratch = with_rules("track t {\n per k\n window 10s\n n := COUNT()\n emit when n >= 5\n}");
    let mut random = Rng::with_seed(1);
    let mut events = Vec::new();
    for key in 0..100 {
        for burst in 0..2 {
            let start = T0 + burst * 3 * WINDOW + random.i64(0..SLICE);
            let times = (0..random.usize(5..30)).map(|_| start + random.i64(0..=WINDOW));
            events.extend(times.map(|time| json!({"k": key, "timestamp": time})));
        }
    }
    events.sort_by_key(time);
    for (order, events) in &disordered(1, &events)[..4] {
        let mut keys: Vec<_> =
            findings(&run(&scratch, &[], events)).iter().map(|it| it["k"].as_u64()).collect();
        keys.sort_unstable();
        assert_eq!(keys, Vec::from_iter((0..200).map(|twice| Some(twice / 2))), "{order}");
    }
}
