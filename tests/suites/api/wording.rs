//! What the API and the CLI say of runs, rollbacks, starts from zero, and locations that are not seen.

use std::time::Duration;

use adsum_model::link::{Report, ScopeProof};
use adsum_model::observation::{CheckOutcome, CheckSubject, HostCheck};
use adsum_model::{Batch, Exposure, Kind, Observation, Problem, Reason, Run, RunStatus, Schedule, Timestamp};
use adsum_tests::process::User;
use adsum_tests::scripted::{Scripted, altered, as_kind, failing, key, observation, proof, report};
use serde_json::json;

use super::{ADMIN, START, Server, until};
use crate::assert_mentions;

const FORBIDDEN: &str = "forbidden; grant the collector list and watch";

impl Server {
    /// What a command prints, with one space for any run of them.
    pub(super) fn printed(&self, command: &str) -> String {
        let mut user = User::default();
        user.set("ADSUM_ENDPOINT", &self.url);
        user.set("ADSUM_TOKEN", ADMIN);
        let (_, output, notes) = user.try_run(command);
        Vec::from_iter(output.split_whitespace().chain(notes.split_whitespace())).join(" ")
    }

    /// In steps too short for the location to go silent.
    pub(super) async fn pass_proving(&self, minutes: u32, collector: &mut Scripted, proofs: &[ScopeProof]) {
        for _ in 0..minutes * 2 {
            self.pass(Duration::from_secs(30));
            collector.heartbeat(u64::MAX, proofs.into()).await;
        }
    }

    /// The location is silent for too short a time to alert, and its collector comes back.
    pub(super) async fn outage(&self, collector: &mut Scripted) {
        let silences = async || self.history("").await.iter().filter(|it| it.contains("wentSilent")).count();
        let before = silences().await;
        self.pass(Duration::from_mins(2));
        until("it is silent", async || silences().await > before).await;
        collector.prove().await;
    }
}

pub(super) fn all_of(kind: Kind) -> [ScopeProof; 1] {
    [proof(kind, None)]
}

/// Deployments are seen, and two other kinds are not.
pub(super) fn partly_forbidden() -> [ScopeProof; 3] {
    let forbidden = |kind, resource| ScopeProof {
        age_ms: None,
        obstacle: Some(format!("cannot see {resource}: {FORBIDDEN}").into()),
        ..proof(kind, None)
    };
    [proof(Kind::DEPLOYMENT, None), forbidden(Kind::CRON_JOB, "cronjobs"), forbidden(Kind::DAEMON_SET, "daemonsets")]
}

/// The CronJob `shop/report`. Its runs are of the versions named, newest first, and an hour apart.
pub(super) fn cron(tag: &str, runs: &[(&str, RunStatus)]) -> Report {
    let version = |tag| observation(&key("shop/report"), tag, 1);
    let run = |(age, &(tag, status)): (usize, &(&str, RunStatus))| {
        let number = runs.len() - age;
        let started = START.parse::<Timestamp>().unwrap() - Duration::from_hours(10 - number as u64);
        Run {
            name: format!("report-{number}").into(),
            uid: format!("report-{number}").into(),
            template: Some(observation(&key("shop/report"), tag, 1).template),
            label: tag.into(),
            status,
            started,
            finished: status.is_finished().then(|| started + Duration::from_secs(4)),
            failed_attempts: u32::from(status != RunStatus::Successful),
            ending: (status == RunStatus::Failed).then(|| Problem::new(Reason::BACKOFF_LIMIT, "gave up", true).into()),
            ..Run::default()
        }
    };
    let report = altered("shop/report", tag, 0, |it| {
        let schedule = Some(Schedule { cron: "0 * * * *".into(), history_limit: 5, ..Schedule::default() });
        it.batch =
            Some(Batch { schedule, runs: runs.iter().enumerate().map(run).collect(), ..Batch::default() }.into());
        let running = runs.iter().filter(|(own, status)| *own != tag && *status == RunStatus::Active);
        it.previous = running.map(|(tag, _)| version(tag).wanted).collect();
        (it.desired, it.endpoint, it.wanted.active, it.wanted.replicas) = (None, None, 0, Default::default());
    });
    as_kind("CronJob", report)
}

/// `v1` has worked, and one of its runs is still going when the first of `v2` fails.
pub(super) async fn fail_a_cron_job(server: &Server, collector: &mut Scripted) {
    let of_v1 = [("v1", RunStatus::Active), ("v1", RunStatus::Successful)];
    collector.report(vec![cron("v1", &of_v1[1..])]).await;
    server.pass_proving(2, collector, &all_of(Kind::CRON_JOB)).await;
    collector.report(vec![cron("v2", &of_v1)]).await;
    collector.report(vec![cron("v2", &[("v2", RunStatus::Failed), of_v1[0], of_v1[1]])]).await;
}

pub(super) fn scaled_to(desired: u32) -> Report {
    altered("shop/web", "v1", 0, |it| (it.desired, it.wanted.active, it.controller.updated) = (Some(desired), 0, 0))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cron_job_has_runs_and_neither_rollouts_nor_replicas_that_serve() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &[]).await;
    oslo.heartbeat(u64::MAX, all_of(Kind::CRON_JOB).into()).await;
    fail_a_cron_job(&server, &mut oslo).await;

    let worked = &server.get("/v1/why?workload=shop/report").await["lastWorked"][0];
    assert_eq!(
        json!([worked["version"], worked["ofRuns"], worked["stillServing"], worked["until"]]),
        json!(["v1", true, [], "2026-01-01T18:00:04.000Z"])
    );
    for (command, expected) in [
        ("why shop/report", &["Last good run: v1 in oslo, 9h ago"][..]),
        ("history shop/report", &["oslo failed v2", "oslo scheduled v2"]),
        ("describe shop/report", &["RunSucceeded is false", "RunCreated true"]),
        ("status", &["scheduled v2"]),
    ] {
        let printed = server.printed(command);
        assert_mentions(&printed, expected);
        let of_deployments = ["serves", "serving", "stopped", "started v", "Replicas", "READY", "Routed"];
        assert!(!of_deployments.iter().any(|word| printed.contains(word)), "{printed}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_rollback_is_to_its_version_and_only_a_rollout_is_stopped() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/web"]).await;
    let crashing = |tag| failing("shop/web", tag, Reason::CONTAINER_EXITED, "it exited");
    let gone = Problem::new(Reason::NO_ENDPOINTS, "service web does not exist", true);
    let unrouted = Exposure { fault: Some(gone.into()), gates: true, ..Exposure::default() };
    for next in [
        report("shop/web", "v2", 0),
        crashing("v2"),
        report("shop/web", "v2", 3),
        report("shop/web", "v1", 3),
        altered("shop/web", "v1", 3, |it| it.exposure = Some(unrouted.into())),
    ] {
        oslo.report(vec![next]).await;
    }
    assert_mentions(&server.printed("history shop/web"), &["stopped v2", "rolled back to v1", "failed v1"]);
    assert_mentions(&server.printed("history shop/web -o markdown"), &["| rolled back to v1 (0s earlier) |"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_start_from_zero_is_as_old_as_the_scaling_and_is_not_called_a_rollout() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &[]).await;
    oslo.report(vec![scaled_to(0)]).await;
    server.pass_proving(14, &mut oslo, &all_of(Kind::DEPLOYMENT)).await;
    oslo.report(vec![scaled_to(1)]).await;
    server.pass(Duration::from_secs(5));
    assert_mentions(&server.printed("status"), &["v1 starting from zero in oslo for 5s: 0 of 1 ready"]);

    let rollout = async |query: &str| {
        let it = &server.get(&format!("/v1/status{query}")).await["rollouts"][0];
        json!([it["since"], it["fromZero"]])
    };
    oslo.report(vec![report("shop/web", "v2", 0)]).await;
    assert_eq!(rollout("").await, json!(["2026-01-02T03:14:05.000Z", null]));
    assert_eq!(rollout("?at=2026-01-02T03:14:02Z").await, json!(["2026-01-02T03:14:00.000Z", true]));

    oslo.report(vec![scaled_to(0)]).await;
    oslo.report(vec![scaled_to(3)]).await;
    server.pass(Duration::from_secs(20));
    oslo.report(vec![report("shop/web", "v1", 3)]).await;
    assert_eq!(server.history("workload=shop/web").await.last().unwrap(), "oslo ready v1 20");
}

#[tokio::test]
async fn a_workloads_history_has_no_outage_from_before_it_existed_on_any_page() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/old"]).await;
    server.outage(&mut oslo).await;
    server.pass(Duration::from_secs(1));
    oslo.report(vec![report("shop/web", "v1", 3)]).await;
    server.outage(&mut oslo).await;

    let expected = ["oslo started v1", "oslo ready v1", "oslo wentSilent", "oslo cameBack 121"];
    for limit in [100, 2, 1] {
        assert_eq!(server.history(&format!("workload=shop/web&limit={limit}")).await, expected);
    }
    assert_eq!(server.history("workload=shop/web&to=2026-01-02T03:02:00Z").await, [""; 0]);
    let of_old = ["oslo seen v1", "oslo wentSilent", "oslo cameBack 120", expected[2], expected[3]];
    assert_eq!(server.history("workload=shop/old").await, of_old);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_location_went_silent_at_the_start_of_the_aggregators_downtime() {
    let server = Server::new().await;
    let _oslo = server.location("oslo", &["shop/web"]).await;
    server.pass(Duration::from_secs(10));
    let _bern = server.location("bern", &["shop/web"]).await;
    let server = server.restart(3_600).await;
    let items = &server.get("/v1/history").await["items"];
    assert_eq!(
        json!([0, 1].map(|row| json!([items[row]["location"], items[row]["event"], items[row]["time"]]))),
        json!([["bern", "wentSilent", "2026-01-02T03:01:10.000Z"], ["oslo", "wentSilent", "2026-01-02T03:01:00.000Z"]])
    );
    assert_mentions(&server.printed("history shop/web"), &["59m ago oslo went silent"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_revoked_token_is_named_wherever_its_location_is_not_seen() {
    let server = Server::new().await;
    let (token, id) = server.token(json!({"role": "collector", "locations": ["oslo"]})).await;
    let mut oslo = Scripted::connect(&server.collector(&token), "oslo", "first").await;
    oslo.sync("cluster").await;
    oslo.report(vec![report("shop/web", "v1", 3)]).await;
    oslo.prove().await;
    server.request(ADMIN, "DELETE", &format!("/v1/tokens/{id}"), None).await;
    server.await_value("/v1/locations/oslo", "link", json!("disconnected")).await;
    assert_mentions(&server.printed(&format!("token revoke {id}")), &["--role collector --location oslo"]);

    let why = "its collector is refused: its token was revoked";
    server.pass(Duration::from_mins(2));
    for command in ["locations", "status", "get-deployments", "why shop/web", "replicas shop/web --location oslo"] {
        assert_mentions(&server.printed(command), &[why]);
    }
    server.pass(Duration::from_hours(1));
    assert_mentions(&server.printed("get-deployments"), &[&format!("Status details are stale: {why}")]);
    assert_eq!(server.status("shop/web").await["message"], "Status details are stale");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_partly_seen_location_has_the_age_of_its_unseen_part_and_names_all_of_that() {
    let server = Server::new().await;
    let mut oslo = Scripted::connect(&server.enrol("oslo").await, "oslo", "first").await;
    oslo.sync("cluster").await;
    oslo.heartbeat(u64::MAX, partly_forbidden().into()).await;
    server.pass_proving(7, &mut oslo, &partly_forbidden()).await;

    let why = format!("cannot see cronjobs, daemonsets: {FORBIDDEN}");
    assert_eq!(server.get("/v1/locations/oslo").await["partialSince"], START);
    assert_mentions(&server.printed("locations"), &["oslo connected partial 7m", &why]);
    assert_mentions(&server.printed("status"), &[&format!("oslo for 7m: {why}")]);
    server.judged().await;
    assert_mentions(&server.printed("alerts"), &[&format!("oslo is blind: {why}")]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_silence_says_who_made_it_and_tells_a_token_without_limits_why() {
    let server = Server::new().await;
    drop(server.location("oslo", &["shop/web"]).await);
    let (token, _) = server.token(json!({"role": "operator", "name": "night-shift"})).await;
    let silence = json!({"locations": ["oslo"], "forSeconds": 7_200, "comment": "moving racks"});
    assert_eq!(server.request(&token, "POST", "/v1/silences", Some(silence)).await.0, 201);
    server.pass(Duration::from_mins(10));
    server.judged().await;
    for command in ["locations", "alerts"] {
        assert_mentions(&server.printed(command), &["silenced by night-shift until", ": moving racks"]);
    }
    let (limited, _) = server.token(json!({"role": "reader", "namespaces": ["shop"]})).await;
    let silence = &server.get_as(&limited, "/v1/locations/oslo").await["silence"];
    assert_eq!(json!([silence["by"], silence["comment"]]), json!(["night-shift", ""]));
}

fn checked(observation: &mut Observation, subject: CheckSubject, outcome: CheckOutcome) {
    let reason = if subject == CheckSubject::Request { Reason::NOT_ANSWERING } else { Reason::CERTIFICATE_EXPIRED };
    let problem = (outcome == CheckOutcome::Failed).then(|| Problem::new(reason, "the host fails", true).into());
    let checks = [HostCheck { subject, host: "web.test".into(), outcome, problem, ..HostCheck::default() }].into();
    observation.exposure = Some(Exposure { routed: Some(true), checks, hosts: 1, ..Exposure::default() }.into());
}

#[tokio::test]
async fn a_previous_version_does_not_still_serve_if_it_failed_its_check_or_cannot_be_reached() {
    use CheckOutcome::{Deferred, Failed, Passed};
    use CheckSubject::{Certificate, Request};
    for (subject, before, after, expected, serves) in [
        (Request, Passed, Deferred, "previous version v1 still serving", true),
        (Request, Failed, Deferred, "the previous version is still up, but failed its check", false),
        (Request, Failed, Passed, "previous version v1 still serving", true),
        (Certificate, Failed, Failed, "nothing is serving; the host fails", false),
    ] {
        let server = Server::new().await;
        let mut oslo = server.location("oslo", &[]).await;
        oslo.report(vec![altered("shop/web", "v1", 3, |it| checked(it, subject, before))]).await;
        let crashing = altered("shop/web", "v2", 0, |it| {
            it.wanted.problem = Some(Problem::new(Reason::CONTAINER_EXITED, "it exited", true).into());
            it.previous = [observation(&key("shop/web"), "v1", 3).wanted].into();
            checked(it, subject, after);
        });
        oslo.report(vec![crashing]).await;
        let server = server.restart(1).await;
        assert_eq!(server.status("shop/web").await["message"], format!("it exited; {expected}"));
        assert_eq!(server.get("/v1/why?workload=shop/web").await["notServing"] == json!([]), serves, "{expected}");
    }
}
