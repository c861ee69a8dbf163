//! The commands that read a log a page at a time.

use std::collections::BTreeSet;

use adsum_tests::endpoint;
use adsum_tests::process::User;
use adsum_tests::scripted::{Scripted, report};

use super::{ADMIN, AggregatorProcess};
use crate::assert_mentions;

#[tokio::test]
async fn a_history_longer_than_a_page_is_read_up_to_its_limit() {
    let mut user = User::default();
    user.set("ADSUM_TOKEN", ADMIN);
    let aggregator = user.start("aggregator --listen 127.0.0.1:0 --data-dir data");
    user.set("ADSUM_ENDPOINT", &aggregator.url());
    let token = user.run("token create --role collector --location oslo");
    let mut oslo = Scripted::connect(&endpoint(&aggregator.url(), token.trim()), "oslo", "first").await;
    oslo.sync("cluster").await;
    for hundred in 0..11 {
        oslo.report((0..100).map(|number| report(&format!("shop/app-{hundred}-{number}"), "v1", 3)).collect()).await;
    }
    oslo.prove().await;

    for (limit, expected) in [(1_050, 1_050), (5_000, 1_100)] {
        let items = user.items(&format!("history --since 1h --limit {limit}"));
        let workloads = BTreeSet::from_iter(items.iter().filter_map(|it| it["workload"].as_str()));
        assert_eq!((items.len(), workloads.len()), (expected, expected));
        assert_eq!(user.try_run(&format!("history --limit {limit}")).2.contains("raise --limit"), limit == expected);
    }
}

#[test]
fn the_audit_log_is_narrowed_to_one_token() {
    let server = AggregatorProcess::start("");
    server.user.write("reader", &server.user.run("token create --role reader"));
    for flags in ["--token-file reader", "--token-file reader", ""] {
        assert_eq!(server.user.try_run(&format!("exec shop/web --location oslo {flags} -- id")).0, Some(125));
    }
    let all = server.user.items("audit");
    let own = format!("audit --token {}", all[2]["token"].as_str().unwrap());
    assert_eq!(server.user.items(&own), all[1..]);
    assert_mentions(&server.user.try_run(&format!("{own} --limit 1")).2, &["raise --limit"]);
}
