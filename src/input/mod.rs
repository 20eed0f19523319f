//! Opening a file as decompressed, decoded text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

pub use encoding_rs::Encoding;

/// Opens a file as a stream of UTF-8.
pub(crate) fn open(
    path: &Path,
    encoding: Option<&'static Encoding>,
) -> io::Result<Box<dyn BufRead + Send>> {
    let decoded = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .encoding(encoding)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(File::open(path)?);
    Ok(Box::new(BufReader::new(decoded)))
}

/// Reads a whole file as text. Errors do not name the file; the caller does.
pub(crate) fn read_text(path: &Path, encoding: Option<&'static Encoding>) -> io::Result<String> {
    let mut text = String::new();
    open(path, encoding)?.read_to_string(&mut text)?;
    Ok(text)
}
