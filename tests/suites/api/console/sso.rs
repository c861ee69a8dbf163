//! The console behind a proxy that signs people in.

use std::sync::{Arc, Mutex};

use adsum_tests::browser::Browser;
use adsum_tests::eventually;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::COUNTS;
use crate::api::oidc::{LIFE, RULES, trusting};

/// Adds the token of the moment to each request, and returns its own URL.
async fn proxy(upstream: &str, token: Arc<Mutex<String>>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let upstream = upstream.replace("http://", "");
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((near, _)) = listener.accept().await {
            let far = TcpStream::connect(&upstream).await.unwrap();
            let token = token.clone();
            let (mut asked, mut back) = near.into_split();
            let (mut answered, mut onward) = far.into_split();
            tokio::spawn(async move { tokio::io::copy(&mut answered, &mut back).await });
            tokio::spawn(async move {
                let mut buffer = vec![0; 1 << 16];
                while let Ok(size @ 1..) = asked.read(&mut buffer).await {
                    let added = format!(" HTTP/1.1\r\nauthorization: Bearer {}\r\n", token.lock().unwrap());
                    let changed = str::from_utf8(&buffer[..size]).map(|text| text.replacen(" HTTP/1.1\r\n", &added, 1));
                    let _ = onward.write_all(changed.as_ref().map_or(&buffer[..size], |it| it.as_bytes())).await;
                }
            });
        }
    });
    url
}

#[tokio::test(flavor = "multi_thread")]
async fn a_person_needs_no_form_goes_on_with_the_next_token_and_is_told_why_not() {
    let browser = Browser::start();
    let (server, issuer) = trusting(RULES).await;
    let _oslo = server.location("oslo", &["shop/web", "bank/vault"]).await;
    let of_groups = |groups| server.token_of(&issuer, json!({"email": "on-call@acme.test", "groups": groups}));
    let token = Arc::new(Mutex::new(of_groups(["staff", "shop"])));
    let url = proxy(&server.url, token.clone()).await;
    browser.visit(&url);
    browser.await_texts(COUNTS, &["2 Ready"]);
    browser.await_text(".identity", "on-call@acme.test · reader, operator");
    browser.audit("sso");
    browser.click("[aria-label='Sign out']");
    browser.await_text(".banner", "the proxy in front signs you in");
    for (workload, may_open) in [("bank/vault", false), ("shop/web", true)] {
        browser.visit(&format!("{url}/?workload={workload}"));
        browser.await_text(".detail h2", "oslo");
        assert_eq!(!browser.texts(".detail button").is_empty(), may_open, "{workload}");
    }

    browser.visit(&url);
    browser.await_text(".connection-status", "Live");
    server.pass(LIFE / 2);
    *token.lock().unwrap() = of_groups(["platform", "staff"]);
    server.pass(LIFE / 2);
    eventually(|| browser.texts(".identity"), |who| who == &["on-call@acme.test · admin"]);
    server.pass(LIFE / 2);
    browser.await_text(".sign-in [role=alert]", "The token expired at");

    *token.lock().unwrap() = of_groups(["sales", "emea"]);
    browser.visit(&url);
    browser.await_text(".sign-in [role=alert]", "groups [sales, emea]");
    browser.audit("sso-refused");

    issuer.published.lock().unwrap().is_down = true;
    server.pass(LIFE / 2);
    *token.lock().unwrap() = of_groups(["staff", "shop"]);
    browser.visit(&url);
    browser.await_text(".banner", "the keys of its issuer cannot be had");
    issuer.published.lock().unwrap().is_down = false;
    browser.await_text(".connection-status", "Live");
}
