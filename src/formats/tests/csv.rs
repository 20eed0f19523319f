use super::*;

#[track_caller]
fn check_cell(cell: &str, json: &str) {
    check(format!("a,b\n{cell},1\n"), &[&format!(r#"2 {{"a":{json},"b":1}}"#)]);
}

#[test]
fn only_plain_numbers_become_numbers() {
    for number in ["0", "443", "-7", "1.50", "1300475168.784020", "9007199254740992"] {
        check_cell(number, number);
        check_cell(&format!("\"{number}\""), number);
    }
    let texts =
        ["007", "+15551234567", "1e5", "-0", "1.", ".5", "9007199254740993", "1.2.3", "true"];
    for text in texts {
        check_cell(text, &format!("\"{text}\""));
    }
}

#[test]
fn a_dash_is_no_value_among_zeeks_columns_only() {
    check_cell("-", r#""-""#);
    check("id.orig_h,orig_bytes\n10.0.0.1,-\n", &[r#"2 {"id.orig_h":"10.0.0.1"}"#]);
}

#[test]
fn quotes_hold_only_around_a_whole_cell() {
    check_cell(r#"" a, ""b"" ""#, r#"" a, \"b\" ""#);
    check_cell(r#""C:\a b.exe" /s"#, r#""\"C:\\a b.exe\" /s""#);
    check_cell(r#" 5" disk "#, r#""5\" disk""#);
    check(
        "a,b\n1,2\n\"x\n\ny\",\"\n\"\n3,4",
        &[r#"2 {"a":1,"b":2}"#, r#"3 {"a":"x\n\ny","b":"\n"}"#, r#"7 {"a":3,"b":4}"#],
    );
}

#[test]
fn a_table_is_found_however_it_was_saved() {
    let events = |first: u32, second: u32| {
        let first = format!(r#"{first} {{"user":"ann","port":22,"note":"a b"}}"#);
        [first, format!(r#"{second} {{"user":"bo","port":80}}"#)]
    };
    let clean = "user,port,note\nann,22,a b\nbo,80,\n";
    let cases = [
        (clean.replace(',', ";"), events(2, 3)),
        (clean.replace(',', "\t"), events(2, 3)),
        (clean.replace(',', " | "), events(2, 3)),
        (clean.replace('\n', "\r\n"), events(2, 3)),
        (clean.replace('\n', "\r"), events(2, 3)),
        (clean.replace('\n', ",,,,,\n"), events(2, 3)),
        (clean.replace('\n', "\n,,\n\n"), events(4, 7)),
        (format!("sep=,\n{clean}"), events(3, 4)),
        (format!("Logins,,\n,,\n{clean}"), events(4, 5)),
        (format!("Logins, by user\nExported 2024-01-01 10:00\n\n{clean}"), events(5, 6)),
        (format!("Exported by,admin,\n{clean}"), events(3, 4)),
        (clean.replace("bo", "\u{feff}user,port,note\nbo"), events(2, 4)),
    ];
    for (input, expected) in cases {
        assert_eq!(read(&input), expected, "{input:?}");
    }
    check("user,port\n", &[]);
    check("a;b\n1,5;2,5\n", &[r#"2 {"a":"1,5","b":"2,5"}"#]);
    check(",a,a\n1,2,3\n", &[r#"2 {"column_1":1,"a":2,"a_3":3}"#]);
}

#[test]
fn a_broken_row_is_rejected_in_its_place() {
    let around = |row: &str, message: &str| {
        let rejection = format!("2! {message}");
        let last = r#"4 {"a":3,"b":"x y"}"#;
        check(format!("a,b\n{row}\n1,2\n3,\"x y\"\n"), &[&rejection, r#"3 {"a":1,"b":2}"#, last]);
    };
    around("1", "the row has 1 column, but the header has 2");
    around("1,2,3", "the row has 3 columns, but the header has 2");
    around("1,\"open", "the quote in column 2 is never closed");
}

#[test]
fn what_is_ambiguous_takes_the_format() {
    refuses("10.0.0.1,22\n10.0.0.2,80\n", "without a header");
    refuses("ip\n10.0.0.1\n", "--format");
    check_as(Format::Csv, "ip\n10.0.0.1\n", &[r#"2 {"ip":"10.0.0.1"}"#]);
    check_as(Format::Csv, "2023,2024\n1,2\n", &[r#"2 {"2023":1,"2024":2}"#]);
}

#[test]
fn a_row_never_stands_in_for_a_header_that_no_row_fits() {
    let log = "a,b,c\n1,2\n3,4\n";
    let short = "! the row has 2 columns, but the header has 3";
    refuses(log, "--format csv");
    check_as(Format::Csv, log, &[&format!("2{short}"), &format!("3{short}")]);
}

#[test]
fn a_stray_quote_holds_back_a_bounded_number_of_rows() {
    let log = format!("a,b\n1,2\n1,\"open\n{}", "3,4\n".repeat(500_000));
    let mut events = Events::from_reader("log", Cursor::new(log), None, None);
    let mut batch = Batch::default();
    let mut records = 0;
    while events.fill(&mut batch).unwrap() {
        assert!(batch.len() < 40_000);
        records += batch.len();
    }
    assert_eq!(records, 500_002);
}
