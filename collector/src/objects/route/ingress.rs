//! An Ingress, at `v1` or at the retired versions that saved files still hold.

use adsum_model::Text;
use serde::Deserialize;

use super::{Admission, Balanced, PortName, Route, Rule, body, exact_host, plain_path};
use crate::objects::{Parts, Read, nullable, parse};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    #[serde(alias = "backend")]
    default_backend: Option<Backend>,
    #[serde(deserialize_with = "nullable")]
    rules: Vec<HostRule>,
    #[serde(deserialize_with = "nullable")]
    tls: Vec<Tls>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct HostRule {
    host: Text,
    #[serde(deserialize_with = "nullable")]
    http: Http,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Http {
    #[serde(deserialize_with = "nullable")]
    paths: Vec<Path>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Path {
    path: String,
    backend: Backend,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Backend {
    service: Option<Service>,
    service_name: Option<Text>,
    service_port: Option<PortName>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Service {
    name: Text,
    port: ServicePort,
}

#[derive(Default, Deserialize)]
struct ServicePort {
    number: Option<PortName>,
    name: Option<PortName>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tls {
    #[serde(deserialize_with = "nullable")]
    hosts: Vec<Text>,
}

impl Tls {
    fn covers(&self, host: &str) -> bool {
        let parent = host.split_once('.').map(|(_, parent)| parent);
        self.hosts.is_empty()
            || self.hosts.iter().any(|own| own == host || own.strip_prefix("*.").is_some_and(|it| Some(it) == parent))
    }
}

pub(in crate::objects) fn read(json: &str) -> Read {
    let Parts { metadata, spec, status } = parse::<Parts<Spec, Balanced>>(json)?;
    let rule = |host: &str, path: &str, backend: &Backend| {
        let (service, port) = match &backend.service {
            Some(Service { name, port }) => (name, port.number.as_ref().or(port.name.as_ref())),
            None => (backend.service_name.as_ref()?, backend.service_port.as_ref()),
        };
        Some(Rule {
            host: exact_host(host),
            path: plain_path(path),
            secure: spec.tls.iter().any(|tls| tls.covers(host)),
            namespace: metadata.namespace.clone(),
            service: service.clone(),
            // AWS's controller reads this name as "see my annotations".
            port: port.filter(|port| !matches!(port, PortName::Name(name) if name == "use-annotation")).cloned(),
        })
    };
    let mut rules = Vec::new();
    for HostRule { host, http } in &spec.rules {
        rules.extend(http.paths.iter().filter_map(|path| rule(host, &path.path, &path.backend)));
        rules.extend(spec.default_backend.iter().filter(|_| http.paths.is_empty()).filter_map(|it| rule(host, "", it)));
    }
    rules.extend(spec.default_backend.iter().filter_map(|backend| rule("", "", backend)));
    let address = status.address();
    let admission = if address.is_some() { Admission::Admitted } else { Admission::Awaited("has no address") };
    let changed = metadata.last_change_or_creation();
    body(metadata, Route { rules, admission, address, parents: Vec::new(), changed })
}
