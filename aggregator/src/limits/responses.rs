//! Bounds the memory and the time that responses take while their clients read them.
//!
//! A large body is handed to the connection in pieces, so each piece that is taken shows that the client still reads.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::header;
use axum::response::Response;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::Limits;

/// A body of this size or less fits into its connection's buffer, and is not counted.
pub(crate) const PIECE_BYTES: usize = 32 << 10;
/// A connection's own buffers while it is full.
const BUFFER_BYTES: usize = 128 << 10;
/// While memory is short, a client that pauses for this long loses its connection.
const SHORT_PAUSE: Duration = Duration::from_secs(1);

/// A response extension: the memory that the body holds, if not its length. Such a response is never refused.
#[derive(Clone, Copy)]
pub(crate) struct Footprint(pub(crate) usize);

/// A response extension: it may take any time, so long as it is being read.
#[derive(Clone, Copy)]
pub(crate) struct LongDownload;

/// The bytes that all responses under way hold.
#[derive(Clone, Default)]
pub(crate) struct ResponseMemory(Arc<AtomicUsize>);

impl ResponseMemory {
    fn held(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }
}

#[derive(Clone, Copy)]
struct Progress {
    /// Absent for a [`LongDownload`].
    began: Option<Instant>,
    last_piece: Instant,
    bytes: usize,
}

/// The responses of one connection, which come one at a time.
pub(crate) struct Responses {
    limits: Limits,
    memory: ResponseMemory,
    progress: watch::Sender<Option<Progress>>,
}

/// Lives as long as a response's body, and counts its bytes meanwhile.
struct ResponseGuard {
    bytes: usize,
    memory: ResponseMemory,
    progress: watch::Sender<Option<Progress>>,
}

impl ResponseGuard {
    fn took_piece(&self) {
        self.progress.send_if_modified(|progress| {
            progress.iter_mut().for_each(|it| it.last_piece = Instant::now());
            false
        });
    }
}

impl Drop for ResponseGuard {
    fn drop(&mut self) {
        self.memory.0.fetch_sub(self.bytes, Ordering::Relaxed);
        self.progress.send_replace(None);
    }
}

impl Responses {
    pub(crate) fn new(limits: Limits, memory: ResponseMemory) -> Self {
        Self { limits, memory, progress: watch::Sender::default() }
    }

    /// Returns `None` if there is no memory for it. The answer to a request that may have changed something is always sent.
    pub(crate) fn admit(&self, mut response: Response, may_refuse: bool) -> Option<Response> {
        let length = response.body().size_hint().exact().and_then(|length| usize::try_from(length).ok());
        if length.is_some_and(|length| length <= PIECE_BYTES) {
            return Some(response);
        }
        let footprint = response.extensions().get::<Footprint>().map(|it| it.0);
        if may_refuse && footprint.is_none() && self.memory.held() >= self.limits.response_bytes {
            return None;
        }
        let bytes = footprint.or(length).unwrap_or(0) + BUFFER_BYTES;
        self.memory.0.fetch_add(bytes, Ordering::Relaxed);
        let began = response.extensions().get::<LongDownload>().is_none().then(Instant::now);
        self.progress.send_replace(Some(Progress { began, last_piece: Instant::now(), bytes }));
        let sending = ResponseGuard { bytes, memory: self.memory.clone(), progress: self.progress.clone() };
        if let Some(length) = length {
            response.headers_mut().insert(header::CONTENT_LENGTH, length.into());
        }
        let in_pieces = |body: Body| body.into_data_stream().map_ok(pieces).try_flatten();
        Some(response.map(|body| Body::from_stream(in_pieces(body).inspect(move |_| sending.took_piece()))))
    }

    pub(crate) async fn none_under_way(&self) {
        let _ = self.progress.subscribe().wait_for(Option::is_none).await;
    }

    /// Returns when the client has been too slow to read a response.
    pub(crate) async fn overdue(&self) {
        let Limits { request_timeout, response_bytes, .. } = self.limits;
        let mut progress = self.progress.subscribe();
        loop {
            let _ = progress.wait_for(Option::is_some).await;
            sleep(SHORT_PAUSE.min(request_timeout) / 4).await;
            let Some(Progress { began, last_piece, bytes }) = *progress.borrow() else { continue };
            // From half on, so that those who do not read are gone before anyone is refused.
            let is_memory_short = self.memory.held().saturating_sub(bytes) >= response_bytes / 2;
            let longest_pause = if is_memory_short { SHORT_PAUSE } else { 2 * request_timeout };
            if last_piece.elapsed() >= longest_pause || began.is_some_and(|it| it.elapsed() >= 8 * request_timeout) {
                return;
            }
        }
    }
}

/// The pieces are copies, since a slice in the connection's buffer would keep the whole alive.
fn pieces(whole: Bytes) -> impl futures::Stream<Item = Result<Bytes, axum::Error>> {
    let length = whole.len();
    let piece = move |start: usize| Ok(Bytes::copy_from_slice(&whole[start..length.min(start + PIECE_BYTES)]));
    stream::iter((0..length).step_by(PIECE_BYTES)).map(piece)
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: usize = 1 << 20;

    fn connections<const N: usize>() -> [Responses; N] {
        let memory = ResponseMemory::default();
        [(); N].map(|()| Responses::new(Limits::default(), memory.clone()))
    }

    fn of(bytes: usize) -> Response {
        Response::new(vec![b'x'; bytes].into())
    }

    async fn seconds_until_overdue(connection: &Responses) -> u64 {
        let began = Instant::now();
        connection.overdue().await;
        began.elapsed().as_secs()
    }

    #[tokio::test(start_paused = true)]
    async fn a_client_may_pause_for_30_s_and_take_two_minutes_in_all() {
        let [stalled, slow] = connections();
        let _unread = stalled.admit(of(MIB), true);
        assert_eq!(seconds_until_overdue(&stalled).await, 30);
        let body = slow.admit(of(MIB), true).unwrap().into_body().into_data_stream();
        tokio::spawn(body.for_each(|_| sleep(Duration::from_secs(20))));
        assert_eq!(seconds_until_overdue(&slow).await, 120);
    }

    #[tokio::test(start_paused = true)]
    async fn short_of_memory_large_reads_are_refused_and_pauses_end_a_connection() {
        let [first, second, third] = connections();
        let unread = [&first, &second].map(|it| it.admit(of(33 * MIB), true).unwrap());
        assert!(third.admit(of(MIB), true).is_none());
        assert!(third.admit(of(PIECE_BYTES), true).is_some());
        assert!(third.admit(of(MIB), false).is_some());
        assert_eq!(seconds_until_overdue(&first).await, 1);
        drop(unread);
        let body = third.admit(of(MIB + 1), true).unwrap().into_body();
        assert_eq!(axum::body::to_bytes(body, usize::MAX).await.unwrap(), vec![b'x'; MIB + 1]);
        assert_eq!(third.memory.held(), 0);
    }
}
