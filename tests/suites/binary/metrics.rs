//! What both servers tell Prometheus.

use std::collections::BTreeSet;

use adsum_tests::eventually;

use super::AggregatorProcess;
use crate::contracts::repository_file;
use crate::{assert_each, fetch, sample};

/// Each series, with its labels.
fn series(metrics: &str) -> BTreeSet<String> {
    metrics
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(|line| line.rsplit_once(' ').unwrap().0.to_owned())
        .collect()
}

#[test]
fn series_grow_with_locations_and_not_with_what_runs_in_them() {
    let server = AggregatorProcess::start("--silent-after 4s");
    let few = server.live_collector("oslo", 1);
    let before = series(&server.metrics());
    drop(few);
    let _many = server.live_collector("oslo", 200);
    eventually(
        || sample(&server.metrics(), r#"adsum_records{location="oslo",state="ready"}"#),
        |it| *it == Some(200.0),
    );
    assert_eq!(series(&server.metrics()), before);

    let _other = server.live_collector("rome", 1);
    let added = &series(&server.metrics()) - &before;
    assert!(added.len() == 22 && added.iter().all(|it| it.contains(r#"location="rome""#)), "{added:?}");
}

#[test]
fn a_change_is_timed_from_its_commit_to_a_stream_and_only_an_unlimited_token_sees_that() {
    let server = AggregatorProcess::start("--silent-after 4s");
    let _oslo = server.live_collector("oslo", 1);
    let watch = server.user.start("get-deployments --watch -o json");
    eventually(|| watch.records().len(), |records| *records == 1);
    let rome = server.live_collector("rome", 1);
    let metrics = eventually(|| server.metrics(), |it| sample(it, "adsum_stream_delay_seconds_count") > Some(0.0));
    for (name, expected) in [("adsum_streams", 1.0), ("adsum_links", 2.0), ("adsum_store_writable", 1.0)] {
        assert_eq!(sample(&metrics, name), Some(expected), "{name}");
    }
    let commits = sample(&metrics, "adsum_commit_duration_seconds_count");
    assert!(commits > Some(0.0) && sample(&metrics, "adsum_changes_total") > commits, "{metrics}");

    drop(rome);
    let silent = r#"adsum_location_freshness{location="rome",freshness="silent"}"#;
    let metrics = eventually(|| server.metrics(), |it| sample(it, silent) == Some(1.0));
    for (name, expected) in [("connected", 0.0), ("scopes", 1.0), ("scopes_unproven", 1.0), ("connections_total", 1.0)]
    {
        assert_eq!(sample(&metrics, &format!(r#"adsum_location_{name}{{location="rome"}}"#)), Some(expected), "{name}");
    }
    let limited = server.metrics_for(server.user.run("token create --role reader --location oslo").trim());
    assert!(
        limited.contains("oslo") && ["rome", "commit", "streams"].iter().all(|it| !limited.contains(it)),
        "{limited}"
    );
}

#[test]
fn a_collector_tells_of_its_link_and_its_watches_and_the_manual_names_every_metric() {
    let receiver = adsum_tests::receiver::Receiver::start();
    let mut server = AggregatorProcess::start(&format!("--silent-after 4s --alert-webhook {}", receiver.url));
    let _rome = server.live_collector("rome", 1);
    let (collector, url) = server.blind_collector("oslo", "--log-format json --namespace planted");
    let lost = r#"adsum_collector_watches{location="oslo",resource="pods",state="lost"}"#;
    let connected = r#"adsum_collector_connected{location="oslo"}"#;
    let own =
        eventually(|| fetch(&url).unwrap(), |it| [lost, connected].map(|name| sample(it, name)) == [Some(1.0); 2]);
    assert!(sample(&own, r#"adsum_collector_watch_failures_total{location="oslo",resource="pods"}"#) > Some(0.0));
    assert!(!own.contains("proof_age") && !own.contains("planted"), "{own}");
    assert_eq!(
        [url.replace("metrics", "healthz"), url.replace("metrics", "other")].map(|it| fetch(&it)),
        [Some("ok\n".into()), None]
    );

    let manual = std::fs::read_to_string(repository_file("docs/monitor.md")).unwrap();
    let both = server.metrics() + &own;
    let declared = Vec::from_iter(both.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split_once(' ')));
    assert_each(&declared, |(name, kind)| {
        let suffix = if *kind == "counter" { "_total" } else { "" };
        manual.contains(&format!("`{name}{suffix}`"))
    });
    server.process.kill();
    eventually(|| sample(&fetch(&url).unwrap(), connected), |it| *it == Some(0.0));
    let line: serde_json::Value = serde_json::from_str(collector.stderr().lines().next().unwrap()).unwrap();
    assert_eq!(line["span"]["location"], "oslo");
}
