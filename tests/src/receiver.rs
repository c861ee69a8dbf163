//! An HTTP server on loopback that keeps what it is sent, and answers as it is told to.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{AppendHeaders, IntoResponse, Response};
use serde_json::Value;

use crate::background::Background;

#[derive(Clone, Debug)]
pub struct Received {
    pub at: Instant,
    /// The path and the query.
    pub target: String,
    pub headers: HeaderMap,
    pub text: String,
    pub json: Value,
    /// Whether the answer was 2xx.
    pub taken: bool,
}

#[derive(Clone)]
pub enum Answer {
    Status(u16),
    WithHeader(u16, &'static str, &'static str),
    /// It reads the request, and never answers.
    Nothing,
}

struct Inbox {
    requests: Vec<Received>,
    answer: Box<dyn Fn(&Value) -> Answer + Send>,
}

pub struct Receiver {
    /// Its URL, with no path.
    pub url: String,
    inbox: Arc<Mutex<Inbox>>,
    _serving: Background,
}

impl Receiver {
    /// Answers 200 to everything, from a thread of its own, so that tests which block can use it too.
    pub fn start() -> Self {
        let inbox = Arc::new(Mutex::new(Inbox { requests: Vec::new(), answer: Box::new(|_| Answer::Status(200)) }));
        let (_serving, url) = Background::serve(axum::Router::new().fallback(take).with_state(inbox.clone()));
        Self { url, inbox, _serving }
    }

    pub fn answer(&self, answer: Answer) {
        self.answer_by(move |_| answer.clone());
    }

    pub fn answer_by(&self, answer: impl Fn(&Value) -> Answer + Send + 'static) {
        self.inbox.lock().unwrap().answer = Box::new(answer);
    }

    /// Every request, in order.
    pub fn requests(&self) -> Vec<Received> {
        self.inbox.lock().unwrap().requests.clone()
    }

    /// The bodies that it took.
    pub fn taken(&self) -> Vec<Value> {
        self.requests().into_iter().filter(|it| it.taken).map(|it| it.json).collect()
    }

    /// `STATUS KIND LOCATION,...` of each alert that it took as a webhook.
    pub fn gists(&self) -> Vec<String> {
        self.taken().iter().map(gist).collect()
    }
}

pub fn gist(alert: &Value) -> String {
    let locations = alert["locations"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
    let status = alert["status"].as_str().unwrap();
    let kind = alert["kind"].as_str().unwrap();
    format!("{status} {kind} {}", Vec::from_iter(locations).join(",")).trim_end().to_owned()
}

async fn take(State(inbox): State<Arc<Mutex<Inbox>>>, uri: Uri, headers: HeaderMap, text: String) -> Response {
    let answer = {
        let mut inbox = inbox.lock().unwrap();
        let json = serde_json::from_str(&text).unwrap_or_default();
        let answer = (inbox.answer)(&json);
        let taken = matches!(answer, Answer::Status(200..300));
        inbox.requests.push(Received { at: Instant::now(), target: uri.to_string(), headers, text, json, taken });
        answer
    };
    let (status, header) = match answer {
        Answer::Status(status) => (status, None),
        Answer::WithHeader(status, name, value) => (status, Some((name, value))),
        Answer::Nothing => std::future::pending().await,
    };
    // As many servers do, it quotes the path, which may be a secret.
    (StatusCode::from_u16(status).unwrap(), AppendHeaders(header), format!("POST {uri}")).into_response()
}
