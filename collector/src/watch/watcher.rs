//! Lists one resource, then watches it: the first half of the proof of freshness.

use std::sync::Arc;
use std::time::Duration;

use adsum_model::Text;
use adsum_transport::Backoff;
use futures::StreamExt;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::io::StreamReader;

use super::client::{ApiClient, ApiError, ListMeta, RetryPolicy, Status, WithListMeta, connection_error, parse};
use super::{ClusterReset, NO_ANSWER, watch_length};
use crate::clock::ProofTime;
use crate::cluster::Retries;
use crate::objects::{Object, WatchTarget};

/// Objects to a page. A page is the most raw JSON that is held at once.
const PAGE_SIZE: usize = 125;
/// How often a later page is asked for again after a failure, before the pages that were read are given up.
const PAGE_RETRIES: u32 = 3;
const MAX_EVENT_BYTES: usize = 16 << 20;
/// How often a CRD that is not installed is looked for, for each namespace that is watched.
const DISCOVERY_INTERVAL: Duration = Duration::from_secs(10);
/// How long past its timeout a watch may run before it counts as dead.
const WATCH_GRACE: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
pub(super) struct Page<'a> {
    metadata: ListMeta,
    #[serde(borrow)]
    pub(super) items: Option<Vec<&'a RawValue>>,
}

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
    backoff: Backoff,
}

pub(super) async fn run(client: ApiClient<'_>, target: &WatchTarget) -> ClusterReset {
    let client = ApiClient { retry: RetryPolicy::Forever(target), ..client };
    let mut watcher = Watcher { client, target, resource_version: Text::default(), backoff: Backoff::default() };
    loop {
        let fault = match watcher.list().await {
            Ok(listed) => watcher.keep_watching(listed).await,
            Err(fault) => fault,
        };
        // A collector that may not list a resource is told so whether or not the cluster has it.
        let fault = match fault {
            ApiError::Denied(_) if target.resource.custom => match client.serves(target.resource).await {
                Ok(false) => {
                    client.shared.update(|known| {
                        known.index.replace(target, Vec::new());
                        known.health.absent(target);
                    });
                    sleep(client.shared.longest_backoff().min(DISCOVERY_INTERVAL * client.shared.namespaces())).await;
                    continue;
                }
                Ok(true) | Err(ApiError::Denied(_)) => fault,
                Err(other) => other,
            },
            _ => fault,
        };
        if matches!(fault, ApiError::Failed(_) | ApiError::Denied(_)) {
            client.shared.meters.watch_failures.add(target.resource, 1);
        }
        match fault {
            ApiError::ClusterReset(reset) => return reset,
            ApiError::Gone => client.shared.update(|known| known.health.relisting(target)),
            ApiError::Failed(why) | ApiError::Throttled(why, _) => {
                client.shared.update(|known| known.health.failed(target, why))
            }
            ApiError::Denied(why) => client.shared.update(|known| {
                // Detail that can no longer be kept current is better left out.
                if !target.resource.essential {
                    known.index.replace(target, Vec::new());
                }
                known.health.denied(target, &why);
            }),
        }
        sleep(watcher.backoff.next(client.shared.longest_backoff())).await;
    }
}

impl Watcher<'_> {
    /// Deletions during a gap leave no event, so the listed objects replace the old ones whole. Returns when it was asked for.
    async fn list(&mut self) -> Result<ProofTime, ApiError> {
        let asked = ProofTime::now();
        let (mut objects, mut next_page) = (Vec::<Arc<Object>>::new(), String::new());
        loop {
            let token = utf8_percent_encode(&next_page, NON_ALPHANUMERIC);
            let path =
                format!("{}?limit={PAGE_SIZE}&continue={token}{}", self.target.path(), self.target.resource.filter);
            let body = self.page(&path, if next_page.is_empty() { 0 } else { PAGE_RETRIES }).await?;
            let page: Page<'_> = parse(&body)?;
            for item in page.items.into_iter().flatten() {
                let mut object = self.read(item)?;
                if object.is_relevant() {
                    // A list is in order of name, so an owner's pods come together.
                    if let Some(previous) = objects.last() {
                        object.share_texts(previous);
                    }
                    objects.push(self.client.shared.known.lock().index.share(object));
                }
            }
            (self.resource_version, next_page) = (page.metadata.resource_version, page.metadata.next_page);
            if next_page.is_empty() {
                break;
            }
        }
        // Another cluster's list must not read as this one's objects having been deleted.
        if self.target.resource.essential {
            self.client.identify().await?;
        }
        self.client.shared.update(|known| {
            known.index.replace(self.target, objects);
            known.health.listed(self.target, asked, &self.resource_version);
        });
        self.client.shared.meters.lists.add(self.target.resource, 1);
        Ok(asked)
    }

    async fn page(&self, path: &str, retries: u32) -> Result<Vec<u8>, ApiError> {
        let mut backoff = Backoff::default();
        for _ in 0..retries {
            match self.client.fetch(path).await {
                Err(ApiError::Failed(_)) => sleep(backoff.next(self.client.shared.longest_backoff())).await,
                outcome => return outcome,
            }
        }
        self.client.fetch(path).await
    }

    async fn keep_watching(&mut self, listed: ProofTime) -> ApiError {
        let mut retries = None;
        let mut pace = self.client.shared.pace.subscribe();
        let mut just_failed = false;
        loop {
            let length = watch_length(*pace.borrow_and_update());
            let (asked, started) = (ProofTime::now(), Instant::now());
            let outcome = tokio::select! {
                outcome = timeout(length + WATCH_GRACE, self.watch(length)) => outcome,
                _ = pace.changed() => continue,
            };
            let fault = match outcome {
                Ok(Ok(())) if started.elapsed() >= length => {
                    // However late its end arrived, the server ended it no sooner than this.
                    let proven = asked.plus(length);
                    self.client.shared.known.lock().health.watched(self.target, listed, proven, &self.resource_version);
                    retries = None;
                    self.backoff.reset();
                    just_failed = false;
                    continue;
                }
                Ok(Ok(())) => ApiError::Failed("watches end early; check for a proxy with a short timeout".into()),
                // The position is still good, and a list would only add to the server's load.
                Ok(Err(ApiError::Throttled(why, asked))) => {
                    self.client.shared.known.lock().health.set_throttled(self.target, true);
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
            self.client.shared.meters.watch_failures.add(self.target.resource, 1);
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
        self.client.shared.known.lock().health.set_throttled(self.target, false);
        let mut lines = FramedRead::new(body, LinesCodec::new_with_max_length(MAX_EVENT_BYTES));
        while let Some(line) = lines.next().await {
            self.apply(&parse(line.map_err(|error| connection_error(&error))?.as_bytes())?)?;
            // The link shares this task, and a burst of events must not keep it from its heartbeat.
            tokio::task::consume_budget().await;
        }
        Ok(())
    }

    fn apply(&mut self, event: &WatchEvent<'_>) -> Result<(), ApiError> {
        let json = event.object.get().as_bytes();
        match event.change {
            "ERROR" => return Err(parse::<Status>(json)?.fault(None)),
            "BOOKMARK" => self.resource_version = parse::<WithListMeta>(json)?.metadata.resource_version,
            change => {
                let object = self.read(event.object)?;
                self.resource_version = object.meta.resource_version.clone();
                self.client.shared.update(|known| {
                    if change == "DELETED" || !object.is_relevant() {
                        known.index.remove(object, known.clock.now());
                    } else {
                        known.index.insert(Arc::new(object));
                    }
                });
            }
        }
        Ok(())
    }

    fn read(&self, json: &RawValue) -> Result<Object, ApiError> {
        Object::read(self.target.resource, json.get()).map_err(ApiError::Failed)
    }
}
