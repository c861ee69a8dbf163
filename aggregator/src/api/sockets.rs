//! The routes that become websockets of text.

use adsum_model::api::{Filter, LiveMessage, StreamMessage};
use adsum_model::link::MAX_MESSAGE_BYTES;
use adsum_transport::{Channel, Frame, SERVER_READ_BYTES, SOCKET_BUFFER_BYTES};
use axum::extract::ws::Message;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::{State, WebSocketUpgrade};
use axum::http::StatusCode;
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;

use super::auth::Collector;
use super::error::ApiError;
use super::extract::{InQuery, Part};
use super::stream;
use crate::limits::{Limits, Quota, QuotaPermit};
use crate::link::Links;
use crate::metrics::Metrics;
use crate::query::Reader;
use crate::query::live::SharedScans;
use crate::secrets::TokenHash;
use crate::tasks::Tasks;

/// A stream's client has nothing to say.
const MAX_STREAM_INPUT_BYTES: usize = 4 << 10;
/// Room for a filter that names a thousand locations.
const MAX_SUBSCRIPTION_BYTES: usize = 64 << 10;
const MAX_STREAMS: u32 = 8_192;
const MAX_LINKS: u32 = 16_384;
/// Room for a location's collector, those that wait for it, and links of theirs that have yet to be found dead.
const LINKS_PER_TOKEN: u32 = 64;

/// Admits websockets within their quotas, and runs each as a task.
pub(crate) struct Sockets {
    tasks: Tasks,
    pub(super) links: Quota,
    /// Watches and consoles.
    pub(super) streams: Quota,
}

impl Sockets {
    pub(crate) fn new(limits: Limits, tasks: Tasks) -> Self {
        let remedy = "close some, or raise the aggregator's --streams-per-token";
        Self {
            tasks,
            links: Quota::new("links", MAX_LINKS, LINKS_PER_TOKEN, "run one collector for each location"),
            streams: Quota::new("streams", MAX_STREAMS, limits.streams_per_token, remedy),
        }
    }

    pub(crate) fn tokens_in_use(&self) -> Vec<TokenHash> {
        [self.links.tokens_in_use(), self.streams.tokens_in_use()].concat()
    }

    fn accept<Serving: Future<Output = ()> + Send + 'static>(
        &self,
        upgrade: WebSocketUpgrade,
        max_input: usize,
        permit: Result<QuotaPermit, String>,
        serve: impl FnOnce(Channel) -> Serving + Send + 'static,
    ) -> Result<Response, ApiError> {
        let permit = permit.map_err(|why| ApiError::new(StatusCode::TOO_MANY_REQUESTS, "too_many_connections", why))?;
        let upgrade = upgrade
            .read_buffer_size(SERVER_READ_BYTES)
            .write_buffer_size(SOCKET_BUFFER_BYTES)
            .max_write_buffer_size(4 * MAX_MESSAGE_BYTES)
            .max_message_size(max_input)
            .max_frame_size(max_input);
        let tasks = self.tasks.clone();
        Ok(upgrade.on_upgrade(move |socket| async move {
            let serving = serve(Channel::over(socket, frame));
            tasks.spawn(async move {
                serving.await;
                drop(permit);
            });
        }))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Resume {
    /// The last cursor received, on a stream with the same filter.
    cursor: Option<String>,
}

/// A websocket of records as they change
///
/// `reset`, a `snapshot` message for each record, `synced`, and then a `change` for each change. Given a cursor, it
/// starts at `synced`, or says why it cannot and starts with `reset`.
#[utoipa::path(
    get, path = "/v1/watch", tag = "records", params(Filter, Resume),
    responses((status = SWITCHING_PROTOCOLS, description = "Each message is one of these", body = StreamMessage), ApiError)
)]
pub(super) async fn watch(
    reader: Reader,
    State(metrics): State<Metrics>,
    sockets: Part<Sockets>,
    InQuery(filter): InQuery<Filter>,
    InQuery(Resume { cursor }): InQuery<Resume>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, ApiError> {
    let upgrade = upgrade?;
    let selection = reader.select(&filter)?;
    sockets.accept(upgrade, MAX_STREAM_INPUT_BYTES, sockets.streams.take(reader.caller.hash), |channel| {
        stream::serve(reader, metrics, channel, selection, cursor)
    })
}

/// A websocket of what a console has in view
///
/// The client sends a `Subscription`, and another whenever it looks elsewhere. It is sent `hello`, and then frames.
#[utoipa::path(
    get, path = "/v1/live", tag = "console",
    responses((status = SWITCHING_PROTOCOLS, description = "Each message is one of these", body = LiveMessage), ApiError)
)]
pub(super) async fn live(
    reader: Reader,
    State(scans): State<SharedScans>,
    sockets: Part<Sockets>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, ApiError> {
    sockets.accept(upgrade?, MAX_SUBSCRIPTION_BYTES, sockets.streams.take(reader.caller.hash), |channel| {
        super::live::serve(reader.into(), scans, channel)
    })
}

/// A collector's websocket
///
/// It takes a token with the role `collector`. docs/link.md describes its messages.
#[utoipa::path(get, path = "/v1/link", tag = "service", responses((status = SWITCHING_PROTOCOLS, description = "The link"), ApiError))]
pub(super) async fn link(
    Collector(caller): Collector,
    State(links): Part<Links>,
    sockets: Part<Sockets>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, ApiError> {
    let location = caller.token.grant.locations.last().cloned();
    let location = location.ok_or_else(|| ApiError::forbidden("the token names no location"))?;
    sockets.accept(upgrade?, MAX_MESSAGE_BYTES, sockets.links.take(caller.hash), |channel| {
        crate::link::serve(links, channel, location, Some(caller))
    })
}

fn frame(message: Message) -> Frame {
    match message {
        Message::Text(text) => Frame::Text(text.as_str().to_owned()),
        Message::Binary(_) => Frame::Binary,
        _ => Frame::Control,
    }
}
