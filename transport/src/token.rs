//! Where a token comes from.

use std::fmt::Debug;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use adsum_model::encoding;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};

use crate::error::EndpointError;

/// Time for a sign-in in a browser.
const COMMAND_DEADLINE: Duration = Duration::from_secs(120);

/// Where a token comes from.
#[derive(Clone, Debug)]
pub enum TokenSource {
    /// It was given.
    Value(SecretString),
    /// A file, read for each request so that it can be rotated.
    File(PathBuf),
    /// A shell command, run again when its token is refused.
    Command(Arc<TokenCommand>),
    /// Something that gets the next one by itself.
    Renewed(Arc<dyn TokenRenewer>),
    /// There is none, as while signing in.
    Anonymous,
}

/// Holds a token that expires.
pub trait TokenRenewer: Debug + Send + Sync {
    /// The token to use, which is renewed first if it is due or is the `refused` one.
    fn token<'a>(&'a self, refused: Option<&'a SecretString>) -> BoxFuture<'a, Result<SecretString, EndpointError>>;
}

/// A shell command that prints a token.
#[derive(Debug)]
pub struct TokenCommand {
    line: SecretString,
    last: Mutex<Option<SecretString>>,
}

impl TokenCommand {
    /// Its errors and prompts go to the user. The line is never quoted, since it may hold a secret.
    async fn run(&self) -> Result<SecretString, EndpointError> {
        let mut command = tokio::process::Command::new("sh");
        command.args(["-c", self.line.expose_secret()]).stdin(Stdio::null()).stdout(Stdio::piped());
        let running = async { command.kill_on_drop(true).spawn()?.wait_with_output().await };
        let fault = match tokio::time::timeout(COMMAND_DEADLINE, running).await {
            Ok(Ok(output)) if output.status.success() => {
                let token = one_token(&String::from_utf8_lossy(&output.stdout), "the output of --token-command")?;
                return Ok(self.last.lock().insert(token).clone());
            }
            Ok(Ok(output)) => format!("failed ({})", output.status),
            Ok(Err(error)) => format!("cannot be run with sh: {error}"),
            Err(_) => format!("printed no token within {} s", COMMAND_DEADLINE.as_secs()),
        };
        Err(EndpointError::Setting(format!("--token-command {fault}")))
    }
}

/// Without the white space and byte-order mark that editors add.
fn one_token(text: &str, origin: &str) -> Result<SecretString, EndpointError> {
    let token = text.trim_start_matches('\u{feff}').trim();
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        let fix = format!("{origin} must hold one token and nothing else, as plain ASCII text");
        return Err(EndpointError::Setting(fix));
    }
    Ok(token.into())
}

impl TokenSource {
    /// Nothing is run yet.
    pub fn command(line: &str) -> Self {
        Self::Command(TokenCommand { line: line.into(), last: Mutex::default() }.into())
    }

    /// The token, without running a command. A command has none before it has run.
    pub fn read(&self) -> Result<SecretString, EndpointError> {
        match self {
            Self::Value(token) => one_token(token.expose_secret(), "ADSUM_TOKEN"),
            Self::File(path) => {
                let origin = format!("the token file {}", path.display());
                let unreadable = |error| EndpointError::Setting(format!("cannot read {origin}: {error}"));
                // What is not text is refused like any other content that is no token.
                one_token(&encoding::decode(&std::fs::read(path).map_err(unreadable)?).unwrap_or_default(), &origin)
            }
            Self::Command(command) => {
                command.last.lock().clone().ok_or_else(|| EndpointError::Setting("--token-command has not run".into()))
            }
            Self::Renewed(_) | Self::Anonymous => Err(EndpointError::Setting("there is no fixed token".into())),
        }
    }

    /// The token to try first.
    pub(crate) async fn current(&self) -> Result<SecretString, EndpointError> {
        match (self, self.read()) {
            (Self::Command(command), Err(_)) => command.run().await,
            (Self::Renewed(renewer), _) => renewer.token(None).await,
            (_, known) => known,
        }
    }

    /// A token other than the refused one, if there is one.
    pub(crate) async fn after(&self, refused: &SecretString) -> Result<Option<SecretString>, EndpointError> {
        let next = match self {
            Self::Command(command) => command.run().await?,
            Self::Renewed(renewer) => renewer.token(Some(refused)).await?,
            _ => self.read()?,
        };
        Ok(Some(next).filter(|next| next.expose_secret() != refused.expose_secret()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_read_as_editors_save_it() {
        let read = |text: &str| TokenSource::Value(text.into()).read().map(|token| token.expose_secret().to_owned());
        assert_eq!(read("\u{feff} abc\r\n").unwrap(), "abc");
        assert!(read("\n").is_err() && read("abc\ndef").is_err());
    }
}
