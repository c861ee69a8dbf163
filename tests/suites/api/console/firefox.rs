//! The main paths in Firefox.

use adsum_model::session::{INPUT, OUTPUT};
use adsum_tests::browser::Browser;
use adsum_tests::scripted::report;
use adsum_transport::Packet;

use super::super::{ADMIN, Server};
use super::drawers::{LOGS, Replica, TERMINAL};
use super::signing_in::assert_back_shows_nothing_after_signing_out;
use super::{COUNTS, ROWS};

#[tokio::test(flavor = "multi_thread")]
async fn the_main_paths_work_and_back_shows_nothing_after_signing_out() {
    let browser = Browser::firefox();
    let server = Server::new().await;
    let mut oslo = Replica::of(&server).await;
    let mut rome = server.location("rome", &["shop/web"]).await;
    rome.report((0..200).map(|it| report(&format!("bank/app-{it:03}"), "v1", 3)).collect()).await;
    rome.keep_connected();
    browser.visit(&format!("{}/#sign-in={}", server.url, server.code(ADMIN).await));
    browser.await_texts(COUNTS, &["202 Ready"]);
    browser.evaluate("document.querySelector('.scroller').scrollTo(0, 1e6)");
    browser.await_text(ROWS, "bank/app-199");
    browser.press("/");
    browser.type_text("shop oslo");
    browser.await_texts(ROWS, &["shop/web"]);
    browser.await_texts(COUNTS, &["1 Ready"]);
    browser.click(".cell");
    browser.await_text(".detail h2", "oslo");

    browser.click(TERMINAL);
    let mut shell = oslo.session().await;
    shell.send(OUTPUT, b"\x1b[38;2;90;200;250mprompt\x1b[0m").await;
    browser.await_text(".xterm-rows", "prompt");
    let painted = "[...document.querySelectorAll('.xterm-rows span')].find(it => it.textContent == 'prompt')";
    assert_eq!(browser.evaluate(&format!("getComputedStyle({painted}).color")), "rgb(90, 200, 250)");
    // Outside a terminal, this key is the console's and also Firefox's own.
    browser.press("/");
    while shell.next().await.unwrap() != Packet::of_stream(INPUT, b"/") {}
    browser.click(LOGS);
    let log = oslo.session().await;
    log.send(OUTPUT, b"\x1b[1mstarted\x1b[0m\n").await;
    browser.await_texts("pre.screen", &["started"]);
    browser.audit("firefox");
    browser.press("Escape");
    browser.click("[aria-label='Close terminal']");
    browser.await_texts(".drawer", &[]);

    browser.click("nav >> text=Releases");
    browser.await_text("h1", "Releases");
    browser.click("nav >> text=Locations");
    browser.await_text("tbody", "oslo");
    browser.evaluate("history.go(-2)");
    browser.await_text(".detail h2", "oslo");

    assert_eq!(browser.seen("faults"), [""; 0]);

    assert_back_shows_nothing_after_signing_out(&browser, &server);
}
