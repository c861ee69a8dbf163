//! What changed in a template, and that nothing leaves against which a hidden value could be guessed.

use adsum_collector::{ComparisonKey, Settings};
use adsum_model::Observation;
use serde_json::{Value, json};

use crate::harness::{Harness, settings};
use crate::written::{crashing, custom, deployment, object, owned, play, play_with, seen, template, time, with};

fn with_password(password: &str) -> Value {
    let mut template = template("v1");
    template["spec"]["containers"][0]["env"] = json!([{"name": "PASSWORD", "value": password}]);
    template
}

fn change(harness: &Harness) -> Option<String> {
    Some(harness.judged("web").observation.spec.as_ref()?.change.as_ref()?.to_string())
}

async fn observed(workload: &Value, uid: &str, key: Option<&str>) -> (Observation, String) {
    let settings = Settings { comparison_key: key.map(|it| ComparisonKey::new(&it.repeat(32)).unwrap()), ..settings() };
    let mut harness = play_with(settings, &[(0, vec![with(workload.clone(), json!({"metadata": {"uid": uid}}))])]);
    harness.until(3).await;
    let first = harness.judged("web").observation.clone();
    harness.restart_collector();
    assert_eq!(harness.until(10).await.judged("web").observation, first, "a restart changes nothing");
    (first, harness.wire)
}

#[tokio::test(start_paused = true)]
async fn all_that_a_hidden_value_changes_in_a_report_rests_on_a_uid_that_does_not_leave() {
    let kinds: [fn(&str) -> Value; 3] = [
        |it| object("Deployment", "web", json!({"spec": {"template": with_password(it)}})),
        |it| {
            object(
                "CronJob",
                "web",
                json!({"spec": {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": {"template": with_password(it)}}}}),
            )
        },
        |it| custom("Cluster.postgresql.cnpg.io", "web", json!({"spec": {"password": it}})),
    ];
    for make in kinds {
        let (one, wire) = observed(&make("hunter2"), "first-uid", None).await;
        let (elsewhere, _) = observed(&make("hunter2"), "second-uid", None).await;
        let (edited, _) = observed(&make("hunter3"), "first-uid", None).await;
        assert!(!wire.contains("first-uid") && !wire.contains("hunter"), "{wire}");
        assert_ne!(one.template, edited.template, "an edit is a new version");
        let words = |it: &Observation| Vec::from_iter(json!(it).to_string().split(['"', ',', '\\']).map(str::to_owned));
        let of_the_value = words(&one).into_iter().filter(|word| !words(&edited).contains(word));
        assert_eq!(Vec::from_iter(of_the_value.filter(|word| words(&elsewhere).contains(word))), [""; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn hidden_values_compare_across_clusters_only_under_one_key() {
    let web = |password| object("Deployment", "web", json!({"spec": {"template": with_password(password)}}));
    let name = adsum_model::template::FieldName { container: "app", name: "env PASSWORD" };
    for (keys, password, expected) in [
        ([Some("a"), Some("a")], "hunter2", Some(true)),
        ([Some("a"), Some("a")], "hunter3", Some(false)),
        ([Some("a"), Some("b")], "hunter2", None),
        ([None, None], "hunter3", None),
    ] {
        let (one, _) = observed(&web("hunter2"), "first", keys[0]).await;
        let (other, _) = observed(&web(password), "second", keys[1]).await;
        assert_eq!(one.spec.unwrap().has_same(&other.spec.unwrap(), name), expected, "{keys:?} {password}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_change_is_told_from_the_edit_that_was_seen_and_after_a_restart_from_the_revision_before() {
    let edit = json!({"metadata": {"generation": 2}, "spec": {"template": with_password("hunter2")}});
    let mut harness = play(&[(0, deployment(1)), (5, vec![with(deployment(1).remove(0), edit)])]);
    assert_eq!(change(harness.until(3).await), None);
    assert_eq!(change(harness.until(7).await).unwrap(), "env PASSWORD added");
    harness.restart_collector();
    assert_eq!(change(harness.until(15).await).unwrap(), "env PASSWORD added");
}

#[tokio::test(start_paused = true)]
async fn a_cron_jobs_change_is_told_from_its_jobs() {
    let spec = json!({"schedule": "0 0 1 1 *", "jobTemplate": {"spec": {"template": with_password("new")}}});
    let cron = object("CronJob", "web", json!({"metadata": {"generation": 2}, "spec": spec}));
    let job = |password: &str, second| {
        let rest =
            json!({"metadata": {"creationTimestamp": time(second)}, "spec": {"template": with_password(password)}});
        owned(&cron, object("Job", &format!("web-{password}"), rest))
    };
    let with_both = seen(vec![cron.clone(), job("old", -200), job("new", -100)]).await;
    assert_eq!(change(&with_both).unwrap(), "env PASSWORD changed");
    assert_eq!(change(&seen(vec![cron.clone(), job("mutated", -100)]).await), None);
}

#[tokio::test(start_paused = true)]
async fn the_zone_of_the_failing_replicas_is_found_among_more_than_are_listed() {
    let mut objects = deployment(60);
    objects[2..32].iter_mut().for_each(|pod| *pod = crashing(pod));
    let node = |number: u32| {
        let labels =
            json!({"topology.kubernetes.io/zone": if number < 30 { "a" } else { "b" }, "kubernetes.io/arch": "arm64"});
        object("Node", &format!("node-{number}"), json!({"metadata": {"namespace": null, "labels": labels}}))
    };
    let harness = seen(objects.into_iter().chain((0..60).map(node)).collect()).await;
    let spec = harness.judged("web").observation.spec.clone().unwrap();
    let found = spec.placement.clone().unwrap();
    assert_eq!((found.traits, found.counts.failing_with, found.counts.others), (vec!["zone a".into()], 30, 30));
    assert_eq!(*spec.architectures, ["arm64"]);
}

#[tokio::test(start_paused = true)]
async fn the_authors_of_a_change_keep_their_times() {
    let write = |manager: &str, second, container: Value| {
        let fields =
            json!({"f:spec": {"f:template": {"f:spec": {"f:containers": {"k:{\"name\":\"app\"}": container}}}}});
        json!({"manager": manager, "operation": "Update", "time": time(second), "fieldsV1": fields})
    };
    let password = json!({"f:env": {"k:{\"name\":\"PASSWORD\"}": {"f:name": {}, "f:value": {}}}});
    let writes = [write("helm", 4, json!({"f:image": {}})), write("kubectl-edit", 5, password)];
    let mut template = with_password("hunter2");
    template["spec"]["containers"][0]["image"] = "web:v9".into();
    let edit = json!({"metadata": {"generation": 2, "managedFields": writes}, "spec": {"template": template}});
    let mut harness = play(&[(0, deployment(1)), (5, vec![with(deployment(1).remove(0), edit)])]);
    let change = harness.until(7).await.judged("web").observation.change().unwrap();
    let authors = change.fields.iter().map(|field| field.by.clone().unwrap());
    let authors = Vec::from_iter(authors.map(|it| (it.manager.to_string(), it.time)));
    assert_eq!(authors, [("helm", 4), ("kubectl-edit", 5)].map(|(name, at)| (name.to_owned(), time(at).parse().ok())));
}
