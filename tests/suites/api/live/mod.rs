//! What a console is sent.

mod agreement;
mod overview;
mod search;
mod subscriptions;
mod views;

use std::fmt::Debug;
use std::time::Instant;

use adsum_model::Reason;
use adsum_model::link::Report;
use adsum_tests::WAIT_TIMEOUT;
use adsum_tests::scripted::failing;
use serde_json::{Value, json};

use super::{Server, Stream};

const NOTHING: [&str; 0] = [];

pub(super) struct Console {
    stream: Stream,
    id: u32,
    /// The latest of each part.
    shown: Value,
}

impl Server {
    pub(super) async fn console(&self, token: &str) -> Console {
        let mut stream =
            Stream { channel: self.client(token).open("/v1/live", &()).await.unwrap(), cursor: String::new() };
        stream.expect(&["hello"]).await;
        Console { stream, id: 0, shown: Value::Null }
    }
}

impl Console {
    /// Subscribes, and returns the first frame that answers.
    pub(super) async fn look(&mut self, mut subscription: Value) -> Value {
        (self.id, self.shown) = (self.id + 1, json!({}));
        subscription["id"] = self.id.into();
        self.stream.channel.send(subscription.to_string()).await.unwrap();
        self.frame().await
    }

    async fn frame(&mut self) -> Value {
        loop {
            let frame = self.stream.message().await;
            assert_eq!(frame["type"], "frame", "{frame}");
            if frame["id"] == self.id {
                self.shown.as_object_mut().unwrap().extend(frame.as_object().unwrap().clone());
                return frame;
            }
        }
    }

    /// Waits until the page shows this, and returns the parts that were sent meanwhile.
    async fn shows<T: PartialEq<E> + Debug, E: Debug>(
        &mut self,
        gist: impl Fn(&Value) -> T,
        expected: E,
    ) -> Vec<String> {
        let began = Instant::now();
        let mut sent = Vec::new();
        while gist(&self.shown) != expected {
            assert!(began.elapsed() < WAIT_TIMEOUT, "expected {expected:?}, and last saw {:?}", gist(&self.shown));
            sent.extend(parts(&self.frame().await));
        }
        sent.sort();
        sent.dedup();
        sent
    }
}

fn parts(frame: &Value) -> Vec<String> {
    let mut names = Vec::from_iter(frame.as_object().unwrap().keys().cloned());
    names.retain(|it| !["type", "id", "time"].contains(&it.as_str()));
    names.sort();
    names
}

/// The fleet view. Each setting goes where it belongs.
pub(super) fn fleet(settings: Value) -> Value {
    let all = json!({"first": 0, "count": 1_000});
    let mut subscription = json!({"view": {"type": "fleet", "rows": all, "columns": all}});
    for (name, value) in settings.as_object().unwrap() {
        let place = if name == "filter" || name == "search" { &mut subscription } else { &mut subscription["view"] };
        place[name] = value.clone();
    }
    subscription
}

pub(super) fn workload(name: &str, page: u64, focus: Option<&str>) -> Value {
    json!({"filter": {"workload": name}, "view": {"type": "workload", "page": page, "focus": focus}})
}

pub(super) fn locations(search: &str, page: u64) -> Value {
    json!({"search": search, "view": {"type": "locations", "page": page}})
}

fn words(value: &Value) -> String {
    match value {
        // Nearly all here are of this kind.
        Value::String(text) => text.replace("/deployment:", "/"),
        Value::Array(items) => Vec::from_iter(items.iter().map(words)).join(","),
        Value::Null => "-".into(),
        other => other.to_string(),
    }
}

/// These fields of each item of a list.
fn lines(list: &Value, fields: &[&str]) -> Vec<String> {
    let line = |item: &Value| Vec::from_iter(fields.iter().map(|it| words(&item[it]))).join(" ");
    list.as_array().unwrap().iter().map(line).collect()
}

/// `COLUMNS | WORKLOAD: COLUMN VERSION STATE, … | …`.
fn grid(frame: &Value) -> String {
    let cell = |(column, it): (&String, &Value)| {
        format!(
            "{column} {} {}",
            it["version"].as_str().filter(|it| !it.is_empty()).unwrap_or("-"),
            words(&it["state"])
        )
    };
    let cells = |row: &Value| Vec::from_iter(row["cells"].as_object().unwrap().iter().map(cell)).join(", ");
    let rows =
        frame["grid"]["rows"].as_array().unwrap().iter().map(|it| format!("{}: {}", words(&it["workload"]), cells(it)));
    Vec::from_iter([lines(&frame["grid"]["columns"], &["name"]).join(" ")].into_iter().chain(rows)).join(" | ")
}

fn counts(frame: &Value) -> Value {
    frame["overview"]["states"].clone()
}

fn places(frame: &Value) -> Vec<String> {
    lines(&frame["workload"]["places"], &["location", "state", "confirmedAt"])
}

fn history(frame: &Value) -> Vec<String> {
    lines(&frame["history"]["items"], &["location", "event"])
}

fn crashing(workload: &str) -> Report {
    failing(workload, "v2", Reason::CONTAINER_EXITED, "it exited")
}
