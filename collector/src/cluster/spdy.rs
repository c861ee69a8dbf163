//! An exec over SPDY/3.1, made to look like one over version 5 of the channel protocol.
//!
//! Before Kubernetes 1.30, only SPDY can tell a command that its input has ended. Kubernetes uses a small part of it,
//! with no flow control, and no crate speaks it.

use std::io;
use std::time::Duration;

use adsum_model::session::{ERRORS, INPUT, OUTPUT};
use adsum_transport::{Packet, Tunnel, TunnelReceiver, TunnelSender};
use bytes::{Buf, BufMut, BytesMut};
use futures::{Stream, StreamExt};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::Notify;
use tokio::time::timeout;
use tokio_util::codec::LengthDelimitedCodec;

/// The channel on which an exec tells how its command ended.
pub(crate) const STATUS: u8 = 3;
/// The channel on which a client closes another. Version 4 lacks it.
pub(crate) const CLOSE: u8 = 255;

/// Each channel with Kubernetes' name for its stream. A client numbers its streams 1, 3, 5 and so on.
const STREAMS: [(u8, &str); 4] = [(STATUS, "error"), (INPUT, "stdin"), (OUTPUT, "stdout"), (ERRORS, "stderr")];
const INPUT_STREAM: u32 = 3;
/// The first word of a control frame has the control bit, the version and the type.
const SYN_STREAM: u32 = 0x8003_0001;
const SYN_REPLY: u32 = 0x8003_0002;
const PING: u32 = 0x8003_0006;
const FIN: u8 = 1;
const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];
const REPLY_DEADLINE: Duration = Duration::from_secs(20);
/// Keeps a load balancer from closing a quiet connection.
const PING_AFTER: Duration = Duration::from_secs(5);

/// The first word of a data frame is its stream's number.
fn frame(first_word: u32, flags: u8, payload: &[u8]) -> Vec<u8> {
    let flags_and_length = u32::from(flags) << 24 | payload.len() as u32;
    [&first_word.to_be_bytes(), &flags_and_length.to_be_bytes(), payload].concat()
}

/// A block that DEFLATE leaves as it is.
fn stored_block(bytes: &[u8]) -> Vec<u8> {
    let length = bytes.len() as u16;
    [&[0][..], &length.to_le_bytes(), &(!length).to_le_bytes(), bytes].concat()
}

/// The headers of all streams are one zlib stream, in which an empty block ends each frame's part.
fn open_stream(position: usize, stream_type: &str) -> Vec<u8> {
    let mut headers = Vec::from(1_u32.to_be_bytes());
    for text in ["streamtype", stream_type] {
        headers.put_u32(text.len() as u32);
        headers.put_slice(text.as_bytes());
    }
    let number = (2 * position as u32 + 1).to_be_bytes();
    let no_parent_or_priority = [0; 6];
    let start: &[u8] = if position == 0 { &ZLIB_HEADER } else { &[] };
    let payload = [&number[..], &no_parent_or_priority, start, &stored_block(&headers), &stored_block(&[])].concat();
    frame(SYN_STREAM, 0, &payload)
}

/// Opens the streams of an exec that has input and no terminal. Kubernetes starts the command once all are open.
pub(super) async fn open(connection: impl AsyncRead + AsyncWrite + Send + 'static) -> io::Result<Tunnel> {
    let (reader, mut writer) = tokio::io::split(connection);
    let mut codec = LengthDelimitedCodec::builder();
    let mut frames =
        codec.length_field_offset(5).length_field_length(3).length_adjustment(8).num_skip(0).new_read(reader);
    for (position, (_, stream_type)) in STREAMS.into_iter().enumerate() {
        writer.write_all(&open_stream(position, stream_type)).await?;
        writer.flush().await?;
        let mut next = async || timeout(REPLY_DEADLINE, frames.next()).await?.ok_or(io::ErrorKind::UnexpectedEof)?;
        while next().await?.get_u32() != SYN_REPLY {}
    }
    let (near, far) = Tunnel::pair_without_pings().await;
    tokio::spawn(async move {
        let Tunnel { sender, mut receiver } = far;
        let is_quiet = Notify::new();
        tokio::select! {
            () = pass_output(frames, &sender, &is_quiet) => {}
            () = pass_input(&mut receiver, writer, &is_quiet) => return,
        }
        Tunnel { sender, receiver }.close_with(Vec::new()).await;
    });
    Ok(near)
}

/// Returns when Kubernetes has hung up.
async fn pass_output(
    mut frames: impl Stream<Item = io::Result<BytesMut>> + Unpin,
    to: &TunnelSender,
    is_quiet: &Notify,
) {
    loop {
        let mut frame = match timeout(PING_AFTER, frames.next()).await {
            Ok(Some(Ok(frame))) => frame,
            Ok(_) => return,
            Err(_) => {
                is_quiet.notify_one();
                continue;
            }
        };
        let stream = frame.get_u32();
        let Some((channel, _)) = STREAMS.get(stream as usize / 2) else { continue };
        for packet in Packet::chunks_of_stream(*channel, &frame[4..]) {
            let _ = to.send(packet).await;
        }
    }
}

/// Returns when the session has left. After a failed write there may still be output to read.
async fn pass_input(from: &mut TunnelReceiver, mut writer: impl AsyncWrite + Unpin, is_quiet: &Notify) {
    from.read_timeout = Duration::MAX;
    loop {
        let next = tokio::select! {
            () = is_quiet.notified() => frame(PING, 0, &1_u32.to_be_bytes()),
            packet = from.receive() => match packet {
                Ok(Packet::Bytes(data)) if data.first() == Some(&CLOSE) => frame(INPUT_STREAM, FIN, &[]),
                Ok(Packet::Bytes(data)) if data.first() == Some(&INPUT) => frame(INPUT_STREAM, 0, &data[1..]),
                Ok(_) => continue,
                Err(_) => return,
            },
        };
        let _ = writer.write_all(&next).await;
        let _ = writer.flush().await;
    }
}
