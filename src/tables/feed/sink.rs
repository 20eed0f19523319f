//! Where the reader of each format puts its rows.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt::Display;
use std::path::Path;
use std::rc::Rc;

use super::extract::{self, Keys, mentions_indicator, split_cell};
use super::indicator::{
    clean_key, is_broken_address, is_host_name, is_indicator, is_placeholder, is_url,
    is_url_pattern, needs_no_extraction,
};
use super::labels::{Marking, composite_parts, is_free_text, marking};
use super::range::networks;
use super::{FeedOptions, FeedReport, Stop, feed_name};
use crate::tables::{Entry, Fields, Result, TableError};
use crate::value::Value;

const MAX_ROW_BYTES: usize = 4 << 20;
const MAX_WARNINGS: usize = 20;

/// A row with more keys is passed on in several entries.
const MAX_ENTRY_KEYS: usize = 20_000;

/// Each attribute of a MISP event repeats the event's text, which could fill a disk from a small
/// file.
const MAX_GROWTH: usize = 200;

/// Cleans keys, passes good rows on and counts the rest.
pub(super) struct Sink<'a> {
    pub options: &'a FeedOptions,
    pub report: FeedReport,
    /// Whether the keys are indicators, so that `10.0.0.256` is a mistake and not a version.
    pub expects_indicators: bool,
    /// Whether it is a part of a MISP feed, and so may well have nothing to load.
    pub is_misp: bool,
    /// Whether `--all` would have given more rows.
    pub has_unmarked_attributes: bool,
    path: &'a Path,
    feed: Rc<str>,
    bytes_read: Rc<Cell<usize>>,
    bytes_of_rows: usize,
    take: &'a mut dyn FnMut(Entry<'_>) -> Result<()>,
}

impl<'a> Sink<'a> {
    pub fn new(
        path: &'a Path,
        options: &'a FeedOptions,
        bytes_read: Rc<Cell<usize>>,
        take: &'a mut dyn FnMut(Entry<'_>) -> Result<()>,
    ) -> Self {
        Self {
            options,
            report: FeedReport::default(),
            expects_indicators: false,
            is_misp: false,
            has_unmarked_attributes: false,
            path,
            feed: feed_name(path).into(),
            bytes_read,
            bytes_of_rows: 0,
            take,
        }
    }

    /// Files a row under the keys that these cells hold.
    pub fn row(
        &mut self,
        line: usize,
        cells: &[impl AsRef<str>],
        fields: &Fields<'_>,
    ) -> Result<(), Stop> {
        match marking(fields) {
            Marking::Harmless => return self.allow(cells, true),
            Marking::Context if !self.options.all => {
                self.report.left_out += 1;
                self.has_unmarked_attributes = true;
                return Ok(());
            }
            Marking::Context | Marking::Threat => {}
        }
        let bytes: usize = fields.iter().map(|(name, value)| name.len() + value.weight()).sum();
        if bytes > MAX_ROW_BYTES {
            self.skip_as_too_large(line);
            return Ok(());
        }
        let mut keys = Keys::new();
        for cell in cells {
            self.add_keys_of_cell(line, cell.as_ref(), fields, &mut keys);
            if keys.len() >= MAX_ENTRY_KEYS {
                self.pass(&std::mem::take(&mut keys), fields, bytes)?;
            }
        }
        self.pass(&keys, fields, bytes)
    }

    /// An entry of a list, which has no columns to make a row of.
    pub fn entry(
        &mut self,
        line: usize,
        cells: &[impl AsRef<str>],
        comment: &str,
    ) -> Result<(), Stop> {
        let feed = self.feed.clone();
        let fields = [("feed", Value::Text(&feed)), ("comment", Value::Text(comment))];
        self.row(line, cells, if comment.is_empty() { &fields[..1] } else { &fields })
    }

    /// Makes an exception of these keys, which the feed's other rows then do not match.
    pub fn allow(&mut self, cells: &[impl AsRef<str>], has_subdomains: bool) -> Result<(), Stop> {
        self.report.left_out += 1;
        let mut keys = Keys::new();
        for key in cells.iter().map(|cell| clean_key(cell.as_ref())) {
            match networks(&key) {
                Some(networks) => keys.extend(networks.map(|it| it.to_string().into())),
                None if has_subdomains && is_host_name(&key) => {
                    keys.push(format!("*.{key}").into())
                }
                None => keys.push(key),
            }
        }
        let mut entries = keys.chunks(MAX_ENTRY_KEYS).map(|keys| Entry { keys, row: None });
        entries.try_for_each(&mut *self.take).map_err(Stop::Consumer)
    }

    #[inline]
    fn add_keys_of_cell<'c>(
        &mut self,
        line: usize,
        cell: &'c str,
        fields: &Fields<'_>,
        keys: &mut Keys<'c>,
    ) {
        if needs_no_extraction(cell) {
            return self.add_key(line, clean_key(cell), keys);
        }
        let parts = composite_parts(cell, fields).or_else(|| {
            let may_hold_more = self.expects_indicators && !is_free_text(fields);
            may_hold_more.then(|| indicators_in(cell.trim()))?
        });
        match parts {
            None => self.add_key(line, clean_key(cell), keys),
            Some(parts) if parts.is_empty() => self.skip_as_unmatchable(line, cell),
            Some(parts) => {
                for part in parts {
                    self.add_key(line, clean_key(&part).into_owned().into(), keys);
                }
            }
        }
    }

    #[inline]
    fn add_key<'c>(&mut self, line: usize, key: Cow<'c, str>, keys: &mut Keys<'c>) {
        if key.is_empty() {
            self.skip(line, "its key is empty");
        } else if key.len() > MAX_ROW_BYTES {
            self.skip_as_too_large(line);
        } else if let Some(networks) = networks(&key) {
            keys.extend(networks.map(|network| network.to_string().into()));
        } else if (self.expects_indicators || self.is_misp) && is_placeholder(&key) {
            self.report.left_out += 1;
        } else if self.expects_indicators && is_broken_address(&key) {
            self.skip(line, format_args!("{} is not a valid address", Value::Text(&key).brief()));
        } else if self.expects_indicators && is_url_pattern(&key) {
            self.skip_as_unmatchable(line, &key);
        } else {
            keys.push(key);
        }
    }

    #[inline]
    fn pass(&mut self, keys: &[Cow<'_, str>], row: &Fields<'_>, bytes: usize) -> Result<(), Stop> {
        if keys.is_empty() {
            return Ok(());
        }
        self.bytes_of_rows += bytes;
        if self.bytes_of_rows / MAX_GROWTH > self.bytes_read.get().max(1 << 20) {
            return Err(Stop::Invalid(format!(
                "its entries unfold to over {MAX_GROWTH} times its size"
            )));
        }
        self.report.rows += keys.len();
        (self.take)(Entry { keys, row: Some(row) }).map_err(Stop::Consumer)
    }

    fn skip_as_too_large(&mut self, line: usize) {
        self.skip(line, format_args!("it is over the limit of {} MiB", MAX_ROW_BYTES >> 20));
    }

    pub fn skip_as_unmatchable(&mut self, line: usize, text: &str) {
        let text = Value::Text(text).brief();
        self.skip(line, format_args!("{text} is no plain address, host, URL or hash"));
    }

    #[cold]
    pub fn skip(&mut self, line: usize, reason: impl Display) {
        self.report.skipped += 1;
        if self.report.skipped <= MAX_WARNINGS {
            self.warn(line, format_args!("skipped a row: {reason}"));
        }
    }

    pub fn warn(&mut self, line: usize, message: impl Display) {
        self.report.warnings.push(format!("{}:{line}: {message}", self.path.display()));
    }

    pub fn finish(self) -> Result<FeedReport> {
        let mut report = self.report;
        let path = self.path.display();
        if report.skipped > MAX_WARNINGS {
            report.warnings.push(format!("{path}: skipped {} rows in all", report.skipped));
        }
        if report.rows > 0 {
            return Ok(report);
        }
        let why = match report.warnings.first() {
            Some(first) => {
                return Err(TableError::Refused(format!("{path} has no usable row: {first}")));
            }
            None if self.has_unmarked_attributes => {
                "no attribute is marked to_ids; `--all` loads them anyway"
            }
            None if self.is_misp => "it has no attributes to match",
            None if report.left_out > 0 => {
                "its entries are allowed, revoked, expired or not plain values"
            }
            None => return Err(TableError::Empty(self.path.to_owned())),
        };
        Err(TableError::NothingToMatch(format!("{path} has no usable row: {why}")))
    }
}

/// Gives nothing if the cell is a key as it stands, and no keys if it would never match as one.
fn indicators_in(cell: &str) -> Option<Keys<'_>> {
    // A URL may hold a space, so only another URL ends it, or a comma before other indicators.
    let urls = cell.split_whitespace().take_while(|word| is_url(word)).count();
    let ends_in_comma = cell.split_once(' ').is_some_and(|(first, _)| first.ends_with([',', ';']));
    let is_one = urls > 0 || is_indicator(cell);
    if is_one && urls < 2 && !ends_in_comma || is_broken_address(cell) {
        return None;
    }
    let leading = || extract::find(cell, false).filter(|found| !is_one && found.before.is_empty());
    split_cell(cell)
        .or_else(|| leading().map(|found| found.keys))
        .or_else(|| (!is_one && mentions_indicator(cell)).then(Keys::new))
}
