//! Pods that no built-in workload owns, judged with no configuration.

use adsum_model::link::Question;
use adsum_model::{Kind, WorkloadKey};
use serde_json::{Value, json};

use crate::written::{
    as_run, crashing, custom, deployment, ended, gone, object, owned, play, pod, replica_set, seen, terminating,
    unready, warning, with,
};

fn member(name: &str, tag: &str, second: i64) -> Value {
    owned(&custom("Database.example.test", "db", json!({})), pod(name, tag, second))
}

#[tokio::test(start_paused = true)]
async fn the_pods_of_an_unknown_controller_make_one_record_with_the_usual_causes() {
    let pods = [member("db-1", "v1", -900), member("db-2", "v1", -900)];
    let mut harness = play(&[
        (0, pods.to_vec()),
        (10, vec![crashing(&pods[0])]),
        (20, vec![crashing(&pods[1])]),
        (30, pods.to_vec()),
    ]);
    harness.until(5).await.check("Database:db", "ready Ready", "from its pods alone, so the wanted count is not known");
    let status = harness.status("db");
    assert_eq!((&status["podsOnly"], &status["desiredScale"]), (&json!(true), &Value::Null));
    harness.until(15).await.check("db", "degraded ContainerExited", "container app exited with code 7");
    harness.until(25).await.check("db", "down ContainerExited", "0 of 2 ready");
    harness.until(35).await.check("db", "ready Ready", "");
    assert_eq!(harness.records(), ["Database:db"]);
}

#[tokio::test(start_paused = true)]
async fn the_newest_pod_has_the_wanted_version_and_a_halt_is_not_ready() {
    let old = [member("db-1", "v1", -900), member("db-2", "v1", -900)];
    let mut harness = play(&[
        (0, old.to_vec()),
        (10, vec![gone(&old[1]), member("db-3", "v2", 10)]),
        (700, vec![gone(&old[0]), member("db-4", "v2", 700)]),
    ]);
    harness.until(15).await.check("db", "deploying RollingOut", "previous version v1 still serving");
    harness.until(650).await.check("db", "paused MixedVersions", "none has been replaced for 10m");
    assert!(harness.until(705).await.summary("db").starts_with("ready [v2 2]"));
}

#[tokio::test(start_paused = true)]
async fn other_programs_and_a_meshs_proxy_make_no_other_version() {
    let containers = |list: Value| json!({"spec": {"containers": list}, "status": {"containerStatuses": []}});
    let meshed =
        |tag: &str| containers(json!([{"name": "istio-proxy", "image": tag}, {"name": "app", "image": "web:v1"}]));
    let harness = seen(vec![
        with(member("db-1", "v1", -900), meshed("proxy:1")),
        with(member("db-2", "v1", -800), meshed("proxy:2")),
        with(member("db-exporter", "v1", -700), containers(json!([{"name": "exporter", "image": "exporter:7"}]))),
    ]);
    assert!(harness.await.summary("db").starts_with("ready [v1 3]"));
}

#[tokio::test(start_paused = true)]
async fn losing_every_replica_is_not_green_even_beside_a_run_that_ended_well() {
    let replica = member("db-1", "v1", -900);
    let setup = ended(&as_run(&member("db-setup", "v1", -950)), 0, -940);
    let mut harness =
        play(&[(0, vec![replica.clone(), setup.clone()]), (10, vec![gone(&replica)]), (60, vec![gone(&setup)])]);
    harness.until(5).await.check("db", "ready Ready", "");
    harness.until(55).await.check("db", "unknown NoPods", "its replicas have gone");
    assert_eq!(harness.until(90).await.records(), [""; 0]);
    assert_eq!(harness.states_of("db"), "ready unknown gone");
}

#[tokio::test(start_paused = true)]
async fn a_run_that_fails_beside_healthy_replicas_is_named_and_one_that_is_stuck_counts() {
    let backup = as_run(&member("db-backup", "v1", -100));
    let stuck = unready(&backup, -100, json!({"state": {"waiting": {"reason": "InvalidImageName"}}}));
    let replica = member("db-1", "v1", -900);
    seen(vec![replica.clone(), ended(&backup, 2, -50)]).await.check("db", "ready Ready", "run db-backup failed");
    seen(vec![replica, stuck]).await.check("db", "failed ImageInvalid", "run db-backup is stuck");
}

#[tokio::test(start_paused = true)]
async fn bare_and_static_pods_and_replica_sets_get_records() {
    let on_node = |node: &str| {
        owned(&object("Node", node, json!({"apiVersion": "v1"})), pod(&format!("etcd-{node}"), "v1", -900))
    };
    let mut set = replica_set(&custom("Fleet.example.test", "game", json!({})), "v1", 2);
    let debug = crashing(&pod("debug", "v1", -900));
    let mut bare = replica_set(&json!({}), "v2", 3);
    bare[0]["metadata"]["ownerReferences"] = json!([]);
    bare.pop();
    set.extend([bare, vec![on_node("cp-1"), on_node("cp-2"), debug.clone()]].concat());
    let mut harness = play(&[(0, set), (10, vec![terminating(&debug, 10)])]);
    assert_eq!(harness.until(5).await.records(), ["Pod:debug", "Pod:etcd", "Fleet:game", "ReplicaSet:web-v2"]);
    harness.check("debug", "failed ContainerExited", "exited with code 7");
    assert!(harness.summary("etcd").starts_with("ready [v1 2]"));
    assert!(harness.summary("game").starts_with("ready [v1 2]"));
    assert_eq!(harness.status("web-v2")["desiredScale"], 3);
    assert_eq!(harness.until(11).await.summary("debug"), "gone");
}

#[tokio::test(start_paused = true)]
async fn a_kind_with_a_built_in_name_is_not_taken_for_that_kind() {
    let owner = custom("StatefulSet.apps.example.test", "db", json!({}));
    assert_eq!(
        seen(vec![owned(&owner, pod("db-0", "v1", -900))]).await.records(),
        ["StatefulSet.apps.example.test:db"]
    );
}

#[tokio::test(start_paused = true)]
async fn pods_that_outlive_their_workload_get_a_record_and_those_that_go_with_it_do_not() {
    let objects = deployment(2);
    let going = [gone(&objects[0]), gone(&objects[1]), terminating(&objects[2], 10), terminating(&objects[3], 10)];
    let mut harness = play(&[(0, objects.clone()), (10, going.to_vec())]);
    assert_eq!(harness.until(200).await.history.last().unwrap().1, "gone");
    assert!(harness.history.iter().all(|(name, _)| name == "web"));

    let mut harness =
        play(&[(0, objects.clone()), (10, vec![terminating(&objects[0], 10)]), (200, vec![objects[0].clone()])]);
    assert_eq!(harness.until(60).await.records(), [""; 0]);
    assert_eq!(harness.until(90).await.records(), ["ReplicaSet:web-v1"]);
    let key = WorkloadKey::new("shop", "web-v1", Kind::REPLICA_SET);
    assert_eq!(harness.ask(Question::Replicas(key)).await, "web-v1-0 web-v1-1");
    assert_eq!(harness.until(201).await.records(), ["Deployment:web"]);
}

#[tokio::test(start_paused = true)]
async fn a_pods_own_values_are_struck_out_and_an_orphans_events_are_not_quoted() {
    let env = json!([{"name": "app", "image": "web:v1", "env": [{"name": "PASSWORD", "value": "plum-7741-walrus"}]}]);
    let waiting = |pod: Value| {
        let pod = with(pod, json!({"spec": {"containers": env}}));
        let pod = unready(&pod, -900, json!({"state": {"waiting": {"reason": "ContainerCreating"}}}));
        vec![warning(&pod, 0, "FailedCreatePodSandBox", "the plugin rejects plum-7741-walrus"), pod]
    };
    let orphan = owned(&object("StatefulSet", "db", json!({})), pod("db-0", "v1", -900));
    for (pod, said) in [(member("db-1", "v1", -900), "rejects [value]"), (orphan, "`kubectl describe pod` says more")] {
        let harness = seen(waiting(pod)).await;
        harness.check("db", "failed SandboxFailed", said);
        assert!(!harness.wire.contains("7741"));
    }
}
