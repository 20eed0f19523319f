//! Functions that write bytes as text, and read them back.

use std::borrow::Cow;
use std::sync::LazyLock;

use data_encoding::{Encoding, Specification};

use super::conversion::named;
use crate::eval::{Omittable, Prepare, Prepared, builtins};
use crate::value::{Arena, Error, Result, Value, spelled};

builtins!(
    /// The UTF-8 bytes of `text` in a scheme of `GET_SUPPORTED_ENCODINGS`.
    #[example("ENCODE('admin:hunter2', 'BASE64')", r#""YWRtaW46aHVudGVyMg==""#)]
    #[refused("ENCODE('a', 'ROT13')", "expected one of")]
    #[effect(Pure)]
    fn ENCODE<'a>(
        text: &'a str,
        scheme: Prepared<'a, &'static Scheme>,
        arena: &'a Arena,
    ) -> Result<&'a str> {
        arena.display(scheme.writer.encode_display(text.as_bytes()))
    }

    /// Reverses `ENCODE`. The bytes are read as UTF-8, or in a `charset` such as `'UTF-16LE'`, which
    /// PowerShell's `-EncodedCommand` uses. Invalid ones become U+FFFD.
    ///
    /// Padding is optional; line breaks, either case and Base64's URL alphabet are accepted. Text
    /// that is not in the scheme comes back unchanged, so Metron's flag for checking that first may
    /// stand in place of `charset`, and is ignored.
    #[example("DECODE('d2hvYW1p', 'BASE64')", r#""whoami""#)]
    #[example("DECODE('dwBoAG8AYQBtAGkA', 'BASE64', 'UTF-16LE')", r#""whoami""#)]
    #[example("DECODE('not base64!', 'BASE64')", r#""not base64!""#)]
    #[refused("DECODE('d2hvYW1p', 'BASE64', 'UTF-17')", "expected a character set")]
    #[effect(Pure)]
    fn DECODE<'a>(
        text: &'a str,
        scheme: Prepared<'a, &'static Scheme>,
        charset: Omittable<Option<Prepared<'a, Charset>>>,
        arena: &'a Arena,
    ) -> Result<&'a str> {
        arena.check_room()?;
        let Some(bytes) = scheme.decode(text, arena) else { return Ok(text) };
        let charset = charset.0.flatten().map_or(encoding_rs::UTF_8, |charset| charset.0.0);
        match charset.decode_without_bom_handling(bytes).0 {
            Cow::Borrowed(text) => Ok(text),
            Cow::Owned(text) => arena.text(&text),
        }
    }

    /// Tells whether `text` is not empty and keeps to the scheme's alphabet, as `DECODE` reads it.
    /// `HEX` also needs an even number of digits.
    #[example("IS_ENCODING('deadBEEF', 'HEX')", "true")]
    #[example("IS_ENCODING('hello there', 'BASE64')", "false")]
    #[effect(Pure)]
    fn IS_ENCODING<'a>(text: &'a str, scheme: Prepared<'a, &'static Scheme>) -> bool {
        let mut symbols = 0;
        for byte in scheme.unpadded(text) {
            let meaning = scheme.reader.interpret_byte(*byte);
            if meaning.is_invalid() {
                return false;
            }
            symbols += usize::from(!meaning.is_ignored());
        }
        symbols > 0 && (scheme.reader.bit_width() != 4 || symbols.is_multiple_of(2))
    }

    /// The names of the schemes.
    #[example("GET_SUPPORTED_ENCODINGS()", r#"["BASE32", "BASE32HEX", "BASE64", "BINARY", "HEX"]"#)]
    #[effect(Pure)]
    fn GET_SUPPORTED_ENCODINGS<'a>(arena: &'a Arena) -> Result<Value<'a>> {
        arena.list(SCHEMES.iter().map(|(name, _)| Value::Text(name)))
    }
);

static SCHEMES: LazyLock<[(&str, Scheme); 5]> = LazyLock::new(|| {
    let binary = Specification { symbols: "01".into(), ..Specification::new() };
    [
        ("BASE32", Scheme::new(data_encoding::BASE32.specification())),
        ("BASE32HEX", Scheme::new(data_encoding::BASE32HEX.specification())),
        ("BASE64", Scheme::new(data_encoding::BASE64.specification())),
        ("BINARY", Scheme::new(binary)),
        ("HEX", Scheme::new(data_encoding::HEXLOWER.specification())),
    ]
});

/// Writes one spelling, and reads all that are in use.
struct Scheme {
    writer: Encoding,
    reader: Encoding,
    padded: bool,
}

impl Scheme {
    fn new(written: Specification) -> Self {
        let mut read = Specification {
            padding: None,
            check_trailing_bits: false,
            ignore: "\r\n".into(),
            ..written.clone()
        };
        let others = written.symbols.chars().filter_map(|symbol| {
            let other = match symbol {
                '+' => '-',
                '/' => '_',
                'a'..='z' => symbol.to_ascii_uppercase(),
                _ => symbol.to_ascii_lowercase(),
            };
            (!written.symbols.contains(other)).then_some((other, symbol))
        });
        (read.translate.from, read.translate.to) = others.unzip();
        let build = |from: &Specification| from.encoding().expect("the five schemes are valid");
        Self { writer: build(&written), reader: build(&read), padded: written.padding.is_some() }
    }

    fn unpadded<'t>(&self, text: &'t str) -> &'t [u8] {
        if self.padded { text.trim_end_matches(['=', '\r', '\n']) } else { text }.as_bytes()
    }

    fn decode<'a>(&self, text: &str, arena: &'a Arena) -> Option<&'a [u8]> {
        let symbols = self.unpadded(text);
        if symbols.is_empty() {
            return None;
        }
        let bytes =
            arena.bump().alloc_slice_fill_copy(self.reader.decode_len(symbols.len()).ok()?, 0);
        let length = self.reader.decode_mut(symbols, bytes).ok()?;
        Some(&bytes[..length])
    }
}

impl Prepare for &'static Scheme {
    const CACHED: bool = false;

    fn prepare(arguments: &[Value<'_>]) -> Result<Self> {
        named(arguments[0], &*SCHEMES)
    }
}

struct Charset(&'static encoding_rs::Encoding);

impl Prepare for Charset {
    const CACHED: bool = false;

    fn prepare(arguments: &[Value<'_>]) -> Result<Self> {
        match arguments[0] {
            Value::Text(name) if spelled(name).is_none() => {
                let charset = encoding_rs::Encoding::for_label_no_replacement(name.as_bytes());
                let unknown = || Error::expected("a character set such as 'UTF-16LE'", name.into());
                charset.map(Self).ok_or_else(unknown)
            }
            _ => Ok(Self(encoding_rs::UTF_8)),
        }
    }
}
