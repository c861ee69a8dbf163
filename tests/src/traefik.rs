//! Traefik as a cluster's Ingress, Gateway and IngressRoute controller, with DNS that leads to it.

use serde_json::json;

use crate::lab::Cluster;
use crate::process::{Process, packaging_tool};
use crate::{assert_in_module, eventually};

/// On the cluster's pod network.
pub const ADDRESS: &str = "10.244.255.1";

const GATEWAY_KINDS: [&str; 6] = ["BackendTLSPolicy", "Gateway", "GatewayClass", "GRPCRoute", "HTTPRoute", "TLSRoute"];
const OWN_KINDS: [&str; 10] = [
    "IngressRoute",
    "IngressRouteTCP",
    "IngressRouteUDP",
    "Middleware",
    "MiddlewareTCP",
    "ServersTransport",
    "ServersTransportTCP",
    "TLSOption",
    "TLSStore",
    "TraefikService",
];

pub struct Traefik {
    pub process: Process,
    _dns: Process,
}

/// The DNS server of whatever is run by [`Cluster::enter`]. Names under `.test` have this address, but for `.gone.test`.
pub fn dns_server(cluster: &Cluster, address: &str) -> Process {
    let mut command = cluster.enter("/usr/sbin/dnsmasq");
    command.args([
        "--keep-in-foreground",
        "--conf-file=/dev/null",
        "--pid-file",
        "--no-resolv",
        "--no-hosts",
        "--log-facility=-",
    ]);
    command.args(["--listen-address=127.0.0.1", "--bind-interfaces", "--local=/#/", "--address=/gone.test/"]);
    command.arg(format!("--address=/test/{address}"));
    let server = Process::start(command);
    server.await_output("started");
    server
}

impl Traefik {
    pub fn start(cluster: &Cluster) -> Self {
        assert_in_module(&["traefik"]);
        // It watches every kind that it knows, and serves nothing until all of them exist.
        cluster.install_crds("gateway.networking.k8s.io/v1", &GATEWAY_KINDS);
        cluster.install_crd("gateway.networking.k8s.io/v1beta1", "ReferenceGrant");
        cluster.install_crds("traefik.io/v1alpha1", &OWN_KINDS);
        cluster.apply(&json!({
            "apiVersion": "gateway.networking.k8s.io/v1", "kind": "GatewayClass", "metadata": {"name": "traefik"},
            "spec": {"controllerName": "traefik.io/gateway-controller"},
        }));
        let mut command = cluster.attach(ADDRESS, packaging_tool("traefik"));
        command.args(["--global.checkNewVersion=false", "--global.sendAnonymousUsage=false", "--log.level=INFO"]);
        command.args([
            "--entryPoints.web.address=:80",
            "--entryPoints.websecure.address=:443",
            "--providers.kubernetesCRD",
        ]);
        command.arg(format!("--providers.kubernetesIngress.ingressEndpoint.ip={ADDRESS}"));
        command.arg(format!("--providers.kubernetesGateway.statusAddress.ip={ADDRESS}"));
        let process = Process::start(command);
        let class =
            || (cluster.kubectl("get gatewayclass traefik -o jsonpath={.status}"), process.stdout(), process.stderr());
        eventually(class, |(status, ..)| status.contains("Accepted"));
        Self { process, _dns: dns_server(cluster, ADDRESS) }
    }
}
