//! Custom resources whose status is read, their parts, and KEDA's scalers.

use adsum_collector::{Registry, Rules};
use serde_json::{Value, json};

use crate::faults::Fault;
use crate::harness::{Harness, allowing_sessions};
use crate::written::{
    as_run, condition, crashing, custom, deployment, ended, gone, job, job_ended, owned, pod, seen, terminating, time,
    with, written,
};

const PASSWORD: &str = "swordfish";

fn play(steps: &[(u64, Vec<Value>)]) -> Harness {
    let mut rules = Rules::shipped();
    rules.add_kind("Database.example.test".parse().unwrap());
    Harness::with_kinds(&written(steps), allowing_sessions(), Registry::new(&rules).unwrap())
}

fn database(status: &str, reason: &str, message: &str) -> Value {
    let ready = with(condition("Ready", status, reason, message), json!({"observedGeneration": 1}));
    custom("Database.example.test", "db", json!({"spec": {"login": PASSWORD}, "status": {"conditions": [ready]}}))
}

fn ready() -> Value {
    database("True", "", "")
}

fn replica(name: &str) -> Value {
    owned(&ready(), pod(name, "v1", -900))
}

fn edited(resource: &Value, second: i64, spec: Value) -> Value {
    let metadata = json!({"generation": 2, "managedFields": [{"time": time(second)}]});
    with(resource.clone(), json!({"metadata": metadata, "spec": spec}))
}

#[tokio::test(start_paused = true)]
async fn the_operators_word_counts_and_its_pods_outrank_it() {
    let full = database("False", "DiskFull", "the volume is full");
    let pods = [replica("db-1"), replica("db-2")];
    let mut harness = play(&[
        (0, vec![ready(), pods[0].clone(), pods[1].clone()]),
        (10, vec![full]),
        (20, pods.iter().map(crashing).collect()),
        (30, vec![ready()]),
    ]);
    assert_eq!(harness.until(5).await.summary("Database:db"), "ready [v1 2]");
    harness.until(15).await.check(
        "db",
        "failed OperatorFailure",
        "its operator says: Ready is False (DiskFull): the volume is full",
    );
    assert_eq!(harness.condition("db", "Reconciled"), "False OperatorFailure");
    harness.until(25).await.check(
        "db",
        "down ContainerExited",
        "0 of 2 ready; its operator says: Ready is False (DiskFull)",
    );
    harness.until(35).await.check("db", "down ContainerExited", "exited with code 7");
}

#[tokio::test(start_paused = true)]
async fn a_status_with_no_evidence_is_unknown_over_healthy_pods() {
    let silent = with(ready(), json!({"status": null}));
    play(&[(0, vec![silent, replica("db-1")])]).until(1).await.check("db", "unknown NoEvidence", "does not say");
}

#[tokio::test(start_paused = true)]
async fn an_edit_is_not_ready_until_the_operator_has_answered_or_had_time_to() {
    let mut harness = play(&[(0, vec![ready()]), (10, vec![edited(&ready(), 10, json!({"version": "2"}))])]);
    harness.until(300).await.check("db", "deploying OperatorWorking", "waiting for its operator to pick up the change");

    let undated = with(ready(), json!({"status": {"conditions": [condition("Ready", "True", "", "")]}}));
    let mut harness = play(&[(0, vec![undated.clone()]), (10, vec![edited(&undated, 10, json!({"version": "2"}))])]);
    assert!(harness.until(35).await.summary("db").starts_with("deploying [2 0]"));
    assert_eq!(harness.until(45).await.summary("db"), "ready [2 0]");
}

/// It asks for an image, and says nothing of generations.
fn asking_for(tag: &str, status: &str, reason: &str) -> Value {
    let image = pod("any", tag, 0)["spec"]["containers"][0]["image"].clone();
    let conditions = [condition("Ready", status, reason, "")];
    with(ready(), json!({"spec": {"image": image}, "status": {"conditions": conditions}}))
}

fn starting(pod: &Value) -> Value {
    with(pod.clone(), json!({"status": {"phase": "Pending", "conditions": [], "containerStatuses": []}}))
}

#[tokio::test(start_paused = true)]
async fn a_new_resource_is_never_down_while_its_first_pods_start() {
    let first = owned(&ready(), pod("db-1", "v1", 10));
    let mut harness = play(&[
        (0, vec![with(asking_for("v1", "", ""), json!({"status": null}))]),
        (10, vec![starting(&first)]),
        (11, vec![asking_for("v1", "False", "Reconciling")]),
        (40, vec![first]),
        (41, vec![asking_for("v1", "True", "")]),
    ]);
    assert!(harness.until(5).await.summary("db").starts_with("unknown [v1 0]"));
    assert_eq!(harness.until(50).await.states_of("db"), "unknown deploying ready");
}

#[tokio::test(start_paused = true)]
async fn an_upgrade_that_replaces_the_only_pod_is_one_rollout_and_old_pods_keep_their_version() {
    let [old, new] =
        [replica("db-1"), with(owned(&ready(), pod("db-1", "v2", 25)), json!({"metadata": {"uid": "new"}}))];
    let upgraded = |status| edited(&asking_for("v2", status, "Unspecified"), 10, json!({}));
    let mut harness = play(&[
        (0, vec![asking_for("v1", "True", ""), old.clone()]),
        (10, vec![upgraded("True")]),
        (12, vec![upgraded("False")]),
        (20, vec![terminating(&old, 20)]),
        (22, vec![gone(&terminating(&old, 20))]),
        (25, vec![starting(&new)]),
        (30, vec![new]),
        (31, vec![upgraded("True")]),
    ]);
    assert!(harness.until(15).await.summary("db").starts_with("deploying [v2 0, v1 1]"));
    assert_eq!(harness.until(100).await.states_of("db"), "ready deploying ready");
    assert_eq!(harness.summary("db"), "ready [v2 1]");
}

#[tokio::test(start_paused = true)]
async fn ready_over_pods_with_another_image_is_not_believed() {
    let mut harness = play(&[(0, vec![edited(&asking_for("v2", "True", ""), 0, json!({})), replica("db-1")])]);
    assert_eq!(harness.until(60).await.summary("db"), "deploying [v2 0, v1 1] previous version v1 still serving");
    harness.until(700).await.check("db", "paused MixedVersions", "none has been replaced");
}

#[tokio::test(start_paused = true)]
async fn from_pods_alone_an_upgrade_is_not_ready_while_a_stopped_pod_awaits_its_replacement() {
    let unread = custom("Cache.example.test", "cache", json!({}));
    let made = |name, tag, second| owned(&unread, pod(name, tag, second));
    let [one, two] = ["a", "b"].map(|name| made(name, "v1", -900));
    let mut harness = play(&[
        (0, vec![one.clone(), two.clone()]),
        (10, vec![gone(&terminating(&one, 10))]),
        (12, vec![made("c", "v2", 12)]),
        (20, vec![terminating(&two, 20)]),
        (22, vec![gone(&terminating(&two, 20))]),
        (28, vec![made("d", "v2", 28)]),
        (50, vec![gone(&terminating(&made("d", "v2", 28), 50))]),
    ]);
    harness.until(27).await.check("cache", "deploying RollingOut", "1 of 2 ready");
    assert_eq!(harness.until(100).await.states_of("cache"), "ready deploying ready");
    assert_eq!(harness.judged("cache").observation.desired, Some(1));
}

#[tokio::test(start_paused = true)]
async fn ready_over_pods_that_have_all_gone_is_not_believed() {
    let mut harness = play(&[(0, vec![ready(), replica("db-1")]), (10, vec![gone(&replica("db-1"))])]);
    harness.until(300).await.check("db", "unknown NoPods", "have gone");
}

#[tokio::test(start_paused = true)]
async fn a_deleted_resource_goes_at_once_and_its_pods_make_no_record_on_their_way_out() {
    let pod = replica("db-1");
    let mut harness = play(&[
        (0, vec![ready(), pod.clone()]),
        (10, vec![gone(&ready())]),
        (11, vec![terminating(&pod, 11)]),
        (41, vec![gone(&pod)]),
    ]);
    assert_eq!(harness.until(200).await.states_of("db"), "ready gone");
}

#[tokio::test(start_paused = true)]
async fn no_value_of_a_resource_leaves_even_after_it_was_changed() {
    let denied = database("False", "LoginFailed", &format!("the password {PASSWORD} is wrong for db"));
    let mut harness = play(&[(0, vec![denied.clone()]), (10, vec![edited(&denied, 10, json!({"login": "marlin"}))])]);
    harness.until(20).await.check("db", "failed OperatorFailure", "the password [value] is wrong for db");
    assert!(!harness.wire.contains(PASSWORD) && !harness.wire.contains("marlin"));
}

#[tokio::test(start_paused = true)]
async fn no_password_leaves_as_a_version_or_from_a_field_that_seems_harmless() {
    for fields in [
        json!({"spec": {"image": "https://bob:Zx81kqpw@dl.example.test/db.img"}}),
        json!({"spec": {"policy": "allow bob with Zx81kqpw"}}),
        json!({"status": {"uri": "postgres://bob:Zx81kqpw@db/shop"}}),
    ] {
        let mut harness = play(&[(0, vec![with(database("False", "LoginFailed", "Zx81kqpw is wrong"), fields)])]);
        harness.until(5).await.check("db", "failed OperatorFailure", "[value] is wrong");
        assert!(!harness.wire.contains("Zx81kqpw"));
    }
}

#[tokio::test(start_paused = true)]
async fn pods_that_do_not_restart_and_parts_with_a_status_outrank_it_too() {
    let on_failure = with(crashing(&replica("db-1")), json!({"spec": {"restartPolicy": "OnFailure"}}));
    let failed = ended(&as_run(&replica("db-1")), 1, -10);
    let part =
        with(owned(&ready(), database("False", "Whatever", "")), json!({"metadata": {"name": "disk", "uid": "disk"}}));
    for trouble in [on_failure, failed, part] {
        let mut harness = play(&[(0, vec![ready(), trouble])]);
        harness.run(90).await;
        assert!(harness.summary("db").starts_with("failed"), "{}", harness.summary("db"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_part_keeps_its_record_and_each_names_the_other() {
    let mut objects = deployment(2);
    objects[0] = owned(&ready(), objects[0].clone());
    let [backup, backup_pod] = job_ended(&job("backup", -100), 1, -90);
    objects.extend([ready(), owned(&ready(), backup), backup_pod]);
    let mut harness = play(&[(0, objects.clone()), (10, vec![crashing(&objects[2])])]);
    assert_eq!(harness.until(5).await.records(), ["Job:backup", "Database:db", "Deployment:web"]);
    assert_eq!(harness.summary("db"), "ready [v1 2]");
    assert_eq!(
        harness.status("db")["parts"],
        json!([{"kind": "Job", "name": "backup"}, {"kind": "Deployment", "name": "web"}])
    );
    assert_eq!(harness.status("web")["owner"], json!({"kind": "Database", "name": "db"}));
    assert_eq!(harness.status("db")["versions"][0]["replicas"], json!([]));
    assert_eq!(harness.pick("exec", "Database:db", json!({})).await, "v1 app");

    harness.until(15).await.check("db", "degraded ContainerExited", "Deployment web: container app exited with code 7");
    harness.check("web", "degraded ContainerExited", "part of Database db");
}

#[tokio::test(start_paused = true)]
async fn a_shipped_rule_is_used_by_itself_and_finds_parts_by_their_labels() {
    let kafka = custom(
        "Kafka.kafka.strimzi.io",
        "bus",
        json!({"status": {"conditions": [condition("Ready", "True", "", "")]}}),
    );
    let labels = json!({"metadata": {"labels": {"strimzi.io/kind": "Kafka", "strimzi.io/cluster": "bus"}}});
    let set = custom("StrimziPodSet.core.strimzi.io", "bus-kafka", json!({}));
    let harness = seen(vec![kafka, crashing(&with(owned(&set, pod("bus-kafka-0", "v1", -900)), labels))]).await;
    assert_eq!(harness.records(), ["Kafka:bus", "StrimziPodSet:bus-kafka"]);
    harness.check("bus", "failed ContainerExited", "StrimziPodSet bus-kafka: container app exited");
    assert_eq!(harness.status("bus-kafka")["owner"]["name"], "bus");
}

#[tokio::test(start_paused = true)]
async fn without_the_right_it_judges_the_pods_and_says_what_more_it_could_see() {
    let mut harness = play(&[(0, vec![database("False", "DiskFull", ""), replica("db-1")])]);
    harness.cluster.set(&[("databases", Fault::Status(403))]);
    harness.until(20).await.check("db", "ready Ready", "from its pods alone");
    assert_eq!(harness.gaps(), ["cannot see databases.example.test: forbidden; grant the collector list and watch"]);
    assert!(matches!(harness.proof("Pod"), (Some(_), "")));
    harness.cluster.set(&[]);
    harness.until(60).await.check("db", "failed OperatorFailure", "DiskFull");
}

#[tokio::test(start_paused = true)]
async fn a_resource_that_can_no_longer_be_read_is_unknown_and_takes_no_other_record_with_it() {
    for (fault, restart) in [(Fault::Status(403), false), (Fault::Status(500), true), (Fault::Silence, false)] {
        let mut harness = play(&[(0, vec![ready(), pod("debug", "v1", -900)])]);
        harness.until(5).await;
        harness.cluster.set(&[("databases", fault)]);
        if restart {
            harness.restart_collector();
        }
        assert!(harness.until(120).await.summary("db").starts_with("unknown"), "{}", harness.summary("db"));
        assert!(matches!(harness.proof("Pod"), (Some(..60), "")));
        harness.cluster.set(&[]);
        assert_eq!(harness.until(240).await.states_of("db"), "ready unknown ready");
    }
}

#[tokio::test(start_paused = true)]
async fn a_kind_that_was_asked_for_and_is_not_there_is_named() {
    let mut harness = play(&[(0, vec![custom("Queue.example.test", "mail", json!({}))])]);
    let gap = "cannot see Database.example.test: not served by this cluster, whose kinds of that group are Queue";
    assert_eq!(harness.until(20).await.gaps(), [gap]);
}

#[tokio::test(start_paused = true)]
async fn a_workload_at_zero_is_idle_only_while_its_scaler_works() {
    let scaler = |condition: Value| {
        let spec =
            json!({"scaleTargetRef": {"name": "web"}, "triggers": [{"metadata": {"host": "queue-77aa31.internal"}}]});
        custom("ScaledObject.keda.sh", "web", json!({"spec": spec, "status": {"conditions": [condition]}}))
    };
    let broken = condition("Ready", "False", "ScaledObjectCheckFailed", "cannot dial queue-77aa31.internal");
    for (replicas, condition, state, said) in [
        (0, condition("Ready", "True", "", ""), "idle OnDemand", "wakes it on demand"),
        (0, broken.clone(), "failed ScalerFailing", "scaler web fails: ScaledObjectCheckFailed: cannot dial [value]"),
        (2, broken, "degraded ScalerFailing", "scaler web fails"),
        (2, condition("Fallback", "True", "FallbackExists", ""), "degraded ScalerFailing", "FallbackExists"),
    ] {
        seen([deployment(replicas), vec![scaler(condition)]].concat()).await.check("web", state, said);
    }
}
