//! The calls about rules that are being edited. The page counts offsets in UTF-16 units.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sidereal::authoring::workbench::{Detail, Drafts, Effect, EventQuery, Refusal};
use sidereal::authoring::{self, Lexeme, lexemes};
use sidereal::{Diagnostic, Severity, Span};

use super::api::{Answer, Named, Request};
use super::state::{Version, lock};
use crate::cli::style::cut;

/// The value of a part of an expression is cut to this many characters.
const MAX_VALUE_CHARS: usize = 2000;

#[derive(Deserialize)]
pub struct Text {
    text: String,
}

/// A question about the rules with some drafts. Each call reads the fields that it needs.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Question {
    drafts: Drafts,
    sensor: Option<String>,
    subject: Option<Subject>,
    file: String,
    line: usize,
    offset: usize,
    /// Of a new item.
    name: String,
    fields: Vec<String>,
    /// A rule to explain even if it did not fire.
    rule: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Subject {
    Logged { event: usize, tracker: Option<String> },
    Typed { json: String },
}

#[derive(Deserialize)]
pub struct Search {
    drafts: Drafts,
    #[serde(flatten)]
    query: EventQuery,
}

#[derive(Deserialize)]
pub struct Save {
    drafts: Drafts,
    versions: BTreeMap<String, String>,
}

impl Request<'_> {
    pub fn file(&self, Named { name }: Named) -> Answer {
        Ok(json!(self.state.project.open(&name, &self.state.saved().rules)?))
    }

    pub fn owner(&self, Question { drafts, file, .. }: Question) -> Answer {
        Ok(json!(self.edited(&drafts)?.rules.sensors_with(&file).first()))
    }

    pub fn complete(&self, Question { drafts, file, offset, .. }: Question) -> Answer {
        let text = drafts.get(&file).map_or("", |text| text);
        let saved = self.state.saved();
        let offset = byte_offset(text, offset);
        let found = self.state.project.completions(&drafts, &file, offset, saved.fields())?;
        let items = found.items.iter().map(|item| {
            let kind = format!("{:?}", item.kind).to_lowercase();
            json!({"text": item.text, "kind": kind, "detail": item.detail, "markdown": item.markdown})
        });
        let start = units(text.get(..found.start).unwrap_or_default());
        Ok(json!({"start": start, "items": Vec::from_iter(items)}))
    }

    pub fn find(&self, Search { drafts, query }: Search) -> Answer {
        let version = self.edited(&drafts)?;
        Ok(json!(version.rules.find(&version.logs.corpus, &query, self.cancel)?))
    }

    pub fn explain(&self, question: &Question) -> Answer {
        self.for_page(&self.detail(&*self.edited(&question.drafts)?, question)?)
    }

    pub fn preview(&self, Question { drafts, sensor, .. }: Question) -> Answer {
        let (saved, edited) = self.state.with_drafts(&drafts, self.cancel)?;
        let problems = if edited.rules.engine().is_ok() { &[] } else { edited.rules.problems() };
        let problems = self.problems(problems);
        if edited.rules.engine().is_err() {
            return Ok(json!({"problems": problems, "result": null}));
        }
        let run = edited.run(self.cancel)?;
        let sensor = sensor.unwrap_or_default();
        let (events, alerts) = run.taken_by(&sensor);
        let effect = Effect::between(&*saved.run(self.cancel)?, &run);
        let items = edited.rules.items(&sensor, &run);
        let result = json!({"items": items, "events": events, "alerts": alerts, "effect": effect});
        Ok(json!({"problems": problems, "result": result}))
    }

    pub fn check(&self, Question { drafts, sensor, .. }: Question) -> Answer {
        let _turn = lock(&self.state.checking);
        let (problems, tests) =
            self.edited(&drafts)?.rules.check(sensor.as_deref(), self.cancel)?;
        Ok(json!({"problems": self.problems(&problems.0), "tests": self.for_page(&tests)?}))
    }

    pub fn add(&self, kind: &str, question: &Question) -> Answer {
        let Question { drafts, sensor, file, line, name, fields, .. } = question;
        let version = self.edited(drafts)?;
        let rules = &version.rules;
        let detail = || self.detail(&version, question);
        let name = name.trim();
        Ok(json!(match kind {
            "test" => rules.add_test(drafts, &detail()?, name)?,
            "suppression" => rules.add_suppression(drafts, &detail()?, name, fields)?,
            "rule" => rules.add_rule(drafts, sensor.as_deref().unwrap_or_default(), name)?,
            "sensor" => rules.add_sensor(drafts, name)?,
            "override" => rules.add_override(drafts, file, *line)?,
            _ => return Err(Refusal::Missing(format!("a `{kind}` cannot be added"))),
        }))
    }

    pub fn save(&self, Save { drafts, versions }: Save) -> Answer {
        self.state.change(|rules, _| self.state.project.save(&drafts, &versions, rules))?;
        self.state.reload();
        Ok(Value::Null)
    }

    pub fn problems(&self, problems: &[Diagnostic]) -> Value {
        let project = &self.state.project;
        let offsets = |span: &Span| {
            let start = units(&span.source().text()[..span.range().start]);
            (start, start + units(span.text()))
        };
        let problems =
            problems.iter().map(|Diagnostic { severity, message, help, span, fix, .. }| {
                let place = span.as_ref().map(|span| {
                    let (start, end) = offsets(span);
                    let file = project.name(span.source().name());
                    json!({"file": file, "line": span.line(), "start": start, "end": end})
                });
                let fix = fix.as_ref().map(|fix| {
                    let (start, end) = offsets(&fix.span);
                    json!({"start": start, "end": end, "text": fix.replacement})
                });
                json!({
                    "severity": if *severity == Severity::Error { "error" } else { "warning" },
                    "message": project.shorten(message),
                    "help": help.as_ref().map(|help| project.shorten(help)),
                    "place": place,
                    "fix": fix,
                })
            });
        problems.collect()
    }

    fn edited(&self, drafts: &Drafts) -> Result<Arc<Version>, Refusal> {
        Ok(self.state.with_drafts(drafts, self.cancel)?.1)
    }

    fn detail(&self, version: &Version, question: &Question) -> Result<Detail, Refusal> {
        let Version { rules, logs, .. } = version;
        let focus = question.rule.as_deref();
        let (event, tracker) = match &question.subject {
            None => return Err(Refusal::failed("`subject` is missing")),
            Some(Subject::Typed { json }) => {
                return rules.explain("pasted", json.as_bytes(), focus);
            }
            Some(Subject::Logged { event, tracker }) => (*event, tracker),
        };
        let missing = || Refusal::Missing(format!("the logs have no event {event}"));
        let (origin, json) = logs.corpus.get(event).ok_or_else(missing)?;
        let origin = origin.to_string();
        match tracker {
            Some(tracker) => rules.finding(&*version.run(self.cancel)?, &origin, event, tracker),
            None => rules.explain(&origin, json, focus),
        }
    }

    /// A report with its files under their names in the project, and with the value of each step as
    /// text, since a browser would round a large integer.
    fn for_page(&self, report: &impl Serialize) -> Answer {
        let mut report = serde_json::to_value(report).map_err(Refusal::failed)?;
        let mut pending = vec![&mut report];
        while let Some(part) = pending.pop() {
            match part {
                Value::Array(items) => pending.extend(items),
                Value::Object(members) => {
                    members.remove("output");
                    for (key, value) in members {
                        match (&**key, &*value) {
                            ("value", _) => {
                                *value = cut(&value.to_string(), MAX_VALUE_CHARS).into()
                            }
                            ("file", Value::String(it)) => {
                                *value = self.state.project.name(it).into()
                            }
                            _ => pending.push(value),
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(report)
    }
}

/// The pieces that have a colour.
pub fn tokens(Text { text }: Text) -> Value {
    let (mut bytes, mut offset) = (0, 0);
    let mut advance = |to| {
        offset += units(&text[std::mem::replace(&mut bytes, to)..to]);
        offset
    };
    let coloured = lexemes(&text).into_iter().filter_map(|(lexeme, range)| {
        let kind = match lexeme {
            Lexeme::Keyword => "keyword",
            Lexeme::Function => "function",
            Lexeme::Text | Lexeme::Unclosed => "text",
            Lexeme::Constant => "constant",
            Lexeme::Comment => "comment",
            Lexeme::Name | Lexeme::Symbol => return None,
        };
        Some(json!([kind, advance(range.start), advance(range.end)]))
    });
    coloured.collect()
}

pub fn format(Text { text }: Text) -> Answer {
    Ok(authoring::format("this file", &text)?.into())
}

fn units(text: &str) -> usize {
    text.encode_utf16().count()
}

fn byte_offset(text: &str, units: usize) -> usize {
    let mut passed = 0;
    let found = text.char_indices().find(|(_, character)| {
        passed += character.len_utf16();
        passed > units
    });
    found.map_or(text.len(), |(offset, _)| offset)
}
