//! Opening a file as decompressed, decoded text.

mod container;
mod path;
mod stamp;
mod utf8;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

pub(crate) use container::Container;
pub use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
pub(crate) use path::canonical;
pub(crate) use stamp::FileStamp;

const BUFFER_BYTES: usize = 64 << 10;

/// Starts a Windows event log, which is no text.
pub(crate) const EVTX_MAGIC: &[u8] = b"ElfFile\0";

/// Opens a file as a stream of UTF-8. Text in another encoding is an error that names its line.
/// Errors do not name the file; the caller does.
pub(crate) fn open(
    path: &Path,
    encoding: Option<&'static Encoding>,
) -> io::Result<Box<dyn BufRead + Send>> {
    text(File::open(path)?, encoding)
}

/// Like [`open`], for bytes from anywhere.
pub(crate) fn text(
    raw: impl Read + Send + 'static,
    encoding: Option<&'static Encoding>,
) -> io::Result<Box<dyn BufRead + Send>> {
    Ok(Box::new(utf8::Checked::new(decode(raw, encoding)?)))
}

/// Decompresses a stream and decodes it to UTF-8. A byte-order mark overrules `encoding`. With
/// neither, the bytes pass through unchecked and uncopied.
pub(crate) fn decode(
    raw: impl Read + Send + 'static,
    encoding: Option<&'static Encoding>,
) -> io::Result<Box<dyn Read + Send>> {
    let mut bytes = decompress(raw)?;
    if encoding.is_some() {
        let mut start = Vec::new();
        // Only a start that matches so far is waited for.
        while start.len() < EVTX_MAGIC.len()
            && EVTX_MAGIC.starts_with(&start)
            && bytes.by_ref().take(1).read_to_end(&mut start)? > 0
        {}
        let is_binary = start == EVTX_MAGIC;
        bytes = Box::new(Cursor::new(start).chain(bytes));
        if is_binary {
            return Ok(bytes);
        }
    }
    let decoded = DecodeReaderBytesBuilder::new()
        .encoding(encoding)
        .bom_override(true)
        .utf8_passthru(encoding.is_none())
        .strip_bom(true)
        .build_with_buffer(bytes, vec![0; BUFFER_BYTES])?;
    Ok(Box::new(decoded))
}

fn decompress(mut raw: impl Read + Send + 'static) -> io::Result<Box<dyn Read + Send>> {
    // Waiting for a fourth byte would hold back the shortest event, `{}` and its newline.
    let mut magic = Vec::new();
    raw.by_ref().take(3).read_to_end(&mut magic)?;
    let whole = Cursor::new(magic.clone()).chain(raw);
    let buffered = |whole| BufReader::with_capacity(BUFFER_BYTES, whole);
    Ok(match magic[..] {
        [0x1f, 0x8b, ..] => Box::new(Archive("gzip", MultiGzDecoder::new(buffered(whole)))),
        // The second form is a skippable frame, which `pzstd` writes first.
        [0x28, 0xb5, 0x2f] | [0x50, 0x2a, 0x4d] => {
            Box::new(Archive("zstd", zstd::Decoder::with_buffer(buffered(whole))?))
        }
        _ => Box::new(whole),
    })
}

/// A named decompressor, whose errors say what is wrong with the file.
struct Archive<R>(&'static str, R);

impl<R: Read> Read for Archive<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(name, decoder) = self;
        decoder.read(buffer).map_err(|error| {
            let message = match error.kind() {
                _ if error.raw_os_error().is_some() => return error,
                io::ErrorKind::UnexpectedEof => format!("the {name} archive is truncated"),
                _ => format!("the {name} archive is damaged: {error}"),
            };
            io::Error::new(error.kind(), message)
        })
    }
}
