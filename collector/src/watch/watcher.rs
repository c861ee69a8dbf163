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

use super::calls::{Calls, Fault, Patience, Position, Positioned, Status, broken, parse};
use super::{Discontinuity, NO_ANSWER, watch_length};
use crate::clock::Moment;
use crate::cluster::Retries;
use crate::objects::{Object, Target};

/// Objects to a page. A page is the most raw JSON that is held at once.
const PAGE: usize = 125;
/// How often a later page is asked for again after a failure, before the pages that were read are given up.
const PAGE_RETRIES: u32 = 3;
const MAX_EVENT_BYTES: usize = 16 << 20;
/// How often a CRD that is not installed is looked for, for each namespace that is watched.
const DISCOVERY: Duration = Duration::from_secs(10);
/// How long past its timeout a watch may run before it counts as dead.
const OVERDUE: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
pub(super) struct Page<'a> {
    metadata: Position,
    #[serde(borrow)]
    pub(super) items: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type")]
    change: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

struct Watcher<'a> {
    calls: Calls<'a>,
    target: &'a Target,
    position: Text,
    backoff: Backoff,
}

pub(super) async fn run(calls: Calls<'_>, target: &Target) -> Discontinuity {
    let calls = Calls { patience: Patience::Following(target), ..calls };
    let mut watcher = Watcher { calls, target, position: Text::default(), backoff: Backoff::default() };
    loop {
        let fault = match watcher.list().await {
            Ok(listed) => watcher.keep_watching(listed).await,
            Err(fault) => fault,
        };
        // A collector that may not list a resource is told so whether or not the cluster has it.
        let fault = match fault {
            Fault::Denied(_) if target.resource.custom => match calls.serves(target.resource).await {
                Ok(false) => {
                    calls.shared.update(|known| {
                        known.index.replace(target, Vec::new());
                        known.sight.absent(target);
                    });
                    sleep(calls.shared.longest_backoff().min(DISCOVERY * calls.shared.namespaces())).await;
                    continue;
                }
                Ok(true) | Err(Fault::Denied(_)) => fault,
                Err(other) => other,
            },
            _ => fault,
        };
        if matches!(fault, Fault::Failed(_) | Fault::Denied(_)) {
            calls.shared.meters.watch_failures.add(target.resource, 1);
        }
        match fault {
            Fault::Discontinuity(discontinuity) => return discontinuity,
            Fault::Gone => calls.shared.update(|known| known.sight.relisting(target)),
            Fault::Failed(why) | Fault::Throttled(why, _) => {
                calls.shared.update(|known| known.sight.failed(target, why))
            }
            Fault::Denied(why) => calls.shared.update(|known| {
                // Detail that can no longer be kept current is better left out.
                if !target.resource.essential {
                    known.index.replace(target, Vec::new());
                }
                known.sight.denied(target, &why);
            }),
        }
        sleep(watcher.backoff.next(calls.shared.longest_backoff())).await;
    }
}

impl Watcher<'_> {
    /// Deletions during a gap leave no event, so the listed objects replace the old ones whole. Returns when it was asked for.
    async fn list(&mut self) -> Result<Moment, Fault> {
        let asked = Moment::now();
        let (mut objects, mut next_page) = (Vec::<Arc<Object>>::new(), String::new());
        loop {
            let token = utf8_percent_encode(&next_page, NON_ALPHANUMERIC);
            let path = format!("{}?limit={PAGE}&continue={token}{}", self.target.path(), self.target.resource.filter);
            let body = self.page(&path, if next_page.is_empty() { 0 } else { PAGE_RETRIES }).await?;
            let page: Page<'_> = parse(&body)?;
            for item in page.items.into_iter().flatten() {
                let mut object = self.read(item)?;
                if object.is_of_interest() {
                    // A list is in order of name, so an owner's pods come together.
                    if let Some(previous) = objects.last() {
                        object.share_texts(previous);
                    }
                    objects.push(self.calls.shared.known.lock().index.share(object));
                }
            }
            (self.position, next_page) = (page.metadata.resource_version, page.metadata.next_page);
            if next_page.is_empty() {
                break;
            }
        }
        // Another cluster's list must not read as this one's objects having been deleted.
        if self.target.resource.essential {
            self.calls.identify().await?;
        }
        self.calls.shared.update(|known| {
            known.index.replace(self.target, objects);
            known.sight.listed(self.target, asked, &self.position);
        });
        self.calls.shared.meters.lists.add(self.target.resource, 1);
        Ok(asked)
    }

    async fn page(&self, path: &str, retries: u32) -> Result<Vec<u8>, Fault> {
        let mut backoff = Backoff::default();
        for _ in 0..retries {
            match self.calls.fetch(path).await {
                Err(Fault::Failed(_)) => sleep(backoff.next(self.calls.shared.longest_backoff())).await,
                outcome => return outcome,
            }
        }
        self.calls.fetch(path).await
    }

    async fn keep_watching(&mut self, listed: Moment) -> Fault {
        let mut retries = None;
        let mut pace = self.calls.shared.pace.subscribe();
        let mut just_failed = false;
        loop {
            let length = watch_length(*pace.borrow_and_update());
            let (asked, started) = (Moment::now(), Instant::now());
            let outcome = tokio::select! {
                outcome = timeout(length + OVERDUE, self.watch(length)) => outcome,
                _ = pace.changed() => continue,
            };
            let fault = match outcome {
                Ok(Ok(())) if started.elapsed() >= length => {
                    // However late its end arrived, the server ended it no sooner than this.
                    let proven = asked.plus(length);
                    self.calls.shared.known.lock().sight.watched(self.target, listed, proven, &self.position);
                    retries = None;
                    self.backoff.reset();
                    just_failed = false;
                    continue;
                }
                Ok(Ok(())) => Fault::Failed("watches end early; check for a proxy with a short timeout".into()),
                // The position is still good, and a list would only add to the server's load.
                Ok(Err(Fault::Throttled(why, asked))) => {
                    self.calls.shared.known.lock().sight.set_throttled(self.target, true);
                    match self.calls.wait_out(retries.get_or_insert_with(Retries::new), why, asked).await {
                        Ok(()) => continue,
                        Err(fault) => fault,
                    }
                }
                Ok(Err(fault)) => fault,
                Err(_) => Fault::Failed(NO_ANSWER),
            };
            // One broken connection is resumed. After two, the history itself may have changed.
            if just_failed || !matches!(fault, Fault::Failed(_)) {
                return fault;
            }
            self.calls.shared.meters.watch_failures.add(self.target.resource, 1);
            just_failed = true;
        }
    }

    async fn watch(&mut self, length: Duration) -> Result<(), Fault> {
        let path = format!(
            "{}?watch=true&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}{}",
            self.target.path(),
            length.as_secs(),
            utf8_percent_encode(&self.position, NON_ALPHANUMERIC),
            self.target.resource.filter
        );
        let body = StreamReader::new(self.calls.open(&path).await?.body);
        self.calls.shared.known.lock().sight.set_throttled(self.target, false);
        let mut lines = FramedRead::new(body, LinesCodec::new_with_max_length(MAX_EVENT_BYTES));
        while let Some(line) = lines.next().await {
            self.apply(&parse(line.map_err(|error| broken(&error))?.as_bytes())?)?;
            // The link shares this task, and a burst of events must not keep it from its heartbeat.
            tokio::task::consume_budget().await;
        }
        Ok(())
    }

    fn apply(&mut self, event: &Event<'_>) -> Result<(), Fault> {
        let json = event.object.get().as_bytes();
        match event.change {
            "ERROR" => return Err(parse::<Status>(json)?.fault(None)),
            "BOOKMARK" => self.position = parse::<Positioned>(json)?.metadata.resource_version,
            change => {
                let object = self.read(event.object)?;
                self.position = object.meta.resource_version.clone();
                self.calls.shared.update(|known| {
                    if change == "DELETED" || !object.is_of_interest() {
                        known.index.remove(object, known.clock.now());
                    } else {
                        known.index.insert(Arc::new(object));
                    }
                });
            }
        }
        Ok(())
    }

    fn read(&self, json: &RawValue) -> Result<Object, Fault> {
        Object::read(self.target.resource, json.get()).map_err(Fault::Failed)
    }
}
