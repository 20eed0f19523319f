//! From a Sigma value to the patterns that it stands for.

use data_encoding::BASE64;

use crate::value::glob::{Anchor, Glob, Piece, fold_char};
use crate::value::{Result, fail};

const DASHES: &[char] = &['-', '/', '–', '—', '―'];

/// The most that one value may stand for.
pub(super) const MAX_VARIANTS: usize = 100_000;

#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Charset {
    #[default]
    Utf8,
    Utf16Le,
    Utf16Be,
    /// Little-endian, after a byte order mark.
    Utf16,
}

/// A modifier that changes a value, or makes several of one.
#[derive(Clone, Copy, Debug)]
pub(super) enum Transform {
    Windash,
    Base64(Charset),
    Base64Offset(Charset),
}

pub(super) type Pattern = Vec<Piece>;

/// Reads wildcards and escapes. A backslash that escapes nothing is itself.
pub(super) fn pieces(value: &str) -> impl Iterator<Item = Piece> {
    let mut characters = value.chars().peekable();
    std::iter::from_fn(move || {
        Some(match characters.next()? {
            '*' => Piece::Star,
            '?' => Piece::AnyChar,
            '\\' => {
                Piece::Char(characters.next_if(|it| matches!(it, '*' | '?' | '\\')).unwrap_or('\\'))
            }
            character => Piece::Char(character),
        })
    })
}

pub(super) fn glob(pattern: Pattern, anchor: Anchor, ignores_case: bool) -> Glob {
    let before = matches!(anchor, Anchor::End | Anchor::Anywhere).then_some(Piece::Star);
    let after = matches!(anchor, Anchor::Start | Anchor::Anywhere).then_some(Piece::Star);
    let folded = pattern.into_iter().map(|piece| match piece {
        Piece::Char(character) if ignores_case => Piece::Char(fold_char(character)),
        other => other,
    });
    Glob::new(before.into_iter().chain(folded).chain(after))
}

/// Applies the transforms from left to right.
pub(super) fn variants(pattern: Pattern, transforms: &[Transform]) -> Result<Vec<Pattern>> {
    let mut variants = vec![pattern];
    for transform in transforms {
        let mut next = Vec::new();
        for variant in variants {
            next.extend(transform.apply(variant)?);
            check_count(next.len())?;
        }
        variants = next;
    }
    Ok(variants)
}

/// Every way to take one choice from each place.
pub(super) fn product<T: Clone>(places: &[Vec<T>]) -> Result<Vec<Vec<T>>> {
    check_count(
        places.iter().fold(1, |count: usize, choices| count.saturating_mul(choices.len())),
    )?;
    Ok(places.iter().fold(vec![Vec::new()], |starts, choices| {
        let longer = |start: Vec<T>| {
            choices.iter().map(move |it| [&start[..], std::slice::from_ref(it)].concat())
        };
        starts.into_iter().flat_map(longer).collect()
    }))
}

fn check_count(variants: usize) -> Result<()> {
    if variants > MAX_VARIANTS {
        fail!("this value stands for more than the limit of {MAX_VARIANTS} others");
    }
    Ok(())
}

impl Transform {
    fn apply(self, pattern: Pattern) -> Result<Vec<Pattern>> {
        let (charset, shifts) = match self {
            Self::Windash => return Ok(with_any_dash(pattern)),
            Self::Base64(charset) => (charset, None),
            Self::Base64Offset(charset) => (charset, Some(0..3)),
        };
        let mut encoded = Vec::new();
        for bytes in spellings(&pattern)?.iter().map(|text| charset.encode(text)) {
            match shifts.clone() {
                Some(shifts) => encoded.extend(shifts.map(|shift| shifted_base64(&bytes, shift))),
                None => encoded.push(BASE64.encode(&bytes)),
            }
        }
        Ok(encoded.iter().map(|text| text.chars().map(Piece::Char).collect()).collect())
    }
}

/// Lets each `-` or `/` that starts a word be any dash. The first is spelled out, which leaves
/// the rule index a literal; all of them would make five times as many variants each.
fn with_any_dash(mut pattern: Pattern) -> Vec<Pattern> {
    let is_word = |piece: Option<&Piece>| matches!(piece, Some(Piece::Char(it)) if it.is_alphanumeric() || *it == '_');
    let starts_word = |at: &usize| {
        matches!(pattern[*at], Piece::Char('-' | '/'))
            && !is_word(pattern[..*at].last())
            && is_word(pattern.get(at + 1))
    };
    let places = Vec::from_iter((0..pattern.len()).filter(starts_word));
    let Some((first, others)) = places.split_first() else { return vec![pattern] };
    others.iter().for_each(|at| pattern[*at] = Piece::OneOf(DASHES));
    let with_first = |dash: &char| {
        pattern[*first] = Piece::Char(*dash);
        pattern.clone()
    };
    DASHES.iter().map(with_first).collect()
}

/// The texts that a pattern with no wildcards matches.
fn spellings(pattern: &[Piece]) -> Result<Vec<String>> {
    let mut places: Vec<Vec<String>> = Vec::new();
    for piece in pattern {
        match (piece, places.last_mut().map(Vec::as_mut_slice)) {
            (Piece::Char(character), Some([text])) => text.push(*character),
            (Piece::Char(character), _) => places.push(vec![character.to_string()]),
            (Piece::OneOf(all), _) => places.push(all.iter().map(char::to_string).collect()),
            _ => fail!(r"a wildcard cannot be encoded as base64; write `\*` or `\?` for the sign"),
        }
    }
    Ok(product(&places)?.iter().map(|parts| parts.concat()).collect())
}

/// The characters that depend on `bytes` alone, where `shift` other bytes come before them.
fn shifted_base64(bytes: &[u8], shift: usize) -> String {
    let encoded = BASE64.encode(&[&[0; 2][..shift], bytes].concat());
    let end = encoded.len() - [0, 3, 2][(shift + bytes.len()) % 3];
    encoded.get([0, 2, 3][shift]..end).unwrap_or_default().to_owned()
}

impl Charset {
    fn encode(self, text: &str) -> Vec<u8> {
        let units = text.encode_utf16();
        match self {
            Self::Utf8 => text.into(),
            Self::Utf16Le => units.flat_map(u16::to_le_bytes).collect(),
            Self::Utf16Be => units.flat_map(u16::to_be_bytes).collect(),
            Self::Utf16 => [0xfeff].into_iter().chain(units).flat_map(u16::to_le_bytes).collect(),
        }
    }
}
