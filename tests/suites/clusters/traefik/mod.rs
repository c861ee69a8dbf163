//! adsum's verdicts beside what curl gets through a real Traefik. All of it runs in the cluster's own network.

mod situations;

use adsum_tests::authority::Authority;
use adsum_tests::eventually;
use adsum_tests::lab::Cluster;
use adsum_tests::process::Process;
use adsum_tests::traefik::Traefik;
use serde_json::{Value, json};

use self::situations::{Situation, gateway, http_route, ingress, secret, server, service};
use super::{SingleCluster, conditions, grant_the_charts_rights};
use crate::binary::AggregatorProcess;
use crate::contracts::repository_file;

/// The collector has the chart's rights, and no flag that widens where it may connect.
fn start(thresholds: &str, ca: &Authority) -> (SingleCluster, Traefik) {
    let cluster = Cluster::up("east");
    let traefik = Traefik::start(&cluster);
    let server = AggregatorProcess::start(thresholds);
    cluster.command(&format!("reach {}", server.port));
    let mut kubeconfig: Value = serde_json::from_str(&grant_the_charts_rights(&cluster)).unwrap();
    kubeconfig["clusters"][0]["cluster"]["server"] = "https://127.0.0.1:443".into();
    let user = &server.user;
    user.write("account", &kubeconfig.to_string());
    user.write("ca.crt", &ca.pem());
    user.write("east", &user.run("token create --role collector --location east"));
    let mut command = cluster.enter(adsum_tests::process::binary());
    let flags = "collector --location east --token-file east --ca-file tls.crt --kubeconfig account --allow-checks --endpoint-wait 20s";
    command
        .current_dir(user.home())
        .args(flags.split(' '))
        .arg(format!("--endpoint=https://10.244.0.1:{}", server.port));
    (SingleCluster { collector: Process::start(command), server, cluster, flags: String::new() }, traefik)
}

impl SingleCluster {
    fn apply_all(&self, objects: Vec<Value>) {
        self.cluster.apply(&json!({"apiVersion": "v1", "kind": "List", "items": objects}));
    }

    /// `200` if the workload itself answers. It trusts the tests' CA, and follows redirects.
    fn curl(&self, name: &str, url: &str) -> String {
        let mut curl = self.cluster.enter("curl");
        curl.args([
            "--disable",
            "--silent",
            "--noproxy",
            "*",
            "--location",
            "--max-time",
            "6",
            "--write-out",
            "\n%{http_code}",
        ]);
        let output = curl
            .arg("--cacert")
            .arg(self.server.user.home().join("ca.crt"))
            .arg(format!("{url}/cgi-bin/health"))
            .output()
            .unwrap();
        match (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap().rsplit_once('\n').unwrap()) {
            (0, (body, "200")) if body != name => format!("200 from {body}"),
            (0, (_, status)) => status.to_owned(),
            (code, _) => format!("exit {code}"),
        }
    }

    /// What curl gets from each URL, and adsum's state and reason.
    fn compare(&self, Situation { name, urls, .. }: &Situation) -> (String, String) {
        let got = Vec::from_iter(urls.iter().map(|url| self.curl(name, url))).join(", ");
        let status = self.status(name);
        (got, format!("{} {}", status["state"], status["reason"]).replace('"', ""))
    }
}

/// `ready` must mean that every URL serves, `degraded` that some do, and `failed` or `down` that none does.
fn agree(curl: &str, verdict: &str) -> bool {
    let serves = Vec::from_iter(curl.split(", ").map(|got| got == "200"));
    match verdict.split(' ').next().unwrap() {
        "ready" => !serves.contains(&false),
        "degraded" => serves.contains(&true) && serves.contains(&false),
        "failed" | "down" => !serves.contains(&true),
        _ => false,
    }
}

#[test]
fn adsum_and_curl_agree_in_every_situation() {
    let ca = Authority::named("Test CA");
    let (lab, _traefik) = start("--silent-after 20s", &ca);
    let situations = situations::all(&ca);
    lab.apply_all(situations.iter().flat_map(|it| it.objects.clone()).collect());
    let differing = || {
        let seen = situations.iter().map(|it| (it, lab.compare(it)));
        let differing =
            seen.filter(|(it, (curl, verdict))| (it.curl, it.verdict) != (curl, verdict) || !agree(curl, verdict));
        Vec::from_iter(differing.map(|(it, seen)| format!("{}: {seen:?}: {}", it.name, lab.status(it.name)["message"])))
    };
    eventually(differing, Vec::is_empty);

    // Each one that is ready is so on evidence, and not for want of it.
    for situation in situations.iter().filter(|it| it.verdict == "ready Ready") {
        let steps = conditions(&lab.status(situation.name));
        assert_eq!(
            steps.matches("=True").count(),
            if situation.urls[0].starts_with("https") { 9 } else { 8 },
            "{steps}"
        );
    }
    let history = lab.server.user.items("history --limit 1000");
    for situation in situations.iter().filter(|it| it.verdict.starts_with("failed")) {
        let mut own = history.iter().filter(|it| it["workload"] == situation.name).peekable();
        assert!(
            own.peek().is_some() && own.all(|it| it["state"] != "ready"),
            "{} was ready: {history:?}",
            situation.name
        );
    }
    let documented = format!("agree in {0} of {0} situations", situations.len());
    assert!(std::fs::read_to_string(repository_file("docs/routes.md")).unwrap().contains(&documented), "{documented}");

    let listed = lab.server.user.items("certificates");
    let state_of = |host: &str| listed.iter().find(|it| it["host"] == host).unwrap()["state"].clone();
    assert_eq!(["expiring.test", "six-days.test", "expired.test"].map(state_of), ["expiring", "valid", "expired"]);
    lab.await_verdict("default-cert", "failed CertificateInvalid", "TRAEFIK DEFAULT CERT");
}

#[test]
fn a_workload_that_served_goes_down_and_comes_back_and_a_bad_version_fails_the_gate() {
    let ca = Authority::named("Test CA");
    let (lab, mut traefik) = start("--silent-after 20s --alert-on down,certificate --alert-delay 1s", &ca);
    let user = &lab.server.user;
    let certify = |days| lab.cluster.apply(&secret("web", ca.issue("web.test", days)));
    let await_alert = |words: &str| eventually(|| user.run("alerts"), |alerts| alerts.contains(words));
    certify([-1, 89]);
    lab.apply_all(vec![
        server("web", "v1", "200"),
        service("web", "web", 80.into()),
        ingress("web", "web.test", ("web", 80), true),
    ]);
    user.run("wait shop/web --image localhost/app:v1 --timeout 140s");
    let described = user.run("describe shop/web");
    for words in ["host web.test has a certificate from Test CA until", "https://web.test/cgi-bin/health answers 200"] {
        assert!(described.contains(words), "{described}");
    }

    certify([-87, 3]);
    lab.await_verdict("web", "ready Ready", "its renewal is overdue");
    await_alert("shop/web needs a certificate in east");
    certify([-91, -1]);
    lab.await_verdict("web", "down CertificateExpired", "");
    assert!(user.try_run("why shop/web").1.contains("Nothing serves in east"));
    await_alert("shop/web is down in east: the certificate of host web.test expired");
    certify([-1, 89]);
    lab.await_verdict("web", "ready Ready", "");

    lab.cluster.apply(&server("web", "v2", "500"));
    let (code, out, error) = user.try_run("wait shop/web --image localhost/app:v2 --timeout 140s");
    assert!(code == Some(1) && (out.clone() + &error).contains("answers with status 500"), "{code:?} {out} {error}");
    assert!(!lab.history("web").contains(&"ready v2".to_owned()), "{:?}", lab.history("web"));
    lab.cluster.apply(&server("web", "absent", "200"));
    let is_told = |status: &Value| status["message"].as_str().unwrap().contains("still up, but failed its check");
    eventually(|| lab.status("web"), is_told);
    assert!(user.try_run("why shop/web").1.contains("Nothing serves in east"));

    lab.cluster.apply(&server("web", "v3", "200"));
    user.run("wait shop/web --image localhost/app:v3 --timeout 140s");
    // An edit that makes no new version must prove itself too.
    for (check, code) in [("/nowhere", Some(1)), ("/cgi-bin/health", Some(0))] {
        lab.cluster.kubectl(&format!("annotate --overwrite deployment web adsum/check={check}"));
        assert_eq!(user.try_run("wait shop/web --current --timeout 140s").0, code, "{check}");
    }

    // Traefik leaves a route accepted when its Gateway goes.
    let routes = [gateway("api", "api.test", false), http_route("api", ("api", 80))];
    lab.apply_all([&[server("api", "v1", "200"), service("api", "api", 80.into())][..], &routes].concat());
    user.run("wait shop/api --image localhost/app:v1 --hold 0s --timeout 140s");
    lab.cluster.kubectl("delete gateway api");
    lab.await_verdict("api", "failed RouteRejected", "names gateway api, which does not exist");
    eventually(|| lab.curl("api", "http://api.test"), |got| got == "404");

    traefik.process.kill();
    let unknown = "Certified=Unknown Answering=Unknown";
    let status = eventually(|| lab.status("web"), |status| conditions(status).contains(unknown));
    assert_eq!(status["state"], "ready");
}
