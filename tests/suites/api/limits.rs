//! Past each limit the refusal is clear, and others are unharmed.

use std::time::Duration;

use adsum_aggregator::Limits;
use adsum_model::link::{FromCollector, Report};
use adsum_tests::WAIT_TIMEOUT;
use adsum_tests::scripted::{Scripted, key, report};
use adsum_transport::EndpointError;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::{ADMIN, Server, Setup, Store, until};
use crate::assert_mentions;

const HEAD: &str = "POST /v1/tokens HTTP/1.1\r\nhost: a\r\nauthorization: Bearer the-first-admin-token\r\ncontent-type: application/json\r\n";

async fn limited(limits: Limits) -> Server {
    Setup { limits, ..Setup::on(Store::under_test()) }.start().await
}

fn refusal<T>(outcome: Result<T, EndpointError>) -> String {
    let Err(EndpointError::Refused(body)) = outcome else { panic!("it was not refused") };
    format!("{} {}: {}", body.status, body.code, body.message)
}

impl Server {
    /// A connection on which this much has been said.
    async fn say(&self, text: &str) -> TcpStream {
        let mut socket = TcpStream::connect(self.url.trim_start_matches("http://")).await.unwrap();
        socket.write_all(text.as_bytes()).await.unwrap();
        socket
    }

    /// `STATUS CODE` of a request with a token, as a proxy would pass it on.
    async fn guess(&self, token: &str, forwarded_for: &str) -> String {
        let head = format!("authorization: Bearer {token}\r\nx-forwarded-for: {forwarded_for}\r\nconnection: close");
        let answer = all_of(self.say(&format!("GET /v1/locations HTTP/1.1\r\nhost: a\r\n{head}\r\n\r\n")).await).await;
        let code = answer.split("\"code\":\"").nth(1).and_then(|rest| rest.split('"').next());
        format!("{} {}", &answer[9..12], code.unwrap_or("ok"))
    }
}

/// What comes until the aggregator hangs up.
async fn all_of(mut socket: TcpStream) -> String {
    let mut answer = Vec::new();
    let _ = tokio::time::timeout(WAIT_TIMEOUT, socket.read_to_end(&mut answer)).await.unwrap();
    String::from_utf8(answer).unwrap()
}

#[tokio::test]
async fn a_request_too_large_is_refused() {
    let server = Server::new().await;
    let body = json!({"role": "reader", "name": "x".repeat(64 << 10)});
    let (status, refusal) = server.request(ADMIN, "POST", "/v1/tokens", Some(body)).await;
    assert_mentions(&format!("{status} {refusal}"), &["413", "too_large", "64 KiB"]);
    let long_head = format!("{HEAD}x-padding: {}", "x".repeat(64 << 10));
    assert!(all_of(server.say(&long_head[..64 << 10]).await).await.starts_with("HTTP/1.1 431"));
    assert_eq!(server.get("/v1/tokens").await["items"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_location_at_its_limit_takes_no_new_record_and_keeps_the_rest() {
    let server = limited(Limits { records_per_location: 2, ..Limits::default() }).await;
    let mut oslo = server.location("oslo", &["shop/a", "shop/b"]).await;
    let mut rome = server.location("rome", &[]).await;
    oslo.report(vec![report("shop/a", "v2", 0)]).await;
    oslo.report(vec![report("shop/aa", "v1", 3), Report::deleted(key("shop/b"))]).await;
    oslo.send(FromCollector::Reports(vec![report("shop/c", "v1", 3)])).await;
    assert_mentions(&oslo.refusal().await, &["too_many_records", "2 records", "--records-per-location"]);
    server.await_value("/v1/locations/oslo", "link", "disconnected".into()).await;
    assert_mentions(&server.get("/v1/locations/oslo").await["message"].to_string(), &["is refused", "2 records"]);
    rome.report(vec![report("shop/a", "v1", 3)]).await;
    assert_eq!(server.listed("").await, ["a@oslo deploying live", "a@rome ready live", "aa@oslo ready live"]);
}

#[tokio::test]
async fn a_token_has_only_its_share_of_streams() {
    let server = limited(Limits { streams_per_token: 2, ..Limits::default() }).await;
    let greedy = server.client(&server.token(json!({"role": "reader"})).await.0);
    let watch = greedy.open("/v1/watch", &()).await.unwrap();
    let _live = greedy.open("/v1/live", &()).await.unwrap();
    for path in ["/v1/watch", "/v1/live"] {
        let expected = ["429 too_many_connections", "limit of 2 streams", "--streams-per-token"];
        assert_mentions(&refusal(greedy.open(path, &()).await), &expected);
    }
    server.watch(ADMIN, &[]).await.expect(&["reset", "synced"]).await;
    drop(watch);
    until("its place is free", async || greedy.open("/v1/watch", &()).await.is_ok()).await;
}

#[tokio::test]
async fn a_token_has_only_its_share_of_links() {
    let server = Server::new().await;
    let greedy = server.enrol("oslo").await;
    let _mute = futures::future::join_all((0..64).map(|_| Scripted::dial(&greedy))).await;
    assert_mentions(&refusal(greedy.open("/v1/link", &()).await), &["429", "limit of 64 links"]);
    let _rome = server.location("rome", &["shop/web"]).await;
    assert_eq!(server.listed("").await, ["web@rome ready live"]);
}

#[tokio::test]
async fn an_address_that_keeps_guessing_learns_nothing_more_and_locks_nobody_out() {
    let mut setup = Setup::on(Store::under_test());
    (setup.limits.failed_sign_ins, setup.public_address.behind_tls_proxy) = (3, true);
    let server = setup.start().await;
    let (issued, _) = server.token(json!({"role": "reader"})).await;
    assert_eq!(server.guess(ADMIN, "192.0.2.2").await, "200 ok");
    for address in ["192.0.2.1", "192.0.2.2"] {
        for number in 0..3 {
            assert_eq!(server.guess("guess", &format!("10.0.0.{number}, {address}")).await, "401 token_unknown");
        }
    }
    for (token, address, expected) in [
        ("guess", "192.0.2.1", "429 too_many_failures"),
        (ADMIN, "192.0.2.1", "429 too_many_failures"),
        (&issued, "192.0.2.1", "200 ok"),
        (ADMIN, "192.0.2.2", "200 ok"),
        (ADMIN, "192.0.2.3", "200 ok"),
        ("guess", "192.0.2.3", "401 token_unknown"),
    ] {
        assert_eq!(server.guess(token, address).await, expected, "{token} from {address}");
    }
    server.pass(Duration::from_secs(60));
    assert_eq!(server.guess(ADMIN, "192.0.2.1").await, "200 ok");
}

#[tokio::test]
async fn every_way_in_counts_guesses_and_a_header_is_no_way_round() {
    let server = limited(Limits { failed_sign_ins: 3, ..Limits::default() }).await;
    let sign_in = async || {
        let request = crate::http().post(format!("{}/v1/sign-in", server.url)).header("origin", &server.url);
        request.json(&json!({"token": "guess"})).send().await.unwrap().text().await.unwrap()
    };
    let exec = async || format!("{:?}", server.greet("exec", "guess", json!({"command": ["id"]})).await.next().await);
    for said in [server.guess("guess", "192.0.2.1").await, sign_in().await, exec().await] {
        assert!(!said.contains("too"), "{said}");
    }
    assert_eq!(server.guess("guess", "192.0.2.9").await, "429 too_many_failures");
    for said in [sign_in().await, exec().await] {
        assert_mentions(&said, &["too many wrong tokens", "try again in 60 s"]);
    }
}

#[tokio::test]
async fn a_connection_that_is_idle_or_slow_is_closed() {
    let server = limited(Limits { request_timeout: Duration::from_secs(3), ..Limits::default() }).await;
    let half_a_body = format!("{HEAD}content-length: 9\r\n\r\n{{");
    let said = ["", HEAD, "GET /healthz HTTP/1.1\r\nhost: a\r\n\r\n", &half_a_body];
    let answers = futures::future::join_all(said.map(async |text| all_of(server.say(text).await).await)).await;
    assert_eq!(answers[..2], ["", ""]);
    assert_mentions(&answers[2], &["200 OK"]);
    assert_mentions(&answers[3], &["408", "too_slow", "within 3 s"]);
}

#[tokio::test]
async fn idle_connections_make_room_for_one_that_asks_and_websockets_stay() {
    let server = limited(Limits { connections: 4, request_timeout: 2 * WAIT_TIMEOUT, ..Limits::default() }).await;
    let mut oslo = server.location("oslo", &[]).await;
    let mut stream = server.watch(ADMIN, &[]).await;
    let mut idle = Vec::new();
    for text in ["", HEAD, &format!("{HEAD}content-length: 9\r\n\r\n{{")].into_iter().cycle().take(30) {
        idle.push(server.say(text).await);
    }
    oslo.report(vec![report("shop/web", "v1", 3)]).await;
    until("a request is answered", async || {
        server.client(ADMIN).get::<serde_json::Value>("/v1/locations", &()).await.is_ok()
    })
    .await;
    stream.expect(&["reset", "synced", "web@oslo ready live"]).await;
    assert_eq!(all_of(idle.remove(0)).await, "");
}

/// The status line of an answer to a client that reads no more, and its connection.
async fn stall(server: &Server, path: &str) -> (String, TcpStream) {
    let mut socket =
        server.say(&format!("GET {path} HTTP/1.1\r\nhost: a\r\nauthorization: Bearer {ADMIN}\r\n\r\n")).await;
    let mut status = [0; 12];
    socket.read_exact(&mut status).await.unwrap();
    (String::from_utf8_lossy(&status).into_owned(), socket)
}

#[tokio::test]
async fn a_reader_that_stalls_is_cut_off_where_it_can_tell_and_its_memory_is_freed() {
    let limits = Limits { response_bytes: 64 << 10, request_timeout: Duration::from_secs(4), ..Limits::default() };
    let server = limited(limits).await;
    let mut oslo = server.location("oslo", &[]).await;
    for batch in 0..4 {
        oslo.report((0..250).map(|number| report(&format!("shop/app-{batch}-{number}"), "v1", 3)).collect()).await;
    }
    let (status, stalled) = stall(&server, "/v1/deployments").await;
    assert_eq!(status, "HTTP/1.1 200");
    assert_eq!(stall(&server, "/v1/openapi.json").await.0, "HTTP/1.1 503");
    assert_eq!(stall(&server, "/v1/locations").await.0, "HTTP/1.1 200");

    until("there is room again", async || stall(&server, "/v1/openapi.json").await.0 == "HTTP/1.1 200").await;
    let answer = all_of(stalled).await;
    assert!(answer.contains("transfer-encoding: chunked") && !answer.ends_with("\r\n0\r\n\r\n"));
}
