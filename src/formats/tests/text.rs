use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::*;
use crate::formats::{Clock, Syntax};

/// The event of a line in a file that last changed on 2 January 2025, in Berlin.
fn event(syntax: Syntax, line: &str) -> Value {
    let written = "2025-01-02T00:00:00Z".parse().unwrap();
    let clock = Clock::new(TimeZone::get("Europe/Berlin").unwrap(), written);
    assert_eq!(Syntax::of(line.as_bytes(), &clock), Some(syntax), "{line}");
    let mut out = Vec::new();
    syntax.write(line.as_bytes(), &clock, &mut out).unwrap();
    serde_json::from_slice(&out).unwrap()
}

fn syslog(line: &str) -> Value {
    event(Syntax::SyslogOrCef, line)
}

#[test]
fn a_time_gets_its_year_and_its_zone() {
    for (time, expected) in [
        ("Jan  2 10:00:00", "2025-01-02T09:00:00Z"),
        ("Jan  3 00:59:59", "2025-01-02T23:59:59Z"),
        ("Jan  3 01:00:01", "2024-01-03T00:00:01Z"),
        ("Dec 31 23:00:00.25", "2024-12-31T22:00:00.25Z"),
        ("Feb 29 10:00:00", "2024-02-29T09:00:00Z"),
        ("JUL 01 10:00:00", "2024-07-01T08:00:00Z"),
        ("Jul 01 2020 10:00:00", "2020-07-01T08:00:00Z"),
        ("Jul  1 10:00:00 2020", "2020-07-01T08:00:00Z"),
        ("Jul  1 10:00:00 UTC", "2024-07-01T10:00:00Z"),
        ("Jul  1 10:00:00 EDT:", "2024-07-01T14:00:00Z"),
        ("2020-07-01T10:00:00.123456-05:00", "2020-07-01T15:00:00.123456Z"),
        ("2020-07-01T10:00:00+0100", "2020-07-01T09:00:00Z"),
        ("2020-07-01 10:00:00", "2020-07-01T08:00:00Z"),
    ] {
        let expected =
            json!({"timestamp": expected, "hostname": "h", "appname": "a", "message": "m"});
        assert_eq!(syslog(&format!("{time} h a: m")), expected, "{time}");
    }
}

#[test]
fn a_syslog_header_may_lack_any_part() {
    for (rest, expected) in [
        ("web sshd[7]: a: b", json!(["web", "sshd", 7, "a: b"])),
        ("web kernel: [UFW BLOCK] IN=a", json!(["web", "kernel", null, "[UFW BLOCK] IN=a"])),
        ("fe80::1 postfix/smtpd[x] hi", json!(["fe80::1", "postfix/smtpd", "x", "hi"])),
        ("sshd[7]: hi", json!([null, "sshd", 7, "hi"])),
        ("fw : %ASA-4-106023: Deny", json!(["fw", "%ASA-4-106023", null, "Deny"])),
        ("web last message repeated", json!(["web", null, null, "last message repeated"])),
    ] {
        let event = syslog(&format!("<38>Jan  1 10:00:00 {rest}"));
        assert_eq!(
            json!(["hostname", "appname", "procid", "message"].map(|it| &event[it])),
            expected
        );
    }
    assert_eq!(syslog("<38>hi"), json!({"severity": "info", "facility": "auth", "message": "hi"}));
}

#[test]
fn rfc_5424_has_structured_data() {
    let line = r#"<165>1 2024-03-01T10:00:00.003Z h a - ID47 [x@1 ip="10.0.0.1" q="\"\]"][y] [z"#;
    let expected = json!({
        "timestamp": "2024-03-01T10:00:00.003Z", "hostname": "h", "appname": "a", "msgid": "ID47",
        "severity": "notice", "facility": "local4", "message": "[z",
        "structured_data": {"x@1": {"ip": "10.0.0.1", "q": "\"]"}, "y": {}},
    });
    assert_eq!(syslog(line), expected);
    let bare = json!({"severity": "emerg", "facility": "kern", "message": "- é"});
    assert_eq!(syslog("<0>1 - - - - - - \u{feff}- é"), bare);
}

#[test]
fn cef_is_read_bare_and_inside_syslog() {
    let record = r"CEF:0|A\|B|Wall|1.0|100|Port scan|7|spt=22 msg=a b\=c\nd request=/?x=1 f=C:\\t\x name=n rt=1709287200000";
    let mut expected = json!({
        "cefVersion": "0", "deviceVendor": "A|B", "deviceProduct": "Wall", "deviceVersion": "1.0",
        "deviceEventClassId": "100", "name": "Port scan", "severity": 7, "spt": 22,
        "msg": "a b=c\nd", "request": "/?x=1", "f": r"C:\t\x", "name_2": "n",
        "rt": 1_709_287_200_000_u64, "timestamp": "2024-03-01T10:00:00Z",
    });
    assert_eq!(syslog(record), expected);
    for (name, value) in [("hostname", "fw"), ("syslog_severity", "info"), ("facility", "auth")] {
        expected[name] = value.into();
    }
    for record in [record, &record.replace("CEF:", "CEF: ")] {
        assert_eq!(syslog(&format!("<38>Mar  1 11:00:00 fw {record}")), expected);
    }
}

#[test]
fn leef_is_read_with_any_delimiter() {
    for (named, delimiter) in
        [("", "\t"), ("^|", "^"), ("x5E|", "^"), ("", "#011"), ("", " "), ("", "|")]
    {
        let event = syslog(&format!("LEEF:2.0|A|B|1|login|{named}usrName=a b{delimiter}sev=5"));
        assert_eq!(
            json!([event["eventId"], event["usrName"], event["sev"]]),
            json!(["login", "a b", 5])
        );
    }
}

#[test]
fn pairs_keep_every_value() {
    let pairs = |line: &str| event(Syntax::KeyValue, line);
    let expected =
        json!({"a": 1, "b": r#"x "y" C:\new"#, "c": "", "SYN": true, "a_2": "u=v", "d": "007"});
    assert_eq!(pairs(r#"a=1 b="x \"y\" C:\new" c= SYN  a=u=v d='007'"#), expected);
    for separator in [",", ", ", ";", "|"] {
        assert_eq!(pairs(&["a=1", "b=x y"].join(separator)), json!({"a": 1, "b": "x y"}));
    }
    assert_eq!(pairs("<189>date=2024-03-01 time=11:00:00")["timestamp"], "2024-03-01T10:00:00Z");
    assert_eq!(
        pairs("date=2024-03-01 time=05:00:00 tz=-0500")["timestamp"],
        "2024-03-01T10:00:00Z"
    );
    assert_eq!(pairs("time=12 a=b")["timestamp"], Value::Null);
    check("a=1 ".repeat(1001), &["1! the line has more than the limit of 1,000 fields"]);
}

#[test]
fn an_access_line_survives_what_a_client_sends() {
    let access = |rest: &str| {
        event(Syntax::Access, &format!("192.0.2.7 - a [b [01/Mar/2024:03:00:00 -0700] {rest}"))
    };
    let expected = json!({
        "client": "192.0.2.7", "user": "a [b", "timestamp": "2024-03-01T10:00:00Z", "method": "GET",
        "uri": "/a b\"", "protocol": "HTTP/1.1", "status": 200, "bytes": 5, "user_agent": "é\" \\",
        "extra": "0.5",
    });
    assert_eq!(access(r#""GET /a b\x22 HTTP/1.1" 200 5 "-" "\xc3\xa9\" \\" 0.5"#), expected);
    assert_eq!(access(r#""\x16\x03" 400 -"#)["request"], r"\x16\x03");
    assert_eq!(access(r#""-" 408 0 "-" "cut sho"#)["user_agent"], "cut sho");
    let line = r#"a.test:80 ::1 - - [01/Mar/2024:03:00:00 +0000] "GET /" 200 1"#;
    assert_eq!(event(Syntax::Access, line)["client"], "::1");
}

#[test]
fn indented_lines_join_their_message_and_others_are_rejected() {
    let line = |number, message| {
        format!(r#"{number} {{"severity":"emerg","facility":"kern","message":"{message}"}}"#)
    };
    let log = "<0>a\n\tat b\n\n  at c\n\nnoise\n\0\0<0>cut\0\0\0\0\0<0>d\0\n<0>e\n f";
    let refusal = "6! the line starts with no syslog priority or time";
    let first = line(1, r"a\n\tat b\n\n  at c");
    let expected = [&*first, refusal, "7! the line is cut off", &line(7, "d"), &line(8, r"e\n f")];
    assert_eq!(read(log), expected);
    assert_eq!(read(log.replace('\n', "\r\n")), expected);
    check_as(Format::Syslog, " late\n", &[r#"1 {"message":" late"}"#]);
    check_as(
        Format::Lines,
        "a \"b\"\n\n c",
        &[r#"1 {"message":"a \"b\""}"#, r#"3 {"message":" c"}"#],
    );
}

#[test]
fn a_cut_first_line_does_not_hide_the_format() {
    let found = read("ecko, Chrome\"\n::1 - - [01/Mar/2024:03:00:00 +0000] \"GET /\" 200 1\n");
    assert_eq!(found[0], "1! the line is not in the common or combined log format");
    assert!(found[1].starts_with(r#"2 {"client":"::1""#), "{found:?}");
}

#[test]
fn w3c_rows_follow_the_last_fields_line() {
    check(
        "#Software: IIS, 10\n#Date: 2024-03-01, 10:00\n#Fields: date time cs(Agent) sc-status\n\
         2024-03-01 10:00:00 \"a 200\n1 2\n#Fields: a b c\n\"x y\" - 1\nx y\t\t2\n",
        &[
            r#"4 {"timestamp":"2024-03-01T10:00:00Z","date":"2024-03-01","time":"10:00:00","cs(Agent)":"\"a","sc-status":200}"#,
            "5! the row has 2 columns, but the header has 4",
            r#"7 {"a":"x y","c":1}"#,
            r#"8 {"a":"x y","c":2}"#,
        ],
    );
}

#[test]
fn columns_may_lie_between_spaces() {
    let log = "Flows\nversion srcaddr  dstport\n2 10.0.0.1 22\n";
    let first = r#"3 {"version":2,"srcaddr":"10.0.0.1","dstport":22}"#;
    check(log, &[first]);
    let joined = format!("{log}2 10.0.0.1 22\n2 10.0.0.1 22\nversion srcaddr  dstport\n2   - -\n");
    assert_eq!(read(joined)[3..], [r#"7 {"version":2}"#]);
}
