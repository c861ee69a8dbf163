//! A real collector is linked to one aggregator, and its users reach another.

use adsum_tests::eventually;
use adsum_tests::lab::Cluster;
use adsum_tests::postgres::Database;
use adsum_tests::relay::Relay;

use super::SingleCluster;
use crate::binary::AggregatorProcess;
use crate::{assert_mentions, gists};

#[test]
fn requests_find_the_collector_before_and_after_its_aggregator_is_killed() {
    let cluster = Cluster::up("east");
    let server = AggregatorProcess::on(Some(Database::default()), "--silent-after 20s");
    let (mut other, other_port) = server.replica();
    let balancer = Relay::before(&[other_port]);
    let flags = format!("--kubeconfig {} --allow-exec --allow-logs", cluster.kubeconfig);
    let collector = server.collector("east", &format!("{flags} --endpoint https://127.0.0.1:{}", balancer.port));
    let lab = SingleCluster { collector, server, cluster, flags };
    lab.serve_web(1);
    let assert_all_is_answered = || {
        lab.server.user.run("wait shop/web --current --hold 0s");
        assert_eq!(lab.pods("web").len(), 1);
        lab.server.user.run("logs shop/web");
        let copy = "head -c 3000000 /dev/zero | adsum exec shop/web -i -- sh -c 'wc -c; exit 7'";
        assert_eq!(lab.server.user.shell(copy).outcome(), (Some(7), "3000000\n".into(), String::new()));
    };
    assert_all_is_answered();
    // Now it dials back for a session to an aggregator that does not hold its link.
    balancer.point_at(&[lab.server.port]);
    assert_all_is_answered();

    let watch = lab.server.watch("shop/web");
    other.kill();
    assert_mentions(&lab.server.process.await_output("collector connected"), &["east"]);
    eventually(|| lab.server.user.try_run("wait shop/web --current --hold 0s").0, |code| *code == Some(0));
    assert_all_is_answered();
    assert!(gists(&watch.records()).iter().all(|it| it == "web@east ready live"), "{}", watch.stdout());
}
