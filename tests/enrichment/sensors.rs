//! The packaged sensors. Their rules are tested by their own `test` blocks.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::common::{Done, Scratch, project};

fn sample(name: &str) -> String {
    project("rules/samples").join(name).to_str().unwrap().to_owned()
}

fn run_samples(scratch: &Scratch, options: &[&str]) -> Done {
    let command = ["run", &sample("events.jsonl"), "--geoip", &sample("city.mmdb")];
    scratch.run(&[&command, options].concat()).succeeds()
}

fn with_threats() -> Scratch {
    let scratch = Scratch::new();
    scratch.run(&["table", "load", "threat", &sample("threats.csv")]).succeeds();
    scratch
}

#[test]
fn they_pass_check_and_their_own_tests() {
    let scratch = with_threats();
    scratch.run(&["check", "--strict"]).succeeds();
    scratch.run(&["test"]).succeeds();
}

#[test]
fn the_samples_tell_of_one_intrusion() {
    let done = run_samples(&Scratch::new(), &["--alerts-only"]);
    assert!(done.stderr.contains("0 unmatched"), "{}", done.stderr);
    let brief =
        |alert: &Value| json!([alert["threat.triage.rules.0.name"], alert["threat.triage.score"]]);
    assert_eq!(
        done.events().iter().map(brief).collect::<Value>(),
        json!([
            ["Program fetched from a bare address", 75.0],
            ["Default certificate of an attack tool", 95.0],
            ["Large upload", 60.0],
            ["Logging or detection turned off", 90.0],
            ["Request for a file of secrets", 10.0],
            ["SMB to the internet", 30.0],
            ["port_scan", 60.0],
            ["beacon", 20.0],
            ["password_guessing", 40.0],
            ["guessed_password", 90.0],
            ["host_risk", 100.0],
            ["password_spraying", 55.0],
        ])
    );
}

#[test]
fn with_no_database_the_same_alerts_come_and_the_summary_names_the_cause_once() {
    let scores = |done: &Done| -> Vec<_> {
        done.events().iter().map(|alert| alert["threat.triage.score"].clone()).collect()
    };
    let scratch = Scratch::new();
    let done = scratch.run(&["run", &sample("events.jsonl"), "--alerts-only"]).succeeds();
    assert_eq!(scores(&done), scores(&run_samples(&scratch, &["--alerts-only"])));
    let errors: Vec<_> = done.stderr.lines().filter(|line| line.contains("error")).collect();
    let cause = " more: GEOIP: there is no city database";
    assert!(matches!(errors[..], [only] if only.ends_with(cause)), "{}", done.stderr);
}

#[test]
fn the_environment_may_name_several_databases() {
    let both = format!("{}:{}", sample("city.mmdb"), sample("asn.mmdb"));
    let source = "[GEOIP(ip)['city_name'], ASN_GET(ip, ['autonomous_system_number'])]";
    let scratch = Scratch::new();
    let mut command = scratch.command(&["eval", source, "--event", r#"{"ip": "192.0.2.7"}"#]);
    let output = command.env("SIDEREAL_GEOIP", both).output().unwrap();
    assert_eq!(output.stdout, b"[\"Utrecht\",64496]\n");
}

#[test]
fn the_sample_feed_marks_events_of_several_sensors() {
    let events = run_samples(&with_threats(), &[]).events();
    let keys = events.iter().flat_map(|event| event.as_object().unwrap().keys());
    let marks: Vec<_> = keys
        .filter_map(|key| key.strip_prefix("threatintels.")?.strip_suffix(".malware"))
        .collect();
    assert_eq!(
        marks,
        [
            "listed_destination",
            "listed_url",
            "listed_domain",
            "listed_destination",
            "listed_source"
        ]
    );
}

/// Records the kind of each field as Elasticsearch would, for which dots and nesting are the same.
fn map_fields(path: &str, value: &Value, kinds: &mut BTreeMap<String, &'static str>) {
    let kind = match value {
        Value::Null => return,
        Value::Array(items) => return items.iter().for_each(|item| map_fields(path, item, kinds)),
        Value::Object(fields) => {
            return fields
                .iter()
                .for_each(|(key, value)| map_fields(&format!("{path}.{key}"), value, kinds));
        }
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "text",
    };
    let objects = path.match_indices('.').map(|(dot, _)| (&path[..dot], "object"));
    // It is a date in either spelling, given the mapping in docs/sensors.md.
    for (path, kind) in objects.chain([(path, if path == ".timestamp" { "date" } else { kind })]) {
        assert_eq!(*kinds.entry(path.to_owned()).or_insert(kind), kind, "{path}");
    }
}

#[test]
fn all_output_fits_one_index() {
    let mut kinds = BTreeMap::new();
    for event in run_samples(&with_threats(), &[]).events() {
        assert_eq!(event["sidereal.errors"], Value::Null);
        map_fields("", &event, &mut kinds);
    }
    assert_eq!(
        [kinds[".user_agent"], kinds[".ua"], kinds[".source"]],
        ["text", "object", "object"]
    );
}

#[test]
fn an_ecs_event_keeps_its_own_location_in_any_form() {
    for own in [
        json!({"source": {"geo": {"location": [5.1, 52.0]}}}),
        json!({"source.geo.location": "52,5"}),
    ] {
        let mut event = json!({"@timestamp": "2026-01-01T00:00:00Z", "source.ip": "192.0.2.1"});
        event.as_object_mut().unwrap().extend(own.as_object().unwrap().clone());
        let done =
            Scratch::new().pipe(&["run", "--geoip", &sample("city.mmdb")], event.to_string());
        assert!(done.stderr.contains("0 unmatched"));
        assert_eq!(done.events(), [event]);
    }
}

#[test]
fn the_manual_lists_every_rule_and_its_new_sensor_works() {
    let manual = std::fs::read_to_string(project("docs/sensors.md")).unwrap();
    // Windows has a page of its own.
    let files = sidereal::authoring::packaged_rules().iter();
    let files = files.filter(|(name, _)| !name.starts_with("windows"));
    for line in files.flat_map(|(_, text)| text.lines()) {
        if let Some(("alert" | "triage" | "track", rest)) = line.split_once(' ') {
            let name = rest.trim_matches(['"', ' ', '{']);
            assert!(manual.contains(name), "{name}");
        }
    }

    let scratch = with_threats();
    scratch.run(&["init", "rules"]).succeeds();
    let (sensor, _) = manual.rsplit_once("```stellar").unwrap().1.split_once("```").unwrap();
    scratch.write("rules/gateway.stellar", sensor);
    let event = r#"{"logged_at":1,"fw_action":"allow","src":"10.0.0.5","dst":"203.0.113.66"}"#;
    let done = scratch.pipe(&["run", "--rules", "rules"], event).succeeds();
    assert_eq!(done.events()[0]["threat.triage.score"], 90.0);
}
