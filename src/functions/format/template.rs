//! Reading a template.

use crate::eval::Prepare;
use crate::value::{Error, MAX_BYTES, Result, Value, fail};

/// A template can come from an event, and its pieces take more room than their text.
const MAX_SPECIFIERS: usize = 10_000;

const FLAGS: &str = "-#+ 0,(<";

pub(super) struct Template {
    pub pieces: Vec<Piece>,
    pub values_needed: usize,
}

pub(super) enum Piece {
    Text(String),
    /// A bare `%s`, and the position of its value.
    Plain(usize),
    Styled(usize, Style),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Conversion {
    Text,
    Boolean,
    Character,
    Decimal,
    Octal,
    Hexadecimal,
    Fixed,
    Scientific,
    General,
    /// With its layout for `strftime`.
    Time(&'static str),
    EpochMilliseconds,
}

/// How one value is written.
pub(super) struct Style {
    pub conversion: Conversion,
    pub capitals: bool,
    pub flags: Flags,
    pub width: usize,
    pub precision: Option<usize>,
}

/// A subset of [`FLAGS`].
#[derive(Clone, Copy)]
pub(super) struct Flags(u8);

impl Flags {
    #[inline]
    fn of(flags: &str) -> Self {
        let bit = |flag| FLAGS.bytes().position(|known| known == flag).map_or(0, |at| 1 << at);
        Self(flags.bytes().fold(0, |bits, flag| bits | bit(flag)))
    }

    /// Tells whether all of `flags` are set.
    #[inline]
    pub fn has(self, flags: &str) -> bool {
        let wanted = Self::of(flags).0;
        self.0 & wanted == wanted
    }
}

impl Prepare for Template {
    fn prepare(arguments: &[Value<'_>]) -> Result<Self> {
        let source =
            arguments[0].scalar_text().ok_or_else(|| Error::expected("text", arguments[0]))?;
        let mut template = Self { pieces: Vec::new(), values_needed: 0 };
        let mut rest = &*source;
        let mut in_order = 0..;
        let mut last = None;
        for _ in 0..=MAX_SPECIFIERS {
            let Some((text, after)) = rest.split_once('%') else {
                template.push_text(rest);
                return Ok(template);
            };
            template.push_text(text);
            rest = after;
            let specifier = Specifier::read(&mut rest);
            let shown = after[..after.len() - rest.len()].chars().take(40);
            let invalid =
                |why| Error::new(format_args!("`%{}` {why}", String::from_iter(shown.clone())));
            let specifier = specifier.map_err(invalid)?;
            if let Some(text) = specifier.constant().map_err(invalid)? {
                template.push_text(&text);
                continue;
            }
            let style = specifier.style().map_err(invalid)?;
            let position = if style.flags.has("<") {
                last
            } else {
                specifier.position.or_else(|| in_order.next())
            };
            last = position;
            template.push_value(position.ok_or_else(|| invalid("follows no value"))?, style);
        }
        fail!("the template has more than the limit of {MAX_SPECIFIERS} specifiers")
    }
}

impl Template {
    fn push_text(&mut self, text: &str) {
        match self.pieces.last_mut() {
            Some(Piece::Text(before)) => before.push_str(text),
            _ if text.is_empty() => {}
            _ => self.pieces.push(Piece::Text(text.to_owned())),
        }
    }

    fn push_value(&mut self, position: usize, style: Style) {
        self.values_needed = self.values_needed.max(position + 1);
        self.pieces.push(match style {
            Style {
                conversion: Conversion::Text,
                capitals: false,
                width: 0,
                precision: None,
                ..
            } => Piece::Plain(position),
            _ => Piece::Styled(position, style),
        });
    }
}

/// What follows a `%`, not yet checked for sense.
struct Specifier<'s> {
    position: Option<usize>,
    flags: &'s str,
    width: Option<usize>,
    precision: Option<usize>,
    letter: char,
    /// The letter after a `t`.
    time_part: Option<char>,
}

type Reason = &'static str;

impl<'s> Specifier<'s> {
    fn read(rest: &mut &'s str) -> Result<Self, Reason> {
        let mut position = None;
        if rest.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with('$') {
            let number = take_number(rest)?.and_then(|number| number.checked_sub(1));
            *rest = &rest[1..];
            position = Some(number.ok_or("has no such position: they count from 1")?);
        }
        let flags = take_while(rest, |flag| FLAGS.contains(flag));
        let width = take_number(rest)?;
        let mut precision = None;
        if let Some(after) = rest.strip_prefix('.') {
            *rest = after;
            precision = Some(take_number(rest)?.ok_or("lacks its precision")?);
        }
        let mut letters = rest.chars();
        let letter = letters.next().ok_or("is incomplete; a per cent sign is written `%%`")?;
        let time_part = matches!(letter, 't' | 'T').then(|| letters.next()).flatten();
        *rest = letters.as_str();
        Ok(Self { position, flags, width, precision, letter, time_part })
    }

    /// The text of a specifier that takes no value.
    fn constant(&self) -> Result<Option<String>, Reason> {
        Ok(Some(match (self.letter, self.flags, self.width.unwrap_or(0), self.precision) {
            ('n', "", 0, None) => "\n".to_owned(),
            ('%', "", width @ ..=255, None) => format!("{:>width$}", '%'),
            ('%', "-", width @ 1..=255, None) => format!("{:<width$}", '%'),
            ('n' | '%', ..) => return Err("takes no such flags, width or precision"),
            _ => return Ok(None),
        }))
    }

    fn style(&self) -> Result<Style, Reason> {
        use Conversion::*;
        let (conversion, allowed) = match self.letter {
            's' | 'S' => (Text, "-<"),
            'b' | 'B' => (Boolean, "-<"),
            'c' | 'C' => (Character, "-<"),
            'd' => (Decimal, "-<0+ ,("),
            'o' => (Octal, "-<0#"),
            'x' | 'X' => (Hexadecimal, "-<0#"),
            'f' => (Fixed, FLAGS),
            'e' | 'E' => (Scientific, "-<0+ (#"),
            'g' | 'G' => (General, "-<0+ ,("),
            't' | 'T' => (self.time_part.and_then(time).ok_or("is no part of a time")?, "-<"),
            _ => return Err("is not a known conversion; a per cent sign is written `%%`"),
        };
        let flags = Flags::of(self.flags);
        if !Flags::of(allowed).has(self.flags) {
            return Err("has a flag that its conversion does not take");
        }
        if flags.0.count_ones() as usize != self.flags.len() || flags.has("-0") || flags.has("+ ") {
            return Err("has flags that clash");
        }
        if self.width.is_none() && (flags.has("-") || flags.has("0")) {
            return Err("needs a width");
        }
        let precision = self.precision;
        if precision.is_some()
            && !matches!(conversion, Text | Boolean | Fixed | Scientific | General)
        {
            return Err("takes no precision");
        }
        let capitals = self.letter.is_ascii_uppercase();
        let width = self.width.unwrap_or(0);
        Ok(Style { conversion, capitals, flags, width, precision })
    }
}

fn take_while<'s>(rest: &mut &'s str, wanted: impl Fn(char) -> bool) -> &'s str {
    let taken;
    (taken, *rest) = rest.split_at(rest.find(|next| !wanted(next)).unwrap_or(rest.len()));
    taken
}

fn take_number(rest: &mut &str) -> Result<Option<usize>, Reason> {
    match take_while(rest, |digit| digit.is_ascii_digit()) {
        "" => Ok(None),
        digits => match digits.parse() {
            Ok(number @ ..=MAX_BYTES) => Ok(Some(number)),
            _ => Err("is larger than the limit of 16 MiB"),
        },
    }
}

fn time(part: char) -> Option<Conversion> {
    Some(Conversion::Time(match part {
        'H' => "%H",
        'I' => "%I",
        'k' => "%-H",
        'l' => "%-I",
        'M' => "%M",
        'S' => "%S",
        'L' => "%3f",
        'N' => "%9f",
        'p' => "%P",
        'z' => "+0000",
        'Z' => "UTC",
        's' => "%s",
        'Q' => return Some(Conversion::EpochMilliseconds),
        'B' => "%B",
        'b' | 'h' => "%b",
        'A' => "%A",
        'a' => "%a",
        'C' => "%02C",
        'Y' => "%Y",
        'y' => "%y",
        'j' => "%j",
        'm' => "%m",
        'd' => "%d",
        'e' => "%-d",
        'R' => "%H:%M",
        'T' => "%H:%M:%S",
        'r' => "%I:%M:%S %p",
        'D' => "%m/%d/%y",
        'F' => "%Y-%m-%d",
        'c' => "%a %b %d %H:%M:%S UTC %Y",
        _ => return None,
    }))
}
