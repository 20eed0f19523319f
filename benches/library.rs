//! What one event costs through each way into the library, and through the packaged sensors.
//!
//! ```text
//! cargo bench --bench library
//! ```

mod process;

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use process::{Folder, SENSOR, requests};
use sidereal::track::State;
use sidereal::{Engine, Enrichment, Event, Expression};

const EVENTS: usize = 2_000;

fn ways_in(criterion: &mut Criterion) {
    let folder = Folder::new();
    let mut config = folder.config();
    config.rules = Some(folder.write("web.stellar", SENSOR));
    let engine = Engine::load(&config).unwrap();
    let lines: Vec<_> = requests(EVENTS).map(|event| event.to_string()).collect();

    let mut group = criterion.benchmark_group("library");
    group.throughput(Throughput::Elements(EVENTS as u64));
    let mut handle = engine.handle();
    let mut out = Vec::new();
    group.bench_function("Handle::process", |bencher| {
        bencher.iter(|| {
            for line in &lines {
                out.clear();
                handle.process(line.as_bytes(), &mut out).unwrap();
            }
        });
    });
    group.bench_function("Enrichment::enrich", |bencher| {
        bencher.iter(|| {
            for line in &lines {
                let mut event = Event::new(line);
                engine.enrich(&mut event).unwrap();
                black_box(event);
            }
        });
    });
    let expression = Expression::compile("status_code == 403 and '.js' in uri", &config).unwrap();
    let mut evaluator = expression.evaluator();
    group.bench_function("Evaluator::eval", |bencher| {
        bencher.iter(|| {
            lines
                .iter()
                .filter(|line| evaluator.eval(line, |value| value.is_true()).unwrap())
                .count()
        });
    });
    group.finish();
}

fn packaged_sensors(criterion: &mut Criterion) {
    let folder = Folder::new();
    let mut config = folder.config();
    let mut group = criterion.benchmark_group("packaged sensors");
    config
        .settings
        .geoip
        .push(concat!(env!("CARGO_MANIFEST_DIR"), "/rules/samples/city.mmdb").into());
    group.bench_function("load", |b| b.iter(|| Engine::load(&config).unwrap()));

    let events: Vec<_> = include_str!("../rules/samples/events.jsonl").lines().collect();
    let mut handle = Engine::load(&config).unwrap().handle();
    let mut state = State::new(1 << 20);
    let mut out = Vec::new();
    group.throughput(Throughput::Elements(events.len() as u64)).bench_function("samples", |b| {
        b.iter(|| {
            out.clear();
            for event in &events {
                handle.process(event.as_bytes(), &mut out).unwrap();
                handle.track(&mut state, |finding| _ = black_box(finding));
            }
        });
    });
}

criterion_group!(benches, ways_in, packaged_sensors);
criterion_main!(benches);
