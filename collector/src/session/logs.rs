//! A container's log, of its present run or of the last that ended.

use std::time::Duration;

use adsum_model::link::Refusal;
use adsum_model::root_cause;
use adsum_model::session::{ChosenReplica, FromReplica, Logs, OUTPUT, code};
use adsum_transport::Packet;
use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt};
use tokio::time::timeout;

use super::client::Client;
use super::pod::{PodApi, connection_lost};
use crate::objects::{ContainerState, Pod};

const QUIET: Duration = Duration::from_secs(20);
/// What a kubelet sends in place of a log that it has deleted, with the status 200.
const DELETED: &[u8] = b"unable to retrieve container logs for ";
/// How a kubelet refuses when the run that has ended is, to it, still the present one.
const NO_PREVIOUS: &str = "previous terminated container";

type Body = BoxStream<'static, std::io::Result<Bytes>>;

pub(super) async fn read(
    api: &PodApi<'_>,
    pod: &Pod,
    crashed: bool,
    logs: &Logs,
    mut client: Client<'_>,
) -> Result<i32, Refusal> {
    let container = pod.containers.iter().find(|it| it.spec.name == api.target.container);
    let restarted = container.is_some_and(|it| it.is_running() && it.last_exit.is_some());
    let wants_previous = logs.previous.unwrap_or(crashed && (logs.prefer_crashed || !logs.follow));
    // To a kubelet, a run that has ended is the present one until it has planned the next.
    let (previous, mut body) = match container.map(|it| &it.state) {
        Some(ContainerState::Ended(_)) => (!pod.finished, of_ended_run(api, logs, false, false).await?),
        Some(ContainerState::Running { .. }) if !(restarted && wants_previous) => {
            (false, open(api, logs, logs.follow.then_some("follow")).await?)
        }
        _ => (true, of_ended_run(api, logs, true, restarted).await?),
    };
    client
        .output
        .send_message(FromReplica::Started(ChosenReplica { previous, restarted, ..api.target.clone() }))
        .await?;

    let output = async {
        loop {
            match timeout(QUIET, body.next()).await {
                Ok(Some(Ok(chunk))) => {
                    for packet in Packet::chunks_of_stream(OUTPUT, &chunk) {
                        client.output.send(packet).await?;
                    }
                }
                Ok(Some(Err(error))) => return Err(connection_lost(root_cause(&error))),
                Ok(None) => return Ok(0),
                Err(_) => api.check_presence().await?,
            }
        }
    };
    tokio::select! {
        ended = output => ended,
        Err(gone) = client.input.discard() => Err(gone),
    }
}

/// In a crash loop the kubelet may be a run ahead of the pod's status, so the other way of asking is tried too.
async fn of_ended_run(api: &PodApi<'_>, logs: &Logs, replaced: bool, is_running: bool) -> Result<Body, Refusal> {
    for previous in [replaced, !replaced] {
        let mut body = match open(api, logs, previous.then_some("previous")).await {
            Err(why) if previous && !is_running && why.message.contains(NO_PREVIOUS) => continue,
            opened => opened?,
        };
        let first = timeout(QUIET, body.next()).await.map_err(|_| connection_lost("its node does not send the log"))?;
        match first {
            Some(Ok(chunk)) if chunk.starts_with(DELETED) => {}
            Some(first) => return Ok(stream::iter([first]).chain(body).boxed()),
            None => return Ok(stream::empty().boxed()),
        }
    }
    let name = &api.target.replica;
    Err(Refusal::new(code::CANNOT_START, format!("the node of {name} no longer has the log of that run")))
}

async fn open(api: &PodApi<'_>, logs: &Logs, flag: Option<&'static str>) -> Result<Body, Refusal> {
    let numbers = [("tailLines", logs.tail), ("sinceSeconds", logs.since_seconds.map(|seconds| seconds.max(1)))];
    let numbers = numbers.map(|(name, number)| Some((name, number?.to_string())));
    let mut query = vec![("container", api.target.container.as_str())];
    query.extend(numbers.iter().flatten().map(|(name, number)| (*name, number.as_str())));
    query.extend(flag.into_iter().chain(logs.timestamps.then_some("timestamps")).map(|name| (name, "true")));
    Ok(api.log(&query).await?.body)
}
