//! The reader of an earlier run's output, and the table that folds its alerts.

#![no_main]

use std::io::Cursor;

use sidereal::authoring::{AlertTable, Grouping, read_scored};
use sidereal::pipeline::formats::Events;

libfuzzer_sys::fuzz_target!(|output: &[u8]| {
    for grouping in [Grouping::Entity, Grouping::Rule, Grouping::Reason] {
        let mut table = AlertTable::new(grouping, None);
        let events = Events::from_reader("output", Cursor::new(output.to_vec()), None, None);
        let log = read_scored(events, &mut table, || ());
        assert_eq!(table.alerts(), log.alerts);
        assert_eq!(table.rows().is_empty(), log.alerts == 0);
    }
});
