//! Remembering the keys of earlier events.
//!
//! A sensor writes its keys in the same order each time. So each key remembers what followed it,
//! and the scanner usually gets from one value to the next with one comparison, and no hashing.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use wide::u8x16;

use super::schema::Role;
use super::simd::{LANES, agreement};

/// Bounds the memory, and the harm that colliding keys can do.
const MAX_KEYS: usize = 4096;
const MAX_LEAD_BYTES: usize = 256;
const HEAD_BYTES: usize = 2 * LANES;

pub(super) type KeyId = u16;

/// The key that matches nothing, and after which nothing is remembered.
pub(super) const UNKNOWN: KeyId = 0;

/// The key whose value is the event itself.
pub(super) const ROOT: KeyId = 1;

/// The key whose values are the items of all arrays.
pub(super) const IN_ARRAY: KeyId = 2;

/// Which of a key's two kinds of successor is meant.
#[derive(Clone, Copy)]
pub(super) enum Step {
    FirstInside,
    Next,
}

/// A key with its *lead*: the bytes from the end of one value to the start of the next, such as
/// `,"host":`.
pub(super) struct Key {
    head: [u8x16; 2],
    /// Set for the bytes of `head` that lie past the lead.
    unused: u32,
    pub role: Role,
    /// Where in the lead the key's opening quote is.
    pub quote: u8,
    /// For each [`Step`], the last two keys that took it.
    successors: [[KeyId; 2]; 2],
    parent: Role,
    lead: Box<[u8]>,
}

impl Key {
    fn new(parent: Role, lead: &[u8], quote: usize, role: Role) -> Self {
        let lane = |half: usize| {
            u8x16::from_array(std::array::from_fn(|at| {
                lead.get(half * LANES + at).copied().unwrap_or(0)
            }))
        };
        Self {
            head: [lane(0), lane(1)],
            unused: u32::MAX.checked_shl(lead.len() as u32).unwrap_or(0),
            role,
            quote: quote as u8,
            successors: [[UNKNOWN; 2]; 2],
            parent,
            lead: lead.into(),
        }
    }

    #[inline(always)]
    pub fn lead_len(&self) -> usize {
        self.lead.len()
    }

    #[inline(always)]
    fn leads(&self, bytes: &[u8], at: usize) -> bool {
        agreement(bytes, at, &self.head) | self.unused == u32::MAX
            && (self.lead.len() <= HEAD_BYTES || bytes[at..].starts_with(&self.lead))
    }
}

pub(super) struct Keys {
    keys: Vec<Key>,
    by_lead: HashTable<KeyId>,
    hasher: RandomState,
}

impl Default for Keys {
    fn default() -> Self {
        // No text holds this byte.
        let never = || Key::new(Role::IGNORED, &[0xff], 0, Role::IGNORED);
        Self {
            keys: vec![never(), never(), never()],
            by_lead: HashTable::new(),
            hasher: RandomState::default(),
        }
    }
}

impl Keys {
    /// Starts afresh if there is no room left. Call it between events only.
    #[inline]
    pub fn make_room(&mut self) {
        if self.keys.len() == MAX_KEYS {
            *self = Self::default();
        }
    }

    /// The key at `at`, if it is one that has taken `step` from `previous` before.
    #[inline(always)]
    pub fn predict(
        &self,
        previous: KeyId,
        step: Step,
        bytes: &[u8],
        at: usize,
    ) -> Option<(KeyId, &Key)> {
        let successors = self.keys[usize::from(previous)].successors[step as usize];
        successors
            .into_iter()
            .map(|id| (id, &self.keys[usize::from(id)]))
            .find(|(_, key)| key.leads(bytes, at))
    }

    /// Finds or adds the key with this lead in an object whose role is `parent`.
    pub fn intern(
        &mut self,
        parent: Role,
        lead: &[u8],
        quote: usize,
        role: impl FnOnce() -> Role,
    ) -> (KeyId, Role) {
        let hash = |parent: Role, lead: &[u8]| self.hasher.hash_one((parent, lead));
        let same = |id: &KeyId| {
            let key = &self.keys[usize::from(*id)];
            key.parent == parent && *key.lead == *lead
        };
        if let Some(id) = self.by_lead.find(hash(parent, lead), same) {
            return (*id, self.keys[usize::from(*id)].role);
        }
        let role = role();
        if lead.len() > MAX_LEAD_BYTES || self.keys.len() == MAX_KEYS {
            return (UNKNOWN, role);
        }
        let id = self.keys.len() as KeyId;
        self.keys.push(Key::new(parent, lead, quote, role));
        let rehash = |id: &KeyId| {
            let key = &self.keys[usize::from(*id)];
            hash(key.parent, &key.lead)
        };
        self.by_lead.insert_unique(hash(parent, lead), id, rehash);
        (id, role)
    }

    /// Notes that `key` took `step` from `previous`.
    pub fn learn(&mut self, previous: KeyId, step: Step, key: KeyId) {
        if previous != UNKNOWN {
            let successors = &mut self.keys[usize::from(previous)].successors[step as usize];
            *successors = [key, successors[0]];
        }
    }
}
