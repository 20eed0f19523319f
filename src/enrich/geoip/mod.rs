//! GeoIP databases in the MaxMind DB format, from any vendor.

mod database;
mod download;
mod fields;
mod file;
mod found;
mod records;
mod refresh;
mod tree;

use std::fmt;

pub use database::GeoDatabase;
pub use download::{DB_IP_CREDIT, GeoDownload};
pub(crate) use records::{MetronPlace, Owner, Place, Record};
pub(crate) use refresh::Refresher;

/// What a database tells about an address. One file may tell both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GeoKind {
    /// Its city, or at least its country.
    City,
    /// The autonomous system that announces it.
    Asn,
}

impl GeoKind {
    /// Both kinds.
    pub const ALL: [Self; 2] = [Self::City, Self::Asn];
}

impl fmt::Display for GeoKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::City => "city",
            Self::Asn => "ASN",
        })
    }
}
