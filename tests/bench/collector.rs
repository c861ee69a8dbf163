//! A collector's memory and rest, on a real API server that holds a large cluster, and its memory in the largest.

use std::net::UdpSocket;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use adsum_tests::lab::Cluster;
use adsum_tests::usage::{cpu, memory};

use crate::figures::Figures;
use crate::fleet::{Aggregator, Build, Store, share_of_a_core, wait_until};
use crate::stand_in::StandIn;
use crate::{etcd, objects};

/// The limit of Kubernetes.
pub const MOST_PODS: usize = 150_000;
const AT_REST: Duration = Duration::from_secs(60);
/// In bytes, of a workload that has a host.
const SMALLEST_REPORT: usize = 2_000;
/// IPv4 and TCP, with its timestamps.
const PACKET_HEADERS: usize = 52;

pub fn scope(pods: usize) -> String {
    format!("Collector, {pods} pods")
}

pub fn run(figures: &mut Figures, builds: &[Build], pods: usize) {
    let cluster = etcd::cluster_with(objects::cluster(pods));
    for build in builds {
        figures.begin(&build.scope(&scope(pods)));
        measure(figures, build, &cluster, pods);
    }
}

fn measure(figures: &mut Figures, build: &Build, cluster: &Cluster, pods: usize) {
    let aggregator = Aggregator::start(build, Store::Sqlite, "");
    // In one piece, a list this long would outlast the API server's deadline.
    let list =
        || cluster.kubectl_command("get pods --all-namespaces").stdout(Stdio::null()).status().unwrap().success();
    wait_until(list);
    let started = Instant::now();
    assert!(list());
    figures.note("kubectl's list", started.elapsed().as_secs_f64(), "s");

    let collector = aggregator.collector_inside("big", cluster, "");
    let started = Instant::now();
    wait_until(|| aggregator.records("big") >= Some(objects::workloads(pods) as usize));
    figures.note("first report", started.elapsed().as_secs_f64(), "s");
    figures.note("peak", memory(collector.id(), "VmHWM"), "MiB");

    // Records go on changing until every host has had its first check.
    let url = aggregator.process.url();
    wait_until(|| {
        let before = on_the_wire(&url);
        std::thread::sleep(AT_REST / 3);
        on_the_wire(&url) - before < SMALLEST_REPORT
    });
    let before = on_the_wire(&url);
    figures.note("at rest", share_of_a_core(AT_REST, || cpu(collector.id())), "% of a core");
    figures.note("on the wire at rest", (on_the_wire(&url) - before) as f64, "bytes a minute");

    cluster.command("restart");
    wait_until(|| collector.stderr().contains("can see pods again"));
    // The other kinds may take longer.
    std::thread::sleep(AT_REST / 3);
    figures.note("peak after listing again", memory(collector.id(), "VmHWM"), "MiB");
    figures.note("of that, pages of the program's file", memory(collector.id(), "RssFile"), "MiB");
}

pub fn run_largest(figures: &mut Figures, builds: &[Build]) {
    let server = StandIn::start(objects::cluster(MOST_PODS));
    let silent_dns = UdpSocket::bind("127.0.0.1:0").unwrap();
    let flags = format!("--dns-server {}", silent_dns.local_addr().unwrap());
    for build in builds {
        figures.begin(&build.scope(&scope(MOST_PODS)));
        let aggregator = Aggregator::start(build, Store::Sqlite, "");
        aggregator.user.write("kubeconfig", &server.kubeconfig());
        let started = Instant::now();
        let collector = aggregator.collector("big", "kubeconfig", &flags);
        wait_until(|| aggregator.records("big") >= Some(objects::workloads(MOST_PODS) as usize));
        figures.note("first report", started.elapsed().as_secs_f64(), "s");
        figures.note("peak", memory(collector.id(), "VmHWM"), "MiB");
        figures.note("at rest", share_of_a_core(AT_REST / 2, || cpu(collector.id())), "% of a core");
        server.expire_watches();
        // It then observes every workload again.
        std::thread::sleep(AT_REST / 3);
        figures.note("peak after listing again", memory(collector.id(), "VmHWM"), "MiB");
    }
}

/// The bytes of every packet so far, both ways, of the one connection to an aggregator.
fn on_the_wire(url: &str) -> usize {
    let port = url.rsplit(':').next().unwrap();
    let sockets = Command::new("ss").args(["-Hti", "state", "established", &format!("dport = :{port}")]).output();
    let sockets = String::from_utf8(sockets.unwrap().stdout).unwrap();
    let counter = |name: &str| {
        let values: Vec<_> = sockets.split_whitespace().filter_map(|word| word.strip_prefix(name)).collect();
        assert_eq!(values.len(), 1, "{sockets}");
        values[0].parse::<usize>().unwrap()
    };
    counter("bytes_sent:") + counter("bytes_received:") + (counter("segs_out:") + counter("segs_in:")) * PACKET_HEADERS
}
