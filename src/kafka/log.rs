//! Telling the user what happens, with no secret and no flood.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rdkafka::ClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::producer::{DeliveryResult, ProducerContext};

use crate::diagnostic::Diagnostic;
use crate::pipeline::Notice;

/// How long a warning silences others of its kind.
const WARNING_INTERVAL: Duration = Duration::from_secs(30);

/// Clones share everything. It is also the context of each client, whose messages it passes on.
#[derive(Clone)]
pub(super) struct Log(Arc<Shared>);

struct Shared {
    notify: Box<dyn Fn(Notice) + Send + Sync>,
    secrets: Vec<String>,
    last_warned: Mutex<HashMap<String, Instant>>,
    login_failure: Mutex<Option<String>>,
}

impl Log {
    pub fn new(secrets: Vec<String>, notify: impl Fn(Notice) + Send + Sync + 'static) -> Self {
        let (last_warned, login_failure) = Default::default();
        Self(Arc::new(Shared { notify: Box::new(notify), secrets, last_warned, login_failure }))
    }

    pub fn notify(&self, notice: Notice) {
        (self.0.notify)(notice);
    }

    pub fn info(&self, message: impl Display) {
        self.notify(Notice::Progress(self.redact(message)));
    }

    /// `kind` comes from a small set, never from a record.
    pub fn warn(&self, kind: &str, problem: impl Display) {
        let mut last_warned = self.0.last_warned.lock().unwrap();
        if last_warned.get(kind).is_none_or(|last| last.elapsed() >= WARNING_INTERVAL) {
            last_warned.insert(kind.to_owned(), Instant::now());
            self.notify(Notice::Problem(Diagnostic::warning(self.redact(problem))));
        }
    }

    pub fn redact(&self, text: impl Display) -> String {
        self.0
            .secrets
            .iter()
            .fold(text.to_string(), |text, secret| text.replace(secret, "[secret]"))
    }

    /// Why a TLS handshake or a login has failed, if one has.
    pub fn take_login_failure(&self) -> Option<String> {
        self.0.login_failure.lock().unwrap().take()
    }
}

impl ClientContext for Log {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        match (level, facility) {
            // Only the property `debug` turns these on.
            (RDKafkaLogLevel::Debug, _) => self.info(format_args!("{facility}: {message}")),
            (RDKafkaLogLevel::Info | RDKafkaLogLevel::Notice, _) => {}
            // Consumers and producers share their properties, and the rest come again as errors.
            (_, "CONFWARN" | "FAIL" | "TXNERR" | "FATAL") => {}
            // It starts with the topic and the partition, and each of them must be heard of.
            (_, "OFFSET") => self.warn(
                message.split(": ").next().unwrap_or(facility),
                format_args!("records were deleted or truncated before they were read: {message}"),
            ),
            _ => self.warn(facility, message),
        }
    }

    fn error(&self, error: KafkaError, reason: &str) {
        let code = error.rdkafka_error_code();
        if matches!(code, Some(Code::Authentication | Code::SSL)) {
            *self.0.login_failure.lock().unwrap() = Some(self.redact(reason));
        }
        // A consumer that closes may still dial its coordinator, whose name it has just forgotten.
        if code != Some(Code::AllBrokersDown) && !reason.contains("invalid servername") {
            self.warn(&error.to_string(), reason);
        }
    }
}

impl ConsumerContext for Log {}

impl ProducerContext for Log {
    type DeliveryOpaque = ();

    /// A failed delivery fails its transaction, which is reported.
    fn delivery(&self, _: &DeliveryResult<'_>, (): ()) {}
}
