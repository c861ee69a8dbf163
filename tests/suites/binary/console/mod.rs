//! The console of the built binary, in real Chromium.

mod away;
mod sso;

use adsum_tests::browser::Browser;
use adsum_tests::eventually;
use adsum_tests::process::User;

use super::{ADMIN, AggregatorProcess};

#[test]
fn the_link_that_up_prints_signs_in_once_and_the_demo_is_labelled() {
    let browser = Browser::start();
    let user = User::default();
    let up = user.start("up --demo --listen 127.0.0.1:0 --log-level debug");
    let link = up.await_output("Open the console at ");
    browser.visit(&link);
    browser.await_text(".banner", "Sample data This fleet is a recording");
    browser.await_text("[role=rowheader]", "shop/checkout");
    assert_eq!(browser.evaluate("location.href"), format!("{}/", up.url()));
    assert_eq!(browser.seen("sockets").len(), 1);
    let code = link.split_once("#sign-in=").unwrap().1;
    assert!(!up.stderr().contains(code));

    browser.click("[aria-label='Sign out']");
    browser.await_text("h1", "Sign in");
    browser.visit(&link);
    browser.await_text("[role=alert]", "The link has been used");
    browser.visit(user.run("console").trim());
    browser.await_text("[role=rowheader]", "shop/checkout");
}

#[test]
fn the_demo_shows_its_story_on_the_first_page_and_leads_to_the_release_and_the_crash() {
    let browser = Browser::start();
    let user = User::default();
    let up = user.start("up --demo --listen 127.0.0.1:0");
    browser.visit(&up.await_output("Open the console at "));
    browser.await_text(".cause", "shop/checkout 4 locations");
    browser.await_text(".cause", "5 unknown store-114");
    browser.await_text("main", "env BANK_URL changed");
    browser.await_text(".firing", "alerts firing");
    browser.audit("demo");

    browser.click(".cause >> text=checkout");
    browser.await_text("main", "have: arm64 nodes");
    browser.await_text(".causes", "It still serves there.");
    browser.audit("demo-workload");
    browser.click(".detail button:has-text('Logs')");
    browser.await_text(".drawer", "it is built for x86-64, and this machine is aarch64");

    browser.click("nav >> text=Fleet");
    browser.fill("[type=search]", "870efcb");
    browser.click("text=Search the releases");
    browser.click(".release-row:has-text('flux-system/shop')");
    browser
        .await_text(".stage-row", "us-1 prod Failed Fetched done Applied done Rolled out stopped Serving not reached");
    browser.await_text(".member", "Failed shop/checkout 2.4.0 0/6 container app exited with code 1");
    browser
        .await_text(".stage-row", "eu-1 prod Serving Fetched done Applied done Rolled out done Serving done 870efcb");
    browser.await_text(".stage-row", "store-114 stores Unknown");
}

#[test]
fn it_greys_out_while_the_aggregator_is_dead_or_frozen_and_resumes_without_a_reload() {
    let browser = Browser::start();
    let mut server = AggregatorProcess::start("");
    server.user.run("token create --role collector --location eu-1");
    browser.sign_in(&format!("https://127.0.0.1:{}", server.port), ADMIN);
    browser.await_text(".cause", "eu-1");
    browser.evaluate("window.loadedOnce = true");
    let is_grey = || {
        let colour = |state| format!("getComputedStyle(document.querySelector('main')).getPropertyValue('--{state}')");
        browser.evaluate(&format!("{} === {}", colour("green"), colour("grey"))) == true
    };
    assert!(!is_grey());

    server.process.kill();
    browser.await_text(".banner", "The connection to the aggregator is lost. What you see is");
    assert!(is_grey());
    eventually(|| browser.evaluate("document.title"), |title| title == "Not live · Fleet · adsum");
    server.crash_and_restart();
    server.user.run("token create --role collector --location us-1");
    browser.await_text(".cause", "eu-1, us-1");
    assert!(!is_grey());

    // No packet tells of this.
    server.process.signal("STOP");
    browser.await_text(".connection-status", "Not live");
    server.process.signal("CONT");
    browser.await_texts(".connection-status, .banner", &["Live"]);
    assert_eq!(browser.evaluate("window.loadedOnce"), true);
}
