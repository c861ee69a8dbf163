//! What the CLI's websockets have in common.
//!
//! They bring their token in their first message. The CLI exits 0 if a handshake is refused, so every failure is told
//! within the websocket.

use std::sync::Arc;
use std::time::Duration;

use adsum_model::link::Refusal;
use adsum_model::session::code;
use adsum_model::{InvalidName, LocationName, WorkloadRef, json_error};
use adsum_transport::{Side, Tunnel};
use axum::Extension;
use axum::extract::{FromRef, FromRequestParts};
use axum::http::request::Parts;
use axum::response::Response;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::check_org;
use super::fragments::{FragmentCount, Unfragmented};
use crate::api::address::ClientAddress;
use crate::api::error::ApiError;
use crate::api::extract::InPath;
use crate::api::upgrade::Upgrade;
use crate::auth::Auth;
use crate::sessions::{Sessions, SocketPermit, first_message, out_of_sockets};
use crate::state::{SharedView, StoredToken};
use crate::tasks::Tasks;

const MAX_UNAUTHENTICATED: usize = 256;
const WAIT_FOR_ROOM: Duration = Duration::from_secs(20);

/// Room for the websockets that have yet to show a token.
#[derive(Clone)]
pub(super) struct UnauthenticatedSockets(Arc<Semaphore>);

impl Default for UnauthenticatedSockets {
    fn default() -> Self {
        Self(Semaphore::new(MAX_UNAUTHENTICATED).into())
    }
}

/// What `status.remote` names.
#[derive(Deserialize)]
pub(super) struct RemotePath {
    location: String,
    namespace: String,
    name: String,
}

impl RemotePath {
    pub(super) fn parse(&self) -> Result<(LocationName, WorkloadRef), InvalidName> {
        Ok((self.location.parse()?, format!("{}/{}", self.namespace, self.name).parse()?))
    }
}

pub(super) struct SocketRequest {
    shared: Arc<SharedView>,
    auth: Arc<Auth>,
    sessions: Arc<Sessions>,
    remote: RemotePath,
    address: ClientAddress,
    upgrade: Upgrade,
    unauthenticated: OwnedSemaphorePermit,
    socket: SocketPermit,
}

impl<S: Send + Sync> FromRequestParts<S> for SocketRequest
where
    Arc<SharedView>: FromRef<S>,
    Arc<Auth>: FromRef<S>,
    Arc<Sessions>: FromRef<S>,
    Tasks: FromRef<S>,
{
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let InPath(remote) = InPath::from_request_parts(parts, state).await?;
        let upgrade = Upgrade::from_request_parts(parts, state).await?;
        let shared = Arc::from_ref(state);
        let auth = Arc::from_ref(state);
        let sessions = Arc::<Sessions>::from_ref(state);
        let room = async {
            let Extension(UnauthenticatedSockets(permits)) = Extension::from_request_parts(parts, state).await.ok()?;
            Some((permits.acquire_owned().await.ok()?, sessions.slots.await_socket().await?))
        };
        let (unauthenticated, socket) =
            timeout(WAIT_FOR_ROOM, room).await.ok().flatten().ok_or_else(|| ApiError::no_room(out_of_sockets()))?;
        Ok(Self { shared, auth, sessions, remote, address: ClientAddress::of(parts), upgrade, unauthenticated, socket })
    }
}

/// A websocket whose first message has been read.
pub(super) struct OpenSocket<T> {
    pub(super) sessions: Arc<Sessions>,
    pub(super) client: Tunnel,
    pub(super) input_fragments: FragmentCount,
    /// The first message, and then who sent it and where to.
    pub(super) opening_message: Result<(T, Result<Authenticated, Refusal>), Refusal>,
}

pub(super) struct Authenticated {
    pub(super) token: StoredToken,
    pub(super) location: LocationName,
    pub(super) workload: WorkloadRef,
}

#[derive(Deserialize)]
struct FirstMessage<T> {
    token: String,
    org: String,
    gvc: String,
    #[serde(flatten)]
    rest: T,
}

fn bad_request(message: impl ToString) -> Refusal {
    Refusal::new(code::BAD_REQUEST, message.to_string())
}

pub(super) fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Refusal> {
    serde_json::from_str(text).map_err(|error| bad_request(format!("a message is malformed: {}", json_error(&error))))
}

impl SocketRequest {
    pub(super) fn answer<T: DeserializeOwned + Send + Sync, Serving: Future<Output = ()> + Send>(
        self,
        serve: impl FnOnce(OpenSocket<T>) -> Serving + Send + 'static,
    ) -> Response {
        let Self { shared, auth, sessions, remote, address, upgrade, unauthenticated, mut socket } = self;
        upgrade.then(async move |connection| {
            let input_fragments = FragmentCount::default();
            let (reader, writer) = tokio::io::split(connection);
            let connection = tokio::io::join(Unfragmented::new(reader, input_fragments.clone()), writer);
            let mut client = Tunnel::over(connection, Side::Server).await;
            let opening_message = async {
                let first: FirstMessage<T> = parse(&first_message(&mut client).await?)?;
                let authenticated = authenticate(&shared, &auth, &remote, address, &first).await;
                let charged =
                    authenticated.and_then(|it| sessions.slots.charge(&mut socket, it.token.hash).map(|()| it));
                Ok((first.rest, charged))
            };
            let opening_message = opening_message.await;
            let _unauthenticated = (!matches!(opening_message, Ok((_, Ok(_))))).then_some(unauthenticated);
            serve(OpenSocket { sessions, client, input_fragments, opening_message }).await;
            drop(socket);
        })
    }
}

async fn authenticate<T>(
    shared: &SharedView,
    auth: &Auth,
    remote: &RemotePath,
    address: ClientAddress,
    first: &FirstMessage<T>,
) -> Result<Authenticated, Refusal> {
    let unknown = || Refusal::new(code::FORBIDDEN, "this aggregator does not know the token; check CPLN_TOKEN");
    let token =
        auth.identify(&first.token, address.0).await.map_err(|it| Refusal::new(code::FORBIDDEN, it.to_string()))?;
    let token = token.ok_or_else(unknown)?;
    check_org(shared, &first.org).map_err(|error| bad_request(error.0.message))?;
    if first.gvc != remote.namespace {
        return Err(bad_request("the GVC is not that of the deployment whose remote this is"));
    }
    let (location, workload) = remote.parse().map_err(bad_request)?;
    Ok(Authenticated { token, location, workload })
}
