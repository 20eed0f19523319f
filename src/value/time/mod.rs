//! Reading a value as an instant, for trackers and for every date function.

mod text;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::Value;

const SECOND: i64 = 1_000_000;

/// From the year 1601, which Windows counts from, and from the year 1 to the Unix epoch.
const SECONDS_FROM_1601: i64 = 11_644_473_600;
const SECONDS_FROM_1: i64 = 62_135_596_800;

/// Why a value is no time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TimeError {
    NoTime,
    DayOrMonthFirst,
    AmbiguousZone,
    SpreadsheetDay,
}

impl TimeError {
    /// For what is a time but cannot be read as one for sure: the cause and the cure.
    pub fn ambiguity(self) -> Option<&'static str> {
        match self {
            Self::NoTime => None,
            Self::DayOrMonthFirst => Some(
                "in which the day or the month may come first; read it with TO_EPOCH_TIMESTAMP and a pattern",
            ),
            Self::AmbiguousZone => {
                Some("whose zone has several meanings; read it with TO_EPOCH_TIMESTAMP and a zone")
            }
            Self::SpreadsheetDay => Some(
                "which looks like a spreadsheet's day number; if it is one, use `(day - 25569) * 86400`",
            ),
        }
    }
}

/// Microseconds from the epoch. A time without a zone is in UTC.
#[inline]
pub(crate) fn read_time(value: Value<'_>) -> Result<i64, TimeError> {
    let value = if let Value::Text(text) = value { Value::Text(text.trim()) } else { value };
    let micros = match (value.as_number(), value) {
        (Some(Value::Int(number)), _) => of_integer(number),
        (Some(Value::Float(number)), _) => of_float(number)?,
        (_, Value::Text(text)) => Some(text::read(text)?),
        _ => None,
    };
    // It ends with the last day of the year 9999 in any zone.
    let limit = Timestamp::MAX.as_microsecond() + 3 * 86_400 * SECOND;
    micros.filter(|micros| (-limit..limit).contains(micros)).ok_or(TimeError::NoTime)
}

/// The date and the time of day as they are written, in whatever zone that is.
pub(crate) fn read_local_time(value: Value<'_>) -> Option<DateTime> {
    let instant = Timestamp::from_microsecond(read_time(value).ok()?).ok()?;
    let written = match value {
        Value::Text(text) if value.as_number().is_none() => text::read_local(text.trim()).ok(),
        _ => None,
    };
    Some(written.map_or_else(|| Offset::UTC.to_datetime(instant), |(time, _)| time))
}

/// The size of a number tells its unit, since logs are not from the 1970s or the far future.
#[inline]
fn of_integer(number: i64) -> Option<i64> {
    const YEAR_10000_IN_MILLISECONDS: u64 = 253_402_300_800_000;
    match number {
        1_000_000_000..10_000_000_000 => return Some(number * SECOND),
        1_000_000_000_000..10_000_000_000_000 => return Some(number * 1000),
        _ if let Some(micros) = of_calendar_digits(number) => return Some(micros),
        // Chrome's microseconds, Windows' FILETIME and .NET's ticks, from about 1990 to 2100.
        12_200_000_000_000_000..15_800_000_000_000_000 => {
            return Some(number - SECONDS_FROM_1601 * SECOND);
        }
        122_000_000_000_000_000..158_000_000_000_000_000 => {
            return Some(number / 10 - SECONDS_FROM_1601 * SECOND);
        }
        627_000_000_000_000_000..663_000_000_000_000_000 => {
            return Some(number / 10 - SECONDS_FROM_1 * SECOND);
        }
        _ => {}
    }
    match number.unsigned_abs() {
        ..100_000_000_000 => number.checked_mul(SECOND),
        100_000_000_000..YEAR_10000_IN_MILLISECONDS => number.checked_mul(1000),
        YEAR_10000_IN_MILLISECONDS..100_000_000_000_000_000 => Some(number),
        _ => Some(number.div_euclid(1000)),
    }
}

/// `yyyyMMdd`, with or without `HHmm`, `ss` and `SSS`, from 1990 to 2099.
#[inline]
fn of_calendar_digits(number: i64) -> Option<i64> {
    let digits = number.checked_ilog10().filter(|power| [7, 11, 13, 16].contains(power))? + 1;
    let padded = number * 10_i64.pow(17 - digits);
    let part = |power: u32| (padded / 10_i64.pow(power) % 100) as i8;
    let year =
        i16::try_from(padded / 10_i64.pow(13)).ok().filter(|it| (1990..2100).contains(it))?;
    let nanos = (padded % 1000 * 1_000_000) as i32;
    let time = DateTime::new(year, part(11), part(9), part(7), part(5), part(3), nanos).ok()?;
    Some(Offset::UTC.to_timestamp(time).ok()?.as_microsecond())
}

#[inline]
fn of_float(number: f64) -> Result<Option<i64>, TimeError> {
    /// The years 2000 to 2039.
    const SPREADSHEET_DAYS: std::ops::Range<f64> = 36_526.0..51_136.0;
    Ok(match number.abs() {
        size if size.is_nan() || size >= i64::MAX as f64 => None,
        _ if number.fract() == 0.0 => of_integer(number as i64),
        _ if SPREADSHEET_DAYS.contains(&number) => return Err(TimeError::SpreadsheetDay),
        ..1e11 => Some((number * 1e6).round() as i64),
        ..1e14 => Some((number * 1e3).round() as i64),
        _ => of_integer(number as i64),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 2024-03-01T10:00:00Z.
    const INSTANT: i64 = 1_709_287_200 * SECOND;

    #[test]
    fn every_spelling_gives_the_same_instant() {
        for text in [
            "1709287200",
            " 1709287200.0 ",
            "1709287200000",
            "1709287200000000",
            "1709287200000000000",
            "1.7092872e9",
            "133537608000000000",
            "638448840000000000",
            "13353760800000000",
            "202403011000",
            "20240301100000",
            "20240301100000000",
            "20240301T100000Z",
            "2024-03-01T10:00:00Z",
            "2024-03-01 10:00",
            "2024-03-01t10:00:00,000z",
            "2024-03-01T11:00:00+0100",
            "2024-03-01 11:00:00 +01:00",
            "2024-03-01 10:00:00 UTC",
            "2024-03-01 11:00:00.000 +0100 CET",
            "2024-03-01 05:00:00 EST",
            "2024-3-1 10:00:00",
            "2024-03-01T11:00:00+01:00[Europe/Berlin]",
            "2024/03/01 10:00:00",
            "2024.03.01 10:00:00",
            "01.03.2024 10:00:00",
            "Mar 1, 2024 @ 10:00:00.000",
            "March 1st 2024, 10:00:00.000",
            "Mar 01 2024 10:00:00",
            "Fri, 01 Mar 2024 10:00:00 GMT",
            "Fri Mar  1 10:00:00 2024",
            "Fri Mar 1 02:00:00 PST 2024",
            "[01/Mar/2024:03:00:00 -0700]",
            "01-MAR-2024 10:00:00.000",
            "Friday, March 1, 2024 10:00:00 AM",
            "Feb 29, 2024 11:00 PM GMT-11",
            "2/29/2024 11:00:00\u{202f}PM -11:00",
            "29/02/2024 23:00 -1100",
            "/Date(1709287200000)/",
            "/Date(1709287200000+0100)/",
            "Fri Mar 01 2024 15:30:00 GMT+0530 (India Standard Time)",
        ] {
            assert_eq!(read_time(text.into()), Ok(INSTANT), "{text}");
        }
    }

    #[test]
    fn fractions_are_kept_to_the_microsecond() {
        for value in [
            Value::Float(1709287200.123456),
            Value::Float(1709287200123.456),
            Value::Int(1709287200123456789),
            "2024-03-01T10:00:00.1234567Z".into(),
            "2024/03/01 10:00:00.123456".into(),
        ] {
            assert_eq!(read_time(value), Ok(INSTANT + 123_456), "{value}");
        }
        assert_eq!(read_time("Mar 1, 2024 12:00 AM".into()), read_time(Value::Int(20240301)));
        assert_eq!(read_time(Value::Int(45352)), Ok(45352 * SECOND));
    }

    #[test]
    fn what_could_be_mistaken_is_refused() {
        for (text, reason) in [
            ("03/01/2024 10:00:00", TimeError::DayOrMonthFirst),
            ("1-3-2024", TimeError::DayOrMonthFirst),
            ("2024-03-01 10:00:00 CST", TimeError::AmbiguousZone),
            ("45352.4167", TimeError::SpreadsheetDay),
            ("Mar 1 10:00:00", TimeError::NoTime),
            ("03/01/24 10:00", TimeError::NoTime),
            ("2024-02-30 10:00:00", TimeError::NoTime),
            ("2024-03-01T10:00:00[Europe/Berlin]", TimeError::NoTime),
            ("Mar 1, 2024 13:00 PM", TimeError::NoTime),
            ("10.0.2024.1", TimeError::NoTime),
            ("soon", TimeError::NoTime),
            ("1e30", TimeError::NoTime),
            ("", TimeError::NoTime),
        ] {
            assert_eq!(read_time(text.into()), Err(reason), "{text}");
        }
    }
}
