//! A thousand collectors that connect at once, and then lose their links at once. Each keeps a ledger.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use adsum_tests::relay::Relay;
use adsum_tests::service::Service;
use adsum_tests::witness::Witness;
use adsum_tests::witness::ledger::{self, Entries};
use adsum_tests::{endpoint, eventually};
use futures::future::join_all;

const SIZE: usize = 1_000;

pub struct Herd {
    tokens: Vec<String>,
    ledgers: Arc<Vec<Mutex<Entries>>>,
    links: Relay,
}

impl Herd {
    fn locations() -> impl Iterator<Item = String> {
        (0..SIZE).map(|number| format!("herd-{number}"))
    }

    pub fn of(service: &Service) -> Self {
        rlimit::increase_nofile_limit(16 * SIZE as u64).unwrap();
        let tokens = Self::locations().map(|location| service.enrol(&location)).collect();
        let ledgers = Arc::new(Self::locations().map(|_| Mutex::default()).collect());
        Self { tokens, ledgers, links: Relay::before(&service.ports) }
    }

    /// They stay until the result is dropped.
    pub fn connect(&self) -> Witness<()> {
        self.want_another();
        let (url, ledgers) = (format!("http://127.0.0.1:{}", self.links.port), self.ledgers.clone());
        let members: Vec<_> = self.tokens.iter().map(|token| endpoint(&url, token)).zip(Self::locations()).collect();
        Witness::start((), async move |_| {
            let each = members.iter().zip(ledgers.iter());
            join_all(
                each.map(|((endpoint, name), entries)| ledger::keep(endpoint, name, entries, Duration::from_hours(1))),
            )
            .await;
        })
    }

    /// Waits until all are in, cuts their links, and waits until all are in again.
    pub fn reconnect(&self, connected: &Witness<()>) {
        self.await_all(connected);
        self.want_another();
        self.links.cut();
        self.await_all(connected);
    }

    fn want_another(&self) {
        self.ledgers.iter().for_each(|entries| entries.lock().unwrap().wanted += 1);
    }

    fn await_all(&self, connected: &Witness<()>) {
        let is_behind = |entries: &&Mutex<Entries>| entries.lock().is_ok_and(|it| it.acknowledged < it.wanted);
        // A debug build on a busy machine takes its time, so it is progress that is waited for.
        let mut left = SIZE + 1;
        while left > 0 {
            left =
                eventually(|| (*connected.seen(), self.ledgers.iter().filter(is_behind).count()), |now| now.1 < left).1;
        }
    }
}
