//! What an aggregator commits unasked.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{sleep, timeout};

use crate::state::{Change, Location};
use crate::writer::Lane;
use crate::{Core, STORE_RETRY, TICK, roster};

/// How late a stream may hear that data has aged, before it is closed instead.
const LATEST_ANNOUNCEMENT: Duration = Duration::from_secs(10);

/// Reads go by the clock, but a stream hears of ageing only through a numbered change. Every aggregator looks, so
/// that none depends on another for it.
pub(crate) async fn announce_ageing(core: Arc<Core>) {
    let mut has_failed = false;
    loop {
        sleep(TICK).await;
        let now = core.clock.now();
        let due =
            core.view.read().doubtful_locations(&core.policy, now).any(|location| location.has_aged(&core.policy, now));
        if !due {
            has_failed = false;
            continue;
        }
        let (policy, why) = (core.policy.clone(), has_failed.then_some("the aggregator could not write to its store"));
        let ageing = core.writer.submit(Lane::Alone, move |view, now| (roster::age(view, &policy, why, now), ()));
        let mut ageing = std::pin::pin!(ageing);
        // The writer reports a failure, and the next tick tries again.
        has_failed = match timeout(LATEST_ANNOUNCEMENT, &mut ageing).await {
            Ok(outcome) => outcome.is_err(),
            Err(_) => {
                core.writer.report_hanging();
                ageing.await.is_err()
            }
        };
    }
}

/// Only a commit shows that a store is back, and an aggregator that is not ready may be sent nothing to commit.
pub(crate) async fn retry_failed_store(core: Arc<Core>) {
    let mut health = core.writer.health();
    while health.wait_for(|health| health.failure.is_some()).await.is_ok() {
        sleep(STORE_RETRY).await;
        let any_row_again = core.writer.submit(Lane::Alone, |view, _| {
            let location = view.locations().next().map(|it| Change::Location(Location::clone(it).into()));
            let row = location.or_else(|| Some(Change::Token(view.tokens().next()?.clone().into())));
            (Vec::from_iter(row), ())
        });
        let _ = any_row_again.await;
    }
}
