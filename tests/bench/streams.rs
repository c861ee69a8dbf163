//! Clients of `/v1/watch`.

use std::sync::Arc;
use std::time::Duration;

use adsum_tests::background::Background;
use adsum_transport::Endpoint;
use tokio::time::{Instant, sleep_until};

use crate::fleet::Aggregator;
use crate::load::Count;

pub type Filter = Vec<(&'static str, String)>;

/// The aggregator gives up on a stream that has taken nothing for this long.
pub const GIVEN_UP_AFTER: Duration = Duration::from_secs(30);

pub struct Streams {
    pub changes: Arc<Count>,
    /// One for each stream, unless one fell behind.
    pub snapshots: Arc<Count>,
    _running: Background,
}

impl Streams {
    /// Returns once each has read its snapshot.
    pub fn reading(aggregator: &Aggregator, filters: Vec<Filter>) -> Self {
        let admin = aggregator.admin();
        let count = filters.len();
        let [changes, snapshots] = <[Arc<Count>; 2]>::default();
        let counts = [changes.clone(), snapshots.clone()];
        let _running = Background::start(async move || {
            for filter in filters {
                let mut stream = admin.open("/v1/watch", &filter).await.unwrap();
                let [changes, snapshots] = counts.clone();
                tokio::spawn(async move {
                    while let Ok(message) = stream.receive().await {
                        changes.add(message.starts_with(r#"{"type":"change""#).into());
                        snapshots.add(message.starts_with(r#"{"type":"synced""#).into());
                    }
                });
            }
            std::future::pending().await
        });
        snapshots.reach(count);
        Self { changes, snapshots, _running }
    }
}

/// Opens these one after another, and each again once it is given up on. So all are open from then on.
pub fn never_reading(admin: Endpoint, filters: Vec<Filter>) -> Background {
    Background::start(async move || {
        let mut open = Vec::from_iter(filters.iter().map(|_| None));
        let mut due = Instant::now();
        for (index, filter) in filters.iter().enumerate().cycle() {
            open[index] = Some(admin.open("/v1/watch", filter).await.unwrap());
            due += GIVEN_UP_AFTER / filters.len() as u32;
            sleep_until(due).await;
        }
    })
}
