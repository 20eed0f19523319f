//! Making an alert fit its topic, so that padding an event cannot get rid of its verdict.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use crate::event::is_verdict;
use crate::value::write_string;

/// Once anything is cut, a value that is still too long at this depth becomes null.
const MAX_DEPTH: usize = 8;

/// These are always kept, and must fit the smallest topic.
const ESSENTIAL: [&str; 4] = ["source.type", "is_alert", "threat.triage.score", "threat.triage.id"];

/// How much of each kind of thing is kept.
#[derive(Clone, Copy)]
struct Limits {
    reason_bytes: usize,
    text_bytes: usize,
    items: usize,
    /// For all the members of the event itself, and for all those of its verdict.
    event_bytes: usize,
    verdict_bytes: usize,
}

/// Cuts a result down to `room` bytes, and notes in it where the whole event lies. Reasons go first,
/// then long texts and lists, and then whole fields.
pub(super) fn shorten(result: &[u8], room: usize, origin: &str) -> Vec<u8> {
    const ALL: usize = usize::MAX;
    let reasons = Limits {
        reason_bytes: 1024,
        text_bytes: ALL,
        items: ALL,
        event_bytes: ALL,
        verdict_bytes: ALL,
    };
    let long = Limits { text_bytes: 1024, items: 256, ..reasons };
    let short = Limits { reason_bytes: 128, text_bytes: 128, items: 32, ..reasons };
    let some = Limits { event_bytes: room / 3, verdict_bytes: room / 3, ..short };
    let least = Limits { text_bytes: 32, items: 0, event_bytes: 0, verdict_bytes: 0, ..short };

    let result = String::from_utf8_lossy(result);
    let mut out = Vec::new();
    for limits in [reasons, long, short, some, least] {
        out.clear();
        Shortener { limits, out: &mut out }.object(&result, "", 0);
        out.pop();
        out.extend((out.len() > 1).then_some(b','));
        out.extend(br#""sidereal.shortened_from":"#);
        write_string(&mut out, origin);
        out.push(b'}');
        if out.len() <= room {
            break;
        }
    }
    out
}

struct Shortener<'o> {
    limits: Limits,
    out: &'o mut Vec<u8>,
}

impl Shortener<'_> {
    /// Numbers stay as they were written, since only the way to what is cut is parsed.
    fn value(&mut self, json: &str, path: &str, depth: usize) {
        let Limits { reason_bytes, text_bytes, .. } = self.limits;
        let holds_reasons = is_verdict(path);
        let most =
            if holds_reasons && path.ends_with(".reason") { reason_bytes } else { text_bytes };
        match json.as_bytes()[0] {
            b'{' if depth < MAX_DEPTH => self.object(json, path, depth),
            b'[' if depth < MAX_DEPTH && (holds_reasons || json.len() > most) => {
                self.list(json, path, depth);
            }
            _ if json.len() <= most => self.out.extend(json.bytes()),
            b'"' => {
                let text: String = serde_json::from_str(json).unwrap_or_default();
                let kept = &text[..text.floor_char_boundary(most)];
                let mark = if kept.len() < text.len() { "..." } else { "" };
                write_string(self.out, &format!("{kept}{mark}"));
            }
            _ => self.out.extend(b"null"),
        }
    }

    fn list(&mut self, json: &str, path: &str, depth: usize) {
        let items: Vec<&RawValue> = serde_json::from_str(json).unwrap_or_default();
        self.out.push(b'[');
        for item in items.into_iter().take(self.limits.items) {
            self.value(item.get(), path, depth + 1);
            self.out.push(b',');
        }
        self.close(b']');
    }

    fn object(&mut self, json: &str, outer: &str, depth: usize) {
        let members: BTreeMap<String, &RawValue> = serde_json::from_str(json).unwrap_or_default();
        // In the order of the text.
        let mut members = Vec::from_iter(members);
        members.sort_by_key(|(_, value)| value.get().as_ptr());
        self.out.push(b'{');
        for (key, value) in members {
            let path = if depth == 0 { key.clone() } else { format!("{outer}.{key}") };
            let start = self.out.len();
            let before = self.limits;
            write_string(self.out, &key);
            self.out.push(b':');
            self.value(value.get(), &path, depth + 1);
            self.out.push(b',');
            if !leads_to_essential(&path) {
                self.limits = before;
                let Limits { event_bytes, verdict_bytes, .. } = &mut self.limits;
                let left = if is_verdict(&path) { verdict_bytes } else { event_bytes };
                match left.checked_sub(self.out.len() - start) {
                    Some(rest) => *left = rest,
                    None => self.out.truncate(start),
                }
            }
        }
        self.close(b'}');
    }

    fn close(&mut self, bracket: u8) {
        self.out.pop_if(|last| *last == b',');
        self.out.push(bracket);
    }
}

fn leads_to_essential(path: &str) -> bool {
    let mut rests = ESSENTIAL.iter().filter_map(|essential| essential.strip_prefix(path));
    rests.any(|rest| rest.is_empty() || rest.starts_with('.'))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn shortened(result: &Value, room: usize) -> Value {
        let out = shorten(result.to_string().as_bytes(), room, "in:0:7");
        assert!(out.len() <= room, "{} bytes in {room}", out.len());
        serde_json::from_slice(&out).unwrap()
    }

    #[test]
    fn a_reason_is_cut_before_the_event_is() {
        let long = "é".repeat(3000);
        let result = json!({"id": u64::MAX, "uri": long, "threat.triage.rules.0.reason": long});
        let expected = json!({
            "id": u64::MAX, "uri": long, "threat.triage.rules.0.reason": "é".repeat(512) + "...",
            "sidereal.shortened_from": "in:0:7",
        });
        assert_eq!(shortened(&result, 8000), expected);
    }

    #[test]
    fn no_padding_costs_the_verdict() {
        let many = Value::from_iter((0..5000).map(|n| (format!("k{n}"), json!(n))));
        let deep = (0..100).fold(json!("x".repeat(9000)), |inner, _| json!([inner]));
        let long_key = json!({"k".repeat(9000): 1});
        for pad in [json!("\u{1}".repeat(9000)), json!(vec![1; 9000]), many, deep, long_key] {
            let rules = json!([{"name": "Rule", "reason": pad.to_string()}]);
            let result = json!({
                "ip": "192.0.2.1", "pad": pad, "source": pad, "is_alert": true,
                "threat": {"pad": pad, "triage": {"score": 90, "rules": rules}},
            });
            let alert = shortened(&result, 1600);
            assert_eq!(alert["is_alert"], true);
            assert_eq!(alert["threat"]["triage"]["score"], 90);
            assert_eq!(alert["threat"]["triage"]["rules"][0]["name"], "Rule", "{alert}");
            assert_eq!(alert["ip"], "192.0.2.1");
        }
    }
}
