//! Feeds, matching and the store, through the real binary.

#[path = "../common/mod.rs"]
mod common;
mod feeds;
mod guards;
mod json_feeds;
mod lists;
mod matching;
mod properties;
mod reload;
mod store;

use common::{Done, Scratch};
use serde_json::Value;
use sidereal::tables::{FeedOptions, read_feed};

impl Scratch {
    /// Writes a file and loads it into the table `t`.
    fn load(&self, file: &str, contents: impl AsRef<[u8]>, options: &[&str]) -> Done {
        self.write(file, contents);
        self.run(&[&["table", "load", "t", file], options].concat())
    }

    #[track_caller]
    fn eval(&self, expression: &str) -> Value {
        self.run(&["eval", expression]).succeeds().events().remove(0)
    }

    /// Which of the values `t` has an indicator for.
    #[track_caller]
    fn hits(&self, values: &[&str]) -> Vec<bool> {
        let event = serde_json::json!({"values": values}).to_string();
        let expression = "MAP(values, x -> INDICATOR('t', x) != null)";
        let found =
            self.run(&["eval", expression, "--event", &event]).succeeds().events().remove(0);
        serde_json::from_value(found).unwrap()
    }

    /// The indicator of `t` that covers a value.
    #[track_caller]
    fn indicator(&self, value: &str) -> Value {
        self.eval(&format!("INDICATOR('t', r'{value}')['indicator']"))
    }
}

/// Reads a feed into an object of key to row, and its warnings.
fn read(contents: impl AsRef<[u8]>, key: Option<&str>) -> Result<(Value, Vec<String>), String> {
    let scratch = Scratch::new();
    let mut options = FeedOptions::default();
    options.key = key.map(str::to_owned);
    let mut rows = serde_json::Map::new();
    let report = read_feed(&scratch.write("f", contents), &options, &mut |key, fields| {
        let json = |value: sidereal::Value<'_>| value.to_json().unwrap().parse::<Value>().unwrap();
        rows.insert(
            key.to_owned(),
            fields.iter().map(|(name, value)| (*name, json(*value))).collect(),
        );
        Ok(())
    });
    Ok((rows.into(), report.map_err(|error| error.to_string())?.warnings))
}

/// The rows of a feed that has no bad ones.
#[track_caller]
fn rows(contents: &str, key: Option<&str>) -> Value {
    let (rows, warnings) =
        read(contents, key).unwrap_or_else(|error| panic!("{contents:.500}: {error}"));
    assert_eq!(warnings, [""; 0], "{contents:.500}");
    rows
}

#[track_caller]
fn keys(contents: &str) -> Vec<String> {
    rows(contents, None).as_object().unwrap().keys().cloned().collect()
}

#[track_caller]
fn assert_refused(contents: impl AsRef<[u8]>, key: Option<&str>, message: &str) {
    let error = read(contents, key).unwrap_err();
    assert!(error.contains(message), "no {message:?} in: {error:.300}");
}
