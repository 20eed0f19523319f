//! User agents, read with uap-core's patterns.

mod device;
mod fold;
mod matcher;

use std::hash::RandomState;
use std::sync::Arc;

use matcher::{CLIENTS, DEVICES, Product, SYSTEMS, Scan};

use super::cache::{Cache, CacheStats};
use super::texts::{Texts, known};
use crate::value::{Arena, Result, Value};

/// Only this much of a user agent is read. Real ones are far shorter.
const MAX_AGENT_BYTES: usize = 1024;

const KEYS: [&str; 6] = ["name", "version", "os.name", "os.version", "device.name", "device.type"];

type Agent = Texts<{ KEYS.len() }>;

/// Parses user agents and remembers the results. Events choose the keys, hence SipHash.
pub(crate) struct UserAgents(Cache<Box<str>, Arc<Agent>, RandomState>);

impl Default for UserAgents {
    fn default() -> Self {
        Self(Cache::new(|text, agent| text.len() + agent.bytes()))
    }
}

impl UserAgents {
    #[inline]
    pub fn parse<'a>(&self, text: &str, arena: &'a Arena) -> Result<Value<'a>> {
        let text = &text[..text.floor_char_boundary(MAX_AGENT_BYTES)];
        let agent = self.0.get(text).unwrap_or_else(|| {
            let agent = Arc::new(parse(text));
            self.0.insert(text.into(), Arc::clone(&agent));
            agent
        });
        arena.map(known(&KEYS, arena.keep(agent).get()))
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
    Texts::new([
        name(&client),
        &client.version,
        name(&system),
        &system.version,
        name(&device),
        kind,
    ])
}
