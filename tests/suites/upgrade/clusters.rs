//! Collectors and clients of one release, with an aggregator of the other, on a real cluster.

use adsum_tests::eventually;
use adsum_tests::lab::{Cluster, SERVE, workload};
use adsum_tests::process::User;

use super::{Aggregator, Build};
use crate::{assert_mentions, gists};

#[test]
#[ignore = "needs the released binary; run tests/upgrade"]
fn either_collector_and_either_cli_work_with_the_other_releases_aggregator() {
    let cluster = Cluster::up("upgrade");
    // The released aggregator would take it for a success.
    cluster.kubectl("create job web --image localhost/app:v1 -- false");
    for (server, collector, tag) in [(Build::Current, Build::Released, "v1"), (Build::Released, Build::Current, "v2")] {
        let user = User::default();
        let aggregator = Aggregator::start(server, &user, "--data-dir data --silent-after 20s");
        user.write("token", &aggregator.collector_token("east"));
        let flags =
            format!("--location east --token-file token --allow-exec --allow-logs --kubeconfig {}", cluster.kubeconfig);
        let _collector = aggregator.client(collector, "collector", &flags);
        let clients = [Build::Released, Build::Current];
        let watches = clients.map(|cli| aggregator.client(cli, "get-deployments", "--watch -o json"));
        cluster.apply(&workload("Deployment", "web", 1, tag, &format!("echo started; {SERVE}")));

        for (cli, watch) in clients.into_iter().zip(watches) {
            let run = |command, arguments: &str| aggregator.run(cli, command, arguments);
            // Only a collector that is asked, and answers, lets `--current` pass.
            run(
                "wait",
                &format!("shop/web --location east --current --version {tag} --until done --hold 1s --timeout 2m"),
            );
            // The line that takes back an unseen location may come after the workload's last.
            let last_of_web = || gists(&watch.records()).into_iter().rfind(|it| it.starts_with("web@"));
            eventually(last_of_web, |last| last.as_deref() == Some("web@east ready live"));
            for command in ["get-deployments", "describe", "matrix", "history"] {
                assert_mentions(&run(command, "shop/web"), &["east", "ready", tag]);
            }
            assert_mentions(&run("why", "shop/web"), &["shop/web", "ready"]);
            assert_mentions(&run("locations", ""), &["east", "connected", "live", "exec,logs"]);
            assert_mentions(&run("replicas", "shop/web"), &["web-", tag, "yes"]);
            assert_eq!(run("logs", "shop/web"), "started\n");
            assert_eq!(run("exec", "shop/web -- cat /www/index.html").trim(), tag);
            assert_mentions(&run("audit", ""), &["logs", "exec cat", "granted"]);
        }
        crate::assert_each(&aggregator.items("history"), |it| it["workloadKind"] != "Job");
        let proved = || aggregator.items("locations")[0]["confirmedAt"].to_string();
        let before = proved();
        eventually(proved, |now| *now > before);
    }
}
