//! Numbers as decimal digits. Rust rounds a float's exact value half to even, whereas `FORMAT`
//! rounds its shortest decimal form half up.

use std::fmt::{self, Write};

/// The size of a number, as `0.digits` times ten to the power of `point`.
#[derive(Clone, Copy)]
pub(super) struct Decimal {
    /// From 0 to 9. The first is 0 only if all are.
    digits: [u8; 24],
    point: i64,
}

impl Decimal {
    const ZERO: Self = Self { digits: [0; 24], point: 1 };

    pub fn of_int(number: i64) -> Self {
        Self::read(itoa::Buffer::new().format(number.unsigned_abs()))
    }

    pub fn of_finite(number: f64) -> Self {
        Self::read(zmij::Buffer::new().format(number.abs()))
    }

    fn read(text: &str) -> Self {
        let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = whole.bytes().chain(fraction.bytes()).map(|digit| digit - b'0');
        let Some(zeros) = all.clone().position(|digit| digit != 0) else { return Self::ZERO };
        let mut digits = Self::ZERO.digits;
        digits.iter_mut().zip(all.skip(zeros)).for_each(|(place, digit)| *place = digit);
        Self { digits, point: whole.len() as i64 - zeros as i64 + exponent.parse().unwrap_or(0) }
    }

    /// The power of ten of the first digit.
    pub fn exponent(self) -> i64 {
        self.point - 1
    }

    /// Keeps this many significant digits.
    pub fn round(mut self, kept: i64) -> Self {
        let up = self.digit(kept) >= 5;
        let kept = kept.clamp(0, self.digits.len() as i64) as usize;
        self.digits[kept..].fill(0);
        if up {
            let last = self.digits[..kept].iter().rposition(|digit| *digit < 9);
            self.digits[last.map_or(0, |last| last + 1)..].fill(0);
            self.digits[last.unwrap_or(0)] += 1;
            self.point += i64::from(last.is_none());
        }
        if self.digits[0] == 0 { Self::ZERO } else { self }
    }

    fn digit(&self, place: i64) -> u8 {
        usize::try_from(place).ok().and_then(|place| self.digits.get(place)).map_or(0, |d| *d)
    }

    /// Shows the number with this many `places` after the point.
    pub fn fixed(self, places: usize, grouped: bool, always_point: bool) -> impl fmt::Display {
        let number = self.round(self.point + places as i64);
        fmt::from_fn(move |f| {
            let digit = |place| char::from(b'0' + number.digit(place));
            for left in (0..number.point.max(1)).rev() {
                f.write_char(digit(number.point - 1 - left))?;
                if grouped && left > 0 && left % 3 == 0 {
                    f.write_char(',')?;
                }
            }
            if places > 0 || always_point {
                f.write_char('.')?;
            }
            (number.point..).take(places).try_for_each(|place| f.write_char(digit(place)))
        })
    }

    /// Shows the number with one digit before the point, and `marker` before the exponent.
    pub fn scientific(self, places: usize, marker: char, always_point: bool) -> impl fmt::Display {
        let number = self.round(1 + places as i64);
        let mantissa = Self { point: 1, ..number }.fixed(places, false, always_point);
        fmt::from_fn(move |f| write!(f, "{mantissa}{marker}{:+03}", number.exponent()))
    }
}
