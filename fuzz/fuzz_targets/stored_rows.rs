//! The reader of a stored feed's file, however that is damaged.

#![no_main]

use std::sync::LazyLock;

use sidereal::Arena;
use sidereal::tables::Store;

/// A copy of the fixture, and the name of its largest feed's file.
static STORE: LazyLock<(Store, String)> = LazyLock::new(|| {
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/store-v1");
    let mut feeds = Vec::new();
    for entry in std::fs::read_dir(fixture).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        let bytes = std::fs::read(entry.path()).unwrap();
        sidereal_fuzz::write(&name, &bytes);
        feeds.extend(name.ends_with(".rows").then_some((bytes.len(), name)));
    }
    (Store::new(sidereal_fuzz::scratch()), feeds.into_iter().max().unwrap().1)
});

libfuzzer_sys::fuzz_target!(|rows: &[u8]| {
    let (store, file) = &*STORE;
    sidereal_fuzz::write(file, rows);
    let (Ok(table), arena) = (store.table("threat"), Arena::default()) else { return };
    for key in ["www.bad.example", "2001:db8::1", "198.51.100.1:443", "203.0.113.9"] {
        if let Ok(Some(row)) = table.indicator(key.into(), None, &arena) {
            assert!(row.find("indicator").is_some());
        }
    }
});
