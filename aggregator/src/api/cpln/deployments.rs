//! The records of one workload, each with the `status.remote` at which its replicas are reached.

use adsum_model::Record;
use adsum_model::api::RecordList;
use axum::http::HeaderMap;
use axum::response::Response;
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::IntoParams;

use super::{CplnPath, RecentInvocations};
use crate::api::address::BaseUrl;
use crate::api::error::ApiError;
use crate::api::extract::{InQuery, JsonResult, LocationPath};
use crate::api::page;
use crate::query::Reader;
use crate::query::records::{self, RecordQuery};

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
#[expect(dead_code, reason = "it only documents what `CplnPath` reads")]
struct WorkloadPath {
    /// The aggregator's `--org`.
    org: String,
    /// The workload's namespace.
    namespace: String,
    /// `NAME` or `KIND:NAME`.
    name: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct DeploymentParameters {
    /// Leave out the records that are live and ready.
    #[serde(default)]
    unready: bool,
}

fn with_remote(record: &Record, BaseUrl(base): &BaseUrl) -> Value {
    let mut written = json!(record);
    let Record { name: location, namespace, .. } = record;
    let name = record.key().unambiguous_name();
    written["status"]["remote"] = format!("{base}/remote/{location}/{namespace}/{name}").into();
    written
}

/// The records of one workload
///
/// The list is never paged, and is empty if no location has reported the workload. Each record also has
/// `status.remote`, the URL at which Control Plane's CLI reaches its replicas.
#[utoipa::path(
    get, path = "/org/{org}/gvc/{namespace}/workload/{name}/deployment", operation_id = "listWorkloadDeployments",
    tag = "records", params(WorkloadPath, DeploymentParameters),
    responses((status = OK, description = "One record per location", body = RecordList), ApiError)
)]
pub(in crate::api) async fn of_workload(
    reader: Reader,
    named: CplnPath,
    base: BaseUrl,
    InQuery(DeploymentParameters { unready }): InQuery<DeploymentParameters>,
) -> Result<Response, ApiError> {
    let query = RecordQuery { one_kind_each: true, ..RecordQuery::default() };
    let page = reader.read(&named.filter(), |selected| records::page(selected, &query))?;
    let is_wanted = move |record: &Record| !unready || !record.status.ready;
    Ok(page::respond(page, reader, move |record| is_wanted(&record).then(|| with_remote(&record, &base))))
}

/// The record of one workload in one location
///
/// It also has `status.remote`.
#[utoipa::path(
    get, path = "/org/{org}/gvc/{namespace}/workload/{name}/deployment/{location}", operation_id = "getDeployment",
    tag = "records", params(WorkloadPath, LocationPath),
    responses((status = OK, description = "The record", body = Record), ApiError)
)]
pub(in crate::api) async fn one(
    reader: Reader,
    named: CplnPath,
    base: BaseUrl,
    LocationPath { location }: LocationPath,
    Extension(invocations): Extension<RecentInvocations>,
    headers: HeaderMap,
) -> JsonResult<Value> {
    invocations.note_one_deployment_read(&headers);
    let record = records::one(&reader, named.workload().unwrap_or_default(), &location)?;
    Ok(Json(with_remote(&record, &base)))
}
