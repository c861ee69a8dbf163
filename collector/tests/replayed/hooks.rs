//! Hooks that their tool has deleted, and that still say how a release stands.

use serde_json::{Value, json};

use crate::written::{all_gone, job, job_ended, play, with};

/// A hook's Job and its pod, which began at this second and ended two later.
fn hook(name: &str, second: i64, code: u8, policy: &str) -> Vec<Value> {
    let [job, pod] = job_ended(&job(name, second), code, second + 2);
    let annotations = json!({"helm.sh/hook": "pre-upgrade", "helm.sh/hook-delete-policy": policy});
    vec![
        with(job, json!({"metadata": {"annotations": annotations, "labels": {"app.kubernetes.io/instance": "shop"}}})),
        pod,
    ]
}

#[tokio::test(start_paused = true)]
async fn a_hook_that_is_deleted_for_having_failed_is_kept_for_ten_minutes() {
    let by_helm = hook("migrate", 0, 1, "hook-failed");
    let by_hand = hook("seed", 0, 1, "hook-succeeded");
    let both = [by_helm, by_hand].concat();
    let mut harness = play(&[(0, both.clone()), (3, all_gone(&both))]);
    assert_eq!(harness.until(590).await.states_of("seed"), "failed gone");
    assert_eq!(harness.states_of("migrate"), "failed");
    assert_eq!(harness.until(640).await.states_of("migrate"), "failed gone");
}

#[tokio::test(start_paused = true)]
async fn the_hook_that_succeeded_last_is_kept_for_as_long_as_an_earlier_failure_is() {
    let [failed, second, third] =
        [(1, 1), (2, 0), (3, 0)].map(|(it, code)| hook(&format!("migrate-{it}"), it * 10, code, "hook-succeeded"));
    let steps = [
        (12, failed.clone()),
        (22, second.clone()),
        (23, all_gone(&second)),
        (32, third.clone()),
        (33, all_gone(&third)),
    ];
    let mut harness = play(&[&steps[..], &[(1_000, all_gone(&failed))]].concat());
    assert_eq!(harness.until(990).await.states_of("migrate-2"), "ready gone");
    assert_eq!(harness.states_of("migrate-3"), "ready");
    assert_eq!(harness.until(1_060).await.states_of("migrate-3"), "ready gone");
}
