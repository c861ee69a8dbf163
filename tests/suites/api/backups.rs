//! A backup over the API, and its way from one store into another.

use std::path::PathBuf;

use adsum_aggregator::{check_backup, restore};
use serde_json::{Value, json};

use super::{ADMIN, Server, Setup, Store};
use crate::assert_mentions;

impl Server {
    async fn backup(&self) -> PathBuf {
        let response = crate::http().get(format!("{}/v1/backup", self.url)).bearer_auth(ADMIN).send().await.unwrap();
        let file = self.store.folder().join("fleet.backup");
        std::fs::write(&file, response.error_for_status().unwrap().bytes().await.unwrap()).unwrap();
        file
    }

    /// All that it answers from its store.
    async fn everything(&self) -> Vec<Value> {
        let mut all = Vec::new();
        for list in ["deployments", "locations", "environments", "tokens", "silences", "history", "audit"] {
            let items = self.get(&format!("/v1/{list}")).await["items"].take();
            assert_ne!(items, json!([]), "{list}");
            all.push(items);
        }
        all
    }

    async fn stop(self) -> Setup {
        self.aggregator.stop().await;
        if let Some((other, _)) = &self.other {
            other.stop().await;
        }
        self.setup
    }
}

async fn stocked(store: Store) -> Server {
    let server = Setup::on(store).start().await;
    let mut oslo = server.session_collector("oslo").await;
    oslo.link.report(vec![adsum_tests::scripted::report("shop/web", "v2", 1)]).await;
    drop(server.location("rome", &["shop/web", "bank/vault"]).await);
    server.label("oslo", json!({"env": "prod"})).await;
    server.environment("prod", json!("env=prod")).await;
    server.ask(ADMIN, "oslo", "shop/none").await.told().await;
    let silence = json!({"workload": "shop/web", "forSeconds": 3600});
    assert_eq!(server.request(ADMIN, "POST", "/v1/silences", Some(silence)).await.0, 201);
    server.token(json!({"role": "logs", "ttlSeconds": 3600})).await;
    server.restart(0).await
}

#[tokio::test]
async fn a_restore_replaces_a_store_only_when_told_to_and_revives_no_token() {
    let server = stocked(Store::under_test()).await;
    let (leaked, id) = server.token(json!({"role": "admin"})).await;
    let (kept, _) = server.token(json!({"role": "reader"})).await;
    let cookie = server.cookie(&kept).await;
    let file = server.backup().await;
    server.revoke(&id).await;
    server.label("oslo", json!({"env": "dev"})).await;
    assert_mentions(&restore(&file, server.store.storage(), true).await.unwrap_err(), &["stop"]);

    let setup = server.stop().await;
    assert_mentions(&restore(&file, setup.store.storage(), false).await.unwrap_err(), &["--replace"]);
    assert_eq!(restore(&file, setup.store.storage(), true).await.unwrap().revoked_tokens, Some(Ok(1)));
    let server = setup.start().await;
    assert_eq!(server.get_as(&kept, "/v1/locations/oslo").await["labels"], json!({"env": "prod"}));
    assert_eq!(server.request(&leaked, "GET", "/v1/status", None).await.1["code"], "token_revoked");
    assert!(server.read_with(&cookie).await.starts_with("401"));
}

#[tokio::test]
async fn a_backup_that_is_cut_or_changed_anywhere_is_refused_and_changes_nothing() {
    let server = stocked(Store::under_test()).await;
    let before = server.everything().await;
    let file = server.backup().await;
    let whole = std::fs::read(&file).unwrap();
    assert_eq!(check_backup(&file).await.unwrap().records, 3);
    for at in (0..whole.len()).step_by(97).chain([whole.len() - 1]) {
        let mut changed = whole.clone();
        changed[at] ^= 0x55;
        for damaged in [&whole[..at], &changed] {
            std::fs::write(&file, damaged).unwrap();
            assert!(check_backup(&file).await.is_err(), "{} bytes, at {at}", damaged.len());
        }
    }
    let setup = server.stop().await;
    std::fs::write(&file, &whole[..whole.len() - 9]).unwrap();
    restore(&file, setup.store.storage(), true).await.unwrap_err();
    assert_eq!(setup.start().await.everything().await, before);
}

mod postgres {
    use super::*;

    /// Another thread closes the failed restore's connection, while this one waits for `psql`.
    #[tokio::test(flavor = "multi_thread")]
    async fn a_restore_that_is_refused_or_fails_does_not_migrate_the_store() {
        let server = stocked(Store::embedded()).await;
        let before = server.everything().await;
        let file = server.backup().await;
        let whole = std::fs::read(&file).unwrap();
        let store = Store::from_dump("tests/contracts/store-postgres-1.sql");
        assert_mentions(&restore(&file, store.storage(), false).await.unwrap_err(), &["--replace"]);
        std::fs::write(&file, &whole[..whole.len() - 9]).unwrap();
        assert_mentions(&restore(&file, store.storage(), true).await.unwrap_err(), &["cut short"]);
        store.run("DO $$ BEGIN ASSERT (SELECT format FROM adsum_store) = 1; END $$");

        std::fs::write(&file, whole).unwrap();
        restore(&file, store.storage(), true).await.unwrap();
        assert_eq!(Setup { store, ..server.stop().await }.start().await.everything().await, before);
    }

    #[tokio::test]
    async fn a_fleet_moves_from_sqlite_to_postgres_and_back_whole() {
        let mut server = stocked(Store::embedded()).await;
        let before = server.everything().await;
        let signing_key = "whsec_vMdlVSauoURqCiDLIwJzSkQe8GAH2vVa\n";
        std::fs::write(server.store.folder().join("webhook.key"), signing_key).unwrap();
        for store in [Store::shared(), Store::embedded()] {
            restore(&server.backup().await, store.storage(), false).await.unwrap();
            server = Setup { store, ..server.stop().await }.start().await;
            assert_eq!(server.everything().await, before);
        }
        assert_eq!(std::fs::read_to_string(server.store.folder().join("webhook.key")).unwrap(), signing_key);
        drop(server.location("oslo", &["shop/new"]).await);
        assert_eq!(server.history("workload=shop/new").await.len(), 1);
    }
}
