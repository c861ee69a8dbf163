//! Jobs that no CronJob owns, and pods that nothing owns.

use adsum_tests::eventually;
use adsum_tests::lab::{SERVE, workload};
use serde_json::{Value, json};

use super::SingleCluster;
use crate::{assert_mentions, gists};

pub fn job(name: &str, script: &str) -> Value {
    let mut template = workload("Job", name, 1, "v1", script)["spec"]["template"].take();
    template["spec"]["restartPolicy"] = "Never".into();
    let spec = json!({"backoffLimit": 0, "template": template});
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec})
}

fn one_runs_completes_and_is_deleted(lab: &SingleCluster) {
    let user = &lab.server.user;
    let mut migrate = job("migrate", "echo migrating; until rm /tmp/go 2>/dev/null; do sleep 1; done; sleep 1");
    migrate["spec"]["ttlSecondsAfterFinished"] = 0.into();
    lab.cluster.apply(&migrate);
    let running = lab.await_verdict("migrate", "idle Running", "run migrate is running");
    assert_eq!(json!([running["deploying"], running["ready"]]), json!([false, false]));
    assert_mentions(&user.try_run("matrix --state deploying").2, &["Nothing matches"]);
    eventually(|| user.try_run("logs shop/migrate").1, |log| log == "migrating\n");
    assert_eq!(user.try_run("wait shop/migrate --current --timeout 0s").0, Some(3));

    let mut gate = user.start("wait shop/migrate --version v1");
    gate.await_output("waiting for run migrate to complete");
    user.run("exec shop/migrate -- touch /tmp/go");
    assert_eq!(gate.wait(), Some(0), "{}", gate.stderr());
    assert_mentions(&gate.stdout(), &["run migrate completed"]);
    eventually(|| lab.cluster.kubectl("get jobs -o name"), String::is_empty);
}

fn one_fails(lab: &SingleCluster) {
    let user = &lab.server.user;
    let cause = "run seed failed: backoff limit reached: container app exited with code 3";
    lab.cluster.apply(&job("seed", "echo no such table; exit 3"));
    let (code, _, said) = user.try_run("wait shop/seed --version v1");
    assert!(code == Some(1) && said.contains(cause), "{said}");
    lab.await_verdict("seed", "failed ContainerExited", cause);
    assert_mentions(&user.run("why shop/seed"), &[cause]);
    assert_mentions(&user.run("matrix --state failed"), &["shop/seed", "v1 failed"]);
    assert_eq!(user.run("logs shop/seed"), "no such table\n");
}

/// Returns the runs, as `adsum runs` should list them.
fn generated_names_share_a_record(lab: &SingleCluster) -> [String; 2] {
    let user = &lab.server.user;
    let run = |script: &str| {
        let mut build = job("build", script);
        build["metadata"] = json!({"generateName": "build-"});
        lab.cluster.create_object(&build)
    };
    let good = run("true");
    user.run(&format!("wait shop/{good} --version v1"));
    let bad = run("exit 5");
    let (code, _, said) = user.try_run(&format!("wait shop/{bad} --version v1"));
    assert!(code == Some(1) && said.contains("exited with code 5"), "{said}");
    lab.await_verdict("build", "failed ContainerExited", &format!("run {bad} failed"));
    user.run(&format!("wait shop/{good} --current --timeout 0s"));
    [format!("{bad} failed"), format!("{good} successful")]
}

fn bare_pods_serve_and_fail(lab: &SingleCluster) {
    let spec = workload("Pod", "debug", 1, "v2", SERVE)["spec"]["template"]["spec"].take();
    lab.cluster.apply(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "debug"}, "spec": spec}));
    lab.cluster.kubectl("run once --image localhost/app:v1 --restart Never -- false");
    lab.server.user.run("wait shop/debug --version v2 --hold 0s");
    assert_eq!(lab.server.user.run("exec shop/po:debug -- hostname"), "debug\n");
    lab.await_verdict("once", "failed ContainerExited", "container once exited with code 1");
}

#[test]
fn jobs_and_bare_pods_have_records_and_an_outcome_outlives_its_job() {
    let lab = SingleCluster::start("", "--allow-exec --allow-logs");
    eventually(|| lab.server.user.items("locations")[0]["freshness"].clone(), |freshness| freshness == "live");
    one_runs_completes_and_is_deleted(&lab);
    one_fails(&lab);
    bare_pods_serve_and_fail(&lab);
    let builds = generated_names_share_a_record(&lab);

    let left = ["build@east failed live", "debug@east ready live", "once@east failed live", "seed@east failed live"];
    let records = lab.server.await_records(&left);
    assert_eq!(Vec::from_iter(records.iter().map(|it| &it["workloadKind"])), ["Job", "Pod", "Pod", "Job"]);
    assert_eq!(lab.history("migrate"), ["started v1", "ready v1", "deleted v1"]);
    assert_mentions(&lab.server.user.run("history shop/migrate"), &["run migrate completed"]);

    let (code, shown, said) = lab.server.user.try_run(&format!("collector --dry-run {}", lab.flags));
    assert!(code == Some(0) && said.contains("on 4 workloads") && !shown.contains("no such table"), "{said}{shown}");
    assert_mentions(
        &shown,
        &[r#""name":"build","kind":"Job""#, r#""name":"debug","kind":"Pod""#, "exited with code 3"],
    );

    lab.cluster.kubectl("delete pod debug");
    eventually(|| gists(&lab.server.user.items("get-deployments shop/debug")), Vec::is_empty);
    let each = |run: &Value| format!("{} {}", run["name"], run["status"]).replace('"', "");
    assert_eq!(Vec::from_iter(lab.server.user.items("runs shop/build").iter().map(each)), builds);
}
