//! The values of names, numbers, durations and quoted text.

use std::time::Duration;

use super::ast::{ExprKind, Name};
use super::excerpt::range_of;
use super::{Excerpt, Pair, Parsed, Production};
use crate::diagnostic::{Code, Diagnostic, Span};

const DAY: u64 = 86_400;
/// Far below where the times of a window would overflow.
pub(crate) const MAX_WINDOW_DAYS: u64 = 3_650;
const MAX_NAME_BYTES: usize = 1_024;

/// Refuses a field's name that is too long. Each of its dotted prefixes is a field too, so its cost
/// grows with the square of its length.
pub(crate) fn check_length(name: &str, place: &Span) -> Parsed<()> {
    if name.len() <= MAX_NAME_BYTES {
        return Ok(());
    }
    let message = format!("this name is longer than the limit of {MAX_NAME_BYTES} bytes");
    Err(Code::Limit.error(message).at(place))
}

impl Excerpt<'_> {
    pub(super) fn name(&self, pair: &Pair) -> Name {
        Name { text: pair.as_str().trim_matches('`').to_owned(), span: self.span_of(pair) }
    }

    /// A name that may be bare, in backticks or in quotes.
    pub(super) fn label(&self, pair: &Pair) -> Parsed<Name> {
        if pair.as_rule() != Production::text {
            return Ok(self.name(pair));
        }
        let text = self.text(pair)?;
        let span = self.span_of(pair);
        if text.trim().is_empty() {
            return Err(Code::Syntax.error("a name cannot be blank").at(&span));
        }
        Ok(Name { text, span })
    }

    pub(super) fn duration(&self, pair: &Pair) -> Parsed<Duration> {
        let seconds =
            pair.as_str().split_inclusive(char::is_alphabetic).try_fold(0, |sum, part| {
                let (count, unit) = part.split_at(part.len() - 1);
                let unit = match unit {
                    "s" => 1,
                    "m" => 60,
                    "h" => 3_600,
                    "d" => DAY,
                    _ => 7 * DAY,
                };
                count.replace('_', "").parse::<u64>().ok()?.checked_mul(unit)?.checked_add(sum)
            });
        let seconds = seconds.filter(|seconds| (1..=MAX_WINDOW_DAYS * DAY).contains(seconds));
        seconds.map(Duration::from_secs).ok_or_else(|| {
            Code::Limit
                .error(format_args!("a length of time is from 1s to {MAX_WINDOW_DAYS}d"))
                .at(&self.span_of(pair))
        })
    }

    /// The sign is part of the number, since the lowest integer has no positive counterpart.
    pub(super) fn number(&self, pair: &Pair, negative: bool) -> Parsed<ExprKind> {
        let refuse = |message: &str, help: &str| {
            Code::Syntax.error(message).at(&self.span_of(pair)).help(help)
        };
        let mut spelling = pair.as_str().to_ascii_lowercase();
        spelling.retain(|c| c != '_');
        let whole = spelling.trim_end_matches('l');
        let magnitude = if let Some(hex) = whole.strip_prefix("0x") {
            i128::from_str_radix(hex, 16)
        } else if !whole.bytes().all(|byte| byte.is_ascii_digit()) {
            let value: f64 = spelling
                .trim_end_matches(['f', 'd'])
                .parse()
                .map_err(|_| refuse("only a whole number can end in `L`", "remove the `L`"))?;
            return Ok(ExprKind::Float(if negative { -value } else { value }));
        } else if whole.len() > 1 && whole.starts_with('0') {
            return Err(refuse(
                "a whole number cannot start with 0",
                "remove the 0, or put the digits in quotes to make them text",
            ));
        } else {
            whole.parse()
        };
        let signed = magnitude.ok().map(|value| if negative { -value } else { value });
        signed.and_then(|value| value.try_into().ok()).map(ExprKind::Int).ok_or_else(|| {
            refuse(
                "this number does not fit in 64 bits",
                "write it as a float, such as 1e19, or put it in quotes to make it text",
            )
        })
    }

    pub(super) fn text(&self, pair: &Pair) -> Parsed<String> {
        let quoted = pair.as_str();
        if let Some(raw) = quoted.strip_prefix('r') {
            return Ok(raw[1..raw.len() - 1].to_owned());
        }
        let mut rest = &quoted[1..quoted.len() - 1];
        let mut text = String::with_capacity(rest.len());
        while let Some((plain, escape)) = rest.split_once('\\') {
            let Some((character, length)) = unescape(escape) else {
                let start = range_of(pair).end - escape.len() - 2;
                return Err(self.bad_escape(start, quoted));
            };
            text.push_str(plain);
            text.push(character);
            rest = &escape[length..];
        }
        text.push_str(rest);
        Ok(text)
    }

    fn bad_escape(&self, start: usize, quoted: &str) -> Diagnostic {
        let escape: String = self.text[start..].chars().take(2).collect();
        let message = match escape.as_str() {
            "\\u" => "`\\u` needs the four hexadecimal digits of a character".to_owned(),
            _ => format!("`{escape}` is not an escape"),
        };
        let example = if quoted.len() <= 60 { quoted } else { "'...'" };
        Code::Syntax.error(message).at(&self.span(start..start + escape.len())).help(format_args!(
            "write r{example} to keep backslashes as they are, or double each backslash"
        ))
    }
}

/// The character that the text after a backslash stands for, and how many bytes spell it.
fn unescape(escape: &str) -> Option<(char, usize)> {
    match escape.chars().next()? {
        'n' => Some(('\n', 1)),
        'r' => Some(('\r', 1)),
        't' => Some(('\t', 1)),
        same @ ('\\' | '\'' | '"') => Some((same, 1)),
        'u' => {
            let unit = |text: &str| {
                let digits = text.get(..4).filter(|digits| !digits.starts_with('+'))?;
                u16::from_str_radix(digits, 16).ok()
            };
            let first = unit(&escape[1..])?;
            let second = escape[5..].strip_prefix("\\u").and_then(unit);
            let character = char::decode_utf16([first].into_iter().chain(second)).next()?.ok()?;
            Some((character, 6 * character.len_utf16() - 1))
        }
        _ => None,
    }
}
