//! What a cluster's text, and a page of another origin, cannot do.

use adsum_model::{Problem, Reason};
use adsum_tests::browser::Browser;
use adsum_tests::scripted::altered;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use super::super::{ADMIN, Server};
use crate::assert_each;

pub(super) const MARKUP: &str = "<img src=x onerror=alert(1)><b>bold</b>";

#[tokio::test(flavor = "multi_thread")]
async fn text_stays_text_only_web_endpoints_are_links_and_nothing_else_is_loaded() {
    let browser = Browser::start();
    let server = Server::new().await;
    let endpoints = [
        ("https://shop.example/a", json!("https://shop.example/a")),
        ("http://web.shop.svc.cluster.local:80", json!("http://web.shop.svc.cluster.local/")),
        ("javascript:alert(1)//https://", json!(null)),
        ("data:text/html,x", json!(null)),
        ("//shop.example", json!(null)),
        ("tcp://10.0.0.1:5432", json!(null)),
    ];
    let hostile = |(number, (endpoint, _)): (usize, &(&str, _))| {
        altered(&format!("shop/web-{number}"), MARKUP, 0, |it| {
            it.wanted.problem = Some(Problem::new(Reason(MARKUP.into()), MARKUP, true).into());
            let mut replicas = it.wanted.replicas.to_vec();
            replicas[0].node = Some(MARKUP.into());
            it.wanted.replicas = replicas.into();
            it.endpoint = Some((*endpoint).into());
        })
    };
    let mut collector = server.location("constructor", &[]).await;
    collector.report(endpoints.iter().enumerate().map(hostile).collect()).await;
    browser.sign_in(&server.url, ADMIN);
    browser.await_text(".cause .message-text", MARKUP);
    assert_eq!(browser.texts("main :is(img, b)").len(), 0);

    for (number, (endpoint, link)) in endpoints.iter().enumerate() {
        browser.visit(&format!("{}/?workload=shop/web-{number}", server.url));
        browser.await_text(".facts", endpoint);
        browser.await_text(".verdict", MARKUP);
        assert_eq!(browser.texts("main :is(img, b)").len(), 0);
        assert_eq!(browser.evaluate("document.querySelector('.facts a')?.href ?? null"), *link);
    }
    assert_eq!(browser.seen("faults"), [""; 0]);
    let own = server.url.trim_start_matches("http");
    for addresses in [browser.seen("requests"), browser.seen("sockets")] {
        assert_each(&addresses, |it| it.contains(&format!("{own}/")) && !it.contains(ADMIN));
    }
    assert_eq!(browser.evaluate("document.cookie + JSON.stringify([localStorage, sessionStorage])"), "[{},{}]");

    // The policy is in force, so a fault in the page's own code would not be enough.
    let write = "try { document.body.innerHTML = '<b>x</b>' } catch (error) { error.name }";
    assert_eq!(browser.evaluate(write), "TypeError");
}

/// Another port of the same host is the same site, so the browser does send the cookie.
#[tokio::test(flavor = "multi_thread")]
async fn a_page_of_another_origin_cannot_open_a_stream_with_the_cookie_nor_sign_out() {
    let browser = Browser::start();
    let server = Server::new().await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let neighbour = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((mut socket, _)) = listener.accept().await {
            tokio::spawn(async move {
                let _ = socket.read(&mut [0; 8_192]).await;
                let _ = socket.write_all(b"HTTP/1.0 200 OK\r\ncontent-type: text/html\r\n\r\n<p>A neighbour").await;
            });
        }
    });
    let opens = |path: &str| {
        let url = server.url.replace("http", "ws") + path;
        browser.evaluate(&format!(
            "new Promise(tell => Object.assign(new WebSocket('{url}'), {{ onopen: () => tell(true), onerror: () => tell(false) }}))"
        ))
    };
    let paths = ["/v1/live", "/v1/watch", "/v1/locations/eu-1/session"];
    browser.sign_in(&server.url, ADMIN);
    assert_eq!(paths.map(opens), [true; 3]);

    browser.visit(&neighbour);
    assert_eq!(paths.map(opens), [false; 3]);
    let sign_out = format!("fetch('{}/v1/sign-in', {{method: 'DELETE', credentials: 'include'}})", server.url);
    assert_eq!(browser.evaluate(&format!("{sign_out}.then(it => it.ok, () => false)")), false);

    browser.visit(&server.url);
    browser.await_text(".connection-status", "Live");
    browser.click("[aria-label='Sign out']");
    browser.await_text("h1", "Sign in");
    assert_eq!(paths.map(opens), [false; 3]);
}
