//! Remembering the keys of earlier events.
//!
//! A sensor writes its keys in the same order each time. So each key remembers what followed it,
//! and the scanner usually gets from one value to the next with one comparison, and no hashing.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::schema::Role;
use super::simd::{BLOCK, Block, PADDING, agreement, block};

/// Bounds the memory, and the harm that colliding keys can do.
const MAX_KEYS: usize = 4096;
const MAX_LEAD_BYTES: usize = 256;

pub(super) type KeyId = u16;

/// The key that matches nothing, and after which nothing is remembered.
const UNKNOWN: KeyId = 0;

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

/// The keys that last took a [`Step`] from some key, the most recent first.
pub(super) type Successors = [KeyId; 4];

/// The bytes from the end of one value to the start of the next, such as `,"host":`.
#[derive(Clone, Copy)]
pub(super) struct Lead {
    pub key: KeyId,
    pub role: Role,
    /// Where in the lead the key's opening quote is.
    pub quote: usize,
    pub length: usize,
    /// What is expected after the key's value.
    pub next: Successors,
}

impl Lead {
    /// A lead that is not remembered.
    pub fn unknown(role: Role, quote: usize, length: usize) -> Self {
        Self { key: UNKNOWN, role, quote, length, next: [UNKNOWN; 4] }
    }
}

struct Key {
    head: Block,
    /// Set for the bytes of `head` that lie past the lead.
    unused: u32,
    lead: Lead,
    inside: Successors,
    parent: Role,
    text: Box<[u8]>,
}

impl Key {
    fn new(parent: Role, text: &[u8], lead: Lead) -> Self {
        Self {
            head: block(&[text, &PADDING].concat(), 0),
            unused: u32::MAX.checked_shl(text.len() as u32).unwrap_or(0),
            lead,
            inside: [UNKNOWN; 4],
            parent,
            text: text.into(),
        }
    }

    /// Whether the first block of the lead stands at `at`.
    #[inline(always)]
    fn starts(&self, bytes: &[u8], at: usize) -> bool {
        agreement(&block(bytes, at), &self.head) | self.unused == u32::MAX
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
        let never = || Key::new(Role::IGNORED, &[0xff], Lead::unknown(Role::IGNORED, 0, 1));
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

    #[inline(always)]
    pub fn successors(&self, key: KeyId, step: Step) -> Successors {
        let key = &self.keys[usize::from(key)];
        match step {
            Step::FirstInside => key.inside,
            Step::Next => key.lead.next,
        }
    }

    /// The lead at `at`, if it is one of those expected.
    #[inline(always)]
    pub fn predict(&self, expected: Successors, bytes: &[u8], at: usize) -> Option<&Lead> {
        let first = &self.keys[usize::from(expected[0])];
        if first.lead.length <= BLOCK && first.starts(bytes, at) {
            return Some(&first.lead);
        }
        self.search(expected, bytes, at)
    }

    #[inline(never)]
    fn search(&self, expected: Successors, bytes: &[u8], at: usize) -> Option<&Lead> {
        for id in expected.into_iter().take_while(|id| *id != UNKNOWN) {
            let key = &self.keys[usize::from(id)];
            if key.starts(bytes, at)
                && (key.lead.length <= BLOCK || bytes[at..].starts_with(&key.text))
            {
                return Some(&key.lead);
            }
        }
        None
    }

    /// Finds or adds the lead with this text in an object whose role is `parent`.
    pub fn intern(
        &mut self,
        parent: Role,
        text: &[u8],
        quote: usize,
        role: impl FnOnce() -> Role,
    ) -> Lead {
        let hash = |parent: Role, text: &[u8]| self.hasher.hash_one((parent, text));
        let same = |id: &KeyId| {
            let key = &self.keys[usize::from(*id)];
            key.parent == parent && *key.text == *text
        };
        if let Some(id) = self.by_lead.find(hash(parent, text), same) {
            return self.keys[usize::from(*id)].lead;
        }
        let mut lead = Lead::unknown(role(), quote, text.len());
        if text.len() > MAX_LEAD_BYTES || self.keys.len() == MAX_KEYS {
            return lead;
        }
        lead.key = self.keys.len() as KeyId;
        self.keys.push(Key::new(parent, text, lead));
        let rehash = |id: &KeyId| {
            let key = &self.keys[usize::from(*id)];
            hash(key.parent, &key.text)
        };
        self.by_lead.insert_unique(hash(parent, text), lead.key, rehash);
        lead
    }

    /// Notes that `key` took `step` from `previous`.
    pub fn learn(&mut self, previous: KeyId, step: Step, key: KeyId) {
        if previous == UNKNOWN {
            return;
        }
        let previous = &mut self.keys[usize::from(previous)];
        let successors = match step {
            Step::FirstInside => &mut previous.inside,
            Step::Next => &mut previous.lead.next,
        };
        *successors = [key, successors[0], successors[1], successors[2]];
    }
}
