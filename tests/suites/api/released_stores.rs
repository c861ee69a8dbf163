//! Stores that the first release wrote, with every kind of thing that it kept. The files are never written again.

use adsum_aggregator::{AlertRules, AlertSettings, ReceiverFormat, ReceiverUrl, Receivers, SigningKeys};
use adsum_aggregator::{check_backup, copy_store, restore};
use adsum_model::Digest;
use adsum_model::api::AlertKind;
use adsum_tests::receiver::{Receiver, gist};
use serde_json::{Value, json};

use super::{Server, Setup, Store, until};
use crate::contracts::repository_file;

const SQLITE: &str = "tests/contracts/store-6-every-kind.sql";

/// A secret or an id from the comments at the top of a dump.
fn noted(dump: &str, name: &str) -> String {
    let text = std::fs::read_to_string(repository_file(dump)).unwrap();
    text.lines().find_map(|line| line.strip_prefix(&format!("-- {name}: "))).unwrap().to_owned()
}

impl Server {
    /// One field of each item of a list.
    async fn column(&self, path: &str, field: &str) -> Value {
        self.get(path).await["items"].as_array().unwrap().iter().map(|it| it[field].clone()).collect()
    }
}

pub(super) async fn check_that_it_opens_whole(dump: &str, store: Store) {
    check(dump, store, None).await;
}

async fn check(dump: &str, store: Store, restore_into: Option<Store>) {
    // The delivery waits for a receiver on another port, so it is handed to this one.
    let pager = Receiver::start();
    let url = format!("{}/", pager.url);
    let [theirs, ours] = [noted(dump, "receiver"), Digest::of(format!("webhook {url}").as_bytes()).to_string()];
    let hand_over = |column: &str| format!("{column} = replace({column}, '{theirs}', '{ours}')");
    store.run(&match store.is_shared() {
        true => format!("UPDATE adsum_documents SET {}, {}", hand_over("key"), hand_over("document")),
        false => {
            let [receiver, delivery, alert] = ["receiver", "delivery", "alert"].map(hand_over);
            format!("UPDATE deliveries SET {receiver}, {delivery}; UPDATE alerts SET {alert}")
        }
    });
    let is_restored = restore_into.is_some();
    if let Some(other) = &restore_into {
        let copy = store.folder().join("copy.db");
        copy_store(store.folder(), &copy).unwrap();
        let backup = check_backup(&copy).await.unwrap();
        assert_eq!((backup.locations, backup.records, backup.damaged_pages), (2, 3, 0));
        restore(&copy, other.storage(), false).await.unwrap();
    }
    let alerts = move || {
        let urls = vec![ReceiverUrl::new(ReceiverFormat::Webhook, &url).unwrap()];
        let keys = SigningKeys::parse("whsec_vMdlVSauoURqCiDLIwJzSkQe8GAH2vVa", "the test").unwrap();
        let rules = AlertRules::raising([AlertKind::Down]);
        AlertSettings { rules, receivers: Receivers::new(urls, keys, None).unwrap() }
    };
    let server = Setup { alerts: Box::new(alerts), ..Setup::on(restore_into.unwrap_or(store)) }.start().await;
    server.pass(std::time::Duration::from_secs(10));
    until("the waiting delivery is made", async || !pager.taken().is_empty()).await;
    assert_eq!(gist(&pager.taken()[0]), "firing down oslo");
    until("its queue is empty", async || server.get("/v1/alerts").await["receivers"][0]["waiting"] == 0).await;

    // What was migrated, and what was then deleted, must also stay so.
    let server = server.restart(0).await;
    assert_eq!(server.get("/v1/alerts").await["receivers"][0]["waiting"], 0);
    assert_eq!(server.column("/v1/alerts", "id").await, json!([pager.taken()[0]["id"]]));
    assert_eq!(server.column("/v1/silences", "comment").await, json!(["moving racks"]));
    assert_eq!(server.column("/v1/locations", "name").await, json!(["oslo", "rome"]));
    assert_eq!(server.listed("").await, ["cart@oslo down live", "garbled@oslo unknown live", "web@oslo ready live"]);
    assert_eq!(server.matrix("env=prod&workload=shop/db").await, ["db: oslo missing"]);
    assert_eq!(server.history("workload=shop/gone").await, ["oslo seen v1", "oslo deleted v1"]);
    let audit = ["granted 7", "refused forbidden", "granted", "granted aggregator_stopped"];
    assert_eq!(server.audit("").await, audit.map(|it| format!("oslo web {it}")));
    assert_eq!(server.get("/v1/audit").await["items"][0].get("endedAt"), None, "no end is made up");
    assert_eq!(server.column("/v1/tokens", "name").await, json!(["ADSUM_TOKEN", "", "on call", "wall", "leaked", ""]));
    assert!(server.column("/v1/tokens", "revokedAt").await[4].is_string());
    // A browser may have signed out since a backup was taken.
    assert_eq!(server.read_with(&noted(dump, "cookie")).await == "200", !is_restored);
    assert_eq!(server.sign_in(json!({"code": noted(dump, "link")})).await.body["name"] == "wall", !is_restored);
    assert_eq!(pager.taken().len(), 1);
}

#[tokio::test]
async fn a_sqlite_store_opens_whole() {
    check_that_it_opens_whole(SQLITE, Store::from_dump(SQLITE)).await;
}

#[tokio::test]
async fn a_copy_of_a_sqlite_store_is_restored_whole_into_either_store() {
    check(SQLITE, Store::from_dump(SQLITE), Some(Store::under_test())).await;
}
