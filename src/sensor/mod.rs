//! The sensor model, its loaders, and the engine that runs it.

pub(crate) mod load;
pub(crate) mod model;
