//! The records of the trackers' two topics. Every later release must read them.
//!
//! A record of observations has no key. Its value is the version, then each observation after its
//! length. A record of state has the version and the tracker's key as its key, and that key's state
//! as its value, or no value once the key has left.

use siphasher::sip::SipHasher13;

use crate::track::{FormatError, Observation};

const VERSION: u8 = 1;

/// The partition, in both topics, of a tracker's key.
#[inline]
pub(super) fn partition_of(key: &[u8], partitions: usize) -> usize {
    (SipHasher13::new().hash(key) % partitions as u64) as usize
}

/// Adds an observation to a record's value, which starts empty.
#[inline]
pub(super) fn pack(observation: &Observation<'_>, value: &mut Vec<u8>) {
    if value.is_empty() {
        value.push(VERSION);
    }
    value.extend_from_slice(&(observation.bytes().len() as u32).to_le_bytes());
    value.extend_from_slice(observation.bytes());
}

pub(super) fn unpack(value: Option<&[u8]>) -> Result<Vec<Observation<'_>>, FormatError> {
    let mut rest = unversioned(value)?;
    let mut observations = Vec::new();
    while !rest.is_empty() {
        let split = rest
            .split_first_chunk()
            .and_then(|(length, rest)| rest.split_at_checked(u32::from_le_bytes(*length) as usize));
        let bytes;
        (bytes, rest) = split.ok_or(FormatError::Damaged)?;
        observations.push(Observation::parse(bytes)?);
    }
    Ok(observations)
}

pub(super) fn versioned(bytes: &[u8]) -> Vec<u8> {
    [&[VERSION], bytes].concat()
}

pub(super) fn unversioned(bytes: Option<&[u8]>) -> Result<&[u8], FormatError> {
    match bytes {
        Some([VERSION, rest @ ..]) => Ok(rest),
        Some([version, ..]) if *version > VERSION => Err(FormatError::Newer(*version)),
        _ => Err(FormatError::Damaged),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OBSERVATION: &[u8] = b"\x01\x05\0\0\0\0\0\0\0\x0a\0\0\0tracker1\x01k\x04\x01k";

    #[test]
    fn the_first_version_keeps_its_bytes() {
        let observation = Observation::parse(OBSERVATION).unwrap();
        let mut value = Vec::new();
        pack(&observation, &mut value);
        pack(&observation, &mut value);
        assert_eq!(value, [b"\x01\x1a\0\0\0", OBSERVATION, b"\x1a\0\0\0", OBSERVATION].concat());
        assert_eq!(unpack(Some(&value)).unwrap()[1].bytes(), OBSERVATION);
        assert_eq!(versioned(observation.key()), b"\x01tracker1\x01k");
        assert_eq!([16, 1000].map(|count| partition_of(observation.key(), count)), [10, 434]);
    }

    #[test]
    fn a_newer_record_is_told_from_a_damaged_one() {
        assert_eq!(unpack(Some(b"\x02")).unwrap_err(), FormatError::Newer(2));
        for value in [None, Some(&b""[..]), Some(b"\x01\x09"), Some(b"\x01\x09\0\0\0\x01")] {
            assert_eq!(unpack(value).unwrap_err(), FormatError::Damaged);
        }
    }
}
