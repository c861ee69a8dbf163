//! A collector that checks the name, the certificate and the answer of many hosts. nginx serves them all.

use std::time::{Duration, Instant};

use adsum_tests::authority::Authority;
use adsum_tests::background::block_on;
use adsum_tests::eventually;
use adsum_tests::lab::{Cluster, SERVE, workload};
use adsum_tests::process::Process;
use adsum_tests::traefik::{ADDRESS, dns_server};
use adsum_tests::usage::{cpu, memory};
use reqwest::Method;
use serde_json::{Value, json};

use crate::api_server::ApiServer;
use crate::figures::Figures;
use crate::fleet::{Aggregator, Build, Store, share_of_a_core};

const HOSTS_PER_WORKLOAD: usize = 2;
/// In five seconds, a cluster at rest renews a few leases.
const QUIET_WRITES: u64 = 5;
const MEASURED: Duration = Duration::from_secs(120);
/// By then the checks of the start are over, and each kind is repeated at its full rate.
const SETTLING: Duration = Duration::from_secs(60);

pub fn run(figures: &mut Figures, hosts: usize) {
    figures.begin("Hosts");
    let cluster = Cluster::without_node("bench");
    let objects = Vec::from_iter((0..hosts / HOSTS_PER_WORKLOAD).flat_map(site));
    cluster.apply(&json!({"apiVersion": "v1", "kind": "List", "items": objects}));
    await_rest(&cluster);
    block_on(write_statuses(&cluster));
    await_rest(&cluster);

    let aggregator = Aggregator::start(&Build::current(), Store::Sqlite, "");
    let _servers = (dns_server(&cluster, ADDRESS), nginx(&cluster, &aggregator));
    let collector = aggregator.collector_inside("big", &cluster, "--allow-checks");
    let started = Instant::now();
    let passing =
        |step: &str| format!("adsum_host_checks{{location=\"big\",step=\"{step}\",status=\"true\"}} {hosts}\n");
    let all_pass = |metrics: &String| ["Certified", "Answering"].iter().all(|step| metrics.contains(&passing(step)));
    eventually(|| aggregator.get("/metrics"), all_pass);
    figures.note("hosts", hosts as f64, "");
    figures.note("all checked after", started.elapsed().as_secs_f64(), "s");

    std::thread::sleep(SETTLING);
    let requests = || std::fs::read_to_string(aggregator.user.home().join("requests")).unwrap().lines().count();
    let before = requests();
    figures.note("at rest", share_of_a_core(MEASURED, || cpu(collector.id())), "% of a core");
    figures.note("requests", (requests() - before) as f64 / MEASURED.as_secs_f64(), "a second");
    figures.note("peak", memory(collector.id(), "VmHWM"), "MiB");
    assert!(all_pass(&aggregator.get("/metrics")));
}

fn site(number: usize) -> [Value; 3] {
    let name = format!("site-{number}");
    let mut deployment = workload("Deployment", &name, 1, "v1", SERVE);
    deployment["metadata"]["annotations"] = json!({"adsum/check": "/healthz 200"});
    deployment["spec"]["template"]["spec"]["schedulerName"] = "none".into();
    let paths =
        [json!({"path": "/", "pathType": "Prefix", "backend": {"service": {"name": name, "port": {"number": 80}}}})];
    let rule = |host| json!({"host": format!("{name}-{host}.shop.test"), "http": {"paths": paths}});
    let spec = json!({"rules": Vec::from_iter((0..HOSTS_PER_WORKLOAD).map(rule)), "tls": [{"secretName": "shop"}]});
    [
        deployment,
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": {"selector": {"app": name}, "ports": [{"port": 80}]}}),
        json!({"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": name}, "spec": spec}),
    ]
}

/// As a kubelet and an ingress controller would.
async fn write_statuses(cluster: &Cluster) {
    let api = ApiServer::of(cluster);
    let container = json!({"name": "app", "ready": true, "restartCount": 0, "image": "app", "imageID": "", "state": {"running": {}}});
    let pod = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}], "containerStatuses": [container]});
    let ingress = json!({"loadBalancer": {"ingress": [{"ip": ADDRESS}]}});
    for (group, resource, status) in [("api/v1", "pods", pod), ("apis/networking.k8s.io/v1", "ingresses", ingress)] {
        let status = json!({"status": status});
        for name in cluster.kubectl(&format!("get {resource} -o jsonpath={{.items[*].metadata.name}}")).split(' ') {
            api.send(Method::PATCH, &format!("/{group}/namespaces/shop/{resource}/{name}/status"), Some(&status)).await;
        }
    }
}

fn nginx(cluster: &Cluster, aggregator: &Aggregator) -> Process {
    let user = &aggregator.user;
    let (certificate, key) = Authority::named("Bench CA").issue("*.shop.test", [-1, 89]);
    user.write("site.pem", &(certificate + &key));
    let temporary =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|it| format!("{it}_temp_path {it};")).join(" ");
    let server = "listen 443 ssl; ssl_protocols TLSv1.2 TLSv1.3; ssl_certificate site.pem; ssl_certificate_key site.pem; return 200;";
    let http = format!("access_log requests; {temporary} server {{ {server} }}");
    user.write("nginx.conf", &format!("daemon off; master_process off; pid nginx.pid; events {{}} http {{ {http} }}"));
    let mut command = cluster.attach(ADDRESS, cluster.program("nginx"));
    command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(user.home());
    Process::start(command)
}

/// The controllers go on writing statuses and slices long after the last object is made.
fn await_rest(cluster: &Cluster) {
    let position = || {
        std::thread::sleep(Duration::from_secs(5));
        let page: Value = serde_json::from_str(&cluster.kubectl("get --raw /api/v1/namespaces?limit=1")).unwrap();
        page["metadata"]["resourceVersion"].as_str().unwrap().parse::<u64>().unwrap()
    };
    let mut before = position();
    let waiting = Instant::now();
    loop {
        let now = position();
        if now - std::mem::replace(&mut before, now) <= QUIET_WRITES {
            return;
        }
        assert!(waiting.elapsed() < Duration::from_secs(900), "the cluster does not come to rest");
    }
}
