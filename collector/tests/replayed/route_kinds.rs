//! GRPCRoutes, VirtualServices, IngressRoutes and OpenShift's Routes.

use serde_json::{Value, json};

use crate::network::{ScriptedNetwork, status};
use crate::routes::{http_route, ingress, served, served_through};
use crate::written::{condition, custom, gone, object, time, with};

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
        ("Host(`a.test`) && !(PathPrefix(`/admin`) || PathPrefix(`/metrics`))", "http://a.test", &[]),
        (
            "Host(`a.test`) || (Host(`b.test`) && PathPrefix(`/api`))",
            "http://a.test",
            &["http://a.test/healthz", "http://b.test/api/healthz"],
        ),
        ("Host(`a.test`) || HostRegexp(`^(b|c)[.]test$`)", "http://a.test", &["http://a.test/healthz"]),
        ("Host(`a.test`", "http://web.shop.svc.cluster.local:80", &[]),
        (&"(".repeat(100_000), "http://web.shop.svc.cluster.local:80", &[]),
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
    let host = "web.shop.test";
    let url = "https://web.shop.test/api";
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

/// A gateway for these hosts on port 80, and a VirtualService that uses it.
fn istio(gateway_hosts: &[&str], spec: Value) -> Vec<Value> {
    let servers = [json!({"port": {"number": 80, "protocol": "HTTP"}, "hosts": gateway_hosts})];
    let usual = json!({"hosts": ["a.test"], "gateways": ["edge"], "http": [{"route": [to("web", None)]}]});
    vec![
        custom("Gateway.networking.istio.io", "edge", json!({"spec": {"servers": servers}})),
        custom("VirtualService.networking.istio.io", "shop", json!({"spec": with(usual, spec)})),
    ]
}

fn to(service: &str, subset: Option<&str>) -> Value {
    json!({"destination": {"host": service, "subset": subset}, "weight": 50})
}

#[tokio::test(start_paused = true)]
async fn a_virtual_service_has_only_the_hosts_that_lead_through_a_gateway_to_the_workload() {
    let url = "http://a.test";
    let requested = ["http://a.test/healthz"];
    let mixed = json!({"hosts": ["a.test", "web.mesh.test"], "gateways": ["edge", "mesh"]});
    check(&istio(&["a.test"], mixed.clone()), url, "ready Ready", &requested).await;
    check(&istio(&["b.test"], mixed), url, "failed RouteRejected", &[]).await;
    check(&istio(&["*"], json!({"hosts": ["web.shop", "a.test"]})), url, "ready Ready", &requested).await;
    check(&istio(&["a.test"], json!({"hosts": ["a.test", "b.test"]})), url, "degraded RouteRejected", &requested).await;
    check(&istio(&["./a.test"], json!({})), url, "ready Ready", &requested).await;
    check(&istio(&["bank/a.test"], json!({})), url, "failed RouteRejected", &[]).await;
    check(&istio(&["a.test"], json!({"hosts": ["*.test"]})), url, "ready Ready", &[]).await;
    assert_eq!(through(&istio(&["a.test"], json!({"hosts": ["*.example"]}))).await.1, "failed RouteRejected");

    let hosts = ["0.test", "a.test"];
    let http = [json!({"match": [{"authority": {"exact": "a.test"}}], "route": [to("web", None)]})];
    check(&istio(&["*"], json!({"hosts": hosts, "http": http})), url, "ready Ready", &requested).await;
    let tls = [json!({"match": [{"sniHosts": ["a.test"]}], "route": [to("web", None)]})];
    assert_eq!(through(&istio(&["*"], json!({"hosts": hosts, "http": [], "tls": tls}))).await.0, url);
}

#[tokio::test(start_paused = true)]
async fn a_subset_leads_only_to_the_workloads_in_it_and_must_exist() {
    let subsets =
        [json!({"name": "own", "labels": {"app": "web"}}), json!({"name": "other", "labels": {"app": "canary"}})];
    let rule =
        custom("DestinationRule.networking.istio.io", "web", json!({"spec": {"host": "web", "subsets": subsets}}));
    for (subsets, url, state) in [
        (&["own"][..], "http://a.test", "ready Ready"),
        (&["other"], "http://web.shop.svc.cluster.local:80", "ready Ready"),
        (&["typo"], "http://a.test", "failed NoEndpoints"),
        (&["own", "typo"], "http://a.test", "degraded NoEndpoints"),
    ] {
        let route = Vec::from_iter(subsets.iter().map(|subset| to("web", Some(subset))));
        let seen = through(&[istio(&["*"], json!({"http": [{"route": route}]})), vec![rule.clone()]].concat()).await;
        assert_eq!((seen.0, seen.1.as_str()), (json!(url), state), "{subsets:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn another_backend_that_goes_missing_harms_the_rule_as_its_controller_has_it() {
    let services = [json!({"name": "web", "port": 80}), json!({"name": "canary", "port": 80})];
    let rules = [json!({"match": "Host(`a.test`)", "services": services})];
    let traefik = vec![custom("IngressRoute.traefik.io", "shop", json!({"spec": {"routes": rules}}))];
    let split = |weight: u32| [to("web", None), with(to("canary", None), json!({"weight": weight}))];
    let weighted = |weight| istio(&["*"], json!({"http": [{"route": split(weight)}]}));
    let by_header = [json!({"match": [{"headers": {"beta": {"exact": "yes"}}}], "route": split(50)})];
    let wildcard = json!({"hosts": ["*.test"], "http": [{"route": split(50)}]});
    let canary = object("Service", "canary", json!({"spec": {"selector": {"app": "canary"}, "ports": [{"port": 80}]}}));
    for (routes, state, said) in [
        (traefik, "failed NoEndpoints", "routes to service canary, which does not exist"),
        (weighted(50), "degraded NoEndpoints", "routes to service canary, which does not exist"),
        (istio(&["*"], json!({"http": by_header})), "degraded NoEndpoints", "routes to service canary"),
        (istio(&["*"], wildcard), "degraded NoEndpoints", "routes to service canary"),
        (weighted(0), "ready Ready", ""),
    ] {
        let first = [served(json!({})), routes, vec![canary.clone()]].concat();
        let mut harness = ScriptedNetwork::new().play(&[(0, first), (400, vec![gone(&canary)])]);
        harness.until(399).await.check("web", "ready Ready", "");
        harness.until(401).await.check("web", state, said);
    }
}

#[tokio::test(start_paused = true)]
async fn a_route_that_is_too_large_or_cannot_be_read_is_named_until_it_goes() {
    let hosts = Vec::from_iter((0..200).map(|it| format!("h{it}.test")));
    let http = vec![json!({"route": [to("web", None)]}); 101];
    let rule = Vec::from_iter(hosts.iter().map(|host| format!("Host(`{host}`)"))).join(" || ");
    let services = vec![json!({"name": "web", "port": 80}); 101];
    let traefik = |routes: Value| custom("IngressRoute.traefik.io", "shop", json!({"spec": {"routes": routes}}));
    let too_large = "it has more than 20000 combinations";
    for (route, said) in [
        (istio(&["*"], json!({"hosts": hosts, "http": http})).remove(1), too_large),
        (traefik(json!([{"match": rule, "services": services}])), too_large),
        (
            with(
                http_route(&["edge"], &[]),
                json!({"spec": {"hostnames": hosts, "rules": [{"backendRefs": services}]}}),
            ),
            too_large,
        ),
        (traefik("all".into()), "cannot read ingressroutes.traefik.io/shop: spec.routes"),
    ] {
        let steps = [(0, served(json!({}))), (10, vec![route.clone()]), (20, vec![gone(&route)])];
        let mut harness = ScriptedNetwork::new().play(&steps);
        harness.until(15).await.check("web", "ready Ready", said);
        assert_eq!(harness.condition("web", "Routed"), "Unknown NotSeen");
        assert_eq!(harness.until(25).await.condition("web", "Routed"), "True RouteReady");
    }
}

#[tokio::test(start_paused = true)]
async fn a_certificate_counts_only_if_the_route_may_use_it() {
    let certificate = |namespace: &str, end: i64| {
        let status = json!({"notAfter": time(end), "conditions": [condition("Ready", "True", "Ready", "")]});
        let spec = json!({"secretName": "tls", "dnsNames": ["a.test"]});
        let metadata = json!({"namespace": namespace, "uid": namespace});
        custom("Certificate.cert-manager.io", "tls", json!({"metadata": metadata, "spec": spec, "status": status}))
    };
    for (tls, state) in [(json!({}), "failed CertificateExpired"), (json!({"certResolver": "acme"}), "ready Ready")] {
        let rules = [json!({"match": "Host(`a.test`)", "services": [{"name": "web", "port": 80}]})];
        let route = custom("IngressRoute.traefik.io", "web", json!({"spec": {"routes": rules, "tls": tls}}));
        assert_eq!(through(&[route, certificate("shop", -60)]).await.1, state);
    }
    let mut objects = istio(&[], json!({}));
    objects[0]["spec"]["servers"] =
        json!([{"port": {"number": 443, "protocol": "HTTPS"}, "hosts": ["*"], "tls": {"credentialName": "tls"}}]);
    objects.extend([certificate("istio-system", -60), certificate("shop", 9_000_000)]);
    assert_eq!(through(&objects).await.1, "failed CertificateExpired");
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
    let url = "https://web.apps.test";
    let requested = ["https://web.apps.test/healthz"];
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
