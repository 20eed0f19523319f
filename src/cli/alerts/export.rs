//! The rows for other programs: lines of JSON, and CSV.

use std::io::{self, Write};

use indexmap::IndexSet;
use serde_json::{Map, Value, json};
use sidereal::authoring::{AlertRow, AlertTable, Grouping};
use sidereal::printable;

/// What a spreadsheet takes for the start of a formula, also in its full-width form.
const FORMULA_SIGNS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// The most members that a cell lists, since a spreadsheet's holds 32,767 characters.
const LISTED: usize = 20;

fn columns(grouping: Grouping) -> impl Iterator<Item = &'static str> {
    let members = match grouping {
        Grouping::Entity => Some("rules"),
        Grouping::Rule => Some("entities"),
        Grouping::RuleAndEntity | Grouping::Reason => None,
    };
    let usual = [
        "time",
        "score",
        "count",
        "entity",
        "rule",
        "reason",
        "last_time",
        "rule_id",
        "level",
        "author",
        "tags",
        "alert_id",
    ];
    usual.into_iter().chain(members)
}

fn value(row: &AlertRow, column: &str) -> Value {
    match column {
        "time" => row.first.map(|time| time.to_string()).into(),
        "score" => row.score.into(),
        "count" => row.count.into(),
        "entity" => row.entity.clone().into(),
        "rule" => row.rule.name.clone().into(),
        "reason" => row.rule.reason.clone().into(),
        "last_time" => row.last.map(|time| time.to_string()).into(),
        "rule_id" => row.rule.id.clone().into(),
        "level" => row.rule.level.clone().into(),
        "author" => authors(row).into(),
        "tags" => Some(row.rule.tags.clone()).filter(|tags| !tags.is_empty()).into(),
        "alert_id" => row.alert_id.clone().into(),
        _ => Value::from_iter(
            (row.members().into_iter())
                .map(|(name, it)| json!({"name": name, "score": it.score, "count": it.count})),
        ),
    }
}

/// Those of all the rules that the row names, as the licence of Sigma's rules requires.
fn authors(row: &AlertRow) -> Option<String> {
    let others = row.members().into_iter().flat_map(|(_, member)| &member.author);
    let authors: IndexSet<_> = row.rule.author.iter().chain(others).map(String::as_str).collect();
    (!authors.is_empty()).then(|| Vec::from_iter(authors).join(", "))
}

pub fn json(out: &mut dyn Write, table: &AlertTable) -> io::Result<()> {
    for row in table.rows() {
        let fields = columns(table.grouping()).map(|name| (name.to_owned(), value(row, name)));
        let object: Map<_, _> = fields.filter(|(_, value)| !value.is_null()).collect();
        writeln!(out, "{}", printable(&Value::Object(object).to_string()))?;
    }
    Ok(())
}

pub fn csv(out: &mut dyn Write, table: &AlertTable) -> io::Result<()> {
    writeln!(out, "{}", Vec::from_iter(columns(table.grouping())).join(","))?;
    for row in table.rows() {
        let cells = columns(table.grouping()).map(|name| match value(row, name) {
            Value::Null => String::new(),
            Value::Number(number) => number.as_f64().unwrap_or_default().to_string(),
            Value::String(text) => text_cell(&text),
            _ if name == "tags" => text_cell(&row.rule.tags.join(", ")),
            _ => text_cell(&super::screen::member_list(row, LISTED, None)),
        });
        writeln!(out, "{}", Vec::from_iter(cells).join(","))?;
    }
    Ok(())
}

/// A cell that no spreadsheet runs. Where the comma is the decimal sign, a cell also starts after
/// each `;`.
fn text_cell(text: &str) -> String {
    let mut cell = String::new();
    for piece in printable(text).split_inclusive(';') {
        let start = piece.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        cell.extend(start.starts_with(FORMULA_SIGNS).then_some('\''));
        cell.push_str(piece);
    }
    if cell.contains([',', ';', '"']) { format!("\"{}\"", cell.replace('"', "\"\"")) } else { cell }
}
