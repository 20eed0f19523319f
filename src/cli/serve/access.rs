//! Who may ask: the token, and the checks of `Host` and `Origin`.

use std::fs::File;
use std::io::{self, Read};
use std::net::{IpAddr, SocketAddr};

use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};
use url::{Host, Url};

use super::http::{Head, Response};

const NO_TOKEN: &str =
    "This needs the token. Open the address that `sidereal serve` printed when it started.";

pub struct Access {
    token: String,
    /// The host as `--listen` gave it.
    host: String,
    /// The name and value of the cookie with which a browser gets the page's own files. Browsers
    /// send it to every port of a host, so it is not the token and gives no data.
    cookie: (String, String),
}

impl Access {
    pub fn new(listen: &str, port: u16) -> io::Result<Self> {
        let mut secret = [0; 24];
        File::open("/dev/urandom")?.read_exact(&mut secret)?;
        let token = HEXLOWER.encode(&secret);
        let cookie = (format!("sidereal-{port}"), HEXLOWER.encode(&Sha256::digest(&token)));
        let host = listen.rsplit_once(':').map_or(listen, |(host, _)| host).to_ascii_lowercase();
        Ok(Self { token, host, cookie })
    }

    /// Where to open the workbench.
    pub fn url(&self, address: SocketAddr) -> String {
        let Self { token, .. } = self;
        match address.ip().is_unspecified() {
            true => format!("http://localhost:{}/?token={token}", address.port()),
            false => format!("http://{address}/?token={token}"),
        }
    }

    /// Refuses what another site has made a browser send, whether from its own origin or under a
    /// name that it points at this address. `local` is the address that the request came to.
    pub fn check_site(&self, head: &Head, local: Option<IpAddr>) -> Result<(), Response> {
        let own = format!("http://{}", head.header("host").unwrap_or_default());
        let is_local = |address: IpAddr| {
            address.is_loopback() || Some(address) == local.map(|it| it.to_canonical())
        };
        let is_known = Url::parse(&own).is_ok_and(|url| match url.host() {
            Some(Host::Domain(name)) => name == "localhost" || name == self.host,
            Some(Host::Ipv4(address)) => is_local(address.into()),
            Some(Host::Ipv6(address)) => is_local(address.into()),
            None => false,
        });
        if !is_known {
            let advice = "use its address, or give that name to `--listen`";
            return Err(Response::text(403, format!("the Host is not this server's; {advice}")));
        }
        if head.values("origin").any(|origin| !origin.eq_ignore_ascii_case(&own)) {
            return Err(Response::text(403, "the Origin is another site"));
        }
        Ok(())
    }

    /// For data.
    pub fn check_token(&self, head: &Head) -> Result<(), Response> {
        let bearer = head.header("authorization").and_then(|value| value.strip_prefix("Bearer "));
        require(bearer.is_some_and(|given| is_same(given, &self.token)))
    }

    /// For the page's files. Gives the cookie to set.
    pub fn check_page(&self, head: &Head) -> Result<String, Response> {
        let (name, value) = &self.cookie;
        let cookie = format!("{name}={value}");
        let mut cookies = head.values("cookie").flat_map(|line| line.split(';'));
        require(
            head.parameter("token").is_some_and(|given| is_same(&given, &self.token))
                || cookies.any(|given| is_same(given.trim(), &cookie)),
        )?;
        Ok(format!("{cookie}; Path=/; HttpOnly; SameSite=Lax"))
    }
}

fn require(is_allowed: bool) -> Result<(), Response> {
    if is_allowed { Ok(()) } else { Err(Response::text(401, NO_TOKEN)) }
}

/// The time that it takes tells nothing about the secret.
fn is_same(given: &str, secret: &str) -> bool {
    Sha256::digest(given) == Sha256::digest(secret)
}
