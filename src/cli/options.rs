//! The options that several commands take.

use std::env;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use clap::builder::{
    FalseyValueParser, PossibleValuesParser, RangedU64ValueParser, TypedValueParser,
};
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use sidereal::pipeline::formats::{Events, Format, InputError};
use sidereal::{Config, Encoding, Settings};

#[derive(Args, Debug)]
#[command(next_help_heading = "Rules and data")]
pub struct Options {
    /// A rule file or a folder of them [default: the packaged sensors]
    #[arg(long, global = true, env = "SIDEREAL_RULES", value_name = "FILE|DIR")]
    pub rules: Option<PathBuf>,

    /// A Sigma rule file, or a folder to search recursively; can be repeated [env:
    /// SIDEREAL_SIGMA, a list like PATH]
    #[arg(long, global = true, value_name = "FILE|DIR")]
    sigma: Vec<PathBuf>,

    /// The folder that stores threat feeds and other tables [default: in the user's data directory]
    #[arg(long, global = true, env = "SIDEREAL_STORE", value_name = "DIR")]
    store: Option<PathBuf>,

    /// A GeoIP city, country or ASN database (.mmdb); can be repeated [default: DB-IP Lite, downloaded] [env:
    /// SIDEREAL_GEOIP, a list like PATH]
    #[arg(long, global = true, value_name = "FILE")]
    geoip: Vec<PathBuf>,

    /// User agent patterns: uap-core's regexes.yaml [default: the built-in copy]
    #[arg(long, global = true, env = "SIDEREAL_USER_AGENTS", value_name = "FILE")]
    user_agents: Option<PathBuf>,

    /// Never download a GeoIP database
    #[arg(long, global = true, env = "SIDEREAL_OFFLINE", value_parser = FalseyValueParser::new())]
    offline: bool,

    /// The encoding of files with no byte-order mark, such as windows-1252 [default: UTF-8]
    #[arg(long, global = true, env = "SIDEREAL_ENCODING", value_name = "NAME", value_parser = encoding)]
    encoding: Option<&'static Encoding>,
}

impl Options {
    pub fn config(&self) -> Config {
        let mut config = Config::default();
        config.rules.clone_from(&self.rules);
        config.sigma = paths(&self.sigma, "SIDEREAL_SIGMA");
        config.settings = self.settings();
        config
    }

    pub fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.store.clone_from(&self.store);
        settings.geoip = paths(&self.geoip, "SIDEREAL_GEOIP");
        settings.user_agents.clone_from(&self.user_agents);
        settings.offline = self.offline;
        settings.encoding = self.encoding;
        settings
    }
}

/// For the commands that read events.
#[derive(Args, Clone, Debug, Default)]
pub struct InputOptions {
    /// The log format [default: detected for each input]
    #[arg(long, ignore_case = true, value_parser = PossibleValuesParser::new(Format::NAMES).try_map(|name| name.parse::<Format>()))]
    format: Option<Format>,

    /// The time zone of text logs whose timestamps have none, such as Europe/Berlin [default: UTC]
    #[arg(long, env = "SIDEREAL_TIMEZONE", value_name = "ZONE", allow_hyphen_values = true, value_parser = zone)]
    timezone: Option<TimeZone>,
}

impl InputOptions {
    pub fn open(&self, inputs: &[PathBuf], settings: &Settings) -> Result<Events, InputError> {
        Events::open(inputs, self.format, settings.encoding).map(|events| self.in_zone(events))
    }

    pub fn follow(&self, inputs: &[PathBuf], settings: &Settings) -> Result<Events, InputError> {
        Events::follow(inputs, self.format, settings.encoding).map(|events| self.in_zone(events))
    }

    pub fn read(&self, name: &str, bytes: Vec<u8>, settings: &Settings) -> Events {
        let reader = std::io::Cursor::new(bytes);
        self.in_zone(Events::from_reader(name, reader, self.format, settings.encoding))
    }

    fn in_zone(&self, events: Events) -> Events {
        events.in_zone(self.timezone.clone().unwrap_or(TimeZone::UTC))
    }
}

/// The paths of a flag that may be repeated, or else those of its variable.
fn paths(given: &[PathBuf], variable: &str) -> Vec<PathBuf> {
    match env::var_os(variable) {
        Some(list) if given.is_empty() => {
            env::split_paths(&list).filter(|path| path != "").collect()
        }
        _ => given.to_vec(),
    }
}

fn zone(name: &str) -> Result<TimeZone, &'static str> {
    let zone = DateTimeParser::new().parse_time_zone(name);
    zone.map_err(|_| "it is not a known zone, such as America/New_York, UTC or +05:30")
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("it is not a known encoding, such as windows-1252 or shift_jis")
}

/// Reads a number of threads or partitions.
pub(super) fn count() -> impl TypedValueParser<Value = NonZeroUsize> {
    RangedU64ValueParser::<usize>::new().range(1..=1024).try_map(NonZeroUsize::try_from)
}
