//! A command, over Kubernetes' channel protocol. Its data channels have our streams' numbers, so data passes as it is.
//!
//! The library's own loop serves all channels through 1 KiB buffers, and an unread one stalls the rest.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use adsum_model::link::Refusal;
use adsum_model::session::{ERRORS, Exec, FromReplica, INPUT, OUTPUT, Picked, code};
use adsum_model::text::scrub;
use adsum_transport::{CHUNK_BYTES, Outlet, Packet};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::pod::{PodApi, broke};
use super::{Input, Inputs, User};

const PROTOCOLS: &str = "v5.channel.k8s.io, v4.channel.k8s.io";
const STATUS: u8 = 3;
const RESIZE: u8 = 4;
/// Only in version 5.
const CLOSE: u8 = 255;
const CTRL_D: u8 = 4;
const BETWEEN_KEYS: Duration = Duration::from_millis(500);
const ANY_SHELL: [&str; 3] = ["sh", "-c", "if command -v bash >/dev/null; then exec bash; else exec sh; fi"];
const NO_END_OF_INPUT: &str =
    "this cluster cannot pass on the end of input, as Kubernetes 1.30 can, so a command that waits for it will not end";
const UNREAD_FOR: Duration = Duration::from_secs(20);
const UNREAD: &str = "the command has read no input for 20s; if it has ended, Kubernetes may never say so";
const CUT_SHORT: &str = "the command ended before its input did. containerd cuts the input of a command that redirects \
                         its own output; if it does, run it as sh -c 'COMMAND; exit'";

pub(super) async fn run(
    api: &PodApi<'_>,
    picked: Picked,
    exec: &Exec,
    user: User<'_>,
    mut input: Inputs<'_>,
) -> Result<i32, Refusal> {
    let command = if exec.command.is_empty() {
        ANY_SHELL.into()
    } else {
        Vec::from_iter(exec.command.iter().map(String::as_str))
    };
    let streams = [("stdin", exec.stdin), ("stdout", true), ("stderr", !exec.tty), ("tty", exec.tty)];
    let mut query = vec![("container", picked.container.as_str())];
    query.extend(streams.into_iter().filter(|(_, on)| *on).map(|(name, _)| (name, "true")));
    query.extend(command.into_iter().map(|word| ("command", word)));
    let (mut pod, protocol) = input.unless_gone(api.attach("exec", &query, PROTOCOLS)).await?;
    user.tell(FromReplica::Started(picked)).await?;

    let output = async {
        while let Some(message) = api.receive(&mut pod.inlet).await? {
            match message[0] {
                OUTPUT | ERRORS => user.send(Packet::Bytes(message)).await?,
                STATUS => return exit_code(&message[1..]),
                _ => {}
            }
        }
        Err(broke("Kubernetes hung up without saying how the command ended"))
    };
    let unended = AtomicUsize::new(0);
    let ended = tokio::select! {
        ended = output => ended,
        Err(gone) = feed(input, &pod.outlet, exec, protocol.starts_with("v5."), user, &unended) => return Err(gone),
    };
    // Its exit code may be 0 all the same. Less than this is more likely typed than copied.
    if !exec.tty && unended.into_inner() >= CHUNK_BYTES {
        user.tell(FromReplica::Note(CUT_SHORT.into())).await?;
    }
    ended
}

/// `unended` counts the bytes of an input whose end has yet to come.
async fn feed(
    mut input: Inputs<'_>,
    pod: &Outlet,
    exec: &Exec,
    can_close: bool,
    user: User<'_>,
    unended: &AtomicUsize,
) -> Result<Infallible, Refusal> {
    let (mut open, mut warned) = (exec.stdin, false);
    loop {
        let next = input.next().await?;
        match &next {
            Input::Data(data) if open => _ = unended.fetch_add(data.len(), Ordering::Relaxed),
            Input::End => unended.store(0, Ordering::Relaxed),
            _ => {}
        }
        let packet = match next {
            Input::Data(data) if open => Packet::Bytes(data),
            Input::Resize(size) if exec.tty => {
                Packet::of_stream(RESIZE, json!({"Width": size.columns, "Height": size.rows}).to_string().as_bytes())
            }
            Input::End if open && exec.tty => {
                return tokio::select! {
                    gone = input.discard() => gone,
                    never = press_end_of_file(pod) => match never {},
                };
            }
            Input::End if open && can_close => {
                open = false;
                Packet::of_stream(CLOSE, &[INPUT])
            }
            // Hanging up instead would lose the output and the exit code.
            Input::End if std::mem::take(&mut open) => {
                user.tell(FromReplica::Note(NO_END_OF_INPUT.into())).await?;
                continue;
            }
            _ => continue,
        };
        // A command may end without reading its input, and its status is then still to be read.
        let mut sending = pin!(pod.send(packet));
        if timeout(UNREAD_FOR, &mut sending).await.is_err() {
            if !std::mem::replace(&mut warned, true) {
                user.tell(FromReplica::Note(UNREAD.into())).await?;
            }
            let _ = sending.await;
        }
    }
}

/// Closing a terminal's input would lose its output and end nothing. One Ctrl-D is not enough either: a shell that is
/// still starting throws it away.
async fn press_end_of_file(pod: &Outlet) -> Infallible {
    loop {
        sleep(BETWEEN_KEYS).await;
        let _ = pod.send(Packet::of_stream(INPUT, &[CTRL_D])).await;
    }
}

fn exit_code(status: &[u8]) -> Result<i32, Refusal> {
    let status: Value = serde_json::from_slice(status).unwrap_or_default();
    if status["status"] == "Success" {
        return Ok(0);
    }
    let cause = status["details"]["causes"].as_array().into_iter().flatten().find(|it| it["reason"] == "ExitCode");
    cause.and_then(|cause| cause["message"].as_str()?.parse().ok()).filter(|code| *code != 0).ok_or_else(|| {
        // Each layer has put its own words before the runtime's.
        let said = status["message"].as_str().unwrap_or("Kubernetes gave no reason");
        let said = said.rsplit("container process: ").next().unwrap_or(said).trim_end_matches(": unknown");
        Refusal::new(code::CANNOT_START, format!("the command could not be run: {}", scrub(said)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_success_is_exit_code_0() {
        let read = |status: &str| exit_code(status.as_bytes()).map_err(|refusal| refusal.message);
        assert_eq!(read(r#"{"status":"Success"}"#), Ok(0));
        assert_eq!(read(r#"{"details":{"causes":[{"reason":"ExitCode","message":"7"}]}}"#), Ok(7));
        for status in ["", "{}", "[]", r#"{"details":{"causes":[{"reason":"ExitCode","message":"0"}]}}"#] {
            assert_eq!(read(status).unwrap_err(), "the command could not be run: Kubernetes gave no reason");
        }
    }
}
