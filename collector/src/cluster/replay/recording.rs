//! A recording is JSON lines: a [`Header`], then each watch event with its resource and its time.
//!
//! Two resources are not Kubernetes' own: `log` is a line of a container's log, and `host` is what a host answers.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use adsum_model::Timestamp;
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
pub(super) struct Header {
    pub(super) recorded: Timestamp,
    pub(super) version: String,
    pub(super) uid: String,
}

#[derive(Deserialize)]
pub(super) struct RecordedEvent {
    pub(super) ms: u64,
    resource: String,
    #[serde(rename = "type", default)]
    pub(super) change: String,
    pub(super) object: Value,
}

impl RecordedEvent {
    pub(super) fn position(&self) -> u64 {
        self.object["metadata"]["resourceVersion"].as_str().and_then(|text| text.parse().ok()).unwrap_or(0)
    }
}

pub(super) struct Recording {
    pub(super) header: Header,
    pub(super) by_resource: BTreeMap<String, Vec<RecordedEvent>>,
    /// How far its times have been moved.
    pub(super) moved_seconds: i64,
}

impl Recording {
    pub(super) fn parse(text: &str) -> Result<Self, serde_json::Error> {
        let (header, events) = text.split_once('\n').unwrap_or((text, ""));
        let mut by_resource = BTreeMap::<_, Vec<_>>::new();
        for line in events.lines() {
            let event: RecordedEvent = serde_json::from_str(line)?;
            by_resource.entry(event.resource.clone()).or_default().push(event);
        }
        Ok(Self { header: serde_json::from_str(header)?, by_resource, moved_seconds: 0 })
    }

    /// Drops the wait for the events of its first seconds, and moves every time so that the rest begins now.
    pub(super) fn begin_now(&mut self, skipped: Duration) {
        let now = Timestamp::from(SystemTime::now());
        self.moved_seconds = (now.millis() - (self.header.recorded + skipped).millis()) / 1000;
        self.header.recorded = now;
        for event in self.by_resource.values_mut().flatten() {
            event.ms = event.ms.saturating_sub(adsum_model::millis(skipped));
            move_times(&mut event.object, self.moved_seconds);
        }
    }
}

fn move_times(value: &mut Value, seconds: i64) {
    match value {
        Value::String(text) if let Ok(time) = text.parse::<Timestamp>() => {
            *text = Timestamp::from_millis(time.millis() + seconds * 1000).to_seconds();
        }
        Value::Array(items) => items.iter_mut().for_each(|item| move_times(item, seconds)),
        Value::Object(fields) => fields.values_mut().for_each(|field| move_times(field, seconds)),
        _ => {}
    }
}
