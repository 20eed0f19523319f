//! What one event costs through each way into the library.
//!
//! ```text
//! cargo bench --bench library
//! ```

mod process;

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use process::{Folder, SENSOR, requests};
use sidereal::{Config, Engine, Enrichment, Event, Expression};

const EVENTS: usize = 2_000;

fn ways_in(criterion: &mut Criterion) {
    let (folder, mut config) = (Folder::new(), Config::default());
    config.rules = Some(folder.write("web.stellar", SENSOR));
    config.settings.offline = true;
    let engine = Engine::load(&config).unwrap();
    let lines: Vec<_> = requests(EVENTS).map(|event| event.to_string()).collect();

    let mut group = criterion.benchmark_group("library");
    group.throughput(Throughput::Elements(EVENTS as u64));
    let (mut handle, mut out) = (engine.handle(), Vec::new());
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

criterion_group!(benches, ways_in);
criterion_main!(benches);
