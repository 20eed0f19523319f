//! Reading the parts of a JSON file, with errors that point into it.

use std::sync::Arc;

use indexmap::IndexMap;
use jsonc_parser::ast::{ObjectProp, ObjectPropName, StringLit, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseErrorKind;
use jsonc_parser::{CollectOptions, ParseOptions};

use crate::diagnostic::{Code, Diagnostic, Source, Span};
use crate::load::LoadedRules;
use crate::model::Defaults;
use crate::syntax::ast::{Expr, ExprKind, Name};
use crate::syntax::{Excerpt, MAX_DEPTH, placeholder};

/// JSON and comments, as Metron reads it.
const STRICT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_loose_object_property_names: false,
    allow_trailing_commas: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub(super) fn parse(source: &Arc<Source>) -> Result<Value<'_>, Diagnostic> {
    let text = source.text();
    let error = match jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &STRICT) {
        Ok(parsed) => {
            let empty = || Code::InvalidConfig.error(format_args!("{} is empty", source.name()));
            return parsed.value.ok_or_else(|| empty().help("the least that a config holds is {}"));
        }
        Err(error) => error,
    };
    let start = text.floor_char_boundary(error.range().start);
    let place = Span::new(source, start..start);
    let reason = error.kind().to_string();
    let (initial, rest) = reason.split_at(1);
    let problem =
        Code::Syntax.error(format_args!("this is not JSON: {}{rest}", initial.to_lowercase()));
    Err(match error.kind() {
        ParseErrorKind::MultipleRootJsonValues => {
            Code::Syntax.error("a sensor config is one JSON object, but this file goes on").help(
                "look for a `}` too many; if these are events, move them out of the rules folder",
            )
        }
        ParseErrorKind::String(_) if text[start..].starts_with('\\') => {
            problem.help("JSON needs each backslash doubled")
        }
        ParseErrorKind::String(_) if text[start..].starts_with(['\n', '\t']) => problem
            .help("close the string on its line, and write a tab or a line break as \\t or \\n"),
        _ if text[start..].starts_with(['“', '”']) => problem.help("use straight quotes: \""),
        _ => problem,
    }
    .at(&place))
}

/// The members of an object. A repeated key keeps its first position and its last value.
#[derive(Default)]
pub(super) struct Members<'j>(pub IndexMap<&'j str, &'j ObjectProp<'j>>);

impl<'j> Members<'j> {
    /// A null counts as absent.
    pub fn get(&self, key: &str) -> Option<&'j Value<'j>> {
        self.0.get(key).map(|member| &member.value).filter(|value| !is_null(value))
    }
}

fn is_null(value: &Value) -> bool {
    matches!(value, Value::NullKeyword(_))
}

/// A config that is being read. Each method reports what is wrong and gives what is left.
pub(super) struct ConfigReader<'c> {
    pub source: &'c Arc<Source>,
    pub loaded: &'c mut LoadedRules,
}

impl ConfigReader<'_> {
    pub fn report(&mut self, problem: Diagnostic) {
        self.loaded.problems.0.push(problem);
    }

    pub fn keep<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|problem| self.report(problem)).ok()
    }

    pub fn span(&self, node: &impl Ranged) -> Span {
        Span::new(self.source, node.start()..node.end())
    }

    /// The opening bracket of a list or an object, or all of anything else.
    pub fn start_of(&self, value: &Value) -> Span {
        match value {
            Value::Object(_) | Value::Array(_) => {
                Span::new(self.source, value.start()..value.start() + 1)
            }
            _ => self.span(value),
        }
    }

    pub fn expected(&self, what: &str, value: &Value) -> Diagnostic {
        let found = match value {
            Value::StringLit(_) => "a string",
            Value::NumberLit(_) => "a number",
            Value::BooleanLit(_) => "a boolean",
            Value::Object(_) => "an object",
            Value::Array(_) => "a list",
            Value::NullKeyword(_) => "null",
        };
        Code::InvalidConfig
            .error(format_args!("expected {what}, found {found}"))
            .at(&self.start_of(value))
    }

    pub fn key(&self, member: &ObjectProp) -> Name {
        Name { text: member.name.as_str().to_owned(), span: self.span(&member.name) }
    }

    /// The members of an object that may have any keys.
    pub fn members<'j>(&mut self, value: Option<&'j Value<'j>>) -> Members<'j> {
        match value {
            Some(Value::Object(object)) => {
                Members(object.properties.iter().map(|each| (each.name.as_str(), each)).collect())
            }
            other => {
                self.loaded.problems.0.extend(other.map(|value| self.expected("an object", value)));
                Members::default()
            }
        }
    }

    /// The members of an object that may have only the `known` keys.
    pub fn record<'j>(&mut self, value: Option<&'j Value<'j>>, known: &[&str]) -> Members<'j> {
        let members = self.members(value);
        for (key, member) in members.0.iter().filter(|(key, _)| !known.contains(key)) {
            let problem = Code::InvalidConfig
                .error(format_args!("`{key}` does not belong here"))
                .at(&self.span(&member.name))
                .help(format_args!("the keys here are {}", known.join(", ")));
            self.report(problem.did_you_mean(key, known.iter().copied()));
        }
        members
    }

    /// A string, or a number or boolean as it is written.
    pub fn text(&mut self, value: &Value) -> Option<Name> {
        let span = self.span(value);
        let text = match value {
            Value::StringLit(string) => &string.value,
            Value::NumberLit(_) | Value::BooleanLit(_) => span.text(),
            _ => return self.keep(Err(self.expected("a string", value))),
        };
        Some(Name { text: text.to_owned(), span })
    }

    /// A list of the names of `what`.
    pub fn names(&mut self, value: Option<&Value>, what: &str) -> Vec<Name> {
        match value {
            None => Vec::new(),
            Some(Value::Array(list)) => list.elements.iter().flat_map(|e| self.text(e)).collect(),
            Some(other) => {
                self.report(self.expected(&format!("a list of {what}"), other));
                Vec::new()
            }
        }
    }

    /// Runs `read` on the content of a string.
    pub fn inside<T>(&self, string: &StringLit, read: impl FnOnce(Excerpt) -> T) -> T {
        read(Excerpt::in_json(self.source, string.start(), &string.value, &mut Vec::new()))
    }

    /// The expression in a string, or a number or boolean. `None` is a blank string.
    pub fn expression(&mut self, value: &Value) -> Option<Expr> {
        let parsed = match value {
            Value::StringLit(string) => self.inside(string, expression_in)?,
            Value::NumberLit(_) | Value::BooleanLit(_) => self.constant(value, 0),
            _ => Err(self.expected("an expression in a string", value)),
        };
        Some(self.or_placeholder(parsed, value))
    }

    /// The expression that is the key of `member`.
    pub fn key_expression(&mut self, member: &ObjectProp) -> Option<Expr> {
        let ObjectPropName::String(key) = &member.name else { return None };
        let parsed = self.inside(key, expression_in)?;
        Some(self.or_placeholder(parsed, key))
    }

    pub fn or_placeholder(
        &mut self,
        parsed: Result<Expr, Diagnostic>,
        place: &impl Ranged,
    ) -> Expr {
        self.keep(parsed).unwrap_or_else(|| placeholder(self.span(place)))
    }

    pub fn constants(&mut self, object: Option<&Value>) -> Defaults {
        let members = self.members(object).0;
        let named = members.into_iter().filter_map(|(name, member)| {
            Some((name.to_owned(), self.keep(self.constant(&member.value, 0))?))
        });
        named.collect()
    }

    fn constant(&self, value: &Value, depth: usize) -> Result<Expr, Diagnostic> {
        if depth > MAX_DEPTH {
            let message = format!("the value nests deeper than the limit of {MAX_DEPTH}");
            return Err(Code::Limit.error(message).at(&self.start_of(value)));
        }
        let inner = |value| self.constant(value, depth + 1);
        let kind = match value {
            Value::NullKeyword(_) => ExprKind::Null,
            Value::BooleanLit(flag) => ExprKind::Bool(flag.value),
            Value::StringLit(string) => ExprKind::Text(string.value.to_string()),
            Value::NumberLit(number) => number.value.parse().map_or_else(
                |_| ExprKind::Float(number.value.parse().unwrap_or(f64::NAN)),
                ExprKind::Int,
            ),
            Value::Array(list) => {
                ExprKind::List(list.elements.iter().map(inner).collect::<Result<_, _>>()?)
            }
            Value::Object(object) => {
                let members: IndexMap<_, _> =
                    object.properties.iter().map(|each| (each.name.as_str(), each)).collect();
                let entries = members.values().map(|member| {
                    let Name { text, span } = self.key(member);
                    Ok((Expr { kind: ExprKind::Text(text), span }, inner(&member.value)?))
                });
                ExprKind::Map(entries.collect::<Result<_, Diagnostic>>()?)
            }
        };
        Ok(Expr { kind, span: self.span(value) })
    }
}

/// `None` if the text is blank.
pub(super) fn expression_in(excerpt: Excerpt) -> Option<Result<Expr, Diagnostic>> {
    let parsed = excerpt.expression();
    (parsed.is_ok() || !excerpt.is_blank()).then_some(parsed)
}
