//! Tests that set a server's clock with libfaketime.

use std::time::SystemTime;

use adsum_model::Timestamp;
use adsum_tests::daemon::Daemon;
use adsum_tests::eventually;
use adsum_tests::process::User;
use serde_json::Value;

use super::ADMIN;
use super::doctor::assert_fails_at;

#[test]
fn the_doctor_names_a_faked_clock_with_its_direction() {
    let mut user = User::default();
    user.set("ADSUM_TOKEN", ADMIN);
    let aggregator = Daemon::start(&user, "aggregator --listen 127.0.0.1:0", -3);
    assert_fails_at(&user, &format!("--endpoint {}", aggregator.process.url()), "clock", "ahead of the aggregator's");
}

#[test]
fn the_demo_plays_as_if_it_happened_today_however_long_ago_it_was_recorded() {
    let user = User::default();
    let up = Daemon::start(&user, "up --demo --listen 127.0.0.1:0", 1_000 * 24);
    up.process.await_output("In another terminal");
    let hours_ahead = |time: &Value| {
        let time: Timestamp = time.as_str().unwrap().parse().unwrap();
        (time.millis() - Timestamp::from(SystemTime::now()).millis()) / 3_600_000 - 1_000 * 24
    };

    let certificates = eventually(
        || user.items("certificates --location eu-2"),
        |found| Vec::from_iter(found.iter().map(|it| &it["state"])) == ["expiring", "valid"],
    );
    assert!((8 * 24..11 * 24).contains(&hours_ahead(&certificates[0]["notAfter"])), "{certificates:?}");
    let invoices = eventually(|| user.items("get-deployments invoices --location eu-1"), |found| !found.is_empty());
    assert_eq!(invoices[0]["status"]["state"], "ready");
    assert_eq!(hours_ahead(&invoices[0]["status"]["jobExecutions"][0]["startTime"]), -4);
}
