//! Two of the built aggregator on one PostgreSQL. On that store, `api` covers the rest of what crosses between them.

mod connecting;
mod disagreements;
mod failover;
mod outages;
mod restores;

use std::time::Duration;

use adsum_model::Timestamp;
use adsum_tests::checkers::Checker;
use adsum_tests::checkers::reporter::{self, ReportCounts};
use adsum_tests::checkers::watcher::{self, Watched};
use adsum_tests::eventually;
use adsum_tests::service::{ADMIN, Service, url};

const SILENT_AFTER: Duration = Duration::from_secs(12);

/// A service with a reporter that writes to it and a client that watches it, both through the first aggregator.
struct BusyService {
    watcher: Checker<Watched>,
    reporter: Checker<ReportCounts>,
    service: Service,
}

impl BusyService {
    /// Once this returns, the load balancer uses both aggregators.
    fn start() -> Self {
        let service = Service::on_postgres(&format!("--silent-after {}s", SILENT_AFTER.as_secs()));
        service.balancer.point_at(&service.ports[..1]);
        let reporter = reporter::start(service.balanced(&service.enrol(reporter::LOCATION)));
        eventually(|| service.list(0, "/v1/locations"), |it| it[0]["freshness"] == "live");
        let watcher = watcher::start(service.balanced(ADMIN), reporter::LOCATION, |_, _| {});
        eventually(|| watcher.seen().changes, |changes| *changes > 10);
        service.balancer.point_at(&service.ports);
        Self { watcher, reporter, service }
    }

    /// Waits for more reports to be acknowledged, and for the stream and these aggregators to end up with the last.
    #[track_caller]
    fn await_agreement(&self, aggregators: &[usize]) {
        let wanted = self.reporter.seen().acknowledged + 10;
        self.reporter.seen().wanted = wanted;
        eventually(
            || (self.reporter.seen().acknowledged, self.watcher.seen().last_report),
            |it| *it == (wanted, Some(wanted)),
        );
        for aggregator in aggregators {
            let look = || {
                let listed = self.service.list(*aggregator, "/v1/deployments");
                (listed[0]["status"]["freshness"].clone(), self.watcher.seen().differences(&listed))
            };
            eventually(look, |(freshness, differences)| freshness == "live" && differences.is_empty());
        }
        self.reporter.seen().wanted = u64::MAX;
    }
}

/// When the first location last proved its data, as one aggregator has it.
fn confirmed_at(service: &Service, aggregator: usize) -> Timestamp {
    service.list(aggregator, "/v1/locations")[0]["confirmedAt"].as_str().unwrap().parse().unwrap()
}

fn metric(service: &Service, aggregator: usize, series: &str) -> f64 {
    let request = crate::http().get(format!("{}/metrics", url(service.ports[aggregator]))).bearer_auth(ADMIN);
    crate::sample(&crate::answer(request).unwrap(), series).unwrap()
}

fn is_ready(service: &Service, aggregator: usize) -> bool {
    crate::fetch(&format!("{}/readyz", url(service.ports[aggregator]))).is_some()
}
