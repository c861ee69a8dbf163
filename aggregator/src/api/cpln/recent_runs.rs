//! Whether the CLI lists replicas in order to show them, or to exec into the first.
//!
//! The two requests differ only by a doubled slash, which a proxy may merge. But only exec has just read one
//! deployment, and every request of one run of the CLI carries the same id.

use std::collections::VecDeque;
use std::sync::Arc;

use adsum_model::Digest;
use axum::http::{HeaderMap, Uri};
use parking_lot::Mutex;

const REMEMBERED: usize = 256;

/// The latest runs that have read one deployment.
#[derive(Clone, Default)]
pub(in crate::api) struct RecentRuns(Arc<Mutex<VecDeque<Digest>>>);

fn run_of(headers: &HeaderMap) -> Option<Digest> {
    Some(Digest::of(headers.get("x-cpln-session")?.as_bytes()))
}

impl RecentRuns {
    pub(super) fn note_one_deployment_read(&self, headers: &HeaderMap) {
        let Some(run) = run_of(headers) else { return };
        let mut runs = self.0.lock();
        runs.push_front(run);
        runs.truncate(REMEMBERED);
    }

    pub(super) fn is_exec(&self, uri: &Uri, headers: &HeaderMap) -> bool {
        uri.path().contains("/replicas//") || run_of(headers).is_some_and(|run| self.0.lock().contains(&run))
    }
}
