//! Files as users save them, and rules that cannot be loaded.

use serde_json::json;

use crate::common::utf16;
use crate::{SENSOR, command, rule, run, scratch_with, titles};

fn good() -> String {
    rule("good", "{sel: {f: é}, condition: sel}")
}

#[test]
fn a_bad_rule_is_skipped_with_its_place_and_stops_no_other() {
    let detection = |text| rule("bad", text);
    let entry = |text| rule("bad", &format!("{{sel: {{{text}}}, condition: sel}}"));
    let condition = |text| rule("bad", &format!("{{sel: {{f: a}}, condition: '{text}'}}"));
    for (bad, message) in [
        (entry("f|contain: a"), "did you mean `contains`?"),
        (entry("f|contains|endswith: a"), "`endswith` does not fit"),
        (entry("f|cidr|contains: a"), "do not fit together"),
        (entry("f|i: a"), "`i` does not fit"),
        (entry("f|wide: a"), "UTF-16 needs `base64`"),
        (entry("f|base64: 'a*'"), "a wildcard cannot be encoded"),
        (entry("f|re: '(a'"), "is not a valid pattern"),
        (entry("f|cidr: 10.0.0.0/33"), "expected a subnet"),
        (entry("f|gt: many"), "expected a number"),
        (entry("f|exists: maybe"), "is not true or false"),
        (entry("f|expand: '%Nobody%'"), "the placeholder `%Nobody%` has no value"),
        (entry("f: []"), "this list has no values"),
        (entry("f: {a: b}"), "expected a single value"),
        (entry("f: a, f: b"), "the key `f` is given twice"),
        (entry(""), "this selection is empty"),
        (entry("f|windash|base64: '-a -a -a -a -a -a -a -a -a'"), "limit of 100000"),
        (condition("sel and"), "expected the name of a selection"),
        (condition("(sel"), "expected `)`"),
        (condition("sel sel"), "expected `and` or `or`"),
        (condition("1 of filter*"), "no selection fits `filter*`"),
        (condition("2 of sel*"), "only `1 of` and `all of`"),
        (condition(&"(".repeat(100)), "the limit of 64 levels"),
        (
            detection(&format!(
                "{{{}condition: s1}}",
                String::from_iter((0..1001).map(|it| format!("s{it}: a, ")))
            )),
            "limit of 1000 selections",
        ),
        (detection("{sel: {f: a}}"), "this detection has no `condition`"),
        (detection(&"[".repeat(100)), "limit"),
        (detection("{sel: {f: 'a}"), "invalid YAML"),
        ("Title: bad\n".to_owned(), "this rule has no `title`"),
        ("title: bad\nlevel: severe\n".to_owned(), "`severe` is not a level"),
        ("title: bad\nlogsource: {definition: any}\n".to_owned(), "a logsource needs a product"),
        ("action: global\ntitle: bad\n".to_owned(), "`action` is no longer Sigma"),
    ] {
        let scratch = scratch_with(SENSOR, &good());
        scratch.write("sigma/more/bad.yaml", bad);
        let done = run(&scratch, &[json!({"f": "É"})]);
        assert_eq!(titles(&done), ["good"]);
        for part in ["warning: skipped a Sigma rule", "sigma/more/bad.yaml:", message] {
            assert!(done.stderr.contains(part), "no {part:?} in {}", done.stderr);
        }
        command(&scratch, &["check"]).fails(1, message);
    }
}

#[test]
fn aliases_that_multiply_are_refused() {
    let level = |at: u32| format!("a{at}: &a{at} [{}]\n", format!("*a{}, ", at - 1).repeat(10));
    let bomb = format!("title: bomb\na0: &a0 x\n{}", String::from_iter((1..12).map(level)));
    command(&scratch_with(SENSOR, &bomb), &["check"]).fails(1, "the limit of 1 MiB");
}

#[test]
fn anchors_and_merge_keys_are_followed() {
    let detection = "{_base: &base {f: a, g: b}, sel: {<<: *base, g: c}, condition: sel}";
    let events = [json!({"f": "a", "g": "c"}), json!({"f": "a", "g": "b"}), json!({"g": "c"})];
    assert_eq!(
        titles(&run(&scratch_with(SENSOR, &rule("hit", detection)), &events)),
        ["hit", "", ""]
    );
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let text = format!("# é\n{}", good());
    let utf16 = utf16(&format!("\u{feff}{text}"));
    for bytes in [text.replace('\n', "\r\n").into(), format!("\u{feff}{text}").into_bytes(), utf16]
    {
        let scratch = scratch_with(SENSOR, "");
        scratch.write("sigma/RULE.YML", bytes);
        assert_eq!(titles(&run(&scratch, &[json!({"f": "é"})])), ["good"]);
    }
}

#[test]
fn copies_withdrawn_rules_and_other_yaml_are_passed_over() {
    let scratch = scratch_with(SENSOR, &good());
    scratch.write("sigma/copy.yml", good());
    scratch.write("sigma/old.yml", format!("status: deprecated\n{}", good()));
    scratch.write("sigma/settings.yml", "extends: default\n");
    assert_eq!(titles(&run(&scratch, &[json!({"f": "é"})])), ["good"]);
    command(&scratch, &["check", "--strict", "--sigma", "sigma/rules.yml"]).succeeds();
}

#[test]
fn a_second_rule_with_one_id_is_skipped() {
    let rules =
        format!("id: same\n{}id: same\n{}", good(), rule("other", "{s: {f: é}, condition: s}"));
    let done = run(&scratch_with(SENSOR, &rules), &[json!({"f": "é"})]);
    assert_eq!(titles(&done), ["good"]);
    assert!(done.stderr.contains("another rule has the id `same`"));
}

#[test]
fn a_path_with_no_rule_stops_the_start() {
    let scratch = scratch_with(SENSOR, "extends: default\n");
    command(&scratch, &["run"]).fails(2, "there is no Sigma rule in sigma");
    scratch.run(&["run", "--sigma", "nowhere"]).fails(2, "cannot read nowhere");
}

#[test]
fn the_environment_may_list_the_paths() {
    let scratch = scratch_with(SENSOR, &good());
    scratch.write("more.yml", rule("more", "{sel: {f: é}, condition: sel}"));
    let mut check = scratch.command(&["check", "--rules", "rules"]);
    let said = check.env("SIDEREAL_SIGMA", "sigma:more.yml").output().unwrap().stdout;
    assert!(String::from_utf8(said).unwrap().contains("2 Sigma rules"));
}
