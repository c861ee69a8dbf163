//! What changed in a template and in the wanted count, what differs between places, and drift by hand.

use std::sync::Arc;
use std::time::Duration;

use adsum_aggregator::AlertRules;
use adsum_model::link::Report;
use adsum_model::observation::{HandEdit, reported_uid};
use adsum_model::template::{Author, Field, FieldName, TemplateChange, TemplateFields};
use adsum_model::{Autoscaler, Digest, Observation, Problem, Reason, Spec};
use adsum_tests::scripted::{altered, failing};
use serde_json::{Value, json};

use super::Server;
use super::status::messages;

/// A memory limit, and what stands for the value of `DB_URL`.
fn fields((memory, url): (&str, &str)) -> TemplateFields {
    let field = |name, shown, hidden| Field { name: FieldName { container: "app", name }, shown, hidden };
    [field("memory limit", memory, ""), field("env DB_URL", "", url)].into_iter().collect()
}

/// `shop/web` at v1, whose template was changed by a manager if `before` differs.
fn web(before: (&str, &str), after: (&str, &str), manager: &str, alter: impl FnOnce(&mut Observation)) -> Report {
    let author = |_: FieldName<'_>| Some(Author { manager: manager.into(), time: None });
    let change = Some(TemplateChange::between((&"v1".into(), &fields(before)), &fields(after), author))
        .filter(|_| before != after);
    let by_hand = change.iter().flat_map(|it| &it.fields).filter(|_| manager == "kubectl-edit");
    let hand_edits = by_hand
        .map(|it| HandEdit { container: "app".into(), field: it.field.clone(), manager: manager.into() })
        .collect();
    let spec = Spec {
        fields: fields(after),
        key_id: (after.1 != "?").then_some(Digest(1)),
        hand_edits,
        change: change.map(Box::new),
        ..Spec::default()
    };
    altered("shop/web", "v1", 3, |it| {
        it.template = Digest::of(format!("{after:?}").as_bytes());
        it.spec = Some(spec.into());
        alter(it);
    })
}

fn crash(it: &mut Observation) {
    (it.wanted.ready, it.wanted.available) = (0, 0);
    it.wanted.problem = Some(Problem::new(Reason::OUT_OF_MEMORY, "out of memory", true).into());
}

const USUAL: (&str, &str) = ("256Mi", "aaaa");

#[tokio::test]
async fn every_change_since_the_version_that_worked_is_told_even_once_its_collector_has_forgotten() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &[]).await;
    let [small, moved] = [("64Mi", "aaaa"), ("64Mi", "bbbb")];
    for report in [
        web(USUAL, USUAL, "", |_| {}),
        web(USUAL, small, "kubectl-edit", crash),
        web(small, moved, "helm", crash),
        web(moved, moved, "", crash),
    ] {
        oslo.report(vec![report]).await;
    }
    let server = server.restart(1).await;
    for route in ["why", "diff"] {
        let change = &server.get(&format!("/v1/{route}?workload=shop/web")).await["changes"][0];
        assert_eq!(change["summary"], "env DB_URL changed, by helm");
        let expected = json!({"container": "app", "field": "memory limit", "change": "changed", "before": "256Mi", "after": "64Mi", "by": {"manager": "kubectl-edit"}});
        assert_eq!(change["earlier"][0]["fields"], json!([expected]));
    }
    assert_eq!(server.status("shop/web").await["versions"][0]["changed"], "env DB_URL changed, by helm");
    let history = server.get("/v1/history?workload=shop/web").await;
    assert!(messages(&history["items"]).contains(&"memory limit 256Mi → 64Mi, by kubectl-edit"), "{history}");
}

#[tokio::test]
async fn two_places_are_compared_and_hidden_values_only_under_one_key() {
    let server = Server::new().await;
    for (name, own) in [("oslo", USUAL), ("rome", ("64Mi", "bbbb")), ("riga", USUAL), ("keyless", ("256Mi", "?"))] {
        server.location(name, &[]).await.report(vec![web(own, own, "", |_| {})]).await;
    }
    let _old = server.location("old", &["shop/web"]).await;
    server.label("rome", json!({"env": "prod"})).await;
    server.label("riga", json!({"env": "prod"})).await;
    server.environment("prod", "env=prod".into()).await;
    let compare = async |between: &str| {
        server.get(&format!("/v1/diff?workload=shop/web&between={between}")).await["comparison"].clone()
    };
    let values = |it: &Value| {
        let side = |side: &Value| {
            Vec::from_iter(side.as_array().unwrap().iter().map(|it| it["value"].as_str().unwrap())).join(" or ")
        };
        Vec::from_iter(it["differences"].as_array().unwrap().iter().map(|it| {
            format!("{}: {} | {}", it["field"].as_str().unwrap(), side(&it["values"][0]), side(&it["values"][1]))
        }))
    };
    assert_eq!(
        values(&compare("oslo,rome").await),
        ["env DB_URL: (hidden value 1) | (hidden value 2)", "memory limit: 256Mi | 64Mi"]
    );
    assert_eq!(values(&compare("oslo,prod").await)[1], "memory limit: 256Mi | 256Mi or 64Mi");
    for (between, not_compared) in [("oslo,riga", json!([])), ("oslo,keyless", json!(["env DB_URL"]))] {
        let comparison = compare(between).await;
        assert_eq!((values(&comparison).len(), &comparison["notCompared"]), (0, &not_compared));
    }
    assert_eq!(
        compare("oslo,old").await["sides"][1],
        json!({"name": "old", "locations": [], "withoutTemplate": ["old"]})
    );
    let (of_oslo, _) = server.token(json!({"role": "reader", "locations": ["oslo"]})).await;
    for (between, status) in [("oslo,rome", 404), ("oslo,nowhere", 404), ("oslo", 400)] {
        assert_eq!(
            server.request(&of_oslo, "GET", &format!("/v1/diff?workload=shop/web&between={between}"), None).await.0,
            status
        );
    }
    assert_eq!(
        server.get_as(&of_oslo, "/v1/diff?workload=shop/web&between=oslo,prod").await["comparison"]["differences"],
        json!([])
    );
}

#[tokio::test]
async fn a_template_is_drift_if_it_was_edited_in_one_place_and_not_if_it_was_delivered_so() {
    let server = Server::new().await;
    let mut sites = Vec::new();
    for (name, env) in [("oslo", "prod"), ("riga", "prod"), ("rome", "staging")] {
        sites.push(server.location(name, &[]).await);
        server.label(name, json!({"env": env})).await;
        server.environment(env, format!("env={env}").into()).await;
    }
    let small = ("64Mi", "aaaa");
    let edited = |by: &str| json!([{"kind": "edited", "locations": ["oslo"], "message": format!("memory limit edited by {by}, and the version is still called v1")}]);
    let same = (USUAL, USUAL, "");
    let applied = (USUAL, small, "kubectl-client-side-apply");
    for (each, expected) in [
        ([(small, small, ""), same, (("1Gi", "cccc"), ("1Gi", "cccc"), "")], json!([])),
        ([(USUAL, small, "kubectl-edit"), same, same], edited("kubectl-edit")),
        ([applied, same, same], edited("kubectl-client-side-apply")),
        ([(USUAL, small, "helm"), same, same], json!([])),
        ([same, same, applied], json!([])),
        ([applied, applied, same], json!([])),
    ] {
        for (site, (before, after, manager)) in sites.iter_mut().zip(each) {
            site.report(vec![web(before, after, manager, |_| {})]).await;
        }
        assert_eq!(server.get("/v1/matrix?by=environment").await["items"][0]["drift"], expected, "{each:?}");
    }
    let from_v0 =
        |it: &mut Observation| Arc::make_mut(it.spec.as_mut().unwrap()).change.as_mut().unwrap().from = "v0".into();
    sites[0].report(vec![web(USUAL, ("32Mi", "aaaa"), "kubectl-edit", from_v0)]).await;
    let drift = &server.get("/v1/matrix?by=environment").await["items"][0]["drift"];
    assert!(messages(drift).contains(&"memory limit edited by kubectl-edit"), "that edit gave it a new name: {drift}");
    for site in &mut sites {
        site.report(vec![web(USUAL, small, "kubectl-edit", |_| {})]).await;
    }
    for (selection, expected) in [("", json!(["oslo", "riga", "rome"])), ("location=rome", json!(["rome"]))] {
        assert_eq!(server.get(&format!("/v1/matrix?{selection}")).await["items"][0]["drift"][0]["locations"], expected);
    }
}

fn scaled(to: u32, alter: impl FnOnce(&mut Observation)) -> Report {
    altered("shop/web", "v1", to, |it| {
        (it.desired, it.wanted.active, it.controller.updated) = (Some(to), to, to);
        alter(it);
    })
}

#[tokio::test]
async fn an_autoscaler_gets_a_few_entries_a_day_and_one_before_an_outage() {
    // The location is silent for a moment after each step of the clock, which must put no alert in the history.
    let rules = AlertRules { delays: vec!["off".parse().unwrap()], ..AlertRules::default() };
    let server = Server::with_alert_rules(rules).await;
    let mut oslo = server.location("oslo", &["shop/web"]).await;
    let autoscaled =
        |it: &mut Observation| it.autoscaler = Some(Autoscaler { name: "web".into(), ..Autoscaler::default() }.into());
    oslo.report(vec![scaled(2, |it| {
        it.spec = Some(Spec { scaled_by: Some("kubectl".into()), ..Spec::default() }.into())
    })])
    .await;
    for step in 0..288 {
        server.pass(Duration::from_mins(5));
        oslo.prove().await;
        oslo.report(vec![scaled(3 + step % 7, autoscaled)]).await;
    }
    oslo.report(vec![scaled(1, |it| {
        autoscaled(it);
        crash(it);
    })])
    .await;
    let history = server.get("/v1/history?workload=shop/web").await;
    let entries =
        Vec::from_iter(history["items"].as_array().unwrap().iter().rev().filter(|it| it["event"] == "scaled"));
    assert_eq!(entries[0]["message"], "from 3 to 2, by kubectl");
    assert!((5..=9).contains(&entries.len()), "{entries:#?}");
    assert!(entries.windows(2).all(|pair| pair[0]["scaling"]["to"] == pair[1]["scaling"]["from"]), "{entries:#?}");
    let [down, last] = [0, 1].map(|position| &history["items"][position]);
    assert_eq!((&down["event"], &last["scaling"]["to"]), (&json!("down"), &json!(1)));
    assert!(last["message"].as_str().unwrap().ends_with("steps between 1 and 9, by autoscaler web"), "{last}");
}

#[tokio::test]
async fn an_outage_gets_each_of_its_causes_once_however_often_they_alternate() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/web"]).await;
    for _ in 0..5 {
        oslo.report(vec![altered("shop/web", "v1", 0, |_| {})]).await;
        oslo.report(vec![failing("shop/web", "v1", Reason::CONTAINER_EXITED, "it exited with code 3")]).await;
    }
    let starting = Problem::new(Reason::NOT_READY, "it has yet to pass its probe", false);
    oslo.report(vec![altered("shop/web", "v1", 0, |it| it.wanted.problem = Some(starting.into()))]).await;
    assert_eq!(server.history("workload=shop/web").await, ["oslo seen v1", "oslo down v1", "oslo cause v1"]);
    assert_eq!(messages(&server.get("/v1/history").await["items"])[0], "it exited with code 3; 0 of 3 ready");
}

#[tokio::test]
async fn a_collector_that_is_upgraded_starts_no_rollout_and_keeps_an_outage_an_outage() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/web"]).await;
    oslo.report(vec![altered("shop/web", "v1", 3, crash)]).await;
    let before = server.history("workload=shop/web").await;
    oslo.report(vec![altered("shop/web", "v1", 3, |it| {
        (it.uid, it.template, it.spec) = (reported_uid(&it.uid), Digest(7), Some(Arc::default()));
        crash(it);
    })])
    .await;
    assert_eq!(
        (server.history("workload=shop/web").await, &server.status("shop/web").await["state"]),
        (before, &json!("down"))
    );
}
