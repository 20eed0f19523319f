//! Which events a rule applies to, and under which names it reads their fields.

use serde_json::json;

use crate::{command, run, scratch_with, titles};

const SENSOR: &str = "sensor test when true
logsource product os category process when id == 1
logsource product OS category process when id in [1, 4688] { Image := COALESCE(NewImage, Image) }
logsource product os service security when id > 4000
";

fn rule(title: &str, logsource: &str) -> String {
    let detection = "{sel: {Image: a}, condition: sel}";
    format!("title: {title}\nlogsource: {{{logsource}}}\ndetection: {detection}\n---\n")
}

#[test]
fn a_rule_applies_once_where_a_line_holds_and_has_all_that_it_gives() {
    let rules = [
        rule("process", "category: Process"),
        rule("security", "product: os, service: security"),
        rule("both", "category: process, service: security"),
    ];
    let events = [
        json!({"id": 1, "Image": "a"}),
        json!({"id": 2, "Image": "a"}),
        json!({"id": 4688, "NewImage": "a"}),
        json!({"id": 4688, "NewImage": "b", "Image": "a"}),
    ];
    let done = run(&scratch_with(SENSOR, &rules.concat()), &events);
    assert_eq!(titles(&done), ["process", "", "process", "security"]);
    assert!(done.stderr.contains("no sensor has the logsource of 1 of the 3 Sigma rules"));
}

#[test]
fn check_counts_the_rules_that_no_line_covers_and_still_passes() {
    let rules = [rule("a", "product: mac"), rule("b", "product: mac"), rule("c", "product: os")];
    let done = command(&scratch_with(SENSOR, &rules.concat()), &["check", "--strict"]).succeeds();
    assert!(done.stdout.contains("     2  product mac\n"), "{}", done.stdout);
    assert!(done.stdout.contains("1 Sigma rule, 0 tests: no problems"), "{}", done.stdout);
}

#[test]
fn an_extension_adds_a_line_whose_names_win() {
    let scratch = scratch_with(SENSOR, &rule("process", "category: process"));
    let line = "logsource product os category process when exists(exe) { Image := exe }";
    scratch.write("rules/site.stellar", format!("extend test\n{line}"));
    let events = [json!({"exe": "a"}), json!({"id": 1, "Image": "a", "exe": "b"})];
    assert_eq!(titles(&run(&scratch, &events)), ["process", ""]);
}

#[test]
fn a_line_that_fails_is_an_error_of_the_event() {
    let scratch = scratch_with(SENSOR, &rule("security", "service: security"));
    let done = run(&scratch, &[json!({"id": "many", "Image": "a"})]);
    assert_eq!(done.events()[0]["sidereal.errors"][0]["at"], "security");
}

#[test]
fn a_mistake_in_a_line_is_found_without_any_sigma_rule() {
    for (line, message) in [
        ("logsource product a when TO_LOWR(x)", "unknown function `TO_LOWR`"),
        ("logsource product a { x := TO_LOWR(x) }", "unknown function `TO_LOWR`"),
        ("logsource product a product b", "this line already has a `product`"),
        ("logsource windows", "write it like `logsource product zeek service dns`"),
        ("logsource product a vendor b", "write it like `logsource product zeek service dns`"),
        ("logsource product a when x = 1", "`==`"),
    ] {
        let scratch = scratch_with(&format!("sensor test when true\n{line}\n"), "");
        scratch.run(&["check", "--rules", "rules"]).fails(1, message);
    }
}

#[test]
fn the_lines_are_formatted() {
    let typed =
        "logsource  product a  category b when  x==1{y:=z}\nlogsource service c{\nd:=e\n}\n";
    let formatted = "logsource product a category b when x == 1 { y := z }\nlogsource service c {\n  d := e\n}\n";
    assert_eq!(sidereal::authoring::format("a.stellar", typed).unwrap(), formatted);
}
