use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::*;

/// A pipe whose writer has paused.
struct Paused;

impl Read for Paused {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        panic!("the reader waited while it held a whole record")
    }
}

/// An archive that is flushed but not finished, and the bytes that finish it.
fn gzip(text: &str) -> (Vec<u8>, Vec<u8>) {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.flush().unwrap();
    (std::mem::take(encoder.get_mut()), encoder.finish().unwrap())
}

fn zstd(text: &str) -> (Vec<u8>, Vec<u8>) {
    let mut encoder = ::zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.flush().unwrap();
    (std::mem::take(encoder.get_mut()), encoder.finish().unwrap())
}

fn utf16(text: &str) -> Vec<u8> {
    [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_whole_record_never_waits_for_more() {
    let zeek = zeek::log("t", "a", "count", "1");
    let logs = [
        "{}\n",
        "{\n \"a\": 1\n}",
        "[{\"a\":1}",
        "{\"Records\":[{}",
        "a,b\n1,2\n",
        "Title\na,b\n1,2\n",
        "broken\n{}\n",
        &zeek,
    ];
    for log in logs {
        for bytes in [log.into(), gzip(log).0, zstd(log).0, utf16(log)] {
            let mut events =
                Events::from_reader("log", Cursor::new(bytes).chain(Paused), None, None);
            let mut batch = Batch::default();
            assert!(events.fill(&mut batch).unwrap());
            assert!(batch.records().last().unwrap().event.is_ok(), "{log}");
        }
    }
}

#[test]
fn archives_may_have_several_members() {
    for pack in [gzip, zstd] {
        let first = pack("a,b\n1,");
        let second = pack("2\n");
        check([first.0, first.1, second.0, second.1].concat(), &[r#"2 {"a":1,"b":2}"#]);
    }
}

#[test]
fn a_truncated_archive_is_an_error_after_its_good_events() {
    let text = "a,b\n1,22\n3,4";
    for (name, (start, _)) in [("gzip", gzip(text)), ("zstd", zstd(text))] {
        let row = r#"2 {"a":1,"b":22}"#;
        let error = format!("log: the {name} archive is truncated");
        check(start, &[row, "3! the input stops in the middle of this row", &error]);
    }
}

#[test]
fn a_mark_overrules_the_encoding() {
    let latin = crate::input::Encoding::for_label(b"windows-1252");
    for bytes in [b"a,b\n\xe9,1".into(), "\u{feff}a,b\né,1".into(), utf16("a,b\né,1")] {
        let found = drain(Events::from_reader("log", Cursor::new(bytes), None, latin));
        assert_eq!(found, [r#"2 {"a":"é","b":1}"#]);
    }
}
