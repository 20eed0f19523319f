//! Telling a feed's next version from a failed download, or from another feed of the same name.

use std::net::{IpAddr, Ipv6Addr};
use std::path::Path;

use super::LoadReport;
use super::catalogue::FeedListing;
use crate::tables::feed::is_indicator;
use crate::tables::key::{Key, Network, Subject};
use crate::tables::rows::Rows;
use crate::tables::{Result, TableError};

/// The table whose every match the packaged sensors take for a threat.
const THREAT_TABLE: &str = "threat";

/// Lists of unroutable addresses have `224.0.0.0/3`.
const WIDEST_PREFIX: u8 = 3;

/// As a /3, this is every public IPv6 address. It is what is left of a /32 that is cut short.
const GLOBAL_UNICAST: IpAddr = IpAddr::V6(Ipv6Addr::new(0x2000, 0, 0, 0, 0, 0, 0, 0));

/// A smaller feed may well lose most of its rows from one day to the next.
const MIN_GUARDED_ROWS: usize = 100;

/// How many keys tell whether a feed is one of indicators.
const SAMPLE_KEYS: usize = 1000;

/// The load that is to be replaced.
pub(super) struct PreviousLoad {
    pub listing: FeedListing,
    /// None if they are damaged, which must not stop the load that repairs them.
    pub rows: Option<Rows>,
}

pub(super) struct Replacement<'a> {
    table: &'a str,
    listing: &'a FeedListing,
    rows: &'a Rows,
    previous: Option<&'a PreviousLoad>,
    /// How many keys both have.
    kept: usize,
}

impl<'a> Replacement<'a> {
    pub fn new(
        table: &'a str,
        listing: &'a FeedListing,
        rows: &'a Rows,
        previous: Option<&'a PreviousLoad>,
    ) -> Self {
        let previous_keys =
            previous.iter().flat_map(|previous| &previous.rows).flat_map(Rows::keys);
        let kept = previous_keys.filter(|key| rows.keys_like(*key).any(|it| it == *key)).count();
        Self { table, listing, rows, previous, kept }
    }

    pub fn report(&self) -> LoadReport {
        let rows = self.rows.len();
        let before = self.previous.map_or(0, |previous| previous.listing.rows);
        LoadReport {
            rows,
            added: rows.saturating_sub(self.kept),
            removed: before.saturating_sub(self.kept),
        }
    }

    pub fn check(&self) -> Result<()> {
        let reason_to_refuse = self.too_wide().or_else(|| {
            let previous = self.previous?;
            (self.other_file(previous))
                .or_else(|| self.no_indicators(previous))
                .or_else(|| self.shrunk(previous))
        });
        reason_to_refuse.map_or(Ok(()), |reason_to_refuse| {
            Err(TableError::Refused(format!(
                "the feed `{}` was not loaded: {reason_to_refuse} `--force` loads it anyway",
                self.listing.name
            )))
        })
    }

    fn too_wide(&self) -> Option<String> {
        let kinds = self.rows.kinds();
        // The shortest prefixes tell whether there is anything to look for.
        let may_have_one = kinds.ipv6_prefixes.last().is_some_and(|it| *it <= WIDEST_PREFIX)
            || kinds.ipv4_prefixes.last().is_some_and(|it| 128 - it > 32 - WIDEST_PREFIX);
        if self.table != THREAT_TABLE || !may_have_one {
            return None;
        }
        let all_of_ipv6 = Network::from(GLOBAL_UNICAST).widened(WIDEST_PREFIX);
        let network = self.rows.keys().find(|key| {
            matches!(key.subject, Subject::Network(network)
                if network.written_prefix() < WIDEST_PREFIX || network == all_of_ipv6)
        })?;
        Some(format!("it lists {network}, which is much of the internet. Is the file cut short?"))
    }

    /// A file that has moved is still the same feed, and so is a copy that loses no key.
    fn other_file(&self, previous: &PreviousLoad) -> Option<String> {
        let sources = &self.listing.sources;
        let is_among_sources = |file: &&String| {
            sources.iter().any(|source| Path::new(source).parent() == Path::new(file).parent())
        };
        let other = previous.listing.sources.iter().find(|file| !is_among_sources(file))?;
        let has_moved = !Path::new(other).exists() && self.kept * 2 >= previous.listing.rows;
        (!sources.is_empty() && !has_moved && self.kept < previous.listing.rows).then(|| {
            format!(
                "it would replace the rows of another file, {other}. \
                 `--feed NAME` says which feed it is, and"
            )
        })
    }

    fn no_indicators(&self, previous: &PreviousLoad) -> Option<String> {
        let is_one = |key: &Key<'_>| is_indicator(&key.to_string());
        if self.rows.keys().any(|key| is_one(&key)) {
            return None;
        }
        let sample: Vec<_> = previous.rows.as_ref()?.keys().take(SAMPLE_KEYS).collect();
        let indicators = sample.iter().filter(|key| is_one(key)).count();
        // Elsewhere, a few names may look like hosts by chance.
        let needed = if self.table == THREAT_TABLE { 1 } else { sample.len() / 2 + 1 };
        let example = self.rows.keys().next()?.to_string();
        (indicators >= needed).then(|| {
            format!(
                "it would replace indicators with text that has none, such as `{example:.80}`. \
                 Did the download fail?"
            )
        })
    }

    fn shrunk(&self, previous: &PreviousLoad) -> Option<String> {
        let before = previous.listing.rows;
        let after = self.rows.len();
        (before >= MIN_GUARDED_ROWS && after * 4 < before).then(|| {
            format!("it would shrink from {before} rows to {after}. Is the file cut short?")
        })
    }
}
