//! Reading a rule file one item or clause at a time, and finding the next one after an error.

use super::ast::{Expr, ExprKind, Name, Operator};
use super::excerpt::{Failure, range_of};
use super::tokens::{Token, tokens};
use super::words::{self, CLAUSES, ITEMS, Word};
use super::{Excerpt, MAX_ERRORS, Pair, Parsed, Production};
use crate::diagnostic::{Code, Diagnostic, Span};

/// An item or a clause, which may run over several lines of text.
pub(super) struct Line<'t> {
    /// The file from the start of the line on.
    pub excerpt: Excerpt<'t>,
    pub head: Pair<'t>,
    /// The expressions after the head that parsed.
    pub values: Vec<Expr>,
    /// The name after `as`.
    pub sensor: Option<Name>,
    /// Whether a block follows, where that is a choice.
    pub has_block: bool,
}

impl<'t> Line<'t> {
    pub fn rule(&self) -> Production {
        self.head.as_rule()
    }

    pub fn span(&self) -> Span {
        self.excerpt.span_of(&self.head)
    }

    /// The first part of the head.
    pub fn part(&self) -> Pair<'t> {
        self.head.clone().into_inner().next().expect("this head has a part")
    }

    pub fn label(&self) -> Parsed<Name> {
        self.excerpt.label(&self.part())
    }

    /// All the parts of the head, unless they are the word `all`.
    pub fn labels(&self) -> Parsed<Option<Vec<Name>>> {
        let labels = self.head.clone().into_inner().map(|name| self.excerpt.label(&name));
        (self.part().as_rule() != Production::all).then(|| labels.collect()).transpose()
    }

    pub fn value(&mut self) -> Expr {
        self.values.pop().unwrap_or_else(|| placeholder(self.span()))
    }
}

/// Takes the place of an expression whose fault has been reported. It is `1 / 0`, which the
/// compiler accepts anywhere and assumes nothing about, so that one mistake gives one error.
pub(crate) fn placeholder(span: Span) -> Expr {
    let int = |value| Expr { kind: ExprKind::Int(value), span: span.clone() };
    Expr { kind: ExprKind::Arithmetic(Box::new(int(1)), vec![(Operator::Divide, int(0))]), span }
}

pub(super) struct Lines<'t> {
    /// What is still to be read. It starts with a token, or is empty.
    rest: Excerpt<'t>,
    pub problems: Vec<Diagnostic>,
}

impl<'t> Lines<'t> {
    pub fn new(file: Excerpt<'t>) -> Self {
        let mut lines = Self { rest: file, problems: Vec::new() };
        lines.advance(0);
        lines
    }

    /// Records the problem, if there is one.
    pub fn keep<T>(&mut self, parsed: Parsed<T>) -> Option<T> {
        parsed.map_err(|problem| self.problems.push(problem)).ok()
    }

    pub fn next_item(&mut self) -> Option<Line<'t>> {
        while !self.is_done() {
            if let Some(line) = self.line(None) {
                return Some(line);
            }
        }
        None
    }

    /// The next clause of the block that `opening` opened, if it has another.
    pub fn next_clause(&mut self, opening: &Line<'t>) -> Option<Line<'t>> {
        let mut was_damaged = false;
        loop {
            if self.rest.text.starts_with('}') {
                self.advance(1);
                return None;
            }
            if self.is_done() || self.is_at_item() {
                // A broken clause may have swallowed the brace.
                if !was_damaged && self.problems.len() < MAX_ERRORS {
                    let problem = Code::Syntax.error("this block is never closed");
                    self.problems.push(problem.at(&opening.span()).help("end it with `}`"));
                }
                return None;
            }
            match self.line(Some(opening.rule())) {
                Some(line) => return Some(line),
                None => was_damaged = true,
            }
        }
    }

    fn is_done(&self) -> bool {
        self.rest.text.is_empty() || self.problems.len() >= MAX_ERRORS
    }

    fn is_at_item(&self) -> bool {
        let word = self.rest.text.split(|c: char| !c.is_ascii_lowercase()).next().unwrap_or("");
        !matches!(word, "time" | "entity")
            && words::find(ITEMS, word).is_some()
            && self.rest.starts(Production::item_head)
    }

    /// Moves past `length` bytes and the white space after them.
    fn advance(&mut self, length: usize) {
        let rest = self.rest.skip(length);
        let start = rest.parse(Production::next).ok().and_then(|mut pairs| pairs.next());
        self.rest = rest.skip(start.map_or(0, |start| range_of(&start).start));
    }

    /// Reads a clause of `block`, or with no block an item.
    fn line(&mut self, block: Option<Production>) -> Option<Line<'t>> {
        let excerpt = self.rest;
        let mut pairs =
            match excerpt.parse(block.map_or(Production::item_line, |_| Production::clause_line)) {
                Ok(pairs) => pairs,
                Err(failure) => return self.broken_line(block, failure),
            };
        let (head, next) = pairs.next().zip(pairs.next_back()).expect("a line has two ends");
        let length = range_of(&next).start;
        self.rest = excerpt.skip(length);
        if !belongs(&head, block) {
            self.problems.push(excerpt.unknown_line(block));
            return None;
        }
        self.problems.extend(excerpt.slice(0..length).swallowed_score());
        let (suffix, values): (Vec<_>, _) = pairs
            .partition(|it| matches!(it.as_rule(), Production::as_sensor | Production::renames));
        let has_block = suffix.iter().any(|it| it.as_rule() == Production::renames);
        let values =
            values.into_iter().filter_map(|value| self.keep(excerpt.tree(value))).collect();
        let sensor = suffix
            .into_iter()
            .flat_map(Pair::into_inner)
            .find_map(|name| self.keep(excerpt.label(&name)));
        Some(Line { excerpt, head, values, sensor, has_block })
    }

    /// Reports a line that does not parse, skips it, and keeps its head if that is sound.
    fn broken_line(&mut self, block: Option<Production>, failure: Failure) -> Option<Line<'t>> {
        let excerpt = self.rest;
        let head = excerpt.parse(block.map_or(Production::item_head, |_| Production::clause_head));
        let head = head.ok().and_then(|mut pairs| pairs.next()).filter(|head| belongs(head, block));
        let problem = match &head {
            Some(head) if head.as_rule() == Production::logsource => {
                let end = range_of(head).end;
                match tokens(excerpt.text, end).next().filter(|token| token.text == "when") {
                    Some(when) => excerpt.explain(when.range.end, failure),
                    None => excerpt.unknown_line(block),
                }
            }
            Some(head) if takes_value(head.as_rule()) => {
                excerpt.explain(range_of(head).end, failure)
            }
            _ => excerpt.typo_in_head().unwrap_or_else(|| excerpt.unknown_line(block)),
        };
        let place = problem.span.as_ref().map_or(0, |span| span.range().start);
        self.problems.push(problem);
        self.recover(place.saturating_sub(excerpt.span(0..0).range().start), block.is_some());
        head.map(|head| Line { excerpt, head, values: Vec::new(), sensor: None, has_block: false })
    }

    /// Skips to the first place after the start of the line, and not before `fault`, at which an
    /// item or clause seems to start or the block seems to end.
    fn recover(&mut self, fault: usize, in_block: bool) {
        let text = self.rest.text;
        let mut open = Vec::new();
        let mut continues = false;
        let mut offset = 0;
        while let Some(token) = tokens(text, offset).next() {
            offset = token.range.end;
            if token.range.start >= fault.max(1) {
                let ends_block =
                    in_block && token.is("}") && open.iter().rev().all(|it| *it != "{");
                if ends_block || self.opens_line(&token, in_block, continues, open.is_empty()) {
                    self.rest = self.rest.skip(token.range.start);
                    return;
                }
            }
            continues = token.continues();
            match token.text {
                "(" | "[" | "{" => open.push(token.text),
                ")" | "]" => drop(open.pop_if(|bracket| *bracket != "{")),
                "}" => while open.pop().is_some_and(|bracket| bracket != "{") {},
                "/*" => break,
                // In a broken line, a quote that is not closed on its own line is not trusted.
                _ => {
                    let runs_on = token.rule == Production::text && token.text.contains('\n');
                    if runs_on || matches!(token.text, "'" | "\"" | "\\" | "#") {
                        let rest = &text[token.range.start..];
                        offset = token.range.start + rest.find('\n').unwrap_or(rest.len());
                    }
                }
            }
        }
        self.rest = self.rest.skip(text.len());
    }

    fn opens_line(&self, token: &Token, in_block: bool, continues: bool, is_level: bool) -> bool {
        if token.rule != Production::name || !token.starts_line(self.rest.text) {
            return false;
        }
        let here = Self { rest: self.rest.skip(token.range.start), problems: Vec::new() };
        here.is_at_item()
            || in_block && here.rest.starts(Production::assignment)
            || !continues && (is_level || in_block && here.rest.starts(Production::clause_head))
    }
}

fn belongs(head: &Pair, block: Option<Production>) -> bool {
    block.is_none_or(|block| words::allowed_in(block).contains(&head.as_rule()))
}

fn takes_value(head: Production) -> bool {
    use Production::*;
    !matches!(
        head,
        import
            | extend
            | sensor
            | alias
            | aggregate
            | output
            | table
            | id
            | comment
            | window
            | repeat
            | learn
            | sources
            | covers
    )
}

impl Excerpt<'_> {
    fn starts(&self, rule: Production) -> bool {
        self.parse(rule).is_ok()
    }

    /// After a dangling operator, a line `score -5` would quietly be read as a subtraction.
    fn swallowed_score(&self) -> Option<Diagnostic> {
        self.text.split_once('\n').filter(|(_, later)| later.contains("score -"))?;
        let found = tokens(self.text, 0).find(|token| {
            let is_negative = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
            token.starts_line(self.text)
                && self.text[token.range.start..].strip_prefix("score -").is_some_and(is_negative)
        })?;
        Some(self.unfinished_before(&found))
    }

    /// The complaint about a line that is no item, or no clause of `block`.
    fn unknown_line(&self, block: Option<Production>) -> Diagnostic {
        let mut line = tokens(self.text, 0);
        let first = line.next().expect("a line starts with a token");
        let second = line.next().map_or("", |token| token.text);
        let refuse =
            |message: String| Code::Syntax.error(message).at(&self.span(first.range.clone()));
        let assigns = matches!(second, "=" | ":=");
        let takes_assignments =
            block.is_some_and(|block| words::allowed_in(block).contains(&Production::assignment));
        let known: Vec<&Word> = match block.map(words::allowed_in) {
            None => ITEMS.iter().collect(),
            Some(allowed) => CLAUSES.iter().filter(|word| allowed.contains(&word.rule)).collect(),
        };
        if takes_assignments && assigns && first.is_keyword() {
            return self.reserved(&first);
        }
        if let Some(word) = known.iter().find(|word| word.text == first.text && second != ":=") {
            return refuse(format!("this `{}` is not written as it should be", word.text))
                .help(format_args!("write it like `{}`", word.example));
        }
        let names: Vec<String> = known.iter().map(|word| format!("`{}`", word.text)).collect();
        let subject = first.described();
        let names = names.join(", ");
        let problem = match block.map(|block| words::of_rule(block).text) {
            None if first.is("}") => return refuse("this `}` closes no block".to_owned()),
            None if assigns => {
                return refuse("an assignment cannot stand outside a block".to_owned())
                    .help("put it in `enrich { ... }`, or start it with `const`");
            }
            None if words::find(CLAUSES, first.text).is_some() => {
                return refuse(format!("{subject} cannot stand outside a block"))
                    .help("look for a `}` too many above it");
            }
            None => refuse(format!("{subject} does not start anything that a rule file can hold"))
                .help(format_args!("a line starts with one of {names}")),
            Some(block) if second == ":=" && !takes_assignments => {
                return refuse(format!("`{block}` blocks cannot hold assignments")).help(
                    format_args!("assign it in `enrich`, or use one of {names} with no `:=`"),
                );
            }
            Some(block) => refuse(format!("{subject} is not a clause of `{block}` blocks")).help(
                match takes_assignments {
                    true => format!("write `name := value`, or start the line with {names}"),
                    false => format!("the clauses are {names}"),
                },
            ),
        };
        problem.did_you_mean(first.text, known.iter().map(|word| word.text))
    }
}
