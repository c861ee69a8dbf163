//! Simulated collectors: they speak the real link, answer its beats, and dial again as real ones do.

mod collector;
mod observation;
pub mod workload;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use adsum_tests::background::Background;
use adsum_transport::Endpoint;
use tokio::sync::watch;

use self::collector::Simulated;
use crate::fleet::{Size, wait_until};

#[derive(Clone, Copy, PartialEq)]
pub enum Pattern {
    /// Each workload in turn goes through the four steps of a rollout.
    Rollouts,
    /// Each update starts a rollout, and so writes history.
    Versions,
    /// Rollouts, but every tenth workload is deleted and made again under a new name.
    Churn,
    /// The workloads fail, from this one on.
    Failures(usize),
}

/// When messages are sent.
#[derive(Clone, Copy)]
pub enum Pace {
    /// Each as soon as the one before is acknowledged.
    Acknowledged,
    /// So many updates a second, from all collectors together.
    Rate(usize),
    /// They are only written, and the next orders send them.
    Later,
}

/// What the collectors are to send.
#[derive(Clone, Copy)]
pub struct Order {
    pub pattern: Pattern,
    pub per_message: usize,
    /// How many collectors take part.
    pub locations: usize,
    /// Messages from each collector.
    pub messages: usize,
    pub pace: Pace,
}

impl Order {
    const REST: Self =
        Self { pattern: Pattern::Rollouts, per_message: 1, locations: 0, messages: 0, pace: Pace::Acknowledged };
}

#[derive(Default)]
pub struct Count(AtomicUsize);

impl Count {
    pub fn add(&self, more: usize) {
        self.0.fetch_add(more, Ordering::Relaxed);
    }

    pub fn get(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }

    pub fn reach(&self, wanted: usize) {
        wait_until(|| self.get() >= wanted);
    }
}

#[derive(Default)]
pub struct Counters {
    /// Links on which the holdings were compared, and the differences and a heartbeat committed.
    pub links: Count,
    /// The reports that those comparisons called for.
    pub differences: Count,
    /// Ordered reports that were acknowledged.
    pub updates: Count,
    /// Collectors that have carried out an order.
    finished: Count,
}

pub struct Load {
    pub locations: usize,
    pub counters: Arc<Counters>,
    orders: watch::Sender<Order>,
    _running: Background,
}

pub fn location(number: usize) -> String {
    format!("location-{number}")
}

impl Load {
    /// Returns once each has reported all of its workloads.
    pub fn start(endpoints: Vec<Endpoint>, size: Size) -> Self {
        let locations = endpoints.len();
        let counters = Arc::<Counters>::default();
        let (orders, given) = watch::channel(Order::REST);
        let counted = counters.clone();
        let _running = Background::start(async move || {
            for (number, endpoint) in endpoints.into_iter().enumerate() {
                tokio::spawn(Simulated::new(number, size, given.clone(), counted.clone()).run(endpoint));
            }
            std::future::pending().await
        });
        counters.links.reach(locations);
        Self { locations, counters, orders, _running }
    }

    /// Returns once all is acknowledged.
    pub fn carry_out(&self, order: Order) {
        let before = self.counters.finished.get();
        self.orders.send_replace(order);
        self.counters.finished.reach(before + self.locations);
    }

    /// Writes so many updates beforehand. Real collectors take no core from their aggregator to do that.
    pub fn prepare(&self, pattern: Pattern, updates: usize) {
        let locations = self.locations;
        let messages = updates.div_ceil(locations);
        self.carry_out(Order { pattern, per_message: 1, locations, messages, pace: Pace::Later });
    }

    /// Keeps up a rate, with one update to a message, while `work` runs. Also returns the rate that was reached.
    pub fn beside<T>(&self, pattern: Pattern, rate: usize, work: impl FnOnce() -> T) -> (T, f64) {
        let started = Instant::now();
        let before = self.counters.updates.get();
        let locations = self.locations;
        let messages = usize::MAX;
        self.orders.send_replace(Order { pattern, per_message: 1, locations, messages, pace: Pace::Rate(rate) });
        let outcome = work();
        let reached = (self.counters.updates.get() - before) as f64 / started.elapsed().as_secs_f64();
        self.carry_out(Order::REST);
        (outcome, reached)
    }
}
