//! The second stage: from observations to findings and state.
//!
//! State changes only after the transaction's records are claimed. So a rebalance, which can undo a
//! transaction only before that, never leaves state to be undone.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use pollster::block_on;
use rdkafka::admin::{AdminClient, AdminOptions};
use rdkafka::message::{BorrowedMessage, OwnedMessage};
use rdkafka::{Message, Timestamp, TopicPartitionList};

use super::failure::Result;
use super::log::Log;
use super::member::{Member, Membership, check_each};
use super::records;
use super::replay::{Replay, readable};
use super::results::Envelope;
use super::topics::repartitioned;
use super::worker::StageContext;
use super::writer::{Record, Writer};
use crate::engine::{Engine, Handle, Tracked};
use crate::track::State;

/// The observations of one transaction.
const TRANSACTION_BYTES: usize = 4 << 20;

/// How often the observations that have been counted are deleted, and how long that may take.
const PURGE_EVERY: Duration = Duration::from_secs(60);
const PURGE_TIMEOUT: Duration = Duration::from_secs(5);

/// The state of a tracker that the rules do not have is kept for this long after its last change,
/// since other workers may have other rules, and an edit may be taken back.
const ORPHANS_KEPT: Duration = Duration::from_secs(30 * 24 * 3600);

/// How many keys of such state one restoration of a partition deletes.
const MAX_ORPHANS: usize = 100_000;

/// Runs until the worker stops or something fails.
pub(super) fn serve(context: &StageContext<'_>) -> Result<()> {
    let group = format!("{}.sidereal-trackers", context.worker.group);
    let membership = Membership {
        group: &group,
        topics: std::slice::from_ref(&context.trackers.observations),
        worker: context.id,
        room: context.results.room(),
        // It reads no observations while it restores state.
        max_poll_interval: "3600000",
        heartbeat: context.metrics.trackers_heartbeat(),
    };
    let mut member = Member::join(context.connection, membership)?;
    let engine = context.engine.current();
    let mut stage =
        Stage { context, group: &group, handle: engine.handle(), engine, shards: BTreeMap::new() };
    let mut purged = member.committed();
    let mut purged_at = Instant::now();
    loop {
        let is_last = context.connection.is_stopping();
        if (is_last || purged_at.elapsed() >= PURGE_EVERY) && member.committed() != purged {
            purged = member.committed();
            purged_at = Instant::now();
            stage.purge(&purged)?;
        }
        if is_last {
            return Ok(());
        }
        stage.transact(&mut member)?;
    }
}

struct Stage<'s> {
    context: &'s StageContext<'s>,
    group: &'s str,
    engine: Arc<Engine>,
    handle: Handle,
    /// By partition. Each is restored when its first observation comes.
    shards: BTreeMap<i32, Shard>,
}

struct Shard {
    state: State,
    /// Keys to delete with the next transaction.
    orphans: HashSet<Vec<u8>>,
}

impl Stage<'_> {
    fn transact(&mut self, member: &mut Member) -> Result<()> {
        for partition in member.rebalance()? {
            self.shards.remove(&partition);
        }
        let states = || self.shards.values().map(|shard| &shard.state);
        self.context
            .metrics
            .hold(states().map(State::keys).sum(), states().map(State::bytes).sum());

        let mut taken = Vec::new();
        member.open().0.fill(&mut taken, TRANSACTION_BYTES)?;
        let packets: Vec<_> = taken.into_iter().map(|record| record.detach()).collect();
        self.follow_rules();
        self.restore(packets.iter().map(Message::partition))?;
        if member.claim()? {
            let mut rejected = 0;
            for packet in &packets {
                rejected += self.observe(packet, member.writer())?;
            }
            self.save(member.writer())?;
            member.commit()?;
            self.context.metrics.count(self.handle.take_counters(), rejected);
        }
        Ok(())
    }

    fn follow_rules(&mut self) {
        let current = self.context.engine.current();
        if Arc::ptr_eq(&current, &self.engine) {
            return;
        }
        // A tracker that is new here may have state from a worker that got the rules earlier.
        let ids = |engine: &Engine| engine.plans().iter().map(|it| it.id).collect::<HashSet<_>>();
        if ids(&current) != ids(&self.engine) {
            self.shards.clear();
        }
        self.handle = current.handle();
        self.engine = current;
    }

    /// Reads the state of those of these partitions that it does not hold.
    fn restore(&mut self, partitions: impl Iterator<Item = i32>) -> Result<()> {
        let StageContext { connection, trackers, worker, metrics, .. } = self.context;
        let missing: HashSet<_> = partitions.filter(|it| !self.shards.contains_key(it)).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let replay = Replay::new(connection, self.group, &trackers.state)?;
        let started = Instant::now();
        let mut ranges = BTreeMap::new();
        for &partition in &missing {
            if partition as usize >= trackers.partitions {
                let now = partition as usize + 1;
                return Err(repartitioned(&trackers.observations, trackers.partitions, now).into());
            }
            // The share is fixed, so that no key has to leave because another worker has died.
            let state = State::journaled(worker.state_memory / trackers.partitions);
            self.shards.insert(partition, Shard { state, orphans: HashSet::new() });
            ranges.insert(partition, replay.extent(partition)?);
        }
        let heartbeat = metrics.trackers_heartbeat();
        let mut evicted = 0;
        replay.read(ranges, |record| {
            heartbeat.iter().for_each(|heartbeat| heartbeat.beat());
            let shard = self.shards.get_mut(&record.partition()).expect("it was just added");
            evicted += shard.restore(&self.engine, record, &connection.log)?;
            Ok(())
        })?;
        if evicted > 0 {
            connection.log.warn("memory", "the saved keys do not all fit; raise `--state-memory`");
        }
        let keys: usize = missing.iter().map(|it| self.shards[it].state.keys()).sum();
        if keys > 0 {
            let group = self.group;
            let seconds = started.elapsed().as_secs_f64();
            connection.log.info(format_args!("{group}: restored {keys} keys in {seconds:.1} s"));
        }
        Ok(())
    }

    /// Counts a record's observations, and tells how many findings were rejected.
    fn observe(&mut self, packet: &OwnedMessage, writer: &Writer) -> Result<u64> {
        let StageContext { connection, results, .. } = self.context;
        let shard = self.shards.get_mut(&packet.partition()).expect("it has been restored");
        let observations = readable(records::unpack(packet.payload()), packet, &connection.log)?;
        let mut rejected = Ok(0);
        let mut deliver = |tracked: Tracked<'_, '_>| {
            let Ok(count) = rejected else { return };
            let envelope = Envelope::bare(packet);
            let is_delivered = match tracked {
                Tracked::Finding(finding) => {
                    let json = finding.json().as_bytes();
                    results.deliver(writer, envelope, (json, finding.outcome().is_alert), json)
                }
                Tracked::Rejected(part, reason) => {
                    let reason = format_args!("in the tracker `{}`: {reason}", part.name);
                    results.reject(writer, envelope, reason, b"").map(|()| false)
                }
                Tracked::Failed(..) => return,
            };
            rejected = is_delivered.map(|is_delivered| count + u64::from(!is_delivered));
        };
        for observation in observations.iter().flatten() {
            if self.engine.tracker_of(observation.key()).is_none() {
                let problem = "left out observations for a tracker that is not in these rules";
                connection.log.warn("rules", problem);
            }
            self.handle.observe(&mut shard.state, observation, &mut deliver);
        }
        rejected
    }

    fn save(&mut self, writer: &Writer) -> Result<()> {
        let mut sent = Ok(());
        for (partition, shard) in &mut self.shards {
            let mut send = |key: &[u8], state: Option<&[u8]>| {
                if sent.is_ok() {
                    let key = records::versioned(key);
                    let record = Record::to(&self.context.trackers.state).partition(*partition);
                    sent = writer.send(Record { payload: state, ..record.key(&key) });
                }
            };
            std::mem::take(&mut shard.orphans).iter().for_each(|key| send(key, None));
            shard.state.take_changes(send);
        }
        sent
    }

    /// Observations never expire, since none may be lost however long the workers are away.
    fn purge(&self, before: &TopicPartitionList) -> Result<()> {
        if before.count() == 0 {
            return Ok(());
        }
        let connection = self.context.connection;
        let admin: AdminClient<Log> = connection.client(&connection.config())?;
        let options = AdminOptions::new().request_timeout(Some(PURGE_TIMEOUT));
        let deleted = block_on(admin.delete_records(before, &options));
        if let Err(error) = deleted.and_then(|partitions| check_each(&partitions)) {
            connection
                .log
                .warn("purge", format_args!("cannot delete counted observations: {error}"));
        }
        Ok(())
    }
}

impl Shard {
    /// Tells how many other keys had to leave.
    fn restore(&mut self, engine: &Engine, record: &BorrowedMessage<'_>, log: &Log) -> Result<u64> {
        let Some(key) = readable(records::unversioned(record.key()), record, log)? else {
            return Ok(0);
        };
        if engine.tracker_of(key).is_some() {
            let evicted = engine.restore(&mut self.state, key, record.payload());
            return Ok(readable(evicted, record, log)?.unwrap_or(0));
        }
        let age = Timestamp::now().to_millis().zip(record.timestamp().to_millis());
        let is_old = age
            .is_some_and(|(now, then)| now.saturating_sub(then) > ORPHANS_KEPT.as_millis() as i64);
        if !is_old || record.payload().is_none() {
            self.orphans.remove(key);
        } else if self.orphans.len() < MAX_ORPHANS {
            self.orphans.insert(key.to_vec());
        }
        Ok(0)
    }
}
