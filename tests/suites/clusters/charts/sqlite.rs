//! Both charts as most people install them, and through their upgrades.

use adsum_tests::eventually;
use adsum_tests::lab::{probed, workload};
use adsum_tests::process::{Process, User};
use adsum_tests::receiver::Receiver;
use serde_json::json;

use super::{ADMIN, COLLECTOR_ACCOUNT, ChartCluster, await_new_proof, await_ready, east, enrol, records};
use crate::clusters::front_page;
use crate::{assert_each, assert_mentions, gists};

const SIGNING_KEY: &str = "whsec_aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa";
const LOGS: &str = "get pods --subresource log";
const EXEC: &str = "create pods --subresource exec";
const FORWARD: &str = "create pods --subresource portforward";
const GUARDED: [&str; 7] = [LOGS, EXEC, FORWARD, "get secrets", "list secrets", "list configmaps", "patch deployments"];

fn install_aggregator(lab: &ChartCluster, user: &User, receiver: &Receiver) {
    let home = user.home().display();
    let port = receiver.url.rsplit(':').next().unwrap();
    lab.provide_volume(user, "adsum-aggregator");
    lab.cluster.command(&format!("reach {port}"));
    lab.kubectl(&format!("create secret tls tls --cert {home}/tls.crt --key {home}/tls.key"));
    let webhook = format!("--from-literal url=http://10.244.0.1:{port} --from-literal key={SIGNING_KEY}");
    lab.kubectl(&format!("create secret generic alerts {webhook}"));
    let secret = json!({"existingSecret": "alerts"});
    let issuer = json!({
        "issuer": lab.cluster.access().0["server"], "audience": "adsum", "caFile": "/etc/adsum/ca.crt",
        "keysUrl": "https://10.244.0.1/openid/v1/jwks",
        "rules": [
            {"claims": {"sub": "system:serviceaccount:shop:default"}, "role": "reader"},
            {"claims": {"sub": COLLECTOR_ACCOUNT}, "role": "collector", "locations": ["east"]},
        ],
    });
    let values = json!({
        "oidc": {"issuers": [issuer]}, "ca": {"existingConfigMap": "kube-root-ca.crt"},
        "token": ADMIN, "tls": {"existingSecret": "tls"}, "publicUrl": "https://adsum.example.com", "silentAfter": "20s",
        "fleet": {"locations": {"east": {"labels": {"env": "prod"}}}},
        "alerts": {"webhook": secret, "signingKey": secret, "alsoOn": ["failed"], "delays": ["1s"]},
    });
    lab.deploy("aggregator", "--values -", &values.to_string());
}

/// By the command that `adsum location add` prints, with the address at which pods reach this host.
fn install_collector(lab: &ChartCluster, user: &User) {
    let line = enrol(user, "helmCommand").replace("127.0.0.1", "10.244.0.1");
    let mut shell = user.program("/bin/bash");
    shell.args(["-c", &line]).current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
    shell.env("KUBECONFIG", &lab.cluster.kubeconfig).env("PATH", lab.cluster.program(""));
    let (code, _, stderr) = Process::start(shell).outcome();
    assert_eq!(code, Some(0), "{line}: {stderr}");
    lab.await_rollout("collector");
}

#[test]
fn both_charts_install_and_upgrade_with_no_conflict_alert_or_loss() {
    let lab = ChartCluster::new("charts");
    let receiver = Receiver::start();
    let (user, _) = lab.admin("https");
    install_aggregator(&lab, &user, &receiver);
    install_collector(&lab, &user);
    await_ready(&user, &["adsum-aggregator", "adsum-collector", "web"]);
    await_new_proof(&user);
    let location = east(&user);
    assert_eq!((&location["gaps"], &location["partial"]), (&json!([]), &json!(false)), "{location}");
    assert!(location["clusterUid"].is_string() && location["labels"]["env"] == "prod", "{location}");
    let mounts = lab.pods("aggregator")[0]["spec"]["volumes"].to_string();
    assert!(mounts.contains("persistentVolumeClaim") && !mounts.contains("serviceAccountToken"), "{mounts}");
    assert_eq!(lab.doctor(), "");
    user.write("person", &lab.cluster.kubectl("create token default --audience adsum"));
    assert_eq!(user.items("get-deployments shop/web --token-file person").len(), 1);

    assert_eq!(lab.allowed(&GUARDED), [""; 0]);
    assert_mentions(&user.fail("logs shop/web"), &["--allow-logs"]);

    // Nothing fires soon after an aggregator's start. This shows that that time is over, and that alerts arrive.
    lab.cluster.apply(&probed(workload("Deployment", "broken", 1, "v1", "exit 3"), "false"));
    eventually(|| receiver.gists(), |seen| !seen.is_empty());
    let request = &receiver.requests()[0];
    standardwebhooks::Webhook::new(SIGNING_KEY).unwrap().verify(request.text.as_bytes(), &request.headers).unwrap();
    assert_mentions(&request.text, &["https://adsum.example.com/"]);

    let watch = user.start("get-deployments shop/web --watch -o json");
    eventually(|| watch.records().len(), |records| *records > 0);
    lab.kubectl(&format!("create secret generic comparison --from-literal key={SIGNING_KEY}"));
    lab.replace("collector", "--set image.tag=next,allowLogs=true,comparisonKey.existingSecret=comparison");
    await_new_proof(&user);
    assert_mentions(&lab.kubectl("exec deploy/adsum-collector -- adsum collector --dry-run"), &["keyId"]);
    assert_eq!(lab.allowed(&GUARDED), [LOGS]);
    assert_eq!(user.run("logs shop/web"), "started\n");
    assert_mentions(&user.try_run("exec shop/web -- true").2, &["--allow-exec"]);

    lab.replace("collector", "--set allowLogs=false,allowExec=true,token=,tokenAudience=adsum");
    assert_eq!(lab.kubectl("get secret adsum-collector --ignore-not-found"), "");
    await_new_proof(&user);
    assert_eq!(lab.allowed(&GUARDED), [EXEC, FORWARD]);
    assert_eq!(lab.doctor(), "");
    assert_eq!(user.run("exec shop/web -- cat /www/index.html"), "v1\n");
    let forward = user.start("port-forward shop/web :80");
    let local = forward.await_output("127.0.0.1:");
    assert_eq!(front_page(&format!("127.0.0.1:{}", local.split(' ').next().unwrap())).unwrap(), "v1\n");
    assert_mentions(&user.fail("logs shop/web"), &["--allow-logs"]);

    assert!(gists(&watch.records()).iter().all(|it| it == "web@east ready live"), "{}", watch.stdout());
    // This list also has what is yet to fire, as a conflict that has only begun.
    let alerts = user.items("alerts --resolved");
    assert_eq!(Vec::from_iter(alerts.iter().map(|it| &it["kind"])), ["failed"]);
    let history = user.items("history");
    assert_each(&history, |it| it["event"] != "wentSilent");
    drop((watch, forward));

    lab.replace("aggregator", "--set image.tag=next");
    eventually(|| records(&user), |seen| seen.iter().any(|it| it == "adsum-aggregator@east ready live"));
    assert!(user.items("history").ends_with(&history));
    lab.cluster.kubectl("delete deployment broken");
    eventually(|| receiver.gists(), |seen| seen.len() > 1);
    assert_eq!(receiver.gists(), ["firing failed east", "resolved failed east"]);
    assert_eq!(receiver.taken()[1]["id"], alerts[0]["id"]);

    lab.cluster.helm("uninstall adsum-aggregator", "");
    assert_eq!(lab.kubectl("get pvc adsum-aggregator -o jsonpath={.metadata.deletionTimestamp}"), "");
}
