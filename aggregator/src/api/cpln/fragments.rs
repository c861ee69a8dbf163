//! The CLI sends all of a command's input as one binary message, in fragments.
//!
//! A websocket library would hold that back until its end, and so need a cap on it. This rewrites the first byte of
//! each such frame as it arrives, so that the library sees a whole message in every fragment.

use std::io::{self, Cursor};
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, ReadBuf};
use tokio_tungstenite::tungstenite::protocol::frame::FrameHeader;

const FINAL: u8 = 0x80;
const OPCODE: u8 = 0x0f;
const CONTINUATION: u8 = 0;
const BINARY: u8 = 2;
const LONGEST_HEADER: usize = 14;

/// How many fragments the first binary message had, once its last has arrived.
pub(super) type FragmentCount = Arc<OnceLock<u64>>;

pub(super) struct Unfragmented<R> {
    reader: R,
    header: Vec<u8>,
    payload_left: u64,
    within_binary: bool,
    fragments: u64,
    count: FragmentCount,
}

impl<R> Unfragmented<R> {
    pub(super) fn new(reader: R, count: FragmentCount) -> Self {
        Self { reader, header: Vec::new(), payload_left: 0, within_binary: false, fragments: 0, count }
    }

    fn rewrite(&mut self, mut bytes: &mut [u8]) {
        loop {
            let skipped = self.payload_left.min(bytes.len() as u64);
            self.payload_left -= skipped;
            let Some((byte, rest)) = bytes[skipped as usize..].split_first_mut() else { return };
            let opcode = *byte & OPCODE;
            if self.header.is_empty() && (opcode == BINARY || (opcode == CONTINUATION && self.within_binary)) {
                self.within_binary = *byte & FINAL == 0;
                self.fragments += 1;
                if !self.within_binary {
                    self.count.get_or_init(|| self.fragments);
                }
                *byte = *byte & !OPCODE | FINAL | BINARY;
            }
            self.header.push(*byte);
            // The library ends the connection at a header that cannot be read.
            let length = FrameHeader::parse(&mut Cursor::new(&self.header)).ok().flatten().map(|(_, length)| length);
            if length.is_some() || self.header.len() == LONGEST_HEADER {
                self.payload_left = length.unwrap_or(u64::MAX);
                self.header.clear();
            }
            bytes = rest;
        }
    }
}

impl<R: AsyncRead + Unpin> AsyncRead for Unfragmented<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.reader).poll_read(context, buffer))?;
        self.rewrite(&mut buffer.filled_mut()[before..]);
        Poll::Ready(Ok(()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Masked frames whose payloads look like headers.
    fn frames(first_bytes: [u8; 6]) -> Vec<u8> {
        let frame = |(first, length): (u8, u16)| match length {
            ..126 => [&[first, 0x80 | length as u8][..], &[BINARY; 4], &vec![BINARY; length.into()]].concat(),
            _ => [&[first, 0x80 | 126][..], &length.to_be_bytes(), &[0; 4], &vec![0; length.into()]].concat(),
        };
        first_bytes.into_iter().zip([3, 2, 300, 0, 7, 0]).flat_map(frame).collect()
    }

    #[test]
    fn binary_fragments_become_messages_and_text_and_pings_are_left_alone_however_the_bytes_arrive() {
        for piece in [1, 2, 5, 1_000] {
            let mut bytes = frames([0x01, 0x80, 0x02, 0x89, 0x00, 0x80]);
            let mut stream = Unfragmented::new((), FragmentCount::default());
            bytes.chunks_mut(piece).for_each(|piece| stream.rewrite(piece));
            assert_eq!(bytes, frames([0x01, 0x80, 0x82, 0x89, 0x82, 0x82]));
            assert_eq!(stream.count.get(), Some(&3));
        }
    }
}
