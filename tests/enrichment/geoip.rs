use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use serde_json::{Value, json};

use crate::common::{Live, Scratch, gzip, project};
use crate::{compile, evaluate, mmdb, one_city};

pub const CITY_SENSOR: &str = "sensor all when true\nenrich { city := GEOIP(ip)['city_name'] }";

/// The value of an expression, given these database files.
fn ask(source: &str, databases: &[&[u8]]) -> Result<Value, String> {
    let scratch = Scratch::new();
    let files =
        databases.iter().zip(0..).map(|(bytes, n)| scratch.write(&format!("{n}.mmdb"), bytes));
    let expression = compile(source, &files.collect::<Vec<_>>());
    evaluate(&expression.map_err(|problems| problems.to_string())?, json!({}))
}

fn holding(record: Value) -> Vec<u8> {
    mmdb::database("Any name at all", 24, &[("10.0.0.0/8", record)])
}

#[test]
fn the_sample_databases_are_what_the_example_writes() {
    let sample = |name| std::fs::read(project("rules/samples").join(name)).unwrap();
    assert!(sample("city.mmdb") == mmdb::cities() && sample("asn.mmdb") == mmdb::systems());
}

#[test]
fn each_vendors_layout_is_read_and_private_ranges_too() {
    let full = json!({
        "country_name": "Norway", "country_iso_code": "NO", "region_name": "Troms",
        "city_name": "Tromsø", "location.lat": 69.65, "location.lon": 18.96,
    });
    for (record, wanted) in [
        (
            json!({
                "city": {"names": {"de": "Tromsö", "en": "Tromsø"}},
                "country": {"iso_code": "NO", "names": {"en": "Norway"}},
                "registered_country": {"iso_code": "SE", "names": {"en": "Sweden"}},
                "location": {"latitude": 69.65, "longitude": 18.96},
                "subdivisions": [{"names": {"en": "Troms"}}, {"names": {"en": "A district"}}],
            }),
            &full,
        ),
        (
            json!({
                "city": "Tromsø", "country": "Norway", "country_code": "NO", "region": "Troms",
                "latitude": "69.65", "longitude": "18.96", "timezone": "",
            }),
            &full,
        ),
        (
            json!({
                "city": "Tromsø", "country": "NO", "country_name": "Norway", "state1": "Troms",
                "lat": 69.65, "lng": 18.96,
            }),
            &full,
        ),
        (json!({"country_code": "NO"}), &json!({"country_iso_code": "NO"})),
    ] {
        assert_eq!(ask("GEOIP('10.1.2.3')", &[&holding(record)]).as_ref(), Ok(wanted));
    }
}

#[test]
fn one_file_may_hold_both_kinds_and_does_not_hide_a_city_file() {
    let both = holding(json!({"asn": "AS64500", "as_name": "Example", "country_code": "NO"}));
    let source = "[MAP_VALUES(GEOIP('10.0.0.1')), MAP_VALUES(ASN_GET('10.0.0.1'))]";
    let owner = json!([64500, "Example", "10.0.0.1"]);
    assert_eq!(ask(source, &[&both]), Ok(json!([["NO"], owner])));
    let city = holding(json!({"city": "Oslo"}));
    assert_eq!(ask(source, &[&both, &city]), Ok(json!([["Oslo"], owner])));
}

#[test]
fn the_first_file_that_knows_an_address_answers() {
    let source =
        "MAP(['192.0.2.1', '::ffff:203.0.113.1', '10.0.0.1', 'no'], ip -> GEOIP(ip)['city_name'])";
    let answers = ask(source, &[&one_city("Our office"), &gzip(mmdb::cities())]);
    assert_eq!(answers, Ok(json!(["Our office", "Melbourne", null, null])));
}

#[test]
fn the_search_finds_the_network_that_holds_an_address() {
    let mut rng = fastrand::Rng::with_seed(1);
    let scratch = Scratch::new();
    let mut networks = Vec::<ipnet::IpNet>::new();
    while networks.len() < 300 {
        let network = match rng.bool() {
            true => ipnet::IpNet::new(Ipv4Addr::from(rng.u32(..)).into(), rng.u8(10..=32)),
            false => {
                ipnet::IpNet::new(Ipv6Addr::from(rng.u128(1 << 125..)).into(), rng.u8(10..=128))
            }
        };
        let network = network.unwrap().trunc();
        if !networks.iter().any(|other| other.contains(&network) || network.contains(other)) {
            networks.push(network);
        }
    }
    let names: Vec<_> = networks.iter().map(ToString::to_string).collect();
    let records: Vec<_> = names.iter().map(|name| (&**name, json!({"city": name}))).collect();
    let with_neighbours = |address: IpAddr| {
        [-1, 0, 1].map(|step| match address {
            IpAddr::V4(v4) => Ipv4Addr::from(v4.to_bits().wrapping_add_signed(step)).into(),
            IpAddr::V6(v6) => Ipv6Addr::from(v6.to_bits().wrapping_add_signed(step.into())).into(),
        })
    };
    let edges = networks.iter().flat_map(|network| [network.network(), network.broadcast()]);
    let addresses: Vec<IpAddr> = edges.flat_map(with_neighbours).collect();

    for link_bits in [24, 28, 32] {
        let file = scratch.write("city.mmdb", mmdb::database("Test", link_bits, &records));
        let city = compile("GEOIP(ip)['city_name']", &[file]).unwrap();
        for address in &addresses {
            let wanted = networks.iter().position(|network| network.contains(address));
            let got = evaluate(&city, json!({"ip": address.to_string()}));
            assert_eq!(got, Ok(json!(wanted.map(|position| &names[position]))), "{address}");
        }
    }
}

#[test]
fn a_file_of_another_kind_is_refused_by_name() {
    let mut tar = vec![0; 1024];
    tar[257..262].copy_from_slice(b"ustar");
    let cities = mmdb::cities();
    for (file, message) in [
        (
            &holding(json!({"connection_type": "Cable"}))[..],
            "`Any name at all` database, with no cities",
        ),
        (&gzip(&tar), "unpack it"),
        (&cities[..cities.len() / 2], "not a whole database"),
        (b"", "not a whole database"),
    ] {
        let error = ask("GEOIP('10.0.0.1')", &[file]).unwrap_err();
        assert!(error.contains("0.mmdb") && error.contains(message), "{error}");
    }
}

#[test]
fn no_damage_to_a_file_makes_a_look_up_panic() {
    let whole = mmdb::cities();
    let source = "MAP(['192.0.2.1', '203.0.113.1', '2001:db8::1'], ip -> [GEOIP(ip), GEO_GET(ip)])";
    let mut rng = fastrand::Rng::with_seed(1);
    let refused = (0..whole.len()).step_by(7).filter(|position| {
        let mut damaged = whole.clone();
        damaged[*position] ^= rng.u8(1..);
        ask(source, &[&damaged]).is_err()
    });
    assert!(refused.count() > 30);
}

#[test]
fn without_a_database_the_run_goes_on_and_says_so_once() {
    let scratch = Scratch::new();
    scratch.write("all.stellar", CITY_SENSOR);
    let input = "{\"ip\":\"192.0.2.1\"}\n{\"ip\":\"192.0.2.2\"}\n{}\n";
    let done = scratch.pipe(&["run", "--rules", "all.stellar"], input).succeeds();
    assert_eq!(done.stderr.matches("there is no GeoIP city database").count(), 1);
    let tagged: Vec<_> =
        done.events().iter().map(|event| event["sidereal.errors"].is_array()).collect();
    assert_eq!(tagged, [true, true, false]);
}

#[test]
fn a_database_is_opened_only_if_a_rule_needs_it() {
    let scratch = Scratch::new();
    scratch.run(&["eval", "1", "--geoip", "absent.mmdb"]).succeeds();
    scratch.run(&["run", "--geoip", "absent.mmdb"]).fails(2, "absent.mmdb");
}

#[test]
fn status_describes_the_named_files() {
    let scratch = Scratch::new();
    scratch.write("asn.mmdb", mmdb::systems());
    let status = scratch.run(&["geoip", "status", "--json", "--geoip", "asn.mmdb"]).succeeds();
    let report = &status.events()[0]["databases"][0];
    let got = json!([report["kinds"], report["name"], report["built"]]);
    assert_eq!(got, json!([["ASN"], "Sidereal-Sample-ASN", "2026-01-01"]));
    assert_eq!(scratch.run(&["geoip", "status", "--geoip", "absent.mmdb"]).code, 1);
}

/// Waits until a run of [`CITY_SENSOR`] gives this city.
#[track_caller]
pub fn await_city(run: &mut Live, city: &str) {
    run.ask_until(r#"{"ip":"192.0.2.1"}"#, "city", city);
}

#[test]
fn a_run_follows_a_file_that_is_overwritten_and_survives_a_broken_one() {
    let scratch = Scratch::new();
    scratch.write("all.stellar", CITY_SENSOR);
    scratch.write("city.mmdb", one_city("Old"));
    let run = scratch.command(&["run", "--rules", "all.stellar", "--geoip", "city.mmdb"]);
    let mut run = Live::start(run);
    await_city(&mut run, "Old");
    scratch.write("city.mmdb", "");
    run.wait_for_message("not a whole database");
    await_city(&mut run, "Old");
    scratch.write("city.mmdb", one_city("New"));
    await_city(&mut run, "New");
    assert!(run.close().success());
}

/// Past a few thousand places, events are scanned in groups and their look-ups are prefetched.
#[test]
fn a_run_over_thousands_of_places_finds_each_and_keeps_bad_lines_in_place() {
    let network = |number: u32| match number {
        0..5000 => (10 << 24 | number << 8, 24),
        5000 => (11 << 24, 8),
        _ => (12 << 24 | number, 32),
    };
    let names: Vec<_> =
        (0..5100).map(network).map(|(bits, prefix)| (Ipv4Addr::from_bits(bits), prefix)).collect();
    let names: Vec<_> =
        names.iter().map(|(address, prefix)| format!("{address}/{prefix}")).collect();
    let records: Vec<_> = names.iter().map(|name| (&**name, json!({"city": name}))).collect();
    let scratch = Scratch::new();
    scratch.write("city.mmdb", mmdb::database("Many", 28, &records));
    scratch.write("all.stellar", CITY_SENSOR);

    let mut random = fastrand::Rng::with_seed(1);
    let mut log = Vec::new();
    let mut wanted = Vec::new();
    for number in (0..5100).cycle().take(15_000) {
        let (bits, prefix) = network(number);
        let address = Ipv4Addr::from_bits(bits | random.u32(..).unbounded_shr(prefix));
        let city = json!(names[number as usize]);
        let event = |more: &str| format!(r#"{{"ip":"{address}"{more}}}"#).into_bytes();
        let (line, cities) = match random.u8(..50) {
            0 => (br#"{"ip":"0.0.0.0"}"#.to_vec(), vec![Value::Null]),
            1 => (br#"{"ip":"2001:db8::1"}"#.to_vec(), vec![Value::Null]),
            2 => (event(r#","half":"\ud800""#), vec![city]),
            3 => (event(&format!(r#","long":"{:20000}""#, "")), vec![city]),
            4 => ([&br#"{"cut":"of"#[..], &event("")].concat(), vec![Value::Null, city]),
            _ => (event(""), vec![city]),
        };
        log.extend(line.into_iter().chain(*b"\n"));
        wanted.extend(cities);
    }
    scratch.write("log", log);
    let done =
        scratch.run(&["run", "log", "--rules=all.stellar", "--geoip=city.mmdb", "--format=jsonl"]);
    let events = done.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert!(events.map(|mut event| event["city"].take()).eq(wanted));
}
