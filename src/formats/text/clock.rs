//! Completing the times of text logs, which often lack a year or a zone.

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::StdIoWrite;
use jiff::fmt::temporal::DateTimePrinter;
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

use super::object::Object;
use super::word;
use crate::value::read_time;

const MONTHS: [&[u8; 3]; 12] = [
    b"jan", b"feb", b"mar", b"apr", b"may", b"jun", b"jul", b"aug", b"sep", b"oct", b"nov", b"dec",
];

/// A smaller number in a field named `time` is a duration. This is 1990.
const EARLIEST_SECOND: i64 = 631_152_000;

/// Where and when a log was written.
pub(crate) struct Clock {
    zone: TimeZone,
    /// No event is later than this, in `zone`.
    latest: DateTime,
}

impl Clock {
    pub fn new(zone: TimeZone, written: Timestamp) -> Self {
        let latest = written.checked_add(SignedDuration::from_hours(24)).unwrap_or(written);
        Self { latest: zone.to_datetime(latest), zone }
    }

    /// The time that `text` starts with, and the rest.
    #[inline]
    pub(in crate::formats) fn split<'t>(&self, text: &'t [u8]) -> Option<(Timestamp, &'t [u8])> {
        match text {
            [b'1' | b'2', _, _, _, b'-', _, _, b'-', _, _, b'T' | b' ', ..] => self.split_iso(text),
            _ => self.split_traditional(text),
        }
    }

    /// The time of an event that has it among its pairs.
    pub(super) fn of_fields(&self, event: &Object<'_, '_>) -> Option<Timestamp> {
        let read = |text: &[u8]| match self.split(text) {
            Some((time, [])) => Some(time),
            _ => instant(text).filter(|time| time.as_second() >= EARLIEST_SECOND),
        };
        if let Some((date, time)) = event.get("date").zip(event.get("time")) {
            let zone = event.get("tz").or_else(|| event.get("timezone")).unwrap_or_default();
            let separator: &[u8] =
                if zone.starts_with(b"+") || zone.starts_with(b"-") { b"" } else { b" " };
            return read([date, b" ", time, separator, zone].concat().trim_ascii_end());
        }
        ["rt", "devTime", "time", "ts"].into_iter().find_map(|name| read(event.get(name)?))
    }

    fn split_iso<'t>(&self, text: &'t [u8]) -> Option<(Timestamp, &'t [u8])> {
        let (clock, _) = word(&text[11..]);
        let clock = clock.strip_suffix(b":").unwrap_or(clock);
        let (spelled, rest) = text.split_at(11 + clock.len());
        if clock.iter().any(|byte| b"Zz+-".contains(byte)) {
            return Some((instant(spelled)?, rest));
        }
        Some((self.in_zone(str::from_utf8(spelled).ok()?.parse().ok()?)?, rest))
    }

    /// `Mar  1 10:00:00`, perhaps with a fraction, and a year before or after the time of day.
    #[inline]
    fn split_traditional<'t>(&self, text: &'t [u8]) -> Option<(Timestamp, &'t [u8])> {
        let (name, rest) = text.split_first_chunk()?;
        let month = month(name)?;
        let (day, rest) = digits(rest.strip_prefix(b" ")?.trim_ascii_start(), 2)?;
        let (leading_year, rest) = year(rest);
        let (time, rest) = time_of_day(rest.strip_prefix(b" ")?)?;
        let (trailing_year, rest) = if leading_year.is_none() { year(rest) } else { (None, rest) };
        let on = |year| Some(Date::new(year, month, day as i8).ok()?.to_datetime(time));
        let time = match leading_year.or(trailing_year) {
            Some(year) => on(year)?,
            // 29 February may be eight years back.
            None => (0..=8).find_map(|back| {
                on(self.latest.year() - back).filter(|time| *time <= self.latest)
            })?,
        };
        match named_zone(rest) {
            Some((offset, rest)) => Some((offset.to_timestamp(time).ok()?, rest)),
            None => Some((self.in_zone(time)?, rest)),
        }
    }

    #[inline]
    fn in_zone(&self, time: DateTime) -> Option<Timestamp> {
        self.zone.to_timestamp(time).ok()
    }
}

/// Appends a time as a JSON string in RFC 3339.
#[inline]
pub(in crate::formats) fn write_time(out: &mut Vec<u8>, time: Timestamp) {
    out.push(b'"');
    let printed = DateTimePrinter::new().print_timestamp(&time, StdIoWrite(&mut *out));
    printed.expect("writing to memory cannot fail");
    out.push(b'"');
}

/// `01/Mar/2024:10:00:00 -0700`, which [`read_time`] reads too, but at several times the cost of
/// the rest of its line.
#[inline]
pub(super) fn access_time(text: &[u8]) -> Option<Timestamp> {
    let usual = || {
        let (day, rest) = digits(text, 2)?;
        let (name, rest) = rest.strip_prefix(b"/")?.split_first_chunk()?;
        let (year, rest) = digits(rest.strip_prefix(b"/")?, 4)?;
        let (time, rest) = time_of_day(rest.strip_prefix(b":")?)?;
        let [b' ', sign @ (b'+' | b'-'), zone @ ..] = rest else { return None };
        let (zone, _) = digits(zone, 4).filter(|_| zone.len() == 4).filter(|it| it.1.is_empty())?;
        let seconds = (zone / 100 * 60 + zone % 100) * if *sign == b'-' { -60 } else { 60 };
        let time = Date::new(year as i16, month(name)?, day as i8).ok()?.to_datetime(time);
        Offset::from_seconds(seconds).ok()?.to_timestamp(time).ok()
    };
    usual().or_else(|| instant(text))
}

fn instant(text: &[u8]) -> Option<Timestamp> {
    Timestamp::from_microsecond(read_time(str::from_utf8(text).ok()?.into()).ok()?).ok()
}

/// A zone such as ` CET` that ends the time. Where a space follows, it could be a host.
#[inline]
fn named_zone(text: &[u8]) -> Option<(Offset, &[u8])> {
    let name = text.strip_prefix(b" ")?;
    let (name, rest) = name.split_at(name.iter().take_while(|it| it.is_ascii_uppercase()).count());
    match (name, rest) {
        (b"UTC" | b"GMT", [] | [b':' | b' ', ..]) => Some((Offset::UTC, rest)),
        ([_, _, _] | [_, _, _, _], [] | [b':', b' ', ..]) => {
            let midnight = instant(&[b"1970-01-01 00:00 ", name].concat())?;
            Some((Offset::from_seconds(-midnight.as_second() as i32).ok()?, rest))
        }
        _ => None,
    }
}

#[inline]
fn month(name: &[u8; 3]) -> Option<i8> {
    let name = name.map(|letter| letter.to_ascii_lowercase());
    MONTHS.iter().position(|known| **known == name).map(|position| position as i8 + 1)
}

#[inline]
fn year(text: &[u8]) -> (Option<i16>, &[u8]) {
    match text.strip_prefix(b" ").and_then(|text| digits(text, 4)) {
        Some((year @ 1970..2100, rest @ ([] | [b' ' | b':', ..]))) => (Some(year as i16), rest),
        _ => (None, text),
    }
}

#[inline]
fn time_of_day(text: &[u8]) -> Option<(Time, &[u8])> {
    let (hour, rest) = digits(text, 2)?;
    let (minute, rest) = digits(rest.strip_prefix(b":")?, 2)?;
    let (second, rest) = digits(rest.strip_prefix(b":")?, 2)?;
    let (nanos, rest) = match rest.strip_prefix(b".").and_then(|fraction| digits(fraction, 9)) {
        Some((fraction, after)) => {
            (fraction * 10_i32.pow(10 - (rest.len() - after.len()) as u32), after)
        }
        None => (0, rest),
    };
    // A leap second is the second before it, as jiff reads it elsewhere.
    let second = if second == 60 { 59 } else { second };
    Some((Time::new(hour as i8, minute as i8, second as i8, nanos).ok()?, rest))
}

/// The number of up to `most` digits that `text` starts with, and the rest.
#[inline]
pub(super) fn digits(text: &[u8], most: usize) -> Option<(i32, &[u8])> {
    let count = text.iter().take(most).take_while(|byte| byte.is_ascii_digit()).count();
    let (digits, rest) = text.split_at(count);
    let number = digits.iter().fold(0, |number, digit| number * 10 + i32::from(digit - b'0'));
    (count > 0).then_some((number, rest))
}
