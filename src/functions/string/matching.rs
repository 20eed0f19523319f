//! Tests of what text starts with, ends with or holds.

use super::needles::{IGNORING_CASE, MAX_SEARCHED_BYTES, Parts, Prefixes, Suffixes, Wholes};
use crate::eval::{IndexKey, Prepare, Prepared, builtins};
use crate::value::glob::{Glob, GlobSet, Piece, fold_case, folded};
use crate::value::{Arena, Error, Result, Value, fail};

builtins!(
    /// Tells whether `text` starts with `prefix`, or with any of a list of them. Case-sensitive.
    #[example("STARTS_WITH('svc_backup', ['adm_', 'svc_'])", "true")]
    #[example("STARTS_WITH(['ana', 'svc_backup'], 'svc_')", "true")]
    #[refused("STARTS_WITH({'a': 1}, 'a')", "expected text")]
    #[effect(Pure)]
    #[indexed_by(prefix)]
    fn STARTS_WITH<'a>(text: &'a str, prefix: Prefixes<'a>, arena: &'a Arena) -> Result<bool> {
        prefix.any_in(text, arena)
    }

    /// Tells whether `text` ends with `suffix`, or with any of a list of them. Case-sensitive.
    #[example("ENDS_WITH('invoice.pdf.exe', ['.exe', '.scr'])", "true")]
    #[example("ENDS_WITH('SETUP.EXE', '.exe')", "false")]
    #[effect(Pure)]
    #[indexed_by(suffix)]
    fn ENDS_WITH<'a>(text: &'a str, suffix: Suffixes<'a>, arena: &'a Arena) -> Result<bool> {
        suffix.any_in(text, arena)
    }

    /// Tells whether `text` contains any of a list of `parts`. Case-sensitive. A constant list is
    /// searched for in one pass. Any other takes a pass for each part, up to 1 GiB in all.
    #[example("CONTAINS_ANY('sqlmap/1.7', ['nikto', 'sqlmap'])", "true")]
    #[example("CONTAINS_ANY('curl/8.5', [])", "false")]
    #[effect(Pure)]
    #[indexed_by(parts)]
    fn CONTAINS_ANY<'a>(text: &'a str, parts: Parts<'a>, arena: &'a Arena) -> Result<bool> {
        parts.any_in(text, arena)
    }

    /// Tells whether `text` is `other`, or any of a list of them, ignoring case.
    #[example("EQUALS_IGNORE_CASE('Administrator', ['root', 'ADMINISTRATOR'])", "true")]
    #[example("EQUALS_IGNORE_CASE('ΟΔΟΣ', 'οδος')", "true")]
    #[effect(Pure)]
    #[indexed_by(other)]
    fn EQUALS_IGNORE_CASE<'a>(
        text: &'a str,
        other: Wholes<'a, IGNORING_CASE>,
        arena: &'a Arena,
    ) -> Result<bool> {
        other.any_in(text, arena)
    }

    /// Like `STARTS_WITH`, but case-insensitive.
    #[example(r"STARTS_WITH_IGNORE_CASE(r'C:\WINDOWS\Temp\a.exe', r'c:\windows\')", "true")]
    #[effect(Pure)]
    #[indexed_by(prefix)]
    fn STARTS_WITH_IGNORE_CASE<'a>(
        text: &'a str,
        prefix: Prefixes<'a, IGNORING_CASE>,
        arena: &'a Arena,
    ) -> Result<bool> {
        prefix.any_in(text, arena)
    }

    /// Like `ENDS_WITH`, but case-insensitive.
    #[example("ENDS_WITH_IGNORE_CASE(['notes.txt', 'SETUP.EXE'], '.exe')", "true")]
    #[effect(Pure)]
    #[indexed_by(suffix)]
    fn ENDS_WITH_IGNORE_CASE<'a>(
        text: &'a str,
        suffix: Suffixes<'a, IGNORING_CASE>,
        arena: &'a Arena,
    ) -> Result<bool> {
        suffix.any_in(text, arena)
    }

    /// Like `CONTAINS_ANY`, but case-insensitive.
    #[example("CONTAINS_ANY_IGNORE_CASE('powershell -EncodedCommand', [' -enc', 'iex'])", "true")]
    #[effect(Pure)]
    #[indexed_by(parts)]
    fn CONTAINS_ANY_IGNORE_CASE<'a>(
        text: &'a str,
        parts: Parts<'a, IGNORING_CASE>,
        arena: &'a Arena,
    ) -> Result<bool> {
        parts.any_in(text, arena)
    }

    /// Tells whether the whole of `text` matches `pattern`, or any of a list of patterns, ignoring
    /// case. `*` matches any text and `?` any one character. Everything else is literal, including
    /// the backslash.
    #[example(r"WILDCARD_MATCH(r'C:\Users\ana\A1.EXE', r'c:\users\*\a?.exe')", "true")]
    #[example("WILDCARD_MATCH('example.com', ['*.example.com', '*.test'])", "false")]
    #[effect(Pure)]
    #[indexed_by(pattern)]
    fn WILDCARD_MATCH<'a>(
        text: &'a str,
        pattern: Prepared<'a, Wildcards>,
        arena: &'a Arena,
    ) -> Result<bool> {
        if text.len().saturating_mul(pattern.steps_per_byte) > MAX_SEARCHED_BYTES {
            fail!("the patterns would search more than the limit of 1 GiB");
        }
        Ok(pattern.globs.is_match(fold_case(text, arena)?))
    }
);

struct Wildcards {
    globs: GlobSet,
    /// Of those that cannot be searched for at once.
    steps_per_byte: usize,
}

impl Prepare for Wildcards {
    fn prepare(arguments: &[Value<'_>]) -> Result<Self> {
        let piece = |character| match character {
            '*' => Piece::Star,
            '?' => Piece::AnyChar,
            _ => Piece::Char(character),
        };
        let sources = arguments[0].items().unwrap_or(arguments).iter().filter(|it| !it.is_null());
        let globs = sources.map(|source| {
            let text = source.scalar_text().ok_or_else(|| Error::expected("a pattern", *source))?;
            Ok(Glob::new(folded(&text).chars().map(piece)))
        });
        let globs = GlobSet::new(globs.collect::<Result<Vec<_>>>()?);
        let wild = globs.globs().iter().filter(|glob| matches!(glob, Glob::Segments(_)));
        Ok(Self { steps_per_byte: wild.map(Glob::steps_per_byte).sum(), globs })
    }

    fn index_key(&self) -> Option<IndexKey> {
        Some(IndexKey::literals(self.globs.literals()))
    }
}
