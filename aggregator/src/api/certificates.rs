//! The certificates of the fleet's hosts.

use std::num::NonZeroUsize;

use adsum_model::api::{CertificateList, Filter};
use axum::Json;
use serde::Deserialize;
use utoipa::IntoParams;

use super::error::ApiError;
use super::extract::{InQuery, JsonResult};
use crate::query::{Reader, certificates};
use crate::tasks::off_the_async_threads;

const DEFAULT_LIMIT: usize = 500;
const MAX_LIMIT: usize = 50_000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct LimitParameter {
    /// The most certificates to list: 500 by default, and never more than 50,000.
    #[param(value_type = Option<u32>, minimum = 1)]
    limit: Option<NonZeroUsize>,
}

/// The certificate of each host that is reached over TLS: those at fault first, and then by expiry
#[utoipa::path(
    get, path = "/v1/certificates", operation_id = "listCertificates", tag = "questions", params(Filter, LimitParameter),
    responses((status = OK, description = "The certificates", body = CertificateList), ApiError)
)]
pub(super) async fn list(
    reader: Reader,
    InQuery(filter): InQuery<Filter>,
    InQuery(LimitParameter { limit }): InQuery<LimitParameter>,
) -> JsonResult<CertificateList> {
    let limit = limit.map_or(DEFAULT_LIMIT, NonZeroUsize::get).min(MAX_LIMIT);
    Ok(Json(off_the_async_threads(move || certificates::list(&reader, &filter, limit)).await?))
}
