//! Links, cookies and origins.

use std::time::Duration;

use adsum_tests::WAIT_TIMEOUT;
use adsum_transport::{Channel, Frame};
use reqwest::header::HeaderMap;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{Error, Message};

use super::{ADMIN, Server, Stream};
use crate::assert_mentions;

const MILLISECOND: Duration = Duration::from_millis(1);
const WEEK: Duration = Duration::from_hours(7 * 24);
const SESSION: &str = "/v1/locations/oslo/session";

pub(super) struct Answer {
    status: u16,
    headers: HeaderMap,
    pub(super) body: Value,
}

impl Answer {
    /// The status, and the code of an error.
    pub(super) fn gist(&self) -> String {
        format!("{} {}", self.status, self.body["code"].as_str().unwrap_or_default()).trim().to_owned()
    }

    pub(super) fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    /// `NAME=VALUE`, as a browser sends it back.
    pub(super) fn cookie(&self) -> String {
        self.header("set-cookie").split(';').next().unwrap().to_owned()
    }
}

fn value_of(cookie: &str) -> &str {
    cookie.split_once('=').unwrap().1
}

impl Server {
    pub(super) async fn browse(&self, method: &str, path: &str, headers: &[(&str, &str)], body: Value) -> Answer {
        let request = crate::http().request(method.parse().unwrap(), format!("{}{path}", self.url));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let response = if body.is_null() { request } else { request.json(&body) }.send().await.unwrap();
        let status = response.status().as_u16();
        let headers = response.headers().clone();
        Answer { status, headers, body: response.json().await.unwrap_or_default() }
    }

    pub(super) async fn sign_in(&self, proof: Value) -> Answer {
        self.browse("POST", "/v1/sign-in", &[("origin", &self.url)], proof).await
    }

    pub(super) async fn cookie(&self, token: &str) -> String {
        self.sign_in(json!({"token": token})).await.cookie()
    }

    pub(super) async fn code(&self, token: &str) -> String {
        let (status, link) = self.request(token, "POST", "/v1/sign-in/links", None).await;
        assert_eq!(status, 201, "{link}");
        link["url"].as_str().unwrap().strip_prefix(&format!("{}/#sign-in=", self.url)).unwrap().to_owned()
    }

    pub(super) async fn read_with(&self, cookie: &str) -> String {
        self.browse("GET", "/v1/locations", &[("cookie", cookie)], Value::Null).await.gist()
    }

    /// A websocket as a browser opens it, or the status of the refusal.
    pub(super) async fn socket(&self, path: &str, cookie: &str, origin: Option<&str>) -> Result<Stream, u16> {
        let address = self.url.strip_prefix("http://").unwrap();
        let mut request = format!("ws://{address}{path}").into_client_request().unwrap();
        request.headers_mut().insert("cookie", cookie.parse().unwrap());
        request.headers_mut().extend(origin.map(|it| (reqwest::header::ORIGIN, it.parse().unwrap())));
        let frame = |message: Message| match message {
            Message::Text(text) => Frame::Text(text.as_str().to_owned()),
            _ => Frame::Control,
        };
        match tokio_tungstenite::client_async(request, TcpStream::connect(address).await.unwrap()).await {
            Ok((socket, _)) => Ok(Stream { channel: Channel::over(socket, frame), cursor: String::new() }),
            Err(Error::Http(response)) => Err(response.status().as_u16()),
            Err(error) => panic!("{error}"),
        }
    }

    /// `/v1/live` and `/v1/watch`, each past its opening messages.
    async fn streams(&self, cookie: &str) -> [Stream; 2] {
        let open = async |path| self.socket(path, cookie, Some(&self.url)).await.unwrap();
        let mut live = open("/v1/live").await;
        let mut watch = open("/v1/watch").await;
        live.expect(&["hello"]).await;
        watch.expect(&["reset", "synced"]).await;
        [live, watch]
    }
}

async fn expect_ended([mut live, mut watch]: [Stream; 2], why: &str) {
    let ending = async {
        live.expect(&["error signed_out"]).await;
        watch.expect(&[&format!("error {why}")]).await;
    };
    tokio::time::timeout(WAIT_TIMEOUT, ending).await.unwrap();
}

#[tokio::test]
async fn a_link_is_good_once_and_for_an_hour_and_gives_what_its_token_allows() {
    let server = Server::new().await;
    let _oslo = server.location("oslo", &["bank/ledger", "shop/web"]).await;
    let (token, id) = server.token(json!({"role": "reader", "namespaces": ["shop"]})).await;
    let first = server.code(&token).await;
    let second = server.code(&token).await;

    let changed = format!("{}{}", if first.starts_with('0') { 1 } else { 0 }, &first[1..]);
    for code in
        [&first[..first.len() - 1], &first[..64], &format!("{first}."), &changed, &format!("a{}", "é".repeat(40)), ""]
    {
        assert_eq!(server.sign_in(json!({"code": code})).await.gist(), "401 link_mistyped", "{code}");
    }

    server.pass(Duration::from_hours(1) - MILLISECOND);
    let twice = tokio::join!(server.sign_in(json!({"code": first})), server.sign_in(json!({"code": first})));
    let mut twice = <[Answer; 2]>::from(twice);
    twice.sort_by_key(|it| it.status);
    assert_eq!(twice.each_ref().map(Answer::gist), ["200", "401 link_spent"]);
    assert_eq!(twice[0].body["id"], id);
    let list = server.browse("GET", "/v1/deployments", &[("cookie", &twice[0].cookie())], Value::Null).await;
    assert_eq!(crate::gists(list.body["items"].as_array().unwrap()), ["web@oslo unknown stale"]);

    server.pass(MILLISECOND);
    assert_eq!(server.sign_in(json!({"code": second})).await.gist(), "401 link_spent");
}

#[tokio::test]
async fn the_cookie_is_kept_from_scripts_other_sites_and_plain_http() {
    let server = Server::new().await;
    let plain = server.sign_in(json!({"token": ADMIN})).await;
    let port = server.url.rsplit(':').next().unwrap();
    let value = value_of(&plain.cookie()).to_owned();
    assert_eq!(plain.header("set-cookie"), format!("adsum_{port}={value}; Max-Age=604800; HttpOnly; SameSite=Strict"));

    let proxied = [("origin", "https://a.test"), ("x-forwarded-host", "a.test"), ("x-forwarded-proto", "https")];
    let secure = server.browse("POST", "/v1/sign-in", &proxied, json!({"token": ADMIN})).await;
    assert_mentions(secure.header("set-cookie"), &["adsum_console=", "; Secure"]);
}

#[tokio::test]
async fn a_cookie_outlasts_a_restart_and_ends_with_its_streams_after_a_week_even_if_the_store_is_full() {
    let server = Server::new().await;
    let cookie = server.cookie(ADMIN).await;
    let server = server.restart(0).await;
    server.pass(WEEK - MILLISECOND);
    assert_eq!(server.read_with(&format!("theme=dark; adsum_1=another-aggregators; {cookie}")).await, "200");

    // A failing store closes `/v1/watch` by itself.
    let [mut live, _] = server.streams(&cookie).await;
    server.store.fill();
    server.pass(MILLISECOND);
    assert_eq!(server.read_with(&cookie).await, "401 token_missing");
    live.expect(&["error signed_out"]).await;
}

#[tokio::test]
async fn signing_out_or_in_again_ends_that_cookie_and_its_streams_and_no_other() {
    let server = Server::new().await;
    let other = server.cookie(ADMIN).await;
    let mut ended = Vec::new();
    for (method, body, expected) in
        [("DELETE", Value::Null, "=; Max-Age=0;"), ("POST", json!({"token": ADMIN}), "=604800")]
    {
        let cookie = server.cookie(ADMIN).await;
        let streams = server.streams(&cookie).await;
        let answer = server.browse(method, "/v1/sign-in", &[("origin", &server.url), ("cookie", &cookie)], body).await;
        assert_mentions(answer.header("set-cookie"), &[expected]);
        expect_ended(streams, "signed_out").await;
        ended.push(cookie);
    }
    let server = server.restart(1).await;
    for (cookie, expected) in [(&ended[0], "401 token_missing"), (&ended[1], "401 token_missing"), (&other, "200")] {
        assert_eq!(server.read_with(cookie).await, expected);
    }
}

#[tokio::test]
async fn revoking_a_token_ends_its_cookies_links_and_streams_also_after_a_restart() {
    let server = Server::new().await;
    let (token, id) = server.token(json!({"role": "reader"})).await;
    let cookie = server.cookie(&token).await;
    let code = server.code(&token).await;
    let server = server.restart(1).await;
    let streams = server.streams(&cookie).await;
    server.revoke(&id).await;
    expect_ended(streams, "token_revoked").await;
    assert_eq!(server.read_with(&cookie).await, "401 token_revoked");
    for proof in [json!({"code": code}), json!({"token": token})] {
        assert_eq!(server.sign_in(proof).await.gist(), "401 token_revoked");
    }
}

#[tokio::test]
async fn a_secret_that_is_dropped_and_given_again_does_not_bring_its_cookies_back() {
    let server = Server::new().await;
    let cookie = server.cookie(ADMIN).await;
    for secret in ["rotated", ADMIN] {
        server.aggregator.adopt_admin_token(&secret.into()).await.unwrap();
        assert_eq!(server.read_with(&cookie).await, "401 token_missing");
    }
}

#[tokio::test]
async fn even_an_admins_cookie_only_reads_and_only_what_a_reader_may() {
    let server = Server::new().await;
    let cookie = server.cookie(ADMIN).await;
    let (reader, _) = server.token(json!({"role": "reader"})).await;
    let document = server.get("/v1/openapi.json").await;
    assert!(document["paths"].as_object().unwrap().len() > 25);
    let needs_a_token = |path: &str| path != "/v1/sign-in" && !path.starts_with("/v1/sso");
    for (template, methods) in document["paths"].as_object().unwrap().iter().filter(|(it, _)| needs_a_token(it)) {
        let path = template.replace(['{', '}'], "");
        for method in methods.as_object().unwrap().keys().map(|it| it.to_uppercase()) {
            let is_for_readers =
                method == "GET" && !matches!(server.request(&reader, "GET", &path, None).await.0, 401 | 403);
            let headers = [("cookie", cookie.as_str()), ("origin", &server.url)];
            let status = server.browse(&method, &path, &headers, Value::Null).await.status;
            assert_eq!(status != 401, is_for_readers, "{method} {template}: {status}");
        }
    }
}

#[tokio::test]
async fn a_token_a_code_and_a_cookie_do_not_stand_in_for_each_other() {
    let server = Server::new().await;
    let code = server.code(ADMIN).await;
    let cookie = server.cookie(ADMIN).await;
    for (secret, expected) in
        [(ADMIN, [200, 200, 401, 401]), (value_of(&cookie), [401, 401, 200, 401]), (&code, [401, 401, 401, 200])]
    {
        let as_cookie = format!("adsum_console={secret}");
        let statuses = [
            server.request(secret, "GET", "/v1/locations", None).await.0,
            server.sign_in(json!({"token": secret})).await.status,
            server.browse("GET", "/v1/locations", &[("cookie", &as_cookie)], Value::Null).await.status,
            server.sign_in(json!({"code": secret})).await.status,
        ];
        assert_eq!(statuses, expected);
    }
}

#[tokio::test]
async fn only_the_consoles_own_page_can_use_the_cookie() {
    let server = Server::new().await;
    let cookie = server.cookie(ADMIN).await;
    let foreign = ["https://other.test", "http://127.0.0.1:1", "null"];
    for path in ["/v1/live", "/v1/watch", SESSION] {
        for origin in foreign.map(Some).into_iter().chain([None]) {
            assert_eq!(server.socket(path, &cookie, origin).await.err(), Some(403), "{path} from {origin:?}");
        }
        assert_eq!(server.socket(path, &cookie, Some(&server.url)).await.err(), None, "{path}");
    }
    for header in foreign.map(|it| ("origin", it)).into_iter().chain([("sec-fetch-site", "same-site")]) {
        for (method, path) in [("GET", "/v1/locations"), ("POST", "/v1/sign-in"), ("DELETE", "/v1/sign-in")] {
            let body = if method == "POST" { json!({"token": ADMIN}) } else { Value::Null };
            let answer = server.browse(method, path, &[("cookie", &cookie), header], body).await;
            assert_eq!(answer.gist(), "403 foreign_origin", "{method} {header:?}");
        }
    }
    assert_eq!(server.read_with(&cookie).await, "200");
}

#[tokio::test]
async fn a_terminal_is_audited_as_ended_by_signing_out_by_expiry_or_by_revocation() {
    let server = Server::new().await;
    let mut oslo = server.session_collector("oslo").await;
    for (code, words) in [("signed_out", "was signed out"), ("token_revoked", "revoked"), ("signed_out", "has expired")]
    {
        let (token, id) = server.operator().await;
        let cookie = server.cookie(&token).await;
        let mut terminal = server.socket(SESSION, &cookie, Some(&server.url)).await.unwrap();
        let open = json!({"open": {"workload": "shop/web", "action": {"type": "exec", "command": ["sh"]}}});
        terminal.channel.send(open.to_string()).await.unwrap();
        let _far = oslo.serve().await;
        assert_eq!(terminal.message().await["started"]["replica"], "web-0");
        let headers = [("origin", server.url.as_str()), ("cookie", &cookie)];
        match words {
            "revoked" => server.revoke(&id).await,
            "has expired" => server.pass(Duration::from_hours(7 * 24)),
            _ => drop(server.browse("DELETE", "/v1/sign-in", &headers, Value::Null).await),
        }
        assert_eq!(terminal.message().await["failed"]["code"], code);
        let entry = &server.get("/v1/audit").await["items"][0];
        assert_eq!(entry["reason"], code);
        assert_mentions(entry["message"].as_str().unwrap(), &[words]);
    }
}

#[tokio::test]
async fn a_collectors_token_or_a_wrong_body_signs_nobody_in_and_is_not_quoted() {
    let server = Server::new().await;
    let (collector, _) = server.token(json!({"role": "collector", "locations": ["oslo"]})).await;
    for (proof, expected) in [
        (json!({"token": collector}), "403 forbidden"),
        (json!({"token": "a-guess"}), "401 token_unknown"),
        (json!({"token": ADMIN, "code": "a-guess"}), "400 bad_request"),
        (json!({}), "400 bad_request"),
        (json!("a-guess"), "400 bad_request"),
    ] {
        let answer = server.sign_in(proof).await;
        assert_eq!((answer.gist().as_str(), answer.headers.get("set-cookie")), (expected, None));
        assert!(!answer.body.to_string().contains("a-guess"));
    }
}

#[tokio::test]
async fn the_store_holds_no_secret() {
    let server = Server::new().await;
    let code = server.code(ADMIN).await;
    let cookie = server.cookie(ADMIN).await;
    let stored = server.store.contents();
    assert_mentions(&stored, &[r#""form":"link""#, r#""form":"cookie""#]);
    assert!(![ADMIN, &code, value_of(&cookie)].iter().any(|secret| stored.contains(secret)));
}

#[tokio::test]
async fn the_page_needs_no_token_has_a_strict_policy_and_is_not_sent_twice() {
    let server = Server::new().await;
    let page = server.browse("GET", "/", &[], Value::Null).await;
    assert_eq!((page.status, page.header("content-type")), (200, "text/html; charset=utf-8"));
    assert_mentions(page.header("content-security-policy"), &["default-src 'none'", "frame-ancestors 'none'"]);
    for (tag, status) in [(format!("W/{}", page.header("etag")), 304), (r#""older""#.to_owned(), 200)] {
        assert_eq!(server.browse("GET", "/", &[("if-none-match", &tag)], Value::Null).await.status, status);
    }
}
