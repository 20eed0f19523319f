//! What follows a backslash.

use std::fmt::Write;

use regex_syntax::hir::ClassUnicode;

use super::{Anchor, Node, Parser, classes, complement, set_of};
use crate::value::{Error, Result, fail};

pub(super) enum Escape {
    Character(char),
    Set(ClassUnicode),
    /// What cannot stand in a set.
    Other(Node),
}

/// Spells out the characters between `\Q` and `\E` as escapes of their own.
pub(super) fn unquote(pattern: &str) -> String {
    let mut plain = String::with_capacity(pattern.len());
    let mut rest = pattern;
    while let Some((before, after)) = rest.split_once('\\') {
        plain.push_str(before);
        if let Some(after) = after.strip_prefix('Q') {
            let quoted;
            (quoted, rest) = after.split_once(r"\E").unwrap_or((after, ""));
            for character in quoted.chars() {
                write!(plain, r"\x{{{:x}}}", character as u32).expect("a `String` takes any text");
            }
        } else {
            let mut characters = after.chars();
            plain.push('\\');
            plain.extend(characters.next());
            rest = characters.as_str();
        }
    }
    plain + rest
}

impl Parser<'_> {
    pub(super) fn escape(&mut self) -> Result<Escape> {
        let anchor = |anchor| Escape::Other(Node::Anchor(anchor));
        Ok(match self.take("it ends in a backslash")? {
            'a' => Escape::Character('\x07'),
            'e' => Escape::Character('\x1b'),
            'f' => Escape::Character('\x0c'),
            'n' => Escape::Character('\n'),
            'r' => Escape::Character('\r'),
            't' => Escape::Character('\t'),
            letter @ ('0' | 'c' | 'x' | 'u') => match self.code(letter).and_then(char::from_u32) {
                Some(character) => Escape::Character(character),
                None => fail!(r"a `\{letter}` is not followed by a character's code"),
            },
            'A' => anchor(Anchor::Start),
            'z' => anchor(Anchor::End),
            'Z' => anchor(Anchor::LastLineEnd { unix: self.flags.unix_lines }),
            'G' => anchor(Anchor::SearchStart),
            letter @ ('b' | 'B') => anchor(Anchor::WordEdge { negated: letter == 'B' }),
            'R' => {
                let pair = ['\r', '\n'].map(|character| Node::Set(set_of(&[character])));
                let single = Node::Set(self.shorthand('v')?);
                Escape::Other(Node::Choice(vec![Node::Sequence(pair.into()), single]))
            }
            letter @ ('p' | 'P') => {
                let members = self.property()?;
                Escape::Set(if letter == 'P' { complement(members) } else { members })
            }
            first @ '1'..='9' => {
                let group = self.group_number(first);
                self.backreference(group)
            }
            'k' if self.eat("<") => {
                let name = self.name()?;
                let Some(group) = self.group_named(name) else {
                    fail!("no earlier group is named `{name}`");
                };
                self.backreference(group)
            }
            letter if letter.is_ascii_alphabetic() => Escape::Set(self.shorthand(letter)?),
            character => Escape::Character(character),
        })
    }

    fn backreference(&self, group: usize) -> Escape {
        Escape::Other(Node::Backreference { group, case: self.flags.case() })
    }

    /// Takes further digits for as long as they name a group that has begun.
    fn group_number(&mut self, first: char) -> usize {
        let mut number = first as usize - '0' as usize;
        let groups = self.groups.len();
        self.take_while(|next| {
            let longer = next.to_digit(10).map(|digit| 10 * number + digit as usize);
            longer.filter(|longer| *longer < groups).map(|longer| number = longer).is_some()
        });
        number
    }

    fn shorthand(&mut self, letter: char) -> Result<ClassUnicode> {
        let Some(members) = classes::shorthand(letter, self.flags.unicode_classes) else {
            fail!(r"`\{letter}` is not a known escape; a backslash is `\\`");
        };
        self.spend(members.ranges().len()).map(|()| members)
    }

    fn property(&mut self) -> Result<ClassUnicode> {
        let name = match self.take(r"it ends in `\p`")? {
            '{' => {
                let name = self.take_while(|next| next != '}');
                self.take(r"a `\p{` is never closed")?;
                name.to_owned()
            }
            letter => letter.into(),
        };
        let members = classes::property(&name, self.flags.unicode_classes, self.flags.case());
        let unknown =
            || Error::new(format_args!("`{name:.40}` is not a known class of characters"));
        let members = members.ok_or_else(unknown)?;
        self.spend(100 + members.ranges().len()).map(|()| members)
    }

    fn code(&mut self, letter: char) -> Option<u32> {
        match letter {
            'c' => self.take("").ok().map(|key| key as u32 ^ 0x40),
            '0' => {
                let most = if self.rest.starts_with(['0', '1', '2', '3']) { 3 } else { 2 };
                (1..=most).rev().find_map(|count| self.digits(count, 8))
            }
            'x' if self.eat("{") => {
                let code = self.digits(self.rest.find('}')?, 16);
                code.filter(|_| self.eat("}"))
            }
            'x' => self.digits(2, 16),
            _ => match self.digits(4, 16)? {
                high @ 0xd800..0xdc00 if self.eat(r"\u") => {
                    let pair = [high, self.digits(4, 16)?].map(|unit| unit as u16);
                    char::decode_utf16(pair).next()?.ok().map(u32::from)
                }
                code => Some(code),
            },
        }
    }

    fn digits(&mut self, count: usize, radix: u32) -> Option<u32> {
        let (digits, rest) = self.rest.split_at_checked(count)?;
        let code = u32::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
        self.rest = rest;
        Some(code)
    }
}
