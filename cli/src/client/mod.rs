//! The commands that ask an aggregator, and how they find it.

pub(crate) mod deployments;
pub(crate) mod describe;
pub(crate) mod locations;
mod mirror;
pub(crate) mod tokens;
mod watch;

use std::path::PathBuf;

use adsum_transport::{Endpoint, EndpointSettings, TokenSource, same_address};
use anyhow::{Context, bail};
use clap::builder::BoolishValueParser;

use crate::local::LocalServer;
use crate::servers::DEFAULT_LISTEN;

#[derive(clap::Args)]
#[command(next_help_heading = "Aggregator")]
pub(crate) struct Connection {
    /// The aggregator's URL
    #[arg(long, env = "ADSUM_ENDPOINT", value_name = "URL", global = true)]
    endpoint: Option<String>,
    /// A file that holds the token, in place of ADSUM_TOKEN
    #[arg(long, env = "ADSUM_TOKEN_FILE", value_name = "FILE", global = true)]
    token_file: Option<PathBuf>,
    /// Trust these PEM certificates instead of the system's
    #[arg(long, env = "ADSUM_CA_FILE", value_name = "FILE", global = true)]
    ca_file: Option<PathBuf>,
    /// Send the token over plain HTTP to another host
    #[arg(long, env = "ADSUM_ALLOW_PLAINTEXT", value_parser = BoolishValueParser::new(), global = true)]
    allow_plaintext: bool,
}

/// The token given in a file or in the environment. There is no flag for it, since other users can read those.
pub(crate) fn given_token(file: Option<PathBuf>) -> Option<TokenSource> {
    let variable = || std::env::var("ADSUM_TOKEN").ok().filter(|token| !token.is_empty());
    file.map(TokenSource::File).or_else(|| Some(TokenSource::Value(variable()?.into())))
}

impl Connection {
    fn url(&self) -> Option<String> {
        self.endpoint.clone().filter(|url| !url.is_empty())
    }

    /// For a client: what is not given is taken from `adsum up`, whose token is never sent anywhere else.
    pub(crate) fn for_client(self) -> anyhow::Result<Endpoint> {
        let local =
            LocalServer::read().filter(|local| self.url().is_none_or(|url| same_address(&url, &local.endpoint)));
        let token = given_token(self.token_file.clone());
        let token = token.or_else(|| Some(TokenSource::Value(local.as_ref()?.token.as_str().into())));
        match (self.url().or(local.map(|local| local.endpoint)), token) {
            (url, Some(token)) => self.with(url.unwrap_or_else(|| format!("http://{DEFAULT_LISTEN}")), token),
            (Some(_), None) => bail!("no token was given; set ADSUM_TOKEN, or pass --token-file"),
            (None, None) => {
                bail!("there is no aggregator to ask; start `adsum up`, or set ADSUM_ENDPOINT and ADSUM_TOKEN")
            }
        }
    }

    pub(crate) fn for_collector(self) -> anyhow::Result<Endpoint> {
        let url = self.url().context("no aggregator was given; set ADSUM_ENDPOINT, or pass --endpoint")?;
        let token = given_token(self.token_file.clone()).context(
            "no token was given; make one with `adsum token create --role collector --location NAME`, \
             and set ADSUM_TOKEN or pass --token-file",
        )?;
        self.with(url, token)
    }

    fn with(self, url: String, token: TokenSource) -> anyhow::Result<Endpoint> {
        Ok(Endpoint::new(EndpointSettings {
            url,
            token,
            ca_file: self.ca_file,
            allow_plaintext: self.allow_plaintext,
        })?)
    }
}
