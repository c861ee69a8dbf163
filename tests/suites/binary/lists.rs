//! `-o name`, `--state` in a watch, choosing a location by its environment, and `whoami`.

use adsum_model::{Reason, RunStatus};
use adsum_tests::eventually;
use adsum_tests::issuer::Issuer;
use adsum_tests::process::User;
use adsum_tests::scripted::{certified, failing, job, report, stateful_set};
use serde_json::{Value, json};

use super::{ADMIN, AggregatorProcess};
use crate::assert_mentions;

fn crashing(workload: &str) -> adsum_model::link::Report {
    failing(workload, "v2", Reason::CONTAINER_EXITED, "it exited")
}

#[test]
fn each_list_prints_only_names_that_other_commands_take() {
    let server = AggregatorProcess::start("--silent-after 12s");
    let reports = || {
        let web = certified("shop/web", "shop.example", std::time::SystemTime::now().into(), 90);
        let migrate = job("shop/migrate", &[("migrate-2", RunStatus::Successful)]);
        vec![crashing("bank/api"), report("shop/db", "v1", 3), stateful_set("shop/db", "v1", 3), migrate, web]
    };
    let _sites = ["oslo", "rome"].map(|name| server.live_collector_with(name, reports));
    let user = &server.user;
    user.run("env set all !nothing");
    let silence = user.run("silence oslo --for 1h -o name");
    let workloads = "bank/api\nshop/deployment:db\nshop/statefulset:db\nshop/migrate\nshop/web\n";
    for (command, expected) in [
        ("get-deployments", workloads),
        ("matrix", workloads),
        ("get-deployments -n bank --state down,failed", "bank/api\n"),
        ("get-deployments --state paused", ""),
        ("history bank/api", "bank/api\n"),
        ("runs shop/migrate", "migrate-2\n"),
        ("certificates", "shop.example\n"),
        ("locations", "oslo\nrome\n"),
        ("env list", "all\n"),
        ("silence list", &silence),
    ] {
        assert_eq!(user.run(&format!("{command} -o name")), expected, "{command}");
    }
    for workload in workloads.lines() {
        assert_eq!(user.items(&format!("describe {workload}")).len(), 2, "{workload}");
    }
    user.try_run("logs shop/migrate --location oslo --replica migrate-2");
    assert_eq!(user.items("audit")[0]["replica"], "migrate-2-x7k2p");
    user.run(&format!("silence end {silence}"));
    user.run(&format!("token revoke {}", user.run("token list -o name").lines().last().unwrap()));
    assert_mentions(&user.fail("why bank/api -o name"), &["invalid value 'name'"]);
}

#[test]
fn a_watch_on_a_state_shows_what_enters_and_leaves_it_and_keeps_what_goes_out_of_sight() {
    let server = AggregatorProcess::start("--silent-after 6s");
    let oslo = server.live_collector_with("oslo", || vec![crashing("shop/api"), report("shop/web", "v1", 3)]);
    let watch = |format| server.user.start(&format!("get-deployments --watch --state failed,down -o {format}"));
    let json = watch("json");
    let names = watch("name");
    let table = watch("table");
    let last = |workload: &str| {
        let record = json.records().into_iter().rfind(|it| it["workload"] == workload).unwrap_or_default();
        json!([record["status"]["state"] == "unknown", record["removed"], record["name"]])
    };
    eventually(|| last("api"), |it| *it == json!([false, null, "oslo"]));
    names.await_output("shop/api");
    table.await_output("shop/api");

    drop(oslo);
    eventually(|| last("api"), |it| *it == json!([true, null, "oslo"]));
    assert_eq!(last("web"), json!([false, null, null]));

    let _oslo = server.live_collector_with("oslo", || vec![report("shop/api", "v3", 3), crashing("shop/web")]);
    eventually(|| (last("api")[1].clone(), last("web")), |it| *it == (json!(true), json!([false, null, "oslo"])));
    eventually(|| names.stdout(), |it| it == "shop/api\nshop/web\n");
    eventually(|| table.stdout(), |it| it.lines().any(|line| line.contains("shop/api") && line.contains("ready")));
}

mod tmux {
    use adsum_tests::tmux::Tmux;

    use super::*;

    #[test]
    fn a_watch_on_a_state_draws_only_that_and_says_when_nothing_is_in_it() {
        let server = AggregatorProcess::start("--silent-after 12s");
        let oslo = server.live_collector_with("oslo", || vec![crashing("shop/api"), report("shop/web", "v1", 3)]);
        let tmux = Tmux::start(&server.user, "adsum get-deployments --watch --state failed,down");
        assert!(!tmux.await_text("shop/api").contains("shop/web"));
        drop(oslo);
        let _oslo = server.live_collector_with("oslo", || vec![report("shop/api", "v3", 3)]);
        assert!(!tmux.await_text("No record is failed or down.").contains("shop/api"));
    }
}

#[test]
fn logs_takes_the_worst_location_of_an_environment_and_exec_never_guesses() {
    let server = AggregatorProcess::start("--silent-after 12s");
    let healthy = || vec![report("shop/web", "v1", 3)];
    let _sites = [
        server.live_collector_with("bern", || vec![crashing("shop/web")]),
        server.live_collector_with("oslo", healthy),
        server.live_collector_with("rome", || vec![crashing("shop/web")]),
    ];
    let user = &server.user;
    for (location, environment) in [("bern", "lab"), ("oslo", "prod"), ("rome", "prod")] {
        user.run(&format!("location label {location} env={environment}"));
        user.run(&format!("env set {environment} env={environment}"));
    }
    // These collectors allow no session, and the audit log shows where each was tried.
    for (command, location) in [
        ("logs shop/web --env prod", "rome"),
        ("exec shop/web --env lab -- id", "bern"),
        ("logs web -l env=prod --version v1", "oslo"),
    ] {
        user.try_run(command);
        assert_eq!(user.items("audit")[0]["location"], location, "{command}");
    }
    assert_mentions(&user.fail("logs shop/web --env prod"), &["Chose rome. For oslo, pass --location."]);
    for command in ["exec shop/web --env prod -- id", "port-forward shop/web 80 --env prod"] {
        assert_mentions(&user.try_run(command).2, &["runs in rome (", "), oslo; choose one with --location"]);
    }
    assert_mentions(&user.fail("logs shop/web --env lab --location oslo"), &["No records of shop/web in oslo"]);
}

#[test]
fn whoami_tells_any_caller_its_aggregator_its_profile_and_its_limits() {
    let issuer = Issuer::start();
    let files = User::default();
    let rules = "nameClaim: actor\nrules:\n- {claims: {team: shop}, role: reader}\n- {claims: {team: shop}, role: operator, namespaces: [shop]}";
    files.write("oidc.yaml", &issuer.file(rules));
    let mut server = AggregatorProcess::start(&format!("--oidc-file {}/oidc.yaml", files.home().display()));
    let endpoint = format!("https://127.0.0.1:{}", server.port);
    let user = &mut server.user;
    assert_mentions(&user.run("whoami"), &[&endpoint, "Profile   none", "admin, in all locations and all namespaces"]);
    assert!(!user.run("whoami -o json").contains(ADMIN));

    user.write("collector", &user.run("token create --role collector --location oslo"));
    assert_mentions(&user.run("whoami --token-file collector"), &["collector, in the location oslo"]);
    let expires = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64 + 3_600;
    user.write("issued", &issuer.token(expires, json!({"team": "shop", "actor": "release-bot"})));
    assert_mentions(
        &user.run("whoami --token-file issued"),
        &["release-bot", "Issuer", "operator, in all locations and the namespace shop", "reader, in all", "Expires"],
    );

    user.write("ci", &user.run("token create --role reader -n bank,shop --name ci"));
    user.run("login --profile lab --token-file ci");
    user.set("ADSUM_TOKEN", "");
    let caller: Value = serde_json::from_str(&user.run("whoami -o json")).unwrap();
    let fields = ["endpoint", "profile", "name", "role", "namespaces"].map(|field| caller[field].clone());
    assert_eq!(json!(fields), json!([endpoint, "lab", "ci", "reader", ["bank", "shop"]]));
    assert_mentions(&user.fail("whoami --profile lba"), &["did you mean lab?"]);
}
