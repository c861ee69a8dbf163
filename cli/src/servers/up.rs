//! `adsum up`: everything in one process.

use std::sync::Arc;

use adsum_aggregator::Aggregator;
use adsum_collector::cluster::{ApiServer, Kubeconfig, location_names};
use adsum_collector::{Dial, PendingTunnel, Registry, Settings};
use adsum_model::{LocationName, printable, scrub};
use adsum_transport::Channel;
use anyhow::{anyhow, bail, ensure};
use clap::builder::BoolishValueParser;
use secrecy::{ExposeSecret, SecretString};
use tokio::task::JoinSet;
use wildmatch::WildMatch;

use super::aggregator::{ServerFlags, Started, issue_admin_token};
use super::collector::WatchFlags;
use super::postgres::PostgresFlags;
use super::{LogFlags, demo, open_files};
use crate::output::{self, say};
use crate::user_files::{Profile, Profiles};

/// With more contexts than this, some are probably old, or behind a sign-in that nobody wants just now.
const CONTEXTS_WITHOUT_ASKING: usize = 5;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Watch the contexts, or locations, whose names match; may be repeated. * and ? are wildcards
    #[arg(long, env = "ADSUM_CONTEXT", value_name = "GLOB", value_delimiter = ',', conflicts_with = "all_contexts")]
    context: Vec<String>,
    /// Watch every context, however many
    #[arg(long, env = "ADSUM_ALL_CONTEXTS", value_parser = BoolishValueParser::new())]
    all_contexts: bool,
    /// Play a recorded sample fleet instead of watching clusters
    #[arg(long, env = "ADSUM_DEMO", value_parser = BoolishValueParser::new())]
    demo: bool,
    #[command(flatten)]
    watching: WatchFlags,
    #[command(flatten)]
    serving: ServerFlags,
    #[command(flatten)]
    logging: LogFlags,
}

pub(crate) async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { context: globs, all_contexts, demo, watching, mut serving, mut logging } = arguments;
    let kinds = watching.kinds.registry()?;
    let kubeconfig = if demo { None } else { Some(Kubeconfig::find(watching.kubeconfig.as_deref())?) };
    let contexts = kubeconfig.as_ref().map(Kubeconfig::contexts).unwrap_or_default();
    if let Some(path) = watching.kubeconfig.as_ref().filter(|_| !demo && contexts.is_empty()) {
        bail!("the kubeconfig {} has no contexts; pass another, or --demo for a sample fleet", path.display());
    }
    let chosen = if demo { Vec::new() } else { choose(contexts, &globs, all_contexts)? };
    if chosen.is_empty() {
        demo::configure(&mut serving, &mut logging)?;
    }
    logging.start();
    open_files::raise_for_watches(&kinds, &watching.namespace, chosen.len())?;

    // Sample data stays out of any real store, where it would be on the roster until it was retired.
    let scratch = chosen.is_empty().then(tempfile::tempdir).transpose();
    let scratch = scratch.map_err(|error| anyhow!("cannot make a folder for the demo: {error}; check TMPDIR"))?;
    if let Some(given) = scratch.as_ref().and_then(|it| serving.data_dir.replace(it.path().to_owned())) {
        say(format!("A demo uses a temporary store, so {} is left alone.", given.display()));
    }
    let started = serving.start("up", PostgresFlags::default()).await?;
    let token = save_up_profile(&started).await?;

    let mut collectors = JoinSet::new();
    match kubeconfig.filter(|_| !chosen.is_empty()) {
        None => demo::play(&started.aggregator, &mut collectors, demo).await?,
        Some(kubeconfig) => {
            for (context, location) in chosen {
                say(format!("Watching context {} as location {location}", printable(&context)));
                let cluster = Arc::new(watching.cluster(&kubeconfig, context));
                collectors.spawn(collect(&started.aggregator, watching.settings(location), kinds.clone(), cluster));
            }
        }
    }
    if let Some(link) = started.aggregator.sign_in_link(&started.url, &token).await? {
        say(format!("Open the console at {link}"));
        say("That link signs in once; `adsum console` prints another.");
    }
    match scratch {
        Some(_) => demo::tell_story(),
        None => say("In another terminal, try: adsum get-deployments --watch"),
    }

    crate::signals::interrupted().await?;
    // In one step, or whichever side lasted longer would warn that it lost the other.
    tokio::join!(started.aggregator.stop(), collectors.shutdown());
    Ok(())
}

/// A collector that reports to an aggregator in this process.
pub(super) fn collect(
    aggregator: &Aggregator,
    settings: Settings,
    kinds: Registry,
    cluster: Arc<dyn ApiServer>,
) -> impl Future<Output = ()> + use<> {
    let dial = InProcess { aggregator: aggregator.clone(), location: settings.location.clone() };
    adsum_collector::run(settings, kinds, cluster, dial)
}

#[derive(Clone)]
struct InProcess {
    aggregator: Aggregator,
    location: LocationName,
}

impl Dial for InProcess {
    async fn dial(&self) -> Result<Channel, String> {
        Ok(self.aggregator.link_in_process(self.location.clone()))
    }

    fn dial_back(&self, ticket: &str) -> PendingTunnel {
        let Self { aggregator, location } = self.clone();
        let ticket = ticket.to_owned();
        Box::pin(async move {
            aggregator.dial_back_in_process(&location, &ticket).await.ok_or("the ticket has expired".into())
        })
    }
}

/// Names are given over all contexts, so that a location's does not depend on which are chosen.
fn choose(contexts: Vec<String>, globs: &[String], all: bool) -> anyhow::Result<Vec<(String, LocationName)>> {
    let listing = scrub(&contexts.join(", "));
    let names = location_names(&contexts);
    let mut named: Vec<(String, LocationName)> = contexts.into_iter().zip(names).collect();
    if globs.is_empty() {
        ensure!(
            all || named.len() <= CONTEXTS_WITHOUT_ASKING,
            "the kubeconfig has {} contexts; choose with --context GLOB, or pass --all-contexts. They are: {listing}",
            named.len()
        );
        return Ok(named);
    }
    let matches = |glob: &str, (context, location): &(String, LocationName)| {
        [context, location.as_str()].into_iter().any(|name| WildMatch::new(glob).matches(name))
    };
    if let Some(glob) = globs.iter().find(|glob| !named.iter().any(|pair| matches(glob, pair))) {
        ensure!(!named.is_empty(), "--context was given, but no kubeconfig was found; pass --kubeconfig");
        bail!("no context matches {glob:?}; the kubeconfig has: {listing}");
    }
    named.retain(|pair| globs.iter().any(|glob| matches(glob, pair)));
    Ok(named)
}

/// The token of an earlier run is kept if it still works, so that a restart breaks no script.
async fn save_up_profile(Started { aggregator, url, given_token }: &Started) -> anyhow::Result<SecretString> {
    let earlier = Profile::of_up().map(|earlier| SecretString::from(earlier.token));
    let token = match given_token.iter().chain(&earlier).find(|token| aggregator.is_admin_token(token)) {
        Some(token) => token.clone(),
        None => issue_admin_token(aggregator).await?,
    };
    let profile = Profile { endpoint: url.clone(), token: token.expose_secret().to_owned(), ..Profile::default() };
    match profile.write_for_up() {
        Ok(path) => say(format!("Clients of this user find it through {}", path.display())),
        Err(error) => output::note(format!("{error}; clients will need ADSUM_ENDPOINT and ADSUM_TOKEN")),
    }
    if let Some(name) = Profiles::read().ok().and_then(|profiles| profiles.current) {
        say(format!("The profile {} is in use, so give clients --profile {}", printable(&name), Profiles::UP));
    }
    Ok(token)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(count: usize, globs: &[&str], all: bool) -> String {
        let contexts = (1..=count).map(|number| format!("gke_shop_eu_prod{number}")).collect();
        match choose(contexts, &globs.iter().map(ToString::to_string).collect::<Vec<_>>(), all) {
            Ok(chosen) => chosen.iter().map(|(_, location)| location.as_str()).collect::<Vec<_>>().join(" "),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn above_five_contexts_it_asks() {
        assert_eq!(chosen(5, &[], false).split(' ').count(), 5);
        assert!(chosen(6, &[], false).contains("choose with --context GLOB, or pass --all-contexts"));
        assert_eq!(chosen(6, &[], true).split(' ').count(), 6);
    }

    #[test]
    fn a_glob_matches_contexts_or_locations_and_must_match_something() {
        assert_eq!(chosen(6, &["gke_*2", "prod4-e?"], false), "prod2-eu prod4-eu");
        assert_eq!(
            chosen(1, &["*", "stage*"], false),
            r#"no context matches "stage*"; the kubeconfig has: gke_shop_eu_prod1"#
        );
    }
}
