//! Fetching DB-IP Lite into the data directory.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use ureq::Body;
use ureq::tls::{RootCerts, TlsConfig};

use super::file::{MAX_UNPACKED_BYTES, unpack};
use super::{GeoDatabase, GeoKind};

/// The credit that the licence of the downloaded databases asks for.
pub const DB_IP_CREDIT: &str =
    "IP Geolocation by DB-IP (https://db-ip.com), licensed under CC BY 4.0";

const DB_IP_URL: &str = "https://download.db-ip.com/free";

/// Names a mirror that holds the same file names.
const URL_VARIABLE: &str = "SIDEREAL_GEOIP_URL";

const REFRESH_AFTER: Duration = Duration::from_hours(30 * 24);
pub(super) const RETRY_AFTER: Duration = Duration::from_hours(1);
const SILENCE_TIMEOUT: Duration = Duration::from_secs(15);
const TOTAL_TIMEOUT: Duration = Duration::from_mins(30);

/// The downloaded copy of one DB-IP Lite database, which need not exist yet.
#[derive(Clone, Debug)]
pub struct GeoDownload {
    kind: GeoKind,
    path: PathBuf,
}

impl GeoDownload {
    pub(crate) fn new(folder: &Path, kind: GeoKind) -> Self {
        Self { kind, path: folder.join(stem(kind) + ".mmdb") }
    }

    /// Where it is kept.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Opens it. Errors do not name the file.
    pub fn open(&self) -> io::Result<GeoDatabase> {
        GeoDatabase::map(&self.path)
    }

    /// When it was downloaded, if it ever was.
    pub fn downloaded(&self) -> Option<SystemTime> {
        modified(&self.path)
    }

    /// Whether it is missing or old, and no process has tried to fetch it of late.
    pub(super) fn is_due(&self) -> bool {
        let within = |time: Option<SystemTime>, age| {
            time.is_some_and(|time| time.elapsed().unwrap_or_else(|ahead| ahead.duration()) < age)
        };
        !within(self.downloaded(), REFRESH_AFTER)
            && !within(modified(&self.lock_path()), RETRY_AFTER)
    }

    /// Downloads the newest edition, verifies it and renames it into place, with a progress bar
    /// on a terminal. On any failure the old file stays.
    pub fn fetch(&self) -> io::Result<()> {
        let before = self.downloaded();
        let _lock = self.lock().map_err(|error| about(self.lock_path().display(), error))?;
        if self.downloaded() != before {
            return Ok(()); // Another process fetched it while we waited.
        }
        let (url, body) = self.request()?;
        let partial = self.path.with_extension("partial");
        self.install(body, &partial).map_err(|error| {
            // It may never have been made.
            let _ = fs::remove_file(&partial);
            about(format_args!("saving {url} as {}", self.path.display()), error)
        })
    }

    /// The lock file's time is that of the last attempt.
    fn lock(&self) -> io::Result<File> {
        fs::create_dir_all(self.path.parent().expect("it was joined to a folder"))?;
        let lock = File::create(self.lock_path())?;
        lock.lock()?;
        lock.set_modified(SystemTime::now())?;
        Ok(lock)
    }

    fn lock_path(&self) -> PathBuf {
        self.path.with_extension("lock")
    }

    /// Asks for this month's edition, or for last month's if that is not out yet.
    fn request(&self) -> io::Result<(String, Body)> {
        // A host program may have installed a provider of its own, which serves as well.
        #[allow(deprecated, reason = "it lacks post-quantum key exchange, and the data is public")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let agent = ureq::Agent::config_builder()
            .user_agent(concat!("sidereal/", env!("CARGO_PKG_VERSION")))
            // A company's proxy signs with a certificate that only the system knows.
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .timeout_resolve(Some(SILENCE_TIMEOUT))
            .timeout_connect(Some(SILENCE_TIMEOUT))
            .timeout_per_read(Some(SILENCE_TIMEOUT))
            .timeout_global(Some(TOTAL_TIMEOUT))
            .build()
            .new_agent();
        let base = std::env::var(URL_VARIABLE).unwrap_or_else(|_| DB_IP_URL.to_owned());
        let get = |months_ago: i32| {
            let day = TimeZone::UTC.to_datetime(Timestamp::now()).date() - months_ago.months();
            let base = base.trim_end_matches('/');
            let stem = stem(self.kind);
            let url = format!("{base}/{stem}-{}-{:02}.mmdb.gz", day.year(), day.month());
            (agent.get(&url).call(), url)
        };
        let (response, url) = match get(0) {
            (Err(ureq::Error::StatusCode(404)), _) => get(1),
            answer => answer,
        };
        let response = response.map_err(|error| about(&url, error.into_io()))?;
        Ok((url, response.into_body()))
    }

    #[cfg(feature = "cli")]
    fn with_progress(&self, body: Body) -> impl io::Read + use<> {
        use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
        let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}");
        (body.content_length().map_or_else(ProgressBar::no_length, ProgressBar::new))
            .with_style(style.expect("the template is valid"))
            .with_message(format!("Downloading the DB-IP Lite {} database", self.kind))
            .with_finish(ProgressFinish::AndClear)
            .wrap_read(body.into_reader())
    }

    #[cfg(not(feature = "cli"))]
    fn with_progress(&self, body: Body) -> impl io::Read + use<> {
        body.into_reader()
    }

    fn install(&self, body: Body, partial: &Path) -> io::Result<()> {
        let mut file = BufWriter::new(File::create(partial)?);
        unpack(self.with_progress(body), &mut file, MAX_UNPACKED_BYTES)?;
        file.flush()?;
        file.get_ref().sync_all()?;

        let database = GeoDatabase::map(partial)?;
        if !database.answers(self.kind) {
            return Err(io::Error::other(format!("it holds no {} data", self.kind)));
        }
        database.verify()?;
        fs::rename(partial, &self.path)
    }
}

fn stem(kind: GeoKind) -> String {
    format!("dbip-{kind}-lite").to_ascii_lowercase()
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|metadata| metadata.modified()).ok()
}

fn about(subject: impl std::fmt::Display, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{subject}: {error}"))
}
