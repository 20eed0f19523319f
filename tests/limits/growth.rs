//! Inputs that are within the limits, and would pass the caps if their cost were quadratic.

use crate::common::Scratch;
use crate::{capped, enriched, joined, run};

#[test]
fn events_of_many_members() {
    const RULES: &str = "enrich {\n a.b := TO_UPPER(x)\n map := {'k0': 1}\n gone := null\n}
        alert 'bad' {\n when x == 'bad'\n score 50\n}";
    let members: [fn(usize) -> String; 5] = [
        |n| format!(r#""\u006b{n}":1"#),
        |n| format!(r#""map.k{n}":1"#),
        |n| format!(r#""threatintels.k{n}":1"#),
        |_| r#""x":"bad","gone":1"#.into(),
        |_| r#""a":{"b":1}"#.into(),
    ];
    let event = |member| format!(r#"{{{},"x":"bad"}}"#, joined(50_000, ",", member));
    let input = members.map(event).join("\n");
    for style in ["", "output nested\n"] {
        let done = run(300, &format!("{style}{RULES}"), &input).succeeds();
        assert_eq!(done.stdout.matches(r#"score":50"#).count(), 2 * members.len());
        assert!(!done.stdout.contains("errors"));
    }
}

#[test]
fn many_statements_that_may_read_the_whole_event() {
    let statements = joined(5_000, "\n", |n| format!("y{n} := x == {n} ? LENGTH(_) : 0"));
    let event = enriched(300, &format!("enrich {{\n{statements}\n}}"), r#"{"x": 4999}"#);
    assert_eq!(event["y4999"], 5_000);
}

#[test]
fn a_long_chain_of_imports() {
    let scratch = Scratch::new();
    for n in 0..2_000 {
        scratch.write(&format!("{n}.stellar"), format!("import '{}.stellar'", n + 1));
    }
    scratch.write("2000.stellar", "const LAST := 7");
    scratch.write("s.stellar", "sensor s when true\nimport '0.stellar'\nenrich { y := LAST }");
    scratch.write("input", "{}");
    let done = capped(&scratch, 300, &["run", "input", "--rules", "s.stellar", "--threads", "1"]);
    assert_eq!(done.succeeds().events()[0]["y"], 7);
}
