//! Picks the wanted fields out of a record, however its vendor lays them out.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor,
};

use crate::value::Value;

#[derive(Clone, Copy)]
pub(crate) enum Field {
    /// A flat `country`, which is a name in some files and a code in others.
    Country,
    CountryCode,
    CountryName,
    /// A flat `continent`, likewise.
    Continent,
    ContinentName,
    Region,
    City,
    CityId,
    PostalCode,
    MetroCode,
    TimeZone,
    Latitude,
    Longitude,
    SystemNumber,
    SystemName,
}
use Field::*;

const FIELDS: usize = SystemName as usize + 1;

/// MaxMind's nested keys, which DB-IP and IP2Location follow, and then the flat ones of IPinfo
/// and others. Of a list, the first item is read.
const RECORD: Key = Key::map(
    "",
    &[
        Key::map(
            "city",
            &[Key::of("geoname_id", CityId), Key::map("names", &[Key::of("en", City)])],
        )
        .or(City),
        Key::map("continent", &[Key::map("names", &[Key::of("en", ContinentName)])]).or(Continent),
        Key::map(
            "country",
            &[Key::of("iso_code", CountryCode), Key::map("names", &[Key::of("en", CountryName)])],
        )
        .or(Country),
        Key::map(
            "location",
            &[
                Key::of("latitude", Latitude),
                Key::of("longitude", Longitude),
                Key::of("metro_code", MetroCode),
                Key::of("time_zone", TimeZone),
            ],
        ),
        Key::map("postal", &[Key::of("code", PostalCode)]),
        Key::map("subdivisions", &[Key::map("names", &[Key::of("en", Region)])]),
        Key::map("traits", &[SYSTEM_NUMBER, SYSTEM_NAME]),
        SYSTEM_NUMBER,
        SYSTEM_NAME,
        Key::of("asn", SystemNumber),
        Key::of("as_name", SystemName),
        Key::of("name", SystemName),
        Key::of("continent_name", ContinentName),
        Key::of("country_code", CountryCode),
        Key::of("country_name", CountryName),
        Key::of("region", Region),
        Key::of("state1", Region),
        Key::of("geoname_id", CityId),
        Key::of("postal_code", PostalCode),
        Key::of("postcode", PostalCode),
        Key::of("timezone", TimeZone),
        Key::of("latitude", Latitude),
        Key::of("lat", Latitude),
        Key::of("longitude", Longitude),
        Key::of("lng", Longitude),
    ],
);
const SYSTEM_NUMBER: Key = Key::of("autonomous_system_number", SystemNumber);
const SYSTEM_NAME: Key = Key::of("autonomous_system_organization", SystemName);

struct Key {
    name: &'static str,
    /// What a plain value under this key is.
    field: Option<Field>,
    /// The keys of a map under this key.
    keys: &'static [Key],
    /// A bit for each field at or below this key.
    leads_to: u16,
}

impl Key {
    const fn of(name: &'static str, field: Field) -> Self {
        Self::map(name, &[]).or(field)
    }

    const fn map(name: &'static str, keys: &'static [Self]) -> Self {
        let mut leads_to = 0;
        let mut rest = keys;
        while let [key, others @ ..] = rest {
            leads_to = leads_to | key.leads_to;
            rest = others;
        }
        Self { name, field: None, keys, leads_to }
    }

    const fn or(self, field: Field) -> Self {
        Self { field: Some(field), leads_to: self.leads_to | 1 << field as u16, ..self }
    }
}

/// Something that is made from some fields of a record. The others are skipped undecoded.
pub(crate) trait Selection {
    const FIELDS: &[Field];
}

/// The fields that `S` selects; null where the record has none.
pub(crate) struct Fields<'a, S>([Value<'a>; FIELDS], PhantomData<S>);

impl<'a, S> Fields<'a, S> {
    pub fn get(&self, field: Field) -> Value<'a> {
        self.0[field as usize]
    }

    /// Empty where there is no value.
    pub fn text(&self, field: Field) -> Cow<'a, str> {
        self.get(field).scalar_text().unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|value| matches!(value, Value::Null | Value::Text("")))
    }
}

impl<'a, S: Selection> Deserialize<'a> for Fields<'a, S> {
    fn deserialize<D: Deserializer<'a>>(record: D) -> Result<Self, D::Error> {
        let wanted = S::FIELDS.iter().fold(0, |bits, field| bits | 1 << *field as u16);
        let mut values = [Value::Null; FIELDS];
        Picker { key: &RECORD, wanted, values: &mut values }.deserialize(record)?;
        Ok(Self(values, PhantomData))
    }
}

/// Reads the value under one key.
struct Picker<'p, 'a> {
    key: &'static Key,
    wanted: u16,
    values: &'p mut [Value<'a>; FIELDS],
}

impl<'a> Picker<'_, 'a> {
    fn pick<E>(self, value: Value<'a>) -> Result<(), E> {
        if let Some(field) = self.key.field {
            self.values[field as usize] = value;
        }
        Ok(())
    }
}

impl<'a> DeserializeSeed<'a> for Picker<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, value: D) -> Result<(), D::Error> {
        value.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for Picker<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "text, a number or a map under `{}`", self.key.name)
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<(), E> {
        self.pick(text.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<(), E> {
        self.pick(number.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<(), E> {
        self.pick(i64::try_from(number).ok().into())
    }

    fn visit_f64<E>(self, number: f64) -> Result<(), E> {
        self.pick(number.into())
    }

    /// By way of its shortest text, or 51.1 would become 51.099998474121094.
    fn visit_f32<E>(self, number: f32) -> Result<(), E> {
        self.pick(zmij::Buffer::new().format(number).parse::<f64>().ok().into())
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<(), A::Error> {
        items.next_element_seed(self)?;
        IgnoredAny.visit_seq(items).map(drop)
    }

    fn visit_map<A: MapAccess<'a>>(self, mut entries: A) -> Result<(), A::Error> {
        let Self { key, wanted, values } = self;
        while let Some(name) = entries.next_key_seed(Name)? {
            match key
                .keys
                .iter()
                .find(|key| key.leads_to & wanted != 0 && key.name.as_bytes() == name)
            {
                Some(key) => entries.next_value_seed(Picker { key, wanted, values })?,
                None => entries.next_value().map(|IgnoredAny| ())?,
            }
        }
        Ok(())
    }
}

/// Reads a key as an identifier, which `maxminddb` does not check for UTF-8.
struct Name;

impl<'a> DeserializeSeed<'a> for Name {
    type Value = &'a [u8];

    fn deserialize<D: Deserializer<'a>>(self, key: D) -> Result<&'a [u8], D::Error> {
        key.deserialize_identifier(self)
    }
}

impl<'a> Visitor<'a> for Name {
    type Value = &'a [u8];

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_borrowed_bytes<E>(self, bytes: &'a [u8]) -> Result<&'a [u8], E> {
        Ok(bytes)
    }
}
