//! A real `sidereal serve` on a free port of loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::common::Scratch;

pub const RULES: &str = "\
sensor web when exists(bytes)
time ts
entity user

alert \"Large\" {
  when bytes > 100
  score 50
}
";

/// The second and the third are alerts.
pub const EVENTS: &str = r#"{"ts": 1800000000, "user": "ann", "bytes": 60}
{"ts": 1800000060, "user": "bob", "bytes": 200, "n": 9007199254740993, "u": 18446744073709551615}
{"ts": 1800000120, "user": "cy", "bytes": 900}
"#;

pub struct Server {
    child: Child,
    /// Such as `127.0.0.1:41234`.
    pub host: String,
    pub token: String,
    pub scratch: Scratch,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Server {
    /// With [`RULES`] in `rules/web.stellar`, and [`EVENTS`].
    pub fn with_web_sensor() -> Self {
        let scratch = Scratch::new();
        scratch.write("rules/web.stellar", RULES);
        scratch.write("events.jsonl", EVENTS);
        Self::start(scratch, &["--rules", "rules", "--events", "events.jsonl"])
    }

    pub fn start(scratch: Scratch, arguments: &[&str]) -> Self {
        let mut command = scratch.command(&["serve", "--listen", "127.0.0.1:0"]);
        command.args(arguments).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let mut url = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut url).unwrap();
        let rest = url.trim_end().strip_prefix("http://").expect("it prints its URL first");
        let (host, token) = rest.split_once("/?token=").unwrap();
        Self { child, host: host.to_owned(), token: token.to_owned(), scratch }
    }

    pub fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(&self.host).unwrap();
        // Only a hang takes this long.
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        stream
    }

    /// Sends a request in which `{host}` and `{token}` are filled in.
    pub fn send(&self, head: &str, body: &[u8]) -> Reply {
        let head = head.replace("{host}", &self.host).replace("{token}", &self.token);
        let mut stream = self.connect();
        stream.write_all(&[head.replace('\n', "\r\n").as_bytes(), body].concat()).unwrap();
        Reply::read(stream)
    }

    pub fn post(&self, call: &str, body: impl AsRef<[u8]>) -> Reply {
        let length = body.as_ref().len();
        let head = format!(
            "POST /api/{call} HTTP/1.1\nHost: {{host}}\nAuthorization: Bearer {{token}}\n\
             Content-Length: {length}\n\n"
        );
        self.send(&head, body.as_ref())
    }

    /// Makes a call that must succeed.
    #[track_caller]
    pub fn ask(&self, call: &str, question: Value) -> Value {
        self.post(call, question.to_string()).json()
    }

    /// Opens a file if it can, and saves other text in its place.
    pub fn save(&self, file: &str, text: &str) -> Reply {
        let opened = self.post("file", json!({"name": file}).to_string());
        let version = serde_json::from_str::<Value>(&opened.body).unwrap_or_default();
        let versions = version["version"].as_str().map_or(json!({}), |it| json!({file: it}));
        self.post("save", json!({"drafts": {file: text}, "versions": versions}).to_string())
    }

    pub fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.scratch.path(file)).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl Reply {
    pub fn read(mut stream: TcpStream) -> Self {
        let mut text = String::new();
        stream.read_to_string(&mut text).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Self { status: head[9..12].parse().unwrap(), head: head.to_owned(), body: body.to_owned() }
    }

    #[track_caller]
    pub fn json(self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub fn refuses(self, status: u16, message: &str) {
        assert!(self.status == status && self.body.contains(message), "{self:?}");
    }
}
