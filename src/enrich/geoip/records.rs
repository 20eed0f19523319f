//! The parts of a record that each function gives, in the form in which they are cached.

use std::borrow::Cow;

use foldhash::fast::RandomState;

use super::fields::Field::{self, *};
use super::fields::{Fields, Selection};
use crate::enrich::cache::{Cache, CacheStats, Entry};
use crate::enrich::texts::{Texts, known};
use crate::value::{Arena, Result, Value};

pub(crate) struct Cached<R> {
    /// The record's place in its file, which events cannot choose.
    pub(super) link: u32,
    /// `None` if it has none of the fields.
    pub(super) record: Option<R>,
}

impl<R: Record> Entry for Cached<R> {
    type Key = u32;
    type Hasher = RandomState;

    #[inline]
    fn key(&self) -> &u32 {
        &self.link
    }

    fn text(&self) -> &str {
        self.record.as_ref().map_or("", R::text)
    }
}

/// The caches of one database.
#[derive(Clone, Default)]
pub(crate) struct Caches {
    places: Cache<Cached<Place>>,
    metron_places: Cache<Cached<MetronPlace>>,
    owners: Cache<Cached<Owner>>,
}

impl Caches {
    pub(super) fn release_caches(&mut self) {
        self.places.release_caches();
        self.metron_places.release_caches();
        self.owners.release_caches();
    }

    pub(super) fn prefetch(&self, links: &[u32]) {
        self.places.prefetch(links.iter());
        self.metron_places.prefetch(links.iter());
        self.owners.prefetch(links.iter());
    }

    pub(super) fn stats(&self) -> CacheStats {
        [self.places.stats(), self.metron_places.stats(), self.owners.stats()].into_iter().sum()
    }
}

pub(crate) trait Record: Selection + Sized + Send + Sync + 'static {
    fn new(fields: &Fields<'_, Self>) -> Self;
    fn text(&self) -> &str;
    fn cache(caches: &Caches) -> &Cache<Cached<Self>>;
}

/// What `GEOIP` gives.
pub(crate) struct Place {
    texts: Texts<6>,
    location: Option<[f64; 2]>,
}

impl Place {
    #[inline]
    pub fn to_map<'a>(&'a self, arena: &'a Arena) -> Result<Value<'a>> {
        let [country, code, region, city, continent, zone] = self.texts.get();
        arena.record([
            ("country_name", known(country)),
            ("country_iso_code", known(code)),
            ("region_name", known(region)),
            ("city_name", known(city)),
            ("continent_name", known(continent)),
            ("timezone", known(zone)),
            ("location.lat", self.location.map(|[lat, _]| lat).into()),
            ("location.lon", self.location.map(|[_, lon]| lon).into()),
        ])
    }
}

impl Selection for Place {
    const FIELDS: &[Field] = &[
        Country,
        CountryCode,
        CountryName,
        Continent,
        ContinentName,
        Region,
        City,
        TimeZone,
        Latitude,
        Longitude,
    ];
}

impl Record for Place {
    fn new(fields: &Fields<'_, Self>) -> Self {
        let texts = [
            own_or_flat(fields, CountryName, Country, |flat| !is_code(flat)),
            own_or_flat(fields, CountryCode, Country, is_code),
            fields.text(Region),
            fields.text(City),
            own_or_flat(fields, ContinentName, Continent, |flat| !is_code(flat)),
            fields.text(TimeZone),
        ];
        Self { texts: Texts::new(texts.each_ref().map(|text| &**text)), location: location(fields) }
    }

    fn text(&self) -> &str {
        self.texts.joined()
    }

    fn cache(caches: &Caches) -> &Cache<Cached<Self>> {
        &caches.places
    }
}

/// What `GEO_GET` gives: all text, and empty where unknown.
pub(crate) struct MetronPlace(Texts<8>);

impl MetronPlace {
    #[inline]
    pub fn to_map<'a>(&'a self, arena: &'a Arena) -> Result<Value<'a>> {
        let [id, country, city, postal_code, metro_code, lat, lon, point] = self.0.get();
        arena.record([
            ("locID", id.into()),
            ("country", country.into()),
            ("city", city.into()),
            ("postalCode", postal_code.into()),
            ("dmaCode", metro_code.into()),
            ("latitude", lat.into()),
            ("longitude", lon.into()),
            ("location_point", point.into()),
        ])
    }
}

impl Selection for MetronPlace {
    const FIELDS: &[Field] =
        &[CityId, Country, CountryCode, City, PostalCode, MetroCode, Latitude, Longitude];
}

impl Record for MetronPlace {
    fn new(fields: &Fields<'_, Self>) -> Self {
        let point = location(fields).map_or_else(String::new, |[lat, lon]| {
            [zmij::Buffer::new().format(lat), zmij::Buffer::new().format(lon)].join(",")
        });
        let (latitude, longitude) = point.split_once(',').unwrap_or_default();
        Self(Texts::new([
            &fields.text(CityId),
            &own_or_flat(fields, CountryCode, Country, is_code),
            &fields.text(City),
            &fields.text(PostalCode),
            &fields.text(MetroCode),
            latitude,
            longitude,
            &point,
        ]))
    }

    fn text(&self) -> &str {
        self.0.joined()
    }

    fn cache(caches: &Caches) -> &Cache<Cached<Self>> {
        &caches.metron_places
    }
}

/// What `ASN_GET` gives.
pub(crate) struct Owner {
    number: Option<i64>,
    name: Box<str>,
}

impl Owner {
    #[inline]
    pub fn to_map<'a>(&'a self, address: &'a str, arena: &'a Arena) -> Result<Value<'a>> {
        arena.record([
            ("autonomous_system_number", self.number.into()),
            ("autonomous_system_organization", Value::Text(&self.name)),
            ("network", address.into()),
        ])
    }
}

impl Selection for Owner {
    const FIELDS: &[Field] = &[SystemNumber, SystemName];
}

impl Record for Owner {
    fn new(fields: &Fields<'_, Self>) -> Self {
        let number = fields.text(SystemNumber).trim_start_matches("AS").parse().ok();
        Self { number, name: fields.text(SystemName).into() }
    }

    fn text(&self) -> &str {
        &self.name
    }

    fn cache(caches: &Caches) -> &Cache<Cached<Self>> {
        &caches.owners
    }
}

fn location<S>(fields: &Fields<'_, S>) -> Option<[f64; 2]> {
    Some([fields.get(Latitude).as_float()?, fields.get(Longitude).as_float()?])
}

/// The text of the field `own`, or else that of the ambiguous field `flat` if it `fits`.
fn own_or_flat<'a, S>(
    fields: &Fields<'a, S>,
    own: Field,
    flat: Field,
    fits: fn(&str) -> bool,
) -> Cow<'a, str> {
    match (fields.get(own), fields.get(flat)) {
        (Value::Null, Value::Text(text)) if fits(text) => text.into(),
        _ => fields.text(own),
    }
}

fn is_code(text: &str) -> bool {
    text.len() == 2
}
