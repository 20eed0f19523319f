//! Compiling a part of a Sigma rule alone, so that a mistake in it stops no other rule.

use super::{Compiled, Config, Scope};
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::eval::{CompileOptions, Compiler, Layout};
use crate::load::LoadedRules;
use crate::load::sigma::Trial;
use crate::model::SensorModel;
use crate::syntax::ast::Expr;
use crate::value::OwnedValue;

impl Trial for Config {
    fn evaluate(&self, constant: &Expr, sensor: &SensorModel) -> Result<OwnedValue, Diagnostic> {
        let mut build = self.build(CompileOptions::default());
        let mut layout = Layout::default();
        let mut compiler = Compiler::new(&mut build, &mut layout, &sensor.definitions, &[]);
        let value = compiler.compile(constant, &mut Scope::default());
        match build.problems.0.into_iter().next() {
            Some(problem) => Err(problem),
            None => (value.as_constant().map(OwnedValue::new))
                .ok_or_else(|| Code::FailedConstant.error("this has no value").at(&constant.span)),
        }
    }

    fn compile(&self, sensor: SensorModel) -> Result<(), Diagnostics> {
        let loaded = LoadedRules { sensors: vec![sensor], ..LoadedRules::default() };
        let config = Self { sensor: None, ..self.clone() };
        Compiled::new(&loaded, &config, CompileOptions::default()).map(drop)
    }
}
