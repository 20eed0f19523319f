//! Taking one entry, and showing what came of it.

use std::error::Error;
use std::io;
use std::path::PathBuf;

use sidereal::authoring::{Lexeme, Reply, Session, counted, lexemes};
use sidereal::{Config, Diagnostic, Settings, Value};

use super::{commands, manual, reports};
use crate::cli::options::InputOptions;
use crate::cli::outcome::{show, show_error};
use crate::cli::style;

pub type Done = Result<(), Box<dyn Error + Send + Sync>>;

pub struct Shell {
    pub session: Session,
    pub settings: Settings,
    pub reading: InputOptions,
    pub is_interactive: bool,
    pub has_failed: bool,
    pub is_done: bool,
}

impl Shell {
    pub fn new(config: Config, is_interactive: bool) -> Self {
        let settings = config.settings.clone();
        let session = Session::new(config);
        Self {
            session,
            settings,
            reading: InputOptions::default(),
            is_interactive,
            has_failed: false,
            is_done: false,
        }
    }

    /// Only a failure to print ends the shell.
    pub fn take(&mut self, entry: &str) -> io::Result<()> {
        let done = self.execute(entry.trim());
        self.session.take_warnings().iter().for_each(|warning| show(warning));
        match done.map_err(|error| error.downcast::<io::Error>()) {
            Ok(()) => {}
            Err(Ok(error)) => return Err(*error),
            Err(Err(error)) => {
                self.has_failed = true;
                show_error(&*error);
            }
        }
        Ok(())
    }

    fn execute(&mut self, entry: &str) -> Done {
        let is_comment = || lexemes(entry).iter().all(|(lexeme, _)| *lexeme == Lexeme::Comment);
        if let Some((name, argument)) = commands::split(entry) {
            return commands::run(self, name, argument.trim());
        } else if let Some(name) = entry.strip_prefix('?') {
            return manual::describe(self, name.trim());
        }
        match entry {
            "quit" | "exit" => self.is_done = true,
            "help" => commands::run(self, "help", "")?,
            _ if entry.starts_with('#')
                || (entry.is_empty() || entry.starts_with('/')) && is_comment() => {}
            _ => match self.session.enter(entry)? {
                Reply::Value(value) => self.print_value(value.get())?,
                Reply::Trial(trial) => {
                    self.has_failed |= trial.tests.iter().any(|test| !test.failures.is_empty());
                    style::print(|out| reports::trial(out, &trial))?;
                }
            },
        }
        Ok(())
    }

    /// On a terminal a long value takes many lines; for a script it is always one.
    pub fn print_value(&self, value: Value<'_>) -> io::Result<()> {
        style::print(|out| reports::value(out, value, self.is_interactive))
    }

    pub fn load(&mut self, paths: &[PathBuf]) -> Done {
        if paths.iter().any(|path| path == "-") {
            return Err("the shell reads its entries from standard input; name a file".into());
        }
        let unread = self.session.load(self.reading.open(paths, &self.settings)?)?;
        unread.problems().for_each(|problem| show(&Diagnostic::warning(problem)));
        self.has_failed |= !unread.is_empty();
        let (_, all) = self.session.current().and_then(|it| it.number).unwrap_or_default();
        show(&format_args!("loaded {}", counted(all as u64, "event")));
        Ok(())
    }
}
