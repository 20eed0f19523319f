//! The one style of rule files. The author chooses where lines break; this sets the spaces, the
//! indentation and the blank lines.

use std::ops::Range;

use super::saving::with_line_ends_of;
use crate::diagnostic::{Diagnostic, Diagnostics, Source};
use crate::load::with_line_feeds;
use crate::syntax::concrete::{self, Node, comments};
use crate::syntax::{Production, parse_items, with_deep_stack};

#[cfg(test)]
mod tests;

const INDENT: &str = "  ";
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Formats the text of a rule file, which messages call `name`. Text with a syntax error is refused.
///
/// ```
/// let formatted = sidereal::authoring::format("a.stellar", "const  PORTS:=[ 22,3389 ] // ssh, rdp");
/// assert_eq!(formatted.unwrap(), "const PORTS := [22, 3389] // ssh, rdp\n");
/// ```
pub fn format(name: &str, text: &str) -> Result<String, Diagnostics> {
    let body = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    let mark = &text[..text.len() - body.len()];
    let formatted = with_deep_stack(|| checked(name, &with_line_feeds(body)))?;
    Ok(mark.to_owned() + &with_line_ends_of(body, &formatted))
}

fn checked(name: &str, text: &str) -> Result<String, Diagnostics> {
    let problems = |text: &str| parse_items(&Source::new(name, text)).1;
    problems(text).into_result()?;
    let formatted = concrete::items(text).and_then(|items| {
        let formatted = Writer::file(text, &items);
        let is_same = problems(&formatted).0.is_empty()
            && content(text, &items) == content(&formatted, &concrete::items(&formatted)?);
        is_same.then_some(formatted)
    });
    formatted.ok_or_else(|| {
        let problem = Diagnostic::error(format_args!("formatting would change what {name} says"));
        problem.help("this is a bug in sidereal; please report it").into()
    })
}

/// All of a file but its white space: each node with its number of children, and each comment.
fn content<'t>(text: &'t str, items: &[Node]) -> Vec<(Production, usize, &'t str)> {
    let comments_in = |gap| comments(text, gap).map(|it| (Production::remark, 0, &text[it]));
    let mut content = Vec::new();
    let mut end = 0;
    let mut pending: Vec<_> = items.iter().rev().collect();
    while let Some(Node { rule, range, children }) = pending.pop() {
        if children.is_empty() {
            content.extend(comments_in(end..range.start));
            content.push((*rule, 0, &text[range.clone()]));
            end = range.end;
        } else {
            content.push((*rule, children.len(), ""));
            pending.extend(children.iter().rev());
        }
    }
    content.extend(comments_in(end..text.len()));
    content
}

/// What comes between a leaf and whatever is before it.
#[derive(Clone, Copy, PartialEq)]
enum Join {
    /// A space, or the author's line break.
    Space,
    /// Nothing, or the author's line break.
    Tight,
    /// A space, unless a comment forces a line break.
    SameLine,
    /// A line break.
    NewLine,
}

#[derive(Default)]
struct Writer<'t> {
    text: &'t str,
    out: String,
    /// How much of `text` has been written.
    end: usize,
    /// The indentation of the line that is being written.
    level: usize,
    /// That of the lines on which the open items, clauses and brackets began.
    open: Vec<usize>,
    /// What the enclosing nodes ask for before their next leaf.
    join: Option<Join>,
    /// Whether the next leaf is indented once more, if it starts a line.
    hangs: bool,
    /// How many line breaks the next run of them becomes, if the author has no say.
    breaks: Option<usize>,
}

impl<'t> Writer<'t> {
    fn file(text: &'t str, items: &[Node]) -> String {
        let mut writer = Self { text, ..Self::default() };
        for item in items {
            writer.join = Some(Join::NewLine);
            writer.line(item);
        }
        writer.comments(text.len(), Join::Space);
        if !writer.out.is_empty() {
            writer.out.push('\n');
        }
        writer.out
    }

    /// Writes an item with its block, or a clause.
    fn line(&mut self, line: &Node) {
        let text = self.text;
        let brace = line.children.iter().position(|it| it.is(text, "{"));
        let (head, block) = line.children.split_at(brace.unwrap_or(line.children.len()));
        self.gap(line.range.start, false);
        self.join = Some(Join::Tight);
        self.open.push(self.level);
        for node in head {
            // A finding's field is named after its key as that is typed.
            if head[0].rule == Production::per && node.rule == Production::expression {
                self.write(node.range.clone(), false);
            } else {
                self.node(node, line.rule);
            }
        }
        if let [opening, clauses @ .., closing] = block {
            self.block(opening, clauses, closing);
        }
        self.open.pop();
    }

    fn block(&mut self, opening: &Node, clauses: &[Node], closing: &Node) {
        let is_tall = self.text[opening.range.end..closing.range.start].contains('\n');
        let join = match (is_tall, clauses) {
            (true, _) => Join::NewLine,
            (false, []) => Join::Tight,
            (false, _) => Join::Space,
        };
        self.join = Some(Join::SameLine);
        self.write(opening.range.clone(), false);
        self.breaks = Some(1);
        for clause in clauses {
            self.join = Some(join);
            self.line(clause);
        }
        self.join = Some(join);
        self.write(closing.range.clone(), true);
        self.breaks = is_tall.then_some(2);
    }

    fn node(&mut self, node: &Node, parent: Production) {
        use Production::{and, arguments, def, index, member, minus, or, parameters, tight_not};
        if matches!((parent, node.rule), (_, arguments | index | member) | (def, parameters)) {
            self.join = Some(Join::Tight);
        }
        if node.children.is_empty() {
            return self.leaf(node, parent);
        }
        // Where lines start with both, `and` stands further in than `or`, since it binds tighter.
        let has_or_line = node.children.array_windows().any(|[before, it]| {
            it.rule == or && self.text[before.range.end..it.range.start].contains('\n')
        });
        for child in &node.children {
            self.hangs |= has_or_line && child.rule == and;
            self.node(child, node.rule);
        }
        if matches!(node.rule, minus | tight_not) {
            self.join = Some(Join::Tight);
        }
    }

    fn leaf(&mut self, leaf: &Node, parent: Production) {
        let spelling = &self.text[leaf.range.clone()];
        let symbol = if leaf.rule == Production::token { spelling } else { "" };
        let pads_brackets = parent == Production::cases;
        let closes = matches!(symbol, ")" | "]" | "}");
        let is_tight = match symbol {
            "," => true,
            ":" => parent == Production::map,
            "(" => matches!(parent, Production::exists | Production::history),
            _ => closes && !pads_brackets,
        };
        if is_tight {
            self.join = Some(Join::Tight);
        }
        self.write(leaf.range.clone(), closes);
        if closes {
            self.open.pop();
        } else if matches!(symbol, "(" | "[" | "{") {
            self.open.push(self.level);
            self.breaks = Some(1);
            self.join = (!pads_brackets).then_some(Join::Tight);
        }
    }

    /// Writes a stretch of the text as it is, after its gap.
    fn write(&mut self, range: Range<usize>, closes: bool) {
        self.gap(range.start, closes);
        self.out += &self.text[range.clone()];
        self.end = range.end;
    }

    /// Writes the comments and the white space up to `next`, where a leaf starts.
    fn gap(&mut self, next: usize, closes: bool) {
        let mut join = self.join.take().unwrap_or(Join::Space);
        let start = self.end;
        let has_broken = self.comments(next, if closes { Join::Space } else { join });
        if self.end > start {
            let ends_phrase = closes || self.text[next..].starts_with(',');
            join = match join {
                Join::NewLine if !has_broken || closes => join,
                Join::Tight if ends_phrase => join,
                _ => Join::Space,
            };
        }
        if closes {
            self.breaks = Some(1);
        }
        let hang = usize::from(std::mem::take(&mut self.hangs));
        self.separate(next, join, self.inner_level() + hang - usize::from(closes));
        self.breaks = None;
    }

    /// Writes the comments up to `next`, and tells whether any of them starts a line.
    fn comments(&mut self, next: usize, join: Join) -> bool {
        let mut has_broken = false;
        for comment in comments(self.text, self.end..next) {
            let follows_bracket = self.out.ends_with(['(', '[', '{']) && join == Join::Tight;
            let is_tight = follows_bracket && self.text[comment.start..].starts_with("/*");
            let join = if is_tight { Join::Tight } else { Join::Space };
            let level = self.inner_level() + usize::from(self.hangs);
            has_broken |= self.separate(comment.start, join, level);
            self.out += &self.text[comment.clone()];
            self.end = comment.end;
        }
        has_broken
    }

    /// Writes the white space up to `next`, and tells whether that is at the start of a line.
    fn separate(&mut self, next: usize, join: Join, level: usize) -> bool {
        let typed = self.text[self.end..next].matches('\n').count();
        self.end = next;
        if self.out.is_empty() {
            return true;
        }
        let starts_line = join == Join::NewLine || typed > 0 && join != Join::SameLine;
        if starts_line {
            self.out += &"\n".repeat(self.breaks.take().unwrap_or(typed.clamp(1, 2)));
            self.out += &INDENT.repeat(level);
            self.level = level;
        } else if join != Join::Tight {
            self.out.push(' ');
        }
        starts_line
    }

    fn inner_level(&self) -> usize {
        self.open.last().map_or(0, |level| level + 1)
    }
}
