//! `sidereal lsp`: the Language Server Protocol over [`Workspace`].

mod checker;
mod lenses;
mod places;
mod requests;

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;

use checker::Checker;
use gen_lsp_types::{
    self as lsp, LspNotificationMethod, TextDocumentContentChangeEvent as Change, Uri,
};
use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, from_value};
use sidereal::authoring::Workspace;

use super::options::InputOptions;
use super::{Options, Outcome, Status};

#[derive(clap::Args)]
pub struct Arguments {
    /// Sample logs, for completing fields, finding misspelt ones and counting each rule's hits
    #[arg(long, value_name = "FILE|DIR", num_args = 1..)]
    events: Vec<PathBuf>,

    #[command(flatten)]
    reading: InputOptions,
}

/// What the editor has open, at one moment.
#[derive(Clone, Default)]
struct Editor {
    workspace: Workspace,
    /// The editor's own name for each open file, and its version.
    open: BTreeMap<PathBuf, (Uri, i32)>,
    /// How many times anything has changed.
    revision: u64,
}

struct Server {
    editor: Editor,
    checker: Checker,
}

pub fn run(Arguments { events, reading }: Arguments, options: &Options) -> Outcome {
    if events.iter().any(|path| path == "-") {
        return Err("standard input is the editor's, so --events cannot be `-`".into());
    }
    let settings = options.settings();
    let samples = (!events.is_empty()).then_some(move || reading.open(&events, &settings));
    let editor = Editor { workspace: Workspace::new(options.config()), ..Editor::default() };
    let mut server = Server { editor, checker: Checker::start(samples)? };
    let mut has_shut_down = false;
    while let Some(message) = Message::read(&mut io::stdin().lock())? {
        match message {
            Message::Request(request) => {
                has_shut_down |= request.method == "shutdown";
                send(server.respond(request));
            }
            Message::Notification(notification) if notification.method == "exit" => break,
            Message::Notification(Notification { method, params }) => {
                if server.editor.apply(&method, params).is_some() {
                    server.editor.revision += 1;
                    server.checker.check(&server.editor);
                }
            }
            Message::Response(_) => {}
        }
    }
    Ok(if has_shut_down { Status::Success } else { Status::Failure })
}

impl Server {
    /// A panic costs the editor one answer, not its server.
    fn respond(&self, Request { id, method, params }: Request) -> Response {
        let answer = panic::catch_unwind(AssertUnwindSafe(|| self.answer(&method, params)));
        match answer.unwrap_or_else(|_| Err((ErrorCode::InternalError, "internal error".into()))) {
            Ok(result) => Response::new_ok(id, result),
            Err((code, message)) => Response::new_err(id, code as i32, message),
        }
    }
}

impl Editor {
    /// Gives nothing if the notification tells of no change.
    fn apply(&mut self, method: &str, params: Value) -> Option<()> {
        match method.into() {
            LspNotificationMethod::TextDocumentDidOpen => {
                let file = from_value::<lsp::DidOpenTextDocumentParams>(params).ok()?.text_document;
                self.edit(file.uri, file.version, &file.text)
            }
            LspNotificationMethod::TextDocumentDidChange => {
                let mut params: lsp::DidChangeTextDocumentParams = from_value(params).ok()?;
                let Change::TextDocumentContentChangeWholeDocument(change) =
                    params.content_changes.pop()?
                else {
                    return None;
                };
                let file = params.text_document;
                self.edit(file.text_document_identifier.uri, file.version, &change.text)
            }
            LspNotificationMethod::TextDocumentDidClose => {
                let params: lsp::DidCloseTextDocumentParams = from_value(params).ok()?;
                let file = places::file(&params.text_document.uri)?;
                self.workspace.close(&file);
                self.open.remove(&file).map(drop)
            }
            LspNotificationMethod::TextDocumentDidSave
            | LspNotificationMethod::WorkspaceDidChangeWatchedFiles => Some(()),
            _ => None,
        }
    }

    fn edit(&mut self, uri: Uri, version: i32, text: &str) -> Option<()> {
        let file = places::file(&uri)?;
        self.workspace.edit(&file, text);
        self.open.insert(file, (uri, version));
        Some(())
    }
}

fn send(message: impl Into<Message>) {
    // If the editor has gone, the end of standard input will say so.
    _ = message.into().write(&mut io::stdout().lock());
}

fn notify<N: lsp::Notification>(params: N::Params) {
    send(Notification::new(N::METHOD.to_string(), params));
}

fn workspace_edit(edits: impl IntoIterator<Item = (lsp::Location, String)>) -> lsp::WorkspaceEdit {
    let mut changes: HashMap<_, Vec<_>> = HashMap::new();
    for (lsp::Location { uri, range }, new_text) in edits {
        changes.entry(uri).or_default().push(lsp::TextEdit { range, new_text });
    }
    lsp::WorkspaceEdit { changes: Some(changes), ..Default::default() }
}
