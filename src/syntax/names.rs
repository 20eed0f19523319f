//! What a name refers to. The compiler and the lints both ask here, so they cannot disagree.

use std::collections::HashMap;

use super::ast::Name;
use super::items::Definition;

/// The `const`s and `def`s of a sensor.
pub(crate) struct Definitions<'d>(HashMap<&'d str, &'d Definition>);

/// What a name, or a prefix of it, stands for.
pub(crate) enum Binding<'d, P> {
    Parameter(P),
    Constant(&'d Definition),
    /// A variable or a field.
    Free,
}

impl<'d> Definitions<'d> {
    pub fn new(definitions: &'d [Definition]) -> Self {
        Self(definitions.iter().map(|definition| (&*definition.name.text, definition)).collect())
    }

    pub fn get(&self, name: &str) -> Option<&'d Definition> {
        self.0.get(name).copied()
    }

    /// In no order.
    pub fn iter(&self) -> impl Iterator<Item = &'d Definition> {
        self.0.values().copied()
    }

    pub fn names(&self) -> impl Iterator<Item = &'d str> {
        self.0.keys().copied()
    }

    /// The `def` that a call of `name` means, and its parameters.
    pub fn function(&self, name: &str) -> Option<(&'d Definition, &'d [Name])> {
        let definition = self.get(name)?;
        Some((definition, definition.parameters.as_deref()?))
    }

    /// Resolves a dotted name, and gives the path that is left to read inside its binding.
    /// `parameters` come innermost first. A statement that has assigned the name hides a constant.
    pub fn resolve<'n, 'p, P>(
        &self,
        name: &'n str,
        mut parameters: impl Iterator<Item = (&'p str, P)>,
        is_assigned: impl FnOnce() -> bool,
    ) -> (Binding<'d, P>, Option<&'n str>) {
        let parameter = parameters.find_map(|(known, parameter)| {
            let (_, path) = splits(name).find(|(prefix, _)| *prefix == known)?;
            Some((Binding::Parameter(parameter), path))
        });
        let constant = || {
            let found = splits(name).find_map(|(prefix, path)| {
                let constant = self.get(prefix).filter(|found| found.parameters.is_none())?;
                Some((Binding::Constant(constant), path))
            });
            found.filter(|_| !is_assigned())
        };
        parameter.or_else(constant).unwrap_or((Binding::Free, None))
    }
}

/// A dotted name as itself, and as each prefix with the path that follows it; longest first.
pub(crate) fn splits(name: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    let shorter = name.rmatch_indices('.').map(|(dot, _)| (&name[..dot], Some(&name[dot + 1..])));
    [(name, None)].into_iter().chain(shorter)
}
