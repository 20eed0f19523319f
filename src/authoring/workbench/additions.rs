//! Writing new items for the user: tests, suppressions, rules, and copies of packaged items.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value};

use super::detail::leaves;
use super::{Detail, Drafts, Refusal, RuleFile, Rules, Run};
use crate::authoring::editing::sections;
use crate::authoring::literal::{can_be_spelled, literal, quote, spelling, wrapped};
use crate::authoring::typing::{Expected, Lexeme, lexemes, named_by};
use crate::authoring::{Answer, Step};
use crate::model::SensorModel;
use crate::runtime::PartKind;

/// What an extension can replace.
const REPLACEABLE: [&str; 6] = ["const", "def", "alert", "triage", "suppress", "track"];

/// A draft with a new item.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Addition {
    /// The name of its file.
    pub file: String,
    /// All of its text.
    pub text: String,
    /// Where the item starts; in a copy, the line that was asked for.
    pub line: usize,
    /// What is on disk, unless the file is new.
    pub saved: Option<RuleFile>,
}

/// Each method takes the drafts that these rules were loaded with.
impl Rules {
    /// A test that gives the event of `detail`, with the rows that it matched, and expects its result.
    pub fn add_test(
        &self,
        drafts: &Drafts,
        detail: &Detail,
        name: &str,
    ) -> Result<Addition, Refusal> {
        let (Some(explanation), Some(sensor)) = (&detail.explanation, &detail.sensor) else {
            return Err(Refusal::failed("only an event that a sensor takes can become a test"));
        };
        let mut tables = BTreeMap::new();
        let conditions = explanation.rules.iter().flat_map(|rule| &rule.when);
        let steps = explanation.assignments.iter().map(|it| &it.value).chain(conditions);
        steps.for_each(|step| collect_rows(step, &mut tables));
        let event = serde_json::from_str(&detail.input).map_err(Refusal::failed)?;

        let mut lines = vec![format!("test {} {{", quote(name, '"'))];
        let rows = tables.into_iter().map(|(table, rows)| (table, literal(&rows.into())));
        lines.extend(rows.map(|(table, rows)| format!("  with {table} {rows}")));
        lines.push(format!("  given {}", wrapped(&event)));
        let fired = detail.fired.iter().filter(|(kind, _)| *kind != PartKind::Tracker);
        lines.extend(fired.map(|(_, rule)| format!("  expect FIRED({})", quote(rule, '"'))));
        lines.push(match detail.score {
            Some(score) => format!("  expect threat.triage.score == {score}"),
            None if detail.is_alert => "  expect is_alert".to_owned(),
            None => "  expect not is_alert".to_owned(),
        });
        self.add_to(sensor, drafts, &(lines.join("\n") + "\n}"))
    }

    /// A suppression of what fired for `detail`, wherever these `fields` have the same values.
    pub fn add_suppression(
        &self,
        drafts: &Drafts,
        detail: &Detail,
        name: &str,
        fields: &[String],
    ) -> Result<Addition, Refusal> {
        let output = serde_json::from_str(&detail.json).map_err(Refusal::failed)?;
        let mut conditions = Vec::new();
        for (field, value) in leaves(&output).into_iter().filter(|it| fields.contains(&it.0)) {
            if !can_be_spelled(&field) {
                return Err(Refusal::Failed(format!("a rule cannot name the field {field:?}")));
            }
            conditions.push(format!("{} == {}", spelling(&field), literal(value)));
        }
        if conditions.is_empty() {
            return Err(Refusal::failed("choose at least one field"));
        }
        let fired = detail.fired.iter().filter(|(kind, _)| *kind != PartKind::Suppression);
        let covered: Vec<_> = fired.map(|(_, rule)| quote(rule, '"')).collect();
        let sensor = detail.sensor.as_ref().filter(|_| !covered.is_empty());
        let sensor = sensor.ok_or_else(|| Refusal::failed("no rule has fired for this event"))?;
        let item = format!(
            "suppress {} {{\n  when {}\n  covers [{}]\n}}",
            quote(name, '"'),
            conditions.join("\n    and "),
            covered.join(", ")
        );
        self.add_to(sensor, drafts, &item)
    }

    /// An `alert` rule that does not fire yet.
    pub fn add_rule(&self, drafts: &Drafts, sensor: &str, name: &str) -> Result<Addition, Refusal> {
        let item = format!("alert {} {{\n  when false\n  score 50\n}}", quote(name, '"'));
        self.add_to(sensor, drafts, &item)
    }

    /// The file of a new sensor, which takes no event yet.
    pub fn add_sensor(&self, drafts: &Drafts, name: &str) -> Result<Addition, Refusal> {
        if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || c == '_') {
            return Err(Refusal::failed("write the name with letters, digits and `_`"));
        }
        let file = format!("{name}.stellar");
        self.require_folder()?;
        if self.model(name).is_some() || self.current(drafts, &file)?.0.is_some() {
            return Err(Refusal::Conflict(format!("there is already a sensor or file `{name}`")));
        }
        let text = format!(
            "// Say which events are its own, such as `when exists(url)`.\nsensor {name} when false\n"
        );
        Ok(Addition { file, text, line: 2, saved: None })
    }

    /// A copy of the item at a line of a packaged file, in an extension of the sensors that have it.
    /// If the item has been replaced already, it gives the place of its replacement.
    pub fn add_override(
        &self,
        drafts: &Drafts,
        file: &str,
        line: usize,
    ) -> Result<Addition, Refusal> {
        let text = self.project.open(file, self)?.text;
        let before: usize =
            text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
        let section = sections(&text).into_iter().find(|section| section.range.end > before);
        let section = section.filter(|it| REPLACEABLE.contains(&it.word)).ok_or_else(|| {
            Refusal::failed("put the cursor in a rule, a tracker, a `const` or a `def`; an extension can replace only those")
        })?;
        let sensors = self.sensors_with(file);
        let mut items = sensors.iter().flat_map(|sensor| self.items(sensor, &Run::default()));
        if let Some(own) = items.find(|item| {
            (item.kind, &item.name) == (section.word, &section.name)
                && self.project.writable(&item.place.file).is_ok()
        }) {
            let (text, saved) = self.current(drafts, &own.place.file)?;
            let (file, line) = (own.place.file, own.place.line);
            return Ok(Addition { file, text: text.unwrap_or_default(), line, saved });
        }
        // With `all`, the change also reaches the sensors that later releases bring.
        let is_left_out = |model: &SensorModel| {
            self.project.writable(&self.file_of(model)).is_err()
                && !sensors.contains(&&*model.name.text)
        };
        let is_for_all = sensors.len() > 1 && !self.loaded.sensors.iter().any(is_left_out);
        let extended = if is_for_all { "all".to_owned() } else { sensors.join(", ") };
        let stem = file.rsplit([':', '/']).next().unwrap_or(file).trim_end_matches(".stellar");
        let inside = text.get(section.range.start..before).map_or(0, |it| it.matches('\n').count());
        let added = self.extend(stem, &extended, drafts, &text[section.range])?;
        Ok(Addition { line: added.line + inside, ..added })
    }

    /// Adds to the sensor's own file if that can be written, and else to an extension.
    fn add_to(&self, sensor: &str, drafts: &Drafts, item: &str) -> Result<Addition, Refusal> {
        let own = self.model(sensor).map(|model| self.file_of(model));
        match own.filter(|file| !file.ends_with(".json") && self.project.writable(file).is_ok()) {
            Some(file) => self.append(file, "", drafts, item),
            None => {
                let stem = sensor.replace(|c: char| !c.is_alphanumeric(), "_");
                let label = if stem == sensor { stem.clone() } else { quote(sensor, '"') };
                self.extend(&stem, &label, drafts, item)
            }
        }
    }

    fn extend(
        &self,
        stem: &str,
        sensors: &str,
        drafts: &Drafts,
        item: &str,
    ) -> Result<Addition, Refusal> {
        self.require_folder()?;
        self.append(format!("local_{stem}.stellar"), &format!("extend {sensors}"), drafts, item)
    }

    /// `heading` starts the file if it is new.
    fn append(
        &self,
        file: String,
        heading: &str,
        drafts: &Drafts,
        item: &str,
    ) -> Result<Addition, Refusal> {
        let (text, saved) = self.current(drafts, &file)?;
        let before = format!("{}\n\n", text.as_deref().unwrap_or(heading).trim_end());
        Ok(Addition { file, line: before.lines().count() + 1, text: before + item + "\n", saved })
    }

    /// The text of a file as it is being edited, and as it is saved.
    fn current(
        &self,
        drafts: &Drafts,
        file: &str,
    ) -> Result<(Option<String>, Option<RuleFile>), Refusal> {
        let saved = match self.project.open(file, self) {
            Err(Refusal::Missing(_)) => None,
            opened => Some(opened?),
        };
        Ok((drafts.get(file).or(saved.as_ref().map(|it| &it.text)).cloned(), saved))
    }

    fn file_of(&self, model: &SensorModel) -> String {
        self.project.name(model.name.span.source().name())
    }

    fn require_folder(&self) -> Result<(), Refusal> {
        match &self.project.config().rules {
            Some(rules) if !rules.is_dir() => {
                Err(Refusal::Forbidden("this needs a new file, so give `--rules` a folder".into()))
            }
            _ => Ok(()),
        }
    }
}

/// Notes each row that a look-up has found, by its table and key.
fn collect_rows(step: &Step, tables: &mut BTreeMap<String, Map<String, Value>>) {
    step.parts.iter().for_each(|part| collect_rows(part, tables));
    let text = step.span.text();
    let pieces = lexemes(text);
    let [(Lexeme::Function, function), _, (Lexeme::Text, table), ..] = &pieces[..] else { return };
    if named_by(&text[function.clone()]) != Expected::Table {
        return;
    }
    let mut row = match json(step) {
        Some(Value::Object(row)) if !row.is_empty() => row,
        Some(Value::Bool(true)) => Map::new(),
        _ => return,
    };
    let is_indicator = &text[function.clone()] == "INDICATOR";
    let key = if is_indicator {
        row.shift_remove("indicator")
    } else {
        step.parts.first().and_then(json)
    };
    row.retain(|column, _| !is_indicator || column != "feeds");
    // A step that only starts with the call, such as `LOOKUP('t', k).name`, has no key of its own.
    let key = match key {
        Some(Value::String(key)) => key,
        Some(Value::Number(key)) => key.to_string(),
        _ => return,
    };
    let table = &text[table.clone()];
    let bare = table.trim_matches(['\'', '"']);
    let label = if spelling(bare) == bare { bare } else { table };
    tables.entry(label.to_owned()).or_default().entry(key).or_insert(row.into());
}

fn json(step: &Step) -> Option<Value> {
    let Answer::Value(value) = &step.answer else { return None };
    serde_json::from_str(&value.get().to_json().ok()?).ok()
}
