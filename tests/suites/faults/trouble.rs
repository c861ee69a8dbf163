//! Trouble that begins before some faults and outlasts them. Whatever they were, a receiver must hear of it.

use std::time::Duration;

use adsum_tests::background::block_on;
use adsum_tests::checkers::Checker;
use adsum_tests::checkers::reporter::{self, ReportCounts};
use adsum_tests::eventually;
use serde_json::{Value, json};

use super::depot::LASTING;
use super::testbed::{LOCATIONS, Testbed};

/// The locations of [`ManyCollectors`](super::many_collectors::ManyCollectors) come and go, and raise no alert.
pub const ALERT_FLAGS: &str = "--alert-on failed,down,degraded --alert-delay 2s --alert-delay silent,blind,stale=off --alert-delay silent=1s@lost=yes";

pub struct Trouble {
    /// Its collector has reported, and gone for good.
    lost_location: String,
}

impl Trouble {
    pub fn begin(testbed: &mut Testbed, number: usize) -> Self {
        let lost_location = format!("lost-{number}");
        let grant = json!({"role": "collector", "locations": [lost_location], "labels": {"lost": "yes"}});
        let token: Value = block_on(testbed.service.admins()[0].post("/v1/tokens", &grant)).unwrap();
        let endpoint = testbed.service.balanced(token["secret"].as_str().unwrap());
        let name = lost_location.clone();
        let mut counts = ReportCounts::default();
        counts.wanted = 2;
        let pause = Duration::from_millis(100);
        let collector =
            Checker::start(counts, async move |counts| reporter::keep(&endpoint, &name, counts, pause).await);
        eventually(|| collector.seen().acknowledged, |reports| *reports == 2);
        testbed.churn.depot.set_troubled(&testbed.churn.cluster, true);
        Self { lost_location }
    }

    /// Waits until each part of it has an alert that is firing and has been delivered, and then mends it.
    pub fn end_once_alerted(self, testbed: &mut Testbed) {
        let of_workloads = LASTING.into_iter().flat_map(|name| LOCATIONS.map(|location| (Some(name), location)));
        let expected = Vec::from_iter(of_workloads.chain([(None, self.lost_location.as_str())]));
        let not_alerted = || {
            let alerts: Value = block_on(testbed.service.admins()[0].get("/v1/alerts", &())).unwrap_or_default();
            let delivered = Vec::from_iter(testbed.receiver.taken().iter().map(Value::to_string));
            let is_alerted = |(workload, location): &(Option<&str>, &str)| {
                let mut firing = alerts["items"].as_array().into_iter().flatten().filter(|it| it["status"] == "firing");
                firing.any(|alert| {
                    let was_sent = |text: &String| text.contains(alert["id"].as_str().unwrap());
                    alert["workload"]["name"].as_str() == *workload
                        && alert["locations"].as_array().unwrap().contains(&json!(location))
                        && delivered.iter().any(was_sent)
                })
            };
            (Vec::from_iter(expected.iter().filter(|it| !is_alerted(it))), alerts)
        };
        eventually(not_alerted, |(left, _)| left.is_empty());
        testbed.churn.depot.set_troubled(&testbed.churn.cluster, false);
        testbed.service.user.run(&format!("location retire {}", self.lost_location));
    }
}
