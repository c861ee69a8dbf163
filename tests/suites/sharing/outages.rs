//! PostgreSQL is away, or its answers are.

use adsum_tests::eventually;
use adsum_tests::service::url;

use super::{BusyService, confirmed_at, is_ready};
use crate::{assert_mentions, gists};

/// Waits until both aggregators show the reporter's location as silent, and checks that nothing more is acknowledged.
fn assert_only_reads_go_on(busy: &BusyService) {
    let service = &busy.service;
    eventually(|| [0, 1].map(|it| is_ready(service, it)), |ready| *ready == [false; 2]);
    let acknowledged = busy.reporter.seen().acknowledged;
    let proofs = [0, 1].map(|it| confirmed_at(service, it));
    for aggregator in [0, 1] {
        let listed = || gists(&service.list(aggregator, "/v1/deployments"));
        assert_eq!(eventually(listed, |all| all.iter().all(|it| it.ends_with("unknown silent"))).len(), 8);
    }
    for command in ["get-deployments -o json", "locations -o json"] {
        assert_mentions(&service.user.run(command), &["the aggregator cannot write to its store"]);
    }
    let refusal = service.user.fail(&format!("token create --role reader --endpoint {}", url(service.ports[1])));
    assert_mentions(&refusal, &["cannot write to its store", "PostgreSQL"]);
    assert!(!refusal.contains("secret"), "{refusal}");
    assert_eq!((busy.reporter.seen().acknowledged, [0, 1].map(|it| confirmed_at(service, it))), (acknowledged, proofs));
}

fn assert_catches_up(busy: &BusyService) {
    busy.await_agreement(&[0, 1]);
    eventually(|| [0, 1].map(|it| is_ready(&busy.service, it)), |ready| *ready == [true; 2]);
    assert_eq!(busy.watcher.seen().resets.len(), 1);
}

#[test]
fn while_it_is_down_reads_age_honestly_and_nothing_is_acknowledged() {
    let mut busy = BusyService::start();
    busy.service.postgres().command("crash");
    assert_only_reads_go_on(&busy);
    busy.service.postgres().command("start");
    assert_catches_up(&busy);
}

#[test]
fn the_same_holds_while_it_hangs() {
    let busy = BusyService::start();
    busy.service.store_links.iter().for_each(|link| link.freeze(true));
    assert_only_reads_go_on(&busy);
    busy.service.store_links.iter().for_each(|link| link.freeze(false));
    assert_catches_up(&busy);
}

#[test]
fn a_watch_tells_a_store_that_is_away_from_an_aggregator_that_is() {
    let mut busy = BusyService::start();
    let first = url(busy.service.ports[0]);
    let watch = busy.service.user.start(&format!("get-deployments --watch -o json --endpoint {first}"));
    let last = || watch.records().pop().unwrap_or_default()["status"].clone();
    // The snapshot has eight records, so the heartbeat that follows it has come.
    eventually(|| watch.records().len(), |lines| *lines > 8);

    busy.service.postgres().command("crash");
    eventually(last, |it| it["freshness"] == "silent" && it["message"] == "the aggregator cannot write to its store");
    busy.service.aggregators[0].process.kill();
    let status = eventually(last, |it| it["message"] == "the aggregator cannot be reached");
    assert_eq!(status["freshness"], "silent");
    assert!(status["lastKnown"].is_object(), "{status}");
}

#[test]
fn a_commit_whose_answer_is_lost_is_neither_lost_nor_applied_twice() {
    let busy = BusyService::start();
    for _ in 0..5 {
        busy.service.store_links[0].lose_the_answer_to("COMMIT\0", false);
        eventually(|| busy.service.store_links[0].has_lost_an_answer(), |lost| *lost);
        assert_catches_up(&busy);
    }
}

#[test]
fn one_that_is_cut_off_in_its_turn_does_not_hold_up_the_other_for_good() {
    let busy = BusyService::start();
    let cut_off = &busy.service.store_links[0];
    cut_off.point_at(&[]);
    cut_off.lose_the_answer_to("FOR UPDATE", true);
    eventually(|| cut_off.has_lost_an_answer(), |lost| *lost);
    busy.service.aggregators[1].process.await_output("another aggregator has stopped answering");
    busy.await_agreement(&[1]);
    cut_off.point_at(&[busy.service.postgres.as_ref().unwrap().port]);
    busy.service.aggregators[0].process.await_output("has joined again");
    assert_catches_up(&busy);
}
