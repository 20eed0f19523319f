//! Writes `rules/samples/city.mmdb` and `asn.mmdb`: `cargo run --example sample_geoip`.
//!
//! They list only the address ranges that are reserved for documentation, with made-up locations
//! and owners. The tests also use [`database`] to write files in other vendors' layouts.

use std::net::IpAddr;
use std::path::Path;

use ipnet::IpNet;
use serde_json::{Value, json};

/// 2026-01-01, fixed so that the files come out the same each time.
const BUILT: u64 = 1_767_225_600;

fn main() -> std::io::Result<()> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("rules/samples");
    std::fs::write(folder.join("city.mmdb"), cities())?;
    std::fs::write(folder.join("asn.mmdb"), systems())
}

/// The sample city database.
pub fn cities() -> Vec<u8> {
    let places = [
        (
            "192.0.2.0/24",
            "Europe",
            "NL",
            "Netherlands",
            "Utrecht",
            "Utrecht",
            "Europe/Amsterdam",
            52.09,
            5.12,
        ),
        (
            "198.51.100.0/24",
            "North America",
            "US",
            "United States",
            "Oregon",
            "Portland",
            "America/Los_Angeles",
            45.52,
            -122.68,
        ),
        (
            "203.0.113.0/24",
            "Oceania",
            "AU",
            "Australia",
            "Victoria",
            "Melbourne",
            "Australia/Melbourne",
            -37.81,
            144.96,
        ),
        ("2001:db8::/32", "Asia", "JP", "Japan", "Osaka", "Osaka", "Asia/Tokyo", 34.69, 135.5),
    ];
    let records =
        places.map(|(network, continent, code, country, region, city, zone, lat, lon)| {
            let record = json!({
                "city": {"names": {"en": city}},
                "continent": {"names": {"en": continent}},
                "country": {"iso_code": code, "names": {"en": country}},
                "location": {"latitude": lat, "longitude": lon, "time_zone": zone},
                "subdivisions": [{"names": {"en": region}}],
            });
            (network, record)
        });
    database("Sidereal-Sample-City", 24, &records)
}

/// The sample ASN database. Its numbers are reserved for documentation too.
pub fn systems() -> Vec<u8> {
    let owners = [
        ("192.0.2.0/24", 64496, "Example Transit"),
        ("198.51.100.0/24", 64497, "Example Cloud"),
        ("203.0.113.0/24", 64498, "Example Hosting"),
        ("2001:db8::/32", 64499, "Example Mobile"),
    ];
    let records = owners.map(|(network, number, name)| {
        (
            network,
            json!({"autonomous_system_number": number, "autonomous_system_organization": name}),
        )
    });
    database("Sidereal-Sample-ASN", 24, &records)
}

#[derive(Clone, Copy)]
enum Link {
    Nothing,
    Node(usize),
    Record(usize),
}

/// A MaxMind DB file for networks that do not overlap, with links of 24, 28 or 32 bits.
pub fn database(name: &str, link_bits: u16, records: &[(&str, Value)]) -> Vec<u8> {
    let mut nodes = vec![[Link::Nothing; 2]];
    let mut data = Vec::new();
    for (network, record) in records {
        insert(&mut nodes, network.parse().expect("a network"), Link::Record(data.len()));
        encode(record, &mut data);
    }

    let mut file = Vec::new();
    for node in &nodes {
        let [left, right] = node.map(|link| match link {
            Link::Nothing => nodes.len(),
            Link::Node(number) => number,
            Link::Record(offset) => nodes.len() + 16 + offset,
        } as u64);
        let packed = match link_bits {
            28 => (left & 0xff_ffff) << 32 | (left >> 24) << 28 | right,
            _ => left << link_bits | right,
        };
        file.extend(&packed.to_be_bytes()[8 - usize::from(link_bits / 4)..]);
    }
    file.extend([0; 16]);
    file.extend(data);
    file.extend(b"\xab\xcd\xefMaxMind.com");
    encode_metadata(name, link_bits, nodes.len() as u32, &mut file);
    file
}

/// IPv4 networks lie under `::/96`.
fn insert(nodes: &mut Vec<[Link; 2]>, network: IpNet, record: Link) {
    let (path, length) = match network.addr() {
        IpAddr::V4(address) => (u128::from(address.to_bits()), 96 + network.prefix_len()),
        IpAddr::V6(address) => (address.to_bits(), network.prefix_len()),
    };
    let side = |depth: u8| (path >> (127 - depth) & 1) as usize;
    let mut node = 0;
    for depth in 0..length - 1 {
        node = match nodes[node][side(depth)] {
            Link::Node(next) => next,
            _ => {
                nodes[node][side(depth)] = Link::Node(nodes.len());
                nodes.push([Link::Nothing; 2]);
                nodes.len() - 1
            }
        };
    }
    nodes[node][side(length - 1)] = record;
}

const TEXT: u8 = 2;
const DOUBLE: u8 = 3;
const U16: u8 = 5;
const U32: u8 = 6;
const MAP: u8 = 7;
const U64: u8 = 9;
const LIST: u8 = 11;

/// Readers insist on the width of each number here.
fn encode_metadata(name: &str, link_bits: u16, nodes: u32, out: &mut Vec<u8>) {
    let numbers: [(&str, u8, &[u8]); 6] = [
        ("binary_format_major_version", U16, &[2]),
        ("binary_format_minor_version", U16, &[]),
        ("build_epoch", U64, &BUILT.to_be_bytes()),
        ("ip_version", U16, &[6]),
        ("node_count", U32, &nodes.to_be_bytes()),
        ("record_size", U16, &link_bits.to_be_bytes()),
    ];
    let others = [
        ("database_type", json!(name)),
        ("description", json!({"en": "Made-up data"})),
        ("languages", json!(["en"])),
    ];
    header(MAP, numbers.len() + others.len(), out);
    for (key, kind, bytes) in numbers {
        scalar(TEXT, key.as_bytes(), out);
        scalar(kind, bytes, out);
    }
    others.iter().for_each(|(key, value)| entry(key, value, out));
}

fn encode(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::String(text) => scalar(TEXT, text.as_bytes(), out),
        Value::Array(items) => {
            header(LIST, items.len(), out);
            items.iter().for_each(|item| encode(item, out));
        }
        Value::Object(entries) => {
            header(MAP, entries.len(), out);
            entries.iter().for_each(|(key, value)| entry(key, value, out));
        }
        _ => match value.as_u64() {
            Some(whole) => scalar(U32, &u32::try_from(whole).expect("32 bits").to_be_bytes(), out),
            None => scalar(DOUBLE, &value.as_f64().expect("a number").to_be_bytes(), out),
        },
    }
}

fn entry(key: &str, value: &Value, out: &mut Vec<u8>) {
    scalar(TEXT, key.as_bytes(), out);
    encode(value, out);
}

fn scalar(kind: u8, bytes: &[u8], out: &mut Vec<u8>) {
    header(kind, bytes.len(), out);
    out.extend(bytes);
}

/// Kinds above 7 and sizes above 28 each take one more byte.
fn header(kind: u8, size: usize, out: &mut Vec<u8>) {
    let extra_size =
        size.checked_sub(29).map(|extra| u8::try_from(extra).expect("a size under 285"));
    out.push(if kind > 7 { 0 } else { kind << 5 } | size.min(29) as u8);
    out.extend((kind > 7).then(|| kind - 7));
    out.extend(extra_size);
}
