//! The calls that the page makes. `workbench/types.d.ts` has the question and the answer of each.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sidereal::authoring::counted;
use sidereal::authoring::workbench::{AlertQuery, Cancel, Corpus, Refusal};
use sidereal::track::AGGREGATES;
use sidereal::{BUILTINS, Diagnostic};

use super::http::{Head, Response};
use super::state::State;

pub type Answer = Result<Value, Refusal>;

pub struct Request<'r> {
    pub state: &'r State,
    pub head: &'r Head,
    pub cancel: Cancel<'r>,
}

#[derive(Deserialize)]
pub struct Named {
    pub name: String,
}

#[derive(Deserialize)]
struct Evaluation {
    expression: String,
    event: String,
}

impl Request<'_> {
    pub fn answer(&self, call: &str, body: Vec<u8>) -> Response {
        let refusal = match self.dispatch(call, body) {
            Ok(answer) => return Response::new(200, "application/json", answer.to_string()),
            Err(refusal) => refusal,
        };
        let (status, message) = match refusal {
            Refusal::Failed(message) => (400, message),
            Refusal::Forbidden(message) => (403, message),
            Refusal::Missing(message) => (404, message),
            Refusal::Conflict(message) => (409, message),
            Refusal::Invalid(problems) => {
                (422, Vec::from_iter(problems.0.iter().map(with_help)).join("\n"))
            }
            Refusal::Cancelled => {
                (503, format!("it took longer than the limit of {:?}", super::MAX_WORK))
            }
        };
        Response::text(status, self.state.project.shorten(&message))
    }

    fn dispatch(&self, call: &str, body: Vec<u8>) -> Answer {
        match call {
            "overview" => self.overview(),
            "alerts" => self.alerts(&parse(&body)?),
            "functions" => Ok(functions()),
            "evaluate" => self.evaluate(parse(&body)?),
            "upload/log" => self.add_log(body),
            "remove-log" => self.remove_log(parse(&body)?),

            "file" => self.file(parse(&body)?),
            "owner" => self.owner(parse(&body)?),
            "tokens" => Ok(super::editing::tokens(parse(&body)?)),
            "format" => super::editing::format(parse(&body)?),
            "complete" => self.complete(parse(&body)?),
            "find" => self.find(parse(&body)?),
            "explain" => self.explain(&parse(&body)?),
            "preview" => self.preview(parse(&body)?),
            "check" => self.check(parse(&body)?),
            "save" => self.save(parse(&body)?),
            _ if let Some(kind) = call.strip_prefix("add/") => self.add(kind, &parse(&body)?),

            "tables" => self.tables(),
            "lookup" => self.lookup(parse(&body)?),
            "ignore" => self.ignore(parse(&body)?),
            "upload/feed" => self.load_feed(&body),
            _ => Err(Refusal::Missing(format!("there is no call `{call}`"))),
        }
    }

    fn overview(&self) -> Answer {
        let saved = self.state.reload();
        let run = saved.run(self.cancel)?;
        let (rules, logs) = (&saved.rules, &saved.logs);
        Ok(json!({
            "rules": self.state.project.config().rules.as_ref().map(|path| path.to_string_lossy()),
            "loads": rules.engine().is_ok(),
            "problems": self.problems(rules.problems()),
            "files": rules.writable_files(),
            "sensors": rules.sensors(&run),
            "logs": Vec::from_iter(logs.corpus.logs()),
            "are_samples": logs.are_samples,
            "unread": Vec::from_iter(logs.problems.iter().cloned().chain(run.unread().problems())),
            "events": logs.corpus.len() as u64 - run.unread().rejected.min(logs.corpus.len() as u64),
            "unmatched": run.counters().unmatched,
            "alerts": run.counters().alerts,
        }))
    }

    fn alerts(&self, query: &AlertQuery) -> Answer {
        let saved = self.state.saved();
        Ok(json!(saved.rules.search(&*saved.run(self.cancel)?, query, self.cancel)?))
    }

    fn evaluate(&self, Evaluation { expression, event }: Evaluation) -> Answer {
        let value = self.state.saved().rules.expression(&expression)?.eval(&event);
        let value = value.map_err(Refusal::failed)?;
        Ok(value.get().to_json().unwrap_or_else(|_| value.to_string()).into())
    }

    fn add_log(&self, body: Vec<u8>) -> Answer {
        let name = self.required("name")?;
        let State { project, reading, .. } = self.state;
        self.state.change(|_, logs| {
            if std::mem::take(&mut logs.are_samples) {
                logs.corpus = Corpus::default();
            }
            if logs.corpus.logs().any(|(loaded, _)| loaded == name) {
                let message = "a log of that name is loaded; remove it first, or rename this one";
                return Err(Refusal::Conflict(message.to_owned()));
            }
            let before = logs.corpus.len();
            let events = reading.read(&name, body, &project.config().settings);
            let unread = logs.corpus.read(events, self.cancel)?;
            let warnings: Vec<_> = unread.problems().collect();
            match logs.corpus.len() - before {
                0 => Err(Refusal::failed(warnings.first().map_or("it has no events", |it| it))),
                added => Ok(json!({
                    "summary": format!("Added {} from {name}", counted(added as u64, "event")),
                    "warnings": warnings,
                })),
            }
        })
    }

    fn remove_log(&self, Named { name }: Named) -> Answer {
        self.state.change(|_, logs| {
            logs.corpus = logs.corpus.without(&name);
            Ok(Value::Null)
        })
    }

    /// A parameter of the address.
    pub fn required(&self, name: &str) -> Result<String, Refusal> {
        self.head.parameter(name).ok_or_else(|| Refusal::Failed(format!("`{name}` is missing")))
    }
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Refusal> {
    serde_json::from_slice(body).map_err(Refusal::failed)
}

fn with_help(Diagnostic { message, help, .. }: &Diagnostic) -> String {
    help.as_ref().map_or_else(|| message.clone(), |help| format!("{message}; {help}"))
}

fn functions() -> Value {
    let builtins = BUILTINS.iter().flat_map(|(subject, functions)| {
        functions.iter().map(move |function| {
            let examples = function.examples().iter().map(|example| {
                let (Ok(result) | Err(result)) = example.result;
                json!({"source": example.source, "result": result, "fails": example.result.is_err()})
            });
            json!({
                "subject": subject, "signature": function.signature(), "doc": function.doc(),
                "runs": true, "examples": Vec::from_iter(examples),
            })
        })
    });
    let aggregates = AGGREGATES.iter().map(|aggregate| {
        json!({
            "subject": "Aggregates", "signature": aggregate.signature, "doc": aggregate.doc,
            "runs": false, "examples": [{"source": aggregate.example, "result": null, "fails": false}],
        })
    });
    builtins.chain(aggregates).collect()
}
