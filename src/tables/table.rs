//! Matching values against the feeds of a table.

use std::io;

use super::Fields;
use super::key::{Key, Network, Subject, ascii_tail, split_scheme, without_final_dot};
use super::rows::{KeyKinds, Record, RowWriter, Rows};
use super::url::{host_key, respellings};
use crate::value::Url;
use crate::value::{Arena, Error, Result, Value};

/// Longer parents of a host are not tried, which bounds the work on a hostile name.
const MAX_DOMAIN_BYTES: usize = 253;

/// One version of a table. It never changes, whatever happens to the store.
#[derive(Default)]
pub struct Table {
    /// Newest first.
    feeds: Vec<(String, Rows)>,
    holders: Holders,
    ignored: Option<Rows>,
}

/// The positions of the feeds that have each kind of key, so that a search asks no others.
#[derive(Default)]
struct Holders {
    /// For each length of prefix, longest first.
    ipv4: Vec<(u8, Vec<usize>)>,
    ipv6: Vec<(u8, Vec<usize>)>,
    texts: Vec<usize>,
    ports: Vec<usize>,
}

impl Holders {
    fn new(feeds: &[(String, Rows)]) -> Self {
        let having = |has: &dyn Fn(&KeyKinds) -> bool| -> Vec<_> {
            (0..feeds.len()).filter(|feed| has(feeds[*feed].1.kinds())).collect()
        };
        let by_prefix = |prefixes: fn(&KeyKinds) -> &[u8]| {
            let all = (0..=128)
                .rev()
                .map(|prefix| (prefix, having(&|kinds| prefixes(kinds).contains(&prefix))));
            all.filter(|(_, feeds)| !feeds.is_empty()).collect()
        };
        Self {
            ipv4: by_prefix(|kinds| &kinds.ipv4_prefixes),
            ipv6: by_prefix(|kinds| &kinds.ipv6_prefixes),
            texts: having(&|kinds| kinds.texts),
            ports: having(&|kinds| kinds.ports),
        }
    }
}

/// Whether case, a final dot and punycode matter.
#[derive(Clone, Copy, PartialEq)]
enum Spelling {
    Exact,
    Loose,
}

/// The rows of the feed that matched, and the record among them.
type Hit<'a> = (&'a Rows, Record<'a>);

impl Table {
    pub(super) fn new(feeds: Vec<(String, Rows)>, ignored: &[String]) -> Self {
        let ignored = (!ignored.is_empty()).then(|| {
            let mut keys = TableBuilder::default();
            ignored.iter().for_each(|key| keys.push(key, &[]).expect("it has no value to refuse"));
            keys.writer.finish_in_memory(keys.records)
        });
        Self { holders: Holders::new(&feeds), feeds, ignored }
    }

    /// Tells whether the table has no rows.
    pub fn is_empty(&self) -> bool {
        self.feeds.iter().all(|(_, rows)| rows.len() == 0)
    }

    /// Tells whether [`lookup`](Self::lookup) would find a row, without decoding it.
    #[inline]
    pub fn contains(&self, key: Value<'_>, arena: &Arena) -> Result<bool> {
        Ok(first_hit(key, arena, &|text| self.find_key(text))?.is_some())
    }

    /// The row with this key, or that of the longest network that holds it. A list tries each item.
    #[inline]
    pub fn lookup<'a>(&'a self, key: Value<'_>, arena: &'a Arena) -> Result<Option<Value<'a>>> {
        let hit = first_hit(key, arena, &|text| self.find_key(text))?;
        hit.map(|(rows, record)| rows.decode(record, &[], arena)).transpose()
    }

    /// The row of the most specific indicator that covers `value`, with `indicator` and `feeds`.
    #[inline]
    pub fn indicator<'a>(
        &'a self,
        value: Value<'_>,
        port: Option<u16>,
        arena: &'a Arena,
    ) -> Result<Option<Value<'a>>> {
        let hit = first_hit(value, arena, &|text| self.find_indicator(text, port))?;
        hit.map(|hit| self.describe(hit, arena)).transpose()
    }

    fn describe<'a>(&'a self, (rows, record): Hit<'a>, arena: &'a Arena) -> Result<Value<'a>> {
        let hash = record.key.hash();
        let listing = self.feeds.iter().filter(|(_, rows)| holds_like(rows, record.key, hash));
        let feeds = arena.list(listing.map(|(name, _)| Value::Text(name)))?;
        let indicator = arena.display(record.key)?.into();
        rows.decode(record, &[("indicator", indicator), ("feeds", feeds)], arena)
    }

    #[inline]
    fn find_key(&self, text: &str) -> Option<Hit<'_>> {
        let key = Key::parse(text);
        let hit = match key {
            Key { subject: Subject::Network(network), port: None } => self.find_network(network),
            _ => self.probe(key, Spelling::Exact),
        };
        hit.filter(|_| !self.ignores(key))
    }

    fn find_indicator(&self, text: &str, port: Option<u16>) -> Option<Hit<'_>> {
        let key = Key::parse(without_final_dot(text));
        match key.subject {
            Subject::Text(name) if memchr::memchr(b'/', name.as_bytes()).is_some() => {
                self.find_url(text, port).filter(|_| !self.ignores(key))
            }
            _ => self.find_host(key, port),
        }
    }

    /// Tries the URL, then its other spellings, then its host.
    fn find_url(&self, text: &str, port: Option<u16>) -> Option<Hit<'_>> {
        self.probe_url(text).or_else(|| {
            let url = Url::split(text);
            let respelled = respellings(url, port).find_map(|other| self.probe_url(&other));
            respelled.or_else(|| self.find_host(host_key(url)?, port.or(url.default_port())))
        })
    }

    /// Also tries what follows the scheme, as Zeek's intel files list it.
    fn probe_url(&self, url: &str) -> Option<Hit<'_>> {
        let probe = |text| self.probe(Subject::Text(text).into(), Spelling::Loose);
        probe(url)
            .or_else(|| probe(split_scheme(url).filter(|(_, rest)| rest.contains(['/', '?']))?.1))
    }

    fn find_host(&self, host: Key<'_>, port: Option<u16>) -> Option<Hit<'_>> {
        let port = host.port.or(port);
        let with_port =
            |subject: Subject<'_>| self.probe(Key { subject, port: Some(port?) }, Spelling::Loose);
        let hit = with_port(host.subject).or_else(|| match host.subject {
            Subject::Network(network) => self.find_network(network),
            Subject::Text(name) => self.probe(host.subject.into(), Spelling::Loose).or_else(|| {
                parents(&ascii_tail(name)).find_map(|parent| {
                    let subject = Subject::Text(parent);
                    let hit =
                        with_port(subject).or_else(|| self.probe(subject.into(), Spelling::Loose));
                    hit.filter(|_| !name.contains(['@', ' ']) && !is_public_suffix(parent))
                })
            }),
        });
        hit.filter(|_| !self.ignores(host.subject.into()) && !self.ignores(Key { port, ..host }))
    }

    #[inline]
    fn find_network(&self, network: Network) -> Option<Hit<'_>> {
        let prefixes = if network.is_ipv4() { &self.holders.ipv4 } else { &self.holders.ipv6 };
        prefixes.iter().filter(|(prefix, _)| *prefix <= network.prefix).find_map(
            |(prefix, feeds)| {
                self.probe_feeds(
                    feeds,
                    Subject::Network(network.widened(*prefix)).into(),
                    Spelling::Exact,
                )
            },
        )
    }

    /// Finds text, or any key with a port.
    #[inline(always)]
    fn probe(&self, key: Key<'_>, spelling: Spelling) -> Option<Hit<'_>> {
        let feeds = if key.port.is_some() { &self.holders.ports } else { &self.holders.texts };
        if feeds.is_empty() { None } else { self.probe_feeds(feeds, key, spelling) }
    }

    #[inline(always)]
    fn probe_feeds(&self, feeds: &[usize], key: Key<'_>, spelling: Spelling) -> Option<Hit<'_>> {
        let hash = key.hash();
        let mut likely =
            feeds.iter().map(|feed| &self.feeds[*feed].1).filter(|rows| rows.may_hold(hash));
        likely.find_map(|rows| self.search(rows, key, hash, spelling))
    }

    #[inline(never)]
    fn search<'a>(
        &self,
        rows: &'a Rows,
        key: Key<'_>,
        hash: u64,
        spelling: Spelling,
    ) -> Option<Hit<'a>> {
        let record = rows.candidates(hash).find(|record| record.key == key).or_else(|| {
            let mut candidates = (spelling == Spelling::Loose).then(|| rows.candidates(hash))?;
            candidates.find(|record| record.key.is_like(key))
        })?;
        (!self.ignores(key)).then_some((rows, record))
    }

    fn ignores(&self, key: Key<'_>) -> bool {
        self.ignored.as_ref().is_some_and(|ignored| holds_like(ignored, key, key.hash()))
    }
}

fn holds_like(rows: &Rows, key: Key<'_>, hash: u64) -> bool {
    rows.may_hold(hash) && rows.candidates(hash).any(|record| record.key.is_like(key))
}

/// Tries the text of a value, or of each item of a list.
#[inline]
fn first_hit<'a>(
    value: Value<'_>,
    arena: &Arena,
    find: &impl Fn(&str) -> Option<Hit<'a>>,
) -> Result<Option<Hit<'a>>> {
    if let Value::Text(text) = value {
        return Ok(find(text));
    }
    match value.items() {
        Some(items) => {
            items.iter().find_map(|item| first_hit(*item, arena, find).transpose()).transpose()
        }
        None if value.is_null() => Ok(None),
        None => match key_text(value, arena) {
            Some(text) => Ok(find(text)),
            None => Err(Error::expected("text, a number or a list", value)),
        },
    }
}

/// The key that a plain value stands for. Numbers are equal by value, so `443.0` is `443`.
pub(super) fn key_text<'a>(value: Value<'a>, arena: &'a Arena) -> Option<&'a str> {
    match value {
        Value::Float(_) => value.as_int().map_or(value, Value::Int).to_text(arena).ok(),
        Value::Text(_) | Value::Int(_) | Value::Bool(_) => value.to_text(arena).ok(),
        _ => None,
    }
}

/// The parent domains of two labels or more, nearest first.
fn parents(name: &str) -> impl Iterator<Item = &str> {
    let name = without_final_dot(name);
    let tail = &name[name.ceil_char_boundary(name.len().saturating_sub(MAX_DOMAIN_BYTES + 1))..];
    let before_last_dot =
        &tail.as_bytes()[..tail.bytes().rposition(|byte| byte == b'.').unwrap_or(0)];
    memchr::memchr_iter(b'.', before_last_dot).map(move |dot| &tail[dot + 1..])
}

fn is_public_suffix(domain: &str) -> bool {
    psl::domain(domain.to_lowercase().as_bytes()).is_none()
}

/// Builds a table of one feed in memory.
#[derive(Default)]
pub(crate) struct TableBuilder {
    writer: RowWriter,
    records: Vec<u8>,
}

impl TableBuilder {
    pub fn push(&mut self, key: &str, fields: &Fields<'_>) -> io::Result<()> {
        self.writer.push(key, fields, &mut self.records)
    }

    pub fn finish(self, feed: String) -> Table {
        Table::new(vec![(feed, self.writer.finish_in_memory(self.records))], &[])
    }
}
