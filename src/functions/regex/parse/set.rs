//! What stands between square brackets.

use regex_syntax::hir::ClassUnicode;

use super::{Escape, Parser, complement};
use crate::value::{Result, fail};

const UNCLOSED: &str = "a `[` is never closed";

impl Parser<'_> {
    /// Reads a set after its `[`.
    pub(super) fn set(&mut self) -> Result<ClassUnicode> {
        let negated = self.rest.strip_prefix('^').map(|rest| self.rest = rest).is_some();
        // A `]` that comes first is a member.
        let mut members = self.union(true)?;
        while self.eat("&&") {
            match (&mut members, self.union(false)?) {
                (Some(members), Some(other)) => {
                    self.spend(members.ranges().len())?;
                    members.intersect(&other);
                }
                (_, other) => members = members.or(other),
            }
        }
        match members {
            _ if !self.eat("]") => fail!("{UNCLOSED}"),
            Some(members) => Ok(if negated { complement(members) } else { members }),
            None => fail!("a `&&` has no set on either side"),
        }
    }

    /// Reads members up to a `&&` or the `]`; `None` if there are none.
    fn union(&mut self, is_first: bool) -> Result<Option<ClassUnicode>> {
        let mut ranges: Option<Vec<_>> = None;
        while let Some(next) = self.peek() {
            if self.rest.starts_with("&&") || next == ']' && (ranges.is_some() || !is_first) {
                break;
            }
            let members = if self.eat("[") { self.nested(Self::set)? } else { self.member()? };
            self.spend(members.ranges().len())?;
            ranges.get_or_insert_default().extend_from_slice(members.ranges());
        }
        Ok(ranges.map(ClassUnicode::new))
    }

    fn member(&mut self) -> Result<ClassUnicode> {
        let first = match self.character()? {
            Escape::Character(first) => first,
            Escape::Set(members) => return Ok(members),
            Escape::Other(_) => fail!("only characters can stand between `[` and `]`"),
        };
        self.peek();
        if self.rest.starts_with("-]") || self.rest.starts_with("-[") || !self.eat("-") {
            return self.range(first, first);
        }
        match self.character()? {
            Escape::Character(last) if first <= last => self.range(first, last),
            _ => fail!("the range from `{first}` does not end at a later character"),
        }
    }

    fn character(&mut self) -> Result<Escape> {
        self.peek();
        match self.take(UNCLOSED)? {
            '\\' => self.escape(),
            character => Ok(Escape::Character(character)),
        }
    }
}
