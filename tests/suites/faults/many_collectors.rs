//! A thousand collectors that connect at once, and then lose their links at once. Each numbers its reports.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use adsum_tests::checkers::Checker;
use adsum_tests::checkers::reporter::{self, ReportCounts};
use adsum_tests::relay::Relay;
use adsum_tests::service::Service;
use adsum_tests::{endpoint, eventually};
use futures::future::join_all;

const SIZE: usize = 1_000;

pub struct ManyCollectors {
    tokens: Vec<String>,
    reporters: Arc<Vec<Mutex<ReportCounts>>>,
    links: Relay,
}

impl ManyCollectors {
    fn locations() -> impl Iterator<Item = String> {
        (0..SIZE).map(|number| format!("many-{number}"))
    }

    pub fn of(service: &Service) -> Self {
        rlimit::increase_nofile_limit(16 * SIZE as u64).unwrap();
        let tokens = Self::locations().map(|location| service.enrol(&location)).collect();
        let reporters = Arc::new(Self::locations().map(|_| Mutex::default()).collect());
        Self { tokens, reporters, links: Relay::before(&service.ports) }
    }

    /// The collectors stay connected until the result is dropped.
    pub fn connect(&self) -> Checker<()> {
        self.want_another();
        let url = format!("http://127.0.0.1:{}", self.links.port);
        let reporters = self.reporters.clone();
        let members: Vec<_> = self.tokens.iter().map(|token| endpoint(&url, token)).zip(Self::locations()).collect();
        Checker::start((), async move |_| {
            let each = members.iter().zip(reporters.iter());
            join_all(
                each.map(|((endpoint, name), counts)| reporter::keep(endpoint, name, counts, Duration::from_hours(1))),
            )
            .await;
        })
    }

    /// Waits until each has had a report acknowledged, cuts their links, and waits for that again.
    pub fn reconnect(&self, connected: &Checker<()>) {
        self.await_all(connected);
        self.want_another();
        self.links.cut();
        self.await_all(connected);
    }

    fn want_another(&self) {
        self.reporters.iter().for_each(|counts| counts.lock().unwrap().wanted += 1);
    }

    fn await_all(&self, connected: &Checker<()>) {
        let is_behind = |counts: &&Mutex<ReportCounts>| counts.lock().is_ok_and(|it| it.acknowledged < it.wanted);
        // A debug build on a busy machine takes its time, so it is progress that is waited for.
        let mut left = SIZE + 1;
        while left > 0 {
            left =
                eventually(|| (*connected.seen(), self.reporters.iter().filter(is_behind).count()), |now| now.1 < left)
                    .1;
        }
    }
}
