//! Dates and times in the spellings that cannot be mistaken.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;
use regex::{Captures, Regex};

use super::TimeError::{self, AmbiguousZone, DayOrMonthFirst, NoTime};

/// No spelling is longer.
const MAX_BYTES: usize = 100;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

const FILLERS: [&str; 6] = ["t", "at", "st", "nd", "rd", "th"];

/// The abbreviations that mean one thing, with their hours from UTC.
const ZONES: [(&str, i8); 19] = [
    ("z", 0),
    ("ut", 0),
    ("utc", 0),
    ("gmt", 0),
    ("wet", 0),
    ("west", 1),
    ("cet", 1),
    ("cest", 2),
    ("eet", 2),
    ("eest", 3),
    ("msk", 3),
    ("jst", 9),
    ("edt", -4),
    ("est", -5),
    ("cdt", -5),
    ("mdt", -6),
    ("mst", -7),
    ("pdt", -7),
    ("pst", -8),
];

const AMBIGUOUS_ZONES: [&str; 4] = ["cst", "ist", "bst", "ast"];

/// The time of day, with any offset that follows it.
static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?xi-u) (?:^|[\x20T:_@,-]) (?<hour>\d\d?) : (?<minute>\d\d)
        (?: : (?<second>\d\d) (?: [.,:] (?<fraction>\d{1,9}) )? )?
        (?: (?:\x20|(?u:[\xa0\u202f]))? (?<half>[AP])M\b )?
        (?: \x20? (?:GMT|UTC)? (?<sign>[+-]) (?<hours>\d\d?) (?: :? (?<minutes>\d\d) )? \b
            (?: \x20 \( [A-Z\x20]+ \) )? )?";
    Regex::new(pattern).expect("the pattern is valid")
});

pub(super) fn read(text: &str) -> Result<i64, TimeError> {
    if let Ok(instant) = text.parse::<Timestamp>() {
        return Ok(instant.as_microsecond());
    }
    if let Some(inside) = text.strip_prefix("/Date(").and_then(|rest| rest.strip_suffix(")/")) {
        // An offset there tells only where the writer was.
        let millis =
            inside.rfind(['+', '-']).filter(|at| *at > 0).map_or(inside, |at| &inside[..at]);
        return millis.parse::<i64>().ok().and_then(|it| it.checked_mul(1000)).ok_or(NoTime);
    }
    let (time, offset) = read_local(text)?;
    Ok(offset.to_timestamp(time).map_err(|_| NoTime)?.as_microsecond())
}

/// The offset is right only for what is no RFC 3339 instant.
pub(super) fn read_local(text: &str) -> Result<(DateTime, Offset), TimeError> {
    // jiff would pass over a zone in brackets.
    match text.parse::<DateTime>() {
        Ok(time) if !text.contains('[') => Ok((time, Offset::UTC)),
        _ if text.len() > MAX_BYTES => Err(NoTime),
        _ => read_freely(text),
    }
}

/// Takes out the time of day, and reads the date from the words and numbers that are left.
fn read_freely(text: &str) -> Result<(DateTime, Offset), TimeError> {
    let clock = CLOCK.captures(text);
    let span = clock.as_ref().map_or(0..0, |clock| clock.get_match().range());
    let rest = format!("{} {}", &text[..span.start], &text[span.end..]).to_ascii_lowercase();
    let mut offset = clock.as_ref().filter(|it| it.name("sign").is_some()).map(stated_offset);
    let mut month = None;
    for word in rest.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()) {
        let starts = |name: &&str| word.len() >= 3 && name.starts_with(word);
        if let Some(position) = MONTHS.iter().position(starts).filter(|_| month.is_none()) {
            month = Some(position as i8 + 1);
        } else if let Some((_, hours)) = ZONES.iter().find(|(name, _)| *name == word) {
            offset.get_or_insert(Some(Offset::constant(*hours)));
        } else if AMBIGUOUS_ZONES.contains(&word) {
            offset.ok_or(AmbiguousZone)?;
        } else if !FILLERS.contains(&word) && !WEEKDAYS.iter().any(starts) {
            return Err(NoTime);
        }
    }
    let time = clock.as_ref().map_or(Some(Time::midnight()), time_of_day).ok_or(NoTime)?;
    Ok((date(&rest, month)?.to_datetime(time), offset.unwrap_or(Some(Offset::UTC)).ok_or(NoTime)?))
}

fn date(text: &str, month: Option<i8>) -> Result<Date, TimeError> {
    let numbers: Vec<_> =
        text.split(|c: char| !c.is_ascii_digit()).filter(|it| !it.is_empty()).collect();
    let of = |year: &str, month: Option<i8>, day: &str| {
        Date::new(year.parse().ok().filter(|_| year.len() == 4)?, month?, day.parse().ok()?).ok()
    };
    let found = match (&numbers[..], month) {
        (&[first, second], Some(_)) => {
            of(first, month, second).or_else(|| of(second, month, first))
        }
        (&[year, month, day], None) if year.len() == 4 => of(year, month.parse().ok(), day),
        // With dots, the day comes first everywhere.
        (&[day, month, year], None) if text.contains('.') => of(year, month.parse().ok(), day),
        (&[first, second, year], None) => {
            match (of(year, first.parse().ok(), second), of(year, second.parse().ok(), first)) {
                (Some(one), Some(other)) if one != other => return Err(DayOrMonthFirst),
                (one, other) => one.or(other),
            }
        }
        _ => None,
    };
    found.ok_or(NoTime)
}

fn number(clock: &Captures<'_>, name: &str) -> i8 {
    clock.name(name).and_then(|digits| digits.as_str().parse().ok()).unwrap_or(0)
}

fn time_of_day(clock: &Captures<'_>) -> Option<Time> {
    let hour = match (number(clock, "hour"), clock.name("half")) {
        (hour, None) => hour,
        (hour @ ..=12, Some(half)) => {
            hour % 12 + 12 * i8::from(half.as_str().eq_ignore_ascii_case("p"))
        }
        _ => return None,
    };
    let fraction = clock.name("fraction").map_or("0", |digits| digits.as_str());
    let nanos = fraction.parse::<i32>().ok()? * 10_i32.pow(9 - fraction.len() as u32);
    Time::new(hour, number(clock, "minute"), number(clock, "second"), nanos).ok()
}

fn stated_offset(clock: &Captures<'_>) -> Option<Offset> {
    let minutes = i32::from(number(clock, "hours")) * 60 + i32::from(number(clock, "minutes"));
    Offset::from_seconds(if &clock["sign"] == "-" { -60 } else { 60 } * minutes).ok()
}
