//! One request and its response on each connection, within limits of size and time.
//!
//! tiny_http cannot serve here: it reads a head of any length, and keeps the socket to itself.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::{Duration, Instant};

const MAX_HEAD_BYTES: usize = 32 << 10;
const MAX_HEADERS: usize = 100;

/// How long the head may take to arrive. A body has this long too, and a second more for each MiB.
const READ_TIMEOUT: Duration = Duration::from_secs(5);

/// How long the unread rest of a refused request is drained, so that its sender gets the response.
const LINGER: Duration = Duration::from_secs(1);

/// Text from events reaches the page, so it may run no script but its own and write no markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

/// All of a request but its body.
pub struct Head {
    pub method: String,
    pub path: String,
    query: String,
    /// With names in lowercase.
    headers: Vec<(String, String)>,
}

impl Head {
    /// The value of a header that is given exactly once.
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut values = self.values(name);
        values.next().filter(|_| values.next().is_none())
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.headers.iter().filter(move |(known, _)| known == name).map(|(_, value)| &**value)
    }

    /// The value of a parameter of the query, unless it is empty.
    pub fn parameter(&self, name: &str) -> Option<String> {
        let mut pairs = url::form_urlencoded::parse(self.query.as_bytes());
        pairs.find(|(key, value)| key == name && !value.is_empty()).map(|(_, value)| value.into())
    }
}

pub struct Response {
    pub status: u16,
    pub content_type: &'static str,
    pub cookie: Option<String>,
    pub body: Vec<u8>,
}

impl Response {
    pub fn new(status: u16, content_type: &'static str, body: impl Into<Vec<u8>>) -> Self {
        Self { status, content_type, cookie: None, body: body.into() }
    }

    pub fn text(status: u16, message: impl std::fmt::Display) -> Self {
        Self::new(status, "text/plain", format!("{message}\n"))
    }
}

pub struct Connection {
    stream: TcpStream,
    /// What has been read and not yet taken.
    buffer: Vec<u8>,
}

impl Connection {
    pub fn new(stream: TcpStream) -> Self {
        Self { stream, buffer: Vec::new() }
    }

    /// Gives nothing if nothing was sent, as on a connection that a browser opens in advance.
    pub fn read_head(&mut self) -> Result<Option<Head>, Response> {
        let deadline = Instant::now() + READ_TIMEOUT;
        loop {
            match self.read_more(MAX_HEAD_BYTES, deadline) {
                Err(_) if self.buffer.is_empty() => return Ok(None),
                read => read?,
            }
            if let Some((head, length)) = parse_head(&self.buffer)? {
                self.buffer.drain(..length);
                return Ok(Some(head));
            }
            if self.buffer.len() >= MAX_HEAD_BYTES {
                return Err(head_too_large());
            }
        }
    }

    pub fn read_body(&mut self, head: &Head, max_mib: usize) -> Result<Vec<u8>, Response> {
        let length = head.header("content-length").and_then(|length| length.parse().ok());
        let length: usize = length
            .filter(|_| head.values("transfer-encoding").next().is_none())
            .ok_or_else(|| Response::text(411, "the request needs a Content-Length"))?;
        if length > max_mib << 20 {
            return Err(Response::text(
                413,
                format!("it is larger than the limit of {max_mib} MiB"),
            ));
        }
        let deadline = Instant::now() + time_for(length);
        while self.buffer.len() < length {
            self.read_more(length, deadline)?;
        }
        self.buffer.truncate(length);
        Ok(std::mem::take(&mut self.buffer))
    }

    /// Gives a test of whether the client has left, as the page does when it has a newer question.
    pub fn watch(&self) -> impl Fn() -> bool + Sync {
        let is_watched = self.stream.set_nonblocking(true).is_ok();
        move || {
            is_watched
                && match self.stream.peek(&mut [0]) {
                    Ok(count) => count == 0,
                    Err(error) => error.kind() != io::ErrorKind::WouldBlock,
                }
        }
    }

    /// Sends the response and closes the connection.
    pub fn respond(mut self, response: &Response) -> io::Result<()> {
        let Response { status, content_type, cookie, body } = response;
        let cookie = cookie.iter().map(|cookie| format!("Set-Cookie: {cookie}\r\n"));
        let head = format!(
            "HTTP/1.1 {status} \r\n\
             Content-Type: {content_type}; charset=utf-8\r\n\
             Content-Length: {}\r\n\
             Content-Security-Policy: {POLICY}\r\n\
             X-Content-Type-Options: nosniff\r\n\
             Referrer-Policy: same-origin\r\n\
             Cross-Origin-Opener-Policy: same-origin\r\n\
             Cross-Origin-Resource-Policy: same-origin\r\n\
             Cache-Control: no-store\r\n\
             Connection: close\r\n\
             {}\r\n",
            body.len(),
            cookie.collect::<String>(),
        );
        let mut unsent = &[head.as_bytes(), body].concat()[..];
        let deadline = Instant::now() + time_for(unsent.len());
        self.stream.set_nonblocking(false)?;
        while !unsent.is_empty() {
            self.stream.set_write_timeout(Some(left(deadline)?))?;
            unsent = &unsent[self.stream.write(unsent)?..];
        }
        self.stream.shutdown(Shutdown::Write)?;
        let deadline = Instant::now() + LINGER;
        self.buffer.clear();
        while self.read_more(usize::MAX, deadline).is_ok() {
            self.buffer.clear();
        }
        Ok(())
    }

    /// Reads at least one byte, and leaves at most `limit` in the buffer.
    fn read_more(&mut self, limit: usize, deadline: Instant) -> Result<(), Response> {
        let mut block = [0; 64 << 10];
        let room = block.len().min(limit - self.buffer.len());
        let read = left(deadline)
            .and_then(|left| self.stream.set_read_timeout(Some(left)))
            .and_then(|()| self.stream.read(&mut block[..room]));
        match read {
            Ok(0) => return Err(Response::text(400, "the request is cut short")),
            Ok(count) => self.buffer.extend_from_slice(&block[..count]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(_) => return Err(Response::text(408, "the request took too long to arrive")),
        }
        Ok(())
    }
}

/// The head and its length, if `bytes` hold all of it.
fn parse_head(bytes: &[u8]) -> Result<Option<(Head, usize)>, Response> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    let length = match request.parse(bytes) {
        Ok(httparse::Status::Complete(length)) => length,
        Ok(httparse::Status::Partial) => return Ok(None),
        Err(httparse::Error::TooManyHeaders) => return Err(head_too_large()),
        Err(error) => return Err(Response::text(400, format_args!("that is not HTTP: {error}"))),
    };
    let target = request.path.unwrap_or_default();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let headers = request.headers.iter().map(|header| {
        (header.name.to_ascii_lowercase(), String::from_utf8_lossy(header.value).into_owned())
    });
    let head = Head {
        method: request.method.unwrap_or_default().to_owned(),
        path: path.to_owned(),
        query: query.to_owned(),
        headers: headers.collect(),
    };
    Ok(Some((head, length)))
}

fn head_too_large() -> Response {
    let kib = MAX_HEAD_BYTES >> 10;
    Response::text(431, format!("a request may have {MAX_HEADERS} headers, of {kib} KiB in all"))
}

fn time_for(bytes: usize) -> Duration {
    READ_TIMEOUT + Duration::from_secs(bytes as u64 >> 20)
}

fn left(deadline: Instant) -> io::Result<Duration> {
    deadline.checked_duration_since(Instant::now()).ok_or_else(|| io::ErrorKind::TimedOut.into())
}
