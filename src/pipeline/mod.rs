//! Event formats, batches, threads, ordered output and reloading.

pub mod formats;
