//! Functions that read and write JSON text.

use crate::eval::builtins;
use crate::value::{Arena, Error, Result, Value};

builtins!(
    /// Reads JSON text of any shape. Blank text is null; other invalid text is an error.
    #[example("TO_JSON_OBJECT('[1, 2.5, null]')", "[1, 2.5, null]")]
    #[refused("TO_JSON_OBJECT('1 2')", "invalid JSON")]
    #[effect(Pure)]
    fn TO_JSON_OBJECT<'a>(text: &'a str, arena: &'a Arena) -> Result<Value<'a>> {
        if text.trim_ascii_start().is_empty() {
            return Ok(Value::Null);
        }
        Value::from_json(text, arena)
    }

    /// Like `TO_JSON_OBJECT`, for text that must hold an object.
    #[example(r#"TO_JSON_MAP('{"user": "ana"}')"#, r#"{"user": "ana"}"#)]
    #[refused("TO_JSON_MAP('[1]')", "expected a JSON object")]
    #[effect(Pure)]
    fn TO_JSON_MAP<'a>(text: &'a str, arena: &'a Arena) -> Result<Value<'a>> {
        match TO_JSON_OBJECT(text, arena)? {
            map @ (Value::Map(_) | Value::Null) => Ok(map),
            other => Err(Error::expected("a JSON object", other)),
        }
    }

    /// Like `TO_JSON_OBJECT`, for text that must hold an array.
    #[example("TO_JSON_LIST('[22, 80]')", "[22, 80]")]
    #[refused("TO_JSON_LIST('22')", "expected a JSON array")]
    #[effect(Pure)]
    fn TO_JSON_LIST<'a>(text: &'a str, arena: &'a Arena) -> Result<Value<'a>> {
        match TO_JSON_OBJECT(text, arena)? {
            list @ (Value::List(_) | Value::Null) => Ok(list),
            other => Err(Error::expected("a JSON array", other)),
        }
    }

    /// The value as JSON text, in which NaN and the infinities are written as null. Null stays null.
    #[example("TO_JSON({'ports': [22, NaN]})", r#""{\"ports\":[22,null]}""#)]
    #[effect(Pure)]
    fn TO_JSON<'a>(value: Value<'a>) -> Result<Option<String>> {
        if value.is_null() {
            return Ok(None);
        }
        let mut json = Vec::with_capacity(2 * value.weight() + 16);
        value.write_json(&mut json)?;
        String::from_utf8(json).map(Some).map_err(Error::new)
    }
);
