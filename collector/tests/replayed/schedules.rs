//! CronJobs against their schedules. Each recording starts at 03:00 UTC.

use serde_json::{Value, json};

use crate::written::{condition, deployment, gone, object, owned, play, seen, template, time, unready, warning, with};

const MINUTE: i64 = 60;
const HOUR: i64 = 3_600;
const DAY: i64 = 86_400;

/// Made ten days ago, and last scheduled at this second.
fn cron_job(schedule: &str, last: i64, spec: Value) -> Value {
    let spec = with(json!({"schedule": schedule, "jobTemplate": {"spec": {"template": template("v1")}}}), spec);
    let rest = json!({"metadata": {"creationTimestamp": time(-10 * DAY)}, "spec": spec, "status": {"lastScheduleTime": time(last)}});
    object("CronJob", "web", rest)
}

fn edited(cron_job: &Value, second: i64, spec: Value) -> Value {
    with(
        cron_job.clone(),
        json!({"metadata": {"generation": 2, "managedFields": [{"time": time(second)}]}, "spec": spec}),
    )
}

fn v2() -> Value {
    json!({"jobTemplate": {"spec": {"template": template("v2")}}})
}

fn policy(name: &str) -> Value {
    json!({"concurrencyPolicy": name})
}

fn running(second: i64) -> Value {
    let rest = json!({"metadata": {"creationTimestamp": time(second)}, "spec": {"template": template("v1")}});
    owned(&cron_job("", 0, json!({})), object("Job", &format!("web-{second}"), rest))
}

fn succeeded(second: i64, took: i64) -> Value {
    let status = json!({"completionTime": time(second + took), "conditions": [condition("Complete", "True", "", "")]});
    with(running(second), json!({"status": status}))
}

/// A run's pod, in which `app` ended 5 s after the start and `other` goes on.
fn half_ended(job: &Value, second: i64, code: i32, other: &str) -> Value {
    let ended = json!({"state": {"terminated": {"exitCode": code, "finishedAt": time(second + 5)}}});
    let mut pod = owned(job, unready(&deployment(1)[2], second, ended));
    pod["spec"]["containers"].as_array_mut().unwrap().push(json!({"name": other}));
    pod["status"]["containerStatuses"].as_array_mut().unwrap().push(json!({"name": other, "state": {"running": {}}}));
    pod
}

#[tokio::test(start_paused = true)]
async fn it_is_idle_until_a_run_of_its_version_has_succeeded() {
    let hourly = cron_job("0 * * * *", 0, json!({}));
    let new = with(hourly.clone(), json!({"metadata": {"creationTimestamp": time(-9)}, "status": null}));
    let mut harness =
        play(&[(0, vec![new]), (2, vec![running(0)]), (4, vec![succeeded(0, 4)]), (6, vec![edited(&hourly, 6, v2())])]);
    harness.until(1).await.check("web", "idle AwaitingRun", "no run of this version yet");
    harness.until(3).await.check("web", "idle AwaitingRun", "has succeeded yet");
    assert_eq!(harness.status("web")["ready"], false);
    assert_eq!(harness.until(7).await.states(), "idle ready idle");
}

#[tokio::test(start_paused = true)]
async fn a_missed_run_is_noticed_with_no_change_and_outlives_a_template_edit_and_a_restart() {
    let hourly = cron_job("0 * * * *", -HOUR, json!({}));
    let late = edited(&hourly, 700, v2());
    let caught_up = json!({"status": {"lastScheduleTime": time(0)}});
    let mut harness = play(&[
        (0, vec![hourly, succeeded(-HOUR, 9)]),
        (700, vec![late.clone(), gone(&succeeded(-HOUR, 9))]),
        (800, vec![with(late, caught_up)]),
    ]);
    harness.until(595).await.check("web", "ready Ready", "");
    harness.until(605).await.check("web", "failed RunMissed", "due by 2026-01-02T03:00:00Z");
    harness.until(710).await;
    harness.restart_collector();
    assert_eq!(harness.until(790).await.states(), "ready failed");
    assert_eq!(harness.until(805).await.states(), "ready failed idle");
}

#[tokio::test(start_paused = true)]
async fn a_run_is_missed_by_its_zone_and_its_starting_deadline() {
    for (schedule, last, spec, expected) in [
        ("0 2 * * *", -25 * HOUR, json!({}), "failed"),
        ("0 8 * * *", -DAY - HOUR / 2, json!({"timeZone": "Asia/Kolkata"}), "failed"),
        ("CRON_TZ=Asia/Kolkata 0 9 * * *", -DAY + HOUR / 2, json!({}), "ready"),
        // The controller is two hours behind UTC.
        ("0 2 * * *", -23 * HOUR, json!({}), "ready"),
        ("0 2 * * *", -25 * HOUR, json!({"startingDeadlineSeconds": 2 * HOUR}), "ready"),
        ("*/5 * * * *", -HOUR, json!({"startingDeadlineSeconds": DAY}), "failed"),
        ("@every 2h", -HOUR, json!({}), "ready"),
        ("@every 2h", -3 * HOUR, json!({}), "failed"),
        ("0 2 * * *", -25 * HOUR, json!({"suspend": true}), "suspended"),
    ] {
        let harness = seen(vec![cron_job(schedule, last, spec.clone()), succeeded(last, 9)]).await;
        assert_eq!(harness.states(), expected, "{schedule} {spec}: {}", harness.summary("web"));
    }
    let never = with(cron_job("0 2 * * *", 0, json!({})), json!({"status": null}));
    seen(vec![never]).await.check("web", "failed RunMissed", "none has ever started");
}

#[tokio::test(start_paused = true)]
async fn nothing_is_owed_for_the_time_before_a_schedule_was_edited_or_resumed() {
    let daily = cron_job("0 0 * * *", -3 * HOUR, json!({"timeZone": "UTC"}));
    let run = succeeded(-3 * HOUR, 9);
    let hourly = json!({"schedule": "0 * * * *"});
    let suspended = with(daily.clone(), json!({"spec": with(hourly.clone(), json!({"suspend": true}))}));
    for before in [&daily, &suspended] {
        let mut harness = play(&[(0, vec![before.clone(), run.clone()]), (5, vec![edited(&daily, 5, hourly.clone())])]);
        harness.until(1_000).await;
        harness.restart_collector();
        assert!(!harness.until(4_100).await.states().contains("failed"), "{}", harness.summary("web"));
        harness.until(4_300).await.check("web", "failed RunMissed", "due by 2026-01-02T04:00:00Z");
    }
    let with_the_template = edited(&daily, -9, with(v2(), hourly));
    assert_eq!(seen(vec![with_the_template, run, succeeded(-27 * HOUR, 9)]).await.states(), "idle");
}

#[tokio::test(start_paused = true)]
async fn a_template_edit_before_the_first_list_hides_nothing() {
    for (concurrency, last, expected) in
        [("Replace", -MINUTE, "failed RunsReplaced"), ("Forbid", -HOUR, "failed ScheduleBlocked")]
    {
        let own = edited(&cron_job("* * * * *", last, policy(concurrency)), -9, v2());
        seen(vec![own, running(last), succeeded(-DAY, 9)]).await.check("web", expected, "");
    }
    let stalled = edited(&cron_job("0 * * * *", -DAY, json!({})), -9, v2());
    seen(vec![stalled, succeeded(-DAY, 9), succeeded(-DAY - HOUR, 9)]).await.check("web", "failed RunMissed", "");
}

#[tokio::test(start_paused = true)]
async fn the_controllers_warnings_give_the_cause() {
    let lost = cron_job("0 * * * *", 0, json!({"timeZone": "Mars/Olympus"}));
    seen(vec![lost.clone(), succeeded(0, 0)]).await.check("web", "unknown ScheduleUnreadable", "Mars/Olympus");
    let rejected = warning(&lost, 0, "UnknownTimeZone", "invalid timeZone");
    let mut harness =
        play(&[(0, vec![lost.clone(), rejected]), (5, vec![edited(&lost, 5, json!({"timeZone": "UTC"}))])]);
    harness.until(4).await.check("web", "failed ScheduleRejected", "invalid timeZone");
    assert_eq!(harness.until(9).await.states(), "failed idle");

    let strict = cron_job("0 * * * *", -HOUR, json!({"startingDeadlineSeconds": 1}));
    let late = warning(&strict, 0, "MissSchedule", "Missed scheduled time to start a job");
    seen(vec![strict, late]).await.check("web", "failed RunMissed", "after startingDeadlineSeconds");

    let by_hand = cron_job("0 0 31 2 *", -DAY, json!({}));
    let invalid = warning(&by_hand, 0, "InvalidSchedule", "invalid schedule");
    assert_eq!(seen(vec![by_hand, invalid, succeeded(-DAY, 9)]).await.states(), "ready");
}

#[tokio::test(start_paused = true)]
async fn a_run_hangs_once_it_is_far_longer_than_usual_and_holds_up_the_next() {
    for (usual, deadline, expected) in
        [(20, None, "failed ScheduleBlocked"), (25 * MINUTE, None, "ready Ready"), (20, Some(HOUR), "ready Ready")]
    {
        let run = with(running(-30 * MINUTE), json!({"spec": {"activeDeadlineSeconds": deadline}}));
        let own = cron_job("*/5 * * * *", -30 * MINUTE, policy("Forbid"));
        seen(vec![own, run, succeeded(-HOUR, usual)]).await.check("web", expected, "");
    }
    let own = cron_job("*/5 * * * *", 0, policy("Forbid"));
    let mut harness =
        play(&[(0, vec![own.clone(), running(0), succeeded(-300, 20)]), (950, vec![edited(&own, 950, v2())])]);
    harness.until(890).await.check("web", "ready Ready", "");
    harness.until(960).await.check(
        "web",
        "failed ScheduleBlocked",
        "run web-0 has not ended since 2026-01-02T03:00:00Z",
    );
    assert_eq!(harness.states(), "ready failed");

    let piling = vec![cron_job("0 * * * *", 0, json!({})), running(0), running(-HOUR), running(-2 * HOUR)];
    seen([piling.clone(), vec![succeeded(-3 * HOUR, 9)]].concat()).await.check("web", "failed RunHanging", "web--7200");
    seen([piling, vec![succeeded(-HOUR, 9)]].concat()).await.check("web", "ready Ready", "");
}

#[tokio::test(start_paused = true)]
async fn the_runs_that_a_long_one_skipped_are_not_missed() {
    let own = cron_job("*/5 * * * *", -HOUR, with(policy("Forbid"), json!({"startingDeadlineSeconds": 30})));
    assert_eq!(seen(vec![own, succeeded(-HOUR, HOUR - 90)]).await.states(), "ready");
}

#[tokio::test(start_paused = true)]
async fn runs_that_are_replaced_twice_in_a_row_fail_it_until_one_succeeds() {
    let own = |last| cron_job("* * * * *", last, policy("Replace"));
    let mut harness = play(&[
        (0, vec![own(0), running(0), succeeded(-60, 9)]),
        (60, vec![gone(&running(0)), running(60), own(60)]),
        (120, vec![gone(&running(60)), running(120), own(120)]),
        (130, vec![edited(&own(120), 130, v2())]),
        (150, vec![succeeded(120, 30)]),
    ]);
    assert_eq!(harness.until(119).await.states(), "ready");
    harness.until(140).await.check("web", "failed RunsReplaced", "concurrencyPolicy is Replace");
    assert!(harness.judged("web").awaits_a_run());
    assert_eq!(harness.until(151).await.states(), "ready failed idle");

    seen(vec![own(0), running(0), succeeded(-DAY, 9)]).await.check("web", "failed RunsReplaced", "");
    let catching_up = cron_job("0 * * * *", -HOUR, policy("Replace"));
    assert_eq!(seen(vec![catching_up, running(-90), succeeded(-DAY, 9)]).await.states(), "ready");
}

#[tokio::test(start_paused = true)]
async fn a_run_that_a_sidecar_holds_open_fails_it_whatever_the_policy_or_the_template() {
    for (concurrency, code, said) in [("Allow", 0, "container app has finished"), ("Forbid", 2, "exited with code 2")] {
        let own = cron_job("0 3 * * *", 0, policy(concurrency));
        let objects = vec![own.clone(), succeeded(-DAY, 9), running(0), half_ended(&running(0), 0, code, "mesh")];
        let mut harness = play(&[(0, objects), (140, vec![edited(&own, 140, v2())])]);
        harness.until(120).await.check("web", "ready Ready", "kept running by mesh");
        harness.until(130).await.check("web", "failed RunHeldOpen", said);
        assert_eq!(harness.until(150).await.states(), "ready failed");
    }
}

#[tokio::test(start_paused = true)]
async fn the_output_of_work_that_a_sidecar_outlasts_loses_the_values_in_its_script() {
    let mut job = running(0);
    job["spec"]["template"]["spec"]["containers"][0]["args"] = json!(["-c", "login otter5520"]);
    let mut pod = half_ended(&job, 0, 2, "mesh");
    pod["status"]["containerStatuses"][0]["state"]["terminated"]["message"] = "otter5520 is wrong".into();
    let probe = warning(&pod, 5, "Unhealthy", "Liveness probe failed: ping: otter5520 is wrong");
    let objects = vec![cron_job("0 3 * * *", 0, json!({})), job, pod];
    let probed = [objects.clone(), vec![probe]].concat();
    for (objects, expected) in [(objects, "code 2: [value] is wrong, but"), (probed, "(ping: [value] is wrong)")] {
        let settings = adsum_collector::Settings { program_output: true, ..crate::harness::settings() };
        let mut harness = crate::written::play_with(settings, &[(0, objects)]);
        harness.until(130).await.check("web", "failed RunHeldOpen", expected);
        assert!(!harness.wire.contains("otter5520"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_second_worker_is_given_its_usual_time() {
    let containers = json!([{"name": "app"}, {"name": "upload"}]);
    let two = json!({"spec": {"template": {"spec": {"containers": containers}}}});
    let own = cron_job("0 3 * * *", 0, json!({"jobTemplate": two}));
    let before = with(succeeded(-DAY, 10 * MINUTE), two.clone());
    let run = with(running(0), two);
    let mut harness = play(&[(0, vec![own, before, half_ended(&run, 0, 0, "upload"), run])]);
    assert_eq!(harness.until(1_800).await.states(), "ready");
    harness.until(1_810).await.check("web", "failed RunHeldOpen", "kept running by upload");
}

#[tokio::test(start_paused = true)]
async fn the_gate_is_told_of_the_next_run() {
    let on_its_way = json!({"status": {"active": [{"name": "web-0"}]}});
    for (own, expected) in [
        (cron_job("0 5 * * *", -22 * HOUR, json!({})), Some(119)),
        (cron_job("0 * * * *", -HOUR, json!({})), Some(0)),
        (with(cron_job("0 * * * *", 0, json!({})), on_its_way), Some(0)),
        (cron_job("0 0 31 2 *", -DAY, json!({})), None),
    ] {
        let mut harness = play(&[(0, vec![own])]);
        harness.until(5).await;
        harness.confirm("shop/web", false, None).await;
        assert_eq!(harness.confirmed.unwrap().next_run.unwrap().in_ms.map(|ms| ms / 60_000), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_that_cannot_start_names_its_pod_and_keeps_its_cause_when_the_event_expires() {
    let job = running(0);
    let pod =
        owned(&job, unready(&deployment(1)[2], 0, json!({"state": {"waiting": {"reason": "ContainerCreating"}}})));
    let event = warning(&pod, 0, "FailedAttachVolume", r#"Multi-Attach error for volume "pv" in use"#);
    let objects = vec![cron_job("0 3 * * *", 0, json!({})), job, pod, event.clone()];
    let mut harness = play(&[(0, objects), (100, vec![gone(&event)])]);
    let message = "volume pv is not available: in use; see replica web-v1-0";
    harness.until(101).await.check("web", "idle AwaitingRun", message);
    harness.until(601).await.check("web", "failed VolumeUnavailable", message);
}

#[tokio::test(start_paused = true)]
async fn a_slow_run_gets_ten_minutes_and_a_hung_one_is_found_before_the_next_is_due() {
    let often = vec![cron_job("* * * * *", 0, policy("Forbid")), succeeded(-MINUTE, 5), running(0)];
    let mut harness = seen(often).await;
    assert_eq!(harness.until(599).await.states(), "ready");
    harness.until(601).await.check("web", "failed ScheduleBlocked", "");

    for (started, expected_state) in [(-5 * HOUR, "ready Ready"), (-7 * HOUR, "failed RunHanging")] {
        let weekly = cron_job("@every 168h", started, policy("Forbid"));
        seen(vec![weekly, succeeded(started - 7 * DAY, 600), running(started)]).await.check("web", expected_state, "");
    }
}

#[tokio::test(start_paused = true)]
async fn work_that_is_named_like_a_sidecar_is_still_held_open_by_one() {
    let named = |object: Value| {
        serde_json::from_str::<Value>(&object.to_string().replace("\"app\"", "\"proxy-report\"")).unwrap()
    };
    let job = running(-HOUR);
    let objects = [cron_job("0 2 * * *", -HOUR, json!({})), half_ended(&job, -HOUR, 0, "istio-proxy"), job];
    seen(objects.map(named).into()).await.check("web", "failed RunHeldOpen", "kept running by istio-proxy");
}
