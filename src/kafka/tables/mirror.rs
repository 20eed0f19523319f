//! Making a store agree with the tables' topic. Tables that the topic does not name are left alone.

use std::error::Error;
use std::fs::File;
use std::io::{self, Seek, Write};

use jiff::Timestamp;
use rdkafka::Message;

use super::catalogue::{Catalogue, Marker, Part, Status, Subject, piece_key};
use super::rows::unspool;
use super::{CATALOGUE, ROWS};
use crate::diagnostic::Diagnostic;
use crate::kafka::connection::Connection;
use crate::kafka::failure::{Failure, Result};
use crate::kafka::replay::Replay;
use crate::pipeline::Notice;
use crate::tables::{Store, TableError, TableInfo};

/// How often it looks for new records, and how long it waits after it could not apply them, in ticks.
const LOOK_EVERY: u32 = 5;
const RETRY_AFTER: u32 = 300;

pub(in crate::kafka) struct Mirror<'a> {
    connection: &'a Connection,
    replay: Replay<'a>,
    store: &'a Store,
    /// Where the catalogue ended when the store last agreed with it.
    agreed: Option<i64>,
}

impl<'a> Mirror<'a> {
    pub fn new(
        connection: &'a Connection,
        group: &'a str,
        topic: &'a str,
        store: &'a Store,
    ) -> Result<Self> {
        Ok(Self { connection, replay: Replay::new(connection, group, topic)?, store, agreed: None })
    }

    pub fn catch_up(&mut self) -> Result<()> {
        self.catch_up_on(|_| true)
    }

    /// Mirrors just one feed.
    pub(super) fn fetch(mut self, feed: &Subject) -> Result<()> {
        self.catch_up_on(|subject| subject == feed)
    }

    fn catch_up_on(&mut self, is_wanted: impl Fn(&Subject) -> bool) -> Result<()> {
        loop {
            let extent = self.replay.extent(CATALOGUE)?;
            if self.agreed == Some(extent.end) {
                return Ok(());
            }
            let mut catalogue =
                Catalogue::read(&self.replay, extent.clone(), &self.connection.log)?;
            catalogue.0.retain(|(subject, _)| is_wanted(subject));
            // A key can be ignored only in a table that exists.
            catalogue.0.sort_by_key(|(subject, _)| matches!(subject.part, Part::IgnoredKey(_)));
            let outcome = self.apply(&catalogue);
            // A load's rows may be deleted while it is read, but then the catalogue has moved on.
            if outcome.is_ok() || self.replay.extent(CATALOGUE)?.end == extent.end {
                outcome?;
                self.agreed = Some(extent.end);
            }
        }
    }

    /// Runs until the worker stops. Events go on with the tables at hand if new ones cannot be had.
    pub fn follow(&mut self) -> Result<()> {
        while !self.connection.is_stopping() {
            match self.catch_up() {
                Err(Failure::Permanent(problem)) => {
                    let problem = format_args!("the old tables stay in use: {}", problem.message);
                    self.connection.log.notify(Notice::Problem(Diagnostic::warning(problem)));
                    self.connection.pause(RETRY_AFTER);
                }
                outcome => outcome?,
            }
            self.connection.pause(LOOK_EVERY);
        }
        Ok(())
    }

    /// A feed that cannot be had does not hold up the others.
    fn apply(&self, catalogue: &Catalogue) -> Result<()> {
        let mut held = self.store.list()?;
        let mut outcome = Ok(());
        for (subject, status) in &catalogue.0 {
            let table = held.iter().find(|info| info.name == subject.table);
            match self.settle(subject, status, table) {
                Ok(true) => held = self.store.list()?,
                Ok(false) => {}
                Err(failure @ Failure::Permanent(_)) => outcome = Err(failure),
                Err(failure) => return Err(failure),
            }
        }
        outcome
    }

    /// Tells whether the store had to change.
    fn settle(&self, subject: &Subject, status: &Status, held: Option<&TableInfo>) -> Result<bool> {
        let table = &subject.table;
        let changed = match &subject.part {
            Part::Feed(feed) => {
                let loaded = held.and_then(|info| info.feeds.iter().find(|it| it.name == *feed));
                match (status, loaded.map(|it| it.loaded.as_millisecond())) {
                    (Status::Loaded(marker), loaded) if loaded != Some(marker.loaded) => {
                        return self.load(table, feed, marker).map(|()| true);
                    }
                    (Status::Removed, Some(_)) => self.store.remove(table, Some(feed)),
                    _ => return Ok(false),
                }
            }
            Part::IgnoredKey(key) => {
                let wanted = *status == Status::Ignored;
                if held.is_none_or(|info| info.ignored.contains(key) == wanted) {
                    return Ok(false);
                }
                self.store.set_ignored(table, key, wanted).map(drop)
            }
        };
        match changed {
            // Another worker with the same store has removed it first.
            Ok(()) | Err(TableError::Refused(_)) => Ok(true),
            Err(error) => Err(error.into()),
        }
    }

    fn load(&self, table: &str, feed: &str, marker: &Marker) -> Result<()> {
        let failed = |cause: &dyn Error| {
            let problem = format_args!("cannot mirror the feed `{feed}` of `{table}`: {cause}");
            Failure::from(Diagnostic::error(problem))
        };
        let mut load = self.store.begin(table, feed)?;
        load.set_sources(marker.sources.clone());
        let frame = self.download(marker, |cause| failed(&cause))?;
        unspool(frame, &mut load).map_err(|cause| failed(&*cause))?;
        let time = |millis| Timestamp::from_millisecond(millis).unwrap_or(Timestamp::MAX);
        let rows = load.commit(time(marker.loaded), marker.expires.map(time))?;
        self.connection.log.info(format_args!("{table}: mirrored the feed {feed}, rows: {rows}"));
        Ok(())
    }

    fn download(&self, marker: &Marker, failed: impl Fn(io::Error) -> Failure) -> Result<File> {
        let mut file = tempfile::tempfile_in(self.store.folder()).map_err(&failed)?;
        let mut pieces = 0;
        self.replay.read([(ROWS, marker.offsets.clone())].into(), |record| {
            if let Some(piece) = record.payload()
                && record.key() == Some(&piece_key(marker.load, pieces))
            {
                file.write_all(piece).map_err(&failed)?;
                pieces += 1;
            }
            Ok(())
        })?;
        if pieces != marker.pieces {
            return Err(failed(io::Error::other(
                "its rows are gone from the topic; load it again",
            )));
        }
        file.rewind().map(|()| file).map_err(failed)
    }
}
