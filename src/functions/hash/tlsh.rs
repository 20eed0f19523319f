//! TLSH similarity digests, in the form that Metron writes: without the version prefix.

use std::slice;

use data_encoding::{HEXLOWER, HEXUPPER};
use tlsh2::{Tlsh128_1, Tlsh128_3, Tlsh256_1, Tlsh256_3};
use tlsh2::{TlshBuilder128_1, TlshBuilder128_3, TlshBuilder256_1, TlshBuilder256_3};

use crate::value::{Arena, Error, Result, Value, fail};

const VERSION: &str = "T1";

/// The shortest text that gets a digest when `force` is false.
const UNFORCED_BYTES: usize = 256;

const MAX_BINS: usize = 64;
const MAX_BIN_BITS: usize = 1024;

pub(super) struct Options {
    buckets: i64,
    checksum_bytes: i64,
    force: bool,
    /// How many bits to draw for each bin.
    bins: Vec<usize>,
}

impl Options {
    pub const DEFAULT: Self =
        Self { buckets: 128, checksum_bytes: 1, force: true, bins: Vec::new() };

    pub fn read<'a>(option: impl Fn(&str) -> Option<Value<'a>>) -> Result<Self> {
        let either = |name, [default, other]: [i64; 2]| {
            let given = option(name).unwrap_or(default.into());
            let chosen = given.as_int().filter(|number| [default, other].contains(number));
            chosen.ok_or_else(|| Error::expected(&format!("{default} or {other} as {name}"), given))
        };
        let hashes = option("hashes");
        let bins =
            hashes.as_ref().map_or(&[][..], |one| one.items().unwrap_or(slice::from_ref(one)));
        if bins.len() > MAX_BINS {
            fail!("hashes lists more than the limit of {MAX_BINS} bins");
        }
        let bits = |bin: &Value<'_>| match bin.as_int().map(usize::try_from) {
            Some(Ok(bits @ ..=MAX_BIN_BITS)) => Ok(bits),
            _ => Err(Error::expected(&format!("at most {MAX_BIN_BITS} bits as hashes"), *bin)),
        };
        Ok(Self {
            buckets: either("bucketSize", [Self::DEFAULT.buckets, 256])?,
            checksum_bytes: either("checksumBytes", [Self::DEFAULT.checksum_bytes, 3])?,
            force: option("force").is_none_or(Value::is_true),
            bins: bins.iter().map(bits).collect::<Result<_>>()?,
        })
    }

    pub fn hash<'a>(&self, bytes: &[u8], arena: &'a Arena) -> Result<Value<'a>> {
        let keep = |digest: &[u8]| arena.text(&String::from_utf8_lossy(&digest[VERSION.len()..]));
        let digest = match (self.buckets, self.checksum_bytes) {
            _ if !self.force && bytes.len() < UNFORCED_BYTES => None,
            (128, 1) => TlshBuilder128_1::build_from(bytes).map(|tlsh| keep(&tlsh.hash())),
            (128, _) => TlshBuilder128_3::build_from(bytes).map(|tlsh| keep(&tlsh.hash())),
            (_, 1) => TlshBuilder256_1::build_from(bytes).map(|tlsh| keep(&tlsh.hash())),
            (_, _) => TlshBuilder256_3::build_from(bytes).map(|tlsh| keep(&tlsh.hash())),
        };
        match digest.transpose()? {
            Some(digest) if !self.bins.is_empty() => self.with_bins(digest, arena),
            digest => Ok(digest.into()),
        }
    }

    /// Similar digests are likely to agree on a few bits, drawn from the same places in each.
    fn with_bins<'a>(&self, digest: &'a str, arena: &'a Arena) -> Result<Value<'a>> {
        let body = &digest.as_bytes()[2 * self.checksum_bytes as usize..];
        let body = HEXUPPER.decode(body).map_err(Error::new)?;
        let bit = |position: usize| body[position / 8] >> (position % 8) & 1;
        let length = (0..8 * body.len()).rfind(|position| bit(*position) == 1).unwrap_or(0) + 1;
        let mut random = JavaRandom::SEEDED_WITH_ZERO;
        let bins = self.bins.iter().map(|&bits| {
            let mut drawn = vec![0; bits.div_ceil(8)];
            (0..bits).for_each(|at| drawn[at / 8] |= bit(random.below(length)) << (at % 8));
            drawn.truncate(drawn.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1));
            let key = match self.bins.len() {
                1 => "tlsh_bin",
                _ => arena.display(format_args!("tlsh_bin_{bits}"))?,
            };
            let bin = arena.display(format_args!("{bits}{}", HEXLOWER.encode_display(&drawn)))?;
            Ok((key, bin.into()))
        });
        arena.try_map([Ok(("tlsh", digest.into()))].into_iter().chain(bins))
    }
}

pub(super) fn distance(first: &str, second: &str, with_length: bool) -> Result<i64> {
    let [a, b] =
        [first, second].map(|digest| [VERSION, digest.trim_start_matches(VERSION)].concat());
    macro_rules! distance_as {
        ($($kind:ty),+) => {$(
            if let (Ok(a), Ok(b)) = (a.parse::<$kind>(), b.parse::<$kind>()) {
                return Ok(a.diff(&b, with_length).into());
            }
        )+};
    }
    distance_as!(Tlsh128_1, Tlsh128_3, Tlsh256_1, Tlsh256_3);
    fail!("expected two TLSH digests that were made with the same options")
}

/// The sequence that `java.util.Random` specifies, so that bins match those that Metron stored.
struct JavaRandom(u64);

impl JavaRandom {
    const MULTIPLIER: u64 = 0x5_DEEC_E66D;
    const SEEDED_WITH_ZERO: Self = Self(Self::MULTIPLIER);

    fn below(&mut self, bound: usize) -> usize {
        loop {
            self.0 = self.0.wrapping_mul(Self::MULTIPLIER).wrapping_add(11) % (1 << 48);
            let bits = (self.0 >> 17) as usize;
            if bound.is_power_of_two() {
                return (bits * bound) >> 31;
            }
            if bits - bits % bound + bound <= 1 << 31 {
                return bits % bound;
            }
        }
    }
}
