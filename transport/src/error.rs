//! Why a request to an aggregator failed.

use adsum_model::api::ErrorBody;

/// Why an aggregator gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum EndpointError {
    /// The settings are wrong.
    #[error("{0}")]
    Setting(String),
    /// The request did not get through.
    #[error("cannot reach the aggregator at {url}: {cause}; {hint}")]
    Unreachable {
        /// Where.
        url: String,
        /// What happened.
        cause: String,
        /// The likely fix.
        hint: &'static str,
    },
    /// The aggregator said no.
    #[error("{}", .0.message)]
    Refused(ErrorBody),
    /// Something else answered.
    #[error("{url} did not answer as an adsum aggregator does ({what}); check the endpoint and any proxy in between")]
    NotAnAggregator {
        /// Where.
        url: String,
        /// How it answered.
        what: String,
    },
}
