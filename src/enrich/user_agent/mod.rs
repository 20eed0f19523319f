//! User agents, read with uap-core's patterns.

mod device;
mod file;
mod fold;
mod matcher;

use std::borrow::Cow;
use std::hash::RandomState;
use std::io;
use std::path::Path;
use std::sync::Arc;

use file::PatternFile;

use matcher::{CLIENTS, DEVICES, Product, SYSTEMS, Scan};

use super::cache::{Cache, CacheStats, Entry};
use super::texts::{Texts, known};
use crate::input::FileStamp;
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

    fn text(&self) -> &str {
        self.0.joined()
    }
}

/// Parses user agents and remembers the results. Each thread has a clone.
#[derive(Clone, Default)]
pub(crate) struct UserAgents {
    cache: Cache<Agent>,
    /// In place of the built-in patterns.
    file: Option<Arc<PatternFile>>,
}

impl UserAgents {
    /// With the patterns of a `regexes.yaml`.
    pub fn read(path: &Path) -> io::Result<Self> {
        Ok(Self { cache: Cache::default(), file: Some(Arc::new(PatternFile::read(path)?)) })
    }

    /// The file of its patterns, and the version that was read.
    pub fn file(&self) -> Option<(&Path, &FileStamp)> {
        self.file.as_ref().map(|file| (&*file.path, &file.stamp))
    }

    pub fn prefetch(&self, texts: &[&str]) {
        self.cache.prefetch(texts.iter().copied());
    }

    #[inline]
    pub fn parse<'a>(&'a self, text: &str, arena: &'a Arena) -> Result<Value<'a>> {
        let text = &text[..text.floor_char_boundary(MAX_AGENT_BYTES)];
        let agent = self.cache.get(text, arena, || Ok(parse(text, self.file.as_deref())))?;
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
        self.cache.release_caches();
    }

    pub fn stats(&self) -> CacheStats {
        self.cache.stats()
    }
}

/// Undoes what logs do to a user agent to keep it free of spaces. One that has a space is as it was
/// sent, and may have a `+` of its own.
fn with_spaces(logged: &str) -> Cow<'_, str> {
    if logged.trim().contains(' ') {
        return logged.into();
    }
    // CloudFront encodes twice.
    let spaced = logged.replace('+', " ").replace("%2520", " ");
    percent_encoding::percent_decode_str(&spaced).decode_utf8_lossy().into_owned().into()
}

fn parse(logged: &str, file: Option<&PatternFile>) -> Agent {
    fn name(product: &Product) -> &str {
        if product.name.is_empty() { "Other" } else { &product.name }
    }
    let text = &*with_spaces(logged);
    let [client, system, device] = match file {
        Some(file) => file.products(text),
        None => {
            let scan = Scan::new(text);
            [CLIENTS, SYSTEMS, DEVICES].map(|list| scan.first(list))
        }
    };
    let kind = device::device_type(text, &system.name, &device.name);
    Agent(Texts::new([
        logged,
        name(&client),
        &client.version,
        name(&system),
        &system.version,
        name(&device),
        kind,
    ]))
}
