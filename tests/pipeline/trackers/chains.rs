//! `repeat` and `from`.

use serde_json::{Value, json};

use super::{T0, findings, run, run_file, with_rules};

const MINUTE: i64 = 60_000;

#[test]
fn repeat_emits_once_an_interval_and_at_once_for_a_score_ten_higher() {
    let scratch = with_rules(
        "track t {\n per k\n window 5m\n worst := MAX(x)\n emit when worst > 0\n repeat 1h\n score worst\n}",
    );
    let scores = [(0, 20), (1, 29), (2, 30), (30, 20), (61, 20), (62, 20), (63, 20), (122, 20)];
    let events =
        scores.map(|(minute, x)| json!({"k": 1, "timestamp": T0 + minute * MINUTE, "x": x}));
    for done in [run(&scratch, &[], &events), run_file(&scratch, &[], &events)] {
        let minute = |finding: &Value| (finding["timestamp"].as_i64().unwrap() - T0) / MINUTE;
        assert_eq!(findings(&done).iter().map(minute).collect::<Vec<_>>(), [0, 2, 62, 122]);
    }
}

const CHAIN: &str = "
const LEAST := 2
track wide {
  per host
  window 5m
  targets := DISTINCT(target)
  emit when targets >= 2
  score 30
}
track heavy {
  per host
  window 5m
  sent := SUM(bytes)
  emit when sent > 100
  score 40
}
track several {
  from wide, heavy
  when threat.triage.score > 0
  per host
  window 1h
  kinds := DISTINCT(source.type)
  risk := SUM(threat.triage.score)
  emit when kinds >= LEAST
}
track top {
  from several
  when exists(risk)
  per host
  window 1h
  risk := MAX(risk)
  emit when risk > 0
}";

#[test]
fn a_tracker_takes_the_findings_of_others_as_their_sensors_leave_them() {
    let scratch = with_rules(CHAIN);
    let sensor = "sensor heavy\nsuppress \"Backup\" {\n when host == 'backup'\n covers all\n}";
    scratch.write("rules/heavy.stellar", sensor);
    let events: Vec<_> = (["a", "backup"].into_iter())
        .flat_map(|host| [(20, 1, 500), (0, 1, 0), (1, 2, 0)].map(|it| (host, it)))
        .map(|(host, (minute, target, bytes))| {
            json!({"host": host, "timestamp": T0 + minute * MINUTE, "target": target, "bytes": bytes})
        })
        .collect();
    for done in [run(&scratch, &[], &events), run_file(&scratch, &[], &events)] {
        let chained = findings(&done).into_iter().filter(|finding| finding.get("risk").is_some());
        let brief = |it: Value| json!([it["source.type"], it["host"], it["risk"], it["timestamp"]]);
        let expected = ["several", "top"].map(|name| json!([name, "a", 70.0, T0 + 20 * MINUTE]));
        assert_eq!(chained.map(brief).collect::<Vec<_>>(), expected);
    }
    let report =
        scratch.run(&["backtest", "--rules", "rules", "--json", "log"]).succeeds().events();
    assert_eq!(report[0]["trackers"]["top"]["findings"], 1);
}

#[test]
fn a_cycle_and_an_unknown_source_do_not_load() {
    let changed = |from, to| run(&with_rules(&CHAIN.replace(from, to)), &[], &[]);
    changed("from wide,", "from top,").fails(2, "in a cycle: several from top from several");
    changed("from several", "from top").fails(2, "in a cycle: top from top");
    changed("from several", "from severel").fails(2, "did you mean `several`?");
}

#[test]
fn a_rule_test_feeds_a_tracker_through_two_sensors() {
    let tracker =
        "track both {\n per host\n window 5m\n kinds := DISTINCT(kind)\n emit when kinds == 2\n}";
    let test = "test \"t\" {
  given {'host': 1, 'timestamp': 1} as other
  expect kind == 'other' and FIRED('Seen') and EMITTED('both') == []
  given {'host': 1, 'timestamp': 2}
  expect kind == 'main' and LENGTH(EMITTED('both')) == 1
}";
    let scratch = with_rules(&format!("enrich {{ kind := 'main' }}\n{tracker}\n{test}"));
    let other = "sensor other\nenrich { kind := 'other' }\nalert \"Seen\" { when true }";
    scratch.write("rules/other.stellar", format!("{other}\n{tracker}"));
    scratch.run(&["test", "--rules", "rules"]).succeeds();

    scratch.write("rules/other.stellar", other);
    assert!(
        scratch.run(&["test", "--rules", "rules"]).stdout.contains("LENGTH(EMITTED('both')) → 0")
    );
    scratch.write("rules/other.stellar", "sensor others");
    assert!(
        scratch.run(&["test", "--rules", "rules"]).stderr.contains("there is no sensor `other`")
    );
}
