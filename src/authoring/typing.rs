//! Making sense of text that is still being typed, and so need not parse.

use std::ops::Range;

use crate::functions::BUILTINS;
use crate::syntax::{self, Production, Token, concrete, tokens};

/// What a piece of text is, for the sake of its colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lexeme {
    /// `and`, `if`, or the word that opens a block or a clause.
    Keyword,
    /// A name that is called.
    Function,
    /// Any other name.
    Name,
    /// Text in quotes.
    Text,
    /// Text or a quoted name that is not closed yet, up to the end.
    Unclosed,
    /// A number, `true`, `false` or `null`.
    Constant,
    /// An operator or a bracket.
    Symbol,
    /// A comment.
    Comment,
}

/// The pieces of `text`, in order, with their bytes. Only white space is left out.
pub fn lexemes(text: &str) -> Vec<(Lexeme, Range<usize>)> {
    let comments_in = |gap| concrete::comments(text, gap).map(|range| (Lexeme::Comment, range));
    let mut found = Vec::new();
    let mut end = 0;
    let mut previous = None;
    let mut tokens = tokens(text, 0).peekable();
    while let Some(token) = tokens.next() {
        let next = tokens.peek();
        let lexeme = match token.rule {
            _ if token.is("/*") => Lexeme::Comment,
            _ if is_stray_quote(&token) => Lexeme::Unclosed,
            _ if token.is_keyword() => Lexeme::Keyword,
            Production::name if is_block_word(text, previous.as_ref(), &token, next) => {
                Lexeme::Keyword
            }
            Production::name if next.is_some_and(|next| next.is("(")) => Lexeme::Function,
            Production::name => Lexeme::Name,
            Production::text => Lexeme::Text,
            Production::symbol => Lexeme::Symbol,
            _ => Lexeme::Constant,
        };
        found.extend(comments_in(end..token.range.start));
        let is_rest = matches!(lexeme, Lexeme::Comment | Lexeme::Unclosed);
        end = if is_rest { text.len() } else { token.range.end };
        found.push((lexeme, token.range.start..end));
        if is_rest {
            break;
        }
        previous = Some((lexeme, token));
    }
    found.extend(comments_in(end..text.len()));
    found
}

/// The words of items and clauses are not reserved, so only its place tells one from a field.
fn is_block_word(
    text: &str,
    previous: Option<&(Lexeme, Token<'_>)>,
    word: &Token<'_>,
    next: Option<&Token<'_>>,
) -> bool {
    match previous.filter(|(_, before)| !before.is("{") && !word.starts_line(text)) {
        None => opens(word, next, syntax::block_words()),
        Some((Lexeme::Keyword, before)) => {
            matches!((before.text, word.text), ("emit", "when") | ("covers" | "extend", "all"))
        }
        Some((_, before)) => before.ends_value() && block_words().contains(&word.text),
    }
}

/// Every word of items and clauses, such as `alert`, `when` and `optional`, sorted.
pub fn block_words() -> &'static [&'static str] {
    &concrete::WORDS
}

/// What belongs at the end of some text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Expected {
    /// An expression; or, at the start of a line, an item or a clause.
    Value,
    /// The name of a table.
    Table,
    /// The name of a rule.
    Rule,
    /// The name of a tracker.
    Tracker,
}

/// Where the last word of `text` starts, with its opening quote if it has one, and what it should
/// be. Within a comment, or ordinary text in quotes, nothing is expected.
pub fn expected(text: &str) -> Option<(usize, Expected)> {
    let pieces = lexemes(text);
    let start = match &pieces[..] {
        [.., (_, last)] if last.end < text.len() => text.len(),
        [.., (Lexeme::Comment | Lexeme::Text, _)] => return None,
        // A name that ends in a dot is not a name yet.
        [.., (Lexeme::Name, name), (_, dot)] if &text[name.end..dot.end] == "." => name.start,
        [] | [.., (Lexeme::Symbol, _)] => text.len(),
        [.., (_, last)] => last.start,
    };
    let line = &text[text[..start].rfind('\n').map_or(0, |at| at + 1)..start];
    let expected = match open_call(&text[..start]) {
        Some((function, 0)) if text[..start].trim_end().ends_with('(') => named_by(function),
        Some(_) => Expected::Value,
        None => match line.trim_start().split_once(' ') {
            Some(("with", "")) => Expected::Table,
            Some(("covers", _)) => Expected::Rule,
            Some(("from", _)) => Expected::Tracker,
            _ => Expected::Value,
        },
    };
    let is_text = expected == Expected::Value && text[start..].starts_with(['\'', '"']);
    (!is_text).then_some((start, expected))
}

/// What the first argument of a function names.
pub(super) fn named_by(function: &str) -> Expected {
    let subjects = BUILTINS.iter().filter(|(subject, _)| *subject == "Tables");
    let mut readers = subjects.flat_map(|(_, functions)| *functions);
    match function {
        "FIRED" => Expected::Rule,
        "EMITTED" => Expected::Tracker,
        _ if readers.any(|reader| reader.name() == function) => Expected::Table,
        _ => Expected::Value,
    }
}

/// The innermost call that is still open at the end of `text`, and which of its arguments, counted
/// from 0, is being typed.
pub fn open_call(text: &str) -> Option<(&str, usize)> {
    let mut open = Vec::new();
    let mut callee = None;
    for (lexeme, range) in lexemes(text) {
        let piece = &text[range];
        match piece {
            "(" | "[" | "{" => open.push((callee, 0)),
            ")" | "]" | "}" => drop(open.pop()),
            "," => open.last_mut().into_iter().for_each(|(_, argument)| *argument += 1),
            _ => {}
        }
        callee = (lexeme == Lexeme::Function).then_some(piece);
    }
    open.into_iter().rev().find_map(|(callee, argument)| Some((callee?, argument)))
}

/// Whether `word` is one of `words` and has a value after it, where a field would have an operator.
pub(super) fn opens<'w>(
    word: &Token<'_>,
    next: Option<&Token<'_>>,
    mut words: impl Iterator<Item = &'w str>,
) -> bool {
    let starts_value = |next: &Token<'_>| match next.rule {
        Production::symbol if next.is("(") || next.is("[") => next.range.start > word.range.end,
        Production::symbol => next.is("{") || is_stray_quote(next),
        _ => !["and", "or", "in"].iter().any(|operator| next.is(operator)),
    };
    next.is_some_and(starts_value) && words.any(|known| known == word.text)
}

pub(super) fn is_stray_quote(token: &Token<'_>) -> bool {
    matches!(token.text, "'" | "\"" | "`")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_open_call_ignores_commas_in_lists_and_text() {
        assert_eq!(open_call("F(G(1), [1, 2"), Some(("F", 1)));
        assert_eq!(open_call("F(1, G('a, (b"), Some(("G", 0)));
        assert_eq!(open_call("F(1) + (2"), None);
    }

    #[test]
    fn a_block_word_is_a_keyword_only_in_its_place() {
        let text = "sensor time when key\ntable t from 'f' key id optional\n\
                    track test {\n per key\n emit when score > 1\n window := 1 }";
        let keywords = lexemes(text).into_iter().filter(|(lexeme, _)| *lexeme == Lexeme::Keyword);
        let keywords: Vec<_> = keywords.map(|(_, range)| &text[range]).collect();
        assert_eq!(keywords.join(" "), "sensor when table from key optional track per emit when");
    }

    #[test]
    fn any_text_is_cut_into_pieces_in_order() {
        let pieces =
            ["'", "\"", "`", "/*", "*/", "//", "\n", " ", "é", "when", "(", "1", "\\", "\u{a0}"];
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..2000 {
            let text: String = (0..8).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let mut end = 0;
            for (_, range) in lexemes(&text) {
                assert!(text[end..range.start].trim().is_empty(), "{text:?}");
                end = range.end;
            }
            assert!(text[end..].trim().is_empty(), "{text:?}");
        }
    }
}
