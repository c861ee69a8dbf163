//! The arguments that handlers take, and their usual result. Each failure has the API's own error body.

use std::sync::Arc;

use adsum_model::LocationName;
use axum::Json;
use axum::extract::rejection::JsonRejection;
use axum::extract::{FromRequestParts, Path, Query, State};
use serde::Deserialize;
use utoipa::IntoParams;

use super::error::ApiError;

/// One part of the aggregator, such as `Part<Writer>`.
pub(super) type Part<T> = State<Arc<T>>;
/// A handler unwraps it after it has checked the caller, so that a refusal comes before any complaint about the body.
pub(super) type JsonBody<T> = Result<Json<T>, JsonRejection>;
pub(super) type JsonResult<T> = Result<Json<T>, ApiError>;

#[derive(FromRequestParts)]
#[from_request(via(Query), rejection(ApiError))]
pub(super) struct InQuery<T>(pub(super) T);

#[derive(FromRequestParts)]
#[from_request(via(Path), rejection(ApiError))]
pub(super) struct InPath<T>(pub(super) T);

#[derive(Deserialize, IntoParams, FromRequestParts)]
#[from_request(via(Path), rejection(ApiError))]
#[into_params(parameter_in = Path)]
pub(super) struct LocationPath {
    /// The location's name.
    pub(super) location: LocationName,
}
