//! Checking the `from` clauses, by which trackers take each other's findings.

use super::Blocks;
use crate::diagnostic::{Code, Diagnostic};

/// An error for each source that is no tracker, and one for a cycle.
pub(super) fn problems(trackers: &Blocks<'_>) -> Vec<Diagnostic> {
    let sources = |tracker: usize| &trackers[tracker][0].1.sources;
    let all = (0..trackers.len()).flat_map(sources);
    let unknown = all.filter(|source| !trackers.contains_key(&*source.text)).map(|source| {
        let problem =
            Code::UnknownName.error(format_args!("there is no tracker `{}`", source.text));
        problem.at(&source.span).did_you_mean(&source.text, trackers.keys().copied())
    });
    let mut problems: Vec<_> = unknown.collect();

    let mut is_done = vec![false; trackers.len()];
    for start in 0..trackers.len() {
        let mut path = vec![(start, sources(start).iter())];
        while let Some((tracker, untried)) = path.last_mut() {
            let Some(source) = untried.next() else {
                is_done[*tracker] = true;
                path.pop();
                continue;
            };
            let Some(next) = trackers.get_index_of(&*source.text).filter(|it| !is_done[*it]) else {
                continue;
            };
            if let Some(first) = path.iter().position(|(tracker, _)| *tracker == next) {
                let names =
                    path[first..].iter().map(|(tracker, _)| &*trackers[*tracker][0].1.name.text);
                let cycle: Vec<_> = names.chain([&*source.text]).collect();
                let message =
                    format!("trackers cannot take findings in a cycle: {}", cycle.join(" from "));
                problems.push(Code::Recursion.error(message).at(&source.span));
                return problems;
            }
            path.push((next, sources(next).iter()));
        }
    }
    problems
}
