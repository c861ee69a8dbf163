//! `adsum doctor` on the way to an aggregator, and a collector through a real proxy.

use adsum_tests::daemon::Daemon;
use adsum_tests::eventually;
use adsum_tests::lab::kubeconfig;
use adsum_tests::process::{User, fixed_port};
use adsum_tests::receiver::{Answer, Receiver};
use adsum_tests::tinyproxy::Tinyproxy;
use serde_json::{Value, json};

use super::{ADMIN, Hub};
use crate::assert_mentions;

/// `STEP RESULT: DETAIL` of each step that warns or fails. The exit code must agree.
#[track_caller]
pub fn troubles((code, output, said): (Option<i32>, String, String)) -> String {
    let report: Value = serde_json::from_str(&output).unwrap_or_else(|_| panic!("{said}"));
    let each = report["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| ["step", "result", "detail"].map(|name| it[name].as_str().unwrap()));
    let troubled = Vec::from_iter(each.filter(|[_, result, _]| !["ok", "skipped"].contains(result)));
    assert_eq!(code, Some(troubled.iter().any(|it| it[1] == "failed").into()), "{output}");
    Vec::from_iter(troubled.iter().map(|[step, result, detail]| format!("{step} {result}: {detail}"))).join("\n")
}

#[track_caller]
fn assert_fails_at(user: &User, flags: &str, step: &str, words: &str) {
    let found = troubles(user.try_run(&format!("doctor -o json {flags}")));
    assert!(found.starts_with(&format!("{step} failed")) && found.lines().count() == 1, "expected {step}: {found}");
    assert!(found.contains(words) && !found.contains("hunter"), "expected {words}: {found}");
}

/// A label this long is refused before any name server is asked.
fn no_such_host() -> String {
    format!("{}.test", "a".repeat(64))
}

#[test]
fn the_failing_step_is_named_and_no_other() {
    let (hub, stranger, other) = (Hub::start(""), User::default(), Receiver::start());
    assert_mentions(&hub.user.run("doctor"), &["TLS         ok", "has the role admin", "RBAC        skipped"]);
    stranger.make_certificate();
    hub.user.write("wrong", "not-a-token");
    other.answer(Answer::Status(404));
    for (flags, step, words) in [
        ("--endpoint adsum.test".to_owned(), "settings", "write it as https://"),
        (format!("--endpoint https://{}", no_such_host()), "dns", "cannot resolve aaa"),
        (format!("--endpoint https://127.0.0.1:{}", fixed_port()), "connection", "Connection refused"),
        (format!("--ca-file {}/tls.crt", stranger.home().display()), "tls", "--ca-file"),
        (format!("--endpoint https://localhost:{}", hub.port), "tls", "use a name that its certificate lists"),
        (format!("--endpoint {}", other.url.replace("http", "https")), "tls", "whether it serves http or https"),
        (format!("--endpoint {}", other.url), "aggregator", "/healthz answers 404"),
        ("--token-file wrong".to_owned(), "token", "does not know the token"),
    ] {
        assert_fails_at(&hub.user, &flags, step, words);
    }
    assert_eq!(hub.user.try_run("doctor --token-file wrong").2, "adsum: failed at: token\n");
    other.answer(Answer::Status(200));
    let said = hub.user.try_run(&format!("doctor --endpoint {} --token-command false", other.url)).1;
    assert_mentions(&said, &["aggregator  skipped", "token       failed"]);
    assert!(other.requests().iter().all(|it| !it.headers.contains_key("authorization")), "a stranger gets no token");
}

#[test]
fn a_collectors_token_must_be_its_locations_and_the_running_collector_feels_nothing() {
    let hub = Hub::start("");
    let (collector, _) = hub.blind_collector("oslo", "");
    collector.said("connected to the aggregator");
    assert_fails_at(&hub.user, "--token-file oslo --kubeconfig dead", "cluster", "Connection refused");
    for token in ["--token-file oslo", ""] {
        let found = troubles(hub.user.try_run(&format!("doctor -o json --kubeconfig dead --location rome {token}")));
        assert_mentions(&found, &["token failed", "cannot report for rome", "cluster failed"]);
    }
    let stranger = Receiver::start();
    stranger.answer(Answer::Status(404));
    hub.user.write("stranger", &kubeconfig(&[("it", json!({"server": stranger.url}), json!({}))]));
    assert_fails_at(&hub.user, "--token-file oslo --kubeconfig stranger", "cluster", "answered 404 for /api");

    let location = &hub.user.items("locations")[0];
    assert!(location["link"] == "connected" && location["conflict"] != true, "{location}");
    let logs = collector.stderr() + &hub.process.stderr();
    assert!(!logs.contains("lost the link") && !logs.contains("disconnected"), "{logs}");
}

#[test]
fn a_faked_clock_is_named_with_its_direction() {
    let mut user = User::default();
    user.set("ADSUM_TOKEN", ADMIN);
    let aggregator = Daemon::start(&user, "aggregator --listen 127.0.0.1:0", -3);
    assert_fails_at(&user, &format!("--endpoint {}", aggregator.process.url()), "clock", "ahead of the aggregator's");
}

#[test]
fn tinyproxy_carries_a_collector_and_a_client_and_its_faults_are_told_apart() {
    let mut hub = Hub::start("--silent-after 4s");
    let proxy = Tinyproxy::with(&format!("BasicAuth adsum hunter2\nConnectPort {}", hub.port));
    let with_password = |password: &str| proxy.url().replace("//", &format!("//adsum:{password}@"));
    let to_aggregator = format!("CONNECT 127.0.0.1:{}", hub.port);
    let tunnels = || proxy.log().matches(&to_aggregator).count();
    hub.user.set("HTTPS_PROXY", &with_password("hunter2"));
    assert_mentions(&hub.user.run("doctor"), &[&format!("through 127.0.0.1:{}", proxy.port), "websocket   ok"]);
    assert_fails_at(&hub.user, &format!("--endpoint https://127.0.0.1:{}", fixed_port()), "proxy", "have it allow");

    let (collector, _) = hub.blind_collector("oslo", "");
    collector.said("connected to the aggregator");
    for (proxy, step, words) in [
        (with_password("hunter3"), "proxy", "the right USER:PASSWORD@"),
        (proxy.url(), "proxy", "it answered 407"),
        (format!("http://adsum:hunter2@127.0.0.1:{}", fixed_port()), "proxy", "Connection refused"),
        (format!("http://127.0.0.1:{}", hub.port), "proxy", "check HTTPS_PROXY"),
        (proxy.url().replace("http", "socks5"), "proxy", "through the proxy"),
        (format!("http://{}", no_such_host()), "dns", "cannot resolve the proxy aaa"),
    ] {
        hub.user.set("HTTPS_PROXY", &proxy);
        assert_fails_at(&hub.user, "", step, words);
    }
    hub.user.set("HTTPS_PROXY", &proxy.url());
    assert_mentions(&hub.user.fail("locations"), &["through the proxy", "authorization required", "adsum doctor"]);

    hub.user.set("NO_PROXY", "127.0.0.0/8");
    let before = tunnels();
    assert_mentions(&hub.user.run("doctor"), &["proxy       skipped"]);
    assert_eq!(tunnels(), before);
    hub.crash_and_restart();
    // A shared store still holds the old link for a while, so the new tunnel is waited for first.
    eventually(tunnels, |now| *now > before);
    eventually(|| hub.user.items("locations"), |it| it[0]["link"] == "connected");
    assert!(!collector.stderr().contains("hunter"), "{}", collector.stderr());
}
