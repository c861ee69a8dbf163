//! The second half of the proof: a consistent list. With etcd frozen, watches alone still end cleanly.

use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::client::{ApiClient, ApiError, ClusterReset, NO_STORAGE, WithListMeta, parse_body};
use crate::clock::ProofTime;
use crate::cluster::NO_ANSWER;
use crate::objects::WatchTarget;

/// The API server gives up on its storage after this long, and says so.
const STORAGE_DEADLINE: Duration = Duration::from_secs(4);
const DEADLINE: Duration = Duration::from_secs(8);
/// A throttled probe that cannot be made again this soon has failed.
pub(super) const RETRY_WITHIN: Duration = Duration::from_secs(4);
const RETRY: Duration = Duration::from_secs(1);

pub(super) async fn run(client: ApiClient<'_>) -> ClusterReset {
    let mut interval = client.cache.heartbeat_interval.subscribe();
    let mut failures = 0_u32;
    loop {
        let asked = ProofTime::now();
        let started = Instant::now();
        let mut wait = *interval.borrow_and_update();
        // After a failure the next resource is tried, in case only this one was withdrawn.
        let candidate = client.cache.state.lock().health.probe_target(failures as usize);
        match candidate {
            None => wait = wait.min(RETRY),
            Some((target, seen)) => {
                let outcome = timeout(DEADLINE, probe(client, &target, seen)).await;
                let (outcome, retry_after) = match outcome.unwrap_or(Err(ApiError::Failed(NO_ANSWER))) {
                    Ok(()) => (Ok(asked), None),
                    Err(ApiError::ClusterReset(reset)) => return reset,
                    Err(ApiError::Failed(why)) => (Err(Some(why)), None),
                    Err(ApiError::Throttled(why, wait)) => (Err(Some(why)), Some(wait)),
                    Err(ApiError::Denied(_) | ApiError::Gone) => (Err(None), None),
                };
                failures = if outcome.is_ok() { 0 } else { failures.wrapping_add(1) };
                if (1..=3).contains(&failures) {
                    wait = wait.min(RETRY);
                }
                client.cache.update(|state| state.health.probed(outcome));
                if let Some(wait) = retry_after {
                    sleep(wait).await;
                    continue;
                }
            }
        }
        tokio::select! {
            () = sleep_until(started + wait) => {}
            _ = interval.changed() => {}
        }
    }
}

async fn probe(client: ApiClient<'_>, target: &WatchTarget, seen: Option<u64>) -> Result<(), ApiError> {
    let path = format!("{}?limit=1&timeout={}s", target.path(), STORAGE_DEADLINE.as_secs());
    let started = Instant::now();
    let body = client.fetch(&path).await.map_err(|fault| match fault {
        // At that deadline the server either answers 504 or hangs up, whichever of its own timers wins.
        ApiError::Failed(why) if why.contains("connection closed") && started.elapsed() >= STORAGE_DEADLINE => {
            ApiError::Failed(NO_STORAGE)
        }
        other => other,
    })?;
    let resource_version = parse_body::<WithListMeta>(&body)?.metadata.resource_version.parse::<u64>().ok();
    // A watch from a position that the server has yet to reach ends cleanly, having shown nothing.
    if resource_version.zip(seen).is_some_and(|(resource_version, seen)| resource_version < seen) {
        return Err(ApiError::ClusterReset(ClusterReset("the cluster's history went backwards, as after a restore")));
    }
    client.identify().await
}
