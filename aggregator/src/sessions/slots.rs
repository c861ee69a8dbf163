//! The caps on open sessions, and on their websockets.

use std::sync::Arc;

use adsum_model::link::Refusal;
use adsum_model::session::code;
use adsum_model::{LocationName, count};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::limits::{KeyedLimit, KeyedPermit};
use crate::secrets::TokenHash;

const MAX_SOCKETS: u32 = 2_048;
/// A websocket also lasts before its session and after it, and a token must not take everyone's that way.
const SPARE_SOCKETS: u32 = 64;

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

pub(crate) struct SessionSlots {
    by_token: KeyedLimit<TokenHash>,
    by_location: KeyedLimit<LocationName>,
    sockets: Arc<Semaphore>,
    sockets_by_token: KeyedLimit<TokenHash>,
}

/// Counts one websocket until it is dropped.
pub(crate) struct SocketPermit {
    _of_all: OwnedSemaphorePermit,
    of_its_token: Option<KeyedPermit<TokenHash>>,
}

/// Counts one session against its token and its location, until it is dropped.
pub(super) type SessionSlot = (KeyedPermit<TokenHash>, KeyedPermit<LocationName>);

pub(crate) fn out_of_sockets() -> Refusal {
    Refusal::new(code::TOO_MANY_SESSIONS, "the aggregator is at its limit of websockets for sessions; try later")
}

impl SessionSlots {
    pub(crate) fn new(limits: SessionLimits) -> Self {
        Self {
            by_token: KeyedLimit::new(limits.per_token),
            by_location: KeyedLimit::new(limits.per_location),
            sockets: Semaphore::new(MAX_SOCKETS as usize).into(),
            sockets_by_token: KeyedLimit::new(limits.per_token.saturating_add(SPARE_SOCKETS)),
        }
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
        let full = || Refusal::new(code::TOO_MANY_SESSIONS, "this token has too many websockets open; close some");
        socket.of_its_token = Some(self.sockets_by_token.try_acquire(token).ok_or_else(full)?);
        Ok(())
    }

    pub(crate) async fn all_sockets_closed(&self) {
        let _ = self.sockets.acquire_many(MAX_SOCKETS).await;
    }

    pub(super) fn take(&self, token: TokenHash, location: &LocationName) -> Result<SessionSlot, Refusal> {
        let full = |whose: &str, cap: u32, flag: &str| {
            let why = format!("{whose} has {} open; end one, or raise the aggregator's {flag}", count(cap, "session"));
            Refusal::new(code::TOO_MANY_SESSIONS, why)
        };
        let token_is_full = || full("this token", self.by_token.max, "--sessions-per-token");
        let location_is_full = || full(location.as_str(), self.by_location.max, "--sessions-per-location");
        let of_token = self.by_token.try_acquire(token).ok_or_else(token_is_full)?;
        Ok((of_token, self.by_location.try_acquire(location.clone()).ok_or_else(location_is_full)?))
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn authenticated_and_unauthenticated_clients_share_one_cap_on_websockets() {
        let slots = SessionSlots::new(SessionLimits::default());
        let of_tokens = (1..MAX_SOCKETS).map(|number| slots.take_socket([number as u8; 32]).unwrap());
        let mut open: Vec<SocketPermit> = of_tokens.chain(slots.await_socket().now_or_never().flatten()).collect();
        assert_eq!(slots.take_socket([0; 32]).err().unwrap().message, out_of_sockets().message);
        assert!(slots.await_socket().now_or_never().is_none());
        open.pop();
        assert!(slots.take_socket([0; 32]).is_ok());
    }
}
