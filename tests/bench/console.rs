//! The console in Chromium, on a large fleet that keeps changing.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use adsum_tests::browser::Browser;
use adsum_tests::process::{Process, User};
use adsum_tests::scripted::{Scripted, report};
use adsum_tests::usage::cpu;
use futures::future::join_all;
use tokio::time::interval_at;

use crate::figure;
use crate::fleet::{self, ADMIN, workload};

const LOADS: usize = 11;
const SPELL: Duration = Duration::from_secs(15);

/// From the start of the navigation until the frame after the one that has the counts and the matrix.
const FIRST_PAINT: &str = "new Promise(tell => {
    const look = () => document.querySelector('.cell') ? requestAnimationFrame(() => tell(performance.now())) : requestAnimationFrame(look);
    look();
})";

pub async fn run(locations: usize, workloads: usize, rate: usize) {
    let mut user = User::default();
    let (aggregator, mut collectors) = fleet::enrol(&mut user, locations).await;
    fleet::fill(&mut collectors, workloads).await;
    figure("Fleet", format!("{} records from {locations} locations", locations * workloads));
    let changes = Arc::new(AtomicUsize::new(0));
    let counted = changes.clone();
    let watching = tokio::task::spawn_blocking(move || {
        watch(&aggregator, &counted);
        // It must outlive the collectors.
        aggregator
    });
    tokio::select! {
        () = churn(&mut collectors, workloads, rate, &changes) => {}
        watched = watching => drop(watched.unwrap()),
    }
}

/// One workload after another is rolled out through the fleet, 50 at a time, so that every list keeps moving.
async fn churn(collectors: &mut [Scripted], workloads: usize, rate: usize, changes: &AtomicUsize) {
    let (count, start) = (collectors.len() as u32, tokio::time::Instant::now());
    let period = Duration::from_secs(1) * count / rate as u32;
    join_all((0..).zip(collectors).map(async |(location, collector)| {
        let mut pace = interval_at(start + period * location / count, period);
        for turn in location as usize.. {
            pace.tick().await;
            let (round, lane) = (turn / 50, turn % 50);
            let target = workload((lane * 20 + round / 2) % workloads);
            let ready = if round % 2 == 0 { 1 } else { 3 };
            collector.report(vec![report(&target, &format!("2.{}", round / 2), ready)]).await;
            changes.fetch_add(1, Ordering::Relaxed);
        }
    }))
    .await;
}

fn watch(aggregator: &Process, changes: &AtomicUsize) {
    let (browser, url) = (Browser::start(), aggregator.url());
    let spell = |what: &str, each_frame: &str| {
        let (started, changed, bytes) = (Instant::now(), changes.load(Ordering::Relaxed), browser.bytes_received());
        let cpu_before = cpu(aggregator);
        let gaps = browser.evaluate(&format!(
            "new Promise(tell => {{
                const gaps = []; let last; const end = performance.now() + {};
                const draw = now => {{ if (last) gaps.push(now - last); last = now; {each_frame};
                                       now < end ? requestAnimationFrame(draw) : tell(gaps) }};
                requestAnimationFrame(draw);
            }})",
            SPELL.as_millis()
        ));
        let (mut gaps, seconds): (Vec<f64>, _) =
            (serde_json::from_value(gaps).unwrap(), started.elapsed().as_secs_f64());
        gaps.sort_by(f64::total_cmp);
        figure(
            what,
            format!(
                "{:.0} frames a second, p99 {:.0} ms; {:.0} changes and {:.0} KiB a second; aggregator at {:.0}% of a core",
                gaps.len() as f64 / SPELL.as_secs_f64(),
                gaps[gaps.len() * 99 / 100],
                (changes.load(Ordering::Relaxed) - changed) as f64 / seconds,
                (browser.bytes_received() - bytes) as f64 / 1_024.0 / seconds,
                100.0 * (cpu(aggregator) - cpu_before).as_secs_f64() / seconds,
            ),
        );
    };
    spell("With no console open", "");
    browser.sign_in(&url, ADMIN);
    let load = |_| {
        // Long enough away that the aggregator has no survey left to reuse.
        browser.visit("about:blank");
        std::thread::sleep(Duration::from_secs(2));
        browser.empty_cache();
        browser.visit(&url);
        browser.evaluate(FIRST_PAINT).as_f64().unwrap()
    };
    let mut loads: Vec<f64> = (0..LOADS).map(load).collect();
    loads.sort_by(f64::total_cmp);
    figure(
        "First useful paint, nothing cached",
        format!("median {:.0} ms, worst {:.0} ms", loads[LOADS / 2], loads[LOADS - 1]),
    );
    spell("The fleet, at rest", "");
    spell("The fleet, scrolling 10 px a frame", "document.querySelector('.scroller').scrollTop += 10");
    figure("Elements in the page", browser.evaluate("document.querySelectorAll('*').length").to_string());
    browser.click(".rollouts .item");
    browser.await_text(".place", "location-");
    spell("One workload", "");
}
