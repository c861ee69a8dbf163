//! Why a question cannot be answered.

use adsum_model::delivery::InvalidCommit;
use adsum_model::gate::InvalidGateTerms;
use adsum_model::spelling::suggesting;
use adsum_model::{LocationName, Text};

use crate::fleet::admin::FleetError;
use crate::selection::FilterError;

const PLACES: &str = "; `adsum locations` and `adsum env list` show them";

pub(super) type QueryResult<T> = Result<T, QueryError>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum QueryError {
    #[error(transparent)]
    Filter(#[from] FilterError),
    #[error(transparent)]
    Fleet(#[from] FleetError),
    #[error("`after` must be the `next` of an earlier page")]
    BadPage,
    #[error("{0}")]
    BadDuration(&'static str),
    #[error("{0}")]
    NoRecord(String),
    #[error("{0}")]
    HistoryUnreadable(String),
    #[error("{0}")]
    AuditUnreadable(String),
    #[error("audit entries name no system or release; narrow them by namespace or workload")]
    AuditByMembership,
    #[error("{0} is in the future")]
    Future(String),
    #[error("`between` takes two locations or environments, as in eu-1,us-1")]
    NotTwoPlaces,
    #[error("there is no location or environment {0:?}{hint}", hint = suggesting(.1).unwrap_or(PLACES.into()))]
    NoPlace(Text, Vec<String>),
    #[error("cannot ask {0}: {1}")]
    LocationUnavailable(LocationName, Text),
    #[error(transparent)]
    GateTerms(#[from] InvalidGateTerms),
    #[error(transparent)]
    Commit(#[from] InvalidCommit),
    #[error("a gate can have {0} workloads in a location; select fewer, as with --namespace")]
    TooManyWorkloads(usize),
    #[error("the manifest names no namespace, and {0} each have some of its workloads; give one with --namespace")]
    SeveralNamespaces(String),
    #[error("the token is limited to some namespaces, so the gate could miss workloads in others; name a namespace")]
    GateExceedsNamespaces,
    #[error("`current` needs the workload's namespace, or another of its name could pass for it")]
    CurrentWithoutNamespace,
    #[error("{0:?} is not a kind of workload{hint}", hint = suggesting(.1).unwrap_or_default())]
    UnknownKind(Text, Vec<String>),
    /// Whichever kind the gate took, another could be the one that was meant.
    #[error("several workloads in {0} have that name; choose one of {1}")]
    SeveralKinds(LocationName, String),
    #[error(
        "the token is limited to some locations, so the gate could miss others; name them, or an environment within them"
    )]
    GateExceedsToken,
    #[error("the token is limited to some locations, and Ctrlplane would delete the others; name those that are meant")]
    ExportExceedsToken,
    #[error("no location is selected, and an empty set would delete every resource in Ctrlplane")]
    EmptyExport,
}
