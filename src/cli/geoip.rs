//! `sidereal geoip`.

use std::io::{self, Write};
use std::path::Path;
use std::time::SystemTime;

use serde::Serialize;
use sidereal::enrich::{DB_IP_CREDIT, GeoDatabase, GeoDownload, GeoKind};
use sidereal::{Diagnostic, Settings, printable};

use super::outcome::show;
use super::{Options, Outcome, Status};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,

    /// Report as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the databases that rules would use
    Status,
    /// Download the newest DB-IP Lite city and ASN databases, or those of the mirror SIDEREAL_GEOIP_URL
    Update,
}

/// One file, and what it holds or why it cannot be used.
#[derive(Default, Serialize)]
struct Report {
    file: String,
    kinds: Vec<String>,
    name: Option<String>,
    built: Option<String>,
    downloaded: Option<String>,
    error: Option<String>,
}

pub fn run(arguments: Arguments, options: &Options) -> Outcome {
    let settings = options.settings();
    let mut failed = false;
    let (reports, credit) = match arguments.action {
        Action::Status if !settings.geoip.is_empty() => {
            let report = |path: &Path| Report::new(path, GeoDatabase::read(path));
            (settings.geoip.iter().map(|path| report(path)).collect::<Vec<_>>(), None)
        }
        Action::Status => {
            (downloads(&settings)?.iter().map(Report::of_download).collect(), Some(DB_IP_CREDIT))
        }
        Action::Update if settings.is_offline() => {
            return Err("nothing is downloaded with --offline or SIDEREAL_OFFLINE".into());
        }
        Action::Update => {
            let downloads = downloads(&settings)?;
            for error in downloads.iter().filter_map(|(_, download)| download.fetch().err()) {
                show(&Diagnostic::error(format_args!("the download failed: {error}")));
                failed = true;
            }
            (downloads.iter().map(Report::of_download).collect(), Some(DB_IP_CREDIT))
        }
    };

    let mut out = io::stdout().lock();
    if arguments.json {
        writeln!(out, "{}", serde_json::json!({ "databases": reports, "credit": credit }))?;
    } else {
        reports.iter().try_for_each(|report| report.print(&mut out))?;
        credit.iter().try_for_each(|credit| writeln!(out, "{credit}"))?;
    }
    failed |= reports.iter().any(|report| report.error.is_some());
    Ok(if failed { Status::Failure } else { Status::Success })
}

fn downloads(settings: &Settings) -> Result<Vec<(GeoKind, GeoDownload)>, &'static str> {
    let download = |kind| Some((kind, settings.geoip_download(kind)?));
    GeoKind::ALL
        .into_iter()
        .map(download)
        .collect::<Option<_>>()
        .ok_or("there is no data directory; set HOME")
}

impl Report {
    fn new(path: &Path, opened: io::Result<GeoDatabase>) -> Self {
        let report = Self { file: path.display().to_string(), ..Self::default() };
        match opened {
            Ok(database) => Self {
                kinds: GeoKind::ALL
                    .iter()
                    .filter(|kind| database.answers(**kind))
                    .map(GeoKind::to_string)
                    .collect(),
                name: Some(database.name().to_owned()),
                built: day(database.built()),
                ..report
            },
            Err(error) => Self { error: Some(error.to_string()), ..report },
        }
    }

    fn of_download((kind, download): &(GeoKind, GeoDownload)) -> Self {
        let report = match download.downloaded() {
            Some(time) => {
                Self { downloaded: day(time), ..Self::new(download.path(), download.open()) }
            }
            None => Self { file: download.path().display().to_string(), ..Self::default() },
        };
        Self { kinds: vec![kind.to_string()], ..report }
    }

    fn print(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "{}", self.file)?;
        let missing = self.name.is_none() && self.error.is_none();
        let lines = [
            ("holds", Some(self.kinds.join(", ")).filter(|kinds| !kinds.is_empty())),
            ("name", self.name.clone()),
            ("built", self.built.clone()),
            ("downloaded", self.downloaded.clone().or(missing.then(|| "not yet".to_owned()))),
            ("error", self.error.clone()),
        ];
        for (label, value) in lines {
            value
                .iter()
                .try_for_each(|value| writeln!(out, "  {label:<12}{}", printable(value)))?;
        }
        writeln!(out)
    }
}

fn day(time: SystemTime) -> Option<String> {
    jiff::Timestamp::try_from(time).ok().map(|time| time.strftime("%F").to_string())
}
