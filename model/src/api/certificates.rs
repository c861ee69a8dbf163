//! The certificates of the fleet's hosts.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Unseen;
use crate::names::LocationName;
use crate::record::HostCertificate;
use crate::time::Timestamp;

/// The answer of `/v1/certificates`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CertificateList {
    /// Hosts that have no usable certificate come first, then the rest by their expiry, and last those with none known.
    pub items: Vec<FleetCertificate>,
    /// How many there are, if `limit` cut the list short.
    pub total: usize,
    /// Locations whose certificates may be missing or out of date.
    pub unseen: Vec<Unseen>,
    /// Near names, if the workload that was asked for has no record.
    pub suggestions: Vec<String>,
    /// The aggregator's time.
    pub time: Timestamp,
}

/// One host's certificate, in the locations where it is the same.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FleetCertificate {
    /// The certificate.
    #[serde(flatten)]
    pub certificate: HostCertificate,
    /// Where.
    pub locations: Vec<LocationName>,
    /// The workloads behind the host, as `NAMESPACE/[KIND:]NAME`.
    pub workloads: Vec<String>,
}
