//! From one `field|modifiers: values` to a condition.

use std::sync::Arc;

use super::binding::Binding;
use super::document::flag;
use super::modifiers::{Modifiers, Test};
use super::trees::At;
use super::values::{self, pieces};
use super::yaml::{Kind, Node};
use super::{Parsed, invalid};
use crate::diagnostic::{Code, Span};
use crate::syntax::ast::{Comparison, Expr, ExprKind, Name};
use crate::value::glob::{Anchor, GlobSet};
use crate::value::{Value, parse_number};

/// A value with its placeholders filled. Each part has its own escapes.
struct Filled {
    parts: Vec<String>,
    span: Span,
}

pub(super) struct Entry<'e, 'b> {
    modifiers: &'e Modifiers,
    binding: &'e Binding<'b>,
    at: At<'e>,
    subject: Expr,
}

impl<'e, 'b> Entry<'e, 'b> {
    /// `span` is that of the whole entry.
    pub fn new(modifiers: &'e Modifiers, span: &'e Span, binding: &'e Binding<'b>) -> Self {
        let at = At(span);
        let field = modifiers.field.as_ref().map(|field| binding.field(field));
        Self {
            modifiers,
            binding,
            at,
            subject: field.unwrap_or_else(|| at.expr(ExprKind::EventValues)),
        }
    }

    pub fn lower(&self, values: &Node) -> Parsed<Expr> {
        let at = self.at;
        let test = match values.items() {
            [] => return Err(invalid("this list has no values", at.0)),
            several @ [_, _, ..] if self.modifiers.all => {
                let each = |value| self.any_of(std::slice::from_ref(value), At(&value.span));
                at.all(several.iter().map(each).collect::<Parsed<Vec<_>>>()?)
            }
            values => self.any_of(values, at)?,
        };
        Ok(if self.modifiers.negated { at.not(test) } else { test })
    }

    fn any_of(&self, nodes: &[Node], at: At<'_>) -> Parsed<Expr> {
        let mut tests = Vec::new();
        let mut values = Vec::new();
        for node in nodes {
            match (&node.kind, self.modifiers.test, &self.modifiers.field) {
                (Kind::Null, _, Some(_)) => tests.push(at.not(at.exists(self.subject.clone()))),
                (_, Test::Exists, Some(field)) => tests.push(self.exists(field, flag(node)?, at)),
                _ => values.extend(self.fill(node)?),
            }
        }
        let texts = || at.expr(ExprKind::Texts(self.subject.clone().into()));
        match self.modifiers.test {
            _ if values.is_empty() => {}
            Test::Text => tests.push(self.like(&values, at)?),
            Test::Regex => {
                tests.push(self.checked(
                    "REGEXP_SEARCH",
                    texts(),
                    &values,
                    |it| self.regex(it),
                    at,
                )?);
            }
            Test::Subnet => tests.push(self.checked("IN_SUBNET", texts(), &values, |it| it, at)?),
            Test::FieldRef => {
                tests.extend(values.iter().map(|it| self.like_field(texts(), it, at)))
            }
            Test::Number(comparison) => {
                for value in &values {
                    tests.push(self.compare(texts(), comparison, value, at)?);
                }
            }
            Test::Exists => return Err(invalid("`exists` needs a field", at.0)),
        }
        Ok(at.only_or_any(tests))
    }

    fn exists(&self, field: &Name, is_wanted: bool, at: At<'_>) -> Expr {
        let has_key = at.expr(ExprKind::GivenAsNull(field.text.clone()));
        let exists = at.any([at.exists(self.subject.clone()), has_key]);
        if is_wanted { exists } else { at.not(exists) }
    }

    fn like(&self, values: &[Filled], at: At<'_>) -> Parsed<Expr> {
        let Modifiers { field, anchor, transforms, cased, .. } = self.modifiers;
        let anchor =
            anchor.unwrap_or(if field.is_some() { Anchor::Whole } else { Anchor::Anywhere });
        let mut globs = Vec::with_capacity(values.len());
        for value in values {
            let pattern = value.parts.iter().flat_map(|part| pieces(part)).collect();
            let variants =
                values::variants(pattern, transforms).map_err(|it| invalid(it, &value.span))?;
            globs.extend(variants.into_iter().map(|it| values::glob(it, anchor, !cased)));
        }
        Ok(at.expr(ExprKind::Like {
            subject: self.subject.clone().into(),
            patterns: Arc::new(GlobSet::new(globs)),
            ignores_case: !cased,
        }))
    }

    fn regex(&self, source: String) -> String {
        // As in PCRE, `d` lets only a line feed end a line.
        let flags = &self.modifiers.regex_flags;
        let source = source.replace("(?P<", "(?<");
        match self.modifiers.anchor {
            Some(Anchor::Start) => format!(r"(?du{flags})\A(?:{source})"),
            Some(Anchor::End) => format!(r"(?du{flags})(?:{source})\z"),
            _ => format!("(?du{flags}){source}"),
        }
    }

    /// A call of a function that may refuse a value. It must do so now, when the rule can be skipped.
    fn checked(
        &self,
        function: &str,
        subject: Expr,
        values: &[Filled],
        spell: impl Fn(String) -> String,
        at: At<'_>,
    ) -> Parsed<Expr> {
        let values = at.list(values.iter().map(|it| At(&it.span).text(spell(it.parts.concat()))));
        self.binding.evaluate(&at.call(function, [at.expr(ExprKind::Null), values.clone()]))?;
        Ok(at.call(function, [subject, values]))
    }

    fn like_field(&self, texts: Expr, other: &Filled, at: At<'_>) -> Expr {
        let other = Name { text: other.parts.concat(), span: other.span.clone() };
        let others = at.expr(ExprKind::Texts(self.binding.field(&other).into()));
        let function = match (self.modifiers.anchor, self.modifiers.cased) {
            (Some(Anchor::Start), true) => "STARTS_WITH",
            (Some(Anchor::Start), false) => "STARTS_WITH_IGNORE_CASE",
            (Some(Anchor::End), true) => "ENDS_WITH",
            (Some(Anchor::End), false) => "ENDS_WITH_IGNORE_CASE",
            (Some(_), true) => "CONTAINS_ANY",
            (Some(_), false) => "CONTAINS_ANY_IGNORE_CASE",
            (None, false) => "EQUALS_IGNORE_CASE",
            (None, true) => {
                let is_in =
                    |item: Expr| ExprKind::In { item: item.into(), collection: others.into() };
                return at.call("ANY", [texts, at.lambda(|item| at.expr(is_in(item)))]);
            }
        };
        at.call(function, [texts, others])
    }

    fn compare(
        &self,
        texts: Expr,
        comparison: Comparison,
        bound: &Filled,
        at: At<'_>,
    ) -> Parsed<Expr> {
        let bound = number(&bound.parts.concat(), &bound.span)?;
        let read = |item| match &self.modifiers.date_part {
            Some(part) => at.call("DATE_PART", [item, at.text(part)]),
            None => at.number(item),
        };
        Ok(at.call("ANY", [texts, at.lambda(|item| at.compare(read(item), comparison, bound))]))
    }

    /// The value once for each way to fill its placeholders.
    fn fill(&self, node: &Node) -> Parsed<Vec<Filled>> {
        let filled = |parts| Filled { parts, span: node.span.clone() };
        let text = node.text()?;
        if !self.modifiers.expands {
            return Ok(vec![filled(vec![text.to_owned()])]);
        }
        let mut places = Vec::new();
        for (plain, placeholder) in split_placeholders(text) {
            places.push(vec![plain]);
            places.extend(
                placeholder.map(|name| self.binding.placeholder(name, &node.span)).transpose()?,
            );
        }
        let all = values::product(&places).map_err(|it| Code::Limit.error(it).at(&node.span))?;
        Ok(all.into_iter().map(filled).collect())
    }
}

pub(super) fn number(text: &str, span: &Span) -> Parsed<Expr> {
    match parse_number(text) {
        Some(Value::Int(number)) => Ok(At(span).expr(ExprKind::Int(number))),
        Some(Value::Float(number)) => Ok(At(span).expr(ExprKind::Float(number))),
        _ => Err(invalid("expected a number", span)),
    }
}

/// Each stretch of plain text, with the name of the `%placeholder%` that follows it.
fn split_placeholders(mut text: &str) -> Vec<(String, Option<&str>)> {
    let mut parts = Vec::new();
    let mut plain = String::new();
    while let Some(first) = text.chars().next() {
        text = if let Some(rest) = text.strip_prefix(r"\\") {
            plain.push_str(r"\\");
            rest
        } else if let Some(rest) = text.strip_prefix(r"\%") {
            plain.push('%');
            rest
        } else if let Some((name, rest)) = text.strip_prefix('%').and_then(|it| it.split_once('%'))
        {
            parts.push((std::mem::take(&mut plain), Some(name)));
            rest
        } else {
            plain.push(first);
            &text[first.len_utf8()..]
        };
    }
    parts.push((plain, None));
    parts
}
