//! `+`, `-`, `*`, `/` and `%`.

use crate::eval::{Frame, Node, Term};
use crate::syntax::ast::Operator;
use crate::value::{Error, Result, Value, fail};

impl Term {
    pub fn arithmetic(first: Term, rest: Vec<(Operator, Term)>) -> Self {
        match <[_; 1]>::try_from(rest) {
            Ok([(operator, second)]) => Self::node(Operation(first, operator, second)),
            Err(rest) => Self::node(Chain { first, rest }),
        }
    }

    /// Multiplying keeps the sign of a float's zero, which subtracting from 0 would lose.
    pub fn negate(inner: Term) -> Self {
        Self::arithmetic(inner, vec![(Operator::Multiply, Self::constant(-1))])
    }
}

struct Operation(Term, Operator, Term);

impl Node for Operation {
    #[inline(always)]
    fn eval<'a>(&'a self, frame: &'a Frame<'a>) -> Result<Value<'a>> {
        apply(self.0.eval(frame)?, self.1, self.2.eval(frame)?)
    }
}

/// Flat, so that a long sum needs no deep stack.
struct Chain {
    first: Term,
    rest: Vec<(Operator, Term)>,
}

impl Node for Chain {
    fn eval<'a>(&'a self, frame: &'a Frame<'a>) -> Result<Value<'a>> {
        self.rest.iter().try_fold(self.first.eval(frame)?, |result, (operator, operand)| {
            apply(result, *operator, operand.eval(frame)?)
        })
    }
}

#[inline(always)]
fn apply(a: Value<'_>, operator: Operator, b: Value<'_>) -> Result<Value<'static>> {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => on_integers(a, operator, b).map(Value::Int),
        (a, b) => on_anything(a, operator, b),
    }
}

#[inline(always)]
fn on_integers(a: i64, operator: Operator, b: i64) -> Result<i64> {
    let result = match operator {
        Operator::Add => a.checked_add(b),
        Operator::Subtract => a.checked_sub(b),
        Operator::Multiply => a.checked_mul(b),
        Operator::Divide | Operator::Remainder if b == 0 => fail!("division by zero"),
        Operator::Divide => a.checked_div(b),
        Operator::Remainder => Some(a.wrapping_rem(b)),
    };
    result.ok_or_else(|| Error::new("the result overflows a 64-bit integer"))
}

#[inline(never)]
fn on_anything(a: Value<'_>, operator: Operator, b: Value<'_>) -> Result<Value<'static>> {
    let float = |number: Value<'_>| number.as_float().unwrap_or_default();
    let (a, b) = match (operand(a, operator)?, operand(b, operator)?) {
        (Value::Int(a), Value::Int(b)) => return on_integers(a, operator, b).map(Value::Int),
        (a, b) => (float(a), float(b)),
    };
    Ok(Value::Float(match operator {
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a * b,
        Operator::Divide => a / b,
        Operator::Remainder => a % b,
    }))
}

fn operand(value: Value<'_>, operator: Operator) -> Result<Value<'static>> {
    match (value.as_number(), value) {
        (Some(number), _) => Ok(number),
        (None, Value::Null) => Ok(Value::Int(0)),
        (None, Value::Text(_)) if operator == Operator::Add => {
            fail!("cannot add {}; to join text, use FORMAT('%s%s', a, b)", value.brief())
        }
        (None, _) => Err(Error::expected("a number", value)),
    }
}
