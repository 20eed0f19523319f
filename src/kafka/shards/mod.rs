//! The trackers' state for this worker's partitions, and its log in the state topic.

mod migration;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rdkafka::message::BorrowedMessage;
use rdkafka::{Message, Timestamp};

use super::failure::Result;
use super::replay::{Replay, readable};
use super::topics::repartitioned;
use super::worker::StageContext;
use super::writer::{Record, Writer};
use crate::track::{FormatError, Plan, State, TrackerId, VERSION, versioned};

/// The state of a tracker that the rules do not have is kept for this long after its last change,
/// since other workers may have other rules, and an edit may be taken back.
const ORPHANS_KEPT: Duration = Duration::from_secs(30 * 24 * 3600);

/// How many records of such a tracker one restoration of a partition deletes.
const MAX_ORPHANS: usize = 100_000;

/// About how much migrated state one transaction writes.
const MIGRATED_BYTES: usize = 4 << 20;

/// By partition. Each is restored when its first observation comes.
#[derive(Default)]
pub(super) struct Shards(pub BTreeMap<i32, Shard>);

pub(super) struct Shard {
    pub state: State,
    /// The records of trackers that the rules do not have.
    orphans: HashMap<TrackerId, Orphan>,
    /// The trackers that have no [marker](migration) yet.
    unmarked: Vec<Arc<Plan>>,
    /// The migrated keys that have yet to be written, each with its size.
    migrated: Vec<(Arc<Plan>, Vec<u8>, usize)>,
}

#[derive(Default)]
struct Orphan {
    /// In epoch milliseconds.
    last_change: i64,
    keys: HashSet<Vec<u8>>,
}

impl Shards {
    /// Reads the state of those of these partitions that it does not hold.
    pub fn restore(
        &mut self,
        partitions: impl Iterator<Item = i32>,
        plans: &[Arc<Plan>],
        context: &StageContext<'_>,
        group: &str,
    ) -> Result<()> {
        let StageContext { connection, trackers, worker, metrics, .. } = context;
        let missing: BTreeSet<_> = partitions.filter(|it| !self.0.contains_key(it)).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let replay = Replay::new(connection, group, &trackers.state)?;
        let started = Instant::now();
        let mut ranges = BTreeMap::new();
        let mut shards = BTreeMap::new();
        for partition in missing {
            if partition as usize >= trackers.partitions {
                let now = partition as usize + 1;
                return Err(repartitioned(&trackers.observations, trackers.partitions, now).into());
            }
            // The share is fixed, so that no key has to leave because another worker has died.
            let state = State::journaled(worker.state_memory / trackers.partitions);
            let unmarked = plans.to_vec();
            shards.insert(
                partition,
                Shard { state, orphans: HashMap::new(), unmarked, migrated: Vec::new() },
            );
            ranges.insert(partition, replay.extent(partition)?);
        }
        let heartbeat = metrics.trackers_heartbeat();
        let by_id = plans.iter().map(|plan| (plan.id, plan)).collect();
        replay.read(ranges, |record| {
            heartbeat.iter().for_each(|heartbeat| heartbeat.beat());
            let shard = shards.get_mut(&record.partition()).expect("it was just added");
            readable(shard.restore(record, &by_id), record, &connection.log).map(drop)
        })?;
        if shards.values().any(|shard| !shard.unmarked.is_empty()) {
            migration::migrate(&mut shards, &replay, context)?;
        }
        let keys: usize = shards.values().map(|shard| shard.state.keys()).sum();
        if keys > 0 {
            let seconds = started.elapsed().as_secs_f64();
            connection.log.info(format_args!("{group}: restored {keys} keys in {seconds:.1} s"));
        }
        self.0.append(&mut shards);
        Ok(())
    }

    /// Writes what has changed to the state topic.
    pub fn save(&mut self, writer: &Writer, topic: &str) -> Result<()> {
        let mut sent = Ok(());
        let mut migrated_bytes = 0;
        for (partition, shard) in &mut self.0 {
            let mut send = |key: &[u8], payload: Option<&[u8]>| {
                if sent.is_ok() {
                    let key = [&[VERSION], key].concat();
                    let record = Record::to(topic).partition(*partition).key(&key[..]);
                    sent = writer.send(Record { payload, ..record });
                }
            };
            let expired =
                Timestamp::now().to_millis().unwrap_or(0) - ORPHANS_KEPT.as_millis() as i64;
            for (_, orphan) in shard.orphans.drain().filter(|(_, it)| it.last_change < expired) {
                orphan.keys.iter().for_each(|key| send(key, None));
            }
            while let Some((plan, key, bytes)) =
                shard.migrated.pop_if(|_| migrated_bytes < MIGRATED_BYTES)
            {
                shard.state.mark_changed(&plan, &key);
                migrated_bytes += bytes;
            }
            shard.state.take_changes(&mut send);
            if shard.migrated.is_empty() {
                shard.unmarked.drain(..).for_each(|plan| send(&plan.id, Some(&[VERSION])));
            }
        }
        sent
    }
}

impl Shard {
    fn restore(
        &mut self,
        record: &BorrowedMessage<'_>,
        plans: &HashMap<TrackerId, &Arc<Plan>>,
    ) -> Result<(), FormatError> {
        let (VERSION, key) = versioned(record.key().unwrap_or_default())? else { return Ok(()) };
        let (id, rest) = key.split_first_chunk().ok_or(FormatError::Damaged)?;
        match plans.get(id) {
            Some(_) if rest.is_empty() => self.unmarked.retain(|plan| plan.id != *id),
            Some(plan) => self.state.restore(plan, key, record.payload())?,
            None if rest.is_empty() => {}
            None if record.payload().is_none() => {
                self.orphans.entry(*id).or_default().keys.remove(key);
            }
            None => {
                let orphan = self.orphans.entry(*id).or_default();
                let written = record.timestamp().to_millis().unwrap_or(i64::MAX);
                orphan.last_change = orphan.last_change.max(written);
                orphan.keys.extend((orphan.keys.len() < MAX_ORPHANS).then(|| key.to_vec()));
            }
        }
        Ok(())
    }
}
