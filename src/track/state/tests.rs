//! A state against its own log, and against damage to that.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use fastrand::Rng;

use super::State;
use crate::track::aggregate::{Dependence, KINDS, Kind};
use crate::track::plan::Shape;
use crate::track::{Checker, Observation, Observations, Plan, Window};
use crate::value::{Arena, Value};

const SECOND: i64 = 1_000_000;

fn plan(repeat: Option<Duration>) -> Arc<Plan> {
    plan_with(repeat, Dependence::End)
}

fn plan_with(repeat: Option<Duration>, dependence: Dependence) -> Arc<Plan> {
    let window = Duration::from_secs(10);
    let shape = Shape {
        window,
        repeat,
        learn: Some(window),
        dependence,
        key_parts: 1,
        kinds: KINDS.into(),
        ..Shape::default()
    };
    Arc::new(Plan::new(shape).unwrap())
}

/// Emits for enough different values, and notes each finding.
#[derive(Default)]
struct Notes(Vec<String>);

fn distinct(window: Window<'_>) -> i64 {
    window.aggregate(0, &Arena::default()).unwrap().as_int().unwrap()
}

impl Checker for Notes {
    fn check(&mut self, window: Window<'_>) -> Option<bool> {
        Some(distinct(window) % 50 > 25)
    }

    fn would_hold(&mut self, window: Window<'_>) -> bool {
        self.check(window) == Some(true)
    }

    fn score(&mut self, window: Window<'_>) -> f64 {
        distinct(window) as f64
    }

    fn emit(&mut self, window: Window<'_>) {
        let arena = Arena::default();
        let values =
            (0..KINDS.len()).map(|it| window.aggregate(it, &arena).map(|it| it.to_string()));
        self.0.push(format!(
            "{:?}",
            (window.time, window.is_learning(), window.count(), Vec::from_iter(values))
        ));
    }
}

fn observation(plan: &Plan, key: i64, time: i64, value: i64) -> Vec<u8> {
    let mut values = [Value::Int(value); 1 + KINDS.len()];
    values[0] = Value::Int(key);
    let mut observations = Observations::default();
    observations.observe(plan, time, &values, &Arena::default()).unwrap();
    observations.get(0).bytes.to_vec()
}

fn add(state: &mut State, plan: &Arc<Plan>, bytes: &[u8], checker: &mut impl Checker) {
    if let Ok(observation) = Observation::parse(bytes) {
        state.add(plan, &observation, state.place(&observation), checker);
    }
}

fn random_observation(plan: &Plan, random: &mut Rng, step: i64) -> Vec<u8> {
    let lag = if random.bool() { random.i64(0..30 * SECOND) } else { 0 };
    observation(plan, random.i64(0..2), step * SECOND / 100 - lag, random.i64(0..400))
}

/// A compacted log: the newest value of each key, in the order of their writing.
#[derive(Default)]
struct Log {
    records: BTreeMap<Vec<u8>, (usize, Vec<u8>)>,
    written: usize,
}

impl Log {
    fn follow(&mut self, state: &mut State) {
        state.take_changes(|key, value| {
            self.written += key.len() + value.map_or(0, <[u8]>::len);
            match value {
                Some(value) => self.records.insert(key.to_vec(), (self.written, value.to_vec())),
                None => self.records.remove(key),
            };
        });
    }

    fn restore(&self, plan: &Arc<Plan>) -> State {
        let mut records: Vec<_> = self.records.iter().collect();
        records.sort_by_key(|(_, (offset, _))| *offset);
        let mut state = State::journaled(1 << 30);
        for (key, (_, value)) in records {
            state.restore(plan, key, Some(value)).unwrap();
        }
        state
    }
}

#[test]
fn a_state_that_moves_through_its_log_finds_what_one_that_stays_does() {
    let often = Some(Duration::from_secs(5));
    for plan in [plan(None), plan(often), plan_with(None, Dependence::Event)] {
        let mut random = Rng::with_seed(1);
        let mut steady = (State::default(), Notes::default());
        let mut moved = (State::journaled(1 << 30), Notes::default());
        let mut log = Log::default();
        for step in 0..1500 {
            let bytes = random_observation(&plan, &mut random, step);
            add(&mut steady.0, &plan, &bytes, &mut steady.1);
            add(&mut moved.0, &plan, &bytes, &mut moved.1);
            if step % 3 == 0 {
                log.follow(&mut moved.0);
            }
            if step % 150 == 0 {
                moved.0 = log.restore(&plan);
            }
        }
        assert!(steady.1.0.len() >= 5);
        assert_eq!(steady.1.0, moved.1.0);
        assert!(log.records.keys().any(|key| key.last() > Some(&1)), "there are no deltas");
    }
}

#[test]
fn a_slice_that_grows_by_one_event_at_a_time_is_not_written_whole_each_time() {
    let plan = plan(None);
    let mut state = State::journaled(1 << 30);
    let mut log = Log::default();
    for value in 0..5000 {
        add(&mut state, &plan, &observation(&plan, 0, value, value), &mut Notes::default());
        log.follow(&mut state);
    }
    assert!(log.written < 5000 * 400, "{}", log.written / 5000);
}

#[test]
fn eviction_keeps_to_the_limit_and_leaves_the_log_and_the_counts_right() {
    /// Compares `DISTINCT` with the slices that are still there.
    struct Recount(usize);
    impl Checker for Recount {
        fn check(&mut self, window: Window<'_>) -> Option<bool> {
            let arena = Arena::default();
            // With fewer than ten different values in all, `VALUES` lists every one.
            let values = window.aggregate(KINDS.len() - 1, &arena).unwrap();
            assert_eq!(distinct(window), values.items().unwrap().len() as i64);
            self.0 += 1;
            Some(false)
        }
        fn would_hold(&mut self, _: Window<'_>) -> bool {
            false
        }
        fn score(&mut self, _: Window<'_>) -> f64 {
            0.0
        }
        fn emit(&mut self, _: Window<'_>) {}
    }
    let plan = plan(None);
    let mut random = Rng::with_seed(2);
    let mut state = State::journaled(200_000);
    let mut log = Log::default();
    let mut checks = Recount(0);
    for _ in 0..4000 {
        let bytes =
            observation(&plan, random.i64(0..3), random.i64(0..400 * SECOND), random.i64(0..9));
        add(&mut state, &plan, &bytes, &mut checks);
        assert!(state.bytes() <= 200_000);
        log.follow(&mut state);
    }
    let slices = |state: &State| {
        let mut keys = BTreeSet::new();
        state.export(&plan.id, |key, _| Ok::<_, ()>(_ = keys.insert(key.to_vec()))).unwrap();
        keys
    };
    assert_eq!(slices(&log.restore(&plan)), slices(&state));
    assert!(checks.0 > 4000 && slices(&state).len() < 400, "{}", checks.0);
}

#[test]
fn older_slices_leave_after_a_day_and_the_newest_window_stays() {
    let plan = plan(None);
    let mut state = State::default();
    let slices_after = |state: &mut State, hours: u64| {
        state.set_clock(SystemTime::UNIX_EPOCH + Duration::from_secs(hours * 3600));
        state.trackers[0].entries[0].timeline.slices.len()
    };
    for second in [0, 50, 95, 100] {
        add(&mut state, &plan, &observation(&plan, 0, second * SECOND, 1), &mut Notes::default());
    }
    assert_eq!([23, 25, 1000].map(|hours| slices_after(&mut state, hours)), [4, 2, 2]);
}

#[test]
fn a_key_has_a_bounded_number_of_slices() {
    let shape = Shape {
        window: Duration::from_secs(1),
        key_parts: 1,
        kinds: vec![Kind::Distinct],
        ..Shape::default()
    };
    let plan = Arc::new(Plan::new(shape).unwrap());
    let mut state = State::default();
    for step in 0..70_000 {
        add(&mut state, &plan, &observation(&plan, 0, step * 2 * SECOND, 1), &mut Notes::default());
    }
    assert!(state.trackers[0].entries[0].timeline.slices.len() < 40_000);
    assert_eq!(state.take_losses().count(), 0);
}

#[test]
fn no_damage_to_an_observation_or_to_a_record_makes_a_panic() {
    [Dependence::End, Dependence::Event]
        .map(|it| plan_with(Some(Duration::from_secs(5)), it))
        .into_iter()
        .for_each(feed_damaged);
}

fn feed_damaged(plan: Arc<Plan>) {
    let mut random = Rng::with_seed(3);
    let mut state = State::journaled(1 << 20);
    let mut refused = 0;
    for step in 0..1000 {
        let sound = random_observation(&plan, &mut random, step);
        let mut damaged = |bytes: &[u8]| {
            let mut bytes = bytes.to_vec();
            let position = random.usize(..bytes.len());
            bytes[position] = random.u8(..);
            bytes
        };
        add(&mut state, &plan, &sound, &mut Notes::default());
        add(&mut state, &plan, &damaged(&sound), &mut Notes::default());
        let mut changes = Vec::new();
        state.take_changes(|key, value| changes.push((key.to_vec(), value.map(&mut damaged))));
        for (key, value) in changes {
            refused += usize::from(state.restore(&plan, &key, value.as_deref()).is_err());
        }
    }
    assert!(refused > 100);
}
