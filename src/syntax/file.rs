//! From a rule file to its items.

use std::sync::Arc;

use super::items::{Definition, Extend, Item, Logsource, Table};
use super::lines::{Line, Lines};
use super::{Excerpt, MAX_ERRORS, Parsed, Production, blocks};
use crate::diagnostic::{Code, Diagnostics, Source};

/// Parses a rule file. It goes on after an error, and gives all that it could make sense of.
pub(crate) fn parse_items(source: &Arc<Source>) -> (Vec<Item>, Diagnostics) {
    let mut lines = Lines::new(Excerpt::whole(source));
    let mut items = Vec::new();
    while let Some(line) = lines.next_item() {
        let item = item(line, &mut lines);
        items.extend(lines.keep(item));
    }
    if lines.problems.len() >= MAX_ERRORS {
        let name = source.name();
        let message = format!("stopped reading {name} after {MAX_ERRORS} errors");
        lines.problems.push(Code::Limit.error(message));
    }
    (items, Diagnostics(lines.problems))
}

fn item<'t>(mut line: Line<'t>, lines: &mut Lines<'t>) -> Parsed<Item> {
    Ok(match line.rule() {
        Production::import => Item::Import { file: line.label()?, when: None },
        Production::import_when => Item::Import { file: line.label()?, when: Some(line.value()) },
        Production::alias => Item::Alias(line.label()?),
        Production::extend => Item::Extend(Extend { sensors: line.labels()?, span: line.span() }),
        Production::sensor => Item::Sensor { name: line.label()?, when: None },
        Production::sensor_when => Item::Sensor { name: line.label()?, when: Some(line.value()) },
        Production::time => Item::Time(line.value()),
        Production::entity => Item::Entity(line.value()),
        Production::aggregate => Item::Aggregate(line.label()?),
        Production::output => Item::Output(line.label()?),
        Production::const_ | Production::def => {
            let parameters = line.head.clone().into_inner().nth(1);
            let parameters = parameters.map(|pair| line.excerpt.parameters(pair)).transpose()?;
            Item::Definition(Definition { name: line.label()?, parameters, body: line.value() })
        }
        Production::table => Item::Table(table(&line)?),
        Production::logsource => Item::Logsource(logsource(line, lines)?),
        _ => blocks::read(&line, lines)?,
    })
}

fn table(line: &Line) -> Parsed<Table> {
    let mut table = Table { name: line.label()?, file: None, key: None, optional: false };
    for part in line.head.clone().into_inner().skip(1) {
        let rule = part.as_rule();
        let name = part.into_inner().next().map(|name| line.excerpt.label(&name)).transpose()?;
        match rule {
            Production::from => table.file = name,
            Production::key => table.key = name,
            _ => table.optional = true,
        }
    }
    Ok(table)
}

fn logsource<'t>(mut line: Line<'t>, lines: &mut Lines<'t>) -> Parsed<Logsource> {
    let renames = if line.has_block { blocks::assignments(&line, lines) } else { Vec::new() };
    let mut parts = [const { None }; 3];
    let mut pairs = line.head.clone().into_inner();
    while let Some((key, value)) = pairs.next().zip(pairs.next()) {
        let position = Logsource::KEYS.iter().position(|it| *it == key.as_str());
        let part = &mut parts[position.expect("the grammar has the same keys")];
        if part.replace(line.excerpt.label(&value)?.text.to_lowercase()).is_some() {
            let message = format!("this line already has a `{}`", key.as_str());
            let problem = Code::Duplicate.error(message).at(&line.excerpt.span_of(&key));
            return Err(problem.help("write one `logsource` line for each"));
        }
    }
    Ok(Logsource { parts, when: line.values.pop(), renames })
}
