//! The concrete syntax of a rule file: the grammar's own tree, with every word and bracket in it.

use std::ops::Range;
use std::sync::LazyLock;

use pest::Parser;

use super::excerpt::range_of;
use super::grammar::Grammar;
use super::{Pair, Production, tokens};

/// What one rule of the grammar matched. A keyword or a symbol has the rule `token`. Between two
/// leaves there are only white space and comments.
pub(crate) struct Node {
    pub rule: Production,
    pub range: Range<usize>,
    pub children: Vec<Node>,
}

/// The items of a file that parses. An `item_line` with a block ends in `{`, a `clause_line` for
/// each clause, and `}`.
pub(crate) fn items(text: &str) -> Option<Vec<Node>> {
    let mut offset = tokens(text, 0).next().map_or(text.len(), |token| token.range.start);
    let mut items = Vec::new();
    while offset < text.len() {
        let mut item = line(Production::item_line, text, &mut offset)?;
        if item.children.last()?.is(text, "{") {
            while !text[offset..].starts_with('}') {
                item.children.push(line(Production::clause_line, text, &mut offset)?);
            }
            item.range.end = offset + 1;
            item.children.extend(leaves(text, offset..item.range.end));
            offset = tokens(text, offset + 1).next().map_or(text.len(), |it| it.range.start);
        }
        items.push(item);
    }
    Some(items)
}

/// Reads the line at `offset`, and moves that to the next one.
fn line(rule: Production, text: &str, offset: &mut usize) -> Option<Node> {
    let start = *offset;
    let mut pairs = Grammar::parse(rule, &text[start..]).ok()?;
    *offset += range_of(&pairs.next_back()?).start;
    let children = children(text, start..*offset, pairs, start);
    Some(Node { rule, range: start..children.last()?.range.end, children })
}

/// The nodes of `pairs`, whose places are counted from `base`, and the tokens around them.
fn children<'t>(
    text: &str,
    range: Range<usize>,
    pairs: impl Iterator<Item = Pair<'t>>,
    base: usize,
) -> Vec<Node> {
    use Production::{bare, duration, member, name, number};
    let mut nodes = Vec::new();
    let mut end = range.start;
    for pair in pairs {
        let rule = pair.as_rule();
        let range = base + range_of(&pair).start..base + range_of(&pair).end;
        nodes.extend(leaves(text, end..range.start));
        end = range.end;
        let rule = if rule == Production::renames { Production::token } else { rule };
        let children = match rule {
            Production::text | Production::token | name | member | number | bare | duration => {
                Vec::new()
            }
            _ => children(text, range.clone(), pair.into_inner(), base),
        };
        nodes.push(Node { rule, range, children });
    }
    nodes.extend(leaves(text, end..range.end));
    nodes
}

fn leaves(text: &str, range: Range<usize>) -> impl Iterator<Item = Node> {
    let found = (!range.is_empty()).then(|| tokens(&text[..range.end], range.start));
    let found = found.into_iter().flatten();
    found.map(|token| Node { rule: Production::token, range: token.range, children: Vec::new() })
}

impl Node {
    /// Whether it is this keyword or symbol.
    pub fn is(&self, text: &str, spelling: &str) -> bool {
        self.rule == Production::token && text[self.range.clone()] == *spelling
    }
}

/// The comments in a gap between two tokens of `text`.
pub(crate) fn comments(text: &str, mut gap: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let start = gap.start + text[gap.clone()].find('/')?;
        let rest = &text[start..gap.end];
        let length = match rest.strip_prefix("/*") {
            Some(inside) => inside.find("*/").map(|end| end + "/**/".len()),
            None => rest.find(['\n', '\r']),
        };
        gap.start = start + length.unwrap_or(rest.len());
        Some(start..gap.start)
    })
}

/// Every word that the grammar of items and clauses spells out, sorted.
pub(crate) static WORDS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let is_word = |text: &&str| text.len() > 1 && text.bytes().all(|it| it.is_ascii_lowercase());
    let grammar = include_str!("../../grammar/rules.pest");
    let mut words: Vec<_> = grammar.split('"').filter(is_word).collect();
    words.sort_unstable();
    words.dedup();
    words
});
