//! Reading an instant in a pattern.

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use super::field::{Field, abbreviated};
use super::pattern::{Part, Pattern};
use super::zone::{self, Zone, ZoneName};

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// A two-digit year lies in the century that began this long ago.
const YEARS_BACK: i16 = 80;

/// How closely text must keep to a pattern.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fit {
    /// It starts with a date. Parts that are not needed, such as a weekday, may be wrong.
    Start,
    /// It is a date and no more, and all its parts agree.
    Whole,
}

impl Pattern {
    /// The instant in epoch milliseconds.
    pub fn parse(&self, text: &str, zone: &Zone, fit: Fit) -> Option<i64> {
        let mut reader = Reader { rest: text.as_bytes(), ..Reader::default() };
        for (position, part) in self.0.iter().enumerate() {
            reader.part(part, self.0.get(position + 1))?;
        }
        let Reader { rest, mut fields, short_year, stated_zone } = reader;
        if let Some(year) = short_year {
            fields.widen(year)?;
        }
        let local = fields.date()?.to_datetime(fields.time()?);
        if fit == Fit::Whole && !(rest.is_empty() && fields.agree_with(local, &self.0)) {
            return None;
        }
        let offset = match stated_zone {
            None => zone.offset_at(local),
            Some(StatedZone::Offset(offset)) => offset,
            // The given zone settles which `CST` or `IST` is meant.
            Some(StatedZone::Abbreviation(name)) => {
                ZoneName::find(name.short, zone.offset_at(local)).unwrap_or(name).offset()
            }
        };
        Some(local.duration_since(EPOCH).as_millis() as i64 - 1000 * i64::from(offset.seconds()))
    }
}

enum StatedZone {
    Offset(Offset),
    Abbreviation(&'static ZoneName),
}

#[derive(Default)]
struct Reader<'t> {
    rest: &'t [u8],
    fields: Fields,
    /// The year, if it still lacks its century.
    short_year: Option<Field>,
    stated_zone: Option<StatedZone>,
}

impl<'t> Reader<'t> {
    #[inline]
    fn part(&mut self, part: &Part, next: Option<&Part>) -> Option<()> {
        if let Part::Literal(literal) = part {
            return literal.bytes().all(|byte| self.eat(byte)).then_some(());
        }
        let blanks = self.take(usize::MAX, |byte| matches!(byte, b' ' | b'\t')).len();
        match *part {
            Part::Number { field, width } => {
                // Only a number that another follows at once is held to its width.
                let abuts = matches!(next, Some(Part::Number { .. }));
                let most = if abuts { width.checked_sub(blanks)? } else { usize::MAX };
                return self.number(field, width, most);
            }
            Part::Name { field, .. } => {
                let mut names = field.range().zip(field.names());
                let (number, name) = names.find(|(_, name)| self.starts_with(abbreviated(name)))?;
                let _ = self.eat_word(name) || self.eat_word(abbreviated(name));
                self.fields.set(field, number);
            }
            Part::IsoOffset { width } => {
                self.stated_zone =
                    Some(StatedZone::Offset(self.iso_offset(width, next.is_none())?));
            }
            _ => self.stated_zone = Some(self.zone()?),
        }
        Some(())
    }

    #[inline]
    fn number(&mut self, field: Field, width: usize, most: usize) -> Option<()> {
        let digits = self.take(most, u8::is_ascii_digit);
        let number = match (field, digits.len()) {
            (Field::Millisecond, 1) => decimal(digits)? * 100,
            (Field::Millisecond, 2) => decimal(digits)? * 10,
            (Field::Millisecond, 3..) => decimal(&digits[..3])?,
            (Field::Year | Field::WeekYear, 2) if width <= 2 => {
                self.short_year = Some(field);
                decimal(digits)?
            }
            _ => decimal(digits).filter(|number| field.range().contains(number))?,
        };
        self.fields.set(field, number);
        Some(())
    }

    fn iso_offset(&mut self, width: usize, last: bool) -> Option<Offset> {
        if self.eat(b'Z') {
            return Some(Offset::UTC);
        }
        let negative = self.minus()?;
        let hours = self.two_digits()?;
        let minutes = match width {
            3 => self.eat(b':').then(|| self.two_digits())??,
            2 => self.two_digits()?,
            // Java would drop the minutes of `+05:30` here as trailing text.
            _ if last && (self.eat(b':') || self.rest.first().is_some_and(u8::is_ascii_digit)) => {
                self.two_digits()?
            }
            _ => 0,
        };
        zone::offset(negative, hours, minutes)
    }

    /// Reads `+0200`, `GMT+2:00`, or a name.
    fn zone(&mut self) -> Option<StatedZone> {
        if matches!(self.rest, [b'+' | b'-', ..]) {
            return self.iso_offset(2, false).map(StatedZone::Offset);
        }
        if matches!(self.rest, [_, _, _, b'+' | b'-', ..])
            && (self.eat_word("GMT") || self.eat_word("UTC"))
        {
            let negative = self.minus()?;
            let hours = decimal(self.take(2, u8::is_ascii_digit))?;
            let minutes = self.eat(b':').then(|| self.two_digits())??;
            return zone::offset(negative, hours, minutes).map(StatedZone::Offset);
        }
        let short = self.rest.split(|byte| !byte.is_ascii_alphabetic()).next()?;
        ZoneName::all().iter().find_map(|name| {
            if name.short.len() == short.len() && self.eat_word(name.short) {
                return Some(StatedZone::Abbreviation(name));
            }
            self.eat_word(name.full).then(|| StatedZone::Offset(name.offset()))
        })
    }

    /// Reads a sign, and tells whether it is a minus.
    fn minus(&mut self) -> Option<bool> {
        if self.eat(b'+') { Some(false) } else { self.eat(b'-').then_some(true) }
    }

    fn two_digits(&mut self) -> Option<i16> {
        let digits = self.take(2, u8::is_ascii_digit);
        decimal(digits).filter(|_| digits.len() == 2)
    }

    #[inline]
    fn take(&mut self, most: usize, wanted: impl Fn(&u8) -> bool) -> &'t [u8] {
        let length = self.rest.iter().take(most).take_while(|byte| wanted(byte)).count();
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    #[inline]
    fn eat(&mut self, wanted: u8) -> bool {
        !self.take(1, |byte| *byte == wanted).is_empty()
    }

    fn starts_with(&self, word: &str) -> bool {
        self.rest.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()))
    }

    fn eat_word(&mut self, word: &str) -> bool {
        let found = self.starts_with(word);
        if found {
            self.rest = &self.rest[word.len()..];
        }
        found
    }
}

#[inline]
fn decimal(digits: &[u8]) -> Option<i16> {
    let append =
        |number: i16, digit: &u8| number.checked_mul(10)?.checked_add((digit - b'0').into());
    digits.iter().try_fold(0, append).filter(|_| !digits.is_empty())
}

/// The number that the text gave for each field.
#[derive(Default)]
struct Fields([Option<i16>; Field::COUNT]);

impl Fields {
    fn get(&self, field: Field) -> Option<i16> {
        self.0[field as usize]
    }

    fn set(&mut self, field: Field, number: i16) {
        self.0[field as usize] = Some(number);
    }

    /// Gives a two-digit year its century.
    fn widen(&mut self, year: Field) -> Option<()> {
        let today = Offset::UTC.to_datetime(Timestamp::now()).date();
        let first = today.year() - YEARS_BACK;
        let widened = first + (self.get(year)? - first).rem_euclid(100);
        self.set(year, widened);
        let date = self.date()?;
        if widened == first && (date.month(), date.day()) <= (today.month(), today.day()) {
            self.set(year, widened + 100);
        }
        Some(())
    }

    fn date(&self) -> Option<Date> {
        let year = self.get(Field::Year).or(self.get(Field::WeekYear)).unwrap_or(EPOCH.year());
        let year = if self.get(Field::Era) == Some(0) { 1 - year } else { year };
        let month = self.get(Field::Month).unwrap_or(1) as i8;
        if let Some(day) = self.get(Field::Day) {
            return Date::new(year, month, day as i8).ok();
        }
        if let Some(day) = self.get(Field::DayOfYear) {
            return Date::new(year, 1, 1).ok()?.with().day_of_year(day).build().ok();
        }
        let week_of_year = self.get(Field::WeekOfYear);
        let first = Date::new(year, if week_of_year.is_some() { 1 } else { month }, 1).ok()?;
        let weekday = self.get(Field::Weekday);
        let from_first = weekday.unwrap_or(7) % 7 - first.weekday().to_sunday_zero_offset() as i16;
        let week = week_of_year.or(self.get(Field::WeekOfMonth));
        let days = match (week, self.get(Field::WeekdayInMonth).or(weekday.map(|_| 1))) {
            (Some(week), _) => 7 * (week - 1) + from_first,
            (None, Some(nth)) => 7 * (nth - 1) + from_first.rem_euclid(7),
            (None, None) => 0,
        };
        first.checked_add(SignedDuration::from_hours(24 * i64::from(days))).ok()
    }

    fn time(&self) -> Option<Time> {
        let or_zero = |field| self.get(field).unwrap_or(0);
        let in_half = self.get(Field::Hour1To12).unwrap_or(or_zero(Field::Hour0To11)) % 12;
        let in_day = self.get(Field::Hour0To23).or(self.get(Field::Hour1To24));
        let hour = in_day.unwrap_or(12 * or_zero(Field::HalfOfDay) + in_half) % 24;
        let minute = or_zero(Field::Minute);
        let second = or_zero(Field::Second);
        let nanosecond = 1_000_000 * i32::from(or_zero(Field::Millisecond));
        Time::new(hour as i8, minute as i8, second as i8, nanosecond).ok()
    }

    fn agree_with(&self, local: DateTime, parts: &[Part]) -> bool {
        parts.iter().all(|part| match *part {
            Part::Number { field, .. } | Part::Name { field, .. } => {
                self.get(field) == Some(field.of(local))
            }
            _ => true,
        })
    }
}
