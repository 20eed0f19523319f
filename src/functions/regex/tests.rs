use fastrand::Rng;

use super::automaton::Automaton;
use super::backtrack::Matcher;
use super::literals::Prefilter;
use super::pattern::read;
use super::program::Program;
use super::*;

const REGULAR_GROUPS: &[&str] = &["(", "(", "(?:", "(?i:", "(?iu:", "(?m:", "(?s:"];
const ALL_GROUPS: &[&str] = &["(", "(?:", "(?i:", "(?iu:", "(?=", "(?!", "(?<=", "(?<!", "(?>"];

fn random_pattern(rng: &mut Rng, depth: usize, groups: &[&str]) -> String {
    const ATOMS: &[&str] = &[
        "a", "b", "k", "ab", "Ab", "é", "-", ".", "[ab]", "[^a]", "[kéÉ]", r"\w", r"\s", r"\b",
        "^", "$",
    ];
    const REPEATS: &[&str] =
        &["", "", "", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{1,3}", "{2,}"];
    let mut pattern = String::new();
    for position in 0..rng.usize(1..=3) {
        if position > 0 && rng.u8(..4) == 0 {
            pattern.push('|');
        }
        if depth > 0 && rng.u8(..3) == 0 {
            pattern += rng.choice(groups).unwrap();
            pattern += &(random_pattern(rng, depth - 1, groups) + ")");
        } else {
            pattern += rng.choice(ATOMS).unwrap();
        }
        pattern += rng.choice(REPEATS).unwrap();
    }
    pattern
}

fn random_text(rng: &mut Rng, most: usize) -> String {
    let alphabet: Vec<char> = "aaabbAB-k \n\réÉ\u{212a}".chars().collect();
    let letters = rng.usize(4..=alphabet.len());
    (0..rng.usize(..=most)).map(|_| alphabet[rng.usize(..letters)]).collect()
}

/// Every match, and the text of each of its groups.
fn matches(program: &Program, groups: usize, text: &str, remembering: bool) -> Vec<String> {
    Matcher::with(program, text, 1 << 40, |matcher| {
        if remembering {
            matcher.remember().unwrap();
        }
        let mut all = Vec::new();
        let mut start = 0;
        while let Some(found) = matcher.find(start..text.len() + 1).unwrap() {
            let groups: Vec<_> = (1..groups).map(|number| matcher.group(number)).collect();
            start = found.end + usize::from(found.is_empty());
            all.push(format!("{found:?} {groups:?}"));
        }
        all
    })
}

#[test]
fn the_three_engines_agree() {
    let mut rng = Rng::with_seed(3);
    let mut compared = 0;
    for _ in 0..600 {
        let source = random_pattern(&mut rng, 2, REGULAR_GROUPS);
        let parsed = read(&source, rng.choice([WHOLE, ANYWHERE]).unwrap()).unwrap();
        let groups = parsed.groups.len();
        let program = Program::new(&parsed.tree, groups);
        let automaton = Automaton::new(&parsed.tree).unwrap();
        // Where a round of a loop can be empty, there are equally good ways to match.
        let is_ambiguous = parsed
            .tree
            .any(&|node| matches!(node, tree::Node::Repeat { body, .. } if body.lengths().0 == 0));
        for _ in 0..20 {
            let text = random_text(&mut rng, 7);
            let [plain, remembered] = [false, true].map(|on| matches(&program, groups, &text, on));
            assert_eq!(plain.is_empty(), remembered.is_empty(), "{source} on {text:?}");
            assert!(is_ambiguous || plain == remembered, "{source} on {text:?}");
            if let Some(answer) = automaton.is_match(&text) {
                assert_eq!(answer, !plain.is_empty(), "{source} on {text:?}");
                compared += usize::from(answer);
            }
        }
    }
    assert!(compared > 2000, "only {compared} matches were compared");
}

#[test]
fn a_text_that_matches_holds_a_required_literal() {
    let mut rng = Rng::with_seed(4);
    let mut checked = 0;
    for _ in 0..3000 {
        let source = random_pattern(&mut rng, 2, ALL_GROUPS);
        let parsed = read(&source, ANYWHERE).unwrap();
        let Some(literals) = literals::required(&parsed.tree) else { continue };
        let program = Program::new(&parsed.tree, parsed.groups.len());
        for text in (0..20).map(|_| random_text(&mut rng, 8)) {
            if !matches(&program, 0, &text, false).is_empty() {
                let lower = text.to_ascii_lowercase();
                assert!(literals.iter().any(|part| lower.contains(part)), "{source} on {text:?}");
                checked += 1;
            }
        }
    }
    assert!(checked > 2000, "only {checked} matches were checked");
}

#[test]
fn the_prefilter_finds_a_literal_at_any_position() {
    let mut rng = Rng::with_seed(5);
    for _ in 0..5000 {
        let literal = (random_text(&mut rng, 4) + "b").to_ascii_lowercase();
        let text = random_text(&mut rng, 70);
        let holds = text.to_ascii_lowercase().contains(&literal);
        assert_eq!(Prefilter::new(&[literal]).unwrap().passes(&text), holds, "{text:?}");
    }
}

fn pattern(source: &str, kind: Kind) -> Pattern {
    Pattern::new(source.into(), kind).unwrap()
}

#[test]
fn the_best_literals_are_chosen() {
    for (source, kind, literals) in [
        (".*(?i)union[+ ]+(all[+ ]+)?select.*", WHOLE, "select"),
        (".*(sqlmap|nikto)/[0-9].*", WHOLE, "nikto/ sqlmap/"),
        (r"\d+[.]Example[.]com", ANYWHERE, ".example.com"),
        ("(?iu)desk", ANYWHERE, "de"),
    ] {
        assert_eq!(pattern(source, kind).literals().unwrap().join(" "), literals);
    }
    assert_eq!(pattern("abc|d*", ANYWHERE).literals(), None);
}

#[test]
fn regular_patterns_that_make_backtracking_explode_get_an_answer() {
    for tail in ["!", "!\n", "é!"] {
        let text = "a".repeat(20_000) + tail;
        for source in ["(a+)+$", "(a|aa)+$", r"(\w*)*\b\d", "a*a*a*a*[b-z]"] {
            assert_eq!(
                pattern(source, ANYWHERE).is_match(&text, &Arena::default()),
                Ok(false),
                "{source}"
            );
        }
        let arena = Arena::default();
        let pattern = pattern(r"(a+)+\d|a", ANYWHERE);
        let replaced =
            arena.write_text(|out| replace::replace_all(&text, &pattern, "", &arena, out));
        assert_eq!(replaced, Ok(tail));
    }
}

#[test]
fn the_step_limit_is_an_error() {
    let error =
        pattern(r"(a+)+\1\d", WHOLE).is_match(&"a".repeat(64), &Arena::default()).unwrap_err();
    assert!(error.to_string().contains("limit of 10000000 steps"));
}

#[test]
fn large_patterns_are_refused() {
    for source in [
        "a".repeat(100_001),
        "(".repeat(65) + &")".repeat(65),
        "[".repeat(50_000),
        "((a{1000}){1000}){1000}".to_owned(),
        "(){99999999999999999999}".to_owned(),
        r"\pL".repeat(30_000),
    ] {
        let error = Pattern::new(Value::Text(&source), WHOLE).err().unwrap();
        assert!(error.to_string().contains("the limit of"), "{error}");
    }
}

#[test]
fn searches_that_stay_under_the_limit_still_use_up_the_events_budget() {
    let pattern = pattern(r"(a+)+\1\d", WHOLE);
    let arena = Arena::default();
    arena.spend(9_999_000).unwrap();
    let failure = (0..100).find_map(|_| pattern.is_match("aaaaaaaaaaaa1x", &arena).err());
    assert!(failure.unwrap().to_string().contains("budget"));
}
