//! Correlations, beyond the recorded cases.

use serde_json::{Value, json};

use crate::common::Scratch;
use crate::{SENSOR, command, fired, rule, run, scratch_with, titles};

fn steps() -> String {
    ["a", "b", "c"].map(|it| rule(it, &format!("{{sel: {{e: {it}}}, condition: sel}}"))).concat()
}

fn correlation(name: &str, body: &str) -> String {
    format!(
        "title: The {name}\nname: {name}\nlevel: high\ncorrelation: {{timespan: 1m, {body}}}\n---\n"
    )
}

/// One event a second for each letter.
fn events(letters: &str) -> Vec<Value> {
    let event =
        |(at, letter)| json!({"timestamp": 1_800_000_000 + at, "e": letter, "u": "kim", "v": at});
    letters.chars().enumerate().map(event).collect()
}

fn reasons(body: &str, letters: &str) -> Vec<String> {
    let scratch = scratch_with(SENSOR, &(steps() + &correlation("top", body)));
    let done = run(&scratch, &events(letters));
    assert!(!done.stderr.contains("warning"), "{}", done.stderr);
    let findings = &done.events()[letters.len()..];
    findings.iter().flat_map(|it| fired(it, "reason")).map(str::to_owned).collect()
}

#[test]
fn each_type_says_what_it_found() {
    for (body, reason) in [
        ("type: event_count, condition: {gte: 3}", "3 events"),
        ("type: value_count, condition: {field: e, gt: 1}", "2 values of e"),
        ("type: value_sum, condition: {field: v, gte: 3}", "sum of v is 3"),
        ("type: temporal", "a and b"),
        ("type: temporal_ordered", "a, then b"),
    ] {
        let found = reasons(&format!("rules: [a, b], group-by: u, {body}"), "aabb");
        assert_eq!(found, [format!("{reason} within 1m, u: kim")]);
    }
}

#[test]
fn a_temporal_condition_may_be_text_or_a_number_in_order() {
    let text = "type: temporal, rules: [a, b, c], condition: a and (b or c)";
    assert_eq!([reasons(text, "ca").len(), reasons(text, "cb").len()], [1, 0]);
    let two = "type: temporal_ordered, rules: [a, b, c], condition: {gte: 2}";
    assert_eq!([reasons(two, "ac").len(), reasons(two, "cba").len()], [1, 0]);
}

#[test]
fn long_names_that_start_alike_are_told_apart() {
    let name = |end| format!("{}_{end}", "long".repeat(20));
    let step = |it| rule(&name(it), &format!("{{sel: {{e: {it}}}, condition: sel}}"));
    let both = format!("type: temporal, rules: [{}, {}]", name("a"), name("b"));
    let rules =
        [step("a"), step("b"), correlation(&name("x"), &both), correlation(&name("y"), &both)];
    let done = run(&scratch_with(SENSOR, &rules.concat()), &events("ab"));
    assert_eq!(titles(&done)[2..], ["x", "y"].map(|it| format!("The {}", name(it))));
}

#[test]
fn named_rules_alert_only_if_a_correlation_generates_them() {
    let count = "type: event_count, condition: {gte: 9}";
    let rules = [
        steps(),
        correlation("quiet", &format!("rules: [a, b], {count}")),
        correlation("loud", &format!("rules: [b], generate: true, {count}")),
    ];
    assert_eq!(
        titles(&run(&scratch_with(SENSOR, &rules.concat()), &events("abc"))),
        ["", "b", "c"]
    );
}

#[test]
fn what_cannot_be_judged_is_refused_with_the_reason() {
    let inner =
        correlation("inner", "type: event_count, rules: [a], group-by: u, condition: {gte: 2}");
    let elsewhere =
        rule("far", "{sel: {e: a}, condition: sel}").replace("product: test", "product: x");
    for (body, message) in [
        ("type: event_count, rules: [a], condition: {lt: 3}", "only by a timer"),
        ("type: event_count, rules: [a], condition: {neq: 3}", "only by a timer"),
        ("type: temporal, rules: [a, b], condition: a and not b", "only by a timer"),
        ("type: event_count, rules: [a], condition: {over: 3}", "`over` is not a comparison"),
        ("type: value_count, rules: [a], condition: {gte: 3}", "has no `field`"),
        ("type: count, rules: [a]", "is not a type of correlation"),
        ("type: temporal, rules: [a, top]", "in a cycle"),
        ("type: temporal, rules: [a, far]", "needs `far`"),
        (
            "type: temporal, rules: [inner, b], group-by: host",
            "the findings of `inner` have no `host`",
        ),
        ("type: temporal, rules: [a, b], group-by: timestamp", "already has a field `timestamp`"),
        ("type: temporal_ordered, rules: [a, b, a, b, a, b, a, b, a]", "2 to 8"),
    ] {
        let rules = [steps(), inner.clone(), elsewhere.clone(), correlation("top", body)];
        let scratch = scratch_with(SENSOR, &rules.concat());
        command(&scratch, &["check"]).fails(1, message);
        assert_eq!(titles(&run(&scratch, &events("c"))), ["c"]);
    }
}

fn two_sensors() -> Scratch {
    let rules = "
title: query
name: query
logsource: {category: dns}
detection: {sel: {query: a.example}, condition: sel}
---
title: request
name: request
logsource: {category: proxy}
detection: {sel: {c-uri: /x}, condition: sel}
---
";
    let top =
        correlation("top", "type: temporal_ordered, rules: [query, request], group-by: [src_ip]");
    let dns = "sensor dns when exists(query)\ntime ts\nlogsource category dns { src_ip := client }";
    let scratch = scratch_with(dns, &(rules.to_owned() + &top));
    let proxy = "logsource category proxy {\n `c-uri` := uri\n src_ip := peer\n}";
    scratch.write("rules/proxy.stellar", format!("sensor proxy when exists(uri)\n{proxy}"));
    scratch
}

fn request() -> Value {
    json!({"timestamp": 1_800_000_009, "uri": "/x", "peer": "10.0.0.5"})
}

fn query() -> Value {
    json!({"ts": 1_800_000_000, "query": "a.example", "client": "10.0.0.5"})
}

#[test]
fn a_correlation_joins_the_events_of_two_sensors_in_any_order() {
    let output = run(&two_sensors(), &[request(), query()]).events();
    assert_eq!(fired(&output[2], "name"), ["The top"]);
    assert_eq!(
        (&output[2]["src_ip"], &output[2]["source.type"]),
        (&json!("10.0.0.5"), &json!("sigma_top"))
    );
}

#[test]
fn its_state_outlasts_a_restart_and_an_edit_of_its_rules() {
    let scratch = two_sensors();
    let run = |event: Value| {
        let arguments = [&["run", "--state", "state"][..], &crate::OPTIONS].concat();
        titles(&scratch.pipe(&arguments, event.to_string()).succeeds())
    };
    assert_eq!(run(query()), [""]);
    let rules = std::fs::read_to_string(scratch.path("sigma/rules.yml")).unwrap();
    scratch.write("sigma/rules.yml", rules.replace("query: a.example", "query: b.example"));
    assert_eq!(run(request()), ["", "The top"]);
}

#[test]
fn its_findings_can_be_suppressed() {
    let scratch = two_sensors();
    let suppression = "suppress 'Lab' {\n when src_ip == '10.0.0.5'\n covers all\n}";
    scratch.write("rules/site.stellar", format!("extend sigma_top\n{suppression}"));
    let output = run(&scratch, &[query(), request()]).events();
    assert_eq!(output[2]["threat.suppressed_by"], json!(["Lab"]));
    assert!(output[2]["is_alert"].is_null());
}
