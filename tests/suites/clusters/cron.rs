//! Runs of a CronJob. They are started by hand, so that no test waits for a minute to turn.

use adsum_tests::eventually;
use adsum_tests::lab::{SERVE, workload};
use serde_json::{Value, json};

use super::Site;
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
    let mut site = Site::start("", "--no-endpoint-checks");
    let runs = |site: &Site| -> Vec<String> {
        let each =
            |run: &Value| format!("{} {} {}", run["name"], run["status"], run["workloadVersion"]).replace('"', "");
        site.hub.user.items("runs shop/report").iter().map(each).collect()
    };
    let run = |site: &Site, name: &str, expected: &[&str]| {
        site.cluster.kubectl(&format!("create job {name} --from cronjob/report"));
        eventually(|| runs(site), |runs| runs == expected);
        eventually(|| site.cluster.kubectl("get jobs -o name"), String::is_empty);
    };
    site.cluster.apply(&cron_job("v1", "exit 7", false));
    site.await_verdict("report", "idle AwaitingRun", "no run of this version yet");
    for timeout in ["10m", "0s"] {
        let (code, _, said) = site.hub.user.try_run(&format!("wait shop/report --version v1 --timeout {timeout}"));
        assert_eq!(code, Some(4), "{said}");
        assert_mentions(&said, &["no run is due before the timeout", "--allow-idle"]);
    }
    site.hub.user.run("wait shop/report --current --allow-idle");
    run(&site, "first", &["first failed 1"]);
    let failed = site.await_verdict("report", "failed ContainerExited", "container app exited with code 7");
    let execution = &failed["jobExecutions"][0];
    assert!(execution["manual"] == true && execution["replica"].is_string() && execution["completionTime"].is_string());

    site.restart_both();
    let again = site.await_verdict("report", "failed ContainerExited", "container app exited with code 7");
    assert_eq!(again["jobExecutions"], failed["jobExecutions"]);

    site.cluster.apply(&cron_job("v2", "true", false));
    site.await_verdict("report", "idle AwaitingRun", "no run of this version yet");
    run(&site, "second", &["second successful 2", "first failed 1"]);
    site.hub.user.run("wait shop/report --version v2 --timeout 0s");
    assert_mentions(&site.hub.user.run("runs shop/report"), &["second (manual)  successful  v2", "exited with code 7"]);
    run(&site, "third", &["third successful 2", "second successful 2"]);

    site.cluster.apply(&cron_job("v2", "true", true));
    let suspended = site.await_verdict("report", "suspended Suspended", "deactivated because suspend is set to true");
    assert_eq!((runs(&site).len(), &suspended["schedule"]["timeZone"]), (2, &json!("Asia/Kolkata")));

    for name in ["report", "web"] {
        site.cluster.apply(&workload("Deployment", name, 0, "v1", SERVE));
        site.await_verdict(&format!("deploy:{name}"), "idle ScaledToZero", "");
    }
    assert_eq!(runs(&site).len(), 2, "a Deployment of the same name does not hide the runs");
    assert_mentions(&site.hub.user.fail("runs shop/web"), &["shop/web is a Deployment", "only a CronJob has runs"]);
}
