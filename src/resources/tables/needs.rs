//! The tables that the rules ask for.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::diagnostic::Span;

/// A `table` line of a rule file.
#[derive(Clone, Debug)]
pub(crate) struct TableDeclaration {
    pub name: String,
    pub file: Option<PathBuf>,
    pub key: Option<String>,
    pub optional: bool,
    pub span: Span,
}

/// The position of a table among those that the rules need.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TableId(pub(super) usize);

#[derive(Clone, Debug, Default)]
pub(crate) struct TableNeeds {
    pub(super) tables: Vec<TableDeclaration>,
    /// Whether some rule computes a table's name.
    pub(super) whole_store: bool,
    /// The names that the rules declare, whether or not they use them.
    pub(super) declared: BTreeSet<String>,
    /// The stored tables whose absence is not worth a warning.
    pub expected_absent: BTreeSet<String>,
}

impl TableNeeds {
    /// Asks for a table. It is optional only if it is so to everyone who asks.
    pub fn add(&mut self, table: TableDeclaration) -> TableId {
        let Some(position) = self.tables.iter().position(|other| other.is_same_table(&table))
        else {
            self.tables.push(table);
            return TableId(self.tables.len() - 1);
        };
        if self.tables[position].optional && !table.optional {
            self.tables[position] = table;
        }
        TableId(position)
    }

    /// Asks for the declared table of this name, or else for the stored one.
    pub fn add_named(
        &mut self,
        name: &str,
        declared: &[TableDeclaration],
        span: Span,
        optional: bool,
    ) -> TableId {
        let table =
            declared.iter().find(|table| table.name == name).cloned().unwrap_or_else(|| {
                self.declared.extend(declared.iter().map(|table| table.name.clone()));
                TableDeclaration { name: name.to_owned(), file: None, key: None, optional, span }
            });
        self.add(table)
    }

    /// Asks for every stored table, to be found by name.
    pub fn add_whole_store(&mut self) {
        self.whole_store = true;
    }

    pub(super) fn uses_store(&self) -> bool {
        self.whole_store || self.tables.iter().any(|table| table.file.is_none())
    }
}

impl TableDeclaration {
    pub(super) fn is_same_table(&self, other: &Self) -> bool {
        (&self.name, &self.file, &self.key) == (&other.name, &other.file, &other.key)
    }
}
