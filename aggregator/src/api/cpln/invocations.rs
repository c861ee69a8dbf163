//! Whether the CLI lists replicas in order to show them, or to exec into the first.
//!
//! The two requests differ only by a doubled slash, which a proxy may merge. But only exec has just read one
//! deployment, and every request of one invocation of the CLI carries the same id.

use std::collections::VecDeque;
use std::sync::Arc;

use adsum_model::Digest;
use axum::http::{HeaderMap, Uri};
use parking_lot::Mutex;

const REMEMBERED: usize = 256;

/// The latest invocations that have read one deployment.
#[derive(Clone, Default)]
pub(in crate::api) struct RecentInvocations(Arc<Mutex<VecDeque<Digest>>>);

fn invocation_of(headers: &HeaderMap) -> Option<Digest> {
    Some(Digest::of(headers.get("x-cpln-session")?.as_bytes()))
}

impl RecentInvocations {
    pub(super) fn note_one_deployment_read(&self, headers: &HeaderMap) {
        let Some(invocation) = invocation_of(headers) else { return };
        let mut invocations = self.0.lock();
        invocations.push_front(invocation);
        invocations.truncate(REMEMBERED);
    }

    pub(super) fn is_exec(&self, uri: &Uri, headers: &HeaderMap) -> bool {
        uri.path().contains("/replicas//")
            || invocation_of(headers).is_some_and(|invocation| self.0.lock().contains(&invocation))
    }
}
