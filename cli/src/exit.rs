//! How a command that did not succeed ends.

use std::fmt;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use adsum_model::link::Refusal;
use adsum_model::printable;

/// A failure with an exit code of its own. Any other has 1.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Exit {
    code: u8,
    message: String,
}

impl Exit {
    pub(crate) fn new(code: u8, message: impl fmt::Display) -> Self {
        Self { code, message: printable(&message.to_string()).into_owned() }
    }

    /// For a failure whose message has been printed already.
    pub(crate) fn silent(code: u8) -> Self {
        Self::new(code, "")
    }

    pub(crate) fn failed(message: impl fmt::Display) -> Self {
        Self::new(1, message)
    }

    pub(crate) fn usage(message: impl fmt::Display) -> Self {
        Self::new(2, message)
    }

    pub(crate) fn timed_out(message: impl fmt::Display) -> Self {
        Self::new(3, message)
    }

    pub(crate) fn cannot_tell(message: impl fmt::Display) -> Self {
        Self::new(4, format!("cannot tell: {message}"))
    }
}

pub(crate) fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(|it: &std::io::Error| it.kind() == ErrorKind::BrokenPipe)
}

/// Says why, unless it is only that the reader of a pipe has had enough.
pub(crate) fn report(error: &anyhow::Error) -> ExitCode {
    if is_broken_pipe(error) {
        return ExitCode::SUCCESS;
    }
    match error.downcast_ref::<Refusal>() {
        Some(refusal) => drop(writeln!(std::io::stderr(), "adsum: {}", printable(&refusal.message))),
        None if error.to_string().is_empty() => {}
        None => drop(writeln!(std::io::stderr(), "adsum: {error}")),
    }
    error.downcast_ref::<Exit>().map_or(ExitCode::FAILURE, |exit| exit.code.into())
}
