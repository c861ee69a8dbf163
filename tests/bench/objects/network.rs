//! Services, Ingresses and certificates.

use serde_json::{Value, json};

use super::{Deployment, condition, object, owned_by};
use crate::shape::hash;

const ENDPOINTS_PER_SLICE: usize = 100;

/// With its EndpointSlices.
pub(super) fn service(deployment: &Deployment) -> Vec<Value> {
    let Deployment { namespace, name, replicas, .. } = deployment;
    let address = format!("10.96.{}.{}", hash(name) % 250 + 1, hash(name) >> 56);
    let spec = json!({"selector": {"app": name}, "ports": [{"port": 80, "targetPort": 8080}], "clusterIP": address});
    let endpoint = |pod: &u32| {
        let target = json!({"kind": "Pod", "namespace": namespace, "name": deployment.pod_name(*pod)});
        json!({"addresses": ["10.244.9.9"], "conditions": {"ready": deployment.is_ready(*pod)}, "targetRef": target})
    };
    let slice = |(number, pods): (usize, &[u32])| {
        let owner = owned_by("v1", "Service", namespace, name);
        let fields = json!({
            "metadata": {"labels": {"kubernetes.io/service-name": name}, "ownerReferences": owner},
            "addressType": "IPv4", "ports": [{"name": "", "port": 8080}], "endpoints": Vec::from_iter(pods.iter().map(endpoint)),
        });
        object("discovery.k8s.io/v1", "EndpointSlice", (namespace, &format!("{name}-{number:05}")), fields)
    };
    let pods = Vec::from_iter(0..*replicas);
    let slices = pods.chunks(ENDPOINTS_PER_SLICE).enumerate().map(slice);
    [object("v1", "Service", (namespace, name), json!({"spec": spec}))].into_iter().chain(slices).collect()
}

fn host(name: &str) -> String {
    format!("{name}.shop.test")
}

/// One host, with a path for each of these Services.
pub fn ingress(namespace: &str, name: &str, services: &[String]) -> Value {
    let path = |service: &String| {
        let backend = json!({"service": {"name": service, "port": {"number": 80}}});
        json!({"path": format!("/{service}"), "pathType": "Prefix", "backend": backend})
    };
    let spec = json!({
        "rules": [{"host": host(name), "http": {"paths": Vec::from_iter(services.iter().map(path))}}],
        "tls": [{"hosts": [host(name)], "secretName": name}],
    });
    let status = json!({"loadBalancer": {"ingress": [{"ip": "10.244.0.200"}]}});
    object("networking.k8s.io/v1", "Ingress", (namespace, name), json!({"spec": spec, "status": status}))
}

pub(super) fn certificate(Deployment { namespace, name, .. }: &Deployment) -> Value {
    let spec = json!({"secretName": name, "dnsNames": [host(name)], "issuerRef": {"name": "public"}});
    let status = json!({
        "conditions": [condition("Ready", true, "Ready")], "notBefore": "2026-01-01T00:00:00Z", "notAfter": "2099-01-01T00:00:00Z",
    });
    object("cert-manager.io/v1", "Certificate", (namespace, name), json!({"spec": spec, "status": status}))
}
