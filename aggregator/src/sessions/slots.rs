//! The caps on open sessions, and on their websockets.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use adsum_model::link::Refusal;
use adsum_model::names::LocationName;
use adsum_model::session::code;
use adsum_model::text::count;
use dashmap::DashMap;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::secrets::TokenHash;

const MAX_SOCKETS: u32 = 2_048;
/// A websocket also lasts before its session and after it, and a token must not take everyone's that way.
const SPARE_SOCKETS: usize = 64;

/// How many sessions may be open at once.
#[derive(Clone, Copy, Debug)]
pub struct SessionLimits {
    /// With one token.
    pub per_token: u32,
    /// In one location.
    pub per_location: u32,
}

impl Default for SessionLimits {
    fn default() -> Self {
        Self { per_token: 64, per_location: 128 }
    }
}

#[derive(Default)]
struct OpenSessions {
    by_token: HashMap<TokenHash, u32>,
    by_location: HashMap<LocationName, u32>,
}

pub(crate) struct SessionSlots {
    limits: SessionLimits,
    taken: Arc<Mutex<OpenSessions>>,
    sockets: Arc<Semaphore>,
    sockets_by_token: DashMap<TokenHash, Arc<Semaphore>>,
}

/// Room for one websocket. Dropping it gives that back.
pub(crate) struct SocketPermit {
    _of_all: OwnedSemaphorePermit,
    of_its_token: Option<OwnedSemaphorePermit>,
}

/// One session's share of both caps. Dropping it gives that back.
pub(super) struct SessionSlot {
    taken: Arc<Mutex<OpenSessions>>,
    token: TokenHash,
    location: LocationName,
}

pub(crate) fn out_of_sockets() -> Refusal {
    Refusal::new(code::TOO_MANY_SESSIONS, "the aggregator is at its limit of websockets for sessions; try later")
}

impl SessionSlots {
    pub(crate) fn new(limits: SessionLimits) -> Self {
        let sockets = Semaphore::new(MAX_SOCKETS as usize).into();
        Self { limits, taken: Arc::default(), sockets, sockets_by_token: DashMap::new() }
    }

    pub(crate) fn take_socket(&self, token: TokenHash) -> Result<SocketPermit, Refusal> {
        let _of_all = self.sockets.clone().try_acquire_owned().map_err(|_| out_of_sockets())?;
        let mut socket = SocketPermit { _of_all, of_its_token: None };
        self.charge(&mut socket, token).map(|()| socket)
    }

    /// For a websocket that has yet to show a token.
    pub(crate) async fn await_socket(&self) -> Option<SocketPermit> {
        Some(SocketPermit { _of_all: self.sockets.clone().acquire_owned().await.ok()?, of_its_token: None })
    }

    /// Counts a websocket against a token's share.
    pub(crate) fn charge(&self, socket: &mut SocketPermit, token: TokenHash) -> Result<(), Refusal> {
        let room = || Semaphore::new(self.limits.per_token as usize + SPARE_SOCKETS).into();
        let share = self.sockets_by_token.entry(token).or_insert_with(room).clone().try_acquire_owned();
        let full = |_| Refusal::new(code::TOO_MANY_SESSIONS, "this token has too many websockets open; close some");
        socket.of_its_token = Some(share.map_err(full)?);
        Ok(())
    }

    pub(crate) async fn all_sockets_closed(&self) {
        let _ = self.sockets.acquire_many(MAX_SOCKETS).await;
    }

    pub(super) fn take(&self, token: TokenHash, location: &LocationName) -> Result<SessionSlot, Refusal> {
        let mut taken = self.taken.lock();
        let caps = [
            ("this token", taken.by_token.get(&token), self.limits.per_token, "--sessions-per-token"),
            (location.as_str(), taken.by_location.get(location), self.limits.per_location, "--sessions-per-location"),
        ];
        if let Some((whose, _, cap, flag)) = caps.into_iter().find(|(_, open, cap, _)| open.unwrap_or(&0) >= cap) {
            let why = format!("{whose} has {} open; end one, or raise the aggregator's {flag}", count(cap, "session"));
            return Err(Refusal::new(code::TOO_MANY_SESSIONS, why));
        }
        *taken.by_token.entry(token).or_default() += 1;
        *taken.by_location.entry(location.clone()).or_default() += 1;
        Ok(SessionSlot { taken: self.taken.clone(), token, location: location.clone() })
    }
}

impl Drop for SessionSlot {
    fn drop(&mut self) {
        fn give_back<K: Eq + Hash>(counts: &mut HashMap<K, u32>, key: &K) {
            match counts.get_mut(key) {
                Some(count @ 2..) => *count -= 1,
                _ => drop(counts.remove(key)),
            }
        }
        let taken = &mut *self.taken.lock();
        give_back(&mut taken.by_token, &self.token);
        give_back(&mut taken.by_location, &self.location);
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn all_tokens_and_strangers_share_one_cap_on_websockets() {
        let slots = SessionSlots::new(SessionLimits::default());
        let of_tokens = (1..MAX_SOCKETS).map(|number| slots.take_socket([number as u8; 32]).unwrap());
        let mut open: Vec<SocketPermit> = of_tokens.chain(slots.await_socket().now_or_never().flatten()).collect();
        assert_eq!(slots.take_socket([0; 32]).err().unwrap().message, out_of_sockets().message);
        assert!(slots.await_socket().now_or_never().is_none());
        open.pop();
        assert!(slots.take_socket([0; 32]).is_ok());
    }
}
