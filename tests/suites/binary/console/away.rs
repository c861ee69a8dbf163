//! Using the console while its aggregator is dead or frozen.

use adsum_tests::browser::Browser;
use adsum_tests::live_collector::LiveCollector;

use super::super::{ADMIN, AggregatorProcess};

const ROWS: &str = "[role=rowheader] .workload-name";
const BOTH: &[&str] = &["shop/app-0", "shop/app-1"];
const PRESSED: &str = ".totals [aria-pressed=true]";

fn start() -> (Browser, AggregatorProcess, LiveCollector) {
    let browser = Browser::start();
    let server = AggregatorProcess::start("");
    let collector = server.live_collector("oslo", 2);
    browser.sign_in(&format!("https://127.0.0.1:{}", server.port), ADMIN);
    browser.await_texts(ROWS, BOTH);
    (browser, server, collector)
}

/// Waits for the page to say that it still shows this, and checks that it is drawn as old.
#[track_caller]
fn await_still(browser: &Browser, what: &str) {
    browser.await_texts(".unanswered a", &[what]);
    browser.await_text(".disconnected", "What you see is");
    let colour = |name| format!("getComputedStyle(document.querySelector('main')).getPropertyValue('--{name}')");
    assert_eq!(browser.evaluate(&colour("green")), browser.evaluate(&colour("grey")));
}

#[test]
fn no_click_wipes_what_is_known_or_passes_it_off_as_another_answer() {
    let (browser, mut server, _collector) = start();
    browser.click("nav >> text=Locations");
    browser.await_text("tbody", "oslo");
    browser.click("nav >> text=Fleet");
    browser.await_texts(ROWS, BOTH);
    server.process.kill();
    browser.await_text(".banner", "is lost");

    browser.click(".totals .is-failed");
    await_still(&browser, "Fleet · no filter");
    assert_eq!((browser.texts(ROWS).len(), browser.texts(PRESSED).len()), (2, 0));
    browser.audit("away");
    browser.click(".cell");
    await_still(&browser, "Fleet · no filter");
    browser.await_texts("h1", &["Fleet"]);
    browser.click(".unanswered a");
    browser.await_texts(&format!(".unanswered, {ROWS}"), BOTH);

    // A view that was seen earlier is still known.
    browser.click("nav >> text=Locations");
    browser.await_text(".lost tbody", "oslo");
    assert_eq!(browser.texts(".unanswered").len(), 0);
    browser.fill("[type=search]", "rome");
    await_still(&browser, "Locations · no filter");

    browser.click("nav >> text=Fleet");
    browser.click(".totals .is-failed");
    server.crash_and_restart();
    browser.await_texts(&format!(".banner, {ROWS}, {PRESSED}"), &["0 Failed"]);
}

#[test]
fn a_frozen_aggregator_is_not_waited_for_in_silence() {
    let (browser, server, _collector) = start();
    server.process.signal("STOP");
    browser.click(".totals .is-failed");
    await_still(&browser, "Fleet · no filter");
    assert_eq!(browser.texts(PRESSED).len(), 0);
    server.process.signal("CONT");
    browser.await_texts(".connection-status, .banner", &["Live"]);

    server.process.signal("STOP");
    // A slow test could miss a banner that comes and goes, so the page notes the first itself.
    let note_first = "new MutationObserver(() => window.first ??= document.querySelector('.banner')?.innerText)
        .observe(document.querySelector('aside'), {childList: true})";
    browser.evaluate(&format!("{note_first}; document.querySelector('[aria-label=\"Sign out\"]').click()"));
    browser.await_text(".banner", "Still signed in: the aggregator did not answer");
    crate::assert_mentions(&browser.evaluate("window.first").to_string(), &["Signing out…"]);
    server.process.signal("CONT");
    browser.evaluate("document.querySelector('[aria-label=\"Sign out\"]')?.click()");
    browser.await_texts("h1", &["Sign in"]);
    assert!(!browser.texts("main").concat().contains("Still signed in"));
}
