//! An event cannot choose a sensor that would overlook it.

use serde_json::{Value, json};

use crate::common::{Done, Scratch, json_lines, project};

/// The names of the rules that fired on each event.
pub fn fired(done: &Done) -> Vec<Vec<String>> {
    let names = |event: &Value| {
        let name = |n| Some(event[format!("threat.triage.rules.{n}.name")].as_str()?.to_owned());
        (0..).map_while(name).collect()
    };
    done.events().iter().filter(|event| event.get("window_start").is_none()).map(names).collect()
}

/// Runs events with the sample database.
pub fn run(scratch: &Scratch, options: &[&str], events: &[Value]) -> Done {
    let database = project("rules/samples/city.mmdb");
    let arguments = [&["run", "--geoip", database.to_str().unwrap()], options].concat();
    scratch.pipe(&arguments, json_lines(events)).succeeds()
}

pub fn with(mut event: Value, more: Value) -> Value {
    event.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    event
}

#[test]
fn source_type_loses_only_to_a_when_that_holds_where_its_own_does_not() {
    let scratch = Scratch::new();
    for (name, when) in [("a", "when a"), ("b", "when 1 / COALESCE(b, 2) == 1"), ("c", "")] {
        let rules = format!("sensor {name} {when}\nenrich {{ by := '{name}' }}");
        scratch.write(&format!("rules/{name}.stellar"), rules);
    }
    let (events, takers): (Vec<_>, Vec<_>) = [
        (json!({"source.type": "b", "a": true}), "a"),
        (json!({"source.type": "b", "a": true, "b": 0}), "a"),
        (json!({"source.type": "b", "a": true, "b": 1}), "b"),
        (json!({"source.type": "b"}), "b"),
        (json!({"source.type": "c", "a": true}), "c"),
    ]
    .into_iter()
    .unzip();
    let results = run(&scratch, &["--rules", "rules"], &events).events();
    assert_eq!(Vec::from_iter(results.iter().map(|it| it["by"].as_str().unwrap())), takers);
}

#[test]
fn no_stray_field_takes_an_event_from_the_zeek_log_that_it_names() {
    let attack = json!({
        "_path": "http", "id.orig_h": "203.0.113.9", "id.resp_h": "198.51.100.9", "uri": "/${jndi:a}",
    });
    let events = [
        json!({"source.type": "cloudtrail"}),
        json!({"source.type": "zeek_dns", "query": "x"}),
        json!({"conn_state": "SF"}),
        json!({"eventSource": "s", "eventName": "n"}),
        json!({"@timestamp": "2026-01-01T00:00:00Z", "source.ip": "203.0.113.9"}),
        json!({"ip_src_addr": "203.0.113.9"}),
        json!({"event_type": "x", "src_ip": "203.0.113.9"}),
        json!({"DestinationIp": "203.0.113.9", "Image": "a"}),
    ]
    .map(|stray| with(attack.clone(), stray));
    assert_eq!(fired(&run(&Scratch::new(), &[], &events)), [["Log4Shell attempt"]; 8]);
}

#[test]
fn a_second_value_hides_nothing_from_the_packaged_rules() {
    let scratch = Scratch::new();
    scratch.pipe(&["table", "load", "threat", "-"], "http://bad.example/a\n").succeeds();
    let tunnel =
        "mzxw6ytboi2dkmrqgezdgnbvgy3tqojqmfrggzdfmztwq2lknnwg23tpobyxe43.".repeat(2) + "test";
    let base = json!({"@timestamp": "2026-01-01T00:00:00Z", "source.ip": "203.0.113.9"});
    for (fields, rule) in [
        (json!({"user_agent.original": ["curl", "${jndi:ldap://a}"]}), "Log4Shell attempt"),
        (json!({"user_agent.original": ["curl", "sqlmap/1.7"]}), "Attack tool"),
        (json!({"url.original": ["/", "/../../../etc"]}), "Path traversal"),
        (
            json!({"url.path": ["/", "/a"], "url.domain": ["x", "bad.example"]}),
            "Request for a listed URL",
        ),
        (json!({"dns.question": [{"name": "a.Onion"}, {"name": "b"}]}), "Query for a Tor address"),
        (json!({"dns.question.name": ["a", tunnel]}), "Data encoded in a DNS name"),
    ] {
        let done = run(&scratch, &[], &[with(base.clone(), fields)]);
        assert_eq!(fired(&done), [[rule]], "{}", done.stdout);
        assert!(!done.stdout.contains("sidereal.errors"), "{}", done.stdout);
    }
}

#[test]
fn skipping_sensors_by_their_fields_changes_no_choice() {
    let whens = [
        "exists(a.b) and 1 / n == 1",
        "exists(LIMIT) and c == 1",
        "c == 'x' or d in [1, 2]",
        "d in [null, 3] and exists(e)",
        "exists(f) or exists(g) or 1 / n == 1 and exists(h)",
        "exists(e) or exists(a)",
    ];
    let events = [
        json!({"a": [{"b": 1}], "n": 1}),
        json!({"a.b": 1, "n": 0, "g": 1}),
        json!({"c": 1}),
        json!({"c": "x", "f": 1}),
        json!({"d": "2"}),
        json!({"e": 1}),
        json!({"e": 1, "d": 4, "n": 2}),
        json!({"f": null, "n": 2}),
        json!({"a": {}, "n": 2}),
        json!({"i": 1}),
    ];
    // A condition that starts with `true` tells nothing of its fields. The last sensors have no bit.
    let outputs = ["", "true and "].map(|start| {
        let scratch = Scratch::new();
        let fillers = (0..70).map(|n| format!("exists(filler{n})")).chain(["exists(i)".to_owned()]);
        for (n, when) in whens.map(str::to_owned).into_iter().chain(fillers).enumerate() {
            let rules = format!(
                "sensor s{n} when {start}({when})\nconst LIMIT := 1\nenrich {{ by := {n} }}"
            );
            scratch.write(&format!("rules/{n:02}.stellar"), rules);
        }
        run(&scratch, &["--rules", "rules"], &events).events()
    });
    assert_eq!(outputs[0], outputs[1]);
    let takers: Value = outputs[0].iter().map(|event| event["by"].clone()).collect();
    assert_eq!(takers, json!([0, 4, 1, 2, 2, 3, 5, null, 5, 76]));
}
