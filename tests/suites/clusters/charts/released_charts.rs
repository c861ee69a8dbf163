//! Both charts of the first release, upgraded by the steps in the changelog. `tests/upgrade` runs these.

use std::path::Path;

use adsum_tests::eventually;
use adsum_tests::lab::{SERVE, probed, workload};
use adsum_tests::process::User;
use serde_json::{Value, json};

use super::{ADMIN, ChartCluster, await_new_proof, east, enrol, records};
use crate::upgrade::{STORED, assert_kept};
use crate::{answer, http};

fn check_an_upgrade(lab: &ChartCluster, user: &User, port: u16, mut values: Value, order: [&str; 2]) {
    let released = |name| std::env::var(name).expect("run tests/upgrade");
    lab.cluster.load_adsum(Path::new(&released("ADSUM_RELEASED")), &["released"]);
    let install = |part: &str, values: Value| {
        let chart = format!("{}/adsum-{part}", released("ADSUM_RELEASED_CHARTS"));
        let command = format!("install adsum-{part} {chart} --set image.tag=released --values -");
        lab.cluster.helm(&command, &values.to_string());
        lab.await_rollout(part);
    };
    values["token"] = ADMIN.into();
    values["behindTlsProxy"] = true.into();
    values["silentAfter"] = "20s".into();
    values["alerts"] = json!({"alsoOn": ["failed"], "delays": ["1s"]});
    install("aggregator", values);
    install(
        "collector",
        json!({
            "location": "east", "endpoint": format!("http://10.244.0.1:{port}"), "allowPlaintext": true,
            "token": enrol(user, "token"), "namespaces": ["shop"], "allowLogs": true,
        }),
    );
    lab.cluster.apply(&probed(workload("Deployment", "broken", 1, "v1", "exit 3"), "false"));
    let await_records =
        || eventually(|| records(user), |seen| *seen == ["broken@east failed live", "web@east ready live"]);
    await_records();
    user.run("location label east env=prod");
    user.run("env set prod env=prod");
    user.run("location add west");
    user.run("silence west --for 1h");
    user.write("reader", &user.run("token create --role reader"));
    assert_eq!(user.run("logs shop/web"), "started\n");
    let items = |route: &str| -> Vec<Value> {
        let body = answer(http().get(format!("http://127.0.0.1:{port}/v1/{route}")).bearer_auth(ADMIN)).unwrap();
        serde_json::from_value(serde_json::from_str::<Value>(&body).unwrap()["items"].take()).unwrap()
    };
    // The collector goes on changing the records, which have a check of their own.
    let lists = STORED.into_iter().filter(|(route, _)| *route != "deployments");
    let before = Vec::from_iter(lists.map(|it| (it, eventually(|| items(it.0), |items| !items.is_empty()))));

    let gaps = east(user)["gaps"].take();

    for part in order {
        lab.replace(part, "--set image.tag=next");
        await_records();
        await_new_proof(user);
        await_records();
        before.iter().for_each(|((route, fields), before)| assert_kept(route, fields, before, &items(route)));
        assert_eq!(user.items("get-deployments --token-file reader").len(), 2);
        assert_eq!(user.run("logs shop/web"), "started\n");
        assert_eq!(east(user)["gaps"], gaps);
    }
    lab.cluster.apply(&workload("Deployment", "web", 1, "v2", SERVE));
    user.run("wait shop/web --location east --version v2 --hold 1s --timeout 2m");
    user.run("backup fleet.backup");
}

fn check_on_sqlite(order: [&str; 2]) {
    let lab = ChartCluster::new(order[0]);
    let (user, port) = lab.admin("http");
    lab.provide_volume(&user, "adsum-aggregator");
    check_an_upgrade(&lab, &user, port, json!({}), order);
}

#[test]
#[ignore = "needs the released binary; run tests/upgrade"]
fn the_aggregator_can_go_first() {
    check_on_sqlite(["aggregator", "collector"]);
}

#[test]
#[ignore = "needs the released binary; run tests/upgrade"]
fn the_collector_can_go_first() {
    check_on_sqlite(["collector", "aggregator"]);
}

mod postgres {
    use adsum_tests::postgres::Postgres;

    use super::*;

    #[test]
    #[ignore = "needs the released binary; run tests/upgrade"]
    fn two_aggregators_roll_over_to_this_release() {
        let lab = ChartCluster::new("rolling");
        let (user, port) = lab.admin("http");
        let postgres = Postgres::start();
        lab.cluster.command(&format!("reach {}", postgres.port));
        let url = postgres.url(&postgres.create_database()).replace("127.0.0.1", "10.244.0.1");
        lab.kubectl(&format!("create secret generic database --from-literal url={url}?sslmode=disable"));
        let values = json!({"database": {"existingSecret": "database"}, "replicas": 2});
        check_an_upgrade(&lab, &user, port, values, ["aggregator", "collector"]);
    }
}
