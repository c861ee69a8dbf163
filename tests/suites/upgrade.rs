//! This build beside a binary of the first release. `tests/upgrade` builds that one, and runs these tests.

use adsum_model::observation::Problem;
use adsum_model::reason::Reason;
use adsum_tests::lab::{Cluster, SERVE, workload};
use adsum_tests::postgres::Database;
use adsum_tests::process::{Process, User, binary};
use adsum_tests::scripted::{altered, report};
use adsum_tests::steady::Steady;
use adsum_tests::{endpoint, eventually};
use serde_json::Value;

use crate::{answer, assert_mentions, fetch, gists, http};

const ADMIN: &str = "the-first-admin-token";

#[derive(Clone, Copy, Debug)]
enum Build {
    Released,
    Current,
}

impl Build {
    fn start(self, user: &User, arguments: &str) -> Process {
        let mut command = user.program(match self {
            Self::Released => std::env::var_os("ADSUM_RELEASED").expect("run tests/upgrade").into(),
            Self::Current => binary(),
        });
        command.env("ADSUM_TOKEN", ADMIN).args(arguments.split_whitespace());
        Process::start(command)
    }
}

struct Aggregator<'a> {
    process: Process,
    url: String,
    user: &'a User,
}

impl<'a> Aggregator<'a> {
    fn start(build: Build, user: &'a User, flags: &str) -> Self {
        let process = build.start(user, &format!("aggregator --listen 127.0.0.1:0 {flags}"));
        Self { url: process.url(), process, user }
    }

    fn client(&self, build: Build, command: &str, arguments: &str) -> Process {
        build.start(self.user, &format!("{command} --endpoint {} {arguments}", self.url))
    }

    /// The output of a client command that must succeed.
    #[track_caller]
    fn run(&self, build: Build, command: &str, arguments: &str) -> String {
        let (code, output, errors) = self.client(build, command, arguments).outcome();
        assert_eq!(code, Some(0), "{build:?} adsum {command} {arguments}: {output}{errors}");
        output
    }

    fn items(&self, route: &str) -> Vec<Value> {
        let body = answer(http().get(format!("{}/v1/{route}", self.url)).bearer_auth(ADMIN)).unwrap();
        serde_json::from_value(serde_json::from_str::<Value>(&body).unwrap()["items"].take()).unwrap()
    }

    #[track_caller]
    fn await_records(&self, expected: &[&str]) {
        eventually(|| gists(&self.items("deployments")), |records| records == expected);
    }

    fn collector_token(&self, location: &str) -> String {
        self.run(Build::Released, "token create", &format!("--role collector --location {location}")).trim().to_owned()
    }

    /// A scripted collector that reports `shop/web` at this version.
    fn scripted(&self, location: &str, token: &str, tag: &'static str) -> Steady {
        Steady::start(endpoint(&self.url, token), location, move || vec![report("shop/web", tag, 3)])
    }

    fn stop(mut self) {
        self.process.signal("TERM");
        assert_eq!(self.process.wait(), Some(0));
    }
}

#[test]
#[ignore = "needs the released binary; run tests/upgrade"]
fn either_collector_and_either_cli_work_with_the_other_releases_aggregator() {
    let cluster = Cluster::up("upgrade");
    for (server, collector, tag) in [(Build::Current, Build::Released, "v1"), (Build::Released, Build::Current, "v2")] {
        let user = User::default();
        let aggregator = Aggregator::start(server, &user, "--data-dir data --silent-after 20s");
        user.write("token", &aggregator.collector_token("east"));
        let flags =
            format!("--location east --token-file token --allow-exec --allow-logs --kubeconfig {}", cluster.kubeconfig);
        let _collector = aggregator.client(collector, "collector", &flags);
        let clients = [Build::Released, Build::Current];
        let watches = clients.map(|cli| aggregator.client(cli, "get-deployments", "--watch -o json"));
        cluster.apply(&workload("Deployment", "web", 1, tag, &format!("echo started; {SERVE}")));

        for (cli, watch) in clients.into_iter().zip(watches) {
            let run = |command, arguments: &str| aggregator.run(cli, command, arguments);
            // Only a collector that is asked, and answers, lets `--current` pass.
            run(
                "wait",
                &format!("shop/web --location east --current --version {tag} --until done --hold 1s --timeout 2m"),
            );
            crate::await_line(&watch, "web@east ready live");
            for command in ["get-deployments", "describe", "matrix", "history"] {
                assert_mentions(&run(command, "shop/web"), &["east", "ready", tag]);
            }
            assert_mentions(&run("why", "shop/web"), &["shop/web", "ready"]);
            assert_mentions(&run("locations", ""), &["east", "connected", "live", "exec,logs"]);
            assert_mentions(&run("replicas", "shop/web"), &["web-", tag, "yes"]);
            assert_eq!(run("logs", "shop/web"), "started\n");
            assert_eq!(run("exec", "shop/web -- cat /www/index.html").trim(), tag);
            assert_mentions(&run("audit", ""), &["logs", "exec cat", "granted"]);
        }
        let proved = || aggregator.items("locations")[0]["confirmedAt"].to_string();
        let before = proved();
        eventually(proved, |now| *now > before);
    }
}

/// Whether `new` has all that `old` has. It may have more fields.
fn keeps(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(old), _) => old.iter().all(|(key, value)| keeps(value, &new[key])),
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| keeps(old, new))
        }
        _ => old == new,
    }
}

/// Each list that comes from the store, and the fields of its items that do not change as time passes.
const STORED: [(&str, &[&str]); 8] = [
    ("deployments", &["/name", "/workload", "/lastModified", "/status/versions"]),
    ("locations", &["/name", "/labels", "/environments", "/collectorVersion"]),
    ("alerts", &["/id", "/firedAt", "/workload"]),
    ("tokens", &[""]),
    ("environments", &[""]),
    ("silences", &[""]),
    ("history", &[""]),
    ("audit", &[""]),
];

fn check_that_the_store_opens_whole(store: &str) {
    let user = User::default();
    let flags = format!("{store} --alert-on failed --alert-delay failed=1s");
    let old = Aggregator::start(Build::Released, &user, &flags);
    let token = old.collector_token("oslo");
    old.collector_token("rome");
    let broken = altered("shop/cart", "v1", 0, |observation| {
        observation.wanted.problem = Some(Problem::new(Reason::IMAGE_NOT_FOUND, "no such image", true).into());
    });
    let reports = move || vec![broken.clone(), report("shop/web", "v1", 3)];
    let collector = Steady::start(endpoint(&old.url, &token), "oslo", reports);
    old.await_records(&["cart@oslo failed live", "web@oslo ready live"]);
    old.run(Build::Released, "location label", "oslo env=prod");
    old.run(Build::Released, "env set", "prod env=prod");
    old.run(Build::Released, "silence", "rome --for 1h --comment moving");
    assert_eq!(old.client(Build::Released, "exec", "shop/web -- true").wait(), Some(125));
    let before = STORED.map(|(route, _)| eventually(|| old.items(route), |items| !items.is_empty()));
    drop(collector);
    old.stop();

    // No collector is connected, so all of this comes from the store.
    let new = Aggregator::start(Build::Current, &user, &flags);
    for ((route, fields), before) in STORED.into_iter().zip(before) {
        let after = new.items(route);
        for old in before {
            let is_kept = |new: &Value| {
                fields.iter().all(|field| keeps(old.pointer(field).unwrap(), new.pointer(field).unwrap()))
            };
            assert!(after.iter().any(is_kept), "{route} has lost {old}: {after:#?}");
        }
    }
    let _collector = new.scripted("oslo", &token, "v2");
    new.run(Build::Current, "wait", "shop/web --location oslo --version v2 --hold 1s --timeout 2m");
}

#[test]
#[ignore = "needs the released binary; run tests/upgrade"]
fn a_released_sqlite_store_opens_whole() {
    check_that_the_store_opens_whole("--data-dir data");
}

#[test]
#[ignore = "needs the released binary; run tests/upgrade"]
fn a_released_postgres_store_opens_whole() {
    check_that_the_store_opens_whole(&format!("--database-url {}", Database::default().url()));
}

/// If the format is the same, both aggregators serve. If the new one migrates it, the old one stops being ready.
#[test]
#[ignore = "needs the released binary; run tests/upgrade"]
fn aggregators_on_one_postgres_can_be_replaced_one_at_a_time() {
    let user = User::default();
    let database = Database::default();
    let flags = format!("--database-url {} --silent-after 20s", database.url());
    let format = || database.sql("SELECT format FROM adsum_store");
    let old = Aggregator::start(Build::Released, &user, &flags);
    let [oslo, rome] = ["oslo", "rome"].map(|location| old.collector_token(location));
    let on_old = old.scripted("oslo", &oslo, "v1");
    old.await_records(&["web@oslo ready live"]);
    let released_format = format();

    let new = Aggregator::start(Build::Current, &user, &flags);
    let _on_new = new.scripted("rome", &rome, "v1");
    let gate = "shop/web --location oslo,rome --version v1 --hold 1s --timeout 2m";
    if format() == released_format {
        // Each has one of the links, and forwards the gate's question to the other.
        old.run(Build::Released, "wait", gate);
        new.run(Build::Current, "wait", gate);
    } else {
        eventually(|| fetch(&format!("{}/readyz", old.url)), Option::is_none);
        assert!(fetch(&format!("{}/healthz", old.url)).is_some());
        assert_eq!(old.client(Build::Released, "token create", "--role reader").wait(), Some(1));
    }

    drop(on_old);
    old.stop();
    let _moved = new.scripted("oslo", &oslo, "v1");
    new.run(Build::Current, "wait", gate);
    assert!(fetch(&format!("{}/readyz", new.url)).is_some());
}
