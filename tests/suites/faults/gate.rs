//! The gate on the depot's release, asked again and again for the latest commit.

use std::sync::Mutex;
use std::time::Duration;

use adsum_tests::checkers::IDLE_TIMEOUT;
use adsum_transport::Endpoint;
use serde_json::Value;
use tokio::time::{sleep, timeout};

use super::depot::{self, FLAKY, NAMESPACE};
use super::testbed::LOCATIONS;
use super::write_log::{WriteLog, now};

#[derive(Default)]
pub struct GateAnswers {
    pub passed: u64,
    pub not_passed: u64,
}

pub async fn keep_asking(
    admins: &[Endpoint],
    latest_commit: impl Fn() -> u64,
    write_log: &Mutex<WriteLog>,
    answers: &Mutex<GateAnswers>,
) {
    for admin in admins.iter().cycle() {
        sleep(Duration::from_millis(700)).await;
        let number = latest_commit();
        let query = [
            ("release", format!("{NAMESPACE}/apps")),
            ("commit", depot::commit(number)),
            ("hold", "0s".to_owned()),
            ("location", LOCATIONS.join(",")),
        ];
        let asked = now();
        let Ok(Ok(gate)) = timeout(IDLE_TIMEOUT, admin.get::<Value>("/v1/gate", &query)).await else { continue };
        if gate["passed"] == false {
            answers.lock().unwrap().not_passed += 1;
            continue;
        }
        assert!(number.is_multiple_of(2), "it passed a commit that was never applied: {gate}");
        assert!(write_log.lock().unwrap().may_have_worked(FLAKY, asked), "it passed while {FLAKY} had failed: {gate}");
        answers.lock().unwrap().passed += 1;
    }
}
