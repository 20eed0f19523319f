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

/// Reads what the standard library reads, but with no branch on the length of a number. Rules do
/// this several times for each event. Gain: 4%.
pub(crate) fn parse_ipv4(text: &[u8]) -> Option<Ipv4Addr> {
    if !(7..=15).contains(&text.len()) {
        return None;
    }
    let bytes = u8x16::from_array(load(text).to_le_bytes());
    let dots = bytes.simd_eq(u8x16::splat(b'.'));
    let digits = between(bytes, b'0', b'9');
    if (dots | digits).to_bitmask() + 1 != 1 << text.len() {
        return None;
    }
    let mut values = [0; 2 * LANES + 4];
    values[..LANES].copy_from_slice(&(bytes & u8x16::splat(0x0f)).to_array());

    let mut ends = dots.to_bitmask() | 1 << text.len();
    let (mut address, mut start, mut is_valid) = (0, 0, true);
    for _ in 0..4 {
        let end = (ends | 1 << 31).trailing_zeros();
        let length = end.wrapping_sub(start) % 32;
        // The last digit moves to the highest byte, and whatever follows it drops out.
        let word = u32::from_le_bytes(values[start as usize..].as_chunks().0[0]);
        let kept = word.wrapping_shl(32_u32.wrapping_sub(8 * length));
        let octet = (kept >> 8 & 0xff) * 100 + (kept >> 16 & 0xff) * 10 + (kept >> 24);
        // A leading zero makes a number too small for its length.
        let least = [1, 0, 10, 100][length as usize % 4];
        is_valid &= (1..=3).contains(&length) & (least..256).contains(&octet);
        address = address << 8 | octet;
        start = end + 1;
        ends = ends & ends.wrapping_sub(1);
    }
    (is_valid && start as usize == text.len() + 1).then(|| Ipv4Addr::from_bits(address))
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
        assert_eq!(parse_ipv4(b"100.99.10.9"), Some(Ipv4Addr::new(100, 99, 10, 9)));
    }
}
