//! A list where one value was expected hides nothing.

use serde_json::{Value, json};

use crate::builtins::evaluate;

#[track_caller]
pub fn check(event: &Value, cases: &[(&str, Value)]) {
    for (source, want) in cases {
        assert_eq!(evaluate(source, &event.to_string()).as_ref(), Ok(want), "{source}");
    }
}

#[test]
fn a_path_goes_through_lists() {
    let answers = json!([
        {"data": "a", "geo": {"city": "X"}, "ports": [1, 2]},
        "stray",
        {"data": null},
        {"data": "b", "geo.city": "Y", "ports": [3]},
    ]);
    let cases = [
        ("dns.answers.data", json!(["a", "b"])),
        ("dns.answers.geo.city", json!(["X", "Y"])),
        ("dns.answers.ports", json!([1, 2, 3])),
        ("[dns.answers.absent, dns.answers.9.data, dns.absent]", json!([null, null, null])),
        (
            "[dns.answers.3.data, dns.answers[3].data, dns.answers[-1].geo.city]",
            json!(["b", "b", "Y"]),
        ),
        (
            "[dns.answers.0.ports.1, dns.answers[0].ports[1], dns.answers.data[1]]",
            json!([2, 2, "b"]),
        ),
        ("MAP([dns.answers], list -> list.data)", json!([["a", "b"]])),
        ("[{'a': [{'b': 1}]}, {'a': [{'b': 2}]}].a.b", json!([1, 2])),
    ];
    check(&json!({"dns": {"answers": answers}}), &cases);
    check(&json!({"dns.answers": answers}), &cases);
    let flat = json!({"a": [{"b": 1, "c": 2}], "a.b": 3});
    check(&flat, &[("[a.b, a.c]", json!([3, [2]]))]);
}

#[test]
fn a_test_of_text_or_of_an_address_holds_if_it_does_for_any_item() {
    for (test, hit) in [
        ("STARTS_WITH(x, 'sql')", "sqlmap"),
        ("ENDS_WITH(x, [suffix])", "a.exe"),
        ("CONTAINS_ANY(x, ['jndi'])", "${jndi:a}"),
        ("REGEXP_MATCH(x, 'a+')", "aa"),
        ("REGEXP_SEARCH(x, '(?=jn)j')", "${jndi:a}"),
        ("WILDCARD_MATCH(x, '*.EXE')", "a.exe"),
        ("ENDS_WITH(TO_LOWER(x), '.exe')", "A.EXE"),
        ("STARTS_WITH(TO_UPPER(TRIM(x)), 'SQL')", " sqlmap"),
        ("IS_DATE(x, 'yyyy-MM-dd')", "2024-03-01"),
        ("IS_ENCODING(x, 'HEX')", "beef"),
        ("IN_SUBNET(x, '10.0.0.0/8')", "10.0.0.1"),
        ("IS_PRIVATE_IP(x)", "10.0.0.1:80"),
        ("IS_IP(x)", "::1"),
        ("IS_DOMAIN(x)", "example.com"),
        ("IS_EMAIL(x)", "a@example.com"),
        ("IS_URL(x)", "http://example.com/"),
    ] {
        for (x, holds) in [
            (json!(hit), true),
            (json!([hit, "curl"]), true),
            (json!(["curl", null, 7, {"fails": 1}, [hit]]), true),
            (json!(["curl", null]), false),
            (json!([]), false),
        ] {
            check(&json!({"x": x, "suffix": ".exe"}), &[(test, json!(holds))]);
        }
    }
}

#[test]
fn a_change_of_case_or_spacing_applies_to_each_item() {
    check(
        &json!({"x": [" Ab", null, 7, ["É"]]}),
        &[
            ("TO_LOWER(x)", json!([" ab", null, "7", ["é"]])),
            ("TO_UPPER(TRIM(x))", json!(["AB", null, "7", ["É"]])),
            ("'ab' in TO_LOWER(TRIM(x))", json!(true)),
            ("TO_LOWER(TO_STRING(x))", json!(r#"[" ab",null,7,["é"]]"#)),
        ],
    );
}

#[test]
fn an_item_that_cannot_be_tested_is_never_taken_for_a_miss() {
    let error = evaluate("STARTS_WITH(x, 'a')", r#"{"x": [{}, "b"]}"#).unwrap_err();
    assert!(error.contains("expected text"), "{error}");
}

#[test]
fn two_long_lists_use_up_the_budget_and_not_the_time() {
    let event = json!({"x": vec!["a"; 100_000], "y": vec![Value::Null; 100_000]});
    let error = evaluate("CONTAINS_ANY(x, y)", &event.to_string()).unwrap_err();
    assert!(error.contains("budget"), "{error}");
}

#[test]
fn a_look_up_tries_each_item() {
    check(
        &json!({"ips": ["fe80::1", "-", "192.0.2.7", "2001:db8::1"], "agents": ["curl/8", "x"]}),
        &[
            ("GEOIP(ips).country_iso_code", json!("NL")),
            ("GEOIP(['fe80::1'])", json!(null)),
            ("ASN_GET(ips).autonomous_system_number", json!(64496)),
            ("USER_AGENT_PARSE(agents).name", json!("curl")),
        ],
    );
}
