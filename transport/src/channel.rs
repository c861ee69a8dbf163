//! Text messages both ways, over a websocket or within one process.

use std::pin::Pin;
use std::time::Duration;

use adsum_model::root_cause;
use futures::{Sink, SinkExt, Stream, StreamExt, future, stream};
use tokio::sync::mpsc;
use tokio_tungstenite::tungstenite;
use tokio_tungstenite::tungstenite::error::{CapacityError, ProtocolError};
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_util::sync::PollSender;

/// The buffer of one websocket. The library's default would cost 128 MiB for 1,000 peers.
pub const SOCKET_BUFFER_BYTES: usize = 8 << 10;
/// A server reads in smaller pieces, since the library fills this much with zeros each time that it looks for input.
pub const SERVER_READ_BYTES: usize = 2 << 10;
const SEND_DEADLINE: Duration = Duration::from_secs(30);

pub(crate) fn socket_config(buffer_bytes: usize, max_message_bytes: usize) -> WebSocketConfig {
    WebSocketConfig::default()
        .read_buffer_size(buffer_bytes)
        .write_buffer_size(buffer_bytes)
        .max_write_buffer_size(4 * max_message_bytes)
        .max_message_size(Some(max_message_bytes))
        .max_frame_size(Some(max_message_bytes))
}

/// Why a channel carries no more.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message shows what it means")]
pub enum ChannelError {
    #[error("the connection was closed")]
    Closed,
    #[error("the other side stopped reading")]
    Stalled,
    #[error("nothing was heard for {} s", .0.as_secs())]
    Silent(Duration),
    #[error("a message of {size} bytes is over the limit of {limit}; send fewer items in each")]
    TooLarge { size: usize, limit: usize },
    #[error("a message was not UTF-8 text; send each as JSON in a text frame")]
    NotText,
    #[error("the connection broke: {0}")]
    Broken(String),
}

impl ChannelError {
    /// Classifies an error of the websocket library, or one that wraps it.
    pub(crate) fn from_websocket(error: &(dyn std::error::Error + 'static)) -> Self {
        let mut chain = std::iter::successors(Some(error), |error| error.source());
        match chain.find_map(|error| error.downcast_ref::<tungstenite::Error>()) {
            Some(&tungstenite::Error::Capacity(CapacityError::MessageTooLong { size, max_size })) => {
                Self::TooLarge { size, limit: max_size }
            }
            Some(tungstenite::Error::Utf8(_)) => Self::NotText,
            Some(tungstenite::Error::Protocol(ProtocolError::ResetWithoutClosingHandshake)) => Self::Closed,
            // How TLS reports a peer that died.
            Some(tungstenite::Error::Io(error)) if error.kind() == std::io::ErrorKind::UnexpectedEof => Self::Closed,
            _ => Self::Broken(root_cause(error)),
        }
    }
}

/// A websocket's message, as far as a channel cares.
pub enum Frame {
    /// A text message.
    Text(String),
    /// A binary message, which a channel refuses.
    Binary,
    /// A ping or the like, which the library has dealt with.
    Control,
}

type Outgoing = Pin<Box<dyn Sink<String, Error = ChannelError> + Send>>;

/// One end of a connection. Sending has a deadline, so a peer that never reads holds up nothing for long.
pub struct Channel {
    /// Absent once it has failed: a sink must not be used after that.
    outgoing: Option<Outgoing>,
    incoming: Pin<Box<dyn Stream<Item = Result<String, ChannelError>> + Send>>,
}

#[expect(missing_docs, reason = "the names say it")]
impl Channel {
    fn new(
        outgoing: impl Sink<String, Error = ChannelError> + Send + 'static,
        incoming: impl Stream<Item = Result<String, ChannelError>> + Send + 'static,
    ) -> Self {
        Self { outgoing: Some(Box::pin(outgoing)), incoming: Box::pin(incoming.fuse()) }
    }

    /// Two ends within one process.
    pub fn pair() -> (Self, Self) {
        let end = |sender, mut receiver: mpsc::Receiver<String>| {
            let outgoing = PollSender::new(sender).sink_map_err(|_| ChannelError::Closed);
            Self::new(outgoing, stream::poll_fn(move |context| receiver.poll_recv(context)).map(Ok))
        };
        let (there, from_here) = mpsc::channel(32);
        let (here, from_there) = mpsc::channel(32);
        (end(there, from_there), end(here, from_here))
    }

    /// Over a websocket, whichever library's it is. `frame` says what each message that arrives is.
    pub fn over<Message, Failure>(
        socket: impl Sink<Message, Error = Failure> + Stream<Item = Result<Message, Failure>> + Send + 'static,
        frame: fn(Message) -> Frame,
    ) -> Self
    where
        Message: From<String> + Send + 'static,
        Failure: std::error::Error + 'static,
    {
        let (outgoing, incoming) = socket.split();
        let outgoing = outgoing.sink_map_err(|error| ChannelError::from_websocket(&error));
        let incoming = incoming.filter_map(move |message| {
            future::ready(match message.map(frame) {
                Ok(Frame::Text(text)) => Some(Ok(text)),
                Ok(Frame::Binary) => Some(Err(ChannelError::NotText)),
                Ok(Frame::Control) => None,
                Err(error) => Some(Err(ChannelError::from_websocket(&error))),
            })
        });
        Self::new(outgoing.with(|text: String| future::ok(text.into())), incoming)
    }

    pub async fn send(&mut self, text: String) -> Result<(), ChannelError> {
        self.feed(text).await?;
        self.flush().await
    }

    /// Queues a message, to leave with the next [`flush`](Self::flush) at the latest.
    pub async fn feed(&mut self, text: String) -> Result<(), ChannelError> {
        let outcome = with_deadline(self.outgoing()?.feed(text)).await;
        outcome.inspect_err(|_| self.outgoing = None)
    }

    pub async fn flush(&mut self) -> Result<(), ChannelError> {
        let outcome = with_deadline(self.outgoing()?.flush()).await;
        outcome.inspect_err(|_| self.outgoing = None)
    }

    fn outgoing(&mut self) -> Result<&mut Outgoing, ChannelError> {
        self.outgoing.as_mut().ok_or(ChannelError::Closed)
    }

    /// Waits for a message. Nothing is lost if the wait is abandoned.
    pub async fn receive(&mut self) -> Result<String, ChannelError> {
        self.incoming.next().await.unwrap_or(Err(ChannelError::Closed))
    }

    /// Sends a last message, and gives the peer a moment to read it: closing with unread input resets the connection.
    pub async fn close_with(mut self, text: String) {
        let closing = async {
            self.send(text).await?;
            self.outgoing()?.close().await?;
            future::pending::<Result<(), ChannelError>>().await
        };
        let _ = tokio::time::timeout(Duration::from_secs(1), closing).await;
    }
}

async fn with_deadline(sending: impl Future<Output = Result<(), ChannelError>>) -> Result<(), ChannelError> {
    tokio::time::timeout(SEND_DEADLINE, sending).await.unwrap_or(Err(ChannelError::Stalled))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_channel_that_has_failed_keeps_failing_without_a_panic() {
        let (mut channel, _) = Channel::pair();
        for _ in 0..2 {
            assert!(matches!(channel.send(String::new()).await, Err(ChannelError::Closed)));
            assert!(matches!(channel.receive().await, Err(ChannelError::Closed)));
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_peer_that_never_reads_is_given_up_on() {
        let (mut channel, _peer) = Channel::pair();
        let error = loop {
            if let Err(error) = channel.send(String::new()).await {
                break error;
            }
        };
        assert!(matches!(error, ChannelError::Stalled));
    }
}
