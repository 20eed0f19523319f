//! Tests of one value against constants, which make up most of any rule.

use crate::eval::{Frame, IndexKey, Kinds, Node, Shape, SlotId, Term, Truth};
use crate::value::{Result, Value};

/// A test whose other operands were known at load.
pub(super) trait Predicate: Send + Sync + 'static {
    /// For a subject of these kinds it cannot fail.
    const KINDS: Kinds = Kinds::ALL;

    /// The answer, for the kind of subject that it usually meets. It must be quick enough to inline.
    /// Gain: 9%.
    fn usually(&self, subject: Value<'_>) -> Option<bool>;

    fn holds(&self, subject: Value<'_>) -> Result<bool>;

    fn index_key(&self) -> Option<IndexKey>;
}

impl Term {
    pub(super) fn tested(subject: Term, predicate: impl Predicate) -> Self {
        let slot = match subject {
            Self::Slot(slot) => Some(slot),
            _ => None,
        };
        Self::node(Tested { slot, subject, predicate })
    }
}

struct Tested<P> {
    slot: Option<SlotId>,
    subject: Term,
    predicate: P,
}

impl<P: Predicate> Tested<P> {
    #[inline(never)]
    fn test_fully<'a>(&'a self, frame: &'a Frame<'a>) -> Truth {
        let holds = |subject| {
            self.predicate.usually(subject).map_or_else(|| self.predicate.holds(subject), Ok)
        };
        self.subject.eval(frame).and_then(holds).into()
    }
}

impl<P: Predicate> Node for Tested<P> {
    super::eval_by_truth!();

    fn truth<'a>(&'a self, frame: &'a Frame<'a>) -> Truth {
        let known = self.slot.and_then(|slot| frame.assigned(slot));
        match known.and_then(|subject| self.predicate.usually(subject)) {
            Some(answer) => Ok(answer).into(),
            None => self.test_fully(frame),
        }
    }

    fn shape(&self) -> Shape {
        Shape::test(&self.subject, P::KINDS, self.predicate.index_key())
    }
}
