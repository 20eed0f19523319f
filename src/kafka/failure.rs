//! Why a stage cannot go on, and whether starting again can help.

use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};

use crate::diagnostic::Diagnostic;

pub(super) type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Debug)]
pub(super) enum Failure {
    /// Someone has to change something.
    Permanent(Diagnostic),
    /// It may be over by the next try.
    Transient(String),
    /// A wait was cut short, because the worker is to stop.
    Stopped,
}

impl From<Diagnostic> for Failure {
    fn from(problem: Diagnostic) -> Self {
        Self::Permanent(problem)
    }
}

impl From<KafkaError> for Failure {
    fn from(error: KafkaError) -> Self {
        let reason = match &error {
            KafkaError::Transaction(error) => error.string(),
            _ => error.to_string(),
        };
        let code = match &error {
            KafkaError::Transaction(error) => Some(error.code()),
            KafkaError::AdminOp(code) => Some(*code),
            _ => error.rdkafka_error_code(),
        };
        match code {
            Some(
                Code::TopicAuthorizationFailed
                | Code::GroupAuthorizationFailed
                | Code::ClusterAuthorizationFailed
                | Code::TransactionalIdAuthorizationFailed
                | Code::InvalidTransactionTimeout
                | Code::InvalidSessionTimeout
                | Code::InconsistentGroupProtocol,
            ) => Diagnostic::error(format_args!("the brokers refuse: {reason}")).into(),
            _ => Self::Transient(reason),
        }
    }
}
