//! Functions on dates and times.

mod field;
mod parse;
mod pattern;
mod zone;

use jiff::Timestamp;
use jiff::civil::DateTime;

use self::field::Field;
use self::parse::Fit;
use self::pattern::Pattern;
use self::zone::Zone;
use crate::diagnostic::Diagnostic;
use crate::eval::{AnyItem, Arity, CallSite, Frame, Omittable, Param, Prepared, Term, builtins};
use crate::value::{Arena, Error, Result, Value, fail, read_local_time, read_time};

type GivenZone<'a> = Omittable<Option<Prepared<'a, Zone>>>;

builtins!(
    /// The current time in epoch milliseconds.
    #[example("NOW() > 1700000000000", "true")]
    #[effect(Reads)]
    fn NOW() -> i64 {
        Timestamp::now().as_millisecond()
    }

    /// Epoch milliseconds from a timestamp in any [unambiguous format](trackers.md#time),
    /// such as epoch seconds or ISO 8601. Anything else gives null.
    #[example("TO_TIMESTAMP('Mar 1, 2024 @ 10:00:00.000')", "1709287200000")]
    #[example("TO_TIMESTAMP(1709251199.123)", "1709251199123")]
    #[example("TO_TIMESTAMP('2024-03-01T00:59:59+01:00')", "1709251199000")]
    #[effect(Pure)]
    fn TO_TIMESTAMP<'a>(value: Value<'a>) -> Option<i64> {
        read_time(value).ok().map(|micros| micros.div_euclid(1000))
    }

    /// Epoch milliseconds from text that starts with a date in `pattern` (see `DATE_FORMAT`), or
    /// null if it does not, or if there is no such date. What follows the date is ignored.
    ///
    /// A zone in the text wins over `zone`. Missing parts are those of 1970-01-01 00:00, a
    /// two-digit year lies within 80 years before today or 20 after, and a time that the clocks
    /// show twice is the later one. Unless `zone` says otherwise, `CST` is American and `IST` is
    /// Indian. Without a week, `Y` reads as `y`.
    #[example(
        "TO_EPOCH_TIMESTAMP('15/Aug/2023:06:25:01 +0200', 'dd/MMM/yyyy:HH:mm:ss Z')",
        "1692073501000"
    )]
    #[example(
        "TO_EPOCH_TIMESTAMP('2024-07-01 12:00', 'yyyy-MM-dd HH:mm', 'Europe/London')",
        "1719831600000"
    )]
    #[example("TO_EPOCH_TIMESTAMP('2023-02-30', 'yyyy-MM-dd')", "null")]
    #[effect(Reads)]
    fn TO_EPOCH_TIMESTAMP<'a>(
        text: &'a str,
        pattern: Prepared<'a, Pattern>,
        zone: GivenZone<'a>,
    ) -> Option<i64> {
        let zone = zone.0.flatten().map_or(&zone::UTC, |zone| zone.0);
        pattern.parse(text, zone, Fit::Start)
    }

    /// Tells whether the whole of `value` is a real date in `pattern`, with the right weekday.
    #[example("IS_DATE('2024-02-29', 'yyyy-MM-dd')", "true")]
    #[example("IS_DATE('Mon 15 Aug 2023', 'EEE dd MMM yyyy')", "false")]
    #[effect(Reads)]
    fn IS_DATE<'a>(value: AnyItem<Value<'a>>, pattern: Prepared<'a, Pattern>) -> bool {
        let AnyItem(value) = value;
        let parse = |text: &str| pattern.parse(text, &zone::UTC, Fit::Whole);
        value.scalar_text().is_some_and(|text| parse(&text).is_some())
    }

    /// Formats a timestamp. Here and in the functions below, `time` is anything that
    /// `TO_TIMESTAMP` reads, and is the current time if left out. A number under 100,000,000 is in
    /// milliseconds. What is not a time gives null, and an ambiguous one, such as `01/02/2024`, is an
    /// error. `zone` is UTC by default, and can be a name such as `Europe/Berlin`
    /// or `PST`, or an offset such as `+02:00` or `GMT-3`.
    ///
    /// The pattern is that of Java's `SimpleDateFormat`, in English and the Gregorian calendar.
    /// Repeat a letter to pad its number with zeros, and put other letters in single quotes.
    ///
    /// | Letters | Part | Letters | Part |
    /// |---|---|---|---|
    /// | `yyyy`, `yy` | Year | `H`, `k` | Hour, 0 to 23 or 1 to 24 |
    /// | `M`, `MMM`, `MMMM` (or `L`) | Month: 8, Aug, August | `K`, `h` | Hour, 0 to 11 or 1 to 12 |
    /// | `d`, `D` | Day of the month, of the year | `a` | AM or PM |
    /// | `EEE`, `EEEE` | Weekday: Tue, Tuesday | `m`, `s` | Minute, second |
    /// | `u` | Weekday, from 1 for Monday | `SSS` | Fraction of a second, in 3 digits or more |
    /// | `w`, `W` | Week of the year, of the month | `z`, `zzzz` | Zone: CEST, or its full name; GMT+08:00 if it has none |
    /// | `F` | Which such weekday of the month | `Z` | Offset: +0200 |
    /// | `Y`, `G` | Year of the week; AD or BC | `X`, `XX`, `XXX` | Offset: +02, +0200, +02:00, or Z |
    #[example("DATE_FORMAT('yyyy-MM-dd HH:mm', 1709251199123)", r#""2024-02-29 23:59""#)]
    #[example("DATE_FORMAT('EEE h a z', 1720000000000, 'America/Chicago')", r#""Wed 4 AM CDT""#)]
    #[refused("DATE_FORMAT('yyyy-MM-ddTHH', 0)", "single quotes")]
    #[refused("DATE_FORMAT('yyyy', 0, 'Mars/Olympus')", "expected a time zone")]
    #[effect(Reads)]
    fn DATE_FORMAT<'a>(
        pattern: Prepared<'a, Pattern>,
        time: Moment<'a>,
        zone: GivenZone<'a>,
        arena: &'a Arena,
    ) -> Result<Option<&'a str>> {
        let zone = time.zone(zone);
        let write = |local| arena.write_text(|text| pattern.write(text, local, zone));
        zone.local(time.millis).map(write).transpose()
    }

    /// The year.
    #[example("YEAR(1709251199123)", "2024")]
    #[effect(Reads)]
    fn YEAR<'a>(time: Moment<'a>, zone: GivenZone<'a>) -> Option<i64> {
        Some(time.local(zone)?.year().into())
    }

    /// The month, from 0 for January.
    #[example("MONTH(1709251199123)", "1")]
    #[effect(Reads)]
    fn MONTH<'a>(time: Moment<'a>, zone: GivenZone<'a>) -> Option<i64> {
        Some(i64::from(time.local(zone)?.month()) - 1)
    }

    /// The day of the month, from 1.
    #[example("DAY_OF_MONTH(1709251199123)", "29")]
    #[effect(Reads)]
    fn DAY_OF_MONTH<'a>(time: Moment<'a>, zone: GivenZone<'a>) -> Option<i64> {
        Some(time.local(zone)?.day().into())
    }

    /// The day of the week, from 1 for Sunday to 7 for Saturday.
    #[example("DAY_OF_WEEK(1709251199123)", "5")]
    #[effect(Reads)]
    fn DAY_OF_WEEK<'a>(time: Moment<'a>, zone: GivenZone<'a>) -> Option<i64> {
        Some(time.local(zone)?.weekday().to_sunday_one_offset().into())
    }

    /// The day of the year, from 1.
    #[example("DAY_OF_YEAR(1709251199123)", "60")]
    #[effect(Reads)]
    fn DAY_OF_YEAR<'a>(time: Moment<'a>, zone: GivenZone<'a>) -> Option<i64> {
        Some(time.local(zone)?.day_of_year().into())
    }

    /// The week of the month. Weeks start on Sunday, and the one that contains the 1st is 1.
    #[example("WEEK_OF_MONTH(1709251199123)", "5")]
    #[effect(Reads)]
    fn WEEK_OF_MONTH<'a>(time: Moment<'a>, zone: GivenZone<'a>) -> Option<i64> {
        Some(Field::WeekOfMonth.of(time.local(zone)?).into())
    }

    /// The week of the year. Weeks start on Sunday, and the one that contains 1 January is 1.
    #[example("WEEK_OF_YEAR(1709251199123)", "9")]
    #[effect(Reads)]
    fn WEEK_OF_YEAR<'a>(time: Moment<'a>, zone: GivenZone<'a>) -> Option<i64> {
        Some(Field::WeekOfYear.of(time.local(zone)?).into())
    }

    /// The hour, from 0 to 23.
    #[example("HOUR(1709251199123)", "23")]
    #[example("HOUR(1709251199.5)", "23")]
    #[example("HOUR('2024-02-29T23:59:59Z')", "23")]
    #[example("HOUR(1709251199123, 'Europe/Amsterdam')", "0")]
    #[effect(Reads)]
    fn HOUR<'a>(time: Moment<'a>, zone: GivenZone<'a>) -> Option<i64> {
        Some(time.local(zone)?.hour().into())
    }

    /// The `year`, `month`, `week` (as in ISO 8601), `day`, `hour` or `minute` of a time as it is
    /// written, with no change of zone. It is null for what is not a time.
    #[example("DATE_PART('2024-03-05T22:07:00+05:00', 'hour')", "22")]
    #[example("DATE_PART('2027-01-01', 'week')", "53")]
    #[refused("DATE_PART('2027-01-01', 'era')", "expected year, month")]
    #[effect(Pure)]
    fn DATE_PART<'a>(time: Value<'a>, part: &'a str) -> Result<Option<i64>> {
        let part: fn(DateTime) -> i64 = match part {
            "year" => |time| time.year().into(),
            "month" => |time| time.month().into(),
            "week" => |time| time.iso_week_date().week().into(),
            "day" => |time| time.day().into(),
            "hour" => |time| time.hour().into(),
            "minute" => |time| time.minute().into(),
            _ => {
                return Err(Error::expected("year, month, week, day, hour or minute", part.into()));
            }
        };
        Ok(read_local_time(time).map(part))
    }
);

/// An argument that is a time, or the current time if it is left out.
struct Moment<'a> {
    millis: i64,
    default_zone: &'a Zone,
}

enum MomentPlan {
    At(Term),
    Now(Zone),
}

impl<'a> Moment<'a> {
    #[inline]
    fn zone(&self, given: GivenZone<'a>) -> &'a Zone {
        given.0.flatten().map_or(self.default_zone, |zone| zone.0)
    }

    #[inline]
    fn local(&self, given: GivenZone<'a>) -> Option<DateTime> {
        Some(self.zone(given).local(self.millis)?.time)
    }
}

impl<'a> Param<'a> for Moment<'a> {
    const ARITY: Arity = Arity::Optional;
    type Plan = MomentPlan;

    fn plan(site: &mut CallSite<'_>) -> Result<MomentPlan, Diagnostic> {
        if !site.has_more() {
            return Ok(MomentPlan::Now(zone::UTC.clone()));
        }
        let (millis, _) = site.next()?;
        // Stellar lets the zone move up. Only a constant may, or an event could ask for the clock.
        let zone = match millis.as_constant() {
            Some(text @ Value::Text(name)) if text.as_number().is_none() => Zone::named(name),
            _ => None,
        };
        Ok(zone.map_or(MomentPlan::At(millis), MomentPlan::Now))
    }

    #[inline]
    fn fetch(plan: &'a MomentPlan, frame: &'a Frame<'a>, _: &str) -> Result<Option<Self>> {
        let (millis, default_zone) = match plan {
            MomentPlan::Now(zone) => (Some(NOW()), zone),
            MomentPlan::At(millis) => (to_millis(millis.eval(frame)?)?, &zone::UTC),
        };
        Ok(millis.map(|millis| Self { millis, default_zone }))
    }
}

#[inline]
fn to_millis(time: Value<'_>) -> Result<Option<i64>> {
    // As in Metron, where every number is in milliseconds.
    if let Some(millis) = time.as_float().filter(|number| *number < 1e8) {
        return Ok(Value::Float(millis.floor()).as_int());
    }
    match read_time(time).map_err(|reason| reason.ambiguity()) {
        Ok(micros) => Ok(Some(micros.div_euclid(1000))),
        Err(Some(ambiguity)) => fail!("the time is {}, {ambiguity}", time.brief()),
        Err(None) => Ok(None),
    }
}
