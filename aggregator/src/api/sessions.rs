//! Sessions in our own protocol, a collector's way back in, and the audit log.

use std::sync::Arc;
use std::time::Duration;

use adsum_model::LocationName;
use adsum_model::api::{AuditLog, Filter};
use adsum_model::link::Refusal;
use adsum_model::session::{FromReplica, ToReplica, code};
use adsum_transport::{EndpointError, Packet, Side, Tunnel, splice};
use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;
use utoipa::IntoParams;

use super::auth::{Admin, Collector, KnownToken};
use super::error::ApiError;
use super::extract::{InQuery, JsonResult, LocationPath, Part};
use super::questions::PageParameters;
use super::upgrade::Upgrade;
use crate::peers::LocalPeer;
use crate::query::{self, Reader, Sources};
use crate::sessions::{
    CollectorTunnel, Session, SessionAttempt, Sessions, close_client, first_message, peer_of_ticket,
};
use crate::state::{SharedView, StoredToken};

/// The aggregator that has a session ends it when its collector's token is revoked. One that only passes it on does so
/// this much later, in case the other is cut off from the store.
const REVOCATION_GRACE: Duration = Duration::from_secs(5);

/// A websocket to one replica: a command, its log, or a port
///
/// It needs the role `operator`, or `logs` for a log. Any known token gets the websocket and is refused within it, so that the attempt is
/// audited. docs/api.md describes its messages.
#[utoipa::path(
    get, path = "/v1/locations/{location}/session", operation_id = "openSession", tag = "sessions", params(LocationPath),
    responses((status = SWITCHING_PROTOCOLS, description = "The session"), ApiError)
)]
pub(super) async fn open(
    KnownToken(token): KnownToken,
    State(sessions): Part<Sessions>,
    LocationPath { location }: LocationPath,
    upgrade: Upgrade,
) -> Result<Response, ApiError> {
    let socket = sessions.slots.take_socket(token.hash).map_err(ApiError::no_room)?;
    Ok(upgrade.then(async move |connection| {
        let mut client = Tunnel::over(connection, Side::Server).await;
        let (ended, token_ended) = match start(sessions, token, location, &mut client).await {
            Ok(mut session) => {
                let _ = client.sender.send(Packet::Text(FromReplica::Started(session.picked.clone()).encode())).await;
                let ended = session.relay(&mut client, |input| Ok(vec![input]), |output| vec![output]).await;
                let token_ended = session.token_ended();
                session.end(&ended).await;
                (ended, Some(token_ended))
            }
            Err(why) => (Err(why), None),
        };
        let last = ended.map_or_else(FromReplica::Failed, FromReplica::Exited);
        close_client(client, vec![Packet::Text(last.encode())], token_ended).await;
        drop(socket);
    }))
}

async fn start(
    sessions: Arc<Sessions>,
    token: StoredToken,
    location: LocationName,
    client: &mut Tunnel,
) -> Result<Session, Refusal> {
    match ToReplica::decode(&first_message(client).await?) {
        Ok(Some(ToReplica::Open(request))) => {
            SessionAttempt::new(sessions, token, "adsum", location, *request)?.open(client.receiver.hung_up()).await
        }
        Ok(_) => Err(Refusal::new(code::BAD_REQUEST, "the first message must be `open`")),
        Err(fault) => Err(Refusal::new(code::BAD_REQUEST, format!("the first message is malformed: {fault}"))),
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct TicketParameter {
    /// From the request on the link.
    ticket: String,
}

/// A collector's websocket for one session
///
/// It takes the token of the location that the ticket was sent to. A ticket is good once, for 15 s.
#[utoipa::path(
    get, path = "/v1/link/tunnel", operation_id = "dialBack", tag = "service", params(TicketParameter),
    responses((status = SWITCHING_PROTOCOLS, description = "The tunnel"), ApiError)
)]
pub(super) async fn dial_back(
    Collector(caller): Collector,
    State(shared): Part<SharedView>,
    State(own): Part<LocalPeer>,
    State(sessions): Part<Sessions>,
    InQuery(TicketParameter { ticket }): InQuery<TicketParameter>,
    upgrade: Upgrade,
) -> Result<Response, ApiError> {
    let location = caller.token.grant.locations.first().ok_or_else(bad_ticket)?;
    let Some(other) = peer_of_ticket(&ticket).filter(|peer| *peer != own.id) else {
        return hand_over(&sessions, &ticket, location, caller.ended, upgrade);
    };
    let endpoint = own.endpoint(&shared.read(), other).map_err(|_| bad_ticket())?;
    let token = &caller.token.id;
    let query = [("ticket", ticket.as_str()), ("location", location.as_str()), ("token", token.as_str())];
    let onward = endpoint.upgrade("/v1/peer/tunnel", &query).await.map_err(|error| match error {
        EndpointError::Refused(refusal) if refusal.status == 404 => ApiError(refusal),
        other => {
            let why = format!("the session is at another aggregator, whose --advertise-address may be wrong: {other}");
            ApiError::new(StatusCode::BAD_GATEWAY, "peer_unreachable", why)
        }
    })?;
    Ok(upgrade.then(async move |connection| {
        let revoked = async {
            caller.ended.cancelled().await;
            tokio::time::sleep(REVOCATION_GRACE).await;
        };
        tokio::select! { _ = splice(connection, onward) => {}, () = revoked => {} }
    }))
}

fn bad_ticket() -> ApiError {
    ApiError::not_found("the ticket is used, has expired, or is another location's")
}

/// Gives a collector's websocket to the session of this aggregator that waits for it.
pub(super) fn hand_over(
    sessions: &Sessions,
    ticket: &str,
    location: &LocationName,
    token_ended: CancellationToken,
    upgrade: Upgrade,
) -> Result<Response, ApiError> {
    let session = sessions.tickets.redeem(ticket, location).ok_or_else(bad_ticket)?;
    Ok(upgrade.then(async move |connection| {
        let _ = session.send(CollectorTunnel { tunnel: Tunnel::over(connection, Side::Server).await, token_ended });
    }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct TokenParameter {
    /// Only the attempts of the token with this id.
    token: Option<String>,
}

/// Attempts to reach into a replica, granted or refused, newest first
///
/// A workload is matched by its namespace and name, whatever its kind. `system` and `release` are not taken.
#[utoipa::path(
    get, path = "/v1/audit", operation_id = "getAudit", tag = "sessions", params(Filter, TokenParameter, PageParameters),
    responses((status = OK, description = "A page of the audit log", body = AuditLog), ApiError)
)]
pub(super) async fn audit(
    Admin(caller): Admin,
    shared: Part<SharedView>,
    sources: Part<Sources>,
    InQuery(filter): InQuery<Filter>,
    InQuery(TokenParameter { token }): InQuery<TokenParameter>,
    InQuery(period): InQuery<PageParameters>,
) -> JsonResult<AuditLog> {
    let reader = Reader::new(caller, shared.0, sources.0);
    let bounds = period.bounds(reader.shared.now(), reader.sources.store.retention.audit_age)?;
    Ok(Json(query::audit::read(&reader, &filter, token, bounds).await?))
}
