//! Jobs that no CronJob owns, and floods of runs with generated names.

use serde_json::{Value, json};

use crate::faults::Fault;
use crate::harness::allowing_sessions;
use crate::written::{
    all_gone, as_run, crashing, custom, ended, gone, job, job_ended, owned, play, play_with, pod, seen, terminating,
    unready, with,
};

fn generated(prefix: &str, number: i64, second: i64) -> [Value; 2] {
    let [job, pod] = job(&format!("{prefix}{number:05}"), second);
    [with(job, json!({"metadata": {"generateName": prefix}})), pod]
}

#[tokio::test(start_paused = true)]
async fn a_job_runs_and_then_completes_or_fails_with_its_cause() {
    for (code, state, said) in [
        (0, "ready Completed", "run migrate completed in 10s"),
        (3, "failed ContainerExited", "run migrate failed: backoff limit reached: container app exited with code 3"),
    ] {
        let running = job("migrate", 0);
        let steps = [(0, running.to_vec()), (10, job_ended(&running, code, 10).to_vec())];
        let mut harness = play_with(allowing_sessions(), &steps);
        harness.until(5).await.check("Job:migrate", "idle Running", "run migrate is running");
        assert_eq!(harness.status("migrate")["deploying"], false);
        harness.until(15).await.check("migrate", state, said);
        assert_eq!(harness.pick("logs", "Job:migrate", json!({})).await, "v1 app, unready");
    }
}

#[tokio::test(start_paused = true)]
async fn a_job_whose_pod_cannot_start_has_failed_before_it_gives_up() {
    let [job, pod] = job("migrate", 0);
    let stuck = unready(&pod, 0, json!({"state": {"waiting": {"reason": "InvalidImageName"}}}));
    seen(vec![job, stuck]).await.check("migrate", "failed ImageInvalid", "run migrate is stuck");
}

#[tokio::test(start_paused = true)]
async fn an_outcome_is_reported_even_if_its_job_was_deleted_at_once_with_no_link() {
    let running = job("migrate", 10);
    let failed = job_ended(&running, 3, 11);
    let mut harness = play(&[(10, running.to_vec()), (11, failed.to_vec()), (12, all_gone(&failed))]);
    harness.until(5).await;
    harness.drop_link();
    tokio::time::sleep(std::time::Duration::from_secs(300)).await;
    harness.until(400).await;
    assert_eq!(harness.states_of("migrate"), "failed gone");
    assert!(harness.history[0].1.contains("exited with code 3"), "{:?}", harness.history);
}

#[tokio::test(start_paused = true)]
async fn a_job_that_is_made_again_does_not_keep_the_outcome_before() {
    let first = job_ended(&job("migrate", -60), 0, -50);
    let [second, _] = job("migrate", 10).map(|it| with(it, json!({"metadata": {"uid": "second"}})));
    let mut harness =
        play(&[(0, first.to_vec()), (10, all_gone(&first)), (11, vec![second.clone()]), (20, vec![gone(&second)])]);
    harness.until(12).await.check("migrate", "idle Running", "has yet to start");
    assert_eq!(harness.until(21).await.summary("migrate"), "gone");
}

#[tokio::test(start_paused = true)]
async fn a_pod_that_ends_well_or_is_deleted_is_no_trouble_and_one_that_loops_is() {
    let run = as_run(&pod("report", "v1", -60));
    seen(vec![run.clone()]).await.check("Pod:report", "ready Running", "is running");
    seen(vec![ended(&run, 0, -50)]).await.check("report", "ready Completed", "completed in 10s");
    seen(vec![ended(&run, 4, -50)]).await.check("report", "failed ContainerExited", "exited with code 4");
    let retried = with(crashing(&run), json!({"spec": {"restartPolicy": "OnFailure"}}));
    seen(vec![retried]).await.check("report", "failed ContainerExited", "is stuck");

    let killed = ended(&terminating(&run, 10), 137, 11);
    let mut harness = play(&[(0, vec![run]), (11, vec![killed.clone()]), (12, vec![gone(&killed)])]);
    assert_eq!(harness.until(60).await.states_of("report"), "ready gone");
}

#[tokio::test(start_paused = true)]
async fn a_later_success_makes_a_failure_good_and_one_beside_it_does_not() {
    let run = |number, started, code| job_ended(&generated("sync-", number, started), code, started + 20).to_vec();
    seen([run(1, -200, 1), run(2, -100, 0)].concat()).await.check(
        "sync",
        "ready Completed",
        "1 of the last 2 runs failed",
    );
    seen([run(1, -200, 0), run(2, -100, 1)].concat()).await.check(
        "sync",
        "failed ContainerExited",
        "run sync-00002 failed",
    );
    let together = (0..40).flat_map(|number| run(number, number / 10 - 100, u8::from(number == 3)));
    seen(together.collect()).await.check("sync", "degraded ContainerExited", "run sync-00003 failed");
}

#[tokio::test(start_paused = true)]
async fn a_failed_job_with_a_name_of_its_own_stays_in_sight_until_it_is_deleted() {
    let run = |number: i64| {
        let started = number * 100 - 2_000;
        job_ended(&job(&format!("migrate-tenant-{number}"), started), u8::from(number == 0), started + 20)
    };
    let mut harness = play(&[(0, (0..15).flat_map(run).collect()), (10, all_gone(&run(0)))]);
    harness.until(5).await.check("migrate-tenant", "degraded ContainerExited", "run migrate-tenant-0 failed");
    harness.until(15).await.check("migrate-tenant", "ready Completed", "run migrate-tenant-14 completed");
}

#[tokio::test(start_paused = true)]
async fn a_few_like_names_keep_their_records_and_many_share_one() {
    let named = |count: i64| Vec::from_iter((0..count).flat_map(|number| job(&format!("migrate-{number}"), -100)));
    assert_eq!(seen(named(9)).await.records().len(), 9);
    assert_eq!(
        seen([named(10), job("migrate-docs", 0).to_vec()].concat()).await.records(),
        ["Job:migrate", "Job:migrate-docs"]
    );
    let databases = (0..30).map(|it| {
        owned(&custom("Database.example.test", &format!("db-{it}"), json!({})), pod(&format!("db-{it}"), "v1", -900))
    });
    assert_eq!(seen(databases.collect()).await.records().len(), 30);
}

#[tokio::test(start_paused = true)]
async fn a_flood_of_runs_leaves_the_records_and_their_size_flat() {
    let word =
        |number: i64| String::from_iter(format!("{number:03}").bytes().map(|digit| char::from(digit - b'0' + b'a')));
    let mut steps = Vec::new();
    for second in 0..150 {
        let workflow = custom("Workflow.example.test", &format!("build-x{second:04}"), json!({}));
        let driver = as_run(&pod(&format!("etl-{second:08x}a1-driver"), "v1", second));
        let pods = [
            owned(&workflow, as_run(&pod(&format!("build-x{second:04}-1"), "v1", second))),
            as_run(&pod(&format!("agent-{}", word(second)), "v1", second)),
            owned(&driver, as_run(&pod(&format!("etl-{second}-exec-1"), "v1", second))),
            driver,
        ];
        let job = generated("ci-", second, second);
        let done =
            [pods.each_ref().map(|pod| ended(pod, 0, second + 3)).to_vec(), job_ended(&job, 0, second + 3).to_vec()];
        steps.push((second as u64, [&pods[..], &job].concat()));
        steps.push((second as u64 + 3, done.concat()));
        steps.push((second as u64 + 4, all_gone(&done[0])));
    }
    steps.sort_by_key(|(second, _)| *second);
    let mut harness = play(&steps);
    assert_eq!(harness.until(130).await.records(), ["Pod:agent", "Workflow:build", "Job:ci", "Pod:etl-driver"]);
    harness.check("ci", "ready Completed", "runs are under way");
    assert!(harness.status("ci")["jobExecutions"].as_array().unwrap().len() <= 15);
    assert_eq!(harness.until(700).await.records().len(), 4);
    assert_eq!(harness.until(800).await.records(), ["Job:ci"]);
}

#[tokio::test(start_paused = true)]
async fn the_gate_is_not_answered_from_an_old_run_while_the_watch_lags() {
    let old = job_ended(&generated("sync-", 1, -100), 0, -90);
    let mut harness = play(&[(0, old.to_vec()), (20, generated("sync-", 2, 20).to_vec())]);
    harness.until(5).await;
    assert!(
        harness
            .confirm("shop/sync", true, None)
            .await
            .starts_with(&*adsum_model::observation::reported_uid("shop/job:sync"))
    );
    harness.cluster.set(&[("jobs?watch", Fault::Silence)]);
    harness.until(21).await;
    assert_eq!(
        harness.confirm("shop/sync", true, None).await,
        "its collector's watch of jobs lags behind the API server"
    );
}
