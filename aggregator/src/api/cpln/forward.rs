//! `port-forward`: a websocket for each connection, and a ticket that the CLI fetches first and then keeps using.
//!
//! The CLI never says that a local connection has ended. So one ends when it has long been quiet, or sooner if it is
//! the quietest of a token that needs its place.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use adsum_model::Text;
use adsum_model::link::Refusal;
use adsum_model::names::{LocationName, WorkloadRef};
use adsum_model::session::{Action, Choice, INPUT, SessionRequest, code};
use adsum_model::time::Timestamp;
use adsum_transport::{CHUNK_BYTES, ChannelError, Outlet, Packet, Tunnel};
use axum::extract::rejection::JsonRejection;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::Response;
use axum::{Extension, Json};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::socket::{Caller, Greeting, Knock, Remote};
use crate::Core;
use crate::api::Shared;
use crate::api::auth::Anyone;
use crate::api::error::{ApiError, Checked};
use crate::sessions::{Attempt, Session, part, stopped};
use crate::tokens::{StoredToken, TokenHash, random_hex};

const TICKET_LIFE: Duration = Duration::from_secs(60);
const MAX_TICKETS_OF_A_TOKEN: usize = 256;
const WAIT_FOR_A_NEW_TICKET: Duration = Duration::from_secs(5);
const QUIET_LIMIT: Duration = Duration::from_secs(15 * 60);
/// One that was heard more lately than this is in use, and keeps its place.
const LEAST_QUIET: Duration = Duration::from_millis(250);
/// The same for one whose client spoke last, and may be waiting for an answer.
const LEAST_WAIT: Duration = Duration::from_secs(30);
/// At this the CLI fetches a new ticket, and at any other code it exits.
const TICKET_EXPIRED: u8 = 1;

/// What a ticket is for.
#[derive(Clone, PartialEq)]
struct Purpose {
    token: TokenHash,
    location: LocationName,
    workload: WorkloadRef,
    target: Target,
}

#[derive(Clone, PartialEq, Deserialize)]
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

struct Connection {
    purpose: Purpose,
    /// When, and how long after that it counts as in use.
    last_heard: Mutex<(Instant, Duration)>,
    /// Tells it to give up its place.
    evicted: CancellationToken,
    gone: CancellationToken,
}

impl Connection {
    fn quiet_for(&self) -> Duration {
        self.last_heard.lock().0.elapsed()
    }

    fn is_in_use(&self) -> bool {
        let (time, allowance) = *self.last_heard.lock();
        time.elapsed() < allowance
    }
}

#[derive(Default)]
pub(super) struct Forwards {
    tickets: watch::Sender<HashMap<String, (Purpose, Timestamp)>>,
    connections: Mutex<Vec<Arc<Connection>>>,
}

impl Forwards {
    /// Opens a session, at the cost of the token's quietest connection if there is no room.
    async fn open(
        &self,
        core: &Arc<Core>,
        token: StoredToken,
        purpose: &Purpose,
        action: Action,
        left: impl Future<Output = ChannelError>,
    ) -> Result<Session, Refusal> {
        while !core.session_places.has_room(&token.hash, &purpose.location) {
            let Some(quietest) = self.take_quietest(purpose) else { break };
            quietest.evicted.cancel();
            quietest.gone.cancelled().await;
        }
        let choice = Choice { replica: purpose.target.pod.clone(), ..Choice::default() };
        let request = SessionRequest { workload: purpose.workload.clone(), choice, action };
        Attempt::new(core.clone(), token, "cpln", purpose.location.clone(), request)?.open(left).await
    }

    fn take_quietest(&self, like: &Purpose) -> Option<Arc<Connection>> {
        let mut connections = self.connections.lock();
        let own = connections
            .iter()
            .enumerate()
            .filter(|(_, it)| (it.purpose.token, &it.purpose.location) == (like.token, &like.location));
        let (position, _) = own.filter(|(_, it)| !it.is_in_use()).max_by_key(|(_, it)| it.quiet_for())?;
        Some(connections.swap_remove(position))
    }

    /// An expired ticket would cost the user a connection. So the CLI is told, and this waits for the one that it fetches.
    async fn honour(&self, core: &Core, ticket: &str, purpose: &Purpose, client: &Outlet) -> bool {
        let is_good = |(own, expires): &(Purpose, Timestamp)| own == purpose && core.clock.now() < *expires;
        if self.tickets.borrow().get(ticket).is_some_and(is_good) {
            return true;
        }
        let _ = client.send(error(TICKET_EXPIRED, "the ticket has expired")).await;
        let mut tickets = self.tickets.subscribe();
        timeout(WAIT_FOR_A_NEW_TICKET, tickets.wait_for(|tickets| tickets.values().any(is_good))).await.is_ok()
    }
}

/// A ticket is issued only if a session would be, so that a refusal comes as an error that the CLI shows.
pub(super) async fn issue_ticket(
    Anyone(token): Anyone,
    State(core): Shared,
    Extension(forwards): Extension<Arc<Forwards>>,
    Checked(Path(remote)): Checked<Path<Remote>>,
    target: Result<Json<Target>, JsonRejection>,
) -> Result<Json<Value>, ApiError> {
    let (location, workload) = remote.parse()?;
    let purpose = Purpose { token: token.hash, location, workload, target: target?.0 };
    // In a task of its own, since a request whose client hangs up is dropped, and the audit entry would stay open.
    let trying = core.tasks.spawn({
        let (core, forwards, purpose) = (core.clone(), forwards.clone(), purpose.clone());
        core.stopping.clone().run_until_cancelled_owned(async move {
            let action = Action::PortForward { ports: vec![purpose.target.port] };
            forwards.open(&core, token, &purpose, action, std::future::pending()).await?.end(&Ok(0)).await;
            Ok(())
        })
    });
    trying.await.ok().flatten().unwrap_or_else(|| Err(stopped())).map_err(|Refusal { code, message }| {
        let status = match code.as_str() {
            code::BAD_REQUEST => StatusCode::BAD_REQUEST,
            code::TOKEN_REVOKED => StatusCode::UNAUTHORIZED,
            code::FORBIDDEN | code::NOT_ALLOWED => StatusCode::FORBIDDEN,
            code::NOT_FOUND | code::NO_REPLICA => StatusCode::NOT_FOUND,
            _ => StatusCode::CONFLICT,
        };
        ApiError::new(status, &code, message)
    })?;
    let (ticket, now) = (random_hex::<32>(), core.clock.now());
    let issued = forwards.tickets.send_if_modified(|tickets| {
        tickets.retain(|_, (_, expires)| now < *expires);
        let held = tickets.values().filter(|(other, _)| other.token == purpose.token).count();
        held < MAX_TICKETS_OF_A_TOKEN && tickets.insert(ticket.clone(), (purpose, now + TICKET_LIFE)).is_none()
    });
    let full =
        || ApiError::new(StatusCode::CONFLICT, code::TOO_MANY_SESSIONS, "too many tickets are out; try in a minute");
    issued.then(|| Json(json!({"ticket": ticket}))).ok_or_else(full)
}

fn error(code: u8, message: &str) -> Packet {
    Packet::Text(format!("Port-forward error: {}", json!({"code": code, "message": message})))
}

pub(super) async fn serve(Extension(forwards): Extension<Arc<Forwards>>, knock: Knock) -> Response {
    knock.answer(async move |Caller::<Request> { core, mut client, said, .. }| {
        let mut token_ended = None;
        let serving = async {
            let (Request { ticket, target }, greeting) = said?;
            let Greeting { token, location, workload } = greeting?;
            let purpose = Purpose { token: token.hash, location, workload, target };
            if !forwards.honour(&core, &ticket, &purpose, &client.outlet).await {
                return Ok(0);
            }
            let action = Action::Connection { port: purpose.target.port };
            let session = forwards.open(&core, token, &purpose, action, client.inlet.hung_up()).await?;
            token_ended = Some(session.token_ended());
            carry(&forwards, session, purpose, &mut client).await
        };
        // Any error ends the CLI, and one dropped connection is no reason for that.
        let is_its_own = |why: &Refusal| why.code == code::CONNECTION_FAILED || why.code == code::CLIENT_LEFT;
        let last = serving.await.err().filter(|why| !is_its_own(why)).map(|why| error(0, &why.message));
        part(client, Vec::from_iter(last), token_ended).await;
    })
}

async fn carry(
    forwards: &Forwards,
    mut session: Session,
    purpose: Purpose,
    client: &mut Tunnel,
) -> Result<i32, Refusal> {
    let (evicted, gone) = (CancellationToken::new(), CancellationToken::new());
    let connection =
        Arc::new(Connection { purpose, last_heard: Mutex::new((Instant::now(), LEAST_WAIT)), evicted, gone });
    let _gone = connection.gone.clone().drop_guard();
    forwards.connections.lock().push(connection.clone());

    let heard = |allowance| *connection.last_heard.lock() = (Instant::now(), allowance);
    let inbound = |packet| {
        heard(LEAST_WAIT);
        let Packet::Bytes(data) = packet else { return Ok(Vec::new()) };
        Ok(data.chunks(CHUNK_BYTES).map(|part| Packet::of_stream(INPUT, part)).collect())
    };
    let outbound = |packet| {
        heard(LEAST_QUIET);
        if let Packet::Bytes(data) = packet { vec![Packet::Bytes(data.slice(1..))] } else { Vec::new() }
    };
    let quiet = async {
        while let Some(left) = QUIET_LIMIT.checked_sub(connection.quiet_for()) {
            sleep(left).await;
        }
    };
    let ended = tokio::select! {
        ended = session.relay(client, inbound, outbound) => ended,
        _ = connection.evicted.run_until_cancelled(quiet) => Err(Refusal::new(code::CLIENT_LEFT, "it had gone quiet")),
    };
    forwards.connections.lock().retain(|other| !Arc::ptr_eq(other, &connection));
    session.end(&ended).await;
    ended
}
