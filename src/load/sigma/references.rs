//! Which rules each filter and correlation names.

use std::collections::{HashMap, HashSet};

use super::{Collection, Parsed};
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::ast::Name;

/// A document, by its position among those of its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Target {
    Rule(usize),
    Correlation(usize),
}

pub(super) struct References {
    /// What each correlation names. It comes after any other correlation that it names.
    pub correlations: Vec<(usize, Vec<Target>)>,
    /// The filters of each rule.
    pub filters: Vec<Vec<usize>>,
    /// What is there only for the sake of a correlation.
    pub silent: HashSet<Target>,
}

struct NameIndex<'c>(HashMap<&'c str, Vec<Target>>);

impl NameIndex<'_> {
    fn find(&self, name: &Name) -> Parsed<Target> {
        match self.0.get(&*name.text).map(Vec::as_slice) {
            Some([only]) => Ok(*only),
            Some(_) => {
                let problem =
                    Code::Ambiguous.error(format_args!("several rules are named `{}`", name.text));
                Err(problem.at(&name.span))
            }
            None => {
                let problem = Code::UnknownName.error(format_args!(
                    "no rule that was read has the name or id `{}`",
                    name.text
                ));
                Err(problem.at(&name.span).did_you_mean(&name.text, self.0.keys().copied()))
            }
        }
    }
}

impl References {
    pub fn of(collection: &Collection, skipped: &mut Vec<Diagnostic>) -> Self {
        let rules = collection.rules.iter().map(|it| &it.header).zip((0..).map(Target::Rule));
        let correlations = collection.correlations.iter().map(|it| &it.header);
        let mut index = NameIndex(HashMap::new());
        for (header, target) in rules.chain(correlations.zip((0..).map(Target::Correlation))) {
            for name in header.references() {
                let targets = index.0.entry(&name.text).or_default();
                targets.extend((targets.last() != Some(&target)).then_some(target));
            }
        }
        let named = |generates: bool| -> HashSet<_> {
            let all = collection.correlations.iter().filter(|it| it.generates == generates);
            all.flat_map(|it| &it.rules).filter_map(|name| index.find(name).ok()).collect()
        };
        Self {
            correlations: in_order(collection, &index, skipped),
            filters: filters(collection, &index, skipped),
            silent: &named(false) - &named(true),
        }
    }
}

fn in_order(
    collection: &Collection,
    index: &NameIndex<'_>,
    skipped: &mut Vec<Diagnostic>,
) -> Vec<(usize, Vec<Target>)> {
    let mut waiting: Vec<(usize, Vec<Target>)> = Vec::new();
    for (position, correlation) in collection.correlations.iter().enumerate() {
        match correlation.rules.iter().map(|name| index.find(name)).collect() {
            Ok(targets) => waiting.push((position, targets)),
            Err(problem) => skipped.push(problem),
        }
    }
    let mut ordered = Vec::new();
    loop {
        let later: HashSet<_> = waiting.iter().map(|(it, _)| Target::Correlation(*it)).collect();
        let placed = ordered.len();
        ordered.extend(
            waiting.extract_if(.., |(_, targets)| !targets.iter().any(|it| later.contains(it))),
        );
        if ordered.len() == placed {
            break;
        }
    }
    skipped.extend(waiting.iter().map(|(position, _)| {
        let title = &collection.correlations[*position].header.title;
        Code::Recursion.error("correlations cannot name each other in a cycle").at(&title.span)
    }));
    ordered
}

/// A filter goes on without a rule that is not there, since filters are shared between rule sets.
fn filters(
    collection: &Collection,
    index: &NameIndex<'_>,
    skipped: &mut Vec<Diagnostic>,
) -> Vec<Vec<usize>> {
    let mut by_rule = vec![Vec::new(); collection.rules.len()];
    for (position, filter) in collection.filters.iter().enumerate() {
        let mut named = |name: &Name| match index.find(name) {
            Ok(Target::Rule(rule)) => Some(rule),
            Ok(Target::Correlation(_)) => {
                skipped.push(super::invalid(
                    "a filter applies to rules, not to a correlation",
                    &name.span,
                ));
                None
            }
            Err(problem) => {
                skipped.push(problem);
                None
            }
        };
        let rules: Vec<_> = match &filter.rules {
            Some(names) => names.iter().filter_map(&mut named).collect(),
            None => (0..by_rule.len()).collect(),
        };
        for rule in rules {
            if filter.logsource.is_met_by(&collection.rules[rule].logsource.parts) {
                by_rule[rule].push(position);
            }
        }
    }
    by_rule
}
