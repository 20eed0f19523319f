//! Writes small Windows event logs, after the binary XML of MS-EVEN6.

use std::collections::HashMap;
use std::ops::RangeInclusive;

pub const HEADER_BYTES: usize = 4096;
pub const CHUNK_BYTES: usize = 64 << 10;

/// A file whose header counts `counted` chunks.
pub fn file(chunks: &[&Chunk], counted: u16, is_dirty: bool) -> Vec<u8> {
    let mut bytes = vec![0; HEADER_BYTES];
    put(&mut bytes, 0, b"ElfFile\0");
    put(&mut bytes, 42, &counted.to_le_bytes());
    put(&mut bytes, 120, &[u8::from(is_dirty)]);
    chunks.iter().for_each(|chunk| bytes.extend(&chunk.bytes));
    bytes
}

pub struct Chunk {
    pub bytes: Vec<u8>,
    /// Where each record starts.
    pub records: Vec<usize>,
    names: HashMap<String, usize>,
    /// All names are in one bucket's chain, which ends here.
    last_link: usize,
}

impl Chunk {
    /// Process creations with these record numbers. Each has a data element of a new name, whose
    /// link changes an earlier record.
    pub fn new(numbers: RangeInclusive<u64>) -> Self {
        let mut chunk =
            Self { bytes: vec![0; 512], records: vec![], names: HashMap::new(), last_link: 128 };
        numbers.clone().for_each(|number| chunk.record(number));
        let Self { bytes, records, .. } = &mut chunk;
        let ends = [numbers.start(), numbers.end()].map(|number| number.to_le_bytes()).concat();
        put(bytes, 0, &[&b"ElfChnk\0"[..], &ends, &ends].concat());
        let checksum = crc32fast::hash(&bytes[512..]);
        let fields = [128, *records.last().unwrap() as u32, bytes.len() as u32, checksum];
        put(bytes, 40, &fields.map(u32::to_le_bytes).concat());
        let checksum = crc32fast::hash(&[&bytes[..120], &bytes[128..512]].concat());
        put(bytes, 124, &checksum.to_le_bytes());
        bytes.resize(CHUNK_BYTES, 0);
        chunk
    }

    fn record(&mut self, number: u64) {
        let start = self.bytes.len();
        self.records.push(start);
        self.bytes.extend(b"**\0\0\0\0\0\0");
        self.bytes.extend([number, 134_116_992_000_000_000].map(u64::to_le_bytes).concat());
        self.bytes.extend([0x0f, 1, 1, 0]);
        self.element("Event", None, |event| {
            event.element("System", None, |system| {
                system.element("EventID", None, |it| it.text("4688"));
                system.element("EventRecordID", None, |it| it.text(&number.to_string()));
                system.element("Channel", None, |it| it.text("Security"));
                system.element(&format!("Extra{number}"), None, |it| it.text("x"));
            });
            event.element("EventData", None, |data| {
                data.element("Data", Some("CommandLine"), |it| it.text("C:\\café.exe\r\n\"a\""));
            });
        });
        self.bytes.push(0);
        let size = ((self.bytes.len() + 4 - start) as u32).to_le_bytes();
        self.bytes.extend(size);
        put(&mut self.bytes, start + 4, &size);
    }

    /// `label` is the value of an attribute `Name`.
    fn element(&mut self, name: &str, label: Option<&str>, content: impl FnOnce(&mut Self)) {
        self.bytes.push(if label.is_some() { 0x41 } else { 0x01 });
        self.sized(|chunk| {
            chunk.name(name);
            if let Some(label) = label {
                chunk.sized(|chunk| {
                    chunk.bytes.push(0x06);
                    chunk.name("Name");
                    chunk.text(label);
                });
            }
            chunk.bytes.push(0x02);
            content(chunk);
            chunk.bytes.push(0x04);
        });
    }

    fn sized(&mut self, content: impl FnOnce(&mut Self)) {
        let start = self.bytes.len();
        self.bytes.extend([0; 4]);
        content(self);
        let size = (self.bytes.len() - start - 4) as u32;
        put(&mut self.bytes, start, &size.to_le_bytes());
    }

    /// A name is spelled out where it is first used.
    fn name(&mut self, name: &str) {
        let here = self.bytes.len() + 4;
        let offset = *self.names.entry(name.to_owned()).or_insert(here);
        self.bytes.extend((offset as u32).to_le_bytes());
        if offset == here {
            put(&mut self.bytes, self.last_link, &(here as u32).to_le_bytes());
            self.last_link = here;
            self.bytes.extend([0; 6]);
            self.utf16(name);
            self.bytes.extend([0; 2]);
        }
    }

    fn text(&mut self, text: &str) {
        self.bytes.extend([0x05, 0x01]);
        self.utf16(text);
    }

    fn utf16(&mut self, text: &str) {
        self.bytes.extend((text.encode_utf16().count() as u16).to_le_bytes());
        self.bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
    }
}

fn put(bytes: &mut [u8], at: usize, part: &[u8]) {
    bytes[at..at + part.len()].copy_from_slice(part);
}
