//! A record's URL, and the routes behind it.

use adsum_collector::Settings;
use serde_json::{Value, json};

use crate::faults::Fault;
use crate::harness::{Harness, played, recording, settings};
use crate::written::{condition, deployment, gone, object, owned, play, replica_set, seen, template, time, with};

/// A ready Deployment with these annotations, and its Service with its slice.
pub(crate) fn served(annotations: Value) -> Vec<Value> {
    let mut objects = deployment(1);
    objects[0]["metadata"]["annotations"] = annotations;
    let slice = json!({
        "metadata": {"labels": {"kubernetes.io/service-name": "web"}}, "ports": [{"name": "http"}],
        "endpoints": [{"targetRef": {"name": "web-v1-0"}, "conditions": {"ready": true}}],
    });
    let spec = json!({"selector": {"app": "web"}, "ports": [{"name": "http", "port": 80}]});
    objects.extend([object("Service", "web", json!({"spec": spec})), object("EndpointSlice", "web-1", slice)]);
    objects
}

/// An Ingress made as the recording starts.
pub(crate) fn ingress(name: &str, host: &str, port: u16, addressed: bool) -> Value {
    let path = json!({"path": "/", "backend": {"service": {"name": "web", "port": {"number": port}}}});
    let addresses = Vec::from_iter(addressed.then(|| json!({"ip": "192.0.2.1"})));
    let rest = json!({
        "metadata": {"creationTimestamp": time(0)}, "spec": {"rules": [{"host": host, "http": {"paths": [path]}}]},
        "status": {"loadBalancer": {"ingress": addresses}},
    });
    object("Ingress", name, rest)
}

/// An HTTPRoute at generation 2, with each parent's answer as its gateway, generation, condition and status.
pub(crate) fn http_route(gateways: &[&str], answers: &[(&str, u64, &str, &str)]) -> Value {
    let answer = |&(gateway, generation, subject, status): &(&str, u64, &str, &str)| {
        let said = with(condition(subject, status, "Because", "so it is"), json!({"observedGeneration": generation}));
        json!({"parentRef": {"name": gateway, "namespace": "shop"}, "conditions": [said]})
    };
    let spec = json!({
        "hostnames": ["web.shop.test"], "parentRefs": Vec::from_iter(gateways.iter().map(|name| json!({"name": name}))),
        "rules": [{"matches": [{"path": {"value": "/store"}}], "backendRefs": [{"name": "web", "port": 80}]}],
    });
    let status = json!({"parents": Vec::from_iter(answers.iter().map(answer))});
    object(
        "HTTPRoute",
        "web",
        json!({"metadata": {"generation": 2, "creationTimestamp": time(0)}, "spec": spec, "status": status}),
    )
}

pub(crate) async fn served_through(annotations: Value, others: &[Value]) -> Harness {
    seen([&served(annotations), others].concat()).await
}

#[tokio::test(start_paused = true)]
async fn the_url_comes_from_an_ingress_a_load_balancer_or_a_slice_written_by_hand() {
    let harness = played("routes", 30).await;
    let urls = ["addressed", "balanced", "selectorless"].map(|name| harness.status(name)["endpoint"].clone());
    assert_eq!(urls, ["https://addressed.shop.test", "http://192.0.2.20", "http://selectorless.shop.test"]);
    assert_eq!(harness.condition("addressed", "Routed"), "True RouteReady");
}

#[tokio::test(start_paused = true)]
async fn the_first_ready_waits_for_an_address_but_not_for_ever() {
    let mut harness = played("routes", 20).await;
    for name in ["addressed", "unaddressed"] {
        harness.check(name, "deploying AwaitingAddress", "waiting for an address");
    }
    harness.check("balanced", "deploying AwaitingAddress", "service balanced has no address");
    harness.until(290).await.check("addressed", "ready Ready", "");
    assert_eq!(harness.states_of("unaddressed"), "deploying");
    harness.until(315).await.check("unaddressed", "ready Ready", "ingress unaddressed has no address");
    assert_eq!(harness.condition("unaddressed", "Routed"), "False AwaitingAddress");
}

#[tokio::test(start_paused = true)]
async fn a_port_that_the_service_or_the_pods_lack_is_named() {
    let harness = played("routes", 30).await;
    harness.check(
        "wrong-port",
        "failed PortMissing",
        "ingress wrong-port routes to port 81, which service wrong-port lacks",
    );
    harness.check("wrong-target", "failed PortMissing", "targets port web, which the pods lack");
    assert_eq!(harness.states_of("wrong-target"), "deploying failed");
}

#[tokio::test(start_paused = true)]
async fn a_workload_or_a_collector_can_opt_out_and_the_fault_is_still_named() {
    let harness =
        served_through(json!({"adsum/endpoint-checks": "false"}), &[ingress("web", "web.test", 81, true)]).await;
    harness.check("web", "ready Ready", "routes to port 81");
    let mut harness = Harness::playing(&recording("routes"), Settings { endpoint_checks: false, ..settings() });
    harness.until(15).await.check("unaddressed", "ready Ready", "has no address");
    harness.check("wrong-port", "ready Ready", "routes to port 81");
}

#[tokio::test(start_paused = true)]
async fn only_answers_to_the_present_spec_of_a_route_count() {
    let accepted = ("edge", 2, "Accepted", "True");
    let rejected = ("edge", 2, "Accepted", "False");
    for (answers, expected_state, words) in [
        (&[("edge", 1, "Accepted", "False"), accepted][..], "ready Ready", ""),
        (&[("former", 2, "Accepted", "False"), accepted], "ready Ready", ""),
        (&[("edge", 1, "Accepted", "True")], "deploying AwaitingAddress", "httproute web has not been accepted"),
        (&[("former", 2, "Accepted", "True")], "deploying AwaitingAddress", "has not been accepted"),
        (&[accepted, ("edge", 2, "Programmed", "False")], "deploying AwaitingAddress", "has not been programmed"),
        (&[("edge", 1, "Accepted", "True"), rejected], "failed RouteRejected", "by gateway edge: Because: so it is"),
        (&[accepted, ("edge", 2, "ResolvedRefs", "False")], "failed RouteRejected", "so it is"),
    ] {
        served_through(json!({}), &[http_route(&["edge"], answers)]).await.check("web", expected_state, words);
    }
}

#[tokio::test(start_paused = true)]
async fn one_broken_route_beside_one_that_works_is_degraded() {
    let half = http_route(&["inner", "edge"], &[("edge", 2, "Accepted", "True"), ("inner", 2, "Accepted", "False")]);
    served_through(json!({}), &[half]).await.check("web", "degraded RouteRejected", "gateway inner");
    let harness =
        served_through(json!({}), &[ingress("a", "a.test", 81, true), ingress("b", "b.test", 80, true)]).await;
    harness.check("web", "degraded PortMissing", "ingress a routes to port 81");
    assert_eq!(harness.status("web")["endpoint"], "http://b.test");
}

#[tokio::test(start_paused = true)]
async fn a_route_added_later_makes_no_rollout_but_a_broken_one_fails() {
    let steps = [
        (0, served(json!({}))),
        (5, vec![ingress("web", "web.test", 80, false)]),
        (10, vec![ingress("web", "web.test", 81, true)]),
    ];
    assert_eq!(play(&steps).until(11).await.states(), "ready failed");
}

#[tokio::test(start_paused = true)]
async fn a_gateways_listener_gives_the_scheme_and_the_port() {
    let listeners = json!([
        {"name": "plain", "protocol": "HTTP", "port": 80},
        {"name": "other", "protocol": "HTTPS", "port": 443, "hostname": "*.bank.test"},
        {"name": "secure", "protocol": "HTTPS", "port": 8443, "hostname": "*.shop.test"},
    ]);
    let gateway = object("Gateway", "edge", json!({"spec": {"listeners": listeners}}));
    let route = http_route(&["edge"], &[("edge", 2, "Accepted", "True")]);
    let mut harness = play(&[(0, [served(json!({})), vec![route]].concat()), (5, vec![gateway])]);
    assert_eq!(harness.until(1).await.status("web")["endpoint"], "http://web.shop.test/store");
    assert_eq!(harness.until(6).await.status("web")["endpoint"], "https://web.shop.test:8443/store");
}

#[tokio::test(start_paused = true)]
async fn annotations_override_the_url_and_keep_the_global_host_out_of_it() {
    let routes = [ingress("a", "all.test", 80, true), ingress("b", "east.test", 80, true)];
    let status = served_through(json!({"adsum/global-endpoint": "all.test"}), &routes).await.status("web");
    assert_eq!([&status["endpoint"], &status["globalEndpoint"]], ["http://east.test", "https://all.test"]);
    let harness = served_through(json!({"adsum/endpoint": "https://me:planted@{location}.cdn.test/"}), &routes).await;
    assert_eq!(harness.status("web")["endpoint"], "https://east.cdn.test/");
    let harness = served_through(json!({"adsum/endpoint": "not a url"}), &routes).await;
    harness.check("web", "ready Ready", "adsum/endpoint is not a URL");
}

#[tokio::test(start_paused = true)]
async fn routes_that_cannot_be_seen_are_not_seen_and_none_at_all_do_not_apply() {
    for resource in ["/services", "ingresses", "endpointslices"] {
        let mut harness = play(&[(0, served(json!({})))]);
        harness.cluster.set(&[(resource, Fault::Status(403))]);
        assert_eq!(harness.until(1).await.condition("web", "Routed"), "Unknown NotSeen", "{resource}");
        assert_eq!(harness.states(), "ready");
    }
    let harness = seen(deployment(1)).await;
    assert_eq!(["Routed", "Resolved"].map(|step| harness.condition("web", step)), ["Unknown NotApplicable"; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_route_whose_service_is_gone_or_selects_nothing_is_named() {
    let objects = [served(json!({})), vec![ingress("web", "web.test", 80, true)]].concat();
    let mistyped = with(objects[3].clone(), json!({"spec": {"selector": {"app": "wbe"}}}));
    for (service, words) in
        [(gone(&objects[3]), "service web, which does not exist"), (mistyped, "which selects no pod")]
    {
        let mut harness = play(&[(0, objects.clone()), (5, vec![service, gone(&objects[4])])]);
        harness.until(6).await.check("web", "failed NoEndpoints", words);
        assert_eq!(harness.status("web")["endpoint"], "http://web.test");
    }
}

#[tokio::test(start_paused = true)]
async fn a_service_that_goes_or_selects_others_is_noticed_without_its_slice() {
    let mut objects = [served(json!({})), vec![ingress("shop", "web.test", 80, true)]].concat();
    objects.remove(4);
    let mut harness = play(&[(0, objects.clone()), (5, vec![gone(&objects[3])])]);
    harness.until(6).await.check("web", "failed NoEndpoints", "service web, which does not exist");

    let front = with(objects[3].clone(), json!({"metadata": {"name": "front"}}));
    let changed = with(front.clone(), json!({"spec": {"selector": {"app": "other"}}}));
    let mut harness = play(&[(0, [deployment(1), vec![front]].concat()), (5, vec![changed])]);
    assert_eq!(harness.until(1).await.status("web")["endpoint"], "http://front.shop.svc.cluster.local:80");
    assert_eq!(harness.until(6).await.status("web")["endpoint"], Value::Null);
}

#[tokio::test(start_paused = true)]
async fn ready_waits_until_the_service_lists_a_ready_replica() {
    let mut objects = served(json!({}));
    let slice = objects.pop().unwrap();
    objects[2]["status"]["podIP"] = "10.0.0.1".into();
    objects[2]["status"]["conditions"][0]["lastTransitionTime"] = time(0).into();
    objects.extend([
        ingress("web", "web.test", 80, true),
        object("Node", "node-0", json!({"metadata": {"namespace": null}})),
    ]);
    let mut harness = play(&[(0, objects), (40, vec![slice])]);
    harness.until(29).await.check("web", "deploying NoEndpoints", "service web lists none of the ready replicas");
    assert_eq!(harness.until(41).await.states(), "deploying failed ready");
}

#[tokio::test(start_paused = true)]
async fn a_backend_that_is_missing_for_another_rule_only_degrades() {
    let mut route = http_route(&["edge"], &[("edge", 2, "Accepted", "True"), ("edge", 2, "ResolvedRefs", "False")]);
    route["spec"]["rules"].as_array_mut().unwrap().push(json!({"backendRefs": [{"name": "other", "port": 80}]}));
    served_through(json!({}), &[route]).await.check("web", "degraded RouteRejected", "another rule of httproute web");
}

#[tokio::test(start_paused = true)]
async fn a_rejected_route_that_is_edited_must_be_accepted_before_it_is_ready_again() {
    let gateway = object("Gateway", "edge", json!({}));
    let answered = |status| vec![http_route(&["edge"], &[("edge", 2, "Accepted", status)])];
    let first = [served(json!({})), vec![gateway], answered("True")].concat();
    let mut harness = play(&[(0, first), (5, answered("False")), (10, vec![http_route(&["egde"], &[])])]);
    harness.until(11).await.check("web", "deploying AwaitingAddress", "names gateway egde, which does not exist");
}

#[tokio::test(start_paused = true)]
async fn a_service_that_is_pointed_at_long_ready_pods_is_given_time_to_list_them() {
    let mut objects = served(json!({}));
    let slice = objects.remove(4);
    let service = with(objects.remove(3), json!({"metadata": {"name": "shared", "creationTimestamp": time(5)}}));
    let slice = with(slice, json!({"metadata": {"labels": {"kubernetes.io/service-name": "shared"}}}));
    let mut route = ingress("web", "web.test", 80, true);
    route["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"]["name"] = "shared".into();
    objects[2]["status"]["podIP"] = "10.0.0.1".into();
    objects[2]["status"]["conditions"][0]["lastTransitionTime"] = time(-600).into();
    objects.extend([route, object("Node", "node-0", json!({"metadata": {"namespace": null}}))]);
    let mut harness = play(&[(0, objects), (5, vec![service]), (7, vec![slice])]);
    harness.until(6).await.check("web", "ready Ready", "lists none of the ready replicas");
    assert_eq!(harness.until(60).await.states(), "ready");
}

#[tokio::test(start_paused = true)]
async fn an_ingress_may_name_a_target_port_only_where_its_controller_accepts_that() {
    let class = |name: &str| json!({"spec": {"ingressClassName": name}});
    let written_by = |manager: &str| {
        with(class("inner"), json!({"metadata": {"managedFields": [{"manager": manager, "subresource": "status"}]}}))
    };
    let annotated = json!({"metadata": {"annotations": {"kubernetes.io/ingress.class": "nginx"}}});
    for (patch, port, expected_state, message) in [
        (class("nginx-public"), 8080, "ready Ready", ""),
        (annotated, 8080, "ready Ready", ""),
        (written_by("nginx-ingress-controller"), 8080, "ready Ready", ""),
        (class("inner"), 8080, "ready Ready", "which only some controllers accept"),
        (class("nginx"), 81, "failed PortMissing", "routes to port 81"),
        (class("alb"), 8080, "failed PortMissing", "routes to port 8080"),
        (written_by("traefik"), 8080, "failed PortMissing", "routes to port 8080"),
        (json!({}), 8080, "failed PortMissing", "routes to port 8080"),
    ] {
        let mut objects = served(json!({}));
        objects[3]["spec"]["ports"][0]["targetPort"] = 8080.into();
        objects.push(with(ingress("web", "web.test", port, true), patch));
        let harness = seen(objects).await;
        harness.check("web", expected_state, message);
        assert_eq!(harness.judged("web").verdict.message.is_empty(), message.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_worker_that_shares_a_selector_is_not_behind_a_port_that_only_another_workload_has() {
    let mut worker = served(json!({}));
    worker[3]["spec"]["ports"][0]["targetPort"] = "http".into();
    worker[4]["ports"] = Value::Null;
    worker.push(ingress("front", "web.test", 80, true));
    let mut with_port = template("v1");
    with_port["spec"]["containers"][0]["ports"] = json!([{"name": "http"}]);
    let server = object("StatefulSet", "server", json!({"spec": {"replicas": 0, "template": with_port}}));
    let mut harness =
        play(&[(0, [worker, vec![server.clone()]].concat()), (5, vec![gone(&server)]), (10, vec![server])]);
    harness.until(1).await.check("web", "ready Ready", "");
    assert_eq!(harness.status("web")["endpoint"], Value::Null);
    harness.until(6).await.check("web", "failed PortMissing", "targets port http, which the pods lack");
    assert_eq!(harness.until(11).await.states(), "ready failed ready");
}

#[tokio::test(start_paused = true)]
async fn a_version_that_drops_the_port_which_its_old_pods_serve_has_failed() {
    let mut objects = served(json!({}));
    objects[3]["spec"]["ports"][0]["targetPort"] = "http".into();
    objects[0]["spec"]["template"] = template("v2");
    let new = replica_set(&objects[0], "v2", 1);
    let slice = json!({
        "metadata": {"labels": {"kubernetes.io/service-name": "web"}}, "endpoints": [{"targetRef": {"name": "web-v2-0"}}],
    });
    let slice = owned(&objects[3], object("EndpointSlice", "web-2", slice));
    seen([objects, new, vec![slice, ingress("web", "web.test", 80, true)]].concat()).await.check(
        "web",
        "failed PortMissing",
        "which the pods lack",
    );
}

#[tokio::test(start_paused = true)]
async fn a_route_of_the_workloads_name_that_leads_nowhere_is_its_fault() {
    let mut route = ingress("web", "web.test", 80, true);
    route["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"]["name"] = "wbe".into();
    let alias = object("Service", "wbe", json!({"spec": {"type": "ExternalName"}}));
    let mut harness = play(&[(0, served(json!({}))), (5, vec![route]), (10, vec![alias])]);
    harness.until(6).await.check(
        "web",
        "failed NoEndpoints",
        "ingress web routes to service wbe, which does not exist",
    );
    assert_eq!(harness.until(11).await.states(), "ready failed ready");
}
