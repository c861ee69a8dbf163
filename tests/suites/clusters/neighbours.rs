//! Agreement with other tools: Kubernetes' own selectors, and objects as BlanketOps shapes them.

use adsum_model::{Labels, Selector};
use adsum_tests::lab::{Cluster, SERVE, workload};
use adsum_tests::process::fixed_port;
use serde_json::json;

use super::SingleCluster;
use super::endpoints::dns_server;

#[test]
fn selectors_pick_and_refuse_what_the_api_server_does() {
    let cluster = Cluster::without_node("labels");
    let fleet = [
        ("a", json!({"env": "prod", "n": "1"})),
        ("b", json!({"env": "", "x.io/n": "12"})),
        ("c", json!({"in": "in", "n": "x"})),
        ("d", json!({})),
    ];
    for (name, labels) in &fleet {
        cluster.apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "labels": labels}}));
    }
    let selectors = "env=prod|env==prod|env!=prod|env=|env!=|env|!env|! env| env = prod , n |env in (prod)|env in(prod,)|env in ()|\
        env notin (prod,x)|env notin ()|n>0|n<2|x.io/n>2|n>-1|n>x|n>|in|in in (in)|in=in|env in (,)|env,!n|env=prod,env=x|\
        env=prod,|,env|env prod|env in prod|env in (prod|env in (a b)|!env=prod|!|=prod|env===prod|env=a/b|-a|X.io/n|env=(prod)|env IN (prod)";
    for selector in selectors.split('|') {
        let output = cluster
            .kubectl_command("get secrets -o jsonpath={.items[*].metadata.name} --selector")
            .arg(selector)
            .output()
            .unwrap();
        let theirs = output.status.success().then(|| String::from_utf8(output.stdout).unwrap());
        let ours = selector.parse::<Selector>().ok().map(|selector| {
            let labels = |labels| serde_json::from_value::<Labels>(labels).unwrap();
            let picked =
                fleet.iter().filter(|(name, it)| selector.matches(&name.parse().unwrap(), &labels(it.clone())));
            Vec::from_iter(picked.map(|(name, _)| *name)).join(" ")
        });
        assert_eq!(ours, theirs, "{selector:?}: {}", String::from_utf8_lossy(&output.stderr));
    }
}

impl SingleCluster {
    /// A service unit and its route. Nothing has an owner, and the Ingress leads to port 80 whatever the unit's is.
    fn service_unit(&self, unit: &str, port: u16) {
        let labels = json!({"serviceUnit": unit});
        let mut deployment = workload("Deployment", unit, 2, "v1", SERVE);
        deployment["metadata"]["labels"] = labels.clone();
        let spec = &mut deployment["spec"];
        (spec["selector"]["matchLabels"], spec["template"]["metadata"]["labels"]) = (labels.clone(), labels.clone());
        let container = &mut spec["template"]["spec"]["containers"][0];
        (container["name"], container["ports"]) = (unit.into(), json!([{"containerPort": port}]));
        self.cluster.apply(&deployment);
        let service = json!({"selector": labels, "ports": [{"port": port, "targetPort": port}]});
        self.cluster
            .apply(&json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": unit}, "spec": service}));

        let ingress = format!("blanketops--environment-route-{unit}-test");
        self.cluster.kubectl(&format!(
            "create ingress {ingress} --class nginx --rule {unit}.test/*={unit}:80,tls=blanketops-tls-{unit}-test"
        ));
        self.cluster
            .write_status(&format!("ingress/{ingress}"), json!({"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}));
    }
}

#[test]
fn blanketops_units_get_records_and_a_route_to_the_wrong_port_fails_the_gate() {
    let port = fixed_port();
    let _dns = dns_server(port, &["--host-record=front.test,api.test,127.0.0.1"]);
    let lab = SingleCluster::start("", &format!("--dns-server 127.0.0.1:{port}"));
    lab.service_unit("front", 80);
    lab.service_unit("api", 8080);
    lab.server.user.run("wait shop/front --current --hold 0s");
    let front = lab.status("front");
    assert_eq!(json!([front["endpoint"], front["serving"]]), json!(["https://front.test", 2]));

    lab.cluster.kubectl("rollout status deployment/api");
    lab.await_verdict("api", "failed PortMissing", "port 80");
    let (code, _, said) = lab.server.user.try_run("wait shop/api --current --patience 0s");
    assert_eq!(code, Some(1), "{said}");
    crate::assert_mentions(
        &lab.server.user.run("why shop/api"),
        &["port missing", "blanketops--environment-route-api-test", "Nothing serves in east"],
    );
}
