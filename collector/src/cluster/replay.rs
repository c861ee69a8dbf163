//! An API server that plays a recording at its original speed, and then stays as the recording left it.
//!
//! A recording is JSON lines: a [`Header`], then each watch event with its resource and its time.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use adsum_model::{Text, Timestamp};
use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::{self, BoxStream, StreamExt};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

use super::api::{ApiServer, Response};

#[derive(Deserialize)]
struct Header {
    recorded: Timestamp,
    version: String,
    uid: String,
}

#[derive(Deserialize)]
struct RecordedEvent {
    ms: u64,
    resource: String,
    #[serde(rename = "type")]
    change: String,
    object: Value,
}

impl RecordedEvent {
    fn position(&self) -> u64 {
        self.object["metadata"]["resourceVersion"].as_str().and_then(|text| text.parse().ok()).unwrap_or(0)
    }
}

/// A recorded cluster.
pub struct Replay {
    header: Header,
    events: Vec<RecordedEvent>,
    started: Instant,
}

impl Replay {
    /// Starts playing.
    pub fn new(recording: &str) -> Result<Self, serde_json::Error> {
        let (header, events) = recording.split_once('\n').unwrap_or((recording, ""));
        let events = events.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
        Ok(Self { header: serde_json::from_str(header)?, events, started: Instant::now() })
    }

    /// The events of a resource up to `until`, each with the instant at which it is due.
    fn events(&self, resource: &str, until: Instant) -> impl Iterator<Item = (Instant, &RecordedEvent)> {
        let events = self.events.iter().filter(move |event| event.resource == resource);
        let timed = events.map(|event| (self.started + Duration::from_millis(event.ms), event));
        timed.filter(move |(due, _)| *due <= until)
    }

    fn list(&self, resource: &str) -> Value {
        let mut objects = BTreeMap::new();
        let mut position = 0;
        for (_, event) in self.events(resource, Instant::now()) {
            position = event.position().max(position);
            let uid = event.object["metadata"]["uid"].as_str();
            match event.change.as_str() {
                "DELETED" => objects.remove(&uid),
                _ => objects.insert(uid, &event.object),
            };
        }
        json!({"metadata": {"resourceVersion": position.to_string()}, "items": Vec::from_iter(objects.values())})
    }

    /// The API versions, plurals and kinds of the objects that name their version.
    fn resources(&self) -> BTreeSet<(&str, &str, &str)> {
        let named = self
            .events
            .iter()
            .map(|it| Some((it.object["apiVersion"].as_str()?, &*it.resource, it.object["kind"].as_str()?)));
        named.flatten().collect()
    }

    fn groups(&self) -> Value {
        let versions = self.resources().into_iter().filter_map(|(api_version, ..)| api_version.split_once('/'));
        json!({"groups": Vec::from_iter(versions.map(|(name, version)| json!({"name": name, "versions": [{"version": version}]})))})
    }

    fn group(&self, api_version: &str) -> Value {
        let own = self.resources().into_iter().filter(|(other, ..)| *other == api_version);
        json!({"resources": Vec::from_iter(own.map(|(_, name, kind)| json!({"name": name, "kind": kind, "namespaced": true})))})
    }

    fn watch(&self, resource: &str, after: u64, timeout: Duration) -> BoxStream<'static, Bytes> {
        let end = Instant::now() + timeout;
        let lines: Vec<(Instant, String)> = self
            .events(resource, end)
            .filter(|(_, event)| event.position() > after)
            .map(|(due, event)| (due, format!("{}\n", json!({"type": event.change, "object": event.object}))))
            .chain([(end, String::new())])
            .collect();
        let when_due = async |(due, line): (Instant, String)| {
            sleep_until(due).await;
            Bytes::from(line)
        };
        stream::iter(lines).then(when_due).boxed()
    }
}

impl ApiServer for Replay {
    fn get<'a>(&'a self, path: &'a str) -> BoxFuture<'a, Result<Response, Text>> {
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let number = |name: &str| query.split('&').find_map(|pair| pair.strip_prefix(name)?.parse::<u64>().ok());
        let whole = |value: Value| stream::iter([Bytes::from(value.to_string())]).boxed();
        // Knative's Services share their plural with Kubernetes' own.
        let group = if path.starts_with("/apis/serving.knative.dev/") { ".serving.knative.dev" } else { "" };
        let resource = format!("{}{group}", path.rsplit('/').next().unwrap_or_default());
        let body = match (resource.as_str(), number("timeoutSeconds=")) {
            ("apis", _) => whole(self.groups()),
            _ if let Some(api_version) = path.strip_prefix("/apis/").filter(|it| it.matches('/').count() == 1) => {
                whole(self.group(api_version))
            }
            ("version", _) => whole(json!({"gitVersion": self.header.version})),
            ("kube-system", _) => whole(json!({"metadata": {"uid": self.header.uid}})),
            (resource, Some(seconds)) => {
                self.watch(resource, number("resourceVersion=").unwrap_or(0), Duration::from_secs(seconds))
            }
            (resource, None) => whole(self.list(resource)),
        };
        let date = Some(self.header.recorded + self.started.elapsed());
        Box::pin(std::future::ready(Ok(Response { status: 200, date, retry_after: None, body: body.map(Ok).boxed() })))
    }
}
