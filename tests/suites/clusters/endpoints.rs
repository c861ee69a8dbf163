//! Routes and host names, with a real DNS server on loopback. The test writes each status, to choose its moment.

use std::process::Command;

use adsum_tests::eventually;
use adsum_tests::lab::{SERVE, workload};
use adsum_tests::process::{Process, fixed_port};
use serde_json::{Value, json};

use super::{SingleCluster, conditions};
use crate::assert_each;

/// It knows these names under `.test`, denies all others there, and logs each question.
pub(super) fn dns_server(port: u16, records: &[&str]) -> Process {
    let mut command = Command::new("/usr/sbin/dnsmasq");
    command.args(["--keep-in-foreground", "--conf-file=/dev/null", "--pid-file", "--no-resolv", "--no-hosts"]);
    command.args(["--listen-address=127.0.0.1", "--bind-interfaces", "--local=/test/", &format!("--port={port}")]);
    command.args(["--log-queries", "--log-facility=-"]).args(records);
    let server = Process::start(command);
    server.await_output("started");
    server
}

impl SingleCluster {
    fn serve(&self, name: &str, annotations: Value) {
        self.cluster.kubectl(&format!("create service clusterip {name} --tcp 80"));
        let mut object = workload("Deployment", name, 1, "v1", SERVE);
        object["metadata"]["annotations"] = annotations;
        self.cluster.apply(&object);
    }
}

#[test]
fn ready_waits_for_the_routes_address_and_then_for_dns() {
    let port = fixed_port();
    let dns = dns_server(port, &["--host-record=six.test,2001:db8::1", "--host-record=route.test,127.0.0.1"]);
    let lab = SingleCluster::start("--silent-after 20s", &format!("--dns-server 127.0.0.1:{port}"));
    for rule in [
        "web --rule web.test/*=web:80,tls",
        "exempt --rule exempt.test/*=exempt:80",
        "astray --rule astray.test/*=astray:81",
    ] {
        lab.cluster.kubectl(&format!("create ingress {rule}"));
    }
    lab.serve("web", json!({"adsum/global-endpoint": "https://all.test"}));
    lab.serve("exempt", json!({"adsum/endpoint-checks": "false"}));
    lab.serve("astray", json!({}));
    lab.serve("six", json!({"adsum/endpoint": "https://six.test"}));
    lab.await_verdict("web", "deploying AwaitingAddress", "ingress web has no address");
    lab.await_verdict("exempt", "ready Ready", "");
    lab.await_verdict("astray", "failed PortMissing", "port 81");
    assert!(conditions(&lab.await_verdict("six", "ready Ready", "")).contains("Resolved=True"));
    dns.await_output("query[AAAA] six.test");
    assert!(
        ["web.test", "exempt.test", "all.test"].iter().all(|host| !dns.stderr().contains(host)),
        "{}",
        dns.stderr()
    );

    lab.cluster.write_status("ingress/web", json!({"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}));
    eventually(|| conditions(&lab.status("web")), |steps| steps.contains("Routed=True Resolved=False"));
    lab.await_verdict("web", "deploying AwaitingDns", "waiting for DNS for host web.test");

    // A server that is down says nothing of a name.
    drop(dns);
    lab.serve("unheard", json!({"adsum/endpoint": "https://unheard.test"}));
    let status = lab.await_verdict("unheard", "deploying AwaitingDns", "the resolver gives no answer");
    assert!(conditions(&status).contains("Resolved=Unknown"));
    assert!(conditions(&lab.await_verdict("six", "ready Ready", "")).contains("Resolved=True"));

    let _dns = dns_server(port, &["--host-record=web.test,127.0.0.1", "--host-record=route.test,127.0.0.1"]);
    let status = lab.await_verdict("web", "ready Ready", "");
    assert_eq!([&status["endpoint"], &status["globalEndpoint"]], ["https://web.test", "https://all.test"]);
    // No handshake goes to a loopback address.
    let expected = |step: &Value| if step["type"] == "Certified" { "Unknown" } else { "True" };
    assert_each(status["conditions"].as_array().unwrap(), |step| step["status"] == expected(step));

    lab.cluster.install_crd("gateway.networking.k8s.io/v1", "HTTPRoute");
    lab.cluster.apply(&json!({
        "apiVersion": "gateway.networking.k8s.io/v1", "kind": "HTTPRoute", "metadata": {"name": "routed"},
        "spec": {"hostnames": ["route.test"], "parentRefs": [{"name": "edge"}], "rules": [{"backendRefs": [{"name": "routed", "port": 80}]}]},
    }));
    lab.serve("routed", json!({}));
    for (accepted, standing) in [("False", "failed RouteRejected"), ("True", "ready Ready")] {
        let answer = json!({"type": "Accepted", "status": accepted, "reason": "Policy", "observedGeneration": 1});
        lab.cluster.write_status(
            "httproute/routed",
            json!({"parents": [{"parentRef": {"name": "edge"}, "conditions": [answer]}]}),
        );
        assert_eq!(lab.await_verdict("routed", standing, "")["endpoint"], "http://route.test");
    }
}
