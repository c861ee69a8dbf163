//! The request that `adsum/check` describes: what its answers do to a verdict, and how often it is made.

use std::time::Duration;

use adsum_collector::Settings;
use adsum_collector::checks::{ConnectError, ResponseHead};
use serde_json::{Value, json};

use crate::network::{DAY, ScriptedNetwork, certificate, status, unreached};
use crate::routes::{ingress, served};
use crate::written::{crashing, custom, gone, object, play_with, replica_set, template, time, with};

/// A ready Deployment with this annotation, behind an Ingress at 192.0.2.1 for `web.test`.
pub(crate) fn checked(annotation: &str) -> Vec<Value> {
    [served(json!({"adsum/check": annotation})), vec![ingress("web", "web.test", 80, true)]].concat()
}

#[tokio::test(start_paused = true)]
async fn an_answer_gates_ready_and_its_loss_takes_the_workload_down() {
    let network = ScriptedNetwork::new();
    network.answer(|_| status(503));
    let mut harness = network.play(&[(0, checked("/healthz?token=hunter2 200,204"))]);
    let said = "http://web.test/healthz answers with status 503, and 200 or 204 is expected";
    harness.until(299).await.check("web", "deploying NotAnswering", said);
    harness.until(301).await.check("web", "failed NotAnswering", said);
    network.answer(|_| status(204));
    assert_eq!(harness.until(320).await.condition("web", "Answering"), "True HostAnswers");
    network.answer(|_| Err(ConnectError::Timeout));
    harness.until(370).await.check("web", "down NotAnswering", "does not answer within 5 seconds");
    assert_eq!(harness.states(), "deploying failed ready down");
    assert_eq!(network.reached(), ["192.0.2.1:80 http://web.test/healthz?token=hunter2"]);
    assert!(!harness.wire.contains("hunter2"));
}

#[tokio::test(start_paused = true)]
async fn a_lost_request_changes_nothing_and_neither_do_two() {
    for lost in [status(500), unreached(), Err(ConnectError::Timeout)] {
        let network = ScriptedNetwork::new();
        network.answer(|_| status(200));
        let mut harness = network.play(&[(0, checked("/healthz"))]);
        let reports = harness.until(100).await.history.len();
        let mut answers =
            [lost.clone(), status(200), lost.clone(), lost].into_iter().chain(vec![status(200); 16]).cycle();
        network.answer(move |_| answers.next().unwrap());
        assert_eq!(harness.until(1500).await.history.len(), reports);
        assert!(network.connections_within(Duration::from_secs(1400)) > 40);
    }
}

/// The edited Deployment, its new ReplicaSet with a pod that is ready at second 400, and the slice that lists that.
fn second_version(first: &[Value]) -> (Value, Vec<Value>, Value) {
    let edit = json!({"metadata": {"generation": 2}, "spec": {"template": template("v2")}, "status": {"observedGeneration": 2}});
    let edited = with(first[0].clone(), edit);
    let mut second = replica_set(&edited, "v2", 1);
    second[1]["status"]["conditions"][0]["lastTransitionTime"] = time(400).into();
    let slice = with(first[4].clone(), json!({"endpoints": [{"targetRef": {"name": "web-v2-0"}}]}));
    (edited, second, slice)
}

#[tokio::test(start_paused = true)]
async fn a_new_version_is_not_ready_on_the_answers_of_the_one_before() {
    let first = checked("/healthz");
    let (edited, second, slice) = second_version(&first);
    for (answer, states) in [(500, "deploying failed"), (503, "deploying failed"), (200, "deploying ready")] {
        let network = ScriptedNetwork::new();
        network.answer(|_| status(200));
        let steps = [
            (0, first.clone()),
            (399, vec![edited.clone()]),
            (400, second.clone()),
            (420, vec![gone(&first[2]), slice.clone()]),
        ];
        let mut harness = network.play(&steps);
        harness.until(419).await.check("web", "deploying AwaitingAnswer", "waiting for the previous version to stop");
        network.answer(move |_| status(answer));
        assert_eq!(harness.until(431).await.states(), format!("deploying ready {states}"));
    }
}

#[tokio::test(start_paused = true)]
async fn one_failing_host_of_two_degrades() {
    let network = ScriptedNetwork::new();
    network.answer(|_| status(200));
    let mut harness = network.play(&[(0, [checked("/healthz"), vec![ingress("www", "www.test", 80, true)]].concat())]);
    harness.until(10).await.check("web", "ready Ready", "");
    network.answer(|url| status(if url.host() == Some("www.test") { 502 } else { 200 }));
    harness.until(50).await.check("web", "degraded NotAnswering", "http://www.test/healthz answers with status 502");
}

#[tokio::test(start_paused = true)]
async fn a_request_that_cannot_be_made_is_unknown_and_is_no_recovery() {
    let network = ScriptedNetwork::new();
    let mut harness = network.play(&[(0, checked("/healthz"))]);
    harness.until(15).await.check("web", "ready Ready", "http://web.test/healthz could not be checked");
    assert_eq!(harness.condition("web", "Answering"), "Unknown NotSeen");
    network.answer(|_| status(500));
    harness.until(60).await.check("web", "down NotAnswering", "");
    network.answer(|_| unreached());
    harness.until(100).await;
    harness.restart_collector();
    harness.until(200).await.check("web", "down NotAnswering", "when last checked");
    assert_eq!(harness.states(), "deploying ready down");
}

#[tokio::test(start_paused = true)]
async fn nothing_is_requested_unless_the_clusters_owner_allows_it() {
    let network = ScriptedNetwork::new();
    let mut harness = play_with(Settings { allow_checks: false, ..network.settings() }, &[(0, checked("/healthz"))]);
    assert_eq!(harness.until(100).await.summary("web"), "ready [v1 1]");
    assert_eq!(
        harness.status("web")["conditions"][6]["message"],
        "no request is made: the collector lacks --allow-checks"
    );
    assert!(network.reached().is_empty());
}

#[tokio::test(start_paused = true)]
async fn the_annotation_is_read_as_people_type_it_or_its_mistake_is_named() {
    for (annotation, answer, expected) in [
        ("/healthz", 204, "True HostAnswers"),
        ("  GET /healthz\t200\n", 200, "True HostAnswers"),
        ("/healthz 200, 401", 401, "True HostAnswers"),
        ("/healthz 3XX", 308, "True HostAnswers"),
        ("/healthz 200", 204, "False NotAnswering"),
        ("/healthz", 302, "False NotAnswering"),
    ] {
        let network = ScriptedNetwork::new();
        network.answer(move |_| status(answer));
        assert_eq!(
            network.play(&[(0, checked(annotation))]).until(5).await.condition("web", "Answering"),
            expected,
            "{annotation}"
        );
    }
    for (annotation, words) in [
        ("", "must begin with a path"),
        ("healthz", "must begin with a path"),
        ("/healthz OK", "only statuses after its path"),
        ("/healthz 2000", "only statuses after its path"),
        (&format!("/{}", "x".repeat(300)), "longer than 300 bytes"),
    ] {
        let network = ScriptedNetwork::new();
        network.play(&[(0, checked(annotation))]).until(5).await.check("web", "ready Ready", words);
        assert!(network.reached().is_empty());
    }
}

/// So many workloads, each with a host and a check of its own.
fn many(count: usize) -> Vec<Value> {
    let objects = Value::from(checked("/healthz")).to_string();
    (0..count)
        .flat_map(|it| serde_json::from_str::<Vec<Value>>(&objects.replace("web", &format!("app{it}"))).unwrap())
        .collect()
}

#[tokio::test(start_paused = true)]
async fn many_hosts_are_checked_at_a_bounded_rate_and_delay_neither_a_crash_nor_a_new_host() {
    let network = ScriptedNetwork::new();
    network.answer(|url| if url.host() == Some("web.test") { status(200) } else { unreached() });
    let crashed = crashing(&many(1)[2]);
    let mut harness = network.play(&[(0, many(400)), (5, vec![crashed]), (10, checked("/healthz"))]);
    harness.until(6).await.check("app0", "down ContainerExited", "");
    assert_eq!(harness.until(25).await.condition("web", "Answering"), "True HostAnswers");
    network.answer(|_| status(200));
    harness.until(200).await;
    assert!((40..=81).contains(&network.connections_within(Duration::from_secs(10))));
}

#[tokio::test(start_paused = true)]
async fn a_redirect_to_https_needs_a_certificate_even_if_the_route_names_none() {
    for (name, end, expected, said) in [
        ("web.test", 80 * DAY, "ready Ready", ""),
        ("other.test", 80 * DAY, "failed NotAnswering", "has no certificate for its name"),
        ("web.test", -60, "failed NotAnswering", "its certificate is out of date"),
    ] {
        let network = ScriptedNetwork::new();
        network.present(Ok(certificate(&[name], [-DAY, end])));
        network.answer(|url| match url.scheme_str() {
            Some("http") => Ok(ResponseHead { status: 308, location: Some("https://web.test/healthz".to_owned()) }),
            _ => status(200),
        });
        network.play(&[(0, checked("/healthz"))]).until(301).await.check("web", expected, said);
    }
}

#[tokio::test(start_paused = true)]
async fn requests_that_keep_failing_among_good_ones_degrade_steadily() {
    for pattern in [&[500, 200, 200][..], &[500, 500, 200], &[500, 200, 500, 500, 200, 500, 500, 500, 500, 200]] {
        let network = ScriptedNetwork::new();
        network.answer(|_| status(200));
        let mut harness = network.play(&[(0, checked("/healthz"))]);
        harness.until(10).await;
        let mut answers = pattern.iter().cycle();
        network.answer(move |_| status(*answers.next().unwrap()));
        harness.until(100).await.check("web", "degraded SomeRequestsFail", "often answers with status 500");
        harness.until(600).await;
        network.answer(|_| status(200));
        assert_eq!(harness.until(700).await.states(), "deploying ready degraded ready", "{pattern:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_few_passes_after_a_restart_or_an_edit_do_not_clear_requests_that_fail_now_and_then() {
    for edits in [vec![], vec![checked("/healthz 200,204").remove(0)]] {
        let network = ScriptedNetwork::new();
        let mut answers = [200, 200, 200, 200, 500].into_iter().chain([200, 500]).cycle();
        network.answer(move |_| status(answers.next().unwrap()));
        let mut harness = network.play(&[(0, checked("/healthz")), (200, edits.clone())]);
        harness.until(199).await.check("web", "degraded SomeRequestsFail", "");
        network.answer(|_| status(200));
        if edits.is_empty() {
            harness.restart_collector();
        }
        harness.until(240).await.check("web", "degraded SomeRequestsFail", "when last checked");
        assert_eq!(harness.until(300).await.states(), "deploying ready degraded ready");
    }
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_another_workload_may_have_given_is_not_asked_for() {
    let first = checked("/healthz");
    let endpoint = |pod| json!({"targetRef": {"name": pod}});
    let shared = with(first[4].clone(), json!({"endpoints": [endpoint("web-v1-0"), endpoint("canary-v2-0")]}));
    let services = [json!({"name": "web", "port": 80}), json!({"name": "canary", "port": 80})];
    let split = custom(
        "IngressRoute.traefik.io",
        "web",
        json!({"spec": {"routes": [{"match": "Host(`web.test`)", "services": services}]}}),
    );
    let canary = object("Service", "canary", json!({"spec": {"selector": {"app": "canary"}, "ports": [{"port": 80}]}}));
    for objects in [[&first[..], &[shared]].concat(), [&first[..5], &[split, canary]].concat()] {
        let network = ScriptedNetwork::new();
        let mut harness = network.play(&[(0, objects)]);
        assert_eq!(harness.until(5).await.condition("web", "Answering"), "Unknown NotSeen");
        harness.check("web", "ready Ready", "no request is made to host web.test: another workload");
        assert!(network.reached().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_host_that_redirects_to_another_of_the_workloads_does_as_well_as_that_one() {
    let network = ScriptedNetwork::new();
    let answering = |answer| {
        move |url: &http::Uri| match url.host() {
            Some("www.test") => Ok(ResponseHead { status: 301, location: Some("http://web.test/healthz".to_owned()) }),
            _ => status(answer),
        }
    };
    network.answer(answering(200));
    let mut harness = network.play(&[(0, [checked("/healthz"), vec![ingress("www", "www.test", 80, true)]].concat())]);
    assert_eq!(harness.until(10).await.condition("web", "Answering"), "True HostAnswers");
    network.answer(answering(500));
    assert_eq!(harness.until(60).await.states(), "deploying ready down");
}

#[tokio::test(start_paused = true)]
async fn an_edit_of_the_host_or_of_the_check_is_no_recovery() {
    let first = [checked("/healthz"), vec![ingress("www", "www.test", 80, true)]].concat();
    let annotated = |annotation| checked(annotation).remove(0);
    for (edit, in_the_end) in [
        (ingress("web", "new.test", 80, true), "ready Ready"),
        (annotated("/healthz 200,204"), "ready Ready"),
        (annotated("/healthz OK"), "down NotAnswering"),
    ] {
        let network = ScriptedNetwork::new();
        network.answer(|_| status(200));
        let edit = with(edit, json!({"metadata": {"managedFields": [{"time": time(100)}]}}));
        let mut harness = network.play(&[(0, first.clone()), (100, vec![edit])]);
        harness.until(10).await;
        network.answer(|_| status(502));
        let before = harness.until(99).await.states();
        harness.until(120).await.check("web", "down NotAnswering", "answers with status 502");
        assert_eq!(harness.states(), before);
        network.answer(|_| status(200));
        harness.until(140).await.check("web", in_the_end, "");
    }
}

#[tokio::test(start_paused = true)]
async fn a_service_that_refuses_the_connection_is_at_fault_only_if_it_has_answered() {
    let mut first = served(json!({"adsum/check": "/healthz"}));
    first[3]["spec"]["clusterIP"] = "10.96.0.9".into();
    let (edited, second, slice) = second_version(&first);
    let steps = [(0, first.clone()), (399, vec![edited]), (400, second), (420, vec![gone(&first[2]), slice])];
    for (answer, state) in [(status(200), "failed NotAnswering"), (Err(ConnectError::Refused), "ready Ready")] {
        let network = ScriptedNetwork::new();
        network.resolve_to("10.96.0.9");
        network.answer(move |_| answer.clone());
        let mut harness = network.play(&steps);
        harness.until(419).await;
        network.answer(|_| Err(ConnectError::Refused));
        harness.until(440).await.check("web", state, "refuses the collector's connection");
    }
}

#[tokio::test(start_paused = true)]
async fn a_check_that_has_lost_its_service_is_named() {
    let first = served(json!({"adsum/check": "/healthz"}));
    let mut harness = ScriptedNetwork::new().play(&[(0, first[..3].to_vec())]);
    harness.until(5).await.check("web", "ready Ready", "no request is made: no Service or route leads to it");

    let astray = [&first[..3], &[ingress("web", "web.test", 80, true)]].concat();
    let mut harness = ScriptedNetwork::new().play(&[(0, astray)]);
    let message = &harness.until(5).await.judged("web").verdict.message;
    assert_eq!(message, "ingress web routes to service web, which does not exist");
}
