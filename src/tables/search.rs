//! Finding the most specific key of a table that covers a value.

use smallvec::SmallVec;

use super::directory::Indexes;
use super::feed::is_indicator;
use super::key::{
    Key, Network, Subject, ascii_tail, hash_spelling, is_public_suffix, is_usual_port, may_be_url,
    split_scheme, split_url, stated_port, url_host, url_spelling, without_final_dot,
};
use super::rows::Record;
use super::table::{Hit, Table};
use crate::value::Url;

/// Longer parents of a host are not tried, which bounds the work on a hostile name.
const MAX_DOMAIN_BYTES: usize = 253;

/// The search for one value. It tries keys from the most specific to the least.
pub(super) struct Search<'a> {
    table: &'a Table,
    /// The feeds that have made an exception of the value, and whose wider rows so do not count.
    excepted: SmallVec<[usize; 2]>,
}

impl<'a> Search<'a> {
    #[inline]
    pub fn new(table: &'a Table) -> Self {
        Self { table, excepted: SmallVec::new() }
    }

    /// As `LOOKUP` matches.
    #[inline]
    pub fn key(&mut self, text: &str) -> Option<Hit<'a>> {
        let key = Key::parse(text);
        let hit = match key {
            Key { subject: Subject::Network(network), port: None } => self.network(network),
            _ => self.probe(self.indexes(key)?, key.hash(), key, |record| record.key == key),
        };
        hit.filter(|_| !self.table.ignores(key))
    }

    /// As `INDICATOR` matches.
    pub fn indicator(&mut self, text: &str, port: Option<u16>) -> Option<Hit<'a>> {
        let key = Key::parse(without_final_dot(text));
        match key.subject {
            Subject::Text(name) if may_be_url(name) => {
                let url = split_url(text);
                let hit = match url {
                    Some(url) => self.url(text, url, port),
                    None => self.alike(key),
                };
                hit.or_else(|| self.odd_name(name, url, key.port.or(port)))
                    .filter(|_| !self.table.ignores(key))
            }
            _ => self.host(key, port),
        }
    }

    /// Tries the page, and then its host.
    fn url(&mut self, text: &str, url: Url<'_>, port: Option<u16>) -> Option<Hit<'a>> {
        self.page(text, url, port).or_else(|| {
            let host = url_host(url);
            let host = Key { port: stated_port(url), ..Key::parse(&host) };
            self.host(host, port.or(url.default_port()))
        })
    }

    fn page(&mut self, text: &str, url: Url<'_>, port: Option<u16>) -> Option<Hit<'a>> {
        let indexes = &self.table.directory.urls;
        if indexes.is_empty() {
            return None;
        }
        let mut probe = |spelling: &str| {
            let accepts = |record: Record<'_>| {
                record.key.port.is_none() && record.key.spelling().is_some_and(|it| it == spelling)
            };
            self.probe(indexes, hash_spelling(spelling), Subject::Text(text).into(), accepts)
        };
        // Sensors log the port apart from the URL.
        let stated = stated_port(url);
        let logged = port.filter(|port| stated.is_none() && !is_usual_port(url, *port));
        // In a URL that was logged decoded, `#` may have been `%23`.
        let request = url.request();
        let whole = Some(url.rest).filter(|rest| rest.len() > request.len());
        logged.map(Some).into_iter().chain([stated]).find_map(|port| {
            whole.into_iter().chain([request]).find_map(|request| {
                let spelling = url_spelling(url, port, request);
                probe(&spelling).or_else(|| probe(spelling.split_once('?')?.0))
            })
        })
    }

    /// A label in DNS may hold any character, so text that only looks like a URL may be a name.
    fn odd_name(&mut self, name: &str, url: Option<Url<'_>>, port: Option<u16>) -> Option<Hit<'a>> {
        if split_scheme(name).is_some() {
            return None;
        }
        self.parent(name, port).filter(|_| !url.is_some_and(|url| is_indicator(url.host)))
    }

    fn host(&mut self, host: Key<'_>, port: Option<u16>) -> Option<Hit<'a>> {
        let port = host.port.or(port);
        let with_port = Key { port, ..host };
        let hit = port.and_then(|_| self.alike(with_port)).or_else(|| match host.subject {
            Subject::Network(network) => self.network(network),
            Subject::Text(name) => {
                self.alike(host.subject.into()).or_else(|| self.parent(name, port))
            }
        });
        hit.filter(|_| !self.table.ignores(host.subject.into()) && !self.table.ignores(with_port))
    }

    fn parent(&mut self, name: &str, port: Option<u16>) -> Option<Hit<'a>> {
        let name = ascii_tail(name);
        parents(&name, self.table.directory.has_top_level_domains).find_map(|parent| {
            let mut probe = |port| {
                let key = Key { subject: Subject::Text(parent), port };
                self.probe(self.indexes(key)?, key.hash_as_host(), key, |record| {
                    let covers_subdomains = || {
                        record.key.wildcard().is_some()
                            || !record.is_exception() && !is_public_suffix(parent)
                    };
                    record.key.is_like(key) && covers_subdomains()
                })
            };
            port.and_then(|_| probe(port)).or_else(|| probe(None))
        })
    }

    #[inline]
    fn network(&mut self, network: Network) -> Option<Hit<'a>> {
        let directory = &self.table.directory;
        let prefixes = if network.is_ipv4() { &directory.ipv4 } else { &directory.ipv6 };
        let (prefix, hit) = prefixes.iter().find_map(|(prefix, indexes)| {
            let key = Key::from(Subject::Network(network.widened(*prefix)));
            (*prefix <= network.prefix).then_some(())?;
            Some((*prefix, self.probe(indexes, key.hash_as_host(), key, |it| it.key == key)?))
        })?;
        (!self.table.ignores_between(network, prefix)).then_some(hit)
    }

    /// Finds any spelling of text that is no URL, or of a key with a port.
    #[inline(always)]
    fn alike(&mut self, key: Key<'_>) -> Option<Hit<'a>> {
        self.probe(self.indexes(key)?, key.hash_as_host(), key, |record| record.key.is_like(key))
    }

    /// Gives nothing if there are none, which spares hashing the key.
    #[inline(always)]
    fn indexes(&self, key: Key<'_>) -> Option<&'a Indexes> {
        let directory = &self.table.directory;
        Some(if key.port.is_some() { &directory.ports } else { &directory.texts })
            .filter(|indexes| !indexes.is_empty())
    }

    #[inline(always)]
    fn probe(
        &mut self,
        indexes: &Indexes,
        hash: u64,
        key: Key<'_>,
        accepts: impl Fn(Record<'_>) -> bool,
    ) -> Option<Hit<'a>> {
        if indexes.may_hold(hash) { self.choose(hash, key, &accepts) } else { None }
    }

    /// Prefers the newest feed, then the very spelling of `key`, then the last row.
    #[inline(never)]
    fn choose(
        &mut self,
        hash: u64,
        key: Key<'_>,
        accepts: &dyn Fn(Record<'_>) -> bool,
    ) -> Option<Hit<'a>> {
        let table = self.table;
        let hits: SmallVec<[_; 4]> =
            table.candidates(hash).filter(|hit| accepts(hit.record)).collect();
        let exceptions = hits.iter().filter(|hit| hit.record.is_exception());
        self.excepted.extend(exceptions.map(|hit| hit.feed));
        (hits.into_iter())
            .filter(|hit| !self.excepted.contains(&hit.feed) && table.is_listed_now(*hit))
            .min_by_key(|hit| (hit.feed, hit.record.key != key, !hit.record.offset))
            .filter(|hit| !table.ignores(hit.record.key))
    }
}

/// The parent domains, nearest first.
fn parents(name: &str, with_top_level: bool) -> impl Iterator<Item = &str> {
    let name = without_final_dot(name);
    let tail = &name[name.ceil_char_boundary(name.len().saturating_sub(MAX_DOMAIN_BYTES + 1))..];
    let last_dot = tail.bytes().rposition(|byte| byte == b'.');
    let end = last_dot.map_or(0, |dot| dot + usize::from(with_top_level));
    memchr::memchr_iter(b'.', &tail.as_bytes()[..end]).map(move |dot| &tail[dot + 1..])
}
