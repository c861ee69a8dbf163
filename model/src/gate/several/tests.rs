use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::*;
use crate::api::{GateQuery, GateVerdict};
use crate::delivery::testing::{Member, Release, at, commits, deployment, hook, release};
use crate::link::{ConfirmedMember, ConfirmedWorkload};
use crate::names::WorkloadRef;
use crate::observation::Observation;
use crate::observation::RunStatus::{Active, Failed, Successful};
use crate::release::Tool;

/// A caller who asks again and again, and whose collectors confirm every record.
struct Wait {
    query: Value,
    began: u64,
    subject: Subject,
    pins: BTreeMap<LocationName, String>,
    expected: BTreeMap<WorkloadRef, bool>,
}

fn wait(query: Value, began: u64) -> Wait {
    Wait { query, began, subject: Subject::Release, pins: BTreeMap::new(), expected: BTreeMap::new() }
}

fn for_chart(began: u64) -> Wait {
    wait(json!({"chartVersion": "1.1.0"}), began)
}

fn confirming(release: &Release, second: u64) -> MembersAnswer {
    let members = release.members.iter().map(|(key, judged, _)| {
        let Observation { uid, generation, template, .. } = judged.observation.clone();
        let workload = ConfirmedWorkload { uid, generation, template, ..ConfirmedWorkload::default() };
        (key.clone(), ConfirmedMember { workload, annotations: Vec::new() })
    });
    MembersAnswer::Answered { members: members.collect(), reread_at: Some(at(second)), time: at(second) }
}

impl Wait {
    fn gate(&mut self, second: u64, releases: &[Release]) -> Gate {
        self.query["release"] = "shop/shop".into();
        self.query["waited"] = format!("{}s", second - self.began).into();
        let terms = GateTerms::new(&serde_json::from_value::<GateQuery>(self.query.clone()).unwrap(), false).unwrap();
        let answers = Vec::from_iter(releases.iter().map(|it| confirming(it, second)));
        let locations = releases.iter().zip(&answers).map(|(release, answer)| SeveralLocation {
            name: &release.location,
            unseen: None,
            answer,
            pin: self.pins.get(&release.location).map(String::as_str),
            lacking: &[],
            expected: &self.expected,
        });
        let present = Vec::from_iter(releases.iter().map(Release::evidence).filter(|it| !it.members.is_empty()));
        let evidence =
            SeveralEvidence { subject: self.subject, locations: &Vec::from_iter(locations), releases: &present };
        let gate = decide_several("release shop/shop", &terms, &evidence, at(second));
        self.pins.extend(gate.locations.iter().map(|it| (it.name.clone(), it.pin.clone())));
        gate
    }

    /// The outcome and the message of the last location.
    fn ask_fleet(&mut self, second: u64, releases: &[Release]) -> String {
        let location = self.gate(second, releases).locations.pop().unwrap();
        format!("{}: {}", location.outcome.as_str(), location.message)
    }

    fn ask(&mut self, second: u64, members: impl IntoIterator<Item = Member>) -> String {
        self.ask_fleet(second, &[release("a", members)])
    }
}

fn old(name: &str) -> Member {
    deployment(name, "1", "shop-1.0.0")
}

/// It got the release at this second, and no new pod.
fn relabelled(name: &str, second: u64) -> Member {
    old(name).then(second, "1", "shop-1.1.0")
}

fn redis() -> Member {
    deployment("redis", "7.2", "redis-18.0.0")
}

#[test]
fn no_part_of_a_release_passes_for_the_whole() {
    // Each of three workloads may have been applied at second 100, and one of them is new.
    for applied in 0..8_u8 {
        let has = |bit: u8| applied & (1 << bit) != 0;
        let existing =
            [(0, "web"), (1, "worker")].map(|(bit, it)| if has(bit) { relabelled(it, 100) } else { old(it) });
        let added = has(2).then(|| relabelled("mailer", 100));
        let members = Vec::from_iter(existing.into_iter().chain(added).chain([redis()]));
        let verdict = |second| for_chart(90).gate(second, &[release("a", members.clone())]).verdict;
        assert_eq!(verdict(102), GateVerdict::Pending, "{applied:03b}");
        assert_eq!(verdict(200) == GateVerdict::Passed, has(0) && has(1), "{applied:03b}");
    }
}

#[test]
fn a_subchart_with_the_same_version_is_not_the_release() {
    let members = [old("web"), deployment("redis", "7.2", "redis-1.1.0")];
    assert!(for_chart(0).ask(100, members).starts_with("pending"));
}

#[test]
fn a_release_that_is_not_named_after_its_chart_has_a_version_unless_another_chart_is_as_likely_to_be_its_own() {
    let sub = |name: &str, version: &str| deployment(name, "7.2", &format!("cache-{version}"));
    let first = |name: &str| deployment(name, "1", "shop-1.1.0");
    for (members, expected) in [
        (vec![old("web"), sub("cache", "1.1.0")], "pending"),
        (vec![old("web"), old("worker"), sub("cache", "1.1.0")], "pending"),
        (vec![relabelled("web", 100), sub("cache", "1.1.0")], "passed"),
        (vec![relabelled("web", 100), sub("cache", "1.4.0")], "passed"),
        (vec![first("web"), first("worker"), sub("cache", "1.4.0")], "passed"),
        (vec![first("web"), sub("primary", "20.1.0"), sub("replica", "20.1.0")], "passed"),
    ] {
        let of_store = |member: Member| member.release(|it| it.of.name = "store".into());
        let answer = for_chart(0).ask(200, members.into_iter().map(of_store));
        assert!(answer.starts_with(expected), "{answer}");
    }
}

#[test]
fn what_the_release_left_unchanged_need_only_be_healthy() {
    let ask = |other: Member| for_chart(100).ask(200, [relabelled("web", 100), other]);
    assert_eq!(ask(redis()), "passed: 2 workloads passed");
    assert_eq!(ask(redis().scaled_to_zero()), "passed: 2 workloads passed");
    assert_eq!(ask(old("volume-keeper").release(|it| it.kept = true)), "passed: 2 workloads passed");
    assert_eq!(ask(redis().crashing()), "failed: shop/redis: it broke; 1 of 2 ready");
    let untried = old("worker").then(100, "2", "shop-1.1.0").scaled_to_zero();
    assert_eq!(ask(untried), "pending: shop/worker: scaled to zero, and idle locations are not allowed");
    let report = deployment("report", "2", "shop-1.1.0").scheduled();
    let gate = for_chart(100).gate(200, &[release("a", [report])]);
    assert_eq!((gate.passed, gate.locations[0].members[0].outcome.as_str()), (true, "installed"));
}

#[test]
fn a_version_is_awaited_of_those_that_had_the_same_one_before() {
    let web = || old("web").then(100, "2", "");
    let ask = |other: Member| {
        let system = &mut Wait { subject: Subject::System, ..wait(json!({"version": "2"}), 100) };
        system.ask(200, [web(), other])
    };
    assert_eq!(ask(deployment("worker", "1", "")), "pending: shop/worker: waiting for version 2; it has 1");
    assert_eq!(ask(deployment("redis", "7.2", "")), "passed: 2 workloads passed");
    assert!(wait(json!({"version": "2"}), 100).ask(200, [redis()]).starts_with("pending"));
}

#[test]
fn a_hook_that_fails_during_the_wait_fails_it_at_once() {
    let members = [old("web"), hook("migrate", 100, Failed)];
    let failure = "failed: shop/job:migrate: hook failed: job migrate exited with code 1";
    assert_eq!(for_chart(90).ask(104, members.clone()), failure);
    assert_eq!(wait(json!({"current": true}), 90).ask(104, members), failure);
    assert_eq!(for_chart(90).ask(104, [relabelled("web", 100), hook("migrate", 100, Failed)]), failure);
}

#[test]
fn an_earlier_attempts_hook_fails_nothing() {
    let failed = || hook("migrate-1", 100, Failed);
    let labelled = |chart: &str| failed().release(|it| it.chart = Some(chart.into()));
    for (members, began, second, expected) in [
        // The next attempt may be about to begin.
        (vec![old("web"), failed()], 105, 107, "pending: shop/job:migrate-1: failing, with 5s to heal"),
        (vec![old("web"), failed()], 105, 110, "failed"),
        (vec![old("web"), failed()], 116, 127, "pending: shop/job:migrate-1: failing, with 12s to heal"),
        (vec![old("web"), failed()], 500, 900, "pending: shop/job:migrate-1: waiting for another attempt"),
        (vec![old("web"), labelled("shop-1.1.0")], 500, 519, "pending"),
        (vec![old("web"), labelled("shop-1.1.0")], 500, 520, "failed"),
        (vec![old("web"), labelled("shop-1.0.5")], 90, 900, "pending: shop/web: waiting for chart version"),
        (vec![old("web"), failed(), hook("migrate-2", 110, Active)], 110, 900, "pending: shop/job:migrate-2: waiting"),
        (vec![relabelled("web", 120), labelled("shop-1.1.0")], 110, 900, "passed"),
    ] {
        let answer = for_chart(began).ask(second, members);
        assert!(answer.starts_with(expected), "{answer}\n{expected}");
    }
    let at_the_timeout = wait(json!({"chartVersion": "1.1.0", "patience": "0s"}), 500).ask(900, [old("web"), failed()]);
    assert!(at_the_timeout.starts_with("pending"), "{at_the_timeout}");
}

#[test]
fn a_hook_whose_failure_was_rolled_back_at_once_still_fails_the_wait_for_its_version() {
    let members = |hook: Member| [relabelled("web", 90).then(105, "1", "shop-1.0.0"), hook];
    let failed = || hook("smoke", 100, Failed);
    let labelled = || failed().release(|it| it.chart = Some("shop-1.1.0".into()));
    let cause = "hook failed: job smoke exited with code 1";
    for hook in [failed(), labelled()] {
        assert_eq!(for_chart(80).ask(106, members(hook.clone())), format!("failed: shop/job:smoke: {cause}"));
        assert_eq!(for_chart(106).ask(111, members(hook.clone())), format!("failed: shop/job:smoke: {cause}"));
        assert_eq!(
            for_chart(404).ask(900, members(hook.clone())),
            format!(
                "pending: shop/job:smoke: waiting for another attempt; in the last, {cause}, 5m before the wait began"
            )
        );
        for query in [json!({"chartVersion": "1.0.0"}), json!({"current": true})] {
            assert_eq!(wait(query, 106).ask(200, members(hook.clone())), "passed: 1 workload passed");
        }
    }
    // In these, the change was another attempt's.
    for members in [members(failed().coming_first()), [old("web").then(130, "2", "shop-1.0.1"), failed()]] {
        assert!(for_chart(131).ask(200, members).starts_with("pending: shop/web: waiting for chart version"));
    }
}

#[test]
fn current_means_what_follows_a_hook_that_still_runs() {
    let current = &mut wait(json!({"current": true}), 101);
    assert_eq!(
        current.ask(101, [old("web"), hook("migrate", 100, Active)]),
        "pending: shop/job:migrate: waiting for job migrate to complete"
    );
    let done = || hook("migrate", 100, Successful);
    assert_eq!(current.ask(105, [old("web"), done()]), "pending: shop/web: waiting for the rest of the release");
    let upgraded = || old("web").then(106, "2", "shop-1.1.0");
    assert!(current.ask(110, [upgraded(), done()]).contains("that it must hold"));
    assert!(
        current
            .ask(111, [upgraded().then(111, "1", "shop-1.0.0")])
            .starts_with("failed: shop/web: the version that was waited for has been replaced")
    );
}

#[test]
fn a_rollback_during_the_wait_fails_it_with_the_cause() {
    let chart = &mut for_chart(100);
    let broken = || old("worker").then(100, "2", "shop-1.1.0").crashing();
    assert!(chart.ask(105, [broken()]).contains("failing, with 20s to heal"));
    let answer = chart.ask(110, [broken().then(110, "1", "shop-1.0.0")]);
    assert!(answer.starts_with("failed") && answer.ends_with("after it failed: it broke"), "{answer}");
}

#[test]
fn a_member_that_a_location_lacks_holds_the_gate_unless_it_is_not_meant_to_be_there() {
    let whole = || release("a", [relabelled("web", 100), relabelled("mailer", 100)]);
    let part = || release("b", [relabelled("web", 100)]);
    assert_eq!(for_chart(100).ask_fleet(200, &[whole(), part()]), "missing: shop/mailer: it is not here, and a has it");
    let expected = BTreeMap::from([("shop/deployment:mailer".parse().unwrap(), false)]);
    assert!(Wait { expected, ..for_chart(100) }.gate(200, &[whole(), part()]).passed);

    let listed = json!({"inventory": [{"namespace": "shop", "name": "web", "kind": "Deployment"}]});
    let by_tool = part().by(Tool::Application, "argocd/shop", commits(["870efcb"; 3], listed));
    assert!(for_chart(100).gate(200, &[whole(), by_tool]).passed);
    // The release has dropped it, and the first location has yet to get the release.
    let behind = release("a", [old("web"), old("mailer")]);
    assert!(for_chart(100).ask_fleet(200, &[behind, part()]).starts_with("passed"));
    assert!(for_chart(100).ask_fleet(200, &[whole(), release("b", [])]).starts_with("absent"));

    let chart = &mut for_chart(100);
    chart.gate(101, &[whole()]);
    for second in [200, 201] {
        assert_eq!(chart.ask(second, [relabelled("web", 100)]), "missing: shop/mailer: it was deleted during the wait");
    }
}

#[test]
fn a_tools_word_counts_only_for_workloads_that_were_read_after_it() {
    let applied = [release("a", [old("web")]).by(Tool::Application, "argocd/shop", commits(["870efcb"; 3], json!({})))];
    let ask = |second| wait(json!({"commit": "870efcb"}), 90).ask_fleet(second, &applied);
    assert!(ask(99).contains("only just been applied"));
    assert_eq!(ask(100), "passed: 1 workload passed");
}

#[test]
fn hooks_alone_pass_nothing() {
    for query in [json!({"chartVersion": "1.1.0"}), json!({"version": "2"}), json!({"current": true})] {
        let answer = wait(query, 90).ask(200, [hook("migrate", 100, Successful)]);
        assert_eq!(answer, "pending: its hooks have run, and none of its workloads is here");
    }
}

#[test]
fn the_version_that_a_failed_upgrade_left_serving_passes() {
    let members = |hook: Member| [relabelled("web", 10), hook];
    let first = || hook("migrate", 100, Failed).coming_first();
    let last = || hook("smoke", 100, Failed);
    assert_eq!(
        for_chart(110).gate(120, &[release("a", members(first()))]).reason,
        "1 of 1 location passed; a later attempt in a changed nothing, since job migrate exited with code 1"
    );
    // Each of these may be a hook of the attempt that is waited for.
    assert!(for_chart(90).ask(120, members(first())).starts_with("failed"));
    assert!(for_chart(110).ask(120, members(last())).starts_with("failed"));
    let labelled = first().release(|it| it.chart = Some("shop-1.1.0".into()));
    assert!(for_chart(110).ask(120, members(labelled)).starts_with("failed"));
    let current = wait(json!({"current": true}), 110).ask(120, members(first()));
    assert!(
        current.starts_with("failed") && current.ends_with("rolled back since, name the version to wait for"),
        "{current}"
    );
}

#[test]
fn a_hook_that_an_old_release_left_behind_is_not_listed_as_passed() {
    let ask = |second| for_chart(290).ask(400, [relabelled("web", 300), hook("smoke", second, Successful)]);
    assert_eq!([ask(100), ask(290)], ["passed: 1 workload passed", "passed: 2 workloads passed"]);
}

#[test]
fn a_pass_without_the_tools_word_says_so() {
    let hidden = release("a", [old("web")]).named(Some(("argocd/shop", Tool::Application)));
    let reason = wait(json!({"current": true}), 90).gate(200, &[hidden]).reason;
    assert_eq!(reason, "1 of 1 location passed; its Application cannot be seen, so only its workloads were checked");
}
