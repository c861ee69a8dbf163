//! cert-manager's Certificates, and the requests, orders and challenges that say how far each has got.
//!
//! A Certificate only names its Secret, which is never read.

use adsum_model::{Text, Timestamp, scrub};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::raw::{Condition, List, Named, RawMetadata, RawObject, ReadResult, parse};
use super::resource::{CERTIFICATE_REQUESTS, CERTIFICATES, HOSTS, ORDERS, Resource, SECRETS};

const OUTDATED: [&str; 5] = ["RequestChanged", "SecretMismatch", "IncorrectIssuer", "IncorrectCertificate", "Renewing"];

pub(crate) struct ManagedCertificate {
    pub(crate) names: Box<[Text]>,
    pub(crate) issuer: Text,
    /// These three are of the certificate that is in its Secret now.
    pub(crate) not_before: Option<Timestamp>,
    pub(crate) not_after: Option<Timestamp>,
    pub(crate) renewal: Option<Timestamp>,
    /// Its Secret holds a certificate that fits its spec.
    pub(crate) is_ready: bool,
    /// It is not ready, for a reason that leaves the certificate in its Secret as good as it was.
    pub(crate) is_outdated: bool,
    /// It is being issued again, after an attempt that failed.
    pub(crate) is_retrying: bool,
    /// What its conditions say, unless all is well.
    pub(crate) issuance: Option<Issuance>,
    /// When the present attempt to issue it began.
    pub(crate) since: Option<Timestamp>,
}

/// What a Certificate, a CertificateRequest, an Order or a Challenge says while it has no result.
#[derive(Clone)]
pub(crate) struct Issuance {
    pub(crate) has_failed: bool,
    pub(crate) why: Text,
}

impl Issuance {
    fn new(has_failed: bool, why: &str) -> Self {
        // cert-manager and ACME servers quote the page that they were served, and no body may leave the cluster.
        let quotes = [", expected \"", " but got: ", ": \"", ": \\\""];
        let end = quotes.iter().filter_map(|start| why.find(start)).min();
        Self { has_failed, why: scrub(&why[..end.unwrap_or(why.len())]) }
    }

    fn of(has_failed: bool, condition: &Condition) -> Self {
        let message = condition.message.unredacted();
        Self::new(has_failed, if message.is_empty() { &condition.reason } else { message })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    secret_name: Text,
    common_name: Option<Text>,
    dns_names: List<Text>,
    issuer_ref: Named,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    conditions: List<Condition>,
    not_before: Option<Timestamp>,
    not_after: Option<Timestamp>,
    renewal_time: Option<Timestamp>,
    last_failure_time: Option<Timestamp>,
    /// Of an Order or a Challenge.
    state: Text,
    reason: String,
}

pub(super) fn read(json: &str) -> ReadResult<ManagedCertificate> {
    let RawObject { mut metadata, spec, status } = parse::<RawObject<Spec, Status>>(json)?;
    let names: Box<[Text]> =
        spec.dns_names.iter().chain(&spec.common_name).map(|name| name.to_ascii_lowercase().into()).collect();
    names.iter().for_each(|name| metadata.refer_to(&HOSTS, None, name.clone()));
    // An Istio gateway does not say which namespace its Secret is in.
    for namespace in [None, Some(Text::default())] {
        metadata.refer_to(&SECRETS, namespace, spec.secret_name.clone());
    }
    let issuing = status.conditions.with_status("Issuing", "True");
    let unready = status.conditions.with_status("Ready", "False");
    let expired = unready.filter(|it| it.reason == "Expired");
    let refused = unready.filter(|it| ["ConfigError", "Failed"].contains(&&*it.reason));
    let failure = status.conditions.with_status("Issuing", "False").filter(|_| status.last_failure_time.is_some());
    let failure = failure.or(status.conditions.with_status("Issuing", "False").filter(|it| it.reason == "Failed"));
    let under_way = issuing.or(unready.filter(|_| expired.is_none()));
    let certificate = ManagedCertificate {
        names,
        issuer: scrub(&spec.issuer_ref.name.unwrap_or_default()),
        not_before: status.not_before,
        not_after: status.not_after.or(expired.and_then(|it| it.last_transition_time)),
        renewal: status.renewal_time,
        is_ready: status.conditions.with_status("Ready", "True").is_some(),
        is_outdated: unready.is_some_and(|it| OUTDATED.contains(&&*it.reason)),
        is_retrying: issuing.is_some() && status.last_failure_time.is_some(),
        issuance: failure.or(refused).map(|it| Issuance::of(true, it)).or(under_way.map(|it| Issuance::of(false, it))),
        since: under_way.and_then(|it| it.last_transition_time).or(metadata.creation_timestamp),
    };
    Ok((metadata, certificate))
}

fn refer_to_owner(metadata: &mut RawMetadata, owner: &Resource) {
    if let Some(name) = metadata.owner_references.iter().find(|it| it.kind == owner.kind).map(|it| it.name.clone()) {
        metadata.refer_to(owner, None, name);
    }
}

pub(super) fn read_request(json: &str) -> ReadResult<Option<Issuance>> {
    let RawObject { mut metadata, status, .. } = parse::<RawObject<IgnoredAny, Status>>(json)?;
    refer_to_owner(&mut metadata, &CERTIFICATES);
    let conditions = &status.conditions;
    let refusal = conditions.with_status("Denied", "True").or(conditions.with_status("InvalidRequest", "True"));
    let issuance = match (refusal, conditions.find("Ready")) {
        (Some(refusal), _) => Some(Issuance::of(true, refusal)),
        (None, Some(ready)) if ready.status == "True" => None,
        (None, Some(ready)) => Some(Issuance::of(["Failed", "Denied"].contains(&&*ready.reason), ready)),
        (None, None) if conditions.find("Approved").is_none() => Some(Issuance::new(false, "it has not been approved")),
        (None, None) => Some(Issuance::new(false, "no issuer has answered it")),
    };
    Ok((metadata, issuance))
}

fn read_acme(json: &str, owner: &Resource) -> ReadResult<Option<Issuance>> {
    let RawObject { mut metadata, status, .. } = parse::<RawObject<IgnoredAny, Status>>(json)?;
    refer_to_owner(&mut metadata, owner);
    let Status { state, reason, .. } = status;
    let has_failed = ["invalid", "errored", "expired"].contains(&&*state);
    let why =
        if reason.is_empty() { format!("it is {}", if state.is_empty() { "new" } else { &state }) } else { reason };
    Ok((metadata, (state != "valid").then(|| Issuance::new(has_failed, &why))))
}

pub(super) fn read_order(json: &str) -> ReadResult<Option<Issuance>> {
    read_acme(json, &CERTIFICATE_REQUESTS)
}

pub(super) fn read_challenge(json: &str) -> ReadResult<Option<Issuance>> {
    read_acme(json, &ORDERS)
}
