//! Changing rules and tables under a running `sidereal run`.

use std::fs;
use std::os::unix::fs::symlink;
use std::time::Duration;

use serde_json::json;

use crate::common::{Live, Scratch, project};

const RELOADED: &str = "reloaded the rules";

fn sensor(body: &str) -> String {
    format!("sensor web when true\n{body}\n")
}

/// Starts a run, and waits until it has loaded its first version.
fn start(scratch: &Scratch) -> Live {
    let mut run = Live::start(scratch.command(&["run", "--rules", "rules", "--threads", "2"]));
    run.ask("{}");
    run
}

#[test]
fn an_edit_takes_effect_and_the_counts_go_on() {
    let scratch = Scratch::new();
    let path = scratch.write("rules/web.stellar", sensor("enrich { v := 1 }"));
    let mut run = start(&scratch);

    // Neither the size nor the time of modification shows this edit.
    let modified = fs::metadata(&path).unwrap().modified().unwrap();
    scratch.write("rules/web.stellar", sensor("enrich { v := 2 }"));
    fs::File::open(&path).unwrap().set_modified(modified).unwrap();
    run.wait_for_message(RELOADED);
    assert_eq!(run.ask("{}"), json!({"v": 2}));

    scratch.write("rules/a.stellar", "sensor first when true\nenrich { v := 3 }");
    run.wait_for_message(RELOADED);
    assert_eq!(run.ask("{}"), json!({"v": 3}));

    scratch.write("rules/a.stellar", "");
    run.wait_for_message("the new rules have no sensor `first`");
    assert_eq!(run.ask("{}"), json!({"v": 2}));
    assert!(run.close().success() && run.stderr.contains("4 events"), "{}", run.stderr);
}

#[test]
fn a_broken_version_is_reported_once_and_may_be_cured_by_a_new_file() {
    let scratch = Scratch::new();
    scratch.write("rules/web.stellar", sensor("enrich { v := 1 }"));
    let mut run = start(&scratch);

    let importing = format!("import \"../lib/v.stellar\"\n{}", sensor("enrich { v := V }"));
    scratch.write("rules/web.stellar", importing);
    run.wait_for_message("previous version stays in force");
    // Long enough for the load to be tried again.
    std::thread::sleep(Duration::from_millis(1500));
    assert_eq!(run.ask("{}"), json!({"v": 1}));

    scratch.write("lib/v.stellar", "const V := 2");
    run.wait_for_message(RELOADED);
    assert_eq!(run.ask("{}"), json!({"v": 2}));
    assert_eq!(run.stderr.matches("stays in force").count(), 1, "{}", run.stderr);
}

#[test]
fn a_swapped_link_changes_rules_and_table_at_once() {
    let scratch = Scratch::new();
    for version in [1, 2] {
        let body = format!(
            "table t from \"t.csv\" key k\nenrich {{\n rule := 'v{version}'\n row := LOOKUP('t', 'a')['v']\n}}"
        );
        scratch.write(&format!("rules/..{version}/web.stellar"), sensor(&body));
        scratch.write(&format!("rules/..{version}/t.csv"), format!("k,v\na,v{version}\n"));
    }
    symlink("..1", scratch.path("rules/..data")).unwrap();
    for name in ["web.stellar", "t.csv"] {
        symlink(format!("..data/{name}"), scratch.path(&format!("rules/{name}"))).unwrap();
    }
    let mut run = start(&scratch);

    symlink("..2", scratch.path("rules/..next")).unwrap();
    fs::rename(scratch.path("rules/..next"), scratch.path("rules/..data")).unwrap();
    let is_new = |_| {
        std::thread::sleep(Duration::from_millis(10));
        let event = run.ask("{}");
        assert_eq!(event["rule"], event["row"]);
        event["rule"] == "v2"
    };
    assert!((0..6000).any(is_new));
}

#[test]
fn file_tables_and_stored_tables_are_followed() {
    let scratch = Scratch::new();
    let body = "table t from \"t.csv\" key k\ntable s optional
        enrich {\n file := LOOKUP('t', 'a')['v']\n stored := LOOKUP('s', 'a')['v']\n}";
    scratch.write("rules/web.stellar", sensor(body));
    scratch.write("rules/t.csv", "k,v\na,old\n");
    let mut run = start(&scratch);

    scratch.write("rules/t.csv", "k,v\na,new\n");
    run.wait_for_message(RELOADED);
    assert_eq!(run.ask("{}"), json!({"file": "new"}));

    scratch.run(&["table", "load", "s", "rules/t.csv", "--key", "k"]).succeeds();
    run.wait_for_message(RELOADED);
    assert_eq!(run.ask("{}"), json!({"file": "new", "stored": "new"}));
}

#[test]
fn the_old_rules_get_current_data_while_the_new_ones_are_broken() {
    const REFRESHED: &str = "gave new data to the previous rules";
    let scratch = Scratch::new();
    let body = "table t from \"t.csv\" key k\ntable s optional\nenrich {
        file := LOOKUP('t', 'a')['v']
        stored := LOOKUP('s', 'a')['v']
        city := GEOIP('192.0.2.7')['city_name']\n}";
    scratch.write("rules/web.stellar", sensor(body));
    scratch.write("rules/t.csv", "k,v\na,old\n");
    scratch.write("geo.mmdb", fs::read(project("rules/samples/asn.mmdb")).unwrap());
    let mut run = Live::start(scratch.command(&["run", "--rules", "rules", "--geoip", "geo.mmdb"]));
    run.ask("{}");

    scratch.write("rules/web.stellar", sensor("enrich {"));
    run.wait_for_message("previous version stays in force");
    scratch.write("geo.mmdb", fs::read(project("rules/samples/city.mmdb")).unwrap());
    run.wait_for_message(REFRESHED);
    scratch.write("rules/t.csv", "k,v\na,new\n");
    run.wait_for_message(REFRESHED);
    assert_eq!(run.ask("{}"), json!({"file": "new", "city": "Utrecht"}));

    // Nor does a broken table or database hold up the store.
    scratch.write("rules/t.csv", "");
    scratch.write("geo.mmdb", "");
    scratch.write("s.csv", "k,v\na,loaded\n");
    scratch.run(&["table", "load", "s", "s.csv", "--key", "k"]).succeeds();
    run.wait_for_message(REFRESHED);
    assert_eq!(run.ask("{}"), json!({"file": "new", "stored": "loaded", "city": "Utrecht"}));
    scratch.run(&["table", "load", "s", "s.csv", "--key", "k", "--ttl", "1s"]).succeeds();
    run.wait_for_message("has expired");
    assert_eq!(run.ask("{}"), json!({"file": "new", "city": "Utrecht"}));
}

#[test]
fn a_table_that_comes_with_broken_rules_waits_for_them() {
    let scratch = Scratch::new();
    let body = "table t from \"t.csv\" key k\nenrich { row := LOOKUP('t', 'a')['v'] }";
    scratch.write("1/web.stellar", sensor(body));
    scratch.write("1/t.csv", "k,v\na,old\n");
    scratch.write("2/web.stellar", sensor("enrich {"));
    scratch.write("2/t.csv", "k,renamed\na,new\n");
    symlink("1", scratch.path("rules")).unwrap();
    let mut run = start(&scratch);

    symlink("2", scratch.path("next")).unwrap();
    fs::rename(scratch.path("next"), scratch.path("rules")).unwrap();
    run.wait_for_message("previous version stays in force");
    // Long enough for the load to be tried again.
    std::thread::sleep(Duration::from_millis(1500));
    assert_eq!(run.ask("{}"), json!({"row": "old"}));
}

#[test]
fn what_has_no_effect_in_a_metron_config_is_told_once() {
    let scratch = Scratch::new();
    let config = |v| json!({"enrichment": {"fieldMap": {"stellar": {"config": ["1 + 1", v]}}}});
    scratch.write("rules/web.json", config("v := 1").to_string());
    let mut run = start(&scratch);
    scratch.write("rules/web.json", config("v := 2").to_string());
    run.wait_for_message(RELOADED);
    assert_eq!(run.stderr.matches("write `name := expression`").count(), 1, "{}", run.stderr);
    let checked =
        scratch.pipe(&["check", "--rules", "rules", "--events", "-"], "{\"source.type\":\"web\"}");
    assert!(checked.succeeds().stdout.ends_with(": 1 warning\n"));
}

#[test]
fn a_geoip_file_may_be_overwritten_in_place() {
    let scratch = Scratch::new();
    let mut database = fs::read(project("rules/samples/city.mmdb")).unwrap();
    scratch.write("rules/web.stellar", sensor("enrich { city := GEOIP(ip)['city_name'] }"));
    scratch.write("geo.mmdb", &database);
    let mut run = Live::start(scratch.command(&["run", "--rules", "rules", "--geoip", "geo.mmdb"]));
    let event = json!({"ip": "192.0.2.7"});
    assert_eq!(run.ask(&event)["city"], "Utrecht");

    scratch.write("geo.mmdb", &database[..database.len() / 2]);
    run.wait_for_message("previous version stays in force");
    assert_eq!(run.ask(&event)["city"], "Utrecht");

    while let Some(name) = memchr::memmem::find(&database, b"Utrecht") {
        database[name..][..7].copy_from_slice(b"Haarlem");
    }
    scratch.write("geo.mmdb", database);
    run.wait_for_message(RELOADED);
    assert_eq!(run.ask(&event)["city"], "Haarlem");
}

#[test]
fn trackers_keep_their_state_and_an_edited_one_is_reset_alone() {
    let rules = |window: &str, limit: u32| {
        let tracker = |name, window| {
            format!(
                "track {name} {{\n per k\n window {window}\n n := COUNT()\n emit when n == {limit}\n}}\n"
            )
        };
        sensor(&(tracker("edited", window) + &tracker("kept", "1h")))
    };
    let scratch = Scratch::new();
    scratch.write("rules/web.stellar", rules("1h", 9));
    let mut run = start(&scratch);
    let event = json!({"k": "a", "timestamp": 1_700_000_000});
    assert_eq!(run.ask(&event), event);

    scratch.write("rules/web.stellar", rules("2h", 2));
    run.wait_for_message("the tracker `edited` was reset");
    for tracker in ["kept", "edited"] {
        assert_eq!(run.ask(&event), event);
        assert_eq!(run.next()["source.type"], tracker);
    }
    assert!(run.close().success() && !run.stderr.contains("`kept` was reset"), "{}", run.stderr);
}
