//! One open database.

use std::fs::{self, File};
use std::net::{IpAddr, Ipv4Addr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;
use std::{fmt, io};

use maxminddb::{MaxMindDbError, Reader, WithinOptions};

use super::GeoKind;
use super::fields::Field::{self, *};
use super::fields::{Fields, Selection};
use super::file::Bytes;
use super::found::FoundLinks;
use super::records::{Cached, Caches, Record};
use super::tree::Tree;
use crate::enrich::{CacheStats, Group};
use crate::input::FileStamp;
use crate::value::{Arena, Error, Result};

/// How many networks are searched for records that tell the kind of a database, and how many
/// such records are enough.
const SURVEYED_NETWORKS: usize = 100_000;
const SURVEYED_RECORDS: usize = 200;

/// A city, country or ASN database, and the cache of its records. Clones share both.
#[derive(Clone)]
pub struct GeoDatabase {
    file: Arc<Opened>,
    caches: Caches,
    found: FoundLinks,
}

struct Opened {
    path: PathBuf,
    stamp: FileStamp,
    contents: Contents,
    reader: Reader<Bytes>,
    tree: Tree,
}

impl GeoDatabase {
    /// Reads a file into memory. It may be gzipped. Errors do not name the file.
    pub fn read(path: &Path) -> io::Result<Self> {
        Self::open(path, Bytes::copy)
    }

    /// Maps a download, which only a rename ever replaces.
    pub(super) fn map(path: &Path) -> io::Result<Self> {
        Self::open(path, Bytes::map)
    }

    fn open(path: &Path, load: fn(&mut File) -> io::Result<Bytes>) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let stamp = file.metadata()?.into();
        let bytes = load(&mut file)?;
        if bytes.as_ref().get(257..262) == Some(b"ustar") {
            return Err(invalid("it is a tar archive; unpack it and name the .mmdb file inside"));
        }
        let reader = Reader::from_source(bytes.clone())
            .map_err(|_| invalid("it is not a whole database in the MaxMind DB (.mmdb) format"))?;
        let contents = Contents::survey(&reader).map_err(invalid)?;
        if !contents.countries && !contents.cities && !contents.systems {
            let name = &reader.metadata().database_type;
            return Err(invalid(format!(
                "it is a `{name}` database, with no cities, countries or AS numbers"
            )));
        }
        let tree = Tree::new(bytes, reader.metadata());
        let file = Arc::new(Opened { path: path.to_owned(), stamp, contents, reader, tree });
        Ok(Self { file, caches: Caches::default(), found: FoundLinks::default() })
    }

    /// The file that it came from.
    pub fn path(&self) -> &Path {
        &self.file.path
    }

    /// What its vendor calls it, such as `DBIP-City-Lite`.
    pub fn name(&self) -> &str {
        &self.file.reader.metadata().database_type
    }

    /// When its vendor built it.
    pub fn built(&self) -> SystemTime {
        self.file.reader.metadata().build_time().expect("it was checked on opening")
    }

    /// Whether it answers this kind of look-up. Its records decide, and not its name.
    pub fn answers(&self, kind: GeoKind) -> bool {
        match kind {
            GeoKind::City => self.file.contents.cities || self.file.contents.countries,
            GeoKind::Asn => self.file.contents.systems,
        }
    }

    pub(crate) fn has_cities(&self) -> bool {
        self.file.contents.cities
    }

    pub(crate) fn stamp(&self) -> &FileStamp {
        &self.file.stamp
    }

    /// Whether the file is still the one that was opened.
    pub(crate) fn is_current(&self) -> bool {
        fs::metadata(&self.file.path).is_ok_and(|now| self.file.stamp == now.into())
    }

    /// Checks every node and record.
    pub(super) fn verify(&self) -> io::Result<()> {
        self.file.reader.verify().map_err(invalid)
    }

    pub(crate) fn stats(&self) -> CacheStats {
        self.caches.stats()
    }

    pub(crate) fn release_caches(&mut self) {
        self.caches.release_caches();
    }

    pub(crate) fn prefetch(&self, addresses: &[Ipv4Addr]) {
        let found = addresses.iter().zip(self.file.tree.find_all(addresses));
        let links =
            found.filter_map(|(address, link)| link.inspect(|it| self.found.insert(*address, *it)));
        self.caches.prefetch(&Group::from_iter(links));
    }

    #[inline]
    pub(crate) fn find<'a, R: Record>(
        &'a self,
        address: IpAddr,
        arena: &'a Arena,
    ) -> Result<Option<&'a R>> {
        let link = self.found.get(address).or_else(|| self.file.tree.find(address));
        let Some(link) = link else { return Ok(None) };
        let decode = || Ok(Cached { link, record: self.decode(address)? });
        Ok(R::cache(&self.caches).get(&link, arena, decode)?.record.as_ref())
    }

    #[inline(never)]
    fn decode<R: Record>(&self, address: IpAddr) -> Result<Option<R>> {
        let fields = self.file.reader.lookup(address).and_then(|found| found.decode::<Fields<R>>());
        let fields =
            fields.map_err(|error| Error::new(format_args!("the database is damaged: {error}")))?;
        Ok(fields.filter(|fields| !fields.is_empty()).map(|fields| R::new(&fields)))
    }
}

impl fmt::Debug for GeoDatabase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GeoDatabase").field("path", &self.file.path).finish_non_exhaustive()
    }
}

fn invalid(reason: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, reason.to_string())
}

/// What the first records of a database hold.
#[derive(Default)]
struct Contents {
    cities: bool,
    countries: bool,
    systems: bool,
}

impl Selection for Contents {
    const FIELDS: &[Field] = &[City, Latitude, Country, CountryCode, CountryName, SystemNumber];
}

impl Contents {
    fn survey(reader: &Reader<Bytes>) -> Result<Self, MaxMindDbError> {
        let networks = reader.networks(WithinOptions::default().include_networks_without_data())?;
        let records = networks
            .take(SURVEYED_NETWORKS)
            .filter_map(|network| {
                network.and_then(|network| network.decode::<Fields<Self>>()).transpose()
            })
            .filter(|fields| !fields.as_ref().is_ok_and(Fields::is_empty));
        let mut contents = Self::default();
        for fields in records.take(SURVEYED_RECORDS) {
            let fields = fields?;
            let has = |any: &[Field]| any.iter().any(|field| !fields.get(*field).is_null());
            contents.cities |= has(&[City, Latitude]);
            contents.countries |= has(&[Country, CountryCode, CountryName]);
            contents.systems |= has(&[SystemNumber]);
        }
        Ok(contents)
    }
}
