//! What stands in the output for a record that is not an event.

use std::fmt::Display;

use crate::value::write_string;

/// Appends one line of JSON that says where a record came from, why it was rejected and what it was.
pub fn write_rejection(out: &mut Vec<u8>, message: impl Display, origin: impl Display, raw: &[u8]) {
    out.extend_from_slice(br#"{"source.type":"error","message":"#);
    write_string(out, &message.to_string());
    out.extend_from_slice(br#","origin":"#);
    write_string(out, &origin.to_string());
    out.extend_from_slice(br#","raw_message":"#);
    write_string(out, String::from_utf8_lossy(raw).trim_end_matches(['\r', '\n']));
    out.extend_from_slice(b"}\n");
}
