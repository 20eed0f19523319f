//! What a pattern means, with its flags already applied. Every engine is built from this.

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};

pub(super) enum Node {
    /// One character of the set.
    Set(ClassUnicode),
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    Repeat {
        body: Box<Node>,
        min: usize,
        max: Option<usize>,
        greedy: bool,
    },
    Group(usize, Box<Node>),
    Anchor(Anchor),
    /// Once it has matched, no other way to match it is tried.
    Atomic(Box<Node>),
    Look {
        body: Box<Node>,
        behind: bool,
        negated: bool,
    },
    Backreference {
        group: usize,
        case: Case,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Case {
    Exact,
    IgnoreAscii,
    IgnoreUnicode,
}

/// With `unix`, only a line feed ends a line.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Anchor {
    Start,
    End,
    /// The end, or before a line terminator there.
    LastLineEnd {
        unix: bool,
    },
    LineStart {
        unix: bool,
    },
    LineEnd {
        unix: bool,
    },
    WordEdge {
        negated: bool,
    },
    /// Where the last match ended.
    SearchStart,
}

pub(super) const LINE_TERMINATORS: [char; 5] = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];

pub(super) fn set(ranges: impl IntoIterator<Item = (char, char)>) -> ClassUnicode {
    ClassUnicode::new(ranges.into_iter().map(|(first, last)| ClassUnicodeRange::new(first, last)))
}

pub(super) fn set_of(characters: &[char]) -> ClassUnicode {
    set(characters.iter().map(|character| (*character, *character)))
}

pub(super) fn complement(mut set: ClassUnicode) -> ClassUnicode {
    set.negate();
    set
}

/// The members with ASCII letters made small, if there are at most `most` of those.
pub(super) fn few_members(set: &ClassUnicode, most: usize) -> Option<Vec<char>> {
    let members = set.iter().flat_map(|range| range.start()..=range.end());
    let mut members: Vec<_> = members.take(2 * most + 1).map(|c| c.to_ascii_lowercase()).collect();
    members.sort_unstable();
    members.dedup();
    (members.len() <= most).then_some(members)
}

impl Node {
    pub fn children(&self) -> &[Node] {
        match self {
            Self::Sequence(nodes) | Self::Choice(nodes) => nodes,
            Self::Repeat { body, .. }
            | Self::Group(_, body)
            | Self::Atomic(body)
            | Self::Look { body, .. } => std::slice::from_ref(body),
            Self::Set(_) | Self::Anchor(_) | Self::Backreference { .. } => &[],
        }
    }

    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.children().iter().any(|child| child.any(test))
    }

    /// Tells whether it can be matched in linear time.
    pub fn is_regular(&self) -> bool {
        !self.any(&|node| {
            matches!(
                node,
                Self::Atomic(_)
                    | Self::Look { .. }
                    | Self::Backreference { .. }
                    | Self::Anchor(Anchor::SearchStart)
            )
        })
    }

    /// The fewest and the most characters that it matches; `usize::MAX` stands for any number.
    pub fn lengths(&self) -> (usize, usize) {
        let children = self.children().iter().map(Self::lengths);
        let in_a_row = |a: (usize, usize), b: (usize, usize)| {
            (a.0.saturating_add(b.0), a.1.saturating_add(b.1))
        };
        match self {
            Self::Set(_) => (1, 1),
            Self::Anchor(_) | Self::Look { .. } => (0, 0),
            Self::Backreference { .. } => (0, usize::MAX),
            Self::Sequence(_) | Self::Group(..) | Self::Atomic(_) => {
                children.fold((0, 0), in_a_row)
            }
            Self::Choice(_) => children.fold((usize::MAX, 0), |a, b| (a.0.min(b.0), a.1.max(b.1))),
            Self::Repeat { body, min, max, .. } => {
                let (fewest, most) = body.lengths();
                (fewest.saturating_mul(*min), most.saturating_mul(max.unwrap_or(usize::MAX)))
            }
        }
    }

    /// Its size with every counted repeat written out, given the size of a set.
    pub fn size(&self, of_set: &impl Fn(&ClassUnicode) -> usize) -> usize {
        let inner = self.children().iter().map(|child| child.size(of_set));
        let inner = inner.fold(1, usize::saturating_add);
        match self {
            Self::Set(set) => of_set(set),
            Self::Repeat { min, max, .. } => inner.saturating_mul(max.unwrap_or(*min).max(1)),
            _ => inner,
        }
    }
}

impl Anchor {
    pub fn holds(self, text: &str, at: usize, search_start: usize) -> bool {
        let (before, after) = text.split_at(at);
        let ends_line = |unix: bool| {
            move |c: char| if unix { c == '\n' } else { LINE_TERMINATORS.contains(&c) }
        };
        let whole = |unix: bool| unix || !(after.starts_with('\n') && before.ends_with('\r'));
        match self {
            Self::Start => before.is_empty(),
            Self::End => after.is_empty(),
            Self::LastLineEnd { unix } => {
                after.is_empty()
                    || (after.strip_prefix(ends_line(unix)) == Some("") && whole(unix))
                    || (after == "\r\n" && !unix)
            }
            Self::LineStart { unix } => {
                !after.is_empty()
                    && (before.is_empty() || before.ends_with(ends_line(unix)) && whole(unix))
            }
            Self::LineEnd { unix } => {
                after.is_empty() || after.starts_with(ends_line(unix)) && whole(unix)
            }
            Self::WordEdge { negated } => {
                let in_word = |c: char| {
                    c.is_ascii_alphanumeric()
                        || c == '_'
                        || !c.is_ascii() && regex_syntax::is_word_character(c)
                };
                (before.ends_with(in_word) != after.starts_with(in_word)) != negated
            }
            Self::SearchStart => at == search_start,
        }
    }
}
