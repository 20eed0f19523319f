//! `sidereal lsp`, over its pipes. `tests/editors` drives it from a real editor.

use std::io::BufReader;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use lsp_server::{Message, Notification, Request, ResponseError};
use serde_json::{Value, json};

use crate::common::Scratch;

struct Client {
    scratch: Scratch,
    server: Child,
    messages: Receiver<Message>,
    /// Notifications and requests that no test has looked at yet.
    inbox: Vec<(String, Value)>,
    version: i32,
}

impl Client {
    fn start(scratch: Scratch, options: &[&str]) -> Self {
        let mut command = scratch.command(&[&["lsp"], options].concat());
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(server.stdout.take().unwrap());
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || {
            while let Ok(Some(message)) = Message::read(&mut output) {
                _ = sender.send(message);
            }
        });
        let mut client = Self { scratch, server, messages, inbox: Vec::new(), version: 0 };
        let capabilities = json!({"workspace": {"codeLens": {"refreshSupport": true}}});
        client.request("initialize", json!({"capabilities": capabilities})).unwrap();
        client
    }

    fn uri(&self, file: &str) -> String {
        let root = self.scratch.path("").canonicalize().unwrap();
        url::Url::from_file_path(root.join(file)).unwrap().into()
    }

    fn notify(&mut self, method: &str, params: Value) {
        let message = Message::from(Notification::new(method.into(), params));
        message.write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    fn receive(&mut self) -> Option<Result<Value, ResponseError>> {
        match self.messages.recv_timeout(Duration::from_secs(60)).unwrap() {
            Message::Response(response) => return Some(response.response_result),
            Message::Request(Request { method, params, .. })
            | Message::Notification(Notification { method, params }) => {
                self.inbox.push((method, params));
            }
        }
        None
    }

    fn request(&mut self, method: &str, params: Value) -> Result<Value, ResponseError> {
        let message = Message::from(Request::new(1.into(), method.into(), params));
        message.write(self.server.stdin.as_mut().unwrap()).unwrap();
        std::iter::repeat_with(|| self.receive()).flatten().next().unwrap()
    }

    fn ask(&mut self, method: &str, file: &str, mut params: Value) -> Value {
        params["textDocument"] = json!({"uri": self.uri(file)});
        self.request(&format!("textDocument/{method}"), params).unwrap()
    }

    fn wait_for(&mut self, method: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let found = self.inbox.iter().position(|it| it.0 == method && wanted(&it.1));
            match found {
                Some(position) => return self.inbox.remove(position).1,
                None => assert!(self.receive().is_none()),
            }
        }
    }

    /// Opens a file or replaces its text, and gives its problems.
    fn edit(&mut self, file: &str, text: &str) -> Value {
        self.version += 1;
        let version = self.version;
        let document =
            json!({"uri": self.uri(file), "version": version, "languageId": "", "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
        self.wait_for(PROBLEMS, |it| it["version"] == version)["diagnostics"].take()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}

const PROBLEMS: &str = "textDocument/publishDiagnostics";

fn at(line: u32, character: u32) -> Value {
    json!({"position": {"line": line, "character": character}})
}

fn range(line: u32, start: u32, end: u32) -> Value {
    json!({"start": at(line, start)["position"], "end": at(line, end)["position"]})
}

#[test]
fn positions_count_utf16_units_whatever_ends_the_lines() {
    let mut client = Client::start(Scratch::new(), &["--encoding", "windows-1252"]);
    let file = "ü b.stellar";
    for newline in ["\n", "\r\n", "\r"] {
        let lines = ["sensor s", "/*😀*/ const Ä := 1", "enrich { a := ['é😀', TO_LOWR(Ä)] }", ""];
        let problems = client.edit(file, &lines.join(newline));
        assert_eq!(problems[0]["code"], "unknown-function");
        assert_eq!(problems[0]["range"], range(2, 22, 29));
        let context = json!({"range": range(2, 22, 22), "context": {"diagnostics": problems}});
        let actions = client.ask("codeAction", file, context.clone());
        let edit = json!([{"range": range(2, 22, 29), "newText": "TO_LOWER"}]);
        assert_eq!(actions[0]["edit"]["changes"][client.uri(file)], edit);
        assert_eq!(client.ask("definition", file, at(2, 30))[0]["range"], range(1, 13, 14));
        let tokens = client.ask("semanticTokens/full", file, json!({}));
        let second_line = [1, 0, 6, 4, 0, 0, 7, 5, 0, 0, 0, 6, 1, 5, 1];
        assert_eq!(tokens["data"].as_array().unwrap()[10..25], second_line);
        assert_eq!(client.ask("hover", file, at(99, 99)), Value::Null);

        client.edit(file, "sensor s");
        assert_eq!(client.ask("codeAction", file, context), json!([]), "the fix is out of date");
    }
    client.edit(file, "sensor  s\r\ntime t");
    let edits = client.ask("formatting", file, json!({}));
    assert_eq!(edits[0]["newText"], "sensor s\r\ntime t\r\n");
    assert_eq!(edits[0]["range"]["end"], at(1, 6)["position"]);
}

#[test]
fn an_unsaved_edit_shows_in_the_file_that_imports_it_until_it_is_closed() {
    let scratch = Scratch::new();
    scratch.write("a.stellar", "sensor a\nimport 'lib.stellar'\nenrich { x := half(1) }");
    scratch.write("lib.stellar", "def half(n) := n / 2");
    let mut client = Client::start(scratch, &[]);
    client.edit("lib.stellar", "def half(n, m) := n / m");
    let importer = client.uri("a.stellar");
    let problems = client.wait_for(PROBLEMS, |it| it["uri"] == importer);
    assert_eq!(problems["diagnostics"][0]["code"], "invalid-argument");
    let closed = json!({"textDocument": {"uri": client.uri("lib.stellar")}});
    client.notify("textDocument/didClose", closed);
    assert_eq!(client.wait_for(PROBLEMS, |it| it["uri"] == importer)["diagnostics"], json!([]));
}

#[test]
fn a_metron_config_gets_its_problems() {
    let mut client = Client::start(Scratch::new(), &[]);
    let config = r#"{"enrichment": {"fieldMap": {"stellar": {"config": {"é": "TO_LOWR(a)"}}}}}"#;
    assert_eq!(client.edit("bro.json", config)[0]["range"], range(0, 58, 65));
    assert_eq!(client.ask("formatting", "bro.json", json!({})), Value::Null);
}

#[test]
fn sample_logs_give_fields_warnings_and_hits() {
    let scratch = Scratch::with_authoring_fixture();
    let file = "rules/conn.stellar";
    let text = std::fs::read_to_string(scratch.path(file)).unwrap();
    let mut client = Client::start(scratch, &["--events", "conn.jsonl"]);
    client.edit(file, &text.replace("port == 23", "prot == 23").replace("== 40", "== 41"));
    client.wait_for("workspace/codeLens/refresh", |_| true);
    client.wait_for(PROBLEMS, |it| it.to_string().contains("did you mean `port`?"));
    let completions = client.ask("completion", file, at(23, 7));
    assert!(completions.as_array().unwrap().iter().any(|item| item["label"] == "port"));

    let lenses = client.ask("codeLens", file, json!({}));
    let commands: Vec<_> = lenses.as_array().unwrap().iter().map(|it| &it["command"]).collect();
    assert_eq!(commands[1]["title"], "2 hits and 1 error in the samples");
    assert_eq!(commands[2]["title"], "0 hits in the samples");
    for (lens, kind, text) in
        [(1, 3, "20 MB to 198.51.100.66"), (6, 1, "score → 40"), (7, 3, "ok   three refusals")]
    {
        client.request("workspace/executeCommand", commands[lens].clone()).unwrap();
        let shown = client.wait_for("window/showMessage", |_| true);
        assert!(shown["type"] == kind && shown["message"].to_string().contains(text), "{shown}");
    }
}

#[test]
fn a_bad_request_is_refused_and_the_server_goes_on() {
    let mut client = Client::start(Scratch::new(), &[]);
    assert_eq!(client.request("textDocument/moniker", json!({})).unwrap_err().code, -32601);
    assert_eq!(client.request("textDocument/hover", json!({})).unwrap_err().code, -32602);
    client.notify("textDocument/didOpen", json!(7));
    assert_eq!(client.ask("hover", "never opened.stellar", at(0, 0)), Value::Null);
    client.request("shutdown", Value::Null).unwrap();
    client.notify("exit", Value::Null);
    assert!(client.server.wait().unwrap().success());
}
