//! One pattern.

use super::literals::{Anchor, may_hold};

/// What a pattern is made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Piece {
    Char(char),
    /// `?`
    AnyChar,
    OneOf(&'static [char]),
    /// `*`
    Star,
}

/// A pattern for the whole of a text.
#[derive(Debug)]
pub(crate) enum Glob {
    Literal(Anchor, Box<str>),
    /// What stands before, between and after its stars.
    Segments(Box<[Segment]>),
}

/// A fixed number of characters.
#[derive(Debug, Default)]
pub(crate) struct Segment(Vec<Part>);

#[derive(Debug)]
enum Part {
    Text(String),
    /// Any character at all if there are none to choose from.
    OneOf(&'static [char]),
}

impl Glob {
    pub fn new(pieces: impl IntoIterator<Item = Piece>) -> Self {
        let mut segments = Vec::new();
        let mut parts = Vec::new();
        for piece in pieces {
            match (piece, parts.last_mut()) {
                (Piece::Star, None) if !segments.is_empty() => {}
                (Piece::Star, _) => segments.push(Segment(std::mem::take(&mut parts))),
                (Piece::Char(character), Some(Part::Text(text))) => text.push(character),
                (Piece::Char(character), _) => parts.push(Part::Text(character.into())),
                (Piece::AnyChar, _) => parts.push(Part::OneOf(&[])),
                (Piece::OneOf(choices), _) => parts.push(Part::OneOf(choices)),
            }
        }
        segments.push(Segment(parts));
        let texts: Option<Vec<_>> = segments.iter().map(Segment::as_text).collect();
        let (anchor, text) = match texts.as_deref() {
            Some(&[text]) => (Anchor::Whole, text),
            Some(&[text, ""]) => (Anchor::Start, text),
            Some(&["", text]) => (Anchor::End, text),
            Some(&["", text, ""]) => (Anchor::Anywhere, text),
            _ => return Self::Segments(segments.into()),
        };
        Self::Literal(anchor, text.into())
    }

    /// The rarest text that every match holds, as far as its length tells.
    pub fn literal(&self) -> (Anchor, &str) {
        let segments = match self {
            Self::Literal(anchor, text) => return (*anchor, text),
            Self::Segments(segments) => segments,
        };
        let first = segments[0].0.first().map(|part| (Anchor::Start, part));
        let last = segments[segments.len() - 1].0.last().map(|part| (Anchor::End, part));
        let all = segments.iter().flat_map(|it| &it.0).map(|part| (Anchor::Anywhere, part));
        // Of two that are as long, the later wins, and an anchored one is quicker to find.
        let texts = all.chain(first).chain(last).filter_map(|(anchor, part)| match part {
            Part::Text(text) => Some((anchor, text.as_str())),
            Part::OneOf(_) => None,
        });
        texts.max_by_key(|(_, text)| text.len()).unwrap_or((Anchor::Start, ""))
    }

    /// How many comparisons each byte of a text can take. Only a `?` between two stars adds any.
    pub fn steps_per_byte(&self) -> usize {
        let Self::Segments(segments) = self else { return 1 };
        let middle = segments.get(1..segments.len() - 1).unwrap_or_default().iter();
        middle.filter(|it| it.as_text().is_none()).map(Segment::bytes).max().unwrap_or(1)
    }

    #[inline]
    pub fn is_match(&self, text: &str) -> bool {
        match self {
            Self::Literal(anchor, literal) => anchor.holds(literal, text),
            Self::Segments(segments) => match_segments(segments, text).is_some(),
        }
    }
}

/// Taking each segment where it first fits leaves the most for the rest, so no choice is undone.
fn match_segments(segments: &[Segment], text: &str) -> Option<()> {
    let (first, others) = segments.split_first()?;
    let rest = first.strip_prefix(text)?;
    let Some((last, middle)) = others.split_last() else { return rest.is_empty().then_some(()) };
    middle.iter().try_fold(last.strip_suffix(rest)?, |rest, it| it.after_first(rest)).map(drop)
}

impl Segment {
    fn as_text(&self) -> Option<&str> {
        match &self.0[..] {
            [] => Some(""),
            [Part::Text(text)] => Some(text),
            _ => None,
        }
    }

    fn bytes(&self) -> usize {
        self.0.iter().map(|part| if let Part::Text(text) = part { text.len() } else { 1 }).sum()
    }

    fn strip_prefix<'t>(&self, text: &'t str) -> Option<&'t str> {
        self.0.iter().try_fold(text, |rest, part| match part {
            Part::Text(text) => rest.strip_prefix(text),
            Part::OneOf(choices) => rest.strip_prefix(is_among(choices)),
        })
    }

    fn strip_suffix<'t>(&self, text: &'t str) -> Option<&'t str> {
        self.0.iter().try_rfold(text, |rest, part| match part {
            Part::Text(text) => rest.strip_suffix(text),
            Part::OneOf(choices) => rest.strip_suffix(is_among(choices)),
        })
    }

    /// What follows the first place at which it fits.
    fn after_first<'t>(&self, mut text: &'t str) -> Option<&'t str> {
        if matches!(self.0.first(), Some(Part::Text(start)) if !may_hold(text, start)) {
            return None;
        }
        loop {
            if let Some(Part::Text(start)) = self.0.first() {
                text = &text[text.find(start)?..];
            }
            if let Some(rest) = self.strip_prefix(text) {
                return Some(rest);
            }
            text = text.strip_prefix(|_| true)?;
        }
    }
}

fn is_among(choices: &[char]) -> impl Fn(char) -> bool {
    |character| choices.is_empty() || choices.contains(&character)
}
