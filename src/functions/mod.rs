//! The built-in functions: a file for each subject, each function declared once with its
//! documentation and examples.

mod collection;
mod conversion;
mod date;
mod encoding;
mod enrichment;
mod format;
mod geohash;
mod hash;
mod json;
mod lookup;
mod map;
mod math;
mod network;
mod parse;
mod refused;
mod regex;
mod set;
mod sketch;
mod stats;
mod string;
mod validation;

use crate::eval::{Function, Library};

/// The built-in functions, by subject.
pub static BUILTINS: &[(&str, &[Function])] = &[
    ("Enrichment", enrichment::FUNCTIONS),
    ("Tables", lookup::FUNCTIONS),
    ("Text", string::FUNCTIONS),
    ("Matching text", string::matching::FUNCTIONS),
    ("Formatting", format::FUNCTIONS),
    ("Patterns", regex::FUNCTIONS),
    ("Networks", network::FUNCTIONS),
    ("Lists", collection::FUNCTIONS),
    ("Maps", map::FUNCTIONS),
    ("Sets and tallies", set::FUNCTIONS),
    ("Conversion", conversion::FUNCTIONS),
    ("Validation", validation::FUNCTIONS),
    ("Dates", date::FUNCTIONS),
    ("Mathematics", math::FUNCTIONS),
    ("JSON", json::FUNCTIONS),
    ("Log lines", parse::FUNCTIONS),
    ("Encodings", encoding::FUNCTIONS),
    ("Hashes", hash::FUNCTIONS),
    ("Geohashes", geohash::FUNCTIONS),
    ("Statistics", stats::FUNCTIONS),
    ("Sketches", sketch::FUNCTIONS),
];

/// The built-ins, and the reasons for those of Stellar's functions that are left out.
pub(crate) fn library() -> Library {
    let mut library = Library::default();
    for function in BUILTINS.iter().flat_map(|(_, functions)| *functions) {
        library.add(function.clone());
    }
    for (reason, names) in refused::REFUSED {
        library.refused.extend(names.iter().map(|name| (*name, *reason)));
    }
    library
}
