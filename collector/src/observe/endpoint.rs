//! A workload's address inside its cluster.

use adsum_model::Text;

use crate::kinds::Family;
use crate::objects::{Body, Port, Resource};

/// Of the Services that select the workload: one with a cluster address, then the one that bears its name.
pub(super) fn find(family: &Family<'_>, domain: &str) -> Option<Text> {
    let own = &family.object.meta;
    let selecting =
        family.index.all(Resource::Services, Some(&own.namespace)).filter_map(|object| match &object.body {
            Body::Service(service) if service.selects(&family.workload.template) => Some((&object.meta.name, service)),
            _ => None,
        });
    let (name, service) = selecting.min_by_key(|(name, service)| (service.is_headless(), **name != own.name))?;
    let host = format!("{name}.{}.svc.{domain}", own.namespace);
    Some(match service.ports.iter().min_by_key(|port| !scheme(port).starts_with("http")) {
        Some(port) => format!("{}://{host}:{}", scheme(port), port.port).into(),
        None => format!("tcp://{host}").into(),
    })
}

/// A Service need not say what it speaks, so this falls back on the usual names and numbers.
fn scheme(port: &Port) -> &'static str {
    let declared = if port.app_protocol.is_empty() { &port.name } else { &port.app_protocol };
    match (port.protocol.as_str(), declared.split('-').next().unwrap_or_default(), port.port) {
        ("UDP", ..) => "udp",
        ("SCTP", ..) => "sctp",
        (_, "https", _) => "https",
        (_, "http" | "http2" | "web" | "kubernetes.io/h2c", _) => "http",
        (_, _, 443 | 8443) => "https",
        (_, _, 80 | 3000 | 8000 | 8080) => "http",
        _ => "tcp",
    }
}
