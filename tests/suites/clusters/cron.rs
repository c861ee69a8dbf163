//! Runs of a CronJob. They are started by hand, so that no test waits for a minute to turn.

use adsum_tests::eventually;
use adsum_tests::lab::{SERVE, workload};
use serde_json::{Value, json};

use super::SingleCluster;
use crate::assert_mentions;

fn cron_job(tag: &str, script: &str, suspend: bool) -> Value {
    let mut template = workload("Job", "report", 1, tag, script)["spec"]["template"].take();
    template["spec"]["restartPolicy"] = "Never".into();
    let job = json!({"spec": {"backoffLimit": 0, "ttlSecondsAfterFinished": 0, "template": template}});
    json!({
        "apiVersion": "batch/v1", "kind": "CronJob",
        "metadata": {"name": "report", "annotations": {"adsum/history-limit": "2"}},
        "spec": {"schedule": "0 0 31 2 *", "timeZone": "Asia/Kolkata", "suspend": suspend, "jobTemplate": job},
    })
}

#[test]
fn runs_outlive_their_jobs_and_restarts_of_both_sides() {
    let mut lab = SingleCluster::start("", "--no-endpoint-checks");
    let runs = |lab: &SingleCluster| -> Vec<String> {
        let each =
            |run: &Value| format!("{} {} {}", run["name"], run["status"], run["workloadVersion"]).replace('"', "");
        lab.server.user.items("runs shop/report").iter().map(each).collect()
    };
    let run = |lab: &SingleCluster, name: &str, expected: &[&str]| {
        lab.cluster.kubectl(&format!("create job {name} --from cronjob/report"));
        eventually(|| runs(lab), |runs| runs == expected);
        eventually(|| lab.cluster.kubectl("get jobs -o name"), String::is_empty);
    };
    lab.cluster.apply(&cron_job("v1", "exit 7", false));
    lab.await_verdict("report", "idle AwaitingRun", "no run of this version yet");
    for timeout in ["10m", "0s"] {
        let (code, _, said) = lab.server.user.try_run(&format!("wait shop/report --version v1 --timeout {timeout}"));
        assert_eq!(code, Some(4), "{said}");
        assert_mentions(&said, &["no run is due before the timeout", "--allow-idle"]);
    }
    lab.server.user.run("wait shop/report --current --allow-idle");
    run(&lab, "first", &["first failed 1"]);
    eventually(|| lab.server.user.run("runs shop/report -o wide"), |table| table.contains(" (gone) "));
    let failed = lab.await_verdict("report", "failed ContainerExited", "container app exited with code 7");
    let execution = &failed["jobExecutions"][0];
    assert!(execution["manual"] == true && execution["replica"].is_string() && execution["completionTime"].is_string());

    lab.restart_both();
    let again = lab.await_verdict("report", "failed ContainerExited", "container app exited with code 7");
    assert_eq!(again["jobExecutions"], failed["jobExecutions"]);

    lab.cluster.apply(&cron_job("v2", "true", false));
    lab.await_verdict("report", "idle AwaitingRun", "no run of this version yet");
    run(&lab, "second", &["second successful 2", "first failed 1"]);
    lab.server.user.run("wait shop/report --version v2 --timeout 0s");
    assert_mentions(
        &lab.server.user.run("runs shop/report"),
        &["second (manual)  successful  v2", "exited with code 7"],
    );
    run(&lab, "third", &["third successful 2", "second successful 2"]);

    lab.cluster.apply(&cron_job("v2", "true", true));
    let suspended = lab.await_verdict("report", "suspended Suspended", "deactivated because suspend is set to true");
    assert_eq!((runs(&lab).len(), &suspended["schedule"]["timeZone"]), (2, &json!("Asia/Kolkata")));

    for name in ["report", "web"] {
        lab.cluster.apply(&workload("Deployment", name, 0, "v1", SERVE));
        lab.await_verdict(&format!("deploy:{name}"), "idle ScaledToZero", "");
    }
    assert_eq!(runs(&lab).len(), 2, "a Deployment of the same name does not hide the runs");
    assert_mentions(&lab.server.user.fail("runs shop/web"), &["shop/web is a Deployment", "has no runs"]);
}
