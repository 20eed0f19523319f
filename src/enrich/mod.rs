//! The GeoIP, user-agent and Community ID engines.
//!
//! Rules reach them through built-in functions. What is public here is for looking after GeoIP
//! files.

mod cache;
pub(crate) mod community_id;
mod geoip;
mod texts;
mod user_agent;

pub(crate) use cache::{CacheStats, Group};
pub use geoip::{DB_IP_CREDIT, GeoDatabase, GeoDownload, GeoKind};
pub(crate) use geoip::{MetronPlace, Owner, Place, Record, Refresher};
pub(crate) use user_agent::UserAgents;
