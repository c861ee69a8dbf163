//! pg_dump, and a restore.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use adsum_tests::checkers::watcher;
use adsum_tests::eventually;
use adsum_tests::live_collector::LiveCollector;
use adsum_tests::scripted::report;
use adsum_tests::service::{ADMIN, Service};

use crate::{assert_mentions, gists};

/// Runs one of PostgreSQL's programs as the manual says to.
fn run(service: &Service, program: &str, arguments: &str) {
    let postgres = service.postgres.as_ref().unwrap();
    let mut command = postgres.program(program);
    command.args(arguments.split(' ')).args(["--dbname", &postgres.url(&service.database)]);
    let output = command.current_dir(service.user.home()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// What was there at the dump comes back, what came later is gone, and collectors bring the records up to date.
fn assert_restored_by(restore: fn(&mut Service)) {
    let mut service = Service::on_postgres("--silent-after 8s");
    let ready = Arc::new(AtomicU32::new(3));
    let now_ready = ready.clone();
    let web = move || vec![report("shop/web", "v1", now_ready.load(Ordering::SeqCst))];
    let for_oslo = service.balanced(&service.enrol("oslo"));
    let oslo = LiveCollector::start(for_oslo.clone(), "oslo", web.clone());
    let rome =
        LiveCollector::start(service.balanced(&service.enrol("rome")), "rome", || vec![report("shop/cart", "v1", 3)]);
    let listed = |service: &Service| gists(&service.user.items("get-deployments"));
    eventually(|| listed(&service), |seen| *seen == ["cart@rome ready live", "web@oslo ready live"]);
    drop(rome);
    service.user.run("location label rome env=prod");
    let kept =
        |service: &Service| (service.user.run("token list -o name"), service.user.items("history shop/cart").pop());
    let before = kept(&service);
    let watcher = watcher::start(service.balanced(ADMIN), "oslo,rome", |_, _| {});

    run(&service, "pg_dump", "--format custom --file adsum.dump");
    service.user.write("later", &service.user.run("token create --role reader"));
    service.user.run("location retire rome");
    // The dump names a link that is gone, of a process that is gone.
    drop(oslo);
    let _oslo = LiveCollector::start(for_oslo, "oslo", web);
    eventually(
        || super::metric(&service, 0, r#"adsum_location_connections_total{location="oslo"}"#),
        |links| *links >= 2.0,
    );
    eventually(|| watcher.seen().records.len(), |records| *records == 1);
    ready.store(0, Ordering::SeqCst);
    restore(&mut service);

    eventually(|| listed(&service), |seen| *seen == ["cart@rome unknown silent", "web@oslo down live"]);
    assert_eq!(kept(&service), before);
    assert_mentions(&service.user.fail("locations --token-file later"), &["does not know the token"]);
    assert_eq!(service.user.items("locations -l env=prod")[0]["name"], "rome");
    for aggregator in [0, 1] {
        let look = || (service.list(aggregator, "/v1/deployments"), watcher.seen());
        eventually(|| Some(look()).map(|(listed, watched)| watched.differences(&listed)).unwrap(), Vec::is_empty);
    }
    assert!(watcher.seen().resets.len() > 1);
}

#[test]
fn a_dump_is_restored_into_an_empty_database() {
    assert_restored_by(|service| {
        service.aggregators.iter_mut().for_each(|it| it.kill());
        let database = service.database.clone();
        service.postgres().sql("postgres", &format!("DROP DATABASE {database} WITH (FORCE)"));
        service.postgres().sql("postgres", &format!("CREATE DATABASE {database} OWNER adsum"));
        run(service, "pg_restore", "--single-transaction adsum.dump");
        (0..2).for_each(|it| service.restart(it));
        service.await_aggregators();
    });
}

/// As when a standby that was behind is promoted.
#[test]
fn running_aggregators_notice_that_the_database_has_gone_back() {
    assert_restored_by(|service| {
        let port = service.postgres().port;
        service.store_links.iter().for_each(|link| link.point_at(&[]));
        service.store_links.iter().for_each(|link| link.cut());
        run(service, "pg_restore", "--clean --single-transaction adsum.dump");
        service.store_links.iter().for_each(|link| link.point_at(&[port]));
        service.aggregators.iter().for_each(|it| drop(it.process.await_output("loading it again")));
    });
}
