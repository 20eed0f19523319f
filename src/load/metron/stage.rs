//! From the `fieldMap` of a section to groups of statements.

use jsonc_parser::ast::{ObjectProp, Value};

use super::json::{ConfigReader, Members, expression_in};
use crate::diagnostic::{Code, Diagnostic};
use crate::load::stellar::one_of;
use crate::model::{Statement, StatementKind};
use crate::syntax::ast::{Expr, ExprKind, Name};
use crate::syntax::check_length;

/// The adapters of each section, in the order in which their results are laid over the event.
pub(super) const ENRICHMENT: [&str; 4] = ["geo", "stellar", "hbaseEnrichment", "host"];
pub(super) const THREAT: [&str; 2] = ["stellar", "hbaseThreatIntel"];

type Group = Vec<Statement>;

impl ConfigReader<'_> {
    pub fn groups(&mut self, section: &Members, adapters: &[&str]) -> Vec<Group> {
        let field_map = self.record(section.get("fieldMap"), adapters);
        let type_map = self.members(section.get("fieldToTypeMap"));
        let mut groups = Vec::new();
        for &adapter in adapters {
            let Some(value) = field_map.get(adapter) else { continue };
            if adapter == "stellar" {
                groups.extend(self.stellar(value));
                continue;
            }
            for field in self.names(Some(value), "fields") {
                let tasks = match adapter {
                    "geo" => vec![geo(&field)],
                    "host" => vec![host(&field)],
                    _ => self.look_ups(adapter, &field, &type_map),
                };
                groups.extend(tasks.into_iter().map(|task| vec![task]));
            }
        }
        for group in &mut groups {
            group
                .retain(|each| self.keep(check_length(&each.name.text, &each.name.span)).is_some());
        }
        groups
    }

    fn look_ups(&mut self, adapter: &str, field: &Name, type_map: &Members) -> Vec<Statement> {
        let last_part = field.text.rsplit('.').next().unwrap_or_default();
        let types = type_map.get(&field.text).or_else(|| type_map.get(last_part));
        if types.is_none() {
            let warning = format!("`{}` is never looked up", field.text);
            let help = "list its enrichment types in `fieldToTypeMap`";
            self.loaded.warnings.push(Code::NoEffect.warning(warning).at(&field.span).help(help));
        }
        let task = if adapter == "hbaseEnrichment" { enrichment } else { threat };
        self.names(types, "enrichment types").iter().map(|table| task(field, table)).collect()
    }

    fn stellar(&mut self, block: &Value) -> Vec<Group> {
        let is_wrapped = match block {
            Value::Object(object) => object.properties.is_empty() || object.get("config").is_some(),
            Value::Array(list) if list.elements.is_empty() => return Vec::new(),
            _ => false,
        };
        if !is_wrapped {
            let problem = Code::InvalidConfig
                .error("the statements of `stellar` belong under `config`")
                .help(r#"write "stellar": {"config": ...} around them"#);
            self.report(problem.at(&self.start_of(block)));
            return Vec::new();
        }
        let block = self.members(Some(block));
        if let Some(kind) = block.get("type").and_then(|kind| self.text(kind)) {
            self.keep(one_of("the type of a `stellar` block", &kind, &[("STELLAR", ())]));
        }
        match block.get("config") {
            Some(config @ Value::Object(_)) => {
                let (named, plain): (Vec<_>, Vec<_>) =
                    self.members(Some(config)).0.into_values().partition(|member| {
                        matches!(member.value, Value::Object(_) | Value::Array(_))
                    });
                let mut groups: Vec<Group> =
                    named.iter().map(|each| self.group(&each.value)).collect();
                groups.push(self.statements(plain));
                groups
            }
            other => other.map(|config| self.group(config)).into_iter().collect(),
        }
    }

    fn group(&mut self, group: &Value) -> Group {
        match group {
            Value::Array(list) => list.elements.iter().flat_map(|e| self.assignment(e)).collect(),
            Value::Object(_) => {
                let members = self.members(Some(group)).0.into_values().collect();
                self.statements(members)
            }
            _ => self.keep(Err(self.expected("a list or an object", group))).unwrap_or_default(),
        }
    }

    /// Members of the form `"name": "expression"`.
    fn statements(&mut self, members: Vec<&ObjectProp>) -> Group {
        let statement =
            |member: &ObjectProp| Some(field(self.key(member), self.expression(&member.value)?));
        members.into_iter().filter_map(statement).collect()
    }

    /// A string of the form `"name := expression"`. One with no name is only checked.
    fn assignment(&mut self, entry: &Value) -> Option<Statement> {
        let Value::StringLit(string) = entry else {
            return self.keep(Err(self.expected("a string like \"name := expression\"", entry)));
        };
        let (name, parsed) = self.inside(string, |excerpt| {
            let is_name = |before: &str| !before.contains(['\'', '"']) && !before.contains("//");
            let Some((before, _)) = excerpt.text.split_once(":=").filter(|(it, _)| is_name(it))
            else {
                return (None, expression_in(excerpt).map(|parsed| parsed.map_err(unassigned)));
            };
            let name = before.trim();
            let start = before.len() - before.trim_start().len();
            let span = excerpt.span(start..start + name.len());
            let name = Name { text: name.trim_matches('`').to_owned(), span };
            (Some(name), expression_in(excerpt.skip(before.len() + 2)))
        });
        let value = self.or_placeholder(parsed?, entry);
        if name.is_none() {
            let warning = Code::NoEffect.warning("this assigns nothing, so it is never run");
            self.loaded.warnings.push(warning.at(&value.span).help("write `name := expression`"));
        }
        Some(field(name?, value))
    }
}

/// In an entry with no `:=`, a stray `=` was meant as one.
fn unassigned(problem: Diagnostic) -> Diagnostic {
    match problem.span.as_ref().filter(|place| place.text() == "=") {
        Some(sign) => {
            Code::Syntax.error("`=` does not assign").at(sign).help("write `:=`").replace_with(":=")
        }
        None => problem,
    }
}

fn field(name: Name, value: Expr) -> Statement {
    Statement { name, value, kind: StatementKind::Field, guard: None }
}

/// The statement that writes `value`, which was found from `source`, as `target`.
fn task(target: String, source: &Name, value: Expr) -> Statement {
    field(Name { text: target, span: source.span.clone() }, value)
}

fn node(kind: ExprKind, place: &Name) -> Expr {
    Expr { kind, span: place.span.clone() }
}

fn text(text: &str, place: &Name) -> Expr {
    node(ExprKind::Text(text.to_owned()), place)
}

fn read(field: &Name) -> Expr {
    node(ExprKind::Name(field.text.clone()), field)
}

fn call(function: &str, arguments: Vec<Expr>, place: &Name) -> Expr {
    let function = Name { text: function.to_owned(), span: place.span.clone() };
    node(ExprKind::Call { function, arguments }, place)
}

fn geo(field: &Name) -> Statement {
    let place = call("GEO_GET", vec![read(field)], field);
    task(format!("enrichments.geo.{}", field.text), field, place)
}

fn host(field: &Name) -> Statement {
    let row = call("ENRICHMENT_GET", vec![text("host", field), read(field)], field);
    let less_ip = call("MAP_PUT", vec![text("ip", field), node(ExprKind::Null, field), row], field);
    task(format!("enrichments.host.{}.known_info", field.text), field, less_ip)
}

fn enrichment(field: &Name, table: &Name) -> Statement {
    let row = call("ENRICHMENT_GET", vec![text(&table.text, table), read(field)], field);
    task(format!("enrichments.hbaseEnrichment.{}.{}", field.text, table.text), field, row)
}

fn threat(field: &Name, table: &Name) -> Statement {
    let listed = call("ENRICHMENT_EXISTS", vec![text(&table.text, table), read(field)], field);
    let mark = ExprKind::Choice { arms: vec![(listed, text("alert", field))], otherwise: None };
    let target = format!("threatintels.hbaseThreatIntel.{}.{}", field.text, table.text);
    task(target, field, node(mark, field))
}
