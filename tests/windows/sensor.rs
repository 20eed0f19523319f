//! The packaged `windows` sensor, beyond what its own tests show.

use serde_json::{Value, json};

use crate::common::{Scratch, project};
use crate::writer::{Chunk, file};

/// The names of the rules that fire for each event.
fn fired(scratch: &Scratch, arguments: &[&str]) -> Vec<Vec<String>> {
    let city = project("rules/samples/city.mmdb");
    let run = ["run", "log", "--geoip", city.to_str().unwrap()];
    let events = scratch.run(&[&run, arguments].concat()).succeeds().events();
    let names = |event: &Value| {
        let name = |n| Some(event[format!("threat.triage.rules.{n}.name")].as_str()?.to_owned());
        (0..).map_while(name).collect()
    };
    events.iter().filter(|event| event.get("sidereal.tracker").is_none()).map(names).collect()
}

#[test]
fn it_still_answers_to_sysmon() {
    let scratch = Scratch::new();
    let connection = json!({
        "Image": r"C:\Windows\System32\mshta.exe", "Initiated": "true", "SourceIp": "127.0.0.1",
        "DestinationIp": "203.0.113.9", "DestinationPort": "4444",
    });
    scratch.write("log", connection.to_string());
    let packaged = "System program calls the internet";
    assert_eq!(fired(&scratch, &[]), [[packaged]]);
    assert_eq!(fired(&scratch, &["--sensor", "sysmon"]), [[packaged]]);

    scratch.write("site.stellar", "extend sysmon\nalert \"Own\" { when dest_port == 4444 }");
    assert_eq!(fired(&scratch, &["--rules", "site.stellar"]), [[packaged, "Own"]]);
    scratch
        .write("log", r#"{"source.type":"sysmon","DestinationIp":"::1","DestinationPort":4444}"#);
    assert_eq!(fired(&scratch, &["--rules", "site.stellar"]), [["Own"]]);
}

#[test]
fn an_extension_adds_a_shape_and_its_events() {
    let scratch = Scratch::new();
    let site = r#"
        extend windows
        shape site {
          when exists(win.id)
          from win.data
          EventID := win.id
        }
        alert "Own" { when EventID == 4688 and ENDS_WITH(CommandLine, '"a"') }
    "#;
    scratch.write("site.stellar", site);
    scratch.write("log", r#"{"win":{"id":4688,"data":{"CommandLine":"\"a\""}}}"#);
    assert_eq!(fired(&scratch, &["--rules", "site.stellar"]), [["Own"]]);
    scratch.write("log", file(&[&Chunk::new(1..=1)], 1, false));
    assert_eq!(fired(&scratch, &["--rules", "site.stellar"]), [["Own"]]);
}

#[test]
fn one_sigma_rule_matches_in_every_shape() {
    let scratch = Scratch::new();
    let rule = "title: Whoami
logsource: {product: windows, category: process_creation}
detection: {program: {Image|endswith: '\\whoami.exe'}, condition: program}";
    scratch.write("rule.yml", rule);
    let log = "Microsoft-Windows-Sysmon/Operational";
    let image = r"C:\Windows\System32\whoami.exe";
    let shapes = |id: u32| {
        let data = json!({"Image": image});
        [
            json!({"EventID": id, "Channel": log, "Provider_Name": "Sysmon", "Image": image}),
            json!({"EventID": id, "Channel": log, "SourceName": "Sysmon", "Image": image}),
            json!({"Event": {"System": {"EventID": id, "Channel": log}, "EventData": data}}),
            json!({"event_id": id, "log_name": log, "event_data": data}),
            json!({"winlog": {"event_id": id.to_string(), "channel": log, "event_data": data}}),
            json!({"winlog": {"event_id": id, "channel": log}, "process": {"executable": image}}),
            json!({"EventID": 4687 + id, "Channel": "security", "NewProcessName": image}),
        ]
    };
    for (id, expected) in [(1, &["Whoami"][..]), (5, &[])] {
        scratch.write("log", shapes(id).map(|event| format!("{event}\n")).concat());
        assert_eq!(fired(&scratch, &["--sigma", "rule.yml"]), [expected; 7]);
    }
}
