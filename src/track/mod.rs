//! Sliding windows by key.
