//! The search tree, walked here because `maxminddb` always starts at its root.
//!
//! Each step waits for the one before, and most miss the processor's cache. A table of where the
//! first bits of an IPv4 address lead saves two thirds of them. Gain: 16% with enrichment.

use std::hint::select_unpredictable;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Once;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use maxminddb::Metadata;

use super::file::Bytes;
use crate::enrich::Group;

const SHORTCUT_BITS: u32 = 16;

/// No shortcut leads back to the root.
const UNKNOWN: u32 = 0;

pub(super) struct Tree {
    bytes: Bytes,
    /// A link below this is a node, this is a miss, and a link above it is a record.
    nodes: u32,
    link_bits: u16,
    has_ipv6: bool,
    ipv4_root: u32,
    /// Filled as addresses come, so that opening a mapped file reads none of it.
    shortcuts: Box<[AtomicU32]>,
    has_all_shortcuts: Once,
}

impl Tree {
    /// `maxminddb` has checked that the tree, and the 16 bytes after it, lie within `bytes`.
    pub fn new(bytes: Bytes, metadata: &Metadata) -> Self {
        let mut tree = Self {
            bytes,
            nodes: metadata.node_count,
            link_bits: metadata.record_size,
            has_ipv6: metadata.ip_version == 6,
            ipv4_root: 0,
            shortcuts: (0..1 << SHORTCUT_BITS).map(|_| AtomicU32::new(UNKNOWN)).collect(),
            has_all_shortcuts: Once::new(),
        };
        if tree.has_ipv6 {
            tree.ipv4_root = tree.walk(0, 0, 96);
        }
        tree
    }

    /// A number that is the same for all addresses that share a record.
    #[inline]
    pub fn find(&self, address: IpAddr) -> Option<u32> {
        let link = match address {
            IpAddr::V4(address) => {
                let path = u128::from(address.to_bits()) << 96;
                let mut start = self.shortcut(path).load(Relaxed);
                if start == UNKNOWN {
                    start = self.walk(self.ipv4_root, path, SHORTCUT_BITS);
                    self.shortcut(path).store(start, Relaxed);
                }
                self.walk(start, path << SHORTCUT_BITS, 32 - SHORTCUT_BITS)
            }
            IpAddr::V6(address) if self.has_ipv6 => self.walk(0, address.to_bits(), 128),
            IpAddr::V6(_) => return None,
        };
        (link > self.nodes).then_some(link)
    }

    /// What [`find`](Self::find) gives for each. The walks take turns, so that they wait for memory
    /// together.
    pub fn find_all(&self, addresses: &[Ipv4Addr]) -> Group<Option<u32>> {
        self.has_all_shortcuts.call_once(|| self.fill_shortcuts());
        let path = |address: &Ipv4Addr| u128::from(address.to_bits()) << 96;
        let starts = addresses.iter().map(|address| self.shortcut(path(address)).load(Relaxed));
        let links = &mut *Group::from_iter(starts);
        let mut active = &mut *Group::from_iter(0..links.len());
        for depth in SHORTCUT_BITS..32 {
            // Those that go on move to the front, with no branch to mispredict.
            let mut going_on = 0;
            for position in 0..active.len() {
                active[going_on] = active[position];
                going_on += usize::from(links[active[going_on]] < self.nodes);
            }
            active = &mut active[..going_on];
            for walk in &*active {
                links[*walk] = self.step(links[*walk], path(&addresses[*walk]) << depth);
            }
        }
        links.iter().map(|link| (*link > self.nodes).then_some(*link)).collect()
    }

    #[cold]
    fn fill_shortcuts(&self) {
        let mut links = vec![self.ipv4_root];
        for _ in 0..SHORTCUT_BITS {
            let children = |link: &u32| [0, u128::MAX].map(|path| self.walk(*link, path, 1));
            links = links.iter().flat_map(children).collect();
        }
        self.shortcuts.iter().zip(links).for_each(|(shortcut, link)| shortcut.store(link, Relaxed));
    }

    #[inline]
    fn shortcut(&self, path: u128) -> &AtomicU32 {
        &self.shortcuts[(path >> (128 - SHORTCUT_BITS)) as usize]
    }

    /// Follows the leading bits of `path`.
    #[inline]
    fn walk(&self, mut link: u32, mut path: u128, steps: u32) -> u32 {
        for _ in 0..steps {
            if link >= self.nodes {
                break;
            }
            link = self.step(link, path);
            path <<= 1;
        }
        link
    }

    /// Where the first bit of `path` leads from a node.
    #[inline(always)]
    fn step(&self, node: u32, path: u128) -> u32 {
        let start = node as usize * usize::from(self.link_bits / 4);
        let node = self.bytes.as_ref()[start..].first_chunk().expect("data follows");
        let node = u64::from_be_bytes(*node);
        let (left, right) = match self.link_bits {
            24 => (node >> 40, node >> 16 & 0xff_ffff),
            28 => (node >> 40 | node >> 12 & 0xf00_0000, node >> 8 & 0xfff_ffff),
            _ => (node >> 32, node),
        };
        select_unpredictable(path >> 127 == 0, left, right) as u32
    }
}
