//! Standard input and output, each on a thread of its own. A pager that has stopped reading then holds up no ping,
//! and a read that never returns does not hold up the exit.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;

use adsum_model::session::ERRORS;
use adsum_transport::CHUNK_BYTES;
use bytes::Bytes;
use tokio::sync::{mpsc, oneshot};

use super::{Output, SessionEvent};

const QUEUE: usize = 8;

/// Standard input, piece by piece. The queue closes at its end.
pub(super) fn read_input() -> mpsc::Receiver<io::Result<Vec<u8>>> {
    let (pieces, queue) = mpsc::channel(QUEUE);
    std::thread::spawn(move || {
        let mut buffer = vec![0; CHUNK_BYTES];
        loop {
            let piece = match io::stdin().read(&mut buffer) {
                Ok(0) => return,
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                read => read.map(|length| buffer[..length].to_vec()),
            };
            let failed = piece.is_err();
            if pieces.blocking_send(piece).is_err() || failed {
                return;
            }
        }
    });
    queue
}

/// Writes a session's output, passed through `shown`, and returns its exit code once all is written.
pub(super) async fn print(mut output: Output, mut shown: impl FnMut(Bytes) -> Bytes) -> anyhow::Result<i32> {
    // The standard handle would look for line ends in binary data.
    let mut stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let (pieces, mut queue) = mpsc::channel::<(u8, Bytes)>(QUEUE);
    let (finish, finished) = oneshot::channel();
    std::thread::spawn(move || {
        let written = std::iter::from_fn(|| queue.blocking_recv()).try_for_each(|(stream, data)| match stream {
            ERRORS => io::stderr().write_all(&data),
            _ => stdout.write_all(&data),
        });
        let _ = finish.send(written);
    });
    let ended = loop {
        let event = tokio::select! {
            event = output.next() => event,
            () = pieces.closed() => break Ok(0),
        };
        match event {
            Ok(SessionEvent::Data(stream, data)) => drop(pieces.send((stream, shown(data))).await),
            Ok(SessionEvent::Started(_)) => {}
            Ok(SessionEvent::Exited(code)) => break Ok(code),
            Err(why) => break Err(why),
        }
    };
    drop((pieces, output));
    finished.await?.map_err(|error| io::Error::new(error.kind(), format!("cannot write the output: {error}")))?;
    Ok(ended?)
}
