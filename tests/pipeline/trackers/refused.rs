//! Trackers that do not load.

use super::{run, with_rules};

fn tracker(clauses: &str) -> String {
    format!("track t {{\n window 1m\n {}\n}}\n", clauses.replace("; ", "\n "))
}

#[test]
fn each_mistake_is_named() {
    let many: String = (0..10).map(|n| format!("d{n} := DISTINCT(x{n}); ")).collect();
    for (clauses, message) in [
        ("per k; n := COUNT(); emit when n > limit", "add `limit := LAST(limit)`"),
        ("per k; total := COUNT(); emit when totl > 1", "did you mean `total`?"),
        ("per k; n := COUNT() + 1; emit when n", "`n` is not an aggregate"),
        ("per k; n := DISTINC(x); emit when n", "did you mean `DISTINCT`?"),
        ("per k; n := COUNT(x); emit when n", "`COUNT` takes no argument"),
        ("per k; n := MAX(x, y); emit when n", "`MAX` takes one argument"),
        ("per k; k := COUNT(); emit when k", "already has a field `k`"),
        ("per source.type; n := COUNT(); emit when n", "already has a field `source.type`"),
        ("per k; is_alert := COUNT(); emit when true", "already has a field `is_alert`"),
        (&format!("per k; {many}emit when d0"), "more than the limit of 900 KB"),
    ] {
        run(&with_rules(&tracker(clauses)), &[], &[]).fails(2, message);
    }
}

#[test]
fn trackers_of_one_name_must_agree_on_what_they_report() {
    let shared = tracker("per k; n := COUNT(); emit when n > LIMIT");
    let scratch = with_rules(&format!("const LIMIT := 5\n{shared}"));
    scratch.write("rules/other.stellar", format!("sensor other\nconst LIMIT := 5\n{shared}"));
    run(&scratch, &[], &[]).succeeds();
    scratch.write("rules/other.stellar", format!("sensor other\nconst LIMIT := 6\n{shared}"));
    run(&scratch, &[], &[])
        .fails(2, "the tracker `t` is not the same in the sensors `main` and `other`");
}

#[test]
fn check_warns_of_a_threshold_that_can_never_be_met() {
    for (condition, warns) in [
        ("d > LIMIT", true),
        ("d >= LIMIT", false),
        ("20000 <= d", true),
        ("n == 0", true),
        ("n < 2", false),
        ("LENGTH(v) > 10", true),
    ] {
        let clauses =
            format!("per k; n := COUNT(); d := DISTINCT(x); v := VALUES(x); emit when {condition}");
        let scratch = with_rules(&format!("const LIMIT := 10_000\n{}", tracker(&clauses)));
        let stderr = scratch.run(&["check", "--rules", "rules"]).stderr;
        assert_eq!(stderr.contains("this threshold can never be met"), warns, "{condition}");
    }
}
