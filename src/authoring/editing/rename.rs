//! Renaming, which is refused wherever a name would lose its meaning.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use super::symbols::{Mention, distinct};
use super::{Document, SymbolKind, Workspace, manual};
use crate::authoring::literal::{quote, spelling};
use crate::diagnostic::{Diagnostic, Fix, Span};

impl Document<'_> {
    /// The place and the text of the name at `offset`, or why it cannot be renamed.
    pub fn renamable(&self, offset: usize) -> Result<(Range<usize>, &str), Diagnostic> {
        let mention = self.to_rename(offset)?.0;
        Ok((mention.span.range(), &mention.symbol.name))
    }

    /// The edits, in any files, that give the name at `offset` a new spelling.
    pub fn rename(&self, offset: usize, name: &str) -> Result<Vec<Fix>, Diagnostic> {
        let (Mention { symbol, .. }, related) = self.to_rename(offset)?;
        let is_label = matches!(symbol.kind, SymbolKind::Rule | SymbolKind::Table);
        let is_plain = spelling(name) == name && !name.contains(['.', ':', '`']) && name != "_";
        if !is_label && !is_plain {
            return Err(Diagnostic::error(format_args!("`{name}` is not a plain name")));
        }
        let fixes = related.into_iter().map(|Mention { span, .. }| {
            let replacement = match span.text().chars().next_back() {
                Some(mark @ ('\'' | '"')) => quote(name, mark),
                _ if is_plain => name.to_owned(),
                _ => quote(name, '"'),
            };
            Fix { span: span.clone(), replacement }
        });
        let fixes: Vec<_> = fixes.collect();
        let is_builtin = symbol.kind == SymbolKind::Function && manual::function(name).is_some();
        if is_builtin || !self.means_the_same_after(&fixes) {
            return Err(Diagnostic::error(format_args!("`{name}` already means something else")));
        }
        Ok(fixes)
    }

    /// The mention at `offset`, and all that must change with it.
    fn to_rename(&self, offset: usize) -> Result<(&Mention, Vec<&Mention>), Diagnostic> {
        // A line that does not parse may hold the name too.
        if let Some(problem) = self.loaded.problems.0.first() {
            let place = problem.span.as_ref().map(|span| format!(" at {span}")).unwrap_or_default();
            return Err(Diagnostic::error(format_args!("first fix the error{place}")));
        }
        let mention = self.mentions_at(offset).next();
        let mention = mention.ok_or_else(|| Diagnostic::error("there is no name here"))?;
        let related = self.index().related(self.mentions_at(offset));
        let is_defined = related.iter().any(|it| it.definition_end.is_some());
        let reason_to_refuse = related.iter().find_map(|it| self.reason_to_refuse(it));
        match reason_to_refuse
            .or_else(|| (!is_defined).then(|| "these rules do not define it".into()))
        {
            None => Ok((mention, distinct(related))),
            Some(reason) => {
                let name = &mention.symbol.name;
                Err(Diagnostic::error(format_args!("cannot rename `{name}`: {reason}")))
            }
        }
    }

    fn reason_to_refuse(&self, Mention { symbol, span, sensor, .. }: &Mention) -> Option<String> {
        let model = &self.loaded.sensors[*sensor];
        let is_from_file = || {
            model
                .tables
                .iter()
                .any(|it| it.declaration.name.text == symbol.name && it.path.is_some())
        };
        let tracker = model.trackers.iter().find(|tracker| {
            let aggregated = tracker.aggregates.iter().map(|aggregate| &aggregate.value);
            tracker.per.iter().chain(aggregated).any(|part| contains(&part.span, span))
        });
        Some(match (symbol.kind, tracker) {
            (SymbolKind::Field, _) => format!("at {span} it is a field of the event"),
            (SymbolKind::Output, _) => "it is the name of a field in the output".into(),
            (SymbolKind::Tracker, _) => "the tracker would lose its saved state".into(),
            (SymbolKind::Table, _) if !is_from_file() => "the store knows it by this name".into(),
            (_, Some(it)) => format!("the tracker `{}` would lose its saved state", it.name.text),
            _ if Workspace::file_named(span.source().name()).is_none() => {
                "the packaged sensors use it".into()
            }
            _ => return None,
        })
    }

    /// Whether the rules still parse, and no name has come to stand for something else.
    fn means_the_same_after(&self, fixes: &[Fix]) -> bool {
        let mut by_file: BTreeMap<_, Vec<&Fix>> = BTreeMap::new();
        for fix in fixes {
            by_file.entry(fix.span.source().name()).or_default().push(fix);
        }
        let mut workspace = self.workspace.clone();
        for (file, mut fixes) in by_file {
            fixes.sort_by_key(|fix| fix.span.range().start);
            let mut text = fixes[0].span.source().text().to_owned();
            fixes
                .iter()
                .rev()
                .for_each(|fix| text.replace_range(fix.span.range(), &fix.replacement));
            workspace.edit(file, &text);
        }
        workspace.document(&self.file).is_some_and(|after| {
            after.loaded.problems.0.is_empty() && after.bindings() == self.bindings()
        })
    }

    /// For each mention, the position of the first one of its symbol.
    fn bindings(&self) -> Vec<usize> {
        let mut first = HashMap::new();
        let mentions = self.index().mentions.iter().enumerate();
        mentions.map(|(position, it)| *first.entry(&it.symbol).or_insert(position)).collect()
    }
}

fn contains(outer: &Span, inner: &Span) -> bool {
    Arc::ptr_eq(outer.source(), inner.source()) && outer.range().contains(&inner.range().start)
}
