//! A bad download does not replace a good one.

use std::fs;
use std::ops::Range;

use crate::Scratch;
use crate::common::Done;

fn addresses(numbers: Range<u32>) -> String {
    numbers.map(|n| format!("203.0.113.{n}\n")).collect()
}

fn load_threats(scratch: &Scratch, contents: &str, options: &[&str]) -> Done {
    scratch.write("f", contents);
    scratch.run(&[&["table", "load", "threat", "f"], options].concat())
}

#[test]
fn a_failed_download_is_refused_unless_it_is_forced() {
    for (good, bad, message) in [
        (addresses(0..3), "no healthy upstream".to_owned(), "text that has none"),
        (addresses(0..3), "null".to_owned(), "text that has none"),
        (addresses(0..3), "Please sign in at https://a.example/".to_owned(), "text that has none"),
        (addresses(0..3), "Your IP 192.0.2.7 is blocked".to_owned(), "text that has none"),
        (addresses(0..100), addresses(10..34), "from 100 rows to 24"),
        (addresses(0..3), addresses(1..3) + "198.51.100.0/2", "it lists 192.0.0.0/2"),
        (addresses(0..3), addresses(1..3) + "2001:db8::/3", "it lists 2000::/3"),
    ] {
        let scratch = Scratch::new();
        load_threats(&scratch, &good, &[]).succeeds();
        load_threats(&scratch, &bad, &[]).fails(1, message).fails(1, "`--force`");
        let row = || scratch.eval("INDICATOR('threat', '203.0.113.0')['indicator']");
        assert_eq!(row(), "203.0.113.0");
        load_threats(&scratch, &bad, &["--force"]).succeeds();
        assert_ne!(row(), "203.0.113.0");
    }
}

#[test]
fn ordinary_changes_pass_and_are_counted() {
    let scratch = Scratch::new();
    let changes = |contents: String| {
        let report = load_threats(&scratch, &contents, &["--json"]).succeeds().events().remove(0);
        ["added", "removed"].map(|count| report[count].as_u64().unwrap())
    };
    assert_eq!(changes(addresses(0..100)), [100, 0]);
    assert_eq!(changes(addresses(80..105)), [5, 80]);
    assert_eq!(changes(addresses(0..99)), [80, 6]);
    assert_eq!(changes("224.0.0.0/3\n".to_owned()), [1, 99]);

    scratch.load("zones", "0.0.0.0/0\n", &[]).succeeds();
    scratch.load("users", "kim\nraj\nlee@a.example\n", &[]).succeeds();
    scratch.load("users", "kim\nann\n", &[]).succeeds();
}

#[test]
fn another_file_of_the_same_name_does_not_replace_a_feed_unasked() {
    let scratch = Scratch::new();
    scratch.load("one/recent.txt", addresses(0..4), &[]).succeeds();
    scratch.load("two/recent.txt", addresses(1..9), &[]).fails(1, "one/recent.txt");
    assert_eq!(scratch.hits(&["203.0.113.0", "203.0.113.8"]), [true, false]);
    scratch.load("two/../one/recent.txt", addresses(1..4), &[]).succeeds();

    fs::remove_file(scratch.path("one/recent.txt")).unwrap();
    scratch.load("two/recent.txt", addresses(7..9), &[]).fails(1, "`--feed NAME`");
    scratch.load("moved/recent.txt", addresses(2..5), &[]).succeeds();
    scratch.load("two/recent.txt", addresses(7..9), &["--feed", "recent.txt"]).succeeds();
    assert_eq!(scratch.hits(&["203.0.113.2", "203.0.113.8"]), [false, true]);
}
