//! The shell on a terminal: editing, history, colour and hints.

use std::borrow::Cow;
use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::{Hint, Hinter};
use rustyline::history::DefaultHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{ColorMode, CompletionType, Config, Context, Editor, Helper};
use sidereal::authoring::{Lexeme, Vocabulary, lexemes};
use sidereal::{Diagnostic, printable};
use signal_hook::consts::SIGINT;

use super::complete::{self, Completion};
use super::entries;
use super::shell::Shell;
use crate::cli::outcome::show;
use crate::cli::style::{BOLD, CYAN, DIM, GREEN, PLAIN, RED, YELLOW};
use crate::cli::{Outcome, Status};

const HISTORY_ENTRIES: usize = 1000;

/// Every key press colours the whole entry anew, so a longer one stays plain.
const MAX_COLOURED_BYTES: usize = 8192;

pub fn interact(shell: Shell) -> Outcome {
    let has_colour = AutoStream::choice(&std::io::stdout()) != ColorChoice::Never;
    let config = Config::builder()
        .max_history_size(HISTORY_ENTRIES)?
        .completion_type(CompletionType::List)
        .color_mode(if has_colour { ColorMode::Enabled } else { ColorMode::Disabled });
    let interrupt = Arc::clone(shell.session.interrupt());
    let shell = RefCell::new(shell);
    let mut editor = Editor::<EditorHelper<'_>, DefaultHistory>::with_config(config.build())?;
    // The first Ctrl-C asks the work to stop. One more ends a shell that is stuck, as on a pipe.
    signal_hook::flag::register_conditional_default(SIGINT, Arc::clone(&interrupt))?;
    signal_hook::flag::register(SIGINT, Arc::clone(&interrupt))?;
    let mut history = history_file();
    // There is none on the first run.
    history.iter().for_each(|file| _ = editor.load_history(file));

    show(&concat!(
        "Sidereal ",
        env!("CARGO_PKG_VERSION"),
        ". %help lists the commands; Tab completes."
    ));
    while !shell.borrow().is_done {
        let prompt = prompt(&shell.borrow());
        let vocabulary = shell.borrow().session.vocabulary();
        editor.set_helper(Some(EditorHelper { shell: &shell, vocabulary }));
        let text = match editor.readline(&prompt) {
            Ok(text) => text,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(error.into()),
        };
        editor.add_history_entry(text.trim_end())?;
        if let Some(Err(error)) = history.as_ref().map(|file| editor.append_history(file)) {
            show(&Diagnostic::warning(format_args!("the history will not be saved: {error}")));
            history = None;
        }
        for entry in entries::split(&text).0 {
            if !shell.borrow().is_done && !interrupt.load(Ordering::Relaxed) {
                shell.borrow_mut().take(&entry)?;
            }
        }
        interrupt.store(false, Ordering::Relaxed);
    }
    Ok(Status::Success)
}

fn history_file() -> Option<PathBuf> {
    let folder = dirs::data_dir()?.join("sidereal");
    // If this fails, so does the first save, which says why.
    _ = std::fs::create_dir_all(&folder);
    Some(folder.join("history"))
}

/// Such as `zeek_conn 12/4000> `.
fn prompt(shell: &Shell) -> String {
    let name = printable(shell.session.sensor().unwrap_or("sidereal"));
    match shell.session.current().and_then(|current| current.number) {
        Some((number, all)) => format!("{name} {number}/{all}> "),
        None => format!("{name}> "),
    }
}

struct EditorHelper<'s> {
    shell: &'s RefCell<Shell>,
    vocabulary: Vocabulary,
}

impl Helper for EditorHelper<'_> {}

impl Completer for EditorHelper<'_> {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<Completion> {
        Ok(complete::complete(&line[..cursor], &mut self.shell.borrow_mut()))
    }
}

/// A hint to read, which no key inserts.
struct ReadOnlyHint(String);

impl Hint for ReadOnlyHint {
    fn display(&self) -> &str {
        &self.0
    }

    fn completion(&self) -> Option<&str> {
        None
    }
}

impl Hinter for EditorHelper<'_> {
    type Hint = ReadOnlyHint;

    fn hint(&self, line: &str, cursor: usize, _: &Context<'_>) -> Option<ReadOnlyHint> {
        let before = Some(&line[..cursor]).filter(|before| before.len() <= MAX_COLOURED_BYTES)?;
        complete::hint(before, &self.vocabulary).map(ReadOnlyHint)
    }
}

impl Validator for EditorHelper<'_> {
    fn validate(&self, typed: &mut ValidationContext<'_>) -> rustyline::Result<ValidationResult> {
        let (_, goes_on) = entries::split(typed.input());
        Ok(if goes_on { ValidationResult::Incomplete } else { ValidationResult::Valid(None) })
    }
}

impl Highlighter for EditorHelper<'_> {
    fn highlight<'l>(&self, line: &'l str, _: usize) -> Cow<'l, str> {
        if line.len() > MAX_COLOURED_BYTES {
            return line.into();
        }
        let (head, code) = line.split_at(entries::code(line).unwrap_or(line.len()));
        let mut coloured =
            styled(if head.trim_start().starts_with('#') { DIM } else { BOLD }, head);
        let mut end = 0;
        for (lexeme, range) in lexemes(code) {
            coloured += &code[end..range.start];
            end = range.end;
            coloured += &styled(style_of(lexeme), &code[range]);
        }
        (coloured + &code[end..]).into()
    }

    fn highlight_prompt<'b, 's: 'b, 'p: 'b>(&'s self, prompt: &'p str, _: bool) -> Cow<'b, str> {
        styled(AnsiColor::Blue.on_default().bold(), prompt).into()
    }

    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        styled(DIM, hint).into()
    }

    fn highlight_char(&self, line: &str, _: usize, cause: CmdKind) -> bool {
        cause != CmdKind::MoveCursor && line.len() <= MAX_COLOURED_BYTES
    }
}

fn style_of(lexeme: Lexeme) -> Style {
    match lexeme {
        Lexeme::Keyword => AnsiColor::Magenta.on_default(),
        Lexeme::Function => CYAN,
        Lexeme::Name | Lexeme::Symbol => PLAIN,
        Lexeme::Text => GREEN,
        Lexeme::Unclosed => RED,
        Lexeme::Constant => YELLOW,
        Lexeme::Comment => DIM,
    }
}

/// The editor needs the same characters back, so nothing is escaped.
fn styled(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
}
