//! What the CLI can ask for and adsum does not do. Each answer is one that the CLI shows, and does not retry.

use adsum_transport::{Packet, Side, Tunnel};
use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::Response;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::address::{BaseUrl, ClientAddress};
use crate::api::error::ApiError;
use crate::api::extract::{InQuery, Part};
use crate::api::upgrade::Upgrade;
use crate::auth::Auth;
use crate::query::Reader;
use crate::sessions::{Sessions, close_client};

const NO_LOGS: &str = "`cpln logs` is not supported by adsum, which stores no logs; use `adsum logs`";
const NO_QUERIES: &str = "`query` is not supported by adsum; use `get`, or `adsum get-deployments` with its filters";
/// The time of the one line that `logs --tail` is sent, in nanoseconds. The CLI then asks for what follows it.
const NOTICE_TIME: u64 = 1_000_000_000_000_000_000;

fn not_supported(status: StatusCode, message: &str) -> ApiError {
    ApiError::new(status, "not_supported", message)
}

/// The answer to a request of this dialect that no route takes; nothing if it is of another.
pub(in crate::api) fn unrouted(method: &Method, path: &str) -> Option<ApiError> {
    const ROOTS: [&str; 5] = ["org", "account", "domain", "task", "user"];
    path.split('/').nth(1).filter(|root| ROOTS.contains(root))?;
    Some(if path.ends_with("/-query") {
        not_supported(StatusCode::BAD_REQUEST, NO_QUERIES)
    } else if method.is_safe() {
        ApiError::not_found("no such route; of Control Plane's API, adsum serves orgs, GVCs, locations and workloads")
    } else {
        ApiError::read_only()
    })
}

pub(super) async fn discovery(BaseUrl(base): BaseUrl) -> Json<Value> {
    Json(json!({"endpoints": {"api": base, "logs": base}}))
}

pub(super) async fn logs(_: Reader) -> ApiError {
    not_supported(StatusCode::BAD_REQUEST, NO_LOGS)
}

#[derive(Deserialize)]
pub(super) struct Position {
    start: Option<String>,
}

/// `logs --tail` shows no error's text, and reconnects after anything but a 401. So it gets the reason as a line of
/// the log, and a 401 when it comes back for more.
pub(super) async fn tail(
    State(auth): Part<Auth>,
    State(sessions): Part<Sessions>,
    address: ClientAddress,
    headers: HeaderMap,
    InQuery(Position { start }): InQuery<Position>,
    upgrade: Result<Upgrade, ApiError>,
) -> Result<Response, ApiError> {
    let secret = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let token =
        auth.identify(secret.trim_start_matches("Bearer "), address.0).await?.filter(|it| it.token.is_good(auth.now()));
    let token = token.filter(|_| start != Some((NOTICE_TIME + 1).to_string()));
    let token = token.ok_or_else(|| not_supported(StatusCode::UNAUTHORIZED, NO_LOGS))?;
    let socket = sessions.slots.take_socket(token.hash).map_err(ApiError::no_room)?;
    let notice = json!({"streams": [{"stream": {}, "values": [[NOTICE_TIME.to_string(), NO_LOGS]]}]});
    Ok(upgrade?.then(async move |connection| {
        close_client(Tunnel::over(connection, Side::Server).await, vec![Packet::Text(notice.to_string())], None).await;
        drop(socket);
    }))
}
