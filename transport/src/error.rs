//! Why a request to an aggregator failed.

use adsum_model::api::ErrorBody;

/// Why an aggregator gave no answer.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message shows what it means")]
pub enum EndpointError {
    #[error("{0}")]
    Setting(String),
    #[error("cannot reach the aggregator at {url}: {cause}; {hint}")]
    Unreachable { url: String, cause: String, hint: &'static str },
    #[error("{}", .0.message)]
    Refused(ErrorBody),
    #[error("{url} did not answer as an adsum aggregator does ({what}); check the endpoint and any proxy in between")]
    NotAnAggregator { url: String, what: String },
}
