//! The names that a session knows, for completion and hints.

use super::Session;
use crate::authoring::field_names::FieldNames;
use crate::authoring::literal::{can_be_spelled, signature, spelling};
use crate::model::walk;

/// What can be written in a session, beyond the built-in functions.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Vocabulary {
    /// Fields, variables and constants, in order, with backticks where they need them.
    pub names: Vec<String>,
    /// Each `def`, as its name and its signature.
    pub definitions: Vec<(String, String)>,
    /// Each table that has a `table` line, with the file that it names.
    pub tables: Vec<(String, Option<std::path::PathBuf>)>,
}

impl Session {
    /// What can be written now. The fields are those of the current event and a sample of the rest.
    pub fn vocabulary(&self) -> Vocabulary {
        let mut names = self.log.fields.clone();
        if let Some(current) = self.current() {
            FieldNames::default().gather(current.json, &mut names);
        }
        let shaped: Vec<_> = names.iter().flat_map(|path| self.model.shaped_names(path)).collect();
        names.extend(shaped);
        names.extend(walk::shaped_fields(&self.model).map(|field| field.name.text.clone()));
        names.extend(self.variables().map(|(name, _)| name.to_owned()));
        names.extend(
            walk::statements(&self.model)
                .filter(|it| !it.is_guard())
                .map(|statement| statement.name.text.clone()),
        );
        if self.chosen.is_some() || !self.model.rules.is_empty() {
            names.extend(["is_alert", "threat.triage.score"].map(str::to_owned));
        }
        let mut definitions = Vec::new();
        for definition in &self.model.definitions {
            let name = definition.name.text.clone();
            match signature(definition) {
                Some(signature) => definitions.push((name, signature)),
                None => drop(names.insert(name)),
            }
        }
        names.retain(|name| can_be_spelled(name));
        let tables = self.model.tables.iter();
        Vocabulary {
            names: names.iter().map(|name| spelling(name)).collect(),
            definitions,
            tables: tables.map(|it| (it.declaration.name.text.clone(), it.path.clone())).collect(),
        }
    }
}
