//! Each view of a fleet that has something of everything.

use adsum_tests::browser::Browser;
use adsum_tests::eventually;

use super::super::{ADMIN, Server};
use super::fleet::Fleet;
use super::{COUNTS, ROWS};
use crate::assert_mentions;

async fn start() -> (Browser, Server) {
    let browser = Browser::start();
    let server = Server::new().await;
    Fleet::play(&server).await.linger();
    browser.sign_in(&server.url, ADMIN);
    browser.await_text(ROWS, "shop/checkout");
    (browser, server)
}

#[tokio::test(flavor = "multi_thread")]
async fn every_view_tells_its_story_in_both_themes_and_on_a_phone() {
    let (browser, server) = start().await;
    let counts = browser.texts(COUNTS).join(", ");
    assert_eq!(counts, "1 Down, 2 Failed, 1 Degraded, 13 Unknown, 2 Paused, 2 Deploying, 6 Idle, 132 Ready");
    assert_mentions(&browser.texts(".cause")[0], &["1 down", "pay/ledger eu-paris", "Not serving", "ledger-db"]);
    browser.await_text(".cause", "Container exited 2 failed shop/checkout us-ohio, us-oregon");
    browser.await_text(".rollouts", "7 locations: 2 failed, 2 deploying, 3 ready 3/6");
    browser.audit("fleet");

    browser.click("button:text-is('Environment')");
    browser.await_texts("[role=columnheader] .clip", &["prod", "staging", "stores"]);
    browser.audit("environments");

    browser.click(".cause >> text=checkout");
    browser.await_text(
        ".location-row",
        "us-ohio prod Failed 2.4.0 0/3 2.3.9 3/3 3 serving container app exited with code 1",
    );
    browser.await_text(".causes", "2.3.9 last worked");
    browser.await_text(".steps", "Replicas ready no");
    browser.await_text(".detail", "7 restarts · last exit 1");
    browser.await_text(".events", "us-ohio 2.4.0 rollout stopped after 60s");
    assert_eq!(browser.texts(".timeline-row:has-text('us-ohio') .state-span").len(), 3);
    browser.audit("workload");
    browser.click(".history .more");
    browser.await_text(".events", "first seen");
    browser.evaluate("document.querySelector('.history').scrollIntoView()");
    browser.audit("history");

    browser.visit(&format!("{}/?workload=pay/cronjob:settlement", server.url));
    browser.await_text("[aria-label=Runs] li", "failed settlement-29452440");
    browser.audit("cron");

    browser.click("nav >> text=Locations");
    browser.await_text("tbody:has-text('test-2')", "Less detail cannot see events: forbidden");
    assert_mentions(&browser.texts("tbody")[0], &["store-114", "Silent", "Disconnected", "v1.34.0", "region=us"]);
    browser.audit("locations");

    browser.click("nav >> text=Fleet");
    browser.await_text(ROWS, "shop/checkout");
    server.aggregator.stop().await;
    browser.await_text(".banner", "The connection to the aggregator is lost");
    browser.audit("lost");
    browser.fill("[type=search]", "anything");
    browser.await_text(".banner", "What you asked for cannot be shown yet");
}

#[tokio::test(flavor = "multi_thread")]
async fn search_and_filters_live_in_the_address_and_work_by_keyboard() {
    let (browser, server) = start().await;
    let await_query = |query: &str| eventually(|| browser.evaluate("location.search"), |it| it == query);
    browser.press("/");
    browser.type_text("SHOP 2.4.0");
    await_query("?q=SHOP%202.4.0");
    browser.await_texts(ROWS, &["shop/checkout"]);

    browser.visit(&format!("{}/?state=down,degraded&env=prod", server.url));
    browser.await_texts(ROWS, &["data/redis", "pay/ledger"]);
    browser.await_texts("[role=columnheader] .clip", &["eu-dublin", "eu-paris"]);
    browser.click(".totals .is-down");
    await_query("?state=degraded&env=prod");
    browser.await_texts(ROWS, &["data/redis"]);
    browser.evaluate("history.back()");
    browser.await_texts(ROWS, &["data/redis", "pay/ledger"]);

    let focused = "document.activeElement.closest('[role=rowheader]') !== null";
    eventually(|| (browser.press("Tab"), browser.evaluate(focused)).1, |there| there == true);
    ["ArrowDown", "ArrowRight", "ArrowRight", "Enter"].into_iter().for_each(|key| browser.press(key));
    await_query("?workload=pay/deployment:ledger&at=eu-paris&env=prod");
    browser.await_text(".verdict", "Down Not serving");
    browser.await_texts("h1:focus", &["pay/ledger"]);
    browser.evaluate("history.back()");
    browser.await_texts(".cell:focus", &["4.11.2 down"]);

    browser.visit(&format!("{}/?drift=1", server.url));
    browser.await_text(ROWS, "edge/gateway");
    browser.click("button:has-text('Filter')");
    browser.fill("[name=selector]", "region in eu");
    browser.press("Enter");
    browser.await_text("main [role=alert]", "expected values in brackets");
    browser.click(".applied");
    browser.await_text(ROWS, "edge/gateway");
    assert_eq!(browser.seen("faults"), [""; 0]);
}
