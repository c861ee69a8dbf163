//! `adsum up` on a machine with nothing on it tells the story that it announces.

use std::os::unix::fs::PermissionsExt;

use adsum_tests::eventually;
use adsum_tests::process::User;

use super::demo::up;
use crate::assert_mentions;

/// Runs a command until its output has all of the parts, and returns that with one space for any run of them.
#[track_caller]
fn await_answer(user: &User, command: &str, parts: &[&str]) -> String {
    let answer = || {
        let (_, output, notes) = user.try_run(command);
        Vec::from_iter((output + &notes).split_whitespace()).join(" ")
    };
    eventually(answer, |answer| parts.iter().all(|part| answer.contains(part)))
}

#[test]
fn with_no_kubeconfig_each_command_that_the_demo_suggests_shows_its_part_of_the_story() {
    let user = User::default();
    let mut up = up(&user, "--listen 127.0.0.1:0");
    assert_mentions(&up.stdout(), &["No kubeconfig was found, so this is a demo", "Admin token, shown this once"]);
    let note = std::fs::metadata(user.home().join(".config/adsum/up.json")).unwrap();
    assert_eq!(note.permissions().mode() & 0o777, 0o600);
    let rollout = user.start("get-deployments shop/checkout --location store-102 --watch");

    let story: [(&str, &[&str]); 5] = [
        (
            "where 870efcb",
            &[
                "serving in 6 of 12 locations",
                "4 failed ap-1, sa-1, us-1, us-2: shop/checkout: container app exited with code 1",
                "1 not picked up store-131: Flux cannot fetch the repository",
                "1 unknown store-114",
            ],
        ),
        (
            "status",
            &[
                "failed in 4 locations",
                "invoices failed in eu-2",
                "s or more: run invoices-",
                "missing in store-131",
                "renewal is overdue",
            ],
        ),
        ("why shop/checkout", &["have: arm64 nodes", "env FRAUD_CHECK added", "by kustomize-controller"]),
        ("logs shop/checkout --location us-1", &["it is built for x86-64, and this machine is aarch64"]),
        (
            "history pay/payments",
            &[
                "env BANK_URL changed, by kubectl-set",
                "answers with status 500",
                "rolled back to 4.11.2#1",
                "alert resolved",
            ],
        ),
    ];
    assert_eq!(up.stdout().matches("\n  adsum ").count(), story.len());
    for (command, parts) in story {
        assert_mentions(&up.stdout(), &[&format!("\n  adsum {command} ")]);
        await_answer(&user, command, parts);
    }
    assert!(!user.run("why shop/checkout").contains("To compare"), "the template is the same where it works");
    rollout.await_output("2.4.0 2/2");
    assert_mentions(&rollout.stdout(), &["LOCATION ", "deploying  2.4.0 1/2, 2.3.9 "]);
    assert!(!rollout.stdout().contains('\x1b'));
    await_answer(&user, "locations", &["sample data; its collector is not connected", "v1.34"]);
    let gate = "wait --release flux-system/shop --commit 870efcb --hold 0s --patience 1s --env";
    assert_eq!(["staging", "prod"].map(|env| user.try_run(&format!("{gate} {env}")).0), [Some(0), Some(1)]);

    up.signal("TERM");
    assert_eq!(up.wait(), Some(0));
    assert!(!user.home().join(".local").exists(), "sample data is kept out of the usual store");
}

#[test]
fn the_sample_fleet_has_something_of_every_kind_and_can_be_regrouped() {
    let user = User::default();
    let up = up(&user, "--demo --listen 127.0.0.1:0");
    await_answer(&user, "matrix --by env", &["prod (7)", "staging (1)", "stores (4)"]);
    await_answer(&user, "releases", &["Argo CD", "Flux", "Helm 8 locations"]);
    await_answer(&user, "describe data/orders-db --location eu-1", &["Cluster", "17.2", "ready"]);
    await_answer(&user, "runs billing/invoices", &["successful", "failed", "3h ago"]);
    await_answer(&user, "logs billing/invoices --location eu-2", &["552 mailbox quota exceeded"]);
    await_answer(&user, "certificates", &["pay.example.com expiring", "shop.example.com valid"]);
    await_answer(&user, "describe shop/checkout --location store-131", &["Fetched false"]);
    await_answer(&user, "describe pay/payments --location eu-1", &["Answering true"]);
    await_answer(&user, "status -l us-1", &["For the location us-1, pass --location us-1."]);
    await_answer(&user, "exec shop/cart --location eu-1 -- ls", &["eu-1 is a recording"]);
    assert!(!up.stderr().contains("INFO"), "the log would push the story off the screen: {}", up.stderr());

    user.run("location label eu-1 ring=1");
    assert_mentions(&user.run("env set prod ring=1"), &["prod selects eu-1."]);
}
