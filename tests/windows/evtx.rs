//! Reading `.evtx` files, sound and damaged.

use fastrand::Rng;
use serde_json::Value;
use sidereal::pipeline::formats::{Batch, Events};

use crate::common::{Done, Scratch, gzip};
use crate::writer::{CHUNK_BYTES, Chunk, HEADER_BYTES, file};

const RUN: [&str; 3] = ["run", "--rules", "any.stellar"];

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    let rules = "sensor any when true\nalert \"Third\" { when Event.System.EventRecordID == 3 }";
    scratch.write("any.stellar", rules);
    scratch
}

fn run(scratch: &Scratch, arguments: &[&str]) -> Done {
    scratch.run(&[&RUN, arguments].concat())
}

/// Each event's record number, or each rejection's origin and message.
fn outline(done: &Done) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let lines = done.events().into_iter().map(|event| match event.get("origin") {
        Some(origin) => format!("{} {}", text(origin), text(&event["message"])),
        None => text(&event["Event"]["System"]["EventRecordID"]),
    });
    lines.collect()
}

fn read(log: &[u8]) -> Vec<String> {
    let scratch = scratch();
    scratch.write("log", log);
    let done = run(&scratch, &["log"]);
    let lines = outline(&done);
    assert_eq!(done.code, i32::from(lines.iter().any(|line| line.starts_with("log:"))));
    lines
}

fn two_chunks() -> Vec<u8> {
    file(&[&Chunk::new(1..=3), &Chunk::new(4..=5)], 2, false)
}

#[test]
fn a_log_reads_the_same_from_a_file_a_folder_an_archive_and_a_pipe() {
    let scratch = scratch();
    scratch.write("logs/Security.evtx", two_chunks());
    scratch.write("packed", gzip(two_chunks()));
    let plain = run(&scratch, &["logs/Security.evtx"]).succeeds();
    assert_eq!(outline(&plain), ["1", "2", "3", "4", "5"]);
    let third = &plain.events()[2];
    assert_eq!(third["Event"]["EventData"]["CommandLine"], "C:\\café.exe\r\n\"a\"");
    assert_eq!(third["is_alert"], true);
    for arguments in [
        &["logs"][..],
        &["packed"],
        &["logs", "--format", "evtx"],
        &["logs", "--encoding", "windows-1252"],
    ] {
        assert_eq!(run(&scratch, arguments).succeeds().stdout, plain.stdout, "{arguments:?}");
    }
    let joined = scratch.pipe(&RUN, two_chunks().repeat(2)).succeeds();
    assert_eq!(joined.stdout, plain.stdout.repeat(2));
}

#[test]
fn the_authoring_commands_read_it() {
    let scratch = scratch();
    scratch.write("log", two_chunks());
    let rules = ["--rules", "any.stellar"];
    let explained = scratch.run(&[&["explain", "log", "--line", "3"][..], &rules].concat());
    assert!(explained.succeeds().stdout.contains("log:3"));
    let tested = scratch.run(&[&["backtest", "log"][..], &rules].concat());
    assert!(tested.succeeds().stdout.contains("5 events"));
    let shell = scratch.pipe(&["repl"], "%load log\n%next\nEvent.System.EventRecordID + 40\n");
    assert!(shell.succeeds().stdout.contains("42"));
}

#[test]
fn a_log_that_was_not_closed_is_read_whole() {
    let mut log = file(&[&Chunk::new(1..=2), &Chunk::new(3..=4)], 1, true);
    log.extend([0; CHUNK_BYTES]);
    assert_eq!(read(&log), ["1", "2", "3", "4"]);
}

#[test]
fn a_damaged_record_is_rejected_in_its_place() {
    let second = HEADER_BYTES + Chunk::new(1..=3).records[1];
    let rejection = format!("log:2 the record at byte {second} is damaged");
    // Its signature, its size, its time, and its first token.
    for at in [0, 5, 23, 28] {
        let mut log = two_chunks();
        log[second + at] = 0x7f;
        assert_eq!(read(&log), ["1", &rejection, "3", "4", "5"], "byte {at}");
    }
}

#[test]
fn a_damaged_chunk_or_header_is_rejected_in_its_place() {
    for filler in [0, 0xff] {
        let mut log = two_chunks();
        log[HEADER_BYTES..][..CHUNK_BYTES].fill(filler);
        assert_eq!(read(&log), ["log:1 the chunk at byte 4096 is damaged", "4", "5"]);
    }
    let mut log = two_chunks();
    log[1] = b'?';
    let header = "log:1 this is not the whole header of an .evtx file";
    assert_eq!(read(&log), [header, "1", "2", "3", "4", "5"]);
}

#[test]
fn a_change_that_leaves_the_records_readable_is_reported() {
    let checksum = "log:3 the chunk at byte 4096 fails its checksum, so one of its events may have been changed";
    let text = memchr::memmem::find(&two_chunks(), b"c\0a\0f\0").unwrap();
    // A letter of a command line, and the start of the chain of names.
    for at in [text, HEADER_BYTES + 130] {
        let mut log = two_chunks();
        log[at] = b'k';
        assert_eq!(read(&log), ["1", "2", "3", checksum, "4", "5"]);
    }
}

#[test]
fn a_truncated_log_gives_its_whole_records() {
    let third = HEADER_BYTES + Chunk::new(1..=3).records[2];
    let cut = format!("log:3 the record at byte {third} is truncated");
    let missing = "log:4 the file is truncated: it lacks 1 of its chunks";
    assert_eq!(read(&two_chunks()[..third + 40]), ["1", "2", &cut, missing]);
    assert_eq!(read(&two_chunks()[..HEADER_BYTES + CHUNK_BYTES]), ["1", "2", "3", missing]);
}

#[test]
fn no_damage_goes_unreported_or_reaches_another_chunk() {
    let read = |log: Vec<u8>| {
        let mut events = Events::from_reader("log", std::io::Cursor::new(log), None, None);
        let mut batch = Batch::default();
        let mut records = Vec::new();
        while events.fill(&mut batch).unwrap() {
            records.extend(batch.records().map(|it| it.event.ok().map(<[u8]>::to_vec)));
        }
        records
    };
    let log = two_chunks();
    let sound = read(log.clone());
    let mut rng = Rng::with_seed(18);
    for _ in 0..400 {
        let mut log = log.clone();
        let at = HEADER_BYTES + rng.usize(..1800);
        log[at] ^= rng.u8(1..);
        let records = read(log);
        assert!(records == sound || records.contains(&None), "byte {at}");
        assert!(records.ends_with(&sound[3..]), "byte {at}");
    }
}

#[test]
fn saved_state_continues_a_log_that_grows_wraps_and_is_archived() {
    let scratch = scratch();
    let continued = |name: &str, chunks: [Chunk; 2]| {
        scratch.write(name, file(&chunks.each_ref(), 2, true));
        outline(&run(&scratch, &["logs", "--state", "state"]).succeeds())
    };
    let live = "logs/Security.evtx";
    assert_eq!(continued(live, [1..=2, 3..=3].map(Chunk::new)), ["1", "2", "3"]);
    assert_eq!(continued(live, [1..=2, 3..=3].map(Chunk::new)), [""; 0]);
    assert_eq!(continued(live, [1..=2, 3..=5].map(Chunk::new)), ["4", "5"]);
    assert_eq!(continued(live, [6..=7, 3..=5].map(Chunk::new)), ["6", "7"]);
    assert_eq!(continued("logs/Archive.evtx", [6..=8, 3..=5].map(Chunk::new)), ["8"]);
}

/// The fixture has read the records up to 3. Never write it again: every release must read it.
#[test]
fn saved_chunks_of_format_version_2_are_not_read_again() {
    let scratch = scratch();
    scratch.copy_fixture("evtx-v2", "state");
    scratch.write("Security.evtx", file(&[&Chunk::new(1..=2), &Chunk::new(3..=5)], 2, true));
    let done = run(&scratch, &["Security.evtx", "--state", "state"]).succeeds();
    assert_eq!(outline(&done), ["4", "5"]);
}
