//! The functions whose cost depends on their input, each over ever new inputs. Every time includes
//! reading a small event: subtract the `baseline` of its group.
//!
//! ```text
//! cargo bench --bench calls
//! ```

#[path = "../examples/sample_geoip.rs"]
#[expect(dead_code, reason = "only its writer is needed")]
mod mmdb;

use std::hint::black_box;
use std::net::Ipv4Addr;
use std::time::Duration;

use criterion::{BatchSize, Criterion, criterion_group, criterion_main};
use fastrand::Rng;
use serde_json::{Value, json};
use sidereal::{Config, Expression};

/// The name and source of each expression to be timed.
type Calls<'a> = [(&'a str, &'a str)];

/// Times `calls` on events whose field `x` comes from `make`.
fn measure(c: &mut Criterion, input: &str, make: impl Fn(&mut Rng) -> String, calls: &Calls) {
    measure_events(c, input, &Config::default(), |rng| json!({"x": make(rng)}), calls);
}

fn measure_events(
    c: &mut Criterion,
    input: &str,
    config: &Config,
    make: impl Fn(&mut Rng) -> Value,
    calls: &Calls,
) {
    let mut group = c.benchmark_group(input);
    let mut rng = Rng::with_seed(1);
    for (name, source) in [("baseline", "x")].iter().chain(calls) {
        let expression = Expression::compile(source, config).unwrap();
        let mut evaluator = expression.evaluator();
        group.bench_function(*name, |b| {
            b.iter_batched_ref(
                || make(&mut rng).to_string(),
                |event| evaluator.eval(event, |value| _ = black_box(value)).unwrap(),
                BatchSize::NumIterations(256),
            );
        });
    }
}

fn word(rng: &mut Rng) -> String {
    (0..rng.usize(3..9)).map(|_| rng.lowercase()).collect()
}

fn addresses(c: &mut Criterion) {
    let many: Vec<_> = (0..10_000).map(|n| format!("{}.{}.0.0/17", n / 40, n % 40 * 6)).collect();
    let calls = [
        ("3 subnets", "IN_SUBNET(x, '10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16')"),
        ("10000 subnets", &format!("IN_SUBNET(x, {many:?})")),
    ];
    measure(c, "address", |rng| Ipv4Addr::from(rng.u32(..)).to_string(), &calls);
}

fn hosts(c: &mut Criterion) {
    let calls = [
        ("lower", "TO_LOWER(x)"),
        ("split", "SPLIT(x, '.')"),
        ("ends with", "ENDS_WITH(x, ['.test', '.invalid'])"),
        ("format", "FORMAT('%s asked for %s', x, x)"),
        ("format numbers", "FORMAT('%,d bytes in %.2f s', LENGTH(x) * 1000, LENGTH(x) / 7.0)"),
        ("registered domain", "DOMAIN_REMOVE_SUBDOMAINS(x)"),
        ("entropy", "STRING_ENTROPY(x)"),
        ("wildcard", "WILDCARD_MATCH(x, '*.*a*.com')"),
    ];
    measure(c, "host", |rng| format!("{}.{}.com", word(rng), word(rng)), &calls);
}

fn patterns(c: &mut Criterion) {
    let calls = [
        ("miss", "REGEXP_MATCH(x, '.*(?i)union[+ ]+(all[+ ]+)?select.*')"),
        ("miss of three", "REGEXP_MATCH(x, '.*(sqlmap|nikto|masscan)/[0-9].*')"),
        ("miss without literal", "REGEXP_SEARCH(x, '[0-9a-f]{32}')"),
        ("hit", "REGEXP_MATCH(x, '.*[.]php[?]id=[0-9]+.*')"),
        ("group", "REGEXP_GROUP_VAL(x, '[^?]*[.]([a-z0-9]+)([?].*)?', 1)"),
        ("replace", "REGEXP_REPLACE(x, '[0-9]+', 'N')"),
    ];
    fn uri(rng: &mut Rng) -> String {
        format!("/{}/{}/{}.php?id={}", word(rng), word(rng), word(rng), rng.u16(..))
    }
    measure(c, "uri", uri, &calls);
    measure(
        c,
        "4 kB",
        |rng| (0..600).map(|_| word(rng) + "/").collect::<String>() + &uri(rng),
        &calls,
    );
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
    let mut config = Config::default();
    config.settings.offline = true;
    config.settings.geoip.push(file.path().into());

    for (name, count) in [("1,000 records", 1000), ("five times the cache", 1 << 19)] {
        let address = |rng: &mut Rng| json!({"x": network(rng.u32(..count)).to_string()});
        measure_events(c, name, &config, address, &[("geoip", "GEOIP(x)")]);
    }
}

fn user_agents(c: &mut Criterion) {
    let systems =
        ["Windows NT 10.0; Win64; x64", "Linux; Android 14; SM-S918B", "X11; Linux x86_64"];
    for (name, builds) in [("seen user agent", 300), ("unseen user agent", u32::MAX)] {
        let agent = |rng: &mut Rng| {
            let system = rng.choice(systems).unwrap();
            let build = rng.u32(..builds);
            let engine = "AppleWebKit/537.36 (KHTML, like Gecko)";
            format!("Mozilla/5.0 ({system}) {engine} Chrome/126.0.{build}.0 Safari/537.36")
        };
        measure(c, name, agent, &[("parse", "USER_AGENT_PARSE(x)")]);
    }
}

fn flows(c: &mut Criterion) {
    let flow = |rng: &mut Rng| {
        let [x, y] = [rng.u32(..), rng.u32(..)].map(|bits| Ipv4Addr::from(bits).to_string());
        json!({"x": x, "y": y, "port": rng.u16(..)})
    };
    let calls = [("community id", "COMMUNITY_ID(x, y, port, 443, 'tcp')")];
    measure_events(c, "flow", &Config::default(), flow, &calls);
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .nresamples(2000);
    targets = addresses, hosts, patterns, geoip, user_agents, flows
}
criterion_main!(benches);
