//! What one aggregator asks of another.

use adsum_model::LocationName;
use adsum_model::link::Reply;
use axum::Json;
use axum::http::StatusCode;
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;

use super::auth::OtherAggregator;
use super::error::ApiError;
use super::extract::{InQuery, JsonBody, Part};
use super::sessions::hand_over;
use super::upgrade::Upgrade;
use crate::link::{ForwardedRequest, Links, Unanswered};
use crate::peers::LocalPeer;
use crate::sessions::{Sessions, peer_of_ticket};
use crate::state::SharedView;

/// A question for a collector whose link this aggregator holds
///
/// It is for aggregators that share a database, and takes no token but the secret of one of them.
#[utoipa::path(
    post, path = "/v1/peer/ask", operation_id = "askForPeer", tag = "service", request_body = Object,
    responses((status = OK, description = "The reply, or why there is none", body = Object), ApiError)
)]
pub(super) async fn ask(
    _: OtherAggregator,
    links: Part<Links>,
    body: JsonBody<ForwardedRequest>,
) -> Result<Json<Result<Reply, Unanswered>>, ApiError> {
    Ok(Json(links.ask_for_peer(body?.0).await))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Relayed {
    /// The collector's ticket.
    ticket: String,
    /// Its token's location.
    #[param(value_type = String)]
    location: LocationName,
    /// Its token's id.
    token: Option<String>,
}

/// A collector's websocket for one session, which reached another aggregator
///
/// It takes the same secret.
#[utoipa::path(
    get, path = "/v1/peer/tunnel", operation_id = "dialBackForPeer", tag = "service", params(Relayed),
    responses((status = SWITCHING_PROTOCOLS, description = "The tunnel"), ApiError)
)]
pub(super) async fn tunnel(
    _: OtherAggregator,
    shared: Part<SharedView>,
    own: Part<LocalPeer>,
    sessions: Part<Sessions>,
    InQuery(Relayed { ticket, location, token }): InQuery<Relayed>,
    upgrade: Upgrade,
) -> Result<Response, ApiError> {
    if peer_of_ticket(&ticket) != Some(own.id) {
        return Err(ApiError::new(StatusCode::CONFLICT, "wrong_aggregator", "another answers at its address"));
    }
    let ended = shared.read().tokens().find(|it| Some(&it.token.id) == token.as_ref()).map(|it| it.ended.clone());
    hand_over(&sessions, &ticket, &location, ended.unwrap_or_default(), upgrade)
}
