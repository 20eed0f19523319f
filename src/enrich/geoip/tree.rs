//! The search tree, walked here because `maxminddb` always starts at its root.
//!
//! Each step waits for the one before, and most miss the processor's cache. A table of where the
//! first bits of an IPv4 address lead saves two thirds of them. Gain: 16% with enrichment.

use std::hint::select_unpredictable;
use std::net::IpAddr;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use maxminddb::Metadata;

use super::file::Bytes;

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
        };
        if tree.has_ipv6 {
            tree.ipv4_root = tree.walk(0, 0, 96);
        }
        tree
    }

    /// A number that is the same for all addresses that share a record.
    #[inline]
    pub fn find(&self, address: IpAddr) -> Option<u32> {
        let (start, path, steps) = match address {
            IpAddr::V4(address) => {
                let path = u128::from(address.to_bits()) << 96;
                (self.shortcut(path), path << SHORTCUT_BITS, 32 - SHORTCUT_BITS)
            }
            IpAddr::V6(address) if self.has_ipv6 => (0, address.to_bits(), 128),
            IpAddr::V6(_) => return None,
        };
        Some(self.walk(start, path, steps)).filter(|link| *link > self.nodes)
    }

    #[inline]
    fn shortcut(&self, path: u128) -> u32 {
        let shortcut = &self.shortcuts[(path >> (128 - SHORTCUT_BITS)) as usize];
        let mut link = shortcut.load(Relaxed);
        if link == UNKNOWN {
            link = self.walk(self.ipv4_root, path, SHORTCUT_BITS);
            shortcut.store(link, Relaxed);
        }
        link
    }

    /// Follows the leading bits of `path`.
    #[inline]
    fn walk(&self, mut link: u32, mut path: u128, steps: u32) -> u32 {
        let bytes = self.bytes.as_ref();
        let node_bytes = usize::from(self.link_bits / 4);
        for _ in 0..steps {
            if link >= self.nodes {
                break;
            }
            let node = bytes[link as usize * node_bytes..].first_chunk().expect("data follows");
            let node = u64::from_be_bytes(*node);
            let (left, right) = match self.link_bits {
                24 => (node >> 40, node >> 16 & 0xff_ffff),
                28 => (node >> 40 | node >> 12 & 0xf00_0000, node >> 8 & 0xfff_ffff),
                _ => (node >> 32, node),
            };
            link = select_unpredictable(path >> 127 == 0, left, right) as u32;
            path <<= 1;
        }
        link
    }
}
