//! The second stage: from observations to findings and state.
//!
//! State changes only after the transaction's records are claimed. So a rebalance, which can undo a
//! transaction only before that, never leaves state to be undone.

use std::sync::Arc;
use std::time::{Duration, Instant};

use pollster::block_on;
use rdkafka::admin::{AdminClient, AdminOptions};
use rdkafka::message::OwnedMessage;
use rdkafka::{Message, TopicPartitionList};

use super::failure::Result;
use super::log::Log;
use super::member::{Member, Membership, check_each};
use super::records::{self, ObservationSender};
use super::replay::readable;
use super::results::Envelope;
use super::shards::Shards;
use super::worker::StageContext;
use super::writer::Writer;
use crate::engine::{Derived, Tracked, TrackerRunner};
use crate::pipeline::Notice;
use crate::track::{Observations, Plan, State};

/// The observations of one transaction.
const TRANSACTION_BYTES: usize = 4 << 20;

/// How often the observations that have been counted are deleted, and how long that may take.
const PURGE_EVERY: Duration = Duration::from_secs(60);
const PURGE_TIMEOUT: Duration = Duration::from_secs(5);

/// For this long after a reload, the observations that were made before it still find their tracker.
const RETIRED_RULES_KEPT: Duration = Duration::from_secs(3600);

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
        lacks_input: Arc::default(),
    };
    let mut member = Member::join(context.connection, membership)?;
    let runner = TrackerRunner::new(context.engine.current());
    let mut stage = Stage { context, group: &group, runner, shards: Shards::default() };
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
    runner: TrackerRunner,
    shards: Shards,
}

impl Stage<'_> {
    fn transact(&mut self, member: &mut Member) -> Result<()> {
        let StageContext { connection, engine, metrics, trackers, .. } = self.context;
        for partition in member.rebalance()? {
            self.shards.0.remove(&partition);
        }
        let states = || self.shards.0.values().map(|shard| &shard.state);
        metrics.set_state_size(states().map(State::keys).sum(), states().map(State::bytes).sum());

        let mut taken = Vec::new();
        member.open().0.fill(&mut taken, TRANSACTION_BYTES)?;
        let packets: Vec<_> = taken.into_iter().map(|record| record.detach()).collect();
        // A tracker that is new here may have state from earlier rules, or from another worker.
        if self.runner.follow(&engine.current()) {
            self.shards.0.clear();
        }
        self.runner.drop_retired(RETIRED_RULES_KEPT);
        let mut plans: Vec<_> = self.runner.plans().cloned().collect();
        plans.sort_by_key(|plan| plan.id);
        plans.dedup_by_key(|plan| plan.id);
        self.shards.restore(
            packets.iter().map(Message::partition),
            &plans,
            self.context,
            self.group,
        )?;
        if !member.claim()? {
            return Ok(());
        }

        let mut rejected = 0;
        let mut forwarded = Observations::default();
        for packet in &packets {
            rejected += self.observe(packet, &plans, member.writer(), &mut forwarded)?;
        }
        let mut sender = ObservationSender::new(member.writer(), trackers);
        sender.send(&forwarded).and_then(|()| sender.flush())?;
        self.shards.save(member.writer(), &trackers.state)?;
        member.commit()?;
        for shard in self.shards.0.values_mut() {
            let warnings = self.runner.count_losses(&mut shard.state);
            warnings.into_iter().for_each(|it| connection.log.notify(Notice::Problem(it)));
        }
        self.context.count(self.runner.take_counters(), rejected);
        Ok(())
    }

    /// Counts a record's observations, and tells how many findings were rejected. Those that belong
    /// to other partitions go to `forwarded`.
    fn observe(
        &mut self,
        record: &OwnedMessage,
        plans: &[Arc<Plan>],
        writer: &Writer,
        forwarded: &mut Observations,
    ) -> Result<u64> {
        let StageContext { connection, results, .. } = self.context;
        let unpacked = records::unpack(record.payload(), plans);
        let Some(mut packet) = readable(unpacked, record, &connection.log)? else { return Ok(0) };
        let mut rejected = Ok(0);
        let mut deliver = |_, tracked: Tracked<'_, '_>| {
            let Ok(count) = rejected else { return };
            let envelope = Envelope::bare(record);
            let is_delivered = match tracked {
                Tracked::Finding(finding) => {
                    let json = finding.json().as_bytes();
                    results.deliver(writer, envelope, (json, finding.outcome()), json)
                }
                Tracked::Rejected(part, reason) => {
                    let reason = format_args!("in the tracker `{}`: {reason}", part.name);
                    results.reject(writer, envelope, reason, b"").map(|()| false)
                }
                Tracked::Failed(..) => return,
            };
            rejected = is_delivered.map(|is_delivered| count + u64::from(!is_delivered));
        };
        if packet.is_migrated {
            forwarded.extend(&packet.observations);
        } else {
            let shard = self.shards.0.get_mut(&record.partition()).expect("it has been restored");
            let derived = Derived::Collect(forwarded);
            packet.has_unknown =
                !self.runner.run(&mut shard.state, &packet.observations, derived, &mut deliver);
        }
        if packet.has_unknown {
            connection
                .log
                .warn("rules", "left out observations for a tracker that is not in these rules");
        }
        rejected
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
