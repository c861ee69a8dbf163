//! Tokens and sign-ins in the view. Each keeps the signal that ends what was opened with it, however its row is replaced.

use super::View;
use crate::secrets::TokenHash;
use crate::state::{SignIn, StoredToken};

impl View {
    pub(super) fn put_token(&mut self, mut token: StoredToken) {
        match self.tokens.get(&token.hash) {
            Some(before) if before.token.id != token.token.id || token.token.revoked_at.is_some() => {
                before.ended.cancel()
            }
            Some(before) if !before.ended.is_cancelled() => token.ended = before.ended.clone(),
            _ => {}
        }
        self.tokens.insert(token.hash, token);
    }

    pub(super) fn put_sign_in(&mut self, mut sign_in: SignIn) {
        let of_token = || self.token(&sign_in.token_hash).map(|it| it.ended.child_token()).unwrap_or_default();
        sign_in.ended = self.sign_in(&sign_in.hash).map_or_else(of_token, |renewed| renewed.ended.clone());
        self.sign_ins.insert(sign_in.hash, sign_in);
    }

    /// What was opened under the view before goes on if its credential is still good here, and otherwise ends.
    pub(super) fn inherit_cancellations(&mut self, before: &mut Self) {
        let loaded = std::mem::replace(&mut self.tokens, std::mem::take(&mut before.tokens));
        self.tokens.extract_if(|hash, _| !loaded.contains_key(hash)).for_each(|(_, gone)| gone.ended.cancel());
        loaded.into_values().for_each(|token| self.put_token(token));
        for (hash, sign_in) in std::mem::take(&mut self.sign_ins) {
            match before.sign_ins.remove(&hash).filter(|same| !same.ended.is_cancelled()) {
                Some(same) => drop(self.sign_ins.insert(hash, SignIn { ended: same.ended, ..sign_in })),
                None => self.put_sign_in(sign_in),
            }
        }
        before.sign_ins.values().for_each(|gone| gone.ended.cancel());
    }

    pub(crate) fn token(&self, hash: &TokenHash) -> Option<&StoredToken> {
        self.tokens.get(hash)
    }

    pub(crate) fn tokens(&self) -> impl Iterator<Item = &StoredToken> {
        self.tokens.values()
    }

    pub(crate) fn sign_in(&self, hash: &TokenHash) -> Option<&SignIn> {
        self.sign_ins.get(hash)
    }

    pub(crate) fn sign_ins(&self) -> impl Iterator<Item = &SignIn> {
        self.sign_ins.values()
    }
}
