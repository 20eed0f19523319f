//! Sets of networks, as sorted ranges.

use std::net::IpAddr;

use ipnet::IpNet;

use crate::eval::{Arity, IndexKey, Prepare};
use crate::value::{Error, Result, Value};

pub(super) struct Subnets {
    v4: Ranges<u32>,
    v6: Ranges<u128>,
}

impl Subnets {
    #[inline]
    pub fn contains(&self, address: IpAddr) -> bool {
        match address {
            IpAddr::V4(address) => self.v4.contains(address.into()),
            IpAddr::V6(address) => self.v6.contains(address.into()),
        }
    }
}

impl Prepare for Subnets {
    const ARITY: Arity = Arity::AtLeast(1);
    const CACHED: bool = false;

    fn prepare(arguments: &[Value<'_>]) -> Result<Self> {
        let (mut v4, mut v6) = (Vec::new(), Vec::new());
        for argument in arguments {
            let items = argument.items().unwrap_or(std::slice::from_ref(argument));
            for item in items.iter().filter(|item| !item.is_null()) {
                match network(*item)? {
                    IpNet::V4(net) => v4.push((net.network().into(), net.broadcast().into())),
                    IpNet::V6(net) => {
                        // IPv4-mapped addresses are read as IPv4, so their networks must be too.
                        match net.network().to_ipv4_mapped().zip(net.broadcast().to_ipv4_mapped()) {
                            Some((first, last)) => v4.push((first.into(), last.into())),
                            None => v6.push((net.network().into(), net.broadcast().into())),
                        }
                    }
                }
            }
        }
        Ok(Self { v4: Ranges::new(v4), v6: Ranges::new(v6) })
    }

    fn index_key(&self) -> Option<IndexKey> {
        // Subnets nest or lie apart, so each range is one of them.
        let v4 = self.v4.0.iter().map(|(first, last)| {
            IpNet::new_assert(IpAddr::V4((*first).into()), (first ^ last).leading_zeros() as u8)
        });
        let v6 = self.v6.0.iter().map(|(first, last)| {
            IpNet::new_assert(IpAddr::V6((*first).into()), (first ^ last).leading_zeros() as u8)
        });
        Some(IndexKey::InSubnet(v4.chain(v6).collect()))
    }
}

fn network(value: Value<'_>) -> Result<IpNet> {
    let parsed = match value {
        Value::Text(text) => match text.trim().split_once('/') {
            Some((address, length)) => (address.parse().ok().zip(length.parse().ok()))
                .and_then(|(address, length)| IpNet::new(address, length).ok()),
            None => text.trim().parse::<IpAddr>().ok().map(IpNet::from),
        },
        _ => None,
    };
    parsed.ok_or_else(|| Error::expected("a subnet such as '10.0.0.0/8'", value))
}

/// Inclusive ranges, in order and without overlap.
struct Ranges<T>(Vec<(T, T)>);

impl<T: Copy + Ord> Ranges<T> {
    fn new(mut ranges: Vec<(T, T)>) -> Self {
        ranges.sort_unstable();
        ranges.dedup_by(|later, earlier| {
            let overlaps = later.0 <= earlier.1;
            if overlaps {
                earlier.1 = earlier.1.max(later.1);
            }
            overlaps
        });
        Self(ranges)
    }

    #[inline]
    fn contains(&self, address: T) -> bool {
        let next = self.0.partition_point(|(_, last)| *last < address);
        self.0.get(next).is_some_and(|(first, _)| *first <= address)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merged_ranges_hold_what_the_separate_ones_do() {
        let mut rng = fastrand::Rng::with_seed(2);
        for count in 0..100 {
            let range = |_| (rng.u8(..), rng.u8(..40));
            let ranges = (0..count % 12).map(range).map(|(at, n)| (at, at.saturating_add(n)));
            let ranges: Vec<_> = ranges.collect();
            let merged = Ranges::new(ranges.clone());
            for address in 0..=u8::MAX {
                let held = ranges.iter().any(|(first, last)| (*first..=*last).contains(&address));
                assert_eq!(merged.contains(address), held, "{address} in {ranges:?}");
            }
        }
    }
}
