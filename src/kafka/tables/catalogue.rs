//! The records of the tables' topic. Every later release must read them.
//!
//! Each key and each value of the catalogue is the version and then postcard's wire format, so the
//! order of the fields and variants below is fixed.

use std::collections::BTreeMap;
use std::ops::Range;

use rdkafka::Message;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::CATALOGUE;
use crate::kafka::failure::Result;
use crate::kafka::log::Log;

use crate::kafka::replay::{Replay, readable};
use crate::track::FormatError;

const VERSION: u8 = 1;

/// A record's key in the catalogue.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Subject {
    pub table: String,
    pub part: Part,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Part {
    Feed(String),
    /// In the one spelling that the store gives a key.
    IgnoredKey(String),
}

/// A record's value in the catalogue.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Status {
    /// Not a tombstone, which would be gone by the time that a worker returns from a long absence.
    Removed,
    Loaded(Marker),
    Ignored,
}

/// The load that is a feed's current one. Times are in epoch milliseconds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Marker {
    pub load: u64,
    pub pieces: u32,
    /// Where in their partition the pieces lie, among those of other loads.
    pub offsets: Range<i64>,
    pub loaded: i64,
    pub expires: Option<i64>,
    /// The files that the feed is named after. They follow the status, where a release that does
    /// not know them does not look.
    #[serde(skip)]
    pub sources: Vec<String>,
}

impl Status {
    pub fn encode(&self) -> Vec<u8> {
        match self {
            Self::Loaded(marker) if !marker.sources.is_empty() => encode(&(self, &marker.sources)),
            _ => encode(self),
        }
    }

    fn decode(bytes: Option<&[u8]>) -> Result<Self, FormatError> {
        match decode(bytes) {
            Ok((Self::Loaded(marker), sources)) => Ok(Self::Loaded(Marker { sources, ..marker })),
            _ => decode(bytes),
        }
    }
}

/// The key of a piece of a load's rows.
pub(super) fn piece_key(load: u64, piece: u32) -> Vec<u8> {
    encode(&(load, piece))
}

pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(value, vec![VERSION]).expect("writing to memory cannot fail")
}

fn decode<T: DeserializeOwned>(bytes: Option<&[u8]>) -> Result<T, FormatError> {
    match bytes {
        Some([VERSION, rest @ ..]) => Ok(postcard::from_bytes(rest)?),
        Some([version, ..]) if *version > VERSION => Err(FormatError::Newer(*version)),
        _ => Err(FormatError::Damaged),
    }
}

/// The last word on each subject, from the oldest.
pub(super) struct Catalogue(pub Vec<(Subject, Status)>);

impl Catalogue {
    pub fn read(replay: &Replay<'_>, extent: Range<i64>, log: &Log) -> Result<Self> {
        let mut latest = BTreeMap::new();
        replay.read([(CATALOGUE, extent)].into(), |record| {
            let entry = decode::<Subject>(record.key())
                .and_then(|key| Ok((key, Status::decode(record.payload())?)));
            if let Some((subject, status)) = readable(entry, record, log)? {
                latest.insert(subject, (record.offset(), status));
            }
            Ok(())
        })?;
        let mut entries: Vec<_> = latest.into_iter().collect();
        entries.sort_by_key(|(_, (offset, _))| *offset);
        Ok(Self(entries.into_iter().map(|(subject, (_, status))| (subject, status)).collect()))
    }

    pub fn status(&self, subject: &Subject) -> &Status {
        self.0.iter().find(|(other, _)| other == subject).map_or(&Status::Removed, |(_, it)| it)
    }

    /// The feeds and ignored keys that a table has.
    pub fn parts_of(&self, table: &str) -> Vec<Subject> {
        let parts =
            self.0.iter().filter(|(it, status)| it.table == table && *status != Status::Removed);
        parts.map(|(subject, _)| subject.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn pin<T: Serialize + DeserializeOwned + PartialEq + std::fmt::Debug>(value: T, bytes: &[u8]) {
        assert_eq!(encode(&value), bytes);
        assert_eq!(decode(Some(bytes)), Ok(value));
    }

    #[test]
    fn the_first_version_keeps_its_bytes() {
        pin(Subject { table: "t".into(), part: Part::Feed("f".into()) }, b"\x01\x01t\x00\x01f");
        pin(
            Subject { table: "t".into(), part: Part::IgnoredKey("k".into()) },
            b"\x01\x01t\x01\x01k",
        );
        pin(Status::Removed, b"\x01\x00");
        pin(Status::Ignored, b"\x01\x02");
        let marker = Marker {
            load: 300,
            pieces: 2,
            offsets: 3..5,
            loaded: 7,
            expires: Some(8),
            sources: Vec::new(),
        };
        pin(Status::Loaded(marker.clone()), b"\x01\x01\xac\x02\x02\x06\x0a\x0e\x01\x10");
        let plain = Status::Loaded(marker.clone());
        let with_sources = Status::Loaded(Marker { sources: vec!["/a".into()], ..marker });
        for status in [&plain, &with_sources] {
            assert_eq!(Status::decode(Some(&status.encode())).as_ref(), Ok(status));
        }
        assert_eq!(decode(Some(&with_sources.encode())), Ok(plain));
        assert_eq!(piece_key(300, 1), b"\x01\xac\x02\x01");
    }
}
