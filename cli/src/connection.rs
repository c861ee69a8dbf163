//! The flags that say which aggregator to ask, and with which token.

use std::path::PathBuf;

use adsum_transport::{Endpoint, EndpointSettings, TokenSource};
use anyhow::{Context, bail};
use clap::builder::BoolishValueParser;

use crate::exit::Exit;
use crate::user_files::{Profile, Profiles};

pub(crate) const DEFAULT_LISTEN: &str = "127.0.0.1:7410";

pub(crate) fn public_url(text: &str) -> Result<String, &'static str> {
    adsum_transport::base_url(text).ok_or("write it as https://HOST[:PORT][/PATH]")
}

#[derive(clap::Args)]
#[command(next_help_heading = "Aggregator")]
pub(crate) struct Connection {
    /// A profile that `adsum login` saved, in place of ADSUM_ENDPOINT and ADSUM_TOKEN
    #[arg(long, env = "ADSUM_PROFILE", value_name = "NAME", global = true)]
    profile: Option<String>,
    #[command(flatten)]
    pub(crate) address: EndpointFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Aggregator")]
pub(crate) struct EndpointFlags {
    /// The aggregator's URL
    #[arg(long, env = "ADSUM_ENDPOINT", value_name = "URL", global = true)]
    endpoint: Option<String>,
    /// A file that holds the token, in place of ADSUM_TOKEN
    #[arg(long, env = "ADSUM_TOKEN_FILE", value_name = "FILE", global = true)]
    token_file: Option<PathBuf>,
    /// A shell command that prints the token, and is run again when that has expired
    #[arg(long, env = "ADSUM_TOKEN_COMMAND", value_name = "COMMAND", hide_env_values = true, global = true)]
    token_command: Option<String>,
    /// Trust these PEM certificates instead of the system's
    #[arg(long, env = "ADSUM_CA_FILE", value_name = "FILE", global = true)]
    pub(crate) ca_file: Option<PathBuf>,
    /// Send the token over plain HTTP to another host
    #[arg(long, env = "ADSUM_ALLOW_PLAINTEXT", value_parser = BoolishValueParser::new(), global = true)]
    pub(crate) allow_plaintext: bool,
}

/// The token given in a file or in the environment. There is no flag for it, since other users can read those.
pub(crate) fn given_token(file: Option<PathBuf>) -> Option<TokenSource> {
    let variable = || std::env::var("ADSUM_TOKEN").ok().filter(|token| !token.is_empty());
    let from_file = |path: PathBuf| {
        // A pipe can be read only once.
        let is_pipe = !path.is_file();
        let file = TokenSource::File(path);
        is_pipe.then(|| file.read().ok()).flatten().map_or(file, TokenSource::Value)
    };
    file.map(from_file).or_else(|| Some(TokenSource::Value(variable()?.into())))
}

impl Connection {
    pub(crate) fn profile_name(&self) -> Option<&str> {
        self.profile.as_deref().filter(|name| !name.is_empty())
    }

    pub(crate) fn for_client(self) -> anyhow::Result<Endpoint> {
        Ok(self.with_its_profile()?.0)
    }

    /// What is not given is taken from a profile, whose token is never sent anywhere else. If that token is used, the
    /// profile's name is returned too.
    pub(crate) fn with_its_profile(self) -> anyhow::Result<(Endpoint, Option<String>)> {
        let url = self.address.url();
        let token = self.address.token()?;
        if let Some(name) = self.profile_name() {
            let variable = |name| std::env::var_os(name).map(PathBuf::from);
            let flags = [
                (url.map(PathBuf::from), "ADSUM_ENDPOINT"),
                (self.address.token_file.clone(), "ADSUM_TOKEN_FILE"),
                (self.address.command().map(PathBuf::from), "ADSUM_TOKEN_COMMAND"),
            ];
            if flags.into_iter().any(|(given, name)| given.is_some() && given != variable(name)) {
                bail!(Exit::usage(
                    "a profile has its own endpoint and token; leave out --endpoint and --token-file or --token-command"
                ));
            }
            let mut profile = Profiles::read()?.named(name)?;
            profile.ca_file = profile.ca_file.or(self.address.ca_file.clone());
            return Ok((profile.open()?, Some(name.to_owned())));
        }
        let saved =
            if url.is_some() && token.is_some() { None } else { Profiles::read()?.for_address(url.as_deref())? };
        let (name, saved) = saved.unzip();
        let name = name.filter(|_| token.is_none());
        let token = token.or_else(|| saved.as_ref().map(Profile::token_source));
        let address = EndpointFlags {
            ca_file: self.address.ca_file.or_else(|| saved.as_ref()?.ca_file.clone()),
            allow_plaintext: self.address.allow_plaintext || saved.as_ref().is_some_and(|it| it.allow_plaintext),
            ..self.address
        };
        match (url.or(saved.map(|saved| saved.endpoint)), token) {
            (url, Some(token)) => {
                Ok((address.with(url.unwrap_or_else(|| format!("http://{DEFAULT_LISTEN}")), token)?, name))
            }
            (Some(_), None) => bail!("no token was given; run `adsum login`, set ADSUM_TOKEN, or pass --token-file"),
            (None, None) => bail!(
                "there is no aggregator to ask; start `adsum up`, run `adsum login URL`, or set ADSUM_ENDPOINT and ADSUM_TOKEN"
            ),
        }
    }
}

impl EndpointFlags {
    pub(crate) fn url(&self) -> Option<String> {
        self.endpoint.clone().filter(|url| !url.is_empty())
    }

    pub(crate) fn command(&self) -> Option<&str> {
        self.token_command.as_deref().filter(|line| !line.is_empty())
    }

    pub(crate) fn token(&self) -> Result<Option<TokenSource>, Exit> {
        match (self.command(), &self.token_file) {
            (Some(_), Some(_)) => {
                Err(Exit::usage("give --token-file or --token-command, or their variables, and not both"))
            }
            (Some(line), None) => Ok(Some(TokenSource::command(line))),
            (None, file) => Ok(given_token(file.clone())),
        }
    }

    pub(crate) fn for_collector(self) -> anyhow::Result<Endpoint> {
        let url = self.url().context("no aggregator was given; set ADSUM_ENDPOINT, or pass --endpoint")?;
        let token = self.token()?.context(
            "no token was given; make one with `adsum location add NAME`, and set ADSUM_TOKEN or pass --token-file",
        )?;
        self.with(url, token)
    }

    fn with(self, url: String, token: TokenSource) -> anyhow::Result<Endpoint> {
        let Self { ca_file, allow_plaintext, .. } = self;
        Ok(Endpoint::new(EndpointSettings { url, token, ca_file, allow_plaintext })?)
    }
}
