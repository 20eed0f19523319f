//! The GeoIP databases and user-agent patterns of a snapshot.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Settings, data_directory};
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::enrich::{CacheStats, GeoDatabase, GeoDownload, GeoKind, Record, Refresher, UserAgents};
use crate::input::FileStamp;
use crate::value::{Arena, Error, OwnedValue, Result, Value, fail, parse_ip};

/// The name under which a rule test supplies locations.
const TEST_TABLE_NAME: &str = "GEOIP";

#[derive(Clone, Debug, Default)]
pub(crate) struct DatabaseNeeds {
    pub city: bool,
    pub asn: bool,
    pub user_agents: bool,
}

/// What is not needed is `None`. A clone shares the caches, and has a hold on them of its own.
#[derive(Clone, Default)]
pub(crate) struct Databases {
    pub city: Option<GeoSource>,
    pub asn: Option<GeoSource>,
    pub user_agents: Option<UserAgents>,
}

/// Where one kind of look-up goes.
#[derive(Clone)]
pub(crate) struct GeoSource {
    kind: GeoKind,
    /// Asked in order, until one knows the address.
    databases: Vec<GeoDatabase>,
    /// The files that they come from, or would.
    files: Vec<PathBuf>,
    refresher: Option<Refresher>,
    /// The rows of a rule test, for which all else is a plain miss.
    test_rows: Option<Arc<HashMap<IpAddr, OwnedValue>>>,
}

impl Settings {
    /// The database that is downloaded when no file is named, if there is a data directory.
    pub fn geoip_download(&self, kind: GeoKind) -> Option<GeoDownload> {
        data_directory().map(|folder| GeoDownload::new(&folder.join("geoip"), kind))
    }

    /// Whether downloads are ruled out, here or for every program by `SIDEREAL_OFFLINE`.
    pub fn is_offline(&self) -> bool {
        const NO: [&str; 7] = ["", "0", "f", "false", "n", "no", "off"];
        let everywhere = std::env::var_os("SIDEREAL_OFFLINE");
        self.offline
            || everywhere.is_some_and(|value| !NO.iter().any(|no| value.eq_ignore_ascii_case(no)))
    }
}

impl Databases {
    pub fn load(
        needs: &DatabaseNeeds,
        settings: &Settings,
        previous: &Self,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self, Diagnostics> {
        let named = if needs.city || needs.asn { &settings.geoip[..] } else { &[] };
        let named = named.iter().map(|path| {
            previous
                .reuse_or(path, || GeoDatabase::read(path))
                .map_err(|error| Code::Unreadable.error(unusable(path, &error)))
        });
        let named = named.collect::<Result<Vec<_>, _>>()?;

        let mut source = |kind, earlier: &Option<GeoSource>| {
            let (source, problem) = match named.is_empty() {
                true => GeoSource::downloaded(kind, settings, earlier.as_ref(), previous),
                false => GeoSource::named(kind, &named),
            };
            let was_missing = earlier.as_ref().is_some_and(|earlier| earlier.databases.is_empty());
            let problem = problem.map(|problem| source.warning(&problem));
            warnings.extend(problem.filter(|_| !was_missing));
            source
        };
        Ok(Self {
            city: needs.city.then(|| source(GeoKind::City, &previous.city)),
            asn: needs.asn.then(|| source(GeoKind::Asn, &previous.asn)),
            user_agents: needs
                .user_agents
                .then(|| previous.current_user_agents(settings))
                .transpose()?,
        })
    }

    pub fn for_test(
        &self,
        needs: &DatabaseNeeds,
        supplied: &[(String, OwnedValue)],
    ) -> Result<Self> {
        let mut rows = HashMap::new();
        for (_, given) in supplied.iter().filter(|(name, _)| name == TEST_TABLE_NAME) {
            let Value::Map(given) = given.get() else {
                return Err(
                    Error::expected("a map of address to row", given.get()).within(TEST_TABLE_NAME)
                );
            };
            for (key, row) in given.iter() {
                let Some(address) = parse_ip(key) else {
                    fail!("{TEST_TABLE_NAME}: '{key}' is not an address")
                };
                rows.insert(address, OwnedValue::new(*row));
            }
        }
        let rows = Arc::new(rows);
        let source =
            |kind| GeoSource { test_rows: Some(Arc::clone(&rows)), ..GeoSource::empty(kind) };
        Ok(Self {
            city: needs.city.then(|| source(GeoKind::City)),
            asn: needs.asn.then(|| source(GeoKind::Asn)),
            user_agents: self.user_agents.clone(),
        })
    }

    pub fn files(&self) -> Vec<PathBuf> {
        let patterns = self.pattern_file().map(|(path, _)| path.to_owned());
        self.sources().flat_map(|source| source.files.clone()).chain(patterns).collect()
    }

    pub fn is_same_version(&self, other: &Self) -> bool {
        self.opened().map(GeoDatabase::stamp).eq(other.opened().map(GeoDatabase::stamp))
            && self.pattern_file() == other.pattern_file()
    }

    /// Also starts any download that is due, and is true when one has ended.
    pub fn is_stale(&self) -> bool {
        self.sources().filter_map(|source| source.refresher.as_ref()).any(Refresher::poll)
    }

    pub fn release_caches(&mut self) {
        let sources = self.city.iter_mut().chain(&mut self.asn);
        sources.flat_map(|source| &mut source.databases).for_each(GeoDatabase::release_caches);
        self.user_agents.iter_mut().for_each(UserAgents::release_caches);
    }

    /// The caches in use: `geoip`, `asn` and `user_agent`. A new file starts its counts anew.
    pub fn cache_stats(&self) -> Vec<(&'static str, CacheStats)> {
        let geo =
            |source: &GeoSource| source.databases.iter().map(|database| database.stats()).sum();
        let caches = [
            ("geoip", self.city.as_ref().map(geo)),
            ("asn", self.asn.as_ref().map(geo)),
            ("user_agent", self.user_agents.as_ref().map(UserAgents::stats)),
        ];
        caches.into_iter().filter_map(|(name, stats)| Some((name, stats?))).collect()
    }

    fn pattern_file(&self) -> Option<(&Path, &FileStamp)> {
        self.user_agents.as_ref()?.file()
    }

    /// These patterns with their cache, unless the settings name others or the file has changed.
    fn current_user_agents(&self, settings: &Settings) -> Result<UserAgents, Diagnostic> {
        let Some(path) = &settings.user_agents else {
            return Ok(self.user_agents.clone().unwrap_or_default());
        };
        let stamp = path.metadata().ok().map(FileStamp::from);
        let is_current =
            |kept: &UserAgents| kept.file().is_some_and(|(_, it)| Some(it) == stamp.as_ref());
        let kept = self.user_agents.clone().filter(is_current);
        kept.map_or_else(|| UserAgents::read(path), Ok).map_err(|cause| {
            let problem =
                format_args!("cannot use the user-agent patterns {}: {cause}", path.display());
            Code::Unreadable.error(problem).help("it should be uap-core's regexes.yaml")
        })
    }

    fn sources(&self) -> impl Iterator<Item = &GeoSource> {
        self.city.iter().chain(&self.asn)
    }

    fn opened(&self) -> impl Iterator<Item = &GeoDatabase> {
        self.sources().flat_map(|source| &source.databases)
    }

    /// The database that is open already, with its cache, unless the file has changed.
    fn reuse_or(
        &self,
        path: &Path,
        open: impl FnOnce() -> io::Result<GeoDatabase>,
    ) -> io::Result<GeoDatabase> {
        match self.opened().find(|database| database.path() == path && database.is_current()) {
            Some(database) => Ok(database.clone()),
            None => open(),
        }
    }
}

impl GeoSource {
    #[inline]
    pub fn find<'a, R: Record>(
        &'a self,
        address: IpAddr,
        arena: &'a Arena,
    ) -> Result<Option<&'a R>> {
        for database in &self.databases {
            if let Some(record) = database.find(address, arena)? {
                return Ok(Some(record));
            }
        }
        if self.databases.is_empty() && self.test_rows.is_none() {
            fail!("there is no {} database", self.kind);
        }
        Ok(None)
    }

    pub fn prefetch(&self, addresses: &[Ipv4Addr]) {
        self.databases.iter().for_each(|database| database.prefetch(addresses));
    }

    /// The row that a rule test gives for an address.
    #[inline]
    pub fn supplied(&self, address: IpAddr) -> Option<Value<'_>> {
        self.test_rows.as_ref()?.get(&address).map(OwnedValue::get)
    }

    fn empty(kind: GeoKind) -> Self {
        Self { kind, databases: Vec::new(), files: Vec::new(), refresher: None, test_rows: None }
    }

    /// Gives the source and what is wrong with it, if anything.
    fn named(kind: GeoKind, named: &[GeoDatabase]) -> (Self, Option<String>) {
        let mut databases: Vec<_> = named.iter().filter(|one| one.answers(kind)).cloned().collect();
        if kind == GeoKind::City {
            // Some ASN files list countries too, and must not hide a city file that follows.
            databases.sort_by_key(|database| !database.has_cities());
        }
        let problem = databases.is_empty().then(|| "no file given with --geoip is one".to_owned());
        let files = named.iter().map(|database| database.path().to_owned()).collect();
        (Self { databases, files, ..Self::empty(kind) }, problem)
    }

    /// Gives the source and what is wrong with it, if anything.
    fn downloaded(
        kind: GeoKind,
        settings: &Settings,
        earlier: Option<&Self>,
        previous: &Databases,
    ) -> (Self, Option<String>) {
        let Some(download) = settings.geoip_download(kind) else {
            return (
                Self::empty(kind),
                Some("there is no data directory to download it to".to_owned()),
            );
        };
        let refresher = (!settings.is_offline()).then(|| {
            let running = earlier.and_then(|earlier| earlier.refresher.clone());
            running.unwrap_or_else(|| Refresher::start(download.clone()))
        });
        let failure = refresher.as_ref().and_then(Refresher::take_failure);
        let opened = previous.reuse_or(download.path(), || download.open());
        let problem = match (failure, &opened) {
            (Some(failure), _) => Some(format!("the download failed: {failure}")),
            (None, Ok(_)) => None,
            (None, Err(error)) if error.kind() == io::ErrorKind::NotFound => {
                Some("none has been downloaded".to_owned())
            }
            (None, Err(error)) => Some(unusable(download.path(), error)),
        };
        let databases = match opened {
            Ok(database) => vec![database],
            Err(_) => earlier.map(|earlier| earlier.databases.clone()).unwrap_or_default(),
        };
        (
            Self {
                databases,
                files: vec![download.path().to_owned()],
                refresher,
                ..Self::empty(kind)
            },
            problem,
        )
    }

    fn warning(&self, problem: &str) -> Diagnostic {
        let kind = self.kind;
        if !self.databases.is_empty() {
            return Code::MissingData
                .warning(format_args!("the old GeoIP {kind} database stays in use: {problem}"));
        }
        Code::MissingData.warning(format_args!("there is no GeoIP {kind} database: {problem}"))
            .help("each look-up will fail and tag its event; name a file with --geoip, or run `sidereal geoip update`")
    }
}

fn unusable(path: &Path, error: &io::Error) -> String {
    format!("cannot use the GeoIP database {}: {error}", path.display())
}
