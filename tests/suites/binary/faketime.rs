//! Tests that set a server's clock with libfaketime.

use adsum_tests::daemon::Daemon;
use adsum_tests::process::User;

use super::ADMIN;
use super::doctor::assert_fails_at;

#[test]
fn the_doctor_names_a_faked_clock_with_its_direction() {
    let mut user = User::default();
    user.set("ADSUM_TOKEN", ADMIN);
    let aggregator = Daemon::start(&user, "aggregator --listen 127.0.0.1:0", -3);
    assert_fails_at(&user, &format!("--endpoint {}", aggregator.process.url()), "clock", "ahead of the aggregator's");
}
