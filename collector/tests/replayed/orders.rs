//! Seeded properties of every recording: kinds reach a collector in any order, and that must not matter.
//!
//! `ADSUM_SEEDS=200` tries more orders than the usual few.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use adsum_model::{Judgement, State};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use crate::harness::{Harness, recording, settings};

/// The recorder reads each watch through a pipe of its own, so its times are not exact.
const SLACK: Duration = Duration::from_millis(100);
const LONGEST_LAG_MS: u64 = 4_000;
/// Past the last event and any crash's settling, and short of the deadlines.
const SETTLED_SECOND: u64 = 200;

/// Holds back each resource's watch by a lag that keeps changing. Within a resource the order stays, as it does.
fn reordered(recording: &str, seed: u64) -> String {
    let mut random = StdRng::seed_from_u64(seed);
    let (header, events) = recording.split_once('\n').unwrap();
    let mut by_resource: HashMap<String, (u64, u64)> = HashMap::new();
    let delay = |line: &str| {
        let mut event: Value = serde_json::from_str(line).unwrap();
        let (lag, last) = by_resource.entry(event["resource"].to_string()).or_default();
        if random.random_bool(0.2) {
            *lag = if random.random_bool(0.5) { 0 } else { random.random_range(0..LONGEST_LAG_MS) };
        }
        let due = event["ms"].as_u64().unwrap();
        if due > 0 {
            *last = (due + *lag).max(*last);
            event["ms"] = (*last).into();
        }
        format!("{event}\n")
    };
    std::iter::once(format!("{header}\n")).chain(events.lines().map(delay)).collect()
}

async fn played_out(recording: &str) -> Harness {
    let mut harness = Harness::playing(recording, settings());
    harness.run(SETTLED_SECOND).await;
    harness
}

/// Each workload's last verdict. A crash that follows a moment of readiness is `down` if the moment was seen and
/// `failed` if it was not, so those two count as one.
fn settled(harness: &Harness) -> BTreeMap<&str, String> {
    let gist = |Judgement { verdict, memo, observation, .. }: &Judgement| {
        let state = if verdict.state == State::Down { State::Failed } else { verdict.state };
        let runs = Vec::from_iter(memo.runs().map(|kept| (kept.run.status, kept.reason())));
        format!("{state:?} {} {:?} {runs:?}", verdict.reason.0, observation.endpoint)
    };
    let present = harness.judgements.iter().filter(|(name, ..)| harness.summary(name) != "gone");
    present.map(|(name, _, judged)| (name.as_str(), gist(judged))).collect()
}

/// When the rollout that `judged` is of first became ready in the order in which things really happened.
fn truly_ready(truth: &Harness, judged: &Judgement) -> Option<Duration> {
    let own: Vec<_> = truth.judgements.iter().filter(|(.., it)| it.observation.uid == judged.observation.uid).collect();
    let mut rollouts = own.chunk_by(|a, b| a.2.observation.template == b.2.observation.template);
    let rollout = rollouts.rfind(|it| it[0].2.observation.generation <= judged.observation.generation)?;
    rollout.iter().find(|(.., it)| it.verdict.ready()).map(|(_, time, _)| *time)
}

/// The most pods of a workload that were ready at once with an image of this name, up to a time. This reads the
/// recording itself, so it holds whatever the rules are.
fn most_ready(events: &[Value], workload: &str, image: &str, until: Duration) -> usize {
    let mut owners = HashMap::new();
    let mut ready = HashSet::new();
    let mut most = 0;
    let owner_of = |object: &Value| object["metadata"]["ownerReferences"][0]["uid"].as_str().map(str::to_owned);
    for event in events.iter().filter(|event| event["resource"] == "replicasets") {
        owners.insert(event["object"]["metadata"]["uid"].as_str().map(str::to_owned), owner_of(&event["object"]));
    }
    let due =
        |event: &&Value| event["resource"] == "pods" && u128::from(event["ms"].as_u64().unwrap()) <= until.as_millis();
    for event in events.iter().filter(due) {
        let pod = &event["object"];
        let owner = owner_of(&event["object"]);
        let has =
            |list: &Value, fits: &dyn Fn(&Value) -> bool| list.as_array().is_some_and(|list| list.iter().any(fits));
        let counts = owners.get(&owner).unwrap_or(&owner).as_deref() == Some(workload)
            && pod["metadata"]["deletionTimestamp"].is_null()
            && has(&pod["spec"]["containers"], &|it| it["image"].as_str().unwrap().ends_with(image))
            && has(&pod["status"]["conditions"], &|it| it["type"] == "Ready" && it["status"] == "True");
        let uid = pod["metadata"]["uid"].to_string();
        let _ = if counts { ready.insert(uid) } else { ready.remove(&uid) };
        most = most.max(ready.len());
    }
    most
}

/// Asserts that each version's first `ready` came after its replicas really were.
fn assert_earned(events: &[Value], harness: &Harness, case: &str) {
    let mut first_times = HashSet::new();
    for (name, time, Judgement { observation, verdict, .. }) in &harness.judgements {
        if verdict.ready()
            && observation.batch.is_none()
            && !observation.pods_only
            && first_times.insert((&observation.uid, observation.template.0))
        {
            let image = observation.wanted.containers[0].image.rsplit('/').next().unwrap();
            let ready = most_ready(events, harness.uid(&observation.uid), image, *time + SLACK);
            assert!(Some(ready as u32) >= observation.required(), "{case}: {name} at {time:?}, with {ready} ready");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn no_order_of_kinds_changes_the_settled_verdict_or_shows_ready_early() {
    let seeds = std::env::var("ADSUM_SEEDS").map_or(6, |seeds| seeds.parse().unwrap());
    let mut ready_verdicts = 0;
    for file in std::fs::read_dir("tests/recordings").unwrap() {
        let name = file.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned();
        let recorded = recording(&name);
        let events: Vec<Value> = recorded.lines().skip(1).map(|line| serde_json::from_str(line).unwrap()).collect();
        let truth = played_out(&recorded).await;
        assert_earned(&events, &truth, &name);
        for seed in 0..seeds {
            let shuffled = played_out(&reordered(&recorded, seed)).await;
            assert_earned(&events, &shuffled, &format!("{name}, seed {seed}"));
            let seen = settled(&shuffled);
            let expected = settled(&truth);
            assert!(seen.keys().eq(expected.keys()), "{name}, seed {seed}");
            seen.iter()
                .for_each(|(workload, it)| assert_eq!(*it, expected[workload], "{name}, seed {seed}: {workload}"));
            for (workload, time, judged) in shuffled.judgements.iter().filter(|(.., it)| it.verdict.ready()) {
                let due = truly_ready(&truth, judged).map(|due| due.saturating_sub(SLACK));
                assert!(
                    due.is_some_and(|due| due <= *time),
                    "{name}, seed {seed}: {workload} at {time:?}, not {due:?}"
                );
                ready_verdicts += 1;
            }
        }
    }
    assert!(ready_verdicts > 0, "nothing was ever ready, so nothing was checked");
}
