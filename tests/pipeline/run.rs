//! `sidereal run`: order, outputs, the summary, and the ways in which a run ends.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::common::{Live, Scratch, signal};
use crate::summary;

const RULES: &str = r#"
sensor web when exists(n)
enrich { double := n * 2 }
alert "Large" {
  when n == 7
  score 50
}
"#;

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("web.stellar", RULES);
    scratch
}

fn arguments<'a>(more: &[&'a str]) -> Vec<&'a str> {
    [&["run", "--rules", "web.stellar"], more].concat()
}

/// Events long enough that a few thousand make many batches.
fn numbered(count: usize) -> String {
    (0..count).map(|n| format!("{{\"n\":{n},\"pad\":\"{:300}\"}}\n", "")).collect()
}

#[test]
fn every_line_comes_out_once_and_in_order_on_any_number_of_threads() {
    let scratch = scratch();
    let mut random = fastrand::Rng::with_seed(2);
    let mut lines: Vec<_> = numbered(6000).lines().map(str::to_owned).collect();
    for line in lines.iter_mut().skip(1).step_by(97) {
        line.truncate(random.usize(1..40));
    }
    let input = lines.join("\n");
    let one = scratch.pipe(&arguments(&["--threads", "1"]), &input).fails(1, "62 rejected");
    assert_eq!(one.events().len(), lines.len());
    for (n, event) in one.events().iter().enumerate() {
        match event.get("raw_message") {
            Some(raw) => assert_eq!(raw.as_str().unwrap().trim(), lines[n].trim()),
            None => assert_eq!(event["double"], n * 2),
        }
    }
    for threads in ["2", "7"] {
        let many = scratch.pipe(&arguments(&["--threads", threads]), &input);
        assert!(many.stdout == one.stdout, "{threads} threads differ");
        many.fails(1, "first rejected: stdin:2: ");
    }
}

#[test]
fn a_line_that_is_no_event_keeps_its_place_or_goes_to_the_rejects() {
    let scratch = scratch();
    scratch.write("in.log", b"{\"n\":1}\n{\"n\": \"\x1b\xff\r\n{\"n\":7}\n");
    let in_place = scratch.run(&arguments(&["in.log"])).fails(1, "1 rejected").events();
    let rejection = json!({
        "source.type": "error",
        "message": in_place[1]["message"].as_str().unwrap(),
        "origin": "in.log:2",
        "raw_message": "{\"n\": \"\u{1b}\u{fffd}",
    });
    assert_eq!((in_place.len(), &in_place[1]), (3, &rejection));

    let apart = scratch.run(&arguments(&["in.log", "--rejects", "bad"])).fails(1, "1 rejected");
    assert_eq!(apart.events(), [in_place[0].clone(), in_place[2].clone()]);
    assert_eq!(fs::read_to_string(scratch.path("bad")).unwrap(), format!("{rejection}\n"));

    let alerts = scratch.run(&arguments(&["in.log", "--alerts-only"]));
    assert_eq!(alerts.events(), in_place[1..]);
}

#[test]
fn the_summary_counts_everything() {
    let input = "{\"n\":7}\n{\"n\":\"x\"}\n{\"n\":\"y\"}\n{\"other\":1}\n[\n";
    let text = scratch().pipe(&arguments(&[]), input);
    text.fails(1, "4 events, 1 alert, 1 unmatched, 1 rejected in ")
        .fails(1, "2 errors in `double` of web: ");

    let summary = summary(&scratch().pipe(&arguments(&["--json"]), input));
    let counts = ["events", "alerts", "unmatched", "rejected"].map(|name| &summary[name]);
    assert_eq!(counts, [4, 1, 1, 1]);
    assert_eq!(summary["errors"][0]["at"], "double");
    assert_eq!(summary["errors"][0]["count"], 2);
}

#[test]
fn a_named_sensor_takes_every_event() {
    let done = scratch().pipe(&arguments(&["--sensor", "web"]), "{}\n").succeeds();
    assert_eq!(done.events(), [json!({"double": 0})]);
    scratch().run(&arguments(&["--sensor", "wbe"])).fails(2, "no sensor named `wbe`");
}

#[test]
fn an_input_that_breaks_off_is_reported_and_the_next_is_read() {
    let scratch = scratch();
    scratch.write("a.gz", b"\x1f\x8b\x08");
    scratch.write("b.log", "{\"n\":1}\n");
    let done = scratch.run(&arguments(&["a.gz", "b.log"])).fails(1, "a.gz: ");
    assert_eq!(done.events(), [json!({"n": 1, "double": 2})]);
}

#[test]
fn a_run_that_cannot_start_leaves_its_output_alone() {
    let scratch = scratch();
    scratch.write("broken.stellar", "sensor web\nenrich { x := NOPE(1) }");
    let out = scratch.write("out", "precious");
    scratch.run(&["run", "--rules", "broken.stellar", "-o", "out"]).fails(2, "NOPE");
    scratch.run(&arguments(&["missing.log", "-o", "out"])).fails(2, "missing.log");
    scratch.run(&arguments(&["-o", "out", "--rejects", "no/such"])).fails(2, "no/such");
    scratch.run(&arguments(&["-o", "out", "--rejects", "./out"])).fails(2, "would both go");
    assert_eq!(fs::read_to_string(&out).unwrap(), "precious");

    scratch.pipe(&arguments(&["-o", "out"]), "{}\n").succeeds();
    assert_eq!(fs::read_to_string(&out).unwrap(), "{}\n");
}

#[test]
fn no_output_may_be_an_input() {
    let scratch = scratch();
    let input = scratch.write("logs/in.log", "{\"n\":1}\n");
    std::os::unix::fs::symlink(&input, scratch.path("soft")).unwrap();
    fs::hard_link(&input, scratch.path("hard")).unwrap();
    for flag in ["-o", "--rejects"] {
        for target in ["logs/in.log", "soft", "hard", "web.stellar"] {
            scratch.run(&arguments(&["logs", flag, target])).fails(2, "refusing to overwrite");
        }
    }
    let mut redirected = scratch.command(&arguments(&["-o", "hard"]));
    assert_eq!(
        redirected.stdin(File::open(&input).unwrap()).output().unwrap().status.code(),
        Some(2)
    );
    let mut appending = scratch.command(&arguments(&["logs"]));
    appending.stdout(File::options().append(true).open(&input).unwrap());
    assert_eq!(appending.output().unwrap().status.code(), Some(2));

    assert_eq!(fs::read_to_string(input).unwrap(), "{\"n\":1}\n");
    assert_eq!(fs::read_to_string(scratch.path("web.stellar")).unwrap(), RULES);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_names_the_file() {
    let done = scratch().pipe(&arguments(&["-o", "/dev/full"]), numbered(3000));
    done.fails(2, "cannot write /dev/full: No space left");
}

#[test]
fn a_closed_pipe_is_a_quiet_success() {
    let scratch = scratch();
    scratch.write("in.log", numbered(10_000));
    let mut command = scratch.command(&arguments(&["in.log"]));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
}

#[test]
fn a_live_pipe_is_answered_line_by_line_and_ends_on_a_signal() {
    for (threads, signal) in [("1", "INT"), ("3", "TERM")] {
        let scratch = scratch();
        let mut run = Live::start(scratch.command(&arguments(&["--threads", threads])));
        for n in 0..5 {
            assert_eq!(run.ask(json!({"n": n}))["double"], n * 2);
        }
        assert_eq!(run.signal(signal).code(), Some(0));
        assert!(run.stderr.starts_with("5 events"), "{}", run.stderr);
    }
}

#[test]
fn a_signal_in_the_middle_of_a_file_leaves_whole_lines_and_is_no_success() {
    let scratch = scratch();
    scratch.write("in.log", numbered(20_000));
    let mut command = scratch.command(&arguments(&["in.log", "--threads", "2", "--json"]));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().peekable();
    lines.peek();
    signal(&child, "TERM");
    // The unread output holds the run up until it has seen the signal.
    std::thread::sleep(std::time::Duration::from_millis(500));

    let events: Vec<Value> =
        lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect();
    assert!(events.iter().enumerate().all(|(n, event)| event["n"] == n));
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.signal(), Some(15));
    assert_eq!(serde_json::from_slice::<Value>(&output.stderr).unwrap()["events"], events.len());
}

#[test]
#[cfg(not(feature = "kafka"))]
fn a_build_without_kafka_says_how_to_get_it() {
    for line in ["worker", "worker --brokers b --from a --to c", "table list --brokers b"] {
        let arguments: Vec<_> = line.split(' ').collect();
        Scratch::new().run(&arguments).fails(2, "--features kafka");
    }
}

#[test]
fn an_event_whose_rules_failed_is_kept_with_the_alerts_and_a_stream_says_so_at_once() {
    let scratch = scratch();
    let mut run = Live::start(scratch.command(&arguments(&["--alerts-only"])));
    let kept = run.ask("{\"n\":1}\n{\"n\":\"x\"}");
    assert!(kept["n"] == "x" && kept.to_string().contains("sidereal.errors"), "{kept}");
    run.wait_for_message("`double` of web started to fail: ");
    run.ask(json!({"n": "y"}));
    assert!(run.close().success());
    assert_eq!(run.stderr.matches("started to fail").count(), 1);
    assert!(run.stderr.contains("2 errors in `double`"), "{}", run.stderr);
}

#[test]
fn a_stray_quote_on_a_pipe_costs_only_its_row() {
    let scratch = scratch();
    let mut run = Live::start(scratch.command(&arguments(&[])));
    assert_eq!(run.ask("n,note\n1,a")["n"], 1);
    assert_eq!(run.ask("2,\"b\n3,c")["raw_message"], "2,\"b");
    assert_eq!(run.next()["n"], 3);

    assert_eq!(run.ask("4,d\n5,\"e\n6,f")["n"], 4);
    assert_eq!(run.signal("TERM").code(), Some(1));
    assert_eq!(run.next()["raw_message"], "5,\"e");
    assert_eq!(run.next()["n"], 6);
    assert!(run.stderr.contains("4 events, 0 alerts, 0 unmatched, 2 rejected"), "{}", run.stderr);
}
