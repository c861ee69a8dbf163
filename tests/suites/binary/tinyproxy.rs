//! A collector, a client and `adsum doctor` behind a real proxy.

use adsum_tests::process::fixed_port;
use adsum_tests::tinyproxy::Tinyproxy;

use super::doctor::{assert_fails_at, no_such_host};
use super::{AggregatorProcess, await_connections};
use crate::assert_mentions;

#[test]
fn it_carries_a_collector_and_a_client_and_its_faults_are_told_apart() {
    let mut server = AggregatorProcess::start("--silent-after 4s");
    let proxy = Tinyproxy::with(&format!("BasicAuth adsum hunter2\nConnectPort {}", server.port));
    let with_password = |password: &str| proxy.url().replace("//", &format!("//adsum:{password}@"));
    let to_aggregator = format!("CONNECT 127.0.0.1:{}", server.port);
    let tunnels = || proxy.log().matches(&to_aggregator).count();
    server.user.set("HTTPS_PROXY", &with_password("hunter2"));
    assert_mentions(&server.user.run("doctor"), &[&format!("through 127.0.0.1:{}", proxy.port), "websocket   ok"]);
    assert_fails_at(&server.user, &format!("--endpoint https://127.0.0.1:{}", fixed_port()), "proxy", "have it allow");

    let (collector, _) = server.blind_collector("oslo", "");
    collector.await_output("connected to the aggregator");
    for (proxy, step, words) in [
        (with_password("hunter3"), "proxy", "the right USER:PASSWORD@"),
        (proxy.url(), "proxy", "it answered 407"),
        (format!("http://adsum:hunter2@127.0.0.1:{}", fixed_port()), "proxy", "Connection refused"),
        (format!("http://127.0.0.1:{}", server.port), "proxy", "check HTTPS_PROXY"),
        (proxy.url().replace("http", "socks5"), "proxy", "through the proxy"),
        (format!("http://{}", no_such_host()), "dns", "cannot resolve the proxy aaa"),
    ] {
        server.user.set("HTTPS_PROXY", &proxy);
        assert_fails_at(&server.user, "", step, words);
    }
    server.user.set("HTTPS_PROXY", &proxy.url());
    assert_mentions(&server.user.fail("locations"), &["through the proxy", "authorization required", "adsum doctor"]);

    server.user.set("NO_PROXY", "127.0.0.0/8");
    let before = tunnels();
    assert_mentions(&server.user.run("doctor"), &["proxy       skipped"]);
    assert_eq!(tunnels(), before);
    server.crash_and_restart();
    // On PostgreSQL the old link reads as connected until its aggregator is taken for dead, so ask the collector.
    await_connections(&collector, 2);
    assert!(tunnels() > before, "{}", proxy.log());
    assert_eq!(server.user.items("locations")[0]["link"], "connected");
    assert!(!collector.stderr().contains("hunter"), "{}", collector.stderr());
}
