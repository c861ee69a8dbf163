//! MCP over HTTP. It keeps no sessions, so each request has its own token and may reach any aggregator.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, header};
use axum::response::Response;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use super::MAX_BODY_BYTES;
use super::error::ApiError;
use super::extract::Part;
use crate::mcp::{self, McpServer};
use crate::query::Reader;
use crate::sessions::Sessions;

/// The Model Context Protocol, for assistants
///
/// Its tools are read-only, and answer within the token's role and limits.
#[utoipa::path(
    post, path = "/mcp", operation_id = "mcp", tag = "questions", request_body = Object,
    responses((status = OK, description = "A JSON-RPC response", body = Object), ApiError)
)]
pub(super) async fn serve(reader: Reader, State(sessions): Part<Sessions>, mut request: Request) -> Response {
    // The library wants a client to accept a stream of events too, although it is always answered with JSON.
    request.headers_mut().insert(header::ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    // Its check of the host guards servers that take no token.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_BODY_BYTES);
    let server = McpServer::new(move |name, arguments| mcp::call(reader.clone(), sessions.clone(), name, arguments));
    let service =
        StreamableHttpService::new(move || Ok(server.clone()), Arc::new(NeverSessionManager::default()), config);
    service.handle(request).await.map(Body::new)
}
