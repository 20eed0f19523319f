//! The options that say how to reach Kafka.

use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use sidereal::Diagnostic;

#[derive(clap::Args)]
#[command(next_help_heading = "Kafka")]
pub struct Brokers {
    /// The Kafka brokers, as a comma-separated list of host:port
    #[arg(long, global = true, value_name = "HOSTS", value_parser = NonEmptyStringValueParser::new())]
    brokers: Option<String>,

    /// A file of librdkafka properties, such as those for TLS and SASL
    #[arg(long, global = true, requires = "brokers", value_name = "FILE")]
    kafka_config: Option<PathBuf>,

    /// A librdkafka property, which overrides the file; can be repeated
    #[arg(short = 'X', global = true, requires = "brokers", value_name = "KEY=VALUE")]
    properties: Vec<String>,

    /// The topic that distributes tables to the workers [default: sidereal.tables]
    #[arg(long, global = true, requires = "brokers", value_name = "TOPIC")]
    tables_topic: Option<String>,
}

impl Brokers {
    #[cfg(feature = "kafka")]
    pub fn cluster(&self) -> Result<Option<sidereal::kafka::Cluster>, Diagnostic> {
        let Some(brokers) = &self.brokers else { return Ok(None) };
        let mut cluster = sidereal::kafka::Cluster::new(brokers);
        self.kafka_config.iter().try_for_each(|file| cluster.read_properties(file))?;
        self.properties.iter().try_for_each(|property| cluster.set(property))?;
        cluster.tables_topic = self.tables_topic.clone().unwrap_or(cluster.tables_topic);
        Ok(Some(cluster))
    }

    #[cfg(not(feature = "kafka"))]
    pub fn cluster(&self) -> Result<Option<std::convert::Infallible>, Diagnostic> {
        if self.brokers.is_some() { Err(not_built()) } else { Ok(None) }
    }
}

#[cfg(not(feature = "kafka"))]
pub fn not_built() -> Diagnostic {
    Diagnostic::error("this sidereal was built without Kafka").help(
        "install it again with `cargo install --path . --features kafka`, in its source folder",
    )
}
