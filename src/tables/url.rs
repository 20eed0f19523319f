//! The keys under which a table may list a URL.

use super::key::{Key, Subject, without_final_dot};
use crate::value::Url;

/// With no scheme and no dot a URL has no host, but is a path or a product such as `curl/8`.
pub(super) fn host_key(url: Url<'_>) -> Option<Key<'_>> {
    let Key { subject, .. } = Key::parse(without_final_dot(url.host));
    let is_word = matches!(subject, Subject::Text(name) if !name.contains('.'));
    (!url.scheme.is_empty() || !is_word).then_some(Key { subject, port: stated_port(url) })
}

fn stated_port(url: Url<'_>) -> Option<u16> {
    url.port()?.try_into().ok()
}

/// The other ways in which a feed may list a URL, given the port of its connection. Most URLs have
/// none. Sensors log the port apart from the host, and a request has a `/` but no fragment.
pub(super) fn respellings(url: Url<'_>, port: Option<u16>) -> impl Iterator<Item = String> {
    let Url { scheme, authority, rest, .. } = url;
    let other_authority = match (stated_port(url), port) {
        (stated @ Some(_), _) if stated == url.default_port() => {
            authority.rsplit_once(':').map(|(host, _)| (host, None))
        }
        (None, Some(_)) if port != url.default_port() => Some((authority, port)),
        _ => None,
    };
    let rests = match url.request() {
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
