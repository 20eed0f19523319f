//! The modifiers after a field's name.

use super::values::{Charset, Transform};
use super::yaml::within;
use super::{Parsed, invalid};
use crate::syntax::ast::{Comparison, Name};
use crate::value::glob::Anchor;

const NAMES: &str = "all base64 base64offset cased cidr contains day endswith exists expand fieldref \
    gt gte hour i lt lte m minute month neq re s startswith utf16 utf16be utf16le week wide windash year";

/// What the values of an entry are.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Test {
    #[default]
    Text,
    Regex,
    Subnet,
    FieldRef,
    Exists,
    Number(Comparison),
}

/// The key of an entry, such as `CommandLine|contains|all`.
#[derive(Debug, Default)]
pub(super) struct Modifiers {
    /// `None` for keywords.
    pub field: Option<Name>,
    pub test: Test,
    pub anchor: Option<Anchor>,
    pub transforms: Vec<Transform>,
    pub regex_flags: String,
    pub date_part: Option<String>,
    pub all: bool,
    pub cased: bool,
    pub expands: bool,
    pub negated: bool,
}

impl Modifiers {
    pub fn read(key: &Name) -> Parsed<Self> {
        let mut parts = key.text.split('|').map(|part| {
            let start = part.as_ptr() as usize - key.text.as_ptr() as usize;
            (part.trim(), start..start + part.len())
        });
        let field = parts.next().filter(|(name, _)| !name.is_empty());
        let field = field.map(|(name, range)| Name { text: name.into(), span: within(key, range) });
        let mut read = Self { field, ..Self::default() };
        let mut charset = None;
        for (name, range) in parts {
            let refuse =
                |why: &str| invalid(format_args!("`{name}` {why}"), &within(key, range.clone()));
            match read.add(&name.to_ascii_lowercase(), &mut charset) {
                Some(true) => {}
                Some(false) => return Err(refuse("does not fit the modifiers before it")),
                None => {
                    let problem = refuse("is not a modifier").did_you_mean(name, NAMES.split(' '));
                    return Err(problem);
                }
            }
        }
        if charset.is_some() {
            return Err(invalid("UTF-16 needs `base64` or `base64offset` after it", &key.span));
        }
        if read.date_part.is_some() && read.test == Test::Text {
            read.test = Test::Number(Comparison::Equal);
        }
        let takes_anchor = matches!(read.test, Test::Text | Test::Regex | Test::FieldRef);
        let fits = (read.anchor.is_none() || takes_anchor)
            && (read.transforms.is_empty() || read.test == Test::Text)
            && (read.date_part.is_none() || matches!(read.test, Test::Number(_)));
        fits.then_some(read)
            .ok_or_else(|| invalid("these modifiers do not fit together", &key.span))
    }

    /// Tells whether it fits those so far, if it is a modifier.
    fn add(&mut self, name: &str, charset: &mut Option<Charset>) -> Option<bool> {
        let mut test = |test| std::mem::replace(&mut self.test, test) == Test::Text;
        let flag = |flag: &mut bool| !std::mem::replace(flag, true);
        let mut transform = |transform| {
            self.transforms.push(transform);
            true
        };
        Some(match name {
            "contains" => self.anchor.replace(Anchor::Anywhere).is_none(),
            "startswith" => self.anchor.replace(Anchor::Start).is_none(),
            "endswith" => self.anchor.replace(Anchor::End).is_none(),
            "all" => flag(&mut self.all),
            "cased" => flag(&mut self.cased),
            "expand" => flag(&mut self.expands),
            "neq" => flag(&mut self.negated),
            "windash" => transform(Transform::Windash),
            "base64" => transform(Transform::Base64(charset.take().unwrap_or_default())),
            "base64offset" => {
                transform(Transform::Base64Offset(charset.take().unwrap_or_default()))
            }
            "wide" | "utf16le" => charset.replace(Charset::Utf16Le).is_none(),
            "utf16be" => charset.replace(Charset::Utf16Be).is_none(),
            "utf16" => charset.replace(Charset::Utf16).is_none(),
            "re" => test(Test::Regex),
            "i" | "m" | "s" | "ignorecase" | "multiline" | "dotall" => {
                self.regex_flags.push_str(if name == "dotall" { "s" } else { &name[..1] });
                self.test == Test::Regex
            }
            "cidr" => test(Test::Subnet),
            "fieldref" => test(Test::FieldRef),
            "exists" => test(Test::Exists),
            "lt" => test(Test::Number(Comparison::Less)),
            "lte" => test(Test::Number(Comparison::LessOrEqual)),
            "gt" => test(Test::Number(Comparison::Greater)),
            "gte" => test(Test::Number(Comparison::GreaterOrEqual)),
            "minute" | "hour" | "day" | "week" | "month" | "year" => {
                self.date_part.replace(name.to_owned()).is_none()
            }
            _ => return None,
        })
    }
}
