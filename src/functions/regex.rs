//! Functions.

pub(super) static FUNCTIONS: &[crate::eval::Function] = &[];
