//! What a console is sent.

use std::fmt::Debug;
use std::time::{Duration, Instant};

use adsum_model::link::{FromAggregator, Report};
use adsum_model::reason::Reason;
use adsum_tests::PATIENCE;
use adsum_tests::scripted::{Scripted, failing, hello, key, report, stateful_set};
use serde_json::{Value, json};

use super::{ADMIN, START, Server, Stream};
use crate::assert_mentions;

const NOTHING: [&str; 0] = [];

struct Console {
    stream: Stream,
    id: u32,
    /// The latest of each part.
    shown: Value,
}

impl Server {
    async fn console(&self, token: &str) -> Console {
        let mut stream =
            Stream { channel: self.client(token).open("/v1/live", &()).await.unwrap(), cursor: String::new() };
        stream.expect(&["hello"]).await;
        Console { stream, id: 0, shown: Value::Null }
    }
}

impl Console {
    /// Subscribes, and returns the first frame that answers.
    async fn look(&mut self, mut subscription: Value) -> Value {
        (self.id, self.shown) = (self.id + 1, json!({}));
        subscription["id"] = self.id.into();
        self.stream.channel.send(subscription.to_string()).await.unwrap();
        self.frame().await
    }

    async fn frame(&mut self) -> Value {
        loop {
            let frame = self.stream.message().await;
            assert_eq!(frame["type"], "frame", "{frame}");
            if frame["id"] == self.id {
                self.shown.as_object_mut().unwrap().extend(frame.as_object().unwrap().clone());
                return frame;
            }
        }
    }

    /// Waits until the page shows this, and returns the parts that were sent meanwhile.
    async fn shows<T: PartialEq<E> + Debug, E: Debug>(
        &mut self,
        gist: impl Fn(&Value) -> T,
        expected: E,
    ) -> Vec<String> {
        let (began, mut sent) = (Instant::now(), Vec::new());
        while gist(&self.shown) != expected {
            assert!(began.elapsed() < PATIENCE, "expected {expected:?}, and last saw {:?}", gist(&self.shown));
            sent.extend(parts(&self.frame().await));
        }
        sent.sort();
        sent.dedup();
        sent
    }
}

fn parts(frame: &Value) -> Vec<String> {
    let mut names = Vec::from_iter(frame.as_object().unwrap().keys().cloned());
    names.retain(|it| !["type", "id", "time"].contains(&it.as_str()));
    names.sort();
    names
}

/// The fleet view. Each setting goes where it belongs.
fn fleet(settings: Value) -> Value {
    let all = json!({"first": 0, "count": 1_000});
    let mut subscription = json!({"view": {"type": "fleet", "rows": all, "columns": all}});
    for (name, value) in settings.as_object().unwrap() {
        let place = if name == "filter" || name == "search" { &mut subscription } else { &mut subscription["view"] };
        place[name] = value.clone();
    }
    subscription
}

fn workload(name: &str, page: u64, focus: Option<&str>) -> Value {
    json!({"filter": {"workload": name}, "view": {"type": "workload", "page": page, "focus": focus}})
}

fn locations(search: &str, page: u64) -> Value {
    json!({"search": search, "view": {"type": "locations", "page": page}})
}

fn words(value: &Value) -> String {
    match value {
        // Nearly all here are of this kind.
        Value::String(text) => text.replace("/deployment:", "/"),
        Value::Array(items) => Vec::from_iter(items.iter().map(words)).join(","),
        Value::Null => "-".into(),
        other => other.to_string(),
    }
}

/// These fields of each item of a list.
fn lines(list: &Value, fields: &[&str]) -> Vec<String> {
    let line = |item: &Value| Vec::from_iter(fields.iter().map(|it| words(&item[it]))).join(" ");
    list.as_array().unwrap().iter().map(line).collect()
}

/// `COLUMNS | WORKLOAD: COLUMN VERSION STATE, … | …`.
fn grid(frame: &Value) -> String {
    let cell = |(column, it): (&String, &Value)| {
        format!(
            "{column} {} {}",
            it["version"].as_str().filter(|it| !it.is_empty()).unwrap_or("-"),
            words(&it["state"])
        )
    };
    let cells = |row: &Value| Vec::from_iter(row["cells"].as_object().unwrap().iter().map(cell)).join(", ");
    let rows =
        frame["grid"]["rows"].as_array().unwrap().iter().map(|it| format!("{}: {}", words(&it["workload"]), cells(it)));
    Vec::from_iter([lines(&frame["grid"]["columns"], &["name"]).join(" ")].into_iter().chain(rows)).join(" | ")
}

fn counts(frame: &Value) -> Value {
    frame["overview"]["states"].clone()
}

fn concerns(frame: &Value) -> Vec<String> {
    lines(&frame["overview"]["concerns"], &["locations", "unseen", "records", "confirmedAt", "message"])
}

fn places(frame: &Value) -> Vec<String> {
    lines(&frame["workload"]["places"], &["location", "state", "confirmedAt"])
}

fn history(frame: &Value) -> Vec<String> {
    lines(&frame["history"]["items"], &["location", "event"])
}

fn crashing(workload: &str) -> Report {
    failing(workload, "v2", Reason::CONTAINER_EXITED, "it exited")
}

#[tokio::test]
async fn records_are_counted_and_troubles_are_grouped_by_cause() {
    let server = Server::new().await;
    let all = ["shop/api", "shop/cart", "shop/web"];
    let (mut oslo, mut rome) = (server.location("oslo", &all).await, server.location("rome", &all).await);
    let mut console = server.console(ADMIN).await;
    assert_eq!(counts(&console.look(fleet(json!({}))).await), json!({"ready": 6}));

    let waiting = failing("shop/api", "v2", Reason::UNSCHEDULABLE, "0/3 nodes");
    oslo.report(vec![waiting, crashing("shop/cart"), crashing("shop/web")]).await;
    rome.report(vec![Report::new(key("shop/api"), Err("bad JSON".into())), crashing("shop/web")]).await;
    console.shows(counts, json!({"failed": 4, "unknown": 1, "ready": 1})).await;
    let troubles = &console.shown["overview"]["troubles"];
    assert_eq!(
        lines(troubles, &["state", "cause", "records", "workloadCount"]),
        ["failed container exited 3 2", "failed unschedulable 1 1", "unknown unreadable 1 1"]
    );
    let affected = |position: usize| lines(&troubles[position]["workloads"], &["workload", "locations", "notServing"]);
    assert_eq!(affected(0), ["shop/web oslo,rome 2", "shop/cart oslo 1"]);
    assert_eq!(affected(2), ["shop/api rome 0"]);
    assert_mentions(&words(&troubles[0]["workloads"][0]["message"]), &["it exited"]);
    let unreadable = console.look(workload("shop/api", 0, None)).await;
    assert_eq!(places(&unreadable), ["oslo failed -", "rome unknown -"]);
}

#[tokio::test]
async fn a_silent_stale_or_expired_location_is_a_concern_and_nothing_of_it_is_ready() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/web"]).await;
    drop(server.location("rome", &["shop/cart", "shop/web"]).await);
    let mut console = server.console(ADMIN).await;
    console.look(fleet(json!({}))).await;
    console.shows(concerns, ["rome false 0 - its collector is not connected"]).await;

    for silence in [Duration::from_secs(60), Duration::from_mins(45), Duration::from_hours(24)] {
        server.pass(silence);
        oslo.prove().await;
        let time = server.get("/v1/matrix").await["time"].clone();
        console.shows(|it| it["time"].clone(), time).await;
        console.shows(concerns, [format!("rome true 2 {START} its collector is not connected")]).await;
        console.shows(counts, json!({"ready": 1, "unknown": 2})).await;
        console.shows(grid, "oslo rome | shop/cart: rome v1 unknown | shop/web: oslo v1 ready, rome v1 unknown").await;
        let cells = &console.shown["grid"]["rows"][1]["cells"];
        assert_eq!(json!([cells["oslo"]["confirmedAt"], cells["rome"]["confirmedAt"]]), json!([null, START]));
        console.shows(|it| it["roster"]["troubled"].clone(), 1).await;
    }
    let searched = console.look(fleet(json!({"search": "nothing-has-this"}))).await;
    assert_eq!(grid(&searched), "rome", "it may be there");
    assert_eq!(concerns(&searched), [format!("rome true 0 {START} its collector is not connected")]);
    let expired = console.look(workload("shop/web", 0, None)).await;
    assert_eq!(places(&expired), [format!("rome unknown {START}"), "oslo ready -".into()]);
    assert_eq!(expired["workload"]["focus"].get("record"), None);
}

#[tokio::test]
async fn data_ages_on_the_page_while_the_store_takes_no_writes_and_the_history_catches_up() {
    let server = Server::new().await;
    let _oslo = server.location("oslo", &["shop/web"]).await;
    let (mut overview, mut detail) = (server.console(ADMIN).await, server.console(ADMIN).await);
    assert_eq!(counts(&overview.look(fleet(json!({}))).await), json!({"ready": 1}));
    detail.look(workload("shop/web", 0, None)).await;

    server.store.fill();
    server.pass(Duration::from_secs(60));
    overview.shows(counts, json!({"unknown": 1})).await;
    overview.shows(|it| words(&it["roster"]["faults"]).contains("free disk space"), true).await;
    detail.shows(places, [format!("oslo unknown {START}")]).await;
    assert_eq!(history(&detail.shown), ["oslo seen"]);

    server.store.free();
    detail.shows(history, ["oslo wentSilent", "oslo seen"]).await;
}

#[tokio::test]
async fn locations_that_never_connected_or_are_contested_or_do_not_exist_are_concerns() {
    let server = Server::new().await;
    for name in ["a", "b", "c", "d"] {
        server.enrol(name).await;
    }
    let mut oslo = server.location("oslo", &["shop/web"]).await;
    let mut rival = Scripted::dial(&server.enrol("oslo").await).await;
    rival.send(hello("oslo", "second")).await;
    assert!(matches!(rival.receive().await, FromAggregator::Standby(_)));
    server.pass(Duration::from_secs(60));
    oslo.prove().await;

    let mut console = server.console(ADMIN).await;
    let frame = console.look(fleet(json!({}))).await;
    let contested = "oslo false 0 - two collectors claim this location; give each cluster its own";
    assert_eq!(concerns(&frame), ["a,b,c true 0 - no collector has connected yet", contested]);
    assert_eq!(frame["overview"]["concerns"][0]["locationCount"], 4);
    assert_eq!(frame["grid"]["rows"][0]["unseen"], json!({"a": 1, "b": 1, "c": 1, "d": 1}));
    let mistyped = console.look(fleet(json!({"filter": {"location": "olso"}}))).await;
    assert_eq!(concerns(&mistyped), ["olso true 0 - no such location"]);
}

#[tokio::test]
async fn a_rollout_comes_moves_and_goes_and_is_not_claimed_of_a_silent_location() {
    let server = Server::new().await;
    let (mut oslo, mut rome) =
        (server.location("oslo", &["shop/web"]).await, server.location("rome", &["shop/web"]).await);
    let rollouts =
        |it: &Value| lines(&it["overview"]["rollouts"], &["workload", "version", "ready", "desired", "location"]);
    let mut console = server.console(ADMIN).await;
    assert_eq!(rollouts(&console.look(fleet(json!({}))).await), NOTHING);

    rome.report(vec![report("shop/web", "v2", 1)]).await;
    console.shows(rollouts, ["shop/web v2 1 3 rome"]).await;
    server.pass(Duration::from_secs(1));
    oslo.report(vec![report("shop/web", "v2", 2)]).await;
    console.shows(rollouts, ["shop/web v2 3 6 rome"]).await;
    rome.report(vec![report("shop/web", "v2", 3)]).await;
    console.shows(rollouts, ["shop/web v2 2 3 oslo"]).await;
    assert_eq!(console.shown["overview"]["rollouts"][0]["states"], json!({"deploying": 1, "ready": 1}));
    server.pass(Duration::from_secs(60));
    console.shows(rollouts, NOTHING).await;
}

#[tokio::test]
async fn what_is_expected_and_not_reported_is_missing_in_every_view() {
    let server = Server::new().await;
    let _sites = (server.location("oslo", &["shop/web"]).await, server.location("rome", &[]).await);
    server.follow("expect:\n  - workloads: [shop/web, shop/new]\n").await.unwrap();
    let mut console = server.console(ADMIN).await;
    let frame = console.look(fleet(json!({}))).await;
    assert_eq!(counts(&frame), json!({"missing": 3, "ready": 1}));
    assert_eq!(
        lines(&frame["overview"]["troubles"][0]["workloads"], &["workload", "locations"]),
        ["shop/new oslo,rome", "shop/web rome"]
    );
    assert_eq!(
        grid(&frame),
        "oslo rome | shop/new: oslo - missing, rome - missing | shop/web: oslo v1 ready, rome - missing"
    );
    assert_eq!(places(&console.look(workload("shop/web", 0, None)).await), ["rome missing -", "oslo ready -"]);
    assert_eq!(console.look(locations("rome", 0)).await["locations"]["items"][0]["workloads"]["missing"], 2);
}

#[tokio::test]
async fn the_grid_is_narrowed_by_search_state_and_drift_and_grouped_by_environment() {
    let server = Server::new().await;
    let mut sites = Vec::new();
    for (name, env, tag) in [("kyiv", "prod", "1.10"), ("oslo", "prod", "1.9"), ("rome", "lab", "1.11")] {
        sites.push(server.location(name, &[]).await);
        sites.last_mut().unwrap().report(vec![report("shop/web", tag, 3)]).await;
        server.label(name, json!({"env": env})).await;
        server.environment(env, format!("env={env}").into()).await;
    }
    sites[2].report(vec![crashing("bank/api"), stateful_set("bank/db", "v1", 3)]).await;
    let mut console = server.console(ADMIN).await;
    for (settings, expected) in [
        (json!({"search": "WEB 1.9"}), "oslo | shop/web: oslo 1.9 ready"),
        (json!({"search": "example/bank/db"}), "rome | bank/statefulset:db: rome v1 ready"),
        (json!({"search": "kyiv"}), "kyiv | shop/web: kyiv 1.10 ready"),
        (json!({"search": "kyiv bank ü"}), ""),
        (json!({"states": ["failed", "down", "failed"]}), "rome | bank/api: rome v2 failed"),
        (json!({"drift": true}), "kyiv oslo rome | shop/web: kyiv 1.10 ready, oslo 1.9 ready, rome 1.11 ready"),
        (json!({"drift": true, "filter": {"env": "lab"}}), "rome"),
        (json!({"filter": {"location": "oslo"}}), "oslo | shop/web: oslo 1.9 ready"),
        (json!({"by": "environment", "states": ["failed"]}), "lab | bank/api: lab v2 failed"),
    ] {
        assert_eq!(grid(&console.look(fleet(settings.clone())).await), expected, "{settings}");
    }
    assert_eq!(
        counts(&console.shown),
        json!({"failed": 1, "ready": 4}),
        "choosing a state leaves the others to choose"
    );
    let frame = console.look(fleet(json!({"by": "environment", "filter": {"namespace": "shop"}}))).await;
    let row = &frame["grid"]["rows"][0];
    assert_eq!(json!([row["states"], row["cells"]["prod"]["states"]]), json!([{"ready": 3}, {"ready": 2}]));
    assert_eq!(row["drift"], json!(["1.9 is behind prod, which has 1.10"]));
    assert_eq!(frame["roster"]["environments"], json!(["lab", "prod"]));
}

#[tokio::test]
async fn only_the_window_is_sent_and_one_past_the_end_is_moved_back() {
    let server = Server::new().await;
    let (mut oslo, _rome) = (server.location("oslo", &[]).await, server.location("rome", &["shop/w119"]).await);
    oslo.report((0..120).map(|number| report(&format!("shop/w{number:03}"), "v1", 3)).collect()).await;
    let mut console = server.console(ADMIN).await;
    let window = |row: u64, column: u64| {
        fleet(json!({"rows": {"first": row, "count": 2}, "columns": {"first": column, "count": 1}}))
    };
    assert_eq!(grid(&console.look(window(7, 0)).await), "oslo | shop/w007: oslo v1 ready | shop/w008: oslo v1 ready");

    let last = console.look(window(u64::MAX, u64::MAX)).await;
    assert_eq!(grid(&last), "rome | shop/w118:  | shop/w119: rome v1 ready");
    assert_eq!(lines(&json!([last["grid"]]), &["firstRow", "rowCount", "firstColumn", "columnCount"]), ["118 120 1 2"]);
    assert_eq!(last["grid"]["rows"][1]["states"], json!({"ready": 2}));
    assert_eq!(console.look(fleet(json!({}))).await["grid"]["rows"].as_array().unwrap().len(), 100);
}

#[tokio::test]
async fn only_the_parts_that_changed_are_sent_again() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/cart", "shop/web"]).await;
    let (mut console, first_row) = (server.console(ADMIN).await, fleet(json!({"rows": {"first": 0, "count": 1}})));
    assert_eq!(parts(&console.look(first_row.clone()).await), ["grid", "overview", "roster"]);
    assert_eq!(parts(&console.frame().await), NOTHING);
    oslo.report(vec![crashing("shop/web")]).await;
    assert_eq!(console.shows(counts, json!({"failed": 1, "ready": 1})).await, ["overview"]);
    oslo.report(vec![report("shop/cart", "v2", 3)]).await;
    assert_eq!(console.shows(grid, "oslo | shop/cart: oslo v2 ready").await, ["grid"]);
    assert_eq!(parts(&console.look(first_row).await), ["grid", "overview", "roster"]);

    assert_eq!(parts(&console.look(workload("web", 0, None)).await), ["history", "roster", "why", "workload"]);
    server.pass(Duration::from_secs(1));
    assert_eq!(console.shows(|it| it["time"] == START, false).await, NOTHING, "a later time is no news");
}

#[tokio::test]
async fn a_workload_comes_a_page_at_a_time_worst_first_with_one_place_in_full_and_its_history() {
    let server = Server::new().await;
    let mut sites = Vec::new();
    for number in 0..27 {
        sites.push(server.location(&format!("s{number:02}"), &["shop/web"]).await);
    }
    let mut console = server.console(ADMIN).await;
    console.look(workload("web", 0, None)).await;
    sites[26].report(vec![crashing("shop/web")]).await;
    console.shows(|it| places(it)[..2].to_vec(), ["s26 failed -", "s00 ready -"]).await;
    console.shows(|it| it["why"]["summary"].clone(), "1 location: container exited; 26: ready").await;
    console.shows(|it| history(it)[0].clone(), "s26 stopped").await;
    let found = &console.shown["workload"];
    let replicas = |place: &Value| place["record"]["status"]["versions"][0]["replicas"].as_array().map_or(0, Vec::len);
    assert_eq!((replicas(&found["focus"]), replicas(&found["places"][0])), (3, 0));
    assert_eq!(found["focus"]["location"], "s26");

    let last = console.look(workload("shop/web", u64::MAX, Some("s03"))).await;
    assert_eq!(last["workload"]["paging"], json!({"page": 1, "size": 25, "total": 27}));
    assert_eq!(places(&last), ["s24 ready -", "s25 ready -"]);
    assert_eq!(last["workload"]["focus"]["location"], "s03");
    assert_eq!(history(&last), ["s25 seen", "s24 seen", "s03 seen"]);
    assert_eq!(console.look(workload("shop/web", 0, Some("nowhere"))).await["workload"].get("focus"), None);
    let mistyped = console.look(workload("shop/wbe", 0, None)).await;
    assert_eq!((places(&mistyped).len(), &mistyped["why"]["suggestions"]), (0, &json!(["shop/web"])));
}

#[tokio::test]
async fn locations_come_troubled_first_and_are_found_by_name_label_or_version() {
    let server = Server::new().await;
    let _sites = (server.location("kyiv", &["shop/cart", "shop/web"]).await, server.location("oslo", &[]).await);
    server.label("kyiv", json!({"ring": "canary"})).await;
    for number in 0..50 {
        server.enrol(&format!("store-{number:02}")).await;
    }
    let listed = |frame: &Value| lines(&frame["locations"]["items"], &["name", "link"]);
    let mut console = server.console(ADMIN).await;
    for (search, page, expected) in [
        ("", 9, &["kyiv connected", "oslo connected"][..]),
        ("V1.34", 0, &["kyiv connected", "oslo connected"]),
        ("store 07", 0, &["store-07 never"]),
        ("nowhere", 3, &[]),
        ("ring=canary", 0, &["kyiv connected"]),
    ] {
        assert_eq!(listed(&console.look(locations(search, page)).await), expected, "{search}");
    }
    assert_eq!(console.shown["locations"]["items"][0]["workloads"]["states"], json!({"ready": 2}));
    assert_eq!(lines(&json!([console.shown["roster"]]), &["locations", "troubled"]), ["52 50"]);
}

#[tokio::test]
async fn a_refusal_leaves_the_stream_open_and_ends_when_its_cause_does() {
    let server = Server::new().await;
    let _oslo = server.location("oslo", &["bank/web", "shop/web"]).await;
    let mut console = server.console(ADMIN).await;
    for (subscription, hint) in [
        (fleet(json!({"states": ["green"]})), "is not a state"),
        (fleet(json!({"search": "a b c d e f g h i"})), "at most 8 words"),
        (fleet(json!({"filter": {"selector": "a=b c"}})), "at column 5"),
        (json!({"view": {"type": "workload"}}), "name a workload"),
        (workload("web", 0, None), "choose one of bank/web, shop/web"),
        (fleet(json!({"filter": {"env": "prod"}})), "there is no environment prod"),
    ] {
        let frame = console.look(subscription).await;
        assert_eq!(parts(&frame), ["refused", "roster"]);
        assert_mentions(&words(&frame["refused"]["message"]), &[hint]);
    }
    assert_eq!(parts(&console.frame().await), ["refused", "roster"]);
    server.environment("prod", "!ring".into()).await;
    let sent = console.shows(|it| counts(it)["ready"].clone(), 2).await;
    assert_mentions(&sent.join(" "), &["grid", "roster"]);
    assert_eq!(console.frame().await.get("refused"), None);
}

#[tokio::test]
async fn a_malformed_subscription_is_explained_and_closes_the_stream() {
    let server = Server::new().await;
    for text in ["{", r#"{"id":1,"view":{"type":"map"}}"#, r#"{"id":1,"view":{"type":"locations","page":-1}}"#] {
        let mut stream = server.console(ADMIN).await.stream;
        stream.channel.send(text.into()).await.unwrap();
        assert_mentions(&stream.message().await.to_string(), &["bad_request", "the subscription is malformed"]);
        assert!(stream.channel.receive().await.is_err());
    }
}

#[tokio::test]
async fn a_limited_token_is_sent_nothing_past_its_limits_whatever_others_have_asked() {
    let server = Server::new().await;
    let mut sites = Vec::new();
    for (name, env, tag) in [("oslo", "north", "1.0"), ("rome", "south", "9.9.9")] {
        let mut site = server.location(name, &[]).await;
        site.report(vec![report("shop/web", tag, 3), crashing("bank/ledger"), report("bank/vault", "v2", 1)]).await;
        server.label(name, json!({"env": env})).await;
        server.environment(env, format!("env={env}").into()).await;
        sites.push(site);
    }
    let file = "environments:\n  all: env\nexpect:\n  - workloads: [bank/audit]\n";
    server.follow(file).await.unwrap();
    let mut admin = server.console(ADMIN).await;
    for (grant, hidden, states, foreign) in [
        (
            json!({"role": "reader", "namespaces": ["shop"]}),
            &["bank", "ledger", "vault", "audit"][..],
            json!({"ready": 2}),
            403,
        ),
        (
            json!({"role": "reader", "locations": ["oslo"]}),
            &["rome", "south", "9.9.9"],
            json!({"ready": 1, "failed": 1, "deploying": 1, "missing": 1}),
            0,
        ),
    ] {
        let mut console = server.console(&server.token(grant).await.0).await;
        for subscription in [
            fleet(json!({"by": "environment"})),
            fleet(json!({"search": "9.9"})),
            fleet(json!({"drift": true, "filter": {"env": "all"}})),
            workload("web", 0, Some("rome")),
            workload("ledge", 0, None),
            locations("", 0),
            fleet(json!({})),
        ] {
            admin.look(subscription.clone()).await;
            let frame = console.look(subscription).await.to_string();
            assert!(!frame.contains("refused") && !hidden.iter().any(|it| frame.contains(it)), "{frame}");
        }
        assert_eq!(counts(&console.shown), states);
        let asked = console.look(workload("bank/ledger", 0, None)).await;
        assert_eq!(asked["refused"]["status"].as_u64().unwrap_or_default(), foreign);
    }
}
