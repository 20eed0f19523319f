//! Checking the open files in the background, since tables and sample logs may be large.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::error::Error;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};
use std::time::Duration;
use std::{io, thread};

use gen_lsp_types::{self as lsp, Request as _, Uri};
use serde::{Deserialize, Serialize};
use sidereal::authoring::{Backtest, check, sample_fields};
use sidereal::pipeline::formats::Events;
use sidereal::{Code, Config, Diagnostic, Engine, Severity};

use super::lenses::Hits;
use super::places::Locator;
use super::{Editor, notify, send};

/// How long the typing must pause before the sample logs are run.
const SAMPLES_DELAY: Duration = Duration::from_millis(400);

/// As much as the main thread has, on which `sidereal check` runs.
const STACK_BYTES: usize = 8 << 20;

pub struct Checker {
    workers: Vec<mpsc::Sender<Editor>>,
    pub results: Arc<Results>,
}

#[derive(Default)]
pub struct Results {
    /// The fields of the sample events, once they have been read.
    pub fields: OnceLock<BTreeSet<String>>,
    /// Whether the editor can be asked to fetch its code lenses again.
    pub refreshes_lenses: AtomicBool,
    latest: Mutex<Latest>,
}

#[derive(Default)]
pub struct Latest {
    pub hits: Hits,
    /// The editor's revision, and whether its problems from the samples have been shown.
    revision: u64,
    is_sampled: bool,
    /// The files for which the editor is showing problems.
    shown: HashSet<Uri>,
}

/// A fix travels with its problem, and comes back with the request for code actions.
#[derive(Serialize, Deserialize)]
pub struct QuickFix {
    pub title: String,
    pub location: lsp::Location,
    pub replacement: String,
    pub revision: u64,
}

impl Checker {
    /// `samples` opens the sample logs.
    pub fn start<E: Error + Send + Sync + 'static>(
        samples: Option<impl Fn() -> Result<Events, E> + Send + 'static>,
    ) -> Result<Self, Box<dyn Error + Send + Sync>> {
        let results = Arc::new(Results::default());
        let shared = Arc::clone(&results);
        let mut workers = vec![worker(Duration::ZERO, move |editor| {
            shared.publish(
                editor,
                problems(editor, |config| check(config, None).problems.0),
                false,
            );
        })?];
        if let Some(open) = samples {
            open()?;
            let shared = Arc::clone(&results);
            workers.push(worker(SAMPLES_DELAY, move |editor| shared.run_samples(editor, &open))?);
        }
        Ok(Self { workers, results })
    }

    pub fn check(&self, editor: &Editor) {
        let mut latest = self.results.latest();
        latest.revision = editor.revision;
        latest.is_sampled = false;
        self.workers.iter().for_each(|worker| _ = worker.send(editor.clone()));
    }
}

/// A thread that does `work` on the newest of what it is sent, once `delay` has passed without more.
fn worker(
    delay: Duration,
    work: impl Fn(&Editor) + Send + 'static,
) -> io::Result<mpsc::Sender<Editor>> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        while let Ok(mut editor) = receiver.recv() {
            while let Ok(newer) = receiver.recv_timeout(delay) {
                editor = newer;
            }
            // The hook has reported a panic, and the next edit may well fix it.
            _ = panic::catch_unwind(AssertUnwindSafe(|| work(&editor)));
        }
    })?;
    Ok(sender)
}

impl Results {
    pub fn latest(&self) -> MutexGuard<'_, Latest> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn run_samples<E: Error>(&self, editor: &Editor, open: impl Fn() -> Result<Events, E>) {
        self.fields.get_or_init(|| open().map(sample_fields).unwrap_or_default());
        let mut hits = Hits::default();
        let problems = problems(editor, |config| {
            if let (Ok(engine), Ok(events)) = (Engine::load(config), open()) {
                hits.add(Backtest::new(&engine).run(events, || ()));
            }
            match open() {
                Ok(events) => check(config, Some(events)).problems.0,
                Err(error) => {
                    [check(config, None).problems.0, vec![Diagnostic::error(error)]].concat()
                }
            }
        });
        self.latest().hits = hits;
        self.publish(editor, problems, true);
        if self.refreshes_lenses.load(Ordering::Relaxed) {
            let method = lsp::CodeLensRefreshRequest::METHOD.to_string();
            send(lsp_server::Request::new(editor.revision.to_string().into(), method, ()));
        }
    }

    fn publish(&self, editor: &Editor, mut problems: Problems, is_sampled: bool) {
        let mut latest = self.latest();
        if latest.revision != editor.revision || latest.is_sampled {
            return;
        }
        latest.is_sampled = is_sampled;
        for uri in std::mem::replace(&mut latest.shown, problems.keys().cloned().collect()) {
            problems.entry(uri).or_default();
        }
        for (uri, diagnostics) in problems {
            let version = editor.open.values().find(|open| open.0 == uri).map(|open| open.1);
            let params = lsp::PublishDiagnosticsParams { uri, version, diagnostics };
            notify::<lsp::PublishDiagnosticsNotification>(params);
        }
    }
}

type Problems = HashMap<Uri, Vec<lsp::Diagnostic>>;

/// What `check` finds in each set of rules that has an open file. It is called once for each.
fn problems(editor: &Editor, mut check: impl FnMut(&Config) -> Vec<Diagnostic>) -> Problems {
    let mut locator = Locator::new(editor);
    let mut checked = HashSet::new();
    let mut seen = HashSet::new();
    let mut problems = Problems::new();
    for (file, (uri, _)) in &editor.open {
        let Some(document) = editor.workspace.document(file) else { continue };
        problems.entry(uri.clone()).or_default();
        let Config { rules, sigma, .. } = document.config();
        if !checked.insert((rules.clone(), sigma.clone())) {
            continue;
        }
        for problem in check(document.config()) {
            let location = problem.span.as_ref().and_then(|span| locator.locate(span));
            let diagnostic = convert(&problem, location.as_ref(), &mut locator, editor.revision);
            // One that has no place in a file is shown at the top of the one that is open.
            let uri = location.map_or_else(|| uri.clone(), |location| location.uri);
            // Two sets of rules may share a file.
            if seen.insert((uri.clone(), diagnostic.range, problem.message, problem.help)) {
                problems.entry(uri).or_default().push(diagnostic);
            }
        }
    }
    problems
}

fn convert(
    problem: &Diagnostic,
    location: Option<&lsp::Location>,
    locator: &mut Locator<'_>,
    revision: u64,
) -> lsp::Diagnostic {
    let fix = problem.fix.as_ref().and_then(|fix| {
        let title = match (fix.span.text(), &*fix.replacement) {
            ("", new) => format!("Insert `{new}`"),
            (old, "") => format!("Remove `{old}`"),
            (_, new) => format!("Change to `{new}`"),
        };
        let location = locator.locate(&fix.span)?;
        Some(QuickFix { title, location, replacement: fix.replacement.clone(), revision })
    });
    let place = problem.span.as_ref().filter(|_| location.is_none()).map(|it| format!("at {it}"));
    let lines = [Some(problem.message.clone()), place, problem.help.clone()];
    let code = serde_json::to_value(problem.code).and_then(serde_json::from_value);
    lsp::Diagnostic {
        range: location.map(|location| location.range).unwrap_or_default(),
        severity: Some(match problem.severity {
            Severity::Error => lsp::DiagnosticSeverity::Error,
            Severity::Warning => lsp::DiagnosticSeverity::Warning,
        }),
        code: code.unwrap_or_default(),
        source: Some("sidereal".to_owned()),
        message: lsp::Message::String(lines.into_iter().flatten().collect::<Vec<_>>().join("\n")),
        tags: (problem.code == Some(Code::Unused)).then(|| vec![lsp::DiagnosticTag::Unnecessary]),
        data: fix.and_then(|fix| serde_json::to_value(fix).ok()),
        ..Default::default()
    }
}
