//! Certificates and token files that change under running servers.

use adsum_tests::eventually;
use adsum_tests::process::User;
use adsum_tests::relay::Relay;

use super::{ADMIN, AggregatorProcess, await_connections};
use crate::{assert_mentions, sample};

fn copy(user: &User, from: &str, to: &str) {
    std::fs::copy(user.home().join(from), user.home().join(to)).unwrap();
}

#[test]
fn a_new_certificate_is_served_and_trusted_without_a_restart_and_a_bad_one_is_not() {
    let server = AggregatorProcess::start("--silent-after 4s");
    copy(&server.user, "tls.crt", "old.crt");
    copy(&server.user, "tls.crt", "collectors.crt");
    let relay = Relay::before(&[server.port]);
    let flags = format!("--ca-file collectors.crt --endpoint https://127.0.0.1:{}", relay.port);
    let (collector, _) = server.blind_collector("oslo", &flags);
    await_connections(&collector, 1);

    let other = User::default();
    other.make_certificate();
    copy(&server.user, &format!("{}/tls.key", other.home().display()), "tls.key");
    assert_mentions(
        &server.process.await_output("--tls-cert and --tls-key cannot be used"),
        &["the last good one stays in force"],
    );
    let refused = || sample(&server.metrics(), r#"adsum_file_refused{flag="tls-cert"}"#);
    eventually(refused, |it| *it == Some(1.0));

    server.user.make_certificate();
    eventually(|| server.user.try_run("locations").0, |code| *code == Some(0));
    assert_mentions(&server.user.fail("locations --ca-file old.crt"), &["certificate"]);
    assert_eq!(server.user.items("locations")[0]["link"], "connected");
    eventually(refused, |it| *it == Some(0.0));
    // The first of January 4096, which is what the certificates of these tests say.
    assert_eq!(sample(&server.metrics(), "adsum_certificate_expiry_time_seconds"), Some(67_090_118_400.0));

    relay.cut();
    collector.await_output("invalid peer certificate");
    server.user.write("collectors.crt", "half a file");
    collector.await_output("holds no PEM certificate");
    copy(&server.user, "tls.crt", "collectors.crt");
    await_connections(&collector, 2);
}

#[test]
fn a_collectors_token_and_the_first_admins_are_rotated_in_their_files() {
    let files = User::default();
    files.write("admin", ADMIN);
    let mut server =
        AggregatorProcess::start(&format!("--silent-after 4s --token-file {}/admin", files.home().display()));
    let (collector, _) = server.blind_collector("oslo", "");
    await_connections(&collector, 1);
    let old = server.user.items("token list").into_iter().find(|it| it["role"] == "collector").unwrap();
    server.user.write("oslo", &server.user.run("token create --role collector --location oslo"));
    server.user.run(&format!("token revoke {}", old["id"].as_str().unwrap()));
    await_connections(&collector, 2);

    files.write("admin", "");
    server.process.await_output("must hold one token");
    server.user.run("token list");
    files.write("admin", "the-second-admin-token\n");
    eventually(|| server.user.try_run("token list").2, |said| said.contains("does not know the token"));
    server.user.set("ADSUM_TOKEN", "the-second-admin-token");
    server.user.run("token list");
}

#[test]
fn a_token_or_a_ca_may_come_through_a_pipe() {
    let user = User::default();
    user.make_certificate();
    let receivers =
        "--alert-slack https://127.0.0.1:1/a --alert-slack https://127.0.0.1:1/b --alert-ca-file <(cat tls.crt)";
    let token = format!("--token-file <(echo {ADMIN})");
    let aggregator = user.shell(&format!("exec adsum aggregator --listen 127.0.0.1:0 {token} {receivers}"));
    let (code, _, said) = user.shell(&format!("adsum token list --endpoint {} {token}", aggregator.url())).outcome();
    assert_eq!(code, Some(0), "{said}");
}
