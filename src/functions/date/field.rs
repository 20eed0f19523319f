//! The parts of a date that a pattern can name.

use std::ops::RangeInclusive;

use jiff::civil::DateTime;

const MONTHS: &[&str] = &[
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

const WEEKDAYS: &[&str] =
    &["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// A part of a local date and time, as a number. Weeks start on Sunday.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Field {
    Era,
    Year,
    WeekYear,
    Month,
    WeekOfYear,
    WeekOfMonth,
    DayOfYear,
    Day,
    WeekdayInMonth,
    Weekday,
    HalfOfDay,
    Hour0To23,
    Hour1To24,
    Hour0To11,
    Hour1To12,
    Minute,
    Second,
    Millisecond,
}

impl Field {
    pub const COUNT: usize = Self::Millisecond as usize + 1;

    pub fn range(self) -> RangeInclusive<i16> {
        match self {
            Self::Era | Self::HalfOfDay => 0..=1,
            Self::Year | Self::WeekYear => 1..=9999,
            Self::Month | Self::Hour1To12 => 1..=12,
            Self::WeekOfYear => 1..=53,
            Self::WeekOfMonth => 1..=6,
            Self::DayOfYear => 1..=366,
            Self::Day => 1..=31,
            Self::WeekdayInMonth => 1..=5,
            Self::Weekday => 1..=7,
            Self::Hour0To23 => 0..=23,
            Self::Hour1To24 => 1..=24,
            Self::Hour0To11 => 0..=11,
            Self::Minute | Self::Second => 0..=59,
            Self::Millisecond => 0..=999,
        }
    }

    /// A name for each number of the range, where the field has them.
    pub fn names(self) -> &'static [&'static str] {
        match self {
            Self::Era => &["BC", "AD"],
            Self::Month => MONTHS,
            Self::Weekday => WEEKDAYS,
            Self::HalfOfDay => &["AM", "PM"],
            _ => &[],
        }
    }

    #[inline]
    pub fn of(self, time: DateTime) -> i16 {
        let day = i16::from(time.day());
        let hour = i16::from(time.hour());
        let to_saturday = || 6 - i16::from(time.weekday().to_sunday_zero_offset());
        let week_ends_next_year = || time.day_of_year() + to_saturday() > time.days_in_year();
        match self {
            Self::Era => (time.year() > 0).into(),
            Self::Year => time.era_year().0,
            Self::WeekYear => time.year() + i16::from(week_ends_next_year()),
            Self::Month => time.month().into(),
            Self::WeekOfYear if week_ends_next_year() => 1,
            Self::WeekOfYear => (time.day_of_year() + to_saturday() + 6) / 7,
            Self::WeekOfMonth => (day + to_saturday() + 6) / 7,
            Self::DayOfYear => time.day_of_year(),
            Self::Day => day,
            Self::WeekdayInMonth => (day + 6) / 7,
            Self::Weekday => time.weekday().to_monday_one_offset().into(),
            Self::HalfOfDay => hour / 12,
            Self::Hour0To23 => hour,
            Self::Hour1To24 => (hour + 23) % 24 + 1,
            Self::Hour0To11 => hour % 12,
            Self::Hour1To12 => (hour + 11) % 12 + 1,
            Self::Minute => time.minute().into(),
            Self::Second => time.second().into(),
            Self::Millisecond => time.millisecond(),
        }
    }
}

/// The short form of one of [`Field::names`].
pub(super) fn abbreviated(name: &str) -> &str {
    name.get(..3).unwrap_or(name)
}
