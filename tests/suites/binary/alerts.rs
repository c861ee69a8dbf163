//! Alerts from the built binary: its flags, its commands, its logs, and `kill -9`.

use std::collections::BTreeSet;

use adsum_tests::eventually;
use adsum_tests::process::{User, fixed_port};
use adsum_tests::receiver::{Answer, Receiver};
use serde_json::Value;

use super::{ADMIN, AggregatorProcess};
use crate::assert_mentions;

const QUICK: &str = "--silent-after 3s --alert-delay 3s";
const SECRET: &str = "planted-secret";

#[track_caller]
fn await_gists(receiver: &Receiver, expected: &[&str]) {
    // A crash may repeat a message, and a receiver tells that by its id.
    let distinct = || {
        let mut ids = BTreeSet::new();
        let taken = receiver.requests().into_iter().filter(|it| it.taken);
        let first = taken.filter(|it| ids.insert(it.headers["webhook-id"].to_str().unwrap().to_owned()));
        first.map(|it| adsum_tests::receiver::gist(&it.json)).collect::<Vec<_>>()
    };
    assert_eq!(eventually(distinct, |seen| seen.len() >= expected.len()), expected);
}

#[test]
fn a_waiting_delivery_outlives_kill_9_and_the_restart_fires_nothing_else() {
    let receiver = Receiver::start();
    receiver.answer(Answer::Status(503));
    let mut server = AggregatorProcess::start(&format!("{QUICK} --alert-webhook {}", receiver.url));
    let _stays = server.live_collector("oslo", 1);
    let dies = server.live_collector("rome", 1);
    drop(dies);
    let tried = eventually(|| receiver.requests(), |requests| requests.len() >= 2);
    assert_mentions(&server.user.try_run("alerts").2, &["cannot send alerts to webhook-1", "503", "1 waiting"]);

    server.process.kill();
    receiver.answer(Answer::Status(204));
    server.crash_and_restart();
    await_gists(&receiver, &["firing silent rome"]);
    let key = server.signing_key();
    let verifier = standardwebhooks::Webhook::new(key.trim()).unwrap();
    for request in receiver.requests() {
        verifier.verify(request.text.as_bytes(), &request.headers).unwrap();
        assert_eq!((&request.headers["webhook-id"], &request.text), (&tried[0].headers["webhook-id"], &tried[0].text));
    }
    assert_eq!(tried[0].json["url"], format!("https://127.0.0.1:{}/?view=locations&location=rome", server.port));

    let _back = server.live_collector("rome", 1);
    await_gists(&receiver, &["firing silent rome", "resolved silent rome"]);
    // This one cannot fire before the start's grace is over, so whatever the restart caused would come before it.
    drop(server.live_collector("bern", 1));
    await_gists(&receiver, &["firing silent rome", "resolved silent rome", "firing silent bern"]);
}

#[test]
fn a_start_points_out_what_waits_for_a_receiver_that_is_no_longer_named() {
    let receiver = Receiver::start();
    receiver.answer(Answer::Status(401));
    let mut server = AggregatorProcess::start(&format!("{QUICK} --alert-webhook {}/old", receiver.url));
    drop(server.live_collector("oslo", 1));
    server.process.await_output("cannot send alerts");
    server.command = server.command.replace("/old", "/new");
    server.crash_and_restart();
    assert_mentions(&server.process.await_output("no longer named"), &["3 days", "deliveries=1"]);
}

#[test]
fn an_aggregator_that_was_frozen_gives_its_collectors_time_to_return() {
    let receiver = Receiver::start();
    let server = AggregatorProcess::start(&format!("{QUICK} --alert-webhook {}", receiver.url));
    let _stays = server.live_collector("oslo", 1);
    let dies = server.live_collector("rome", 1);
    drop(server.live_collector("bern", 1));
    await_gists(&receiver, &["firing silent bern"]);

    server.process.signal("STOP");
    drop(dies);
    // Another aggregator's first alert shows that more than a whole delay has passed.
    let other = AggregatorProcess::start(QUICK);
    drop(other.live_collector("oslo", 1));
    eventually(|| other.user.items("alerts").len(), |firing| *firing == 1);
    server.process.signal("CONT");
    await_gists(&receiver, &["firing silent bern", "firing silent rome"]);
}

#[test]
fn a_silence_is_made_listed_and_ended_and_then_the_alert_fires() {
    let receiver = Receiver::start();
    let server = AggregatorProcess::start(&format!("{QUICK} --alert-webhook {}", receiver.url));
    let user = &server.user;
    let collector = server.live_collector("oslo", 1);
    user.run("location label oslo tier=edge");
    eventually(|| user.try_run("alerts").2, |notes| notes.starts_with("No alerts."));
    for (arguments, hint) in [
        ("oslo", "--for 2h"),
        ("--for 2h", "say what to silence"),
        ("olso --for 2h", "there is no location olso"),
        ("-l tier=egde --for 2h", "no location fits"),
        ("--env prod --for 2h", "there is no environment prod"),
        ("oslo --for 1y", "90 days"),
        ("--for 2h list", "use --location"),
        ("end ../tokens", "not a silence's id"),
        ("end 0123456789ab", "no such silence"),
    ] {
        assert_mentions(&user.fail(&format!("silence {arguments}")), &[hint]);
    }
    assert_mentions(&user.run("silence -l tier=edge --for 2h -c rewiring"), &["Silenced oslo until"]);
    assert_mentions(&user.run("silence list"), &["119m", "tier=edge", "oslo", "rewiring"]);

    drop(collector);
    let table = eventually(|| user.run("alerts"), |table| !table.is_empty());
    assert_mentions(&table, &["silenced for 1", "oslo is silent: its collector is not connected"]);
    user.run(&format!("silence end {}", user.items("silence list")[0]["id"].as_str().unwrap()));
    await_gists(&receiver, &["firing silent oslo"]);
    assert_mentions(&user.run("alerts -o wide"), &["firing", "tier=edge", "/?view=locations&location=oslo"]);

    user.run("location retire oslo");
    await_gists(&receiver, &["firing silent oslo", "resolved silent oslo"]);
    assert_eq!(user.run("alerts"), "");
    assert_mentions(&user.run("alerts --resolved"), &["resolved", "oslo was retired"]);
}

#[test]
fn a_test_names_each_receiver_that_fails_and_no_secret_gets_anywhere() {
    assert_mentions(&AggregatorProcess::start("").user.fail("alerts test"), &["no receiver", "--alert-webhook"]);

    let good = Receiver::start();
    let refusing = Receiver::start();
    refusing.answer(Answer::Status(404));
    let with_password = good.url.replace("//", &format!("//me:{SECRET}@"));
    let server = AggregatorProcess::start(&format!(
        "{QUICK} --log-level debug --alert-webhook {with_password}/{SECRET}?key={SECRET} --alert-slack {}/{SECRET} \
         --alertmanager http://127.0.0.1:{}/{SECRET}",
        refusing.url,
        fixed_port()
    ));
    let (code, table, stderr) = server.user.try_run("alerts test");
    assert_eq!((code, stderr.trim()), (Some(1), "adsum: the test did not reach 2 of 3"));
    assert_mentions(&table, &["webhook-1", "delivered", "slack-1", "404 Not Found", "alertmanager-1", "refused"]);
    assert_eq!(good.gists(), ["firing test", "resolved test"]);
    let request = &good.requests()[0];
    assert_eq!(request.target, format!("/{SECRET}?key={SECRET}"));
    assert!(request.headers["authorization"].to_str().unwrap().starts_with("Basic "));

    drop(server.live_collector("oslo", 1));
    server.process.await_output(&format!("cannot send alerts to {}", refusing.url));
    let (_, json, notes) = server.user.try_run("alerts -o json");
    let mut user = User::default();
    ["WEBHOOK", "SLACK", "KEY"].iter().for_each(|it| user.set(&format!("ADSUM_ALERT_{it}"), SECRET));
    user.set("ADSUM_ALERTMANAGER", SECRET);
    let help = user.run("aggregator --help");
    for text in [
        table,
        stderr,
        json,
        notes,
        help,
        server.process.stdout(),
        server.process.stderr(),
        server.stored(),
        server.metrics(),
    ] {
        assert!(!text.contains(SECRET), "{text}");
    }
}

#[test]
fn a_receiver_over_tls_needs_its_ca() {
    let receiver = AggregatorProcess::start("");
    let url = format!("--alert-slack https://127.0.0.1:{}/hook", receiver.port);
    assert_mentions(&AggregatorProcess::start(&url).user.try_run("alerts test").1, &["certificate"]);
    let trusting =
        AggregatorProcess::start(&format!("{url} --alert-ca-file {}/tls.crt", receiver.user.home().display()));
    assert_mentions(&trusting.user.try_run("alerts test").1, &["it answered 404"]);
    // Its CA's file is read again, and the receiver's certificate is no longer in it.
    std::fs::copy(trusting.user.home().join("tls.crt"), receiver.user.home().join("tls.crt")).unwrap();
    assert_mentions(&trusting.user.try_run("alerts test").1, &["certificate"]);
}

#[test]
fn a_receiver_is_reached_through_the_proxy_and_signed_for_with_the_key_that_the_environment_names() {
    let proxy = Receiver::start();
    let mut user = User::default();
    let key = format!("whsec_{}", "a".repeat(32));
    let variables = [("HTTP_PROXY", &*proxy.url), ("ADSUM_TOKEN", ADMIN), ("ADSUM_ALERT_KEY", &key)];
    variables.into_iter().for_each(|(name, value)| user.set(name, value));
    user.set("ADSUM_ALERT_WEBHOOK", "http://127.0.0.1:1/direct http://hooks.test/proxied");
    let aggregator = user.start("aggregator --listen 127.0.0.1:0");
    user.set("ADSUM_ENDPOINT", &aggregator.url());
    assert_mentions(&user.fail("alerts test"), &["1 of 2"]);
    let requests = proxy.requests();
    assert_eq!(Vec::from_iter(requests.iter().map(|it| &it.target)), ["http://hooks.test/proxied"; 2]);
    standardwebhooks::Webhook::new(&key).unwrap().verify(requests[0].text.as_bytes(), &requests[0].headers).unwrap();
}

#[test]
fn a_delay_whose_selector_picks_nothing_is_pointed_out() {
    let mut server = AggregatorProcess::start("--alert-delay off@env=dve --alert-delay 1h@env=dev");
    assert_eq!(server.process.stderr(), "", "an empty roster shows nothing");
    server.user.run("token create --role collector --location oslo --label env=dev");
    server.crash_and_restart();
    let log = server.process.stderr();
    assert!(log.contains("env=dve of --alert-delay picks no location") && !log.contains("env=dev"), "{log}");
}

#[test]
fn settings_that_cannot_work_stop_the_start() {
    let user = User::default();
    user.write("short.key", "whsec_cGxhbnRlZA==");
    user.write("plain.key", SECRET);
    let hook = format!("http://127.0.0.1:1/{SECRET}");
    for (flags, hint) in [
        (format!("--alert-webhook hooks.test/{SECRET}"), "URL 1 of --alert-webhook cannot be used: it does not begin"),
        (format!("--alert-slack {hook} --alert-slack http://127.0.0.1:{SECRET}"), "URL 2 of --alert-slack"),
        (format!("--alertmanager ftp://127.0.0.1/{SECRET}"), "--alertmanager"),
        (format!("--alert-slack {hook} {SECRET}"), "URL 2 of --alert-slack"),
        (format!("--alert-slack={hook} {hook}"), "repeat the flag"),
        (format!("--alert-slack http://{SECRET}/x@hooks.test/a"), "%2F"),
        (Vec::from_iter((0..33).map(|it| format!("--alert-slack {hook}{it}"))).join(" "), "32 receivers"),
        ("--alert-delay 18446744073709551615s1000000000ns".into(), "1,000 years"),
        (format!("--alert-slack {hook},{hook}"), "holds a second URL"),
        (format!("--alert-key-file whsec_{SECRET}"), "ADSUM_ALERT_KEY"),
        ("--alert-webhook=".into(), "--alert-webhook is empty"),
        (format!("--alert-slack {hook} --alert-slack {hook}"), "given twice"),
        ("--alert-key-file plain.key".into(), "must hold whsec_"),
        ("--alert-key-file short.key".into(), "24 to 64 bytes"),
        ("--alert-key-file absent".into(), "cannot read the key file absent"),
        ("--alert-ca-file plain.key".into(), "holds no PEM certificate"),
        ("--alert-delay down=1m".into(), "pass --alert-on down"),
        ("--alert-delay tier=edge:2h".into(), "2h@tier=edge"),
        ("--alert-on silent".into(), "only failed, down, degraded, missing and certificate"),
        ("--alert-together 1".into(), "--alert-together"),
    ] {
        for command in ["aggregator", "up --demo"] {
            let message = user.fail(&format!("{command} --listen 127.0.0.1:0 {flags}"));
            assert!(message.contains(hint) && !message.contains(SECRET), "{flags}: {message}");
        }
    }
}

#[test]
fn logs_are_json_on_request_and_say_nothing_while_all_is_well() {
    let server = AggregatorProcess::start(&format!("{QUICK} --log-format json"));
    let collector = server.live_collector("oslo", 3);
    let proofs = || server.user.items("locations")[0]["confirmedAt"].to_string();
    for _ in 0..3 {
        let before = proofs();
        eventually(proofs, |now| *now != before);
    }
    server.metrics();
    drop(collector);
    server.process.await_output("alert firing");

    let mut lines: Vec<Value> =
        server.process.stderr().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    lines.retain(|line| line["message"] != "this aggregator now sends the alerts");
    let gist = |it: &Value| {
        format!("{} {} {}", it["level"], it["location"], it["message"].as_str().unwrap().split(':').next().unwrap())
    };
    let expected = [
        r#""INFO" "oslo" collector connected"#,
        r#""INFO" "oslo" collector disconnected"#,
        r#""WARN" "oslo" alert firing"#,
    ];
    assert_eq!(Vec::from_iter(lines.iter().map(gist)), expected);
    assert_eq!((&lines[2]["alert"], &lines[2]["kind"]), (&server.user.items("alerts")[0]["id"], &"silent".into()));
}

#[test]
fn the_start_says_what_is_on_and_a_teams_token_silences_its_workload() {
    let server = AggregatorProcess::start("--alert-on missing,degraded");
    let said = server.process.await_output("Alerts that are on: ");
    let (on, off) = said.split_once("Off:").unwrap();
    assert_mentions(on, &["silent", "missing", "degraded"]);
    assert_mentions(off, &["down", "failed", "certificate"]);

    let _oslo = server.live_collector("oslo", 1);
    let user = &server.user;
    user.write("team", &user.run("token create --role operator -n shop --ttl 24h --name team"));
    assert_mentions(&user.run("silence shop/app-0 --for 1h --token-file team"), &["Silenced shop/app-0"]);
    assert_mentions(&user.fail("silence oslo --for 1h --token-file team"), &["namespace"]);
    let team = user.items("token list").into_iter().find(|it| it["name"] == "team").unwrap();
    let time = |field: &str| team[field].as_str().unwrap().parse::<adsum_model::Timestamp>().unwrap();
    assert_eq!(time("expires").since(time("created")).as_secs(), 24 * 3_600);
    assert!(time("lastUsed") >= time("created"));
}
