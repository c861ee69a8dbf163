//! What a script is told of all that a table says in notes, and the tables of versions that differ.

use adsum_model::Reason;
use adsum_tests::eventually;
use adsum_tests::scripted::failing;
use serde_json::{Value, json};

use super::AggregatorProcess;
use crate::assert_mentions;

#[test]
fn json_names_a_location_that_never_connected_and_a_workload_that_is_missing() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("fleet.yaml");
    let fleet = "locations: {oslo: {}}\nexpect: [{workloads: [shop/app-0, shop/new], locations: [oslo]}]\n";
    std::fs::write(&file, fleet).unwrap();
    let server = AggregatorProcess::start(&format!("--silent-after 12s --fleet-file {}", file.display()));
    let _oslo = server.live_collector("oslo", 1);
    server.user.run("token create --role collector --location rome");
    let answer =
        |command: &str| serde_json::from_str::<Value>(&server.user.try_run(&format!("{command} -o json")).1).unwrap();

    let unseen = json!({"location": "rome", "message": "no collector has connected yet"});
    for command in ["get-deployments", "describe shop/new", "runs shop/new", "replicas shop/new"] {
        let answer = answer(command);
        assert_eq!(answer["unseen"], json!([unseen]), "{command}");
        assert_eq!(answer["missing"], json!([{"location": "oslo", "workload": "shop/new"}]), "{command}");
    }
    assert_eq!(answer("get-deployments")["items"][0]["status"]["state"], "ready");
    assert_eq!(answer("locations --location oslo,olso")["unseen"][0]["location"], "olso");
    assert_eq!(answer("replicas shop/app-0")["unseen"][0]["location"], "oslo", "its collector lists no replicas");
    assert_mentions(&server.user.run("get-deployments -o yaml"), &["unseen:", "missing:"]);

    let watch = server.user.start("get-deployments --watch -o json");
    let lines = || {
        let line = |it: &Value| json!([it["name"], it["workload"], it["status"]["reason"], it["removed"]]);
        Vec::from_iter(watch.records().iter().map(line))
    };
    let first = eventually(lines, |lines| lines.len() == 3);
    assert_eq!(first[1..], [json!(["rome", "", "NotSeen", null]), json!(["oslo", "new", "Missing", null])]);
    let _rome = server.live_collector("rome", 1);
    eventually(lines, |lines| lines.contains(&json!(["rome", "", "Removed", true])));
}

#[test]
fn a_list_may_have_a_space_after_each_comma() {
    let server = AggregatorProcess::start("--silent-after 12s");
    let _sites = ["us-1", "us-2", "us-3"].map(|name| server.live_collector(name, 1));
    let output = server.user.command("locations -o json --location").arg("us-1, us-2").output().unwrap();
    let list: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(Vec::from_iter(list["items"].as_array().unwrap().iter().map(|it| &it["name"])), ["us-1", "us-2"]);
    for (command, list) in [
        ("matrix --state", "failed, ready"),
        ("get-deployments --state", "failed, ready"),
        ("location label us-1", "env=prod, ring=1"),
        ("token create --role reader --namespace", "shop, bank"),
    ] {
        let output = server.user.command(command).arg(list).output().unwrap();
        assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn the_matrix_by_environment_gives_each_version_its_own_states() {
    let server = AggregatorProcess::start("--silent-after 12s");
    let crashing = || vec![failing("shop/app-0", "v2", Reason::CONTAINER_EXITED, "it exited")];
    let _sites =
        [server.live_collector("a", 1), server.live_collector("b", 1), server.live_collector_with("c", crashing)];
    let table = server.user.run("matrix --by env");
    assert_mentions(&table, &["v2: 1 failed", "v1: 2 ready"]);
}

#[test]
fn inspect_names_in_its_json_what_it_could_not_read() {
    let user = adsum_tests::process::User::default();
    user.write("broken.json", "{");
    let (code, output, _) = user.try_run("inspect broken.json -o json");
    assert_eq!(code, Some(1));
    assert_mentions(&serde_json::from_str::<Value>(&output).unwrap()["unreadable"].to_string(), &["broken.json"]);
}
