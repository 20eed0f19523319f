//! YAML as a tree with places. A scalar keeps its own text, so `00000429` and `no` stay as written.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, StrInput};

use super::{Parsed, invalid};
use crate::diagnostic::{Code, Source, Span};
use crate::syntax::ast::Name;

const MAX_DEPTH: usize = 32;

/// How much the aliases of one file may stand for, in bytes of its text.
const MAX_ALIASED: usize = 1 << 20;

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(super) enum Kind {
    Null,
    Text(String),
    List(Vec<Node>),
    Map(Vec<(Name, Node)>),
}

impl Node {
    /// The value of a key, unless it is missing or null.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entry(key).map(|(_, value)| value).filter(|it| !matches!(it.kind, Kind::Null))
    }

    pub fn entry(&self, key: &str) -> Option<&(Name, Self)> {
        self.entries().ok()?.iter().find(|(name, _)| name.text == key)
    }

    /// Like [`get`](Self::get), where `owner` says what this node is.
    pub fn require(&self, key: &str, owner: &str) -> Parsed<&Self> {
        let entries = self.entries()?;
        self.get(key).ok_or_else(|| {
            let place = entries.first().map_or(&self.span, |(name, _)| &name.span);
            Code::MissingClause.error(format_args!("this {owner} has no `{key}`")).at(place)
        })
    }

    pub fn entries(&self) -> Parsed<&[(Name, Self)]> {
        match &self.kind {
            Kind::Map(entries) => Ok(entries),
            _ => Err(invalid("expected lines like `key: value`", &self.span)),
        }
    }

    /// The items of a list, or else itself.
    pub fn items(&self) -> &[Self] {
        if let Kind::List(items) = &self.kind { items } else { std::slice::from_ref(self) }
    }

    pub fn text(&self) -> Parsed<&str> {
        match &self.kind {
            Kind::Text(text) => Ok(text),
            _ => Err(invalid("expected a single value", &self.span)),
        }
    }

    pub fn name(&self) -> Parsed<Name> {
        Ok(Name { text: self.text()?.to_owned(), span: self.span.clone() })
    }

    fn depth(&self) -> usize {
        match &self.kind {
            Kind::List(items) => items.iter().map(|item| 1 + item.depth()).max().unwrap_or(0),
            Kind::Map(entries) => entries.iter().map(|(_, it)| 1 + it.depth()).max().unwrap_or(0),
            Kind::Null | Kind::Text(_) => 0,
        }
    }

    /// One text or a list of them.
    pub fn names(&self) -> Parsed<Vec<Name>> {
        self.items().iter().map(Self::name).collect()
    }
}

/// From the start of one place to the end of a later one.
pub(super) fn joined(first: &Span, last: &Span) -> Span {
    Span::new(first.source(), first.range().start..last.range().end.max(first.range().end))
}

/// The place of a part of a scalar, or of all of it if it is not written just as it reads.
pub(super) fn within(scalar: &Name, part: std::ops::Range<usize>) -> Span {
    let Some(at) = scalar.span.text().find(&scalar.text) else { return scalar.span.clone() };
    let start = scalar.span.range().start + at;
    Span::new(scalar.span.source(), start + part.start..start + part.end)
}

/// The documents of a file, up to and with its first error.
pub(super) fn documents(source: &Arc<Source>) -> Vec<Parsed<Node>> {
    let text = source.text();
    let offsets = text.char_indices().map(|(at, _)| at);
    let mut reader = Reader {
        source,
        parser: Parser::new_from_str(text),
        offsets: (!text.is_ascii()).then(|| offsets.collect()),
        anchors: HashMap::new(),
        aliased: 0,
    };
    let mut documents = Vec::new();
    while documents.last().is_none_or(Result::is_ok) {
        match reader.next() {
            Ok((Event::StreamEnd, _)) => break,
            Ok((Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _)) => {}
            next => documents.push(next.and_then(|(event, span)| reader.node(event, span, 0))),
        }
    }
    documents
}

struct Reader<'s> {
    source: &'s Arc<Source>,
    parser: Parser<'s, StrInput<'s>>,
    /// Where each character starts, since the parser counts those.
    offsets: Option<Vec<usize>>,
    /// With the bytes that each stands for.
    anchors: HashMap<usize, (Node, usize)>,
    aliased: usize,
}

impl<'s> Reader<'s> {
    fn span(&self, start: Marker, end: Marker) -> Span {
        let length = self.source.text().len();
        let offset = |marker: Marker| match &self.offsets {
            Some(offsets) => offsets.get(marker.index()).copied().unwrap_or(length),
            None => marker.index().min(length),
        };
        Span::new(self.source, offset(start)..offset(end).max(offset(start)))
    }

    fn next(&mut self) -> Parsed<(Event<'s>, Span)> {
        match self.parser.next_event().expect("nothing is read after the end or an error") {
            Ok((event, span)) => Ok((event, self.span(span.start, span.end))),
            Err(error) => Err(Code::Syntax
                .error(format_args!("invalid YAML: {}", error.info()))
                .at(&self.span(*error.marker(), *error.marker()))),
        }
    }

    /// The node that starts with `event`.
    fn node(&mut self, event: Event<'s>, start: Span, depth: usize) -> Parsed<Node> {
        let too_large = |what| Err(Code::Limit.error(what).at(&start));
        let too_deep = || too_large(format!("the YAML nests deeper than the limit of {MAX_DEPTH}"));
        let aliased_before = self.aliased;
        let (anchor, node) = match event {
            _ if depth > MAX_DEPTH => return too_deep(),
            Event::Scalar(text, style, anchor, _) => {
                let is_null = matches!(&*text, "" | "~" | "null" | "Null" | "NULL");
                let is_null = is_null && style == ScalarStyle::Plain;
                let kind = if is_null { Kind::Null } else { Kind::Text(text.into_owned()) };
                (anchor, Node { kind, span: without_comment(start, style) })
            }
            Event::SequenceStart(anchor, _) => {
                let (items, span) = self.children(&start, depth)?;
                (anchor, Node { kind: Kind::List(items), span })
            }
            Event::MappingStart(anchor, _) => {
                let (items, span) = self.children(&start, depth)?;
                (anchor, Node { kind: Kind::Map(entries(items)?), span })
            }
            Event::Alias(anchor) if let Some((node, bytes)) = self.anchors.get(&anchor) => {
                self.aliased += bytes;
                if self.aliased > MAX_ALIASED {
                    return too_large("the aliases stand for more than the limit of 1 MiB".into());
                }
                if depth + node.depth() > MAX_DEPTH {
                    return too_deep();
                }
                return Ok(node.clone());
            }
            _ => return Err(invalid("an alias cannot stand inside its own anchor", &start)),
        };
        if anchor != 0 {
            let bytes = 1 + node.span.range().len() + self.aliased - aliased_before;
            self.anchors.insert(anchor, (node.clone(), bytes));
        }
        Ok(node)
    }

    /// The nodes up to the end of a list or a map, and the place of it all.
    fn children(&mut self, start: &Span, depth: usize) -> Parsed<(Vec<Node>, Span)> {
        let mut nodes: Vec<Node> = Vec::new();
        loop {
            let (event, span) = self.next()?;
            if let Event::SequenceEnd | Event::MappingEnd = event {
                // A block ends where the next thing starts, after any comments.
                let is_bracket = span.text().starts_with([']', '}']);
                let end = nodes.last().filter(|_| !is_bracket).map_or(&span, |last| &last.span);
                let whole = joined(start, end);
                return Ok((nodes, whole));
            }
            nodes.push(self.node(event, span, depth + 1)?);
        }
    }
}

/// The parser's place for a quoted scalar takes in a comment after it.
fn without_comment(span: Span, style: ScalarStyle) -> Span {
    let quote = match style {
        ScalarStyle::SingleQuoted => '\'',
        ScalarStyle::DoubleQuoted => '"',
        _ => return span,
    };
    let text = span.text();
    let is_last =
        |end: &usize| text[*end..].trim_start().starts_with('#') && !text[*end..].contains('\n');
    let mut ends = text.match_indices(quote).skip(1).map(|(at, _)| at + 1);
    let start = span.range().start;
    ends.find(is_last)
        .map_or_else(|| span.clone(), |end| Span::new(span.source(), start..start + end))
}

/// Pairs keys with their values, and takes in those of a merge key.
fn entries(nodes: Vec<Node>) -> Parsed<Vec<(Name, Node)>> {
    let mut entries = Vec::with_capacity(nodes.len() / 2);
    let mut merged = Vec::new();
    let mut nodes = nodes.into_iter();
    while let Some((key, value)) = nodes.next().zip(nodes.next()) {
        match key.name()? {
            name if name.text != "<<" => entries.push((name, value)),
            _ => value
                .items()
                .iter()
                .try_for_each(|it| it.entries().map(|it| merged.extend_from_slice(it)))?,
        }
    }
    let mut seen = HashSet::with_capacity(entries.len());
    if let Some((name, _)) = entries.iter().find(|(name, _)| !seen.insert(name.text.clone())) {
        let problem = Code::Duplicate.error(format_args!("the key `{}` is given twice", name.text));
        return Err(problem
            .at(&name.span)
            .help("list the values under one key, with `|all` if each must match"));
    }
    entries.extend(merged.into_iter().filter(|(name, _)| seen.insert(name.text.clone())));
    Ok(entries)
}
