//! Sigma rules, lowered to the rules and trackers of each sensor that has their logsource.
//!
//! A [`Collection`] is read once. [`apply`](Collection::apply) then lowers each rule against a
//! sensor's `logsource` lines, which give its condition a start and may rename its fields. A rule
//! that cannot be lowered is left out, and stops no other.

mod binding;
mod collection;
mod condition;
mod correlation;
mod detection;
mod document;
mod entry;
mod lowering;
mod measure;
mod modifiers;
mod references;
mod subset;
mod trees;
mod values;
mod yaml;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt::Display;

pub(crate) use collection::Collection;

use crate::diagnostic::{Code, Diagnostic, Diagnostics, Span};
use crate::model::SensorModel;
use crate::syntax::ast::Expr;
use crate::value::OwnedValue;

type Parsed<T> = Result<T, Diagnostic>;

/// Tries the compiler on what a rule is lowered to, while that rule can still be left out.
pub(crate) trait Trial {
    /// The value of a constant expression in a sensor.
    fn evaluate(&self, constant: &Expr, sensor: &SensorModel) -> Parsed<OwnedValue>;

    fn compile(&self, sensor: SensorModel) -> Result<(), Diagnostics>;
}

/// What became of the Sigma rules.
#[derive(Debug, Default)]
pub(crate) struct Applied {
    /// How many rules and correlations some sensor has taken.
    pub loaded: usize,
    /// Why each that could not be loaded was left out.
    pub skipped: Vec<Diagnostic>,
    /// For each logsource that no sensor has, how many rules want it.
    pub uncovered: BTreeMap<String, usize>,
    /// The constants that have filled a placeholder.
    pub placeholders: BTreeSet<String>,
    /// The names of the files.
    files: HashSet<String>,
}

impl Applied {
    pub fn has(&self, place: &Span) -> bool {
        self.files.contains(place.source().name())
    }
    /// What a run says about the rules that it goes on without.
    pub fn warnings(&self) -> impl Iterator<Item = Diagnostic> {
        let skipped = self.skipped.iter().map(|problem| {
            let warning =
                Diagnostic::warning(format_args!("skipped a Sigma rule: {}", problem.message));
            Diagnostic { severity: warning.severity, message: warning.message, ..problem.clone() }
        });
        let uncovered: usize = self.uncovered.values().sum();
        let all = uncovered + self.loaded;
        let uncovered = (uncovered > 0).then(|| {
            let message =
                format!("no sensor has the logsource of {uncovered} of the {all} Sigma rules");
            Code::NoEffect.warning(message).help("they match nothing; `sidereal check` lists them")
        });
        skipped.chain(uncovered)
    }
}

fn invalid(message: impl Display, place: &Span) -> Diagnostic {
    Code::InvalidSigma.error(message).at(place)
}
