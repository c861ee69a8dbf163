//! Single requests to the API server, each with a deadline and a size limit.
//!
//! A body is never quoted in an error, since it can hold environment values.

use std::time::Duration;

use adsum_model::link::ClusterIdentity;
use adsum_model::{Text, json_error, root_cause, scrub};
use futures::{FutureExt, TryStreamExt};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::cache::ClusterCache;
use super::health::watch_length;
use crate::cluster::{ApiServer, DEFAULT_RETRY_AFTER, NO_ANSWER, Response, Retries};
use crate::objects::{Named, Resource, WatchTarget};

pub(super) const NO_STORAGE: Text = Text::new_static("the API server cannot reach its storage");
pub(super) const THROTTLED: Text = Text::new_static(
    "the API server throttles the collector (429); check its load and its priority and fairness settings",
);
const BODY_DEADLINE: Duration = Duration::from_secs(30);
const MAX_BODY_BYTES: usize = 128 << 20;

pub(crate) enum ApiError {
    /// Retrying soon will not help.
    Denied(Denial),
    /// The position is too old to go on from.
    Gone,
    Failed(Text),
    /// The same request may be made again after this long.
    Throttled(Text, Duration),
    ClusterReset(ClusterReset),
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Denial {
    #[error("forbidden; grant the collector list and watch")]
    Forbidden,
    #[error("not served by this cluster")]
    NotServed,
}

/// The indexed objects belong to another cluster, or to another history, than the API server now serves.
pub(crate) struct ClusterReset(pub(super) &'static str);

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ApiStatus {
    code: u16,
    pub(crate) message: String,
    details: Option<Details>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Details {
    retry_after_seconds: Option<u64>,
}

impl ApiStatus {
    /// `retry_after` is the response's header. An error in the middle of a watch has none.
    pub(super) fn fault(&self, retry_after: Option<Duration>) -> ApiError {
        let in_body = self.details.as_ref().and_then(|it| it.retry_after_seconds).map(Duration::from_secs);
        let answered = || scrub(&format!("the API server answered {}: {}", self.code, self.message));
        match self.code {
            401 => {
                ApiError::Failed("the API server rejects the credentials (401); sign in to the cluster again".into())
            }
            403 => ApiError::Denied(Denial::Forbidden),
            404 => ApiError::Denied(Denial::NotServed),
            410 => ApiError::Gone,
            429 => ApiError::Throttled(THROTTLED, retry_after.max(in_body).unwrap_or(DEFAULT_RETRY_AFTER)),
            503 if let Some(wait) = retry_after.max(in_body) => ApiError::Throttled(answered(), wait),
            504 => ApiError::Failed(NO_STORAGE),
            _ => ApiError::Failed(answered()),
        }
    }
}

/// The part of a list, or of a bookmark, that says where it stands.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ListMeta {
    pub(super) resource_version: Text,
    #[serde(rename = "continue")]
    pub(super) next_page: String,
}

#[derive(Deserialize)]
pub(super) struct WithListMeta {
    pub(super) metadata: ListMeta,
}

#[derive(Deserialize)]
pub(super) struct Page<'a> {
    pub(super) metadata: ListMeta,
    #[serde(borrow)]
    pub(super) items: Option<Vec<&'a RawValue>>,
}

pub(super) fn parse_body<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, ApiError> {
    serde_json::from_slice(json).map_err(|error| {
        ApiError::Failed(format!("the API server's answer is unreadable: {}", json_error(&error)).into())
    })
}

pub(super) fn connection_error(error: &dyn std::error::Error) -> ApiError {
    ApiError::Failed(scrub(&format!("the connection to the API server broke: {}", root_cause(error))))
}

/// How long a throttled request is made again.
#[derive(Clone, Copy)]
pub(crate) enum RetryPolicy<'a> {
    /// While the next attempt would begin within this time of the first.
    Within(Duration),
    /// Without end, on behalf of this resource.
    Forever(&'a WatchTarget),
}

#[derive(Clone, Copy)]
pub(crate) struct ApiClient<'a> {
    pub(crate) server: &'a dyn ApiServer,
    pub(crate) cache: &'a ClusterCache,
    pub(crate) retry: RetryPolicy<'a>,
}

impl ApiClient<'_> {
    /// A successful response, with its body still to come. It is asked for once.
    pub(super) async fn open(self, path: &str) -> Result<Response, ApiError> {
        let response = self.server.get(path).await.map_err(ApiError::Failed)?;
        if response.status == 200 {
            return Ok(response);
        }
        let Response { status: code, retry_after, .. } = response;
        let status: ApiStatus =
            serde_json::from_slice(&read_body(response).await.unwrap_or_default()).unwrap_or_default();
        Err(ApiStatus { code, ..status }.fault(retry_after))
    }

    /// Waits as the server has asked, or gives up. A resource that is kept waiting for longer than a watch lasts is
    /// lost meanwhile, so that nothing rests on it and the cause is shown.
    pub(super) async fn wait_out(self, retries: &mut Retries, why: Text, asked: Duration) -> Result<(), ApiError> {
        let wait = retries.next_wait(asked);
        let held_up = retries.elapsed() + wait;
        match self.retry {
            RetryPolicy::Within(limit) if held_up >= limit => return Err(ApiError::Throttled(why, wait)),
            RetryPolicy::Within(_) => {}
            RetryPolicy::Forever(target) => {
                self.cache.failures.add(&target.resource, 1);
                if held_up >= watch_length(self.cache.heartbeat_interval()) {
                    self.cache.update(|state| state.health.failed(target, why));
                }
            }
        }
        tokio::time::sleep(wait).await;
        Ok(())
    }

    pub(super) async fn fetch(self, path: &str) -> Result<Vec<u8>, ApiError> {
        let mut retries = Retries::new();
        let response = loop {
            match self.open(path).await {
                Err(ApiError::Throttled(why, asked)) => self.wait_out(&mut retries, why, asked).await?,
                opened => break opened?,
            }
        };
        if let Some(date) = response.date {
            self.cache.state.lock().clock.correct(date);
        }
        read_body(response).await
    }

    /// Notes which cluster answers, and notices if it is not the one that answered before.
    pub(crate) async fn identify(self) -> Result<(), ApiError> {
        let mut is_absent = false;
        let uid = async {
            let read = self.field("/api/v1/namespaces/kube-system", "/metadata/uid").await;
            is_absent = matches!(&read, Err(ApiError::Denied(Denial::NotServed)));
            unless_denied(read)
        };
        let (uid, version) = tokio::try_join!(uid, self.field("/version", "/gitVersion").map(unless_denied))?;
        self.cache.update(|state| {
            let before = state.cluster.get_or_insert_default();
            // That namespace cannot be deleted. A new API server answers lists for a moment before it has made it.
            if before.uid.is_some() && is_absent {
                return Err(ApiError::Failed("the cluster has no namespace kube-system yet".into()));
            }
            if before.uid.is_some() && uid.is_some() && before.uid != uid {
                return Err(ApiError::ClusterReset(ClusterReset("another cluster now answers at this address")));
            }
            *before = ClusterIdentity { uid: uid.or(before.uid.take()), version };
            Ok(())
        })
    }

    /// Whether the cluster has a resource. Every client may read the lists of them.
    pub(crate) async fn serves(self, resource: &Resource) -> Result<bool, ApiError> {
        #[derive(Deserialize)]
        struct Group {
            resources: Vec<Named>,
        }
        match self.fetch(&resource.group_path()).await {
            Ok(body) => {
                let mut names = parse_body::<Group>(&body)?.resources.into_iter().filter_map(|it| it.name);
                Ok(names.any(|name| name == resource.plural))
            }
            Err(ApiError::Denied(Denial::NotServed)) => Ok(false),
            Err(fault) => Err(fault),
        }
    }

    /// One string of an object.
    async fn field(self, path: &str, pointer: &str) -> Result<Option<Text>, ApiError> {
        let object: serde_json::Value = parse_body(&self.fetch(path).await?)?;
        Ok(object.pointer(pointer).and_then(|it| it.as_str()).map(scrub))
    }
}

fn unless_denied(read: Result<Option<Text>, ApiError>) -> Result<Option<Text>, ApiError> {
    if let Err(ApiError::Denied(_)) = read { Ok(None) } else { read }
}

pub(crate) async fn read_body(mut response: Response) -> Result<Vec<u8>, ApiError> {
    let reading = async {
        let mut body = Vec::new();
        while let Some(chunk) = response.body.try_next().await.map_err(|error| connection_error(&error))? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_BODY_BYTES {
                return Err(ApiError::Failed("the API server's answer is too large".into()));
            }
        }
        Ok(body)
    };
    tokio::time::timeout(BODY_DEADLINE, reading).await.unwrap_or(Err(ApiError::Failed(NO_ANSWER)))
}
