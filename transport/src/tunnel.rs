//! A websocket for a session's data. Its two directions are independent, so neither can hold up the other.
//!
//! Each end pings while it has nothing to say. That keeps a proxy from cutting a quiet session, and lets the other end
//! tell quiet from dead. Silence counts only while an end is waiting to read, so back-pressure is never taken for it.

use std::collections::VecDeque;
use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use futures::future::{self, Either};
use futures::stream::BoxStream;
use futures::{Sink, SinkExt, StreamExt};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_tungstenite::WebSocketStream;
pub use tokio_tungstenite::tungstenite::protocol::Role as Side;
use tokio_tungstenite::tungstenite::{self, Message};
use tokio_util::task::AbortOnDropHandle;

use crate::channel::{ChannelError, socket_config};

/// The largest message of a tunnel.
const MAX_PACKET_BYTES: usize = 512 << 10;
/// How much is read or written at once.
pub const CHUNK_BYTES: usize = 64 << 10;
const PING_EVERY: Duration = Duration::from_secs(5);
const QUEUE: usize = 8;
/// The time that a peer which can no longer be heard gets to read a last message.
const GRACE: Duration = Duration::from_secs(1);
/// How long one direction of a [`splice`] may outlast the other.
const LINGER: Duration = Duration::from_secs(30);

/// One message.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Packet {
    Bytes(Bytes),
    Text(String),
}

impl Packet {
    /// Data, after the byte that names its stream.
    pub fn of_stream(stream: u8, data: &[u8]) -> Self {
        Self::Bytes([&[stream], data].concat().into())
    }

    /// The same for data of any length, in as many messages as it takes.
    pub fn chunks_of_stream(stream: u8, data: &[u8]) -> impl Iterator<Item = Self> {
        data.chunks(CHUNK_BYTES).map(move |part| Self::of_stream(stream, part))
    }
}

impl From<Packet> for Message {
    fn from(packet: Packet) -> Self {
        match packet {
            Packet::Bytes(bytes) => Self::Binary(bytes),
            Packet::Text(text) => Self::text(text),
        }
    }
}

/// One end of a tunnel. Dropping it hangs up, and may lose what was queued.
#[expect(missing_docs, reason = "the names say it")]
pub struct Tunnel {
    pub sender: TunnelSender,
    pub receiver: TunnelReceiver,
}

/// The sending half.
pub struct TunnelSender {
    queue: mpsc::Sender<Message>,
    writer: AbortOnDropHandle<Result<(), tungstenite::Error>>,
}

/// The receiving half.
pub struct TunnelReceiver {
    messages: BoxStream<'static, Result<Message, tungstenite::Error>>,
    /// What arrived during [`TunnelReceiver::hung_up`].
    early: VecDeque<Packet>,
    got_close_frame: bool,
    /// How long the peer may send nothing at all, not even a ping.
    pub read_timeout: Duration,
}

impl Tunnel {
    /// Over a connection that has been upgraded.
    pub async fn over(connection: impl AsyncRead + AsyncWrite + Unpin + Send + 'static, side: Side) -> Self {
        Self::new(connection, side, PING_EVERY).await
    }

    /// To a server that closes its socket as soon as it has written all. A ping would then reset the connection, and lose
    /// what a slow reader has yet to get. So this end pings only when told to.
    pub async fn without_pings(connection: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> Self {
        Self::new(connection, Side::Client, Duration::MAX).await
    }

    async fn new(
        connection: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        side: Side,
        ping_interval: Duration,
    ) -> Self {
        let config = socket_config(CHUNK_BYTES, MAX_PACKET_BYTES);
        let (sink, messages) = WebSocketStream::from_raw_socket(connection, side, Some(config)).await.split();
        let (queue, queued) = mpsc::channel(QUEUE);
        let writer = AbortOnDropHandle::new(tokio::spawn(write(sink, queued, ping_interval)));
        let messages = messages.fuse().boxed();
        let receiver =
            TunnelReceiver { messages, early: VecDeque::new(), got_close_frame: false, read_timeout: PING_EVERY * 4 };
        Self { sender: TunnelSender { queue, writer }, receiver }
    }

    /// Two ends within one process.
    pub async fn pair() -> (Self, Self) {
        let (near, far) = tokio::io::duplex(4 * CHUNK_BYTES);
        (Self::over(near, Side::Client).await, Self::over(far, Side::Server).await)
    }

    /// The same, for an end that must be able to tell when the other has been silent.
    pub async fn pair_without_pings() -> (Self, Self) {
        let (near, far) = tokio::io::duplex(4 * CHUNK_BYTES);
        (Self::without_pings(near).await, Self::new(far, Side::Server, Duration::MAX).await)
    }

    /// Sends what is queued and these last messages, and reads on until the peer hangs up. Closing a socket that has
    /// unread input resets it, and a slow reader would then lose the end of its output.
    pub async fn close_with(self, last: Vec<Packet>) {
        let Self { sender: TunnelSender { queue, writer }, mut receiver } = self;
        let sending = async move {
            for packet in last {
                let _ = queue.send(packet.into()).await;
            }
            drop(queue);
            let _ = writer.await;
            std::future::pending().await
        };
        let draining = async {
            loop {
                match receiver.receive().await {
                    Ok(_) => {}
                    Err(ChannelError::Closed) => return,
                    Err(_) => return sleep(GRACE).await,
                }
            }
        };
        tokio::select! {
            () = sending => {}
            () = draining => {}
        }
    }
}

/// Joins two bare connections of one tunnel. Its ends ping through this, and hang up on a peer that is dead.
pub async fn splice(one: impl AsyncRead + AsyncWrite, other: impl AsyncRead + AsyncWrite) {
    async fn carry(from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin) {
        let _ = tokio::io::copy_buf(&mut BufReader::with_capacity(CHUNK_BYTES, from), &mut to).await;
        let _ = timeout(LINGER, to.shutdown()).await;
    }
    let (from_one, to_one) = tokio::io::split(one);
    let (from_other, to_other) = tokio::io::split(other);
    let there = pin!(carry(from_one, to_other));
    let back = pin!(carry(from_other, to_one));
    match future::select(there, back).await {
        Either::Left((_, rest)) => drop(timeout(LINGER, rest).await),
        Either::Right((_, rest)) => drop(timeout(LINGER, rest).await),
    }
}

async fn write<S: Sink<Message> + Unpin>(
    mut sink: S,
    mut queue: mpsc::Receiver<Message>,
    ping_interval: Duration,
) -> Result<(), S::Error> {
    loop {
        let message = match timeout(ping_interval, queue.recv()).await {
            Ok(Some(message)) => message,
            Ok(None) => return sink.close().await,
            Err(_) => Message::Ping(Bytes::new()),
        };
        sink.feed(message).await?;
        if queue.is_empty() {
            sink.flush().await?;
        }
    }
}

impl TunnelSender {
    /// Queues a message, and waits while the peer is behind.
    pub async fn send(&self, packet: Packet) -> Result<(), ChannelError> {
        self.queue.send(packet.into()).await.map_err(|_| ChannelError::Closed)
    }

    /// Queues a ping, unless the peer is behind.
    pub fn ping(&self) {
        let _ = self.queue.try_send(Message::Ping(Bytes::new()));
    }

    /// Returns once nothing more can be sent. Pings find that out even while nothing is being read.
    pub async fn broken(&self) {
        self.queue.closed().await;
    }
}

impl TunnelReceiver {
    /// Waits for a message. Nothing is lost if the wait is abandoned, and it may be tried again after a silence.
    pub async fn receive(&mut self) -> Result<Packet, ChannelError> {
        if let Some(packet) = self.early.pop_front() { Ok(packet) } else { self.read().await }
    }

    /// Returns if the peer leaves. What it sends meanwhile is kept; behind more than a few messages, it cannot be seen to leave.
    pub async fn hung_up(&mut self) -> ChannelError {
        while self.early.len() < QUEUE {
            match self.read().await {
                Ok(packet) => self.early.push_back(packet),
                Err(error) => return error,
            }
        }
        std::future::pending().await
    }

    /// Whether the peer ended the websocket on purpose. One that dies reads as closed too.
    pub fn got_close_frame(&self) -> bool {
        self.got_close_frame
    }

    async fn read(&mut self) -> Result<Packet, ChannelError> {
        loop {
            let next = timeout(self.read_timeout, self.messages.next()).await;
            match next.map_err(|_| ChannelError::Silent(self.read_timeout))? {
                Some(Ok(Message::Binary(bytes))) => return Ok(Packet::Bytes(bytes)),
                Some(Ok(Message::Text(text))) => return Ok(Packet::Text(text.as_str().to_owned())),
                Some(Ok(Message::Close(_))) => {
                    self.got_close_frame = true;
                    return Err(ChannelError::Closed);
                }
                None => return Err(ChannelError::Closed),
                Some(Ok(_)) => {}
                Some(Err(error)) => return Err(ChannelError::from_websocket(&error)),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_secs(3_600);

    #[tokio::test(start_paused = true)]
    async fn a_quiet_peer_is_waited_for_and_a_dead_one_is_not() {
        let (mut near, _far) = Tunnel::pair().await;
        assert!(timeout(HOUR, near.receiver.receive()).await.is_err());
        let (connection, _frozen) = tokio::io::duplex(CHUNK_BYTES);
        let mut near = Tunnel::over(connection, Side::Client).await;
        assert!(matches!(near.receiver.receive().await, Err(ChannelError::Silent(_))));
    }

    #[tokio::test(start_paused = true)]
    async fn a_reader_that_pauses_for_an_hour_holds_the_writer_back_and_loses_nothing() {
        let (near, mut far) = Tunnel::pair().await;
        let packets: Vec<_> = (0..100).map(|number| Packet::of_stream(number, &[0; CHUNK_BYTES])).collect();
        let closing = tokio::spawn(near.close_with(packets.clone()));
        sleep(HOUR).await;
        assert!(!closing.is_finished());
        for packet in packets {
            assert!(far.receiver.receive().await.unwrap() == packet);
        }
        assert!(matches!(far.receiver.receive().await, Err(ChannelError::Closed)));
        drop(far);
        closing.await.unwrap();
    }
}
