//! What the store gives back after a restart.

use adsum_aggregator::{check_backup, copy_store};
use adsum_model::link::Report;
use adsum_tests::scripted::{key, report};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use super::{ADMIN, Server, Setup, Store};

impl Server {
    async fn records(&self) -> Value {
        self.get("/v1/deployments").await["items"].take()
    }

    /// Enough updates from another location that the pages which are there now are cleared.
    async fn go_round_the_log(&self) {
        let mut rome = self.location("rome", &["shop/busy"]).await;
        for version in 0..300 {
            rome.report(vec![report("shop/busy", &format!("v{version}"), 3)]).await;
        }
    }
}

#[tokio::test]
async fn a_restart_keeps_what_only_the_memo_knows() {
    let server = Server::new().await;
    let mut collector = server.location("oslo", &["shop/was-up"]).await;
    collector.report(vec![report("shop/never-up", "v1", 0), report("shop/was-up", "v1", 0)]).await;
    assert_eq!(server.listed("").await, ["never-up@oslo deploying live", "was-up@oslo down live"]);
    let before = server.records().await;
    assert_eq!(server.restart(5).await.records().await, before);
}

/// The clock stands still, so a record often returns to a report and a time that it has had before.
#[tokio::test]
async fn any_run_of_changes_comes_back_as_it_was_and_leaves_a_store_no_larger_than_it_need_be() {
    let mut server = Server::new().await;
    let mut random = StdRng::seed_from_u64(1);
    drop(server.location("quiet", &["shop/first", "shop/second"]).await);
    for round in 0..4 {
        let mut oslo = server.location("oslo", &[]).await;
        for _ in 0..60 {
            let change = |_| {
                let name = format!("shop/web-{}", random.random_range(0..40));
                match random.random_range(0..10) {
                    0 => Report::deleted(key(&name)),
                    1 => Report::new(key(&name), Err("it cannot be read".into())),
                    _ => report(&name, ["v1", "v2"][random.random_range(0..2)], random.random_range(0..=3)),
                }
            };
            oslo.report((0..12).map(change).collect()).await;
        }
        if round == 1 {
            assert_eq!(server.request(ADMIN, "POST", "/v1/locations/oslo/retire", None).await.0, 200);
            oslo = server.location("oslo", &["shop/anew"]).await;
            assert_eq!(server.listed("location=oslo").await, ["anew@oslo ready live"]);
        }
        let before = server.records().await;
        server = server.restart(0).await;
        drop(oslo);
        assert_eq!(server.records().await, before);
    }
    assert_eq!(server.listed("location=quiet").await.len(), 2);
    assert!(server.store.stored_records() < 500, "{}", server.store.stored_records());
}

#[tokio::test]
async fn a_damaged_record_stays_unknown_until_its_collector_has_sent_it_again() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/web"]).await;
    oslo.report(vec![report("shop/web", "v1", 0)]).await;
    server.store.damage_the_latest_record();
    let server = server.restart(1).await;
    server.go_round_the_log().await;
    let server = server.restart(1).await;
    let mut oslo = server.location("oslo", &[]).await;
    assert_eq!(server.listed("location=oslo").await, ["web@oslo unknown live"]);
    oslo.report(vec![report("shop/web", "v1", 3)]).await;
    assert_eq!(server.listed("location=oslo").await, ["web@oslo ready live"]);
}

#[tokio::test]
async fn a_location_that_may_have_lost_records_with_a_page_is_not_seen() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/web"]).await;
    server.store.damage_the_latest_record();
    oslo.report(vec![report("shop/cart", "v1", 3)]).await;
    let server = server.restart(1).await.restart(1).await;
    assert_eq!(server.listed("").await, ["cart@oslo unknown silent"]);
    assert_eq!(server.get("/v1/deployments").await["unseen"][0]["location"], "oslo");
    let _collector = server.location("oslo", &["shop/cart", "shop/web"]).await;
    assert_eq!(server.listed("").await, ["cart@oslo ready live", "web@oslo ready live"]);
}

#[tokio::test]
async fn a_page_that_is_damaged_under_a_running_aggregator_is_told_by_a_backup_and_written_again() {
    let server = Setup::on(Store::embedded()).start().await;
    let _oslo = server.location("oslo", &["shop/web"]).await;
    server.store.damage_the_latest_record();
    let folder = server.store.folder();
    let damaged_pages = async |name| {
        copy_store(folder, &folder.join(name)).unwrap();
        check_backup(&folder.join(name)).await.unwrap().damaged_pages
    };
    assert_eq!(damaged_pages("before.db").await, 1);
    server.go_round_the_log().await;
    assert_eq!(damaged_pages("after.db").await, 0);
    assert_eq!(server.restart(1).await.listed("").await, ["busy@rome ready live", "web@oslo ready live"]);
}

#[tokio::test]
async fn a_log_that_is_damaged_under_a_running_aggregator_is_written_again_from_memory() {
    let server = Server::new().await;
    let _oslo = server.location("oslo", &["shop/web"]).await;
    server.store.damage_the_latest_record();
    server.go_round_the_log().await;
    assert_eq!(server.restart(1).await.listed("").await, ["busy@rome ready live", "web@oslo ready live"]);
}

#[tokio::test]
async fn a_store_of_format_6_keeps_its_records_and_their_history() {
    let server = Server::from_dump("tests/contracts/store-6.sql").await;
    let expected = ["garbled@oslo unknown live", "was-up@oslo down live", "web@oslo ready live"];
    assert_eq!(server.listed("").await, expected);
    assert_eq!(server.history("workload=shop/web").await, ["oslo seen v1", "oslo started v2", "oslo ready v2 0"]);
}
