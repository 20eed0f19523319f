//! Ranges of addresses, in the ways that feeds write them.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::{IpSubnets, Ipv4Net, Ipv4Subnets, Ipv6Subnets};

/// The networks that make up `192.0.2.0-192.0.2.9`, `192.0.2.0-9`, `192.0.2.*` or
/// `192.0.2.0/255.255.255.0`.
#[inline]
pub(in crate::tables) fn networks(text: &str) -> Option<IpSubnets> {
    text.starts_with(|first: char| first.is_ascii_hexdigit() || first == ':').then_some(())?;
    match bounds(text)? {
        (IpAddr::V4(first), IpAddr::V4(last)) if first <= last => {
            Some(Ipv4Subnets::new(first, last, 0).into())
        }
        (IpAddr::V6(first), IpAddr::V6(last)) if first <= last => {
            Some(Ipv6Subnets::new(first, last, 0).into())
        }
        _ => None,
    }
}

fn bounds(text: &str) -> Option<(IpAddr, IpAddr)> {
    if text.ends_with(".*") {
        let is_closed = !text.trim_end_matches(".*").contains('*');
        let bound = |octet| address(&text.replace('*', octet));
        return bound("0").zip(bound("255")).filter(|_| is_closed);
    }
    let (first, rest) = text.split_once(['-', '–', '/', ' '])?;
    let is_dashed = text[first.len()..].trim_start().starts_with(['-', '–']);
    let first = address(first)?;
    let rest = rest.trim_start_matches(['-', '–', ' ']);
    match (first, address(rest)) {
        (_, Some(last)) if is_dashed => Some((first, last)),
        (IpAddr::V4(start), None) if is_dashed => {
            let [a, b, c, _] = start.octets();
            Some((first, Ipv4Addr::new(a, b, c, rest.parse().ok()?).into()))
        }
        (IpAddr::V4(start), Some(IpAddr::V4(mask))) => {
            let network = masked(start, mask)?;
            Some((network.network().into(), network.broadcast().into()))
        }
        _ => None,
    }
}

/// Takes a netmask, or its inverse as routers' access lists have it.
fn masked(address: Ipv4Addr, mask: Ipv4Addr) -> Option<Ipv4Net> {
    let netmask = match mask.octets()[0] {
        0 if !mask.is_unspecified() => !mask,
        224.. => mask,
        _ => return None,
    };
    Ipv4Net::with_netmask(address, netmask).ok()
}

/// Also reads `192.000.002.001`. With fewer digits a leading zero might mean octal.
#[inline]
pub(super) fn address(text: &str) -> Option<IpAddr> {
    text.parse().ok().or_else(|| padded_address(text).map(IpAddr::V4))
}

#[inline]
pub(super) fn padded_address(text: &str) -> Option<Ipv4Addr> {
    (text.len() == 15 && text.split('.').all(|part| part.len() == 3)).then_some(())?;
    let mut octets = text.split('.').map(|part| part.parse().ok());
    Some(Ipv4Addr::new(octets.next()??, octets.next()??, octets.next()??, octets.next()??))
}

/// Tells whether two columns are the starts and the ends of ranges. Unless their names say so, most
/// rows must start and end where networks do.
pub(super) fn are_ranges(pairs: &[(IpAddr, IpAddr)], is_named_so: bool) -> bool {
    let low_bits = |address: &IpAddr| match address {
        IpAddr::V4(address) => address.octets()[3] % 8,
        IpAddr::V6(address) => address.octets()[15] % 8,
    };
    let count = |test: &dyn Fn(&IpAddr, &IpAddr) -> bool| {
        pairs.iter().filter(|(first, last)| test(first, last)).count()
    };
    // A bad row or two must not decide it.
    let are_ordered = count(&|first, last| first <= last) * 4 >= pairs.len() * 3;
    let are_aligned = count(&|first, last| (low_bits(first), low_bits(last)) == (0, 7)) * 2;
    !pairs.is_empty() && are_ordered && (is_named_so || are_aligned > pairs.len())
}
