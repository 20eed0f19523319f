//! Functions that turn values into numbers, and that deal with missing ones.

use crate::diagnostic::Diagnostic;
use crate::eval::{Arity, CallSite, Frame, Param, Rest, Term, builtins};
use crate::value::{Error, Result, Value, fail};

builtins!(
    /// The value as a 64-bit integer, or null if it is not one. A float loses its fraction, true is
    /// 1, and text must be decimal digits with an optional sign.
    #[example("TO_INTEGER('8080')", "8080")]
    #[example("TO_INTEGER(-12.9)", "-12")]
    #[example("TO_INTEGER('12ms')", "null")]
    #[effect(Pure)]
    fn TO_INTEGER<'a>(value: Value<'a>) -> Option<i64> {
        match value {
            Value::Int(number) => Some(number),
            Value::Float(number) => Value::Float(number.trunc()).as_int(),
            Value::Bool(flag) => Some(flag.into()),
            Value::Text(text) => text.trim_ascii().parse().ok(),
            _ => None,
        }
    }

    /// The same as `TO_INTEGER`.
    #[example("TO_LONG('5368709120')", "5368709120")]
    #[effect(Pure)]
    fn TO_LONG<'a>(value: Value<'a>) -> Option<i64> {
        TO_INTEGER(value)
    }

    /// The value as a 64-bit float, or null if it is not a number. True is 1.
    #[example("TO_DOUBLE('1e-3')", "0.001")]
    #[example("TO_DOUBLE('1,5')", "null")]
    #[effect(Pure)]
    fn TO_DOUBLE<'a>(value: Value<'a>) -> Option<f64> {
        match value {
            Value::Bool(flag) => Some(flag.into()),
            Value::Text(text) => match text.trim_ascii() {
                "NaN" => Some(f64::NAN),
                "Infinity" | "+Infinity" => Some(f64::INFINITY),
                "-Infinity" => Some(f64::NEG_INFINITY),
                number => Value::Text(number).as_float(),
            },
            _ => value.as_float(),
        }
    }

    /// Like `TO_DOUBLE`, but rounded to the digits that a 32-bit float holds. Null if it is too
    /// large for one.
    #[example("TO_FLOAT(0.123456789012)", "0.12345679")]
    #[effect(Pure)]
    fn TO_FLOAT<'a>(value: Value<'a>) -> Option<f64> {
        let wide = TO_DOUBLE(value)?;
        let narrow = wide as f32;
        if !narrow.is_finite() {
            return (!wide.is_finite()).then_some(wide);
        }
        // Widening by way of the digits keeps 0.1 from turning into 0.10000000149011612.
        zmij::Buffer::new().format(narrow).parse().ok()
    }

    /// The first of the values that is not null. Those after it are not computed.
    #[example("COALESCE(null, 'unknown', 1 / 0)", r#""unknown""#)]
    #[effect(Pure)]
    fn COALESCE<'a>(values: FirstPresent<'a>) -> Value<'a> {
        values.0
    }

    /// The value, or an error if it is null.
    #[example("REQUIRED(0)", "0")]
    #[refused("REQUIRED(null)", "missing")]
    #[effect(Pure)]
    fn REQUIRED<'a>(value: Value<'a>) -> Result<Value<'a>> {
        if value.is_null() {
            fail!("the value is missing");
        }
        Ok(value)
    }
);

/// The first of the remaining arguments that is not null.
struct FirstPresent<'a>(Value<'a>);

impl<'a> Param<'a> for FirstPresent<'a> {
    const ARITY: Arity = Arity::AtLeast(1);
    type Plan = Vec<Term>;

    fn plan(site: &mut CallSite<'_>) -> Result<Vec<Term>, Diagnostic> {
        <Rest>::plan(site)
    }

    #[inline]
    fn fetch(plan: &'a Vec<Term>, frame: &'a Frame<'a>, _: &str) -> Result<Option<Self>> {
        for argument in plan {
            let value = argument.eval(frame)?;
            if !value.is_null() {
                return Ok(Some(Self(value)));
            }
        }
        Ok(None)
    }
}

/// The one of `choices` that a value names, whatever its case and its hyphens.
pub(super) fn named<T>(name: Value<'_>, choices: &'static [(&str, T)]) -> Result<&'static T> {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(|byte| *byte != b'-').map(|byte| byte.to_ascii_uppercase())
    }
    if let Value::Text(name) = name
        && let Some((_, choice)) =
            choices.iter().find(|(known, _)| letters(known).eq(letters(name)))
    {
        return Ok(choice);
    }
    let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
    Err(Error::expected(&format!("one of {}", names.join(", ")), name))
}
