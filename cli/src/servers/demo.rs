//! The sample fleet: recordings of real clusters, played through real collectors. `tests/record demo` makes them.

use std::sync::Arc;
use std::time::Duration;

use adsum_aggregator::Aggregator;
use adsum_collector::checks::Network;
use adsum_collector::cluster::Replay;
use adsum_collector::{ComparisonKey, Registry, Settings};
use anyhow::anyhow;
use tokio::task::JoinSet;
use tracing::Level;

use super::LogFlags;
use super::aggregator::ServerFlags;
use super::up::collect;
use crate::output::say;

/// Shorter than usual, so that silences and alerts show while someone is still looking.
const SILENT_AFTER: Duration = Duration::from_secs(20);
const ALERT_DELAY: &str = "15s";

const WORKS: &str = include_str!("../../demo/works.jsonl");
const CRASHES: &str = include_str!("../../demo/crashes.jsonl");
const EDITED: &str = include_str!("../../demo/edited.jsonl");
const STORE: &str = include_str!("../../demo/store.jsonl");
const STUCK_STORE: &str = include_str!("../../demo/stuck-store.jsonl");

/// The second of each recording at which its rollout begins.
const RECORDED_ROLLOUT: u64 = 34;

/// Each location, its recording, and the second of the demo at which its rollout begins.
const LOCATIONS: [(&str, &str, u64); 12] = [
    ("staging", WORKS, 1),
    ("ap-1", CRASHES, 12),
    ("ca-1", WORKS, 15),
    ("eu-1", WORKS, 10),
    ("eu-2", EDITED, 14),
    ("sa-1", CRASHES, 13),
    ("us-1", CRASHES, 10),
    ("us-2", CRASHES, 11),
    ("store-101", STORE, 30),
    ("store-102", STORE, 33),
    ("store-114", STORE, 34),
    ("store-131", STUCK_STORE, 34),
];

/// The location whose collector is stopped, and when.
const FALLS_SILENT: (&str, Duration) = ("store-114", Duration::from_secs(10));

const STORY: &str = "
A commit takes shop/checkout from 2.3.9 to 2.4.0: first in staging, then in prod, then in the stores. It crashes in four
locations. Meanwhile store-114 falls silent, and an edit by hand breaks pay/payments in eu-2 until it is undone.
In another terminal, follow it for two minutes:

  adsum where 870efcb --watch               # how far the commit has got
  adsum status                              # all that is wrong
  adsum why shop/checkout                   # what the failing locations share
  adsum logs shop/checkout --location us-1  # the crash
  adsum history pay/payments                # the edit, its alert and the rollback
";

/// Changes what the user has left at its default.
pub(super) fn configure(serving: &mut ServerFlags, logging: &mut LogFlags) -> anyhow::Result<()> {
    logging.log_level.get_or_insert(Level::WARN);
    serving.silent_after.get_or_insert(SILENT_AFTER);
    serving.alerting.raise_all_unless_set(ALERT_DELAY.parse().map_err(|why| anyhow!("{why}"))?);
    Ok(())
}

pub(super) async fn play(aggregator: &Aggregator, collectors: &mut JoinSet<()>, asked_for: bool) -> anyhow::Result<()> {
    let why = if asked_for { "This is a demo" } else { "No kubeconfig was found, so this is a demo" };
    say(format!("{why}: it plays a recorded sample fleet, and no cluster is contacted."));
    aggregator.import_fleet(include_bytes!("../../demo/fleet.yaml")).await.map_err(|why| anyhow!(why))?;
    let key = ComparisonKey::new("the-sample-fleet-has-no-secrets-to-keep")?;
    let kinds = Registry::builtin();
    for (location, recording, rollout) in LOCATIONS {
        let skipped = Duration::from_secs(RECORDED_ROLLOUT - rollout);
        let cluster = Arc::new(Replay::as_of_now(&recording.replace("{location}", location), skipped)?);
        let settings = Settings {
            sample: true,
            allow_logs: true,
            allow_checks: true,
            comparison_key: Some(key.clone()),
            network: Network::recorded(cluster.clone()),
            ..Settings::new(location.parse()?)
        };
        let collector = collect(aggregator, settings, kinds.clone(), cluster);
        let lifetime = if location == FALLS_SILENT.0 { FALLS_SILENT.1 } else { Duration::MAX };
        collectors.spawn(async move { tokio::time::timeout(lifetime, collector).await.unwrap_or(()) });
    }
    Ok(())
}

pub(super) fn tell_story() {
    STORY.lines().for_each(say);
}
