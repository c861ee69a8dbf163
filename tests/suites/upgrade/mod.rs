//! This build beside a binary of the first release. `tests/upgrade` builds that one, and runs these tests.

mod clusters;
mod postgres;

use adsum_model::{Problem, Reason};

use adsum_tests::live_collector::LiveCollector;
use adsum_tests::process::{Process, User, binary};
use adsum_tests::scripted::{altered, report};
use adsum_tests::{endpoint, eventually};
use serde_json::Value;

use crate::{answer, gists, http};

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
            Self::Current => binary().to_owned(),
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
    fn scripted(&self, location: &str, token: &str, tag: &'static str) -> LiveCollector {
        LiveCollector::start(endpoint(&self.url, token), location, move || vec![report("shop/web", tag, 3)])
    }

    fn stop(mut self) {
        self.process.signal("TERM");
        assert_eq!(self.process.wait(), Some(0));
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
pub const STORED: [(&str, &[&str]); 8] = [
    ("deployments", &["/name", "/workload", "/lastModified", "/status/versions"]),
    ("locations", &["/name", "/labels", "/environments"]),
    ("alerts", &["/id", "/firedAt", "/kind"]),
    ("tokens", &[""]),
    ("environments", &[""]),
    ("silences", &[""]),
    ("history", &[""]),
    ("audit", &[""]),
];

#[track_caller]
pub fn assert_kept(route: &str, fields: &[&str], before: &[Value], after: &[Value]) {
    for old in before {
        let is_kept =
            |new: &Value| fields.iter().all(|field| keeps(old.pointer(field).unwrap(), new.pointer(field).unwrap()));
        assert!(after.iter().any(is_kept), "{route} has lost {old}: {after:#?}");
    }
}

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
    let collector = LiveCollector::start(endpoint(&old.url, &token), "oslo", reports);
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
        assert_kept(route, fields, &before, &new.items(route));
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
fn restoring_the_copy_from_before_the_migration_is_the_way_back() {
    let user = User::default();
    let old = Aggregator::start(Build::Released, &user, "--data-dir data");
    old.collector_token("oslo");
    old.stop();
    let new = Aggregator::start(Build::Current, &user, "--data-dir data");
    new.run(Build::Current, "token create", "--role logs");
    for token in &new.items("tokens")[1..] {
        new.run(Build::Current, "token revoke", token["id"].as_str().unwrap());
    }
    new.stop();
    user.run("restore data/adsum.db.format-6 --data-dir data --replace");
    let tokens = Aggregator::start(Build::Released, &user, "--data-dir data").items("tokens");
    assert_eq!(Vec::from_iter(tokens.iter().map(|it| it["revokedAt"].is_string())), [false, true]);
}
