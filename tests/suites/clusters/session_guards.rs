//! What keeps a session from starting on a real cluster, and what is said when one breaks.

use adsum_tests::eventually;
use adsum_tests::lab::{SERVE, kubeconfig, workload};
use adsum_tests::lag::Lag;
use adsum_tests::process::Process;
use serde_json::json;

use super::Site;
use crate::assert_mentions;

const LONG_COMMAND: &str = "exec shop/web --location east -- watch -t -n 999 echo began";

impl Site {
    /// The message of an `exec` that adsum itself must fail.
    #[track_caller]
    fn refusal(&self, arguments: &str) -> String {
        failure(self.hub.user.start(&format!("exec {arguments} -- touch /tmp/reached")))
    }

    fn begin(&self, flags: &str) -> Process {
        let command = self.hub.user.start(&LONG_COMMAND.replacen("exec", &format!("exec {flags}"), 1));
        command.said("began");
        command
    }
}

#[track_caller]
fn failure(exec: Process) -> String {
    let (code, _, message) = exec.outcome();
    assert_eq!(code, Some(125), "{message}");
    message
}

#[test]
fn only_the_clusters_owner_allows_it_and_only_into_the_workloads_own_pods() {
    let mut site = Site::start("", "");
    site.serve_web(1);
    site.cluster.apply(&workload("Deployment", "vault", 1, "v1", SERVE));
    site.await_verdict("vault", "ready Ready", "");
    assert_mentions(&site.refusal("shop/web"), &["exec is off in east", "--allow-exec"]);
    assert_mentions(&site.hub.user.fail("port-forward shop/web :80"), &["--allow-exec"]);
    assert_mentions(&site.hub.user.fail("logs shop/web"), &["--allow-logs"]);
    let (web, vault) = (site.pods("web").remove(0), site.pods("vault").remove(0));

    site.cluster.kubectl("create serviceaccount adsum");
    site.cluster.kubectl("create clusterrolebinding adsum --clusterrole view --serviceaccount shop:adsum");
    let viewer = json!({"token": site.cluster.kubectl("create token adsum").trim()});
    site.hub.user.write("viewer", &kubeconfig(&[("viewer", site.cluster.access().0, viewer)]));
    site.restart_with("--kubeconfig viewer --context viewer --allow-exec");
    assert_eq!(site.hub.user.items("locations")[0]["allows"], json!(["exec"]));
    assert_mentions(&site.refusal("shop/web"), &["grant the collector get and create on pods/exec"]);
    assert_mentions(&site.hub.user.fail("logs shop/web"), &["--allow-logs"]);
    site.cluster.kubectl("create role exec --verb get,create --resource pods/exec");
    site.cluster.kubectl("create rolebinding exec --role exec --serviceaccount shop:adsum");
    eventually(|| site.hub.user.try_run("exec shop/web -- true"), |(code, ..)| *code == Some(0));
    assert_mentions(&site.refusal(&format!("shop/web --replica {vault}")), &["has no replica vault-", &web]);

    let lag = Lag::before(&site.cluster);
    site.hub.user.write("lagging", &lag.kubeconfig());
    site.restart_with("--kubeconfig lagging --allow-exec");
    lag.hold("pods");
    site.cluster.kubectl(&format!("label pod {web} app-"));
    let owner = || site.cluster.kubectl(&format!("get pod {web} -o jsonpath={{.metadata.ownerReferences}}"));
    eventually(owner, String::is_empty);
    assert_mentions(&site.refusal(&format!("shop/web --replica {web}")), &["is no longer the workload's"]);

    for pod in [web, vault] {
        assert_eq!(site.cluster.kubectl(&format!("exec {pod} -- ls /tmp")), "");
    }
    let table = site.hub.user.run("audit shop/web");
    assert_mentions(
        &table,
        &["WHO", "ADSUM_TOKEN", "east", "exec touch /tmp/reached", "refused", "granted", "exit code 0"],
    );
}

#[test]
fn a_revoked_token_and_each_broken_link_end_a_session_with_their_cause() {
    let mut site = Site::start("", "--allow-exec --allow-logs");
    site.serve_web(1);
    let user = &site.hub.user;
    user.write("operator", &user.run("token create --role operator --name on-call"));
    let exec = site.begin("--token-file operator");
    let others =
        ["logs shop/web -f", "port-forward shop/web :80"].map(|it| user.start(&format!("{it} --token-file operator")));
    others.iter().for_each(|other| drop(other.said(" in east")));
    user.run(&format!("token revoke {}", user.items("audit")[0]["token"].as_str().unwrap()));
    assert_mentions(&failure(exec), &["the token was revoked"]);
    for (code, _, message) in others.map(Process::outcome) {
        assert!(code == Some(1) && message.contains("the token was revoked"), "{code:?} {message}");
    }

    let exec = site.begin("");
    site.cluster.command("cut");
    let mut given_up = site.hub.user.start("exec shop/web -- touch /tmp/late");
    eventually(|| site.collector.stderr().matches("exec in shop").count(), |begun| *begun == 3);
    given_up.kill();
    eventually(|| site.hub.user.items("audit")[0]["reason"].clone(), |reason| reason == "client_left");
    assert_mentions(&failure(exec), &["the collector lost its connection to the replica"]);
    site.cluster.command("mend");
    site.restart_both();

    let exec = site.begin("");
    site.collector.signal("STOP");
    assert_mentions(&site.refusal("shop/web"), &["cannot reach east"]);
    assert_mentions(&failure(exec), &["lost the link to east"]);
    site.restart_both();

    let exec = site.begin("");
    site.collector.kill();
    assert_mentions(&failure(exec), &["lost the link to east"]);
    eventually(
        || site.refusal("shop/web"),
        |message| message.contains("cannot reach east: its collector is not connected"),
    );
    assert_mentions(&site.hub.user.fail("replicas shop/web"), &["not connected"]);
    site.restart_both();

    let exec = site.begin("");
    site.hub.crash_and_restart();
    assert_mentions(&failure(exec), &["lost the connection to the aggregator"]);
    assert_eq!(site.hub.user.items("audit")[0]["reason"], "aggregator_stopped");
    assert_eq!(site.cluster.kubectl("exec deployment/web -- ls /tmp"), "", "what was refused or given up must not run");
}
