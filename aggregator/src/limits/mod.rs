//! What keeps one client from taking an aggregator away from the others. docs/api.md lists every limit.

mod connections;
mod quota;
mod responses;

use std::time::Duration;

pub(crate) use self::connections::{Connection, Connections};
pub(crate) use self::quota::{KeyedLimit, KeyedPermit, Quota, QuotaPermit};
pub(crate) use self::responses::{Footprint, LongDownload, PIECE_BYTES, ResponseMemory, Responses};

/// The limits that can be set. Each aggregator counts by itself.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Records in one location.
    pub records_per_location: u32,
    /// Watches and consoles that one token has open.
    pub streams_per_token: u32,
    /// Wrong tokens from one address in a minute.
    pub failed_sign_ins: u32,
    /// Connections that are not websockets.
    pub connections: u32,
    /// For a TLS handshake, the head of a request and its body, each; and between two requests. A response may
    /// go unread for twice as long, and take eight times as long in all.
    pub request_timeout: Duration,
    /// Held by all responses that are being sent.
    pub response_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            records_per_location: 200_000,
            streams_per_token: 2_048,
            failed_sign_ins: 60,
            connections: 8_192,
            request_timeout: Duration::from_secs(15),
            response_bytes: 64 << 20,
        }
    }
}
