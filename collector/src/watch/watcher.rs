//! Lists one resource, then watches it: the first half of the proof of freshness.

use std::sync::Arc;
use std::time::Duration;

use adsum_model::Text;
use adsum_transport::Backoff;
use futures::StreamExt;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::watch::Receiver;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::io::StreamReader;

use super::client::{
    ApiClient, ApiError, ApiStatus, ClusterReset, Denial, Page, RetryPolicy, WithListMeta, connection_error, parse_body,
};
use super::discovery::{self, Discovered, Found};
use super::health::watch_length;
use crate::clock::ProofTime;
use crate::cluster::{NO_ANSWER, Retries};
use crate::objects::{Object, WatchTarget};

/// Objects to a page. A page is the most raw JSON that is held at once.
const PAGE_SIZE: usize = 125;
/// How often a later page is asked for again after a failure, before the pages that were read are given up.
const PAGE_RETRIES: u32 = 3;
const MAX_EVENT_BYTES: usize = 16 << 20;
/// How long past its timeout a watch may run before it counts as dead.
const WATCH_GRACE: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
struct WatchEvent<'a> {
    #[serde(rename = "type")]
    change: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

struct Watcher<'a> {
    client: ApiClient<'a>,
    target: &'a WatchTarget,
    resource_version: Text,
    backoff: &'a mut Backoff,
}

pub(super) async fn run(
    client: ApiClient<'_>,
    mut target: WatchTarget,
    mut discovered: Receiver<Discovered>,
) -> ClusterReset {
    let mut backoff = Backoff::default();
    loop {
        if target.resource.is_discovered() {
            target = served(client, &target, &mut discovered).await;
        }
        let client = ApiClient { retry: RetryPolicy::Forever(&target), ..client };
        // Most kinds that are discovered are never served, and should not each hold the state of a watch.
        if let Err(reset) = Box::pin(follow(client, &target, &mut backoff)).await {
            return reset;
        }
    }
}

/// Waits until the cluster serves a kind that is discovered.
async fn served(client: ApiClient<'_>, target: &WatchTarget, discovered: &mut Receiver<Discovered>) -> WatchTarget {
    loop {
        let found = discovered.borrow_and_update().get(&target.resource).cloned();
        match found {
            Some(Found::Served(resource)) => return WatchTarget { resource, ..target.clone() },
            Some(Found::Absent(why)) => client.cache.update(|state| {
                state.index.replace(target, Vec::new());
                match target.resource.rule.as_ref().is_some_and(|rule| rule.is_requested) {
                    true => state.health.unavailable(target, format!("cannot see {target}: {why}").into()),
                    false => state.health.absent(target),
                }
            }),
            Some(Found::Failed(why)) => client.cache.update(|state| state.health.undiscovered(target, why)),
            None => {}
        }
        // The sender outlives every watcher.
        let _ = discovered.changed().await;
    }
}

/// Lists and watches until that fails, notes why, and waits for the next attempt.
async fn follow(client: ApiClient<'_>, target: &WatchTarget, backoff: &mut Backoff) -> Result<(), ClusterReset> {
    let cache = client.cache;
    let is_discovered = target.resource.is_discovered();
    let mut watcher = Watcher { client, target, resource_version: Text::default(), backoff };
    let fault = match watcher.list().await {
        Ok(listed) => watcher.keep_watching(listed).await,
        Err(fault) => fault,
    };
    // A collector that may not list a resource is told so whether or not the cluster has it.
    let fault = match fault {
        ApiError::Denied(_) if target.resource.custom && !is_discovered => {
            match client.serves(&target.resource).await {
                Ok(false) => {
                    cache.update(|state| {
                        state.index.replace(target, Vec::new());
                        state.health.absent(target);
                    });
                    sleep(cache.longest_backoff().min(discovery::INTERVAL * cache.namespace_count)).await;
                    return Ok(());
                }
                Ok(true) | Err(ApiError::Denied(_)) => fault,
                Err(other) => other,
            }
        }
        _ => fault,
    };
    if matches!(fault, ApiError::Failed(_) | ApiError::Denied(_)) {
        cache.failures.add(&target.resource, 1);
    }
    match fault {
        ApiError::ClusterReset(reset) => return Err(reset),
        ApiError::Gone => cache.update(|state| state.health.relisting(target)),
        ApiError::Failed(why) | ApiError::Throttled(why, _) => cache.update(|state| state.health.failed(target, why)),
        ApiError::Denied(denial) => cache.update(|state| {
            let why = format!("cannot see {target}: {denial}").into();
            if is_discovered
                && denial == Denial::Forbidden
                && state.index.all(&target.resource, target.namespace.as_ref()).next().is_none()
            {
                return state.health.unavailable(target, why);
            }
            // Detail that can no longer be kept current is better left out. A record must not read as deleted.
            if !target.resource.essential && !target.resource.is_reported() {
                state.index.replace(target, Vec::new());
            }
            state.health.failed(target, why);
        }),
    }
    sleep(backoff.next(cache.longest_backoff())).await;
    Ok(())
}

impl Watcher<'_> {
    /// Lists the resource, and returns when the list was requested. Deletions during a gap leave no event, so the
    /// listed objects replace all earlier ones.
    async fn list(&mut self) -> Result<ProofTime, ApiError> {
        let asked = ProofTime::now();
        let mut objects = Vec::<Arc<Object>>::new();
        let mut next_page = String::new();
        loop {
            let token = utf8_percent_encode(&next_page, NON_ALPHANUMERIC);
            let path =
                format!("{}?limit={PAGE_SIZE}&continue={token}{}", self.target.path(), self.target.resource.filter);
            let body = self.page(&path, if next_page.is_empty() { 0 } else { PAGE_RETRIES }).await?;
            let page: Page<'_> = parse_body(&body)?;
            for item in page.items.into_iter().flatten() {
                let mut object = self.read(item)?;
                if object.is_relevant() {
                    // A list is in order of name, so an owner's pods come together.
                    if let Some(previous) = objects.last() {
                        object.share_texts(previous);
                    }
                    objects.push(self.client.cache.state.lock().index.share(object));
                }
            }
            self.resource_version = page.metadata.resource_version;
            next_page = page.metadata.next_page;
            if next_page.is_empty() {
                break;
            }
        }
        // Another cluster's list must not read as this one's objects having been deleted.
        if self.target.resource.essential || self.target.resource.is_reported() {
            self.client.identify().await?;
        }
        self.client.cache.update(|state| {
            state.index.replace(self.target, objects);
            state.health.listed(self.target, asked, &self.resource_version);
        });
        self.client.cache.lists.add(&self.target.resource, 1);
        Ok(asked)
    }

    async fn page(&self, path: &str, retries: u32) -> Result<Vec<u8>, ApiError> {
        let mut backoff = Backoff::default();
        for _ in 0..retries {
            match self.client.fetch(path).await {
                Err(ApiError::Failed(_)) => sleep(backoff.next(self.client.cache.longest_backoff())).await,
                outcome => return outcome,
            }
        }
        self.client.fetch(path).await
    }

    async fn keep_watching(&mut self, listed: ProofTime) -> ApiError {
        let mut retries = None;
        let mut interval = self.client.cache.heartbeat_interval.subscribe();
        let mut just_failed = false;
        loop {
            let length = watch_length(*interval.borrow_and_update());
            let asked = ProofTime::now();
            let started = Instant::now();
            let outcome = tokio::select! {
                outcome = timeout(length + WATCH_GRACE, self.watch(length)) => outcome,
                _ = interval.changed() => continue,
            };
            let fault = match outcome {
                Ok(Ok(())) if started.elapsed() >= length => {
                    // However late its end arrived, the server ended it no sooner than this.
                    let proven = asked.plus(length);
                    self.client.cache.state.lock().health.watched(self.target, listed, proven, &self.resource_version);
                    retries = None;
                    self.backoff.reset();
                    just_failed = false;
                    continue;
                }
                Ok(Ok(())) => ApiError::Failed("watches end early; check for a proxy with a short timeout".into()),
                // The position is still good, and a list would only add to the server's load.
                Ok(Err(ApiError::Throttled(why, asked))) => {
                    self.client.cache.state.lock().health.set_throttled(self.target, true);
                    match self.client.wait_out(retries.get_or_insert_with(Retries::new), why, asked).await {
                        Ok(()) => continue,
                        Err(fault) => fault,
                    }
                }
                Ok(Err(fault)) => fault,
                Err(_) => ApiError::Failed(NO_ANSWER),
            };
            // One broken connection is resumed. After two, the history itself may have changed.
            if just_failed || !matches!(fault, ApiError::Failed(_)) {
                return fault;
            }
            self.client.cache.failures.add(&self.target.resource, 1);
            just_failed = true;
        }
    }

    async fn watch(&mut self, length: Duration) -> Result<(), ApiError> {
        let path = format!(
            "{}?watch=true&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}{}",
            self.target.path(),
            length.as_secs(),
            utf8_percent_encode(&self.resource_version, NON_ALPHANUMERIC),
            self.target.resource.filter
        );
        let body = StreamReader::new(self.client.open(&path).await?.body);
        self.client.cache.state.lock().health.set_throttled(self.target, false);
        let mut lines = FramedRead::new(body, LinesCodec::new_with_max_length(MAX_EVENT_BYTES));
        while let Some(line) = lines.next().await {
            self.apply(&parse_body(line.map_err(|error| connection_error(&error))?.as_bytes())?)?;
            // The link shares this task, and a burst of events must not keep it from its heartbeat.
            tokio::task::consume_budget().await;
        }
        Ok(())
    }

    fn apply(&mut self, event: &WatchEvent<'_>) -> Result<(), ApiError> {
        let json = event.object.get().as_bytes();
        match event.change {
            "ERROR" => return Err(parse_body::<ApiStatus>(json)?.fault(None)),
            "BOOKMARK" => self.resource_version = parse_body::<WithListMeta>(json)?.metadata.resource_version,
            change => {
                let object = self.read(event.object)?;
                self.resource_version = object.meta.resource_version.clone();
                self.client.cache.update(|state| {
                    state.health.reached(self.target, &self.resource_version);
                    if change == "DELETED" || !object.is_relevant() {
                        state.index.remove(object, state.clock.now());
                    } else {
                        state.index.insert(Arc::new(object));
                    }
                });
            }
        }
        Ok(())
    }

    fn read(&self, json: &RawValue) -> Result<Object, ApiError> {
        self.client.cache.catalog.read(&self.target.resource, json.get()).map_err(ApiError::Failed)
    }
}
