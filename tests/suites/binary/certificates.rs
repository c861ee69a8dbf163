//! `adsum certificates`, and saved Certificates in `adsum inspect`.

use std::time::SystemTime;

use adsum_tests::process::User;
use adsum_tests::scripted::certified;

use super::AggregatorProcess;
use crate::assert_mentions;

const SAVED: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, generation: 1, annotations: {adsum/check: /healthz}}
spec: {replicas: 1, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'web:2'}]}}}
status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata: {name: web}
spec: {routes: [{match: 'Host(`web.test`)', services: [{name: web, port: 80}]}], tls: {secretName: web-tls}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: web}
spec: {secretName: web-tls, dnsNames: [web.test], issuerRef: {name: letsencrypt}}
status:
  conditions: [{type: Ready, status: 'True'}]
  notBefore: 2026-01-01T00:00:00Z
  notAfter: 2026-04-01T00:00:00Z
  renewalTime: 2026-03-02T00:00:00Z
";

#[test]
fn inspect_judges_a_saved_certificate_as_of_a_time_and_contacts_nothing() {
    let user = User::default();
    user.write("saved.yaml", SAVED);
    for (day, words) in [
        ("02-01", ["ready (Ready)", "valid"]),
        ("03-25", ["ready (Ready)", "expiring"]),
        ("04-02", ["failed (CertificateExpired)", "expired"]),
    ] {
        let described = user.run(&format!("inspect saved.yaml --describe --at 2026-{day}T00:00:00Z"));
        assert_mentions(
            &described,
            &[words[0], &format!("web.test  {}", words[1]), "letsencrypt", "no request is made"],
        );
    }
    user.write("alone.yaml", SAVED.rsplit("---").next().unwrap());
    let notes = |file| user.try_run(&format!("inspect {file} --at 2026-04-02T00:00:00Z")).2;
    assert_mentions(&notes("alone.yaml"), &["In default: certificate web expired at 2026-04-01T00:00:00Z"]);
    assert_eq!(notes("saved.yaml"), "");
}

#[test]
fn the_list_has_the_first_to_expire_first() {
    let server = AggregatorProcess::start("");
    assert_mentions(&server.user.try_run("certificates").2, &["No certificate is known"]);
    let now = SystemTime::now().into();
    let _oslo = server.live_collector_with("oslo", move || {
        vec![certified("shop/web", "a.test", now, 60), certified("shop/api", "b.test", now, 4)]
    });
    let table = server.user.run("certificates");
    let rows = Vec::from_iter(table.lines().map(|line| Vec::from_iter(line.split_whitespace().take(4)).join(" ")));
    assert_eq!(rows, ["HOST STATE EXPIRES ISSUER", "b.test expiring in 3d", "a.test valid in 59d"]);
    assert_mentions(&server.user.run("status"), &["ready in oslo: the certificate of host b.test is about to expire"]);
    assert_mentions(&server.user.try_run("certificates --limit 1").2, &["the first 1 of 2"]);
}
