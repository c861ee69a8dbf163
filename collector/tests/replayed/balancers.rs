//! Load balancers: their addresses, and the names that external-dns gives them.

use serde_json::{Value, json};

use crate::routes::{ingress, served};
use crate::written::{condition, play, seen, time, warning, with};

/// A ready Deployment behind a LoadBalancer Service that is made as the recording starts.
fn balanced(patch: Value) -> Vec<Value> {
    let mut objects = served(json!({}));
    let service = json!({"metadata": {"creationTimestamp": time(0)}, "spec": {"type": "LoadBalancer"}});
    objects[3] = with(with(objects[3].clone(), service), patch);
    objects
}

fn addressed() -> Value {
    json!({"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.7"}]}}})
}

#[tokio::test(start_paused = true)]
async fn a_load_balancer_that_cannot_be_made_is_named_at_once_and_fails_when_the_wait_ends() {
    for reason in ["SyncLoadBalancerFailed", "AllocationFailed", "FailedDeployModel"] {
        let objects = balanced(json!({}));
        let event = warning(&objects[3], 5, reason, "no address is left");
        let mut harness = play(&[(0, objects), (5, vec![event]), (400, balanced(addressed()))]);
        harness.until(6).await.check("web", "deploying AwaitingAddress", "has no address: no address is left");
        harness.until(301).await.check("web", "failed AwaitingAddress", "has no address: no address is left");
        assert_eq!(harness.until(401).await.states(), "deploying failed ready");
    }
    let refused = condition("cilium.io/IPAMRequestSatisfied", "False", "no_pool", "no pool matches");
    let mut harness = play(&[(0, balanced(json!({"status": {"conditions": [refused]}})))]);
    harness.until(301).await.check("web", "failed AwaitingAddress", "no pool matches");
}

#[tokio::test(start_paused = true)]
async fn one_that_is_pending_for_no_stated_cause_is_degraded_and_an_edit_does_not_hide_that() {
    let edited = balanced(json!({"metadata": {"managedFields": [{"time": time(400)}]}}));
    let mut harness = play(&[(0, balanced(json!({}))), (400, edited)]);
    harness.until(401).await.check("web", "degraded AwaitingAddress", "service web has no address");
    assert_eq!(harness.states(), "deploying degraded");
    seen(balanced(json!({"spec": {"externalIPs": ["192.0.2.8"]}}))).await.check("web", "ready Ready", "");
}

#[tokio::test(start_paused = true)]
async fn one_that_is_pending_beside_a_route_that_works_degrades_after_the_wait() {
    let mut harness = play(&[(0, [balanced(json!({})), vec![ingress("web", "web.test", 80, true)]].concat())]);
    assert_eq!(harness.until(299).await.states(), "ready");
    harness.until(301).await.check("web", "degraded AwaitingAddress", "service web has no address");
}

#[tokio::test(start_paused = true)]
async fn an_ingress_whose_controller_says_why_it_has_no_address_fails() {
    let route = ingress("web", "web.test", 80, false);
    let event = warning(&route, 5, "FailedBuildModel", "no subnet was found");
    let mut harness = play(&[(0, [served(json!({})), vec![route]].concat()), (5, vec![event])]);
    harness.until(301).await.check("web", "failed AwaitingAddress", "ingress web has no address: no subnet was found");
}

#[tokio::test(start_paused = true)]
async fn external_dns_gives_the_host_under_either_prefix_and_a_wildcard_is_none() {
    let new = "external-dns.kubernetes.io/hostname";
    let old = "external-dns.alpha.kubernetes.io/hostname";
    for (annotations, url) in [
        (json!({new: "new.test."}), "http://new.test"),
        (json!({old: "old.test"}), "http://old.test"),
        (json!({new: "new.test", old: "old.test"}), "http://new.test"),
        (json!({old: "*.old.test, old.test"}), "http://old.test"),
        (json!({new: "*.new.test"}), "http://192.0.2.7"),
    ] {
        let objects = balanced(with(addressed(), json!({"metadata": {"annotations": annotations}})));
        assert_eq!(seen(objects).await.status("web")["endpoint"], url);
    }
    let route = with(ingress("web", "", 80, true), json!({"metadata": {"annotations": {new: "new.test"}}}));
    assert_eq!(seen([served(json!({})), vec![route]].concat()).await.status("web")["endpoint"], "http://new.test");
}
