//! Remembering the keys of earlier events.
//!
//! A sensor writes its keys in the same order each time. So each key remembers what followed it,
//! and the scanner usually gets from one value to the next with one comparison. Failing that, a
//! guess from the first bytes usually finds the key, and only then is it read and hashed in full.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::block::Block;
use super::padded::PADDING;
use super::schema::Role;

/// Bounds the memory, and the harm that colliding keys can do.
const MAX_KEYS: usize = 4096;
const MAX_LEAD_BYTES: usize = 256;
const GUESS_BITS: u32 = 12;

pub(super) type KeyId = u16;

/// The key that matches nothing, and after which nothing is remembered.
const UNKNOWN: KeyId = 0;

/// The key whose value is the event itself.
pub(super) const ROOT: KeyId = 1;

/// The key whose values are the items of all arrays.
pub(super) const IN_ARRAY: KeyId = 2;

/// Where in an object a key is looked for.
#[derive(Clone, Copy)]
pub(super) struct KeyPlace {
    /// The role of the object.
    pub parent: Role,
    /// The key before, or for the first, the key whose value the object is.
    pub after: KeyId,
    pub is_first: bool,
}

/// The bytes from the end of one value to the start of the next, such as `,"host":`.
#[derive(Clone, Copy)]
pub(super) struct Lead {
    pub key: KeyId,
    pub role: Role,
    /// Where in the lead the key's opening quote is.
    pub quote: usize,
    pub length: usize,
    /// The key that last followed this one.
    pub next: KeyId,
}

impl Lead {
    /// A lead that is not remembered.
    pub fn unknown(role: Role, quote: usize, length: usize) -> Self {
        Self { key: UNKNOWN, role, quote, length, next: UNKNOWN }
    }
}

struct Key {
    head: Block,
    /// Set for the bytes of `head` that lie past the lead.
    unused: u32,
    lead: Lead,
    first_inside: KeyId,
    parent: Role,
    is_first: bool,
    text: Box<[u8]>,
}

impl Key {
    fn new(place: KeyPlace, text: &[u8], lead: Lead) -> Self {
        Self {
            head: Block::at(&[text, &PADDING].concat(), 0),
            unused: u32::MAX.checked_shl(text.len() as u32).unwrap_or(0),
            lead,
            first_inside: UNKNOWN,
            parent: place.parent,
            is_first: place.is_first,
            text: text.into(),
        }
    }

    #[inline(always)]
    fn stands_at(&self, bytes: &[u8], at: usize) -> bool {
        Block::at(bytes, at).agreement(&self.head) | self.unused == u32::MAX
            && (self.lead.length <= Block::BYTES || self.ends_at(bytes, at))
    }

    #[cold]
    fn ends_at(&self, bytes: &[u8], at: usize) -> bool {
        bytes[at..].starts_with(&self.text)
    }
}

pub(super) struct Keys {
    keys: Vec<Key>,
    guesses: Box<[KeyId; 1 << GUESS_BITS]>,
    by_lead: HashTable<KeyId>,
    hasher: RandomState,
}

impl Default for Keys {
    fn default() -> Self {
        let nowhere = KeyPlace { parent: Role::IGNORED, after: UNKNOWN, is_first: false };
        // No text holds this byte.
        let never = || Key::new(nowhere, &[0xff], Lead::unknown(Role::IGNORED, 0, 1));
        Self {
            keys: vec![never(), never(), never()],
            guesses: Box::new([UNKNOWN; _]),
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

    /// The key that last came first in the value of `key`.
    #[inline(always)]
    pub fn first_inside(&self, key: KeyId) -> KeyId {
        self.keys[usize::from(key)].first_inside
    }

    /// The lead at `at`, if it is the expected one. Gain: 13%.
    #[inline(always)]
    pub fn confirm(&self, expected: KeyId, bytes: &[u8], at: usize) -> Option<&Lead> {
        let key = &self.keys[usize::from(expected)];
        key.stands_at(bytes, at).then_some(&key.lead)
    }

    /// The lead at `at`, if it is the last one that started as it does.
    /// Gain: 2%, and 13% where the order of the keys varies.
    #[inline(always)]
    pub fn guess(&mut self, place: KeyPlace, bytes: &[u8], at: usize) -> Option<Lead> {
        let key = &self.keys[usize::from(self.guesses[digest(place, bytes, at)])];
        let fits = key.parent == place.parent && key.is_first == place.is_first;
        let lead = (fits && key.stands_at(bytes, at)).then_some(key.lead)?;
        self.learn(place, lead.key);
        Some(lead)
    }

    /// Finds or adds the lead at `at`, of which `unknown` tells the shape.
    pub fn intern(
        &mut self,
        place: KeyPlace,
        bytes: &[u8],
        at: usize,
        unknown: Lead,
        role: impl FnOnce() -> Role,
    ) -> Lead {
        let text = &bytes[at..at + unknown.length];
        let hash = |parent: Role, text: &[u8]| self.hasher.hash_one((parent, text));
        let same = |id: &KeyId| {
            let key = &self.keys[usize::from(*id)];
            key.parent == place.parent && *key.text == *text
        };
        let lead = match self.by_lead.find(hash(place.parent, text), same) {
            Some(id) => self.keys[usize::from(*id)].lead,
            None if text.len() > MAX_LEAD_BYTES || self.keys.len() == MAX_KEYS => {
                return Lead { role: role(), ..unknown };
            }
            None => {
                let lead = Lead { key: self.keys.len() as KeyId, role: role(), ..unknown };
                self.keys.push(Key::new(place, text, lead));
                let rehash = |id: &KeyId| {
                    let key = &self.keys[usize::from(*id)];
                    hash(key.parent, &key.text)
                };
                self.by_lead.insert_unique(hash(place.parent, text), lead.key, rehash);
                lead
            }
        };
        self.guesses[digest(place, bytes, at)] = lead.key;
        self.learn(place, lead.key);
        lead
    }

    #[inline(always)]
    fn learn(&mut self, place: KeyPlace, key: KeyId) {
        if place.after != UNKNOWN {
            let before = &mut self.keys[usize::from(place.after)];
            *(if place.is_first { &mut before.first_inside } else { &mut before.lead.next }) = key;
        }
    }
}

/// A place among the guesses, from the length and the first bytes of the lead at `at`. A collision
/// only makes a guess fail.
#[inline(always)]
fn digest(place: KeyPlace, bytes: &[u8], at: usize) -> usize {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    let length = Block::at(bytes, at).find(b':');
    let start = u128::from_le_bytes(bytes[at..].as_chunks().0[0]);
    let start = start << (128 - 8 * length.clamp(1, 16));
    let context = (place.parent.field.index() << 8 | length) as u64;
    let mixed = (start as u64 ^ context).wrapping_mul(GOLDEN_RATIO) ^ (start >> 64) as u64;
    ((mixed ^ mixed >> 32).wrapping_mul(GOLDEN_RATIO) >> (64 - GUESS_BITS)) as usize
}
