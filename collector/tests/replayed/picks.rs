//! Which replica and container a session goes to.

use adsum_collector::Settings;
use adsum_model::link::Question;
use serde_json::{Value, json};

use crate::faults::Fault;
use crate::harness::{Harness, allowing_sessions, recording, settings};
use crate::written::{deployment, play_with, with};

async fn at(second: u64, name: &str) -> Harness {
    let mut harness = Harness::playing(&recording(name), allowing_sessions());
    harness.run(second).await;
    harness
}

impl Harness {
    /// `workload` is `NAME` or `KIND:NAME`.
    pub(crate) async fn pick(&mut self, action: &str, workload: &str, choice: Value) -> String {
        let (kind, name) = workload.split_once(':').unwrap_or(("Deployment", workload));
        let workload = json!({"namespace": "shop", "kind": kind, "name": name});
        let pick = with(json!({"workload": workload, "action": {"type": action, "port": 80}}), choice);
        self.ask(Question::ChooseReplica(serde_json::from_value(pick).unwrap())).await
    }

    async fn both(&mut self, workload: &str) -> [String; 2] {
        [self.pick("exec", workload, json!({})).await, self.pick("logs", workload, json!({})).await]
    }
}

#[track_caller]
fn check(reply: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| reply.contains(part)), "{reply}");
}

#[tokio::test(start_paused = true)]
async fn each_switch_allows_only_its_own_sessions() {
    for (allow_exec, allow_logs) in [(false, false), (true, false), (false, true)] {
        let mut harness =
            Harness::playing(&recording("crash_and_rollback"), Settings { allow_exec, allow_logs, ..settings() });
        harness.run(1).await;
        for (action, allowed, flag) in [
            ("exec", allow_exec, "--allow-exec"),
            ("connection", allow_exec, "--allow-exec"),
            ("logs", allow_logs, "--allow-logs"),
        ] {
            check(&harness.pick(action, "web", json!({})).await, &[if allowed { "v1 app" } else { flag }]);
        }
        check(&harness.pick("fromALaterRelease", "web", json!({})).await, &["too old"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_order_to_dial_back_is_checked_like_a_pick() {
    for (settings, replica, words) in
        [(settings(), None, "--allow-exec"), (allowing_sessions(), Some("etcd-0"), "no replica etcd-0")]
    {
        let mut harness = play_with(settings, &[(0, deployment(1))]);
        harness.run(1).await;
        let workload = json!({"namespace": "shop", "kind": "Deployment", "name": "web"});
        let order =
            json!({"ticket": "any", "pick": {"workload": workload, "replica": replica, "action": {"type": "exec"}}});
        let question = Question::DialBack(serde_json::from_value(order).unwrap());
        check(&harness.ask(question).await, &[words]);
    }
}

#[tokio::test(start_paused = true)]
async fn in_a_failed_rollout_exec_goes_to_what_serves_and_logs_to_what_crashes() {
    let mut harness = at(22, "crash_and_rollback").await;
    assert_eq!(harness.both("web").await, ["v1 app", "crash app, unready"]);
    assert_eq!(harness.pick("logs", "web", json!({"version": "v1"})).await, "v1 app");
    check(&harness.pick("exec", "web", json!({"version": "crash"})).await, &["is not running", "exited with code 3"]);
    assert_eq!(
        harness.pick("exec", "web", json!({"version": "v9"})).await,
        "shop/web in east has no replica of version v9; it has crash, v1"
    );
    check(&harness.pick("exec", "web", json!({"container": "db"})).await, &["has no container db; it has app"]);
    let previous = json!({"version": "v1", "action": {"previous": true}});
    check(&harness.pick("logs", "web", previous).await, &["has no previous run"]);
}

#[tokio::test(start_paused = true)]
async fn exec_moves_to_the_wanted_version_with_its_first_ready_replica() {
    let mut harness = at(1, "rollout_and_rollback").await;
    while !harness.summary("web").starts_with("deploying [v2 1, v1") {
        assert_eq!(harness.pick("exec", "web", json!({})).await, "v1 app");
    }
    assert_eq!(harness.pick("exec", "web", json!({})).await, "v2 app");
}

#[tokio::test(start_paused = true)]
async fn a_failing_replica_that_has_no_log_is_passed_over_and_named() {
    let [_, logs] = at(15, "bad_image").await.both("web").await;
    check(&logs, &["v1 app, since container app of web-", "has no log yet: image localhost/web:missing"]);
}

#[tokio::test(start_paused = true)]
async fn logs_are_of_the_container_at_fault_and_exec_skips_an_injected_one() {
    let mut harness = at(40, "containers").await;
    let [exec, logs] = harness.both("init-fails").await;
    check(&exec, &["container app of init-fails-", "is not running"]);
    assert_eq!(logs, "v1 migrate, unready");
    check(&harness.both("sidecar-crashes").await[1], &["v1 proxy"]);
    assert_eq!(harness.both("not-found").await, ["v1 app, unready"; 2]);

    let mut harness = at(30, "webhook").await;
    assert_eq!(harness.both("meshed").await, ["v2 app"; 2]);
    assert_eq!(harness.both("bad-sidecar").await, ["v1 app, unready", "v1 mesh-proxy, unready"]);
}

#[tokio::test(start_paused = true)]
async fn the_container_that_kubectl_would_use_is_the_default_if_the_pod_has_it() {
    for (annotation, expected) in [("debug", "v1 debug"), ("absent", "v1 app")] {
        let mut objects = deployment(1);
        let pod = &mut objects[2];
        pod["metadata"]["annotations"] = json!({"kubectl.kubernetes.io/default-container": annotation});
        for list in ["/spec/containers", "/status/containerStatuses"] {
            let list = pod.pointer_mut(list).unwrap().as_array_mut().unwrap();
            list.push(with(list[0].clone(), json!({"name": "debug"})));
        }
        let mut harness = play_with(allowing_sessions(), &[(0, objects)]);
        harness.run(1).await;
        assert_eq!(harness.both("web").await, [expected; 2]);
        assert_eq!(harness.pick("exec", "web", json!({"container": "app"})).await, "v1 app");
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_that_has_ended_has_a_log_and_takes_no_command() {
    let [exec, logs] = at(30, "cron").await.both("CronJob:failing").await;
    check(&exec, &["has ended"]);
    assert_eq!(logs, "v1 app, unready");
}

#[tokio::test(start_paused = true)]
async fn a_replica_on_a_dead_node_is_never_chosen() {
    let mut harness = at(70, "nodes").await;
    harness.both("stranded").await.iter().for_each(|reply| check(reply, &["cannot be reached", "doomed"]));
    assert_eq!(harness.both("straddling").await[0], "v1 app");
}

#[tokio::test(start_paused = true)]
async fn a_collector_that_cannot_see_its_pods_says_so_and_not_that_there_are_none() {
    let mut harness = play_with(allowing_sessions(), &[(0, deployment(1))]);
    harness.cluster.set(&[("/pods", Fault::Status(403))]);
    harness.run(5).await;
    check(&harness.both("web").await[0], &["cannot choose a replica in east"]);
}
