//! Each mistake gets its cause and its likely fix.

use adsum_tests::eventually;
use adsum_tests::process::{User, fixed_port};

use super::{ADMIN, AggregatorProcess, write_dead_kubeconfig};
use crate::assert_mentions;

#[test]
fn a_server_that_cannot_start_says_why() {
    let server = AggregatorProcess::on(None, "");
    let user = &server.user;
    user.write("broken", "users:\n- name: a\n  user: {token: planted-secret\ncontexts: [");
    user.write("empty", "");
    write_dead_kubeconfig(user);
    std::fs::create_dir_all(user.home().join("newer")).unwrap();
    rusqlite::Connection::open(user.home().join("newer/adsum.db"))
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    std::fs::create_dir_all(user.home().join("junk")).unwrap();
    user.write("junk/adsum.db", &"not a database ".repeat(100));

    let anywhere = "aggregator --listen 127.0.0.1:0";
    for (command, expected) in [
        (format!("aggregator --listen 127.0.0.1:{}", server.port), &["already in use", "--listen"][..]),
        (format!("{anywhere} --data-dir data"), &["locked by another adsum", "--data-dir"]),
        (format!("{anywhere} --data-dir newer"), &["newer release", "format 99", "upgrade"]),
        (format!("{anywhere} --data-dir junk"), &["not a database", "move the file away"]),
        (format!("{anywhere} --data-dir empty"), &["cannot use the data folder", "--data-dir"]),
        (format!("{anywhere} --stale-after 10s"), &["at least as long as the one before"]),
        (format!("{anywhere} --silent-after 60"), &["such as 20s"]),
        (format!("{anywhere} --tls-cert tls.key --tls-key tls.key"), &["--tls-cert", "PEM"]),
        ("aggregator --listen 0.0.0.0:0".into(), &["plain text", "--tls-cert", "--behind-tls-proxy"]),
        ("up --kubeconfig broken".into(), &["kubeconfig broken does not parse at line "]),
        ("up --kubeconfig absent".into(), &["cannot read the kubeconfig absent"]),
        ("up --kubeconfig empty".into(), &["has no contexts", "--demo"]),
        ("collector --location east".into(), &["no kubeconfig", "--kubeconfig"]),
        ("collector --location east --kubeconfig dead --context other".into(), &["no context \"other\"", "dead"]),
        ("collector --location East_1".into(), &["not a location name", "lower-case"]),
    ] {
        let message = user.fail(&command);
        assert_mentions(&message, expected);
        assert!(!message.contains("planted-secret"), "{message}");
    }
    assert_eq!(user.items("locations").len(), 0, "the first aggregator is unharmed");
}

#[test]
fn a_client_that_cannot_ask_says_why() {
    let server = AggregatorProcess::start("");
    let user = &server.user;
    let outsider = User::default();
    user.write("wrong", "adsum_wrong");
    outsider.make_certificate();
    for (command, expected) in [
        ("locations --token-file wrong".into(), &["does not know the token", "ADSUM_TOKEN"][..]),
        ("get-deployments --watch --token-file wrong".into(), &["does not know the token"]),
        ("locations --token-file absent".into(), &["cannot read the token file absent"]),
        (format!("locations --ca-file {}/tls.crt", outsider.home().display()), &["certificate", "--ca-file"]),
        (format!("locations --endpoint http://127.0.0.1:{}", server.port), &["http or https"]),
        (format!("locations --endpoint http://127.0.0.1:{}", fixed_port()), &["refused", "check that it is running"]),
        ("token create --role collector".into(), &["exactly one location"]),
        ("token revoke abcdef012345".into(), &["no token has that id", "adsum token list"]),
        (format!("token revoke {}", "ab".repeat(32)), &["not a token's id"]),
    ] {
        assert_mentions(&user.fail(&command), expected);
    }
    assert_mentions(&outsider.fail("get-deployments"), &["start `adsum up`"]);
}

#[test]
fn a_collector_with_the_wrong_token_says_so_and_connects_once_it_is_right() {
    let server = AggregatorProcess::start("");
    write_dead_kubeconfig(&server.user);
    server.user.write("token", "adsum_wrong");
    let collector = server.user.start("collector --location east --kubeconfig dead --token-file token");
    collector.await_output("does not know the token");
    server.user.write("token", &server.user.run("token create --role collector --location west"));
    collector.await_output("the token is for location west, not east");
    server.user.write("token", &server.user.run("token create --role collector --location east"));
    let east = || server.user.items("locations")[0]["message"].to_string();
    eventually(east, |message| message.contains("cannot reach the API server"));
}

#[test]
fn tokens_are_made_listed_and_revoked_and_never_stored_in_the_clear() {
    let server = AggregatorProcess::start("");
    let printed = server.user.run("token create --role reader --namespace shop --name dashboard");
    let secret = printed.strip_suffix('\n').unwrap();
    server.user.write("reader", secret);
    server.user.run("locations --token-file reader");
    assert_mentions(&server.user.fail("token list --token-file reader"), &["role reader, and this needs admin"]);
    assert_mentions(&server.user.run("token list"), &["reader", "shop", "dashboard"]);

    let id = server.user.items("token list")[1]["id"].as_str().unwrap().to_owned();
    server.user.run(&format!("token revoke {id}"));
    assert_mentions(&server.user.fail("locations --token-file reader"), &["revoked"]);
    let everything =
        server.stored() + &server.process.stderr() + &server.process.stdout() + &server.user.run("token list -o json");
    assert!(everything.contains("dashboard") && !everything.contains(secret) && !everything.contains(ADMIN));
}

#[test]
fn a_collector_that_freezes_loses_its_location_to_one_that_waits() {
    let server = AggregatorProcess::start("--silent-after 8s");
    write_dead_kubeconfig(&server.user);
    let holder = server.collector("east", "--kubeconfig dead");
    holder.await_output("connected to the aggregator");
    holder.signal("STOP");
    let rival = server.collector("east", "--kubeconfig dead");
    server.process.await_output("it missed two heartbeats");
    rival.await_output("connected to the aggregator");
}

#[test]
fn up_with_an_unreachable_context_says_so_and_keeps_its_token_over_a_restart() {
    let user = User::default();
    write_dead_kubeconfig(&user);
    let shows_a_token = |_| {
        let up = user.start("up --kubeconfig dead --listen 127.0.0.1:0");
        up.await_output("In another terminal");
        eventually(|| user.run("locations"), |table| table.contains("cannot reach the API server"));
        up.stdout().contains("Admin token")
    };
    assert_eq!([1, 2].map(shows_a_token), [true, false]);
}

#[test]
fn a_token_file_may_be_utf_16_as_powershell_writes_it() {
    let server = AggregatorProcess::start("");
    let saved = Vec::from_iter(format!("\u{feff}{ADMIN}\r\n").encode_utf16().flat_map(u16::to_le_bytes));
    std::fs::write(server.user.home().join("token"), saved).unwrap();
    assert_eq!(server.user.items("locations --token-file token").len(), 0);
}
