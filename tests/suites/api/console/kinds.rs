//! Jobs, operators' resources, and records that rest on pods alone.

use adsum_model::link::{FromCollector, Heartbeat, Report};
use adsum_model::{
    Autoscaler, Batch, Health, Kind, Observation, Operator, Origin, Problem, Reason, RelatedWorkload, Run, RunStatus,
    Version, WorkloadKey,
};
use adsum_tests::browser::Browser;
use adsum_tests::scripted::{Scripted, altered, key, proof};

use super::super::{ADMIN, Server};

fn of_kind(kind: &str, workload: &str, alter: impl FnOnce(&mut Observation)) -> Report {
    Report { key: WorkloadKey { kind: Kind::of_word(kind), ..key(workload) }, ..altered(workload, "v1", 3, alter) }
}

fn job(status: RunStatus) -> Report {
    of_kind("Job", "shop/migrate", |it| {
        let ending = Problem::new(Reason::BACKOFF_LIMIT, "backoff limit reached", true);
        let run = Run {
            name: "migrate".into(),
            uid: status.as_str().into(),
            template: Some(it.template),
            status,
            replica: Some("migrate-x7k2p".into()),
            ending: (status == RunStatus::Failed).then(|| ending.into()),
            ..Run::default()
        };
        it.batch = Some(Batch { runs: vec![run], ..Batch::default() }.into());
        (it.desired, it.endpoint) = (None, None);
    })
}

async fn start(reports: Vec<Report>) -> (Browser, Server, Scripted) {
    let browser = Browser::start();
    let server = Server::new().await;
    let mut collector = server.location("eu-1", &[]).await;
    let proofs = [Kind::DEPLOYMENT, Kind::STATEFUL_SET, Kind::POD].map(|kind| proof(kind, None)).into();
    let heartbeat = Heartbeat { beat: collector.beat, since_beat_ms: u64::MAX, proofs, gaps: Vec::new() };
    collector.send(FromCollector::Heartbeat(heartbeat)).await;
    collector.report(reports).await;
    browser.sign_in(&server.url, ADMIN);
    (browser, server, collector)
}

#[track_caller]
fn assert_lacks(browser: &Browser, words: &[&str]) {
    let page = browser.await_text(".workload", "Evidence").to_lowercase();
    assert!(!words.iter().any(|word| page.contains(word)), "{page}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_job_runs_fails_and_completes_and_is_never_a_rollout() {
    let of_services = ["rollout", "serv", "replicas", "ready", "idle", "/3"];
    let (browser, _server, mut collector) = start(vec![job(RunStatus::Active)]).await;
    browser.await_texts(".cell", &["v1 running"]);
    browser.click(".cell");
    browser.await_text(".causes header", "1 running");
    browser.await_text(".location-row", "Running v1 run migrate is running");
    browser.await_text(".steps", "Run succeeded not yet");
    assert_lacks(&browser, &of_services);

    collector.report(vec![job(RunStatus::Failed)]).await;
    browser.await_text(".events", "v1 failed");
    browser.await_text("[aria-label=Runs] li", "failed migrate");
    assert_lacks(&browser, &of_services);
    browser.audit("job");

    collector.report(vec![job(RunStatus::Successful)]).await;
    browser.await_text(".verdict", "Completed");
    browser.await_text(".events", "v1 completed");
    assert_lacks(&browser, &of_services);
    browser.click("nav >> text=Fleet");
    browser.await_texts(".cell", &["v1 completed"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_owner_and_its_part_lead_to_each_other_and_no_count_is_made_up() {
    let orders = |kind| RelatedWorkload { kind: Kind::of_word(kind), name: "orders".into() };
    let operator = |parts: &[_]| Operator { health: Health::Ready, parts: parts.into(), ..Operator::default() };
    let scaler = Autoscaler { name: "queue".into(), fault: Some("scaler queue fails".into()), ..Autoscaler::default() };
    let reports = vec![
        of_kind("Database", "shop/orders", |it| it.operator = Some(operator(&[orders("StatefulSet")]).into())),
        of_kind("StatefulSet", "shop/orders", |it| {
            it.origin = Some(Origin { owner: Some(orders("Database")), ..Origin::default() }.into());
        }),
        of_kind("Database", "shop/hosted", |it| {
            (it.operator, it.desired, it.wanted) = (Some(operator(&[]).into()), None, Version::default());
            it.controller.rolled_out = true;
        }),
        of_kind("Cache.example.com", "shop/sessions", |it| (it.pods_only, it.count_unknown) = (true, true)),
        altered("shop/worker", "v1", 3, |it| it.autoscaler = Some(scaler.into())),
    ];
    let (browser, server, _collector) = start(reports).await;
    browser.look((390, 844), "light");
    browser.await_texts("[role=rowheader] .kind", &["Database", "Database", "StatefulSet", "Cache.example.com"]);
    browser.click("[role=rowheader] a:has-text('orders'):has-text('Database')");
    browser.click(".facts a:has-text('StatefulSet orders')");
    browser.await_text(".facts", "Kind StatefulSet Owner Database orders");
    browser.click(".facts a:has-text('Database orders')");
    browser.await_text(".steps", "Reconciled by its operator yes");
    browser.await_texts(".detail header button", &["Logs", "Terminal"]);
    browser.audit("operator");

    let visit = |name: &str| browser.visit(&format!("{}/?workload=shop/{name}", server.url));
    visit("hosted");
    browser.await_texts(".location-row", &["eu-1 Ready"]);
    assert_lacks(&browser, &["wanted", "logs", "terminal"]);
    visit("sessions");
    browser.await_texts(".replica-bar", &["v1 3 ready"]);
    browser.await_text(".facts", "Its pods alone");
    assert_lacks(&browser, &["3 of 3"]);
    visit("worker");
    browser.await_text(".facts", "Scaler queue fails");
}
