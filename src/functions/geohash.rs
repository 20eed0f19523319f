//! Functions on places, and on geohashes: short texts that name cells of the globe.

use std::array;

use geohash::Coord;

use super::conversion::named;
use super::math::number;
use crate::eval::{Omittable, Prepare, Prepared, builtins};
use crate::value::{Arena, Error, List, Map, Result, Value, fail};

/// The mean radius of the WGS 84 ellipsoid.
const EARTH_RADIUS_KM: f64 = 6371.0087714;

const MAX_LENGTH: usize = 12;

/// The farthest pair is found by trying all pairs.
const MAX_COMPARED: usize = 2048;

type Length = Omittable<Option<i64>>;

builtins!(
    /// The kilometres between two places, over a sphere. Each is what `GEOIP` or `GEO_GET` gives, or
    /// a map with `lat` and `lon`. Null if either has no coordinates.
    #[example("ROUND(GEO_DISTANCE(GEOIP('192.0.2.7'), {'lat': 48.86, 'lon': 2.35}))", "409.0")]
    #[example("GEO_DISTANCE(GEOIP('192.0.2.7'), GEOIP('10.0.0.1'))", "null")]
    #[effect(Pure)]
    fn GEO_DISTANCE<'a>(from: &'a Map<'a>, to: &'a Map<'a>) -> Option<f64> {
        let direction = |place| {
            let [y, x] = coordinates(place).map(Value::as_float);
            Some(Direction::towards(Coord { x: x?, y: y? }))
        };
        Some(direction(from)?.kilometres_to(direction(to)?))
    }
    /// The geohash of a point, of 1 to 12 (the default) characters. Null if either coordinate is
    /// not a number.
    #[example("GEOHASH_FROM_LATLONG(52.0907, 5.1214, 5)", r#""u178k""#)]
    #[refused("GEOHASH_FROM_LATLONG(91, 0)", "latitude")]
    #[effect(Pure)]
    fn GEOHASH_FROM_LATLONG<'a>(
        latitude: Value<'a>,
        longitude: Value<'a>,
        length: Length,
    ) -> Result<Option<String>> {
        let point = latitude.as_float().zip(longitude.as_float());
        point.map(|(y, x)| encode(Coord { x, y }, length)).transpose()
    }

    /// The geohash of a map with `latitude` and `longitude`, as `GEO_GET` gives, or with
    /// `location.lat` and `location.lon`, as `GEOIP` gives.
    #[example(
        "GEOHASH_FROM_LOC({'latitude': '52.0907', 'longitude': '5.1214'})",
        r#""u178kdc63629""#
    )]
    #[effect(Pure)]
    fn GEOHASH_FROM_LOC<'a>(location: &'a Map<'a>, length: Length) -> Result<Option<String>> {
        let [latitude, longitude] = coordinates(location);
        GEOHASH_FROM_LATLONG(latitude, longitude, length)
    }

    /// The centre of a cell. Here and below, empty text counts as null.
    #[example("GEOHASH_TO_LATLONG('s')", r#"{"latitude": 22.5, "longitude": 22.5}"#)]
    #[refused("GEOHASH_TO_LATLONG('oil')", "expected a geohash")]
    #[effect(Pure)]
    fn GEOHASH_TO_LATLONG<'a>(geohash: Value<'a>, arena: &'a Arena) -> Result<Value<'a>> {
        centre(geohash)?.map_or(Ok(Value::Null), |Coord { x, y }| {
            arena.map([("latitude", y.into()), ("longitude", x.into())])
        })
    }

    /// The kilometres between the centres of two cells, over a sphere. `formula` can be
    /// `HAVERSINE`, `LAW_OF_COSINES` or `VICENTY`; on a sphere they are equal.
    #[example("GEOHASH_DIST('u178k', 'r3gx2f7')", "16641.66555109535")]
    #[effect(Pure)]
    fn GEOHASH_DIST<'a>(
        from: Value<'a>,
        to: Value<'a>,
        formula: Omittable<Option<Prepared<'a, Formula>>>,
    ) -> Result<Option<f64>> {
        let _ = formula;
        Ok(Direction::of(from)?.zip(Direction::of(to)?).map(|(from, to)| from.kilometres_to(to)))
    }

    /// Like `GEOHASH_DIST`, for the farthest pair among at most 2,048 distinct cells. NaN if there
    /// are none.
    #[example("GEOHASH_MAX_DIST(['u178k', 'xn774c', 'r3gx2f7'])", "16641.66555109535")]
    #[effect(Pure)]
    fn GEOHASH_MAX_DIST<'a>(
        geohashes: &'a List<'a>,
        formula: Omittable<Option<Prepared<'a, Formula>>>,
    ) -> Result<f64> {
        let _ = formula;
        let cells = geohashes.iter().filter_map(|geohash| Direction::of(*geohash).transpose());
        let mut cells = cells.collect::<Result<Vec<_>>>()?;
        cells.sort_unstable_by_key(|cell| cell.0.map(f64::to_bits));
        cells.dedup();
        if cells.len() > MAX_COMPARED {
            fail!("the list has more than the limit of {MAX_COMPARED} distinct geohashes");
        }
        let pairs =
            cells.iter().enumerate().flat_map(|(at, a)| cells[at..].iter().map(move |b| (a, b)));
        let farthest =
            pairs.map(|(a, b)| (a.squared_chord(*b), a, b)).max_by(|a, b| a.0.total_cmp(&b.0));
        Ok(farthest.map_or(f64::NAN, |(_, a, b)| a.kilometres_to(*b)))
    }

    /// The geohash of the mid-point of a list of cells, or of a map from cells to their weights.
    /// Anything else gives null.
    #[example("GEOHASH_CENTROID(['u178k', 'gcpvj'], 6)", r#""u11ybt""#)]
    #[example("GEOHASH_CENTROID({'u178k': 9, 'gcpvj': 1}, 6)", r#""u17207""#)]
    #[effect(Pure)]
    fn GEOHASH_CENTROID<'a>(geohashes: Value<'a>, length: Length) -> Result<Option<String>> {
        let mut sum = [0.0; 3];
        let mut add = |geohash, weight: f64| -> Result<()> {
            if let Some(Direction(cell)) = Direction::of(geohash)? {
                sum = array::from_fn(|axis| sum[axis] + weight * cell[axis]);
            }
            Ok(())
        };
        if let Value::Map(weights) = geohashes {
            weights.iter().try_for_each(|&(cell, weight)| add(cell.into(), number(weight)?))?;
        }
        geohashes.items().unwrap_or_default().iter().try_for_each(|cell| add(*cell, 1.0))?;
        (sum != [0.0; 3]).then(|| encode(Direction(sum).point(), length)).transpose()
    }
);

/// Proof that an argument names one of Metron's formulas.
struct Formula;

impl Prepare for Formula {
    const CACHED: bool = false;

    fn prepare(arguments: &[Value<'_>]) -> Result<Self> {
        let names = &[("HAVERSINE", ()), ("LAW_OF_COSINES", ()), ("VICENTY", ()), ("VINCENTY", ())];
        named(arguments[0], names).map(|()| Self)
    }
}

/// The latitude and the longitude.
fn coordinates<'a>(place: &'a Map<'a>) -> [Value<'a>; 2] {
    let find = |paths: [&str; 3]| paths.iter().find_map(|path| Value::Map(place).find(path)).into();
    [["latitude", "location.lat", "lat"], ["longitude", "location.lon", "lon"]].map(find)
}

fn encode(Coord { x, y }: Coord, length: Length) -> Result<String> {
    if !(y.abs() <= 90.0 && x.abs() <= 180.0) {
        fail!("expected a latitude within ±90 and a longitude within ±180, found {y:?} and {x:?}");
    }
    let length = match length.0.flatten().map_or(Ok(MAX_LENGTH), usize::try_from) {
        Ok(length @ 1..=MAX_LENGTH) => length,
        _ => fail!("a geohash has 1 to {MAX_LENGTH} characters"),
    };
    // The library would wrap the north pole and the date line round to the first cell.
    let inside = Coord { x: x.min(180.0 - 1e-9), y: y.min(90.0 - 1e-9) };
    geohash::encode(inside, length).map_err(Error::new)
}

fn centre(geohash: Value<'_>) -> Result<Option<Coord>> {
    if matches!(geohash, Value::Null | Value::Text("")) {
        return Ok(None);
    }
    let decode = |text: &str| {
        let mut buffer = [0; MAX_LENGTH];
        let lower = buffer.get_mut(..text.len())?;
        lower.copy_from_slice(text.as_bytes());
        lower.make_ascii_lowercase();
        geohash::decode(str::from_utf8(lower).ok()?).ok()
    };
    match geohash.scalar_text().and_then(|text| decode(&text)) {
        Some((centre, ..)) => Ok(Some(centre)),
        None => Err(Error::expected("a geohash", geohash)),
    }
}

/// A vector from the centre of the Earth.
#[derive(Clone, Copy, PartialEq)]
struct Direction([f64; 3]);

impl Direction {
    /// The unit vector towards the centre of a cell.
    fn of(geohash: Value<'_>) -> Result<Option<Self>> {
        Ok(centre(geohash)?.map(Self::towards))
    }

    fn towards(Coord { x, y }: Coord) -> Self {
        let (height, radius) = y.to_radians().sin_cos();
        let (sine, cosine) = x.to_radians().sin_cos();
        Self([radius * cosine, radius * sine, height])
    }

    fn point(self) -> Coord {
        let [x, y, z] = self.0;
        Coord { x: y.atan2(x).to_degrees(), y: z.atan2(x.hypot(y)).to_degrees() }
    }

    fn squared_chord(self, other: Self) -> f64 {
        self.0.iter().zip(other.0).map(|(a, b)| (a - b) * (a - b)).sum()
    }

    /// Two chords keep their precision both for neighbours and for opposite points.
    fn kilometres_to(self, other: Self) -> f64 {
        let to_opposite = self.squared_chord(Self(other.0.map(|axis| -axis)));
        2.0 * EARTH_RADIUS_KM * self.squared_chord(other).sqrt().atan2(to_opposite.sqrt())
    }
}
