//! Production is broken by hand while staging is well, and someone on call asks what happened.

use adsum_aggregator::{Clock, SystemClock};
use adsum_model::hex;
use adsum_tests::eventually;
use adsum_tests::lab::{SERVE, probed, workload};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::Fleet;
use crate::assert_mentions;

const SECRETS: [&str; 2] = ["plum-7741-walrus", "otter-5520-quince"];

#[test]
fn an_edit_by_hand_is_named_compared_and_told_afterwards_and_its_values_stay_in_the_cluster() {
    let mut fleet = Fleet::start("--alert-on failed,down --alert-delay 1s --silent-after 8s", "");
    let run = |fleet: &Fleet, arguments: &str| {
        let (code, output, notes) = fleet.server.user.try_run(arguments);
        assert_eq!(code, Some(0), "{arguments}: {notes}");
        println!("$ adsum {arguments}\n{output}{notes}");
        output + &notes
    };
    let mut web = probed(
        workload("Deployment", "web", 2, "v1", &format!("test $MODE = good || exit 3; {SERVE}")),
        "test $MODE = good",
    );
    web["spec"]["strategy"] = json!({"type": "Recreate"});
    web["spec"]["template"]["metadata"]["labels"]["app.kubernetes.io/version"] = "1.1.0".into();
    let container = &mut web["spec"]["template"]["spec"]["containers"][0];
    container["env"] = json!([{"name": "MODE", "value": "good"}, {"name": "DB_URL", "value": SECRETS[0]}]);
    container["resources"] = json!({"limits": {"memory": "256Mi"}});
    fleet.apply_to_both(&web);
    fleet.server.await_records(&["web@east ready live", "web@west ready live"]);
    for (location, env) in [("east", "prod"), ("west", "staging")] {
        run(&fleet, &format!("location label {location} env={env}"));
        run(&fleet, &format!("env set {env} env={env}"));
    }
    assert_mentions(&run(&fleet, "status"), &["All clear. This covers 2 records, from 2 locations: 2 ready."]);
    let well = SystemClock::default().now();

    fleet.west.kubectl("rollout restart deployment/web");
    eventually(
        || run(&fleet, "history shop/web --env staging"),
        |it| it.contains("restarted") && it.contains("rollout restart, by kubectl-rollout"),
    );
    fleet.east.kubectl("scale deployment/web --replicas 1");
    eventually(|| run(&fleet, "history shop/web"), |it| it.contains("from 2 to 1, by kubectl"));
    let edit = json!({"name": "app", "env": [{"name": "MODE", "value": "bad"}, {"name": "DB_URL", "value": SECRETS[1]}], "resources": {"limits": {"memory": "64Mi"}}});
    fleet.east.kubectl(&format!(
        "patch deployment/web --patch {}",
        json!({"spec": {"template": {"spec": {"containers": [edit]}}}})
    ));
    let line = "env DB_URL changed, env MODE changed, memory limit 256Mi → 64Mi, by kubectl-patch";
    eventually(|| run(&fleet, "alerts"), |it| it.contains("firing") && it.contains(line) && it.contains("code 3"));
    let broken = SystemClock::default().now();

    let mut said = String::new();
    for (command, expected) in [
        (
            "why --env prod",
            &["Outages\n  adsum why shop/web  failed in east", "exited with code 3", "adsum diff shop/web", line][..],
        ),
        ("why shop/web", &[line, "adsum diff shop/web --between east,west"]),
        ("describe shop/web --location east", &[line]),
        ("diff shop/web --location east", &["still called 1.1.0", "kubectl-patch", "UTC  memory limit 256Mi → 64Mi"]),
        (
            "diff shop/web --between staging,prod",
            &["64Mi [edited by kubectl-patch]", "Hidden values were not compared: command, env DB_URL"],
        ),
        (
            "matrix --by env",
            &["[edited]", "Drift: shop/web in east: env DB_URL, env MODE, memory limit edited by kubectl-patch"],
        ),
        ("matrix --state failed", &["Cause: shop/web in east: container app exited with code 3"]),
        ("get-deployments --state down", &["No record is down."]),
        ("get-deployments --state down -n shpo", &["No records with -n shpo."]),
    ] {
        said += &run(&fleet, command);
        assert_mentions(&said, expected);
    }

    fleet.server.user.write("key", &format!("\u{feff}{}\r\n", "4f".repeat(32)));
    for (position, (name, cluster)) in [("east", &fleet.east), ("west", &fleet.west)].into_iter().enumerate() {
        fleet.collectors[position].kill();
        said += &fleet.collectors[position].stderr();
        fleet.collectors[position] =
            fleet.server.collector(name, &format!("--kubeconfig {} --comparison-key-file key", cluster.kubeconfig));
    }
    let compared = eventually(|| run(&fleet, "diff shop/web --between west,east"), |it| !it.contains("not compared"));
    assert!(
        compared.contains("env DB_URL") && compared.contains("(hidden value 2)") && !compared.contains("command"),
        "{compared}"
    );

    fleet.east.kubectl("rollout undo deployment/web");
    eventually(|| run(&fleet, "history shop/web"), |it| it.contains("alert resolved"));
    let report = run(&fleet, &format!("history shop/web --env prod --from {well} -o markdown"));
    assert_mentions(
        &report,
        &[
            "Times are in UTC",
            "## Outages and failures",
            "exited with code 3",
            " started: env DB_URL changed",
            "| scaled |",
            "| alert fired |",
            "| rolled back to |",
            line,
        ],
    );
    assert_eq!(report.matches("| started |").count(), 1, "a collector's restart starts no rollout: {report}");
    let during = run(&fleet, &format!("history shop/web --from {broken} --to {broken} -o markdown"));
    assert_mentions(&during, &["| not over by the end | east | shop/web | failed |", "Nothing changed in this period"]);
    assert_mentions(&run(&fleet, "diff shop/web --location east"), &["rolled back to 1.1.0"]);
    // Kubernetes takes up the broken revision again, but that is no rollback.
    fleet.east.kubectl("rollout undo deployment/web");
    let again = eventually(|| run(&fleet, "diff shop/web --location east"), |it| it.contains("256Mi → 64Mi"));
    assert!(!again.contains("rolled back"), "{again}");
    run(&fleet, "location retire east");
    assert_mentions(&run(&fleet, &format!("status --at {broken}")), &["As adsum knew it at", "failed in east"]);
    assert_eq!(run(&fleet, &format!("matrix --at {well}")).matches("1.1.0 ready").count(), 2);

    said += &(report + &compared + &fleet.server.process.stderr() + &run(&fleet, "history -o json"));
    for cluster in [&fleet.east, &fleet.west] {
        said +=
            &run(&fleet, &format!("collector --dry-run --kubeconfig {} --comparison-key-file key", cluster.kubeconfig));
    }
    said += &fleet.server.stored();
    let spellings = SECRETS.into_iter().flat_map(|it| [it.to_owned(), format!("\"{it}\""), format!("DB_URL={it}")]);
    let hashed = spellings.map(|it| hex(&Sha256::digest(it))[..8].to_owned());
    let uid = fleet.east.kubectl("get deployment/web --output jsonpath={.metadata.uid}");
    for hidden in SECRETS.map(str::to_owned).into_iter().chain(hashed).chain([uid, "4f4f4f4f".into()]) {
        assert!(!said.contains(&hidden), "{hidden}");
    }
}
