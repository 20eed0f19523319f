//! What can be known about a condition without running it.

use ipnet::IpNet;

use super::layout::Origin;
use super::{Layout, SlotId, Term};
use crate::value::glob::Anchor;
use crate::value::{OwnedValue, Value};

/// The logical form of a condition.
pub(crate) enum Shape {
    All(Vec<Shape>),
    Any(Vec<Shape>),
    Not(Box<Shape>),
    Test(Test),
    /// The truth of a slot.
    Flag(SlotId),
    /// It may be true, and it may fail, for any event.
    Unknown,
}

/// A test of one slot against constants.
pub(crate) struct Test {
    pub subject: SlotId,
    /// For a subject of these kinds the test cannot fail, and the index key holds.
    pub kinds: Kinds,
    pub index_key: Option<IndexKey>,
}

/// What must hold of the subject for a test to be true. None holds of null.
pub(crate) enum IndexKey {
    /// It equals one of these numbers, booleans or texts.
    OneOf(Vec<OwnedValue>),
    /// Its text, or that of one of its items, holds one of these in some letter case.
    Literals(Vec<(Anchor, String)>),
    /// It, or one of its items, is an address in one of these.
    InSubnet(Vec<IpNet>),
    AtLeast(f64),
    AtMost(f64),
    Present,
}

impl IndexKey {
    pub fn literals<'l>(all: impl IntoIterator<Item = (Anchor, &'l str)>) -> Self {
        Self::Literals(all.into_iter().map(|(anchor, text)| (anchor, text.to_owned())).collect())
    }

    /// The index key for equality with any of `values`, if they are all of a kind that has one.
    pub fn one_of(values: &[Value<'_>]) -> Option<Self> {
        let owned = |value: &Value<'_>| value.scalar_text().map(|_| OwnedValue::new(*value));
        values.iter().map(owned).collect::<Option<_>>().map(Self::OneOf)
    }
}

/// A set of kinds of value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Kinds(u8);

impl Kinds {
    pub const NULL: Self = Self(1);
    pub const NUMBER: Self = Self(2);
    pub const TEXT: Self = Self(4);
    /// A list with nothing but text in it.
    pub const TEXTS: Self = Self(8);
    /// What a test of text cannot fail on.
    pub const TEXTUAL: Self = Self::NULL.or(Self::TEXT).or(Self::TEXTS);
    const BOOL: Self = Self(16);
    /// What the index can search for literals.
    pub const SEARCHABLE: Self = Self::TEXTUAL.or(Self::NUMBER).or(Self::BOOL);
    const OTHER: Self = Self(32);
    pub const ALL: Self = Self(63);

    #[inline]
    pub fn of(value: Value<'_>) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Int(_) | Value::Float(_) => Self::NUMBER,
            Value::Text(_) => Self::TEXT,
            Value::Bool(_) => Self::BOOL,
            Value::List(items) if items.iter().all(|item| matches!(item, Value::Text(_))) => {
                Self::TEXTS
            }
            _ => Self::OTHER,
        }
    }

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline]
    pub fn includes(self, kind: Self) -> bool {
        self.0 & kind.0 != 0
    }
}

impl Shape {
    pub fn test(subject: &Term, kinds: Kinds, index_key: Option<IndexKey>) -> Self {
        match subject {
            Term::Slot(subject) => Self::Test(Test { subject: *subject, kinds, index_key }),
            _ => Self::Unknown,
        }
    }

    /// The flag that must be true before anything else is asked.
    pub fn first_flag(&self) -> Option<SlotId> {
        match self {
            Self::All(parts) => parts.first()?.first_flag(),
            Self::Flag(slot) => Some(*slot),
            _ => None,
        }
    }

    /// What is left to ask once that flag is known to be true.
    pub fn after_first_flag(self) -> Self {
        let Self::All(mut parts) = self else { return Self::All(Vec::new()) };
        parts[0] = std::mem::replace(&mut parts[0], Self::Unknown).after_first_flag();
        Self::All(parts)
    }

    /// Puts what is known of each flag in its place.
    pub fn resolve_flags(&mut self, layout: &Layout) {
        match self {
            Self::All(parts) | Self::Any(parts) => {
                parts.iter_mut().for_each(|part| part.resolve_flags(layout));
            }
            Self::Not(inner) => inner.resolve_flags(layout),
            &mut Self::Flag(subject) => {
                *self = match layout.origin(subject) {
                    Origin::Derived(value) => value.shape(),
                    _ => Self::Unknown,
                };
                if let Self::Unknown = self {
                    *self = Self::test(&Term::Slot(subject), Kinds::ALL, Some(IndexKey::Present));
                }
                self.resolve_flags(layout);
            }
            Self::Test(_) | Self::Unknown => {}
        }
    }
}

impl Term {
    pub fn shape(&self) -> Shape {
        match self {
            Self::Slot(slot) => Shape::Flag(*slot),
            Self::Constant(constant) if constant.get().is_true() => Shape::All(Vec::new()),
            Self::Constant(_) => Shape::Any(Vec::new()),
            Self::Node(node) => node.shape(),
        }
    }
}
