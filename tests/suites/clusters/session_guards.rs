//! What keeps a session from starting on a real cluster, and what is said when one breaks.

use adsum_tests::eventually;
use adsum_tests::lab::{SERVE, kubeconfig, workload};
use adsum_tests::lagging_proxy::LaggingProxy;
use adsum_tests::process::Process;
use serde_json::json;

use super::SingleCluster;
use crate::assert_mentions;

const LONG_COMMAND: &str = "exec shop/web --location east -- watch -t -n 999 echo began";

impl SingleCluster {
    /// The message of an `exec` that adsum itself must fail.
    #[track_caller]
    fn refusal(&self, arguments: &str) -> String {
        failure(self.server.user.start(&format!("exec {arguments} -- touch /tmp/reached")))
    }

    fn begin(&self, flags: &str) -> Process {
        let command = self.server.user.start(&LONG_COMMAND.replacen("exec", &format!("exec {flags}"), 1));
        command.await_output("began");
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
    let mut lab = SingleCluster::start("", "");
    lab.serve_web(1);
    lab.cluster.apply(&workload("Deployment", "vault", 1, "v1", SERVE));
    lab.await_verdict("vault", "ready Ready", "");
    assert_mentions(&lab.refusal("shop/web"), &["exec is off in east", "--allow-exec"]);
    assert_mentions(&lab.server.user.fail("port-forward shop/web :80"), &["--allow-exec"]);
    assert_mentions(&lab.server.user.fail("logs shop/web"), &["--allow-logs"]);
    let web = lab.pods("web").remove(0);
    let vault = lab.pods("vault").remove(0);

    lab.cluster.kubectl("create serviceaccount adsum");
    lab.cluster.kubectl("create clusterrolebinding adsum --clusterrole view --serviceaccount shop:adsum");
    let viewer = json!({"token": lab.cluster.kubectl("create token adsum").trim()});
    lab.server.user.write("viewer", &kubeconfig(&[("viewer", lab.cluster.access().0, viewer)]));
    lab.restart_with("--kubeconfig viewer --context viewer --allow-exec");
    assert_eq!(lab.server.user.items("locations")[0]["allows"], json!(["exec"]));
    assert_mentions(&lab.refusal("shop/web"), &["grant the collector get and create on pods/exec"]);
    assert_mentions(&lab.server.user.fail("logs shop/web"), &["--allow-logs"]);
    lab.cluster.kubectl("create role exec --verb get,create --resource pods/exec");
    lab.cluster.kubectl("create rolebinding exec --role exec --serviceaccount shop:adsum");
    eventually(|| lab.server.user.try_run("exec shop/web -- true"), |(code, ..)| *code == Some(0));
    assert_mentions(&lab.refusal(&format!("shop/web --replica {vault}")), &["has no replica vault-", &web]);

    let lag = LaggingProxy::before(&lab.cluster);
    lab.server.user.write("lagging", &lag.kubeconfig());
    lab.restart_with("--kubeconfig lagging --allow-exec");
    lag.hold("pods");
    lab.cluster.kubectl(&format!("label pod {web} app-"));
    let owner = || lab.cluster.kubectl(&format!("get pod {web} -o jsonpath={{.metadata.ownerReferences}}"));
    eventually(owner, String::is_empty);
    assert_mentions(&lab.refusal(&format!("shop/web --replica {web}")), &["is no longer the workload's"]);

    for pod in [web, vault] {
        assert_eq!(lab.cluster.kubectl(&format!("exec {pod} -- ls /tmp")), "");
    }
    let table = lab.server.user.run("audit shop/web");
    assert_mentions(
        &table,
        &["WHO", "ADSUM_TOKEN", "east", "exec touch /tmp/reached", "refused", "granted", "exit code 0"],
    );
}

#[test]
fn a_revoked_token_and_each_broken_link_end_a_session_with_their_cause() {
    let mut lab = SingleCluster::start("", "--allow-exec --allow-logs");
    lab.serve_web(1);
    let user = &lab.server.user;
    user.write("operator", &user.run("token create --role operator --name on-call"));
    let exec = lab.begin("--token-file operator");
    let others =
        ["logs shop/web -f", "port-forward shop/web :80"].map(|it| user.start(&format!("{it} --token-file operator")));
    others.iter().for_each(|other| drop(other.await_output(" in east")));
    user.run(&format!("token revoke {}", user.items("audit")[0]["token"].as_str().unwrap()));
    assert_mentions(&failure(exec), &["the token was revoked"]);
    for (code, _, message) in others.map(Process::outcome) {
        assert!(code == Some(1) && message.contains("the token was revoked"), "{code:?} {message}");
    }

    let exec = lab.begin("");
    lab.cluster.command("cut");
    let mut given_up = lab.server.user.start("exec shop/web -- touch /tmp/late");
    eventually(|| lab.collector.stderr().matches("exec in shop").count(), |begun| *begun == 3);
    given_up.kill();
    eventually(|| lab.server.user.items("audit")[0]["reason"].clone(), |reason| reason == "client_left");
    assert_mentions(&failure(exec), &["the collector lost its connection to the replica"]);
    lab.cluster.command("mend");
    lab.restart_both();

    let exec = lab.begin("");
    lab.collector.signal("STOP");
    assert_mentions(&lab.refusal("shop/web"), &["cannot reach east"]);
    assert_mentions(&failure(exec), &["lost the link to east"]);
    lab.restart_both();

    let exec = lab.begin("");
    lab.collector.kill();
    assert_mentions(&failure(exec), &["lost the link to east"]);
    eventually(
        || lab.refusal("shop/web"),
        |message| message.contains("cannot reach east: its collector is not connected"),
    );
    assert_mentions(&lab.server.user.fail("replicas shop/web"), &["not connected"]);
    lab.restart_both();

    let exec = lab.begin("");
    lab.server.crash_and_restart();
    assert_mentions(&failure(exec), &["lost the connection to the aggregator"]);
    assert_eq!(lab.server.user.items("audit")[0]["reason"], "aggregator_stopped");
    assert_eq!(lab.cluster.kubectl("exec deployment/web -- ls /tmp"), "", "what was refused or given up must not run");
}
