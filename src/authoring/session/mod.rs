//! The state behind a shell: variables, loaded events, a sensor, and blocks typed on top of it.

mod blocks;
mod compiler;
mod entry;
mod events;
mod log;
mod sensors;
mod slice;
mod survey;
mod variables;
mod vocabulary;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use blocks::{Block, Kind};
use compiler::SessionCompiler;
pub use entry::Continuation;
pub use events::{Current, Matches};
use log::Log;
pub use sensors::Trial;
pub use survey::{FieldUse, Fields, Top};
pub use variables::Variable;
pub use vocabulary::Vocabulary;

use crate::compile::Config;
use crate::diagnostic::{Diagnostic, Diagnostics, Source};
use crate::model::SensorModel;
use crate::syntax::ast::Expr;
use crate::syntax::parse_expression;
use crate::value::OwnedValue;

type Result<T, E = Diagnostics> = std::result::Result<T, E>;

/// Takes expressions and pieces of rule files one at a time, and tries them on events. An entry
/// that fails changes nothing. No rule file is read until one is needed.
///
/// ```
/// use sidereal::authoring::{Reply, Session};
///
/// let mut session = Session::new(sidereal::Config::default());
/// session.set_event(r#"{"port": 443}"#)?;
/// session.enter("web := [80, 443]")?;
/// assert!(matches!(session.enter("port in web")?, Reply::Value(it) if it.get().is_true()));
/// # Ok::<(), sidereal::Diagnostics>(())
/// ```
pub struct Session {
    compiler: SessionCompiler,
    interrupt: Interrupt,

    /// The sensors of the rule files, once they have been read.
    sensors: Option<Vec<SensorModel>>,
    chosen: Option<String>,
    blocks: Vec<Block>,
    blocks_typed: usize,
    /// The chosen sensor, or an empty one, with the blocks.
    model: SensorModel,

    log: Log,
    position: usize,
    /// An event that was typed in. It is the current one until the position moves.
    typed: Option<Log>,
    last_search: Option<String>,
}

/// What came of an entry.
#[derive(Clone, Debug)]
pub enum Reply {
    /// The value of an expression or an assignment.
    Value(OwnedValue),
    /// What a line or a block of a rule file did.
    Trial(Box<Trial>),
}

#[derive(Default)]
struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    #[inline]
    fn check(&self) -> Result<(), Diagnostic> {
        if self.0.load(Ordering::Relaxed) { Err(Diagnostic::error("interrupted")) } else { Ok(()) }
    }
}

impl Session {
    /// Starts with no sensor, no variables and an empty event.
    pub fn new(config: Config) -> Self {
        Self {
            compiler: SessionCompiler::new(config),
            interrupt: Interrupt::default(),
            sensors: None,
            chosen: None,
            blocks: Vec::new(),
            blocks_typed: 0,
            model: sensors::empty(),
            log: Log::default(),
            position: 0,
            typed: None,
            last_search: None,
        }
    }

    /// While this is set, work on the loaded events ends early with an error.
    pub fn interrupt(&self) -> &Arc<AtomicBool> {
        &self.interrupt.0
    }

    /// The warnings since they were last taken.
    pub fn take_warnings(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.compiler.warnings)
    }

    /// Takes an expression, `name := expression`, or any lines and blocks of a rule file.
    pub fn enter(&mut self, text: &str) -> Result<Reply> {
        if entry::assignment(text).is_some() {
            return self.assign(text, false).map(Reply::Value);
        }
        match parse(text) {
            Err(_) if entry::starts_item(text) => Ok(Reply::Trial(Box::new(self.add_block(text)?))),
            expression => self.evaluate(&expression?).map(Reply::Value),
        }
    }

    /// Takes `name := expression`, and marks the variable as a global.
    pub fn define_global(&mut self, text: &str) -> Result<OwnedValue> {
        self.assign(text, true)
    }

    /// Sets a variable.
    pub fn set_variable(&mut self, name: &str, value: OwnedValue) {
        let variable = Variable { value, expression: None, is_global: false };
        self.compiler.variables.0.insert(name.to_owned(), variable);
    }

    /// The variables, oldest first.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &Variable)> {
        self.compiler.variables.0.iter().map(|(name, variable)| (&**name, variable))
    }

    /// The lines and blocks of a rule file that have been typed and still stand.
    pub fn blocks(&self) -> impl Iterator<Item = &str> {
        self.blocks.iter().map(|block| block.source.text())
    }

    /// Removes the variable of this name, or else each entry that declared it.
    pub fn undefine(&mut self, name: &str) -> Result<()> {
        if self.compiler.variables.0.shift_remove(name).is_some() {
            return Ok(());
        }
        let rest: Vec<_> = self.blocks.iter().filter(|it| !it.has_name(name)).cloned().collect();
        if rest.len() == self.blocks.len() {
            let problem = Diagnostic::error(format_args!("nothing typed here is named `{name}`"));
            return Err(problem.did_you_mean(name, self.variables().map(|(name, _)| name)).into());
        }
        self.model = self.assemble(self.chosen.as_deref(), &rest)?;
        self.blocks = rest;
        Ok(())
    }

    fn assign(&mut self, text: &str, is_global: bool) -> Result<OwnedValue> {
        let (name, start) = entry::assignment(text)
            .ok_or_else(|| Diagnostic::error("expected `name := expression`"))?;
        let expression = text[start..].trim();
        let value = self.evaluate(&parse(expression)?)?;
        let variable =
            Variable { value: value.clone(), expression: Some(expression.to_owned()), is_global };
        self.compiler.variables.0.insert(name.to_owned(), variable);
        Ok(value)
    }

    fn evaluate(&mut self, expression: &Expr) -> Result<OwnedValue> {
        let event = self.current().map_or_else(|| b"{}".to_vec(), |current| current.json.to_vec());
        self.compiler.with_query(&self.model, expression, |mut query| {
            query.ask(&event).map_err(Diagnostic::error)
        })
    }

    fn add_block(&mut self, text: &str) -> Result<Trial> {
        let block = Block::parse(Source::new(format!("block {}", self.blocks_typed + 1), text))?;
        let mut blocks = self.blocks.clone();
        block.clone().join(&mut blocks);
        let model = self.assemble(self.chosen.as_deref(), &blocks)?;
        let trial = self.try_block(&block, &model)?;
        // A variable would hide the new meaning of its name.
        for name in [Kind::Definition, Kind::Statement].into_iter().flat_map(|it| block.names(it)) {
            self.compiler.variables.0.shift_remove(name);
        }
        self.model = model;
        self.blocks = blocks;
        self.blocks_typed += 1;
        Ok(trial)
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("sensor", &self.chosen).finish_non_exhaustive()
    }
}

fn parse(text: &str) -> Result<Expr> {
    parse_expression(&Source::new("input", text))
}
