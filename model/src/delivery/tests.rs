use serde_json::{Value, json};

use super::testing::{Member, Release, commits, deployment, hook, release};
use super::{Commit, Criterion, Progress, TargetSearch};
use crate::observation::RunStatus::{Active, Failed};
use crate::release::Tool::{Application, Helm, HelmRelease, Kustomization};

const OLD: &str = "1111111aaa";
const NEW: &str = "870efcbaaa";
const OTHER: &str = "2222222aaa";

fn line(progress: &Progress<'_>) -> String {
    let (stage, message) = progress.stage();
    format!("{} {}: {message}", progress.release.location, stage.in_words())
}

/// Where `NEW` is, given what a checkout says of `OTHER`.
fn locate(releases: &[Release], other_is_later: Option<bool>) -> Vec<String> {
    let evidence = Vec::from_iter(releases.iter().map(Release::evidence));
    let given = |wanted| Some(OTHER).filter(|_| other_is_later == Some(wanted));
    let commit = Commit::new("870efcb", given(true), given(false)).unwrap();
    TargetSearch::new(&evidence, &[Criterion::Commit(commit)]).of_commit().iter().map(line).collect()
}

fn newest(release: Release) -> String {
    let evidence = [release.evidence()];
    line(&TargetSearch::new(&evidence, &[]).progress(&evidence[0]))
}

fn web() -> Member {
    deployment("web", "1", "")
}

fn flux(location: &str, member: Member, revisions: [&str; 3], more: Value) -> Release {
    release(location, [member]).by(Kustomization, "flux-system/apps", commits(revisions, more))
}

#[test]
fn each_stage_on_a_commits_way_has_its_cause() {
    let changed = || web().then(101, "2", "");
    let failed = json!({"phase": "failed", "message": "no quota"});
    let drift = |workloads| json!({"drift": {"objects": "Service web", "workloads": workloads}});
    let inventory = json!({"inventory": [{"namespace": "shop", "name": "db", "kind": "StatefulSet"}]});
    for (member, revisions, more, expected) in [
        (web(), [OLD; 3], json!({"fault": "denied"}), "not picked up: Flux cannot fetch the repository: denied"),
        (web(), [OLD; 3], json!({"suspended": true}), "not picked up: Kustomization flux-system/apps is suspended"),
        (
            web(),
            [NEW, OLD, OLD],
            json!({"suspended": true}),
            "not applied: Kustomization flux-system/apps is suspended",
        ),
        (web(), [NEW, OLD, OLD], json!({"manual": true}), "not applied: Flux waits for someone to sync 870efcb"),
        (
            web(),
            [NEW, OLD, OLD],
            json!({"phase": "waiting", "message": "db is not ready"}),
            "not applied: Flux waits: db is not ready",
        ),
        // The failure is of the commit before.
        (web().crashing(), [NEW, OLD, OLD], failed.clone(), "applying: Flux has yet to begin on 870efcb"),
        (web().crashing(), [NEW, NEW, OLD], failed.clone(), "sync failed: Flux cannot apply 870efcb: no quota"),
        (changed().crashing(), [NEW, NEW, OLD], failed, "failed: shop/web: it broke; 1 of 2 ready"),
        (changed().rolling(), [NEW, NEW, OLD], json!({"phase": "applying"}), "rolling out: shop/web 1 of 2"),
        (changed(), [NEW, NEW, OLD], json!({"phase": "applying"}), "applying: Flux is applying 870efcb"),
        (
            web(),
            [NEW; 3],
            json!({"outdated": true}),
            "applying: Flux has yet to begin on the latest edit to Kustomization flux-system/apps",
        ),
        (
            web(),
            [NEW; 3],
            json!({"phase": "invented"}),
            "unknown: the status of Kustomization flux-system/apps is not understood",
        ),
        (web(), [NEW; 3], inventory, "missing: the location lacks shop/statefulset:db"),
        (web(), [NEW; 3], drift(true), "drifted: changed since Flux applied it: Service web"),
        (web(), [NEW; 3], drift(false), "serving: changed since it was applied: Service web"),
        (web(), [OTHER, NEW, NEW], json!({"fault": "denied"}), "serving: "),
        (web().scaled_to_zero(), [NEW; 3], json!({}), "applied: none of its workloads runs at present"),
    ] {
        assert_eq!(locate(&[flux("a", member, revisions, more)], None), [format!("a {expected}")]);
    }
}

#[test]
fn another_commit_counts_only_if_something_says_how_it_stands_to_this_one() {
    let fleet = [
        flux("a", web(), [NEW, OLD, OLD], json!({})),
        flux("b", web(), [OLD; 3], json!({})),
        flux("c", web(), [OTHER; 3], json!({})),
        release("d", [web()]).by(
            Application,
            "argocd/bank",
            commits(["3333333"; 3], json!({"repositories": ["ssh://git.example/bank"]})),
        ),
        release("e", [web()]).by(
            Application,
            "argocd/e",
            commits([OLD; 3], json!({"repositories": ["ssh://git.example/fleet.git"]})),
        ),
    ];
    let cannot_tell = "c cannot tell: Flux is at 2222222, and adsum cannot tell whether that contains 870efcb";
    let others = ["b not picked up: Flux is at 1111111", cannot_tell, "e not picked up: Argo CD is at 1111111"];
    assert_eq!(locate(&fleet, None)[1..], others);
    assert_eq!(locate(&fleet, Some(true))[2], "c serving: ");
    assert_eq!(locate(&fleet, Some(false))[2], "c not picked up: Flux is at 2222222");
}

#[test]
fn a_helm_release_has_a_commit_once_its_parent_has_and_it_is_up_to_date() {
    let nested = |own: Value, parent: [&str; 3], more| {
        let release = release("a", [web()]).by(HelmRelease, "shop/shop", own);
        locate(&[release.by(Kustomization, "flux-system/apps", commits(parent, more))], None).remove(0)
    };
    let chart = json!({"chartVersions": ["1.1.0"]});
    let done = json!({"tried": chart, "applied": chart});
    assert_eq!(nested(done.clone(), [NEW, OLD, OLD], json!({})), "a applying: Flux has yet to begin on 870efcb");
    // Some other object of its parent's is unhealthy.
    assert_eq!(nested(done, [NEW; 3], json!({"phase": "failed"})), "a serving: ");
    let failed = json!({"tried": chart, "applied": chart, "phase": "hookFailed", "message": "job migrate failed"});
    assert_eq!(nested(failed, [NEW; 3], json!({})), "a hook failed: job migrate failed");
}

#[test]
fn without_a_tool_the_annotations_tell() {
    let [web, worker] = ["web", "worker"].map(|name| deployment(name, "1", "").commit(OLD));
    let upgraded = |member: &Member| member.clone().then(100, "2", "").commit(NEW);
    let unrelated = || deployment("bank", "1", "").commit("3333333").crashing();
    let fleet = [
        release("a", [upgraded(&web), upgraded(&worker), deployment("redis", "7", "")]),
        release("b", [upgraded(&web), worker.clone()]),
        release("c", [web.clone(), worker, hook("migrate", 100, Failed)]),
        release("d", [web.clone()]),
        release("e", [upgraded(&web), unrelated()]).named(None),
        release("f", [unrelated()]).named(Some(("bank/bank", Helm))),
        // An edit by hand leaves the annotation as it was.
        release("g", [upgraded(&web).then(200, "3", "").commit(NEW)]),
    ];
    let expected = [
        "a serving: ",
        "b applying: shop/worker waits for commit 870efcb",
        "c hook failed: job migrate exited with code 1",
        "d not picked up: shop/web is at 1111111",
        "e serving: ",
        "g cannot tell: no workload names a commit, so adsum cannot tell",
    ];
    assert_eq!(locate(&fleet, None), expected);
}

#[test]
fn a_failed_hook_is_not_blamed_on_a_commit_of_which_nothing_is_known() {
    let fleet = [release("a", [web().commit(OTHER), hook("migrate", 100, Failed)])];
    let cause = "job migrate exited with code 1";
    let doubt = "shop/web is at 2222222, and adsum cannot tell whether that contains 870efcb";
    assert_eq!(locate(&fleet, None), [format!("a cannot tell: {doubt}; its latest hook failed: {cause}")]);
    assert_eq!(locate(&fleet, Some(false)), [format!("a hook failed: {cause}")]);
}

#[test]
fn a_member_with_the_old_chart_is_not_taken_to_have_the_one_that_is_tried() {
    let [old, new] = ["1.0.0", "1.1.0"].map(|it| json!({"chartVersions": [it]}));
    let member = deployment("web", "1", "shop-1.0.0").then(101, "2", "shop-1.0.0");
    let release =
        release("a", [member]).by(HelmRelease, "shop/shop", json!({"tried": new, "applied": old, "phase": "applying"}));
    let evidence = [release.evidence()];
    let progress = TargetSearch::new(&evidence, &[Criterion::ChartVersion("1.1.0".into())]).progress(&evidence[0]);
    assert_eq!(progress.members[0].1.awaited(), Some("chart version 1.1.0; it has shop-1.0.0"));
}

#[test]
fn a_release_whose_tool_cannot_be_seen_is_not_taken_to_have_a_commit() {
    let hidden = release("b", [web()]).named(Some(("flux-system/apps", Kustomization)));
    let lines = locate(&[flux("a", web(), [NEW; 3], json!({})), hidden], None);
    assert_eq!(lines[1], "b unknown: its Kustomization cannot be seen, and no workload names a commit");
}

#[test]
fn by_itself_a_release_is_as_far_as_its_newest_revision() {
    let web = || deployment("web", "1", "shop-1.0.0");
    let half = [web().then(100, "1", "shop-1.1.0"), deployment("worker", "1", "shop-1.0.0")];
    assert_eq!(newest(release("a", half)), "a applying: shop/worker waits for chart version 1.1.0; it has shop-1.0.0");
    let running = [web(), hook("migrate", 100, Active)];
    assert_eq!(newest(release("a", running)), "a applying: waiting for job migrate to complete");
    assert_eq!(newest(release("a", [web(), deployment("report", "1", "shop-1.0.0").scheduled()])), "a serving: ");
    let stuck = flux("a", web(), [OLD; 3], json!({"fault": "denied"}));
    assert_eq!(newest(stuck), "a not picked up: Flux cannot fetch the repository: denied");
}

#[test]
fn a_commit_that_serves_is_not_blamed_for_a_later_one() {
    let failed = || json!({"phase": "failed"});
    let its_hook = || hook("migrate", 100, Failed).coming_first().commit(OTHER);
    let fleet = [
        release("a", [web(), its_hook()]).by(Application, "argocd/shop", commits([OTHER, OTHER, NEW], failed())),
        release("b", [web().commit(NEW), its_hook()]),
        flux("c", web(), [OTHER, OTHER, OLD], failed()),
    ];
    assert_eq!(locate(&fleet, Some(true)), ["a serving: ", "b serving: ", "c sync failed: Flux cannot apply 2222222"]);
}

#[test]
fn a_subcharts_version_is_not_given_as_the_releases() {
    let revision = |name: &str| {
        let members = [deployment("web", "1", "shop-1.0.0"), deployment("zookeeper", "3", "zookeeper-13.0.0")];
        let release = release("a", members.map(|it| it.release(|it| it.of.name = name.into())));
        let evidence = [release.evidence()];
        TargetSearch::new(&evidence, &[]).progress(&evidence[0]).revision()
    };
    assert_eq!(["shop", "shop-prod", "platform"].map(revision), ["1.0.0", "1.0.0", "zookeeper-13.0.0"]);
}
