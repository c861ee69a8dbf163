//! Hosts and their certificates.

use adsum_model::api::CertificateList;
use adsum_model::record::{CertificateState, HostCertificate};
use adsum_model::{Timestamp, count, first_few, short_age};

use super::table::{Cell, Table, Tone};

fn tone(state: CertificateState) -> Tone {
    match state {
        CertificateState::Expired | CertificateState::Invalid | CertificateState::Failed | CertificateState::Stuck => {
            Tone::Bad
        }
        CertificateState::Issuing => Tone::Busy,
        CertificateState::Expiring => Tone::Warning,
        CertificateState::Valid => Tone::Good,
        CertificateState::Unknown => Tone::Unknown,
    }
}

fn cells(certificate: &HostCertificate, now: Timestamp, exact: bool) -> Vec<Cell> {
    let HostCertificate { host, state, issuer, not_after, .. } = certificate;
    let expires = not_after.map(|end| match end > now {
        _ if exact => end.to_seconds(),
        true => format!("in {}", short_age(end.since(now))),
        false => end.ago(now),
    });
    vec![
        Cell::new(host),
        Cell::new(state.as_str()).toned(tone(*state)),
        Cell::or_dash(expires),
        Cell::or_dash(issuer.as_ref()),
    ]
}

/// For one record, whose steps already give the message.
pub(super) fn of_record(certificates: &[HostCertificate], now: Timestamp) -> Table {
    Table::new(["HOST", "CERTIFICATE", "EXPIRES", "ISSUER"])
        .with_rows(certificates.iter().map(|it| cells(it, now, false)))
}

pub(crate) fn of_fleet(list: &CertificateList, wide: bool) -> Table {
    let names = |names: Vec<String>, noun| match names.len() {
        _ if wide => names.join(", "),
        ..=2 => first_few(names),
        many => count(many as u32, noun),
    };
    let headings = ["HOST", "STATE", "EXPIRES", "ISSUER", "WORKLOADS", "LOCATIONS", "MESSAGE"];
    Table::new(headings).with_rows(list.items.iter().map(|item| {
        let locations = names(item.locations.iter().map(ToString::to_string).collect(), "location");
        let rest = [names(item.workloads.clone(), "workload"), locations, item.certificate.message.clone()];
        cells(&item.certificate, list.time, wide).into_iter().chain(rest.map(Cell::new)).collect()
    }))
}
