//! Aggregators whose clocks, flags or fleet files differ, as they do during a rollout.

use std::time::SystemTime;

use adsum_model::Timestamp;
use adsum_tests::daemon::Daemon;
use adsum_tests::live_collector::LiveCollector;
use adsum_tests::postgres::url_at;
use adsum_tests::scripted::report;
use adsum_tests::service::Service;
use adsum_tests::{endpoint, eventually};

use super::{confirmed_at, metric};
use crate::{assert_mentions, gists};

/// One more aggregator, on a clock that is this many hours ahead.
fn another(service: &Service, flags: &str, hours: i64) -> Daemon {
    let store = url_at(service.postgres.as_ref().unwrap().port, &service.database);
    let added =
        Daemon::start(&service.user, &format!("aggregator --listen 127.0.0.1:0 --database-url {store} {flags}"), hours);
    added.process.url();
    added
}

#[test]
fn one_whose_clock_is_hours_off_shows_the_same_ages_and_other_flags_are_pointed_out() {
    let service = Service::on_postgres("");
    let token = service.enrol("oslo");
    for hours in [-9, 30] {
        let skewed = another(&service, "--stale-after 46m", hours);
        let url = skewed.process.url();
        let before = Timestamp::from(SystemTime::now());
        let _oslo = LiveCollector::start(endpoint(&url, &token), "oslo", || vec![report("shop/web", "v1", 3)]);
        eventually(|| gists(&service.list(0, "/v1/deployments")), |seen| *seen == ["web@oslo ready live"]);
        let proof = eventually(|| confirmed_at(&service, 0), |proof| *proof > before);
        assert!(proof <= SystemTime::now().into(), "{proof}");
        assert_eq!(gists(&service.user.items(&format!("get-deployments --endpoint {url}"))), ["web@oslo ready live"]);
        assert_eq!(metric(&service, 0, "adsum_aggregators_differ"), 1.0);
        assert_mentions(&skewed.process.await_output("another aggregator has other"), &["the same flags"]);
    }
}

#[test]
fn different_thresholds_do_not_make_a_quiet_location_flap() {
    let service = Service::on_postgres("--silent-after 20s");
    let oslo =
        LiveCollector::start(service.balanced(&service.enrol("oslo")), "oslo", || vec![report("shop/web", "v1", 3)]);
    eventually(|| gists(&service.list(0, "/v1/deployments")), |seen| *seen == ["web@oslo ready live"]);
    drop(oslo);
    let strict = another(&service, "--silent-after 2s --stale-after 6s", 0);
    let listed = format!("get-deployments --endpoint {}", strict.process.url());
    eventually(|| gists(&service.user.items(&listed)), |seen| *seen == ["web@oslo unknown stale"]);
    let events = Vec::from_iter(service.list(0, "/v1/history").iter().map(|it| it["event"].clone()));
    assert!(events.contains(&"wentSilent".into()) && !events.contains(&"cameBack".into()), "{events:?}");
}

#[test]
fn an_older_fleet_file_is_in_force_only_while_its_aggregator_runs() {
    let mut service = Service::on_postgres("");
    service.aggregators.iter().for_each(|it| it.process.signal("TERM"));
    assert!(service.aggregators.iter_mut().all(|it| it.process.wait() == Some(0)));
    let [current, older] = ["current", "older"].map(|name| {
        service.user.write(name, &format!("locations: {{oslo: {{labels: {{file: {name}}}}}}}"));
        another(&service, &format!("--fleet-file {name}"), 0)
    });
    let in_force =
        || service.user.items(&format!("locations --endpoint {}", current.process.url()))[0]["labels"]["file"].take();
    assert_eq!(in_force(), "older");
    current.process.await_output("another fleet file");
    older.process.signal("TERM");
    eventually(in_force, |file| file == "current");
}
