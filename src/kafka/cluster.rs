//! How to reach the brokers.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use rdkafka::ClientConfig;
use rdkafka::error::KafkaError;

use crate::diagnostic::Diagnostic;
use crate::input;

/// The properties that one result for each input depends on.
const RESERVED: [&str; 12] = [
    "auto.offset.reset",
    "delivery.report.only.error",
    "enable.auto.commit",
    "enable.idempotence",
    "enable.partition.eof",
    "group.id",
    "group.instance.id",
    "group.protocol",
    "group.remote.assignor",
    "isolation.level",
    "partition.assignment.strategy",
    "transactional.id",
];

/// The brokers' addresses and librdkafka's properties, such as those for TLS and SASL. No value is
/// ever shown, since any may be a secret.
#[derive(Clone)]
pub struct Cluster {
    /// The topic that brings tables to the workers. The default is `sidereal.tables`.
    pub tables_topic: String,
    pub(super) brokers: String,
    pub(super) properties: BTreeMap<String, String>,
}

impl Cluster {
    /// `brokers` is a list of `host:port`, separated by commas.
    pub fn new(brokers: impl Into<String>) -> Self {
        Self {
            tables_topic: "sidereal.tables".to_owned(),
            brokers: brokers.into(),
            properties: BTreeMap::new(),
        }
    }

    /// Sets a property from `key=value`.
    pub fn set(&mut self, property: &str) -> Result<(), Diagnostic> {
        self.parse(property).map_err(Diagnostic::error)
    }

    /// Sets a property for each line of a file, except for empty lines and comments.
    pub fn read_properties(&mut self, path: &Path) -> Result<(), Diagnostic> {
        let name = path.display();
        let text = input::open(path, None)
            .and_then(std::io::read_to_string)
            .map_err(|cause| Diagnostic::error(format_args!("cannot read {name}: {cause}")))?;
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            if !line.is_empty() && !line.starts_with(['#', '!']) {
                let located =
                    |problem| Diagnostic::error(format_args!("{name}:{number}: {problem}"));
                self.parse(line).map_err(located)?;
            }
        }
        Ok(())
    }

    fn parse(&mut self, property: &str) -> Result<(), String> {
        let is_name = |key: &str| {
            key.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'_'))
        };
        let pair = property.split_once('=').map(|(key, value)| (key.trim(), value.trim()));
        let Some((key, value)) = pair.filter(|(key, _)| is_name(key)) else {
            return Err("a Kafka property is written as key=value".to_owned());
        };
        // Each of a topic's properties has a second name, with this in front.
        if RESERVED.contains(&key.trim_start_matches("topic.")) {
            return Err(format!("the Kafka property `{key}` is one that sidereal sets itself"));
        }
        match ClientConfig::new().set(key, value).create_native_config() {
            Ok(_) => {}
            Err(KafkaError::ClientConfig(_, reason, ..))
                if value.is_empty() || !reason.contains(value) =>
            {
                return Err(reason);
            }
            Err(_) => return Err(format!("the Kafka property `{key}` cannot have that value")),
        }
        // A file that other clients share names the brokers too.
        if !matches!(key, "bootstrap.servers" | "metadata.broker.list") {
            self.properties.insert(key.to_owned(), value.to_owned());
        }
        Ok(())
    }

    pub(super) fn secrets(&self) -> Vec<String> {
        let is_secret = |key: &str| {
            ["password", "passphrase", "secret", "key.pem"].iter().any(|it| key.contains(it))
        };
        let secrets =
            self.properties.iter().filter(|(key, value)| is_secret(key) && !value.is_empty());
        secrets.map(|(_, value)| value.clone()).collect()
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster").field("brokers", &self.brokers).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_names_the_cause_and_never_the_value() {
        for (property, cause) in [
            ("sasl.password hunter2", "key=value"),
            ("sasl.password: hunter2==", "key=value"),
            ("sasl.pasword=hunter2", "sasl.pasword"),
            ("sasl.jaas.config=Module required password=\"hunter2\";", "JAAS"),
            ("security.protocol=hunter2", "security.protocol"),
            ("isolation.level=hunter2", "sets itself"),
            ("topic.auto.offset.reset=latest", "sets itself"),
        ] {
            let message = Cluster::new("").set(property).unwrap_err().message;
            assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
        }
    }

    #[test]
    fn a_file_may_have_a_byte_order_mark_comments_and_spaces() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text = "\u{feff}# TLS\r\n\r\nbootstrap.servers=b\r\n sasl.password = a=b# \r\n";
        std::fs::write(&file, text).unwrap();
        let mut cluster = Cluster::new("a");
        cluster.read_properties(file.path()).unwrap();
        assert_eq!(cluster.properties, [("sasl.password".into(), "a=b#".into())].into());
        assert_eq!(cluster.secrets(), ["a=b#"]);
    }
}
