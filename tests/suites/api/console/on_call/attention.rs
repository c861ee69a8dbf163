//! The fleet view's list of what needs attention, and of what has lately changed.

use adsum_model::Reason;
use adsum_model::link::Report;
use adsum_tests::browser::Browser;
use adsum_tests::scripted::{altered, failing, key, report};

use super::super::super::{ADMIN, Server};
use super::super::releases::{self, OLD, await_query, kustomization, member};
use super::{V1, V2, fail, location, pass};

#[tokio::test(flavor = "multi_thread")]
async fn a_release_that_is_held_up_ends_the_all_clear_and_outages_come_before_the_unseen_and_the_rest() {
    let browser = Browser::start();
    let server = Server::new().await;
    let mut eu = releases::location(&server, "eu-1", vec![member("shop/web", "v1", 3)]).await;
    let mut us = server.location("us-1", &["shop/web", "shop/api"]).await;
    browser.sign_in(&server.url, ADMIN);
    browser.await_texts(".all-clear", &["Nothing needs attention. This covers 3 records from 2 locations: 3 ready."]);
    browser.audit("all-clear");

    let locked_out = kustomization("shop", OLD, |_, source| source.fault = Some("authentication required".into()));
    eu.report(vec![locked_out]).await;
    browser.await_text(".cause", "Release held up not picked up flux-system/shop eu-1");
    browser.await_texts(".attention > header", &["Needs attention 1"]);
    assert_eq!(browser.texts(".all-clear").len(), 0);

    server.enrol("dark").await;
    let denied = |name| failing(name, "v2", Reason::IMAGE_PULL_DENIED, "the registry refused the pull");
    us.report(["pay/a", "pay/b", "pay/c"].map(denied).into()).await;
    us.report(vec![altered("shop/api", "v1", 2, |it| fail(it, Reason::OUT_OF_MEMORY))]).await;
    browser.await_texts(
        ".cause h3 .clip",
        &["Image pull denied", "1 location not seen", "Failures share a registry", "Out of memory", "Release held up"],
    );
    browser.await_texts(".attention > header", &["Needs attention 5"]);
    browser.audit("attention");

    browser.click(".cause >> text=3 workloads cannot pull from registry.example");
    await_query(&browser, "?workload=pay/deployment:a&at=us-1");
    browser.evaluate("history.back()");
    browser.click(".cause >> text=authentication required");
    await_query(&browser, "?view=release&at=eu-1&release=flux-system/shop");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_changes_of_the_last_hour_are_listed_and_outlast_frames_that_lack_them() {
    let browser = Browser::start();
    let server = Server::new().await;
    let mut collector = location(&server, "eu-1", vec![V1.ready(None), report("shop/old", "v1", 3)]).await;
    pass(&server, &mut collector, 61).await;
    browser.sign_in(&server.url, ADMIN);
    browser.await_texts(".recent-changes", &["Changed in the last hour No change was reported."]);

    collector.report(vec![V2.ready(Some(V1))]).await;
    pass(&server, &mut collector, 5).await;
    collector.report(vec![Report::deleted(key("shop/old"))]).await;
    browser.await_text(".recent-changes .item:first-of-type", "shop/old eu-1");
    browser.await_text(".recent-changes .item", "shop/web eu-1 5m ago v1 → v2: image web:v1 → web:v2");

    pass(&server, &mut collector, 1).await;
    browser.await_text(".recent-changes .item", "shop/web eu-1 6m ago");
    browser.click(".recent-changes >> text=v1 → v2");
    browser.await_text(".change-group", "v1 → v2 in eu-1");
}
