//! Writing one value in its style.

use std::fmt::{self, Display, Write};

use jiff::Timestamp;

use super::decimal::Decimal;
use super::template::{Conversion, Style};
use crate::functions::string::{offset, uppercase};
use crate::value::{Arena, Error, Result, TextBuffer, Value};

const DEFAULT_PRECISION: usize = 6;

impl Style {
    pub fn write<'a>(
        &self,
        value: Value<'a>,
        out: &mut TextBuffer,
        arena: &'a Arena,
    ) -> Result<()> {
        let whole = || value.as_int().ok_or_else(|| Error::expected("a whole number", value));
        let text = match self.conversion {
            Conversion::Boolean if matches!(value, Value::Null | Value::Bool(false)) => "false",
            Conversion::Boolean => "true",
            _ if value.is_null() => "null",
            Conversion::Text => value.to_text(arena)?,
            Conversion::Character => arena.display(character(value)?)?,
            Conversion::EpochMilliseconds => Value::Int(whole()?).to_text(arena)?,
            Conversion::Time(layout) => time(whole()?, layout, arena)?,
            Conversion::Decimal | Conversion::Octal | Conversion::Hexadecimal => {
                return self.integer(whole()?, out);
            }
            Conversion::Fixed | Conversion::Scientific | Conversion::General => {
                return self.float(value, out, arena);
            }
        };
        let cuts = matches!(self.conversion, Conversion::Text | Conversion::Boolean);
        let most = self.precision.filter(|_| cuts);
        self.text(most.map_or(text, |most| &text[..offset(text, most as i64)]), out, arena)
    }

    fn text(&self, text: &str, out: &mut TextBuffer, arena: &Arena) -> Result<()> {
        let text = if self.capitals { uppercase(text, arena)? } else { text };
        self.pad(("", ""), text, false, out)
    }

    fn integer(&self, number: i64, out: &mut TextBuffer) -> Result<()> {
        let base = |mark| (if self.flags.has("#") { mark } else { "" }, "");
        match (self.conversion, self.capitals) {
            (Conversion::Decimal, _) => {
                let digits = Decimal::of_int(number).fixed(0, self.flags.has(","), false);
                self.number(self.sign(number < 0), digits, out)
            }
            (Conversion::Octal, _) => self.number(base("0"), format_args!("{number:o}"), out),
            (_, false) => self.number(base("0x"), format_args!("{number:x}"), out),
            (_, true) => self.number(base("0X"), format_args!("{number:X}"), out),
        }
    }

    fn float(&self, value: Value<'_>, out: &mut TextBuffer, arena: &Arena) -> Result<()> {
        let (sign, size) = match value.as_number() {
            Some(Value::Int(number)) => (self.sign(number < 0), Decimal::of_int(number)),
            Some(Value::Float(number)) if number.is_nan() => return self.text("NaN", out, arena),
            Some(Value::Float(number)) if number.is_infinite() => {
                let word = if self.capitals { "INFINITY" } else { "Infinity" };
                return self.pad(self.sign(number < 0.0), word, false, out);
            }
            Some(Value::Float(number)) => {
                (self.sign(number.is_sign_negative()), Decimal::of_finite(number))
            }
            _ => return Err(Error::expected("a number", value)),
        };
        let mut places = self.precision.unwrap_or(DEFAULT_PRECISION);
        let mut fixed = self.conversion == Conversion::Fixed;
        if self.conversion == Conversion::General {
            let significant = places.max(1) as i64;
            let exponent = size.round(significant).exponent();
            fixed = (-4..significant).contains(&exponent);
            places = (significant - 1 - if fixed { exponent } else { 0 }) as usize;
        }
        let always_point = self.flags.has("#");
        if fixed {
            self.number(sign, size.fixed(places, self.flags.has(","), always_point), out)
        } else {
            let marker = if self.capitals { 'E' } else { 'e' };
            self.number(sign, size.scientific(places, marker, always_point), out)
        }
    }

    /// What goes before and after the digits.
    fn sign(&self, negative: bool) -> (&'static str, &'static str) {
        match negative {
            true if self.flags.has("(") => ("(", ")"),
            true => ("-", ""),
            false if self.flags.has("+") => ("+", ""),
            false if self.flags.has(" ") => (" ", ""),
            false => ("", ""),
        }
    }

    fn number(
        &self,
        around: (&str, &str),
        digits: impl Display,
        out: &mut TextBuffer,
    ) -> Result<()> {
        self.pad(around, digits, self.flags.has("0"), out)
    }

    fn pad(
        &self,
        (before, after): (&str, &str),
        body: impl Display,
        with_zeros: bool,
        out: &mut TextBuffer,
    ) -> Result<()> {
        let mut missing = Missing(self.width);
        if self.width > 0 {
            // This stops early, with an error, once the width is used up.
            let _ = write!(missing, "{before}{body}{after}");
        }
        let (left, zeros, right) = match missing.0 {
            count if with_zeros => (0, count, 0),
            count if self.flags.has("-") => (0, 0, count),
            count => (count, 0, 0),
        };
        out.repeat(' ', left)?;
        out.push(before)?;
        out.repeat('0', zeros)?;
        out.display(body)?;
        out.push(after)?;
        out.repeat(' ', right)
    }
}

/// Counts down the characters that a width still lacks.
struct Missing(usize);

impl Write for Missing {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 = self.0.saturating_sub(text.chars().count());
        if self.0 == 0 { Err(fmt::Error) } else { Ok(()) }
    }
}

fn character(value: Value<'_>) -> Result<char> {
    let code = value.as_int().and_then(|code| u32::try_from(code).ok());
    code.and_then(char::from_u32).ok_or_else(|| Error::expected("a character's code", value))
}

fn time<'a>(milliseconds: i64, layout: &str, arena: &'a Arena) -> Result<&'a str> {
    let time = Timestamp::from_millisecond(milliseconds).map_err(Error::new)?;
    arena.display(time.strftime(layout))
}
