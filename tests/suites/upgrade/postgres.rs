//! A database that the first release has written, or is still using.

use adsum_tests::eventually;
use adsum_tests::postgres::Database;
use adsum_tests::process::User;

use super::{Aggregator, Build, check_that_the_store_opens_whole};
use crate::fetch;

#[test]
#[ignore = "needs the released binary; run tests/upgrade"]
fn a_released_postgres_store_opens_whole() {
    check_that_the_store_opens_whole(&format!("--database-url {}", Database::default().url()));
}

/// If the format is the same, both aggregators serve. If the new one migrates it, the old one stops being ready.
#[test]
#[ignore = "needs the released binary; run tests/upgrade"]
fn aggregators_on_one_postgres_can_be_replaced_one_at_a_time() {
    let user = User::default();
    let database = Database::default();
    let flags = format!("--database-url {} --silent-after 20s", database.url());
    let format = || database.sql("SELECT format FROM adsum_store");
    let old = Aggregator::start(Build::Released, &user, &flags);
    let [oslo, rome] = ["oslo", "rome"].map(|location| old.collector_token(location));
    let on_old = old.scripted("oslo", &oslo, "v1");
    old.await_records(&["web@oslo ready live"]);
    let released_format = format();

    let new = Aggregator::start(Build::Current, &user, &flags);
    let _on_new = new.scripted("rome", &rome, "v1");
    let gate = "shop/web --location oslo,rome --version v1 --hold 1s --timeout 2m";
    if format() == released_format {
        // Each has one of the links, and forwards the gate's question to the other.
        old.run(Build::Released, "wait", gate);
        new.run(Build::Current, "wait", gate);
    } else {
        eventually(|| fetch(&format!("{}/readyz", old.url)), Option::is_none);
        assert!(fetch(&format!("{}/healthz", old.url)).is_some());
        assert_eq!(old.client(Build::Released, "token create", "--role reader").wait(), Some(1));
    }

    drop(on_old);
    old.stop();
    let _moved = new.scripted("oslo", &oslo, "v1");
    new.run(Build::Current, "wait", gate);
    assert!(fetch(&format!("{}/readyz", new.url)).is_some());
}
