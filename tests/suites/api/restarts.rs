//! What the store gives back after a restart.

use adsum_model::link::Report;
use adsum_tests::scripted::{key, report};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use super::{ADMIN, Server};

impl Server {
    async fn records(&self) -> Value {
        self.get("/v1/deployments").await["items"].take()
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
    let (mut server, mut random) = (Server::new().await, StdRng::seed_from_u64(1));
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
            assert_eq!(server.request(ADMIN, "DELETE", "/v1/locations/oslo", None).await.0, 200);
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
async fn a_damaged_record_is_shown_as_unknown_and_asked_for_again() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/web"]).await;
    oslo.report(vec![report("shop/web", "v1", 0)]).await;
    server.store.damage_the_latest_record();
    oslo.report(vec![report("shop/cart", "v1", 3)]).await;
    let server = server.restart(1).await;
    assert_eq!(server.listed("").await, ["cart@oslo ready live", "web@oslo unknown live"]);
    let _collector = server.location("oslo", &["shop/web"]).await;
    assert_eq!(server.listed("").await, ["cart@oslo ready live", "web@oslo ready live"]);
}

#[tokio::test]
async fn a_store_of_format_6_keeps_its_records_and_their_history() {
    let server = Server::from_dump("tests/contracts/store-6.sql").await;
    let expected = ["garbled@oslo unknown live", "was-up@oslo down live", "web@oslo ready live"];
    assert_eq!(server.listed("").await, expected);
    assert_eq!(server.history("workload=shop/web").await, ["oslo seen v1", "oslo started v2", "oslo ready v2 0"]);
}
