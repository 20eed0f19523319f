//! What the cells of a column mean, which depends on the program that exported them.

use crate::csv::Cell;
use crate::formats::cells;

/// The sets and vectors of Zeek's usual logs, and their booleans.
const ZEEK_LISTS: &str = "TTLs actions analyzers answers cert_chain_fps cert_chain_fuids \
    client_cert_chain_fps client_cert_chain_fuids conn_uids fuids orig_filenames orig_fuids \
    orig_mime_types proxied rcptto resp_filenames resp_fuids resp_mime_types rx_hosts tags \
    tunnel_parents tx_hosts uids";
const ZEEK_FLAGS: &str = "AA RA RD TC auth_success established is_orig local_orig local_resp \
    rejected resumed sni_matches_cert success timedout";

/// In a column with one of these in its name, `101,102` is one number and not two.
const QUANTITIES: [&str; 7] = ["bytes", "size", "length", "packets", "count", "duration", "total"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Exporter {
    Zeek,
    Kibana,
    Unknown,
}

impl Exporter {
    pub fn of(names: &[impl AsRef<[u8]>]) -> Self {
        let has = |wanted: &[&str]| {
            names.iter().any(|name| wanted.iter().any(|it| it.as_bytes() == name.as_ref()))
        };
        if has(&["id.orig_h", "id.resp_h"]) || has(&["ts"]) && has(&["uid", "fuid"]) {
            Self::Zeek
        } else if has(&["@timestamp", "_index", "source.ip", "destination.ip"]) {
            Self::Kibana
        } else {
            Self::Unknown
        }
    }
}

pub(super) struct Column {
    key: Box<[u8]>,
    /// Whether `-` is no value, and `(empty)` an empty one.
    has_marks: bool,
    kind: Kind,
    /// What groups the digits of a number.
    group_marks: &'static [char],
    /// Whether a single point may do so, as it does where a comma is the decimal mark.
    pub may_group_with_points: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Plain,
    ZeekList,
    ZeekFlag,
    /// Kibana joins the values of any field with `, `.
    MaybeList,
}

impl Column {
    pub fn new(key: Box<[u8]>, name: &[u8], exporter: Exporter, delimiter: u8) -> Self {
        let name = String::from_utf8_lossy(name);
        let is_in = |names: &str| names.split(' ').any(|known| known == name);
        let kind = match exporter {
            Exporter::Zeek if is_in(ZEEK_LISTS) => Kind::ZeekList,
            Exporter::Zeek if is_in(ZEEK_FLAGS) => Kind::ZeekFlag,
            Exporter::Kibana if name.contains('.') || name == "tags" => Kind::MaybeList,
            _ => Kind::Plain,
        };
        let name = name.to_lowercase().replace("account", "");
        let is_quantity = QUANTITIES.iter().any(|word| name.contains(word));
        Self {
            key,
            has_marks: exporter != Exporter::Unknown,
            kind,
            group_marks: match (delimiter, exporter) {
                (b';', _) if is_quantity => &['.', ' ', '\u{a0}', '\u{202f}', '\''],
                _ if is_quantity => &[',', ' ', '\u{a0}', '\u{202f}', '\''],
                (b',' | b'\t', Exporter::Kibana) => &[','],
                _ => &[],
            },
            may_group_with_points: delimiter == b';',
        }
    }

    /// Appends a cell that is not empty as a member, unless it stands for no value.
    #[inline]
    pub fn write(&self, out: &mut Vec<u8>, cell: Cell<'_>) -> Result<(), String> {
        let (Cell::Bare(text) | Cell::Quoted(text) | Cell::Unclosed(text)) = cell;
        if self.has_marks && text == b"-" {
            return Ok(());
        }
        if self.may_group_with_points && is_ambiguous(text) {
            return Err(self.ambiguity(text));
        }
        out.extend_from_slice(&self.key);
        match (self.kind, text) {
            (Kind::ZeekList, b"(empty)") => out.extend_from_slice(b"[]"),
            (_, b"(empty)") if self.has_marks => out.extend_from_slice(b"\"\""),
            (Kind::ZeekFlag, b"T") => out.extend_from_slice(b"true"),
            (Kind::ZeekFlag, b"F") => out.extend_from_slice(b"false"),
            (Kind::ZeekList, _) => {
                self.write_list(out, cell.text().split(|&byte| byte == b','));
            }
            (Kind::MaybeList, _) if is_joined(text) => {
                let items = text.split(|&byte| byte == b' ');
                self.write_list(out, items.map(|item| item.strip_suffix(b",").unwrap_or(item)));
            }
            _ if self.write_number(out, text) => {}
            _ => cells::write_quoted(out, text, if matches!(cell, Cell::Bare(_)) { 1 } else { 2 }),
        }
        out.push(b',');
        Ok(())
    }

    fn write_list<'i>(&self, out: &mut Vec<u8>, items: impl Iterator<Item = &'i [u8]>) {
        out.push(b'[');
        for item in items {
            if !self.write_number(out, item) {
                cells::write_text(out, item);
            }
            out.push(b',');
        }
        cells::close(out, b']');
    }

    /// Returns false if it is none.
    #[inline]
    fn write_number(&self, out: &mut Vec<u8>, text: &[u8]) -> bool {
        if cells::is_plain_number(text) {
            out.extend_from_slice(text);
            return true;
        }
        matches!(text, [b'-' | b'1'..=b'9', ..]) && self.write_grouped(out, text).is_some()
    }

    fn write_grouped(&self, out: &mut Vec<u8>, text: &[u8]) -> Option<()> {
        let text = str::from_utf8(text).ok()?;
        let mark = text.chars().find(|mark| self.group_marks.contains(mark))?;
        let whole = text.split_once('.').filter(|_| mark != '.').map_or(text, |(whole, _)| whole);
        let digits = is_grouped(whole, mark).then(|| text.replace(mark, ""))?;
        cells::is_plain_number(digits.as_bytes()).then(|| out.extend_from_slice(digits.as_bytes()))
    }

    #[cold]
    fn ambiguity(&self, number: &[u8]) -> String {
        let name = String::from_utf8_lossy(&self.key[..self.key.len() - 1]);
        format!(
            "{} in the column {name} is ambiguous: beside semicolons, a point may group thousands; \
             export numbers without grouping, or pass `--format csv` if it is a decimal point",
            number.escape_ascii()
        )
    }
}

/// Whether a number's point cannot be one that groups digits.
pub(super) fn has_decimal_point(cell: &[u8]) -> bool {
    cells::decimal(cell).is_some_and(|(_, places)| places > 0) && !is_ambiguous(cell)
}

fn is_ambiguous(cell: &[u8]) -> bool {
    cells::decimal(cell).is_some() && str::from_utf8(cell).is_ok_and(|it| is_grouped(it, '.'))
}

fn is_grouped(number: &str, mark: char) -> bool {
    let Some((first, rest)) = number.trim_start_matches('-').split_once(mark) else { return false };
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    matches!(first.as_bytes(), [b'1'..=b'9', ..])
        && first.len() <= 3
        && is_digits(first)
        && rest.split(mark).all(|group| group.len() == 3 && is_digits(group))
}

/// Whether a text is single words with `, ` between them, as prose and `CN=a, O=b` are not.
#[inline]
fn is_joined(text: &[u8]) -> bool {
    let mut spaces = memchr::memchr_iter(b' ', text).peekable();
    spaces.peek().is_some()
        && spaces.all(|at| text[..at].ends_with(b","))
        && memchr::memchr2(b'=', b'"', text).is_none()
}
