//! Ways in which a route works or does not. Each has a workload and a host of its own name.

use adsum_tests::authority::Authority;
use adsum_tests::lab::{SERVE, workload};
use serde_json::{Value, json};

pub(super) struct Situation {
    pub(super) name: &'static str,
    /// Where its users expect it.
    pub(super) urls: Vec<String>,
    pub(super) objects: Vec<Value>,
    /// What curl gets from each URL, as a status or as its exit code.
    pub(super) curl: &'static str,
    pub(super) verdict: &'static str,
}

/// Its path `/cgi-bin/health` answers with the status that is in `/tmp/status`, and with the workload's name.
pub(super) fn server(name: &str, tag: &str, status: &str) -> Value {
    let page = format!(
        "#!/bin/sh\\nread s </tmp/status; [ $s = hang ] && sleep 20; printf \"Status: $s X\\\\r\\\\n\\\\r\\\\n{name}\""
    );
    let script = format!(
        "mkdir /www/cgi-bin; cd /www/cgi-bin; echo {status} >/tmp/status; printf '{page}' >health; chmod +x health; httpd -h /www; {SERVE}"
    );
    let mut object = workload("Deployment", name, 1, tag, &script);
    object["metadata"]["annotations"] = json!({"adsum/check": "/cgi-bin/health 200"});
    object
}

fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

pub(super) fn service(name: &str, app: &str, target_port: Value) -> Value {
    object(
        "v1",
        "Service",
        name,
        json!({"selector": {"app": app}, "ports": [{"name": "http", "port": 80, "targetPort": target_port}]}),
    )
}

pub(super) fn secret(name: &str, (certificate, key): (String, String)) -> Value {
    let data = json!({"tls.crt": certificate, "tls.key": key});
    json!({"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/tls", "metadata": {"name": name}, "stringData": data})
}

/// With TLS, its Secret has its name.
pub(super) fn ingress(name: &str, host: &str, (service, port): (&str, u16), tls: bool) -> Value {
    let paths = [
        json!({"path": "/", "pathType": "Prefix", "backend": {"service": {"name": service, "port": {"number": port}}}}),
    ];
    let mut ingress =
        object("networking.k8s.io/v1", "Ingress", name, json!({"rules": [{"host": host, "http": {"paths": paths}}]}));
    if tls {
        ingress["spec"]["tls"] = json!([{"hosts": [host], "secretName": name}]);
        ingress["metadata"]["annotations"] = json!({"traefik.ingress.kubernetes.io/router.tls": "true"});
    }
    ingress
}

/// The tests' CRDs fill in no defaults, so these objects have them written out.
pub(super) fn gateway(name: &str, hostname: &str, tls: bool) -> Value {
    let mut listener = json!({"name": "web", "hostname": hostname, "port": 80, "protocol": "HTTP", "allowedRoutes": {"namespaces": {"from": "Same"}}});
    if tls {
        (listener["port"], listener["protocol"]) = (443.into(), "HTTPS".into());
        listener["tls"] =
            json!({"mode": "Terminate", "certificateRefs": [{"group": "", "kind": "Secret", "name": name}]});
    }
    object(
        "gateway.networking.k8s.io/v1",
        "Gateway",
        name,
        json!({"gatewayClassName": "traefik", "listeners": [listener]}),
    )
}

pub(super) fn http_route(name: &str, (service, port): (&str, u16)) -> Value {
    let backend = json!({"group": "", "kind": "Service", "name": service, "port": port, "weight": 1});
    let spec = json!({
        "hostnames": [format!("{name}.test")], "parentRefs": [{"group": "gateway.networking.k8s.io", "kind": "Gateway", "name": name}],
        "rules": [{"matches": [{"path": {"type": "PathPrefix", "value": "/"}}], "backendRefs": [backend]}],
    });
    object("gateway.networking.k8s.io/v1", "HTTPRoute", name, spec)
}

fn ingress_route(name: &str, port: u16, tls: bool) -> Value {
    let routes =
        [json!({"kind": "Rule", "match": format!("Host(`{name}.test`)"), "services": [{"name": name, "port": port}]})];
    let mut route = object("traefik.io/v1alpha1", "IngressRoute", name, json!({"routes": routes}));
    if tls {
        route["spec"]["tls"] = json!({"secretName": name});
    }
    route
}

fn set(mut object: Value, pointer: &str, key: &str, value: Value) -> Value {
    object.pointer_mut(pointer).unwrap()[key] = value;
    object
}

/// `objects` makes all but the workload and its Service from the name and the host. One of its own replaces those.
fn situation(
    name: &'static str,
    scheme: &str,
    curl: &'static str,
    verdict: &'static str,
    objects: impl Fn(&str, &str) -> Vec<Value>,
) -> Situation {
    let host = format!("{name}.test");
    let mut objects = objects(name, &host);
    for usual in [server(name, "v1", "200"), service(name, name, 80.into())] {
        if !objects.iter().any(|it| it["kind"] == usual["kind"]) {
            objects.push(usual);
        }
    }
    Situation { name, urls: vec![format!("{scheme}://{host}")], objects, curl, verdict }
}

const READY: &str = "ready Ready";
const CURRENT: [i64; 2] = [-1, 89];
const EXPIRED: [i64; 2] = [-91, -1];
/// curl's exit codes for a host that does not resolve, for a timeout and for a certificate that it refuses.
const NO_HOST: &str = "exit 6";
const TIMEOUT: &str = "exit 28";
const REFUSED: &str = "exit 60";

fn of_ingresses() -> Vec<Situation> {
    let plain = |name: &str, host: &str| ingress(name, host, (name, 80), false);
    vec![
        situation("plain", "http", "200", READY, |name, host| vec![plain(name, host)]),
        situation("wrong-port", "http", "404", "failed PortMissing", |name, host| {
            vec![ingress(name, host, (name, 81), false)]
        }),
        situation("no-service", "http", "404", "failed NoEndpoints", |name, host| {
            vec![ingress(name, host, ("typo", 80), false)]
        }),
        situation("wrong-selector", "http", "404", "failed NoEndpoints", |name, host| {
            vec![plain(name, host), service(name, "nobody", 80.into())]
        }),
        situation("closed-port", "http", "502", "failed NotAnswering", |name, host| {
            vec![plain(name, host), service(name, name, 81.into())]
        }),
        situation("unnamed-port", "http", "404", "failed PortMissing", |name, host| {
            vec![plain(name, host), service(name, name, "web".into())]
        }),
        situation("other-class", "http", "404", "failed NotAnswering", |name, host| {
            vec![set(plain(name, host), "/spec", "ingressClassName", "nginx".into())]
        }),
        situation("erring", "http", "500", "failed NotAnswering", |name, host| {
            vec![plain(name, host), server(name, "v1", "500")]
        }),
        situation("hanging", "http", TIMEOUT, "failed NotAnswering", |name, host| {
            vec![plain(name, host), server(name, "v1", "hang")]
        }),
        Situation {
            urls: vec!["http://web.gone.test".to_owned()],
            ..situation("no-dns", "http", NO_HOST, "failed HostNotFound", |name, _| vec![plain(name, "web.gone.test")])
        },
    ]
}

fn of_certificates(ca: &Authority) -> Vec<Situation> {
    let secured = |name: &str, host: &str, issued_for: &str, days| {
        vec![ingress(name, host, (name, 80), true), secret(name, ca.issue(issued_for, days))]
    };
    vec![
        situation("private-ca", "https", "200", READY, |name, host| secured(name, host, host, CURRENT)),
        situation("expiring", "https", "200", READY, |name, host| secured(name, host, host, [-87, 3])),
        situation("six-days", "https", "200", READY, |name, host| secured(name, host, host, [-3, 3])),
        situation("default-cert", "https", REFUSED, "failed CertificateInvalid", |name, host| {
            vec![ingress(name, host, (name, 80), true)]
        }),
        situation("expired", "https", REFUSED, "failed CertificateExpired", |name, host| {
            secured(name, host, host, EXPIRED)
        }),
        situation("early", "https", REFUSED, "failed CertificateInvalid", |name, host| {
            secured(name, host, host, [1, 91])
        }),
        situation("other-name", "https", REFUSED, "failed CertificateInvalid", |name, host| {
            secured(name, host, "elsewhere.test", CURRENT)
        }),
        Situation {
            urls: vec!["https://a.wild.test".to_owned()],
            ..situation("wildcard", "https", "200", READY, |name, _| {
                secured(name, "a.wild.test", "*.wild.test", CURRENT)
            })
        },
        Situation {
            urls: vec!["https://two-hosts.test".to_owned(), "https://second.test".to_owned()],
            ..situation("two-hosts", "https", "200, exit 60", "degraded CertificateExpired", |name, host| {
                let second = [
                    ingress("second", "second.test", (name, 80), true),
                    secret("second", ca.issue("second.test", EXPIRED)),
                ];
                [&secured(name, host, host, CURRENT)[..], &second].concat()
            })
        },
    ]
}

fn of_gateways(ca: &Authority) -> Vec<Situation> {
    let secured = |name: &str, host: &str| vec![gateway(name, host, true), http_route(name, (name, 80))];
    let with_secret =
        |name: &str, host: &str, days| [secured(name, host), vec![secret(name, ca.issue(host, days))]].concat();
    vec![
        situation("gw-plain", "http", "200", READY, |name, host| {
            vec![gateway(name, host, false), http_route(name, (name, 80))]
        }),
        situation("gw-tls", "https", "200", READY, |name, host| with_secret(name, host, CURRENT)),
        situation("gw-expired", "https", REFUSED, "failed CertificateExpired", |name, host| {
            with_secret(name, host, EXPIRED)
        }),
        situation("gw-no-secret", "https", REFUSED, "failed RouteRejected", secured),
        situation("gw-rejected", "http", "404", "failed RouteRejected", |name, _| {
            vec![gateway(name, "another.test", false), http_route(name, (name, 80))]
        }),
        situation("gw-no-service", "http", "500", "failed NoEndpoints", |name, host| {
            vec![gateway(name, host, false), http_route(name, ("typo", 80))]
        }),
        situation("gw-wrong-port", "http", "500", "failed PortMissing", |name, host| {
            vec![gateway(name, host, false), http_route(name, (name, 81))]
        }),
        situation("gw-missing", "http", "404", "failed AwaitingAddress", |name, _| vec![http_route(name, (name, 80))]),
    ]
}

fn of_ingress_routes(ca: &Authority) -> Vec<Situation> {
    let through = |name: &str, middleware: &str| {
        set(ingress_route(name, 80, false), "/spec/routes/0", "middlewares", json!([{"name": middleware}]))
    };
    let middleware = |name: &str, spec| object("traefik.io/v1alpha1", "Middleware", name, spec);
    vec![
        situation("ir-tls", "https", "200", READY, |name, host| {
            vec![ingress_route(name, 80, true), secret(name, ca.issue(host, CURRENT))]
        }),
        situation("ir-wrong-port", "http", "404", "failed PortMissing", |name, _| vec![ingress_route(name, 81, false)]),
        situation("ir-no-second", "http", "404", "failed NoEndpoints", |name, _| {
            let services = json!([{"name": name, "port": 80}, {"name": "typo", "port": 80}]);
            vec![set(ingress_route(name, 80, false), "/spec/routes/0", "services", services)]
        }),
        situation("ir-no-middleware", "http", "404", "failed NotAnswering", |name, _| vec![through(name, "typo")]),
        Situation {
            urls: vec!["http://ir-prefix.test/api".to_owned()],
            ..situation("ir-prefix", "http", "200", READY, |name, host| {
                let rule = format!("Host(`{host}`) && PathPrefix(`/api`)");
                vec![
                    set(through(name, name), "/spec/routes/0", "match", rule.into()),
                    middleware(name, json!({"stripPrefix": {"prefixes": ["/api"]}})),
                ]
            })
        },
        situation("ir-redirect", "http", "200 from plain", "failed NotAnswering", |name, _| {
            let redirect = json!({"redirectRegex": {"regex": ".*", "replacement": "http://plain.test/cgi-bin/health"}});
            vec![through(name, name), middleware(name, redirect)]
        }),
    ]
}

pub(super) fn all(ca: &Authority) -> Vec<Situation> {
    [of_ingresses(), of_certificates(ca), of_gateways(ca), of_ingress_routes(ca)].into_iter().flatten().collect()
}
