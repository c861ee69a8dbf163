//! Tests that need PostgreSQL, whichever store is under test.

use serde_json::Value;

use super::released_stores::check_that_it_opens_whole;
use super::{Server, Store};
use crate::contracts::repository_file;

#[tokio::test]
async fn a_postgres_store_of_format_1_keeps_all_that_it_held() {
    let server = Server::from_dump("tests/contracts/store-postgres-1.sql").await;
    let expected = std::fs::read(repository_file("tests/contracts/record.json")).unwrap();
    assert_eq!(server.web_in_oslo().await, serde_json::from_slice::<Value>(&expected).unwrap());
    assert_eq!(server.listed("env=prod").await, ["web@bern unknown silent"]);
    for (path, count, field, first) in [
        ("alerts", 1, "id", "b66e3632e9f10b00"),
        ("silences", 1, "id", "ef4a58a58e2e"),
        ("audit", 1, "id", "20d7161edd7d00b2"),
        ("history", 3, "location", "oslo"),
        ("tokens", 3, "role", "admin"),
    ] {
        let items = server.get(&format!("/v1/{path}")).await["items"].take();
        assert_eq!((items.as_array().unwrap().len(), &items[0][field]), (count, &first.into()), "{path}");
    }
    let cookie = "adsum_console=92a3c04955686e9216262fbb7be1d8fbad92c6853a667859b0241e450301f160";
    assert_eq!(server.read_with(cookie).await, "200");
}

#[tokio::test]
async fn a_postgres_store_with_every_kind_of_thing_opens_whole() {
    let dump = "tests/contracts/store-postgres-1-every-kind.sql";
    check_that_it_opens_whole(dump, Store::from_dump(dump)).await;
}

/// `pg_restore --clean` drops only what its dump has.
#[tokio::test]
async fn a_postgres_store_that_was_taken_back_to_format_1_is_migrated_again() {
    let dump = "tests/contracts/store-postgres-1-every-kind.sql";
    let store = Store::from_dump(dump);
    store.run(
        "SET ROLE adsum; CREATE TABLE adsum_record_log AS SELECT 1::bigint AS id, 1 AS items, 'old'::bytea AS page",
    );
    check_that_it_opens_whole(dump, store).await;
}
