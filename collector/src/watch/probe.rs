//! The second half of the proof: a consistent list. With etcd frozen, watches alone still end cleanly.

use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::calls::{Calls, Fault, NO_STORAGE, Positioned, parse};
use super::{Discontinuity, NO_ANSWER};
use crate::clock::Moment;
use crate::objects::Target;

/// The API server gives up on its storage after this long, and says so.
const STORAGE_DEADLINE: Duration = Duration::from_secs(4);
const DEADLINE: Duration = Duration::from_secs(8);
/// A throttled probe that cannot be made again this soon has failed.
pub(super) const RETRY_WITHIN: Duration = Duration::from_secs(4);
const RETRY: Duration = Duration::from_secs(1);

pub(super) async fn run(calls: Calls<'_>) -> Discontinuity {
    let mut pace = calls.shared.pace.subscribe();
    let mut failures = 0_u32;
    loop {
        let (asked, started) = (Moment::now(), Instant::now());
        let mut wait = *pace.borrow_and_update();
        // After a failure the next resource is tried, in case only this one was withdrawn.
        let candidate = calls.shared.known.lock().sight.probe_target(failures as usize);
        match candidate {
            None => wait = wait.min(RETRY),
            Some((target, seen)) => {
                let outcome = timeout(DEADLINE, probe(calls, &target, seen)).await;
                let mut retry_after = None;
                let outcome = match outcome.unwrap_or(Err(Fault::Failed(NO_ANSWER))) {
                    Ok(()) => Ok(asked),
                    Err(Fault::Discontinuity(discontinuity)) => return discontinuity,
                    Err(Fault::Failed(why)) => Err(Some(why)),
                    Err(Fault::Throttled(why, wait)) => {
                        retry_after = Some(wait);
                        Err(Some(why))
                    }
                    Err(Fault::Denied(_) | Fault::Gone) => Err(None),
                };
                failures = if outcome.is_ok() { 0 } else { failures.wrapping_add(1) };
                if (1..=3).contains(&failures) {
                    wait = wait.min(RETRY);
                }
                calls.shared.update(|known| known.sight.probed(outcome));
                if let Some(wait) = retry_after {
                    sleep(wait).await;
                    continue;
                }
            }
        }
        tokio::select! {
            () = sleep_until(started + wait) => {}
            _ = pace.changed() => {}
        }
    }
}

async fn probe(calls: Calls<'_>, target: &Target, seen: Option<u64>) -> Result<(), Fault> {
    let (path, started) =
        (format!("{}?limit=1&timeout={}s", target.path(), STORAGE_DEADLINE.as_secs()), Instant::now());
    let body = calls.fetch(&path).await.map_err(|fault| match fault {
        // At that deadline the server either answers 504 or hangs up, whichever of its own timers wins.
        Fault::Failed(why) if why.contains("connection closed") && started.elapsed() >= STORAGE_DEADLINE => {
            Fault::Failed(NO_STORAGE)
        }
        other => other,
    })?;
    let position = parse::<Positioned>(&body)?.metadata.resource_version.parse::<u64>().ok();
    // A watch from a position that the server has yet to reach ends cleanly, having shown nothing.
    if position.zip(seen).is_some_and(|(position, seen)| position < seen) {
        return Err(Fault::Discontinuity(Discontinuity("the cluster's history went backwards, as after a restore")));
    }
    calls.identify().await
}
