//! Regular expressions in Java's syntax.
//!
//! `parse` reads a pattern into a `tree`. From that come the `literals` that rule most texts out,
//! the `program` that `backtrack` runs and, only if that proves slow, an `automaton`.
//!
//! The libraries cannot do this job alone:
//!
//! - They read the same pattern differently from Java, so the parser is needed in any case.
//! - `fancy-regex` does not count the steps of a scan inside a look-ahead or a possessive repeat.
//!   With `(?=[a-z]*\d)a` its time grows with the square of the text, and its limit never applies.
//! - `regex` takes about five times as long to compile a typical rule's pattern, and three times
//!   as long to rule out a short field or to find its groups.

mod automaton;
mod backtrack;
mod classes;
mod compile;
mod literals;
mod parse;
mod pattern;
mod program;
mod replace;
#[cfg(test)]
mod tests;
mod tree;

use self::pattern::{ANYWHERE, Kind, Pattern, WHOLE};
use crate::eval::{IndexKey, Prepare, Prepared, builtins};
use crate::value::glob::Anchor;
use crate::value::{Arena, Error, Result, Value, fail};

builtins!(
    /// Tells whether the whole of `text` matches the regex `pattern`, or any of a list of them.
    ///
    /// Patterns have Java's syntax: `\d`, `\w`, `\s` and `(?i)` know only ASCII unless `(?U)` is
    /// set, and `.` matches no line terminator unless `(?s)` is. `\X`, `\N{..}`, `(?c)`, the
    /// rarer Unicode blocks and a back-reference to no group are refused. A pattern may nest 64
    /// deep and have 100,000 elements with its counted repeats written out.
    ///
    /// Matching takes time linear in the text, and at most a billion steps. A pattern with
    /// look-around, back-references, `\G`, atomic groups or possessive repeats has no such
    /// guarantee, and gets 10 million steps and 8 for each byte. To need more steps, or more than
    /// 256 MiB, is an error and never "no match".
    #[example(r"REGEXP_MATCH('cmd.exe', r'\w+\.exe')", "true")]
    #[example("REGEXP_MATCH('run cmd.exe', ['cmd', 'powershell'])", "false")]
    #[refused("REGEXP_MATCH('a.exe', '*.exe')", "nothing to repeat")]
    #[effect(Pure)]
    #[indexed_by(pattern)]
    fn REGEXP_MATCH<'a>(
        text: &'a str,
        pattern: Prepared<'a, AnyOf<WHOLE>>,
        arena: &'a Arena,
    ) -> Result<bool> {
        pattern.is_match(text, arena)
    }

    /// Tells whether `pattern`, or any of a list of patterns, matches anywhere in `text`.
    #[example("REGEXP_SEARCH('id=1 UNION SELECT 2', '(?i)union +select')", "true")]
    #[effect(Pure)]
    #[indexed_by(pattern)]
    fn REGEXP_SEARCH<'a>(
        text: &'a str,
        pattern: Prepared<'a, AnyOf<ANYWHERE>>,
        arena: &'a Arena,
    ) -> Result<bool> {
        pattern.is_match(text, arena)
    }

    /// The text of a group, given by number or name, if the whole of `text` matches `pattern`.
    /// Otherwise, or if the group took no part in the match, it is null.
    #[example(r"REGEXP_GROUP_VAL('port 22 open', r'.* (\d+) .*', 1)", r#""22""#)]
    #[example("REGEXP_GROUP_VAL('ana@corp', '(?<user>.+)@.+', 'user')", r#""ana""#)]
    #[example(r"REGEXP_GROUP_VAL('port 22 open', r'(\d+)', 1)", "null")]
    #[effect(Pure)]
    fn REGEXP_GROUP_VAL<'a>(
        text: &'a str,
        pattern: Prepared<'a, One<WHOLE>>,
        group: Value<'a>,
        arena: &'a Arena,
    ) -> Result<Option<&'a str>> {
        let pattern = &pattern.pattern;
        let number = match (group.as_int().map(usize::try_from), group) {
            (Some(Ok(number)), _) => number,
            (None, Value::Text(name)) => pattern.group_named(name)?,
            (None, Value::Null) => return Ok(None),
            _ => return Err(Error::expected("the number or name of a group", group)),
        };
        let mut found = None;
        if number < pattern.group_count() {
            pattern.for_each_match(text, arena, |_, matcher| {
                found = if number == 0 { Some(text) } else { matcher.group(number) };
                Ok(false)
            })?;
        }
        Ok(found)
    }

    /// The named groups of the first match of `pattern` in `text`, as a map; null if there is no
    /// match. A group that took no part in the match is left out.
    #[example(
        r"REGEXP_GROUPS('Failed password for ana from 10.0.0.5', r'for (?<user>\S+) from (?<ip>\S+)')",
        r#"{"user": "ana", "ip": "10.0.0.5"}"#
    )]
    #[example("REGEXP_GROUPS('Accepted', 'Failed (?<method>.+)')", "null")]
    #[effect(Pure)]
    fn REGEXP_GROUPS<'a>(
        text: &'a str,
        pattern: Prepared<'a, One<ANYWHERE>>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        let pattern = &pattern.0.pattern;
        let mut groups = Value::Null;
        pattern.for_each_match(text, arena, |_, matcher| {
            let found = |(number, name)| Some((name, matcher.group(number)?.into()));
            groups = arena.map(pattern.named_groups().filter_map(found))?;
            Ok(false)
        })?;
        Ok(groups)
    }

    /// Replaces every match of `pattern` in `text`. In `replacement`, `$1` and `${name}` stand for
    /// groups, and a backslash escapes the next character. With an empty or null pattern, or a
    /// null replacement, the text stays as it is.
    #[example(r"REGEXP_REPLACE('ana@corp.test', r'(\w+)@(.*)', '$2/$1')", r#""corp.test/ana""#)]
    #[example(r"REGEXP_REPLACE('4111222233334444', r'\d(?=\d{4})', '*')", r#""************4444""#)]
    #[refused("REGEXP_REPLACE('a', 'a', '$2')", "names no group")]
    #[effect(Pure)]
    fn REGEXP_REPLACE<'a>(
        text: &'a str,
        pattern: Option<Prepared<'a, One<ANYWHERE>>>,
        replacement: Option<&'a str>,
        arena: &'a Arena,
    ) -> Result<&'a str> {
        match pattern.map(|prepared| &prepared.0.pattern).zip(replacement) {
            Some((pattern, replacement)) if !pattern.is_empty() => {
                arena.write_text(|out| replace::replace_all(text, pattern, replacement, arena, out))
            }
            _ => Ok(text),
        }
    }
);

/// One pattern.
struct One<const KIND: Kind> {
    pattern: Pattern,
}

impl<const KIND: Kind> Prepare for One<KIND> {
    fn prepare(arguments: &[Value<'_>]) -> Result<Self> {
        Ok(Self { pattern: Pattern::new(arguments[0], KIND)? })
    }
}

/// The most elements in a list of patterns, which can come from an event.
const MAX_LIST_SIZE: usize = 1_000_000;

/// One pattern, or a list of them.
struct AnyOf<const KIND: Kind> {
    patterns: Vec<Pattern>,
}

impl<const KIND: Kind> AnyOf<KIND> {
    #[inline]
    fn is_match(&self, text: &str, arena: &Arena) -> Result<bool> {
        for pattern in &self.patterns {
            if pattern.is_match(text, arena)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl<const KIND: Kind> Prepare for AnyOf<KIND> {
    fn prepare(arguments: &[Value<'_>]) -> Result<Self> {
        let mut patterns = Vec::new();
        let mut size = 0;
        for source in
            arguments[0].items().unwrap_or(arguments).iter().filter(|item| !item.is_null())
        {
            let pattern = Pattern::new(*source, KIND)?;
            size += pattern.size();
            if size > MAX_LIST_SIZE {
                fail!("the patterns are larger than the limit of {MAX_LIST_SIZE} elements in all");
            }
            patterns.push(pattern);
        }
        Ok(Self { patterns })
    }

    fn index_key(&self) -> Option<IndexKey> {
        let each: Vec<_> = self.patterns.iter().map(Pattern::literals).collect::<Option<_>>()?;
        let literals = each.into_iter().flatten().map(|text| (Anchor::Anywhere, &**text));
        Some(IndexKey::literals(literals))
    }

    fn can_fail(&self) -> bool {
        !self.patterns.iter().all(Pattern::is_regular)
    }
}
