//! The client commands against the sample fleet of `adsum up`.

use std::process::Stdio;

use adsum_tests::eventually;
use adsum_tests::process::{Process, User, fixed_port};
use serde_json::{Value, json};

use crate::{assert_mentions, await_line};

/// Returns once every location has reported.
pub(super) fn up(user: &User, flags: &str) -> Process {
    let up = user.start(&format!("up {flags}"));
    up.await_output("In another terminal");
    eventually(|| user.items("get-deployments").len(), |records| *records == 91);
    up
}

#[test]
fn all_four_formats_show_the_same_records() {
    let user = User::default();
    let _up = up(&user, "--demo --listen 127.0.0.1:0 --silent-after 30m");
    let asked = "get-deployments shop/stock-db --location eu-1";
    let words = |format: &str| {
        let table = user.run(&format!("{asked} -o {format}"));
        let ageless =
            table.split_whitespace().filter(|word| word.strip_suffix('s').is_none_or(|it| it.parse::<u32>().is_err()));
        ageless.collect::<Vec<_>>().join(" ")
    };
    assert_eq!(words("table"), "LOCATION STATE VERSIONS SEEN MESSAGE eu-1 ready 16.4 1/1");
    assert!(
        words("wide")
            .ends_with("ready 16.4 1/1 StatefulSet 1 0 RollingUpdate registry.example/shop/stock-db:16.4 - Ready")
    );
    let yaml: Value = serde_saphyr::from_str(&user.run(&format!("{asked} -o yaml"))).unwrap();
    assert_eq!(yaml["items"][0]["status"]["versions"], user.items(asked)[0]["status"]["versions"]);

    let (code, output, note) = user.try_run("get-deployments shop/chekout -o json");
    let empty = serde_json::json!({"items": [], "unseen": [], "missing": [], "suggestions": ["shop/checkout"]});
    assert_eq!((code, serde_json::from_str::<Value>(&output).unwrap()), (Some(0), empty));
    assert_eq!(note, "No records of shop/chekout. Did you mean shop/checkout?\n");
}

#[test]
fn a_watch_that_is_cut_off_says_so_lets_its_records_fall_silent_and_recovers() {
    let mut user = User::default();
    user.set("ADSUM_TOKEN", super::ADMIN);
    let flags = format!("--demo --silent-after 8s --listen 127.0.0.1:{}", fixed_port());
    let mut first = up(&user, &flags);
    let watch = user.start("get-deployments shop/cart --location eu-1 --watch -o json");
    await_line(&watch, "cart@eu-1 ready live");
    first.kill();
    watch.await_output("nothing shown is current");
    await_line(&watch, "cart@eu-1 unknown silent");
    let silent = watch.records().pop().unwrap();
    assert_eq!(silent["status"]["message"], "the aggregator cannot be reached");
    assert_eq!(silent["status"]["lastKnown"]["state"], "ready");
    let _second = up(&user, &flags);
    watch.await_output("Reconnected.");
    await_line(&watch, "cart@eu-1 ready live");
}

#[test]
fn a_demo_leaves_a_given_data_folder_alone() {
    let user = User::default();
    let up = up(&user, "--listen 127.0.0.1:0 --data-dir data");
    assert_mentions(&up.stdout(), &["data is left alone"]);
    assert!(!user.home().join("data").exists());
}

#[tokio::test]
async fn a_public_url_is_where_records_point() {
    let mut user = User::default();
    user.set("ADSUM_TOKEN", super::ADMIN);
    let up = up(&user, "--demo --listen 127.0.0.1:0 --public-url https://status.example/fleet/");
    eventually(|| user.items("get-deployments shop/cart --location eu-1"), |records| !records.is_empty());
    let endpoint = adsum_tests::endpoint(&up.url(), super::ADMIN);
    let record: Value = endpoint.get("/org/default/gvc/shop/workload/cart/deployment/eu-1", &()).await.unwrap();
    assert_eq!(record["status"]["remote"], "https://status.example/fleet/remote/eu-1/shop/cart");
}

#[tokio::test]
async fn the_links_that_up_and_console_print_each_sign_in_once() {
    let user = User::default();
    let up = up(&user, "--demo --listen 127.0.0.1:0");
    let url = up.url();
    let client = crate::http();
    for link in [up.await_output("Open the console at "), user.run("console")] {
        assert_eq!(client.get(link.trim()).send().await.unwrap().status(), 200);
        let proof = json!({"code": link.trim().strip_prefix(&format!("{url}/#sign-in=")).unwrap()});
        let sign_in = || client.post(format!("{url}/v1/sign-in")).header("origin", &url).json(&proof).send();
        let first = sign_in().await.unwrap();
        let second = sign_in().await.unwrap();
        assert_eq!([first.status(), second.status()], [200, 401]);
        let cookie = first.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
        let roster = client.get(format!("{url}/v1/locations")).header("cookie", cookie).send().await.unwrap();
        assert_eq!(roster.json::<Value>().await.unwrap()["items"][0]["sample"], true);
    }
}

#[test]
fn a_closed_pipe_ends_a_watch_quietly() {
    let user = User::default();
    let _up = up(&user, "--demo --listen 127.0.0.1:0");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = user.command("get-deployments --watch").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn the_local_token_goes_to_no_other_endpoint() {
    let user = User::default();
    let _up = up(&user, "--demo --listen 127.0.0.1:0");
    assert_mentions(
        &user.fail(&format!("locations --endpoint http://127.0.0.1:{}", fixed_port())),
        &["no token was given"],
    );
}
