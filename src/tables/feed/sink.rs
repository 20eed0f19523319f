//! Where the reader of each format puts its rows.

use std::cell::Cell;
use std::fmt::Display;
use std::path::Path;
use std::rc::Rc;

use super::indicator::{address_range, clean_key, is_broken_address};
use super::{FeedOptions, FeedReport, Stop, feed_name};
use crate::tables::{Fields, Result, TableError};
use crate::value::Value;

const MAX_ROW_BYTES: usize = 4 << 20;
const MAX_WARNINGS: usize = 20;

/// An entry with many keys stores its row for each, which could fill a disk from a small file.
const MAX_GROWTH: usize = 200;

/// Cleans keys, passes good rows on and counts the rest.
pub(super) struct Sink<'a> {
    pub options: &'a FeedOptions,
    pub report: FeedReport,
    /// Whether the keys are indicators, so that `10.0.0.256` is a mistake and not a version.
    pub expects_indicators: bool,
    /// Whether `--all` would have given more rows.
    pub has_unmarked_attributes: bool,
    path: &'a Path,
    feed: Rc<str>,
    bytes_read: Rc<Cell<usize>>,
    bytes_of_rows: usize,
    take: &'a mut dyn FnMut(&str, &Fields<'_>) -> Result<()>,
}

impl<'a> Sink<'a> {
    pub fn new(
        path: &'a Path,
        options: &'a FeedOptions,
        bytes_read: Rc<Cell<usize>>,
        take: &'a mut dyn FnMut(&str, &Fields<'_>) -> Result<()>,
    ) -> Self {
        Self {
            options,
            report: FeedReport::default(),
            expects_indicators: false,
            has_unmarked_attributes: false,
            path,
            feed: feed_name(path).into(),
            bytes_read,
            bytes_of_rows: 0,
            take,
        }
    }

    pub fn row(&mut self, line: usize, key: &str, fields: &Fields<'_>) -> Result<(), Stop> {
        let key = clean_key(key);
        let bytes: usize = fields.iter().map(|(name, value)| name.len() + value.weight()).sum();
        self.bytes_of_rows += bytes;
        if self.bytes_of_rows / MAX_GROWTH > self.bytes_read.get().max(1 << 20) {
            return Err(Stop::Unfit(format!(
                "its entries unfold to over {MAX_GROWTH} times its size"
            )));
        }
        if key.is_empty() {
            self.skip(line, "its key is empty");
        } else if key.len().max(bytes) > MAX_ROW_BYTES {
            self.skip(line, format_args!("it is over the limit of {} MiB", MAX_ROW_BYTES >> 20));
        } else if let Some(mut networks) = address_range(&key) {
            networks.try_for_each(|network| self.pass(&network.to_string(), fields))?;
        } else if self.expects_indicators && is_broken_address(&key) {
            self.skip(line, format_args!("{} is not a valid address", Value::Text(&key).brief()));
        } else {
            self.pass(&key, fields)?;
        }
        Ok(())
    }

    /// An entry of a list, which has no columns to make a row of.
    pub fn entry(&mut self, line: usize, key: &str, comment: &str) -> Result<(), Stop> {
        let feed = self.feed.clone();
        let fields = [("feed", Value::Text(&feed)), ("comment", Value::Text(comment))];
        self.row(line, key, if comment.is_empty() { &fields[..1] } else { &fields })
    }

    fn pass(&mut self, key: &str, fields: &Fields<'_>) -> Result<(), Stop> {
        self.report.rows += 1;
        (self.take)(key, fields).map_err(Stop::Taker)
    }

    #[cold]
    pub fn skip(&mut self, line: usize, reason: impl Display) {
        self.report.skipped += 1;
        if self.report.skipped <= MAX_WARNINGS {
            let path = self.path.display();
            self.report.warnings.push(format!("{path}:{line}: skipped a row: {reason}"));
        }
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
            _ if self.has_unmarked_attributes => {
                "no attribute is marked to_ids; `--all` loads them anyway"
            }
            Some(first) => first,
            None if report.left_out > 0 => {
                "its indicators are revoked, expired or not plain values"
            }
            None => return Err(TableError::Empty(self.path.to_owned())),
        };
        Err(TableError::Refused(format!("{path} has no usable row: {why}")))
    }
}
