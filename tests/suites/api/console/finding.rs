//! Finding things in a crowded fleet: the search, the filters, the way back, and names that are much alike.

use std::collections::BTreeSet;

use adsum_model::Reason;
use adsum_tests::browser::Browser;
use adsum_tests::eventually;
use adsum_tests::scripted::{failing, report};
use serde_json::json;

use super::super::{ADMIN, Server};
use super::crowded_fleet::{self, ALIKE, LONG};
use super::releases::{OLD, await_query, kustomization, location, open};
use super::{COUNTS, ROWS};

const DESK: (u32, u32) = (1280, 900);
const PHONE: (u32, u32) = (390, 844);
const SEARCH: &str = "[type=search]";

async fn start(query: &str) -> (Browser, Server) {
    let browser = Browser::start();
    let server = crowded_fleet::start().await;
    browser.look(DESK, "light");
    open(&browser, &server, query);
    (browser, server)
}

fn visit(browser: &Browser, server: &Server, query: &str) {
    browser.visit(&format!("{}/?{query}", server.url));
}

#[track_caller]
fn await_true(browser: &Browser, script: &str) {
    eventually(|| browser.evaluate(script), |it| it == true);
}

/// Waits until the start of the first element that fits is in the window.
#[track_caller]
fn await_on_screen(browser: &Browser, selector: &str) {
    let is_within = "it?.top >= 0 && it.top < innerHeight - 40";
    await_true(browser, &format!("(it => {is_within})(document.querySelector('{selector}')?.getBoundingClientRect())"));
}

/// Waits until so many elements fit, all read differently, and the browser cuts none of them off.
#[track_caller]
fn await_told_apart(browser: &Browser, selector: &str, count: usize) {
    eventually(|| browser.texts(selector), |it| it.len() == count && BTreeSet::from_iter(it).len() == count);
    let all = format!("[...document.querySelectorAll('{selector}, {selector} *')]");
    let cut = format!("{all}.filter(it => it.scrollWidth > it.clientWidth).map(it => it.textContent)");
    eventually(|| browser.evaluate(&cut), |cut| *cut == json!([]));
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_is_green_while_a_search_leaves_out_trouble_or_the_aggregator_has_a_fault() {
    let browser = Browser::start();
    let server = Server::new().await;
    let mut collector = server.location("eu-1", &["shop/checkout", "shop/web"]).await;
    open(&browser, &server, "q=web");
    browser.await_text(".all-clear:has(.is-ready)", "Nothing that fits needs attention");

    server.follow("locations: {eu-1: {}}").await.unwrap();
    server.write_fleet_file("locations: [");
    browser.await_text(".attention", "The aggregator itself needs attention");
    assert_eq!(browser.texts(".attention .is-ready").len(), 0);
    server.write_fleet_file("locations: {eu-1: {}}");
    browser.await_text(".all-clear:has(.is-ready)", "Nothing that fits needs attention");

    collector.report(vec![failing("shop/checkout", "v2", Reason::CONTAINER_EXITED, "it exited")]).await;
    browser.await_text(".attention", "The search leaves out 1 record that needs attention");
    assert_eq!(browser.texts(".attention .is-ready").len(), 0);
    browser.audit("left-out");
    browser.click(".attention >> text=Clear the search");
    browser.await_text(".cause", "shop/checkout");
}

#[tokio::test(flavor = "multi_thread")]
async fn each_step_keeps_the_rest_of_the_view() {
    let (browser, server) = start("drift=0").await;
    browser.await_text(".matrix > header", "Workloads 147");
    browser.click(SEARCH);
    browser.type_text("checkout prod");
    browser.await_texts(COUNTS, &["15 Failed", "1 Unknown"]);
    browser.evaluate("history.back()");
    browser.await_text(".matrix > header", "Workloads 147");

    browser.fill(SEARCH, "checkout");
    browser.click("button:has-text('Filter')");
    browser.fill("[name=location]", "us-1, us-2");
    browser.press("Enter");
    browser.await_texts(COUNTS, &["2 Failed"]);
    browser.click(".totals .is-ready");
    browser.click(".matrix >> text=Clear the filters");
    await_query(&browser, "?q=checkout");

    let list = "q=tools&state=ready&by=env&namespace=tools";
    visit(&browser, &server, list);
    browser.await_text(ROWS, "tools/app-000");
    browser.evaluate("document.querySelector('.scroller').scrollTo(0, 100 * 34)");
    for back in ["history.back()", "document.querySelector('.breadcrumbs a').click()"] {
        browser.click("[role=row]:has-text('app-104') .cell");
        browser.await_text("h1", "tools/app-104");
        browser.evaluate(back);
        await_query(&browser, &format!("?{list}"));
        await_true(&browser, "document.querySelector('.scroller')?.scrollTop === 100 * 34");
    }

    visit(&browser, &server, "view=locations&q=us-&env=prod&selector=owner");
    browser.click(".labels >> text=region=us");
    await_query(&browser, "?view=locations&q=us-&env=prod&selector=owner,region%3Dus");
    browser.fill(SEARCH, "us-9");
    browser.await_texts(".alert .state-label", &["Silent"]);
    browser.await_text("[aria-label=Alerts]", "The search leaves out 1 alert");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_link_that_signs_in_leads_to_the_view_that_asked_for_it() {
    let browser = Browser::start();
    let server = Server::new().await;
    let _collector = server.location("eu-1", &["shop/web"]).await;
    visit(&browser, &server, "workload=shop/web&at=eu-1");
    await_true(&browser, "localStorage.length === 1");
    // A page that is left is emptied, and may draw more frames before the next one comes.
    browser.evaluate("dispatchEvent(new PageTransitionEvent('pagehide', { persisted: true }))");
    browser.evaluate("[1, 2, 3].reduce(it => it.then(() => new Promise(requestAnimationFrame)), Promise.resolve())");
    assert_eq!(browser.evaluate("[document.querySelector('form'), localStorage.length]"), json!([null, 1]));
    let (_, link) = server.request(ADMIN, "POST", "/v1/sign-in/links", None).await;
    browser.visit(link["url"].as_str().unwrap());
    browser.await_text(".detail h2", "eu-1");
    await_query(&browser, "?workload=shop/web&at=eu-1");
    assert_eq!(browser.evaluate("location.hash + localStorage.length"), "0");

    browser.forget_cookies();
    visit(&browser, &server, "view=locations");
    await_true(&browser, "localStorage.length === 1");
    browser.fill("#token", ADMIN);
    browser.press("Enter");
    await_true(&browser, "localStorage.length === 0");
}

#[tokio::test(flavor = "multi_thread")]
async fn long_names_are_told_apart_and_push_nothing_out_of_reach() {
    let (browser, server) = start("").await;
    for size in [DESK, PHONE] {
        browser.look(size, "light");
        visit(&browser, &server, &format!("q=team-&location={}", LONG.join(",")));
        await_told_apart(&browser, ROWS, ALIKE.len());
        await_told_apart(&browser, ".column-name", LONG.len());
        visit(&browser, &server, &format!("q=prod/api&location={},{}", LONG[0], LONG[1]));
        await_told_apart(&browser, ".cell .clip", 2);
        visit(&browser, &server, "q=checkout+failed&by=env");
        browser.await_texts(".cell", &["2.4.0-rc.12 ×15 failed"]);
        visit(&browser, &server, "q=shop/checkout&by=env&env=prod");
        await_told_apart(&browser, ".cell .clip", 4);

        visit(&browser, &server, "workload=shop/checkout");
        await_told_apart(&browser, ".where", 19);
        visit(&browser, &server, &format!("workload={}&location={},{}", ALIKE[0], LONG[0], LONG[1]));
        await_told_apart(&browser, ".replica-bar .mono", 2);
        visit(&browser, &server, "view=locations");
        await_told_apart(&browser, "tbody th", 21);
        let labels = "[...document.querySelectorAll('.labels a')]";
        await_true(&browser, &format!("{labels}.every(it => it.getBoundingClientRect().right < innerWidth - 10)"));
    }
    visit(&browser, &server, "");
    browser.await_text(ROWS, "shop/checkout");
    browser.audit("crowded");
}

#[tokio::test(flavor = "multi_thread")]
async fn what_is_asked_for_comes_into_view() {
    let (browser, server) = start("").await;
    browser.look(PHONE, "light");
    browser.click(".totals .is-failed");
    browser.await_texts(ROWS, &["shop/checkout"]);
    await_on_screen(&browser, "[role=rowheader]");
    await_on_screen(&browser, ".chosen-states");
    browser.evaluate("history.back()");
    await_on_screen(&browser, ".totals");

    browser.look((1280, 6000), "light");
    browser.await_text(ROWS, "tools/app-134");
    assert_eq!(browser.texts(ROWS).len(), 147);

    for size in [PHONE, DESK] {
        browser.look(size, "light");
        visit(&browser, &server, "workload=shop/checkout&between=us-1,test-1");
        await_on_screen(&browser, ".compare");
    }
    browser.click(".finding:has-text('Container exited') >> text=and 12 more");
    browser.await_text(".finding:has-text('Container exited')", "us-7, us-8");
    browser.audit("crowded-workload");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_rest_of_a_list_that_is_cut_short_is_one_click_away() {
    let browser = Browser::start();
    let server = Server::new().await;
    let mut collector = server.location("eu-1", &["shop/web"]).await;
    collector.report((0..62).map(|number| report(&format!("shop/app-{number:02}"), "v1", 1)).collect()).await;
    open(&browser, &server, "");
    browser.look(PHONE, "light");
    browser.click(".rollouts >> text=and 12 more");
    browser.await_text(".matrix > header", "Workloads 62");
    await_on_screen(&browser, "[role=rowheader]");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_releases_location_on_a_later_page_is_reached_by_a_link_or_a_search() {
    let browser = Browser::start();
    let server = Server::new().await;
    let mut collectors = Vec::new();
    for number in 0..27 {
        let reports = vec![kustomization("shop", OLD, |_, _| {})];
        collectors.push(location(&server, &format!("site-{number:02}"), reports).await);
    }
    open(&browser, &server, "view=release&release=flux-system/shop&at=site-26");
    browser.await_texts(".stage-row .where, .detail h2", &["site-25", "site-26", "site-26"]);
    browser.click("[aria-label='Previous page']");
    browser.await_text(".pager", "1–25 of 27");
    browser.press("/");
    browser.type_text("site-25");
    browser.await_texts(".stage-row .where, .detail h2", &["site-25", "site-25"]);
    browser.audit("release-search");
}
