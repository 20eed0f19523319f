//! From the grammar's flat run of operands and operators to a tree, by precedence climbing.

use std::iter::Peekable;
use std::ops::Range;

use pest::iterators::Pairs;

use super::ast::{Comparison, Expr, ExprKind, Name, Operator};
use super::excerpt::range_of;
use super::{Excerpt, MAX_DEPTH, Pair, Parsed, Production, check_length};
use crate::diagnostic::{Code, Diagnostic, Span};

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Choice,
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Operand,
}

impl Excerpt<'_> {
    /// Builds the tree of an `expression` pair.
    pub(super) fn tree(&self, expression: Pair) -> Parsed<Expr> {
        let tree = OperandRun::new(self, expression, 0).above(Level::Choice)?;
        match below_depth(&tree, MAX_DEPTH) {
            Some(place) => Err(too_deep(place)),
            None => Ok(tree),
        }
    }

    /// The names in a `parameters` pair, or the one name that stands for it.
    pub(super) fn parameters(&self, pair: Pair) -> Parsed<Vec<Name>> {
        if pair.as_rule() == Production::name {
            return Ok(vec![self.name(&pair)]);
        }
        let names: Vec<Name> = pair.into_inner().map(|name| self.name(&name)).collect();
        let mut seen = std::collections::HashSet::new();
        if let Some(Name { text, span }) = names.iter().find(|name| !seen.insert(&name.text)) {
            let problem = Code::Duplicate.error(format_args!("two parameters are named `{text}`"));
            return Err(problem.at(span).help("give each its own name"));
        }
        Ok(names)
    }
}

pub(super) fn too_deep(place: &Span) -> Diagnostic {
    let start = place.range().start;
    Code::Limit
        .error(format_args!("the expression nests deeper than the limit of {MAX_DEPTH}"))
        .at(&Span::new(place.source(), start..start))
        .help("give its inner parts names of their own with `let`")
}

/// A part of `tree` that lies more than `depth` levels down.
fn below_depth(tree: &Expr, depth: usize) -> Option<&Span> {
    // Each level takes at least one byte to write.
    if tree.span.range().len() <= depth {
        return None;
    }
    tree.children().into_iter().find_map(|child| match depth {
        0 => Some(&child.span),
        _ => below_depth(child, depth - 1),
    })
}

/// The operands and operators of one `expression` that are still to be read.
struct OperandRun<'r, 't> {
    excerpt: &'r Excerpt<'r>,
    pairs: Peekable<Pairs<'t, Production>>,
    /// Where the last one that was read ends.
    end: usize,
    /// How many brackets and prefixes are open.
    depth: usize,
}

impl<'r, 't> OperandRun<'r, 't> {
    fn new(excerpt: &'r Excerpt<'r>, expression: Pair<'t>, depth: usize) -> Self {
        Self { excerpt, pairs: expression.into_inner().peekable(), end: 0, depth }
    }

    fn next_start(&mut self) -> usize {
        self.pairs.peek().map_or(self.end, |pair| pair.as_span().start())
    }

    fn take(&mut self) -> Pair<'t> {
        let pair = self.pairs.next().expect("the grammar puts an operand after each operator");
        self.end = pair.as_span().end();
        pair
    }

    fn take_if(&mut self, rule: Production) -> Option<Pair<'t>> {
        (self.pairs.peek()?.as_rule() == rule).then(|| self.take())
    }

    fn next_level(&mut self) -> Option<Level> {
        Some(match self.pairs.peek()?.as_rule() {
            Production::ternary => Level::Choice,
            Production::or => Level::Or,
            Production::and => Level::And,
            Production::comparison | Production::membership => Level::Comparison,
            Production::sum => Level::Sum,
            _ => Level::Product,
        })
    }

    /// A node that reaches from `start` to the last thing read.
    fn node(&self, start: usize, kind: ExprKind) -> Expr {
        Expr { kind, span: self.excerpt.span(start..self.end) }
    }

    fn deeper(&self, at: usize) -> Parsed<usize> {
        match self.depth {
            MAX_DEPTH => Err(too_deep(&self.excerpt.span(at..at))),
            depth => Ok(depth + 1),
        }
    }

    /// Builds an `expression` or a `lambda` that lies inside brackets.
    fn inner(&self, pair: Pair<'t>) -> Parsed<Expr> {
        if pair.as_rule() == Production::lambda {
            return self.lambda(pair);
        }
        let depth = self.deeper(pair.as_span().start())?;
        OperandRun::new(self.excerpt, pair, depth).above(Level::Choice)
    }

    /// Builds the one expression inside `pair`.
    fn content(&self, pair: Pair<'t>) -> Parsed<Expr> {
        self.inner(pair.into_inner().next().expect("the rule holds an expression"))
    }

    fn contents(&self, pair: Pair<'t>) -> Parsed<Vec<Expr>> {
        let pairs = pair.into_inner();
        let mut parts = Vec::with_capacity(pairs.len());
        for pair in pairs {
            parts.push(self.inner(pair)?);
        }
        Ok(parts)
    }

    /// Reads an operand and every following operator that binds at least as tightly as `loosest`.
    fn above(&mut self, loosest: Level) -> Parsed<Expr> {
        let start = self.next_start();
        let mut left = self.operand()?;
        while let Some(level) = self.next_level().filter(|level| *level >= loosest) {
            let kind = match level {
                Level::Choice => self.choice(Some(left)),
                Level::Or => self.junction(left, Production::or, Level::And).map(ExprKind::Or),
                Level::And => self.conjunction(left, start),
                Level::Comparison => self.comparison(left),
                Level::Sum => self.arithmetic(left, Production::sum, Level::Product),
                _ => self.arithmetic(left, Production::product, Level::Operand),
            };
            left = self.node(start, kind?);
        }
        Ok(left)
    }

    /// Reads a ladder of `if` and `? :`, in any mixture.
    fn choice(&mut self, mut pending: Option<Expr>) -> Parsed<ExprKind> {
        let mut arms = Vec::new();
        loop {
            if let Some(value) = pending.take() {
                let Some(ternary) = self.take_if(Production::ternary) else {
                    return Ok(ExprKind::Choice { arms, otherwise: Some(Box::new(value)) });
                };
                arms.push((value, self.content(ternary)?));
            } else if let Some(branch) = self.take_if(Production::branch) {
                arms.extend(in_twos(self.contents(branch)?));
            } else {
                pending = Some(self.under_prefix(Level::Or)?);
            }
        }
    }

    fn junction(&mut self, first: Expr, operator: Production, tighter: Level) -> Parsed<Vec<Expr>> {
        let mut parts = vec![first];
        while self.take_if(operator).is_some() {
            parts.push(self.above(tighter)?);
        }
        Ok(parts)
    }

    fn conjunction(&mut self, first: Expr, start: usize) -> Parsed<ExprKind> {
        let mut parts = vec![first];
        let mut last = start;
        while self.take_if(Production::and).is_some() {
            last = self.next_start();
            parts.push(self.above(Level::Comparison)?);
        }
        if self.excerpt.is_metron && self.next_level() == Some(Level::Or) {
            return Err(self.two_readings(start, last));
        }
        Ok(ExprKind::And(parts))
    }

    /// Metron reads `a and b or c` as `a and (b or c)`, which its author may or may not have meant.
    fn two_readings(&mut self, start: usize, last: usize) -> Diagnostic {
        let middle = self.end;
        let operator = self.excerpt.span_of(self.pairs.peek().expect("an `or` follows"));
        while self.pairs.peek().is_some_and(|pair| pair.as_rule() != Production::ternary) {
            self.take();
        }
        let text = self.excerpt.text;
        let head = &text[start..last];
        let shared = &text[last..middle];
        let tail = &text[middle..self.end];
        Code::Ambiguous.error("`and` followed by `or` has two readings").at(&operator).help(
            format_args!(
                "write `{head}({shared}{tail})` for what Metron did, \
             or `({head}{shared}){tail}` for the usual meaning"
            ),
        )
    }

    fn comparison(&mut self, left: Expr) -> Parsed<ExprKind> {
        let operator = self.take();
        let left = Box::new(left);
        let right = Box::new(self.above(Level::Sum)?);
        if self.next_level() == Some(Level::Comparison) {
            return Err(self.chained());
        }
        let comparison = match operator.as_str() {
            "==" => Comparison::Equal,
            "!=" => Comparison::NotEqual,
            "<" => Comparison::Less,
            "<=" => Comparison::LessOrEqual,
            ">" => Comparison::Greater,
            ">=" => Comparison::GreaterOrEqual,
            words => return Ok(self.membership(left, words, right)),
        };
        Ok(ExprKind::Compare(left, comparison, right))
    }

    fn membership(&self, item: Box<Expr>, words: &str, collection: Box<Expr>) -> ExprKind {
        let range = item.span.range().start..collection.span.range().end;
        let span = Span::new(item.span.source(), range);
        let kind = ExprKind::In { item, collection };
        match words {
            "in" | "IN" => kind,
            _ => ExprKind::Not(Box::new(Expr { kind, span })),
        }
    }

    fn chained(&mut self) -> Diagnostic {
        Code::Ambiguous
            .error("comparisons do not chain")
            .at(&self.excerpt.span_of(&self.take()))
            .help("join two comparisons with `and`, as in `1 < x and x < 10`")
    }

    fn arithmetic(&mut self, first: Expr, rule: Production, tighter: Level) -> Parsed<ExprKind> {
        let mut rest = Vec::new();
        while let Some(sign) = self.take_if(rule) {
            let operator = match sign.as_str() {
                "+" => Operator::Add,
                "-" => Operator::Subtract,
                "*" => Operator::Multiply,
                "/" => Operator::Divide,
                _ => Operator::Remainder,
            };
            rest.push((operator, self.above(tighter)?));
        }
        Ok(ExprKind::Arithmetic(Box::new(first), rest))
    }

    /// Reads what a prefix applies to. Brackets right after the prefix count as the same level.
    fn under_prefix(&mut self, loosest: Level) -> Parsed<Expr> {
        let outer = self.depth;
        if loosest != Level::Operand
            || self.pairs.peek().map(Pair::as_rule) != Some(Production::group)
        {
            self.depth = self.deeper(self.end)?;
        }
        let operand = self.above(loosest);
        self.depth = outer;
        operand
    }

    fn operand(&mut self) -> Parsed<Expr> {
        let start = self.next_start();
        let kind = match self.pairs.peek().map(Pair::as_rule) {
            Some(Production::branch) => self.choice(None),
            Some(Production::loose_not | Production::tight_not | Production::minus) => {
                self.prefixed()
            }
            _ => self.primary(),
        };
        self.indexed(start, kind?)
    }

    fn prefixed(&mut self) -> Parsed<ExprKind> {
        let (wrap, loosest): (fn(_) -> _, _) = match self.take().as_rule() {
            Production::loose_not => (ExprKind::Not, Level::Comparison),
            Production::tight_not => (ExprKind::Not, Level::Operand),
            _ => match self.take_if(Production::number) {
                Some(number) => return self.excerpt.number(&number, true),
                None => (ExprKind::Negate, Level::Operand),
            },
        };
        Ok(wrap(Box::new(self.under_prefix(loosest)?)))
    }

    fn indexed(&mut self, start: usize, kind: ExprKind) -> Parsed<Expr> {
        let outer = self.depth;
        let mut value = self.node(start, kind);
        loop {
            let kind = if let Some(index) = self.take_if(Production::index) {
                ExprKind::Index { collection: Box::new(value), key: Box::new(self.content(index)?) }
            } else if let Some(member) = self.take_if(Production::member) {
                let path = member.as_str()[1..].to_owned();
                check_length(&path, &self.excerpt.span_of(&member))?;
                self.refuse_hyphen(range_of(&member).start + 1..self.end)?;
                ExprKind::Path { value: Box::new(value), path }
            } else {
                self.depth = outer;
                return Ok(value);
            };
            value = self.node(start, kind);
            self.depth = self.deeper(self.end)?;
        }
    }

    fn primary(&mut self) -> Parsed<ExprKind> {
        let pair = self.take();
        match pair.as_rule() {
            Production::text => self.excerpt.text(&pair).map(ExprKind::Text),
            Production::number => self.excerpt.number(&pair, false),
            Production::name => self.named(&pair),
            Production::group => self.content(pair).map(|inner| inner.kind),
            Production::list => self.contents(pair).map(ExprKind::List),
            Production::map => {
                self.contents(pair).map(|parts| ExprKind::Map(in_twos(parts).collect()))
            }
            Production::exists => self.content(pair).map(|inner| ExprKind::Exists(Box::new(inner))),
            Production::history => self.history(pair),
            Production::cases => self.cases(pair),
            _ => Ok(match pair.as_str().to_ascii_lowercase().as_str() {
                "true" => ExprKind::Bool(true),
                "false" => ExprKind::Bool(false),
                "null" => ExprKind::Null,
                _ => ExprKind::Float(f64::NAN),
            }),
        }
    }

    fn named(&mut self, pair: &Pair) -> Parsed<ExprKind> {
        if let Some(arguments) = self.take_if(Production::arguments) {
            let function = self.excerpt.name(pair);
            return Ok(ExprKind::Call { function, arguments: self.contents(arguments)? });
        }
        self.refuse_hyphen(range_of(pair))?;
        let Name { text, span } = self.excerpt.name(pair);
        check_length(&text, &span)?;
        Ok(if pair.as_str() == "_" { ExprKind::WholeEvent } else { ExprKind::Name(text) })
    }

    /// The one call that takes a name and a duration. They become text and seconds.
    fn history(&self, pair: Pair<'t>) -> Parsed<ExprKind> {
        const HISTORY: &str = "HISTORY";
        let start = range_of(&pair).start;
        let span = self.excerpt.span(start..start + HISTORY.len());
        let mut pairs = pair.into_inner();
        let (name, length) = pairs.next().zip(pairs.next()).expect("the call has two parts");
        let name = self.excerpt.name(&name);
        let seconds = self.excerpt.duration(&length)?.as_secs() as i64;
        let arguments = vec![
            Expr { kind: ExprKind::Text(name.text), span: name.span },
            Expr { kind: ExprKind::Int(seconds), span: self.excerpt.span_of(&length) },
        ];
        Ok(ExprKind::Call { function: Name { text: HISTORY.to_owned(), span }, arguments })
    }

    /// Metron has always read `a-b` as a subtraction, so its configs may go on doing so.
    fn refuse_hyphen(&self, name: Range<usize>) -> Parsed<()> {
        let suspect = !self.excerpt.is_metron && self.excerpt.text[name.end..].starts_with('-');
        suspect.then(|| self.excerpt.hyphenated(name.start)).flatten().map_or(Ok(()), Err)
    }

    fn cases(&self, pair: Pair<'t>) -> Parsed<ExprKind> {
        let mut arms = Vec::new();
        let mut otherwise = None;
        let mut pairs = pair.into_inner().filter(|pair| pair.as_rule() != Production::arrow);
        while let (Some(condition), Some(result)) = (pairs.next(), pairs.next()) {
            if otherwise.is_some() {
                return Err(Code::NoEffect
                    .error("nothing after `default` can be reached")
                    .at(&self.excerpt.span_of(&condition))
                    .help("make `default` the last case"));
            } else if condition.as_rule() == Production::default {
                otherwise = Some(Box::new(self.inner(result)?));
            } else {
                arms.push((self.inner(condition)?, self.inner(result)?));
            }
        }
        Ok(ExprKind::Choice { arms, otherwise })
    }

    fn lambda(&self, pair: Pair<'t>) -> Parsed<Expr> {
        let span = self.excerpt.span_of(&pair);
        let mut pairs = pair.into_inner();
        let (head, body) = pairs.next().zip(pairs.next()).expect("a lambda has two parts");
        let parameters = self.excerpt.parameters(head)?;
        let body = Box::new(self.inner(body)?);
        Ok(Expr { kind: ExprKind::Lambda { parameters, body }, span })
    }
}

fn in_twos(parts: Vec<Expr>) -> impl Iterator<Item = (Expr, Expr)> {
    let mut parts = parts.into_iter();
    std::iter::from_fn(move || parts.next().zip(parts.next()))
}
