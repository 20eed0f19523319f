//! Functions that hash values.

mod tlsh;

use std::borrow::Cow;

use data_encoding::HEXLOWER;
use sha2::Digest;

use super::conversion::named;
use crate::eval::{Omittable, Prepare, Prepared, builtins};
use crate::value::{Arena, Error, Result, Value};

builtins!(
    /// The digest of the value's text, in hexadecimal, by an algorithm of `GET_HASHES_AVAILABLE`.
    /// A null value gives a digest of zeros. `TLSH` gives similar digests for similar texts, and
    /// null for a text that is null, too short or too uniform.
    ///
    /// | Option | Meaning |
    /// |---|---|
    /// | `charset` | The bytes to hash: `UTF-8` (default), `UTF-16`, `UTF-16BE`, `UTF-16LE`, `ISO-8859-1` or `US-ASCII` |
    /// | `bucketSize` | For `TLSH`: 128 (default) or 256 |
    /// | `checksumBytes` | For `TLSH`: 1 (default) or 3 |
    /// | `force` | For `TLSH`: if false, the text needs 256 bytes instead of 50 |
    /// | `hashes` | For `TLSH`: a number of bits up to 1,024, or a list of up to 64. The result is then a map of `tlsh` and, for clustering, that many of its bits as `tlsh_bin`, or as each `tlsh_bin_N` |
    #[example("HASH('svc_backup', 'MD5')", r#""05513c45a5ae86ee326efd5445b1f88e""#)]
    #[example(
        "HASH('abc', 'SHA-256')",
        r#""ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad""#
    )]
    #[example("HASH('short', 'TLSH')", "null")]
    #[refused("HASH('abc', 'CRC32')", "expected one of")]
    #[effect(Pure)]
    fn HASH<'a>(
        value: Value<'a>,
        algorithm: Prepared<'a, Algorithm>,
        options: Omittable<Option<Prepared<'a, HashOptions>>>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        let options = options.0.flatten().map_or(&DEFAULT_OPTIONS, |options| options.0);
        let text = (!value.is_null()).then(|| value.to_text(arena)).transpose()?;
        let bytes = text.map(options.charset);
        match *algorithm {
            Algorithm::Digest(digest) => digest(bytes.as_deref(), arena).map(Value::Text),
            Algorithm::Tlsh => options.tlsh.hash(&bytes.unwrap_or_default(), arena),
        }
    }

    /// The names of the algorithms. `HASH` ignores their case and hyphens, and `SHA` is `SHA-1`.
    #[example("'SHA3-256' in GET_HASHES_AVAILABLE()", "true")]
    #[effect(Pure)]
    fn GET_HASHES_AVAILABLE<'a>(arena: &'a Arena) -> Result<Value<'a>> {
        arena.list(ALGORITHMS.iter().map(|(name, _)| Value::Text(name)))
    }

    /// How far apart two TLSH digests are: 0 for alike, and -1 if either is null. The lengths of
    /// the texts count only if `with_length` is true. A digest may start with `T1`.
    #[example(
        "TLSH_DIST(\
            '2AC02B4D5DF653A345D50A04374C44F532C1A0210EFFE00429EE455420A5D9E65016C8', \
            'B9E0EBDBE38C0912D683CB73CCB027A24F310244E0FA13D05150DB178A4310AE7A8A9F')",
        "300"
    )]
    #[effect(Pure)]
    fn TLSH_DIST<'a>(
        first: Option<&'a str>,
        second: Option<&'a str>,
        with_length: Omittable<Option<bool>>,
    ) -> Result<i64> {
        let Some((first, second)) = first.zip(second) else { return Ok(-1) };
        tlsh::distance(first, second, with_length.0.flatten().unwrap_or(false))
    }
);

#[derive(Clone, Copy)]
enum Algorithm {
    Digest(for<'a> fn(Option<&[u8]>, &'a Arena) -> Result<&'a str>),
    Tlsh,
}

static ALGORITHMS: &[(&str, Algorithm)] = &[
    ("MD2", Algorithm::Digest(hex_digest::<md2::Md2>)),
    ("MD5", Algorithm::Digest(hex_digest::<md5::Md5>)),
    ("SHA", Algorithm::Digest(hex_digest::<sha1::Sha1>)),
    ("SHA-1", Algorithm::Digest(hex_digest::<sha1::Sha1>)),
    ("SHA-224", Algorithm::Digest(hex_digest::<sha2::Sha224>)),
    ("SHA-256", Algorithm::Digest(hex_digest::<sha2::Sha256>)),
    ("SHA-384", Algorithm::Digest(hex_digest::<sha2::Sha384>)),
    ("SHA-512", Algorithm::Digest(hex_digest::<sha2::Sha512>)),
    ("SHA-512/224", Algorithm::Digest(hex_digest::<sha2::Sha512_224>)),
    ("SHA-512/256", Algorithm::Digest(hex_digest::<sha2::Sha512_256>)),
    ("SHA3-224", Algorithm::Digest(hex_digest::<sha3::Sha3_224>)),
    ("SHA3-256", Algorithm::Digest(hex_digest::<sha3::Sha3_256>)),
    ("SHA3-384", Algorithm::Digest(hex_digest::<sha3::Sha3_384>)),
    ("SHA3-512", Algorithm::Digest(hex_digest::<sha3::Sha3_512>)),
    ("TLSH", Algorithm::Tlsh),
];

impl Prepare for Algorithm {
    const CACHED: bool = false;

    fn prepare(arguments: &[Value<'_>]) -> Result<Self> {
        named(arguments[0], ALGORITHMS).copied()
    }
}

fn hex_digest<'a, D: Digest>(bytes: Option<&[u8]>, arena: &'a Arena) -> Result<&'a str> {
    let digest = bytes.map(D::digest).unwrap_or_default();
    arena.text(HEXLOWER.encode_mut_str(&digest, &mut [0; 128][..2 * digest.len()]))
}

type Charset = fn(&str) -> Cow<'_, [u8]>;

/// The character sets that every Java has.
const CHARSETS: &[(&str, Charset)] = &[
    ("UTF-8", |text| text.as_bytes().into()),
    ("UTF-16", |text| utf16(&format!("\u{feff}{text}"), u16::to_be_bytes)),
    ("UTF-16BE", |text| utf16(text, u16::to_be_bytes)),
    ("UTF-16LE", |text| utf16(text, u16::to_le_bytes)),
    ("ISO-8859-1", |text| single_bytes(text, '\u{ff}')),
    ("US-ASCII", |text| single_bytes(text, '\u{7f}')),
];

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Cow<'static, [u8]> {
    text.encode_utf16().flat_map(bytes).collect()
}

fn single_bytes(text: &str, last: char) -> Cow<'static, [u8]> {
    text.chars().map(|character| if character <= last { character as u8 } else { b'?' }).collect()
}

struct HashOptions {
    charset: Charset,
    tlsh: tlsh::Options,
}

static DEFAULT_OPTIONS: HashOptions =
    HashOptions { charset: CHARSETS[0].1, tlsh: tlsh::Options::DEFAULT };

impl Prepare for HashOptions {
    const CACHED: bool = false;

    fn prepare(arguments: &[Value<'_>]) -> Result<Self> {
        let Value::Map(options) = arguments[0] else {
            return Err(Error::expected("a map of options", arguments[0]));
        };
        let option = |name: &str| options.get(name).filter(|value| !value.is_null());
        let charset = *named(option("charset").unwrap_or("UTF-8".into()), CHARSETS)?;
        Ok(Self { charset, tlsh: tlsh::Options::read(option)? })
    }
}
