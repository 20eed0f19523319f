//! The values of expressions that are the same for every event.

use crate::model::Resolver;

use crate::compile::Config;
use crate::eval::{self, CompileOptions, Compiler, Layout, Names, Slots};
use crate::model::SensorModel;
use crate::syntax::ast::Expr;
use crate::value::OwnedValue;

/// Asks the compiler what a sensor's expressions fold to.
pub(super) struct Constants<'c> {
    pub resolver: Resolver<'c>,
    compiler: Compiler<'c>,
}

impl Constants<'_> {
    pub fn of<T>(
        model: &SensorModel,
        config: &Config,
        lend: impl FnOnce(&mut Constants<'_>) -> T,
    ) -> T {
        let mut build = config.build(CompileOptions::default());
        let mut layout = Layout::default();
        let compiler = Compiler::new(&mut build, &mut layout, &model.definitions, &[]);
        lend(&mut Constants { resolver: Resolver::of(model), compiler })
    }

    /// The value, unless it depends on the event, the clock or a table, or fails.
    pub fn value(&mut self, expression: &Expr) -> Option<OwnedValue> {
        let reads = self.resolver.reads([expression]);
        if reads.whole_event || !reads.names.is_empty() {
            return None;
        }
        self.compiler.compile(expression, &mut NoEvent).as_constant().map(OwnedValue::new)
    }
}

struct NoEvent;

impl Names for NoEvent {
    fn assigns(&self, _: &str) -> bool {
        false
    }

    fn read(&mut self, _: &str, _: &mut Slots<'_>) -> eval::Term {
        eval::Term::null()
    }

    fn whole_event(&mut self, _: &mut Slots<'_>) -> eval::Term {
        eval::Term::null()
    }
}
