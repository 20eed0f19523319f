//! Time zones, by the names that Java gives them.

use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

use crate::eval::Prepare;
use crate::value::{Error, Result, Value};

pub(super) static UTC: Zone = Zone { rules: TimeZone::UTC, abbreviation: None };

/// Java's three-letter names for places. They follow summer time: `PST` is Los Angeles.
const PLACES: &[(&str, &str)] = &[
    ("ACT", "Australia/Darwin"),
    ("AET", "Australia/Sydney"),
    ("AGT", "America/Argentina/Buenos_Aires"),
    ("ART", "Africa/Cairo"),
    ("AST", "America/Anchorage"),
    ("BET", "America/Sao_Paulo"),
    ("BST", "Asia/Dhaka"),
    ("CAT", "Africa/Harare"),
    ("CNT", "America/St_Johns"),
    ("CST", "America/Chicago"),
    ("CTT", "Asia/Shanghai"),
    ("EAT", "Africa/Addis_Ababa"),
    ("ECT", "Europe/Paris"),
    ("IET", "America/Indiana/Indianapolis"),
    ("IST", "Asia/Kolkata"),
    ("JST", "Asia/Tokyo"),
    ("MIT", "Pacific/Apia"),
    ("NET", "Asia/Yerevan"),
    ("NST", "Pacific/Auckland"),
    ("PLT", "Asia/Karachi"),
    ("PNT", "America/Phoenix"),
    ("PRT", "America/Puerto_Rico"),
    ("PST", "America/Los_Angeles"),
    ("SST", "Pacific/Guadalcanal"),
    ("VST", "Asia/Ho_Chi_Minh"),
];

/// Places for which the zone database has no abbreviation, with the one that Java writes.
const UNABBREVIATED: &[(&str, &str)] = &[
    ("America/Argentina/Buenos_Aires", "ART"),
    ("America/Bogota", "COT"),
    ("America/Sao_Paulo", "BRT"),
    ("Asia/Bangkok", "ICT"),
    ("Asia/Dubai", "GST"),
    ("Asia/Ho_Chi_Minh", "ICT"),
    ("Asia/Kathmandu", "NPT"),
    ("Asia/Kuala_Lumpur", "MYT"),
    ("Asia/Singapore", "SGT"),
    ("Asia/Tehran", "IRST"),
    ("Europe/Istanbul", "TRT"),
];

/// What a date's text may call its offset. Where two share a short name, the first is meant.
const NAMES: &[ZoneName] = &[
    ZoneName::new("UTC", 0.0, "Coordinated Universal Time"),
    ZoneName::new("GMT", 0.0, "Greenwich Mean Time"),
    ZoneName::new("EST", -5.0, "Eastern Standard Time"),
    ZoneName::new("EDT", -4.0, "Eastern Daylight Time"),
    ZoneName::new("CST", -6.0, "Central Standard Time"),
    ZoneName::new("CDT", -5.0, "Central Daylight Time"),
    ZoneName::new("MST", -7.0, "Mountain Standard Time"),
    ZoneName::new("MDT", -6.0, "Mountain Daylight Time"),
    ZoneName::new("PST", -8.0, "Pacific Standard Time"),
    ZoneName::new("PDT", -7.0, "Pacific Daylight Time"),
    ZoneName::new("AKST", -9.0, "Alaska Standard Time"),
    ZoneName::new("AKDT", -8.0, "Alaska Daylight Time"),
    ZoneName::new("HST", -10.0, "Hawaii-Aleutian Standard Time"),
    ZoneName::new("AST", -4.0, "Atlantic Standard Time"),
    ZoneName::new("ADT", -3.0, "Atlantic Daylight Time"),
    ZoneName::new("NST", -3.5, "Newfoundland Standard Time"),
    ZoneName::new("NDT", -2.5, "Newfoundland Daylight Time"),
    ZoneName::new("BRT", -3.0, "Brasilia Standard Time"),
    ZoneName::new("BRST", -2.0, "Brasilia Summer Time"),
    ZoneName::new("ART", -3.0, "Argentina Standard Time"),
    ZoneName::new("COT", -5.0, "Colombia Standard Time"),
    ZoneName::new("WET", 0.0, "Western European Standard Time"),
    ZoneName::new("WEST", 1.0, "Western European Summer Time"),
    ZoneName::new("BST", 1.0, "British Summer Time"),
    ZoneName::new("CET", 1.0, "Central European Standard Time"),
    ZoneName::new("CET", 1.0, "Central European Time"),
    ZoneName::new("CEST", 2.0, "Central European Summer Time"),
    ZoneName::new("EET", 2.0, "Eastern European Standard Time"),
    ZoneName::new("EEST", 3.0, "Eastern European Summer Time"),
    ZoneName::new("MSK", 3.0, "Moscow Standard Time"),
    ZoneName::new("MSD", 4.0, "Moscow Summer Time"),
    ZoneName::new("TRT", 3.0, "Turkey Time"),
    ZoneName::new("IRST", 3.5, "Iran Standard Time"),
    ZoneName::new("WAT", 1.0, "West Africa Standard Time"),
    ZoneName::new("CAT", 2.0, "Central Africa Time"),
    ZoneName::new("SAST", 2.0, "South Africa Standard Time"),
    ZoneName::new("EAT", 3.0, "East Africa Time"),
    ZoneName::new("GST", 4.0, "Gulf Standard Time"),
    ZoneName::new("PKT", 5.0, "Pakistan Standard Time"),
    ZoneName::new("IST", 5.5, "India Standard Time"),
    ZoneName::new("IST", 2.0, "Israel Standard Time"),
    ZoneName::new("IDT", 3.0, "Israel Daylight Time"),
    ZoneName::new("IST", 1.0, "Irish Standard Time"),
    ZoneName::new("NPT", 5.75, "Nepal Time"),
    ZoneName::new("ICT", 7.0, "Indochina Time"),
    ZoneName::new("WIB", 7.0, "Western Indonesia Time"),
    ZoneName::new("CST", 8.0, "China Standard Time"),
    ZoneName::new("HKT", 8.0, "Hong Kong Standard Time"),
    ZoneName::new("SGT", 8.0, "Singapore Standard Time"),
    ZoneName::new("MYT", 8.0, "Malaysia Time"),
    ZoneName::new("JST", 9.0, "Japan Standard Time"),
    ZoneName::new("KST", 9.0, "Korean Standard Time"),
    ZoneName::new("AWST", 8.0, "Australian Western Standard Time"),
    ZoneName::new("ACST", 9.5, "Australian Central Standard Time"),
    ZoneName::new("ACDT", 10.5, "Australian Central Daylight Time"),
    ZoneName::new("AEST", 10.0, "Australian Eastern Standard Time"),
    ZoneName::new("AEDT", 11.0, "Australian Eastern Daylight Time"),
    ZoneName::new("NZST", 12.0, "New Zealand Standard Time"),
    ZoneName::new("NZDT", 13.0, "New Zealand Daylight Time"),
];

/// A time zone that a rule names.
#[derive(Clone)]
pub(super) struct Zone {
    pub rules: TimeZone,
    /// What to call its present offset, where the rules have no name for that.
    pub abbreviation: Option<&'static str>,
}

/// An instant as the clocks of one zone show it.
pub(super) struct Local {
    pub time: DateTime,
    pub offset: Offset,
    /// The nearest instant for which the zone has rules.
    pub instant: Timestamp,
}

impl Zone {
    /// `None` outside the years -9999 to 9999.
    #[inline]
    pub fn local(&self, millis: i64) -> Option<Local> {
        // A `Timestamp` stops a day short of 9999-12-31, which logs use for "never".
        let ruled =
            millis.clamp(Timestamp::MIN.as_millisecond(), Timestamp::MAX.as_second() * 1000);
        let instant = Timestamp::from_millisecond(ruled).ok()?;
        let offset = self.rules.to_offset(instant);
        let mut time = offset.to_datetime(instant);
        if millis != ruled {
            time = time.checked_add(SignedDuration::from_millis(millis - ruled)).ok()?;
        }
        Some(Local { time, offset, instant })
    }

    /// The offset that gives the later instant, where the clocks skip a time or show it twice.
    #[inline]
    pub fn offset_at(&self, time: DateTime) -> Offset {
        match self.rules.to_ambiguous_timestamp(time).offset() {
            AmbiguousOffset::Unambiguous { offset }
            | AmbiguousOffset::Gap { before: offset, .. }
            | AmbiguousOffset::Fold { after: offset, .. } => offset,
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        let place = PLACES.iter().find(|(short, _)| short.eq_ignore_ascii_case(name));
        let rules = fixed_offset(name).map(TimeZone::fixed).or_else(|| {
            let found = TimeZone::get(place.map_or(name, |(_, place)| place));
            found.ok().filter(|rules| !rules.is_unknown())
        });
        let abbreviated = |rules: TimeZone| {
            let known = UNABBREVIATED.iter().find(|(place, _)| rules.iana_name() == Some(place));
            Self { rules, abbreviation: known.map(|(_, short)| *short) }
        };
        rules.map(abbreviated).or_else(|| {
            let known = NAMES.iter().find(|known| known.short.eq_ignore_ascii_case(name))?;
            Some(Self { rules: TimeZone::fixed(known.offset()), abbreviation: Some(known.short) })
        })
    }
}

impl Prepare for Zone {
    fn prepare(arguments: &[Value<'_>]) -> Result<Self> {
        let zone = arguments[0].scalar_text().and_then(|name| Self::named(&name));
        let wanted = "a time zone such as 'Europe/Berlin' or '+02:00'";
        zone.ok_or_else(|| Error::expected(wanted, arguments[0]))
    }
}

/// Reads `Z`, `+2`, `-0330` or `+02:00`, of which the last three may follow `GMT` or `UTC`.
fn fixed_offset(name: &str) -> Option<Offset> {
    if name == "Z" {
        return Some(Offset::UTC);
    }
    let (prefix, digits) = name.split_once(['+', '-'])?;
    let plain = digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b':');
    if !plain || !["", "GMT", "UTC"].iter().any(|known| known.eq_ignore_ascii_case(prefix)) {
        return None;
    }
    let (hours, minutes) = digits.split_once(':').unwrap_or_else(|| match digits.len() {
        ..=2 => (digits, "0"),
        length => digits.split_at(length - 2),
    });
    offset(name.contains('-'), hours.parse().ok()?, minutes.parse().ok()?)
}

pub(super) fn offset(negative: bool, hours: i16, minutes: i16) -> Option<Offset> {
    let seconds = 3600 * i32::from(hours) + 60 * i32::from(minutes);
    let offset = Offset::from_seconds(if negative { -seconds } else { seconds });
    offset.ok().filter(|_| hours < 24 && minutes < 60)
}

/// A name for an offset.
pub(super) struct ZoneName {
    pub short: &'static str,
    pub full: &'static str,
    seconds: i32,
}

impl ZoneName {
    const fn new(short: &'static str, hours: f32, full: &'static str) -> Self {
        Self { short, full, seconds: (hours * 3600.0) as i32 }
    }

    pub fn all() -> &'static [Self] {
        NAMES
    }

    pub fn find(short: &str, offset: Offset) -> Option<&'static Self> {
        NAMES.iter().find(|name| name.short == short && name.seconds == offset.seconds())
    }

    pub fn offset(&self) -> Offset {
        Offset::from_seconds(self.seconds).expect("every offset in the table is under a day")
    }
}
