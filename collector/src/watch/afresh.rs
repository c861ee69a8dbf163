//! Reads one object afresh, and waits until its watch has come as far.
//!
//! What was read is not put in the index. Its watch would then deliver older states over it.

use std::time::Duration;

use adsum_model::Text;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use super::NO_ANSWER;
use super::calls::{Calls, Fault, Patience, THROTTLED, parse};
use super::watcher::Page;
use crate::cluster::ApiServer;
use crate::objects::{Object, Place, Target};
use crate::shared::Shared;

const LOOK_EVERY: Duration = Duration::from_millis(20);

/// Returns once the index holds what the API server held when this was called, or something later.
pub(crate) async fn catch_up(
    cluster: &dyn ApiServer,
    shared: &Shared,
    place: &Place,
    deadline: Instant,
) -> Result<(), Text> {
    // The gate asks again every second or so, whatever the API server has asked for.
    let throttled = shared.throttled_reads.lock().clone();
    if let Some((until, why)) = throttled {
        if until >= deadline {
            return Err(why);
        }
        sleep_until(until).await;
    }
    let patience = Patience::Within(deadline.saturating_duration_since(Instant::now()));
    let read =
        timeout_at(deadline, read(Calls { cluster, shared, patience }, place)).await.unwrap_or(Err(NO_ANSWER))?;
    let is_throttled = || shared.known.lock().sight.is_throttled(place.0, &place.1);
    let caught_up = async {
        while is_throttled() || !is_as_far(shared.known.lock().index.at(place), read.as_ref()) {
            sleep(LOOK_EVERY).await;
        }
    };
    timeout_at(deadline, caught_up).await.map_err(|_| match is_throttled() {
        true => THROTTLED,
        false => format!("its collector's watch of {} lags behind the API server", place.0).into(),
    })
}

/// A list without a resource version is a consistent read. Unlike a get, it tells a missing object from a missing CRD.
async fn read(calls: Calls<'_>, (resource, namespace, name): &Place) -> Result<Option<Object>, Text> {
    let target = Target { resource, namespace: Some(namespace.clone()) };
    let path =
        format!("{}?fieldSelector=metadata.name%3D{}", target.path(), utf8_percent_encode(name, NON_ALPHANUMERIC));
    let explain = |fault| match fault {
        Fault::Denied(why) | Fault::Failed(why) => Text::from(format!("cannot read {target}: {why}")),
        Fault::Throttled(why, wait) => {
            *calls.shared.throttled_reads.lock() = Some((Instant::now() + wait, why.clone()));
            why
        }
        Fault::Gone | Fault::Discontinuity(_) => NO_ANSWER,
    };
    let body = match calls.fetch(&path).await {
        Err(Fault::Denied(_)) if resource.custom && matches!(calls.serves(resource).await, Ok(false)) => {
            return Ok(None);
        }
        answer => answer.map_err(explain)?,
    };
    let items = parse::<Page<'_>>(&body).map_err(explain)?.items.into_iter().flatten();
    let objects = items.map(|item| Object::read(resource, item.get())).collect::<Result<Vec<_>, _>>()?;
    Ok(objects.into_iter().find(|it| (&it.meta.namespace, &it.meta.name) == (namespace, name) && it.is_of_interest()))
}

fn is_as_far(held: Option<&Object>, read: Option<&Object>) -> bool {
    let (Some(Object { meta: held, .. }), Some(Object { meta: read, .. })) = (held, read) else {
        return held.is_none() && read.is_none();
    };
    let later = held.resource_version.parse::<u64>().ok().zip(read.resource_version.parse().ok());
    held.uid == read.uid
        && (held.resource_version == read.resource_version || later.is_some_and(|(held, read)| held > read))
}
