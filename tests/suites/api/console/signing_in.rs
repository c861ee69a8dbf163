//! The sign-in page gives the true reason for being there, and nothing else is left to see.

use adsum_tests::browser::Browser;
use adsum_tests::eventually;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::super::{ADMIN, Server};

const REASON: &str = ".sign-in [role=alert]";

#[tokio::test(flavor = "multi_thread")]
async fn an_old_notice_never_takes_the_place_of_the_present_reason() {
    let browser = Browser::start();
    let server = Server::new().await;
    let (token, id) = server.token(json!({"role": "reader"})).await;
    let link = format!("{}/#sign-in={}", server.url, server.code(&token).await);
    browser.visit(&server.url);
    browser.fill("#token", "a-wrong-one");
    browser.press("Enter");
    browser.await_text(REASON, "does not know the token");
    browser.visit(&link[..link.len() - 3]);
    browser.await_text(REASON, "The link is cut short or mistyped");

    browser.visit(&link);
    browser.await_texts(".connection-status, .banner", &["Live"]);
    browser.visit(&link);
    browser.await_text(".banner", "The link has been used");
    server.revoke(&id).await;
    browser.await_text(REASON, "revoked");
}

/// A proxy that spoils each cookie that is set. Returns its URL.
async fn dropping_cookies(upstream: &str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let upstream = upstream.replace("http://", "");
    tokio::spawn(async move {
        while let Ok((near, _)) = listener.accept().await {
            let (mut asked, mut back) = near.into_split();
            let (mut answered, mut onward) = TcpStream::connect(&upstream).await.unwrap().into_split();
            tokio::spawn(async move { tokio::io::copy(&mut asked, &mut onward).await });
            tokio::spawn(async move {
                let mut buffer = vec![0; 1 << 16];
                while let Ok(size @ 1..) = answered.read(&mut buffer).await {
                    let changed =
                        str::from_utf8(&buffer[..size]).map(|text| text.replace("\nset-cookie:", "\nx-dropped:"));
                    let _ = back.write_all(changed.as_ref().map_or(&buffer[..size], |it| it.as_bytes())).await;
                }
            });
        }
    });
    url
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cookie_that_is_not_kept_is_named_after_a_token_and_after_a_link() {
    let browser = Browser::start();
    let server = Server::new().await;
    let url = dropping_cookies(&server.url).await;
    browser.visit(&url);
    browser.fill("#token", ADMIN);
    browser.press("Enter");
    browser.await_text(REASON, "its cookie was not kept");

    browser.visit(&format!("{url}/?view=locations#sign-in={}", server.code(ADMIN).await));
    browser.await_text(REASON, "its cookie was not kept");
}

/// Starts at the page of `shop/web` in `oslo`. A browser may keep that page when it is left, and show it again as it was.
pub(super) fn assert_back_shows_nothing_after_signing_out(browser: &Browser, server: &Server) {
    browser.evaluate("addEventListener('pageshow', () => sessionStorage.restored = document.body.textContent, true)");
    browser.visit(&format!("{}/?namespace=shop", server.url));
    browser.click("nav >> text=Locations");
    browser.await_text("tbody", "oslo");
    browser.click("[aria-label='Sign out']");
    browser.await_text("h1", "Sign in");
    for query in ["namespace=shop", "workload=shop"] {
        browser.back();
        eventually(|| browser.evaluate("location.search").to_string(), |it| it.contains(query));
        browser.await_texts("h1", &["Sign in"]);
        let page = browser.evaluate("document.documentElement.textContent + sessionStorage.restored").to_string();
        assert!(!page.contains("oslo") && !page.contains("shop"), "{page}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn back_shows_nothing_after_signing_out() {
    let browser = Browser::start();
    let server = Server::new().await;
    let _oslo = server.location("oslo", &["shop/web"]).await;
    browser.sign_in(&format!("{}/?workload=shop/web", server.url), ADMIN);
    browser.await_text(".detail h2", "oslo");
    assert_back_shows_nothing_after_signing_out(&browser, &server);
}
