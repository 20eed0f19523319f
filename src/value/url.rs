//! Cutting a URL into its parts. The `url` crate would decode and normalise them, which hides
//! what rules look for, such as `/../`.

use std::net::Ipv6Addr;

const DEFAULT_PORTS: [(&str, u16); 13] = [
    ("http", 80),
    ("https", 443),
    ("ws", 80),
    ("wss", 443),
    ("ftp", 21),
    ("ssh", 22),
    ("sftp", 22),
    ("telnet", 23),
    ("tftp", 69),
    ("gopher", 70),
    ("ldap", 389),
    ("ldaps", 636),
    ("smb", 445),
];

/// Any other scheme needs `//` after it, or `host:8080` and `C:\temp` would be URLs.
const SCHEMES_WITHOUT_SLASHES: [&str; 8] =
    ["http", "https", "ftp", "file", "mailto", "jar", "data", "javascript"];

/// A browser reads a backslash as a slash in these, and so takes `http://evil.test\@bank.test` to
/// evil.test. Sensors log the web's URLs with no scheme.
const WEB_SCHEMES: [&str; 6] = ["http", "https", "ws", "wss", "ftp", ""];

/// The parts of a URL, exactly as they are written.
#[derive(Clone, Copy)]
pub(crate) struct Url<'a> {
    /// Empty if there is none.
    pub scheme: &'a str,
    /// The user, the host and the port.
    pub authority: &'a str,
    pub user: Option<&'a str>,
    /// An IPv6 address keeps its brackets.
    pub host: &'a str,
    /// Whatever follows the host, from its colon on.
    after_host: &'a str,
    /// The path, the query and the fragment.
    pub rest: &'a str,
}

impl<'a> Url<'a> {
    /// Splits any text, however broken. With no scheme, it starts at its host.
    pub fn split(text: &'a str) -> Self {
        let text = text.trim_matches(|character| character <= ' ');
        let (scheme, rest) = match scheme_of(text) {
            Some((scheme, rest)) if rest.starts_with("//") => (scheme, &rest[2..]),
            Some((scheme, rest)) if is_one_of(scheme, &SCHEMES_WITHOUT_SLASHES) => {
                return Self { scheme, authority: "", user: None, host: "", after_host: "", rest };
            }
            _ => ("", text),
        };
        let slash = if is_one_of(scheme, &WEB_SCHEMES) { b'\\' } else { b'/' };
        let end = rest.bytes().position(|byte| byte == slash || matches!(byte, b'/' | b'?' | b'#'));
        let (authority, rest) = rest.split_at(end.unwrap_or(rest.len()));
        let (user, server) =
            authority.rsplit_once('@').map_or((None, authority), |(user, rest)| (Some(user), rest));
        let end = match server.find(if server.starts_with('[') { ']' } else { ':' }) {
            Some(bracket) if server.starts_with('[') => bracket + 1,
            Some(colon) if server.parse::<Ipv6Addr>().is_err() => colon,
            _ => server.len(),
        };
        let (host, after_host) = server.split_at(end);
        Self { scheme, authority, user, host, after_host, rest }
    }

    /// Splits text that has a scheme, and a well-formed address and port if any.
    pub fn parse(text: &'a str) -> Option<Self> {
        let url = Self::split(text);
        let is_host = match url.host.strip_prefix('[') {
            Some(inside) => {
                inside.strip_suffix(']')?.split('%').next()?.parse::<Ipv6Addr>().is_ok()
            }
            None => !url.host.contains(':'),
        };
        let is_port = matches!(url.after_host, "" | ":") || url.port().is_some();
        (!url.scheme.is_empty() && is_host && is_port).then_some(url)
    }

    /// The port that it states.
    pub fn port(self) -> Option<u32> {
        self.after_host.strip_prefix(':')?.parse().ok()
    }

    /// The usual port for its scheme.
    pub fn default_port(self) -> Option<u16> {
        DEFAULT_PORTS.iter().find(|(scheme, _)| self.has_scheme(&[scheme])).map(|(_, port)| *port)
    }

    pub fn has_scheme(self, schemes: &[&str]) -> bool {
        is_one_of(self.scheme, schemes)
    }

    /// The path and the query: what a browser sends.
    pub fn request(self) -> &'a str {
        self.rest.split_once('#').map_or(self.rest, |(request, _)| request)
    }

    pub fn path(self) -> &'a str {
        self.request().split_once('?').map_or(self.request(), |(path, _)| path)
    }

    pub fn query(self) -> Option<&'a str> {
        Some(self.request().split_once('?')?.1)
    }
}

/// What may be a scheme, and what follows its colon.
fn scheme_of(text: &str) -> Option<(&str, &str)> {
    let in_scheme = |byte: u8| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte);
    let (scheme, rest) = text.split_at(text.bytes().position(|byte| !in_scheme(byte))?);
    scheme.as_bytes().first()?.is_ascii_alphabetic().then_some((scheme, rest.strip_prefix(':')?))
}

fn is_one_of(scheme: &str, schemes: &[&str]) -> bool {
    schemes.iter().any(|other| other.eq_ignore_ascii_case(scheme))
}
