//! Where an address is, who owns it, what a client is, and the hash of a flow.

use std::net::IpAddr;

use super::network::protocols;
use crate::diagnostic::Diagnostic;
use crate::enrich::community_id::{Flow, has_ports, protocol_named};
use crate::enrich::{MetronPlace, Owner, Place, UserAgents};
use crate::eval::{AnyItem, Arity, CallSite, Frame, Omittable, Param, builtins};
use crate::resources::{GeoSource, Resource};
use crate::value::{Arena, Error, Result, Value};

builtins!(
    /// The geolocation of an IP address: `country_name`, `country_iso_code`, `region_name`, `city_name`,
    /// `continent_name`, `timezone`, `location.lat` and `location.lon`, as far as the database
    /// knows them. An address that it does not list gives null. Of a list of addresses, the first that
    /// is listed counts.
    #[example(
        "GEOIP('192.0.2.7')",
        r#"{"country_name":"Netherlands","country_iso_code":"NL","region_name":"Utrecht","city_name":"Utrecht","continent_name":"Europe","timezone":"Europe/Amsterdam","location.lat":52.09,"location.lon":5.12}"#
    )]
    #[example("GEOIP('2001:db8::1')['country_iso_code']", r#""JP""#)]
    #[example("GEOIP('10.0.0.1')", "null")]
    #[effect(Reads)]
    fn GEOIP<'a>(ip: AnyItem<IpAddr>, cities: Cities<'a>, arena: &'a Arena) -> Result<Value<'a>> {
        let AnyItem(ip) = ip;
        match cities.0.find::<Place>(ip, arena).map_err(Error::of_database)? {
            Some(place) => place.to_map(arena),
            None => Ok(cities.0.supplied(ip).unwrap_or_default()),
        }
    }

    /// Geolocation in Metron's form: `locID`, `country`, `city`, `postalCode`, `dmaCode`,
    /// `latitude`, `longitude` and `location_point`, all text and empty where unknown. An address
    /// that is not listed gives an empty map. Of a list of addresses, the first that is listed counts.
    ///
    /// With a list of `fields` it gives a map of those, or the bare value of a single one, and
    /// null for an address that is not listed.
    #[example("GEO_GET('192.0.2.7', ['country'])", r#""NL""#)]
    #[example(
        "GEO_GET('192.0.2.7', ['city', 'location_point'])",
        r#"{"city":"Utrecht","location_point":"52.09,5.12"}"#
    )]
    #[example("GEO_GET('10.0.0.1')", "{}")]
    #[effect(Reads)]
    fn GEO_GET<'a>(
        ip: Value<'a>,
        fields: Omittable<Value<'a>>,
        cities: Cities<'a>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        let mut answer = Value::Null;
        for ip in ip.items().unwrap_or(&[ip]).iter().filter(|ip| !ip.is_null()) {
            answer = metron_answer(ip.to_text(arena)?, fields.0, arena, |address| {
                let place =
                    cities.0.find::<MetronPlace>(address, arena).map_err(Error::of_database)?;
                place.map(|place| place.to_map(arena)).transpose()
            })?;
            if answer.is_true() {
                break;
            }
        }
        Ok(answer)
    }

    /// The ASN of an IP address: `autonomous_system_number`, `autonomous_system_organization`,
    /// and the address itself as `network`. Lists, misses and `fields` are as for `GEO_GET`.
    #[example(
        "ASN_GET('192.0.2.7')",
        r#"{"autonomous_system_number":64496,"autonomous_system_organization":"Example Transit","network":"192.0.2.7"}"#
    )]
    #[example("ASN_GET('203.0.113.9', ['autonomous_system_number'])", "64498")]
    #[effect(Reads)]
    fn ASN_GET<'a>(
        ip: AnyItem<&'a str>,
        fields: Omittable<Value<'a>>,
        systems: Systems<'a>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        let AnyItem(ip) = ip;
        metron_answer(ip, fields.0, arena, |address| {
            let owner = systems.0.find::<Owner>(address, arena).map_err(Error::of_database)?;
            owner.map(|owner| owner.to_map(ip, arena)).transpose()
        })
    }

    /// The `name`, `version`, `os.name`, `os.version`, `device.name` and `device.type` of a
    /// User-Agent string. An unknown name is `Other`, and an unknown version is left out. The
    /// type is Desktop, Phone, Tablet, Robot or Other. Only the first 1,024 bytes are read, and of
    /// a list only the first item. `+` or `%20` may stand for spaces, as in IIS and CloudFront logs.
    #[example(
        "USER_AGENT_PARSE('Mozilla/5.0 (Windows NT 10.0; rv:128.0) Gecko/20100101 Firefox/128.0')",
        r#"{"name":"Firefox","version":"128.0","os.name":"Windows","os.version":"10","device.name":"Other","device.type":"Desktop"}"#
    )]
    #[example("USER_AGENT_PARSE('curl/8.5.0')['name']", r#""curl""#)]
    #[effect(Reads)]
    fn USER_AGENT_PARSE<'a>(
        text: AnyItem<&'a str>,
        agents: Agents<'a>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        agents.0.parse(text.0, arena)
    }

    /// The Community ID (version 1) of a flow, which is the same in both directions.
    ///
    /// The protocol is a number, or a name in any case. For ICMP the ports are the type and the
    /// code, and `icmp` between IPv6 addresses is ICMPv6. Other protocols without ports ignore them.
    #[example(
        "COMMUNITY_ID('128.232.110.120', '66.35.250.204', 34855, 80, 'tcp')",
        r#""1:LQU9qZlK+B5F3KDmev6m5PMibrg=""#
    )]
    #[example("COMMUNITY_ID('192.0.2.1', '192.0.2.2', null, null, 'tcp')", "null")]
    #[refused("COMMUNITY_ID('192.0.2.1', '192.0.2.2', 70000, 80, 6)", "expected a port")]
    #[refused(
        "COMMUNITY_ID('192.0.2.1', '192.0.2.2', 1024, 80, 'http')",
        "expected an IP protocol"
    )]
    #[effect(Pure)]
    fn COMMUNITY_ID<'a>(
        src: IpAddr,
        dst: IpAddr,
        src_port: Value<'a>,
        dst_port: Value<'a>,
        protocol: Value<'a>,
        seed: Omittable<Value<'a>>,
        arena: &'a Arena,
    ) -> Result<Option<&'a str>> {
        let Some(protocol) = protocol_number(protocol, src)? else { return Ok(None) };
        let mut flow = Flow { addresses: [src, dst], ports: None, protocol };
        if has_ports(protocol) {
            let port = |port| unsigned(port, "a port from 0 to 65535");
            let (Some(from), Some(to)) = (port(src_port)?, port(dst_port)?) else {
                return Ok(None);
            };
            flow.ports = Some([from, to]);
        }
        let seed = unsigned(seed.0.unwrap_or_default(), "a seed from 0 to 65535")?;
        flow.community_id(seed.unwrap_or(0), arena).map(Some)
    }
);

#[inline]
fn protocol_number(protocol: Value<'_>, address: IpAddr) -> Result<Option<u8>> {
    let number = || unsigned(protocol, "an IP protocol, such as 'tcp' or 6");
    let Value::Text(name) = protocol else { return number() };
    match protocol_named(name, address) {
        None => number().or_else(|error| protocols::number(name).map(Some).ok_or(error)),
        common => Ok(common),
    }
}

/// A small number. Sensors write `-` or nothing where they have none.
#[inline]
fn unsigned<T: TryFrom<i64>>(value: Value<'_>, wanted: &str) -> Result<Option<T>> {
    match value.as_int().and_then(|number| T::try_from(number).ok()) {
        None if !matches!(value, Value::Null | Value::Text("" | "-")) => {
            Err(Error::expected(wanted, value))
        }
        number => Ok(number),
    }
}

/// What Metron's look-ups make of the `row` for an address, with or without a list of `fields`.
#[inline]
fn metron_answer<'a>(
    ip: &str,
    fields: Option<Value<'a>>,
    arena: &'a Arena,
    row: impl FnOnce(IpAddr) -> Result<Option<Value<'a>>>,
) -> Result<Value<'a>> {
    let row = Value::Text(ip).as_ip().map(row).transpose()?.flatten();
    let (row, fields) = match (row, fields.map(Value::items)) {
        (Some(row), None) => return Ok(row),
        (None, None) if !ip.trim().is_empty() => return arena.map([]),
        (Some(row), Some(Some(fields))) => (row, fields),
        _ => return Ok(Value::Null),
    };
    let entry = |field: &Value<'a>| field.to_text(arena).map(|key| (key, row.find(key).into()));
    match fields {
        [field] => entry(field).map(|(_, value)| value),
        _ => arena.try_map(fields.iter().map(entry)),
    }
}

/// Declares parameters that take no argument, and have a part of the databases loaded.
macro_rules! databases {
    ($($parameter:ident($part:ident: $type:ty) in $resource:ident;)+) => {$(
        struct $parameter<'a>(&'a $type);

        impl<'a> Param<'a> for $parameter<'a> {
            const ARITY: Arity = Arity::Zero;
            type Plan = ();

            fn plan(site: &mut CallSite<'_>) -> Result<(), Diagnostic> {
                site.needs.databases.$part = true;
                site.looks_up(0, Resource::$resource);
                Ok(())
            }

            #[inline(always)]
            fn fetch((): &'a (), frame: &'a Frame<'a>, function: &str) -> Result<Option<Self>> {
                match &frame.resources.databases.$part {
                    Some(part) => Ok(Some(Self(part))),
                    None => Err(Error::new("its database is not loaded here").within(function)),
                }
            }
        }
    )+};
}

databases! {
    Cities(city: GeoSource) in City;
    Systems(asn: GeoSource) in Asn;
    Agents(user_agents: UserAgents) in UserAgents;
}
