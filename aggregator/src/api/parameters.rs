//! Refuses a query parameter that a `/v1` route does not take, since a misspelt filter would otherwise keep everything.
//!
//! What each route takes is read from the OpenAPI document, so a new route or parameter needs nothing here.

use std::collections::HashMap;
use std::sync::LazyLock;

use adsum_model::excerpt;
use axum::extract::{Query, Request};
use axum::http::Method;
use axum::middleware::Next;
use axum::response::Response;
use utoipa::openapi::RefOr;
use utoipa::openapi::path::ParameterIn;

use super::error::ApiError;

/// The names of each route's query parameters, by its path and then its method.
static KNOWN: LazyLock<HashMap<String, HashMap<Method, Vec<String>>>> = LazyLock::new(|| {
    let routes = super::openapi().paths.paths.into_iter().filter(|(path, _)| path.starts_with("/v1/"));
    let by_method = routes.map(|(path, item)| {
        let operations = [
            (Method::HEAD, item.get.clone()),
            (Method::GET, item.get),
            (Method::POST, item.post),
            (Method::PUT, item.put),
            (Method::PATCH, item.patch),
            (Method::DELETE, item.delete),
        ];
        let names = operations.into_iter().filter_map(|(method, operation)| {
            let in_query = operation?.parameters.into_iter().flatten().filter_map(|parameter| match parameter {
                RefOr::T(it) if it.parameter_in == ParameterIn::Query => Some(it.name),
                _ => None,
            });
            Some((method, in_query.collect()))
        });
        (path, names.collect())
    });
    by_method.collect()
});

fn taken_by(method: &Method, path: &str) -> Option<&'static Vec<String>> {
    let fits = |route: &str| {
        route.split('/').count() == path.split('/').count()
            && route.split('/').zip(path.split('/')).all(|(part, given)| part == given || part.starts_with('{'))
    };
    KNOWN.get(path).or_else(|| KNOWN.iter().find(|(route, _)| fits(route)).map(|(_, methods)| methods))?.get(method)
}

pub(super) async fn check(request: Request, next: Next) -> Result<Response, ApiError> {
    if request.uri().query().is_some()
        && let Some(known) = taken_by(request.method(), request.uri().path())
    {
        let Query(given) = Query::<Vec<(String, String)>>::try_from_uri(request.uri())?;
        for (position, (name, _)) in given.iter().enumerate() {
            if !known.contains(name) {
                return Err(ApiError::bad_request(&unknown(name, known)));
            }
            if given[..position].iter().any(|(earlier, _)| earlier == name) {
                let why = format!("the parameter `{name}` is given twice; give it once, with commas in a list");
                return Err(ApiError::bad_request(&why));
            }
        }
    }
    Ok(next.run(request).await)
}

fn unknown(name: &str, known: &[String]) -> String {
    let name = excerpt(name);
    let guess = nearest(&name, known).map(|near| format!(" did you mean `{near}`?")).unwrap_or_default();
    let taken = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
    format!("unknown field `{name}` in the query;{guess} this route takes {taken}")
}

/// One that differs by a few typos, or that is the start of the name, as `env` is of `environment`.
fn nearest<'a>(name: &str, known: &'a [String]) -> Option<&'a String> {
    let name = name.to_ascii_lowercase();
    let near = known.iter().filter_map(|candidate| {
        let lower = candidate.to_ascii_lowercase();
        let typos = strsim::osa_distance(&name, &lower);
        let shares_a_start = name.len() > 2 && (name.starts_with(&lower) || lower.starts_with(&name));
        (shares_a_start || typos <= (lower.len() / 3).clamp(1, 3)).then_some((typos, candidate))
    });
    near.min().map(|(_, candidate)| candidate)
}
