//! GRPCRoutes, VirtualServices, IngressRoutes and OpenShift's Routes.

use serde_json::{Value, json};

use crate::network::{ScriptedNetwork, status};
use crate::routes::{http_route, ingress, served, served_through};
use crate::written::{condition, custom, time, with};

/// The workload's URL, its state and reason, and the requests that its check makes.
async fn through(routes: &[Value]) -> (Value, String, Vec<String>) {
    let network = ScriptedNetwork::new();
    network.answer(|_| status(200));
    let mut harness = network.play(&[(0, [&served(json!({"adsum/check": "/healthz"})), routes].concat())]);
    let verdict = &harness.until(320).await.judged("web").verdict;
    let state = format!("{} {}", verdict.state.as_str(), verdict.reason.0);
    let requests = network.reached().into_iter().filter_map(|it| Some(it.split_once(' ')?.1.to_owned()));
    (harness.status("web")["endpoint"].clone(), state, requests.filter(|it| it.contains("://")).collect())
}

async fn check(routes: &[Value], url: &str, state: &str, requests: &[&str]) {
    let seen = through(routes).await;
    assert_eq!((&seen.0, seen.1.as_str()), (&json!(url), state), "{routes:#?}");
    assert_eq!(seen.2, requests, "{routes:#?}");
}

#[tokio::test(start_paused = true)]
async fn a_grpc_route_is_judged_by_its_gateway_and_gets_no_request() {
    for (accepted, state) in [("True", "ready Ready"), ("False", "failed RouteRejected")] {
        let route = http_route(&["edge"], &[("edge", 2, "Accepted", accepted)]);
        let rules =
            [json!({"matches": [{"method": {"service": "shop.Cart"}}], "backendRefs": [{"name": "web", "port": 80}]})];
        let route = with(
            route,
            json!({"apiVersion": "gateway.networking.k8s.io/v1", "kind": "GRPCRoute", "spec": {"rules": rules}}),
        );
        check(&[route], "http://web.shop.test", state, &[]).await;
    }
}

#[tokio::test(start_paused = true)]
async fn an_ingress_route_is_read_from_its_rule() {
    let route = |rule: &str, service: &str, port: Value, rest: Value| {
        let routes = [json!({"match": rule, "services": [{"name": service, "port": port}]})];
        [custom("IngressRoute.traefik.io", "web", json!({"spec": with(json!({"routes": routes}), rest)}))]
    };
    for (rule, url, requests) in [
        ("Host(`a.test`)", "http://a.test", &["http://a.test/healthz"][..]),
        ("Host(`a.test`, `b.test`)", "http://a.test", &["http://a.test/healthz", "http://b.test/healthz"]),
        (
            "(Host(\"a.test\") || Host(`b.test`)) && PathPrefix(`/api`)",
            "http://a.test/api",
            &["http://a.test/api/healthz", "http://b.test/api/healthz"],
        ),
        ("Host(`a.test`) && Path(`/healthz`)", "http://a.test/healthz", &["http://a.test/healthz"]),
        ("Host(`a.test`) && Path(`/only`)", "http://a.test/only", &[]),
        ("Host(`a.test`) && Header(`X-Canary`, `yes`)", "http://a.test", &[]),
        ("Host(`a.test`) && !PathPrefix(`/healthz`)", "http://a.test", &[]),
    ] {
        check(&route(rule, "web", json!(80), json!({})), url, "ready Ready", requests).await;
    }
    let host = "Host(`a.test`)";
    for secure in [json!({"tls": {}}), json!({"entryPoints": ["websecure"]})] {
        check(&route(host, "web", json!("http"), secure), "https://a.test", "ready Ready", &["https://a.test/healthz"])
            .await;
    }
    check(&route(host, "web", json!(80), json!({"entryPoints": ["alt"]})), "http://a.test", "ready Ready", &[]).await;
    check(&route(host, "web", json!(81), json!({})), "http://a.test", "failed PortMissing", &[]).await;
    check(&route(host, "wbe", json!(80), json!({})), "http://a.test", "failed NoEndpoints", &[]).await;
}

#[tokio::test(start_paused = true)]
async fn a_virtual_service_takes_its_scheme_from_its_gateway() {
    let servers = json!([
        {"port": {"number": 8080, "protocol": "HTTP"}, "hosts": ["plain.test"]},
        {"port": {"number": 443, "protocol": "HTTPS"}, "hosts": ["shop/*.shop.test"], "tls": {"credentialName": "shop-tls"}},
    ]);
    let gateway = custom(
        "Gateway.networking.istio.io",
        "edge",
        json!({"metadata": {"namespace": "istio"}, "spec": {"servers": servers}}),
    );
    let routes = |host: &str, parent: &str, service: &str, port: u16| {
        let http = [
            json!({"match": [{"uri": {"prefix": "/api"}}], "route": [{"destination": {"host": service, "port": {"number": port}}}]}),
        ];
        let spec = json!({"hosts": [host, "web"], "gateways": [parent, "mesh"], "http": http});
        [gateway.clone(), custom("VirtualService.networking.istio.io", "web", json!({"spec": spec}))]
    };
    let (host, url) = ("web.shop.test", "https://web.shop.test/api");
    let requested = ["https://web.shop.test/api/healthz"];
    check(&routes(host, "istio/edge", "web", 80), url, "ready Ready", &requested).await;
    check(
        &routes(host, "edge.istio.svc.cluster.local", "web.shop.svc.cluster.local", 80),
        url,
        "ready Ready",
        &requested,
    )
    .await;
    check(
        &routes("plain.test", "istio/edge", "web", 80),
        "http://plain.test/api",
        "ready Ready",
        &["http://plain.test/api/healthz"],
    )
    .await;
    check(&routes(host, "istio/edge", "web", 81), url, "failed PortMissing", &[]).await;
    check(&routes("other.test", "istio/edge", "web", 80), "http://other.test/api", "failed RouteRejected", &[]).await;
    // A gateway without a namespace is looked for in the route's own.
    check(&routes(host, "edge", "web", 80), "http://web.shop.test/api", "failed AwaitingAddress", &[]).await;
    check(&routes(host, "mesh", "web", 80), "http://web.shop.svc.cluster.local:80", "ready Ready", &[]).await;

    let spec = json!({"secretName": "shop-tls", "dnsNames": ["*.shop.test"]});
    let expired = json!({"metadata": {"namespace": "ingress"}, "spec": spec, "status": {"notAfter": time(-60)}});
    let objects =
        [&routes(host, "istio/edge", "web", 80)[..], &[custom("Certificate.cert-manager.io", "shop", expired)]]
            .concat();
    served_through(json!({}), &objects).await.check("web", "failed CertificateExpired", "host web.shop.test");
}

#[tokio::test(start_paused = true)]
async fn an_openshift_route_needs_a_router_to_admit_it() {
    let route = |admitted: &[&str], port: Value| {
        let router = |status: &&str| json!({"host": "web.apps.test", "routerName": "default", "conditions": [condition("Admitted", status, "HostAlreadyClaimed", "")]});
        let tls = json!({"termination": "edge", "key": "hunter2"});
        let spec = json!({"host": "web.apps.test", "to": {"kind": "Service", "name": "web"}, "port": {"targetPort": port}, "tls": tls});
        [custom(
            "Route.route.openshift.io",
            "web",
            json!({"spec": spec, "status": {"ingress": Vec::from_iter(admitted.iter().map(router))}}),
        )]
    };
    let (url, requested) = ("https://web.apps.test", ["https://web.apps.test/healthz"]);
    check(&route(&["True"], json!("http")), url, "ready Ready", &requested).await;
    check(&route(&["False", "True"], json!(80)), url, "ready Ready", &requested).await;
    check(&route(&["False"], json!("http")), url, "failed RouteRejected", &[]).await;
    check(&route(&[], json!("http")), url, "failed AwaitingAddress", &[]).await;

    // A number is that of the pods' port, and not the Service's.
    let service = with(
        served(json!({})).remove(3),
        json!({"spec": {"ports": [{"name": "http", "port": 80, "targetPort": 8080}]}}),
    );
    check(
        &[&route(&["True"], json!(8080))[..], std::slice::from_ref(&service)].concat(),
        url,
        "ready Ready",
        &requested,
    )
    .await;
    check(&[&route(&["True"], json!(80))[..], &[service]].concat(), url, "failed PortMissing", &[]).await;
    assert!(!served_through(json!({}), &route(&["True"], json!("http"))).await.wire.contains("hunter2"));
}

#[tokio::test(start_paused = true)]
async fn an_ingress_whose_certificate_is_in_an_annotation_has_tls() {
    let annotations =
        json!({"metadata": {"annotations": {"alb.ingress.kubernetes.io/certificate-arn": "arn:aws:acm:1"}}});
    check(
        &[with(ingress("web", "web.test", 80, true), annotations)],
        "https://web.test",
        "ready Ready",
        &["https://web.test/healthz"],
    )
    .await;
}
