//! A scheduled backup, and restores by the steps in the manual.

use std::fs::File;

use adsum_tests::eventually;
use serde_json::json;

use super::{ADMIN, ChartCluster, await_ready, enrol};
use crate::assert_mentions;

#[test]
fn a_scheduled_backup_or_a_file_is_restored_through_the_chart() {
    let lab = ChartCluster::new("restore");
    let (user, port) = lab.admin("https");
    let home = user.home().display();
    let endpoint = format!("https://10.244.0.1:{port}");
    lab.provide_volume(&user, "adsum-aggregator");
    lab.provide_volume(&user, "adsum-aggregator-backup");
    lab.kubectl(&format!("create secret tls tls --cert {home}/tls.crt --key {home}/tls.key"));
    let values = json!({
        "token": ADMIN, "tls": {"existingSecret": "tls"}, "publicUrl": endpoint, "silentAfter": "20s",
        "backup": {"schedule": "0 0 29 2 *", "caFile": "/etc/adsum/tls.crt"},
    });
    lab.deploy("aggregator", "--values - --wait --wait-for-jobs", &values.to_string());
    let collector = format!("location=east,endpoint={endpoint},namespaces={{shop}} --set-file ca.pem={home}/tls.crt");
    lab.deploy("collector", &format!("--set {collector} --set-file token=/dev/stdin"), &enrol(&user, "token"));
    await_ready(&user, &["web"]);
    user.write("leaked", &user.run("token create --role admin --name leaked"));
    user.run("location label east backup=scheduled");
    lab.kubectl("create job now --from cronjob/adsum-aggregator-backup");
    eventually(|| lab.kubectl("get job now -o jsonpath={.status.succeeded}"), |count| count == "1");
    user.run("location label east backup=file");
    user.run("backup fleet.backup");
    let history = user.items("history");
    let leaked = user.items("token list").into_iter().find(|it| it["name"] == "leaked").unwrap();
    user.run(&format!("token revoke {}", leaked["id"].as_str().unwrap()));

    for (source, label) in [("/backups", "scheduled"), ("-", "file")] {
        lab.replace("aggregator", "--set restoring=true");
        let mut restore = lab.cluster.kubectl_command(&format!(
            "--namespace adsum exec -i deploy/adsum-aggregator -- adsum restore {source} --replace"
        ));
        let output = restore.stdin(File::open(user.home().join("fleet.backup")).unwrap()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        assert_mentions(&String::from_utf8_lossy(&output.stdout), &["Restored 1 record of 1 location"]);
        lab.replace("aggregator", "--set restoring=false");

        await_ready(&user, &["web"]);
        assert_eq!(super::east(&user)["labels"]["backup"], label);
        assert!(user.items("history").ends_with(&history));
        assert_mentions(&user.fail("locations --token-file leaked"), &["revoked"]);
    }
}
