//! Which containers and runs the console offers of real pods.

use adsum_tests::browser::Browser;
use adsum_tests::eventually;
use adsum_tests::lab::{SERVE, probed, workload};
use serde_json::{Value, json};

use super::super::SingleCluster;
use crate::assert_mentions;

const MENU: &str = ".drawer option";
const RUNS: &str = ".drawer [aria-label=Run] button";
const LOGS: &str = ".detail header button:has-text('Logs')";

fn container(name: &str, script: &str) -> Value {
    json!({"name": name, "image": "localhost/app:v1", "command": ["sh", "-c", script]})
}

/// Its second container logs its name once a second.
fn with_second(mut object: Value, name: &str) -> Value {
    let script = format!("trap exit TERM; while :; do echo {name} $((n += 1)); sleep 1; done");
    object["spec"]["template"]["spec"]["containers"].as_array_mut().unwrap().push(container(name, &script));
    object
}

fn failing_init_container() -> Value {
    let mut crashing = workload("Deployment", "crashing", 1, "v1", SERVE);
    crashing["spec"]["template"]["spec"]["initContainers"] =
        json!([container("prepare", "true"), container("migrate", "echo no such table; exit 1")]);
    crashing
}

/// It runs unready after one crash.
fn crashing_once() -> Value {
    let script = format!("[ -e /state/ran ] || {{ touch /state/ran; echo last words; exit 3; }}; echo again; {SERVE}");
    let mut again = probed(workload("Deployment", "again", 1, "v1", &script), "false");
    let pod = &mut again["spec"]["template"]["spec"];
    pod["volumes"] = json!([{"name": "state", "emptyDir": {}}]);
    pod["containers"][0]["volumeMounts"] = json!([{"name": "state", "mountPath": "/state"}]);
    again
}

fn apply_runs(lab: &SingleCluster) {
    let mut template = workload("Job", "report", 1, "v1", "echo report done")["spec"]["template"].take();
    template["spec"]["restartPolicy"] = "Never".into();
    lab.cluster.apply(&json!({
        "apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "report"},
        "spec": {"schedule": "0 0 31 2 *", "jobTemplate": {"spec": {"template": template}}},
    }));
    for name in ["first", "second"] {
        lab.cluster.kubectl(&format!("create job {name} --from cronjob/report"));
    }
}

#[test]
fn the_menus_are_those_of_the_open_replica_and_only_logs_that_exist_are_offered() {
    let lab = SingleCluster::start("", "--allow-exec --allow-logs");
    let user = &lab.server.user;
    lab.cluster.apply(&with_second(workload("Deployment", "web", 1, "v1", SERVE), "proxy"));
    lab.cluster.apply(&failing_init_container());
    apply_runs(&lab);
    lab.await_verdict("web", "ready Ready", "");
    let failing = probed(workload("Deployment", "web", 1, "v2", "echo no database; exit 1"), "false");
    lab.cluster.apply(&with_second(failing, "metrics"));
    lab.await_verdict("web", "failed ContainerExited", "");

    let url = format!("https://127.0.0.1:{}", lab.server.port);
    let browser = Browser::start();
    browser.sign_in(&url, crate::binary::ADMIN);
    let open = |name: &str| browser.visit(&format!("{url}/?workload=shop/{name}"));

    open("web");
    browser.click("[aria-label^=Version]:has-text('previous') [aria-label^='Logs of']");
    browser.await_text("pre.screen", "Nothing has been logged yet");
    browser.await_texts(MENU, &["app", "proxy"]);
    browser.select(".drawer select", "proxy");
    let first = browser.await_text("pre.screen", "proxy 1");
    eventually(|| browser.texts("pre.screen").concat(), |log| log.len() > first.len());
    assert_eq!((browser.texts(".outcome").concat(), browser.texts(RUNS).len()), (String::new(), 0));
    browser.audit("two-containers");
    browser.click(LOGS);
    browser.await_texts(MENU, &["app", "metrics"]);
    browser.press("Escape");

    // A container that has crashed is no reason to keep the others out of reach.
    browser.click("[aria-label^=Version]:has-text('wanted') [aria-label^='Terminal of']");
    browser.await_text(".drawer", "metrics");
    browser.select(".drawer select", "metrics");
    browser.await_text(".xterm-rows", "#");

    lab.await_verdict("crashing", "failed ContainerExited", "migrate");
    open("crashing");
    browser.click(LOGS);
    browser.await_text("pre.screen", "no such table");
    browser.select(".drawer select", "prepare");
    browser.await_text("pre.screen", "This log is empty");
    browser.await_texts(MENU, &["app", "prepare (init)", "migrate (init)"]);
    assert_eq!(browser.texts(RUNS).len(), 0);
    browser.select(".drawer select", "app");
    browser.await_text(".outcome", "has no log yet");
    browser.select(".drawer select", "migrate");
    browser.await_text("pre.screen", "no such table");
    browser.audit("init-container");
    assert_mentions(&user.try_run("logs shop/crashing -c prepare").2, &["Last run of container prepare"]);

    // A crash is the replica's problem only for a while, so the page is open before it.
    open("again");
    lab.cluster.apply(&crashing_once());
    eventually(|| user.try_run("logs shop/again --current").1, |log| log == "again\n");
    browser.click(LOGS);
    browser.await_texts("pre.screen", &["last words"]);
    browser.await_texts(&format!("{RUNS}[aria-pressed=true]"), &["Run before"]);
    browser.await_text(".outcome", "End of the run before");
    browser.audit("run-before");
    browser.click(&format!("{RUNS}:text-is('This run')"));
    browser.await_texts("pre.screen", &["again"]);

    open("report");
    eventually(|| browser.texts("[aria-label=Runs] li:has-text('successful') button").len(), |runs| *runs == 2);
    browser.click("[aria-label^='Logs of first']");
    browser.await_texts("pre.screen", &["report done"]);
    assert_eq!(browser.texts(RUNS).len(), 0);
    lab.cluster.kubectl("delete pods --selector job-name=first");
    browser.await_text("[aria-label=Runs] li:has-text('first')", "pod gone");
    assert_eq!(browser.texts("[aria-label=Runs] button").len(), 1);
    browser.audit("runs");
    lab.cluster.kubectl("delete job second");
    browser.await_texts(".detail button, .gone", &["pod gone", "pod gone"]);
    eventually(|| user.try_run("logs shop/report").2, |said| said.contains("no run of shop/report in east has a pod"));
}
