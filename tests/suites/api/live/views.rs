//! The grid, one workload, and the locations.

use adsum_tests::scripted::{report, stateful_set};
use serde_json::{Value, json};

use super::{counts, crashing, fleet, grid, history, lines, locations, places, workload};
use crate::api::{ADMIN, Server};

#[tokio::test]
async fn the_grid_is_narrowed_by_search_state_and_drift_and_grouped_by_environment() {
    let server = Server::new().await;
    let mut collectors = Vec::new();
    for (name, env, tag) in [("kyiv", "prod", "1.10"), ("oslo", "prod", "1.9"), ("rome", "lab", "1.11")] {
        collectors.push(server.location(name, &[]).await);
        collectors.last_mut().unwrap().report(vec![report("shop/web", tag, 3)]).await;
        server.label(name, json!({"env": env})).await;
        server.environment(env, format!("env={env}").into()).await;
    }
    collectors[2].report(vec![crashing("bank/api"), stateful_set("bank/db", "v1", 3)]).await;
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
    let mut oslo = server.location("oslo", &[]).await;
    let _rome = server.location("rome", &["shop/w119"]).await;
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
    oslo.report((120..260).map(|number| report(&format!("shop/w{number:03}"), "v1", 3)).collect()).await;
    console.look(fleet(json!({}))).await;
    console.shows(|it| it["grid"]["rows"].as_array().unwrap().len(), 250).await;
}

#[tokio::test]
async fn a_workload_comes_a_page_at_a_time_worst_first_with_one_place_in_full_and_its_history() {
    let server = Server::new().await;
    let mut collectors = Vec::new();
    for number in 0..27 {
        collectors.push(server.location(&format!("s{number:02}"), &["shop/web"]).await);
    }
    let mut console = server.console(ADMIN).await;
    console.look(workload("web", 0, None)).await;
    collectors[26].report(vec![crashing("shop/web")]).await;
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
