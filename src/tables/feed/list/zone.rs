//! Which name a record of a DNS zone is about. Response policy zones (RPZ) list threats that way.

use super::line::{Form, Line};
use crate::tables::feed::extract::Keys;
use crate::tables::feed::indicator::is_host_name;
use crate::tables::feed::range::address;

#[derive(Default)]
pub(super) struct Zone {
    /// The zone's own name, with a dot on either side.
    origin: Option<String>,
    /// Whether the SOA record goes on in the next line.
    is_in_soa: bool,
}

impl Zone {
    /// Gives nothing if the line is no part of a zone.
    pub fn read<'a>(&mut self, entry: &'a str) -> Option<Line<'a>> {
        if self.is_in_soa {
            self.is_in_soa = !entry.contains(')');
            return Some(Line::Other);
        }
        let mut words = entry.split_whitespace();
        let owner = words.next()?;
        if matches!(owner, "$TTL" | "$INCLUDE" | "$ORIGIN") {
            words.next().filter(|_| owner == "$ORIGIN").inspect(|name| self.set_origin(name));
            return Some(Line::Other);
        }
        let is_ttl_or_class = |word: &&str| {
            word.starts_with(|first: char| first.is_ascii_digit()) && !word.contains('.')
                || word.eq_ignore_ascii_case("IN")
        };
        let kind = match owner {
            "NS" | "SOA" => owner,
            _ => words.find(|word| !is_ttl_or_class(word))?,
        };
        let target = words.next()?;
        let is = |name: &str| kind.eq_ignore_ascii_case(name);
        if kind == "SOA" && (target.contains('.') || matches!(target, "@" | "(")) {
            self.set_origin(owner);
            self.is_in_soa = entry.contains('(') && !entry.contains(')');
            return Some(Line::Other);
        }
        if kind == "NS" && (target.contains('.') || target == "@") && words.next().is_none() {
            return Some(Line::Other);
        }
        (is("CNAME") || (is("A") || is("AAAA")) && address(target).is_some()).then_some(())?;

        let origin = self.origin.as_deref();
        let name = origin.and_then(|origin| owner.strip_suffix(origin)).unwrap_or(owner);
        let name = name.strip_suffix(".rpz-nsdname").unwrap_or(name);
        let key = match network(name) {
            Some(network) => network.into(),
            None if name.contains('.') && is_host_name(name.trim_start_matches("*.")) => {
                name.into()
            }
            None => return Some(Line::Other),
        };
        let keys = Keys::from_iter([key]);
        let target = target.trim_end_matches('.');
        // The first version of RPZ lets a name pass by pointing it at itself.
        Some(if target.eq_ignore_ascii_case("rpz-passthru") || target == name {
            Line::Allows { keys, has_subdomains: name.starts_with("*.") }
        } else {
            Line::Lists { keys, comment: "", form: Form::Rule }
        })
    }

    fn set_origin(&mut self, name: &str) {
        if name.len() > 1 && name.ends_with('.') {
            self.origin = Some(format!(".{name}"));
        }
    }
}

/// Reads `24.0.2.0.192.rpz-ip` or `48.zz.1.db8.2001.rpz-ip`.
fn network(name: &str) -> Option<String> {
    let triggers = [".rpz-ip", ".rpz-nsip", ".rpz-client-ip"];
    let name = triggers.iter().find_map(|trigger| name.strip_suffix(trigger))?;
    let (prefix, reversed) = name.split_once('.')?;
    let parts: Vec<_> = reversed.rsplit('.').collect();
    let start = if parts.len() == 4 && !parts.contains(&"zz") {
        parts.join(".")
    } else {
        parts.join(":").replace(":zz", "zz").replace("zz:", "zz").replace("zz", "::")
    };
    Some(format!("{start}/{prefix}"))
}
