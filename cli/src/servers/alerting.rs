//! The flags that say which alerts fire, and where they go.

use std::path::PathBuf;

use adsum_aggregator::{
    AlertDelay, AlertRules, AlertSettings, KEY_FILE, ReceiverFormat, ReceiverUrl, Receivers, SigningKeys, Storage,
};
use adsum_model::api::AlertKind;
use adsum_model::count;
use anyhow::bail;

use crate::exit::Exit;
use crate::output::say;

const KEY_VARIABLE: &str = "ADSUM_ALERT_KEY";

/// The URLs are taken as plain strings and checked afterwards, since the parser quotes a value that it refuses.
#[derive(clap::Args)]
#[command(next_help_heading = "Alerts")]
pub(super) struct AlertFlags {
    /// Send each alert here as signed JSON; may be repeated
    #[arg(long, env = "ADSUM_ALERT_WEBHOOK", value_name = "URL", num_args = 1.., hide_env_values = true)]
    alert_webhook: Vec<String>,
    /// Send each alert to this incoming webhook of Slack's; may be repeated
    #[arg(long, env = "ADSUM_ALERT_SLACK", value_name = "URL", num_args = 1.., hide_env_values = true)]
    alert_slack: Vec<String>,
    /// Send alerts to this Alertmanager; repeat it for each member of a cluster
    #[arg(long, env = "ADSUM_ALERTMANAGER", value_name = "URL", num_args = 1.., hide_env_values = true)]
    alertmanager: Vec<String>,
    /// Also alert on these: failed, down or degraded, for a workload in that state; missing, for one that the fleet
    /// file expects; certificate, for one that is about to expire or cannot be used
    #[arg(long, env = "ADSUM_ALERT_ON", value_name = "KIND", value_delimiter = ',', value_parser = optional_kind)]
    alert_on: Vec<AlertKind>,
    /// How long trouble lasts before it fires, such as 10m, down=30s or off@env=dev; may be repeated [default: 5m for
    /// a silent or blind location, 10m for a degraded workload, 2m for any other]
    #[arg(long, env = "ADSUM_ALERT_DELAY", value_name = "[KIND=]TIME[@SELECTOR]", value_delimiter = ';')]
    alert_delay: Vec<AlertDelay>,
    /// Raise one alert for the fleet when this many locations fall silent together [default: 5, or from 3 if that is
    /// most of them]
    #[arg(long, env = "ADSUM_ALERT_TOGETHER", value_name = "N", value_parser = clap::value_parser!(u32).range(2..))]
    alert_together: Option<u32>,
    /// A file that holds the key that signs webhooks, in place of ADSUM_ALERT_KEY [default: one is made in the data
    /// folder, or the database]
    #[arg(long, env = "ADSUM_ALERT_KEY_FILE", value_name = "FILE")]
    alert_key_file: Option<PathBuf>,
    /// Trust these PEM certificates for receivers, beside the system's
    #[arg(long, env = "ADSUM_ALERT_CA_FILE", value_name = "FILE")]
    alert_ca_file: Option<PathBuf>,
}

fn optional_kind(word: &str) -> Result<AlertKind, &'static str> {
    let found = AlertKind::OF_WORKLOADS.into_iter().find(|kind| kind.as_str() == word.trim());
    found.ok_or("only failed, down, degraded, missing and certificate are off by default")
}

/// A variable holds several with white space between them.
fn urls(flag: &str, format: ReceiverFormat, given: &[String]) -> Result<Vec<ReceiverUrl>, Exit> {
    if given.iter().any(|it| it.trim().is_empty()) {
        return Err(Exit::usage(format!("{flag} is empty; give it a URL, or leave it and its variable out")));
    }
    let check = |(number, text)| {
        ReceiverUrl::new(format, text)
            .map_err(|why| Exit::usage(format!("URL {number} of {flag} cannot be used: {why}")))
    };
    (1..).zip(given.iter().flat_map(|it| it.split_whitespace())).map(check).collect()
}

fn keys_of(storage: &Storage) -> anyhow::Result<SigningKeys> {
    let Storage::Folder(folder) = storage else {
        say("Webhooks are signed with the key that `SELECT webhook_key FROM adsum_store` shows");
        return Ok(SigningKeys::default());
    };
    let path = folder.join(KEY_FILE);
    Ok(SigningKeys::from_own_file(&path)
        .inspect(|_| say(format!("Webhooks are signed with the key in {}", path.display())))?)
}

/// Which alerts fire and which do not, so that nobody finds out from an incident.
fn summary(rules: &AlertRules, receivers: usize) -> String {
    let (on, off): (Vec<_>, Vec<_>) = AlertKind::RAISED.into_iter().partition(|kind| rules.raises_anywhere(*kind));
    let names = |kinds: Vec<AlertKind>| Vec::from_iter(kinds.into_iter().map(AlertKind::as_str)).join(", ");
    let on = if on.is_empty() { "none".to_owned() } else { names(on) };
    let off = if off.is_empty() { String::new() } else { format!(" Off: {}.", names(off)) };
    let sent = match receivers {
        0 => "There is no receiver, so they are only listed".to_owned(),
        _ => format!("They go to {}", count(receivers as u32, "receiver")),
    };
    format!("Alerts that are on: {on}.{off} {sent}")
}

impl AlertFlags {
    /// With a receiver nothing changes, so that nobody is paged who did not ask for it.
    pub(super) fn raise_all_unless_set(&mut self, delay: AlertDelay) {
        let has_receiver = [&self.alert_webhook, &self.alert_slack, &self.alertmanager].iter().any(|it| !it.is_empty());
        if !has_receiver && self.alert_on.is_empty() && self.alert_delay.is_empty() {
            self.alert_on = AlertKind::OF_WORKLOADS.into();
            self.alert_delay = vec![delay];
        }
    }

    pub(super) fn settings(self, storage: &Storage) -> anyhow::Result<AlertSettings> {
        let rules = AlertRules {
            on: self.alert_on.into_iter().collect(),
            together: self.alert_together.map(|it| it as usize),
            delays: self.alert_delay,
        };
        if let Some(off) = rules.delays.iter().flat_map(AlertDelay::kinds).find(|kind| !rules.raises(**kind)) {
            bail!(Exit::usage(format!("--alert-delay names {0}, which is off; pass --alert-on {0}", off.as_str())));
        }
        let mut all = urls("--alert-webhook", ReceiverFormat::Webhook, &self.alert_webhook)?;
        all.extend(urls("--alert-slack", ReceiverFormat::Slack, &self.alert_slack)?);
        all.extend(urls("--alertmanager", ReceiverFormat::Alertmanager, &self.alertmanager)?);
        say(summary(&rules, all.len()));
        let keys = match (self.alert_key_file, std::env::var_os(KEY_VARIABLE)) {
            (Some(path), _) => SigningKeys::from_file(&path)?,
            (None, Some(key)) => SigningKeys::parse(&key.to_string_lossy(), KEY_VARIABLE)?,
            (None, None) if self.alert_webhook.is_empty() => SigningKeys::default(),
            (None, None) => keys_of(storage)?,
        };
        Ok(AlertSettings { rules, receivers: Receivers::new(all, keys, self.alert_ca_file.as_deref())? })
    }
}
