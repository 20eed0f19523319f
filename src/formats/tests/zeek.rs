use super::*;

/// A log whose rows start on line 7.
pub fn log(path: &str, fields: &str, types: &str, rows: &str) -> String {
    let marks = "#separator \\x09\n#set_separator|,\n#empty_field|(empty)";
    format!("{marks}\n#path|{path}\n#fields|{fields}\n#types|{types}\n{rows}\n").replace('|', "\t")
}

#[track_caller]
fn check_cell(kind: &str, cell: &str, json: &str) {
    check(log("t", "a", kind, cell), &[&format!(r#"7 {{"_path":"t","a":{json}}}"#)]);
}

#[test]
fn cells_take_their_types() {
    check_cell("time", "1300475168.784020", "1300475168.784020");
    check_cell("time", "2011-03-18T19:06:08+0000", r#""2011-03-18T19:06:08+0000""#);
    check_cell("count", "18446744073709551615", "18446744073709551615");
    check_cell("double", "-1.5e+20", "-1.5e+20");
    check_cell("double", "nan", "null");
    check_cell("bool", "T", "true");
    check_cell("string", "443", r#""443""#);
    check_cell("string", "(empty)", r#""""#);
    check_cell("set[addr]", "(empty)", "[]");
    check_cell("vector[interval]", "60.0,-,1.5", "[60.0,null,1.5]");
    check_cell("set[string]", r"a\x2cb,(empty),\x2d", r#"["a,b","","-"]"#);
    check(log("t", "a|b", "count|string", "-|-"), &[r#"7 {"_path":"t"}"#]);
}

#[test]
fn escapes_come_out_as_in_zeeks_json() {
    check_cell("string", r#"\\\\host\\x41\x09"q""#, r#""\\\\host\\x41\t\"q\"""#);
    check_cell("string", r"caf\xc3\xa9 é", r#""café é""#);
    check_cell("string", r"\x00\xc3\xa9", r#""\\x00\\xc3\\xa9""#);
    check_cell("string", r"\xff\xzz\", r#""\\xff\\xzz\\""#);
    check_cell("string", r"\x28empty)", r#""(empty)""#);
}

#[test]
fn joined_logs_each_have_their_header() {
    let first = log("conn", "a|b", "count|bool", "1|F\n2\n#close|today");
    let second = "#separator ;\n#unset_field;?\n#fields;a;_path;c\n007;x;?\n";
    let short = "8! the row has 1 column, but the header has 2";
    let expected =
        [r#"7 {"_path":"conn","a":1,"b":false}"#, short, r#"13 {"a":"007","_path":"x"}"#];
    check(format!("{first}{second}"), &expected);
    check(format!("{first}\u{feff}{second}").replace('\n', "\r\n"), &expected);
}

#[test]
fn spaces_at_line_ends_count_only_if_the_header_has_none() {
    check(log("t", "a", "bool", "T").replace('\n', "  \n"), &[r#"7 {"_path":"t","a":true}"#]);
    check_cell("string", "x ", r#""x ""#);
}

#[test]
fn a_broken_start_costs_only_itself() {
    let log = log("t", "a", "count", "1").replacen("#sep", "", 1);
    check(log, &["1! no `#fields` line comes before this row", r#"7 {"_path":"t","a":1}"#]);
}

#[test]
fn a_header_past_a_limit_rejects_its_rows() {
    let long = log("t", &"n".repeat(257), "count", "1");
    assert_eq!(read(long), ["7! a column's name is over the limit of 256 bytes"]);
    let wide = format!("#fields{}\n1\n", "\ta".repeat(4097));
    assert_eq!(read(wide), ["2! the header has more than the limit of 4096 columns"]);
}
