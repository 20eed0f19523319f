//! The Kafka worker.
