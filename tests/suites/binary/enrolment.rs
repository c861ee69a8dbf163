//! `adsum location add`. The charts' suite runs the Helm command that it prints.

use adsum_tests::eventually;
use serde_json::{Value, json};

use super::{AggregatorProcess, write_dead_kubeconfig};
use crate::assert_mentions;

fn add(server: &AggregatorProcess, arguments: &str) -> Value {
    serde_json::from_str(&server.user.run(&format!("location add {arguments} -o json"))).unwrap()
}

#[test]
fn the_fleet_file_entry_lets_the_token_into_an_aggregator_that_has_lost_its_store() {
    let server = AggregatorProcess::start("");
    let added = ["no --label env=prod,version=1.10", "114"].map(|arguments| add(&server, arguments));
    let listed = server.user.items("locations --location no");
    assert_eq!(
        (&listed[0]["labels"], &added[0]["labels"]["env"]),
        (&json!({"env": "prod", "version": "1.10"}), &json!("prod"))
    );

    let entries = added.each_ref().map(|it| it["fleetFileEntry"].as_str().unwrap());
    server.user.write("fleet.yaml", &format!("locations:\n{}", entries.concat()));
    let anew = AggregatorProcess::start(&format!("--fleet-file {}/fleet.yaml", server.user.home().display()));
    write_dead_kubeconfig(&anew.user);
    anew.user.write("token", added[0]["token"].as_str().unwrap());
    let _collector = anew.user.start("collector --location no --token-file token --kubeconfig dead");
    let back = eventually(|| anew.user.items("locations --location no"), |it| it[0]["link"] == "connected");
    assert_eq!(back[0]["labels"], listed[0]["labels"]);
}

#[test]
fn a_name_that_has_a_token_gets_another_only_when_asked() {
    let server = AggregatorProcess::start("");
    let (code, text, notes) = server.user.try_run("location add oslo --label env=prod");
    let ca = format!("--set-file ca.pem={}/tls.crt", server.user.home().display());
    assert_mentions(
        &text,
        &["\n\nadsum_", "--set-string location=oslo", &ca, "  oslo:\n    labels:\n      env: prod\n"],
    );
    assert!(code == Some(0) && notes.contains("No cluster can reach https://127.0.0.1"), "{notes}");

    assert_mentions(&server.user.fail("location add oslo"), &["oslo already has a token", "--rotate"]);
    assert_mentions(&server.user.fail("location add rome --label env"), &["KEY=VALUE"]);
    assert_eq!((server.user.items("token list").len(), server.user.items("locations").len()), (2, 1));

    let again = add(&server, "oslo --rotate --label tier=1 --collector-endpoint http://adsum.test/a,b");
    assert_eq!(again["labels"], json!({"env": "prod", "tier": "1"}));
    assert_mentions(
        again["helmCommand"].as_str().unwrap(),
        &[r"'endpoint=http://adsum.test/a\,b'", "allowPlaintext=true"],
    );
    server.user.run("location retire oslo");
    let racing = [(); 4].map(|()| server.user.start("location add oslo"));
    assert_eq!(racing.map(|it| it.outcome().0).iter().filter(|code| **code == Some(0)).count(), 1);
}

#[test]
fn a_collector_that_overlaps_its_predecessor_for_a_moment_does_not_warn_of_it() {
    let server = AggregatorProcess::start("--silent-after 8s");
    let predecessor = server.live_collector("oslo", 1);
    let (collector, _) = server.blind_collector("oslo", "");
    collector.await_output("has another collector");
    drop(predecessor);
    collector.await_output("connected to the aggregator");
    let log = collector.stderr();
    let said = Vec::from_iter(log.lines().filter(|line| line.contains("has another collector")));
    assert!(matches!(said[..], [line] if line.contains(" INFO ")), "{log}");
}
