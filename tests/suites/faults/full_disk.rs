//! The store's disk really fills up: it is a small file system, mounted where only its server sees it.

use std::fs::File;
use std::io::{ErrorKind, Read};

use adsum_tests::checkers::{reporter, watcher};
use adsum_tests::postgres::{Postgres, is_under_test};
use adsum_tests::process::User;
use adsum_tests::service::ADMIN;
use adsum_tests::{endpoint, eventually};

use crate::assert_mentions;

#[test]
fn reads_go_on_and_all_catches_up_once_there_is_room() {
    let mut user = User::default();
    let postgres = is_under_test().then(|| Postgres::with_small_disk("48m"));
    user.set("ADSUM_TOKEN", ADMIN);
    let store = match &postgres {
        Some((server, _)) => format!("--database-url {}", server.url(&server.create_database())),
        None => "--data-dir small".to_owned(),
    };
    let serve = format!("mount -t tmpfs -o size=16m tmpfs small && exec adsum aggregator --listen 127.0.0.1:0 {store}");
    let aggregator = user.shell(&format!("mkdir small && exec unshare --mount sh -c '{serve}'"));
    let url = aggregator.url();
    let own_disk = format!("/proc/{}/cwd/small", aggregator.id());
    let filler = postgres.as_ref().map_or(own_disk.into(), |(_, disk)| disk.clone()).join("filler");
    user.set("ADSUM_ENDPOINT", &url);
    let reporter =
        reporter::start(endpoint(&url, user.run("token create --role collector --location numbered").trim()));
    let watcher = watcher::start(endpoint(&url, ADMIN), reporter::LOCATION, |_, _| {});
    eventually(|| reporter.seen().acknowledged, |counts| *counts > 10);

    let filled = std::io::copy(&mut std::io::repeat(1).take(64 << 20), &mut File::create(&filler).unwrap());
    assert_eq!(filled.unwrap_err().kind(), ErrorKind::StorageFull);
    assert_mentions(&aggregator.await_output("cannot write to its store"), &["disk space"]);
    assert_eq!(user.items("get-deployments").len(), 8);
    if postgres.is_none() {
        let refused = || {
            let metrics = crate::answer(crate::http().get(format!("{url}/metrics")).bearer_auth(ADMIN)).unwrap();
            crate::sample(&metrics, "adsum_commit_failures_total").unwrap()
        };
        eventually(refused, |commits| *commits >= 5.0);
        assert!(
            !aggregator.stderr().contains("takes writes again") && crate::fetch(&format!("{url}/readyz")).is_none()
        );
    }

    std::fs::remove_file(filler).unwrap();
    let wanted = reporter.seen().acknowledged + 10;
    reporter.seen().wanted = wanted;
    eventually(|| (reporter.seen().acknowledged, watcher.seen().last_report), |it| *it == (wanted, Some(wanted)));
    eventually(|| watcher.seen().differences(&user.items("get-deployments")), Vec::is_empty);
    eventually(|| crate::fetch(&format!("{url}/readyz")), Option::is_some);
    assert_eq!(aggregator.stderr().matches("takes writes again").count(), 1);
}
