use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::*;
use crate::api::{GateQuery, GateVerdict};
use crate::digest::Digest;
use crate::link::{ConfirmedWorkload, NextRun};
use crate::names::{Kind, LocationName};
use crate::observation::{
    Batch, CheckOutcome, CheckSubject, Container, Controller, Dns, Exposure, HostCheck, Observation, Problem, Replica,
    Run, RunStatus, Schedule, Version,
};
use crate::reason::Reason;
use crate::record::Judgement;
use crate::timeline::RolloutTimeline;

const START: Duration = Duration::from_secs(1_000_000);

fn at(second: u64) -> Timestamp {
    Timestamp::default() + START + Duration::from_secs(second)
}

/// Two replicas of `web:TAG`.
fn web(tag: &str, ready: u32) -> Observation {
    let containers =
        [Container { name: "app".into(), image: format!("host/web:{tag}").into(), ..Container::default() }];
    Observation {
        uid: "uid".into(),
        generation: 2,
        template: Digest::of(tag.as_bytes()),
        desired: Some(2),
        controller: Controller { observed: true, updated: 2, ready, ..Controller::default() },
        wanted: Version {
            label: tag.into(),
            revision: 2,
            active: 2,
            ready,
            available: ready,
            containers: containers.into(),
            ..Version::default()
        },
        ..Observation::default()
    }
}

fn failing(tag: &str, reason: Reason) -> Observation {
    let mut observation = web(tag, 0);
    observation.wanted.problem = Some(Problem::new(reason, "it broke", true).into());
    observation
}

fn read(observation: &Observation, second: u64) -> CollectorAnswer {
    let Observation { uid, generation, template, .. } = observation.clone();
    CollectorAnswer::Answered {
        workload: Some(ConfirmedWorkload {
            uid,
            generation,
            template,
            edited_ms_ago: Some(10_000),
            ..ConfirmedWorkload::default()
        }),
        reread_at: Some(at(second)),
    }
}

#[derive(Clone, Default)]
struct TestLocation {
    record: Option<(Judgement, RolloutTimeline)>,
    unseen: bool,
    expected: bool,
    answer: CollectorAnswer,
    pin: Option<String>,
    watched_since: u64,
}

/// A location that has reported each of these at its second.
fn after(reports: &[(u64, Observation)]) -> TestLocation {
    let record = reports.iter().fold(None, |before: Option<(Judgement, RolloutTimeline)>, (second, observation)| {
        let judged = Judgement::new(observation.clone(), before.as_ref().map(|(it, _)| &it.memo), at(*second));
        let (timeline, _) =
            RolloutTimeline::update(before.as_ref().map(|(it, timeline)| (timeline, it)), &judged, true, at(*second));
        Some((judged, timeline))
    });
    TestLocation { record, ..TestLocation::default() }
}

fn with(observation: Observation) -> TestLocation {
    after(&[(0, observation)])
}

fn unseen() -> TestLocation {
    TestLocation { unseen: true, ..TestLocation::default() }
}

fn terms(mut query: Value) -> Result<GateTerms, InvalidGateTerms> {
    query["workload"] = "shop/web".into();
    GateTerms::new(&serde_json::from_value::<GateQuery>(query).unwrap(), false)
}

/// With no hold unless the query has one. A null leaves the default.
fn gate(mut query: Value, locations: &[TestLocation], second: u64) -> Gate {
    query.as_object_mut().unwrap().entry("hold").or_insert("0s".into());
    let names: Vec<LocationName> = (0..locations.len()).map(|number| format!("l{number}").parse().unwrap()).collect();
    let kind = Kind::DEPLOYMENT;
    let evidence = locations.iter().zip(&names).map(|(location, name)| LocationEvidence {
        name,
        record: match &location.record {
            _ if location.unseen => RecordLookup::Unseen("silent"),
            Some((judged, timeline)) => RecordLookup::Live(LiveRecord {
                kind: &kind,
                run: None,
                judged,
                timeline,
                live_since: at(0),
                watched_since: at(location.watched_since),
            }),
            None => RecordLookup::Absent,
        },
        confirmed_at: Some(at(5)),
        expected: location.expected,
        answer: &location.answer,
        pin: location.pin.as_deref(),
        awaited: None,
        held_up: None,
    });
    decide("shop/web", &terms(query).unwrap(), &Vec::from_iter(evidence), at(second))
}

/// The verdict, and each location's code.
fn says(query: Value, locations: &[TestLocation], second: u64) -> String {
    let gate = gate(query, locations, second);
    assert_eq!(gate.passed, gate.verdict == GateVerdict::Passed);
    format!("{:?}: {}", gate.verdict, Vec::from_iter(gate.locations.iter().map(|it| it.code.as_str())).join(" "))
}

#[test]
fn it_waits_for_its_target_whatever_the_previous_version_does() {
    for target in [json!({"image": "web:v2"}), json!({"version": "v2"})] {
        assert_eq!(says(target.clone(), &[with(web("v1", 2))], 99), "Pending: AwaitingTarget");
        assert_eq!(says(target.clone(), &[with(failing("v1", Reason::IMAGE_INVALID))], 99), "Pending: AwaitingTarget");
        assert_eq!(says(target.clone(), &[with(web("v2", 2)), with(web("v2", 1))], 99), "Pending: Ready RollingOut");
        assert_eq!(says(target, &[with(web("v2", 2))], 99), "Passed: Ready");
    }
    assert_eq!(says(json!({"image": "web:v2", "version": "v3"}), &[with(web("v2", 2))], 9), "Pending: AwaitingTarget");
}

#[test]
fn a_record_that_stays_ready_with_a_replica_short_or_an_edit_unseen_does_not_pass() {
    let mut unobserved = web("v2", 2);
    unobserved.controller.observed = false;
    let mut lagging_pods = web("v2", 2);
    lagging_pods.controller.ready = 1;
    for (later, code) in
        [(web("v2", 1), "RollingOut"), (lagging_pods, "RollingOut"), (unobserved, "AwaitingController")]
    {
        assert_eq!(
            says(json!({"version": "v2"}), &[after(&[(0, web("v2", 2)), (1, later)])], 9),
            format!("Pending: {code}")
        );
    }
}

#[test]
fn a_check_that_is_under_way_holds_a_ready_record_even_if_it_passed_before() {
    let exposed = |exposure: Exposure| Observation { exposure: Some(exposure.into()), ..web("v2", 2) };
    let checked = |subject, outcome| {
        let checks = [HostCheck { subject, outcome, ..HostCheck::default() }].into();
        exposed(Exposure { checks, hosts: 1, ..Exposure::default() })
    };
    let of = |subject| [CheckOutcome::Passed, CheckOutcome::Pending].map(|outcome| checked(subject, outcome));
    let looked_up = |dns| exposed(Exposure { host: Some("web.test".into()), dns, gates: true, ..Exposure::default() });
    for ([passed, pending], code) in [
        ([Dns::Resolves, Dns::Pending].map(looked_up), "AwaitingDns"),
        (of(CheckSubject::Name), "AwaitingDns"),
        (of(CheckSubject::Certificate), "AwaitingCertificate"),
        (of(CheckSubject::Request), "AwaitingAnswer"),
    ] {
        let steps = [(0, passed.clone()), (1, pending.clone()), (2, passed)];
        let said =
            [with(pending), after(&steps[..2]), after(&steps)].map(|it| says(json!({"version": "v2"}), &[it], 9));
        assert_eq!(said, [format!("Pending: {code}"), format!("Pending: {code}"), "Passed: Ready".to_owned()]);
    }
}

#[test]
fn a_failure_gets_its_patience_unless_it_cannot_heal() {
    let v2 = json!({"version": "v2"});
    let crashing = [after(&[(0, web("v2", 0)), (10, failing("v2", Reason::CONTAINER_EXITED))])];
    assert_eq!(says(v2.clone(), &crashing, 29), "Pending: ContainerExited");
    assert_eq!(says(v2.clone(), &crashing, 30), "Failed: ContainerExited");
    assert!(gate(v2.clone(), &crashing, 30).reason.contains("failed in l0: it broke"));
    assert_eq!(says(json!({"version": "v2", "waited": "19s"}), &crashing, 999), "Pending: ContainerExited");
    assert_eq!(says(json!({"version": "v2", "patience": "0s"}), &crashing, 10), "Failed: ContainerExited");
    assert_eq!(says(v2, &[with(failing("v2", Reason::IMAGE_INVALID))], 0), "Failed: ImageInvalid");
}

#[test]
fn a_hold_starts_again_after_a_lost_replica_a_restart_or_a_silence() {
    let hold = json!({"version": "v2", "hold": "60s"});
    let mut restarted = web("v2", 2);
    Arc::make_mut(&mut restarted.wanted.containers)[0].restarts.get_or_insert_default().count = 1;
    for location in [
        after(&[(0, web("v2", 2)), (20, web("v2", 1)), (30, web("v2", 2))]),
        after(&[(0, web("v2", 2)), (30, restarted)]),
        TestLocation { watched_since: 30, ..with(web("v2", 2)) },
    ] {
        assert_eq!(
            [89, 90].map(|now| says(hold.clone(), std::slice::from_ref(&location), now)),
            ["Pending: Holding", "Passed: Ready"]
        );
    }
    assert_eq!(
        says(json!({"version": "v2", "hold": "60s", "waited": "59s"}), &[with(web("v2", 2))], 999),
        "Pending: Holding"
    );
}

#[test]
fn a_hold_counts_only_up_to_the_last_proof() {
    let held =
        |answer| says(json!({"version": "v2", "hold": "10s"}), &[TestLocation { answer, ..with(web("v2", 2)) }], 50);
    assert_eq!([held(read(&web("v2", 2), 9)), held(read(&web("v2", 2), 10))], ["Pending: Holding", "Passed: Ready"]);
}

#[test]
fn done_waits_for_the_last_old_pod() {
    let old = Version { terminating: 1, ..Version::default() };
    let location = [with(Observation { previous: [old].into(), ..web("v2", 2) })];
    assert_eq!(says(json!({"version": "v2"}), &location, 9), "Passed: Ready");
    assert_eq!(says(json!({"version": "v2", "until": "done"}), &location, 9), "Pending: OldReplicas");
}

#[test]
fn offline_and_broken_are_tolerated_apart_and_some_location_must_pass() {
    let up = with(web("v2", 2));
    let broken = with(failing("v2", Reason::IMAGE_INVALID));
    let verdict = |unknown: &str, failed: &str, locations: &[TestLocation]| {
        gate(json!({"version": "v2", "maxUnknown": unknown, "maxFailed": failed}), locations, 9).verdict
    };
    let fleet = [up.clone(), up, broken.clone(), unseen(), TestLocation::default()];
    assert_eq!(verdict("9", "0", &fleet), GateVerdict::Failed);
    assert_eq!(verdict("0", "9", &fleet), GateVerdict::Unknown);
    assert_eq!(verdict("1", "1", &fleet), GateVerdict::Passed);
    assert_eq!([verdict("24%", "1", &fleet), verdict("25%", "1", &fleet)], [GateVerdict::Unknown, GateVerdict::Passed]);
    assert_eq!(
        [verdict("100%", "9", &[unseen()]), verdict("9", "9", &[broken])],
        [GateVerdict::Unknown, GateVerdict::Failed]
    );
}

#[test]
fn no_match_is_never_success_and_what_is_expected_must_be_there() {
    let v2 = json!({"version": "v2", "maxUnknown": "9", "maxFailed": "9"});
    let up = with(web("v2", 2));
    assert_eq!(says(v2.clone(), &[], 9), "Unknown: ");
    assert_eq!(says(v2.clone(), &[TestLocation::default()], 9), "Pending: Absent");
    assert_eq!(says(v2.clone(), &[up.clone(), TestLocation::default()], 9), "Passed: Ready Absent");
    assert_eq!(
        says(v2, &[up.clone(), TestLocation { expected: true, ..TestLocation::default() }], 9),
        "Pending: Ready Missing"
    );
    for demand in [json!({"version": "v2", "everywhere": true}), json!({"version": "v2", "location": "l0,l1"})] {
        assert_eq!(says(demand, &[up.clone(), TestLocation::default()], 9), "Pending: Ready Missing");
    }
}

#[test]
fn an_idle_location_passes_only_if_allowed_and_on_the_target() {
    let idle = |tag| [with(Observation { desired: Some(0), ..web(tag, 0) })];
    assert_eq!(says(json!({"version": "v2"}), &idle("v2"), 9), "Pending: ScaledToZero");
    assert_eq!(says(json!({"version": "v2", "allowIdle": true}), &idle("v2"), 9), "Passed: ScaledToZero");
    assert_eq!(says(json!({"version": "v2", "allowIdle": true}), &idle("v1"), 9), "Pending: AwaitingTarget");
}

#[test]
fn current_needs_an_answer_that_the_record_bears_out() {
    let held = web("v1", 2);
    let outcome = |answer| says(json!({"current": true}), &[TestLocation { answer, ..with(held.clone()) }], 9);
    assert_eq!(outcome(read(&held, 9)), "Passed: Ready");
    for answer in [
        CollectorAnswer::NotAsked,
        CollectorAnswer::Unanswered("it lags".into()),
        CollectorAnswer::Answered { workload: None, reread_at: Some(at(9)) },
        read(&Observation { generation: 3, ..held.clone() }, 9),
        read(&Observation { uid: "another".into(), ..held.clone() }, 9),
        read(&web("v2", 0), 9),
    ] {
        assert_eq!(outcome(answer.clone()), "Unknown: NoAnswer", "{answer:?}");
    }
    assert_eq!(
        says(json!({"current": true}), &[TestLocation { answer: read(&held, 9), ..TestLocation::default() }], 9),
        "Unknown: NoAnswer"
    );
}

#[test]
fn a_rollback_during_the_wait_fails_instead_of_passing_the_previous_version() {
    let current = json!({"current": true});
    let named = json!({"version": "v2"});
    let back = |target: &Value, from: Observation, now| {
        let first = gate(target.clone(), &[TestLocation { answer: read(&from, 0), ..with(from.clone()) }], 0);
        let pin = Some(first.locations[0].pin.clone());
        let location =
            TestLocation { pin, answer: read(&web("v1", 2), now), ..after(&[(0, from), (10, web("v1", 2))]) };
        let gate = gate(target.clone(), &[location], now);
        format!("{:?}: {}", gate.verdict, gate.locations[0].message)
    };
    let failed = "Failed: the version that was waited for has been replaced by v1";
    assert_eq!([back(&current, web("v2", 0), 10), back(&named, web("v2", 0), 30)], [failed; 2]);
    assert!(back(&named, web("v2", 0), 29).starts_with("Pending"));
    assert_eq!(
        back(&named, failing("v2", Reason::CONTAINER_EXITED), 10),
        format!("{failed}, after it failed: it broke")
    );
}

#[test]
fn current_cannot_tell_if_its_first_answer_comes_after_another_edit() {
    let location = [TestLocation { answer: read(&web("v1", 2), 99), ..with(web("v1", 2)) }];
    let after_waiting = |waited| says(json!({"current": true, "waited": waited}), &location, 99);
    assert_eq!([after_waiting("11s"), after_waiting("13s")], ["Passed: Ready", "Unknown: NoAnswer"]);
}

#[test]
fn a_location_does_not_drop_out_while_its_workload_is_deleted_and_made_again() {
    let pin = Some(gate(json!({"version": "v2"}), &[with(web("v1", 2))], 0).locations[0].pin.clone());
    assert_eq!(
        says(json!({"version": "v2"}), &[with(web("v2", 2)), TestLocation { pin, ..TestLocation::default() }], 1),
        "Pending: Ready Missing"
    );
}

#[test]
fn patience_does_not_run_out_while_a_replica_that_crashed_is_up_again() {
    let crashed = |ready: bool| {
        let mut observation = failing("v2", Reason::CONTAINER_EXITED);
        observation.wanted.ready = ready.into();
        observation.wanted.looping = ready.into();
        observation.wanted.replicas = vec![Replica { ready, restarts: 1, ..Replica::default() }].into();
        says(json!({"version": "v2"}), &[with(observation)], 25)
    };
    assert_eq!([crashed(true), crashed(false)], ["Pending: ContainerExited", "Failed: ContainerExited"]);
}

#[test]
fn a_location_that_drops_out_in_mid_rollout_is_not_tolerated_until_it_is_silent() {
    let query = json!({"version": "v2", "maxUnknown": "1"});
    let up = with(web("v2", 2));
    let gone =
        |ready| TestLocation { answer: CollectorAnswer::Unanswered("not connected".into()), ..with(web("v2", ready)) };
    assert_eq!(says(query.clone(), &[up.clone(), gone(0)], 9), "Unknown: Ready NoAnswer");
    assert_eq!(says(query.clone(), &[up.clone(), gone(2)], 9), "Passed: Ready NoAnswer");
    assert_eq!(says(query, &[up, TestLocation { unseen: true, ..gone(0) }], 9), "Passed: Ready NotSeen");
}

#[test]
fn terms_that_would_let_anything_pass_are_refused() {
    for (query, expected) in [
        (json!({}), "needs a target"),
        (json!({"current": false}), "needs a target"),
        (json!({"image": "shop/web"}), "needs a tag or a digest"),
        (json!({"image": "shop/web:"}), "is not an image"),
        (json!({"image": "shop/web:1,shop/db:latest"}), "`latest` is no target"),
        (json!({"version": "latest"}), "--annotation or --current"),
        (json!({"version": " "}), "the version is empty"),
        (json!({"annotation": "commit="}), "KEY=VALUE"),
        (json!({"current": true, "selector": ""}), "the selector is empty"),
        (json!({"current": true, "hold": "60"}), "hold: write a duration with its unit"),
        (json!({"current": true, "maxFailed": "101%"}), "a count or a percentage"),
        (json!({"current": true, "until": "up"}), "ready or done"),
    ] {
        let error = terms(query.clone()).unwrap_err().to_string();
        assert!(error.contains(expected), "{query}: {error}");
    }
}

fn answering(observation: Observation, alter: impl FnOnce(&mut ConfirmedWorkload)) -> TestLocation {
    let Observation { uid, generation, template, .. } = observation.clone();
    let mut workload = ConfirmedWorkload { uid, generation, template, ..ConfirmedWorkload::default() };
    alter(&mut workload);
    TestLocation {
        answer: CollectorAnswer::Answered { workload: Some(workload), reread_at: None },
        ..with(observation)
    }
}

#[test]
fn new_replicas_prove_themselves_and_old_ones_pass_at_once() {
    let default = json!({"version": "v2", "hold": null, "waited": "0s"});
    let up = |seconds: u64| answering(web("v2", 2), |it| it.up_ms = Some(seconds * 1_000));
    assert_eq!([14, 15].map(|it| says(default.clone(), &[up(it)], 0)), ["Pending: Holding", "Passed: Ready"]);
    // Its node's clock is ahead.
    assert_eq!([14, 15].map(|now| says(default.clone(), &[up(0)], now)), ["Pending: Holding", "Passed: Ready"]);
    // Its collector does not say, and has just restarted.
    let unsaid = [TestLocation { watched_since: 14, ..with(web("v2", 2)) }];
    assert_eq!([14, 15].map(|now| says(default.clone(), &unsaid, now)), ["Pending: Holding", "Passed: Ready"]);
}

#[test]
fn a_first_release_must_reach_every_selected_location() {
    let first = |tag| {
        let mut observation = web(tag, 2);
        observation.wanted.revision = 1;
        observation
    };
    let beside_an_empty_one = |location| says(json!({"version": "v2"}), &[location, TestLocation::default()], 9);
    assert_eq!(beside_an_empty_one(with(first("v2"))), "Pending: Ready Missing");
    assert_eq!(beside_an_empty_one(with(first("v1"))), "Pending: AwaitingTarget Absent");
    assert_eq!(beside_an_empty_one(after(&[(0, first("v1")), (1, first("v2"))])), "Passed: Ready Absent");
    assert_eq!(beside_an_empty_one(with(web("v2", 2))), "Passed: Ready Absent");
}

#[test]
fn an_image_may_be_an_init_containers_or_latest_with_a_digest() {
    let mut observation = web("v2", 2);
    let image = format!("migrate:latest@sha256:{}", "a".repeat(64));
    let init = Container { image: image.as_str().into(), init: true, ..Container::default() };
    observation.wanted.containers = [observation.wanted.containers[0].clone(), init].into();
    assert_eq!(says(json!({"image": image}), &[with(observation)], 9), "Passed: Ready");
}

#[test]
fn a_cron_job_waits_for_a_run_or_says_that_none_is_due() {
    let cron_job = |run: Option<RunStatus>, minutes: Option<u64>| {
        let own = web("v2", 0);
        let runs = Vec::from_iter(run.map(|status| Run { status, template: Some(own.template), ..Run::default() }));
        let own = Observation {
            batch: Some(Batch { schedule: Some(Schedule::default()), runs, ..Batch::default() }.into()),
            ..own
        };
        [answering(own, |it| it.next_run = Some(NextRun { in_ms: minutes.map(|it| it * 60_000) }))]
    };
    let query = json!({"version": "v2", "hold": null, "timeout": "10m", "waited": "1m", "maxUnknown": "9"});
    for (run, minutes, expected) in [
        (None, Some(9), "Pending: AwaitingRun"),
        (None, Some(10), "Unknown: NoRunDue"),
        (None, None, "Unknown: NoRunDue"),
        (Some(RunStatus::Active), None, "Pending: AwaitingRun"),
        (Some(RunStatus::Successful), None, "Passed: Ready"),
    ] {
        assert_eq!(says(query.clone(), &cron_job(run, minutes), 0), expected);
    }
    assert_eq!(says(query.clone(), &cron_job(Some(RunStatus::Failed), None), 20), "Failed: RunFailed");
    assert!(gate(query, &cron_job(None, Some(300)), 0).reason.contains("due in 5h. Start one"));
    assert_eq!(says(json!({"version": "v2"}), &cron_job(None, None), 0), "Pending: AwaitingRun");
    let accepting = |run| says(json!({"version": "v2", "allowIdle": true}), &cron_job(run, None), 0);
    assert_eq!([None, Some(RunStatus::Pending)].map(accepting), ["Passed: AwaitingRun", "Pending: AwaitingRun"]);
}

#[test]
fn a_suspended_cron_job_has_no_run_due() {
    let suspended = |run: Option<RunStatus>| {
        let own = web("v2", 0);
        let runs = Vec::from_iter(run.map(|status| Run { status, template: Some(own.template), ..Run::default() }));
        let batch = Some(Batch { schedule: Some(Schedule::default()), runs, ..Batch::default() }.into());
        [answering(Observation { batch, suspended: true, ..own }, |_| {})]
    };
    for (allow_idle, until, run, expected) in [
        (false, "ready", None, "Unknown: NoRunDue"),
        (true, "ready", None, "Passed: Suspended"),
        (true, "done", None, "Unknown: NoRunDue"),
        (true, "done", Some(RunStatus::Active), "Pending: AwaitingRun"),
        (true, "done", Some(RunStatus::Successful), "Passed: Suspended"),
    ] {
        let query = json!({"version": "v2", "timeout": "10m", "allowIdle": allow_idle, "until": until});
        assert_eq!(says(query, &suspended(run), 0), expected);
    }
}
