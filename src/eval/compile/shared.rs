//! Compiling the parts that many conditions have in common, and tests of values as text.

use std::sync::Arc;

use super::{Compiler, Names, Reach};
use crate::eval::Term;
use crate::eval::layout::{Identity, Origin};
use crate::syntax::ast::{self, ExprKind, Shared};
use crate::value::glob::GlobSet;

impl Compiler<'_> {
    pub(super) fn shared(&mut self, part: &Arc<Shared>, names: &mut dyn Names) -> Term {
        self.reach = Reach::Event;
        // Each reader's trace shows how the value came about.
        if self.build.options.traced {
            return self.compile(&part.value, names);
        }
        if let Some((_, known)) = self.shared.get(&Arc::as_ptr(part)) {
            return known.clone().into();
        }
        let value = self.compile(&part.value, names);
        let value = self.layout.once(value);
        self.shared.insert(Arc::as_ptr(part), (Arc::clone(part), value.clone()));
        value.into()
    }

    pub(super) fn like(
        &mut self,
        subject: &ast::Expr,
        patterns: &Arc<GlobSet>,
        ignores_case: bool,
        names: &mut dyn Names,
    ) -> Term {
        let kind = if ignores_case { "folded texts" } else { "texts" };
        let value = self.compile(subject, names);
        let slot = self.layout.stable(&value);
        let texts = self.made_of(value, kind, |it| Term::texts(it, ignores_case, false));
        let test = Term::like(texts, slot, Arc::clone(patterns));
        match subject.kind {
            ExprKind::EventValues => {
                Term::keywords(self.of_event("JSON", Term::plain_json), patterns, test)
            }
            _ => test,
        }
    }

    pub(super) fn list_of_texts(&mut self, value: &ast::Expr, names: &mut dyn Names) -> Term {
        let value = self.compile(value, names);
        self.made_of(value, "list of texts", |it| Term::texts(it, false, true))
    }

    /// What `make` makes of a value, in one slot for all its readers if the value has a slot.
    fn made_of(
        &mut self,
        value: Term,
        kind: &'static str,
        make: impl FnOnce(Term) -> Term,
    ) -> Term {
        match self.layout.stable(&value) {
            Some(slot) => Term::Slot(
                self.layout.share(Identity::Call(kind, slot), Origin::Derived(make(value))),
            ),
            None => make(value),
        }
    }

    pub(super) fn of_event(&mut self, kind: &'static str, make: fn() -> Term) -> Term {
        self.reach = Reach::Event;
        Term::Slot(self.layout.share(Identity::OfEvent(kind), Origin::Derived(make())))
    }
}
