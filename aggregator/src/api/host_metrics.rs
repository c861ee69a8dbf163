//! The metrics of hosts' checks and certificates. They have series for each location, and none for a host.

use std::collections::BTreeMap;

use adsum_model::observation::CheckSubject;
use adsum_model::record::CertificateState;
use adsum_model::verdict::{CHECKED_STEPS, ConditionStatus};
use adsum_model::{LocationName, Timestamp};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::query::checked::CheckedRecord;

const STATUSES: [(ConditionStatus, &str); 3] =
    [(ConditionStatus::True, "true"), (ConditionStatus::False, "false"), (ConditionStatus::Unknown, "unknown")];

#[derive(Default)]
struct Counts {
    checks: [[i64; STATUSES.len()]; CHECKED_STEPS.len()],
    expiring: i64,
    first_expiry: Option<Timestamp>,
}

/// A location has these series only while it has such checks.
pub(super) fn register<'a>(registry: &mut Registry, records: impl Iterator<Item = CheckedRecord<'a>>) {
    let mut by_location = BTreeMap::<&LocationName, Counts>::new();
    for record in records {
        let counts = by_location.entry(record.location).or_default();
        for (check, status) in record.checks() {
            let Some(step) = CHECKED_STEPS.iter().position(|(subject, ..)| *subject == check.subject) else { continue };
            counts.checks[step][status as usize] += 1;
            if check.subject == CheckSubject::Certificate && status != ConditionStatus::Unknown {
                counts.expiring += i64::from(CertificateState::of(check) == CertificateState::Expiring);
                let expiry = check.certificate.as_ref().and_then(|certificate| certificate.not_after);
                counts.first_expiry = counts.first_expiry.into_iter().chain(expiry).min();
            }
        }
    }
    let [checks, expiring, first_expiry] = [
        ("host_checks", "Checks of workloads' hosts, by their step and status"),
        ("host_certificates_expiring", "Hosts whose certificate is about to expire, with its renewal overdue"),
        ("host_certificate_expiry_time_seconds", "When the first of its hosts' certificates expires, since 1970"),
    ]
    .map(|(name, help)| {
        let family = Family::<Vec<(&str, String)>, Gauge>::default();
        registry.register(name, help, family.clone());
        family
    });
    for (location, counts) in by_location {
        let labels = vec![("location", location.to_string())];
        for ((_, step, _), by_status) in CHECKED_STEPS.into_iter().zip(counts.checks) {
            for (status, word) in STATUSES {
                let labels = [labels.clone(), vec![("step", step.to_owned()), ("status", word.to_owned())]].concat();
                checks.get_or_create(&labels).set(by_status[status as usize]);
            }
        }
        expiring.get_or_create(&labels).set(counts.expiring);
        if let Some(time) = counts.first_expiry {
            first_expiry.get_or_create(&labels).set(time.millis() / 1_000);
        }
    }
}
