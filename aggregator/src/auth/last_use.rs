//! When each of our own tokens was last used. Uses are noted in memory and stored now and then, so a read commits nothing.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use adsum_model::Timestamp;
use adsum_model::api::Token;
use parking_lot::Mutex;

use super::Auth;
use crate::secrets::TokenHash;
use crate::state::{Change, StoredToken, View};
use crate::writer::Isolation;

const STORE_EVERY: Duration = Duration::from_mins(1);
/// A collector's token is always in use, and is written only this often.
const PRECISION: Duration = Duration::from_mins(10);

#[derive(Default)]
pub(super) struct LastUses(Mutex<HashMap<TokenHash, Timestamp>>);

impl Auth {
    pub(super) fn note_use(&self, token: &StoredToken) {
        let now = self.shared.now();
        if token.claims.is_none() && token.token.is_good(now) {
            self.last_uses.0.lock().insert(token.hash, now);
        }
    }

    /// Notes that these tokens have a link or a stream open.
    pub(crate) fn note_open(&self, tokens: Vec<TokenHash>) {
        let view = self.shared.read();
        tokens.iter().filter_map(|hash| view.token(hash)).for_each(|token| self.note_use(token));
    }

    /// All tokens, with the uses that are not stored yet.
    pub(crate) fn tokens(&self) -> Vec<Token> {
        let uses = self.last_uses.0.lock().clone();
        let with_use = |it: &StoredToken| Token {
            last_used: it.token.last_used.max(uses.get(&it.hash).copied()),
            ..it.token.clone()
        };
        self.shared.read().tokens().map(with_use).collect()
    }

    /// Stores each use that is more than `precision` after the stored one. The writer reports a failure.
    pub(crate) async fn store_uses(&self, precision: Duration) {
        let uses = self.last_uses.0.lock().clone();
        let changes = move |view: &View| {
            let later = view.tokens().filter_map(|stored| {
                let used = *uses.get(&stored.hash)?;
                let is_due = stored.token.last_used.is_none_or(|before| used.since(before) > precision);
                is_due.then(|| StoredToken {
                    token: Token { last_used: Some(used), ..stored.token.clone() },
                    ..stored.clone()
                })
            });
            Vec::from_iter(later.map(|token| Change::Token(token.into())))
        };
        if !changes(&self.shared.read()).is_empty() {
            let _ = self.writer.commit(Isolation::Exclusive, move |view, _| changes(view)).await;
        }
    }

    /// `open` gives the tokens that have a link or a stream open.
    pub(crate) async fn keep_storing_uses(self: Arc<Self>, open: impl Fn() -> Vec<TokenHash>) {
        loop {
            tokio::time::sleep(STORE_EVERY).await;
            self.note_open(open());
            self.store_uses(PRECISION).await;
        }
    }
}
