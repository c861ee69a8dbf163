//! The console in a real browser. The browser's calls block, so the aggregator needs threads of its own.

mod alerts;
mod certificates;
mod crowded_fleet;
mod drawers;
mod environments;
mod finding;
mod firefox;
mod fleet;
mod guards;
mod kinds;
mod on_call;
mod releases;
mod signing_in;
mod sso;
mod typos;
mod views;
mod wording;

use std::time::Duration;

use adsum_model::link::Report;
use adsum_tests::browser::Browser;
use adsum_tests::eventually;
use adsum_tests::scripted::{key, report, stateful_set};
use serde_json::json;

use super::{ADMIN, Server};
use crate::assert_mentions;

/// The counts that are not zero.
const COUNTS: &str = ".totals button:not(.none)";
const ROWS: &str = "[role=rowheader] .workload-name";

#[tokio::test(flavor = "multi_thread")]
async fn an_empty_fleet_says_how_to_add_a_location_and_then_shows_it() {
    let browser = Browser::start();
    let server = Server::new().await;
    browser.visit(&server.url);
    browser.fill("#token", "a-wrong-one");
    browser.press("Enter");
    browser.await_text("[role=alert]", "does not know the token");
    browser.audit("sign-in");

    browser.sign_in(&server.url, ADMIN);
    let help = browser.await_text("main", "No locations yet");
    assert_mentions(&help, &["adsum location add eu-1", &format!("--endpoint {}", server.url)]);
    browser.audit("empty");

    server.enrol("eu-1").await;
    browser.await_text(".cause", "1 location not seen eu-1 no collector has connected yet");
    let _collector = server.location("eu-1", &["shop/web"]).await;
    browser.await_texts(COUNTS, &["1 Ready"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_location_that_goes_stale_loses_its_green_and_shows_its_age_in_every_view() {
    let browser = Browser::start();
    let server = Server::new().await;
    let collector = server.location("eu-1", &["shop/web", "shop/api"]).await;
    browser.sign_in(&server.url, ADMIN);
    browser.await_texts(COUNTS, &["2 Ready"]);

    drop(collector);
    server.pass(Duration::from_secs(52 * 60));
    browser.await_texts(COUNTS, &["2 Unknown"]);
    browser.await_texts(".cell.is-unknown time", &["52m old", "52m old"]);
    browser.await_text(".cause", "1 location not seen 2 unknown eu-1 52m ago its collector is not connected");
    assert_eq!(browser.texts(":is(.cell, .blank) .is-ready").len(), 0);

    browser.click(".cell");
    let why = "Status details are stale: its collector is not connected; last known as ready";
    browser.await_text(".location-row", &format!("Unknown v1 3/3 Seen 52m ago {why}"));
    assert_eq!(browser.texts(":is(.location-row, .steps, .causes, .verdict) .is-ready").len(), 0);
    browser.await_texts(".state-span", &["not seen"]);

    browser.click("nav >> text=Locations");
    browser.await_text("tbody", "eu-1 Stale 52m old Disconnected");

    server.pass(Duration::from_hours(24));
    browser.await_text("tbody", "Expired 2 of its records have left the lists");
    browser.click("nav >> text=Fleet");
    browser.await_texts(".cell.is-unknown time", &["24h old", "24h old"]);
    assert_eq!(browser.seen("sockets").len(), 2, "one before signing in, and one ever since");

    // The silence stays on the timeline from the last proof, though it was noticed far later.
    let _back = server.location("eu-1", &["shop/web"]).await;
    browser.click(".cell.is-ready");
    browser.await_texts(".state-span", &["not seen", ""]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_scoped_token_sees_only_its_own_until_it_is_revoked() {
    let browser = Browser::start();
    let server = Server::new().await;
    let _ours = server.location("eu-1", &["shop/web", "bank/vault"]).await;
    let _theirs = server.location("us-1", &["shop/web", "shop/other"]).await;
    let (token, id) = server.token(json!({"role": "reader", "namespaces": ["shop"], "locations": ["eu-1"]})).await;
    browser.sign_in(&server.url, &token);
    browser.await_texts(COUNTS, &["1 Ready"]);
    browser.await_text(".banner", "covers only the namespace shop in the location eu-1");

    for (query, shown) in [("", ROWS), ("view=locations", "tbody"), ("workload=shop/web", ".location-row")] {
        browser.visit(&format!("{}/?{query}", server.url));
        assert_eq!(eventually(|| browser.texts(shown), |it| !it.is_empty()).len(), 1);
        let page = browser.evaluate("document.body.innerHTML").to_string();
        assert!(["bank", "vault", "us-1", "shop/other"].iter().all(|hidden| !page.contains(hidden)), "{page}");
    }
    assert_eq!(browser.texts(".detail button").len(), 0, "a reader is offered no logs and no terminal");
    browser.visit(&format!("{}/?workload=bank/vault", server.url));
    browser.await_text("main [role=alert]", "does not cover the namespace bank");

    server.request(ADMIN, "DELETE", &format!("/v1/tokens/{id}"), None).await;
    browser.await_text(".sign-in [role=alert]", "token was revoked");
}

#[tokio::test(flavor = "multi_thread")]
async fn only_what_is_in_view_is_drawn_and_the_rest_comes_with_a_scroll() {
    let browser = Browser::start();
    let server = Server::new().await;
    let mut first = server.location("site-00", &[]).await;
    for hundred in 0..20 {
        first.report((0..100).map(|it| report(&format!("shop/app-{hundred:02}{it:02}"), "v1", 3)).collect()).await;
    }
    for number in 1..40 {
        server.location(&format!("site-{number:02}"), &["shop/app-1999"]).await;
    }
    browser.sign_in(&server.url, ADMIN);
    browser.await_texts(COUNTS, &["2,039 Ready"]);
    let drawn = || (browser.texts(ROWS), browser.texts("[role=columnheader]"));
    let (rows, columns) = drawn();
    assert!(rows[0] == "shop/app-0000" && rows.len() < 70 && columns.len() < 20, "{rows:?} {columns:?}");

    browser.evaluate("document.querySelector('.scroller').scrollTo(1e6, 1e6)");
    browser.await_text("[role=columnheader]", "site-39");
    browser.await_text(ROWS, "shop/app-1999");
    assert!(drawn().0.len() < 70);

    browser.click("[aria-rowindex='2001'] [aria-colindex='41'] a");
    browser.await_text(".detail h2", "site-39");
    browser.click("[aria-label='Next page']");
    browser.await_text(".pager", "26–40 of 40");
    browser.evaluate("history.go(-2)");
    browser.await_text(ROWS, "shop/app-1999");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_long_namespace_hides_no_name_and_a_deleted_workload_is_not_passed_off_as_its_namesake() {
    let browser = Browser::start();
    let server = Server::new().await;
    let workload = format!("{}/db", "n".repeat(63));
    let mut collector = server.location("eu-1", &[&workload]).await;
    collector.report(vec![stateful_set(&workload, "v9", 3)]).await;
    drop(collector);
    browser.sign_in(&server.url, ADMIN);
    browser.fill("[type=search]", "n/db v");
    browser.await_texts(".cell", &["v1", "v9"]);
    let clipped = "[...document.querySelectorAll('.workload-name')].some(it => it.scrollWidth > it.clientWidth)";
    for size in [(390, 844), (1440, 900)] {
        browser.look(size, "light");
        eventually(|| browser.evaluate(clipped), |clipped| clipped == false);
    }

    browser.click(".cell");
    browser.await_text(".location-row", "v1 3/3");
    let mut collector = server.location("eu-1", &[]).await;
    collector.report(vec![Report::deleted(key(&workload))]).await;
    browser.await_text(".blank", "It was deleted in eu-1");
}
