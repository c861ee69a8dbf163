//! A session with one replica: a command, its log, or a connection to one of its ports.
//!
//! ```text
//! client                aggregator                          collector
//!   open      ──────>     checks the token
//!                         pick, on the link        ──────>    chooses a replica
//!                         commits the audit entry
//!                         dialBack, on the link    ──────>    dials back with the ticket
//!             <──────   started                    <──────
//!             <─────>   data                       <─────>
//!             <──────   exited, or failed          <──────
//! ```
//!
//! Both websockets carry the same messages. A binary one is a byte that names its stream, and then the data. A text one
//! is a JSON object with one field, as on the [link](crate::link).

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use crate::access::Role;
use crate::message::{Refusal, messages};
use crate::names::{WorkloadKey, WorkloadRef};
use crate::serde_support::is_default;
use crate::text::{Text, printable};

/// How long a forwarded connection may be quiet after the end of its input, before it is given up as cut.
pub const QUIET_AFTER_INPUT: std::time::Duration = std::time::Duration::from_secs(30);
/// Where a collector dials back, with `?ticket=`.
pub const TUNNEL_PATH: &str = "/v1/link/tunnel";
/// The first byte of data for the replica.
pub const INPUT: u8 = 0;
/// The first byte of its standard output, its log, or what its port sends.
pub const OUTPUT: u8 = 1;
/// The first byte of its standard error.
pub const ERRORS: u8 = 2;

/// Kubernetes takes a command in a URL, where it may be three times as long, and a URL ends at 64 KiB.
const MAX_COMMAND_BYTES: usize = 20 << 10;
/// About what `&command=` adds to each word there.
const BYTES_OF_A_WORD: usize = 3;
const MAX_NAME_BYTES: usize = 253;
const MAX_PORTS: usize = 64;

/// Why a session was refused or cut short. Clients must expect other codes.
#[expect(missing_docs, reason = "the names say it")]
pub mod code {
    pub const BAD_REQUEST: &str = "bad_request";
    /// The token's role or limits do not allow it.
    pub const FORBIDDEN: &str = "forbidden";
    pub const TOKEN_REVOKED: &str = "token_revoked";
    /// The browser was signed out, or its sign-in has expired.
    pub const SIGNED_OUT: &str = "signed_out";
    /// The token has expired, or is an issuer's and no longer gives the same.
    pub const TOKEN_EXPIRED: &str = "token_expired";
    /// The workload has no record in the location.
    pub const NOT_FOUND: &str = "not_found";
    /// The location's collector is not there, or cannot see its cluster.
    pub const LOCATION_UNAVAILABLE: &str = "location_unavailable";
    /// The cluster's owner has not allowed it.
    pub const NOT_ALLOWED: &str = "not_allowed";
    /// The workload has no such replica, version or container, or none that is fit.
    pub const NO_REPLICA: &str = "no_replica";
    pub const TOO_MANY_SESSIONS: &str = "too_many_sessions";
    pub const AUDIT_FAILED: &str = "audit_failed";
    /// Kubernetes would not run the command or give the log.
    pub const CANNOT_START: &str = "cannot_start";
    /// Nothing listens on the replica's port.
    pub const PORT_CLOSED: &str = "port_closed";
    /// The replica dropped the connection.
    pub const CONNECTION_FAILED: &str = "connection_failed";
    /// The command exited with 0, but Kubernetes may have lost the end of its input or output.
    pub const DATA_CUT: &str = "data_cut";
    /// The connection to the replica broke.
    pub const LINK_LOST: &str = "link_lost";
    pub const CLIENT_LEFT: &str = "client_left";
    pub const AGGREGATOR_STOPPED: &str = "aggregator_stopped";
}

messages! {
    /// What goes towards the replica.
    ToReplica {
        /// A client's first message.
        "open": Open(Box<SessionRequest>),
        /// The terminal's new size.
        "resize": Resize(TerminalSize),
        /// With `true`, the end of the input.
        "eof": Eof(bool),
    }
}

messages! {
    /// What comes back.
    FromReplica {
        /// The first message, unless that is `failed`.
        "started": Started(ChosenReplica),
        /// Something that the user should know.
        "note": Note(Text),
        /// The last message: the command's exit code, or else 0.
        "exited": Exited(i32),
        /// The last message: why the session did not start, or was cut short.
        "failed": Failed(Refusal),
    }
}

/// What a client asks for.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it")]
pub struct SessionRequest {
    /// The workload, with its namespace.
    pub workload: WorkloadRef,
    #[serde(flatten)]
    pub choice: ReplicaChoice,
    pub action: Action,
}

/// The replica, version and container that the user named, if any. The collector chooses the rest.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReplicaChoice {
    /// A pod's name.
    pub replica: Option<Text>,
    /// A version's label or name.
    pub version: Option<Text>,
    /// A container's name.
    pub container: Option<Text>,
}

/// What a session does. This is also a stored format: a new field needs a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Action {
    /// Runs a command.
    Exec(Exec),
    /// Reads a log.
    Logs(Logs),
    /// Carries nothing. It lasts while a client listens for connections, and ends when they could not be served.
    PortForward {
        /// The replica's ports.
        ports: Vec<u16>,
    },
    /// Carries one TCP connection.
    Connection {
        /// The replica's port.
        port: u16,
    },
    /// One from a newer release.
    #[serde(other)]
    Other,
}

/// A command to run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Exec {
    /// The program and its arguments. If empty, `bash` where there is one, and else `sh`.
    pub command: Vec<String>,
    /// It gets the session's input.
    #[serde(skip_serializing_if = "is_default")]
    pub stdin: bool,
    /// It runs in a terminal, which joins its two outputs.
    #[serde(skip_serializing_if = "is_default")]
    pub tty: bool,
}

/// Which part of a log to read.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Logs {
    /// Go on until the container ends.
    #[serde(skip_serializing_if = "is_default")]
    pub follow: bool,
    /// Whether to read the last run that ended. If absent, that is so after a crash, unless following.
    pub previous: Option<bool>,
    /// If `previous` is absent, read the run that crashed even when following.
    #[serde(skip_serializing_if = "is_default")]
    pub prefer_crashed: bool,
    /// Only this many last lines.
    pub tail: Option<u32>,
    /// Only this last stretch of time.
    pub since_seconds: Option<u32>,
    /// Begin each line with its time.
    #[serde(skip_serializing_if = "is_default")]
    pub timestamps: bool,
}

/// A terminal's size.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it")]
pub struct TerminalSize {
    pub columns: u16,
    pub rows: u16,
}

/// What a session is to do, and in which workload.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it")]
pub struct SessionSpec {
    pub workload: WorkloadKey,
    #[serde(flatten)]
    pub choice: ReplicaChoice,
    pub action: Action,
}

/// Asks a collector to dial back and start a session. The collector checks the spec again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DialBack {
    /// Good for one connection.
    pub ticket: Text,
    /// The audit entry's id and its token's, for the collector's own log.
    #[serde(rename = "who", default)]
    pub requester: Text,
    /// The session, with its replica and container named.
    #[serde(rename = "pick")]
    pub spec: SessionSpec,
}

/// The replica and container that a collector chose for a session.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct ChosenReplica {
    /// The pod.
    #[schema(value_type = String)]
    pub replica: Text,
    /// The container.
    #[schema(value_type = String)]
    pub container: Text,
    /// All the pod's containers, but for its init containers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<String>)]
    pub containers: Vec<Text>,
    /// Its init containers. For a command, only one that is running.
    #[serde(rename = "initContainers", skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<String>)]
    pub init_containers: Vec<Text>,
    /// What people call the pod's version.
    #[schema(value_type = String)]
    pub version: Text,
    /// Whether the pod serves.
    pub ready: bool,
    /// What is wrong with the pod.
    #[schema(value_type = Option<String>)]
    pub problem: Option<Text>,
    /// A failing replica that was passed over because it has no log, and why.
    #[schema(value_type = Option<String>)]
    pub note: Option<Text>,
    /// The log is that of a run which has ended.
    #[serde(skip_serializing_if = "is_default")]
    pub previous: bool,
    /// The container is running again after a run that ended, so it has two logs.
    #[serde(skip_serializing_if = "is_default")]
    pub restarted: bool,
}

impl SessionRequest {
    /// Says what keeps it from being recorded or carried out.
    pub fn check(&self) -> Result<(), &'static str> {
        let ReplicaChoice { replica, version, container } = &self.choice;
        let is_name = |name: &Text| (1..=MAX_NAME_BYTES).contains(&name.len()) && printable(name) == name.as_str();
        let bytes_of = |exec: &Exec| exec.command.iter().map(|it| it.len() + BYTES_OF_A_WORD).sum::<usize>();
        match &self.action {
            _ if self.workload.namespace.is_none() => Err("name the workload with its namespace, as NAMESPACE/NAME"),
            _ if ![replica, version, container].into_iter().flatten().all(is_name) => {
                Err("the name of a replica, version or container is 1 to 253 printable characters")
            }
            Action::Exec(exec) if bytes_of(exec) > MAX_COMMAND_BYTES => {
                Err("the command is over 20 KiB; pass a long script as its input")
            }
            Action::PortForward { ports } if !(1..=MAX_PORTS).contains(&ports.len()) => Err("forward 1 to 64 ports"),
            Action::PortForward { ports } if ports.contains(&0) => Err("a port is from 1 to 65535"),
            Action::Connection { port: 0 } => Err("a port is from 1 to 65535"),
            Action::Other => Err("the aggregator does not know this kind of session; upgrade it"),
            _ => Ok(()),
        }
    }
}

impl Action {
    /// The command that asks for it.
    pub fn verb(&self) -> &'static str {
        match self {
            Self::Exec(exec) if exec.command.is_empty() => "connect",
            Self::Exec(_) => "exec",
            Self::Logs(_) => "logs",
            Self::PortForward { .. } | Self::Connection { .. } => "port-forward",
            Self::Other => "other",
        }
    }

    /// The lowest role that may ask for it.
    pub fn role(&self) -> Role {
        if matches!(self, Self::Logs(_)) { Role::Logs } else { Role::Operator }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_request_that_makes_no_sense_is_told_why() {
        let exec = json!({"type": "exec"});
        for (request, fault) in [
            (json!({"workload": "web", "action": exec}), "with its namespace"),
            (json!({"workload": "a/b", "replica": "", "action": exec}), "printable"),
            (json!({"workload": "a/b", "container": "\u{1b}[2J", "action": exec}), "printable"),
            (json!({"workload": "a/b", "action": {"type": "exec", "command": vec![""; 7_000]}}), "over 20 KiB"),
            (json!({"workload": "a/b", "action": {"type": "portForward", "ports": []}}), "1 to 64"),
            (json!({"workload": "a/b", "action": {"type": "connection", "port": 0}}), "from 1"),
            (json!({"workload": "a/b", "action": {"type": "attach", "to": 1}}), "upgrade"),
        ] {
            let said = serde_json::from_value::<SessionRequest>(request).unwrap().check().unwrap_err();
            assert!(said.contains(fault), "{said}");
        }
    }
}
