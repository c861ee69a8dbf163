//! Finds out when a failed store takes writes again.

use std::sync::Arc;

use tokio::time::sleep;

use super::{Isolation, STORE_RETRY, Writer};
use crate::state::{Change, Location};

/// Only a commit shows that a store is back, and an aggregator that is not ready may be sent nothing to commit.
pub(crate) async fn retry_failed_store(writer: Arc<Writer>) {
    let mut health = writer.health();
    while health.wait_for(|health| health.failure.is_some()).await.is_ok() {
        sleep(STORE_RETRY).await;
        let any_row_again = writer.submit(Isolation::Exclusive, |view, _| {
            let location = view.locations().next().map(|it| Change::Location(Location::clone(it).into()));
            let row = location.or_else(|| Some(Change::Token(view.tokens().next()?.clone().into())));
            (Vec::from_iter(row), ())
        });
        let _ = any_row_again.await;
    }
}
