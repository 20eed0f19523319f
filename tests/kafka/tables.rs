//! Tables that reach the workers through the brokers.

use std::collections::HashMap;

use rdkafka::Message;
use serde_json::{Value, json};

use crate::client::{Reader, wait_until};
use crate::rig::{Rig, json_of};

const RULES: &str = "
sensor test when true
enrich {
  first := INDICATOR('threat', 'first.example')
  last := INDICATOR('threat', 'last.example')
}
";

/// With enough noise between its first and last rows, it takes several records.
fn load(rig: &Rig, feed: &str, version: u32, rows: usize) {
    let mut random = fastrand::Rng::with_seed(version.into());
    let noise: String = (0..rows).map(|_| format!("{:x}.example,x\n", random.u128(..))).collect();
    let text =
        format!("indicator,version\nfirst.example,v{version}\n{noise}last.example,v{version}\n");
    rig.scratch.write("feed.csv", text);
    let done = rig.run(&format!("table load threat feed.csv --feed {feed} --ttl 1d")).succeeds();
    assert!(done.stdout.contains(&format!("loaded {} rows", rows + 2)), "{done:?}");
}

/// What an event now finds for the first and the last row.
fn versions(rig: &Rig, out: &Reader) -> [Value; 2] {
    rig.send(1, [json!({})]);
    let event = json_of(&out.next());
    ["first.version", "last.version"].map(|field| event[field].clone())
}

#[test]
fn a_load_is_there_before_the_first_event_and_is_replaced_whole() {
    let rig = Rig::new(RULES, 1);
    load(&rig, "a", 1, 60_000);
    let _worker = rig.start("");
    let out = rig.reader("out");
    assert_eq!(versions(&rig, &out), ["v1", "v1"]);

    load(&rig, "a", 2, 60_000);
    wait_until("the new load", || {
        let [first, last] = versions(&rig, &out);
        assert!(first == last && first.is_string(), "{first} and {last}");
        first == "v2"
    });
    let mut pieces = HashMap::new();
    for record in rig.reader("tables").all().iter().filter(|record| record.partition() == 1) {
        pieces.insert(record.key().unwrap().to_vec(), record.payload().is_some());
    }
    let kept = pieces.values().filter(|is_kept| **is_kept).count();
    assert!(
        kept > 1 && pieces.len() == 2 * kept,
        "the first load's pieces are deleted: {pieces:?}"
    );

    rig.scratch.write("empty.csv", "indicator,version\n");
    rig.run("table load threat empty.csv --feed a").fails(1, "no rows");
    assert!(rig.run("table get threat last.example").succeeds().stdout.contains("v2"));
}

#[test]
fn a_bad_download_is_not_published() {
    let rig = Rig::new(RULES, 1);
    let load = |file: &str, contents: &str, options: &str| {
        rig.scratch.write(file, contents);
        rig.run(format!("table load threat {file} {options}").trim())
    };
    let hosts = |count| (0..count).map(|n| format!("h{n}.example\n")).collect::<String>();
    load("f", &hosts(100), "").succeeds();
    load("f", &hosts(24), "").fails(1, "from 100 rows to 24");
    load("f", "no healthy upstream", "").fails(1, "text that has none");
    load("f", &(hosts(100) + "203.0.113.0/2"), "").fails(1, "it lists 192.0.0.0/2");
    load("other/f", &hosts(99), "").fails(1, "another file");
    rig.run("table get threat h99.example").succeeds();

    let list = "address=/h0.example/a.example/\nserver=/ok.a.example/#\n";
    assert!(load("f", list, "--force").succeeds().stdout.contains("1 added, 99 removed"));
    rig.run("table get threat www.a.example").succeeds();
    rig.run("table get threat ok.a.example").fails(1, "");
    rig.run("table ignore threat http://a.example/x").succeeds();
    rig.run("table get threat https://a.example/x").fails(1, "");
    rig.run("table ignore threat https://a.example/x/ --undo").succeeds();
    rig.run("table get threat http://a.example/x").succeeds();
}

#[test]
fn ignoring_and_dropping_reach_workers_that_run_and_workers_that_were_away() {
    let rig = Rig::new(RULES, 1);
    load(&rig, "a", 1, 1);
    load(&rig, "b", 2, 1);
    let worker = rig.start("--store kept");
    let out = rig.reader("out");
    assert_eq!(versions(&rig, &out), ["v2", "v2"]);
    rig.run("table ignore threat FIRST.example.").succeeds();
    wait_until("the ignored key", || versions(&rig, &out) == [json!(null), json!("v2")]);
    worker.stop();

    assert!(rig.run("table ignore threat first.example --undo").stdout.contains("no longer"));
    rig.run("table drop threat --feed b").succeeds();
    rig.run("table drop threat --feed b").fails(1, "no feed `b`");
    rig.run("table ignore thread key").fails(1, "no table `thread`");
    let worker = rig.start("--store kept");
    assert_eq!(versions(&rig, &out), ["v1", "v1"]);
    assert!(!worker.log().contains("mirrored"), "it had these rows already");
    let list = |done: crate::common::Done| done.succeeds().events()[0]["tables"].clone();
    let kept = || list(rig.scratch.run(&["table", "list", "--json", "--store", "kept"]));
    assert_eq!(list(rig.run("table list --json")), kept());
    assert!(kept()[0]["feeds"][0]["expires"].is_string());

    rig.run("table ignore threat last.example").succeeds();
    rig.run("table drop threat").succeeds();
    wait_until("the table to go", || kept() == json!([]));
}
