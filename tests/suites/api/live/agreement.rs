//! The CLI, the HTTP API and the console's frames give the same answers about one untidy fleet.

use std::collections::BTreeMap;
use std::time::Duration;

use adsum_aggregator::AlertRules;
use adsum_model::api::{AlertKind, StateOrMissing};
use adsum_model::link::Report;
use adsum_model::{Hold, Kind, Reason, WorkloadKey};
use adsum_tests::process::User;
use adsum_tests::scripted::{Scripted, altered, key, proof, report, stateful_set};
use serde_json::{Value, json};

use super::{Console, crashing, fleet, lines};
use crate::api::{ADMIN, Server};

const FLEET_FILE: &str = "
locations: {rome: {labels: {env: prod}}}
expect: [{workloads: ['shop/statefulset:db', shop/new], locations: [rome]}]
";

/// Names and values. Each is a parameter of the API, a flag of the CLI, and a field of a subscription's filter.
type Filter<'a> = &'a [(&'a str, &'a str)];

const LOCATION_FILTERS: [Filter<'static>; 4] =
    [&[], &[("env", "prod")], &[("location", "oslo,rome")], &[("selector", "env!=stores")]];

/// Nothing changes in it once this returns, since the clock stands still.
async fn untidy_fleet() -> Server {
    let server = Server::with_alert_rules(AlertRules::raising([AlertKind::Failed, AlertKind::Down])).await;
    server.follow(FLEET_FILE).await.unwrap();
    let usual = ["bank/api", "shop/cart", "shop/db", "shop/web"];
    drop(server.location("expired", &usual).await);
    server.pass(Duration::from_hours(25));
    drop(server.location("silent", &usual).await);

    let mut oslo = server.location("oslo", &usual).await;
    let database = WorkloadKey { kind: Kind::STATEFUL_SET, ..key("shop/db") };
    let crashing_database = Report { key: database, ..crashing("shop/db") };
    oslo.report(vec![crashing("shop/cart"), crashing_database, report("shop/web", "1.10", 3)]).await;
    oslo.report(Vec::from(["bank/audit", "bank/ledger", "bank/vault"].map(crashing))).await;
    let mut rome = server.location("rome", &usual).await;
    rome.report(vec![report("bank/api", "v1", 0), report("shop/web", "1.9", 3)]).await;
    let mut lab = server.location("lab", &usual).await;
    let hold = Hold { reason: Reason("RolloutPaused".into()), message: "it waits for a person".into() };
    let paused = altered("shop/cart", "v2", 1, |it| it.hold = Some(hold.into()));
    let unreadable = Report::new(key("bank/api"), Err("bad JSON".into()));
    lab.report(vec![paused, unreadable, Report::deleted(key("shop/web"))]).await;
    // Only its Deployments go on being proved current.
    let mut partial = server.location("partial", &usual).await;
    partial.report(vec![stateful_set("shop/db", "v1", 3)]).await;

    for (name, env) in [("oslo", "prod"), ("rome", "prod"), ("silent", "prod"), ("lab", "stage")] {
        server.label(name, json!({"env": env})).await;
    }
    let mut live = vec![oslo, rome, lab];
    // More than fit on one page of a workload's locations.
    for name in (0..25).map(|number| format!("store-{number:02}")) {
        live.push(server.location(&name, &["shop/web"]).await);
        server.label(&name, json!({"env": "stores"})).await;
    }
    for env in ["prod", "stage", "stores"] {
        server.environment(env, format!("env={env}").into()).await;
    }

    for name in ["expired", "silent"] {
        server.await_value(&format!("/v1/locations/{name}"), "link", json!("disconnected")).await;
    }
    // Long enough for alerts to fire.
    for _ in 0..8 {
        server.judged().await;
        server.pass(Duration::from_secs(45));
        partial.heartbeat(u64::MAX, vec![proof(Kind::DEPLOYMENT, None)]).await;
        futures::future::join_all(live.iter_mut().map(|collector| collector.prove())).await;
    }
    server.judged().await;
    live.into_iter().chain([partial]).for_each(Scripted::keep_connected);
    server
}

/// One token at all three interfaces.
struct Clients<'a> {
    server: &'a Server,
    token: String,
    user: User,
    console: Console,
    /// They are gathered, so that one run names them all.
    disagreements: Vec<String>,
}

impl<'a> Clients<'a> {
    async fn new(server: &'a Server, token: &str) -> Self {
        let mut user = User::default();
        user.set("ADSUM_ENDPOINT", &server.url);
        user.set("ADSUM_TOKEN", token);
        Self { server, token: token.into(), user, console: server.console(token).await, disagreements: Vec::new() }
    }

    async fn api(&self, route: &str, filter: Filter<'_>) -> Value {
        self.server.client(&self.token).get(&format!("/v1/{route}"), &filter).await.unwrap()
    }

    fn cli_text(&self, command: &str, filter: Filter<'_>) -> String {
        let argument = |(name, value): &(&str, &str)| match *name {
            "workload" => (*value).to_owned(),
            "drift" => "--drift".to_owned(),
            _ => format!("--{name} {value}"),
        };
        self.user.run(&format!("{command} {}", Vec::from_iter(filter.iter().map(argument)).join(" ")))
    }

    fn cli(&self, command: &str, filter: Filter<'_>) -> Value {
        serde_json::from_str(&self.cli_text(&format!("{command} -o json"), filter)).unwrap()
    }

    async fn frame(&mut self, mut subscription: Value, filter: Filter<'_>) -> Value {
        subscription["filter"] = json!(BTreeMap::from_iter(filter.iter().copied()));
        self.console.look(subscription).await
    }

    /// The first answer must not be empty, and the others must equal it.
    fn compare(&mut self, question: &str, filter: Filter<'_>, answers: &[Value]) {
        let is_empty = [json!(null), json!([]), json!({})].contains(&answers[0]);
        if is_empty || answers.iter().any(|it| *it != answers[0]) {
            let answers = Vec::from_iter(answers.iter().map(Value::to_string)).join("\n  ");
            self.disagreements.push(format!("{question} for {filter:?}:\n  {answers}"));
        }
    }

    async fn compare_matrix(&mut self, filter: Filter<'_>, by: &str, option: Filter<'_>) {
        let asked = [filter, &[("by", by)], option].concat();
        let view = match option {
            [("state", states)] => json!({"by": by, "states": Vec::from_iter(states.split(','))}),
            _ => json!({"by": by, "drift": !option.is_empty()}),
        };
        let matrix = self.api("matrix", &asked).await;
        let frame = self.frame(fleet(view), filter).await;
        let answers = [&matrix["items"], &self.cli("matrix", &asked)["items"]].map(as_grid_rows);
        let mut rows = frame["grid"]["rows"].clone();
        rows.as_array_mut().unwrap().iter_mut().for_each(|row| drop(row.as_object_mut().unwrap().remove("states")));
        self.compare("the rows", &asked, &[&answers[..], &[rows]].concat());

        // An environment's heading ends with its number of locations, in brackets.
        let table = self.cli_text("matrix -o wide", &asked);
        let headings = table.lines().next().unwrap_or_default().split_whitespace().skip(1);
        let headings = Vec::from_iter(headings.filter(|it| it.trim_matches(['(', ')']).parse::<u32>().is_err()));
        self.compare("the columns", &asked, &[json!(headings), json!(lines(&frame["grid"]["columns"], &["name"]))]);

        if by == "location" && option.is_empty() {
            let counts = count(cells(&matrix).map(|(_, state)| state));
            self.compare("the counts", &asked, &[counts, frame["overview"]["states"].clone()]);
        }
    }

    async fn compare_workload(&mut self, filter: Filter<'_>) {
        let page = |number: u32| json!({"view": {"type": "workload", "page": number}});
        let frame = self.frame(page(0), filter).await;
        let first_page = items(&frame["workload"]["places"]);
        let mut shown = first_page.to_vec();
        if frame["workload"]["paging"]["total"] != shown.len() {
            shown.extend_from_slice(items(&self.frame(page(1), filter).await["workload"]["places"]));
        }

        let why = self.api("why", filter).await;
        self.compare("why", filter, &[why.clone(), self.cli("why", filter), frame["why"].clone()]);

        // The matrix has a row for each kind. `why` and the console give the worst kind in each location.
        let mut by_urgency = Vec::from_iter(cells(&self.api("matrix", filter).await));
        by_urgency.sort_by_key(|(_, state)| std::cmp::Reverse(state.urgency()));
        let worst = BTreeMap::from_iter(by_urgency);
        let states = BTreeMap::from_iter(shown.iter().map(|it| (it["location"].as_str().unwrap(), &it["state"])));
        self.compare("the state in each location", filter, &[json!(worst), json!(states)]);
        self.compare("the states of why", filter, &[count(worst.into_values()), why["states"].clone()]);

        let list = self.api("deployments", filter).await;
        let answers = [&list, &self.cli("get-deployments", filter)].map(|it| pick(it, &["items", "unseen", "missing"]));
        self.compare("the list", filter, &answers);
        let records = Vec::from_iter(shown.iter().map(|it| &it["record"]).filter(|it| !it.is_null()));
        let listed = |record: &&Value| {
            let is_same = |it: &&Value| it["name"] == record["name"] && it["workloadKind"] == record["workloadKind"];
            items(&list["items"]).iter().find(is_same).map(without_versions)
        };
        let listed = Vec::from_iter(records.iter().map(listed));
        self.compare("the records", filter, &[json!(listed), records.into_iter().map(without_versions).collect()]);

        // A frame has the history of the locations on its page.
        let on_the_page = lines(&json!(first_page), &["location"]).join(",");
        let mut asked = [filter, &[("limit", "200")]].concat();
        asked.extend((shown.len() > first_page.len()).then_some(("location", on_the_page.as_str())));
        let answers = [self.api("history", &asked).await, self.cli("history", &asked), frame["history"].clone()];
        self.compare("the history", &asked, &answers.map(|it| it["items"].clone()));
    }

    async fn compare_locations_and_alerts(&mut self, filter: Filter<'_>) {
        let mut page = self.frame(json!({"view": {"type": "locations"}}), filter).await["locations"].take();
        // The console puts those with something wrong first.
        page["items"].as_array_mut().unwrap().sort_by_key(|it| it["name"].to_string());
        let answers = [self.api("locations", filter).await, self.cli("locations", filter), page.clone()];
        self.compare("the locations", filter, &answers.map(|it| it["items"].clone()));

        let answers =
            [&self.api("alerts", filter).await["items"], &self.cli("alerts", filter)["items"], &page["alerts"]]
                .map(|alerts| json!(lines(alerts, &["id", "kind", "locations", "firedAt", "message"])));
        self.compare("the alerts", filter, &answers);
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

/// These fields of an object, if it has them and they are not empty lists.
fn pick(object: &Value, fields: &[&str]) -> Value {
    let present = fields.iter().filter_map(|field| Some((*field, object.get(field)?.clone())));
    present.filter(|(_, value)| *value != json!([])).collect()
}

fn as_grid_rows(rows: &Value) -> Value {
    let grid_row = |row: &Value| {
        let text = |field: &str| row[field].as_str().unwrap();
        let key = WorkloadKey::new(text("namespace"), text("workload"), Kind(text("workloadKind").into()));
        let mut row = row.clone();
        row["workload"] = key.qualified_name().into();
        row["kind"] = json!(key.kind);
        row["drift"] = items(&row["drift"]).iter().map(|it| it["message"].clone()).collect();
        pick(&row, &["workload", "kind", "cells", "groups", "unseen", "drift"])
    };
    items(rows).iter().map(grid_row).collect()
}

/// The column and the state of every cell.
fn cells(matrix: &Value) -> impl Iterator<Item = (String, StateOrMissing)> {
    let cells = items(&matrix["items"]).iter().flat_map(|row| row["cells"].as_object().unwrap());
    cells.map(|(column, cell)| (column.clone(), serde_json::from_value(cell["state"].clone()).unwrap()))
}

fn count(states: impl Iterator<Item = StateOrMissing>) -> Value {
    let mut counts: BTreeMap<&str, u32> = BTreeMap::new();
    states.for_each(|state| *counts.entry(state.as_str()).or_default() += 1);
    json!(counts)
}

/// A frame leaves out the replicas and containers of each version.
fn without_versions(record: &Value) -> Value {
    let mut record = record.clone();
    record["status"]["versions"].take();
    record
}

#[tokio::test(flavor = "multi_thread")]
async fn the_cli_the_api_and_the_console_give_the_same_answers() {
    let server = untidy_fleet().await;
    let limits = json!({"role": "reader", "namespaces": ["shop"], "locations": ["oslo", "rome", "silent"]});
    let mut disagreements = Vec::new();
    let (limited, _) = server.token(limits).await;
    for (token, filters) in [(ADMIN, &LOCATION_FILTERS[..]), (limited.as_str(), &LOCATION_FILTERS[..2])] {
        let mut clients = Clients::new(&server, token).await;
        for &filter in filters {
            for option in [&[][..], &[("state", "failed,down")], &[("state", "unknown,missing")], &[("drift", "true")]]
            {
                clients.compare_matrix(filter, "location", option).await;
                clients.compare_matrix(filter, "environment", option).await;
            }
            for workload in ["web", "shop/cart", "shop/db", "shop/statefulset:db"] {
                clients.compare_workload(&[filter, &[("workload", workload)]].concat()).await;
            }
            clients.compare_locations_and_alerts(filter).await;
        }
        clients.compare_matrix(&[("namespace", "shop")], "location", &[]).await;
        if token == ADMIN {
            clients.compare_workload(&[("workload", "bank/api")]).await;
        }
        disagreements.append(&mut clients.disagreements);
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));

    // The fleet is as untidy as it is meant to be, and the answer that they share is the right one.
    let mut admin = Clients::new(&server, ADMIN).await;
    let states = json!({"down": 1, "failed": 5, "missing": 2, "paused": 1, "ready": 36, "unknown": 10});
    assert_eq!(admin.frame(fleet(json!({})), &[]).await["overview"]["states"], states);
    let database = admin.api("why", &[("workload", "shop/db")]).await;
    assert_eq!(database["states"], json!({"failed": 1, "missing": 1, "ready": 1, "unknown": 3}));
    assert_eq!(lines(&admin.api("why", &[("workload", "web")]).await["deleted"], &["location"]), ["lab"]);
}
