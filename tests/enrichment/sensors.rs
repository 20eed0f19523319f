//! The packaged sensors. Their rules are tested by their own `test` blocks.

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
    let scratch = Scratch::new();
    scratch.run(&["init", "rules"]).succeeds();
    scratch.run(&["check", "--strict", "--rules", "rules"]).succeeds();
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

#[test]
fn no_rule_fails_on_the_samples() {
    for event in run_samples(&with_threats(), &[]).events() {
        assert_eq!(event["sidereal.errors"], Value::Null, "{event}");
    }
}

/// The names of the rules that fire for each record of a log, which is read as users save it.
fn fired(scratch: &Scratch, options: &[&str], log: &str) -> Vec<Vec<String>> {
    scratch.write("log", log);
    let command = ["run", "log", "--geoip", &sample("city.mmdb")];
    let mut events = scratch.run(&[&command, options].concat()).succeeds().events();
    events.retain(|event| event["window.end"].is_null());
    let names = |event: &Value| {
        assert_eq!(event["sidereal.errors"], Value::Null, "{event}");
        let name = |position| event[format!("threat.triage.rules.{position}.name")].as_str();
        (0..).map_while(name).map(str::to_owned).collect()
    };
    events.iter().map(names).collect()
}

#[test]
fn each_text_log_finds_its_sensor() {
    let scratch = with_threats();
    let syslog = "Mar  1 10:00:00 gate";
    let fortigate = "date=2026-03-01 time=10:00:00 srcip=10.0.0.5 dstip=203.0.113.66 action=deny";
    let iis = "#Fields: date time c-ip cs-uri-stem sc-status\n2026-03-01 10:00:00";
    let (to, from) = ("Traffic to a listed address", "Traffic from a listed address");
    for (log, rule) in [
        (fortigate.to_owned(), to),
        (format!("{syslog} {fortigate}"), to),
        (format!("{syslog} CEF:0|A|B|1|2|C|3|src=10.0.0.5 dst=203.0.113.66 act=allow"), to),
        (format!("{syslog} LEEF:1.0|A|B|1|2|src=10.0.0.5\tdst=203.0.113.66\taction=allow"), to),
        (format!("{syslog} kernel: [UFW BLOCK] IN=eth0 SRC=203.0.113.66 DST=10.0.0.5"), from),
        (r#"203.0.113.66 - - [01/Mar/2026:10:00:00 +0000] "GET / HTTP/1.1" 200 5"#.into(), from),
        (format!("{iis} 203.0.113.66 / 200"), from),
        // The client chooses the name, which must not make the line a firewall's.
        (
            format!(
                "{syslog} sshd[7]: Failed password for a dstip=1 from 203.0.113.66 port 5 ssh2"
            ),
            "Client at a listed address",
        ),
    ] {
        assert_eq!(fired(&scratch, &[], &log), [[rule]], "{log}");
    }
}

#[test]
fn a_websocket_does_not_repeat_the_alert_of_its_request() {
    let record = |own: &str| {
        let shared = r#""ts":1,"uid":"C1","id.orig_h":"10.0.0.5","id.orig_p":5,"uri":"/""#;
        format!(r#"{{{shared},"user_agent":"sqlmap"{own}}}"#)
    };
    let log = [r#","trans_depth":1"#, r#","_path":"websocket""#, ""].map(record).join("\n");
    assert_eq!(fired(&Scratch::new(), &[], &log), [vec!["Attack tool"], vec![], vec![]]);
}

#[test]
fn sigma_rules_find_their_logsources_and_fields() {
    let zeek = |fields: Value| {
        let mut record = json!({"ts": 1, "uid": "C1", "id_orig_h": "10.0.0.5"});
        record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        record
    };
    let line = |program: &str, message: &str| json!({"timestamp": 1, "hostname": "web", "appname": program, "message": message});
    let request =
        json!({"id_resp_h": "192.0.2.7", "host": "a.example", "uri": "/b.hta?c", "method": "GET"});
    let audit =
        json!({"CreationTime": 1, "Workload": "Exchange", "Operation": "Add-FederatedDomain"});
    // Each event fires its own rule, and no other.
    let cases = [
        (
            "category: proxy",
            "c-uri: 'http://a.example/b.hta?c', c-uri-extension: hta",
            zeek(request),
        ),
        (
            "category: webserver",
            "cs-uri-stem: /b.hta, cs-uri-query: c, cs-method: GET, sc-status: 200",
            json!({"timestamp": 1, "client": "10.0.0.5", "method": "GET", "uri": "/b.hta?c", "status": 200}),
        ),
        (
            "category: dns",
            "record_type: TXT, answer|contains: IEX",
            json!({
                "timestamp": 1, "event_type": "dns", "src_ip": "10.0.0.5",
                "dns": {"type": "response", "answers": [{"rrtype": "TXT", "rdata": "IEX"}]},
            }),
        ),
        (
            "category: firewall",
            "dst_port: 23, action: accept",
            json!({"timestamp": 1, "srcip": "10.0.0.5", "dstip": "10.0.0.6", "dstport": 23, "action": "close"}),
        ),
        (
            "product: zeek, service: rdp",
            "id.orig_h|cidr: 10.0.0.0/8",
            zeek(json!({"cookie": "kim"})),
        ),
        (
            "product: zeek, service: x509",
            "certificate.serial: 0A",
            json!({"ts": 1, "certificate.serial": "0A"}),
        ),
        (
            "product: linux, service: sudo",
            "USER: '#-1'",
            line("sudo", "kim : PWD=/ ; USER=#-1 ; COMMAND=id"),
        ),
        ("product: linux, service: sshd", "message: odd", line("sshd-session", "odd")),
        ("product: linux", "message: any", line("systemd", "any")),
        (
            "product: aws, service: cloudtrail",
            "eventName: ListBuckets, status: success",
            json!({"eventTime": 1, "eventSource": "s3.amazonaws.com", "eventName": "ListBuckets"}),
        ),
        (
            "product: azure, service: signinlogs",
            "Status: Success, ResultType: 0, DeviceDetail.isCompliant: false",
            json!({
                "createdDateTime": 1, "userPrincipalName": "kim", "status": {"errorCode": 0},
                "deviceDetail": {"isCompliant": false},
            }),
        ),
        (
            "product: azure, service: signinlogs",
            "Status|contains: MFA denied, ClientApp: IMAP",
            json!({
                "TimeGenerated": 1, "UserPrincipalName": "kim", "ResultType": "500121",
                "ClientAppUsed": "IMAP", "Status": r#"{"additionalDetails":"MFA denied"}"#,
            }),
        ),
        (
            "product: m365, service: audit",
            "Operation|contains: domain",
            json!({"AuditData": audit.to_string()}),
        ),
        (
            "product: okta, service: okta",
            "eventType: zone.delete",
            json!({"published": 1, "eventType": "zone.delete"}),
        ),
    ];
    let rules = cases.iter().enumerate().map(|(number, (source, fields, _))| {
        let detection = format!("{{found: {{{fields}}}, condition: found}}");
        format!("title: Rule {number}\nlogsource: {{{source}}}\ndetection: {detection}\n")
    });
    let scratch = Scratch::new();
    scratch.write("rules.yml", Vec::from_iter(rules).join("---\n"));
    let log = cases.each_ref().map(|(.., event)| event.to_string()).join("\n");
    let wanted = Vec::from_iter((0..cases.len()).map(|number| [format!("Rule {number}")]));
    assert_eq!(fired(&scratch, &["--sigma", "rules.yml"], &log), wanted);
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
fn the_manual_lists_every_rule() {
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
}
