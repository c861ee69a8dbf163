//! What is said of trouble that began unseen, or that gets worse within one state.

use std::time::Duration;

use adsum_model::{Problem, Reason};
use adsum_tests::scripted::{Scripted, altered, failing, key, observation, report, stateful_set};

use super::Server;
use crate::assert_mentions;

#[tokio::test(flavor = "multi_thread")]
async fn trouble_that_was_there_at_first_sight_may_be_older() {
    let server = Server::new().await;
    let crashing = || vec![failing("shop/web", "v1", Reason::CONTAINER_EXITED, "it exited")];
    let mut oslo = Scripted::connect(&server.enrol("oslo").await, "oslo", "first").await;
    oslo.sync("cluster").await;
    oslo.report(crashing()).await;
    oslo.prove().await;
    server.pass(Duration::from_secs(5));
    assert_mentions(&server.printed("status"), &["in oslo for 5s or more: it exited"]);

    oslo.report(vec![report("shop/web", "v1", 3)]).await;
    oslo.report(crashing()).await;
    server.pass(Duration::from_secs(5));
    assert_mentions(&server.printed("status"), &["in oslo for 5s: it exited"]);
    assert_mentions(&server.printed("status --at 2026-01-02T03:00:03Z"), &["in oslo for 3s or more: it exited"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_history_says_once_when_a_failed_rollout_has_lost_the_version_before_it() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/web"]).await;
    for is_served in [true, false, true, false] {
        let crashing = altered("shop/web", "v2", 0, |it| {
            it.wanted.problem = Some(Problem::new(Reason::CONTAINER_EXITED, "it exited", true).into());
            it.previous = is_served.then(|| observation(&key("shop/web"), "v1", 3).wanted).into_iter().collect();
        });
        oslo.report(vec![crashing]).await;
        server.pass(Duration::from_secs(7));
    }
    assert_mentions(&server.printed("status"), &["failed in oslo for 7s: it exited; nothing is serving"]);
    let history = server.history("workload=shop/web").await;
    assert_eq!(history, ["oslo seen v1", "oslo started v2", "oslo stopped v2", "oslo down v2"]);
    assert_mentions(&server.printed("history shop/web"), &["down v2 - it exited; nothing is serving"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_outage_lasts_until_the_rollout_that_mends_it_serves() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/web"]).await;
    let crashing = failing("shop/web", "v3", Reason::CONTAINER_EXITED, "it exited");
    let steps = [
        (report("shop/web", "v2", 0), false),
        (crashing, true),
        (report("shop/web", "v1", 0), true),
        (report("shop/web", "v1", 1), false),
    ];
    for (next, is_out) in steps {
        oslo.report(vec![next]).await;
        let printed = server.printed("status");
        assert_eq!(printed.starts_with("Outages adsum why shop/web"), is_out, "{printed}");
        assert!(printed.matches("1 of 3 ready").count() <= 1, "{printed}");
        server.pass(Duration::from_secs(2));
    }
    let past = server.printed("status --at 2026-01-02T03:00:05Z");
    assert!(past.contains("Outages") && past.contains("Rolling out") && !past.contains("of 3 ready"), "{past}");
    assert_eq!(server.history("workload=shop/web").await.last().unwrap(), "oslo serving v1 4");
}

#[tokio::test(flavor = "multi_thread")]
async fn why_remembers_what_was_wrong_where_it_can_no_longer_see() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &[]).await;
    oslo.report(vec![failing("shop/web", "v2", Reason::CONTAINER_EXITED, "it exited")]).await;
    server.pass(Duration::from_mins(2));
    let printed = server.printed("why shop/web");
    assert_mentions(&printed, &["1 location: not seen", "When last seen in oslo: v2 failed: container exited"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn why_says_when_it_speaks_of_different_kinds() {
    let server = Server::new().await;
    let _oslo = server.location("oslo", &["shop/web"]).await;
    assert!(!server.printed("why shop/web").contains("Several kinds"));
    let mut rome = server.location("rome", &[]).await;
    rome.report(vec![stateful_set("shop/web", "v1", 3)]).await;
    let expected = "Several kinds have this name. To ask about one: shop/deployment:web or shop/statefulset:web";
    assert_mentions(&server.printed("why shop/web"), &[expected]);
}
