use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use fastrand::Rng;
use regex::Regex;

use super::*;
use crate::load::PACKAGED;

fn formatted(text: &str) -> String {
    format("test", text).unwrap_or_else(|problems| panic!("{text}\n{problems}"))
}

/// The items as the compiler gets them, without their places.
fn tree(text: &str) -> Option<String> {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"§:\d+\.\.\d+").unwrap());
    let (items, problems) = with_deep_stack(|| parse_items(&Source::new("§", text)));
    problems.0.is_empty().then(|| PLACE.replace_all(&format!("{items:?}"), "").into_owned())
}

/// The text with each gap between two leaves replaced by `change(before, gap, after)`.
fn respaced(text: &str, mut change: impl FnMut(&str, &str, &str) -> String) -> String {
    let items = with_deep_stack(|| concrete::items(text)).unwrap();
    let mut pending: Vec<_> = items.iter().rev().collect();
    let (mut out, mut last) = (String::new(), 0..0);
    while let Some(Node { range, children, .. }) = pending.pop() {
        pending.extend(children.iter().rev());
        if children.is_empty() {
            out += &change(&text[last.clone()], &text[last.end..range.start], &text[range.clone()]);
            out += &text[range.clone()];
            last = range.clone();
        }
    }
    out + &text[last.end..]
}

fn scrambled(text: &str, random: &mut Rng) -> String {
    const GAPS: [&str; 9] =
        [" ", "   ", "\t", "\n", "\n\n\n ", "/*¶*/", " /* ¶\n // */ ", " // ¶ /*\n", "\n//¶ \n\n"];
    respaced(text, |before, gap, after| {
        let new = [(); 2].map(|()| GAPS[random.usize(..GAPS.len())]);
        let is_punctuation =
            |it: &str| ["(", ")", "[", "]", "{", "}", ",", ":=", "=="].contains(&it);
        match random.u8(..4) {
            _ if gap.is_empty() && after.starts_with(['[', '.']) => String::new(),
            0 => gap.to_owned(),
            _ if gap.contains('\n') => format!(" {}{gap}{}", new[0], new[1]),
            1 if is_punctuation(before) || is_punctuation(after) => String::new(),
            2 => format!(" {}{}", new[0], new[1]),
            _ if before == "/" => " ".to_owned(),
            _ => new[0].to_owned(),
        }
    })
}

/// Each recorded expression that parses, in a constant and in a clause by turns.
fn recorded_expressions() -> Vec<String> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/conformance");
    let folders = ["expressions", "java"].map(|name| folder.join(name).read_dir().unwrap());
    let mut paths: Vec<_> = folders.into_iter().flatten().map(|it| it.unwrap().path()).collect();
    paths.sort();
    let cases: String = paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect();
    let files = cases.lines().enumerate().map(|(number, line)| {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        let expression = with_line_feeds(case["expr"].as_str().unwrap());
        match number % 2 {
            0 => format!("const A := {expression}\n"),
            _ => format!("alert 'a' {{\n when {expression}\n score 1\n}}"),
        }
    });
    files.filter(|file| tree(file).is_some()).collect()
}

#[test]
fn formatting_changes_no_tree_and_no_comment_and_is_idempotent() {
    let mut files = recorded_expressions();
    assert!(files.len() > 1_000, "{}", files.len());
    files.extend(PACKAGED.iter().flat_map(|(_, text)| [*text; 3]).map(str::to_owned));
    let mut random = Rng::with_seed(21);
    let printed = |text: &str| text.split_whitespace().collect::<String>();
    for file in files {
        // Spacing has meaning, so not every scramble parses.
        let mut tries = (0..20).map(|_| scrambled(&file, &mut random));
        let (before, text) = tries.find_map(|text| Some((tree(&text)?, text))).expect(&file);
        let once = formatted(&text);
        assert_eq!(tree(&once), Some(before), "{text}");
        assert_eq!(printed(&once), printed(&text));
        assert_eq!(formatted(&once), once, "{text}");
    }
}

#[test]
fn indentation_and_spaces_do_not_show_in_the_result() {
    let mut random = Rng::with_seed(21);
    for (_, text) in PACKAGED {
        let padded = respaced(text, |_, gap, _| match gap {
            "" => String::new(),
            _ => format!("{}{gap}\t", " ".repeat(random.usize(..4))),
        });
        let keys_as_typed =
            |text: &str| text.lines().filter(|it| !it.starts_with("  per ")).collect::<String>();
        assert_eq!(keys_as_typed(&formatted(&padded)), keys_as_typed(&formatted(text)));
    }
}

#[test]
fn the_style() {
    let cases = [
        ("", ""),
        ("\n\n// alone\n\n", "// alone\n"),
        ("def f ( a,b ):=a+ - b*F (x->x [ 0 ] )", ""),
        ("def f ( a,b ):=a+ - b*F (x->x[ 0 ] )", "def f(a, b) := a + -b * F(x -> x[0])\n"),
        ("const A:=not(a)==b or not  (a)==b", "const A := not(a) == b or not (a) == b\n"),
        ("const A:=c?a :b:c", "const A := c ? a : b:c\n"),
        ("const A:={ 1:2,a :[ ] }", "const A := {1: 2, a: []}\n"),
        ("const A:=match{a=>1,default=>! b}", "const A := match { a => 1, default => !b }\n"),
        ("const A:=0XfF+1_0.0e3 NOT   IN r'\\ '", "const A := 0XfF + 1_0.0e3 NOT IN r'\\ '\n"),
        ("const A:=F( /*a*/x/*b*/ ,y//c\n)", "const A := F(/*a*/ x /*b*/, y //c\n)\n"),
        ("sensor  my-web.v2  when(x)", "sensor my-web.v2 when (x)\n"),
        ("extend  a,b\ntime HISTORY (a,1d)[ 0 ].1.b", "extend a, b\ntime HISTORY(a, 1d)[0].1.b\n"),
        ("enrich{a:=1}enrich{ }", "enrich { a := 1 }\nenrich {}\n"),
        (
            "alert 'a'\n{\n\nwhen a\nand b\n// why\nor c\n\n\n\nscore 1}\ntime t",
            "alert 'a' {\n  when a\n      and b\n    // why\n    or c\n\n  score 1\n}\n\ntime t\n",
        ),
        (
            "test 't' { given F([{\n'a': 1,\n// last\n\n}], 2)\nexpect x\n}",
            "test 't' {\n  given F([{\n    'a': 1,\n    // last\n  }], 2)\n  expect x\n}\n",
        ),
        (
            "\u{feff}time  t // é\r\nconst A:='a\r\n b'",
            "\u{feff}time t // é\r\nconst A := 'a\r\n b'\r\n",
        ),
    ];
    for (text, wanted) in cases {
        assert_eq!(format("test", text).unwrap_or_default(), wanted, "{text}");
    }
}

#[test]
fn the_check_sees_each_kind_of_change() {
    let content = |text: &'static str| content(text, &concrete::items(text).unwrap());
    assert_eq!(content("time  a+1 // b"), content("time a + 1 // b\n"));
    for (one, other) in [
        ("time not(a) == b", "time not (a) == b"),
        ("time c ? a : b:d", "time c ? a:b : d"),
        ("time a // b", "time a"),
        ("time /* b */ a", "time a /* b */"),
        ("time 'a b'", "time 'a  b'"),
    ] {
        assert_ne!(content(one), content(other));
    }
}
