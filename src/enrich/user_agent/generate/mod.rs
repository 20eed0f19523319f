//! Turns uap-core's `regexes.yaml` into the tables of `matcher.rs`. It is part of the build script.

#[path = "../fold.rs"]
mod fold;
mod literals;

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use literals::Clause;

use super::Result;

/// One entry of the file: `regex`, and keys such as `family_replacement`.
type Entry = HashMap<String, String>;

/// Each list in the file, the name of its range, and the replacements that make up its result.
const LISTS: [(&str, &str, &[&str]); 3] = [
    ("user_agent_parsers", "CLIENTS", &["family", "v1", "v2", "v3"]),
    ("os_parsers", "SYSTEMS", &["os", "os_v1", "os_v2", "os_v3", "os_v4"]),
    ("device_parsers", "DEVICES", &["device"]),
];

struct Pattern {
    regex: String,
    bounded: Option<(usize, String)>,
    clauses: Vec<Clause>,
    parts: Vec<String>,
}

/// Rust source for `LITERALS`, `PATTERNS` and the range of patterns that each list has.
pub fn tables(yaml: &str) -> Result<String> {
    let lists: HashMap<String, Vec<Entry>> = yaml_serde::from_str(yaml)?;
    let mut code = String::new();
    let mut patterns = Vec::new();
    for (list, range, parts) in LISTS {
        let start = patterns.len();
        for entry in &lists[list] {
            patterns.push(pattern(entry, parts)?);
        }
        writeln!(code, "pub(super) const {range}: Range<usize> = {start}..{};", patterns.len())?;
    }

    let mut users = BTreeMap::<String, usize>::new();
    for literal in patterns.iter().flat_map(|pattern| &pattern.clauses).flatten() {
        *users.entry(literal.clone()).or_default() += 1;
    }
    let literals: Vec<&String> = users.keys().collect();
    let id = |literal: &String| literals.partition_point(|other| *other < literal);
    // A guess at how many texts hold a literal: short ones, and above all those that many patterns name.
    let commonness =
        |literal: &String| users[literal].pow(2) << (3 * 6_usize.saturating_sub(literal.len()));

    let mut wakes = vec![Vec::new(); literals.len()];
    let mut meets = wakes.clone();
    let mut always = Vec::new();
    let mut further = HashMap::<Clause, usize>::new();
    writeln!(code, "static PATTERNS: [Pattern; {}] = [", patterns.len())?;
    for (number, Pattern { regex, bounded, mut clauses, parts }) in patterns.into_iter().enumerate()
    {
        clauses.sort_by_key(|clause| clause.iter().map(commonness).sum::<usize>());
        match clauses.first() {
            Some(rarest) => rarest.iter().for_each(|literal| wakes[id(literal)].push(number)),
            None => always.push(number),
        }
        let numbered = |clause| {
            let next = further.len();
            *further.entry(clause).or_insert_with_key(|clause| {
                clause.iter().for_each(|literal| meets[id(literal)].push(next));
                next
            })
        };
        let also: Vec<_> = clauses.into_iter().skip(1).map(numbered).collect();
        let parts = parts.join(", ");
        writeln!(
            code,
            "Pattern {{ regex: {regex:?}, bounded: {bounded:?}, also_needs: &{also:?}, parts: &[{parts}] }},"
        )?;
    }
    writeln!(code, "];\nstatic LITERALS: [Literal; {}] = [", literals.len())?;
    for ((text, wakes), meets) in literals.iter().zip(wakes).zip(meets) {
        writeln!(code, "Literal {{ text: {text:?}, wakes: &{wakes:?}, meets: &{meets:?} }},")?;
    }
    writeln!(code, "];\nconst ALWAYS_AWAKE: &[u16] = &{always:?};")?;
    writeln!(code, "const CLAUSES: usize = {};", further.len())?;
    Ok(code)
}

fn pattern(entry: &Entry, parts: &[&str]) -> Result<Pattern> {
    let flags = entry.get("regex_flag").map(|flags| format!("(?{flags})")).unwrap_or_default();
    let written = flags + &entry["regex"];
    let tokens: Vec<_> = tokens(&written).map(in_ascii).collect();
    let regex: String =
        tokens.iter().map(|token| lifted(token).map_or(*token, |(open, _)| open)).collect();
    let least_bound = tokens.iter().filter_map(|token| Some(lifted(token)?.1)).min();
    let bounded = least_bound.map(|bound| (bound, tokens.concat()));
    let clauses = literals::required(&regex_syntax::parse(&regex)?);
    let parts = parts.iter().zip(1..).map(|(name, group)| {
        let (template, trim) = match entry.get(&format!("{name}_replacement")) {
            Some(given) if given.trim().is_empty() => (format!("${group}"), false),
            Some(given) => (given.clone(), *name != "family" && given.contains('$')),
            None => (format!("${group}"), false),
        };
        format!("Part {{ template: {template:?}, trim: {trim} }}")
    });
    Ok(Pattern { regex, bounded, clauses, parts: parts.collect() })
}

/// Each escape, count in braces and other character of a pattern.
fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let length = match rest.chars().next()? {
            '\\' => 1 + rest[1..].chars().next().map_or(0, char::len_utf8),
            '{' => rest.find('}').map_or(1, |end| end + 1),
            other => other.len_utf8(),
        };
        let token;
        (token, rest) = rest.split_at(length);
        Some(token)
    })
}

/// The patterns are written for JavaScript, where these classes are ASCII.
fn in_ascii(token: &str) -> &str {
    match token {
        r"\d" => "[0-9]",
        r"\D" => "[^0-9]",
        r"\w" => "[0-9A-Za-z_]",
        r"\W" => "[^0-9A-Za-z_]",
        _ => token,
    }
}

/// For a count up to 100 or more, which bloats an automaton: the count with no bound, and the bound.
fn lifted(token: &str) -> Option<(&'static str, usize)> {
    let (least, most) = token.strip_prefix('{')?.strip_suffix('}')?.split_once(',')?;
    let open = match least {
        "0" => "*",
        "1" => "+",
        _ => return None,
    };
    most.parse().ok().filter(|most| *most >= 100).map(|most| (open, most))
}
