//! An API server that plays a recording at its original speed, and then stays as the recording left it.

mod logs;
mod recording;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use adsum_model::{Text, Timestamp};
use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::{self, BoxStream, StreamExt};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

use self::recording::{RecordedEvent, Recording};
use super::api::{ApiServer, Response};

/// A recorded cluster.
#[derive(derive_more::Debug)]
#[debug("Replay")]
pub struct Replay {
    recording: Recording,
    started: Instant,
}

#[derive(Clone, Copy)]
struct Query<'a>(&'a str);

impl<'a> Query<'a> {
    fn text(self, name: &str) -> Option<Cow<'a, str>> {
        let value = self.0.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))?;
        Some(percent_decode_str(value).decode_utf8_lossy())
    }

    fn number(self, name: &str) -> Option<u64> {
        self.text(name)?.parse().ok()
    }
}

fn when_due(lines: Vec<(Instant, String)>) -> BoxStream<'static, Bytes> {
    let wait = async |(due, line): (Instant, String)| {
        sleep_until(due).await;
        Bytes::from(line)
    };
    stream::iter(lines).then(wait).boxed()
}

fn whole(value: &Value) -> BoxStream<'static, Bytes> {
    stream::iter([Bytes::from(value.to_string())]).boxed()
}

impl Replay {
    /// Starts playing, with the cluster's clock at the time of the recording.
    pub fn new(recording: &str) -> Result<Self, serde_json::Error> {
        Ok(Self { recording: Recording::parse(recording)?, started: Instant::now() })
    }

    /// Starts playing after the first seconds, as if it all happened now.
    pub fn as_of_now(recording: &str, skipped: Duration) -> Result<Self, serde_json::Error> {
        let mut replay = Self::new(recording)?;
        replay.recording.begin_now(skipped);
        Ok(replay)
    }

    /// What a host answers at present.
    pub(crate) fn host(&self, name: &str) -> Option<&Value> {
        self.past("host").map(|event| &event.object).filter(|host| host["name"] == name).last()
    }

    /// How many seconds later than recorded it plays.
    pub(crate) fn moved_seconds(&self) -> i64 {
        self.recording.moved_seconds
    }

    fn date(&self) -> Timestamp {
        self.recording.header.recorded + self.started.elapsed()
    }

    /// The events of a resource, each with the instant at which it is due.
    fn events(&self, resource: &str) -> impl Iterator<Item = (Instant, &RecordedEvent)> {
        let events = self.recording.by_resource.get(resource).into_iter().flatten();
        events.map(|event| (self.started + Duration::from_millis(event.ms), event))
    }

    fn past(&self, resource: &str) -> impl Iterator<Item = &RecordedEvent> {
        let now = Instant::now();
        self.events(resource).filter(move |(due, _)| *due <= now).map(|(_, event)| event)
    }

    fn list(&self, resource: &str, is_probe: bool) -> Value {
        let mut objects = BTreeMap::new();
        let mut position = 0;
        for event in self.past(resource) {
            position = event.position().max(position);
            let uid = event.object["metadata"]["uid"].as_str();
            match event.change.as_str() {
                "DELETED" => objects.remove(&uid),
                _ => objects.insert(uid, &event.object),
            };
        }
        let items = Vec::from_iter(objects.values().take(if is_probe { 1 } else { usize::MAX }));
        json!({"metadata": {"resourceVersion": position.to_string()}, "items": items})
    }

    fn pod(&self, name: &str) -> Option<&Value> {
        let last = self.past("pods").filter(|event| event.object["metadata"]["name"] == name).last()?;
        (last.change != "DELETED").then_some(&last.object)
    }

    /// The API versions, plurals and kinds of the objects that name their version.
    fn resources(&self) -> BTreeSet<(&str, &str, &str)> {
        let all =
            self.recording.by_resource.iter().flat_map(|(plural, events)| events.iter().map(move |it| (plural, it)));
        let named =
            all.map(|(plural, it)| Some((it.object["apiVersion"].as_str()?, &**plural, it.object["kind"].as_str()?)));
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
        let events = self.events(resource).filter(|(due, event)| *due <= end && event.position() > after);
        let lines = events.map(|(due, it)| (due, format!("{}\n", json!({"type": it.change, "object": it.object}))));
        when_due(lines.chain([(end, String::new())]).collect())
    }

    fn body(&self, path: &str, query: Query<'_>) -> Option<BoxStream<'static, Bytes>> {
        let header = &self.recording.header;
        Some(match Vec::from_iter(path.split('/').skip(1))[..] {
            ["apis"] => whole(&self.groups()),
            ["apis", group, version] => whole(&self.group(&format!("{group}/{version}"))),
            ["version"] => whole(&json!({"gitVersion": header.version})),
            [.., "namespaces", "kube-system"] => whole(&json!({"metadata": {"uid": header.uid}})),
            [.., "pods", name] => whole(self.pod(name)?),
            [.., "pods", name, "log"] => self.log(self.pod(name)?, query),
            // Knative's Services share their plural with Kubernetes' own.
            ["apis", group @ "serving.knative.dev", .., plural] => self.objects(&format!("{plural}.{group}"), query),
            [.., plural] => self.objects(plural, query),
            [] => return None,
        })
    }

    fn objects(&self, resource: &str, query: Query<'_>) -> BoxStream<'static, Bytes> {
        let after = query.number("resourceVersion").unwrap_or(0);
        match query.number("timeoutSeconds") {
            Some(seconds) => self.watch(resource, after, Duration::from_secs(seconds)),
            None => whole(&self.list(resource, query.number("limit") == Some(1))),
        }
    }
}

impl ApiServer for Replay {
    fn get<'a>(&'a self, path: &'a str) -> BoxFuture<'a, Result<Response, Text>> {
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let (status, body) =
            self.body(path, Query(query)).map_or_else(|| (404, stream::empty().boxed()), |it| (200, it));
        let response = Response { status, date: Some(self.date()), retry_after: None, body: body.map(Ok).boxed() };
        Box::pin(std::future::ready(Ok(response)))
    }
}
