//! `adsum doctor` on the way to an aggregator.

use adsum_tests::lab::kubeconfig;
use adsum_tests::process::{User, fixed_port};
use adsum_tests::receiver::{Answer, Receiver};
use serde_json::{Value, json};

use super::AggregatorProcess;
use crate::{assert_each, assert_mentions};

/// `STEP RESULT: DETAIL` of each step that warns or fails. The exit code must agree.
#[track_caller]
pub fn problems((code, output, said): (Option<i32>, String, String)) -> String {
    let report: Value = serde_json::from_str(&output).unwrap_or_else(|_| panic!("{said}"));
    let each = report["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| ["step", "result", "detail"].map(|name| it[name].as_str().unwrap()));
    let problems = Vec::from_iter(each.filter(|[_, result, _]| !["ok", "skipped"].contains(result)));
    assert_eq!(code, Some(problems.iter().any(|it| it[1] == "failed").into()), "{output}");
    Vec::from_iter(problems.iter().map(|[step, result, detail]| format!("{step} {result}: {detail}"))).join("\n")
}

#[track_caller]
pub(super) fn assert_fails_at(user: &User, flags: &str, step: &str, words: &str) {
    let found = problems(user.try_run(&format!("doctor -o json {flags}")));
    assert!(found.starts_with(&format!("{step} failed")) && found.lines().count() == 1, "expected {step}: {found}");
    assert!(found.contains(words) && !found.contains("hunter"), "expected {words}: {found}");
}

/// A label this long is refused before any name server is asked.
pub(super) fn no_such_host() -> String {
    format!("{}.test", "a".repeat(64))
}

#[test]
fn the_failing_step_is_named_and_no_other() {
    let server = AggregatorProcess::start("");
    let outsider = User::default();
    let other = Receiver::start();
    assert_mentions(&server.user.run("doctor"), &["TLS         ok", "has the role admin", "RBAC        skipped"]);
    outsider.make_certificate();
    server.user.write("wrong", "not-a-token");
    other.answer(Answer::Status(404));
    for (flags, step, words) in [
        ("--endpoint adsum.test".to_owned(), "settings", "write it as https://"),
        (format!("--endpoint https://{}", no_such_host()), "dns", "cannot resolve aaa"),
        (format!("--endpoint https://127.0.0.1:{}", fixed_port()), "connection", "Connection refused"),
        (format!("--ca-file {}/tls.crt", outsider.home().display()), "tls", "--ca-file"),
        (format!("--endpoint https://localhost:{}", server.port), "tls", "use a name that its certificate lists"),
        (format!("--endpoint {}", other.url.replace("http", "https")), "tls", "whether it serves http or https"),
        (format!("--endpoint {}", other.url), "aggregator", "/healthz answers 404"),
        ("--token-file wrong".to_owned(), "token", "does not know the token"),
    ] {
        assert_fails_at(&server.user, &flags, step, words);
    }
    assert_eq!(server.user.try_run("doctor --token-file wrong").2, "adsum: failed at: token\n");
    other.answer(Answer::Status(200));
    let said = server.user.try_run(&format!("doctor --endpoint {} --token-command false", other.url)).1;
    assert_mentions(&said, &["aggregator  skipped", "token       failed"]);
    // A server that is not an aggregator gets no token.
    assert_each(&other.requests(), |it| !it.headers.contains_key("authorization"));
}

#[test]
fn a_collectors_token_must_be_its_locations_and_the_running_collector_feels_nothing() {
    let server = AggregatorProcess::start("");
    let (collector, _) = server.blind_collector("oslo", "");
    collector.await_output("connected to the aggregator");
    assert_fails_at(&server.user, "--token-file oslo --kubeconfig dead", "cluster", "Connection refused");
    for token in ["--token-file oslo", ""] {
        let found = problems(server.user.try_run(&format!("doctor -o json --kubeconfig dead --location rome {token}")));
        assert_mentions(&found, &["token failed", "cannot report for rome", "cluster failed"]);
    }
    let outsider = Receiver::start();
    outsider.answer(Answer::Status(404));
    server.user.write("stranger", &kubeconfig(&[("it", json!({"server": outsider.url}), json!({}))]));
    assert_fails_at(&server.user, "--token-file oslo --kubeconfig stranger", "cluster", "answered 404 for /api");

    let location = &server.user.items("locations")[0];
    assert!(location["link"] == "connected" && location["conflict"] != true, "{location}");
    let logs = collector.stderr() + &server.process.stderr();
    assert!(!logs.contains("lost the link") && !logs.contains("disconnected"), "{logs}");
}
