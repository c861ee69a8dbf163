//! A command, over Kubernetes' channel protocol. Its data channels have our streams' numbers, so data passes as it is.
//!
//! The library's own loop serves all channels through 1 KiB buffers, and an unread one stalls the rest.

use std::convert::Infallible;
use std::time::Duration;

use adsum_model::link::Refusal;
use adsum_model::session::{ERRORS, Exec, FromReplica, INPUT, OUTPUT, code};
use adsum_model::{Text, scrub};
use adsum_transport::{Packet, Tunnel, TunnelSender};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::client::{Client, ClientInput, ClientOutput, Input};
use super::data_loss::{InputLossCheck, NO_END_OF_INPUT, OutputLossCheck};
use super::pod::{PodApi, connection_lost};
use crate::cluster::{CLOSE, SPDY, STATUS};

/// An API server passes version 4 through. Version 5 it translates, and it may then lose the end of a slowly read output and
/// still report success. So that is offered only where the end of input must be passed on.
const DIRECT: &str = "v4.channel.k8s.io";
const TRANSLATED: &str = "v5.channel.k8s.io";
const RESIZE: u8 = 4;
const CTRL_D: u8 = 4;
const BETWEEN_KEYS: Duration = Duration::from_millis(500);
const ANY_SHELL: [&str; 3] = ["sh", "-c", "if command -v bash >/dev/null; then exec bash; else exec sh; fi"];

pub(super) async fn run(api: &PodApi<'_>, exec: &Exec, client: Client<'_>) -> Result<i32, Refusal> {
    let Client { mut input, output: client } = client;
    let words = Vec::from_iter(exec.command.iter().map(String::as_str));
    let command = if words.is_empty() { ANY_SHELL.into() } else { words };
    // An input that is not asked for reads as ended, and at that containerd closes a terminal's output.
    let streams = [("stdin", exec.stdin || exec.tty), ("stdout", true), ("stderr", !exec.tty), ("tty", exec.tty)];
    let mut query = vec![("container", api.target.container.as_str())];
    query.extend(streams.into_iter().filter(|(_, on)| *on).map(|(name, _)| (name, "true")));
    query.extend(command.into_iter().map(|word| ("command", word)));
    let (mut pod, protocol) = input.unless_disconnected(attach(api, &query, exec.stdin && !exec.tty)).await?;
    client.send_message(FromReplica::Started(api.target.clone())).await?;

    let is_translated = protocol == TRANSLATED;
    let can_close = is_translated || protocol == SPDY;
    let mut input_check = InputLossCheck::default();
    let mut output_check = OutputLossCheck::default();
    let mut has_written = false;
    let output = async {
        while let Some(message) = api.receive(&mut pod.receiver, &pod.sender).await? {
            has_written |= message[0] == OUTPUT;
            match message[0] {
                OUTPUT | ERRORS => output_check.sending(client.send(Packet::Bytes(message))).await?,
                STATUS => return exit_code(&message[1..]),
                _ => {}
            }
        }
        Err(connection_lost("Kubernetes hung up without saying how the command ended"))
    };
    let ended = tokio::select! {
        ended = output => ended,
        Err(gone) = feed(&mut input, &pod.sender, exec, can_close, client, &mut input_check) => return Err(gone),
    };
    if exec.stdin && !exec.tty && !has_written && matches!(ended, Ok(0)) {
        input_check.count_late_input(input).await;
    }
    let of_input = input_check.warning().filter(|_| !exec.tty);
    // A command whose input containerd has cut has closed its output. One that wrote, as `head` does, stopped by choice.
    let loss = of_input.filter(|_| !has_written).or(output_check.warning().filter(|_| is_translated));
    if let (Ok(0), Some(why)) = (&ended, loss) {
        return Err(Refusal::new(code::DATA_CUT, why));
    }
    if let Some(warning) = of_input {
        client.send_message(FromReplica::Note(warning.into())).await?;
    }
    ended
}

/// Kubernetes 1.29 lacks version 5, and some proxies do not pass SPDY. A protocol that is refused has started nothing.
async fn attach(api: &PodApi<'_>, query: &[(&'static str, &str)], ends_input: bool) -> Result<(Tunnel, Text), Refusal> {
    for protocol in [TRANSLATED, SPDY].into_iter().filter(|_| ends_input) {
        match api.attach("exec", query, protocol).await {
            Err(refused) if refused.code == code::CANNOT_START => {}
            outcome => return outcome,
        }
    }
    api.attach("exec", query, DIRECT).await
}

async fn feed(
    input: &mut ClientInput<'_>,
    pod: &TunnelSender,
    exec: &Exec,
    can_close: bool,
    client: ClientOutput<'_>,
    loss_check: &mut InputLossCheck,
) -> Result<Infallible, Refusal> {
    let mut open = exec.stdin;
    loop {
        let next = input.next().await?;
        if open {
            loss_check.saw(&next);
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
                client.send_message(FromReplica::Note(NO_END_OF_INPUT.into())).await?;
                continue;
            }
            _ => continue,
        };
        // A command may end without reading its input, and its status is then still to be read.
        let _ = loss_check.sending(pod.send(packet), client).await;
    }
}

/// Closing a terminal's input would lose its output and end nothing. One Ctrl-D is not enough either: a shell that is
/// still starting throws it away.
async fn press_end_of_file(pod: &TunnelSender) -> Infallible {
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
        let text = status["message"].as_str().unwrap_or("Kubernetes gave no reason");
        let text = text.rsplit("container process: ").next().unwrap_or(text).trim_end_matches(": unknown");
        Refusal::new(code::CANNOT_START, format!("the command could not be run: {}", scrub(text)))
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
