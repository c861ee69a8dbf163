//! A request for a websocket that becomes a tunnel. The framework's own type does not give up its connection.

use axum::body::Body;
use axum::extract::{FromRef, FromRequestParts};
use axum::http::Request;
use axum::http::request::Parts;
use axum::response::Response;
use hyper::upgrade::{OnUpgrade, Upgraded};
use hyper_util::rt::TokioIo;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;

use super::error::ApiError;
use crate::tasks::Tasks;

pub(super) struct Upgrade {
    tasks: Tasks,
    response: Response,
    connection: OnUpgrade,
}

impl<S: Sync> FromRequestParts<S> for Upgrade
where
    Tasks: FromRef<S>,
{
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let refused =
            || ApiError::bad_request("this route is a websocket; check that any proxy in between passes those");
        let connection = parts.extensions.remove().ok_or_else(refused)?;
        let response = create_response_with_body(&Request::from_parts(parts.clone(), ()), Body::empty);
        Ok(Self { tasks: Tasks::from_ref(state), response: response.map_err(|_| refused())?, connection })
    }
}

impl Upgrade {
    pub(super) fn then<Serving: Future<Output = ()> + Send>(
        self,
        serve: impl FnOnce(TokioIo<Upgraded>) -> Serving + Send + 'static,
    ) -> Response {
        self.tasks.spawn(async move {
            if let Ok(connection) = self.connection.await {
                serve(TokioIo::new(connection)).await;
            }
        });
        self.response
    }
}
