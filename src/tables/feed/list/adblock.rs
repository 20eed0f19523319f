//! What an adblock filter says of a host or a URL, apart from where it stands in the line.

use super::line::{Form, Line};
use crate::tables::feed::extract::Keys;
use crate::tables::feed::indicator::{clean_key, is_host_name, is_indicator, with_subdomains};

/// After a list of sites, these hide parts of their pages and block nothing.
const COSMETIC_MARKS: [&str; 6] = ["##", "#@#", "#?#", "#$#", "#%#", "#@"];

/// With one of these options, a filter blocks only on some sites, or does not block at all.
const LIMITS: [&str; 9] = [
    "badfilter",
    "domain",
    "from",
    "denyallow",
    "client",
    "csp",
    "removeparam",
    "removeheader",
    "replace",
];

/// With only these options, an exception holds for every request.
const UNCONDITIONAL: [&str; 5] = ["", "important", "all", "document", "doc"];

/// Gives nothing if the line is no filter.
pub(super) fn read(line: &str) -> Option<Line<'_>> {
    if line.starts_with('!') || is_cosmetic(line) {
        return Some(Line::Other);
    }
    let exception = line.strip_prefix("@@");
    let filter = exception.unwrap_or(line);
    let (pattern, options) = filter.split_once('$').unwrap_or((filter, ""));
    let pattern = pattern.split_whitespace().next()?;
    let target = (pattern.strip_prefix("||"))
        .or_else(|| pattern.strip_prefix('|').filter(|url| url.starts_with("http")))
        .or_else(|| pattern.ends_with('^').then(|| pattern.trim_start_matches("://")))
        .or(exception.map(|_| pattern))?;
    let target = target.trim_end_matches(['^', '|', '*']);
    // A row of a table may start with empty cells.
    if target.contains('|') {
        return None;
    }
    let has_pattern = target.trim_start_matches("*.").contains(['*', '^']);
    let is_key = !has_pattern
        && (is_indicator(target) || pattern.contains('^') && is_host_name(&clean_key(target)));
    let mut names = options.split(',').map(|it| it.split('=').next().unwrap_or(it).trim());
    let keys = || Keys::from_iter([with_subdomains(target)]);
    Some(match exception {
        Some(_) if is_key && names.all(|name| UNCONDITIONAL.contains(&name)) => {
            Line::Allows { keys: keys(), has_subdomains: true }
        }
        Some(_) => Line::Other,
        None if names.any(|name| LIMITS.contains(&name)) => Line::Other,
        None if is_key => Line::Lists { keys: keys(), comment: "", form: Form::Rule },
        None => Line::Pattern,
    })
}

fn is_cosmetic(line: &str) -> bool {
    line.find('#').is_some_and(|mark| {
        let (sites, rest) = line.split_at(mark);
        let selector = COSMETIC_MARKS.iter().find_map(|mark| rest.strip_prefix(mark));
        selector.is_some_and(|selector| !selector.is_empty() && !selector.starts_with(' '))
            && !sites.contains([' ', '\t', '/'])
    })
}
