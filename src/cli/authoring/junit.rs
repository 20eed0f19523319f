//! Test results as JUnit XML, which CI systems show.

use sidereal::authoring::TestResult;
use sidereal::printable;

use super::test::plain_result;

/// A suite for each sensor.
pub fn report(results: &[TestResult]) -> String {
    let mut lines = vec![
        r#"<?xml version="1.0" encoding="UTF-8"?>"#.to_owned(),
        format!("<testsuites {}>", counts("sidereal", results)),
    ];
    for suite in results.chunk_by(|one, next| one.sensor == next.sensor) {
        lines.push(format!("  <testsuite {}>", counts(&suite[0].sensor, suite)));
        lines.extend(suite.iter().map(case));
        lines.push("  </testsuite>".to_owned());
    }
    lines.push("</testsuites>\n".to_owned());
    lines.join("\n")
}

fn counts(name: &str, results: &[TestResult]) -> String {
    let failures = results.iter().filter(|result| !result.failures.is_empty()).count();
    format!(r#"name="{}" tests="{}" failures="{failures}""#, escaped(name), results.len())
}

fn case(result: &TestResult) -> String {
    let details = || plain_result(result).lines().map(escaped).collect::<Vec<_>>().join("\n");
    let content = match result.failures.first() {
        Some(first) => {
            let message = escaped(&format!("expect {}", first.expect.span.text()));
            format!(r#"<failure message="{message}">{}</failure>"#, details())
        }
        None if result.errors.is_empty() => String::new(),
        None => format!("<system-out>{}</system-out>", details()),
    };
    format!(
        r#"    <testcase classname="{}" name="{}" file="{}" line="{}">{content}</testcase>"#,
        escaped(&result.sensor),
        escaped(&result.name),
        escaped(&result.place.file),
        result.place.line,
    )
}

/// XML cannot hold control characters, or the last two of the basic plane, even as references.
fn escaped(text: &str) -> String {
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
