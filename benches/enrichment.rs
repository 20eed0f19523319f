//! GeoIP, user agents, Community ID and the packaged sensors. The time of a function includes
//! reading a small event: subtract the `baseline` of its group.

#[path = "../examples/sample_geoip.rs"]
#[expect(dead_code, reason = "only its writer is needed")]
mod mmdb;

use std::hint::black_box;
use std::net::Ipv4Addr;
use std::path::Path;
use std::time::Duration;

use criterion::{BatchSize, Criterion, Throughput, criterion_group, criterion_main};
use fastrand::Rng;
use serde_json::{Value, json};
use sidereal::track::State;
use sidereal::{Config, Engine, Expression};

fn config(geoip: &Path) -> Config {
    let mut config = Config::default();
    config.settings.offline = true;
    config.settings.geoip = vec![geoip.to_owned()];
    config.settings.store = Some(Path::new(env!("CARGO_TARGET_TMPDIR")).join("no-store"));
    config
}

fn sample_config() -> Config {
    config(&Path::new(env!("CARGO_MANIFEST_DIR")).join("rules/samples/city.mmdb"))
}

/// Times `source`, and reading `x` alone, on events that `make` draws.
fn measure(
    c: &mut Criterion,
    name: &str,
    source: &str,
    config: &Config,
    make: impl Fn(&mut Rng) -> Value,
) {
    let (mut group, mut rng) = (c.benchmark_group(name), Rng::with_seed(1));
    for (name, source) in [("baseline", "x"), ("call", source)] {
        let expression = Expression::compile(source, config).unwrap();
        let mut evaluator = expression.evaluator();
        group.bench_function(name, |b| {
            b.iter_batched_ref(
                || make(&mut rng).to_string(),
                |event| evaluator.eval(event, |value| _ = black_box(value)).unwrap(),
                BatchSize::NumIterations(256),
            );
        });
    }
}

fn geoip(c: &mut Criterion) {
    let network = |number: u32| Ipv4Addr::from(number << 13);
    let networks: Vec<_> = (0..1 << 19).map(|number| format!("{}/19", network(number))).collect();
    let place = |name: &str| {
        json!({
            "city": {"names": {"en": name}},
            "country": {"iso_code": "NL", "names": {"de": "Niederlande", "en": "Netherlands"}},
            "location": {"latitude": 52.09, "longitude": 5.12},
        })
    };
    let records: Vec<_> = networks.iter().map(|network| (&**network, place(network))).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, mmdb::database("Benchmark", 28, &records)).unwrap();

    for (name, count) in [("geoip, 1,000 records", 1000), ("geoip, five times the cache", 1 << 19)]
    {
        let address = |rng: &mut Rng| json!({"x": network(rng.u32(..count)).to_string()});
        measure(c, name, "GEOIP(x)", &config(file.path()), address);
    }
}

fn user_agents(c: &mut Criterion) {
    let systems =
        ["Windows NT 10.0; Win64; x64", "Linux; Android 14; SM-S918B", "X11; Linux x86_64"];
    for (name, builds) in [("user agent, seen", 300), ("user agent, unseen", u32::MAX)] {
        measure(c, name, "USER_AGENT_PARSE(x)", &sample_config(), |rng| {
            let (system, build) = (rng.choice(systems).unwrap(), rng.u32(..builds));
            let engine = "AppleWebKit/537.36 (KHTML, like Gecko)";
            json!({"x": format!("Mozilla/5.0 ({system}) {engine} Chrome/126.0.{build}.0 Safari/537.36")})
        });
    }
}

fn community_id(c: &mut Criterion) {
    measure(c, "community id", "COMMUNITY_ID(x, y, port, 443, 'tcp')", &sample_config(), |rng| {
        let [x, y] = [rng.u32(..), rng.u32(..)].map(|bits| Ipv4Addr::from(bits).to_string());
        json!({"x": x, "y": y, "port": rng.u16(..)})
    });
}

fn packaged_sensors(c: &mut Criterion) {
    let (config, mut group) = (sample_config(), c.benchmark_group("packaged sensors"));
    group.bench_function("load", |b| b.iter(|| Engine::load(&config).unwrap()));

    let events: Vec<_> = include_str!("../rules/samples/events.jsonl").lines().collect();
    let mut handle = Engine::load(&config).unwrap().handle();
    let (mut state, mut out) = (State::new(1 << 20), Vec::new());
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

criterion_group! {
    name = benches;
    config = Criterion::default()
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .nresamples(2000);
    targets = geoip, user_agents, community_id, packaged_sensors
}
criterion_main!(benches);
