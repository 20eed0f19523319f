//! The functions on text, each over many different inputs. Every time includes reading a small
//! event: subtract the `baseline` of the same input.

use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};
use fastrand::Rng;
use serde_json::json;
use sidereal::{Config, Expression};

const INPUTS: usize = 512;

fn word(rng: &mut Rng) -> String {
    (0..rng.usize(3..9)).map(|_| rng.lowercase()).collect()
}

/// Times `calls` on events whose field `x` comes from `make`.
fn measure(c: &mut Criterion, input: &str, make: fn(&mut Rng) -> String, calls: &[(&str, &str)]) {
    let mut rng = Rng::with_seed(1);
    let events: Vec<_> = (0..INPUTS).map(|_| json!({"x": make(&mut rng)}).to_string()).collect();
    let mut group = c.benchmark_group(input);
    for (name, source) in [("baseline", "x")].iter().chain(calls) {
        let expression = Expression::compile(source, &Config::default()).unwrap();
        let (mut evaluator, mut events) = (expression.evaluator(), events.iter().cycle());
        group.bench_function(*name, |b| {
            b.iter(|| {
                evaluator.eval(events.next().unwrap(), |value| _ = black_box(value)).unwrap()
            });
        });
    }
}

fn addresses(c: &mut Criterion) {
    let many: Vec<_> = (0..10_000).map(|n| format!("{}.{}.0.0/17", n / 40, n % 40 * 6)).collect();
    let calls = [
        ("3 subnets", "IN_SUBNET(x, '10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16')"),
        ("10000 subnets", &format!("IN_SUBNET(x, {many:?})")),
    ];
    measure(c, "address", |rng| std::net::Ipv4Addr::from(rng.u32(..)).to_string(), &calls);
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

criterion_group! {
    name = benches;
    config = Criterion::default()
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(400))
        .nresamples(2000);
    targets = addresses, hosts, patterns
}
criterion_main!(benches);
