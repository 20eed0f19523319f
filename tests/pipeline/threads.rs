//! What is read on several threads gives what one thread would.

use serde_json::json;

use crate::common::{Scratch, gzip, json_lines};

const RULES: &str = r#"
sensor s when true
entity host
alert "Seventh" {
  when n % 7 == 0
  score n % 90
  reason FORMAT('number %d', n)
}
alert "Late" {
  when n > 9000 and 1 / (n % 1000) >= 0 and n % 500 == 1
  score 5
}
track busy {
  per host
  window 1h
  newest := LAST(n)
  seen := COUNT()
  emit when seen >= 100
  score 60
}"#;

/// Forty archives of many sizes, of which one is cut short, among a plain file and one that is no log.
fn logs() -> Scratch {
    let scratch = Scratch::new();
    let mut numbers = 0..;
    for file in 0..40 {
        let (count, padding) = if file == 20 { (600, 9000) } else { (file * 20, 200) };
        let event = |n| json!({"timestamp": 1, "host": n % 13, "n": n, "pad": "x".repeat(padding)});
        let text = json_lines(&Vec::from_iter(numbers.by_ref().take(count).map(event)));
        let packed = gzip(&text);
        match file {
            7 => scratch.write("logs/07.json", text + "not JSON\n"),
            30 => scratch.write("logs/30.json.gz", &packed[..packed.len() / 2]),
            35 => scratch.write("logs/35.json.gz", gzip([0, 1, 2, 0])),
            _ => scratch.write(&format!("logs/{file:02}.json.gz"), packed),
        };
    }
    scratch.write("s.stellar", RULES);
    scratch.write("old.stellar", RULES.replace("n % 7", "n % 14").replace("100\n", "200\n"));
    scratch
}

#[test]
fn every_command_gives_the_same_on_any_number_of_threads() {
    let scratch = logs();
    for (command, must_show) in [
        (&["run"][..], r#""newest":"#),
        (&["alerts", "--json"], r#""rule":"busy""#),
        (
            &["backtest", "--json", "--against=old.stellar"],
            "30.json.gz: the gzip archive is truncated",
        ),
    ] {
        let [one, four] = ["--threads=1", "--threads=4"].map(|threads| {
            scratch.run(&[command, &["logs", "--rules=s.stellar", threads]].concat())
        });
        assert!(one.stdout.contains(must_show), "{command:?}: {}", one.stderr);
        assert!(one.stdout == four.stdout, "{command:?}");
        assert_eq!([one.code, four.code], [1; 2]);
    }
}
