//! The evaluator's rules, on a made-up clock, with no store and no network.
//!
//! The thresholds are the default ones: data turns silent after 60 s, and the grace period is 120 s. An unseen location
//! fires after 300 s, and a workload after 120 s.

use std::ops::Range;
use std::time::Duration;

use adsum_model::api::{Alert, AlertKind};
use adsum_model::link::Hello;
use adsum_model::verdict::Verdict;
use adsum_model::{
    Judgement, Kind, LocationName, Observation, Reason, RolloutTimeline, Scope, State, Thresholds, Timestamp,
    WorkloadKey,
};

use self::Step::*;
use super::AlertRules;
use super::evaluator::{Evaluator, MAX_RESOLVED};
use crate::state::alerts::{AlertChange, Delivery, ReceiverId, StoredAlert, StoredSilence};
use crate::state::{Change, DatedProof, FreshnessPolicy, Location, RecordEntry, View};

/// Several locations or receivers are written with spaces between them.
#[derive(Clone, Copy)]
enum Step {
    /// The collectors of these locations connect, and from then on send a heartbeat every second.
    Connect(&'static str),
    Disconnect(&'static str),
    Retire(&'static str),
    /// Gives these locations a label, written as `key=value`.
    Label(&'static str, &'static str),
    /// These locations report the workload `web` in this state.
    Web(&'static str, State),
    /// Silences these locations until this second.
    Silence(&'static str, u64),
    /// The aggregator starts again, with these receivers.
    Restart(&'static str),
    /// Runs the clock up to this second, with an evaluation in each.
    Until(u64),
}

fn at(second: u64) -> Timestamp {
    Timestamp::from_millis(1_767_225_600_000) + Duration::from_secs(second)
}

fn names(words: &str) -> impl Iterator<Item = LocationName> {
    words.split(' ').map(|name| name.parse().unwrap())
}

fn started(second: u64, receivers: &str) -> (FreshnessPolicy, Evaluator) {
    let policy =
        FreshnessPolicy { thresholds: Thresholds::default(), started: at(second), store_fails: Default::default() };
    let rules = AlertRules::raising([AlertKind::Failed]);
    let receivers = receivers.split(' ').map(|name| ReceiverId(name.into())).collect();
    (policy.clone(), Evaluator::new(rules, receivers, policy))
}

struct Simulation {
    view: View,
    policy: FreshnessPolicy,
    evaluator: Evaluator,
    second: u64,
    notifications: Vec<String>,
}

impl Simulation {
    fn run(steps: &[Step]) -> Self {
        let (policy, evaluator) = started(0, "hook");
        let mut simulation = Self { view: View::default(), policy, evaluator, second: 0, notifications: Vec::new() };
        steps.iter().for_each(|step| simulation.take(*step));
        simulation
    }

    fn take(&mut self, step: Step) {
        let now = at(self.second);
        match step {
            Connect(locations) => self.edit(names(locations), |location| {
                let hello = serde_json::json!({"protocol": 1, "location": location.name, "instance": "one"});
                location.grant(1, &serde_json::from_value::<Hello>(hello).unwrap(), now);
            }),
            Disconnect(locations) => {
                self.edit(names(locations), |it| *it = it.without(1, "it was closed".into(), None))
            }
            Retire(locations) => names(locations).for_each(|name| self.view.restore(Change::LocationRetired(name))),
            Label(locations, label) => {
                let (key, value) = label.split_once('=').unwrap();
                self.edit(names(locations), |location| location.labels.set(key, value).unwrap());
            }
            Web(locations, state) => names(locations).for_each(|name| self.report(&name, state)),
            Silence(locations, until) => self.view.alerts.apply(AlertChange::Silence(StoredSilence {
                id: locations.into(),
                workload: None,
                locations: names(locations).collect(),
                selector: None,
                env: None,
                created: now,
                until: at(until),
                by: "admin".into(),
                comment: "".into(),
            })),
            Restart(receivers) => (self.policy, self.evaluator) = started(self.second, receivers),
            Until(second) => (self.second..second).for_each(|_| self.tick()),
        }
        self.send_heartbeats();
    }

    fn edit(&mut self, names: impl IntoIterator<Item = LocationName>, change: impl Fn(&mut Location)) {
        for name in names {
            let mut location = self.view.location_or_new(&name, at(self.second));
            change(&mut location);
            self.view.restore(Change::Location(location.into()));
        }
    }

    fn send_heartbeats(&mut self) {
        let now = at(self.second);
        let policy = self.policy.clone();
        let connected = Vec::from_iter(self.view.locations().filter(|it| it.is_held()).map(|it| it.name.clone()));
        self.edit(connected, |location| {
            let scope = Scope { kind: Kind::DEPLOYMENT, namespace: None };
            let proof = DatedProof { scope, confirmed: Some(now), obstacle: None };
            location.apply_heartbeat(vec![proof], Vec::new(), &policy, now);
        });
    }

    fn report(&mut self, location: &LocationName, state: State) {
        let now = at(self.second);
        let verdict = Verdict { state, reason: Reason::OUT_OF_MEMORY, message: "".into() };
        let judged = Judgement { verdict, ..Judgement::new(Observation::default(), None, now) };
        let entry = RecordEntry {
            key: WorkloadKey::new("shop", "web", Kind::DEPLOYMENT),
            incarnation: 0,
            digest: Default::default(),
            modified: now,
            number: 0,
            timeline: RolloutTimeline::first_seen(&judged, now),
            judged: Some(judged),
            unreadable: None,
        };
        self.view.restore_record(location, entry.into());
    }

    fn tick(&mut self) {
        self.second += 1;
        self.send_heartbeats();
        let mut notifications = Vec::new();
        for change in self.evaluator.evaluate(&self.view, at(self.second)).0 {
            if let AlertChange::Delivery(Delivery { receiver, alert, .. }) = &change {
                let Alert { status, kind, locations, flapping, .. } = alert;
                let locations = Vec::from_iter(locations.iter().map(LocationName::as_str)).join(" ");
                let flapping = if *flapping { " (flapping)" } else { "" };
                let alert = format!("{} {} {locations}{flapping}", status.as_str(), kind.as_str());
                notifications.push(format!("{} {}: {alert}", self.second, receiver.0));
            }
            self.view.alerts.apply(change);
        }
        // Alerts come in the order of their ids, which are random.
        notifications.sort();
        self.notifications.extend(notifications);
    }
}

/// Compares every notification that is queued, as `SECOND RECEIVER: STATUS KIND LOCATIONS`.
#[track_caller]
fn check(steps: &[Step], expected: &[&str]) {
    assert_eq!(Simulation::run(steps).notifications, expected);
}

#[test]
fn a_problem_fires_once_it_has_lasted_for_its_delay() {
    check(&[Connect("a"), Until(200), Disconnect("a"), Until(999)], &["500 hook: firing silent a"]);
    check(&[Connect("a"), Until(200), Disconnect("a"), Until(499), Connect("a"), Until(999)], &[]);
    check(&[Connect("a"), Until(200), Web("a", State::Failed), Until(999)], &["321 hook: firing failed a"]);
    check(&[Connect("a"), Until(200), Web("a", State::Failed), Until(320), Web("a", State::Ready), Until(999)], &[]);
}

#[test]
fn a_start_gives_a_grace_period_and_does_not_begin_a_delay_again() {
    check(&[Connect("a"), Disconnect("a"), Until(290), Restart("hook"), Until(999)], &["410 hook: firing silent a"]);
    check(
        &[Connect("a"), Until(200), Web("a", State::Failed), Until(300), Restart("hook"), Until(999)],
        &["420 hook: firing failed a"],
    );
}

#[test]
fn a_recovery_must_hold_before_the_alert_resolves() {
    let fired = [Connect("a"), Web("a", State::Failed), Until(200)];
    let brief_recovery = [Web("a", State::Ready), Until(259), Web("a", State::Failed), Until(300)];
    let new_attempt = [Web("a", State::Deploying), Until(400)];
    check(
        &[&fired[..], &brief_recovery, &new_attempt, &[Web("a", State::Ready), Until(999)]].concat(),
        &["120 hook: firing failed a", "461 hook: resolved failed a"],
    );
}

#[test]
fn a_recovery_that_is_not_proven_resolves_nothing() {
    check(
        &[Connect("a"), Web("a", State::Failed), Until(200), Web("a", State::Ready), Disconnect("a"), Until(499)],
        &["120 hook: firing failed a"],
    );
}

#[test]
fn a_recovery_must_hold_four_times_longer_after_a_relapse() {
    let outage = |from| [Until(from), Disconnect("a"), Until(from + 400), Connect("a")];
    check(
        &[&[Connect("a")][..], &outage(0), &outage(500), &outage(3_000), &[Until(3_999)]].concat(),
        &[
            "300 hook: firing silent a",
            "461 hook: resolved silent a",
            "800 hook: firing silent a (flapping)",
            "1141 hook: resolved silent a (flapping)",
            // More than 30 minutes later, it is no relapse.
            "3300 hook: firing silent a",
            "3461 hook: resolved silent a",
        ],
    );
}

#[test]
fn many_silent_locations_are_one_alert_and_a_few_are_one_each() {
    let fleet = Connect("a b c d e");
    check(&[fleet, Disconnect("a b"), Until(100), Disconnect("c"), Until(999)], &["300 hook: firing fleet a b c"]);
    check(&[fleet, Disconnect("a b"), Until(999)], &["300 hook: firing silent a", "300 hook: firing silent b"]);
}

#[test]
fn a_location_that_stays_silent_after_the_fleet_is_back_fires_by_itself() {
    check(
        &[Connect("a b c"), Disconnect("a b c"), Until(400), Connect("a b"), Until(999)],
        &["300 hook: firing fleet a b c", "461 hook: resolved fleet a b c", "462 hook: firing silent c"],
    );
}

#[test]
fn an_alert_never_spans_two_environments() {
    let fleet = [Connect("a b c d"), Label("a b", "env=prod"), Label("c d", "env=test")];
    check(
        &[&fleet[..], &[Disconnect("a b c d"), Until(999)]].concat(),
        &["300 hook: firing fleet a b", "300 hook: firing fleet c d"],
    );
    check(
        &[&fleet[..], &[Web("a b c", State::Failed), Until(999)]].concat(),
        &["120 hook: firing failed a b", "120 hook: firing failed c"],
    );
}

#[test]
fn a_location_joins_an_open_alert_without_a_notification_if_it_has_the_alerts_labels() {
    let fired = [Connect("a b c"), Label("a b", "tier=edge"), Web("a", State::Failed), Until(200)];
    check(
        &[&fired[..], &[Web("b c", State::Failed), Until(400), Web("a b", State::Ready), Until(999)]].concat(),
        &["120 hook: firing failed a", "321 hook: firing failed c", "461 hook: resolved failed a b"],
    );
}

#[test]
fn a_silence_only_puts_off_firing() {
    check(
        &[Connect("a b"), Silence("a", 600), Disconnect("a b"), Until(999)],
        &["300 hook: firing silent b", "600 hook: firing silent a"],
    );
    check(&[Connect("a"), Silence("a", 600), Disconnect("a"), Until(599), Connect("a"), Until(999)], &[]);
    check(
        &[Connect("a"), Disconnect("a"), Until(400), Silence("a", 900), Connect("a"), Until(999)],
        &["300 hook: firing silent a", "461 hook: resolved silent a"],
    );
}

#[test]
fn retiring_a_location_resolves_its_alert_at_once() {
    check(
        &[Connect("a"), Disconnect("a"), Until(400), Retire("a"), Until(999)],
        &["300 hook: firing silent a", "401 hook: resolved silent a"],
    );
}

#[test]
fn the_outages_of_a_flapping_link_add_up() {
    let outage = |Range { start, end }| [Until(start), Disconnect("a"), Until(end), Connect("a")];
    let flapping = [&[Connect("a")][..], &outage(200..400), &outage(410..610)].concat();
    check(&flapping, &["510 hook: firing silent a"]);
    let far_apart = [&[Connect("a")][..], &outage(200..400), &outage(900..1_100)].concat();
    check(&far_apart, &[]);
}

#[test]
fn each_receiver_is_notified_once_of_each_status() {
    let restarts = [Until(400), Restart("hook"), Until(500), Restart("hook new"), Until(600)];
    check(
        &[&[Connect("a"), Disconnect("a")][..], &restarts, &[Connect("a"), Until(999)]].concat(),
        &[
            "300 hook: firing silent a",
            "501 new: firing silent a",
            "661 hook: resolved silent a",
            "661 new: resolved silent a",
        ],
    );
}

#[test]
fn resolved_alerts_are_deleted_after_a_week_or_when_there_are_too_many() {
    let Simulation { mut view, mut evaluator, .. } =
        Simulation::run(&[Connect("a"), Disconnect("a"), Until(399), Retire("a"), Until(400)]);
    let oldest = view.alerts.resolved.values().next().unwrap().clone();
    let mut deleted = |view: &View, second| {
        let changes = evaluator.evaluate(view, at(second)).0.into_iter();
        Vec::from_iter(changes.filter_map(|it| if let AlertChange::AlertDeleted(id) = it { Some(id) } else { None }))
    };
    let week = 7 * 24 * 3_600;
    assert!(deleted(&view, 399 + week).is_empty());
    assert_eq!(deleted(&view, 400 + week), [oldest.id.as_str()]);

    for number in 0..MAX_RESOLVED {
        let newer = StoredAlert { id: number.to_string().into(), resolved: Some(at(401)), ..oldest.clone() };
        view.alerts.apply(AlertChange::Alert(newer));
    }
    assert_eq!(deleted(&view, 402), [oldest.id.as_str()]);
}

#[test]
fn a_stored_alert_keeps_its_json() {
    let time = "2026-01-02T03:04:05.006Z";
    let json = serde_json::json!({
        "id": "1", "kind": "fleet", "complaint": "unseen", "labels": {}, "relapses": 0,
        "fired": time, "grown": time, "revised": time, "resolved": time, "told": ["hook"], "summaries": {"hook": "2"},
        "members": {"a": {
            "since": time, "joined": time, "origin": ["shop"], "relapsed": true, "recovering": false,
            "ailment": {"kind": "blind", "cause": "forbidden", "within": ["shop"]}, "left": ["straggling", time],
        }},
    });
    let alert: StoredAlert = serde_json::from_value(json.clone()).unwrap();
    assert_eq!(serde_json::to_value(alert).unwrap(), json);
}
