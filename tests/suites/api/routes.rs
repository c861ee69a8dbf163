//! Access, checked whole: every route and websocket, as every role and scope, and with no credential.
//!
//! Every request is about `shop/web` in `oslo`. `rome` and `bank` are what a token may be limited to instead.

use std::collections::BTreeSet;

use adsum_model::session::{FromReplica, code};
use adsum_tests::WAIT_TIMEOUT;
use adsum_transport::{Packet, Side, Tunnel, upgrade_headers};
use serde_json::{Value, json};

use super::{ADMIN, Server};

/// The columns of the table. The credentials that are no good come first; then, for each of three roles, a token with
/// no limits, one for `oslo`, one for `rome`, one for `shop` and one for `bank`; and last an admin's console cookie.
const HEADINGS: &str = "none, wrong, revoked | collector of oslo, of rome | reader | operator | admin | cookie";

/// `+` is let in, which may still end in a refusal of the route's own. `U` is 401, `F` 403, and `N` a 404 that
/// hides what is there. Within a websocket, a refusal counts as its HTTP status would.
const TABLE: &str = "
    +++ ++ +++++ +++++ +++++ +  GET /healthz
    +++ ++ +++++ +++++ +++++ +  GET /readyz
    +++ ++ +++++ +++++ +++++ +  GET /discovery
    +++ ++ +++++ +++++ +++++ +  GET /
    UUU FF +++++ +++++ +++++ +  GET /metrics
    UUU FF +++++ +++++ +++++ +  GET /v1/openapi.json
    UUU FF +++++ +++++ +++++ +  GET /v1/deployments
    UUU FF +++++ +++++ +++++ +  WS /v1/watch
    UUU FF +++++ +++++ +++++ +  WS /v1/live
    UUU FF +++++ +++++ +++++ +  GET /v1/status
    UUU FF ++++F ++++F ++++F +  GET /v1/diff?workload=shop/web
    UUU FF +++++ +++++ +++++ +  GET /v1/matrix
    UUU FF ++++F ++++F ++++F +  GET /v1/why?workload=shop/web
    UUU FF +++++ +++++ +++++ +  GET /v1/history
    UUU FF ++++F ++++F ++++F +  GET /v1/gate?workload=shop/web&image=web:v2
    UUU FF ++++F ++++F ++++F U  POST /v1/gate?workload=shop/web&image=web:v2 {\"pins\":{}}
    UUU FF +++++ +++++ +++++ +  GET /v1/releases
    UUU FF +++++ +++++ +++++ +  GET /v1/certificates
    UUU FF +++++ +++++ +++++ +  GET /v1/where?commit=870efcb
    UUU FF +++++ +++++ +++++ +  GET /v1/names?of=workload
    UUU FF +++++ +++++ +++++ +  GET /v1/names/unknown?location=olso
    UUU FF +++++ +++++ +++++ +  GET /v1/locations
    UUU FF ++N++ ++N++ ++N++ +  GET /v1/locations/{location}
    UUU FF ++N+F ++N+F ++N+F +  GET /v1/locations/{location}/replicas?workload=shop/web
    UUU FF +FF++ +FF++ +FF++ +  GET /v1/exports/ctrlplane
    UUU FF +++++ +++++ +++++ +  GET /v1/environments
    UUU FF +++++ +++++ +++++ +  GET /v1/alerts
    UUU FF +++++ +++++ +++++ +  GET /v1/silences
    UUU FF +++++ +++++ +++++ +  GET /v1/tokens/self
    UUU ++ +++++ +++++ +++++ +  GET /v1/whoami
    UUU FF +++++ +++++ +++++ U  POST /v1/sign-in/links
    UUU FF +++++ +++++ +++++ U  POST /v1/sign-in {\"token\":\"TOKEN\"}
    +++ ++ +++++ +++++ +++++ +  GET /v1/sso
    NNN NN NNNNN NNNNN NNNNN N  POST /v1/sso/authorize {\"issuer\":\"https://none\",\"redirectUri\":\"http://127.0.0.1/\"}
    NNN NN NNNNN NNNNN NNNNN N  POST /v1/sso/device {\"issuer\":\"https://none\"}
    NNN NN NNNNN NNNNN NNNNN N  POST /v1/sso/token {\"issuer\":\"https://none\",\"grant\":{\"type\":\"refresh\",\"token\":\"x\"}}
    UUU FF +++++ +++++ +++++ U  POST /mcp {\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\",\"params\":{\"name\":\"matrix\"}}
    UUU FF FFFFF ++F+F ++F+F +  WS /v1/locations/{location}/session {\"open\":{\"workload\":\"shop/web\",\"action\":{\"type\":\"exec\",\"command\":[\"id\"]}}}
    UUU FF FFFFF ++NFF ++NFF U  POST /v1/silences {\"locations\":[\"oslo\"],\"forSeconds\":3600}
    UUU FF FFFFF ++N+F ++N+F U  POST /v1/silences {\"workload\":\"shop/web\",\"locations\":[\"oslo\"],\"forSeconds\":3600}
    UUU FF FFFFF ++NFF ++NFF U  DELETE /v1/silences/{id}
    UUU FF FFFFF FFFFF +++++ U  GET /v1/audit
    UUU FF FFFFF FFFFF +++++ U  GET /v1/tokens
    UUU FF FFFFF FFFFF ++F+F U  POST /v1/tokens {\"role\":\"reader\",\"locations\":[\"oslo\"],\"namespaces\":[\"shop\"]}
    UUU FF FFFFF FFFFF ++N+N U  DELETE /v1/tokens/{id}
    UUU FF FFFFF FFFFF ++NFF U  PATCH /v1/locations/{location}/labels {\"set\":{}}
    UUU FF FFFFF FFFFF +FFFF U  POST /v1/alerts/test
    UUU FF FFFFF FFFFF +FFFF U  PUT /v1/environments/{name} {\"selector\":\"env=prod\"}
    UUU FF FFFFF FFFFF +FFFF U  DELETE /v1/environments/{name}
    UUU FF FFFFF FFFFF +FFFF U  GET /v1/exports/fleet
    UUU FF FFFFF FFFFF +FFFF U  GET /v1/backup
    UUU FF FFFFF FFFFF +FFFF U  POST /v1/fleet/release
    UUU ++ FFFFF FFFFF FFFFF U  WS /v1/link
    UUU NN FFFFF FFFFF FFFFF U  WS /v1/link/tunnel?ticket=none
    UUU UU UUUUU UUUUU UUUUU U  POST /v1/peer/ask {}
    UUU UU UUUUU UUUUU UUUUU U  WS /v1/peer/tunnel?ticket=none&location=oslo
    UUU FF +++++ +++++ +++++ +  GET /org
    UUU FF +++++ +++++ +++++ +  GET /org/{org}
    UUU FF +++++ +++++ +++++ +  GET /org/{org}/-eventlog
    UUU FF +++++ +++++ +++++ +  GET /org/{org}/location
    UUU FF ++N++ ++N++ ++N++ +  GET /org/{org}/location/{location}
    UUU FF +++++ +++++ +++++ +  GET /org/{org}/workload
    UUU FF +++++ +++++ +++++ +  GET /org/{org}/gvc
    UUU FF ++++F ++++F ++++F +  GET /org/{org}/gvc/{namespace}
    UUU FF ++++F ++++F ++++F +  GET /org/{org}/gvc/{namespace}/-eventlog
    UUU FF ++++F ++++F ++++F +  GET /org/{org}/gvc/{namespace}/workload
    UUU FF ++++F ++++F ++++F +  GET /org/{org}/gvc/{namespace}/workload/{name}
    UUU FF ++++F ++++F ++++F +  GET /org/{org}/gvc/{namespace}/workload/{name}/-command
    UUU FF ++++F ++++F ++++F +  GET /org/{org}/gvc/{namespace}/workload/{name}/-eventlog
    UUU FF ++++F ++++F ++++F +  GET /org/{org}/gvc/{namespace}/workload/{name}/deployment
    UUU FF ++N+F ++N+F ++N+F +  GET /org/{org}/gvc/{namespace}/workload/{name}/deployment/{location}
    UUU FF ++N+F ++N+F ++N+F +  GET /remote/{location}/{namespace}/{name}/replicas/{*asked}
    UUU FF FFFFF ++F+F ++F+F U  POST /remote/{location}/{namespace}/{name}/portforward-ticket {\"port\":80}
    FFF FF FFFFF ++F+F ++F+F F  WS /remote/{location}/{namespace}/{name}/exec {\"token\":\"TOKEN\",\"org\":\"acme\",\"gvc\":\"shop\",\"command\":[\"id\"]}
    FFF FF FFFFF ++F+F ++F+F F  WS /remote/{location}/{namespace}/{name}/portforward {\"token\":\"TOKEN\",\"org\":\"acme\",\"gvc\":\"shop\",\"port\":80}
    UUU FF +++++ +++++ +++++ +  GET /logs/org/{org}/loki/api/v1/query_range
    UUU ++ +++++ +++++ +++++ U  WS /logs/org/{org}/loki/api/v1/tail
    +++ ++ +++++ +++++ +++++ +  DELETE /v1/sign-in
    UUU FF FFFFF FFFFF ++NFF U  POST /v1/locations/{location}/retire
";

struct Row {
    expected: &'static str,
    method: &'static str,
    target: &'static str,
    /// Of a websocket, the first message.
    body: Option<&'static str>,
}

impl Row {
    fn all() -> impl Iterator<Item = Self> {
        TABLE.lines().filter_map(|line| line.trim().split_once("  ")).map(|(expected, request)| {
            let mut words = request.splitn(3, ' ');
            Self { expected, method: words.next().unwrap(), target: words.next().unwrap(), body: words.next() }
        })
    }

    fn http_method(&self) -> &str {
        if self.method == "WS" { "GET" } else { self.method }
    }

    fn path(&self) -> &str {
        self.target.split('?').next().unwrap()
    }

    /// A refusal may repeat a name that the request had. The OpenAPI document has some in its examples,
    /// and a collector may learn its own location.
    fn gives_away(&self, name: &str, target: &str, letter: char, said: &str) -> bool {
        let was_asked = target.contains(name) || self.body.is_some_and(|body| body.contains(name));
        said.contains(name)
            && (letter == '+' || !was_asked)
            && !["/v1/openapi.json", "/v1/whoami"].contains(&self.path())
    }
}

#[derive(Clone, Default)]
struct Credential {
    token: Option<String>,
    cookie: Option<String>,
    /// Names that no answer to it may hold, unless its request had them.
    hidden: &'static [&'static str],
}

impl Server {
    async fn credentials(&self) -> Vec<Vec<Credential>> {
        let of = |token: String, hidden| Credential { token: Some(token), cookie: None, hidden };
        let (revoked, id) = self.token(json!({"role": "admin"})).await;
        self.revoke(&id).await;
        let all: &[&str] = &["oslo", "rome", "shop", "bank"];
        let mut groups =
            vec![vec![Credential { hidden: all, ..Credential::default() }, of("wrong".into(), all), of(revoked, all)]];
        groups.push(Vec::new());
        for location in ["oslo", "rome"] {
            groups[1].push(of(self.token(json!({"role": "collector", "locations": [location]})).await.0, all));
        }
        for role in ["reader", "operator", "admin"] {
            let mut group = Vec::new();
            for (locations, namespaces, hidden) in [
                (json!([]), json!([]), &[][..]),
                (json!(["oslo"]), json!([]), &["rome"]),
                (json!(["rome"]), json!([]), &["oslo"]),
                (json!([]), json!(["shop"]), &["bank", "ledger"]),
                (json!([]), json!(["bank"]), &["shop"]),
            ] {
                let grant = json!({"role": role, "locations": locations, "namespaces": namespaces});
                group.push(of(self.token(grant).await.0, hidden));
            }
            groups.push(group);
        }
        groups.push(vec![Credential { cookie: Some(self.cookie(ADMIN).await), ..Credential::default() }]);
        groups
    }

    /// Makes what the request would change or remove, and returns its path and query.
    async fn prepare(&self, row: &Row) -> String {
        let mut id = String::new();
        match (row.method, row.path()) {
            ("DELETE", "/v1/tokens/{id}") => {
                id = self.token(json!({"role": "reader", "locations": ["oslo"], "namespaces": ["shop"]})).await.1;
            }
            ("DELETE", "/v1/silences/{id}") => {
                let made = self.request(
                    ADMIN,
                    "POST",
                    "/v1/silences",
                    Some(json!({"locations": ["oslo"], "forSeconds": 3600})),
                );
                id = made.await.1["id"].as_str().unwrap().to_owned();
            }
            ("DELETE", "/v1/environments/{name}") => self.environment("web", json!("env=prod")).await,
            _ => {}
        }
        let names = [("{org}", "acme"), ("{namespace}", "shop"), ("{name}", "web"), ("{location}", "oslo")];
        let names = names.into_iter().chain([("{*asked}", "all"), ("{id}", id.as_str())]);
        names.fold(row.target.to_owned(), |target, (placeholder, name)| target.replace(placeholder, name))
    }

    /// The table's letter, and all that was said.
    async fn try_as(&self, row: &Row, target: &str, Credential { token, cookie, .. }: &Credential) -> (char, String) {
        let mut request = crate::http().request(row.http_method().parse().unwrap(), format!("{}{target}", self.url));
        let bearer = token.iter().map(|token| ("authorization", format!("Bearer {token}")));
        let headers = bearer.chain(cookie.iter().map(|cookie| ("cookie", cookie.clone())));
        request =
            headers.fold(request.header("origin", &self.url), |request, (name, value)| request.header(name, value));
        let body = row.body.map(|body| body.replace("TOKEN", token.as_deref().unwrap_or("none")));
        request = match (row.method, &body) {
            ("WS", _) => request.headers(upgrade_headers()),
            (_, Some(body)) => request
                .header("content-type", "application/json")
                .header("accept", "application/json, text/event-stream")
                .body(body.clone()),
            _ => request,
        };
        let response = request.send().await.unwrap();
        let letter = match response.status().as_u16() {
            101 => {
                return converse(row, Tunnel::over(response.upgrade().await.unwrap(), Side::Client).await, body).await;
            }
            401 => 'U',
            403 => 'F',
            404 => 'N',
            200..300 | 409 => '+',
            400 if row.path().starts_with("/logs") => '+',
            _ => '?',
        };
        (letter, response.text().await.unwrap())
    }
}

async fn converse(row: &Row, mut socket: Tunnel, first: Option<String>) -> (char, String) {
    let all = json!({"first": 0, "count": 10});
    let subscription = json!({"id": 1, "view": {"type": "fleet", "rows": all, "columns": all}});
    let first = first.or((row.path() == "/v1/live").then(|| subscription.to_string()));
    if let Some(text) = first {
        socket.sender.send(Packet::Text(text)).await.unwrap();
    }
    let mut said = String::new();
    let is_over = |said: &str| {
        row.path() == "/v1/link" || ["\"heartbeat\"", "\"frame\"", "ticket has"].iter().any(|it| said.contains(it))
    };
    while !is_over(&said) {
        match tokio::time::timeout(WAIT_TIMEOUT, socket.receiver.receive()).await.unwrap() {
            Ok(Packet::Text(text)) => said += &text,
            Ok(Packet::Bytes(bytes)) => said += &String::from_utf8_lossy(&bytes),
            Err(_) => break,
        }
    }
    let letter = match FromReplica::decode(&said) {
        Ok(Some(FromReplica::Failed(why))) if why.code == code::TOKEN_REVOKED => 'U',
        Ok(Some(FromReplica::Failed(why))) if why.code == code::FORBIDDEN => 'F',
        _ if row.body.is_none() => {
            if said.contains("\"error\"") {
                '?'
            } else {
                '+'
            }
        }
        // Only a request that is let in gets as far as the collector.
        _ if said.contains("a scripted collector has no replicas") => '+',
        _ if said.contains("the ticket has expired") => '+',
        _ if ["does not know the token", "was revoked", "needs operator", "does not cover"]
            .iter()
            .any(|it| said.contains(it)) =>
        {
            'F'
        }
        _ => '?',
    };
    (letter, said)
}

#[tokio::test]
async fn every_route_lets_in_whom_the_table_says_and_tells_nobody_what_is_beyond_their_token() {
    let mut setup = super::Setup::on(super::Store::under_test());
    setup.limits.failed_sign_ins = 1_000;
    let server = setup.start().await;
    let stock = async |name| server.location(name, &["bank/ledger", "shop/web"]).await;
    let mut oslo = stock("oslo").await;
    let mut rome = stock("rome").await;
    let mut credentials = server.credentials().await;
    let mut faults = Vec::new();
    for row in Row::all() {
        tokio::join!(oslo.prove(), rome.prove());
        let mut letters = Vec::new();
        for group in 0..credentials.len() {
            let mut word = String::new();
            for position in 0..credentials[group].len() {
                let credential = &credentials[group][position];
                let target = server.prepare(&row).await;
                let (letter, said) = oslo.answering(rome.answering(server.try_as(&row, &target, credential))).await;
                if credential.hidden.iter().any(|name| row.gives_away(name, &target, letter, &said)) {
                    faults.push(format!("{} {target} told credential {group}.{position} too much: {said}", row.method));
                }
                word.push(letter);
                if letter == '+' && row.path().ends_with("/retire") {
                    (oslo, credentials) = (stock("oslo").await, server.credentials().await);
                }
                if letter == '+' && (row.method, row.path()) == ("DELETE", "/v1/sign-in") && group == 5 {
                    credentials = server.credentials().await;
                }
            }
            letters.push(word);
        }
        if letters.join(" ") != row.expected {
            faults.push(format!("{} and not {} for {} {}", letters.join(" "), row.expected, row.method, row.target));
        }
    }
    assert!(faults.is_empty(), "{HEADINGS}\n{}", faults.join("\n"));
}

#[test]
fn the_table_has_every_route() {
    let listed: BTreeSet<_> = Row::all().map(|row| format!("{} {}", row.http_method(), row.path())).collect();
    let document: Value = serde_json::to_value(adsum_aggregator::openapi()).unwrap();
    let paths = document["paths"].as_object().unwrap().iter();
    let documented = paths.flat_map(|(path, methods)| {
        methods.as_object().unwrap().keys().map(move |method| format!("{} {path}", method.to_uppercase()))
    });
    let method = |path: &str| if path.ends_with("-ticket") { "POST" } else { "GET" };
    let others = adsum_aggregator::cpln_paths().chain(["/".to_owned()]).map(|path| format!("{} {path}", method(&path)));
    let served = documented.chain(others);
    assert_eq!(listed, served.collect());
}
