//! A seeded property: every pod belongs to exactly one record, whatever owns it and in whatever order objects arrive.
//!
//! `ADSUM_SEEDS=500` tries more clusters than the usual few.

use std::collections::BTreeMap;

use adsum_model::link::Question;
use adsum_model::{Kind, State, WorkloadKey};
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::harness::Harness;
use crate::written::{as_run, crashing, custom, ended, gone, object, owned, play, pod, template, with};

/// Any of these may own any other, as far as Kubernetes is concerned.
const KINDS: [&str; 12] = [
    "Deployment",
    "ReplicaSet",
    "StatefulSet",
    "DaemonSet",
    "CronJob",
    "Job",
    "Pod",
    "ConfigMap",
    "Service",
    "Database.example.test",
    "Kafka.kafka.strimzi.io",
    "SparkApplication.sparkoperator.k8s.io",
];

fn make(kind: &str, number: usize, random: &mut StdRng) -> Value {
    let name = format!("{}-{number}", ["app", "task", "x"].choose(random).unwrap());
    let spec = json!({"spec": {"replicas": 1, "template": template("v1"), "schedule": "0 0 1 1 *"}});
    let made = match kind {
        "Pod" => {
            let pod = pod(&name, ["v1", "v2"].choose(random).unwrap(), -900 - number as i64);
            match random.random_range(0..6) {
                0 => crashing(&pod),
                1 => as_run(&pod),
                2 => ended(&as_run(&pod), 0, -100),
                _ => pod,
            }
        }
        _ if kind.contains('.') => {
            custom(kind, &name, json!({"status": {"conditions": [{"type": "Ready", "status": "True"}]}}))
        }
        _ => object(kind, &name, spec),
    };
    if random.random_bool(0.2) { with(made, json!({"metadata": {"generateName": "gen-"}})) } else { made }
}

/// Objects with owners at random, and those of them that are deleted, so that what they own is left behind.
fn cluster(random: &mut StdRng) -> (Vec<Value>, Vec<Value>) {
    let mut objects: Vec<Value> = Vec::new();
    for number in 0..60 {
        let kind = if number > 20 { "Pod" } else { KINDS.choose(random).unwrap() };
        let object = make(kind, number, random);
        let owner = objects[..objects.len().min(26)].choose(random).filter(|_| random.random_bool(0.8));
        objects.push(owner.map_or(object.clone(), |owner| owned(owner, object)));
    }
    objects.shuffle(random);
    objects.into_iter().partition(|_| random.random_bool(0.9))
}

/// For each pod, the records that list it.
async fn records_by_pod(harness: &mut Harness) -> BTreeMap<String, Vec<String>> {
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for record in harness.records() {
        let (kind, name) = record.split_once(':').unwrap();
        let pods = harness.ask(Question::Replicas(WorkloadKey::new("shop", name, Kind(kind.into())))).await;
        pods.split_whitespace().for_each(|pod| found.entry(pod.to_owned()).or_default().push(record.clone()));
    }
    found
}

#[tokio::test(start_paused = true)]
async fn every_pod_that_has_not_ended_belongs_to_exactly_one_record() {
    let mut crashes = 0;
    for seed in 0..std::env::var("ADSUM_SEEDS").map_or(25, |seeds| seeds.parse().unwrap()) {
        let random = &mut StdRng::seed_from_u64(seed);
        let (kept, deleted) = cluster(random);
        let mut steps =
            Vec::from_iter(kept.iter().chain(&deleted).map(|it| (random.random_range(0..8), vec![it.clone()])));
        steps.extend(deleted.iter().map(|it| (random.random_range(8..12), vec![gone(it)])));
        steps.sort_by_key(|(second, _)| *second);
        let mut harness = play(&steps);
        harness.run(150).await;
        if seed % 2 == 1 {
            harness.restart_collector();
            harness.run(30).await;
        }
        let mut found = records_by_pod(&mut harness).await;
        for pod in kept.iter().filter(|it| it["status"]["phase"] == "Running") {
            let name = pod["metadata"]["name"].as_str().unwrap();
            let records = found.remove(name).unwrap_or_default();
            assert_eq!(records.len(), 1, "seed {seed}: {name} is in {records:?}: {}", pod["metadata"]);
            if pod["status"]["containerStatuses"][0]["restartCount"] == 3 && !records[0].contains("Job") {
                assert_ne!(
                    harness.judged(&records[0]).verdict.state,
                    State::Ready,
                    "seed {seed}: {name} in {records:?}"
                );
                crashes += 1;
            }
        }
        assert_eq!(found, BTreeMap::new(), "seed {seed}: these are not running");
    }
    assert!(crashes > 0);
}
