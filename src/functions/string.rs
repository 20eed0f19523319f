//! Functions on text.

use crate::eval::{Omittable, Prepare, Prepared, builtins};
use crate::value::{Arena, Error, Result, Value};

builtins!(
    /// The value's text in small letters.
    #[example("TO_LOWER('Mail.Example.ORG')", r#""mail.example.org""#)]
    #[effect(Pure)]
    fn TO_LOWER<'a>(text: &'a str, arena: &'a Arena) -> Result<&'a str> {
        if !text.is_ascii() {
            return arena.text(&text.to_lowercase());
        }
        let lower = arena.text_mut(text)?;
        lower.make_ascii_lowercase();
        Ok(lower)
    }

    /// Tells whether `text` starts with `prefix`, or with any of a list of them.
    #[example("STARTS_WITH('svc_backup', ['adm_', 'svc_'])", "true")]
    #[refused("STARTS_WITH([1], 'a')", "expected text")]
    #[effect(Pure)]
    #[indexed_by(prefix)]
    fn STARTS_WITH<'a>(text: &'a str, prefix: Prepared<'a, Affixes>) -> bool {
        prefix.0.0.iter().any(|prefix| text.starts_with(prefix))
    }

    /// The characters from position `from` up to but not including `to`, counted from 0.
    #[example("SUBSTRING('svc_backup', 4)", r#""backup""#)]
    #[effect(Pure)]
    fn SUBSTRING<'a>(text: &'a str, from: i64, to: Omittable<i64>) -> String {
        text.chars().take(to.0.unwrap_or(i64::MAX) as usize).skip(from as usize).collect()
    }
);

/// One text, or a list of them.
struct Affixes(Vec<String>);

impl Prepare for Affixes {
    const CACHED: bool = false;

    fn prepare(arguments: &[Value<'_>]) -> Result<Self> {
        let items = arguments[0].items().unwrap_or(arguments).iter().filter(|item| !item.is_null());
        let text = |item: &Value<'_>| {
            item.scalar_text().map(String::from).ok_or_else(|| Error::expected("text", *item))
        };
        items.map(text).collect::<Result<_>>().map(Self)
    }

    fn literals(&self) -> Option<Vec<String>> {
        Some(self.0.clone())
    }
}
