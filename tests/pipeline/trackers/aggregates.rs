//! The aggregates for behaviour against a naive model, and `learn`.

use std::collections::{BTreeMap, HashMap};

use fastrand::Rng;
use serde_json::{Value, json};

use super::model::{SLICE, WINDOW, disordered, time, traffic, window, xs};
use super::{T0, findings, run, run_file, with_rules};

/// Every event gives a finding.
const RULES: &str = "
track all {
  per k
  window 10s
  id := THIS(id)
  n := COUNT()
  kinds := DISTINCT(x)
  this := THIS(x)
  previous := PREVIOUS(x)
  first := FIRST(x)
  new := NEW(x)
  age := AGE()
  spread := STDDEV(x)
  p80 := PERCENTILE(x, 80)
  gaps := GAPS()
  ordered := SEQUENCE(x < 0, x > 12, x < 5)
  counts := HISTORY(n, 2m)
  earlier_kinds := HISTORY(kinds, 1d)
  emit when exists(id)
}";

fn numbered(seed: u64) -> Vec<Value> {
    let mut events = traffic(seed, 900, 4);
    events.iter_mut().enumerate().for_each(|(id, event)| event["id"] = id.into());
    events
}

/// The finding for the last of a key's events, which are in time order.
fn model(events: &[&Value]) -> Value {
    let (this, now) = (events[events.len() - 1], time(events[events.len() - 1]));
    let inside = window(events, now);
    let before = &inside[..inside.len() - 1];
    let mut numbers: Vec<_> = xs(&inside).into_iter().map(|x| x as f64).collect();
    let count = numbers.len() as f64;
    let mean = numbers.iter().sum::<f64>() / count;
    let squares: f64 = numbers.iter().map(|x| (x - mean).powi(2)).sum();
    numbers.sort_by(f64::total_cmp);
    let p80 = (count > 0.0).then(|| {
        let rank = (count - 1.0) * 0.8;
        let [low, high] = [rank.floor(), rank.ceil()].map(|rank| numbers[rank as usize]);
        low + (high - low) * rank.fract()
    });
    let gaps: Vec<_> =
        inside.windows(2).map(|it| (time(it[1]) - time(it[0])) as f64 / 1e3).collect();
    let steps: [fn(i64) -> bool; 3] = [|x| x < 0, |x| x > 12, |x| x < 5];
    let mut rest = xs(&inside).into_iter();

    let mut periods = BTreeMap::<_, Vec<_>>::new();
    for event in events.iter().filter(|event| time(event) / WINDOW < now / WINDOW) {
        periods.entry(time(event) / WINDOW).or_default().push(*event);
    }
    let kinds =
        |events: &Vec<&Value>| std::collections::HashSet::<i64>::from_iter(xs(events)).len();
    json!({
        "this": this["x"],
        "previous": before.last().map(|event| &event["x"]),
        "first": xs(&inside).first(),
        "new": !this["x"].is_null() && before.iter().all(|event| event["x"] != this["x"]),
        "age": (now - time(events[0])) as f64 / 1e3,
        "spread": (count > 0.0).then(|| (squares / (count - 1.0).max(1.0)).sqrt()),
        "p80": p80,
        "gaps": gaps[gaps.len().saturating_sub(100)..],
        "ordered": steps.into_iter().all(|step| rest.any(step)),
        "counts": Vec::from_iter(periods.range(now / WINDOW - 12..).map(|it| it.1.len() as f64)),
        "earlier_kinds": Vec::from_iter(periods.range(now / WINDOW - 8640..).map(|it| kinds(it.1) as f64)),
    })
}

/// Each event's first finding must be that of the events up to it, by time, among those that came
/// before it.
#[track_caller]
fn assert_agree(arrived: &[Value], found: &[Value], unchecked: &[&str], case: &str) {
    let by_id: HashMap<_, _> = found.iter().rev().map(|it| (it["id"].as_u64(), it)).collect();
    for (position, event) in arrived.iter().enumerate() {
        let is_earlier = |other: &&Value| other["k"] == event["k"] && time(other) <= time(event);
        let mut earlier: Vec<_> = arrived[..=position].iter().filter(is_earlier).collect();
        earlier.sort_by_key(|event| time(event));
        let finding = by_id[&event["id"].as_u64()];
        for (name, expected) in model(&earlier).as_object().unwrap() {
            let numbers = expected.as_f64().zip(finding[name].as_f64());
            let agrees = numbers.map_or(finding[name] == *expected, |(a, b)| (a - b).abs() < 1e-9);
            assert!(
                agrees || unchecked.contains(&&**name),
                "{case}: {name} is {expected} in {finding}"
            );
        }
    }
    for flag in ["new", "ordered"] {
        let count = found.iter().filter(|finding| finding[flag] == true).count();
        assert!((5..found.len() - 5).contains(&count), "{case} tests too little of {flag}");
    }
}

#[test]
fn over_a_file_in_any_order_each_is_that_of_the_sorted_events() {
    let scratch = with_rules(RULES);
    for (order, mut events) in disordered(1, &numbered(1)) {
        let found = findings(&run_file(&scratch, &[], &events).succeeds());
        assert_eq!(found.len(), events.len());
        events.sort_by_key(time);
        assert_agree(&events, &found, &[], order);
    }
}

#[test]
fn on_a_stream_with_restarts_each_goes_by_event_time() {
    let sorted = numbered(2);
    for (order, events) in disordered(2, &sorted).into_iter().chain([("sorted", sorted)]) {
        if order == "reversed" {
            continue;
        }
        let scratch = with_rules(RULES);
        let part = |events| findings(&run(&scratch, &["--state", "state"], events).succeeds());
        let found: Vec<_> = events.chunks(250).flat_map(part).collect();
        // A short history has no room for what is much later than the event.
        let unchecked = if ["sorted", "jittered"].contains(&order) { &[][..] } else { &["counts"] };
        assert_agree(&events, &found, unchecked, order);
    }
}

#[test]
fn a_late_event_completes_the_window_of_a_later_one_once() {
    let scratch = with_rules(
        "track t {\n per k\n window 10s\n failures := SUM(if ok then 0 else 1)\n ok := THIS(ok)\n \
         emit when ok and failures >= 3\n}",
    );
    let mut random = Rng::with_seed(1);
    let mut events = Vec::new();
    for key in 0..200 {
        // An odd key succeeds before it fails.
        let success = if key % 2 == 0 { 8 } else { 0 };
        let event = |step: i64| json!({"k": key, "ok": step == success, "timestamp": T0 + step * SLICE / 3});
        events.extend((0..9).map(event));
    }
    random.shuffle(&mut events);
    let mut keys: Vec<_> =
        findings(&run(&scratch, &[], &events)).iter().map(|it| it["k"].as_u64().unwrap()).collect();
    keys.sort_unstable();
    assert_eq!(keys, Vec::from_iter((0..200).step_by(2)));
}

#[test]
fn a_tracker_learns_from_its_first_event_through_restarts() {
    let rules =
        "track t {\n per k\n window 30d\n n := COUNT()\n emit when n >= 1\n learn 7d\n score 20\n}";
    let at = |day: i64| json!({"k": day, "timestamp": T0 + day * 86_400_000});
    for run in [run, run_file] {
        let scratch = with_rules(rules);
        let part = |days: &[i64]| {
            let events: Vec<_> = days.iter().copied().map(at).collect();
            let found = findings(&run(&scratch, &["--state", "state"], &events).succeeds());
            found
                .iter()
                .map(|it| json!([it["k"], it["learning"], it["is_alert"]]))
                .collect::<Value>()
        };
        assert_eq!(part(&[0, 3]), json!([[0, true, null], [3, true, null]]));
        assert_eq!(part(&[6, 7]), json!([[6, true, null], [7, null, true]]));
    }
}

#[test]
fn a_misused_aggregate_is_refused_with_its_form() {
    for (clause, message) in [
        ("AGE(x)", "`AGE` takes no argument"),
        ("PERCENTILE(x, 101)", "a plain number from 0 to 100"),
        ("SEQUENCE(x)", "2 to 8 conditions"),
        ("HISTORY(n)", "the name of another aggregate"),
        ("HISTORY(text, 1d)", "`text` is not a numeric aggregate"),
        ("HISTORY(n, 30m)", "shorter than one window"),
    ] {
        let rules = format!(
            "track t {{\n per k\n window 1h\n n := COUNT()\n text := LAST(x)\n v := {clause}\n emit when n > 1\n}}"
        );
        let done = run(&with_rules(&rules), &[], &[]);
        assert!(done.stderr.contains(message), "{clause}: {}", done.stderr);
    }
}

#[test]
fn a_def_with_the_name_of_a_newer_function_keeps_working() {
    let scratch = with_rules(
        "def MEAN(a, b) := 'mine'\ndef RANGE(a) := 'own'\nenrich { v := [MEAN(1, 2), RANGE(2)] }",
    );
    assert_eq!(
        run(&scratch, &[], &[json!({})]).succeeds().events()[0]["v"],
        json!(["mine", "own"])
    );
}
