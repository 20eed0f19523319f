//! The parts of a record that each function gives, in the form in which they are cached.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::fast::RandomState;

use super::fields::Field::{self, *};
use super::fields::{Fields, Selection};
use crate::enrich::cache::{Cache, CacheStats};
use crate::enrich::texts::{Texts, known};
use crate::value::Value;

/// By the record's place in its file, which events cannot choose. `None` is a record that has
/// none of the fields.
pub(crate) struct RecordCache<R>(pub(super) Cache<u32, Option<Arc<R>>, RandomState>);

impl<R: Record> Default for RecordCache<R> {
    fn default() -> Self {
        Self(Cache::new(|_, record| record.as_deref().map_or(0, R::bytes)))
    }
}

/// The caches of one database.
#[derive(Default)]
pub(crate) struct Caches {
    places: RecordCache<Place>,
    metron_places: RecordCache<MetronPlace>,
    owners: RecordCache<Owner>,
}

impl Caches {
    pub(super) fn stats(&self) -> CacheStats {
        [self.places.0.stats(), self.metron_places.0.stats(), self.owners.0.stats()]
            .into_iter()
            .sum()
    }
}

pub(crate) trait Record: Selection + Sized + Send + Sync + 'static {
    fn new(fields: &Fields<'_, Self>) -> Self;
    fn bytes(&self) -> usize;
    fn cache(caches: &Caches) -> &RecordCache<Self>;
}

/// What `GEOIP` gives.
pub(crate) struct Place {
    texts: Texts<6>,
    location: Option<[f64; 2]>,
}

impl Place {
    #[inline]
    pub fn entries(&self) -> impl Iterator<Item = (&str, Value<'_>)> {
        const KEYS: [&str; 6] = [
            "country_name",
            "country_iso_code",
            "region_name",
            "city_name",
            "continent_name",
            "timezone",
        ];
        let location = self
            .location
            .map(|[lat, lon]| [("location.lat", lat.into()), ("location.lon", lon.into())]);
        known(&KEYS, self.texts.get()).chain(location.into_iter().flatten())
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

    fn bytes(&self) -> usize {
        self.texts.bytes()
    }

    fn cache(caches: &Caches) -> &RecordCache<Self> {
        &caches.places
    }
}

/// What `GEO_GET` gives: all text, and empty where unknown.
pub(crate) struct MetronPlace(Texts<8>);

impl MetronPlace {
    #[inline]
    pub fn entries(&self) -> impl Iterator<Item = (&str, Value<'_>)> {
        const KEYS: [&str; 8] = [
            "locID",
            "country",
            "city",
            "postalCode",
            "dmaCode",
            "latitude",
            "longitude",
            "location_point",
        ];
        KEYS.into_iter().zip(self.0.get()).map(|(key, text)| (key, Value::Text(text)))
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

    fn bytes(&self) -> usize {
        self.0.bytes()
    }

    fn cache(caches: &Caches) -> &RecordCache<Self> {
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
    pub fn entries(&self) -> impl Iterator<Item = (&str, Value<'_>)> {
        let name = Value::Text(&self.name);
        [("autonomous_system_number", self.number.into()), ("autonomous_system_organization", name)]
            .into_iter()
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

    fn bytes(&self) -> usize {
        self.name.len()
    }

    fn cache(caches: &Caches) -> &RecordCache<Self> {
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
