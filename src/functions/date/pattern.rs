//! Java's `SimpleDateFormat` patterns, and writing an instant in one.

use jiff::Timestamp;
use jiff::tz::Offset;

use super::field::{Field, abbreviated};
use super::zone::{Local, Zone, ZoneName};
use crate::eval::Prepare;
use crate::value::{Error, Result, TextBuffer, Value, fail};

/// A part takes more memory than its letter, and an event can choose the pattern.
const MAX_PARTS: usize = 1024;

/// A date pattern, split into its parts.
pub(super) struct Pattern(pub Vec<Part>);

pub(super) enum Part {
    Literal(String),
    Number {
        field: Field,
        width: usize,
    },
    Name {
        field: Field,
        full: bool,
    },
    ZoneName {
        full: bool,
    },
    /// `Z`
    MailOffset,
    /// One to three of `X`.
    IsoOffset {
        width: usize,
    },
}

impl Prepare for Pattern {
    fn prepare(arguments: &[Value<'_>]) -> Result<Self> {
        let source = arguments[0].scalar_text();
        let source = source.ok_or_else(|| Error::expected("a date pattern", arguments[0]))?;
        let mut parts = Vec::new();
        let mut quoted = false;
        let mut characters = source.chars().peekable();
        while let Some(character) = characters.next() {
            if character == '\'' && characters.next_if_eq(&'\'').is_none() {
                quoted = !quoted;
            } else if character.is_ascii_alphabetic() && !quoted {
                let repeats = std::iter::from_fn(|| characters.next_if_eq(&character)).count();
                parts.push(Part::of_letter(character, 1 + repeats)?);
            } else if let Some(Part::Literal(literal)) = parts.last_mut() {
                literal.push(character);
            } else {
                parts.push(Part::Literal(character.into()));
            }
            if parts.len() > MAX_PARTS {
                fail!("the date pattern has more than the limit of {MAX_PARTS} parts");
            }
        }
        if quoted {
            fail!("the date pattern has a quote that is never closed");
        }
        Ok(Self(parts))
    }
}

impl Part {
    fn of_letter(letter: char, width: usize) -> Result<Self> {
        let full = width >= 4;
        let field = match letter {
            'G' => return Ok(Self::Name { field: Field::Era, full }),
            'M' | 'L' if width >= 3 => return Ok(Self::Name { field: Field::Month, full }),
            'E' => return Ok(Self::Name { field: Field::Weekday, full }),
            'a' => return Ok(Self::Name { field: Field::HalfOfDay, full }),
            'z' => return Ok(Self::ZoneName { full }),
            'Z' => return Ok(Self::MailOffset),
            'X' if full => fail!("a date pattern takes at most three of `X`"),
            'X' => return Ok(Self::IsoOffset { width }),
            'y' => Field::Year,
            'Y' => Field::WeekYear,
            'M' | 'L' => Field::Month,
            'w' => Field::WeekOfYear,
            'W' => Field::WeekOfMonth,
            'D' => Field::DayOfYear,
            'd' => Field::Day,
            'F' => Field::WeekdayInMonth,
            'u' => Field::Weekday,
            'H' => Field::Hour0To23,
            'k' => Field::Hour1To24,
            'K' => Field::Hour0To11,
            'h' => Field::Hour1To12,
            'm' => Field::Minute,
            's' => Field::Second,
            'S' => Field::Millisecond,
            _ => fail!("`{letter}` means nothing in a date pattern; put it in single quotes"),
        };
        Ok(Self::Number { field, width })
    }
}

impl Pattern {
    pub fn write(&self, text: &mut TextBuffer, local: Local, zone: &Zone) -> Result<()> {
        let Local { time, offset, instant } = local;
        self.0.iter().try_for_each(|part| match *part {
            Part::Literal(ref literal) => text.push(literal),
            Part::Number { field: field @ (Field::Year | Field::WeekYear), width: 2 } => {
                write_padded(text, field.of(time) % 100, 2)
            }
            Part::Number { field: Field::Millisecond, width } => {
                write_padded(text, time.millisecond(), 3)?;
                text.repeat('0', width.saturating_sub(3))
            }
            Part::Number { field, width } => write_padded(text, field.of(time), width),
            Part::Name { field, full } => {
                let name = field.names()[(field.of(time) - field.range().start()) as usize];
                text.push(if full { name } else { abbreviated(name) })
            }
            Part::ZoneName { full } => write_zone_name(text, instant, zone, full),
            Part::MailOffset => write_offset(text, offset, Some("")),
            Part::IsoOffset { .. } if offset == Offset::UTC => text.push("Z"),
            Part::IsoOffset { width } => {
                write_offset(text, offset, [None, Some(""), Some(":")][width - 1])
            }
        })
    }
}

#[inline]
fn write_padded(text: &mut TextBuffer, number: i16, width: usize) -> Result<()> {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(number);
    if digits.len() < width {
        text.repeat('0', width - digits.len())?;
    }
    text.push(digits)
}

/// Writes the hours, and the minutes if there is something to put `before_minutes`.
fn write_offset(text: &mut TextBuffer, offset: Offset, before_minutes: Option<&str>) -> Result<()> {
    let minutes = (offset.seconds().abs() / 60) as i16;
    text.push(if offset.is_negative() { "-" } else { "+" })?;
    write_padded(text, minutes / 60, 2)?;
    before_minutes.map_or(Ok(()), |separator| {
        text.push(separator)?;
        write_padded(text, minutes % 60, 2)
    })
}

fn write_zone_name(
    text: &mut TextBuffer,
    instant: Timestamp,
    zone: &Zone,
    full: bool,
) -> Result<()> {
    let info = zone.rules.to_offset_info(instant);
    let fits = |short: &&str| ZoneName::find(short, info.offset()).is_some();
    let short = zone.abbreviation.filter(fits).unwrap_or(info.abbreviation());
    let name = match full {
        true => ZoneName::find(short, info.offset()).map(|name| name.full),
        false => short.starts_with(char::is_alphabetic).then_some(short),
    };
    text.push(name.unwrap_or("GMT"))?;
    name.map_or_else(|| write_offset(text, info.offset(), Some(":")), |_| Ok(()))
}
