//! Where the prefetched addresses have led, so that their look-ups need not walk the tree again.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

const BITS: u32 = 10;

/// Belongs to one thread, so a clone is empty. Each entry is an address and then its link, which is
/// never 0.
#[derive(Default)]
pub(super) struct FoundLinks(OnceLock<Box<[AtomicU64; 1 << BITS]>>);

impl FoundLinks {
    pub fn insert(&self, address: Ipv4Addr, link: u32) {
        let entries = self.0.get_or_init(|| Box::new([const { AtomicU64::new(0) }; _]));
        entries[place(address)]
            .store(u64::from(address.to_bits()) << 32 | u64::from(link), Relaxed);
    }

    #[inline]
    pub fn get(&self, address: IpAddr) -> Option<u32> {
        let IpAddr::V4(address) = address else { return None };
        let entry = self.0.get()?[place(address)].load(Relaxed);
        Some(entry as u32).filter(|link| *link != 0 && (entry >> 32) as u32 == address.to_bits())
    }
}

impl Clone for FoundLinks {
    fn clone(&self) -> Self {
        Self::default()
    }
}

#[inline]
fn place(address: Ipv4Addr) -> usize {
    const GOLDEN_RATIO: u32 = 0x9e37_79b9;
    (address.to_bits().wrapping_mul(GOLDEN_RATIO) >> (32 - BITS)) as usize
}
