//! The fleet view at a past time.

use adsum_tests::browser::Browser;
use adsum_tests::eventually;
use adsum_tests::scripted::Scripted;

use super::super::super::{ADMIN, Server};
use super::super::COUNTS;
use super::super::releases::{await_query, green_icons};
use super::{V1, V2, location, pass};

/// It fails from 03:05 to 03:20, and it is now 03:30.
async fn start() -> (Browser, Server, Scripted) {
    let browser = Browser::start();
    let server = Server::new().await;
    let mut collector = location(&server, "eu-1", vec![V1.ready(None)]).await;
    for (minutes, report) in [(5, V2.failing(V1)), (15, V2.ready(Some(V1)))] {
        pass(&server, &mut collector, minutes).await;
        collector.report(vec![report]).await;
    }
    pass(&server, &mut collector, 10).await;
    browser.sign_in(&server.url, ADMIN);
    browser.await_texts(COUNTS, &["1 Ready"]);
    (browser, server, collector)
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_reads_as_live_and_a_link_says_that_it_has_led_to_the_present() {
    let (browser, server, mut collector) = start().await;
    browser.click("button:has-text('Past time')");
    browser.await_text(".time-form label", "(UTC)");
    browser.fill("[name=time]", "2026-01-02T03:10");
    browser.click(".time-form .primary");
    await_query(&browser, "?time=2026-01-02T03:10:00Z");
    browser.await_texts(COUNTS, &["1 Failed"]);
    browser.await_text(".past-banner", "This is the past: the fleet as it was known at Jan 2, 2026, 3:10:00 AM UTC.");
    browser.await_texts(".connection-status", &["Not live"]);
    browser.await_texts(
        ".fleet h2",
        &["Needed attention", "Rollouts under way then", "Workloads", "Changed in the hour before"],
    );
    eventually(|| browser.evaluate("document.title"), |it| it == "Past · Fleet · adsum");
    browser.audit("past");

    // Once the new environment is offered, the page has the later time too.
    pass(&server, &mut collector, 10).await;
    server.environment("prod", serde_json::json!("env=prod")).await;
    server.label("eu-1", serde_json::json!({"env": "prod"})).await;
    browser.await_text("select", "prod");
    browser.await_texts(".cause time", &["5m"]);
    browser.await_text(".recent-changes .item", "5m before v1 → v2");

    browser.click(".cell");
    await_query(&browser, "?workload=shop/deployment:web&at=eu-1");
    browser.await_text(".verdict", "Ready");
    browser.await_text(".present-banner", "This is the present.");
    browser.await_texts(".connection-status", &["Live"]);
    browser.audit("present");
    browser.click(".present-banner a");
    browser.await_texts(COUNTS, &["1 Failed"]);

    browser.click("text=15 minutes ago");
    browser.await_text(".past-banner", "3:25:");
    browser.await_text(".all-clear", "Nothing needed attention. This covers 1 record from 1 location");
    browser.click("text=Back to now");
    await_query(&browser, "");
    browser.await_text(".all-clear", "Nothing needs attention.");
    assert_eq!(browser.texts(".past-banner, .present-banner").len(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_time_that_is_refused_or_not_known_says_so_and_leaves_a_way_back() {
    let (browser, server, _collector) = start().await;
    let visit = |time: &str| browser.visit(&format!("{}/?time={time}", server.url));
    let refusals = [
        ("2031-01-01T00:00:00Z", "2031-01-01T00:00:00Z is in the future"),
        ("<b>yesterday</b>", r#""<b>yesterday</b>", is not an RFC 3339 time"#),
        ("2025-02-30T00:00:00Z", "is not an RFC 3339 time"),
        ("9999-12-31T23:59:59-10:00", "is not an RFC 3339 time"),
    ];
    for (time, refusal) in refusals {
        visit(time);
        browser.await_text("main [role=alert]", refusal);
        assert_eq!(browser.texts(COUNTS).len(), 0);
        browser.click("main >> text=Back to now");
        browser.await_texts(COUNTS, &["1 Ready"]);
    }
    visit(refusals[0].0);
    browser.await_text(".past-banner", "The time is set to Jan 1, 2031");
    browser.audit("future");

    visit("2026-01-02T04:10:00+01:00");
    browser.await_texts(COUNTS, &["1 Failed"]);

    visit("2025-01-01T00:00:00Z");
    browser.await_text(".cause", "the history is not kept for so long");
    browser.await_text(".recent-changes", "Not known: the history cannot be read");
    assert_eq!(green_icons(&browser), 0);
    browser.audit("not-kept");
}
