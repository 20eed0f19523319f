//! Reading an IP address.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use wide::u8x16;

use super::lanes::{LANES, between, load, picks};

/// Reads an address. An IPv4-mapped address is its IPv4 address, and the zone of `fe80::1%eth0`
/// is left out.
#[inline]
pub(crate) fn parse_ip(text: &str) -> Option<IpAddr> {
    parse_ipv4(text.as_bytes()).map(IpAddr::V4).or_else(|| parse_ipv6(text))
}

/// Reads an address as logs write it: perhaps with white space round it, in brackets, or with a port.
#[inline]
pub(super) fn read_address(text: &str) -> Option<IpAddr> {
    parse_ip(text).or_else(|| read_endpoint(text))
}

#[cold]
fn read_endpoint(text: &str) -> Option<IpAddr> {
    let host = |host: &str| {
        parse_ip(host.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(host))
    };
    let text = text.trim();
    host(text).or_else(|| {
        let (address, port) = text.rsplit_once(':')?;
        port.parse::<u16>().ok().and_then(|_| host(address))
    })
}

/// Tells most other text from an IPv6 address at once, whose first group has at most four digits.
#[inline]
pub(crate) fn may_be_ipv6(text: &str) -> bool {
    picks(text.as_bytes(), 0, |bytes| bytes.simd_eq(u8x16::splat(b':'))) & 0b11111 != 0
}

#[inline(never)]
fn parse_ipv6(text: &str) -> Option<IpAddr> {
    may_be_ipv6(text).then_some(())?;
    let address = text.split_once('%').map_or(text, |(address, _zone)| address);
    address.parse().ok().map(|v6: Ipv6Addr| v6.to_canonical())
}

/// Reads what the standard library reads, but all digits at once, with no branch on the length of a
/// number. Rules do this several times for each event. Gain: 4%.
pub(crate) fn parse_ipv4(text: &[u8]) -> Option<Ipv4Addr> {
    if !(7..=15).contains(&text.len()) {
        return None;
    }
    let splat = u8x16::splat;
    let loaded = load(text);
    // Each lane has a byte, the one before it and the one before that.
    let [(ones, is_digit), (tens, has_tens), (hundreds, _)] = [0, 8, 16].map(|shift| {
        let bytes = u8x16::from_array((loaded << shift).to_le_bytes());
        let is_digit = between(bytes, b'0', b'9');
        (bytes & splat(0x0f) & is_digit, is_digit)
    });
    let hundreds = hundreds & has_tens & is_digit;
    let twice = |lanes: u8x16| lanes + lanes;
    let low = ones + twice(tens + twice(twice(tens)));
    let high = hundreds.simd_eq(splat(1)) & splat(100) | hundreds.simd_eq(splat(2)) & splat(200);
    // The number that ends in each lane.
    let numbers = low + high;
    let fits = between(hundreds, 0, 2) & numbers.simd_eq(low.saturating_add(high));

    let digits = is_digit.to_bitmask();
    let dots = u8x16::from_array(loaded.to_le_bytes()).simd_eq(splat(b'.')).to_bitmask();
    let firsts = dots << 1 | 1;
    let zeros = ones.simd_eq(splat(0)).to_bitmask();
    let faults = ((digits | dots) + 1) ^ (1 << text.len())
        | firsts & !digits
        | firsts & zeros & digits >> 1
        | digits & digits >> 1 & digits >> 2 & digits >> 3
        | digits & !fits.to_bitmask();

    let numbers = numbers.to_array();
    let mut lasts = digits & !(digits >> 1);
    let mut has_four = true;
    let octets = [(); 4].map(|()| {
        let octet = numbers[lasts.trailing_zeros() as usize % LANES];
        has_four = lasts.is_power_of_two();
        lasts &= lasts.wrapping_sub(1);
        octet
    });
    (faults == 0 && has_four).then(|| octets.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_zone_is_no_part_of_the_address() {
        assert_eq!(parse_ip("fe80::1%eth0"), "fe80::1".parse().ok());
        assert_eq!(parse_ip("10.0.0.1%eth0"), None);
    }

    #[test]
    fn addresses_are_read_as_the_standard_library_reads_them() {
        let parts = ["0", "7", "00", "07", "42", "042", "255", "256", "1000", "", "+1", "1 ", "x"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let chosen: Vec<_> =
                (0..random.usize(1..7)).map(|_| parts[random.usize(..parts.len())]).collect();
            let text = chosen.join(".");
            assert_eq!(parse_ipv4(text.as_bytes()), text.parse().ok(), "{text}");
        }
        for number in 0..1100 {
            for text in [format!("{number}.0.0.1"), format!("9.99.199.{number}")] {
                assert_eq!(parse_ipv4(text.as_bytes()), text.parse().ok(), "{text}");
            }
        }
        assert_eq!(parse_ipv4(b"100.99.10.9"), Some(Ipv4Addr::new(100, 99, 10, 9)));
    }
}
