//! Reading the state that format version 1 left in the topic.
//!
//! Format version 1 gave each key to another partition. So its records, which start every partition
//! of the topic, are read by the owners of all. A *marker*, whose key is only a tracker's id, says
//! that one partition has written its share of them again and has no more need of them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use rdkafka::Message;

use super::Shard;
use crate::kafka::failure::Result;
use crate::kafka::records::partition_of;
use crate::kafka::replay::Replay;
use crate::kafka::worker::StageContext;

/// Adds to each shard its keys of format version 1, for the trackers that have no marker there.
pub(super) fn migrate(
    shards: &mut BTreeMap<i32, Shard>,
    replay: &Replay<'_>,
    context: &StageContext<'_>,
) -> Result<()> {
    let StageContext { connection, trackers, metrics, .. } = context;
    let unmarked = shards.values().flat_map(|shard| &shard.unmarked);
    let by_old_id: HashMap<_, _> = unmarked
        .flat_map(|plan| plan.v1_ids.iter().map(|(id, _)| (*id, Arc::clone(plan))))
        .collect();
    let ranges = (0..trackers.partitions as i32).map(|it| Ok((it, replay.extent(it)?)));
    let heartbeat = metrics.trackers_heartbeat();
    let mut stored = HashMap::new();
    let mut found = HashSet::new();
    replay.read_while(ranges.collect::<Result<_>>()?, |record| {
        heartbeat.iter().for_each(|heartbeat| heartbeat.beat());
        let Some([1, key @ ..]) = record.key() else { return Ok(false) };
        let Some((id, identity)) = key.split_first_chunk() else { return Ok(true) };
        let Some(plan) = by_old_id.get(id) else { return Ok(true) };
        found.insert(*id);
        let partition = partition_of(&[&plan.id, identity].concat(), trackers.partitions) as i32;
        if shards.get(&partition).is_some_and(|it| it.unmarked.iter().any(|it| it.id == plan.id)) {
            let value = record.payload().map(|value| (record.offset(), partition, value.to_vec()));
            stored.insert((*id, identity.to_vec()), value);
        }
        Ok(true)
    })?;
    // Version 1 reset a tracker that gained an aggregate, and left its earlier records behind.
    stored.retain(|(id, _), _| {
        by_old_id[id].v1_ids.iter().map(|(it, _)| it).rfind(|it| found.contains(*it)) == Some(id)
    });
    let mut stored: Vec<_> =
        stored.into_iter().filter_map(|(key, value)| Some((value?, key))).collect();
    // About the order of their use.
    stored.sort_unstable_by_key(|((offset, ..), _)| *offset);
    for ((_, partition, value), (id, identity)) in stored {
        let shard = shards.get_mut(&partition).expect("only its keys were kept");
        let plan = &by_old_id[&id];
        match shard.state.restore_v1(plan, &identity, &value) {
            Ok(()) => shard.migrated.push((Arc::clone(plan), identity, value.len() + 100)),
            Err(cause) => connection.log.warn(
                "migration",
                format_args!("left out a saved key of `{}`: {cause}", plan.name),
            ),
        }
    }
    Ok(())
}
