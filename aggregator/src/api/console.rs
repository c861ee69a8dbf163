//! The console's files. They are built into `console/dist`, which is committed, so building the binary needs no Node.js.

use adsum_model::Digest;
use axum::Extension;
use axum::Router;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

use crate::limits::Footprint;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self'; \
                      connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
                      require-trusted-types-for 'script'; trusted-types 'none'";
const SCRIPT: &str = "text/javascript; charset=utf-8";

macro_rules! asset {
    ($name:literal, $media_type:expr) => {
        (concat!("/assets/", $name), $media_type, include_bytes!(concat!("../../console/dist/assets/", $name)))
    };
}

/// Path, media type and content.
const FILES: &[(&str, &str, &[u8])] = &[
    ("/", "text/html; charset=utf-8", include_bytes!("../../console/dist/index.html")),
    asset!("index.js", SCRIPT),
    asset!("terminal.js", SCRIPT),
    asset!("style.css", "text/css; charset=utf-8"),
    asset!("inter-latin-wght-normal.woff2", "font/woff2"),
    asset!("icon.svg", "image/svg+xml"),
    asset!("inter-license.txt", "text/plain; charset=utf-8"),
    asset!("licenses.md", "text/plain; charset=utf-8"),
];

pub(super) fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES.iter().fold(Router::new(), |router, (path, media_type, content)| {
        let tag = format!("\"{}\"", Digest::of(content));
        router.route(path, get(async move |request: HeaderMap| serve(&request, &tag, media_type, content)))
    })
}

/// Names do not change between releases, so a browser asks each time whether its copy is still good.
fn serve(request: &HeaderMap, tag: &str, media_type: &str, content: &'static [u8]) -> Response {
    let headers = [
        ("content-type", media_type),
        ("etag", tag),
        ("cache-control", "no-cache"),
        ("content-security-policy", POLICY),
        ("x-content-type-options", "nosniff"),
        ("referrer-policy", "same-origin"),
        ("cross-origin-opener-policy", "same-origin"),
    ];
    // A proxy that compresses makes the tag a weak one.
    let known = request.get(header::IF_NONE_MATCH).and_then(|it| it.to_str().ok()).is_some_and(|it| it.contains(tag));
    if known {
        (StatusCode::NOT_MODIFIED, headers).into_response()
    } else {
        (headers, Extension(Footprint(0)), content).into_response()
    }
}
