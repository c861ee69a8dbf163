//! Versions that share a label, and commits that outlast their template.

use adsum_model::link::Report;
use adsum_model::{Digest, Observation, Origin, Problem, Reason};
use adsum_tests::scripted::{key, observation};
use serde_json::{Value, json};

use super::Server;

/// A version that is labelled 1.1.0, whatever its tag and its settings.
fn version(tag: &str, settings: &str, revision: u64, ready: u32) -> Observation {
    let mut it = observation(&key("shop/web"), tag, ready);
    it.template = Digest::of_pair(tag, settings);
    (it.wanted.label, it.wanted.revision, it.wanted.name) = ("1.1.0".into(), revision, it.template.to_string().into());
    it
}

fn failed(mut it: Observation, previous: &[&Observation]) -> Observation {
    it.wanted.problem = Some(Problem::new(Reason::CONTAINER_EXITED, "it exited", true).into());
    Observation { previous: previous.iter().map(|it| it.wanted.clone()).collect(), ..it }
}

fn reports(it: &Observation) -> Vec<Report> {
    vec![Report::new(key("shop/web"), Ok(it))]
}

fn each(list: &Value, pointer: &str) -> Value {
    list.as_array().unwrap().iter().map(|it| it.pointer(pointer).cloned().unwrap_or_default()).collect()
}

#[tokio::test]
async fn two_versions_with_one_label_are_told_apart_in_every_answer() {
    for (tag, [old, new]) in [("abc", ["1.1.0#1", "1.1.0#2"]), ("def", ["1.1.0/abc", "1.1.0/def"])] {
        let server = Server::new().await;
        let mut oslo = server.location("oslo", &[]).await;
        let good = version("abc", "good", 1, 3);
        oslo.report(reports(&good)).await;
        oslo.report(reports(&failed(version(tag, "bad", 2, 0), &[&good]))).await;
        let server = server.restart(1).await;

        let versions = &server.status("shop/web").await["versions"];
        assert_eq!(
            [each(versions, "/displayName"), each(versions, "/label")],
            [json!([new, old]), json!(["1.1.0", "1.1.0"])]
        );
        let why = server.get("/v1/why?workload=web").await;
        assert_eq!([&why["causes"][0]["versions"][0], &why["lastWorked"][0]["displayName"]], [new, old]);
        assert_eq!(why["lastWorked"][0]["stillServing"], json!(["oslo"]));
        let cell = &server.get("/v1/matrix").await["items"][0]["cells"]["oslo"];
        assert_eq!([&cell["version"], &cell["displayName"], &cell["others"][0]], ["1.1.0", new, old]);
        let history = &server.get("/v1/history?workload=web").await["items"];
        assert_eq!(each(history, "/release/displayName"), json!([new, new, old, old]));
    }
}

#[tokio::test]
async fn a_rollback_renames_nothing_in_the_history() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &[]).await;
    for (template, revision) in [("good", 1), ("bad", 2), ("good", 3)] {
        oslo.report(reports(&version("abc", template, revision, 3))).await;
    }
    let history = &server.get("/v1/history?workload=web").await["items"];
    let [good, bad] = ["1.1.0#1", "1.1.0#2"];
    assert_eq!(each(history, "/release/displayName"), json!([good, good, bad, bad, good, good]));
}

#[tokio::test]
async fn a_message_tells_apart_previous_versions_of_one_label() {
    let server = Server::new().await;
    let previous = [&version("abc", "later", 2, 1), &version("abc", "first", 1, 2)];
    server.location("oslo", &[]).await.report(reports(&failed(version("abc", "bad", 3, 0), &previous))).await;
    assert_eq!(
        server.status("shop/web").await["message"],
        "it exited; previous versions 1.1.0#2, 1.1.0#1 still serving"
    );
}

#[tokio::test]
async fn what_last_worked_is_not_taken_for_a_namesake_that_serves_or_has_its_number_elsewhere() {
    let server = Server::new().await;
    let mut collectors = Vec::new();
    for (name, revision) in [("oslo", 1), ("rome", 2)] {
        let mut collector = server.location(name, &[]).await;
        collector.report(reports(&version("abc", "good", revision, 3))).await;
        collector.report(reports(&failed(version("abc", "bad", revision + 1, 1), &[]))).await;
        collectors.push(collector);
    }
    let why = server.get("/v1/why?workload=web").await;
    assert_eq!(why["causes"][0]["versions"], json!(["1.1.0#2 in oslo", "1.1.0#3"]));
    assert_eq!(each(&why["lastWorked"], "/displayName"), json!(["1.1.0#1", "1.1.0#2"]));
    assert_eq!(each(&why["lastWorked"], "/stillServing"), json!([[], []]));
}

#[tokio::test]
async fn a_commit_and_a_change_cause_stay_with_the_template_that_they_came_with() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &[]).await;
    for (revision, (tag, settings, commit, expected)) in (1..).zip([
        ("a", "", "c1", Some("c1")),
        // By hand, twice.
        ("a", "debug", "c1", None),
        ("hotfix", "debug", "c1", None),
        // Undone, released, and undone to a hand edit.
        ("a", "", "c1", Some("c1")),
        ("b", "", "c2", Some("c2")),
        ("a", "debug", "c1", None),
        // The image is set first, and the annotations after it.
        ("c", "", "c1", None),
        ("c", "", "c3", Some("c3")),
    ]) {
        let origin = Origin {
            commit: Some(commit.into()),
            change_cause: Some(format!("of {commit}").into()),
            ..Origin::default()
        };
        oslo.report(reports(&Observation { origin: Some(origin.into()), ..version(tag, settings, revision, 3) })).await;
        let expected = json!([expected, expected.map(|it| format!("of {it}"))]);
        let wanted = &server.status("shop/web").await["versions"][0];
        assert_eq!(json!([wanted["commit"], wanted["changeCause"]]), expected, "{revision}");
    }
    oslo.report(reports(&failed(version("d", "", 9, 0), &[]))).await;
    let server = server.restart(1).await;
    assert_eq!(server.get("/v1/why?workload=web").await["lastWorked"][0]["commit"], "c3");
    let history = server.get("/v1/history?workload=web").await;
    let ready = Value::from_iter(
        history["items"].as_array().unwrap().iter().rev().filter(|it| it["event"] == "ready").cloned(),
    );
    assert_eq!(each(&ready, "/release/commit"), json!(["c1", null, null, "c1", "c2", null, null]));
    assert_eq!(each(&ready, "/release/edited"), json!([null, true, true, null, null, true, true]));
}
