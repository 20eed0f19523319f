//! Random traffic against a naive model that keeps every event.

use std::collections::{BTreeSet, HashMap};

use fastrand::Rng;
use serde_json::{Value, json};

use super::{T0, findings, run, with_rules};
use crate::summary;

const WINDOW: i64 = 10_000;
const SLICE: i64 = WINDOW / 10;
const BURST: usize = 6;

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

/// Bursts and pauses on a few keys; with `disorder`, also stragglers and wild times.
pub fn traffic(seed: u64, count: usize, disorder: bool) -> Vec<Value> {
    let mut random = Rng::with_seed(seed);
    let mut now = T0;
    let mut pace = 1;
    let event = |_| {
        if random.u8(..40) == 0 {
            pace = random.choice([100, 400, 1500, 6000]).unwrap();
        }
        now += random.i64(0..pace);
        let offset = match random.u8(..100) {
            0 if disorder => random.i64(-1_000_000..1_000_000),
            1..20 if disorder => -random.i64(0..2 * WINDOW),
            _ => 0,
        };
        let x = (random.u8(..5) > 0).then(|| random.i64(-9..20));
        json!({"k": random.u8(..4), "timestamp": now + offset, "x": x, "pad": " ".repeat(200)})
    };
    (0..count).map(event).collect()
}

#[derive(Default)]
struct Key {
    /// Times and values since the key last started.
    events: Vec<(i64, Option<i64>)>,
    late_in_a_row: u32,
    held: bool,
}

impl Key {
    /// The start of the window.
    fn start(&self) -> i64 {
        let clock = self.events.iter().map(|(time, _)| *time).max().unwrap_or(0);
        clock / SLICE * SLICE - WINDOW
    }

    /// The finding that the event calls for, or `Err` if it is late.
    fn add(&mut self, event: &Value) -> Result<Option<Value>, ()> {
        let time = event["timestamp"].as_i64().unwrap();
        if time < self.start() {
            self.late_in_a_row += 1;
            if self.late_in_a_row < 3 {
                return Err(());
            }
            self.events.clear();
        }
        self.late_in_a_row = 0;
        self.events.push((time, event["x"].as_i64()));
        let start = self.start();
        let mut inside: Vec<_> = self.events.iter().filter(|(time, _)| *time >= start).collect();
        inside.sort_by_key(|(time, _)| *time);
        let n = inside.len();
        let xs = inside.iter().filter_map(|(_, x)| *x).collect::<Vec<_>>();

        let holds = n >= BURST && (n < 9 || n % 4 == 0);
        let held = std::mem::replace(&mut self.held, holds) && n > 1;
        let distinct = BTreeSet::from_iter(&xs);
        let sum = xs.iter().sum::<i64>();
        Ok((holds && !held).then(|| {
            json!({
                "k": event["k"], "timestamp": time,
                "window.start": start, "window.end": start + WINDOW + SLICE,
                "n": n, "distinct": distinct.len(), "sum": sum, "values": distinct,
                "min": xs.iter().min(), "max": xs.iter().max(), "last": xs.last(),
                "mean": sum as f64 / xs.len() as f64,
            })
        }))
    }
}

#[test]
fn findings_are_those_of_the_model_on_one_thread_and_on_several() {
    for seed in 0..3 {
        let scratch = with_rules(RULES);
        let events = traffic(seed, 3000, true);
        let done = run(&scratch, &["--threads", "1"], &events).succeeds();
        assert!(run(&scratch, &["--threads", "4"], &events).stdout == done.stdout, "seed {seed}");

        let (mut keys, mut late) = (HashMap::<String, Key>::new(), 0);
        let mut output = done.events().into_iter();
        for event in &events {
            assert_eq!(output.next().as_ref(), Some(event), "seed {seed}");
            let added = keys.entry(event["k"].to_string()).or_default().add(event);
            late += u64::from(added.is_err());
            let Ok(Some(Value::Object(mut expected))) = added else { continue };
            let found = output.next().unwrap();

            let all = expected.remove("values").unwrap();
            let all = all.as_array().unwrap();
            let examples = found["values"].as_array().unwrap();
            let different = BTreeSet::from_iter(examples.iter().map(Value::as_i64)).len();
            assert_eq!([examples.len(), different], [all.len().min(10); 2], "seed {seed}: {found}");
            assert!(examples.iter().all(|example| all.contains(example)), "seed {seed}: {found}");
            for (name, value) in expected {
                assert_eq!(found[&name], value, "seed {seed}: {name} of {found}");
            }
        }
        assert_eq!(output.next(), None);
        assert_eq!(summary(&done)["trackers"]["burst"]["late"], late);
        assert!(late > 100 && findings(&done).len() > 100, "seed {seed} tests too little");
    }
}

#[test]
fn all_within_a_window_counts_and_nothing_older_than_eleven_tenths() {
    // The condition turns true at every other count, and between them they report each one.
    let tracker = |odd| {
        format!(
            "track t{odd} {{\n per k\n window 10s\n n := COUNT()\n i := LAST(i)\n emit when i % 2 == {odd}\n}}\n"
        )
    };
    let mut events = traffic(7, 3000, false);
    let mut times = vec![Vec::new(); 4];
    for event in &mut events {
        let times = &mut times[event["k"].as_u64().unwrap() as usize];
        event["i"] = times.len().into();
        times.push(event["timestamp"].as_i64().unwrap());
    }
    let found = findings(&run(&with_rules(&(tracker(0) + &tracker(1))), &[], &events).succeeds());
    assert_eq!(found.len(), events.len());
    for finding in found {
        let [key, position, count] =
            ["k", "i", "n"].map(|name| finding[name].as_u64().unwrap() as usize);
        let so_far = &times[key][..=position];
        let within = |span| so_far.iter().filter(|time| so_far[position] - **time <= span).count();
        assert!((within(WINDOW)..=within(WINDOW + SLICE - 1)).contains(&count), "{finding}");
    }
}
