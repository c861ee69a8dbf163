//! What the charts render and refuse. `clusters::charts` installs them.

use std::collections::BTreeSet;

use adsum_tests::process::User;
use serde_json::{Value, json};

use super::{AGGREGATOR, COLLECTOR, Rendered, chart, in_checkout, template};
use crate::binary::AggregatorProcess;
use crate::{assert_each, assert_mentions, fetch};

const TOKEN: &str = "planted-token-of-thirty-two-chars";
const CERTIFICATE: &str = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";

fn read(path: &str) -> String {
    std::fs::read_to_string(in_checkout(path)).unwrap()
}

/// Values that turn on all that can be on together.
fn everything(part: &str) -> Value {
    let secret = json!({"existingSecret": "own"});
    let mut values = match part {
        "collector" => json!({
            "location": "114", "endpoint": "https://adsum.example.com", "namespaces": ["no", "shop"],
            "allowLogs": true, "allowExec": true, "rbac": {"nodesAndIdentity": true}, "monitoring": {},
        }),
        _ => json!({
            "tls": secret, "ingress": {"host": "adsum.example.com"}, "database": secret, "replicas": 3, "ipv6": true,
            "fleet": {"locations": {"no": {"labels": {"ring": "1"}}}},
            "oidc": {"issuers": [{"caFile": "/etc/adsum/ca.crt"}]},
            "alerts": {
                "webhook": secret, "slack": secret, "alertmanager": secret, "signingKey": secret,
                "alsoOn": ["failed", "down"], "delays": ["10m", "failed,down=off@env!=prod"],
            },
            "monitoring": {"token": secret, "tlsConfig": {"serverName": "adsum.example.com"}},
        }),
    };
    values["token"] = TOKEN.into();
    values["ca"] = json!({"pem": CERTIFICATE});
    values["proxy"] = json!({"url": "http://proxy.example.com:3128"});
    values["monitoring"]["podMonitor"] = true.into();
    values["monitoring"]["rules"] = read("deploy/prometheus/rules.yaml").into();
    values
}

#[test]
fn each_chart_renders_the_same_every_time_and_sets_only_variables_that_its_command_reads() {
    for (part, least) in [("collector", COLLECTOR), ("aggregator", AGGREGATOR)] {
        let help = User::default().run(&format!("{part} --help"));
        for (values, flags) in [(everything(part), ""), (json!({}), least)] {
            let manifests = template(&chart(part), &values, flags).unwrap();
            assert_eq!(template(&chart(part), &values, &format!("{flags} --is-upgrade")).unwrap(), manifests);
            assert!(!manifests.contains(TOKEN));

            let rendered = Rendered::of(&chart(part), &values, flags);
            assert_eq!(rendered.object("Deployment")["metadata"]["name"], format!("adsum-{part}"));
            let own = Vec::from_iter(rendered.variables().map(|it| it.0).filter(|name| name.starts_with("ADSUM_")));
            assert_each(&own, |name| [']', '='].iter().any(|end| help.contains(&format!(" {name}{end}"))));
            // The restricted level, under which the charts are installed, does not ask for these.
            let container = rendered.container();
            assert_eq!(container["securityContext"]["readOnlyRootFilesystem"], true);
            assert!(container["resources"]["requests"]["memory"].is_string());
            assert_each(container["volumeMounts"].as_array().unwrap(), |it| it["subPath"].is_null());
        }
    }
}

#[test]
fn the_collector_may_list_exactly_what_it_watches() {
    let server = AggregatorProcess::on(None, "");
    let (_collector, url) = server.blind_collector("eu-1", "");
    let metrics = fetch(&url).unwrap();
    let series = metrics.lines().filter(|line| line.starts_with("adsum_collector_watches{"));
    let watched = BTreeSet::from_iter(
        series.map(|line| line.split_once("resource=\"").unwrap().1.split('"').next().unwrap().to_owned()),
    );

    let rendered = Rendered::of(&chart("collector"), &json!({}), COLLECTOR);
    let mut granted = BTreeSet::new();
    let identity =
        json!({"apiGroups": [""], "resources": ["namespaces"], "resourceNames": ["kube-system"], "verbs": ["get"]});
    for rule in rendered.0.iter().filter_map(|it| it["rules"].as_array()).flatten().filter(|it| **it != identity) {
        assert_eq!(rule["verbs"], json!(["list", "watch"]));
        for resource in rule["resources"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()) {
            // The metric names the group only of a custom resource.
            let custom = format!("{resource}.{}", rule["apiGroups"][0].as_str().unwrap());
            assert!(granted.insert(if watched.contains(&custom) { custom } else { resource.to_owned() }), "{rule}");
        }
    }
    assert!(watched.contains("pods"), "{watched:?}");
    assert_eq!(granted, watched);
}

#[test]
fn the_aggregators_values_reach_it_unchanged_and_its_files_restart_nothing() {
    let values = everything("aggregator");
    let rendered = Rendered::of(&chart("aggregator"), &values, "");
    for (value, variable) in [("fleet", "ADSUM_FLEET_FILE"), ("oidc", "ADSUM_OIDC_FILE")] {
        let file = rendered.variable(variable).strip_prefix("/etc/adsum/").unwrap();
        let text = rendered.object("ConfigMap")["data"][file].as_str().unwrap();
        assert_eq!(serde_saphyr::from_str::<Value>(text).unwrap(), values[value]);
    }
    assert_eq!(rendered.variable("ADSUM_ADVERTISE_ADDRESS"), "[$(POD_IP)]:7410");
    assert_eq!(rendered.variable("ADSUM_ALERT_DELAY"), "10m;failed,down=off@env!=prod");
    assert_eq!(rendered.variable("ADSUM_PUBLIC_URL"), "https://adsum.example.com");

    let mut changed = values;
    changed["fleet"] = "# A comment.\nlocations: {}\n".into();
    changed["oidc"] = json!({"issuers": []});
    let again = Rendered::of(&chart("aggregator"), &changed, "");
    assert_eq!(again.object("ConfigMap")["data"]["fleet.yaml"], changed["fleet"]);
    assert_eq!(again.object("Deployment"), rendered.object("Deployment"));

    let alone = Rendered::of(&chart("aggregator"), &json!({}), AGGREGATOR);
    assert_eq!(alone.object("Deployment")["spec"]["strategy"], json!({"type": "Recreate"}));
}

#[test]
fn each_chart_takes_its_own_group_of_prometheus_rules() {
    let file: Value = serde_saphyr::from_str(&read("deploy/prometheus/rules.yaml")).unwrap();
    for (group, part, job) in [(0, "aggregator", "adsum"), (1, "collector", "adsum-collector")] {
        let rendered = Rendered::of(&chart(part), &everything(part), "");
        assert_eq!(rendered.object("PrometheusRule")["spec"]["groups"], json!([file["groups"][group]]));
        let endpoint = &rendered.object("PodMonitor")["spec"]["podMetricsEndpoints"][0];
        assert_eq!(endpoint["port"], rendered.container()["ports"][0]["name"]);
        assert_eq!(endpoint["relabelings"][0]["replacement"], job);
    }
}

#[test]
fn a_value_that_is_misspelt_or_cannot_work_is_refused_without_quoting_a_secret() {
    let both = [
        ("tokn=planted", "tokn"),
        ("image.tags=1", "tags"),
        ("logLevel=loud", "logLevel"),
        ("existingSecret=", "set either token or existingSecret"),
        ("token=planted", "set either token or existingSecret"),
        ("ca.pem=ca.crt", "--set-file ca.pem=FILE"),
        ("ca.existingSecret=a,ca.existingConfigMap=b", "set only one of ca.pem"),
        ("proxy.url=http://user:planted@proxy:3128", "set proxy.existingSecret"),
        ("proxy.url=proxy:3128", "as http://HOST:PORT"),
        ("monitoring.rules=rules.yaml", "--set-file monitoring.rules="),
    ];
    let collector = [
        ("location=", "set location"),
        ("location=EU", "location"),
        ("endpoint=adsum.example.com", "as https://HOST[:PORT]"),
        ("endpoint=http://adsum.example.com", "allowPlaintext=true"),
        ("tokenAudience=adsum", "or else tokenAudience"),
        ("existingSecret=,tokenAudience=https://kubernetes.default.svc", "could use the collector's rights"),
        ("allowExec=no", "allowExec"),
        ("namespaces=shop", "namespaces"),
        ("sessionNamespaces={shop}", "no effect"),
        ("allowLogs=true,namespaces={shop},sessionNamespaces={bank}", "bank, which is not in namespaces"),
    ];
    let aggregator = [
        ("existingSecret=,token=planted", "32 characters"),
        ("behindTlsProxy=false", "plain text"),
        ("behindTlsProxy=false,ingress.host=a.example.com,service.type=NodePort", "past the Ingress"),
        ("ingress.className=nginx", "needs ingress.host"),
        ("replicas=2", "SQLite has one writer"),
        ("database.existingSecret=a,persistence.existingClaim=b", "set only one of database"),
        ("fleet=fleet.yaml", "--set-file fleet=FILE"),
        ("fleet.locations.a.retired=true,existingFleetConfigMap=b", "set only one of fleet"),
        ("silentAfter=60", "silentAfter"),
        ("monitoring.podMonitor=true", "reader token"),
    ];
    for (part, least, own) in [("collector", COLLECTOR, &collector[..]), ("aggregator", AGGREGATOR, &aggregator)] {
        for (values, words) in both.iter().chain(own) {
            let stderr = template(&chart(part), &json!({}), &format!("{least} --set {values}")).expect_err(values);
            assert_mentions(&stderr, &[words]);
            assert!(!stderr.contains("planted"), "{stderr}");
        }
    }
}

#[test]
fn the_application_set_names_the_chart_and_values_that_it_takes() {
    let example = read("deploy/argocd/collectors.yaml").replace("{{ .nameNormalized }}", "eu-1");
    let set: Value = serde_saphyr::from_str(&example).unwrap();
    let source = &set["spec"]["template"]["spec"]["source"];
    let chart = in_checkout(&format!("deploy/helm/{}", source["chart"].as_str().unwrap()));
    let rendered = Rendered::of(&chart, &source["helm"]["valuesObject"], "");
    assert_eq!(rendered.variable("ADSUM_LOCATION"), "eu-1");
    assert!(rendered.0.iter().all(|it| it["kind"] != "Secret"));
    assert_eq!(source["targetRevision"], env!("CARGO_PKG_VERSION"));
}
