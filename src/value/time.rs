//! Reading a value as an instant.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::Value;

/// Below this an epoch number is in seconds (up to the year 5138); from it on, in milliseconds
/// (from 1973).
const FIRST_MILLISECONDS: f64 = 1e11;

/// Epoch milliseconds from epoch seconds or milliseconds, as a number or text, or from ISO 8601
/// with a `T` or a space. A time without a zone is in UTC.
pub(crate) fn parse_timestamp(value: Value<'_>) -> Option<i64> {
    let instant = match (value.as_float(), value) {
        (Some(number), _) if number.is_finite() => {
            let scale = if number.abs() < FIRST_MILLISECONDS { 1e3 } else { 1.0 };
            // Rounding to microseconds first undoes the error in a float such as 1.001.
            let millis = ((number * scale * 1e3).round() / 1e3).floor();
            Timestamp::from_millisecond(millis as i64).ok()?
        }
        (None, Value::Text(text)) => match text.parse() {
            Ok(instant) => instant,
            Err(_) => Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok()?,
        },
        _ => return None,
    };
    Some(instant.as_millisecond())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_instant() {
        for value in [
            Value::Float(1709251199.123),
            Value::Float(1709251199.123456),
            Value::Int(1709251199123),
            Value::Text("1709251199.123"),
            Value::Text("2024-02-29T23:59:59.123Z"),
            Value::Text("2024-02-29 23:59:59.123"),
            Value::Text("2024-03-01T00:59:59.123456+0100"),
        ] {
            assert_eq!(parse_timestamp(value), Some(1709251199123), "{value}");
        }
        for value in [Value::Null, Value::Text("soon"), Value::Float(1e30)] {
            assert_eq!(parse_timestamp(value), None);
        }
    }
}
