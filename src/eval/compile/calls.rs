//! Compiling calls of functions and of definitions.

use std::collections::HashSet;

use super::names::Local;
use super::{Compiler, Names, Reach};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::eval::function::Argument;
use crate::eval::layout::{Identity, Origin};
use crate::eval::param::LambdaPlan;
use crate::eval::{CallSite, Effect, Function, Term};
use crate::syntax::ast::{self, ExprKind, Name};
use crate::syntax::items::Definition;

enum Callee<'c> {
    Definition(&'c Definition, &'c [Name]),
    Function(Function),
}

impl<'c> Compiler<'c> {
    /// Checks every definition, whether or not anything uses it. A `def` is compiled only where
    /// it is called, so that one which nothing calls loads no table or database.
    pub fn check_definitions(&mut self) {
        let mut definitions: Vec<_> = self.definitions.iter().collect();
        definitions.sort_by_key(|definition| &definition.name.text);
        let mut checked = HashSet::new();
        for definition in definitions {
            if definition.parameters.is_none() {
                self.constant(definition);
            } else {
                self.check_calls(definition, &mut checked);
            }
        }
    }

    fn check_calls(&mut self, definition: &'c Definition, checked: &mut HashSet<&'c str>) {
        let name = &*definition.name.text;
        if self.recurses(definition)
            || self.expanding.len() > super::MAX_DEPTH
            || !checked.insert(name)
        {
            return;
        }
        self.expanding.push(definition);
        let mut pending = vec![&definition.body];
        while let Some(tree) = pending.pop() {
            if let ExprKind::Call { function, arguments } = &tree.kind {
                match self.callee(function, arguments.len(), &tree.span) {
                    Ok(Callee::Definition(callee, _)) => self.check_calls(callee, checked),
                    Ok(Callee::Function(_)) => {}
                    Err(problem) => self.build.problems.0.push(problem),
                }
            }
            pending.extend(tree.children());
        }
        self.expanding.pop();
    }

    pub(super) fn call(
        &mut self,
        name: &Name,
        arguments: &[ast::Expr],
        span: &Span,
        names: &mut dyn Names,
    ) -> Term {
        match self.callee(name, arguments.len(), span) {
            Ok(Callee::Definition(definition, parameters)) => {
                self.inline(definition, parameters, arguments, names)
            }
            Ok(Callee::Function(function)) => self.call_function(&function, arguments, span, names),
            Err(problem) => {
                for argument in arguments {
                    self.argument(argument, names);
                }
                self.report(problem)
            }
        }
    }

    fn callee(&self, name: &Name, arguments: usize, span: &Span) -> Result<Callee<'c>, Diagnostic> {
        let library = &self.build.library;
        let miscounted = |signature: String| {
            let plural = if arguments == 1 { "" } else { "s" };
            let problem = Code::InvalidArgument
                .error(format_args!("`{}` cannot take {arguments} argument{plural}", name.text));
            Err(problem.at(span).help(format_args!("call it as {signature}")))
        };
        if let Some((definition, parameters)) = self.definitions.function(&name.text) {
            if parameters.len() != arguments {
                let names: Vec<_> = parameters.iter().map(|parameter| &*parameter.text).collect();
                return miscounted(format!("{}({})", name.text, names.join(", ")));
            }
            Ok(Callee::Definition(definition, parameters))
        } else if let Some(function) = library.functions.get(&*name.text) {
            if !function.accepts(arguments) {
                return miscounted(function.signature());
            }
            Ok(Callee::Function(function.clone()))
        } else if let Some(reason) = library.refused.get(&*name.text) {
            Err(Code::RefusedFunction
                .error(format_args!("`{}` is not available: {reason}", name.text))
                .at(&name.span))
        } else {
            let known = library.functions.keys().copied().chain(self.definitions.names());
            let problem =
                Code::UnknownFunction.error(format_args!("unknown function `{}`", name.text));
            Err(problem.at(&name.span).did_you_mean(&name.text, known))
        }
    }

    fn call_function(
        &mut self,
        function: &Function,
        trees: &[ast::Expr],
        span: &Span,
        names: &mut dyn Names,
    ) -> Term {
        let arguments: Vec<_> =
            trees.iter().map(|tree| (self.argument(tree, names), tree.span.clone())).collect();
        let shared = match &arguments[..] {
            [(Argument::Value(only), _)] if self.shares_calls => self.layout.stable(only),
            _ => None,
        };
        let fields = std::array::from_fn(|position| match arguments.get(position)? {
            (Argument::Value(Term::Slot(slot)), _) => self.layout.field_in(*slot),
            _ => None,
        });
        let mut site = CallSite {
            fields,
            span,
            needs: &mut self.build.needs,
            tables: self.tables,
            arguments: arguments.into(),
        };
        match (function.plan(&mut site), function.effect, shared) {
            (Err(problem), ..) => self.report(problem),
            (Ok(call), Effect::Reads, _) => {
                self.reach = Reach::Event;
                call
            }
            (Ok(call), Effect::Pure, Some(slot)) => Term::Slot(
                self.layout.share(Identity::Call(function.name, slot), Origin::Derived(call)),
            ),
            (Ok(call), Effect::Pure, None) => call,
        }
    }

    fn argument(&mut self, tree: &ast::Expr, names: &mut dyn Names) -> Argument {
        let ExprKind::Lambda { parameters, body } = &tree.kind else {
            return Argument::Value(self.compile(tree, names));
        };
        let outer = self.locals.len();
        let parameters =
            parameters.iter().map(|parameter| self.push_local(&parameter.text)).collect();
        self.lambda_depth += 1;
        let body = self.compile(body, names);
        self.lambda_depth -= 1;
        self.locals.truncate(outer);
        Argument::Lambda(LambdaPlan { parameters, body })
    }

    /// Writes a `def` out in place, so that constant arguments are still prepared at load and the
    /// rule index sees through it.
    fn inline(
        &mut self,
        definition: &'c Definition,
        parameters: &[Name],
        arguments: &[ast::Expr],
        names: &mut dyn Names,
    ) -> Term {
        let first = self.locals.len();
        let mut bindings = Vec::new();
        for argument in arguments {
            let value = self.compile(argument, names);
            if let Term::Node(_) = value {
                bindings.push((self.push_local(""), value));
            } else {
                let reach =
                    if value.as_constant().is_some() { Reach::Nothing } else { Reach::Event };
                let value = self.layout.once(value);
                self.locals.push(Local { name: String::new(), value, reach });
            }
        }
        for (local, parameter) in self.locals[first..].iter_mut().zip(parameters) {
            local.name.clone_from(&parameter.text);
        }
        let body = self.expand(definition, first, names);
        self.locals.truncate(first);
        Term::with(bindings, body)
    }
}
