//! Sigma rules in a worker.

use serde_json::json;

use crate::rig::{Rig, json_of};

const SIGMA: &str = "
title: Failed logon
name: failed
logsource: {product: test}
detection: {sel: {outcome|startswith: FAIL}, condition: sel}
---
title: Guessing
name: guessing
correlation:
  {type: event_count, rules: [failed], group-by: [user], timespan: 5m, condition: {gte: 6}, generate: true}
";

#[test]
fn a_rule_alerts_and_a_correlation_counts_across_partitions() {
    let rig = Rig::new("sensor test when true\nlogsource product test", 6);
    rig.scratch.write("sigma.yml", SIGMA);
    let event =
        |(at, user)| json!({"timestamp": 1_800_000_000 + at, "user": user, "outcome": "failure"});
    rig.send(6, ["kim"; 6].into_iter().chain(["ana"; 5]).enumerate().map(event));
    let _worker = rig.start("--sigma sigma.yml");
    let findings = rig.all_findings(&["in"], "sigma_guessing");
    assert_eq!(Vec::from_iter(findings.iter().map(|it| &it["user"])), ["kim"]);
    let results = rig.reader("out").all();
    let is_alert = |it: &serde_json::Value| it["threat.triage.rules.0.name"] == "Failed logon";
    assert_eq!(results.iter().map(json_of).filter(is_alert).count(), 11);
}
