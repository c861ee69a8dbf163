//! What the charts render and refuse. `clusters::charts` installs them.

use std::collections::{BTreeMap, BTreeSet};

use adsum_tests::process::User;
use serde_json::{Value, json};

use super::{AGGREGATOR, COLLECTOR, Rendered, chart, template};
use crate::binary::AggregatorProcess;
use crate::contracts::repository_file;
use crate::{assert_each, assert_mentions, fetch};

const TOKEN: &str = "planted-token-of-thirty-two-chars";
const CERTIFICATE: &str = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";

fn read(path: &str) -> String {
    std::fs::read_to_string(repository_file(path)).unwrap()
}

/// The plural of each `KIND.GROUP` that `rbac.operators` grants.
fn operators() -> BTreeMap<String, String> {
    serde_saphyr::from_str(&read("deploy/helm/adsum-collector/operators.yaml")).unwrap()
}

/// Each of `operators`, and of the other kinds that a collector discovers, as `PLURAL.GROUP`.
fn operator_resources() -> BTreeSet<String> {
    let sources = ["gitrepositories", "ocirepositories", "buckets", "helmrepositories", "helmcharts"];
    let flux = sources
        .map(|it| format!("{it}.source"))
        .into_iter()
        .chain(["kustomizations.kustomize".into(), "helmreleases.helm".into()]);
    let git_ops = flux.map(|it| format!("{it}.toolkit.fluxcd.io")).chain(["applications.argoproj.io".into()]);
    let certificates = ["certificates", "certificaterequests", "orders.acme", "challenges.acme"]
        .map(|it| format!("{it}.cert-manager.io"));
    let routes = [
        "grpcroutes.gateway.networking.k8s.io",
        "virtualservices.networking.istio.io",
        "destinationrules.networking.istio.io",
        "gateways.networking.istio.io",
        "ingressroutes.traefik.io",
        "routes.route.openshift.io",
    ];
    operators()
        .iter()
        .map(|(kind, plural)| format!("{plural}.{}", kind.split_once('.').unwrap().1))
        .chain(git_ops)
        .chain(certificates)
        .chain(routes.map(String::from))
        .collect()
}

/// What the collector's role for workloads grants, as `PLURAL.GROUP`. It must only list and watch, by name.
#[track_caller]
fn granted_by(rendered: &Rendered, role: &str) -> BTreeSet<String> {
    let is_wanted = |it: &&Value| it["kind"] == role && it["metadata"]["name"] == "adsum:adsum-collector:workloads";
    let mut granted = BTreeSet::new();
    for rule in rendered.0.iter().find(is_wanted).unwrap()["rules"].as_array().unwrap() {
        assert_eq!(rule["verbs"], json!(["list", "watch"]));
        assert!(!rule.to_string().contains(['*', '/']), "{rule}");
        for group in rule["apiGroups"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()) {
            let resources = rule["resources"].as_array().unwrap();
            granted.extend(resources.iter().map(|it| format!("{}.{group}", it.as_str().unwrap())));
        }
    }
    granted
}

/// Values that turn on all that can be on together.
fn everything(part: &str) -> Value {
    let secret = json!({"existingSecret": "own"});
    let mut values = match part {
        "collector" => json!({
            "location": "114", "endpoint": "https://adsum.example.com", "namespaces": ["no", "shop"],
            "allowLogs": true, "allowExec": true, "rbac": {"nodesAndIdentity": true}, "monitoring": {},
            "comparisonKey": secret, "allowChecks": true, "checkNetworks": ["10.20.0.0/16", "fd00::/8"],
            "kinds": [{"kind": "Database.example.com", "resource": "databases", "rule": {"version": ".spec.version"}}],
        }),
        _ => json!({
            "tls": secret, "ingress": {"host": "adsum.example.com"}, "database": secret, "replicas": 3, "ipv6": true,
            "fleet": {"locations": {"no": {"labels": {"ring": "1"}}}},
            "oidc": {"issuers": [{"caFile": "/etc/adsum/ca.crt"}]},
            "alerts": {
                "webhook": secret, "slack": secret, "alertmanager": secret, "signingKey": secret,
                "alsoOn": ["failed", "down", "degraded", "missing", "certificate"], "delays": ["10m", "failed,down=off@env!=prod"],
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
    // The kinds of operators and GitOps tools are watched only where they are installed, and have a test of their own.
    let operators = operator_resources();

    let rendered = Rendered::of(&chart("collector"), &json!({}), COLLECTOR);
    let mut granted = BTreeSet::new();
    let identity =
        json!({"apiGroups": [""], "resources": ["namespaces"], "resourceNames": ["kube-system"], "verbs": ["get"]});
    for rule in rendered.0.iter().filter_map(|it| it["rules"].as_array()).flatten().filter(|it| **it != identity) {
        assert_eq!(rule["verbs"], json!(["list", "watch"]));
        for resource in rule["resources"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()) {
            // The metric names the group only of a custom resource.
            let custom = format!("{resource}.{}", rule["apiGroups"][0].as_str().unwrap());
            if operators.contains(&custom) {
                continue;
            }
            assert!(granted.insert(if watched.contains(&custom) { custom } else { resource.to_owned() }), "{rule}");
        }
    }
    assert!(watched.contains("pods"), "{watched:?}");
    assert_eq!(granted, watched);
}

#[test]
fn rbac_operators_grants_exactly_the_kinds_that_are_discovered_and_scaled_objects() {
    let rules = read("collector/src/rules/shipped.yaml");
    let shipped = rules.lines().filter_map(|line| line.strip_prefix("  - kind: ")?.split_whitespace().next());
    assert_eq!(BTreeSet::from_iter(operators().into_keys()), BTreeSet::from_iter(shipped.map(str::to_owned)));

    let mut expected = operator_resources();
    expected.insert("scaledobjects.keda.sh".to_owned());
    for (values, role) in [(json!({}), "ClusterRole"), (json!({"namespaces": ["shop"]}), "Role")] {
        let granted = |flags: &str| granted_by(&Rendered::of(&chart("collector"), &values, flags), role);
        let with = granted(COLLECTOR);
        let without = granted(&format!("{COLLECTOR} --set rbac.operators=false"));
        assert_eq!(&with - &without, expected);
        assert!(without.is_subset(&with), "{without:?}");
    }
}

#[test]
fn values_that_predate_kinds_and_rbac_operators_render_as_the_defaults_do() {
    // A null removes the chart's default, which `--reuse-values` does not read either.
    let earlier = json!({"kinds": null, "rbac": {"operators": null}});
    let upgrade = |values: &Value| template(&chart("collector"), values, &format!("{COLLECTOR} --is-upgrade")).unwrap();
    assert_eq!(upgrade(&earlier), upgrade(&json!({})));
}

#[test]
fn backups_are_off_by_default_and_go_through_the_service_which_does_not_select_their_pods() {
    let aggregator = chart("aggregator");
    let earlier = template(&aggregator, &json!({"backup": null, "restoring": null}), AGGREGATOR).unwrap();
    assert_eq!(earlier, template(&aggregator, &json!({}), AGGREGATOR).unwrap());
    assert!(!earlier.contains("CronJob"));

    let rendered = Rendered::of(&aggregator, &json!({"backup": {"schedule": "@daily"}}), AGGREGATOR);
    let pod = &rendered.object("CronJob")["spec"]["jobTemplate"]["spec"]["template"];
    let service = rendered.object("Service");
    let name = "app.kubernetes.io/name";
    assert_ne!(pod["metadata"]["labels"][name], service["spec"]["selector"][name]);
    let url =
        format!("http://{}:{}", service["metadata"]["name"].as_str().unwrap(), service["spec"]["ports"][0]["port"]);
    assert_mentions(&pod["spec"]["containers"][0]["env"].to_string(), &[&url, "ADSUM_ALLOW_PLAINTEXT"]);
}

#[test]
fn a_kind_is_granted_and_named_and_its_rule_is_mounted_and_restarts_the_pod() {
    let render = |values: &Value| Rendered::of(&chart("collector"), values, COLLECTOR);
    let pod = |rendered: &Rendered| rendered.object("Deployment")["spec"]["template"].clone();
    let mut values = json!({"rbac": {"operators": false}, "ca": {"existingConfigMap": "own"}});
    let before = granted_by(&render(&values), "ClusterRole");

    values["kinds"] = json!([
        {"kind": "Database.example.com", "resource": "databases"},
        {"kind": "Proxy.net.example.com", "resource": "proxies"},
    ]);
    let plain = render(&values);
    let added = Vec::from_iter(&granted_by(&plain, "ClusterRole") - &before);
    assert_eq!(added, ["databases.example.com", "proxies.net.example.com"]);
    assert_eq!(plain.variable("ADSUM_KIND"), "Database.example.com,Proxy.net.example.com");
    assert!(plain.variables().all(|it| it.0 != "ADSUM_KINDS_FILE"));
    assert!(plain.0.iter().all(|it| it["kind"] != "ConfigMap"));

    // The chart does not look inside a rule's fields.
    let mut entry = json!({"version": ".spec.version", "states": [{"any": ["True", "no", "1.10", 0, false]}]});
    values["kinds"][0]["rule"] = entry.clone();
    entry["kind"] = "Database.example.com".into();
    let ruled = render(&values);
    assert_eq!(ruled.variable("ADSUM_KIND"), plain.variable("ADSUM_KIND"));
    let file = ruled.variable("ADSUM_KINDS_FILE").strip_prefix("/etc/adsum/").unwrap();
    let files = ruled.object("ConfigMap");
    let text = files["data"][file].as_str().unwrap();
    assert_eq!(serde_saphyr::from_str::<Value>(text).unwrap(), json!({"kinds": [entry]}));
    let mounted = pod(&ruled);
    let sources = mounted["spec"]["volumes"][0]["projected"]["sources"].as_array().unwrap();
    assert!(sources.contains(&json!({"configMap": {"name": files["metadata"]["name"]}})), "{sources:?}");
    assert!(sources.iter().any(|it| it["configMap"]["name"] == "own"), "{sources:?}");

    values["kinds"][0]["rule"]["version"] = ".status.version".into();
    assert_ne!(pod(&render(&values)), mounted);
}

#[test]
fn a_kind_that_is_not_one_resource_of_one_custom_group_is_refused() {
    let check = |kinds: Value, words: &[&str]| {
        let stderr = template(&chart("collector"), &json!({"kinds": kinds}), COLLECTOR).expect_err(&kinds.to_string());
        assert_mentions(&stderr, words);
    };
    for kind in ["*", "*.example.com", "Database.*", "Database.*.com", "Secret", "Secret.", "Job.batch", "A.b.c,D.e.f"]
    {
        check(json!([{"kind": kind, "resource": "secrets"}]), &["/kinds/0/kind", "a dot in the group and no wildcard"]);
    }
    for resource in ["*", "*/status", "databases/status", "databases, secrets", "databases.example.com", ""] {
        let kinds = json!([{"kind": "Database.example.com", "resource": resource}]);
        check(kinds, &["/kinds/0/resource", "no wildcard, group or subresource"]);
    }
    let entry = json!({"kind": "Database.example.com", "resource": "databases"});
    check(json!([entry, entry]), &["Database.example.com twice"]);
    check(json!([{"kind": "Database.example.com"}]), &["missing", "resource"]);
    check(json!([{"kind": "A.b.c", "resource": "as", "rule": {"kind": "D.e.f"}}]), &["/kinds/0/rule", "'kind'"]);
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
        ("backup.keep=0", "keep"),
        ("backup.endpoint=http://adsum.example.com", "endpoint"),
        ("backup.schedule=@daily,tls.existingSecret=own", "set backup.endpoint or publicUrl"),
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
    let chart = repository_file(&format!("deploy/helm/{}", source["chart"].as_str().unwrap()));
    let rendered = Rendered::of(&chart, &source["helm"]["valuesObject"], "");
    assert_eq!(rendered.variable("ADSUM_LOCATION"), "eu-1");
    assert!(rendered.0.iter().all(|it| it["kind"] != "Secret"));
    assert_eq!(source["targetRevision"], env!("CARGO_PKG_VERSION"));
}
