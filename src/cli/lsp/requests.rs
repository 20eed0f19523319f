//! Each request of the protocol, as a question to a [`Document`].

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;

use gen_lsp_types::{self as lsp, LspRequestMethod as Method, Uri};
use lsp_server::ErrorCode;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sidereal::authoring::{Document, Lexeme, Section, SymbolKind, format};
use sidereal::{Diagnostic, Span};

use super::checker::QuickFix;
use super::places::{self, Lines, Locator};
use super::{Server, lenses, notify, workspace_edit};

pub type Answer = Result<Value, (ErrorCode, String)>;

const TOKEN_TYPES: [&str; 9] = [
    "keyword",
    "function",
    "string",
    "number",
    "comment",
    "variable",
    "parameter",
    "property",
    "type",
];

/// What the requests about a file have in common.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Target {
    text_document: lsp::TextDocumentIdentifier,
    #[serde(default)]
    position: lsp::Position,
}

/// A request about a file, at its position if it has one.
struct Question<'s> {
    server: &'s Server,
    document: Document<'s>,
    lines: Lines,
    uri: Uri,
    offset: usize,
}

impl Server {
    pub(super) fn answer(&self, method: &str, params: Value) -> Answer {
        let ask: fn(&Question<'_>, &Value) -> Answer = match method.into() {
            Method::Initialize => return Ok(self.initialize(&params)),
            Method::Shutdown => return Ok(Value::Null),
            Method::TextDocumentCodeAction => return Ok(json!(self.quick_fixes(parse(&params)?))),
            Method::WorkspaceExecuteCommand => return self.execute(parse(&params)?),
            Method::TextDocumentCompletion => |it, _| Ok(json!(it.completions())),
            Method::TextDocumentSignatureHelp => |it, _| Ok(json!(it.signature())),
            Method::TextDocumentHover => |it, _| Ok(json!(it.hover())),
            Method::TextDocumentDefinition => |it, _| Ok(json!(it.definitions())),
            Method::TextDocumentReferences => |it, all| Ok(json!(it.references(parse(all)?))),
            Method::TextDocumentPrepareRename => |it, _| it.prepare_rename(),
            Method::TextDocumentRename => |it, all| it.rename(parse(all)?),
            Method::TextDocumentDocumentSymbol => |it, _| Ok(json!(it.outline())),
            Method::TextDocumentSemanticTokensFull => |it, _| Ok(json!(it.tokens())),
            Method::TextDocumentFormatting => |it, _| Ok(json!(it.format())),
            Method::TextDocumentCodeLens => |it, _| Ok(json!(it.lenses())),
            _ => return Err((ErrorCode::MethodNotFound, format!("unknown method {method}"))),
        };
        let Target { text_document: lsp::TextDocumentIdentifier { uri }, position } =
            parse(&params)?;
        let Some(document) = self.document(&uri) else { return Ok(Value::Null) };
        let lines = Lines::new(document.text());
        let offset = places::offset(document.text(), position);
        ask(&Question { server: self, document, lines, uri, offset }, &params)
    }

    fn document(&self, uri: &Uri) -> Option<Document<'_>> {
        self.editor.workspace.document(places::file(uri)?).filter(Document::is_stellar)
    }

    fn initialize(&self, params: &Value) -> Value {
        let refreshes = params["capabilities"]["workspace"]["codeLens"]["refreshSupport"] == true;
        self.checker.results.refreshes_lenses.store(refreshes, Ordering::Relaxed);
        json!({
            "serverInfo": {"name": "sidereal", "version": env!("CARGO_PKG_VERSION")},
            "capabilities": {
                "textDocumentSync": {
                    "openClose": true,
                    "change": lsp::TextDocumentSyncKind::Full,
                    "save": true,
                },
                "completionProvider": {"triggerCharacters": [".", "'", "\"", "`"]},
                "signatureHelpProvider": {"triggerCharacters": ["(", ","]},
                "hoverProvider": true,
                "definitionProvider": true,
                "referencesProvider": true,
                "renameProvider": {"prepareProvider": true},
                "documentSymbolProvider": true,
                "documentFormattingProvider": true,
                "codeActionProvider": {"codeActionKinds": [lsp::CodeActionKind::QuickFix]},
                "codeLensProvider": {},
                "executeCommandProvider": {"commands": [lenses::RUN_TEST, lenses::SHOW_HITS]},
                "semanticTokensProvider": {
                    "legend": {"tokenTypes": TOKEN_TYPES, "tokenModifiers": ["readonly"]},
                    "full": true,
                },
            },
        })
    }

    fn quick_fixes(&self, params: lsp::CodeActionParams) -> Vec<lsp::CodeAction> {
        let actions = params.context.diagnostics.into_iter().filter_map(|diagnostic| {
            let fix = QuickFix::deserialize(diagnostic.data.as_ref()?).ok()?;
            // After an edit its place may hold other text.
            (fix.revision == self.editor.revision).then(|| lsp::CodeAction {
                title: fix.title,
                kind: Some(lsp::CodeActionKind::QuickFix),
                is_preferred: Some(true),
                edit: Some(workspace_edit([(fix.location, fix.replacement)])),
                diagnostics: Some(vec![diagnostic]),
                ..Default::default()
            })
        });
        actions.collect()
    }

    fn execute(&self, params: lsp::ExecuteCommandParams) -> Answer {
        let invalid = |message: &str| (ErrorCode::InvalidParams, message.to_owned());
        let (uri, name): (Uri, String) = parse(&json!(params.arguments))?;
        let document = self.document(&uri).ok_or_else(|| invalid("the file is not open"))?;
        notify::<lsp::ShowMessageNotification>(match &*params.command {
            lenses::RUN_TEST => lenses::run_test(&document, &name),
            lenses::SHOW_HITS => self.checker.results.latest().hits.show(document.file(), &name),
            _ => return Err(invalid("unknown command")),
        });
        Ok(Value::Null)
    }
}

impl Question<'_> {
    fn completions(&self) -> Vec<lsp::CompletionItem> {
        let no_fields = BTreeSet::new();
        let fields = self.server.checker.results.fields.get().unwrap_or(&no_fields);
        let found = self.document.completions(self.offset, fields);
        let range = self.lines.range(found.start.min(self.offset)..self.offset);
        let items = found.items.into_iter().map(|item| lsp::CompletionItem {
            label: item.text.clone(),
            kind: Some(kinds(item.kind).0),
            detail: item.detail,
            documentation: item.markdown.map(documentation),
            text_edit: Some(lsp::TextEdit { range, new_text: item.text }.into()),
            ..Default::default()
        });
        items.collect()
    }

    fn signature(&self) -> Option<lsp::SignatureHelp> {
        let (signature, active) = self.document.signature(self.offset)?;
        let label = Lines::new(&signature.label);
        let parameters = signature.parameters().into_iter().map(|range| {
            let lsp::Range { start, end } = label.range(range);
            let label = lsp::ParameterInformationLabel::Tuple((start.character, end.character));
            lsp::ParameterInformation { label, documentation: None }
        });
        Some(lsp::SignatureHelp {
            signatures: vec![lsp::SignatureInformation {
                parameters: Some(parameters.collect()),
                label: signature.label,
                documentation: Some(documentation(signature.markdown)),
                active_parameter: None,
            }],
            active_signature: Some(0),
            active_parameter: Some(lsp::ActiveParameter::Int(active as u32)),
        })
    }

    fn hover(&self) -> Option<lsp::Hover> {
        let hover = self.document.hover(self.offset)?;
        let contents = lsp::Contents::MarkupContent(markdown(hover.markdown));
        Some(lsp::Hover { contents, range: Some(self.lines.range(hover.range)) })
    }

    fn definitions(&self) -> Vec<lsp::Location> {
        self.locate(&self.document.definitions(self.offset))
    }

    fn references(&self, params: lsp::ReferenceParams) -> Vec<lsp::Location> {
        self.locate(&self.document.references(self.offset, params.context.include_declaration))
    }

    fn locate(&self, spans: &[Span]) -> Vec<lsp::Location> {
        let mut locator = Locator::new(&self.server.editor);
        spans.iter().filter_map(|span| locator.locate(span)).collect()
    }

    fn prepare_rename(&self) -> Answer {
        let (range, name) = self.document.renamable(self.offset).map_err(refused)?;
        Ok(json!({"range": self.lines.range(range), "placeholder": name}))
    }

    fn rename(&self, params: lsp::RenameParams) -> Answer {
        let fixes = self.document.rename(self.offset, &params.new_name).map_err(refused)?;
        let mut locator = Locator::new(&self.server.editor);
        let edits =
            fixes.into_iter().filter_map(|it| Some((locator.locate(&it.span)?, it.replacement)));
        Ok(json!(workspace_edit(edits)))
    }

    fn outline(&self) -> Vec<lsp::DocumentSymbol> {
        self.document.outline().into_iter().map(|section| self.symbol(section)).collect()
    }

    #[expect(deprecated, reason = "the struct has no default")]
    fn symbol(&self, section: Section) -> lsp::DocumentSymbol {
        lsp::DocumentSymbol {
            detail: (section.name != section.word).then(|| section.word.to_owned()),
            name: section.name,
            kind: kinds(section.kind).1,
            range: self.lines.range(section.range),
            selection_range: self.lines.range(section.name_range),
            children: Some(section.children.into_iter().map(|it| self.symbol(it)).collect()),
            tags: None,
            deprecated: None,
        }
    }

    fn tokens(&self) -> lsp::SemanticTokens {
        let mut data = Vec::new();
        let mut last = lsp::Position::default();
        for (lexeme, kind, range) in self.document.tokens() {
            let name = token_type(lexeme, kind);
            let Some(token_type) = TOKEN_TYPES.iter().position(|it| *it == name) else { continue };
            let mut offset = range.start;
            // Not every editor takes a token that spans lines.
            for line in self.document.text()[range].split('\n') {
                let lsp::Range { start, end } = self.lines.range(offset..offset + line.len());
                offset += line.len() + 1;
                let column = if start.line == last.line { last.character } else { 0 };
                data.push(lsp::SemanticToken {
                    delta_line: start.line - last.line,
                    delta_start: start.character - column,
                    length: end.character - start.character,
                    token_type: token_type as u32,
                    token_modifiers_bitset: u32::from(kind == Some(SymbolKind::Constant)),
                });
                last = start;
            }
        }
        lsp::SemanticTokens { data, result_id: None }
    }

    /// A file with a syntax error is left alone, and its diagnostics say where.
    fn format(&self) -> Option<Vec<lsp::TextEdit>> {
        let text = self.server.editor.workspace.text(self.document.file())?;
        let new_text = format(self.uri.as_str(), text).ok()?;
        let range = self.lines.range(0..self.document.text().len());
        Some(Vec::from_iter((new_text != text).then_some(lsp::TextEdit { range, new_text })))
    }

    fn lenses(&self) -> Vec<lsp::CodeLens> {
        lenses::lenses(&self.document, &self.uri, &self.server.checker.results.latest().hits)
    }
}

fn token_type(lexeme: Lexeme, kind: Option<SymbolKind>) -> &'static str {
    match (lexeme, kind) {
        (Lexeme::Keyword, _) => "keyword",
        (Lexeme::Function, _) => "function",
        (Lexeme::Text, _) => "string",
        (Lexeme::Constant, _) => "number",
        (Lexeme::Comment, _) => "comment",
        (Lexeme::Name, Some(SymbolKind::Constant | SymbolKind::Variable)) => "variable",
        (Lexeme::Name, Some(SymbolKind::Parameter)) => "parameter",
        (Lexeme::Name, Some(SymbolKind::Table | SymbolKind::Tracker)) => "type",
        (Lexeme::Name, _) => "property",
        (Lexeme::Symbol | Lexeme::Unclosed, _) => "",
    }
}

/// The icons of a completion and of a line in the outline.
fn kinds(kind: SymbolKind) -> (lsp::CompletionItemKind, lsp::SymbolKind) {
    use lsp::{CompletionItemKind as Item, SymbolKind as Symbol};
    match kind {
        SymbolKind::Constant => (Item::Constant, Symbol::Constant),
        SymbolKind::Function => (Item::Function, Symbol::Function),
        SymbolKind::Parameter | SymbolKind::Variable => (Item::Variable, Symbol::Variable),
        SymbolKind::Field | SymbolKind::Output => (Item::Field, Symbol::Field),
        SymbolKind::Table => (Item::Struct, Symbol::Struct),
        SymbolKind::Rule | SymbolKind::Tracker => (Item::Event, Symbol::Event),
        _ => (Item::Keyword, Symbol::Namespace),
    }
}

fn markdown(value: String) -> lsp::MarkupContent {
    lsp::MarkupContent { kind: lsp::MarkupKind::Markdown, value }
}

fn documentation(text: String) -> lsp::Documentation {
    lsp::Documentation::MarkupContent(markdown(text))
}

fn parse<P: DeserializeOwned>(params: &Value) -> Result<P, (ErrorCode, String)> {
    P::deserialize(params).map_err(|error| (ErrorCode::InvalidParams, error.to_string()))
}

fn refused(problem: Diagnostic) -> (ErrorCode, String) {
    (ErrorCode::RequestFailed, problem.message)
}
