//! Whoever can write an annotation or a route cannot aim a collector at anything but the workload.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use adsum_collector::Settings;
use adsum_collector::checks::{ConnectError, Connector, Network, ResponseHead, TcpConnector};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::harness::Harness;
use crate::network::{DAY, ScriptedNetwork, certificate, status};
use crate::requests::checked;
use crate::routes::{http_route, ingress, served};
use crate::written::{custom, gone, object, play_with, time, with};

/// The connections that these objects lead to, where every host resolves to `address`.
async fn reached(address: &str, objects: Vec<Value>) -> Vec<String> {
    let network = ScriptedNetwork::new();
    network.resolve_to(address);
    network.answer(|_| status(200));
    network.play(&[(0, objects)]).until(320).await;
    network.reached()
}

fn annotated(others: &[Value]) -> Vec<Value> {
    [&served(json!({"adsum/check": "/healthz"})), others].concat()
}

fn ingress_route(rule: &str) -> Value {
    let routes = [json!({"match": rule, "services": [{"name": "web", "port": 80}]})];
    custom("IngressRoute.traefik.io", "web", json!({"spec": {"routes": routes}}))
}

fn at_path(mut ingress: Value, path: &str, service: &str) -> Value {
    let rule = &mut ingress["spec"]["rules"][0]["http"]["paths"][0];
    (rule["path"], rule["backend"]["service"]["name"]) = (path.into(), service.into());
    ingress
}

#[tokio::test(start_paused = true)]
async fn an_annotation_names_only_a_path() {
    for annotation in [
        "http://other.test/",
        "//other.test/x",
        "@other.test",
        ":8080/x",
        "/a/../admin",
        "/%2e%2e/admin",
        "/a%2fb",
        "/a;/b",
        "/\\other.test",
        "/%252e%252e/x",
    ] {
        assert_eq!(reached("203.0.113.1", checked(annotation)).await, [""; 0], "{annotation}");
    }
    let mut objects = checked("/healthz");
    objects[0]["metadata"]["annotations"]["adsum/endpoint"] = "https://other.test".into();
    objects[0]["metadata"]["annotations"]["adsum/global-endpoint"] = "https://all.test".into();
    assert_eq!(reached("203.0.113.1", objects).await, ["192.0.2.1:80 http://web.test/healthz"]);
}

#[tokio::test(start_paused = true)]
async fn a_routes_host_cannot_be_an_address_a_service_or_something_private() {
    for host in ["10.0.0.5", "203.0.113.9", "db", "db.other.svc", "db.other.svc.cluster.local", "admin.localhost"] {
        let route = with(ingress_route(&format!("Host(`{host}`)")), json!({"spec": {"tls": {}}}));
        assert_eq!(reached("203.0.113.1", annotated(&[route])).await, [""; 0], "{host}");
    }
    let route = ingress_route("Host(`web.test`)");
    assert_eq!(reached("10.0.0.5", annotated(std::slice::from_ref(&route))).await, [""; 0]);
    let status = json!({"loadBalancer": {"ingress": [{"ip": "10.0.0.5"}]}});
    let balancer = |app| {
        object("Service", "edge", json!({"spec": {"type": "LoadBalancer", "selector": {"app": app}}, "status": status}))
    };
    assert_eq!(reached("10.0.0.5", annotated(&[route.clone(), balancer("billing")])).await, [""; 0]);
    assert_eq!(
        reached("10.0.0.5", annotated(&[route.clone(), balancer("traefik")])).await,
        ["10.0.0.5:80 http://web.test/healthz"]
    );

    let secured = with(route, json!({"spec": {"tls": {}}}));
    let database = object("Service", "db", json!({"spec": {"clusterIP": "10.96.0.7", "selector": {"app": "db"}}}));
    assert_eq!(reached("10.96.0.7", annotated(&[secured, database])).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_service_is_asked_only_at_an_address_that_kubernetes_or_a_controller_gave_it() {
    let service = |spec: Value| annotated(&[with(served(json!({})).remove(3), json!({"spec": spec}))]);
    let own = json!({"clusterIP": "10.96.0.9"});
    assert_eq!(
        reached("10.96.0.9", service(own.clone())).await,
        ["10.96.0.9:80 http://web.shop.svc.cluster.local:80/healthz"]
    );
    assert_eq!(reached("10.96.0.10", service(own)).await, [""; 0]);
    assert_eq!(reached("10.96.0.9", service(json!({"clusterIP": "10.96.0.9", "selector": null}))).await, [""; 0]);
    assert_eq!(
        reached("203.0.113.1", service(json!({"type": "ExternalName", "externalName": "other.test"}))).await,
        [""; 0]
    );
    assert_eq!(
        reached("203.0.113.1", service(json!({"type": "LoadBalancer", "externalIPs": ["10.0.0.5"]}))).await,
        [""; 0]
    );
}

#[tokio::test(start_paused = true)]
async fn a_request_stays_within_the_workloads_own_part_of_a_host() {
    let api = at_path(ingress("web", "web.test", 80, true), "/api", "web");
    for annotation in ["/healthz", "/api/healthz"] {
        let objects = [served(json!({"adsum/check": annotation})), vec![api.clone()]].concat();
        assert_eq!(reached("203.0.113.1", objects).await, ["192.0.2.1:80 http://web.test/api/healthz"]);
    }
    let admin = at_path(ingress("admin", "web.test", 80, true), "/admin", "admin");
    for annotation in ["/admin", "/admin/reset", "/%61dmin/reset"] {
        assert_eq!(
            reached("203.0.113.1", [checked(annotation), vec![admin.clone()]].concat()).await,
            [""; 0],
            "{annotation}"
        );
    }
    assert_eq!(reached("203.0.113.1", [checked("/healthz"), vec![admin]].concat()).await.len(), 1);
    let older = with(
        ingress("theirs", "web.test", 80, true),
        json!({"metadata": {"namespace": "bank", "creationTimestamp": time(-60)}}),
    );
    assert_eq!(reached("203.0.113.1", [checked("/healthz"), vec![older]].concat()).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn requests_stop_while_another_workloads_route_takes_their_path() {
    let network = ScriptedNetwork::new();
    network.answer(|_| status(200));
    let admin = at_path(ingress("admin", "web.test", 80, true), "/admin", "admin");
    let mut harness = network.play(&[(0, checked("/admin/up")), (400, vec![admin.clone()]), (600, vec![gone(&admin)])]);
    assert_eq!(harness.until(399).await.condition("web", "Answering"), "True HostAnswers");
    assert_eq!(harness.until(599).await.condition("web", "Answering"), "Unknown NotSeen");
    assert_eq!(network.connections_within(Duration::from_secs(190)), 0);
    assert_eq!(harness.until(620).await.condition("web", "Answering"), "True HostAnswers");
}

#[tokio::test(start_paused = true)]
async fn a_redirect_is_followed_only_within_the_workload() {
    let admin = at_path(ingress("admin", "web.test", 80, true), "/admin", "admin");
    for (location, followed) in [
        ("/login", Some("192.0.2.1:80 http://web.test/login")),
        ("https://web.test/login", Some("192.0.2.1:443 https://web.test/login")),
        ("https://other.test/login", None),
        ("//other.test/login", None),
        ("http://web.test@other.test/login", None),
        ("http://web.test:9200/login", None),
        ("/admin/login", None),
        ("/healthz", None),
    ] {
        let network = ScriptedNetwork::new();
        network.present(Ok(certificate(&["web.test"], [-DAY, 89 * DAY])));
        network.answer(move |url| match url.path() {
            "/healthz" => Ok(ResponseHead { status: 302, location: Some(location.to_owned()) }),
            _ => status(200),
        });
        let mut harness = network.play(&[(0, [checked("/healthz"), vec![admin.clone()]].concat())]);
        let expected = if followed.is_some() { "ready Ready" } else { "failed NotAnswering" };
        harness.until(10).await.check("web", expected, "");
        let others = network.reached().into_iter().filter(|it| it.contains("://") && !it.ends_with("/healthz"));
        assert_eq!(Vec::from_iter(others), Vec::from_iter(followed), "{location}");
    }
}

/// A server on loopback that gives every connection one response, and keeps each one's first line.
struct Server {
    port: u16,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    fn start(response: String) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let requests = server.requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let head = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                requests.lock().push(Vec::from_iter(head).first().cloned().unwrap_or_default());
                let _ = stream.write_all(response.as_bytes());
            }
        });
        server
    }

    /// A collector with real sockets, whose workload's Gateway has this server's address and port.
    fn behind_a_route(&self, protocol: &str, allowed: &[&str]) -> Harness {
        let spec = json!({"listeners": [{"name": "web", "port": self.port, "protocol": protocol}]});
        let gateway =
            object("Gateway", "edge", json!({"spec": spec, "status": {"addresses": [{"value": "127.0.0.1"}]}}));
        let names = ScriptedNetwork::new();
        names.resolve_to("127.0.0.1");
        let settings = names.settings();
        let allowed = allowed.iter().map(|network| network.parse().unwrap()).collect();
        let network =
            Network { connector: Some(Arc::new(TcpConnector::default())), allowed, ..settings.network.clone() };
        let objects = annotated(&[gateway, http_route(&["edge"], &[("edge", 2, "Accepted", "True")])]);
        play_with(Settings { network, ..settings }, &[(0, objects)])
    }
}

async fn run_until_sent(harness: &mut Harness, words: &str) {
    for _ in 0..120 {
        if harness.wire.contains(words) {
            return;
        }
        harness.run(1).await;
    }
    panic!("never sent {words:?}: {}", harness.wire);
}

#[tokio::test]
async fn by_default_a_server_on_loopback_gets_no_connection() {
    let server = Server::start("HTTP/1.1 200 OK\r\n\r\n".to_owned());
    let mut harness = server.behind_a_route("HTTPS", &[]);
    run_until_sent(&mut harness, "is not requested: its address is loopback").await;
    run_until_sent(&mut harness, "is not seen: its address is loopback").await;
    harness.check("web", "ready Ready", "");
    assert!(server.requests.lock().is_empty());
}

#[tokio::test]
async fn a_real_redirect_to_another_host_is_not_followed_and_nothing_of_a_response_but_its_status_leaves() {
    let other = Server::start("HTTP/1.1 200 OK\r\n\r\n".to_owned());
    let location = format!("http://other.test:{}/store/hunter2", other.port);
    let server =
        Server::start(format!("HTTP/1.1 302 hunter2\r\nLocation: {location}\r\nContent-Length: 7\r\n\r\nhunter2"));
    let mut harness = server.behind_a_route("HTTP", &["127.0.0.0/8"]);
    run_until_sent(&mut harness, "status 302 and a redirect that is not followed").await;
    assert_eq!(server.requests.lock()[0], "GET /store/healthz HTTP/1.1");
    assert!(other.requests.lock().is_empty() && !harness.wire.contains("hunter2"));
}

#[tokio::test]
async fn a_real_port_that_is_closed_is_told_from_other_failures() {
    // A socket that is bound and does not listen keeps its port from other tests.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = "http://web.test/".parse().unwrap();
    let error = TcpConnector::default().get(socket.local_addr().unwrap(), &url).await.unwrap_err();
    assert_eq!(error, ConnectError::Refused);
}
