//! What the fuzzer calls. No input may cause a panic, and what is read must read the same once it is written again.

mod backups;
#[path = "../../../cli/src/object_files/documents.rs"]
mod documents;
#[path = "../../../cli/src/exit.rs"]
#[expect(dead_code, reason = "only `times` uses it here")]
mod exit;
#[path = "../../../aggregator/src/api/cpln/fragments.rs"]
mod fragments;
#[path = "../../../cli/src/object_files/lists.rs"]
mod lists;
mod mutation;
#[path = "../../../collector/src/cluster/spdy.rs"]
mod spdy;
#[path = "../../../cli/src/times.rs"]
mod times;

use std::fmt::Display;
use std::io::Cursor;
use std::str::FromStr;
use std::sync::LazyLock;

use adsum_aggregator::{AlertDelay, Database, ReceiverFormat, ReceiverUrl, SigningKeys, fuzzing};
use adsum_collector::saved::SavedObjects;
use adsum_collector::{KindName, Registry, Rules, Settings};
use adsum_model::api::GateQuery;
use adsum_model::encoding::Utf8Stream;
use adsum_model::gate::GateTerms;
use adsum_model::link::{FromAggregator, FromCollector};
use adsum_model::session::{FromReplica, ToReplica};
use adsum_model::{
    ImageId, ImagePattern, ImageReference, Judgement, Labels, LocationName, Observation, RecordIdentity,
    RolloutTimeline, Selector, Timestamp, WorkloadKey, WorkloadRef, parse_duration, text,
};
use futures::FutureExt;
use serde_json::json;
use tokio::io::AsyncReadExt;
use tokio::runtime::Runtime;

pub use self::mutation::mutate_json;

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap());

pub fn target(name: &str) -> fn(&[u8]) {
    match name {
        "messages" => messages,
        "objects" => |input| objects(Registry::builtin(), input),
        "kinds" => kinds,
        "routes" => routes,
        "words" => words,
        "times" => times,
        "streams" => streams,
        "spdy" => exec_over_spdy,
        "backups" => backups::check_and_restore,
        "fleet" => fuzzing::read_fleet_file,
        "batches" => fuzzing::follow_batch,
        other => panic!("there is no target {other}"),
    }
}

fn oslo() -> LocationName {
    "oslo".parse().unwrap()
}

fn now() -> Timestamp {
    "2027-01-01T00:00:00Z".parse().unwrap()
}

/// Judges one observation after another, as the aggregator does, and renders each.
fn judge(observations: impl Iterator<Item = (WorkloadKey, Observation)>) {
    let mut last: Option<(RolloutTimeline, Judgement)> = None;
    for (key, observation) in observations {
        let judged = Judgement::new(observation, last.as_ref().map(|(_, it)| &it.memo), now());
        let (timeline, _) =
            RolloutTimeline::update(last.as_ref().map(|(timeline, it)| (timeline, it)), &judged, true, now());
        let record = RecordIdentity { org: "acme", location: &oslo(), key: &key, modified: now() }.saved(Ok(&judged));
        serde_json::to_string(&record).unwrap();
        last = Some((timeline, judged));
    }
}

/// The link and sessions, both ways.
fn messages(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    macro_rules! read_again {
        ($($message:ty),*) => {$(
            if let Ok(Some(written)) = <$message>::decode(&text).map(|read| read.map(|it| it.encode())) {
                assert_eq!(<$message>::decode(&written).unwrap().unwrap().encode(), written);
            }
        )*};
    }
    read_again!(FromCollector, FromAggregator, ToReplica, FromReplica);
    if let Ok(Some(FromCollector::Reports(reports))) = FromCollector::decode(&text) {
        judge(reports.into_iter().filter_map(|it| Some((it.key.clone(), serde_json::from_str(it.content()).ok()?))));
    }
}

/// Kubernetes objects, from the bytes of a saved file to their verdicts. A collector reads them with the same code.
fn objects(kinds: Registry, input: &[u8]) {
    let mut snapshot = SavedObjects::new(kinds);
    for (line, object) in documents::objects(input).flatten() {
        snapshot.add(&line, object);
    }
    let found = snapshot.observe(&Settings { program_output: true, ..Settings::new(oslo()) }, now()).workloads;
    judge(found.into_iter().filter_map(|(key, seen)| {
        let sent = serde_json::to_string(&seen.ok()?).unwrap();
        Some((key, serde_json::from_str(&sent).expect("the aggregator can read what a collector sends")))
    }));
}

/// The first line is an object, and the rest a file of kinds to judge it by.
fn kinds(input: &[u8]) {
    let Some(end) = input.iter().position(|byte| *byte == b'\n') else { return };
    let mut rules = Rules::shipped();
    if let Ok(Ok(kinds)) = rules.add_file(&input[end + 1..]).map(|()| Registry::new(&rules)) {
        objects(kinds, &input[..end]);
    }
}

/// As a rule of Traefik, and as `adsum/check`.
fn routes(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let metadata = |uid| json!({"namespace": "shop", "name": "web", "uid": uid, "annotations": {"adsum/check": text}});
    let labels = json!({"app": "web"});
    let template =
        json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "app", "image": "web:v1"}]}});
    let all = [
        ("apps/v1", "Deployment", json!({"replicas": 1, "selector": {"matchLabels": labels}, "template": template})),
        ("v1", "Service", json!({"selector": labels, "ports": [{"port": 80}]})),
        (
            "traefik.io/v1alpha1",
            "IngressRoute",
            json!({"routes": [{"match": text, "services": [{"name": "web", "port": 80}]}]}),
        ),
    ];
    let all =
        all.map(|(api, kind, spec)| json!({"apiVersion": api, "kind": kind, "metadata": metadata(kind), "spec": spec}));
    objects(Registry::builtin(), json!(all).to_string().as_bytes());
}

/// What `--at`, `--since` and `--until` are given.
fn times(input: &[u8]) {
    let text = &String::from_utf8_lossy(input);
    let local = times::LocalTime::now();
    let read = [local.past("", text), local.end("", text, None), local.end("", text, Some(Timestamp::from_millis(0)))];
    read.into_iter().flatten().for_each(|time| drop((local.show(time), local.zone_at(time))));
}

/// What an API server sends. The session must end when it hangs up.
fn exec_over_spdy(input: &[u8]) {
    let connection = tokio::io::join(Cursor::new(input.to_vec()), tokio::io::sink());
    RUNTIME.block_on(async {
        let Ok(mut tunnel) = spdy::open(connection).await else { return };
        while tunnel.receiver.receive().await.is_ok() {}
    });
}

fn read_again<T: FromStr + Display>(text: &str) {
    if let Ok(written) = text.parse().map(|read: T| read.to_string()) {
        assert_eq!(written.parse().ok().map(|read: T| read.to_string()), Some(written), "{text:?}");
    }
}

/// What is typed as a flag or a parameter, and free text from a cluster.
fn words(input: &[u8]) {
    let text: &str = &String::from_utf8_lossy(input);
    read_again::<LocationName>(text);
    read_again::<WorkloadRef>(text);
    read_again::<ImagePattern>(text);
    read_again::<Timestamp>(text);
    read_again::<KindName>(text);
    if let Ok(selector) = text.parse::<Selector>() {
        let picks = |it: &Selector| it.matches(&oslo(), &Labels::default());
        assert_eq!(picks(&selector.as_str().parse().unwrap()), picks(&selector));
    }
    assert!(!text::printable(text).contains(char::is_control) && !text::scrub(text).contains(char::is_control));
    let _ = (
        ImageReference::of(text).name(),
        ImageReference::of(text).version(),
        ImageId::of_status(text).map(|it| it.short()),
    );
    let _ = (parse_duration(text), text.parse::<AlertDelay>(), text::from_hex::<4>(text), text::excerpt(text));
    let _ = (ReceiverUrl::new(ReceiverFormat::Webhook, text), SigningKeys::parse(text, "the fuzzer"));
    let _ = serde_json::from_str::<GateQuery>(text).map(|query| GateTerms::new(&query, false));
    let _ = adsum_collector::cluster::location_names(&Vec::from_iter(text.lines().map(String::from)));
    fuzzing::read_cursor(text);
    fuzzing::read_sign_in(input);
    // Without TLS it opens no file.
    let _ = Database::new(&format!("{text}&sslmode=disable"), None).map(|it| it.address());
}

/// Bytes that arrive in pieces, whose size is the first of them. How they are cut must not matter.
fn streams(input: &[u8]) {
    let Some((size, bytes)) = input.split_first() else { return };
    let size = usize::from(*size).max(1);
    let mut stream = Utf8Stream::default();
    let decoded: String = bytes.chunks(size).map(|piece| stream.decode(piece)).collect();
    assert_eq!(decoded + &stream.finish(), String::from_utf8_lossy(bytes));

    let unfragmented = |size: usize| {
        let mut reader = fragments::Unfragmented::new(bytes, Default::default());
        let mut all = vec![0; bytes.len()];
        for piece in all.chunks_mut(size) {
            reader.read_exact(piece).now_or_never().unwrap().unwrap();
        }
        all
    };
    assert_eq!(unfragmented(size), unfragmented(usize::MAX));
}
