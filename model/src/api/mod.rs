//! The bodies of the HTTP API, and the messages of its stream.

mod alerts;
mod audit;
mod certificates;
mod diff;
mod fleet;
mod gate;
mod history;
mod live;
mod locations;
mod matrix;
mod names;
mod overview;
mod records;
mod releases;
mod sign_in;
mod sso;
mod status;
mod stream;
mod tokens;
mod why;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::{IntoParams, ToSchema};

pub use self::alerts::*;
pub use self::audit::*;
pub use self::certificates::*;
pub use self::diff::*;
pub use self::fleet::*;
pub use self::gate::*;
pub use self::history::*;
pub use self::live::*;
pub use self::locations::*;
pub use self::matrix::*;
pub use self::names::*;
pub use self::overview::*;
pub use self::records::*;
pub use self::releases::*;
pub use self::sign_in::*;
pub use self::sso::*;
pub use self::status::*;
pub use self::stream::*;
pub use self::tokens::*;
pub use self::why::*;
use crate::names::LocationName;

/// The code of an error, or of a link's refusal, while the store takes no writes.
pub const STORE_UNAVAILABLE: &str = "store_unavailable";
/// Why a record is not live then.
pub const STORE_FAILS: &str = "the aggregator cannot write to its store";

/// Why a request failed.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ErrorBody {
    /// The HTTP status.
    pub status: u16,
    /// A stable code.
    pub code: String,
    /// The cause and the likely fix.
    pub message: String,
}

impl ErrorBody {
    /// Whether asking again would get the same answer.
    pub fn is_final(&self) -> bool {
        self.status < 429
    }
}

/// Which records are asked for.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, IntoParams, ToSchema)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    /// Only this namespace.
    pub namespace: Option<String>,
    /// Only this workload: `[NAMESPACE/][KIND:]NAME`.
    pub workload: Option<String>,
    /// Only these locations, separated by commas.
    pub location: Option<String>,
    /// Only the locations that this label selector picks.
    pub selector: Option<String>,
    /// Only the locations of this environment.
    pub env: Option<String>,
    /// Only workloads with this `app.kubernetes.io/part-of`.
    pub system: Option<String>,
    /// Only the members of this release: `NAMESPACE/NAME`.
    pub release: Option<String>,
}

/// A location that cannot be seen, in whole or in part.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Unseen {
    /// The location.
    pub location: LocationName,
    /// Why.
    pub message: String,
}

impl Unseen {
    /// The message of a location whose token no collector has used.
    pub const NEVER_CONNECTED: &str = "no collector has connected yet";

    /// Such a location is old news beside one that was lost, so it comes last where only a few are named.
    pub fn never_connected(&self) -> bool {
        self.message == Self::NEVER_CONNECTED
    }
}
