//! The fleet's status, and what its failures share.

use std::time::Duration;

use adsum_model::link::{ClusterIdentity, FromCollector, Report};
use adsum_model::{Hold, Problem, Reason};
use adsum_tests::scripted::{altered, failing, key, report};
use serde_json::{Value, json};

use super::live::fleet;
use super::{ADMIN, Server};

/// Such as `shop/web down`, in the order of the answer.
fn troubles(status: &Value) -> Vec<String> {
    let problems = status["troubles"].as_array().unwrap().iter();
    let each = problems.flat_map(|it| {
        it["workloads"].as_array().unwrap().iter().map(|own| format!("{} {}", own["workload"], it["state"]))
    });
    each.map(|it| it.replace('"', "").replace("deployment:", "")).collect()
}

pub(super) fn messages(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().map(|it| it["message"].as_str().unwrap_or_default()).collect()
}

#[tokio::test]
async fn the_status_is_what_the_console_is_sent_under_every_selection() {
    let server = Server::new().await;
    let workloads = ["bank/api", "shop/cart", "shop/old", "shop/web"];
    let _gone = server.location("gone", &workloads).await;
    let mut oslo = server.location("oslo", &workloads).await;
    let mut rome = server.location("rome", &workloads[..2]).await;
    assert_eq!(server.get("/v1/status").await["allClear"], true);
    assert_eq!(server.get("/v1/status?namespace=shpo").await["allClear"], false);
    server.follow("expect:\n  - workloads: [shop/web]\n").await.unwrap();
    server.pass(Duration::from_secs(90));
    let stopped = altered("bank/api", "v2", 1, |it| {
        it.wanted.problem = Some(Problem::new(Reason::OUT_OF_MEMORY, "oom", true).into())
    });
    oslo.prove().await;
    oslo.report(vec![
        stopped,
        failing("shop/web", "v1", Reason::CONTAINER_EXITED, "it exited"),
        Report::deleted(key("shop/old")),
    ])
    .await;
    rome.prove().await;
    rome.report(vec![report("shop/cart", "v2", 1)]).await;

    let status = server.get("/v1/status").await;
    assert_eq!(troubles(&status), ["shop/web down", "bank/api failed", "shop/web missing"]);
    assert_eq!(
        status["states"],
        json!({"ready": 2, "deploying": 1, "failed": 1, "down": 1, "unknown": 4, "missing": 1})
    );
    assert_eq!(
        (&status["concerns"][0]["locations"], &status["rollouts"][0]["location"]),
        (&json!(["gone"]), &json!("rome"))
    );
    assert_eq!(messages(&status["changes"]["items"]), ["started v2", "started v2", "deleted"]);

    let (of_shop, _) =
        server.token(json!({"role": "reader", "namespaces": ["shop"], "locations": ["oslo", "gone"]})).await;
    for (token, name, value) in [
        (ADMIN, "selector", ""),
        (ADMIN, "namespace", "shop"),
        (ADMIN, "location", "rome,nowhere"),
        (ADMIN, "workload", "shop/web"),
        (&of_shop, "selector", ""),
    ] {
        let frame = server.console(token).await.look(fleet(json!({"filter": {name: value}}))).await;
        let status = server.get_as(token, &format!("/v1/status?{name}={value}")).await;
        for (part, sent) in
            frame["overview"].as_object().unwrap().iter().chain([(&"changes".to_owned(), &frame["changes"])])
        {
            assert_eq!(&status[part], sent, "{part} with {name}={value}");
        }
    }
    let limited = server.get_as(&of_shop, "/v1/status").await.to_string();
    assert!(!limited.contains("bank") && !limited.contains("rome"), "{limited}");
}

/// Three replicas, on these nodes. Those on a node or in a zone that is `broken` fail.
fn placed(workload: &str, nodes: [u32; 3], broken: &str) -> Report {
    altered(workload, "v1", 3, |it| {
        let mut replicas = it.wanted.replicas.to_vec();
        for (replica, node) in replicas.iter_mut().zip(nodes) {
            let places = [format!("node-{node}"), format!("zone-{}", node % 3)];
            replica.ready = !places.contains(&broken.to_owned()) && broken != workload;
            [replica.node, replica.zone] = places.map(|it| Some(it.into()));
        }
        it.wanted.ready = replicas.iter().filter(|it| it.ready).count() as u32;
        it.wanted.replicas = replicas.into();
        it.wanted.problem =
            (it.wanted.ready < 3).then(|| Problem::new(Reason::SANDBOX_FAILED, "no address", true).into());
    })
}

#[tokio::test]
async fn a_node_or_a_zone_is_named_only_if_workloads_fail_there_and_work_elsewhere() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &[]).await;
    let fleet = |broken: &str| {
        Vec::from_iter((0..18).map(|it| placed(&format!("shop/w{it}"), [it % 9, (it + 1) % 9, (it + 2) % 9], broken)))
    };
    let each_by_itself =
        |nodes: [u32; 3]| (0..5).map(move |it| format!("shop/w{it}")).map(move |name| placed(&name, nodes, &name));
    for (reports, expected) in [
        (fleet("node-4"), vec!["6 workloads fail on node node-4 in oslo, and none works there"]),
        (fleet("zone-1"), vec!["18 workloads fail in zone zone-1 in oslo, and none works there"]),
        (fleet("").into_iter().chain(each_by_itself([0, 1, 2])).collect(), vec![]),
        (
            (0..18).map(|it| placed(&format!("shop/w{it}"), [0; 3], if it < 5 { "node-0" } else { "" })).collect(),
            vec![],
        ),
    ] {
        oslo.report(reports).await;
        assert_eq!(messages(&server.get("/v1/status").await["shared"]), expected);
    }
}

#[tokio::test]
async fn a_registry_is_named_once_three_workloads_cannot_pull_from_it() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &[]).await;
    for (name, expected) in [("a", vec![]), ("b", vec![]), ("c", vec!["3 workloads cannot pull from registry.example"])]
    {
        oslo.report(vec![failing(&format!("shop/{name}"), "v2", Reason::IMAGE_PULL_FAILED, "timeout")]).await;
        assert_eq!(messages(&server.get("/v1/status").await["shared"]), expected);
    }
}

#[tokio::test]
async fn only_what_serves_nothing_is_an_outage_even_if_it_is_paused() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/held", "shop/out", "shop/serves"]).await;
    let problem = || Some(Problem::new(Reason::OUT_OF_MEMORY, "oom", true).into());
    let hold = Hold { reason: Reason::PAUSED, message: "rollout paused".into() };
    oslo.report(vec![
        altered("shop/held", "v2", 0, |it| it.hold = Some(hold.into())),
        altered("shop/out", "v2", 0, |it| it.wanted.problem = problem()),
        altered("shop/serves", "v2", 1, |it| it.wanted.problem = problem()),
    ])
    .await;
    let status = server.get("/v1/status").await;
    assert_eq!(troubles(&status), ["shop/out failed", "shop/held paused", "shop/serves failed"]);
    assert_eq!(
        Vec::from_iter(status["troubles"].as_array().unwrap().iter().map(|it| &it["outage"])),
        [true, true, false]
    );
}

#[tokio::test]
async fn why_says_what_the_failing_locations_have_and_says_nothing_of_one_against_one() {
    let server = Server::new().await;
    for number in 0..12 {
        let fails = number < 4;
        let mut site = server.location(&format!("site-{number}"), &["shop/web"]).await;
        let version = if fails { format!("v1.31.{number}") } else { "v1.30.2".into() };
        site.send(FromCollector::Sync(ClusterIdentity { uid: Some("cluster".into()), version: Some(version.into()) }))
            .await;
        site.report(Vec::from_iter(fails.then(|| failing("shop/web", "v1", Reason::CONTAINER_EXITED, "it exited"))))
            .await;
        server
            .label(
                &format!("site-{number}"),
                json!({"disk": if fails { "slow" } else { "fast" }, "ring": (number % 3).to_string()}),
            )
            .await;
    }
    let why = server.get("/v1/why?workload=shop/web").await;
    assert_eq!(
        messages(&why["shared"]),
        ["All 4 failing locations, and none of the 8 others, have: Kubernetes 1.31; disk=slow"]
    );
    let why = server.get("/v1/why?workload=shop/web&location=site-0,site-9").await;
    assert_eq!(why["shared"], Value::Null);
    assert_eq!(why["compare"], Value::Null, "neither has reported its template");
}
