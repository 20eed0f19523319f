//! Seeded random feeds and damage.

use std::net::Ipv4Addr;

use fastrand::Rng;
use ipnet::Ipv4Net;
use jiff::Timestamp;
use sidereal::tables::{Store, Table};
use sidereal::{Arena, Value};

use crate::{Scratch, read, rows};

fn store_numbered(store: &Store, keys: impl Iterator<Item = String>) -> Table {
    let mut load = store.begin("t", "f").unwrap();
    keys.zip(0..).for_each(|(key, n)| load.push(&key, &[("n", Value::Int(n))]).unwrap());
    load.commit(Timestamp::now(), None).unwrap();
    store.table("t").unwrap()
}

#[test]
fn the_longest_network_is_the_one_that_a_scan_finds() {
    let mut rng = Rng::with_seed(1);
    let scratch = Scratch::new();
    let arena = Arena::default();
    let address = |rng: &mut Rng| Ipv4Addr::from(rng.u32(10 << 24..(10 << 24) + 100_000));
    let networks: Vec<_> =
        (0..1000).map(|_| Ipv4Net::new(address(&mut rng), rng.u8(22..=32)).unwrap()).collect();
    let table =
        store_numbered(&Store::new(scratch.path("store")), networks.iter().map(Ipv4Net::to_string));
    for _ in 0..2000 {
        let address = address(&mut rng);
        let holding = networks.iter().zip(0..).filter(|(network, _)| network.contains(&address));
        let wanted =
            holding.max_by_key(|(network, _)| network.prefix_len()).map(|(_, n)| Value::Int(n));
        let row = table.lookup(address.to_string().as_str().into(), &arena).unwrap();
        assert_eq!(row.and_then(|row| row.find("n")), wanted, "{address}");
    }
}

#[test]
fn every_row_of_a_feed_larger_than_the_readers_window_arrives() {
    let mut rng = Rng::with_seed(2);
    let entries: Vec<_> = (0..3000)
        .map(|n| (format!("h{n}.example"), "é,\r\n".repeat(rng.usize(..200)) + "x"))
        .collect();
    let csv: String = entries.iter().map(|(host, note)| format!("{host},\"{note}\"\r\n")).collect();
    let objects: Vec<_> = entries
        .iter()
        .map(|(host, note)| format!(r#"{{"host":"{host}","note":{note:?}}}"#))
        .collect();
    for feed in
        [format!("host,note\r\n{csv}"), objects.join("\n"), format!("[{}]", objects.join(","))]
    {
        let rows = rows(&feed, None);
        assert!(entries.iter().all(|(host, note)| rows[host]["note"] == **note));
    }
}

#[test]
fn no_text_panics_the_reader_or_loads_an_empty_key() {
    let pieces = [
        "\n",
        "\r",
        ",",
        ";",
        "\t",
        "|",
        "\"",
        " ",
        "#",
        "{",
        "}",
        "[",
        "]",
        ":",
        "é",
        "[.]",
        "-",
        "/",
        "192.0.2.1",
        "0.0.0.0 ",
        "a.example",
        "hxxp://",
        "#fields\t",
        "\"list\":",
        "\"ip\":",
        "{\"ip\":\"::1\"}",
        "1",
        "||",
        "@@",
        "=/",
        "*.",
        " CNAME ",
        ".rpz-ip",
        "–",
        "\u{a0}",
    ];
    let mut rng = Rng::with_seed(3);
    for _ in 0..3000 {
        let feed: String =
            (0..rng.usize(..25)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        if let Ok((rows, _)) = read(&feed, [None, Some("1"), Some("ip")][rng.usize(..3)]) {
            assert!(rows.get("").is_none(), "{feed:?}");
        }
    }
}

#[test]
fn any_damage_to_stored_rows_is_an_error_that_names_the_feed() {
    let mut rng = Rng::with_seed(4);
    let scratch = Scratch::new();
    let store = Store::new(scratch.path("store"));
    let keys = ["a.example", "192.0.2.0/24", "[::1]:80"];
    store_numbered(&store, keys.map(String::from).into_iter());
    let mut files = std::fs::read_dir(store.folder()).unwrap().map(|entry| entry.unwrap().path());
    let file = files.find(|file| file.extension().is_some_and(|end| end == "rows")).unwrap();
    let sound = std::fs::read(&file).unwrap();
    for _ in 0..300 {
        let mut damaged = sound.clone();
        damaged[rng.usize(..sound.len())] ^= rng.u8(1..);
        std::fs::write(&file, damaged).unwrap();
        let error = store.table("t").err().unwrap().to_string();
        assert!(error.contains("load the feed `f` again"), "{error}");
    }
    store_numbered(&store, keys.map(String::from).into_iter());
}

/// The first format has no checksums.
#[test]
fn no_damage_to_rows_of_the_first_format_panics_a_lookup() {
    let mut rng = Rng::with_seed(5);
    let scratch = Scratch::new();
    let arena = Arena::default();
    let store = Store::new(scratch.copy_fixture("store-v1", "store"));
    let files = crate::store::files_of_rows(&scratch);
    let mut refused = 0;
    for _ in 0..300 {
        let file = &files[rng.usize(..files.len())];
        let sound = std::fs::read(file).unwrap();
        let mut damaged = sound.clone();
        damaged[rng.usize(..sound.len())] = rng.u8(..);
        std::fs::write(file, damaged).unwrap();
        let finds_all = |table: Table| {
            let keys = ["www.bad.example", "203.0.113.9", "198.51.100.1:443"];
            keys.iter().all(|key| table.indicator((*key).into(), None, &arena).is_ok())
        };
        refused += usize::from(!store.table("threat").is_ok_and(finds_all));
        std::fs::write(file, sound).unwrap();
    }
    assert!((1..300).contains(&refused));
}

#[test]
fn among_many_feeds_the_newest_gives_the_row_and_all_are_named() {
    let mut rng = Rng::with_seed(6);
    let scratch = Scratch::new();
    let arena = Arena::default();
    let store = Store::new(scratch.path("store"));
    let key = |n: usize| match n % 3 {
        0 => format!("h{n}.example"),
        1 => format!("http://a.example/{n}"),
        _ => Ipv4Addr::from(n as u32).to_string(),
    };
    let mut listing = vec![Vec::new(); 300];
    for feed in 0..20 {
        let mut load = store.begin("t", &feed.to_string()).unwrap();
        for n in (0..listing.len()).filter(|_| rng.u8(..10) == 0) {
            load.push(&key(n), &[("feed", Value::Int(feed))]).unwrap();
            listing[n].insert(0, feed);
        }
        // A large feed keeps an index of its own.
        let padding = if feed == 10 { 1000..101_000 } else { 0..0 };
        padding.for_each(|n: u32| load.push(&Ipv4Addr::from(n).to_string(), &[]).unwrap());
        load.commit(Timestamp::now(), None).unwrap();
    }
    let table = store.table("t").unwrap();
    for (n, feeds) in listing.iter().enumerate() {
        let row = table.indicator(key(n).as_str().into(), None, &arena).unwrap();
        assert_eq!(row.and_then(|row| row.find("feed")?.as_int()), feeds.first().copied());
        let named = row.and_then(|row| row.find("feeds")?.items()).unwrap_or_default();
        assert!(named.iter().map(|name| name.as_int().unwrap()).eq(feeds.iter().copied()));
    }
}
