//! Reads one object from the API server, and waits until its watch has come as far.
//!
//! The object is not put in the index, since its watch would then overwrite it with older states.

use std::time::Duration;

use adsum_model::Text;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use super::cache::ClusterCache;
use super::client::{ApiClient, ApiError, Page, RetryPolicy, THROTTLED, parse_body};
use crate::cluster::{ApiServer, NO_ANSWER};
use crate::objects::{Object, ObjectRef, WatchTarget};

const LOOK_EVERY: Duration = Duration::from_millis(20);

/// Returns once the index holds what the API server held when this was called, or something later.
pub(crate) async fn catch_up(
    server: &dyn ApiServer,
    cache: &ClusterCache,
    object_ref: &ObjectRef,
    deadline: Instant,
) -> Result<(), Text> {
    // The gate asks again every second or so, whatever the API server has asked for.
    let throttled = cache.state.lock().throttled_reads.clone();
    if let Some((until, why)) = throttled {
        if until >= deadline {
            return Err(why);
        }
        sleep_until(until).await;
    }
    let retry = RetryPolicy::Within(deadline.saturating_duration_since(Instant::now()));
    let read =
        timeout_at(deadline, read(ApiClient { server, cache, retry }, object_ref)).await.unwrap_or(Err(NO_ANSWER))?;
    let is_throttled = || cache.state.lock().health.is_throttled(&object_ref.resource, &object_ref.namespace);
    let caught_up = async {
        while is_throttled() || !is_as_far(cache.state.lock().index.at(object_ref), read.as_ref()) {
            sleep(LOOK_EVERY).await;
        }
    };
    timeout_at(deadline, caught_up).await.map_err(|_| match is_throttled() {
        true => THROTTLED,
        false => format!("its collector's watch of {} lags behind the API server", object_ref.resource).into(),
    })
}

/// A list without a resource version is a consistent read. Unlike a get, it tells a missing object from a missing CRD.
async fn read(client: ApiClient<'_>, object_ref: &ObjectRef) -> Result<Option<Object>, Text> {
    let ObjectRef { resource, namespace, name } = object_ref;
    let target = WatchTarget { resource: resource.clone(), namespace: Some(namespace.clone()) };
    let path =
        format!("{}?fieldSelector=metadata.name%3D{}", target.path(), utf8_percent_encode(name, NON_ALPHANUMERIC));
    let cannot_read = |why: &dyn std::fmt::Display| Text::from(format!("cannot read {target}: {why}"));
    let explain = |fault| match fault {
        ApiError::Denied(why) => cannot_read(&why),
        ApiError::Failed(why) => cannot_read(&why),
        ApiError::Throttled(why, wait) => {
            client.cache.state.lock().throttled_reads = Some((Instant::now() + wait, why.clone()));
            why
        }
        ApiError::Gone | ApiError::ClusterReset(_) => NO_ANSWER,
    };
    let body = match client.fetch(&path).await {
        Err(ApiError::Denied(_)) if resource.custom && matches!(client.serves(resource).await, Ok(false)) => {
            return Ok(None);
        }
        answer => answer.map_err(explain)?,
    };
    let items = parse_body::<Page<'_>>(&body).map_err(explain)?.items.into_iter().flatten();
    let objects = items.map(|item| client.cache.catalog.read(resource, item.get())).collect::<Result<Vec<_>, _>>()?;
    Ok(objects.into_iter().find(|it| (&it.meta.namespace, &it.meta.name) == (namespace, name) && it.is_relevant()))
}

fn is_as_far(held: Option<&Object>, read: Option<&Object>) -> bool {
    let (Some(Object { meta: held, .. }), Some(Object { meta: read, .. })) = (held, read) else {
        return held.is_none() && read.is_none();
    };
    let later = held.resource_version.parse::<u64>().ok().zip(read.resource_version.parse().ok());
    held.uid == read.uid
        && (held.resource_version == read.resource_version || later.is_some_and(|(held, read)| held > read))
}
