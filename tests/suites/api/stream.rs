//! `/v1/watch`.

use std::time::Duration;

use adsum_model::Kind;
use adsum_model::link::Report;
use adsum_tests::scripted::{key, proof, report, stateful_set};
use serde_json::json;

use super::{ADMIN, Server};

#[tokio::test]
async fn a_snapshot_a_marker_and_then_the_changes_that_match() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/cart", "shop/web"]).await;
    let mut stream = server.watch(ADMIN, &[("workload", "shop/web")]).await;
    stream.expect(&["reset", "web@oslo ready live", "synced"]).await;

    oslo.report(vec![report("shop/cart", "v2", 0), report("shop/web", "v2", 0)]).await;
    oslo.report(vec![report("shop/web", "v2", 0)]).await;
    let _rome = server.location("rome", &["shop/web"]).await;
    oslo.report(vec![Report::deleted(key("shop/web"))]).await;
    stream.expect(&["web@oslo deploying live", "web@rome ready live", "web@oslo removed Deleted"]).await;
}

#[tokio::test]
async fn it_resumes_from_a_cursor_or_says_why_it_cannot() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/web"]).await;
    let mut first = server.watch(ADMIN, &[]).await;
    first.expect(&["reset", "web@oslo ready live", "synced"]).await;
    oslo.report(vec![report("shop/web", "v2", 0)]).await;
    oslo.report(vec![report("shop/web", "v2", 3)]).await;

    let mut resumed = server.watch(ADMIN, &[("cursor", &first.cursor)]).await;
    resumed.expect(&["synced", "web@oslo deploying live", "web@oslo ready live"]).await;
    let server = server.restart(1).await;
    let unknown = "reset the cursor is from before a restart or a restore";
    let outlived =
        if server.store.is_shared() { "reset the changes since the cursor are no longer kept" } else { unknown };
    for (cursor, reason) in [(&*resumed.cursor, outlived), ("nonsense", unknown)] {
        server.watch(ADMIN, &[("cursor", cursor)]).await.expect(&[reason, "web@oslo ready live", "synced"]).await;
    }
}

#[tokio::test]
async fn ageing_reaches_each_record_and_a_client_that_drops_halfway_misses_none() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/cart", "shop/web"]).await;
    let mut stream = server.watch(ADMIN, &[]).await;
    stream.expect(&["reset", "cart@oslo ready live", "web@oslo ready live", "synced"]).await;

    server.pass(Duration::from_secs(60));
    stream.expect(&["cart@oslo unknown silent"]).await;
    let mut stream = server.watch(ADMIN, &[("cursor", &stream.cursor)]).await;
    stream.expect(&["synced", "cart@oslo unknown silent", "web@oslo unknown silent"]).await;
    server.pass(Duration::from_mins(44));
    stream.expect(&["cart@oslo unknown stale", "web@oslo unknown stale"]).await;
    server.pass(Duration::from_hours(24));
    stream.expect(&["cart@oslo removed Expired", "web@oslo removed Expired"]).await;
    oslo.prove().await;
    stream.expect(&["cart@oslo ready live", "web@oslo ready live"]).await;
}

#[tokio::test]
async fn a_resumed_stream_hears_of_an_expiry_though_the_record_changed_after_it() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/web"]).await;
    let mut stream = server.watch(ADMIN, &[]).await;
    stream.expect(&["reset", "web@oslo ready live", "synced"]).await;
    let cursor = stream.cursor.clone();
    server.pass(Duration::from_hours(24));
    stream.expect(&["web@oslo removed Expired"]).await;
    oslo.report(vec![report("shop/web", "v2", 3)]).await;
    server.watch(ADMIN, &[("cursor", &cursor)]).await.expect(&["synced", "web@oslo removed Expired"]).await;
}

#[tokio::test]
async fn a_healthy_kind_hides_no_other_of_its_name() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/db"]).await;
    oslo.report(vec![stateful_set("shop/db", "v1", 3)]).await;
    let mut stream = server.watch(ADMIN, &[("workload", "shop/db")]).await;
    stream.expect(&["reset", "db@oslo ready live", "db@oslo ready live", "synced"]).await;
    oslo.report(vec![stateful_set("shop/db", "v1", 0)]).await;
    stream.expect(&["db@oslo down live"]).await;
    assert_eq!(server.listed("workload=shop/db").await, ["db@oslo ready live", "db@oslo down live"]);
    assert_eq!(server.get("/v1/why?workload=shop/db").await["summary"], "1 location: no ready replicas");
}

#[tokio::test]
async fn a_change_in_a_location_of_many_scopes_reads_as_it_does_in_a_list() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &[]).await;
    let mut stream = server.watch(ADMIN, &[]).await;
    stream.expect(&["reset", "synced"]).await;
    server.pass(Duration::from_secs(5));
    let scopes = (0..200).map(|number| proof(Kind::DEPLOYMENT, Some(&format!("team-{number}"))));
    oslo.heartbeat(5_000, scopes.collect()).await;
    oslo.report(vec![report("team-77/web", "v1", 3)]).await;
    let mut message = stream.message().await;
    while message["type"] != "change" {
        message = stream.message().await;
    }
    assert_eq!(message["record"], server.get("/v1/deployments").await["items"][0]);
}

#[tokio::test]
async fn a_heartbeat_says_what_is_confirmed_and_what_is_not_seen() {
    let server = Server::new().await;
    let _oslo = server.location("oslo", &[]).await;
    server.enrol("rome").await;
    let mut stream = server.watch(ADMIN, &[]).await;
    stream.expect(&["reset", "synced"]).await;
    let heartbeat = stream.message().await;
    assert_eq!(heartbeat["confirmed"], json!({"oslo": super::START}));
    assert_eq!(heartbeat["unseen"], json!([{"location": "rome", "message": "no collector has connected yet"}]));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reader_that_never_reads_holds_up_nobody_and_its_cursor_lapses() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["bank/ledger"]).await;
    let mut stalled = server.watch(ADMIN, &[]).await;
    stalled.expect(&["reset", "ledger@oslo ready live", "synced"]).await;

    // More changes than the feed keeps.
    for round in 0..66 {
        let change = |number| Report::new(key(&format!("shop/web-{number}")), Err(round.to_string().into()));
        oslo.report((0..1_000).map(change).collect()).await;
    }
    let mut again = server.watch(ADMIN, &[("cursor", &stalled.cursor), ("namespace", "bank")]).await;
    again.expect(&["reset the changes since the cursor are no longer kept", "ledger@oslo ready live", "synced"]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stream_that_falls_too_far_behind_says_so_and_starts_again() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &[]).await;
    for round in 0..66 {
        let record = |number| Report::new(key(&format!("shop/web-{round}-{number}")), Err("unread".into()));
        oslo.report((0..1_000).map(record).collect()).await;
    }
    let mut stream = server.watch(ADMIN, &[("namespace", "bank")]).await;
    stream.expect(&["reset", "synced"]).await;

    // What a replaced cluster left is dropped in one commit, which here holds more changes than the feed keeps.
    oslo.sync("rebuilt").await;
    server.pass(Duration::from_hours(24));
    stream.expect(&["reset the client fell too far behind", "synced"]).await;
}

#[tokio::test]
async fn a_stale_record_is_sent_again_when_its_cause_changes() {
    let server = Server::new().await;
    let oslo = server.location("oslo", &["shop/web"]).await;
    let mut stream = server.watch(ADMIN, &[]).await;
    stream.expect(&["reset", "web@oslo ready live", "synced"]).await;
    server.pass(Duration::from_hours(1));
    stream.expect(&["web@oslo unknown stale"]).await;
    drop(oslo);
    let changed = loop {
        let message = stream.message().await;
        if message["type"] == "change" {
            break message["record"]["status"].clone();
        }
    };
    assert_eq!(changed["conditions"].as_array().unwrap().last().unwrap()["message"], "its collector is not connected");
    assert_eq!(changed, server.status("web").await);
}

#[tokio::test]
async fn a_snapshot_waits_for_ageing_that_is_overdue() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/web"]).await;
    for _ in 0..5 {
        server.pass(Duration::from_mins(2));
        server.watch(ADMIN, &[]).await.expect(&["reset", "web@oslo unknown silent", "synced"]).await;
        oslo.prove().await;
    }
}

#[tokio::test]
async fn each_stream_hears_of_what_it_follows_whichever_way_it_asks() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &[]).await;
    let mut rome = server.location("rome", &[]).await;
    let (limited, _) = server.token(json!({"role": "reader", "namespaces": ["bank", "post"]})).await;
    let mut streams = Vec::new();
    for (token, filter, expected) in [
        (ADMIN, &[("workload", "web")][..], "web@oslo web@rome"),
        (ADMIN, &[("namespace", "shop")], "cart@oslo web@oslo"),
        (ADMIN, &[("location", "rome,bern")], "web@rome mail@rome"),
        (ADMIN, &[], "cart@oslo web@oslo web@rome mail@rome"),
        (&limited, &[], "web@rome mail@rome"),
    ] {
        let mut stream = server.watch(token, filter).await;
        stream.expect(&["reset", "synced"]).await;
        streams.push((stream, expected));
    }
    oslo.report(vec![report("shop/cart", "v1", 3), report("shop/web", "v1", 3)]).await;
    rome.report(vec![report("bank/web", "v1", 3), report("post/mail", "v1", 3)]).await;
    for (stream, expected) in &mut streams {
        let expected = Vec::from_iter(expected.split(' ').map(|it| format!("{it} ready live")));
        stream.expect(&Vec::from_iter(expected.iter().map(String::as_str))).await;
    }
    // Both were sent the same change, and each can go on from its own cursor.
    for (token, (stream, _)) in [ADMIN, &limited].into_iter().zip(&streams[3..]) {
        server.watch(token, &[("cursor", &stream.cursor)]).await.expect(&["synced"]).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_snapshot_is_of_one_moment_however_slowly_it_is_read() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/y", "shop/z"]).await;
    // Far more than the sockets' buffers hold.
    for round in 0..20 {
        oslo.report((0..500).map(|number| report(&format!("shop/w{round}-{number}"), "v1", 3)).collect()).await;
    }
    let mut stream = server.watch(ADMIN, &[]).await;
    stream.expect(&["reset"]).await;
    oslo.report(vec![Report::deleted(key("shop/y")), report("shop/z", "v1", 0), report("shop/zz", "v1", 3)]).await;
    for _ in 0..10_000 {
        stream.message().await;
    }
    stream.expect(&["y@oslo ready live", "z@oslo ready live", "synced"]).await;
    stream.expect(&["y@oslo removed Deleted", "z@oslo down live", "zz@oslo ready live"]).await;
}
