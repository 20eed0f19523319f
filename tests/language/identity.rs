//! Ids of rules and trackers, and the entity, time and id of an alert.

use serde_json::{Value, json};

use crate::common::{Done, Scratch, json_lines};

const RULES: &str = r#"
sensor logins when true
time ts
entity TO_LOWER(user)

enrich {
  id := 1
  entity.kind := 'user'
}

alert "Root" {
  id "root-login"
  when user == 'ROOT' or admin
  score 40
}

track guessing {
  id "guess"
  per ip, user
  window 1m
  tries := COUNT()
  emit when tries >= 2
  score 60
}
"#;

fn run(rules: &str, events: &[Value]) -> Done {
    let scratch = Scratch::new();
    scratch.write("r.stellar", rules);
    scratch.write("e.jsonl", json_lines(events));
    scratch.run(&["run", "--rules", "r.stellar", "e.jsonl"])
}

fn guesses() -> [Value; 2] {
    [10, 11].map(|ts| json!({"ts": 1_709_287_200 + ts, "ip": "192.0.2.1", "user": "kim"}))
}

#[test]
fn an_alert_has_an_entity_a_time_and_the_hash_of_its_event() {
    let events = [json!({"ts": 1709287200.25, "user": "ROOT"}), json!({"ts": 1, "user": "kim"})];
    let results = run(RULES, &events).succeeds().events();
    assert_eq!(results[0]["threat.triage.rules.0.id"], "root-login");
    assert_eq!(results[0]["threat.triage.entity"], "root");
    assert_eq!(results[0]["threat.triage.time"], "2024-03-01T10:00:00.25Z");
    // The start of what `sha256sum` gives. Users store these, so it must never change.
    assert_eq!(results[0]["threat.triage.id"], "e7669446ae811ace7affeac97b4ddd1a");
    assert_eq!(results[1], json!({"ts": 1, "user": "kim", "id": 1, "entity.kind": "user"}));

    let again = run(&RULES.replace("score 40", "score 50"), &events).events();
    assert_eq!(again[0]["threat.triage.id"], results[0]["threat.triage.id"]);
    let plain = run(&RULES.replace("entity TO_LOWER(user)", ""), &events).events();
    for key in ["entity", "time", "id"] {
        assert_eq!(plain[0].get(format!("threat.triage.{key}")), None);
    }
}

#[test]
fn a_missing_entity_or_time_is_left_out_and_an_unreadable_time_is_named() {
    let results = run(RULES, &[json!({"admin": true}), json!({"admin": true, "ts": "soon"})]);
    let results = results.events();
    for result in &results {
        assert!(result["threat.triage.id"].is_string());
        assert_eq!(result.get("threat.triage.entity").or(result.get("threat.triage.time")), None);
    }
    assert_eq!(results[0].get("sidereal.errors"), None);
    assert_eq!(results[1]["sidereal.errors"][0]["at"], "threat.triage.time");
}

#[test]
fn a_finding_is_about_its_first_key_or_its_entity() {
    let finding = |rules: &str| run(rules, &guesses()).succeeds().events().remove(2);
    let by_key = finding(RULES);
    assert_eq!(by_key["threat.triage.rules.0.id"], "guess");
    assert_eq!(by_key["threat.triage.entity"], "192.0.2.1");
    assert_eq!(by_key["threat.triage.time"], "2024-03-01T10:00:11Z");
    let by_user = finding(&RULES.replace("score 60", "entity TO_UPPER(user)\nscore 60"));
    assert_eq!(by_user["threat.triage.entity"], "KIM");
    assert_eq!(by_user["threat.triage.id"], by_key["threat.triage.id"]);
    assert_eq!(finding(&RULES.replace("score 60", "")).get("threat.triage.id"), None);
    run(&RULES.replace("score 60", "entity host"), &[]).fails(2, "`host` is neither a `per` field");
}

#[test]
fn adding_an_id_or_an_entity_keeps_the_state_of_a_tracker() {
    let scratch = Scratch::new();
    let versions = [RULES.replace("id \"guess\"", ""), RULES.replace("score 60", "entity user")];
    let lines = versions.iter().zip(guesses()).map(|(rules, event)| {
        scratch.write("r.stellar", rules);
        let arguments = ["run", "--rules", "r.stellar", "--state", "state"];
        scratch.pipe(&arguments, event.to_string()).succeeds().events().len()
    });
    assert_eq!(Vec::from_iter(lines), [1, 2]);
}

#[test]
fn covers_and_fired_take_an_id() {
    let scratch = Scratch::new();
    let more = r#"
        suppress "Console" { when console
          covers ["root-login"] }
        test "by id" {
          given {'user': 'ROOT'}
          expect FIRED("root-login") and FIRED("Root")
          given {'user': 'ROOT', 'console': true}
          expect not FIRED("root-login") and FIRED("Console")
        }"#;
    scratch.write("rules/r.stellar", [RULES, more].concat());
    let site = "extend guessing\nsuppress \"Kim\" {\n when user == 'kim'\n covers [\"guess\"]\n}";
    scratch.write("rules/site.stellar", site);
    scratch.run(&["test", "--rules", "rules"]).succeeds();
    let events = guesses().map(|event| event.to_string()).join("\n");
    let results = scratch.pipe(&["run", "--rules", "rules"], events).succeeds().events();
    assert_eq!(results[2]["threat.suppressed_by"], json!(["Kim"]));
}

#[test]
fn a_repeated_id_is_an_error() {
    for taken in ["root-login", "Root"] {
        let rules = RULES.replace("\"guess\"", &format!("\"{taken}\""));
        run(&rules, &[]).fails(2, &format!("`{taken}` already stands for another rule"));
    }
    run(&RULES.replace("\"guess\"", "\"guessing\""), &[]).succeeds();

    let scratch = Scratch::new();
    scratch.write("rules/a.stellar", RULES);
    scratch.write("rules/b.stellar", RULES.replace("logins", "vpn"));
    scratch.run(&["run", "--rules", "rules"]).succeeds();
    scratch.write("rules/b.stellar", RULES.replace("logins", "vpn").replace("guessing", "other"));
    scratch.run(&["run", "--rules", "rules"]).fails(2, "already the id of the tracker `guessing`");
}
