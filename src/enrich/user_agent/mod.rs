//! User agents, read with uap-core's patterns.

mod device;
mod fold;
mod matcher;

use std::hash::RandomState;

use matcher::{CLIENTS, DEVICES, Product, SYSTEMS, Scan};

use super::cache::{Cache, CacheStats, Entry};
use super::texts::{Texts, known};
use crate::value::{Arena, Result, Value};

/// Only this much of a user agent is read. Real ones are far shorter.
const MAX_AGENT_BYTES: usize = 1024;

/// The text of a user agent, and then what it tells.
struct Agent(Texts<7>);

impl Entry for Agent {
    type Key = str;
    /// Events choose the keys, hence SipHash.
    type Hasher = RandomState;

    #[inline]
    fn key(&self) -> &str {
        self.0.first()
    }

    fn text_bytes(&self) -> usize {
        self.0.bytes()
    }
}

/// Parses user agents and remembers the results. Each thread has a clone.
#[derive(Clone, Default)]
pub(crate) struct UserAgents(Cache<Agent>);

impl UserAgents {
    #[inline]
    pub fn parse<'a>(&'a self, text: &str, arena: &'a Arena) -> Result<Value<'a>> {
        let text = &text[..text.floor_char_boundary(MAX_AGENT_BYTES)];
        let agent = self.0.get(text, arena, || Ok(parse(text)))?;
        let [_, name, version, system, system_version, device, kind] = agent.0.get();
        arena.record([
            ("name", name.into()),
            ("version", known(version)),
            ("os.name", system.into()),
            ("os.version", known(system_version)),
            ("device.name", device.into()),
            ("device.type", kind.into()),
        ])
    }

    pub fn release_caches(&mut self) {
        self.0.release_caches();
    }

    pub fn stats(&self) -> CacheStats {
        self.0.stats()
    }
}

fn parse(text: &str) -> Agent {
    fn name(product: &Product) -> &str {
        if product.name.is_empty() { "Other" } else { &product.name }
    }
    let scan = Scan::new(text);
    let [client, system, device] = [CLIENTS, SYSTEMS, DEVICES].map(|list| scan.first(list));
    let kind = device::device_type(text, &system.name, &device.name);
    Agent(Texts::new([
        text,
        name(&client),
        &client.version,
        name(&system),
        &system.version,
        name(&device),
        kind,
    ]))
}
