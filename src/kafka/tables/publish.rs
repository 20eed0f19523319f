//! Changing the tables of all workers.

use std::fs::File;
use std::io::{self, Read};

use jiff::Timestamp;
use siphasher::sip::SipHasher13;

use super::catalogue::{Catalogue, Marker, Part, Status, Subject, encode, piece_key};
use super::rows::Spool;
use super::{CATALOGUE, Mirror, ROWS, create_topic};
use crate::diagnostic::Diagnostic;
use crate::kafka::Cluster;
use crate::kafka::connection::Connection;
use crate::kafka::failure::{Failure, Result};
use crate::kafka::replay::Replay;
use crate::kafka::topics::TopicAdmin;
use crate::kafka::writer::{Record, Writer};
use crate::pipeline::Notice;
use crate::tables::{Entry, Fields, Load, LoadReport, Store, TableError, ignored_key, is_same_key};

const PIECE_BYTES: u64 = 512 << 10;

/// How long sending a load may take, in milliseconds, unless the user says otherwise. For so long
/// one that is killed holds up the next.
const TRANSACTION_TIMEOUT: &str = "90000";

/// The tables that every worker on a cluster mirrors. Its methods are like those of a [`Store`].
pub struct SharedTables {
    connection: Connection,
    topic: String,
    /// Each load goes here first, so that only what a store accepts is published.
    rehearsal: Store,
    _folder: tempfile::TempDir,
}

impl SharedTables {
    /// Connects, and creates the tables' topic if need be.
    pub fn open(
        cluster: &Cluster,
        notify: impl Fn(Notice) + Send + Sync + 'static,
    ) -> Result<Self, TableError> {
        let mut cluster = cluster.clone();
        let timeout = cluster.properties.entry("transaction.timeout.ms".to_owned());
        timeout.or_insert_with(|| TRANSACTION_TIMEOUT.to_owned());
        let connection = Connection::new(&cluster, || false, notify);
        let folder = tempfile::tempdir().map_err(no_room)?;
        let rehearsal = Store::new(folder.path());
        let tables = Self { connection, topic: cluster.tables_topic, rehearsal, _folder: folder };
        tables
            .attempt(|| create_topic(&mut TopicAdmin::new(&tables.connection)?, &tables.topic))?;
        Ok(tables)
    }

    /// The topic that holds them.
    pub fn topic(&self) -> &str {
        &self.topic
    }

    /// Mirrors all tables into a store that lasts as long as this does.
    pub fn download(&self) -> Result<&Store, TableError> {
        let (topic, store) = (&self.topic, &self.rehearsal);
        self.attempt(|| Mirror::new(&self.connection, topic, topic, store)?.catch_up())
            .map(|()| store)
    }

    /// Tells whether a table has this feed, expired or not.
    pub fn has_feed(&self, table: &str, feed: &str) -> Result<bool, TableError> {
        let subject = Subject { table: table.to_owned(), part: Part::Feed(feed.to_owned()) };
        Ok(*self.attempt(|| self.catalogue(&self.replay()?))?.status(&subject) != Status::Removed)
    }

    /// Starts to replace one feed of a table. Nothing is sent until [`SharedLoad::commit`].
    pub fn begin(&self, table: &str, feed: &str) -> Result<SharedLoad<'_>, TableError> {
        Ok(SharedLoad {
            tables: self,
            rehearsal: self.rehearsal.begin(table, feed)?,
            subject: Subject { table: table.to_owned(), part: Part::Feed(feed.to_owned()) },
            sources: Vec::new(),
            spool: Spool::new().map_err(no_room)?,
        })
    }

    /// Retires a key from all of a table's feeds, now and in later loads, or brings it back.
    /// Tells whether that changed anything.
    pub fn set_ignored(&self, table: &str, key: &str, ignored: bool) -> Result<bool, TableError> {
        let key = ignored_key(key)?;
        // A URL may be ignored in another of its spellings.
        let mut subjects = self.parts_of(table)?;
        subjects
            .retain(|it| matches!(&it.part, Part::IgnoredKey(other) if is_same_key(other, &key)));
        if subjects.is_empty() {
            subjects.push(Subject { table: table.to_owned(), part: Part::IgnoredKey(key) });
        }
        let status = if ignored { Status::Ignored } else { Status::Removed };
        subjects.iter().try_fold(false, |changed, subject| {
            Ok(changed | (self.replace(subject, |_, _| Ok(status.clone()))? != status))
        })
    }

    /// Removes one feed, or else the table with all its feeds and ignored keys.
    pub fn remove(&self, table: &str, feed: Option<&str>) -> Result<(), TableError> {
        let mut parts = self.parts_of(table)?;
        if let Some(feed) = feed {
            parts.retain(|subject| subject.part == Part::Feed(feed.to_owned()));
            if parts.is_empty() {
                return Err(TableError::Refused(format!(
                    "the table `{table}` has no feed `{feed}`"
                )));
            }
        }
        // The feeds go first, or an ignored key would match for a moment.
        parts.sort();
        parts.iter().try_for_each(|part| self.replace(part, |_, _| Ok(Status::Removed)).map(drop))
    }

    /// Puts a feed's current load into the store of rehearsals, to be compared with the next one.
    /// If it cannot be read, that must not stop the load that repairs it.
    fn fetch(&self, feed: &Subject) -> Result<(), TableError> {
        let topic = &self.topic;
        self.attempt(|| {
            match Mirror::new(&self.connection, topic, topic, &self.rehearsal)?.fetch(feed) {
                Err(Failure::Permanent(problem)) => {
                    let problem =
                        format_args!("not compared with its last load: {}", problem.message);
                    self.connection.log.notify(Notice::Problem(Diagnostic::warning(problem)));
                    Ok(())
                }
                outcome => outcome,
            }
        })
    }

    fn parts_of(&self, table: &str) -> Result<Vec<Subject>, TableError> {
        let parts = self.attempt(|| self.catalogue(&self.replay()?))?.parts_of(table);
        if parts.is_empty() {
            let topic = &self.topic;
            return Err(TableError::Refused(format!("the topic `{topic}` has no table `{table}`")));
        }
        Ok(parts)
    }

    /// Gives a subject the status that `write` gives, in one transaction, and tells the one it had.
    fn replace(
        &self,
        subject: &Subject,
        write: impl FnOnce(&Writer, &Replay<'_>) -> Result<Status>,
    ) -> Result<Status, TableError> {
        self.attempt(|| {
            // Of two who change one subject, the later fences the earlier.
            let key = encode(subject);
            let id = format!("{}.{:016x}", self.topic, SipHasher13::new().hash(&key));
            let writer = Writer::new(&self.connection, &id, usize::MAX)?;
            let replay = self.replay()?;
            let former = self.catalogue(&replay)?.status(subject).clone();
            let status = write(&writer, &replay)?.encode();
            writer.send(self.record(CATALOGUE, &key).payload(&status))?;
            if let Status::Loaded(Marker { load, pieces, .. }) = former {
                (0..pieces)
                    .try_for_each(|it| writer.send(self.record(ROWS, &piece_key(load, it))))?;
            }
            writer.commit().map(|()| former)
        })
    }

    /// Sends a file in pieces, and tells how many there are.
    fn send_pieces(&self, writer: &Writer, load: u64, file: &File) -> Result<u32> {
        let mut piece = Vec::new();
        let mut pieces = 0;
        while file.take(PIECE_BYTES).read_to_end(&mut piece).map_err(no_room)? > 0 {
            writer.send(self.record(ROWS, &piece_key(load, pieces)).payload(&piece))?;
            piece.clear();
            pieces += 1;
        }
        writer.drain();
        Ok(pieces)
    }

    fn record<'a>(&'a self, partition: i32, key: &'a [u8]) -> Record<'a> {
        Record::to(&self.topic).partition(partition).key(key)
    }

    fn replay(&self) -> Result<Replay<'_>> {
        Replay::new(&self.connection, &self.topic, &self.topic)
    }

    fn catalogue(&self, replay: &Replay<'_>) -> Result<Catalogue> {
        Catalogue::read(replay, replay.extent(CATALOGUE)?, &self.connection.log)
    }

    /// Unlike a worker, a command does not wait for ever.
    fn attempt<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T, TableError> {
        work().map_err(|failure| {
            let cause = match failure {
                Failure::Permanent(problem) => problem.message,
                Failure::Transient(reason) => self.connection.log.redact(reason),
                Failure::Stopped => unreachable!("nothing stops this link"),
            };
            TableError::File { path: self.topic.clone().into(), cause: cause.into() }
        })
    }
}

/// A feed on its way to all workers. Dropping it leaves their tables as they were.
pub struct SharedLoad<'a> {
    tables: &'a SharedTables,
    subject: Subject,
    rehearsal: Load<'a>,
    sources: Vec<String>,
    spool: Spool,
}

impl SharedLoad<'_> {
    /// Adds a row, as [`Load::push`] does.
    pub fn push(&mut self, key: &str, fields: &Fields<'_>) -> Result<(), TableError> {
        self.push_entry(Entry { keys: &[key.into()], row: Some(fields) })
    }

    /// Adds an entry, as [`Load::push_entry`] does.
    pub fn push_entry(&mut self, entry: Entry<'_>) -> Result<(), TableError> {
        self.rehearsal.push_entry(entry)?;
        self.spool.push(entry).map_err(no_room)
    }

    /// Notes the feed's files, as [`Load::set_sources`] does.
    pub fn set_sources(&mut self, sources: Vec<String>) {
        self.sources.clone_from(&sources);
        self.rehearsal.set_sources(sources);
    }

    /// Publishes the rows, as [`Load::commit`] stores them.
    pub fn commit(
        self,
        loaded: Timestamp,
        expires: Option<Timestamp>,
    ) -> Result<usize, TableError> {
        self.publish_after(loaded, expires, |rehearsal| rehearsal.commit(loaded, expires))
    }

    /// Publishes the rows, as [`Load::commit_guarded`] stores them.
    pub fn commit_guarded(
        self,
        loaded: Timestamp,
        expires: Option<Timestamp>,
        force: bool,
    ) -> Result<LoadReport, TableError> {
        self.tables.fetch(&self.subject)?;
        self.publish_after(loaded, expires, |it| it.commit_guarded(loaded, expires, force))
    }

    fn publish_after<T>(
        self,
        loaded: Timestamp,
        expires: Option<Timestamp>,
        rehearse: impl FnOnce(Load<'_>) -> Result<T, TableError>,
    ) -> Result<T, TableError> {
        let outcome = rehearse(self.rehearsal)?;
        let file = self.spool.finish().map_err(no_room)?;
        let load = fastrand::u64(..);
        self.tables.replace(&self.subject, |writer, replay| {
            let start = replay.extent(ROWS)?.end;
            let pieces = self.tables.send_pieces(writer, load, &file)?;
            Ok(Status::Loaded(Marker {
                load,
                pieces,
                offsets: start..replay.extent(ROWS)?.end,
                loaded: loaded.as_millisecond(),
                expires: expires.map(|time| time.as_millisecond()),
                sources: self.sources,
            }))
        })?;
        Ok(outcome)
    }
}

fn no_room(cause: io::Error) -> TableError {
    TableError::File { path: std::env::temp_dir(), cause: cause.into() }
}
