//! The built binary with the real Alertmanager and Prometheus, on loopback and without clustering.

use std::collections::BTreeSet;

use adsum_model::Reason;
use adsum_tests::eventually;
use adsum_tests::process::{Process, User, fixed_port};
use adsum_tests::receiver::Receiver;
use adsum_tests::scripted::failing;
use serde_json::{Value, json};

use crate::binary::{ADMIN, AggregatorProcess};
use crate::contracts::repository_file;
use crate::{assert_mentions, fetch};

/// One of the two programs, with a home folder and a port that it keeps across restarts.
struct Program {
    process: Process,
    user: User,
    line: String,
    url: String,
}

impl Program {
    fn start(line: &str, config: &Value) -> Self {
        let user = User::default();
        let address = format!("127.0.0.1:{}", fixed_port());
        user.write("config.yaml", &config.to_string());
        let line = format!("exec {line} --config.file config.yaml --web.listen-address {address}");
        let program = Self { process: user.shell(&line), user, line, url: format!("http://{address}") };
        eventually(|| fetch(&format!("{}/-/ready", program.url)), Option::is_some);
        program
    }

    /// It tells `pager` of each alert by itself, and only once.
    fn alertmanager(pager: &Receiver) -> Self {
        let route = json!({"receiver": "pager", "group_by": ["..."], "group_wait": "0s", "group_interval": "1s", "repeat_interval": "24h"});
        let config = json!({"route": route, "receivers": [{"name": "pager", "webhook_configs": [{"url": pager.url}]}]});
        Self::start("prometheus-alertmanager --storage.path data --cluster.listen-address=", &config)
    }

    fn get(&self, path: &str) -> Value {
        fetch(&format!("{}{path}", self.url)).map_or(Value::Null, |text| serde_json::from_str(&text).unwrap())
    }

    #[track_caller]
    fn await_alerts(&self, count: usize) -> Vec<Value> {
        eventually(|| self.get("/api/v2/alerts").as_array().cloned(), |it| it.as_ref().map(Vec::len) == Some(count))
            .unwrap()
    }

    #[track_caller]
    fn query(&self, expression: &str) -> Vec<Value> {
        let url = reqwest::Url::parse_with_params("http://any/api/v1/query", [("query", expression)]).unwrap();
        let answer = self.get(&format!("{}?{}", url.path(), url.query().unwrap()));
        answer["data"]["result"].as_array().unwrap_or_else(|| panic!("Prometheus refused {expression}")).clone()
    }
}

/// `STATUS ALERTNAME` of each page.
fn pages(pager: &Receiver) -> Vec<String> {
    let page = |it: &Value| {
        format!("{} {}", it["status"].as_str().unwrap(), it["commonLabels"]["alertname"].as_str().unwrap())
    };
    pager.taken().iter().map(page).collect()
}

#[test]
fn through_alertmanager_a_dead_location_is_one_page_and_one_resolution_whatever_the_aggregator_does() {
    let pager = Receiver::start();
    let alertmanager = Program::alertmanager(&pager);
    let thresholds = "--silent-after 3s --stale-after 12s --expire-after 14s --alert-delay 3s";
    let mut server = AggregatorProcess::start(&format!(
        "{thresholds} --public-url https://adsum.test/ --alertmanager {}",
        alertmanager.url
    ));
    let collector = server.live_collector("oslo", 1);
    server.user.run("location label oslo env=prod example.com/rack=7 severity=low 2nd=x empty=");
    drop(collector);

    let first = alertmanager.await_alerts(1).remove(0);
    let own = server.user.items("alerts").remove(0);
    let labels = json!({
        "alertname": "AdsumLocationSilent", "alert_id": own["id"], "kind": "silent", "severity": "critical", "location": "oslo",
        "env": "prod", "example_com_rack": "7", "label_severity": "low", "label_2nd": "x",
    });
    assert_eq!(
        (&first["labels"], &first["generatorURL"]),
        (&labels, &json!("https://adsum.test/?view=locations&location=oslo"))
    );

    server.user.run("location label oslo env=staging");
    server.crash_and_restart();
    eventually(|| server.user.items("locations").remove(0), |it| it["freshness"] == "expired");
    let is_stale = |it: &Value| it["annotations"]["summary"].as_str().unwrap().starts_with("oslo is stale");
    let later = eventually(|| alertmanager.await_alerts(1).remove(0), is_stale);
    assert_eq!(later["labels"], labels);
    assert!(later["endsAt"].as_str() > first["endsAt"].as_str(), "it is sent again before it lapses");

    let _back = server.live_collector("oslo", 1);
    alertmanager.await_alerts(0);
    let seen = eventually(|| pages(&pager), |seen| seen.len() >= 2);
    assert_eq!(seen, ["firing AdsumLocationSilent", "resolved AdsumLocationSilent"]);
}

#[test]
fn an_alertmanager_that_lost_its_memory_gets_the_alerts_back_and_takes_a_test() {
    let pager = Receiver::start();
    let mut alertmanager = Program::alertmanager(&pager);
    let server = AggregatorProcess::start(&format!(
        "--silent-after 3s --alert-on failed --alert-delay failed=1s --alertmanager {}",
        alertmanager.url
    ));
    let broken = || vec![failing("shop/web", "v2", Reason::IMAGE_NOT_FOUND, "image v2 does not exist")];
    let _collector = server.live_collector_with("oslo", broken);
    let before = alertmanager.await_alerts(1).remove(0);
    let named = ["alertname", "namespace", "workload", "reason"].map(|label| before["labels"][label].as_str().unwrap());
    assert_eq!(named, ["AdsumRolloutFailed", "shop", "web", "ImageNotFound"]);

    alertmanager.process.kill();
    server.process.await_output("cannot send alerts to");
    alertmanager.process = alertmanager.user.shell(&alertmanager.line);
    assert_eq!(alertmanager.await_alerts(1)[0]["fingerprint"], before["fingerprint"]);
    server.process.await_output("alerts reach");

    assert_mentions(&server.user.run("alerts test"), &["alertmanager-1", "delivered"]);
    eventually(|| pages(&pager), |seen| seen.contains(&"firing AdsumTest".to_owned()));
}

/// The names of adsum's own metrics in some queries.
fn metrics_in(queries: &[String]) -> BTreeSet<&str> {
    let words = queries.iter().flat_map(|it| it.split(|c: char| !c.is_ascii_alphanumeric() && !"_:".contains(c)));
    words.filter(|word| word.starts_with("adsum_")).collect()
}

#[test]
fn prometheus_scrapes_both_servers_and_has_all_that_the_rules_and_the_dashboard_ask_for() {
    let receiver = Receiver::start();
    let mut server = AggregatorProcess::start(&format!("--silent-after 4s --alert-webhook {}", receiver.url));
    let _oslo = server.live_collector("oslo", 2);
    let (_rome, url) = server.blind_collector("rome", "");
    let prometheus = Program::start(
        "prometheus --storage.tsdb.path data",
        &json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [repository_file("deploy/prometheus/rules.yaml")],
            "scrape_configs": [
                {
                    "job_name": "adsum", "scheme": "https", "authorization": {"credentials": ADMIN},
                    "tls_config": {"ca_file": server.user.home().join("tls.crt")},
                    "static_configs": [{"targets": [format!("127.0.0.1:{}", server.port)]}],
                },
                {"job_name": "adsum-collector", "static_configs": [{"targets": [url.split('/').nth(2)]}]},
            ],
        }),
    );
    eventually(|| prometheus.query("up == 1").len(), |targets| *targets == 2);
    assert_eq!(prometheus.query(r#"sum(adsum_records{state="ready"})"#)[0]["value"][1], "2");

    let dashboard: Value =
        serde_json::from_slice(&std::fs::read(repository_file("deploy/grafana/adsum.json")).unwrap()).unwrap();
    let rules = prometheus.get("/api/v1/rules");
    let each = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let panels =
        each(&dashboard["panels"]).into_iter().flat_map(|it| each(&it["targets"])).map(|it| it["expr"].clone());
    let rules =
        each(&rules["data"]["groups"]).into_iter().flat_map(|it| each(&it["rules"])).map(|it| it["query"].clone());
    let filled = |it: Value| {
        it.as_str().unwrap().replace("$location", ".+").replace("$__rate_interval", "1m").replace("$__range", "1h")
    };
    let queries: Vec<String> = panels.chain(rules).map(filled).collect();
    queries.iter().for_each(|query| drop(prometheus.query(query)));
    let absent: Vec<_> = metrics_in(&queries).into_iter().filter(|name| prometheus.query(name).is_empty()).collect();
    // This collector has no cluster, and so no proof.
    assert_eq!(absent, ["adsum_collector_proof_age_seconds"]);

    let is_suspected = || !prometheus.query(r#"ALERTS{alertname="AdsumDown"}"#).is_empty();
    eventually(is_suspected, |suspected| !suspected);
    server.process.kill();
    eventually(is_suspected, |suspected| *suspected);
}
