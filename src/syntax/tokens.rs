//! Text that does not parse, piece by piece.

use std::ops::Range;

use pest::Parser;

use super::Production;
use super::excerpt::range_of;
use super::grammar::Grammar;

#[derive(Clone)]
pub(crate) struct Token<'t> {
    /// `text`, `number`, `constant`, `name`, `word` (a keyword or a bad number) or `symbol`.
    pub rule: Production,
    pub text: &'t str,
    pub range: Range<usize>,
}

/// The tokens of `text` from `offset` on.
pub(crate) fn tokens(text: &str, mut offset: usize) -> impl Iterator<Item = Token<'_>> {
    std::iter::from_fn(move || {
        let pair = Grammar::parse(Production::token, &text[offset..]).ok()?.next()?;
        let range = offset + range_of(&pair).start..offset + range_of(&pair).end;
        offset = range.end;
        Some(Token { rule: pair.as_rule(), text: pair.as_str(), range })
    })
}

impl Token<'_> {
    /// Whether it is this keyword or symbol, in either case.
    pub fn is(&self, spelling: &str) -> bool {
        self.rule != Production::name && self.text.eq_ignore_ascii_case(spelling)
    }

    pub fn is_keyword(&self) -> bool {
        self.rule == Production::word && self.text.starts_with(|c: char| c.is_ascii_alphabetic())
    }

    /// Whether a value can end with it.
    pub fn ends_value(&self) -> bool {
        !matches!(self.rule, Production::word | Production::symbol)
            || matches!(self.text, ")" | "]" | "}")
    }

    /// Whether something has to follow it.
    pub fn continues(&self) -> bool {
        self.is_keyword()
            || self.rule == Production::symbol
                && self.text.starts_with(|c| "([{,?:=!<>&|+-*/%".contains(c))
    }

    /// Whether only white space is before it on its line of `text`.
    pub fn starts_line(&self, text: &str) -> bool {
        text[..self.range.start].trim_end_matches([' ', '\t']).ends_with(['\n', '\r'])
    }

    /// How a message names it.
    pub fn described(&self) -> String {
        match self.rule {
            Production::text => "text in quotes".to_owned(),
            _ if self.text.len() > 60 => "a long word".to_owned(),
            _ if self.text == "`" => "a backtick".to_owned(),
            _ => format!("`{}`", self.text.trim_matches('`')),
        }
    }
}
