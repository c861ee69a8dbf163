//! What the CLI's websockets have in common.
//!
//! They bring their token in their first message. The CLI exits 0 if a handshake is refused, so every failure is told
//! within the websocket.

use std::sync::Arc;
use std::time::Duration;

use adsum_model::link::Refusal;
use adsum_model::names::{InvalidName, LocationName, WorkloadRef};
use adsum_model::session::code;
use adsum_model::text::json_error;
use adsum_transport::{Side, Tunnel};
use axum::Extension;
use axum::extract::{FromRef, FromRequestParts, Path};
use axum::http::request::Parts;
use axum::response::Response;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::check_org;
use super::fragments::{FragmentCount, Unfragmented};
use crate::api::address::{PublicAddress, Sender};
use crate::api::error::{ApiError, Checked};
use crate::api::upgrade::Upgrade;
use crate::auth::Auth;
use crate::sessions::{Sessions, Socket, first_message, out_of_sockets};
use crate::state::{SharedView, StoredToken};
use crate::tasks::Tasks;

const MAX_STRANGERS: usize = 256;
const WAIT_FOR_ROOM: Duration = Duration::from_secs(20);

/// Room for the websockets that have yet to show a token.
#[derive(Clone)]
pub(super) struct Strangers(Arc<Semaphore>);

impl Default for Strangers {
    fn default() -> Self {
        Self(Semaphore::new(MAX_STRANGERS).into())
    }
}

/// What `status.remote` names.
#[derive(Deserialize)]
pub(super) struct Remote {
    location: String,
    namespace: String,
    name: String,
}

impl Remote {
    pub(super) fn parse(&self) -> Result<(LocationName, WorkloadRef), InvalidName> {
        Ok((self.location.parse()?, format!("{}/{}", self.namespace, self.name).parse()?))
    }
}

pub(super) struct Knock {
    shared: Arc<SharedView>,
    auth: Arc<Auth>,
    sessions: Arc<Sessions>,
    remote: Remote,
    sender: Sender,
    upgrade: Upgrade,
    stranger: OwnedSemaphorePermit,
    socket: Socket,
}

impl<S: Sync + Send> FromRequestParts<S> for Knock
where
    Arc<SharedView>: FromRef<S>,
    Arc<Auth>: FromRef<S>,
    Arc<Sessions>: FromRef<S>,
    Arc<PublicAddress>: FromRef<S>,
    Tasks: FromRef<S>,
{
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let Checked(Path(remote)) = Checked::from_request_parts(parts, state).await?;
        let upgrade = Upgrade::from_request_parts(parts, state).await?;
        let sessions = Arc::<Sessions>::from_ref(state);
        let room = async {
            let Extension(Strangers(strangers)) = Extension::from_request_parts(parts, state).await.ok()?;
            Some((strangers.acquire_owned().await.ok()?, sessions.places.await_socket().await?))
        };
        let (stranger, socket) =
            timeout(WAIT_FOR_ROOM, room).await.ok().flatten().ok_or_else(|| ApiError::no_room(out_of_sockets()))?;
        let sender = Sender::from_request_parts(parts, state).await?;
        Ok(Self {
            shared: Arc::from_ref(state),
            auth: Arc::from_ref(state),
            sessions,
            remote,
            sender,
            upgrade,
            stranger,
            socket,
        })
    }
}

/// A websocket whose first message has been read.
pub(super) struct Caller<T> {
    pub(super) sessions: Arc<Sessions>,
    pub(super) client: Tunnel,
    pub(super) input_fragments: FragmentCount,
    /// The first message, and then who sent it and where to.
    pub(super) said: Result<(T, Result<Greeting, Refusal>), Refusal>,
}

pub(super) struct Greeting {
    pub(super) token: StoredToken,
    pub(super) location: LocationName,
    pub(super) workload: WorkloadRef,
}

#[derive(Deserialize)]
struct First<T> {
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

impl Knock {
    pub(super) fn answer<T: DeserializeOwned + Send, Serving: Future<Output = ()> + Send>(
        self,
        serve: impl FnOnce(Caller<T>) -> Serving + Send + 'static,
    ) -> Response {
        let Self { shared, auth, sessions, remote, sender, upgrade, stranger, mut socket } = self;
        upgrade.then(async move |connection| {
            let (input_fragments, (reader, writer)) = (FragmentCount::default(), tokio::io::split(connection));
            let connection = tokio::io::join(Unfragmented::new(reader, input_fragments.clone()), writer);
            let mut client = Tunnel::over(connection, Side::Server).await;
            let first = first_message(&mut client).await.and_then(|text| parse::<First<T>>(&text));
            let said = async {
                let First { token, org, gvc, rest } = first?;
                let greeting = greet(&shared, &auth, &remote, sender, First { token, org, gvc, rest: () }).await;
                Ok((rest, greeting.and_then(|it| sessions.places.charge(&mut socket, it.token.hash).map(|()| it))))
            };
            let said = said.await;
            let _stranger = (!matches!(said, Ok((_, Ok(_))))).then_some(stranger);
            serve(Caller { sessions, client, input_fragments, said }).await;
            drop(socket);
        })
    }
}

async fn greet(
    shared: &SharedView,
    auth: &Auth,
    remote: &Remote,
    sender: Sender,
    first: First<()>,
) -> Result<Greeting, Refusal> {
    let unknown = || Refusal::new(code::FORBIDDEN, "this aggregator does not know the token; check CPLN_TOKEN");
    let token =
        auth.identify(&first.token, sender.0).await.map_err(|it| Refusal::new(code::FORBIDDEN, it.to_string()))?;
    let token = token.ok_or_else(unknown)?;
    check_org(shared, &first.org).map_err(|error| bad_request(error.0.message))?;
    if first.gvc != remote.namespace {
        return Err(bad_request("the GVC is not that of the deployment whose remote this is"));
    }
    let (location, workload) = remote.parse().map_err(bad_request)?;
    Ok(Greeting { token, location, workload })
}
