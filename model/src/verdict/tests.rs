use super::*;
use crate::observation::{Autoscaler, Controller, Hold, Version};

fn version(label: &str, active: u32, ready: u32) -> Version {
    Version { label: label.into(), active, ready, available: ready, ..Version::default() }
}

/// Three replicas are wanted, and the controller agrees with the pods.
fn seen(wanted: Version, previous: &[Version]) -> Observation {
    let ready = wanted.ready + previous.iter().map(|version| version.ready).sum::<u32>();
    Observation {
        uid: "uid".into(),
        template: Digest::of(wanted.label.as_bytes()),
        desired: Some(3),
        controller: Controller { observed: true, updated: wanted.active, ready, ..Controller::default() },
        wanted,
        previous: previous.into(),
        ..Observation::default()
    }
}

fn up() -> Observation {
    seen(version("v1", 3, 3), &[])
}

fn with(mut observation: Observation, change: impl FnOnce(&mut Observation)) -> Observation {
    change(&mut observation);
    observation
}

fn troubled(version: Version, reason: Reason, definite: bool) -> Version {
    let problem = Problem::new(reason.clone(), format!("<{}>", reason.0), definite);
    Version { problem: Some(problem.into()), ..version }
}

fn crashing(label: &str, active: u32, ready: u32) -> Version {
    troubled(version(label, active, ready), Reason::CONTAINER_EXITED, true)
}

/// Judges each observation in turn, and expects `state ready/deploying reason: message` of the last.
#[track_caller]
fn check(observations: &[Observation], expected: &str) {
    let mut last: Option<(Verdict, Memo)> = None;
    for (second, observation) in (0..).zip(observations) {
        let judged = judge(observation, last.as_ref().map(|(_, memo)| memo), Timestamp::from_millis(second * 1_000));
        let stored: Memo = serde_json::from_str(&serde_json::to_string(&judged.1).unwrap()).unwrap();
        assert_eq!(judge(observation, Some(&stored), Timestamp::from_millis(99_000)), judged, "after a restart");
        last = Some(judged);
    }
    let (verdict, _) = last.unwrap();
    let letter = |flag| if flag { 'T' } else { 'F' };
    let ready = letter(verdict.ready());
    let deploying = letter(verdict.deploying());
    let actual = format!("{} {ready}/{deploying} {}: {}", verdict.state.as_str(), verdict.reason.0, verdict.message);
    assert_eq!(actual, expected);
}

#[test]
fn a_new_version_is_deploying_however_well_the_old_one_serves() {
    check(
        &[up(), seen(version("v2", 1, 0), &[version("v1", 3, 3)])],
        "deploying F/T RollingOut: previous version v1 still serving",
    );
}

#[test]
fn an_edit_that_the_controller_has_not_seen_is_not_ready() {
    let edited = with(seen(version("v2", 3, 3), &[]), |it| it.controller.observed = false);
    check(&[up(), edited], "deploying F/T AwaitingController: waiting for the controller to pick up the change");
}

#[test]
fn ready_waits_until_the_controller_and_the_pods_agree() {
    check(&[with(up(), |it| it.controller.updated = 2)], "deploying F/T RollingOut: ");
    check(&[with(up(), |it| it.wanted = version("v1", 3, 2))], "deploying F/T RollingOut: 2 of 3 ready");
}

#[test]
fn ready_waits_for_min_ready_seconds() {
    let soaking = Version { available: 2, ..troubled(version("v1", 3, 3), Reason::MIN_READY_SECONDS, false) };
    check(&[seen(soaking, &[])], "deploying F/T MinReadySeconds: <MinReadySeconds>");
}

#[test]
fn a_crash_fails_the_rollout_and_a_rollback_ends_the_failure() {
    let crash = seen(crashing("v2", 1, 0), &[version("v1", 3, 3)]);
    check(&[up(), crash.clone()], "failed F/F ContainerExited: <ContainerExited>; previous version v1 still serving");
    check(&[up(), crash, seen(version("v1", 3, 3), &[crashing("v2", 1, 0)])], "ready T/F Ready: ");
}

#[test]
fn a_passing_problem_is_named_without_failing() {
    let pending = troubled(version("v1", 3, 0), Reason::UNSCHEDULABLE, false);
    check(&[seen(pending, &[])], "deploying F/T Unschedulable: <Unschedulable>; nothing is serving");
}

#[test]
fn scaling_up_is_not_a_rollout() {
    let scaled = with(up(), |it| (it.desired, it.controller.observed) = (Some(5), false));
    check(&[up(), scaled], "ready T/F Ready: 3 of 5 ready");
}

#[test]
fn trouble_after_coming_up_is_degraded_and_then_down() {
    check(&[up(), seen(crashing("v1", 3, 2), &[])], "degraded T/F ContainerExited: <ContainerExited>; 2 of 3 ready");
    check(&[up(), seen(crashing("v1", 3, 0), &[])], "down F/F ContainerExited: <ContainerExited>; 0 of 3 ready");
    check(&[up(), seen(version("v1", 0, 0), &[])], "down F/F NoReadyReplicas: 0 of 3 ready");
}

#[test]
fn a_replica_between_two_crashes_does_not_lift_down() {
    check(
        &[up(), seen(Version { looping: 1, ..crashing("v1", 3, 1) }, &[])],
        "down F/F ContainerExited: <ContainerExited>; 1 of 3 ready; restarted, but not yet staying up",
    );
}

#[test]
fn a_rollout_that_finished_unwatched_counts_as_having_come_up() {
    check(
        &[with(seen(version("v1", 3, 2), &[]), |it| it.controller.rolled_out = true)],
        "ready T/F Ready: 2 of 3 ready",
    );
}

#[test]
fn a_start_from_zero_is_deploying_whatever_the_controller_remembers() {
    let starting = with(seen(version("v1", 3, 1), &[]), |it| it.controller.rolled_out = true);
    check(&[up(), with(up(), |it| it.desired = Some(0)), starting], "deploying F/T RollingOut: 1 of 3 ready");
}

#[test]
fn a_recreated_workload_remembers_nothing() {
    let recreated = with(seen(version("v1", 3, 1), &[]), |it| it.uid = "other".into());
    check(&[up(), recreated], "deploying F/T RollingOut: 1 of 3 ready");
}

#[test]
fn a_rollback_seen_only_after_a_gap_is_still_a_rollout() {
    check(
        &[up(), seen(version("v1", 1, 1), &[version("v2", 3, 3)])],
        "deploying F/T RollingOut: previous version v2 still serving",
    );
}

#[test]
fn a_pause_matters_only_while_an_edit_waits() {
    check(&[with(up(), |it| it.paused = true)], "ready T/F Ready: rollouts are paused");
    let hold = Hold { reason: Reason::PAUSED, message: "rollout paused".into() };
    let waiting = with(seen(version("v2", 0, 0), &[version("v1", 3, 3)]), |it| it.hold = Some(hold.into()));
    check(&[up(), waiting], "paused F/F Paused: rollout paused; previous version v1 still serving");
}

#[test]
fn a_pause_hides_no_outage_of_the_version_that_it_holds_in_place() {
    let hold = Hold { reason: Reason::PAUSED, message: "rollout paused".into() };
    let held =
        |ready| with(seen(version("v2", 0, 0), &[crashing("v1", 3, ready)]), |it| it.hold = Some(hold.clone().into()));
    let cause = "rollout paused; previous version: <ContainerExited>";
    check(&[up(), held(1)], &format!("paused F/F Paused: {cause}; previous version v1 still serving"));
    check(&[up(), held(0)], &format!("down F/F ContainerExited: {cause}; nothing is serving"));
}

#[test]
fn zero_replicas_is_idle_or_suspended() {
    let zero = || with(seen(version("v1", 0, 0), &[]), |it| it.desired = Some(0));
    let on_demand = Autoscaler { wakes_from_zero: true, ..Autoscaler::default() };
    check(
        &[with(zero(), |it| it.wanted.terminating = 1)],
        "idle F/F ScaledToZero: scaled to zero; 1 replica still terminating",
    );
    check(&[with(zero(), |it| it.per_node = true)], "idle F/F NoMatchingNodes: no node matches");
    check(
        &[with(zero(), |it| it.autoscaler = Some(on_demand.into()))],
        "idle T/F OnDemand: scaled to zero; its autoscaler wakes it on demand",
    );
    check(
        &[with(zero(), |it| it.suspended = true)],
        "suspended F/F Suspended: This workload location is deactivated because suspend is set to true",
    );
    check(&[with(up(), |it| it.suspended = true)], "ready T/F Ready: ");
}

#[test]
fn the_cause_of_a_failed_pull_outlives_the_bare_back_off() {
    let pulling = |label, reason, definite| seen(troubled(version(label, 1, 0), reason, definite), &[]);
    let missing = pulling("v1", Reason::IMAGE_NOT_FOUND, true);
    check(
        &[missing.clone(), pulling("v1", Reason::IMAGE_PULL_BACK_OFF, false)],
        "failed F/F ImageNotFound: <ImageNotFound>; nothing is serving",
    );
    check(
        &[missing, pulling("v2", Reason::IMAGE_PULL_BACK_OFF, false)],
        "deploying F/T ImagePullBackOff: <ImagePullBackOff>; nothing is serving",
    );
}

#[test]
fn a_condition_keeps_its_time_until_it_changes() {
    let (_, first) = judge(&seen(version("v1", 3, 2), &[]), None, Timestamp::from_millis(1));
    let (_, second) = judge(&up(), Some(&first), Timestamp::from_millis(2));
    let times: Vec<_> =
        second.conditions(&up()).into_iter().map(|it| (it.subject, it.last_transition_time.millis())).collect();
    assert_eq!(times[1..4], [("Observed".into(), 1), ("Created".into(), 1), ("ReplicasReady".into(), 2)]);
}

#[test]
fn a_version_that_has_lost_its_service_says_so() {
    let routed = with(up(), |it| it.exposure = Some(Exposure { routed: Some(true), ..Exposure::default() }.into()));
    check(&[up(), up()], "ready T/F Ready: ");
    check(&[routed, up(), up()], "ready T/F Ready: no Service leads to it any more");
}
