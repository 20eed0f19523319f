//! `sidereal table`, and what the store survives.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use sidereal::tables::Store;

use crate::Scratch;
use crate::common::project;

pub fn files_of_rows(scratch: &Scratch) -> Vec<std::path::PathBuf> {
    let files = fs::read_dir(scratch.path("store")).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|file| file.extension().is_some_and(|end| end == "rows")).collect()
}

#[test]
fn a_load_replaces_one_feed_and_the_newest_gives_the_row() {
    let scratch = Scratch::new();
    scratch.load("a.csv", "ip,by\n192.0.2.1,a\n192.0.2.2,a\n", &[]).succeeds();
    scratch
        .load("x.csv", "ip,by\n192.0.2.1,old\n192.0.2.1,b\n192.0.2.3,b\n", &["--feed", "b"])
        .succeeds();
    let row =
        json!({"ip": "192.0.2.1", "by": "b", "indicator": "192.0.2.1", "feeds": ["b", "a.csv"]});
    assert_eq!(scratch.run(&["table", "get", "t", "192.0.2.1"]).succeeds().events(), [row]);

    scratch.load("a.csv", "ip,by\n192.0.2.1,again\n", &[]).succeeds();
    let found = "MAP(['192.0.2.1', '192.0.2.2', '192.0.2.3'], ip -> LOOKUP('t', ip)['by'])";
    assert_eq!(scratch.eval(found), json!(["again", null, "b"]));
    let list = scratch.run(&["table", "list", "--json"]).succeeds().events().remove(0);
    let feeds = list["tables"][0]["feeds"].as_array().unwrap().iter();
    assert!(
        feeds
            .map(|feed| json!([feed["name"], feed["rows"]]))
            .eq([json!(["a.csv", 1]), json!(["b", 2])])
    );
    assert_eq!(files_of_rows(&scratch).len(), 2);

    scratch.run(&["table", "drop", "t", "--feed", "c"]).fails(1, "its feeds are: a.csv, b");
    scratch.run(&["table", "drop", "t", "--feed", "a.csv"]).succeeds();
    assert_eq!(scratch.eval(found), json!(["b", null, "b"]));
    scratch.run(&["table", "drop", "t"]).succeeds();
    scratch.run(&["table", "get", "t", "192.0.2.1"]).fails(1, "no table `t`");
    assert!(files_of_rows(&scratch).is_empty());
}

#[test]
fn an_ignored_key_stays_retired_through_later_loads() {
    let scratch = Scratch::new();
    let feed = "bad.example\n192.0.2.0/24\n198.51.100.1:443\n";
    scratch.load("f", feed, &[]).succeeds();
    for key in ["CDN[.]bad.example", "192.0.2.7", "198.51.100.1"] {
        scratch.run(&["table", "ignore", "t", key]).succeeds();
    }
    scratch.load("f", feed, &[]).succeeds();
    let hits =
        |values: &str| scratch.eval(&format!("MAP([{values}], x -> INDICATOR('t', x) != null)"));
    let retired = "'cdn.bad.example', 'http://cdn.bad.example/', '192.0.2.7', '198.51.100.1:443'";
    assert_eq!(hits(retired), json!([false, false, false, false]));
    assert_eq!(hits("'www.bad.example', '192.0.2.8'"), json!([true, true]));
    scratch.run(&["table", "ignore", "t", "bad.example"]).succeeds();
    scratch.run(&["table", "ignore", "t", "::ffff:192.0.2.7", "--undo"]).succeeds();
    assert_eq!(hits("'www.bad.example', '192.0.2.7'"), json!([false, true]));
}

#[test]
fn an_ignored_network_hides_wider_rows_but_not_narrower_ones() {
    let scratch = Scratch::new();
    scratch.load("f", "203.0.113.0/24\n203.0.113.5\n2001:db8::/32\n", &[]).succeeds();
    for key in ["203.0.113.0-15", "2001:db8:1::/48"] {
        scratch.run(&["table", "ignore", "t", key]).succeeds();
    }
    scratch.run(&["table", "ignore", "t", "203.0.113.1-2"]).fails(1, "several networks");
    assert_eq!(scratch.hits(&["203.0.113.3", "http://203.0.113.3/", "2001:db8:1::1"]), [false; 3]);
    assert_eq!(scratch.hits(&["203.0.113.16", "203.0.113.5", "2001:db8:2::1"]), [true; 3]);
    assert_eq!(scratch.eval("LOOKUP('t', '203.0.113.3')"), Value::Null);
}

#[test]
fn an_expired_feed_stops_matching_and_is_reported() {
    let scratch = Scratch::new();
    scratch.load("f", "a.example\n", &["--ttl", "30d"]).succeeds();
    scratch.load("f", "a.example\n", &["--ttl", "soon"]).fails(2, "such as");
    let store = Store::new(scratch.path("store"));
    let feed = &store.list().unwrap()[0].feeds[0];
    assert_eq!(feed.expires, Some(feed.loaded + SignedDuration::from_hours(720)));

    let mut load = store.begin("t", "old").unwrap();
    load.push("b.example", &[]).unwrap();
    load.commit(Timestamp::UNIX_EPOCH, Some(Timestamp::now())).unwrap();
    let done =
        scratch.run(&["eval", "MAP(['a.example', 'b.example'], x -> ENRICHMENT_EXISTS('t', x))"]);
    assert_eq!(
        done.fails(0, "has expired in part: load old again").events(),
        [json!([true, false])]
    );
}

#[test]
#[cfg(unix)]
fn a_killed_load_leaves_the_old_table_whole() {
    let scratch = Scratch::new();
    scratch.load("f", "old.example\n", &[]).succeeds();
    let mut command = scratch.command(&["table", "load", "t", "/dev/stdin", "--feed", "f"]);
    let mut load = command.stdin(Stdio::piped()).spawn().unwrap();
    // The pipe holds far less than this, so the load is under way when the write returns.
    let rows: String = (0..60_000).map(|n| format!("host{n}.new.example\n")).collect();
    load.stdin.as_mut().unwrap().write_all(rows.as_bytes()).unwrap();
    scratch.load("g", "meanwhile.example\n", &[]).succeeds();
    load.kill().unwrap();
    load.wait().unwrap();

    assert_eq!(files_of_rows(&scratch).len(), 3);
    assert_eq!(scratch.indicator("old.example"), "old.example");
    assert_eq!(scratch.indicator("host1.new.example"), Value::Null);
    scratch.load("f", "next.example\n", &[]).succeeds();
    assert_eq!(files_of_rows(&scratch).len(), 2);
}

#[test]
#[cfg(unix)]
fn a_load_that_cannot_write_names_the_file_and_changes_nothing() {
    let scratch = Scratch::new();

    scratch.write("large", (0..20_000).map(|n| format!("host{n}.example\n")).collect::<String>());
    // A limit on the size of files stands in for a full disk.
    let load_within = |blocks: u32| {
        let script = format!(
            "trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" table load t large --feed f --store store"
        );
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_sidereal")]).current_dir(scratch.path(""));
        let done = shell.output().unwrap();
        assert_eq!(done.status.code(), Some(2));
        String::from_utf8(done.stderr).unwrap()
    };
    assert!(load_within(4).contains("catalogue.mdb: "));
    scratch.load("f", "old.example\n", &[]).succeeds();
    assert!(load_within(200).contains(".rows: File too large"));
    assert_eq!(scratch.indicator("old.example"), "old.example");
    assert_eq!(files_of_rows(&scratch).len(), 1);
}

#[test]
fn loads_at_the_same_time_all_arrive() {
    let scratch = Scratch::new();
    std::thread::scope(|scope| {
        for n in 0..6 {
            let scratch = &scratch;
            scope.spawn(move || scratch.load(&format!("f{n}"), "a.example\n", &[]).succeeds());
        }
    });
    assert_eq!(scratch.eval("LENGTH(INDICATOR('t', 'a.example')['feeds'])"), 6);
}

#[test]
fn a_file_that_is_cut_short_is_an_error_that_names_it() {
    let scratch = Scratch::new();
    scratch.load("f", "a.example\n", &[]).succeeds();
    let cut = |file| {
        fs::File::options()
            .write(true)
            .open(&file)
            .unwrap()
            .set_len(fs::metadata(&file).unwrap().len() - 9)
            .unwrap()
    };
    cut(files_of_rows(&scratch).remove(0));
    scratch.run(&["table", "get", "t", "a.example"]).fails(2, "load the feed `f` again");
    scratch.load("f", "a.example\n", &[]).succeeds();
    assert_eq!(scratch.indicator("a.example"), "a.example");
    cut(scratch.path("store/catalogue.mdb"));
    scratch.run(&["table", "list"]).fails(2, "catalogue.mdb: it is cut short");
}

#[test]
fn names_have_limits() {
    let scratch = Scratch::new();
    scratch.load("f", "a.example\n", &["--feed", &"x".repeat(255)]).succeeds();
    scratch.load("f", "a.example\n", &["--feed", &"x".repeat(256)]).fails(1, "1 to 255 bytes");
}

/// Release 0.1.0 wrote this store. It hashes each URL as it is written.
#[test]
fn urls_of_the_first_format_match_in_every_spelling() {
    let table = Store::new(project("tests/fixtures/store-v1-urls")).table("threat").unwrap();
    let arena = sidereal::Arena::default();
    for listed in ["https://a.example/X%20y", "b.example/x.exe", "http://c.example", "d.example"] {
        assert!(table.contains(listed.into(), &arena).unwrap(), "{listed}");
    }
    for url in ["http://a.example/x y?z", "ftp://b.example/x.exe", "http://c.example:80/"] {
        assert!(table.indicator(url.into(), None, &arena).unwrap().is_some(), "{url}");
    }
    assert!(table.indicator("http://d.example/ok".into(), None, &arena).unwrap().is_none());
}

#[test]
fn a_store_of_the_first_format_takes_new_feeds() {
    let scratch = Scratch::new();
    scratch.copy_fixture("store-v1", "store");
    scratch.write("new", "bad.example\n");
    scratch.run(&["table", "load", "threat", "new"]).succeeds();
    assert_eq!(scratch.eval("LENGTH(INDICATOR('threat', 'bad.example')['feeds'])"), 2);
    assert_eq!(scratch.eval("LOOKUP('assets', '10.0.0.9')['role']"), "backup");
}

/// The fixture was written by the first release. It must never be written again.
#[test]
fn a_store_of_the_first_format_opens() {
    let store = Store::new(project("tests/fixtures/store-v1"));
    let arena = sidereal::Arena::default();
    let assets = store.table("assets").unwrap();
    let threat = store.table("threat").unwrap();
    let row = assets.lookup("10.0.0.9".into(), &arena).unwrap().unwrap();
    assert_eq!(row.to_json().unwrap(), r#"{"role":"backup","tier":2,"tags":["pci"]}"#);
    for (value, wanted) in [
        ("www.bad.example", Some("bad.example")),
        ("BÜCHER.example", Some("bücher.example")),
        ("xn--bcher-kva.example", Some("bücher.example")),
        ("2001:db8::1", Some("2001:db8::/32")),
        ("198.51.100.1:443", Some("198.51.100.1:443")),
        ("203.0.113.9", Some("203.0.113.0/24")),
        ("203.0.113.1", None),
        ("expired.example", None),
    ] {
        let row = threat.indicator(value.into(), None, &arena).unwrap();
        assert_eq!(row.and_then(|row| row.find("indicator")), wanted.map(Into::into), "{value}");
    }
}

/// Never write this fixture again: every release must read it as it is.
#[test]
fn a_store_of_the_second_format_opens() {
    let scratch = Scratch::new();
    scratch.copy_fixture("store-v2", "store");
    assert_eq!(scratch.eval("LOOKUP('assets', '10.0.0.9').role"), "backup");
    for (value, wanted) in [
        ("www.bad.example", json!(["bad.example", null])),
        ("www.ok.bad.example", json!([null, null])),
        ("203.0.113.9", json!(["203.0.113.8/31", "A"])),
        ("203.0.113.4", json!([null, null])),
        ("http://a.example/x y?z", json!(["https://a.example/X%20y", "B"])),
        ("198.51.100.1:443", json!(["198.51.100.1:443", "B"])),
        ("2001:db8::1", json!(["2001:db8::/32", "C"])),
        ("expired.example", json!([null, null])),
    ] {
        let row = scratch.eval(&format!("INDICATOR('threat', '{value}')"));
        assert_eq!(json!([row["indicator"], row["malware"]]), wanted, "{value}");
    }
}
