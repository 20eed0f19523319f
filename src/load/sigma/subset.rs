//! A part of a collection, for a tool that knows which rules cannot fire.

use std::collections::HashSet;

use super::Collection;

impl Collection {
    /// The rules whose title or id is among `names`, and all correlations and filters with the rules
    /// that they name.
    pub(crate) fn subset(&self, names: &HashSet<String>) -> Self {
        let filtered = self.filters.iter().flat_map(|filter| filter.rules.iter().flatten());
        let correlated = self.correlations.iter().flat_map(|correlation| &correlation.rules);
        let named: HashSet<_> = filtered.chain(correlated).map(|name| &name.text).collect();
        let rules = self.rules.iter().filter(|rule| {
            let mut own = rule.header.references().chain([&rule.header.title]);
            own.any(|name| names.contains(&name.text) || named.contains(&name.text))
        });
        Self {
            rules: rules.cloned().collect(),
            correlations: self.correlations.clone(),
            filters: self.filters.clone(),
            ..Self::default()
        }
    }

    /// Whether any of its files holds this text.
    pub(crate) fn mentions(&self, text: &str) -> bool {
        self.sources.files.iter().any(|(_, file)| file.text().contains(text))
    }
}
