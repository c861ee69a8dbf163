//! The console in Chromium, on a large fleet that keeps changing.

use std::time::{Duration, Instant};

use adsum_tests::browser::Browser;

use crate::figures::print;
use crate::fleet::{ADMIN, Aggregator, Size};
use crate::load::{Count, Pattern};

const LOADS: usize = 11;
const SPELL: Duration = Duration::from_secs(15);

/// From the start of the navigation until the frame after the one that has the counts and the matrix.
const FIRST_PAINT: &str = "new Promise(tell => {
    const look = () => document.querySelector('.cell') ? requestAnimationFrame(() => tell(performance.now())) : requestAnimationFrame(look);
    look();
})";

pub fn run(size: Size, rate: usize) {
    let aggregator = Aggregator::without_tls();
    let load = aggregator.fill(size);
    load.beside(Pattern::Rollouts, rate, || watch(&aggregator, &load.counters.updates));
}

fn watch(aggregator: &Aggregator, changes: &Count) {
    let browser = Browser::start();
    let url = aggregator.process.url();
    let spell = |what: &str, each_frame: &str| {
        let started = Instant::now();
        let changed = changes.get();
        let bytes = browser.bytes_received();
        let cpu_before = aggregator.cpu();
        let gaps = browser.evaluate(&format!(
            "new Promise(tell => {{
                const gaps = []; let last; const end = performance.now() + {};
                const draw = now => {{ if (last) gaps.push(now - last); last = now; {each_frame};
                                       now < end ? requestAnimationFrame(draw) : tell(gaps) }};
                requestAnimationFrame(draw);
            }})",
            SPELL.as_millis()
        ));
        let mut gaps: Vec<f64> = serde_json::from_value(gaps).unwrap();
        let seconds = started.elapsed().as_secs_f64();
        gaps.sort_by(f64::total_cmp);
        print(
            what,
            format!(
                "{:.0} frames a second, p99 {:.0} ms; {:.0} changes and {:.0} KiB a second; aggregator at {:.0}% of a core",
                gaps.len() as f64 / SPELL.as_secs_f64(),
                gaps[gaps.len() * 99 / 100],
                (changes.get() - changed) as f64 / seconds,
                (browser.bytes_received() - bytes) as f64 / 1_024.0 / seconds,
                100.0 * (aggregator.cpu() - cpu_before).as_secs_f64() / seconds,
            ),
        );
    };
    spell("With no console open", "");
    browser.sign_in(&url, ADMIN);
    let load = |_| {
        // Long enough away that the aggregator cannot reuse the counts that it has cached.
        browser.visit("about:blank");
        std::thread::sleep(Duration::from_secs(2));
        browser.empty_cache();
        browser.visit(&url);
        browser.evaluate(FIRST_PAINT).as_f64().unwrap()
    };
    let mut loads: Vec<f64> = (0..LOADS).map(load).collect();
    loads.sort_by(f64::total_cmp);
    print(
        "First useful paint, nothing cached",
        format!("median {:.0} ms, worst {:.0} ms", loads[LOADS / 2], loads[LOADS - 1]),
    );
    spell("The fleet, at rest", "");
    spell("The fleet, scrolling 10 px a frame", "document.querySelector('.scroller').scrollTop += 10");
    print("Elements in the page", browser.evaluate("document.querySelectorAll('*').length").to_string());
    browser.click(".rollouts .item");
    browser.await_text(".location-row", "location-");
    spell("One workload", "");
}
