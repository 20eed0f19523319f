//! The parsers of text logs, for a line that arrives inside an event.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::eval::builtins;
use crate::formats::{Clock, Syntax};
use crate::value::{Arena, Error, Result, Value};

builtins!(
    /// The fields of a syslog line, as `--format syslog` gives them; null if it is not one. A time
    /// with no zone is in UTC, and one with no year is at most a day after now.
    #[example(
        "PARSE_SYSLOG('Mar 1 2024 10:00:00 web sshd[7]: Invalid user')",
        r#"{"timestamp": "2024-03-01T10:00:00Z", "hostname": "web", "appname": "sshd", "procid": 7, "message": "Invalid user"}"#
    )]
    #[example("PARSE_SYSLOG('hello')", "null")]
    #[effect(Reads)]
    fn PARSE_SYSLOG<'a>(text: &'a str, arena: &'a Arena) -> Result<Value<'a>> {
        parse(Syntax::Syslog, text, arena)
    }

    /// The fields of a CEF or LEEF line, as `--format cef` gives them; null if it is not one.
    #[example("PARSE_CEF('CEF:0|Acme|Wall|1.0|100|Port scan|7|src=10.0.0.5 spt=22')['spt']", "22")]
    #[effect(Reads)]
    fn PARSE_CEF<'a>(text: &'a str, arena: &'a Arena) -> Result<Value<'a>> {
        parse(Syntax::Cef, text, arena)
    }

    /// The `key=value` pairs in a text, as `--format kv` gives them; null if there are none.
    #[example(
        r#"PARSE_KV('SRC=10.0.0.5 DPT=22 SYN note="no reply"')"#,
        r#"{"SRC": "10.0.0.5", "DPT": 22, "SYN": true, "note": "no reply"}"#
    )]
    #[effect(Reads)]
    fn PARSE_KV<'a>(text: &'a str, arena: &'a Arena) -> Result<Value<'a>> {
        parse(Syntax::KeyValue, text, arena)
    }
);

fn parse<'a>(syntax: Syntax, text: &str, arena: &'a Arena) -> Result<Value<'a>> {
    let clock = Clock::new(TimeZone::UTC, Timestamp::now());
    let mut json = Vec::with_capacity(2 * text.len());
    match syntax.write(text.trim_ascii_start().as_bytes(), &clock, &mut json) {
        Ok(()) => Value::from_json(arena.text(&String::from_utf8_lossy(&json))?, arena),
        Err(Syntax::TOO_MANY_FIELDS) => Err(Error::new(Syntax::TOO_MANY_FIELDS)),
        Err(_) => Ok(Value::Null),
    }
}
