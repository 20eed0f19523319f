//! The three kinds of Sigma document, as far as they can be read without a sensor.

use std::fmt;

use super::yaml::{Kind, Node, joined};
use super::{Parsed, invalid, trees};
use crate::diagnostic::Span;
use crate::load::stellar::one_of;
use crate::syntax::ast::{Expr, ExprKind, Name};
use crate::syntax::items::{Logsource, Scoring};

const LEVELS: [(&str, i64); 5] =
    [("informational", 10), ("low", 20), ("medium", 40), ("high", 70), ("critical", 90)];

/// That of `medium`.
const DEFAULT_SCORE: i64 = 40;

pub(super) enum Document {
    Rule(Rule),
    Correlation(Correlation),
    Filter(Filter),
}

/// What a rule or a correlation says about itself.
#[derive(Clone)]
pub(super) struct Header {
    pub title: Name,
    pub id: Option<Name>,
    pub name: Option<Name>,
    /// All but the reason.
    pub scoring: Scoring,
}

#[derive(Clone)]
pub(super) struct Rule {
    pub header: Header,
    pub logsource: RuleLogsource,
    pub detection: Node,
}

#[derive(Clone)]
pub(super) struct Correlation {
    pub header: Header,
    pub rules: Vec<Name>,
    /// Whether those rules raise alerts of their own too.
    pub generates: bool,
    pub body: Node,
}

#[derive(Clone)]
pub(super) struct Filter {
    pub logsource: RuleLogsource,
    /// `None` for `any`.
    pub rules: Option<Vec<Name>>,
    pub detection: Node,
}

/// The `logsource` of a document.
#[derive(Clone)]
pub(super) struct RuleLogsource {
    /// As in [`Logsource::KEYS`], in lowercase.
    pub parts: [Option<String>; 3],
    pub span: Span,
}

impl Document {
    /// It gives nothing for a rule that is withdrawn, or for YAML that is plainly no Sigma.
    pub fn read(node: &Node) -> Parsed<Option<Self>> {
        let keys =
            node.entries().unwrap_or_default().iter().map(|(key, _)| key.text.to_lowercase());
        let own = ["title", "logsource", "detection", "correlation", "filter"];
        let status = node.get("status").and_then(|status| status.text().ok());
        if !keys.into_iter().any(|key| own.contains(&&*key))
            || matches!(
                status.map(str::to_lowercase).as_deref(),
                Some("deprecated" | "unsupported")
            )
        {
            return Ok(None);
        }
        Ok(Some(if let Some(body) = node.get("correlation") {
            let generate = body.get("generate").or(node.get("generate"));
            Self::Correlation(Correlation {
                header: Header::read(node)?,
                rules: body.require("rules", "correlation")?.names()?,
                generates: generate.map(flag).transpose()?.unwrap_or_default(),
                body: body.clone(),
            })
        } else if let Some(body) = node.get("filter") {
            let rules = body.require("rules", "filter")?;
            let selections = body.entries()?.iter().filter(|(key, _)| key.text != "rules");
            Self::Filter(Filter {
                logsource: RuleLogsource::read(node)?,
                rules: (rules.text() != Ok("any")).then(|| rules.names()).transpose()?,
                detection: Node {
                    kind: Kind::Map(selections.cloned().collect()),
                    span: body.span.clone(),
                },
            })
        } else {
            Self::Rule(Rule {
                header: Header::read(node)?,
                logsource: RuleLogsource::read(node)?,
                detection: node.require("detection", "rule")?.clone(),
            })
        }))
    }
}

pub(super) fn flag(node: &Node) -> Parsed<bool> {
    one_of("true or false", &node.name()?, &[("true", true), ("false", false)])
}

impl Header {
    fn read(node: &Node) -> Parsed<Self> {
        let name = |key| node.get(key).map(Node::name).transpose();
        let names = |key| node.get(key).map(Node::names).transpose();
        let title = node.require("title", "rule")?.name()?;
        let id = name("id")?;
        let level = name("level")?.map(|it| one_of("a level", &it, &LEVELS.map(|it| (it.0, it))));
        let level = level.transpose()?;
        let at = |kind| Expr { kind, span: title.span.clone() };
        let tags = names("tags")?.map(|tags| tags.iter().map(trees::text).collect());
        let authors = names("author")?.map(|all| Vec::from_iter(all.into_iter().map(|it| it.text)));
        let scoring = Scoring {
            id: id.clone(),
            score: Some(at(ExprKind::Int(level.map_or(DEFAULT_SCORE, |(_, score)| score)))),
            tags: tags.map(ExprKind::List).map(at),
            level: level.map(|(name, _)| name),
            author: authors.map(|authors| authors.join(", ")),
            ..Scoring::default()
        };
        Ok(Self { id, name: name("name")?, scoring, title })
    }

    /// What other documents may call it.
    pub fn references(&self) -> impl Iterator<Item = &Name> {
        self.name.iter().chain(&self.id)
    }

    /// What stays the same when the rest is edited, if anything does.
    pub fn label(&self) -> &str {
        &self.references().next().unwrap_or(&self.title).text
    }
}

impl RuleLogsource {
    fn read(document: &Node) -> Parsed<Self> {
        let node = document.require("logsource", "rule")?;
        let mut parts = [const { None }; 3];
        for (key, value) in node.entries()? {
            let known = Logsource::KEYS.iter().position(|it| key.text.eq_ignore_ascii_case(it));
            if let Some(position) = known.filter(|_| !matches!(value.kind, Kind::Null)) {
                parts[position] = Some(value.text()?.to_lowercase());
            }
        }
        if parts.iter().all(Option::is_none) {
            return Err(invalid(
                "a logsource needs a product, a category or a service",
                &node.span,
            ));
        }
        let key = document.entry("logsource").map_or(&node.span, |(key, _)| &key.span);
        Ok(Self { parts, span: joined(key, &node.span) })
    }

    /// Whether `other` has every part that this gives.
    pub fn is_met_by(&self, other: &[Option<String>; 3]) -> bool {
        self.parts.iter().zip(other).all(|(wanted, has)| wanted.is_none() || wanted == has)
    }
}

/// As in a `logsource` line.
impl fmt::Display for RuleLogsource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = Logsource::KEYS.iter().zip(&self.parts);
        let given = parts.filter_map(|(key, value)| Some(format!("{key} {}", value.as_ref()?)));
        f.write_str(&Vec::from_iter(given).join(" "))
    }
}
