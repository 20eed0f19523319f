//! Runs the sensor configs in `metron/`.
//!
//! A case has a `config`, table rows as `store`, `events`, and either `want` or a part of the
//! message with which it is `refused`. `sensors.jsonl` was recorded from Apache Metron's enrichment
//! stage (commit 1252573) and put in Sidereal's output form. In `defects.jsonl`, `why` says how
//! Metron goes wrong. There and in `forms.jsonl`, `want` is model-labelled.

#[allow(dead_code, reason = "only its writer is needed")]
#[path = "../../examples/sample_geoip.rs"]
mod sample_geoip;

use std::fs;

use serde_json::{Value, json};

use crate::common::{Scratch, project};

#[test]
fn configs_give_what_metron_gave() {
    run_cases("sensors.jsonl");
}

#[test]
fn metrons_defects_are_corrected() {
    run_cases("defects.jsonl");
}

#[test]
fn forms_work_together() {
    run_cases("forms.jsonl");
}

fn run_cases(file: &str) {
    let cases = fs::read_to_string(project("tests/language/metron").join(file)).unwrap();
    assert!(!cases.is_empty());
    let failures: Vec<_> =
        cases.lines().filter_map(|line| failure(&serde_json::from_str(line).unwrap())).collect();
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
}

fn failure(case: &Value) -> Option<String> {
    let scratch = Scratch::new();
    scratch.write("demo.json", case["config"].to_string());
    load_tables(&scratch, case["store"].as_array().unwrap());
    let mut arguments = vec!["run", "--rules", "demo.json", "--sensor", "demo"];
    if let Some(name) = case["geoip"].as_str() {
        scratch.write(name, database(name));
        arguments.extend(["--geoip", name]);
    }
    let events = case["events"].as_array().unwrap().iter().map(|event| format!("{event}\n"));
    let done = scratch.pipe(&arguments, events.collect::<String>());
    let passed = match case["refused"].as_str() {
        Some(message) => {
            done.code == 2 && done.stderr.contains(message) && done.stderr.contains("demo.json:1:")
        }
        None => {
            done.code == 0 && case["want"] == Value::from_iter(done.events().into_iter().map(terse))
        }
    };
    let Value::String(id) = &case["id"] else { panic!("a case has no id") };
    (!passed).then(|| format!("{id}: wanted {}\n{}{}", case["want"], done.stdout, done.stderr))
}

/// The cases say what failed, but not in which words.
fn terse(mut event: Value) -> Value {
    for error in
        event.get_mut("sidereal.errors").and_then(Value::as_array_mut).into_iter().flatten()
    {
        error.as_object_mut().unwrap().remove("message").unwrap();
    }
    event
}

fn load_tables(scratch: &Scratch, rows: &[Value]) {
    let mut tables = json!({});
    for row in rows {
        let [table, key] = ["type", "indicator"].map(|part| row[part].as_str().unwrap());
        tables[table][key] = row["value"].clone();
    }
    for (name, rows) in tables.as_object().unwrap() {
        scratch.write("rows.json", rows.to_string());
        scratch.run(&["table", "load", name, "rows.json"]).succeeds();
    }
}

/// Stands in for the test database of MaxMind's with which the cases were recorded.
fn database(name: &str) -> Vec<u8> {
    if name.contains("ASN") {
        let owner = json!({
            "autonomous_system_number": 1221,
            "autonomous_system_organization": "Telstra Pty Ltd",
        });
        return sample_geoip::database("GeoLite2-ASN", 24, &[("1.128.0.0/11", owner)]);
    }
    let place = |country: &str, latitude: f64, longitude: f64| {
        let location = json!({"latitude": latitude, "longitude": longitude});
        json!({"country": {"iso_code": country}, "location": location})
    };
    let city = |mut place: Value, id: u32, name: &str| {
        place["city"] = json!({"geoname_id": id, "names": {"en": name}});
        place
    };
    let mut boxford = city(place("GB", 51.75, -1.25), 2_655_045, "Boxford");
    boxford["postal"]["code"] = "OX1".into();
    let mut milton = city(place("US", 47.2513, -122.3149), 5_803_556, "Milton");
    milton["postal"]["code"] = "98354".into();
    milton["location"]["metro_code"] = 819.into();
    let places = [
        ("2.125.160.216/29", boxford),
        ("216.160.83.56/29", milton),
        ("175.16.199.0/24", city(place("CN", 43.88, 125.3228), 2_038_180, "Changchun")),
        ("2001:218::/32", place("JP", 35.5, 139.5)),
    ];
    sample_geoip::database("GeoLite2-City", 24, &places)
}
