//! A real issuer: a cluster's API server, with its private CA and its ServiceAccounts' tokens.

use std::path::Path;
use std::process::Command;

use adsum_tests::daemon::Daemon;
use adsum_tests::eventually;
use adsum_tests::lab::Cluster;
use adsum_tests::process::User;

use crate::assert_mentions;

const ON_CALL: &str = "system:serviceaccount:shop:on-call";

fn folder(cluster: &Cluster) -> &Path {
    Path::new(&cluster.kubeconfig).parent().unwrap()
}

/// Writes `oidc.yaml` beside the cluster's CA, and returns the flag for it.
fn trust(cluster: &Cluster, lines: &str) -> String {
    let issuer = cluster.access().0["server"].take();
    let path = folder(cluster).join("oidc.yaml");
    let text = format!(
        "issuers:
        - issuer: {issuer}
          audience: adsum
          {lines}
          rules:
          - {{claims: {{sub: '{ON_CALL}'}}, role: operator, namespaces: [shop]}}
          - {{claims: {{sub: 'system:serviceaccount:shop:collector'}}, role: collector, locations: [east]}}
          - {{claims: {{/kubernetes.io/namespace: default}}, role: reader}}"
    );
    std::fs::write(&path, text).unwrap();
    format!("--oidc-file {}", path.display())
}

fn write_token(user: &User, cluster: &Cluster, file: &str, arguments: &str) {
    user.write(file, &cluster.kubectl(&format!("create token {arguments}")));
}

#[test]
fn on_a_faked_clock_an_expired_token_a_wrong_audience_and_an_unreachable_issuer_each_say_why() {
    let cluster = Cluster::without_node("issuer");
    let mut user = User::default();
    let aggregator = Daemon::start(&user, &format!("aggregator --listen 127.0.0.1:0 {}", trust(&cluster, "")), 0);
    user.set("ADSUM_ENDPOINT", &aggregator.process.url());
    let mint = |file, flags| write_token(&user, &cluster, file, &format!("default --namespace default {flags}"));
    let said = |file: &str| user.try_run(&format!("matrix --token-file {file}"));
    let await_entry = |file| eventually(|| said(file), |(code, ..)| *code == Some(0));
    mint("short", "--audience adsum --duration 10m");
    mint("long", "--audience adsum --duration 9h");
    mint("foreign", "--audience vault");
    assert_mentions(&aggregator.process.await_output("cannot get the keys of an issuer"), &["name its CA with caFile"]);
    assert_mentions(&said("short").2, &["keys of its issuer cannot be had", "name its CA with caFile"]);

    // The CA comes after the file that names it, and is then spoilt.
    trust(&cluster, "caFile: late.crt");
    aggregator.process.await_output("cannot read caFile");
    std::fs::copy(folder(&cluster).join("ca.crt"), folder(&cluster).join("late.crt")).unwrap();
    await_entry("short");
    std::fs::write(folder(&cluster).join("late.crt"), "junk").unwrap();
    assert_mentions(&said("foreign").2, &["the token is for the audience \"vault\""]);
    aggregator.set_clock(&user, 1);
    eventually(|| said("short").2, |said| said.contains("the token expired at"));
    await_entry("long");

    cluster.command("cut");
    aggregator.set_clock(&user, 2);
    eventually(
        || said("long").2,
        |said| said.contains("keys of its issuer cannot be had") && said.contains("does not answer"),
    );
    cluster.command("mend");
    await_entry("long");

    let rotated = Command::new("openssl").args(["genrsa", "-out", "sa.key"]).current_dir(folder(&cluster)).output();
    assert!(rotated.unwrap().status.success());
    cluster.command("restart");
    mint("rotated", "--audience adsum --duration 9h");
    await_entry("rotated");
    assert_mentions(&said("long").2, &["the issuer has no key"]);
}

mod console {
    use adsum_tests::browser::Browser;
    use adsum_tests::nginx::Nginx;

    use super::*;
    use crate::binary::AggregatorProcess;
    use crate::clusters::SingleCluster;

    #[test]
    fn a_collector_a_person_and_the_console_need_no_token_of_ours() {
        let cluster = Cluster::up("east");
        let server = AggregatorProcess::start(&trust(&cluster, "caFile: ca.crt"));
        for account in ["on-call", "collector"] {
            cluster.kubectl(&format!("create serviceaccount {account}"));
            write_token(&server.user, &cluster, account, &format!("{account} --audience adsum"));
        }
        let flags = format!(
            "collector --location east --token-file collector --allow-exec --kubeconfig {}",
            cluster.kubeconfig
        );
        let lab = SingleCluster { collector: server.user.start(&flags), server, cluster, flags };
        lab.serve_web(1);
        let user = &lab.server.user;
        let upstream = format!("https://127.0.0.1:{}", lab.server.port);
        assert_eq!(user.run("exec shop/web --token-file on-call -- cat /www/index.html"), "v1\n");
        assert_mentions(&lab.collector.stderr(), &[&format!("of {ON_CALL}")]);

        let token = std::fs::read_to_string(user.home().join("on-call")).unwrap();
        let adding = format!("proxy_set_header Authorization \"Bearer {}\";", token.trim());
        let proxy = Nginx::before(&upstream, &adding, user, &lab.cluster);
        let browser = Browser::start();
        browser.visit(&format!("{}/?workload=shop/web", proxy.url));
        browser.await_text(".identity", ON_CALL);
        browser.click("[aria-label^='Terminal of']");
        browser.await_text(".xterm-rows", "#");
        assert_eq!(user.run("audit").matches(ON_CALL).count(), 2);
        assert_eq!(user.items("token list").len(), 1);
    }
}
