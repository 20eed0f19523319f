//! Tables: how keys match, the store, and the reader of feeds.
