//! Delimited files and lists.

use serde_json::json;
use sidereal::tables::{FeedOptions, read_feed};

use crate::common::gzip;
use crate::{Scratch, assert_refused, keys, read, rows};

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let wanted = json!({
        "192.0.2.1": {"ip": "192.0.2.1", "owner": "kim", "note": "a"},
        "192.0.2.2": {"ip": "192.0.2.2", "owner": "raj"},
    });
    let clean = "ip,owner,note\n192.0.2.1,kim,a\n192.0.2.2,raj,\n";
    for saved in [
        clean.to_owned(),
        clean.replace(',', ";"),
        clean.replace(',', " ; "),
        clean.replace(',', "\t"),
        clean.replace(',', "|"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', "\n,,\n\n"),
        clean.replace('\n', ",\n"),
        clean.replace("raj,\n", "raj"),
        clean.replace(",kim,", ", \"kim\", "),
        clean.repeat(2),
        format!("\u{feff}{clean}"),
        format!("sep=;\n{}", clean.replace(',', ";")),
        format!("Our assets\n\n{clean}"),
        format!("Our assets,,\nExported,today,\n,,\n{clean}"),
        format!("####\n# Assets, all of them, daily\n#\n{clean}# END 2 entries"),
        format!("# Assets\n# {clean}"),
        format!("Our assets,,\nExported,today,\n# {clean}"),
        format!("```csv\n{clean}```"),
        "#fields\tip\towner\tnote\n192.0.2.1\tkim\ta\n192.0.2.2\traj\t-\n".to_owned(),
    ] {
        for key in [None, Some("ip"), Some("IP"), Some("1")] {
            assert_eq!(rows(&saved, key), wanted, "{saved:?} by {key:?}");
        }
    }
}

#[test]
fn columns_with_no_name_or_the_same_name_are_numbered() {
    let wanted = json!({"a.example": {"column_1": "7", "column_2": "a.example"}});
    assert_eq!(rows("7,a.example\n", None), wanted);
    let wanted = json!({"a.example": {"column_1": "0", "x": "a.example", "column_3": "b"}});
    assert_eq!(rows(",x,x\n0,a.example,b\n", None), wanted);
    assert_eq!(rows("kim,admin\nraj,user\n", Some("1"))["kim"]["column_2"], "admin");
}

#[test]
fn quoted_cells_hold_delimiters_quotes_and_lines() {
    let table =
        rows("user,note\nkim,\"a, \"\"b\"\"\n# c\"\nraj,5\" disk\nlee,\"x\" y\n", Some("user"));
    let notes = ["kim", "raj", "lee"].map(|user| &table[user]["note"]);
    assert_eq!(notes, ["a, \"b\"\n# c", "5\" disk", "\"x\" y"]);
}

#[test]
fn the_key_is_the_one_column_that_holds_indicators() {
    let cited = "id,url,site_link\n1,http://a.example/x,https://b.example/1\n";
    assert_eq!(keys(cited), ["http://a.example/x"]);
    assert_eq!(keys("sensor,indicator\n192.0.2.1,a.example\n"), ["a.example"]);
    assert_eq!(read("ip,owner\n192.0.2.1,kim\n192.0.2.300,raj\n", None).unwrap().1.len(), 1);
    assert_refused("src,dst\n192.0.2.1,192.0.2.2\n", None, "`--key COLUMN`");
    assert_refused("user,role\nkim,admin\n", None, "its columns are: user, role");
    assert_refused("user,role\nkim,admin\n", Some("name"), "no column `name`");
}

#[test]
fn a_bad_row_is_skipped_and_reported_with_its_line() {
    let feed = "ip,note\r\n192.0.2.1,a\r\n,empty\r\n192.0.2.2,\"open\r\n192.0.2.3,\"c\"\r\n\
                192.0.2.256,d\r\n192.0.2.4,e,f\r\nnonsense\r\n2001:db8::/200,x\r\n192.0.2.5,g\r\n";
    let (rows, warnings) = read(feed, None).unwrap();
    assert!(rows.as_object().unwrap().keys().eq(["192.0.2.1", "192.0.2.3", "192.0.2.5"]));
    let lines: Vec<_> = warnings.iter().map(|warning| warning.split(':').nth(1).unwrap()).collect();
    assert_eq!(lines, ["3", "4", "6", "7", "8", "9"]);

    let scratch = Scratch::new();
    scratch.load("f.csv", feed, &[]).fails(1, "f.csv:3: skipped a row: its key is empty");
    assert_eq!(scratch.indicator("192.0.2.5"), "192.0.2.5");
}

#[test]
fn lists_of_every_style_give_their_entries() {
    for list in [
        "a.example\nb.example",
        "Domain\n\"a.example\"\n\n  b.example  \n",
        "; banner\na.example ; SBL1\nb.example ; SBL2\n",
        "a.example # first, worst\nb.example\t#second, third\n",
        "a.example#4#2#Scanning, often\nb.example#x\n",
        "a[.]example seen twice\n*.b.example\n",
        "[Adblock Plus 2.0]\n! Title: x\n||a.example^\n||b.example^\n",
        "127.0.0.1 localhost\n::1 localhost ip6-loopback\n0.0.0.0 0.0.0.0\n0.0.0.0 a.example b.example # x\n",
        "127.0.0.1\ta.example\n127.0.0.1\tb.example\n",
    ] {
        assert_eq!(keys(list), ["a.example", "b.example"], "{list:?}");
    }
    assert_eq!(keys("192.0.2.0 - 192.0.2.2\n"), ["192.0.2.0/31", "192.0.2.2/32"]);
    assert_eq!(keys("[2001:db8::1]:443\n"), ["[2001:db8::1]:443"]);
    let urls = ["http://a.example/#x;y", "http://a.example/a,b", "http://a.example/c d"];
    assert_eq!(keys(&urls.join("\n")), urls);
    let wanted = json!({"192.0.2.0/24": {"feed": "f", "comment": "SBL1"}, "::1": {"feed": "f"}});
    assert_eq!(rows("192.0.2.0/24 ; SBL1\n::1\n", None), wanted);
}

#[test]
fn a_list_of_other_text_keeps_whole_lines() {
    assert_eq!(
        keys("Domain Admins\nRoom #1 ; east\nkim # left\n"),
        ["Domain Admins", "Room #1 ; east", "kim"]
    );
    assert_eq!(rows("user\nkim\n", Some("user")), json!({"kim": {"feed": "f"}}));
    let agents = "agent\nMozilla/5.0 (X11; Linux)\nMozilla/4.0 (compatible; MSIE)\n";
    assert_eq!(rows(agents, Some("agent")).as_object().unwrap().len(), 2);
    assert_refused("user\nkim\n", Some("name"), "no column `name`");
}

#[test]
fn what_is_no_feed_is_refused_and_the_old_rows_stay() {
    let scratch = Scratch::new();
    scratch.load("f", "192.0.2.1\n", &[]).succeeds();
    for (contents, message) in [
        ("\n<!DOCTYPE html>\n<html><body>a.example</body></html>", "HTML"),
        ("404: Not Found", "an error message"),
        ("Unauthorized\n", "an error message"),
        ("Too many requests.\nPlease try again later.\n", "an error message"),
        (r#"{"error": {"code": 401, "help": "https://a.example/"}}"#, "an error message"),
        (
            r#"{"message": "Not Found", "documentation_url": "https://a.example/"}"#,
            "an error message",
        ),
        (r#"{"query_status": "no_result"}"#, "no usable row"),
        (r#"[{"ip": "192.0.2.2"}, {"ip": "192."#, "cut short"),
        ("", "no rows"),
        ("[]", "no rows"),
        ("# nothing today\n", "no rows"),
        ("ip,owner\n", "no rows"),
        ("ip\n", "no rows"),
    ] {
        scratch.load("f", contents, &[]).fails(1, message);
    }
    assert_eq!(scratch.indicator("192.0.2.1"), "192.0.2.1");
}

#[test]
fn a_compressed_feed_replaces_the_plain_one_unless_it_is_cut_short() {
    let gzip = gzip("a.example\nb.example\n");
    let scratch = Scratch::new();
    scratch.load("f.txt", "c.example\n", &[]).succeeds();
    scratch.load("f.txt.gz", &gzip[..gzip.len() - 4], &[]).fails(2, "truncated");
    assert_eq!(scratch.indicator("c.example"), "c.example");
    scratch.load("f.txt.gz", &gzip, &[]).succeeds();
    assert_eq!(
        scratch.eval("[LOOKUP('t', 'a.example'), LOOKUP('t', 'c.example')]"),
        json!([{"feed": "f.txt"}, null])
    );
}

#[test]
fn rows_and_lines_have_limits() {
    let url = |bytes| format!("http://a.example/{}\n", "x".repeat(bytes));
    let (rows, warnings) = read([url(1), url(3 << 20), url(4 << 20)].concat(), None).unwrap();
    assert_eq!(rows.as_object().unwrap().len(), 2);
    assert!(warnings[0].ends_with(":3: skipped a row: it is over the limit of 4 MiB"));
    assert_refused([url(1), url(65 << 20)].concat(), None, "line 2 is over the limit of 64 MiB");
}

#[test]
fn a_small_feed_cannot_unfold_without_bound() {
    let scratch = Scratch::new();
    let attribute = json!({"type": "domain", "value": "a.example", "to_ids": true});
    let line = json!({"info": "x".repeat(1 << 20), "Attribute": vec![attribute; 300]}).to_string();
    let line = format!("[{line}]");
    let read = read_feed(&scratch.write("f", line), &FeedOptions::default(), &mut |_, _| Ok(()));
    assert!(read.unwrap_err().to_string().contains("over 200 times its size"));
}

#[test]
fn the_layout_is_found_below_a_long_banner_and_from_long_rows() {
    let long = "x".repeat(700_000);
    assert_eq!(keys(&format!("# {long}\nip,note\n192.0.2.1,a\n")), ["192.0.2.1"]);
    assert_eq!(keys(&format!("note,ip\n\"{long}\",192.0.2.1\n")), ["192.0.2.1"]);
    for title in
        ["A line of the licence\n", "A line of the licence,,\n"].map(|line| line.repeat(50))
    {
        let feed = format!("{title}ip,a,b\n192.0.2.1,x,y\n192.0.2.2,x,y\n");
        assert_eq!(keys(&feed), ["192.0.2.1", "192.0.2.2"]);
    }
}

#[test]
fn a_comma_parts_a_url_from_other_indicators_but_not_from_the_rest_of_its_path() {
    let feed = "ioc,n\n\"http://a.example/x, 192.0.2.7\",1\n\"http://b.example/one, two.exe\",2\n";
    assert_eq!(keys(feed), ["http://a.example/x", "192.0.2.7", "http://b.example/one, two.exe"]);
}
