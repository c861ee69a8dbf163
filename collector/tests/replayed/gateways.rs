//! What Gateways say of themselves, and whose fault a reference that does not resolve is.

use serde_json::{Value, json};

use crate::routes::{http_route, served, served_through};
use crate::written::{condition, gone, object, play, since, time, with};

fn gateway(created: i64, status: Value) -> Value {
    let listeners =
        json!([{"name": "plain", "protocol": "HTTP", "port": 80}, {"name": "tls", "protocol": "HTTPS", "port": 443}]);
    let rest =
        json!({"metadata": {"creationTimestamp": time(created)}, "spec": {"listeners": listeners}, "status": status});
    object("Gateway", "edge", rest)
}

fn behind(gateway: Value) -> Vec<Value> {
    [served(json!({})), vec![gateway, http_route(&["edge"], &[("edge", 2, "Accepted", "True")])]].concat()
}

/// An accepted route with these rules, of which a controller says that a reference does not resolve.
fn unresolved(rules: &Value, controller: &str, reason: &str, message: &str) -> Value {
    let conditions =
        [condition("Accepted", "True", "", ""), since(0, condition("ResolvedRefs", "False", reason, message))];
    let answer = json!({"parentRef": {"name": "edge"}, "controllerName": controller, "conditions": conditions});
    with(http_route(&["edge"], &[]), json!({"spec": {"rules": rules}, "status": {"parents": [answer]}}))
}

fn backend(name: &str) -> Value {
    json!({"name": name, "port": 80})
}

#[tokio::test(start_paused = true)]
async fn a_new_gateway_that_does_not_come_up_is_waited_for_and_then_fails() {
    for (said, expected_state) in [
        (since(0, condition("Programmed", "False", "AddressNotAssigned", "why")), "failed AwaitingAddress"),
        (since(-999_999, condition("Programmed", "Unknown", "Pending", "why")), "failed AwaitingAddress"),
        (since(0, condition("Programmed", "False", "NoResources", "why")), "failed RouteRejected"),
        (since(0, condition("Accepted", "False", "InvalidParameters", "why")), "failed RouteRejected"),
    ] {
        let working = gateway(0, json!({"conditions": [condition("Programmed", "True", "", "")]}));
        let mut harness = play(&[(0, behind(gateway(0, json!({"conditions": [said]})))), (400, vec![working])]);
        harness.until(299).await.check("web", "deploying AwaitingAddress", "goes through gateway edge, which is not");
        harness.until(301).await.check("web", expected_state, ": why");
        assert_eq!(harness.until(401).await.states(), "deploying failed ready");
    }
}

#[tokio::test(start_paused = true)]
async fn a_gateway_that_stops_working_or_goes_is_not_ready() {
    let lost = gateway(-3_600, json!({"conditions": [since(10, condition("Programmed", "False", "NoResources", ""))]}));
    let mut harness = play(&[(0, behind(gateway(-3_600, json!({})))), (10, vec![lost.clone()])]);
    assert_eq!(harness.until(39).await.states(), "ready");
    harness.until(41).await.check("web", "failed RouteRejected", "which is not programmed: NoResources");

    let first = [behind(gateway(-3_600, json!({}))), vec![object("Gateway", "other", json!({}))]].concat();
    let mut harness = play(&[(0, first), (400, vec![gone(&lost)])]);
    harness.until(401).await.check("web", "failed AwaitingAddress", "names gateway edge, which does not exist");
}

#[tokio::test(start_paused = true)]
async fn a_cluster_without_any_gateway_is_at_fault_only_if_it_had_the_routes() {
    let edge = gateway(-3_600, json!({}));
    let mut harness = play(&[(0, behind(edge.clone())), (10, vec![gone(&edge)]), (100, vec![edge])]);
    harness.until(11).await.check("web", "failed RouteRejected", "names gateway edge, which does not exist");
    assert!(harness.judged("web").serves_nothing);
    harness.restart_collector();
    assert_eq!(harness.until(99).await.condition("web", "Routed"), "False RouteRejected");
    assert_eq!(harness.until(101).await.states(), "ready failed ready");

    let harness = served_through(json!({}), &[http_route(&["edge"], &[("edge", 2, "Accepted", "True")])]).await;
    harness.check("web", "ready Ready", "names gateway edge, which is not in this cluster");
    assert_eq!(harness.condition("web", "Routed"), "Unknown NotSeen");
}

#[tokio::test(start_paused = true)]
async fn a_listener_without_its_certificate_degrades_beside_one_that_works() {
    let refused = since(0, condition("ResolvedRefs", "False", "InvalidCertificateRef", "no such secret"));
    let mut harness =
        play(&[(0, behind(gateway(0, json!({"listeners": [{"name": "tls", "conditions": [refused]}]}))))]);
    assert_eq!(harness.until(299).await.states(), "ready");
    harness.until(301).await.check("web", "degraded RouteRejected", "listener tls of gateway edge");
    assert_eq!(harness.status("web")["endpoint"], "http://web.shop.test/store");
}

#[tokio::test(start_paused = true)]
async fn a_route_that_no_gateway_answers_never_turns_ready() {
    let mut harness = play(&[(0, [served(json!({})), vec![http_route(&["edge"], &[])]].concat())]);
    harness.until(301).await.check("web", "failed AwaitingAddress", "has not been accepted by its gateway");
}

#[tokio::test(start_paused = true)]
async fn a_missing_mirror_fails_only_its_own_rule_and_only_under_envoy_gateway() {
    let envoy = "gateway.envoyproxy.io/gatewayclass-controller";
    let istio = "istio.io/gateway-controller";
    let mirror = json!([{"type": "RequestMirror", "requestMirror": {"backendRef": backend("shadow")}}]);
    let own = json!([{"backendRefs": [backend("web")], "filters": mirror}]);
    let of_backend = json!([{"backendRefs": [with(backend("web"), json!({"filters": mirror}))]}]);
    let others = json!([{"backendRefs": [backend("web")]}, {"filters": mirror}]);
    for (rules, controller, expected_state, words) in [
        (&own, istio, "degraded RouteRejected", "a mirror of httproute web"),
        (&of_backend, istio, "degraded RouteRejected", "a mirror of httproute web"),
        (&own, envoy, "failed RouteRejected", "shop/shadow"),
        (&others, envoy, "degraded RouteRejected", "another rule"),
    ] {
        let route = unresolved(rules, controller, "BackendNotFound", "service shop/shadow not found.");
        served_through(json!({}), &[route]).await.check("web", expected_state, words);
    }
}

#[tokio::test(start_paused = true)]
async fn the_backend_at_fault_is_told_from_a_namespace_or_a_word_of_the_same_name() {
    let reviews = with(backend("reviews"), json!({"namespace": "web"}));
    let rules = json!([{"backendRefs": [backend("web")]}, {"backendRefs": [reviews]}]);
    for (reason, message, state) in [
        ("BackendNotFound", "rule 1 backendRef 0: service web/reviews not found.", "degraded"),
        ("BackendNotFound", "backend(reviews.web.svc.cluster.local) not found", "degraded"),
        ("BackendNotFound", "Cannot load HTTPBackendRef core/Service/web/reviews: not found", "degraded"),
        ("BackendNotFound", r#"Service "reviews" not found in namespace "web""#, "degraded"),
        ("BackendNotFound", "route web has a backend that is missing", "degraded"),
        ("RefNotPermitted", "no grant in web", "degraded"),
        ("UnsupportedProtocol", "service shop/web speaks another protocol", "failed"),
    ] {
        let harness = served_through(json!({}), &[unresolved(&rules, "", reason, message)]).await;
        harness.check("web", &format!("{state} RouteRejected"), message);
    }
}

#[tokio::test(start_paused = true)]
async fn a_filter_that_is_missing_breaks_its_rule_and_dropped_rules_degrade() {
    let filters = json!([{"type": "ExtensionRef", "extensionRef": {"kind": "Middleware", "name": "auth"}}]);
    let rules = json!([{"backendRefs": [backend("web")], "filters": filters}, {"backendRefs": [backend("other")]}]);
    let route = unresolved(&rules, "", "BackendNotFound", "cannot load shop/auth");
    served_through(json!({}), &[route]).await.check("web", "failed RouteRejected", "shop/auth");
    let route = http_route(&["edge"], &[("edge", 2, "Accepted", "True"), ("edge", 2, "PartiallyInvalid", "True")]);
    served_through(json!({}), &[route]).await.check("web", "degraded RouteRejected", "a rule of httproute web");
}

#[tokio::test(start_paused = true)]
async fn a_refusal_from_before_the_service_was_made_is_given_time_to_be_taken_back() {
    let rules = json!([{"backendRefs": [backend("web")]}]);
    let mut objects = served(json!({}));
    objects[3]["metadata"]["creationTimestamp"] = time(0).into();
    objects.push(unresolved(&rules, "", "BackendNotFound", "service shop/web not found"));
    let mut harness = play(&[(0, objects)]);
    assert_eq!(harness.until(29).await.states(), "deploying");
    harness.until(31).await.check("web", "failed RouteRejected", "shop/web not found");
    served_through(json!({}), &[unresolved(&rules, "", "EndpointsNotFound", "")]).await.check("web", "ready Ready", "");
}
