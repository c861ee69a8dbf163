//! `port-forward`: a websocket for each connection, and a ticket that the CLI fetches first and then keeps using.

use std::sync::Arc;
use std::time::Duration;

use adsum_model::link::Refusal;
use adsum_model::session::{Action, INPUT, ReplicaChoice, SessionRequest, code};
use adsum_model::{Digest, LocationName, Text, WorkloadRef};
use adsum_transport::{ChannelError, Packet, Tunnel, TunnelSender};
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::connections::Connections;
use super::socket::{Authenticated, OpenSocket, RemotePath, SocketRequest};
use crate::api::auth::KnownToken;
use crate::api::error::ApiError;
use crate::api::extract::{InPath, JsonBody, JsonResult, Part};
use crate::auth::Auth;
use crate::secrets::{self, TokenHash};
use crate::sessions::{Session, SessionAttempt, Sessions, close_client, stopped};
use crate::state::{SharedView, SignIn, StoredToken};
use crate::tasks::Tasks;

const TICKET_POLL_INTERVAL: Duration = Duration::from_millis(20);
const NEW_TICKET_DEADLINE: Duration = Duration::from_secs(5);
/// At this the CLI fetches a new ticket, and at any other code it exits.
const TICKET_EXPIRED: u8 = 1;

/// What a ticket is for.
#[derive(Clone)]
struct TicketScope {
    token: TokenHash,
    location: LocationName,
    workload: WorkloadRef,
    target: Target,
}

impl TicketScope {
    fn attempt(&self, sessions: &Arc<Sessions>, token: StoredToken, action: Action) -> Result<SessionAttempt, Refusal> {
        let choice = ReplicaChoice { replica: self.target.pod.clone(), ..ReplicaChoice::default() };
        let request = SessionRequest { workload: self.workload.clone(), choice, action };
        SessionAttempt::new(sessions.clone(), token, "cpln", self.location.clone(), request)
    }

    fn digest(&self) -> Digest {
        let Self { location, workload, target: Target { port, pod }, .. } = self;
        Digest::of(format!("{location} {workload} {port} {}", pod.as_deref().unwrap_or_default()).as_bytes())
    }

    /// Opens a session, at the cost of the token's quietest connection if there is no room.
    async fn open(
        &self,
        attempt: SessionAttempt,
        connections: &Connections,
        left: impl Future<Output = ChannelError>,
    ) -> Result<Session, Refusal> {
        attempt.open_making_room(left, || connections.evict_quietest(&self.token, &self.location)).await
    }

    /// An expired ticket would cost the user a connection. So the CLI is told, and this waits for the one that it fetches.
    async fn await_valid_ticket(&self, shared: &SharedView, ticket: &str, client: &TunnelSender) -> bool {
        let digest = self.digest();
        let is_good = |it: &SignIn| it.is_ticket_for(&self.token, digest, shared.now());
        if shared.read().sign_in(&secrets::hash(ticket)).is_some_and(is_good) {
            return true;
        }
        let _ = client.send(error(TICKET_EXPIRED, "the ticket has expired")).await;
        let renewed = async {
            while !shared.read().sign_ins().any(is_good) {
                sleep(TICKET_POLL_INTERVAL).await;
            }
        };
        timeout(NEW_TICKET_DEADLINE, renewed).await.is_ok()
    }
}

#[derive(Clone, Deserialize)]
pub(super) struct Target {
    port: u16,
    pod: Option<Text>,
}

#[derive(Deserialize)]
struct Request {
    #[serde(default)]
    ticket: String,
    #[serde(flatten)]
    target: Target,
}

/// A ticket is issued only if a session would be, so that a refusal comes as an error that the CLI shows.
pub(super) async fn issue_ticket(
    KnownToken(token): KnownToken,
    State(auth): Part<Auth>,
    State(sessions): Part<Sessions>,
    State(tasks): State<Tasks>,
    Extension(connections): Extension<Arc<Connections>>,
    InPath(remote): InPath<RemotePath>,
    target: JsonBody<Target>,
) -> JsonResult<Value> {
    let (location, workload) = remote.parse()?;
    let scope = TicketScope { token: token.hash, location, workload, target: target?.0 };
    // In a task of its own, since a request whose client hangs up is dropped, and the audit entry would stay open.
    let trying = tasks.spawn({
        let scope = scope.clone();
        async move {
            let attempt = scope.attempt(&sessions, token, Action::PortForward { ports: vec![scope.target.port] })?;
            scope.open(attempt, &connections, std::future::pending()).await?.end(&Ok(0)).await;
            Ok(())
        }
    });
    trying.await.ok().flatten().unwrap_or_else(|| Err(stopped())).map_err(|Refusal { code, message }| {
        let status = match code.as_str() {
            code::BAD_REQUEST => StatusCode::BAD_REQUEST,
            code::TOKEN_REVOKED | code::TOKEN_EXPIRED => StatusCode::UNAUTHORIZED,
            code::FORBIDDEN | code::NOT_ALLOWED => StatusCode::FORBIDDEN,
            code::NOT_FOUND | code::NO_REPLICA => StatusCode::NOT_FOUND,
            _ => StatusCode::CONFLICT,
        };
        ApiError::new(status, &code, message)
    })?;
    let ticket = auth.issue_ticket(scope.token, scope.digest()).await?;
    let full =
        || ApiError::new(StatusCode::CONFLICT, code::TOO_MANY_SESSIONS, "too many tickets are out; try in a minute");
    ticket.map(|ticket| Json(json!({"ticket": ticket}))).ok_or_else(full)
}

fn error(code: u8, message: &str) -> Packet {
    Packet::Text(format!("Port-forward error: {}", json!({"code": code, "message": message})))
}

pub(super) async fn serve(
    Extension(connections): Extension<Arc<Connections>>,
    State(shared): Part<SharedView>,
    socket_request: SocketRequest,
) -> Response {
    socket_request.answer(async move |OpenSocket::<Request> { sessions, mut client, opening_message, .. }| {
        let mut token_ended = None;
        let serving = async {
            let (Request { ticket, target }, authenticated) = opening_message?;
            let Authenticated { token, location, workload } = authenticated?;
            let scope = TicketScope { token: token.hash, location, workload, target };
            let action = Action::Connection { port: scope.target.port };
            let attempt = scope.attempt(&sessions, token, action)?.authorised().await?;
            if !scope.await_valid_ticket(&shared, &ticket, &client.sender).await {
                return Ok(0);
            }
            let session = scope.open(attempt, &connections, client.receiver.hung_up()).await?;
            token_ended = Some(session.token_ended());
            relay(&connections, session, scope, &mut client).await
        };
        // Any error ends the CLI, and one dropped connection is no reason for that.
        let is_its_own = |why: &Refusal| why.code == code::CONNECTION_FAILED || why.code == code::CLIENT_LEFT;
        let last = serving.await.err().filter(|why| !is_its_own(why)).map(|why| error(0, &why.message));
        close_client(client, Vec::from_iter(last), token_ended).await;
    })
}

async fn relay(
    connections: &Connections,
    mut session: Session,
    scope: TicketScope,
    client: &mut Tunnel,
) -> Result<i32, Refusal> {
    let connection = connections.add(scope.token, scope.location);
    let inbound = |packet| {
        connection.client_spoke();
        let Packet::Bytes(data) = packet else { return Ok(Vec::new()) };
        Ok(Packet::chunks_of_stream(INPUT, &data).collect())
    };
    let outbound = |packet| {
        connection.replica_spoke();
        if let Packet::Bytes(data) = packet { vec![Packet::Bytes(data.slice(1..))] } else { Vec::new() }
    };
    let ended = tokio::select! {
        ended = session.relay(client, inbound, outbound) => ended,
        () = connection.given_up() => Err(Refusal::new(code::CLIENT_LEFT, "it had gone quiet")),
    };
    session.end(&ended).await;
    ended
}
