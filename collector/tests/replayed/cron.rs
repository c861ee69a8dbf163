//! CronJobs and their runs.

use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::{Harness, played};
use crate::written::{condition, deployment, gone, object, owned, play, seen, template, time, unready, warning, with};

impl Harness {
    /// One field of each run, newest first.
    fn runs(&self, name: &str, field: &str) -> Value {
        self.status(name)["jobExecutions"].as_array().unwrap().iter().map(|run| run[field].clone()).collect()
    }
}

fn cron_job(patch: Value) -> Value {
    let spec = json!({"schedule": "0 0 1 7 *", "jobTemplate": {"spec": {"template": template("v1")}}});
    with(object("CronJob", "web", json!({"spec": spec})), patch)
}

/// A Job made at this second, with this condition if it has ended.
fn job(second: i64, end: &str) -> Value {
    let conditions = Vec::from_iter((!end.is_empty()).then(|| condition(end, "True", "BackoffLimitExceeded", "")));
    let rest = json!({
        "metadata": {"creationTimestamp": time(second)}, "spec": {"template": template("v1")},
        "status": {"conditions": conditions},
    });
    owned(&cron_job(json!({})), object("Job", &format!("web-{second}"), rest))
}

#[tokio::test(start_paused = true)]
async fn a_failed_run_fails_the_workload_steadily_while_the_next_one_runs() {
    let mut harness = played("cron", 76).await;
    harness.check("failing", "failed ContainerExited", "backoff limit reached: container app exited with code 1");
    assert_eq!(harness.runs("failing", "status"), json!(["active", "failed"]));
    assert_eq!(harness.until(100).await.states_of("failing"), "idle failed");
}

#[tokio::test(start_paused = true)]
async fn a_failure_is_not_blamed_on_the_fix() {
    let mut harness = played("cron", 45).await;
    harness.check("mended", "idle AwaitingRun", "no run of this version yet");
    assert_eq!(harness.until(100).await.runs("mended", "status"), json!(["successful", "failed"]));
    assert_eq!(harness.runs("mended", "workloadVersion"), json!([2, 1]));
    assert_eq!(harness.status("mended")["expectedDeploymentVersion"], 2);
}

#[tokio::test(start_paused = true)]
async fn a_run_that_cannot_start_fails_and_is_said_to_block_the_schedule() {
    let harness = played("cron", 16).await;
    harness.check("hanging", "failed ConfigError", r#"secret "db-url" not found; it blocks the schedule"#);
    let harness = played("cron_runs", 14).await;
    harness.check("refused", "failed PodsRefused", r#"serviceaccount "nobody" not found"#);
    assert_eq!(
        [harness.runs("refused", "status"), harness.runs("refused", "replica")],
        [json!(["pending"]), json!([null])]
    );
}

#[tokio::test(start_paused = true)]
async fn a_run_that_is_stopped_without_ever_starting_keeps_its_cause() {
    let stuck = json!({"state": {"waiting": {"reason": "InvalidImageName"}}});
    let pod = owned(&job(0, ""), unready(&deployment(1)[2], 0, stuck));
    let stopped =
        unready(&pod, 5, json!({"state": {"terminated": {"reason": "ContainerStatusUnknown", "exitCode": 137}}}));
    let stopped = with(stopped, json!({"metadata": {"deletionTimestamp": time(5)}}));
    let steps = [(0, vec![cron_job(json!({})), job(0, ""), pod]), (5, vec![stopped]), (9, vec![job(0, "Failed")])];
    let mut harness = play(&steps);
    harness.until(10).await.check("web", "failed ImageInvalid", "run web-0 failed");
    assert_eq!(harness.states(), "failed");
}

#[tokio::test(start_paused = true)]
async fn a_suspended_cron_job_keeps_its_history() {
    let harness = played("cron", 100).await;
    assert_eq!(
        harness.summary("suspended"),
        "suspended [v1 0] This workload location is deactivated because suspend is set to true"
    );
    assert_eq!(harness.runs("suspended", "status"), json!(["successful"]));
}

#[tokio::test(start_paused = true)]
async fn a_suspended_job_is_pending_and_a_resumed_one_is_not_yet_a_success() {
    let held = with(job(0, "Suspended"), json!({"spec": {"suspend": true}}));
    let mut harness = play(&[(0, vec![cron_job(json!({})), held]), (5, vec![job(0, "")])]);
    harness.until(1).await.check("web", "idle AwaitingRun", "its Job is suspended");
    assert_eq!(harness.until(6).await.runs("web", "status"), json!(["pending"]));
    assert_eq!(harness.runs("web", "message"), json!([""]));
}

#[tokio::test(start_paused = true)]
async fn a_job_that_goes_as_it_ends_keeps_its_outcome_through_a_restart() {
    let mut harness = played("cron", 100).await;
    harness.restart_collector();
    harness.run(5).await;
    for (name, outcome) in
        [("forgets-success", "successful"), ("fleeting", "successful"), ("forgets-failure", "failed")]
    {
        assert_eq!(harness.runs(name, "status"), json!([outcome, outcome]));
        assert!(harness.runs(name, "replica")[0].is_string() && harness.runs(name, "completionTime")[1].is_string());
    }
    harness.check("forgets-failure", "failed ContainerExited", "exited with code 1");
}

#[tokio::test(start_paused = true)]
async fn a_job_that_came_and_went_while_the_link_was_down_is_still_reported() {
    let mut harness = played("cron", 5).await;
    harness.drop_link();
    tokio::time::sleep(Duration::from_secs(90)).await;
    harness.run(40).await;
    assert_eq!(harness.runs("forgets-failure", "reason"), json!(["ContainerExited", "ContainerExited"]));
}

#[tokio::test(start_paused = true)]
async fn a_run_whose_end_was_missed_has_an_unknown_outcome_and_changes_no_verdict() {
    // The second run is missed from its middle, and then whole.
    for stopped in [76, 60] {
        let mut harness = played("cron", stopped).await;
        harness.stop_collector();
        harness.until(90).await;
        harness.restart_collector();
        harness.run(5).await;
        assert_eq!(harness.runs("forgets-failure", "reason"), json!(["OutcomeUnknown", "ContainerExited"]));
        assert_eq!(harness.states_of("forgets-failure"), "idle failed");
        assert_eq!(harness.runs("forgets-success", "status"), json!(["successful", "successful"]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_by_hand_is_marked_and_its_success_clears_the_failure() {
    let harness = played("cron", 50).await;
    assert_eq!(harness.states_of("rerun"), "idle failed ready");
    assert_eq!(
        [harness.runs("rerun", "manual"), harness.runs("rerun", "status")],
        [json!([true, false]), json!(["successful", "failed"])]
    );
}

#[tokio::test(start_paused = true)]
async fn a_run_is_active_through_its_failed_attempts_and_then_says_which_limit_ended_it() {
    let mut harness = played("cron_runs", 28).await;
    harness.check("retrying", "idle AwaitingRun", "is active, 1 failed attempt: container app exited with code 1");
    harness.until(40).await.check("retrying", "failed ContainerExited", "failed: backoff limit reached");
    harness.check("overrunning", "failed RunDeadline", "failed: deadline exceeded");
    // Under OnFailure the pod is gone before the Job has failed.
    harness.check("restarting", "failed ContainerExited", "backoff limit reached: container app exited with code 1");
    for name in ["retrying", "overrunning", "restarting"] {
        assert!(harness.runs(name, "replica")[0].is_string() && harness.runs(name, "completionTime")[0].is_string());
    }
}

#[tokio::test(start_paused = true)]
async fn a_schedule_and_its_zone_are_shown_as_written() {
    let harness = played("cron_runs", 100).await;
    let schedule = &harness.status("zoned")["schedule"];
    assert_eq!([&schedule["cron"], &schedule["timeZone"]], ["* * * * *", "Asia/Kolkata"]);
    assert_eq!([harness.states_of("zoned"), harness.summary("zoned")], ["idle ready", "ready [v1 0]"]);
}

#[tokio::test(start_paused = true)]
async fn a_sidecars_exit_at_shutdown_and_a_replaced_run_are_no_failures() {
    let harness = played("cron_runs", 100).await;
    assert!(!harness.wire.contains("container proxy"));
    assert_eq!(harness.runs("replaced", "status"), json!(["active", "removed"]));
    assert_eq!([harness.states_of("with-sidecar"), harness.states_of("replaced")], ["idle ready", "idle"]);
}

#[tokio::test(start_paused = true)]
async fn the_history_limit_counts_finished_runs_alone() {
    for (limit, kept, noted) in
        [(None, 5, false), (Some("2"), 2, false), (Some("99"), 10, true), (Some("many"), 5, true)]
    {
        let mut objects =
            vec![cron_job(json!({"metadata": {"annotations": {"adsum/history-limit": limit}}})), job(-99, "")];
        objects.extend((-12..0).map(|second| job(second, "Complete")));
        let harness = seen(objects).await;
        let names = (1..=kept).chain([99]).map(|age| format!("web--{age}"));
        assert_eq!(harness.runs("web", "name"), Value::from_iter(names));
        assert_eq!(harness.summary("web").contains("adsum/history-limit must be from 1 to 10"), noted);
    }
}

#[tokio::test(start_paused = true)]
async fn runs_without_an_outcome_do_not_push_a_failure_out_of_the_verdict() {
    let limited = cron_job(json!({"metadata": {"annotations": {"adsum/history-limit": "1"}}}));
    let failed = job(0, "Failed");
    let cut_short = job(5, "");
    let mut harness = play(&[
        (0, vec![limited, failed.clone()]),
        (5, vec![cut_short.clone()]),
        (9, vec![gone(&failed), gone(&cut_short)]),
    ]);
    assert_eq!(harness.until(10).await.runs("web", "status"), json!(["removed"]));
    assert_eq!(harness.states(), "failed");
}

#[tokio::test(start_paused = true)]
async fn a_job_that_a_webhook_changed_is_still_of_the_wanted_version() {
    let changed = with(job(0, "Failed"), json!({"spec": {"template": {"spec": {"priorityClassName": "batch"}}}}));
    let edited = cron_job(
        json!({"metadata": {"generation": 2, "managedFields": [{"time": time(5)}]}, "spec": {"schedule": "0 * * * *"}}),
    );
    let mut harness = play(&[(0, vec![cron_job(json!({})), changed]), (5, vec![edited])]);
    harness.until(6).await.check("web", "failed BackoffLimit", "run web-0 failed");
    assert_eq!(harness.states(), "failed");
}

#[tokio::test(start_paused = true)]
async fn an_edit_that_leaves_no_date_does_not_make_an_earlier_run_the_fixs() {
    let metadata = json!({"generation": 2, "managedFields": [{"time": time(-600)}]});
    let fixed =
        cron_job(json!({"metadata": metadata, "spec": {"jobTemplate": {"spec": {"template": template("v2")}}}}));
    seen(vec![fixed, job(-60, "Failed")]).await.check("web", "idle AwaitingRun", "no run of this version yet");
}

#[tokio::test(start_paused = true)]
async fn jobs_that_are_refused_fail_the_cron_job_until_one_is_made() {
    let refusal = warning(&cron_job(json!({})), 0, "FailedCreate", "Error creating job: denied by policy");
    let mut harness =
        play(&[(0, vec![cron_job(json!({})), refusal.clone()]), (2, vec![gone(&refusal)]), (5, vec![job(5, "")])]);
    harness.until(4).await.check("web", "failed PodsRefused", "its Jobs are refused: denied by policy");
    assert_eq!(harness.until(6).await.states(), "failed idle");
}

#[tokio::test(start_paused = true)]
async fn a_sidecar_that_keeps_the_work_from_starting_is_no_mere_attempt() {
    let mut pod = owned(&job(0, ""), unready(&deployment(1)[2], 0, json!({})));
    pod["spec"]["initContainers"] = json!([{"name": "proxy", "restartPolicy": "Always"}]);
    pod["status"]["initContainerStatuses"] =
        json!([{"name": "proxy", "restartCount": 2, "lastState": {"terminated": {"exitCode": 1}}}]);
    seen(vec![cron_job(json!({})), job(0, ""), pod]).await.check(
        "web",
        "failed ContainerExited",
        "is stuck: container proxy",
    );
}

#[tokio::test(start_paused = true)]
async fn a_run_whose_pods_take_turns_under_a_quota_is_not_stuck() {
    let done = unready(&deployment(1)[2], 0, json!({"state": {"terminated": {"exitCode": 0, "finishedAt": time(0)}}}));
    let done = owned(&job(-9, ""), with(done, json!({"status": {"phase": "Succeeded"}})));
    let refusal = |second| warning(&job(-9, ""), second, "FailedCreate", "Error creating: exceeded quota");
    let mut harness = play(&[(0, vec![cron_job(json!({})), job(-9, ""), done, refusal(-1)]), (9, vec![refusal(9)])]);
    assert_eq!(harness.until(10).await.states(), "idle failed");
}

#[tokio::test(start_paused = true)]
async fn a_run_whose_pod_its_node_rejects_cannot_start() {
    let status =
        json!({"phase": "Failed", "reason": "SysctlForbidden", "message": "Pod was rejected: forbidden sysctl"});
    let pod = owned(&job(0, ""), with(unready(&deployment(1)[2], 0, json!({})), json!({"status": status})));
    seen(vec![cron_job(json!({})), job(0, ""), pod]).await.check("web", "failed RejectedByNode", "forbidden sysctl");
}
