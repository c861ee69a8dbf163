//! The arguments that handlers take, and their usual result. Each failure has the API's own error body.

use std::sync::Arc;

use adsum_model::LocationName;
use axum::Json;
use axum::extract::rejection::JsonRejection;
use axum::extract::{FromRequestParts, Path, Query, State};
use axum::http::request::Parts;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::IntoParams;

use super::error::ApiError;

/// One part of the aggregator, such as `Part<Writer>`.
pub(super) type Part<T> = State<Arc<T>>;
/// A handler unwraps it after it has checked the caller, so that a refusal comes before any complaint about the body.
pub(super) type JsonBody<T> = Result<Json<T>, JsonRejection>;
pub(super) type JsonResult<T> = Result<Json<T>, ApiError>;

pub(super) struct InQuery<T>(pub(super) T);
pub(super) struct InPath<T>(pub(super) T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for InQuery<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        Ok(Self(Query::try_from_uri(&parts.uri)?.0))
    }
}

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for InPath<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        Ok(Self(Path::from_request_parts(parts, state).await?.0))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct LocationPath {
    /// The location's name.
    pub(super) location: LocationName,
}

impl<S: Send + Sync> FromRequestParts<S> for LocationPath {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        Ok(Path::from_request_parts(parts, state).await?.0)
    }
}
