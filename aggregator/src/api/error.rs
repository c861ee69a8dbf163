//! The one place where a failure becomes HTTP.

use std::collections::BTreeMap;
use std::time::Duration;

use adsum_model::api::{AUTHORIZATION_PENDING, ErrorBody, SLOW_DOWN, STORE_UNAVAILABLE};
use adsum_model::link::Refusal;
use adsum_model::session::code;
use adsum_model::{InvalidName, scrub};
use axum::Json;
use axum::extract::rejection::{JsonRejection, PathRejection, QueryRejection};
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use utoipa::openapi::{Content, Ref, RefOr, ResponseBuilder};

use crate::alerts::silences::SilenceError;
use crate::auth::AuthError;
use crate::auth::oidc::{OidcError, SsoError};
use crate::auth::sign_ins::SignInError;
use crate::fleet::admin::FleetError;
use crate::query::QueryError;
use crate::selection::FilterError;
use crate::state::REVOKED;
use crate::writer::Unavailable;

#[derive(Debug)]
pub(crate) struct ApiError(pub(super) ErrorBody);

impl ApiError {
    pub(super) fn new(status: StatusCode, code: &str, message: impl Into<String>) -> Self {
        Self(ErrorBody { status: status.as_u16(), code: code.to_owned(), message: message.into() })
    }

    pub(super) fn bad_request(message: &str) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "bad_request", scrub(message))
    }

    pub(super) fn not_found(message: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", scrub(message))
    }

    pub(super) fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, "forbidden", message)
    }

    pub(super) fn read_only() -> Self {
        let message = "records are read-only; change the workload in its cluster, and its record will follow";
        Self::new(StatusCode::METHOD_NOT_ALLOWED, "read_only", message)
    }

    fn too_large() -> Self {
        let usual = super::MAX_BODY_BYTES >> 10;
        let pins = super::MAX_PINS_BYTES >> 20;
        let message = format!("the request's body is over the limit of {usual} KiB, or {pins} MiB for the gate");
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message)
    }

    pub(super) fn no_room(why: Refusal) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, &why.code, why.message)
    }

    fn unreadable(what: &str, why: &str) -> Self {
        let message = format!("cannot read {what} from the aggregator's store: {why}");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, STORE_UNAVAILABLE, message)
    }

    pub(super) fn ended(why: Refusal) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, &why.code, why.message)
    }

    pub(super) fn revoked() -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "token_revoked", REVOKED)
    }
}

/// For a request whose body has not come in time.
pub(super) fn too_slow(request_timeout: Duration) -> Response {
    let message = format!("the request's body did not arrive within {} s", request_timeout.as_secs_f32());
    ApiError::new(StatusCode::REQUEST_TIMEOUT, "too_slow", message).into_response()
}

/// For a response that there is no memory to hold.
pub(super) fn busy() -> Response {
    let message = "the aggregator is at its limit of memory for responses that are being read; try again";
    ([(header::RETRY_AFTER, "2")], ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "busy", message)).into_response()
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.0.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (status, Json(self.0)).into_response();
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

impl utoipa::IntoResponses for ApiError {
    fn responses() -> BTreeMap<String, RefOr<utoipa::openapi::Response>> {
        let body = Content::new(Some(Ref::from_schema_name("ErrorBody")));
        let response = ResponseBuilder::new().description("Why the request failed").content("application/json", body);
        BTreeMap::from([("default".to_owned(), response.build().into())])
    }
}

impl From<Unavailable> for ApiError {
    fn from(error: Unavailable) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, STORE_UNAVAILABLE, error.to_string())
    }
}

impl From<OidcError> for ApiError {
    fn from(error: OidcError) -> Self {
        let (status, code) = match error {
            OidcError::Sso(error) => return error.into(),
            OidcError::Unreachable(_) => (StatusCode::SERVICE_UNAVAILABLE, "issuer_unreachable"),
            OidcError::NoRule { .. } => (StatusCode::FORBIDDEN, "forbidden"),
            OidcError::Issuer(_) => (StatusCode::UNAUTHORIZED, "token_unknown"),
            OidcError::Expired(_) => (StatusCode::UNAUTHORIZED, code::TOKEN_EXPIRED),
            OidcError::Audience(_) => (StatusCode::UNAUTHORIZED, "wrong_audience"),
            OidcError::Signature(_) | OidcError::Claim(_) | OidcError::Early(_) => {
                (StatusCode::UNAUTHORIZED, "token_invalid")
            }
        };
        Self::new(status, code, error.to_string())
    }
}

impl From<SsoError> for ApiError {
    fn from(error: SsoError) -> Self {
        let (status, code) = match error {
            SsoError::NoClient(_) => (StatusCode::NOT_FOUND, "not_found"),
            SsoError::Unusable(_) => (StatusCode::SERVICE_UNAVAILABLE, "issuer_unreachable"),
            SsoError::Refused(_) => (StatusCode::UNAUTHORIZED, "issuer_refused"),
            SsoError::Pending { slow_down: false } => (StatusCode::BAD_REQUEST, AUTHORIZATION_PENDING),
            SsoError::Pending { slow_down: true } => (StatusCode::BAD_REQUEST, SLOW_DOWN),
            SsoError::Redirect => (StatusCode::BAD_REQUEST, "bad_request"),
        };
        Self::new(status, code, error.to_string())
    }
}

impl From<AuthError> for ApiError {
    fn from(error: AuthError) -> Self {
        match error {
            AuthError::Oidc(denied) => denied.into(),
            AuthError::Throttled(why) => Self::new(StatusCode::TOO_MANY_REQUESTS, "too_many_failures", why.to_string()),
        }
    }
}

impl From<InvalidName> for ApiError {
    fn from(error: InvalidName) -> Self {
        Self::bad_request(&error.to_string())
    }
}

impl From<FilterError> for ApiError {
    fn from(error: FilterError) -> Self {
        match error {
            FilterError::Namespace(..) => Self::forbidden(error.to_string()),
            FilterError::Environment(..) => Self::new(StatusCode::NOT_FOUND, "unknown_environment", error.to_string()),
            _ => Self::bad_request(&error.to_string()),
        }
    }
}

impl From<QueryError> for ApiError {
    fn from(error: QueryError) -> Self {
        let message = error.to_string();
        match error {
            QueryError::Filter(error) => error.into(),
            QueryError::Fleet(error) => error.into(),
            QueryError::NoRecord(_) | QueryError::NoPlace(..) | QueryError::EmptyExport => Self::not_found(&message),
            QueryError::HistoryUnreadable(why) => Self::unreadable("the history", &why),
            QueryError::AuditUnreadable(why) => Self::unreadable("the audit log", &why),
            QueryError::LocationUnavailable(..) => Self::new(StatusCode::CONFLICT, code::LOCATION_UNAVAILABLE, message),
            QueryError::GateExceedsToken | QueryError::GateExceedsNamespaces | QueryError::ExportExceedsToken => {
                Self::forbidden(message)
            }
            QueryError::BadPage
            | QueryError::BadDuration(_)
            | QueryError::AuditByMembership
            | QueryError::Future(_)
            | QueryError::NotTwoPlaces
            | QueryError::GateTerms(_)
            | QueryError::Commit(_)
            | QueryError::TooManyWorkloads(_)
            | QueryError::SeveralNamespaces(_)
            | QueryError::CurrentWithoutNamespace
            | QueryError::UnknownKind(..)
            | QueryError::SeveralKinds(..) => Self::bad_request(&message),
        }
    }
}

impl From<FleetError> for ApiError {
    fn from(error: FleetError) -> Self {
        match error {
            FleetError::NoLocation(..) => Self::not_found(&error.to_string()),
            FleetError::NoEnvironment(..) => Self::new(StatusCode::NOT_FOUND, "unknown_environment", error.to_string()),
            FleetError::Declared(_) => Self::new(StatusCode::CONFLICT, "declared_in_file", error.to_string()),
            FleetError::Claimed(_) => Self::new(StatusCode::CONFLICT, "location_taken", error.to_string()),
            FleetError::Label(_) | FleetError::TooManyEnvironments => Self::bad_request(&error.to_string()),
        }
    }
}

impl From<SilenceError> for ApiError {
    fn from(error: SilenceError) -> Self {
        match error {
            SilenceError::Filter(error) => error.into(),
            SilenceError::Location(error) => error.into(),
            SilenceError::Unknown | SilenceError::NoWorkload(_) => Self::not_found(&error.to_string()),
            SilenceError::Forbidden | SilenceError::WholeLocation => Self::forbidden(error.to_string()),
            _ => Self::bad_request(&error.to_string()),
        }
    }
}

impl From<SignInError> for ApiError {
    fn from(error: SignInError) -> Self {
        match error {
            SignInError::UnknownToken => Self::new(StatusCode::UNAUTHORIZED, "token_unknown", error.to_string()),
            SignInError::SpentLink => Self::new(StatusCode::UNAUTHORIZED, "link_spent", error.to_string()),
            SignInError::MistypedLink => Self::new(StatusCode::UNAUTHORIZED, "link_mistyped", error.to_string()),
            SignInError::Revoked => Self::revoked(),
            SignInError::Expired(why) => Self::ended(why),
            SignInError::Collector => Self::forbidden(error.to_string()),
        }
    }
}

macro_rules! from_rejections {
    ($($rejection:ty),*) => {$(
        impl From<$rejection> for ApiError {
            fn from(rejection: $rejection) -> Self {
                match rejection.status() {
                    StatusCode::PAYLOAD_TOO_LARGE => Self::too_large(),
                    status => Self::new(status, "bad_request", scrub(&rejection.body_text())),
                }
            }
        }
    )*};
}

from_rejections!(JsonRejection, PathRejection, QueryRejection, WebSocketUpgradeRejection);
