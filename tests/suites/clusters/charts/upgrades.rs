//! An upgrade that sets some values and so drops the others.

use adsum_tests::lab::Cluster;

use crate::assert_mentions;

#[test]
fn an_upgrade_that_would_widen_rights_leave_the_store_or_end_paging_is_refused() {
    let cluster = Cluster::without_node("upgrades");
    let upgrade = |part: &str, values: &str| {
        let chart = format!("{}/../deploy/helm/adsum-{part}", env!("CARGO_MANIFEST_DIR"));
        let least = match part {
            "collector" => "location=east,endpoint=https://adsum.example.com,existingSecret=own",
            _ => "existingSecret=own,behindTlsProxy=true",
        };
        let command = format!("upgrade --install adsum-{part} {chart} --create-namespace --set {least}{values}");
        let output = cluster.helm_command(&command).output().unwrap();
        output.status.success().then_some(()).ok_or_else(|| String::from_utf8_lossy(&output.stderr).into_owned())
    };
    for (part, values, without, refusal, consent) in [
        ("collector", ",namespaces={shop}", "", "drops namespaces", ",widenAccess=true"),
        (
            "collector",
            ",allowExec=true,sessionNamespaces={shop}",
            ",allowExec=true",
            "drops sessionNamespaces",
            ",widenAccess=true",
        ),
        ("aggregator", ",database.existingSecret=own", "", "drops database.existingSecret", ",changeStore=true"),
        ("aggregator", ",persistence.existingClaim=own", "", "drops persistence.existingClaim", ",changeStore=true"),
        ("aggregator", ",alerts.slack.existingSecret=own", "", "drops every receiver", ",dropReceivers=true"),
    ] {
        upgrade(part, values).unwrap();
        assert_mentions(&upgrade(part, without).unwrap_err(), &[refusal, "--reset-then-reuse-values"]);
        upgrade(part, &format!("{without} --reset-then-reuse-values")).unwrap();
        upgrade(part, &format!("{without}{consent}")).unwrap();
        upgrade(part, without).unwrap();
    }
}
