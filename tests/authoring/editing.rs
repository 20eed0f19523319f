//! The answers about unsaved text. `‸` marks the cursor.

use std::collections::BTreeSet;

use sidereal::authoring::{Document, Workspace, check, format, packaged_rules};

use crate::common::{Scratch, assert_recorded, project};

const SHARED: &str = "\
// Ours.
const HOME := ['10.0.0.0/8']
def internal(ip) := IN_SUBNET(ip, HOME)
table assets from 'assets.csv'
table threat optional
alert \"Inside\" { when internal(host) and (port) > 1 }
";

/// Asks about `text` as the file `a.stellar`, beside `b.stellar` and the file that both import.
fn ask<T>(text: &str, question: impl FnOnce(&Document<'_>, usize) -> T) -> T {
    let scratch = Scratch::new();
    scratch.write("lib/shared.stellar", SHARED);
    scratch.write("b.stellar", "sensor b\nenrich { let host := src }\nimport 'lib/shared.stellar'");
    scratch.write("package.json", "{\"name\": \"no sensor\"}");
    let text = format!("sensor a\nimport 'lib/shared.stellar'\n{text}");
    let mut workspace = Workspace::new(scratch.config());
    workspace.edit(scratch.path("a.stellar"), &text.replace('‸', ""));
    question(&workspace.document(scratch.path("a.stellar")).unwrap(), text.find('‸').unwrap())
}

fn places<'s>(spans: impl IntoIterator<Item = &'s sidereal::Span>) -> String {
    let place = |span: &sidereal::Span| {
        let name = span.source().name().rsplit('/').next().unwrap().replace(".stellar", "");
        format!("{name}:{}:{}", span.line(), span.text())
    };
    let mut places: Vec<_> = spans.into_iter().map(place).collect();
    places.sort();
    places.join(" ")
}

#[test]
fn a_name_leads_to_what_the_compiler_takes_it_for() {
    for (text, wanted) in [
        ("const A := ‸HOME", "shared:2:HOME"),
        ("const A := internal‸(1)", "shared:3:internal"),
        ("const A := MAP([], HOME -> ‸HOME.x)", "a:3:HOME"),
        ("enrich {\nlet x := ‸x\n}", ""),
        ("enrich {\nlet x := 1\ny := (`‸x.z`)\n}", "a:4:x"),
        ("enrich {\nHOME := 1\ny := ‸HOME\n}", "a:4:HOME"),
        ("threat { bad := 1 }\nalert 'r' { when threatintels.‸bad }", "a:3:bad"),
        ("enrich { a := LOOKUP('‸assets', 1) }", "shared:4:assets"),
        ("test 't' { expect FIRED('‸Inside') }", "shared:6:\"Inside\""),
        ("track t {\nper a\nwindow 1m\nn := COUNT()\nemit when ‸n\n}", "a:6:n"),
        ("const B := (\nconst A := ‸HOME", "shared:2:HOME"),
        ("import '‸b.stellar'", "b:1:"),
    ] {
        assert_eq!(ask(text, |document, at| places(&document.definitions(at))), wanted, "{text}");
    }
}

#[test]
fn a_rename_reaches_every_sensor_that_shares_the_name() {
    let rename = |text, name| {
        ask(text, |document, at| match document.rename(at, name) {
            Ok(fixes) => places(fixes.iter().map(|fix| &fix.span)) + " " + &fixes[0].replacement,
            Err(problem) => problem.message,
        })
    };
    let tracked = "enrich { let ‸k := 1 }\ntrack t {\nper k\nwindow 1m\nemit when true\n}";
    for (text, name, wanted) in [
        ("enrich { let ‸host := host }", "h", "a:3:host b:2:host shared:6:host h"),
        ("const A := ‸HOME", "OURS", "a:3:HOME shared:2:HOME shared:3:HOME OURS"),
        (
            "test 't' { expect FIRED('‸Inside') }",
            "It's \"in\"",
            r#"a:3:'Inside' shared:6:"Inside" "It's \"in\"""#,
        ),
        ("const T := 'assets'\nconst A := LOOKUP(T, ‸1)", "x", "no name here"),
        (
            "const T := '‸assets'\nenrich { a := LOOKUP(T, 1) }",
            "x",
            "a:3:'assets' shared:4:assets x",
        ),
        ("enrich { let ‸port := 1 }", "p", "it is a field of the event"),
        ("enrich { ‸out := 1 }", "o", "a field in the output"),
        ("enrich { a := LOOKUP('‸threat', 1) }", "t", "the store knows it"),
        (tracked, "key", "the tracker `t` would lose its saved state"),
        ("const A := ‸HOME", "ip", "`ip` already means something else"),
        ("const A := ‸HOME", "port", "`port` already means something else"),
        ("const A := ‸internal(1)", "TO_LOWER", "already means something else"),
        ("const A := ‸HOME", "not", "not a plain name"),
        ("const A := ‸TO_LOWER(1)", "x", "these rules do not define it"),
        ("const A := ‸HOME\nconst B := HOME +", "x", "first fix the error"),
    ] {
        let got = rename(text, name);
        assert!(got.contains(wanted), "{text}: {got}");
    }
}

#[test]
fn completion_offers_what_fits_the_place() {
    let fields = BTreeSet::from(["id.orig_h".to_owned(), "user-agent".to_owned()]);
    for (text, typed, present, absent) in [
        ("al‸", "al", "alert track", "when HOME"),
        ("alert 'r' {\n when a\n sc‸\n}", "sc", "score tags", "per alert HOME"),
        ("track t { ‸", "", "per window emit", "given"),
        ("track t {\n n := ‸", "", "COUNT DISTINCT", "HOME TO_LOWER"),
        (
            "alert 'r' {\n when a and\n ‸\n}",
            "",
            "HOME internal TO_LOWER `user-agent`",
            "score FIRED",
        ),
        ("alert 'r' { when id.‸ }", "id.", "id.orig_h port", "src"),
        ("def f(first) := MAP(first, item -> it‸", "it", "first item", "it ip"),
        ("test 't' {\n expect F‸\n}", "F", "FIRED is_alert", "F"),
        ("const A := LOOKUP('a‸')", "a", "assets threat", "HOME"),
        ("const A := LOOKUP(‸)", "", "'assets'", "HOME"),
        ("suppress 's' {\n covers [‸", "", "\"Inside\"", "HOME"),
        ("const A := 'HO‸'", "", "", "HOME"),
        ("const A := 1 // HO‸", "", "", "HOME"),
    ] {
        ask(text, |document, at| {
            let found = document.completions(at, &fields);
            let has = |word: &str| found.items.iter().any(|item| item.text == word);
            assert!(present.split_whitespace().all(has), "{text}: {present}");
            assert!(!absent.split_whitespace().any(has), "{text}: {absent}");
            assert!(found.items.is_empty() || document.text()[found.start..at] == *typed, "{text}");
        });
    }
}

#[test]
fn hover_and_signatures_describe_functions_and_definitions() {
    let hover = |text| ask(text, |document, at| document.hover(at).unwrap().markdown);
    assert_eq!(
        hover("const A := ‸HOME"),
        "```stellar\n// Ours.\nconst HOME := ['10.0.0.0/8']\n```"
    );
    assert!(hover("const A := ‸LOOKUP(").contains("LOOKUP('assets', '192.0.2.200') // null"));
    assert!(hover("track t {\n ‸window 1h\n}").contains("window 5m"));
    assert_ne!(hover("track t {\n m := ‸MAX(a)\n}"), hover("const A := ‸MAX(a)"));
    let parameter = |text| {
        let (signature, active) = ask(text, |document, at| document.signature(at))?;
        Some(signature.label[signature.parameters().remove(active)].to_owned())
    };
    assert_eq!(parameter("const A := LOOKUP('a,', [1, ‸").as_deref(), Some("key"));
    assert_eq!(parameter("const A := internal(‸)").as_deref(), Some("ip"));
    assert!(parameter("const A := COALESCE(1, 2, 3, ‸").unwrap().ends_with("..."));
    assert_eq!(parameter("const A := LOOKUP(\nconst B := ‸"), None);
}

#[test]
fn an_imported_file_is_checked_with_the_sensors_above_it() {
    let scratch = Scratch::new();
    scratch.write("a.stellar", "sensor a\nimport 'lib/new.stellar'\nenrich { x := half(1) }");
    scratch.write("lib/other.txt", "");
    let file = scratch.path("lib/new.stellar");
    let mut workspace = Workspace::new(scratch.config());
    workspace.edit(&file, "def halve(n) := n / 2");
    let problems = check(workspace.document(&file).unwrap().config(), None).problems.0;
    assert_eq!(problems[0].message, "unknown function `half`");
}

#[test]
fn half_typed_text_gets_answers_that_lie_within_it() {
    let scratch = Scratch::with_authoring_fixture();
    let file = scratch.path("rules/conn.stellar");
    let whole: Vec<char> = std::fs::read_to_string(&file).unwrap().chars().collect();
    let noise =
        ["'", "\"", "`", "/*", "//", "\r", "\r\n", "é😀", "(", "}", "{", ".", ":=", "\u{a0}"];
    let mut workspace = Workspace::new(scratch.config());
    let mut random = fastrand::Rng::with_seed(21);
    for _ in 0..400 {
        let cut = random.usize(..whole.len());
        let resume =
            if random.bool() { whole.len() } else { (cut + random.usize(..9)).min(whole.len()) };
        let mut before = String::from_iter(&whole[..cut]);
        before.extend((0..random.usize(..3)).map(|_| noise[random.usize(..noise.len())]));
        let typed = before.clone() + &String::from_iter(&whole[resume..]);
        workspace.edit(&file, &typed);
        let document = workspace.document(&file).unwrap();
        let text = document.text();
        let at = text.floor_char_boundary(before.len());
        let mut ranges = Vec::new();
        ranges.push(document.completions(at, &BTreeSet::new()).start..at);
        ranges.extend(document.hover(at).map(|hover| hover.range));
        ranges.extend(document.tokens().into_iter().map(|token| token.2));
        ranges.extend(document.outline().into_iter().flat_map(|it| [it.range, it.name_range]));
        ranges.extend(document.runnables().into_iter().map(|it| it.range));
        ranges.extend(document.references(at, true).iter().map(sidereal::Span::range));
        assert!(ranges.into_iter().all(|range| text.get(range).is_some()), "{typed:?}");
        _ = (document.signature(at), document.rename(at, "x"), check(document.config(), None));
        let refusal = format("a", &typed).err().unwrap_or_default();
        assert!(refusal.0.iter().all(|problem| problem.span.is_some()), "{typed:?}");
    }
}

#[test]
fn every_item_of_the_packaged_rules_is_in_the_outline() {
    let mut workspace = Workspace::default();
    for (name, text) in packaged_rules() {
        let file = project("rules").join(name);
        workspace.edit(&file, text);
        let items = text.lines().filter(|line| line.starts_with(char::is_lowercase));
        let words: Vec<_> = items.map(|line| line.split(' ').next().unwrap()).collect();
        let outline = workspace.document(&file).unwrap().outline();
        assert_eq!(outline.iter().map(|section| section.word).collect::<Vec<_>>(), words);
    }
}

#[test]
fn the_textmate_grammar_has_the_words_of_the_language() {
    let path = project("editors/vscode/stellar.tmLanguage.json");
    let grammar = std::fs::read_to_string(&path).unwrap();
    let list = regex::Regex::new(r"\(\?<word>[a-z|]*\)").unwrap();
    assert!(list.is_match(&grammar));
    let words = format!("(?<word>{})", sidereal::authoring::block_words().join("|"));
    assert_recorded(&path, &list.replace_all(&grammar, words));
}

#[test]
fn an_extension_sees_the_packaged_sensors_but_cannot_rename_their_names() {
    let scratch = Scratch::new();
    let file = scratch.path("site.stellar");
    let text = "extend all\nconst HOME := ['10.0.0.0/8']\nalert 'a' { when internal(src_ip) }";
    let mut workspace = Workspace::new(scratch.config());
    workspace.edit(&file, text);
    let document = workspace.document(&file).unwrap();
    let hover = document.hover(text.find("internal").unwrap()).unwrap();
    assert!(hover.markdown.contains("def internal(ip)"), "{hover:?}");
    let refusal = document.rename(text.find("HOME").unwrap(), "OURS").unwrap_err();
    assert_eq!(refusal.message, "cannot rename `HOME`: the packaged sensors use it");
}

#[test]
fn a_shared_file_finds_its_sensors_in_a_sibling_folder() {
    let scratch = Scratch::new();
    scratch.write("rules/sensors/a.stellar", "sensor a\nimport '../lib/b.stellar'\ntime T");
    let file = scratch.write("rules/lib/b.stellar", "");
    let mut workspace = Workspace::new(scratch.config());
    workspace.edit(&file, "const T := 1");
    assert_eq!(places(&workspace.document(&file).unwrap().references(6, true)), "a:3:T b:1:T");
}
