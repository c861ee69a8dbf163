//! Single requests to the API server, each with a deadline and a size limit.
//!
//! A body is never quoted in an error, since it can hold environment values.

use std::time::Duration;

use adsum_model::Text;
use adsum_model::link::ClusterIdentity;
use adsum_model::text::{json_error, root_cause, scrub};
use futures::{FutureExt, TryStreamExt};
use serde::Deserialize;

use super::{Discontinuity, NO_ANSWER, watch_length};
use crate::cluster::{ApiServer, DEFAULT_RETRY_AFTER, Response, Retries};
use crate::objects::{Resource, Target};
use crate::shared::Shared;

pub(super) const NO_STORAGE: Text = Text::new_static("the API server cannot reach its storage");
const NOT_SERVED: Text = Text::new_static("not served by this cluster");
pub(super) const THROTTLED: Text = Text::new_static(
    "the API server throttles the collector (429); check its load and its priority and fairness settings",
);
const BODY_DEADLINE: Duration = Duration::from_secs(30);
const MAX_BODY_BYTES: usize = 128 << 20;

pub(crate) enum Fault {
    /// Forbidden, or not served at all. Retrying soon will not help.
    Denied(Text),
    /// The position is too old to go on from.
    Gone,
    Failed(Text),
    /// The same request may be made again after this long.
    Throttled(Text, Duration),
    Discontinuity(Discontinuity),
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Status {
    code: u16,
    pub(crate) message: String,
    details: Option<Details>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Details {
    retry_after_seconds: Option<u64>,
}

impl Status {
    /// `retry_after` is the response's header. An error in the middle of a watch has none.
    pub(super) fn fault(&self, retry_after: Option<Duration>) -> Fault {
        let in_body = self.details.as_ref().and_then(|it| it.retry_after_seconds).map(Duration::from_secs);
        let answered = || scrub(&format!("the API server answered {}: {}", self.code, self.message));
        match self.code {
            401 => Fault::Failed("the API server rejects the credentials (401); sign in to the cluster again".into()),
            403 => Fault::Denied("forbidden; grant the collector list and watch".into()),
            404 => Fault::Denied(NOT_SERVED),
            410 => Fault::Gone,
            429 => Fault::Throttled(THROTTLED, retry_after.max(in_body).unwrap_or(DEFAULT_RETRY_AFTER)),
            503 if let Some(wait) = retry_after.max(in_body) => Fault::Throttled(answered(), wait),
            504 => Fault::Failed(NO_STORAGE),
            _ => Fault::Failed(answered()),
        }
    }
}

/// The part of a list, or of a bookmark, that says where it stands.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Position {
    pub(super) resource_version: Text,
    #[serde(rename = "continue")]
    pub(super) next_page: String,
}

#[derive(Deserialize)]
pub(super) struct Positioned {
    pub(super) metadata: Position,
}

pub(super) fn parse<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, Fault> {
    serde_json::from_slice(json)
        .map_err(|error| Fault::Failed(format!("the API server's answer is unreadable: {}", json_error(&error)).into()))
}

pub(super) fn broken(error: &dyn std::error::Error) -> Fault {
    Fault::Failed(scrub(&format!("the connection to the API server broke: {}", root_cause(error))))
}

/// How long a throttled request is made again.
#[derive(Clone, Copy)]
pub(super) enum Patience<'a> {
    /// While the next attempt would begin within this time of the first.
    Within(Duration),
    /// Without end, on behalf of this resource.
    Following(&'a Target),
}

#[derive(Clone, Copy)]
pub(super) struct Calls<'a> {
    pub(super) cluster: &'a dyn ApiServer,
    pub(super) shared: &'a Shared,
    pub(super) patience: Patience<'a>,
}

impl Calls<'_> {
    /// A successful response, with its body still to come. It is asked for once.
    pub(super) async fn open(self, path: &str) -> Result<Response, Fault> {
        let response = self.cluster.get(path).await.map_err(Fault::Failed)?;
        if response.status == 200 {
            return Ok(response);
        }
        let (code, retry_after) = (response.status, response.retry_after);
        let status: Status = serde_json::from_slice(&whole(response).await.unwrap_or_default()).unwrap_or_default();
        Err(Status { code, ..status }.fault(retry_after))
    }

    /// Waits as the server has asked, or gives up. A resource that is kept waiting for longer than a watch lasts is
    /// lost meanwhile, so that nothing rests on it and the cause is shown.
    pub(super) async fn wait_out(self, retries: &mut Retries, why: Text, asked: Duration) -> Result<(), Fault> {
        let wait = retries.next_wait(asked);
        let held_up = retries.elapsed() + wait;
        match self.patience {
            Patience::Within(limit) if held_up >= limit => return Err(Fault::Throttled(why, wait)),
            Patience::Within(_) => {}
            Patience::Following(target) => {
                self.shared.meters.watch_failures.add(target.resource, 1);
                if held_up >= watch_length(self.shared.pace()) {
                    self.shared.update(|known| known.sight.failed(target, why));
                }
            }
        }
        tokio::time::sleep(wait).await;
        Ok(())
    }

    pub(super) async fn fetch(self, path: &str) -> Result<Vec<u8>, Fault> {
        let mut retries = Retries::new();
        let response = loop {
            match self.open(path).await {
                Err(Fault::Throttled(why, asked)) => self.wait_out(&mut retries, why, asked).await?,
                opened => break opened?,
            }
        };
        if let Some(date) = response.date {
            self.shared.known.lock().clock.correct(date);
        }
        whole(response).await
    }

    /// Notes which cluster answers, and notices if it is not the one that answered before.
    pub(super) async fn identify(self) -> Result<(), Fault> {
        let mut is_absent = false;
        let uid = async {
            let read = self.field("/api/v1/namespaces/kube-system", "/metadata/uid").await;
            is_absent = matches!(&read, Err(Fault::Denied(why)) if *why == NOT_SERVED);
            unless_denied(read)
        };
        let (uid, version) = tokio::try_join!(uid, self.field("/version", "/gitVersion").map(unless_denied))?;
        self.shared.update(|known| {
            let before = known.cluster.get_or_insert_default();
            // That namespace cannot be deleted. A new API server answers lists for a moment before it has made it.
            if before.uid.is_some() && is_absent {
                return Err(Fault::Failed("the cluster has no namespace kube-system yet".into()));
            }
            if before.uid.is_some() && uid.is_some() && before.uid != uid {
                return Err(Fault::Discontinuity(Discontinuity("another cluster now answers at this address")));
            }
            *before = ClusterIdentity { uid: uid.or(before.uid.take()), version };
            Ok(())
        })
    }

    /// Whether the cluster has a resource. Every client may read the lists of them.
    pub(super) async fn serves(self, resource: Resource) -> Result<bool, Fault> {
        #[derive(Deserialize)]
        struct Group {
            resources: Vec<Named>,
        }
        #[derive(Deserialize)]
        struct Named {
            name: Text,
        }
        match self.fetch(&resource.group_path()).await {
            Ok(body) => Ok(parse::<Group>(&body)?.resources.iter().any(|served| served.name == resource.plural)),
            Err(Fault::Denied(why)) if why == NOT_SERVED => Ok(false),
            Err(fault) => Err(fault),
        }
    }

    /// One string of an object.
    async fn field(self, path: &str, pointer: &str) -> Result<Option<Text>, Fault> {
        let object: serde_json::Value = parse(&self.fetch(path).await?)?;
        Ok(object.pointer(pointer).and_then(|it| it.as_str()).map(scrub))
    }
}

fn unless_denied(read: Result<Option<Text>, Fault>) -> Result<Option<Text>, Fault> {
    if let Err(Fault::Denied(_)) = read { Ok(None) } else { read }
}

pub(crate) async fn whole(mut response: Response) -> Result<Vec<u8>, Fault> {
    let reading = async {
        let mut body = Vec::new();
        while let Some(chunk) = response.body.try_next().await.map_err(|error| broken(&error))? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_BODY_BYTES {
                return Err(Fault::Failed("the API server's answer is too large".into()));
            }
        }
        Ok(body)
    };
    tokio::time::timeout(BODY_DEADLINE, reading).await.unwrap_or(Err(Fault::Failed(NO_ANSWER)))
}
