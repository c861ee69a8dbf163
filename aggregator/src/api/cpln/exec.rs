//! `workload exec` and `workload connect`.
//!
//! The CLI has one output, which it decodes a message at a time. It takes its exit code from the last message, if that
//! begins in one of three ways.

use std::time::Duration;

use adsum_model::Text;
use adsum_model::encoding::Utf8Stream;
use adsum_model::link::Refusal;
use adsum_model::session::{
    Action, ERRORS, Exec, FromReplica, INPUT, ReplicaChoice, SessionRequest, TerminalSize, ToReplica, code,
};
use adsum_transport::Packet;
use axum::response::Response;
use serde::Deserialize;
use tokio::time::timeout;

use super::fragments::FragmentCount;
use super::remote::ANY_REPLICA;
use super::socket::{Authenticated, OpenSocket, SocketRequest, parse};
use crate::sessions::{SessionAttempt, close_client};

const UPLOAD_DEADLINE: Duration = Duration::from_secs(3);
const FAILED: &str = "Failed to create terminal session: ";
const UNAUTHORIZED: &str = "Unauthorized: ";
const UNAUDITED: &str = "unable to write to the audit trail: ";
const NO_COPYING: &str = "`cpln cp` is not supported by adsum; pipe tar through `adsum exec -i` instead";

#[derive(Deserialize)]
struct Request {
    pod: Option<Text>,
    container: Option<Text>,
    #[serde(default)]
    command: Vec<String>,
    shell: Option<String>,
    stdin: Option<bool>,
    tty: Option<bool>,
    quiet: Option<bool>,
    /// Only an upload has it.
    #[serde(default, rename = "writeReceivedBytes")]
    write_received_bytes: bool,
    #[serde(flatten)]
    size: Dimensions,
}

#[derive(Deserialize)]
struct Dimensions {
    width: Option<u16>,
    height: Option<u16>,
}

impl Dimensions {
    fn size(&self) -> Option<TerminalSize> {
        Some(TerminalSize { columns: self.width?, rows: self.height? })
    }
}

/// Keys or a new size, from a terminal.
#[derive(Deserialize)]
struct Typed {
    #[serde(default)]
    buffer: Vec<u8>,
    #[serde(flatten)]
    size: Dimensions,
}

impl Request {
    /// `cp` says nothing of a terminal or a banner, as exec always does.
    fn is_copy(&self) -> bool {
        let program = self.command.first().map(String::as_str);
        self.tty.is_none() && self.quiet.is_none() && matches!(program, Some("tar" | "test"))
    }

    fn is_download(&self) -> bool {
        self.is_copy() && self.command.get(1).is_some_and(|flags| flags == "cf")
    }

    fn exec(&self) -> Exec {
        // `bash` is what `connect` asks for unless told, and many images have only `sh`.
        let shell = self.shell.clone().filter(|shell| shell != "bash" && self.command.is_empty());
        let command = shell.into_iter().chain(self.command.iter().cloned()).collect();
        Exec { command, stdin: self.stdin == Some(true), tty: self.tty == Some(true) }
    }
}

pub(super) async fn serve(socket_request: SocketRequest) -> Response {
    socket_request.answer(async |OpenSocket::<Request> { sessions, mut client, input_fragments, opening_message }| {
        let is_download = opening_message.as_ref().is_ok_and(|(request, _)| request.is_download());
        let is_upload = opening_message.as_ref().is_ok_and(|(request, _)| request.write_received_bytes);
        let opening = async {
            let (request, authenticated) = opening_message?;
            let Authenticated { token, location, workload } = authenticated?;
            let replica = request.pod.clone().filter(|pod| pod != ANY_REPLICA);
            let choice = ReplicaChoice { replica, version: None, container: request.container.clone() };
            let asked = SessionRequest { workload, choice, action: Action::Exec(request.exec()) };
            let attempt = SessionAttempt::new(sessions, token, "cpln", location, asked)?;
            if request.is_copy() {
                return Err(attempt.refuse(Refusal::new("not_supported", NO_COPYING)).await);
            }
            Ok((attempt.open(client.receiver.hung_up()).await?, request.size.size()))
        };
        match opening.await {
            Ok((mut session, size)) => {
                let mut input = Input { size: None, fragments: 0, input_fragments };
                let mut output = Output::default();
                session.send(input.resized(size)).await;
                let ended = session.relay(&mut client, |it| input.translate(it), |it| output.translate(it)).await;
                let token_ended = session.token_ended();
                session.end(&ended).await;
                let tails = output.streams.map(Utf8Stream::finish).into_iter().filter(|tail| !tail.is_empty());
                close_client(client, tails.chain(final_message(ended)).map(message).collect(), Some(token_ended)).await;
            }
            // A download understands no other failure, and would exit 0.
            Err(why) if is_download => close_client(client, vec![message(format!("tar: error: {why}"))], None).await,
            Err(why) => {
                // An upload crashes if it is hung up on before it has sent all.
                let sent = async {
                    while is_upload && input_fragments.get().is_none() && client.receiver.receive().await.is_ok() {}
                };
                let _ = timeout(UPLOAD_DEADLINE, sent).await;
                close_client(client, Vec::from_iter(final_message(Err(why)).map(message)), None).await;
            }
        }
    })
}

fn message(text: String) -> Packet {
    Packet::Bytes(text.into())
}

/// The exit code is whatever follows the first `exit code `.
fn final_message(ended: Result<i32, Refusal>) -> Option<String> {
    let why = match ended {
        Ok(0) => return None,
        Ok(code) => return Some(format!("{FAILED}command terminated with exit code {code}\r\n")),
        Err(why) => why,
    };
    let opening = match why.code.as_str() {
        code::FORBIDDEN | code::TOKEN_REVOKED | code::NOT_ALLOWED => UNAUTHORIZED.to_owned(),
        code::AUDIT_FAILED => UNAUDITED.to_owned(),
        _ => format!("{FAILED}Internal error occurred: "),
    };
    Some(format!("{opening}{}; exit code 1\r\n", why.message.replace("exit code ", "code ")))
}

struct Input {
    size: Option<TerminalSize>,
    fragments: u64,
    input_fragments: FragmentCount,
}

impl Input {
    fn resized(&mut self, size: Option<TerminalSize>) -> Option<Packet> {
        let size = size.filter(|size| self.size.replace(*size) != Some(*size))?;
        Some(Packet::Text(ToReplica::Resize(size).encode()))
    }

    fn translate(&mut self, packet: Packet) -> Result<Vec<Packet>, Refusal> {
        Ok(match packet {
            Packet::Text(text) => {
                let Typed { buffer, size } = parse(&text)?;
                self.resized(size.size()).into_iter().chain(Packet::chunks_of_stream(INPUT, &buffer)).collect()
            }
            Packet::Bytes(bytes) => {
                self.fragments += 1;
                let is_last = self.input_fragments.get() == Some(&self.fragments);
                let end = is_last.then(|| Packet::Text(ToReplica::Eof(true).encode()));
                Packet::chunks_of_stream(INPUT, &bytes).chain(end).collect()
            }
        })
    }
}

#[derive(Default)]
struct Output {
    streams: [Utf8Stream; 2],
}

impl Output {
    fn translate(&mut self, packet: Packet) -> Vec<Packet> {
        let mut text = match packet {
            Packet::Bytes(data) => self.streams[usize::from(data[0] == ERRORS)].decode(&data[1..]),
            Packet::Text(text) => match FromReplica::decode(&text) {
                Ok(Some(FromReplica::Note(note))) => format!("adsum: {note}\r\n"),
                _ => String::new(),
            },
        };
        // A program's own words must not be taken for a failure.
        let cut = usize::from([FAILED, UNAUTHORIZED, UNAUDITED].iter().any(|opening| text.starts_with(opening)));
        let rest = text.split_off(cut);
        [text, rest].into_iter().filter(|part| !part.is_empty()).map(message).collect()
    }
}
