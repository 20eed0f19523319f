//! Bringing what the next events will look up into the processor's cache.

use indexmap::{IndexMap, IndexSet};

use super::{Reader, TableId};
use crate::enrich::Group;
use crate::event::{FieldId, View};
use crate::value::parse_ipv4;

/// About as many cached records as fill a core's own cache.
const MANY_KEYS: u64 = 4096;

/// Where a rule looks something up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Resource {
    City,
    Asn,
    UserAgents,
    Table(TableId),
}

/// The fields of an event that rules look up just as they are.
pub(crate) type Lookups = IndexMap<Resource, IndexSet<FieldId>>;

impl Reader {
    pub fn has_many_keys(&self) -> bool {
        self.databases.cache_stats().iter().any(|(_, cache)| cache.entries > MANY_KEYS)
    }

    /// It changes no result, so it may guess.
    pub fn prefetch(&self, lookups: &Lookups, events: &[View<'_>]) {
        let ends = events.first().into_iter().chain(events.last());
        // Most fields are those of other sensors.
        let is_used = |field: &&FieldId| ends.clone().any(|it| it.plain_text(**field).is_some());
        for (resource, fields) in lookups {
            let mut texts = Group::new();
            for field in fields.iter().filter(is_used) {
                texts.extend(events.iter().filter_map(|event| event.plain_text(*field)));
            }
            let addresses =
                || Group::from_iter(texts.iter().filter_map(|it| parse_ipv4(it.as_bytes())));
            let databases = &self.databases;
            match resource {
                Resource::City => databases.city.iter().for_each(|it| it.prefetch(&addresses())),
                Resource::Asn => databases.asn.iter().for_each(|it| it.prefetch(&addresses())),
                Resource::UserAgents => {
                    databases.user_agents.iter().for_each(|it| it.prefetch(&texts));
                }
                Resource::Table(id) => {
                    self.tables.get(*id).iter().for_each(|it| it.prefetch(&texts))
                }
            }
        }
    }
}
