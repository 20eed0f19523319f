//! Parsing and compiling: one expression, and rule sets of each format from 20 to 200,000 rules.

use std::fmt::Write;
use std::fs;
use std::time::Duration;

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};
use criterion::{criterion_group, criterion_main};
use fastrand::Rng;
use serde_json::json;
use sidereal::{Config, Engine, Expression};
use tempfile::TempDir;

const REASON: &str = "FORMAT('%s asked %s', ip_src_addr, host)";

/// Signatures of the kinds that large rule sets hold.
fn conditions(count: usize) -> impl Iterator<Item = (usize, String)> {
    let mut rng = Rng::with_seed(1);
    (0..count).map(move |number| {
        let [a, b, c] = [(); 3].map(|()| (0..9).map(|_| rng.lowercase()).collect::<String>());
        let addresses = [(); 3].map(|()| std::net::Ipv4Addr::from(rng.u32(..)).to_string());
        let condition = match number % 16 {
            0 => format!("REGEXP_MATCH(user_agent, '.*(?i){a}[ /_-]v?[0-9]+.*')"),
            1..4 => format!("ENDS_WITH(host, '.{a}.test')"),
            4..7 => format!("ip_dst_addr in {addresses:?} and ip_dst_port == 443"),
            7..10 => format!("method == 'GET' and ('/{a}.php' in uri or '/api/{b}' in uri)"),
            10..13 => format!("host in ['{a}.example', '{b}.example', '{c}.example']"),
            _ => format!("'/{a}/' in TO_LOWER(uri) and status_code == 403"),
        };
        (number, condition)
    })
}

fn stellar_rules(count: usize) -> String {
    conditions(count).fold(String::new(), |mut file, (number, when)| {
        let clauses = format!("  when {when}\n  score 10\n  reason {REASON}");
        writeln!(file, "triage \"Rule {number}\" {{\n{clauses}\n}}").unwrap();
        file
    })
}

fn metron_config(count: usize) -> String {
    let rules = Vec::from_iter(conditions(count).map(|(number, rule)| {
        json!({"name": format!("Rule {number}"), "rule": rule, "score": 10, "reason": REASON})
    }));
    format!("{:#}", json!({"threatIntel": {"triageConfig": {"riskLevelRules": rules}}}))
}

fn rule_sets(c: &mut Criterion) {
    type Generate = fn(usize) -> String;
    let kinds: [(&str, &str, Generate); 3] = [
        // A file that no sensor imports is parsed, and never compiled.
        ("parse stellar", "rules.stellar", stellar_rules),
        ("load stellar", "rules.stellar", |count| format!("sensor web\n{}", stellar_rules(count))),
        ("load json", "rules.json", metron_config),
    ];
    let mut group = c.benchmark_group("rules");
    group.sampling_mode(SamplingMode::Flat).sample_size(10);
    for (kind, file, generate) in kinds {
        for count in [20, 2_000, 20_000, 200_000] {
            let folder = TempDir::new().unwrap();
            let mut config = Config::default();
            fs::write(folder.path().join("empty.stellar"), "sensor empty").unwrap();
            fs::write(folder.path().join(file), generate(count)).unwrap();
            config.rules = Some(folder.path().to_owned());
            group.throughput(Throughput::Elements(count as u64));
            group.bench_function(BenchmarkId::new(kind, count), |b| {
                b.iter(|| Engine::load(&config).unwrap());
            });
        }
    }
}

fn expressions(c: &mut Criterion) {
    let terms = Vec::from_iter((0..10_000).map(|n| format!("port == {n}")));
    let sources = [
        ("short", "proto == 'tcp' and port in [22, 443]".to_owned()),
        ("256 deep", "1 + (".repeat(256) + "x" + &")".repeat(256)),
        ("10000 terms", terms.join(" or ")),
        ("100000 items", format!("port in {:?}", Vec::from_iter(0..100_000))),
        ("100000 open brackets", "(".repeat(100_000)),
    ];
    let mut group = c.benchmark_group("expression");
    let config = Config::default();
    group.sample_size(10);
    for (name, source) in sources {
        group.bench_function(name, |b| b.iter(|| Expression::compile(&source, &config)));
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(500))
        .nresamples(2000);
    targets = expressions, rule_sets
}
criterion_main!(benches);
