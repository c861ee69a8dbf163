//! `adsum aggregator`, and the part of `adsum up` that is the same.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use adsum_aggregator::{
    Aggregator, Limits, PublicAddress, Retention, SessionLimits, Settings, Storage, SystemClock, Tls, while_loading,
};
use adsum_model::{Thresholds, names, parse_duration};
use anyhow::{anyhow, ensure};
use clap::builder::BoolishValueParser;
use secrecy::{ExposeSecret, SecretString};

use super::alerting::AlertFlags;
use super::postgres::PostgresFlags;
use super::{LogFlags, address, listen, open_files};
use crate::connection::{DEFAULT_LISTEN, given_token, public_url};
use crate::output::say;
use crate::user_files;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    serving: ServerFlags,
    #[command(flatten)]
    postgres: PostgresFlags,
    #[command(flatten)]
    logging: LogFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Serving")]
pub(super) struct ServerFlags {
    /// The address and port to serve on
    #[arg(long, env = "ADSUM_LISTEN", value_name = "ADDR", default_value = DEFAULT_LISTEN, value_parser = address)]
    listen: SocketAddr,
    /// Where to keep the store [default: under ~/.local/share/adsum]
    #[arg(long, env = "ADSUM_DATA_DIR", value_name = "DIR")]
    pub(super) data_dir: Option<PathBuf>,
    /// The org in the paths of records
    #[arg(long, env = "ADSUM_ORG", value_name = "NAME", default_value = "default", value_parser = org)]
    org: String,
    /// A file that holds the first admin token, in place of ADSUM_TOKEN
    #[arg(long, env = "ADSUM_TOKEN_FILE", value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Let in the tokens of this YAML file's OpenID Connect issuers, by its rules, as it changes
    #[arg(long, env = "ADSUM_OIDC_FILE", value_name = "FILE")]
    oidc_file: Option<PathBuf>,
    /// Show a record as unknown after this long without proof [default: 60s]
    #[arg(long, env = "ADSUM_SILENT_AFTER", value_name = "TIME", value_parser = parse_duration)]
    pub(super) silent_after: Option<Duration>,
    /// Flag it as stale after this long
    #[arg(long, env = "ADSUM_STALE_AFTER", value_name = "TIME", default_value = "45m", value_parser = parse_duration)]
    stale_after: Duration,
    /// Withdraw it after this long
    #[arg(long, env = "ADSUM_EXPIRE_AFTER", value_name = "TIME", default_value = "24h", value_parser = parse_duration)]
    expire_after: Duration,
    /// Keep the roster, environments and expected workloads as this YAML file says, as it changes
    #[arg(long, env = "ADSUM_FLEET_FILE", value_name = "FILE")]
    fleet_file: Option<PathBuf>,
    /// Keep transitions for this long [default: 30d]
    #[arg(long, env = "ADSUM_HISTORY_AGE", value_name = "TIME", value_parser = parse_duration)]
    history_age: Option<Duration>,
    /// Keep at most this many
    #[arg(long, env = "ADSUM_HISTORY_COUNT", value_name = "N", default_value_t = Retention::default().count)]
    history_count: u32,
    /// Keep audit entries for this long [default: 400d]
    #[arg(long, env = "ADSUM_AUDIT_AGE", value_name = "TIME", value_parser = parse_duration)]
    audit_age: Option<Duration>,
    /// The most sessions with replicas that one token may have open
    #[arg(long, env = "ADSUM_SESSIONS_PER_TOKEN", value_name = "N", default_value_t = SessionLimits::default().per_token)]
    sessions_per_token: u32,
    /// The most that one location may have open
    #[arg(long, env = "ADSUM_SESSIONS_PER_LOCATION", value_name = "N", default_value_t = SessionLimits::default().per_location)]
    sessions_per_location: u32,
    /// The most records that one location may hold
    #[arg(long, env = "ADSUM_RECORDS_PER_LOCATION", value_name = "N", default_value_t = Limits::default().records_per_location)]
    records_per_location: u32,
    /// The most watches and consoles that one token may have open
    #[arg(long, env = "ADSUM_STREAMS_PER_TOKEN", value_name = "N", default_value_t = Limits::default().streams_per_token)]
    streams_per_token: u32,
    /// The most wrong tokens that one address may try in a minute
    #[arg(long, env = "ADSUM_FAILED_SIGN_INS", value_name = "N", default_value_t = Limits::default().failed_sign_ins,
        value_parser = clap::value_parser!(u32).range(1..))]
    failed_sign_ins: u32,
    /// The URL at which clients reach it, and to which alerts link [default: from each request's Host and forwarding headers]
    #[arg(long, env = "ADSUM_PUBLIC_URL", value_name = "URL", value_parser = public_url)]
    public_url: Option<String>,
    /// Serve TLS with this PEM certificate chain
    #[arg(long, env = "ADSUM_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its PEM private key
    #[arg(long, env = "ADSUM_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Serve plain HTTP off loopback, because a proxy in front does TLS
    #[arg(long, env = "ADSUM_BEHIND_TLS_PROXY", value_parser = BoolishValueParser::new())]
    behind_tls_proxy: bool,
    #[command(flatten)]
    pub(super) alerting: AlertFlags,
}

fn org(text: &str) -> Result<String, &'static str> {
    names::namespace(text).map(String::from).map_err(|_| "use up to 63 lower-case letters, digits and dashes")
}

pub(super) struct Started {
    pub(super) aggregator: Aggregator,
    /// Where a client on this machine finds it.
    pub(super) url: String,
    pub(super) given_token: Option<SecretString>,
}

impl ServerFlags {
    /// Each command has a default data folder of its own.
    pub(super) async fn start(self, command: &str, postgres: PostgresFlags) -> anyhow::Result<Started> {
        let silent_after = self.silent_after.unwrap_or(Thresholds::default().silent_after());
        let thresholds = Thresholds::new(silent_after, self.stale_after, self.expire_after)?;
        let tls = self.tls_cert.zip(self.tls_key).map(|(chain, key)| Tls::from_files(&chain, &key)).transpose()?;
        ensure!(
            tls.is_some() || self.behind_tls_proxy || self.listen.ip().is_loopback(),
            "serving {} without TLS would carry tokens in plain text; pass --tls-cert and --tls-key, or --behind-tls-proxy",
            self.listen
        );
        let given_token = given_token(self.token_file.clone()).map(|source| source.read()).transpose()?;
        open_files::raise();
        let listener = Arc::new(listen(self.listen, "--listen")?);

        let (storage, advertise) = match postgres.settings(listener.local_addr()?)? {
            Some((database, advertise)) => (Storage::Database(database.into()), Some(advertise)),
            None => (Storage::Folder(self.data_dir.map_or_else(|| user_files::data_dir(command), Ok)?), None),
        };
        let alerts = self.alerting.settings(&storage)?;
        let is_remote = self.behind_tls_proxy || !self.listen.ip().is_loopback();
        if is_remote && !alerts.receivers.is_empty() && self.public_url.is_none() {
            tracing::warn!(
                "alerts will link to the address that it listens on; pass --public-url for one that people can open"
            );
        }
        let clock = Arc::new(SystemClock::default());
        let retention = Retention {
            age: self.history_age.unwrap_or(Retention::default().age),
            count: self.history_count,
            audit_age: self.audit_age.unwrap_or(Retention::default().audit_age),
        };
        let session_limits =
            SessionLimits { per_token: self.sessions_per_token, per_location: self.sessions_per_location };
        let public_address = PublicAddress { url: self.public_url, behind_tls_proxy: self.behind_tls_proxy };
        let Self { org, records_per_location, streams_per_token, failed_sign_ins, .. } = self;
        let limits = Limits { records_per_location, streams_per_token, failed_sign_ins, ..Limits::default() };
        let settings = Settings {
            storage,
            advertise,
            org,
            thresholds,
            retention,
            session_limits,
            limits,
            public_address,
            alerts,
            clock,
        };
        let aggregator = while_loading(listener.clone(), tls.clone(), Aggregator::start(settings)).await?;
        if let Some(token) = &given_token {
            aggregator.adopt_admin_token(token).await?;
        }
        let followed = self.token_file.filter(|path| path.is_file());
        followed.map(|path| aggregator.follow_admin_token_file(path)).transpose()?;
        self.oidc_file.map(|path| aggregator.follow_oidc_file(path)).transpose().map_err(|why| anyhow!(why))?;
        match self.fleet_file {
            Some(path) => aggregator.follow_fleet_file(path).await.map_err(|why| anyhow!(why))?,
            None if aggregator.has_declarations() => {
                tracing::warn!("the last fleet file is still in force; `adsum fleet release` hands it over to the API");
            }
            None => {}
        }
        for selector in aggregator.idle_alert_selectors() {
            tracing::warn!("the selector {selector} of --alert-delay picks no location at present");
        }

        let url = aggregator.listen(listener, tls);
        say(format!("Listening on {url}"));
        Ok(Started { aggregator, url, given_token })
    }
}

pub(super) async fn issue_admin_token(aggregator: &Aggregator) -> anyhow::Result<SecretString> {
    let token = aggregator.issue_admin_token().await?;
    say(format!("Admin token, shown this once: {}", token.expose_secret()));
    Ok(token)
}

pub(crate) async fn run(Arguments { serving, postgres, logging }: Arguments) -> anyhow::Result<()> {
    logging.start();
    let Started { aggregator, .. } = serving.start("aggregator", postgres).await?;
    if !aggregator.has_admin_token() {
        issue_admin_token(&aggregator).await?;
    }
    crate::signals::interrupted().await?;
    aggregator.stop().await;
    Ok(())
}
