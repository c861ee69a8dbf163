//! The routes that become websockets of text.

use std::sync::Arc;

use adsum_model::api::{Filter, LiveMessage, StreamMessage};
use adsum_model::link::MAX_MESSAGE_BYTES;
use adsum_transport::{Channel, Frame, SERVER_READ_BYTES, SOCKET_BUFFER_BYTES};
use axum::extract::ws::Message;
use axum::extract::{Query, State, WebSocketUpgrade};
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;

use super::auth::{Collector, Reader};
use super::error::{ApiError, Checked};
use super::{Shared, stream};
use crate::Core;
use crate::limits::Share;
use crate::selection::Selection;

/// A stream's client has nothing to say.
const MAX_STREAM_INPUT_BYTES: usize = 4 << 10;
/// Room for a filter that names a thousand locations.
const MAX_SUBSCRIPTION_BYTES: usize = 64 << 10;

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
    Reader(caller): Reader,
    State(core): Shared,
    Checked(Query(filter)): Checked<Query<Filter>>,
    Checked(Query(Resume { cursor })): Checked<Query<Resume>>,
    Checked(upgrade): Checked<WebSocketUpgrade>,
) -> Result<Response, ApiError> {
    let selection = Selection::new(&filter, caller.token.grant.clone(), &core.view.read())?;
    accept(upgrade, MAX_STREAM_INPUT_BYTES, core.stream_places.take(caller.hash), core, |core, channel| {
        stream::serve(core, channel, selection, cursor, caller)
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
    Reader(caller): Reader,
    State(core): Shared,
    Checked(upgrade): Checked<WebSocketUpgrade>,
) -> Result<Response, ApiError> {
    accept(upgrade, MAX_SUBSCRIPTION_BYTES, core.stream_places.take(caller.hash), core, |core, channel| {
        super::live::serve(core, channel, caller)
    })
}

/// A collector's websocket
///
/// It takes a token with the role `collector`. docs/link.md describes its messages.
#[utoipa::path(get, path = "/v1/link", tag = "service", responses((status = SWITCHING_PROTOCOLS, description = "The link"), ApiError))]
pub(super) async fn link(
    Collector(caller): Collector,
    State(core): Shared,
    Checked(upgrade): Checked<WebSocketUpgrade>,
) -> Result<Response, ApiError> {
    let location = caller
        .token
        .grant
        .locations
        .last()
        .cloned()
        .ok_or_else(|| ApiError::forbidden("the token names no location"))?;
    accept(upgrade, MAX_MESSAGE_BYTES, core.link_places.take(caller.hash), core, |core, channel| {
        crate::link::serve(core, channel, location, Some(caller))
    })
}

fn accept<Serving: Future<Output = ()> + Send + 'static>(
    upgrade: WebSocketUpgrade,
    max_input: usize,
    place: Result<Share, String>,
    core: Arc<Core>,
    serve: impl FnOnce(Arc<Core>, Channel) -> Serving + Send + 'static,
) -> Result<Response, ApiError> {
    let place = place.map_err(ApiError::too_many_sockets)?;
    let upgrade = upgrade
        .read_buffer_size(SERVER_READ_BYTES)
        .write_buffer_size(SOCKET_BUFFER_BYTES)
        .max_write_buffer_size(4 * MAX_MESSAGE_BYTES)
        .max_message_size(max_input)
        .max_frame_size(max_input);
    Ok(upgrade.on_upgrade(move |socket| async move {
        let serving = serve(core.clone(), Channel::over(socket, frame));
        core.spawn(async move {
            serving.await;
            drop(place);
        });
    }))
}

fn frame(message: Message) -> Frame {
    match message {
        Message::Text(text) => Frame::Text(text.as_str().to_owned()),
        Message::Binary(_) => Frame::Binary,
        _ => Frame::Control,
    }
}
