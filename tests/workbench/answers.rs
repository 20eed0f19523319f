//! What the workbench says is what the commands say.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use sidereal::authoring::workbench::{Corpus, Refusal, Run};
use sidereal::pipeline::formats::Events;

use crate::common::{Scratch, gzip, project};
use crate::server::{EVENTS, RULES, Server};

/// The packaged sensors on the samples, with their threat table and an empty folder for rules.
fn packaged() -> Server {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("rules")).unwrap();
    let feed = project("rules/samples/threats.csv");
    scratch.run(&["table", "load", "threat", feed.to_str().unwrap()]).succeeds();
    Server::start(scratch, &["--rules", "rules"])
}

fn drafts(addition: &Value) -> Value {
    json!({addition["file"].as_str().unwrap(): addition["text"]})
}

fn effect(server: &Server, drafts: &Value) -> [u64; 3] {
    let preview = server.ask("preview", json!({"drafts": drafts}));
    let effect = &preview["result"]["effect"];
    ["gained", "lost", "rescored"]
        .map(|kind| effect[kind]["count"].as_u64().unwrap_or_else(|| panic!("{preview}")))
}

fn alerts(server: &Server, mut query: Value) -> Vec<Value> {
    query["by"] = query.get("by").cloned().unwrap_or("none".into());
    server.ask("alerts", query)["rows"].as_array().unwrap().clone()
}

#[test]
fn the_alerts_are_those_of_run_for_events_in_any_order() {
    let scratch = Scratch::new();
    let tracker =
        "track burst {\n per user\n window 1m\n n := COUNT()\n emit when n >= 3\n score n\n}";
    scratch.write("web.stellar", format!("{RULES}{tracker}"));
    let mut random = fastrand::Rng::with_seed(22);
    let padding = "x".repeat(200);
    let events = (0..3000).map(|_| {
        let (ts, user) = (1_800_000_000 + random.u32(..9000), random.u8(..20));
        format!(
            "{}\n",
            json!({"ts": ts, "user": user, "bytes": random.u8(..104), "padding": padding})
        )
    });
    scratch.write("events.jsonl", String::from_iter(events));
    let run = scratch.run(&["run", "--rules", "web.stellar", "events.jsonl"]).succeeds().events();
    let mut expected = Vec::from_iter(
        run.into_iter().filter(|it| it["is_alert"] == true).map(|it| it.to_string()),
    );

    let server = Server::start(scratch, &["--rules", "web.stellar", "--events", "events.jsonl"]);
    let shown = alerts(&server, json!({})).into_iter().map(|row| {
        let detail = server.ask("explain", json!({"subject": row}));
        serde_json::from_str::<Value>(detail["json"].as_str().unwrap()).unwrap().to_string()
    });
    let mut shown = Vec::from_iter(shown);
    shown.sort();
    expected.sort();
    assert!(shown.len() > 100 && shown.iter().any(|alert| alert.contains("burst")));
    assert!(shown == expected);
}

#[test]
fn alerts_are_filtered_grouped_and_counted() {
    let server = Server::with_web_sensor();
    let entities =
        |query| Vec::from_iter(alerts(&server, query).iter().map(|row| row["entity"].clone()));
    assert_eq!(entities(json!({})), ["bob", "cy"]);
    assert_eq!(entities(json!({"filter": "bytes > 500"})), ["cy"]);
    assert_eq!(entities(json!({"to": 1_800_000_120_000_i64})), ["bob"]);
    assert_eq!(entities(json!({"offset": 1})), ["cy"]);
    let found = server.ask("alerts", json!({"by": "rule", "thresholds": [40, 70]}));
    assert_eq!([&found["rows"][0]["count"], &found["rows"][0]["distinct"]], [2, 2]);
    assert_eq!(found["timeline"]["counts"][60], json!([0, 1, 0]));
    assert_eq!(found["scores"], json!([{"lowest": 50.0, "highest": 50.0, "count": 2}]));
    assert_eq!(server.ask("alerts", json!({"filter": "user * 2 > 1"}))["failures"], 2);
    server.post("alerts", json!({"filter": "NOPE(1)"}).to_string()).refuses(422, "`NOPE`");
}

#[test]
fn an_edit_shows_its_effect_and_a_change_on_disk_is_noticed() {
    let server = Server::with_web_sensor();
    let edit = RULES.replace("bytes > 100", "bytes < 500").replace("score 50", "score bytes");
    assert_eq!(effect(&server, &json!({"web.stellar": edit})), [1, 1, 1]);
    assert_eq!(server.read("rules/web.stellar"), RULES);
    server.scratch.write("rules/web.stellar", RULES.replace("100", "1"));
    assert_eq!(server.ask("overview", json!({}))["alerts"], 3);
}

#[test]
fn large_integers_are_sent_as_text() {
    let server = Server::with_web_sensor();
    let drafts = json!({"web.stellar": RULES.replace("bytes > 100", "n > 100")});
    let detail = server.ask("explain", json!({"drafts": drafts, "subject": {"event": 1}}));
    assert_eq!(detail["fields"][3], json!(["n", "9007199254740993"]));
    assert_eq!(detail["fields"][4], json!(["u", "18446744073709551615"]));
    assert_eq!(detail["explanation"]["rules"][0]["when"]["parts"][0]["value"], "9007199254740993");
}

#[test]
fn offsets_count_utf16_units() {
    let server = Server::with_web_sensor();
    let text = "sensor web when '😀' == TO_LOWR(a)";
    let drafts = json!({"web.stellar": text});
    assert_eq!(server.ask("tokens", json!({"text": text}))[3], json!(["function", 24, 31]));
    let problem = &server.ask("preview", json!({"drafts": drafts}))["problems"][0];
    assert_eq!(problem["fix"], json!({"start": 24, "end": 31, "text": "TO_LOWER"}));
    let found =
        server.ask("complete", json!({"drafts": drafts, "file": "web.stellar", "offset": 27}));
    assert_eq!(found["start"], 24);
}

#[test]
fn each_sample_alert_can_be_suppressed_and_its_event_becomes_a_passing_test() {
    let server = packaged();
    let rows = alerts(&server, json!({}));
    assert!(rows.iter().any(|row| row["tracker"].is_string()) && rows.len() > 5);
    for row in &rows {
        let detail = server.ask("explain", json!({"subject": row}));
        let mut fields = detail["fields"].as_array().unwrap().iter();
        let field = &fields.find(|field| field[1].as_str().unwrap().starts_with('"')).unwrap()[0];
        let added = server
            .ask("add/suppression", json!({"subject": row, "name": "a \"b\"", "fields": [field]}));
        let preview = server.ask("preview", json!({"drafts": drafts(&added)}));
        let lost = preview["result"]["effect"]["lost"]["examples"].as_array();
        let is_this = |it: &Value| it["event"] == row["event"] && it["tracker"] == row["tracker"];
        assert!(lost.is_some_and(|lost| lost.iter().any(is_this)), "{added}\n{preview}");

        if row["tracker"].is_null() {
            let name = format!("event {}", row["event"]);
            let added = server.ask("add/test", json!({"subject": row, "name": name}));
            server.save(added["file"].as_str().unwrap(), added["text"].as_str().unwrap()).json();
        }
    }
    let tested = server.scratch.run(&["test", "--rules", "rules"]).succeeds();
    let events = rows.iter().filter(|row| row["tracker"].is_null()).count();
    assert!(tested.stdout.contains(&format!("{events} tests passed")), "{}", tested.stdout);
    server.scratch.run(&["fmt", "--check", "rules"]).succeeds();
}

#[test]
fn a_change_to_a_packaged_item_becomes_an_extension() {
    let server = packaged();
    let file = "packaged:common.stellar";
    let opened = server.ask("file", json!({"name": file}));
    assert!(opened["version"].is_null());
    let mut lines = opened["text"].as_str().unwrap().lines();
    let line = 1 + lines.position(|line| line.starts_with("const HOME")).unwrap();
    let added = server.ask("add/override", json!({"file": file, "line": line}));
    let text = added["text"].as_str().unwrap();
    assert!(text.starts_with("extend all\n\nconst HOME := ["), "{text}");
    assert_eq!(effect(&server, &drafts(&added)), [0, 0, 0]);

    let edited = json!({"local_common.stellar": text.replace("10.0.0.0/8", "10.9.0.0/16")});
    assert_ne!(effect(&server, &edited), [0, 0, 0]);
    let again = server.ask("add/override", json!({"drafts": edited, "file": file, "line": line}));
    assert_eq!(drafts(&again), edited);
}

#[test]
fn logs_take_the_place_of_the_samples_and_can_be_removed() {
    let scratch = Scratch::new();
    scratch.write("web.stellar", RULES);
    let server = Server::start(scratch, &["--rules", "web.stellar"]);
    let overview = || server.ask("overview", json!({}));
    server.post("upload/log?name=empty.log", "").refuses(400, "no events");
    assert_eq!(overview()["are_samples"], true);
    server.post("upload/log?name=a.jsonl.gz", gzip(EVENTS)).json();
    server.post("upload/log?name=b.csv", "user,bytes\ndee,500\n").json();
    server.post("upload/log?name=b.csv", "user,bytes\ndee,500\n").refuses(409, "is loaded");
    assert_eq!(overview()["logs"], json!([["a.jsonl.gz", 3], ["b.csv", 1]]));
    assert_eq!(overview()["alerts"], 3);
    server.ask("remove-log", json!({"name": "a.jsonl.gz"}));
    assert_eq!(overview()["alerts"], 1);
    assert_eq!(server.ask("explain", json!({"subject": {"event": 0}}))["origin"], "b.csv:2");
}

#[test]
fn a_feed_is_loaded_looked_up_and_ignored() {
    let server = Server::with_web_sensor();
    let feed = "indicator,malware\nbad.example,Loader\n";
    server.post("upload/feed?table=t&name=..%2F..%2Ffeed.csv&ttl=1d", feed).json();
    server.post("upload/feed?table=t&name=page.csv", "<html>").refuses(400, "page.csv: it is HTML");
    let tables = server.ask("tables", json!({}));
    let loaded = &tables["tables"][0]["feeds"][0];
    assert_eq!((&loaded["name"], &loaded["rows"]), (&json!("feed.csv"), &json!(1)));
    assert_eq!(
        loaded["expires"].as_i64().unwrap() - loaded["loaded"].as_i64().unwrap(),
        86_400_000
    );

    let look_up = || server.ask("lookup", json!({"table": "t", "key": "www.bad[.]example"}));
    assert!(look_up().as_array().unwrap().contains(&json!(["malware", "\"Loader\""])));
    server.ask("ignore", json!({"table": "t", "key": "bad.example", "ignored": true}));
    assert!(look_up().is_null());
    server.ask("ignore", json!({"table": "t", "key": "bad.example", "ignored": false}));
    server.scratch.run(&["table", "get", "t", "bad.example"]).succeeds();
}

#[test]
fn a_run_stops_soon_after_it_is_cancelled() {
    let scratch = Scratch::new();
    let seen = std::sync::Arc::new(AtomicUsize::new(0));
    let counter = std::sync::Arc::clone(&seen);
    let mut config = scratch.config();
    config.rules = Some(scratch.write("a.stellar", "sensor a when SEEN()"));
    config.functions.push(sidereal::Function::new("SEEN", &[], "", move |_, _| {
        counter.fetch_add(1, Ordering::Relaxed);
        Ok(true.into())
    }));
    let engine = sidereal::Engine::load(&config).unwrap();
    let mut corpus = Corpus::default();
    let log = format!("{}\n", json!({"a": "x".repeat(4000)})).repeat(10_000);
    corpus
        .read(Events::from_reader("log", std::io::Cursor::new(log), None, None), &|| false)
        .unwrap();
    let run = Run::new(&engine, &corpus, &|| seen.load(Ordering::Relaxed) > 0);
    assert!(matches!(run, Err(Refusal::Cancelled)));
    assert!(seen.load(Ordering::Relaxed) < 9000);
}

fn sigma_rule(title: &str, detection: &str) -> String {
    format!(
        "title: {title}\nauthor: Example Team\nlevel: high\nlogsource: {{product: web}}\n\
         detection:\n  selection: {{{detection}}}\n  condition: selection\n"
    )
}

#[test]
fn sigma_rules_that_are_left_out_of_an_edit_never_change_its_effect() {
    let scratch = Scratch::new();
    let suppression = "suppress \"Cy\" {\n  when user == 'cy'\n  covers all\n}\n";
    let rules = format!(
        "{RULES}logsource product web\nconst WHO := 'x'\nenrich {{ role := WHO }}\n{suppression}"
    );
    scratch.write("rules/web.stellar", &rules);
    scratch.write("events.jsonl", EVENTS);
    scratch.write("sigma/ann.yml", sigma_rule("Ann", "user: ann"));
    scratch.write("sigma/cy.yml", sigma_rule("Hidden", "user: cy"));
    scratch.write("sigma/idle.yml", sigma_rule("Idle", "role: admin"));
    let server = Server::start(
        scratch,
        &["--rules", "rules", "--sigma", "sigma", "--events", "events.jsonl"],
    );
    assert_eq!(alerts(&server, json!({}))[0]["author"], "Example Team");

    let unsuppressed = rules.replace(suppression, "");
    for text in [
        rules.replace("> 100", "> 500"),
        unsuppressed.replace("> 100", "> 5000"),
        rules.replace("'x'", "'admin'"),
        rules.replace("role := WHO", "role := 'admin'"),
        rules.replace("product web", "product other"),
        rules.replace("covers all", "covers [\"Idle\"]"),
    ] {
        server.scratch.write("edited/web.stellar", &text);
        let arguments = [
            "backtest",
            "--json",
            "--sigma",
            "sigma",
            "--rules",
            "edited",
            "--against",
            "rules",
            "events.jsonl",
        ];
        let report: Value = serde_json::from_str(&server.scratch.run(&arguments).stdout).unwrap();
        let expected = ["gained", "lost", "rescored"]
            .map(|it| report["against"][it]["count"].as_u64().unwrap());
        assert_ne!(expected, [0, 0, 0], "{text}");
        assert_eq!(effect(&server, &json!({"web.stellar": text})), expected, "{text}");
    }

    // They are still listed, and still fire for an event that is not in the logs.
    let drafts = json!({"web.stellar": rules.replace("> 100", "> 500")});
    let preview = server.ask("preview", json!({"drafts": drafts, "sensor": "web"}));
    let items = preview["result"]["items"].as_array().unwrap();
    let idle = items.iter().find(|item| item["name"] == "Idle").unwrap();
    assert_eq!((&idle["hits"], &idle["level"]), (&json!(0), &json!("high")));
    assert!(server.ask("file", json!({"name": idle["file"]}))["version"].is_null());
    let pasted = json!({"json": r#"{"bytes": 1, "user": "ann"}"#});
    let detail =
        server.ask("explain", json!({"drafts": drafts, "subject": pasted, "rule": "Idle"}));
    let traced = detail["explanation"]["rules"].as_array().unwrap().iter();
    let fates = traced.filter(|it| it["kind"] == "sigma").map(|it| json!([it["name"], it["fate"]]));
    assert_eq!(Vec::from_iter(fates), [json!(["Ann", "fired"]), json!(["Idle", "stopped"])]);
}
