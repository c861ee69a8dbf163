//! The built binary against real Kubernetes. These need root and Debian; `tests/run` skips them elsewhere.

mod access;
mod outages;
mod rollouts;
mod terminal;

use std::sync::{Mutex, MutexGuard};

use adsum_tests::eventually;
use adsum_tests::lab::Cluster;
use adsum_tests::process::Process;
use serde_json::Value;

use crate::binary::Hub;
use crate::{await_line, gists};

/// Clusters take a whole small machine, so these tests take turns.
fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

/// Two clusters, each with its collector, and their aggregator.
struct Fleet {
    collectors: [Process; 2],
    hub: Hub,
    east: Cluster,
    west: Cluster,
    flags: &'static str,
    _turn: MutexGuard<'static, ()>,
}

impl Fleet {
    /// `flags` go to all three processes, and `thresholds` to the aggregator.
    fn start(thresholds: &str, flags: &'static str) -> Self {
        let _turn = turn();
        let (east, west) = std::thread::scope(|scope| {
            let west = scope.spawn(|| Cluster::up("west"));
            (Cluster::up("east"), west.join().unwrap())
        });
        let hub = Hub::start(&format!("{thresholds} {flags}"));
        let collectors = [("east", &east), ("west", &west)]
            .map(|(name, it)| hub.collector(name, &format!("--kubeconfig {} {flags}", it.kubeconfig)));
        Self { collectors, hub, east, west, flags, _turn }
    }

    fn apply_to_both(&self, object: &Value) {
        self.east.apply(object);
        self.west.apply(object);
    }

    fn restart_east_collector(&mut self) {
        self.collectors[0].kill();
        self.collectors[0] =
            self.hub.collector("east", &format!("--kubeconfig {} {}", self.east.kubeconfig, self.flags));
    }
}

impl Hub {
    /// Waits until the records are these, and returns them.
    #[track_caller]
    fn await_records(&self, expected: &[&str]) -> Vec<Value> {
        eventually(|| self.user.items("get-deployments"), |records| gists(records) == expected)
    }

    /// Starts a `--watch -o json`, and waits for its snapshot.
    fn watch(&self, arguments: &str) -> Process {
        let watch = self.user.start(&format!("get-deployments {arguments} --watch -o json"));
        eventually(|| watch.records().len(), |records| *records > 0);
        watch
    }
}

/// Such as `v2 1/2, v1 2/2`.
fn versions(record: &Value) -> String {
    let each = |it: &Value| format!("{} {}/{}", it["label"].as_str().unwrap(), it["replicasReady"], it["desiredScale"]);
    record["status"]["versions"].as_array().unwrap().iter().map(each).collect::<Vec<_>>().join(", ")
}
