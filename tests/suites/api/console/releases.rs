//! The list of releases, and a release's own page.

use std::sync::Arc;
use std::time::Duration;

use adsum_model::link::Report;
use adsum_model::release::{Revision, Source, SyncDrift, SyncPhase};
use adsum_model::{
    Batch, Kind, Observation, Problem, Reason, ReleaseMembership, ReleaseRef, Run, RunStatus, SyncStatus, Text, Tool,
    WorkloadKey,
};
use adsum_tests::browser::Browser;
use adsum_tests::eventually;
use adsum_tests::scripted::{Scripted, altered, as_kind, proof, report};

use super::super::{ADMIN, Server};
use super::ROWS;
use super::guards::MARKUP;
use crate::assert_mentions;

pub(super) const OLD: &str = "3b1d6a4c90e2f75d8a41c6b07e9f2d35a8c4e611";
const NEW: &str = "870efcb52d19a7e4c3f08b6d51a92e7c04f3b8d6";
const KUSTOMIZATION: Kind = Kind(Text::new_static("Kustomization.kustomize.toolkit.fluxcd.io"));
const APPLICATION: Kind = Kind(Text::new_static("Application.argoproj.io"));
const SHOP: &str = "view=release&release=flux-system/shop";

fn revision(commit: &str) -> Option<Revision> {
    Some(Revision { commits: vec![commit.into()], ..Revision::default() })
}

/// A Kustomization in `flux-system` that has applied this commit, but for what `alter` changes.
pub(super) fn kustomization(name: &str, commit: &str, alter: impl FnOnce(&mut SyncStatus, &mut Source)) -> Report {
    let repositories = vec!["https://git.example/shop".into()];
    let mut source = Source { repositories, git: true, wanted: revision(commit), ..Source::default() };
    let mut status = SyncStatus { tried: revision(commit), applied: revision(commit), ..SyncStatus::default() };
    alter(&mut status, &mut source);
    status.source = Some(source);
    Report::of_sync(WorkloadKey::new("flux-system", name, KUSTOMIZATION), Ok(&status))
}

fn applied(commit: &str) -> Report {
    kustomization("shop", commit, |_, _| {})
}

fn release(tool: Tool, name: &str) -> ReleaseRef {
    let (namespace, name) = name.split_once('/').unwrap();
    ReleaseRef { tool, namespace: Some(namespace.into()), name: name.into(), by_label: false, helm: None }
}

fn shop() -> ReleaseRef {
    release(Tool::Kustomization, "flux-system/shop")
}

fn join(observation: &mut Observation, of: ReleaseRef, hook: bool) {
    let membership = ReleaseMembership { of, chart: None, hook, comes_first: false, kept: false };
    Arc::make_mut(observation.origin.get_or_insert_default()).release = Some(membership.into());
}

pub(super) fn member(workload: &str, tag: &str, ready: u32) -> Report {
    altered(workload, tag, ready, |it| join(it, shop(), false))
}

fn crashing(workload: &str, tag: &str, message: &str) -> Report {
    altered(workload, tag, 0, |it| {
        join(it, shop(), false);
        it.wanted.problem = Some(Problem::new(Reason("ContainerExited".into()), message, true).into());
    })
}

pub(super) async fn prove(collector: &mut Scripted, gitops: bool) {
    let kinds = [Kind::DEPLOYMENT, Kind::STATEFUL_SET, Kind::DAEMON_SET, Kind::JOB, Kind::POD];
    let kinds = kinds.into_iter().chain([KUSTOMIZATION, APPLICATION].into_iter().filter(|_| gitops));
    collector.heartbeat(u64::MAX, kinds.map(|kind| proof(kind, None)).collect()).await;
}

pub(super) async fn location(server: &Server, name: &str, reports: Vec<Report>) -> Scripted {
    let mut collector = server.location(name, &[]).await;
    collector.report(reports).await;
    prove(&mut collector, true).await;
    collector
}

pub(super) fn open(browser: &Browser, server: &Server, query: &str) {
    browser.sign_in(&format!("{}/?{query}", server.url), ADMIN);
}

pub(super) fn await_query(browser: &Browser, query: &str) {
    eventually(|| browser.evaluate("location.search"), |it| it == query);
}

/// How many icons are drawn in green, whatever their classes say.
pub(super) fn green_icons(browser: &Browser) -> u64 {
    let script = "(() => {
        const sample = Object.assign(document.createElement('i'), { className: 'state-icon is-ready' });
        const green = getComputedStyle(document.body.appendChild(sample)).color;
        sample.remove();
        return [...document.querySelectorAll('main .state-icon')].filter(it => getComputedStyle(it).color === green).length;
    })()";
    browser.evaluate(script).as_u64().unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn the_list_puts_what_is_stuck_first_and_leads_by_keyboard_to_a_member_and_back() {
    let browser = Browser::start();
    let server = Server::new().await;
    let mut eu = location(&server, "eu-1", vec![report("shop/loose", "v1", 3)]).await;
    open(&browser, &server, "");
    browser.click("nav >> text=Releases");
    browser.await_text(".blank", "No release has been seen. A release is what one Helm release");
    browser.audit("no-releases");

    let redis = altered("data/redis", "7.4", 3, |it| {
        join(it, release(Tool::Helm, "data/redis"), false);
        Arc::make_mut(it.origin.as_mut().unwrap()).release.as_mut().unwrap().chart = Some("redis-20.1.0".into());
    });
    let elsewhere = kustomization("edge", NEW, |status, _| status.destination = Some("edge-kubeconfig".into()));
    let child = kustomization("shop-config", NEW, |status, _| status.parent = Some(shop()));
    let db = || as_kind("StatefulSet", member("shop/db", "16.4", 3));
    eu.report(vec![applied(NEW), member("shop/web", "v2", 3), db(), redis, elsewhere, child]).await;
    let _us = location(&server, "us-1", vec![applied(NEW), crashing("shop/web", "v2", "it exited"), db()]).await;
    let locked_out = kustomization("shop", OLD, |_, source| source.fault = Some("authentication required".into()));
    let _store = location(&server, "store-9", vec![locked_out, member("shop/web", "v1", 3), db()]).await;
    server.enrol("dark").await;

    browser.await_texts(".release-name .workload-name", &["flux-system/shop", "data/redis", "flux-system/shop-config"]);
    let row = browser.await_text(".release-row", "1 failed 1 not picked up 1 serving");
    assert_mentions(&row, &["Flux Kustomization 870efcb in 2 3b1d6a4 in 1", "us-1 failed shop/web", "it exited"]);
    browser.await_text(".release-row", "data/redis Helm 20.1.0 in 1 1 serving");
    browser.await_text(".finding", "Not seen in dark");
    browser.await_text(".finding", "No location is known to be edge-kubeconfig, which flux-system/edge goes to");
    browser.audit("releases");

    browser.press("/");
    browser.type_text("nothing");
    browser.await_text(".blank", "No release fits");
    browser.fill("[type=search]", "3B1D6");
    browser.await_texts(".release-name .workload-name", &["flux-system/shop"]);
    let follow = |selector: &str| {
        let is_focused = format!("document.activeElement.matches('{selector}')");
        eventually(|| (browser.press("Tab"), browser.evaluate(&is_focused)).1, |there| there == true);
        browser.press("Enter");
    };
    follow(".release-row");
    await_query(&browser, &format!("?{SHOP}"));
    browser.await_texts("h1:focus", &["flux-system/shop"]);
    browser.await_texts("nav [aria-current]", &["Releases"]);
    browser.await_texts(".stage-row .where", &["us-1", "store-9", "eu-1"]);
    browser.await_text("[aria-label='Releases that it delivers']", "flux-system/shop-config");
    browser.await_text(".sync", "Object flux-system/shop in us-1 Repository https://git.example/shop Wanted 870efcb");
    browser.audit("release");

    follow(".stage-row.is-degraded");
    browser.await_texts(".member", &["Ready shop/db statefulset 16.4 3/3", "Ready shop/web v1 3/3"]);
    follow(".member:last-of-type");
    await_query(&browser, "?workload=shop/deployment:web&at=store-9");
    browser.await_text(".finding", "Its release is held up (not picked up) in store-9 Flux cannot fetch");
    browser.await_text(".steps li.is-degraded", "Source fetched no");
    browser.await_text(".steps li.is-ready", "Release applied yes");
    browser.audit("member");

    browser.click(".facts >> text=flux-system/shop");
    browser.await_text(".detail", "store-9 Not picked up 3b1d6a4 Flux cannot fetch the repository");
    browser.click("text=Compare its members");
    await_query(&browser, "?release=flux-system/shop");
    browser.await_texts(ROWS, &["shop/db", "shop/web"]);
    browser.click("button:has-text('Filter')");
    browser.fill("[name=release]", "data/redis");
    browser.press("Enter");
    browser.await_texts(ROWS, &["data/redis"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_page_follows_a_commit_step_by_step_until_it_serves() {
    let browser = Browser::start();
    let server = Server::new().await;
    let mut collector = location(&server, "eu-1", Vec::new()).await;
    open(&browser, &server, SHOP);
    browser.await_text(".blank", "No location has reported this release");
    let await_row = |stage: &str, [fetched, applied, rolled_out, serving]: [&str; 4], rest: &str| {
        let steps = format!("Fetched {fetched} Applied {applied} Rolled out {rolled_out} Serving {serving}");
        browser.await_text(".stage-row", &format!("eu-1 {stage} {steps} {rest}"));
    };

    collector.report(vec![applied(OLD), member("shop/web", "v1", 3)]).await;
    await_row("Serving", ["done"; 4], "3b1d6a4");

    let suspended = kustomization("shop", OLD, |status, source| {
        (status.suspended, source.wanted) = (true, revision(NEW));
    });
    collector.report(vec![suspended]).await;
    await_row("Not applied", ["done", "stopped", "not reached", "not reached"], "3b1d6a4");
    browser.await_text(".sync", "Wanted 870efcb Tried 3b1d6a4 Applied 3b1d6a4 Suspended Yes");

    let applying = kustomization("shop", NEW, |status, _| {
        (status.phase, status.applied) = (SyncPhase::Applying, revision(OLD));
    });
    collector.report(vec![applying]).await;
    await_row("Applying", ["done", "under way", "not reached", "not reached"], "3b1d6a4 Flux is applying 870efcb");

    collector.report(vec![applied(NEW), member("shop/web", "v2", 1)]).await;
    await_row("Rolling out", ["done", "done", "under way", "not reached"], "870efcb");
    browser.await_text(".member", "Deploying shop/web v2 1/3");

    collector.report(vec![member("shop/web", "v2", 3)]).await;
    await_row("Serving", ["done"; 4], "870efcb");
    assert_eq!(browser.evaluate("document.title"), "flux-system/shop · adsum");
    assert_eq!(browser.seen("sockets").len(), 2, "one before signing in, and one ever since");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_helm_release_has_no_step_for_fetching_and_marks_its_hooks() {
    let browser = Browser::start();
    let server = Server::new().await;
    let of = || release(Tool::Helm, "shop/store");
    let web = altered("shop/web", "v1", 3, |it| join(it, of(), false));
    let migration = |status| {
        let hook = altered("shop/migrate", "v1", 0, |it| {
            join(it, of(), true);
            let run = Run { name: "migrate".into(), status, ..Run::default() };
            (it.batch, it.desired) = (Some(Batch { runs: [run].into(), ..Batch::default() }.into()), None);
        });
        as_kind("Job", hook)
    };
    let mut collector = location(&server, "eu-1", vec![web, migration(RunStatus::Active)]).await;
    open(&browser, &server, "view=release&release=shop/store");
    browser.await_text(".member", "Running shop/migrate job hook");

    collector.report(vec![migration(RunStatus::Failed)]).await;
    browser.await_text(".stage-row", "Hook failed Applied stopped Rolled out not reached Serving not reached");
    browser.await_text(".member", "Failed shop/migrate job hook");
    assert_eq!(browser.texts(".sync").len(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_application_in_a_management_cluster_is_as_old_as_that_cluster() {
    let browser = Browser::start();
    let server = Server::new().await;
    let source = Source { git: true, wanted: revision(NEW), ..Source::default() };
    let status = SyncStatus {
        destination: Some("eu-1".into()),
        source: Some(source),
        applied: revision(NEW),
        ..SyncStatus::default()
    };
    let application = Report::of_sync(WorkloadKey::new("argocd", "shop", APPLICATION), Ok(&status));
    let _hub = location(&server, "hub", vec![application]).await;
    let web = altered("shop/web", "v2", 3, |it| join(it, release(Tool::Application, "argocd/shop"), false));
    let mut eu = location(&server, "eu-1", vec![web]).await;
    open(&browser, &server, "view=release&release=argocd/shop");
    browser.await_text(".stage-row", "eu-1 Serving Fetched done Applied done");
    browser.await_text(".sync", "Argo CD Application Object argocd/shop in hub");

    server.pass(Duration::from_mins(52));
    prove(&mut eu, true).await;
    let row = browser.await_text(".stage-row", "Application argocd/shop in hub cannot be seen");
    assert_mentions(&row, &["eu-1 Unknown", "last seen 52m ago"]);
    browser.audit("release-of-a-silent-hub");
}

#[tokio::test(flavor = "multi_thread")]
async fn what_a_tool_says_stays_text_and_its_repository_is_no_link() {
    let browser = Browser::start();
    let server = Server::new().await;
    let failed = kustomization("shop", NEW, |status, source| {
        (status.phase, status.message) = (SyncPhase::Failed, MARKUP.into());
        status.applied = Some(Revision { chart_versions: vec![MARKUP.into()], ..Revision::default() });
        status.drift = Some(SyncDrift { objects: MARKUP.into(), workloads: false });
        source.repositories.push(MARKUP.into());
    });
    let elsewhere = kustomization("edge", NEW, |status, _| status.destination = Some(MARKUP.into()));
    let _collector = location(&server, "eu-1", vec![failed, elsewhere, member("shop/web", MARKUP, 3)]).await;
    open(&browser, &server, "");
    for (query, selectors) in [
        ("view=releases", &[".urgent", ".revisions", ".finding"][..]),
        ("workload=shop/web", &[".finding", ".steps"]),
        (SHOP, &[".stage-row", ".verdict", ".member", ".sync"]),
    ] {
        browser.visit(&format!("{}/?{query}", server.url));
        selectors.iter().for_each(|selector| drop(browser.await_text(selector, MARKUP)));
        assert_eq!(browser.texts("main :is(img, b)").len(), 0);
    }
    assert_mentions(&browser.texts(".sync")[0], &["https://git.example/shop", &format!("Drift {MARKUP}")]);
    assert_eq!(browser.texts(".sync a").len(), 0);
    browser.audit("release-markup");
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_is_green_once_the_tool_the_location_or_the_stream_is_silent() {
    let browser = Browser::start();
    let server = Server::new().await;
    let mut collector = location(&server, "eu-1", vec![applied(NEW), member("shop/web", "v2", 3)]).await;
    open(&browser, &server, SHOP);
    let await_serving = || {
        browser.await_text(".stage-row", "eu-1 Serving");
        assert!(green_icons(&browser) > 0);
    };
    let await_unknown = |member: &str| {
        browser.await_text(".stage-row", "eu-1 Unknown Fetched not seen Applied not seen Rolled out not seen");
        browser.await_text(".stage-row", "last seen 52m ago");
        browser.await_text(".member", member);
        assert_eq!(green_icons(&browser), 0);
        browser.click("nav >> text=Releases");
        browser.await_text(".release-row", "1 unknown");
        assert_eq!(green_icons(&browser), 0);
        browser.click(".release-row");
    };
    await_serving();

    server.pass(Duration::from_mins(52));
    prove(&mut collector, false).await;
    await_unknown("Ready shop/web");
    prove(&mut collector, true).await;
    await_serving();

    drop(collector);
    server.pass(Duration::from_mins(52));
    await_unknown("Unknown shop/web");
    browser.await_text(".finding", "Not seen in eu-1");
    browser.audit("release-unseen");

    let _back = location(&server, "eu-1", vec![applied(NEW), member("shop/web", "v2", 3)]).await;
    await_serving();
    server.aggregator.stop().await;
    browser.await_text(".banner", "The connection to the aggregator is lost");
    assert_eq!(green_icons(&browser), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn many_releases_and_many_locations_come_in_pages() {
    let browser = Browser::start();
    let server = Server::new().await;
    let root = || Some(release(Tool::Kustomization, "flux-system/root"));
    let others = (0..99).map(|number| kustomization(&format!("app-{number:02}"), NEW, |it, _| it.parent = root()));
    let others = others.chain([kustomization("root", NEW, |_, _| {})]);
    let mut collectors = vec![location(&server, "hub", others.collect()).await];
    for number in 0..26 {
        collectors.push(location(&server, &format!("site-{number:02}"), vec![applied(NEW)]).await);
    }
    open(&browser, &server, "view=release&release=flux-system/root");
    browser.await_text("[aria-label='Releases that it delivers']", "and 49 more releases");
    browser.click("nav >> text=Releases");
    for page in ["51–100 of 101", "101–101 of 101"] {
        browser.click("[aria-label='Next page']");
        browser.await_text(".pager", page);
    }
    browser.click(".release-row");
    browser.await_text(".pager", "1–25 of 26");
    browser.click("[aria-label='Next page']");
    browser.await_texts(".stage-row .where, .detail h2", &["site-25", "site-25"]);

    browser.visit(&format!("{}/?{SHOP}&at=site-25", server.url));
    browser.await_texts(".stage-row .where, .detail h2", &["site-25", "site-25"]);
}
