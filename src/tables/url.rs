//! The parts of a URL that matter to a search. Any text splits, however broken.

use super::key::{Key, Subject, split_scheme, without_final_dot};

const DEFAULT_PORTS: [(&str, u16); 5] =
    [("http", 80), ("https", 443), ("ws", 80), ("wss", 443), ("ftp", 21)];

#[derive(Clone, Copy)]
pub(super) struct Url<'a> {
    /// Empty if there is none.
    scheme: &'a str,
    authority: &'a str,
    /// The path, the query and the fragment.
    rest: &'a str,
    host: Key<'a>,
}

impl<'a> Url<'a> {
    pub fn split(text: &'a str) -> Self {
        let (scheme, rest) = split_scheme(text).unwrap_or(("", text));
        let (authority, rest) =
            rest.split_at(rest.find(['/', '\\', '?', '#']).unwrap_or(rest.len()));
        let host = authority.rsplit('@').next().unwrap_or(authority);
        let host = Key::parse(without_final_dot(host.strip_suffix(':').unwrap_or(host)));
        Self { scheme, authority, rest, host }
    }

    /// With no scheme and no dot it has none, but is a path or a product such as `curl/8`.
    pub fn host(self) -> Option<Key<'a>> {
        let is_word = matches!(self.host.subject, Subject::Text(name) if !name.contains('.'));
        (!self.scheme.is_empty() || !is_word).then_some(self.host)
    }

    pub fn default_port(self) -> Option<u16> {
        let known = DEFAULT_PORTS.iter().find(|(name, _)| self.scheme.eq_ignore_ascii_case(name));
        known.map(|(_, port)| *port)
    }

    /// The other ways in which a feed may list it, given the port of its connection. Most URLs have
    /// none. Sensors log the port apart from the host, and a request has a `/` but no fragment.
    pub fn respellings(self, port: Option<u16>) -> impl Iterator<Item = String> {
        let Self { scheme, authority, rest, .. } = self;
        let other_authority = match (self.host.port, port) {
            (stated @ Some(_), _) if stated == self.default_port() => {
                authority.rsplit_once(':').map(|(host, _)| (host, None))
            }
            (None, Some(_)) if port != self.default_port() => Some((authority, port)),
            _ => None,
        };
        let rests = match rest.split_once('#').map_or(rest, |(request, _)| request) {
            "" | "/" => [Some("/"), Some("")],
            request => [Some(request), None],
        };
        let authorities = other_authority.into_iter().chain([(authority, None)]);
        authorities
            .flat_map(move |start| rests.into_iter().flatten().map(move |end| (start, end)))
            .filter(move |parts| !scheme.is_empty() && *parts != ((authority, None), rest))
            .map(move |((authority, port), rest)| match port {
                Some(port) => format!("{scheme}://{authority}:{port}{rest}"),
                None => [scheme, "://", authority, rest].concat(),
            })
    }
}
