//! What a host's certificate does to a verdict, from cert-manager's objects and from handshakes.

use adsum_collector::checks::ConnectError;
use adsum_model::Dns;
use serde_json::{Value, json};

use crate::harness::Harness;
use crate::network::{DAY, ScriptedNetwork, certificate, signed, unreached};
use crate::routes::{http_route, ingress, served};
use crate::written::{condition, custom, object, owned, play, time, with};

const HOST: &str = "web.shop.test";
const CURRENT: [i64; 2] = [-10 * DAY, 80 * DAY];

fn secured(name: &str, host: &str) -> Value {
    with(ingress(name, host, 80, true), json!({"spec": {"tls": [{"hosts": [host], "secretName": "web-tls"}]}}))
}

/// A ready Deployment behind an Ingress with TLS, and these objects.
fn site(others: &[Value]) -> Vec<Value> {
    [&served(json!({})), &[secured("web", HOST)][..], others].concat()
}

fn managed(status: Value) -> Value {
    let spec = json!({"secretName": "web-tls", "dnsNames": ["*.shop.test"], "issuerRef": {"name": "letsencrypt"}});
    custom(
        "Certificate.cert-manager.io",
        "web",
        json!({"metadata": {"creationTimestamp": time(0)}, "spec": spec, "status": status}),
    )
}

fn issuing() -> Value {
    let said =
        |subject, status| condition(subject, status, "DoesNotExist", "Issuing certificate as Secret does not exist");
    managed(json!({"conditions": [said("Ready", "False"), said("Issuing", "True")]}))
}

fn issued([from, until]: [i64; 2]) -> Value {
    let renewal = until - (until - from) / 3;
    let conditions = [condition("Ready", "True", "Ready", "")];
    managed(
        json!({"conditions": conditions, "notBefore": time(from), "notAfter": time(until), "renewalTime": time(renewal)}),
    )
}

/// A request, its order and its challenge, the last with this status.
fn attempt(state: &str, reason: &str) -> Vec<Value> {
    let pending = json!({"status": {"conditions": [condition("Ready", "False", "Pending", "Waiting on order")]}});
    let request = owned(&issuing(), custom("CertificateRequest.cert-manager.io", "web-1", pending));
    let order =
        owned(&request, custom("Order.acme.cert-manager.io", "web-1-2", json!({"status": {"state": "pending"}})));
    let challenge =
        |name, status| owned(&order, custom("Challenge.acme.cert-manager.io", name, json!({"status": status})));
    let challenges = [
        challenge("web-1-2-3", json!({"state": state, "reason": reason})),
        challenge("web-1-2-4", json!({"state": "valid"})),
    ];
    [&[request.clone(), order.clone()][..], &challenges].concat()
}

fn listed(harness: &Harness) -> Value {
    harness.status("web")["certificates"][0].clone()
}

#[tokio::test(start_paused = true)]
async fn a_first_certificate_gates_ready_and_its_challenge_says_why_it_is_stuck() {
    let waiting =
        attempt("pending", "Waiting for HTTP-01 challenge propagation: wrong status code '404', expected '200'");
    let mut harness = play(&[(0, site(&[issuing()])), (10, waiting), (400, vec![issued(CURRENT)])]);
    harness.until(5).await.check("web", "deploying AwaitingCertificate", "certificate web is being issued: Issuing");
    harness.until(299).await.check("web", "deploying AwaitingCertificate", "challenge web-1-2-3: Waiting for HTTP-01");
    assert_eq!(listed(&harness)["state"], "issuing");
    harness.until(301).await.check("web", "failed CertificateStuck", "wrong status code '404'");
    harness.until(401).await.check("web", "ready Ready", "");
    assert_eq!(harness.states(), "deploying failed ready");
    assert_eq!(harness.condition("web", "Certified"), "True CertificateValid");
    let expected = json!({
        "host": HOST, "state": "valid", "message": "", "issuer": "letsencrypt", "served": false,
        "notBefore": "2025-12-23T03:00:00.000Z", "notAfter": "2026-03-23T03:00:00.000Z",
    });
    assert_eq!(listed(&harness), expected);
}

#[tokio::test(start_paused = true)]
async fn a_failed_challenge_fails_at_once_and_the_page_that_it_quotes_stays_in_the_cluster() {
    for reason in [
        r#"Error accepting authorization: 403 unauthorized: Invalid response from http://web.shop.test/x: "<html>hunter2""#,
        r#"Error accepting authorization: did not get expected response, expected "key" but got: hunter2"#,
    ] {
        let mut harness = play(&[(0, site(&[issuing()])), (10, attempt("invalid", reason))]);
        let said = "certificate web could not be issued: challenge web-1-2-3: Error accepting authorization";
        harness.until(11).await.check("web", "failed CertificateFailed", said);
        assert!(!harness.wire.contains("hunter2"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_that_is_denied_or_has_no_issuer_is_the_cause() {
    for (conditions, expected, words) in [
        (
            json!([condition("Denied", "True", "policy", "no wildcards")]),
            "failed CertificateFailed",
            "web-1: no wildcards",
        ),
        (json!([]), "deploying AwaitingCertificate", "certificaterequest web-1: it has not been approved"),
        (
            json!([condition("Ready", "False", "Pending", "Referenced \"Issuer\" not found")]),
            "deploying AwaitingCertificate",
            "\"Issuer\" not found",
        ),
    ] {
        let request = with(attempt("", "").remove(0), json!({"status": {"conditions": conditions}}));
        play(&[(0, site(&[issuing(), request]))]).until(1).await.check("web", expected, words);
    }
}

#[tokio::test(start_paused = true)]
async fn a_certificate_that_expires_takes_the_workload_down_with_no_event_to_say_so() {
    let mut harness = play(&[(0, site(&[issued([-90 * DAY, 100])]))]);
    harness.until(99).await.check("web", "ready Ready", "expires at 2026-01-02T03:01:40Z, and its renewal is overdue");
    assert_eq!(harness.condition("web", "Certified"), "True CertificateExpiring");
    harness.until(101).await.check("web", "down CertificateExpired", "expired at 2026-01-02T03:01:40Z");
    assert!(harness.judged("web").serves_nothing);
}

#[tokio::test(start_paused = true)]
async fn what_counts_as_about_to_expire_depends_on_the_lifetime() {
    const HOUR: i64 = 3_600;
    for (lifetime, left, expected) in [
        (6 * DAY, 5 * DAY, "valid"),
        (6 * DAY, 47 * HOUR, "valid"),
        (6 * DAY, DAY, "expiring"),
        (HOUR, 1_800, "valid"),
        (90 * DAY, 29 * DAY, "valid"),
        (90 * DAY, 14 * DAY, "expiring"),
        (398 * DAY, 60 * DAY, "valid"),
        (3_650 * DAY, 400 * DAY, "valid"),
        (398 * DAY, 14 * DAY, "expiring"),
    ] {
        let valid = [left - lifetime, left];
        let network = ScriptedNetwork::new();
        network.present(Ok(certificate(&[HOST], valid)));
        for mut harness in [network.play(&[(0, site(&[]))]), play(&[(0, site(&[issued(valid)]))])] {
            harness.run(5).await;
            assert_eq!(
                (harness.states().ends_with("ready"), &listed(&harness)["state"]),
                (true, &json!(expected)),
                "{lifetime} {left}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_renewal_that_fails_is_named_and_changes_no_state() {
    let conditions = [condition("Ready", "True", "Ready", ""), condition("Issuing", "False", "Failed", "rate limited")];
    for (left, words) in [(29, "has a certificate from letsencrypt until"), (10, "its renewal is overdue")] {
        let failing = with(issued([(left - 90) * DAY, left * DAY]), json!({"status": {"conditions": conditions}}));
        let mut harness = play(&[(0, site(&[failing]))]);
        harness.until(1).await.check("web", "ready Ready", words);
        harness.check("web", "ready Ready", "certificate web could not be issued: rate limited");
    }
}

#[tokio::test(start_paused = true)]
async fn the_handshake_finds_what_is_served_where_there_is_no_cert_manager() {
    let far = 9_999 * DAY;
    for (presented, at_first, in_the_end, words) in [
        (Ok(certificate(&["*.shop.test"], CURRENT)), "ready", "ready Ready", ""),
        (Ok(certificate(&[HOST], [-90 * DAY, -DAY])), "failed", "failed CertificateExpired", "expired at 2026-01-01"),
        (
            Ok(signed("Old CA", -DAY, &[HOST], CURRENT)),
            "failed",
            "failed CertificateExpired",
            "the intermediate certificate of host",
        ),
        (
            Ok(certificate(&[HOST], [DAY, 9 * DAY])),
            "failed",
            "failed CertificateInvalid",
            "not valid before 2026-01-03",
        ),
        (
            Ok(certificate(&["shop.test", "*.test"], CURRENT)),
            "deploying",
            "failed CertificateInvalid",
            "a certificate for shop.test",
        ),
        (
            Ok(signed("cert-manager.local", far, &[HOST], CURRENT)),
            "deploying",
            "failed CertificateInvalid",
            "temporary",
        ),
        (
            Err(ConnectError::UnknownName),
            "deploying",
            "failed CertificateInvalid",
            "has no certificate; its route names secret web",
        ),
    ] {
        let network = ScriptedNetwork::new();
        network.present(presented);
        let mut harness = network.play(&[(0, site(&[]))]);
        assert!(harness.until(20).await.summary("web").starts_with(at_first), "{}", harness.summary("web"));
        harness.until(301).await.check("web", in_the_end, words);
        assert_eq!(harness.states().contains("ready"), at_first == "ready");
        assert_eq!(network.reached(), ["203.0.113.1:443 web.shop.test"]);
        let expiry = &harness.status("web")["certificates"][0]["notAfter"];
        assert_eq!(expiry.is_null(), in_the_end.ends_with("Invalid"), "{words}");
    }
}

#[tokio::test(start_paused = true)]
async fn what_is_served_counts_for_more_than_what_cert_manager_has() {
    let network = ScriptedNetwork::new();
    network.present(Ok(certificate(&[HOST], [-90 * DAY, -DAY])));
    let mut harness = network.play(&[(0, site(&[issued(CURRENT)]))]);
    harness.until(5).await.check(
        "web",
        "failed CertificateExpired",
        "cert-manager has a newer one, which is not served",
    );
    network.present(Ok(certificate(&[HOST], CURRENT)));
    harness.until(20).await.check("web", "ready Ready", "");
    assert_eq!((&listed(&harness)["issuer"], &listed(&harness)["served"]), (&json!("Shop CA"), &json!(true)));
}

#[tokio::test(start_paused = true)]
async fn a_host_that_cannot_be_reached_is_unknown_and_changes_no_state() {
    let network = ScriptedNetwork::new();
    let mut harness = network.play(&[(0, site(&[]))]);
    assert_eq!(harness.until(10).await.summary("web"), "ready [v1 1]");
    assert_eq!(harness.condition("web", "Certified"), "Unknown NotSeen");

    network.present(Ok(certificate(&[HOST], CURRENT)));
    assert_eq!(harness.until(100).await.condition("web", "Certified"), "True CertificateValid");
    network.present(unreached());
    assert_eq!(harness.until(200).await.condition("web", "Certified"), "Unknown NotSeen");
    assert_eq!((&listed(&harness)["state"], &listed(&harness)["issuer"]), (&json!("unknown"), &json!("Shop CA")));

    network.present(Ok(certificate(&["other.test"], CURRENT)));
    harness.until(290).await.check("web", "down CertificateInvalid", "other.test");
    network.present(unreached());
    harness.until(400).await.check("web", "down CertificateInvalid", "when last checked");
    harness.restart_collector();
    assert_eq!(harness.until(500).await.states(), "deploying ready down");
}

#[tokio::test(start_paused = true)]
async fn a_restart_of_the_collector_changes_nothing_that_a_handshake_found() {
    let network = ScriptedNetwork::new();
    network.present(Ok(certificate(&[HOST], CURRENT)));
    let mut harness = network.play(&[(0, site(&[]))]);
    let reports = harness.until(10).await.judgements.len();
    let before = harness.judged("web").clone();
    harness.restart_collector();
    let after = &harness.until(30).await.judgements[reports..];
    assert!(!after.is_empty());
    assert!(after.iter().all(|(_, _, it)| it.verdict == before.verdict && it.certificates().eq(before.certificates())));
}

#[tokio::test(start_paused = true)]
async fn every_host_is_checked_and_one_that_fails_degrades_while_another_works() {
    let network = ScriptedNetwork::new();
    network.present(Ok(certificate(&[HOST], CURRENT)));
    let mut harness = network.play(&[
        (0, site(&[])),
        (20, vec![with(secured("www", "www.shop.test"), json!({"metadata": {"creationTimestamp": time(20)}}))]),
    ]);
    harness.until(319).await.check("web", "ready Ready", "host www.shop.test presents a certificate for web.shop.test");
    harness.until(321).await.check("web", "degraded CertificateInvalid", "www.shop.test");
    assert!(!harness.judged("web").serves_nothing);

    let network = ScriptedNetwork::new();
    network.resolve(|host| if host == "b.test" { Err(Dns::Missing) } else { Ok(vec![[203, 0, 113, 1].into()]) });
    let mut harness = network.play(&[(
        0,
        [served(json!({})), vec![ingress("a", "a.test", 80, true), ingress("b", "b.test", 80, true)]].concat(),
    )]);
    harness.until(299).await.check("web", "deploying AwaitingDns", "host b.test");
    harness.until(301).await.check("web", "degraded HostNotFound", "host b.test does not resolve");
    assert_eq!(harness.condition("web", "Resolved"), "False HostNotFound");
}

#[tokio::test(start_paused = true)]
async fn hosts_past_the_limit_are_named_and_not_taken_for_fine() {
    let network = ScriptedNetwork::new();
    network.present(Ok(certificate(&["*.shop.test"], CURRENT)));
    let routes = (10..35).map(|number| secured(&format!("web-{number}"), &format!("h{number}.shop.test")));
    let mut harness = network.play(&[(0, served(json!({})).into_iter().chain(routes).collect())]);
    harness.until(20).await.check("web", "ready Ready", "5 hosts beyond the first 20");
    assert_eq!(network.reached().len(), 20);
    let step = &harness.status("web")["conditions"][6];
    assert_eq!((&step["type"], &step["status"]), (&json!("Certified"), &json!("Unknown")));
    assert_eq!(step["message"], "5 hosts beyond the first 20, from h30.shop.test on, cannot be checked");
}

#[tokio::test(start_paused = true)]
async fn a_certificate_is_found_through_a_gateway_in_another_namespace() {
    let elsewhere = json!({"metadata": {"namespace": "edge"}});
    let listener =
        json!({"name": "https", "port": 443, "protocol": "HTTPS", "tls": {"certificateRefs": [{"name": "web-tls"}]}});
    let gateway = with(object("Gateway", "public", json!({"spec": {"listeners": [listener]}})), elsewhere.clone());
    let mut route = http_route(&["public"], &[("public", 2, "Accepted", "True")]);
    route["spec"]["parentRefs"][0]["namespace"] = "edge".into();
    route["status"]["parents"][0]["parentRef"]["namespace"] = "edge".into();
    let first = [served(json!({})), vec![gateway, route, with(issuing(), elsewhere.clone())]].concat();
    let mut harness = play(&[(0, first), (10, vec![with(issued(CURRENT), elsewhere)])]);
    harness.until(9).await.check("web", "deploying AwaitingCertificate", "");
    harness.until(11).await.check("web", "ready Ready", "");
}

#[tokio::test(start_paused = true)]
async fn a_certificate_for_another_name_in_the_routes_secret_is_not_green() {
    let other = with(issued(CURRENT), json!({"spec": {"dnsNames": ["shop.test"]}}));
    play(&[(0, site(&[other]))]).until(301).await.check(
        "web",
        "failed CertificateInvalid",
        "is for shop.test, and not for host",
    );
}

#[tokio::test(start_paused = true)]
async fn a_certificate_that_is_not_ready_is_not_taken_for_valid_by_its_dates() {
    for (reason, state, step) in [
        ("SecretMismatch", "ready Ready", "Unknown NotSeen"),
        ("InvalidKeyPair", "failed CertificateStuck", "False CertificateStuck"),
    ] {
        let unready =
            with(issued(CURRENT), json!({"status": {"conditions": [condition("Ready", "False", reason, "so it is")]}}));
        let mut harness = play(&[(0, site(&[unready]))]);
        harness.until(301).await.check("web", state, "certificate web is being issued: so it is");
        assert_eq!(harness.condition("web", "Certified"), step);
    }
}

#[tokio::test(start_paused = true)]
async fn a_wildcard_is_checked_under_a_name_that_it_stands_for_or_else_by_cert_manager() {
    let objects = [served(json!({})), vec![secured("web", "*.shop.test")]].concat();
    let network = ScriptedNetwork::new();
    network.present(Ok(certificate(&["*.shop.test"], [-90 * DAY, -DAY])));
    let by_handshake = network.play(&[(0, objects.clone())]);
    for mut harness in [by_handshake, play(&[(0, [objects, vec![issued([-90 * DAY, -DAY])]].concat())])] {
        harness.run(5).await;
        harness.check("web", "failed CertificateExpired", "host *.shop.test expired");
    }
    assert_eq!(network.reached(), ["203.0.113.1:443 adsum-check.shop.test"]);
}

#[tokio::test(start_paused = true)]
async fn cert_managers_word_does_not_clear_what_a_handshake_found() {
    let network = ScriptedNetwork::new();
    network.present(Ok(certificate(&[HOST], [-88 * DAY, 2 * DAY])));
    let mut harness = network.play(&[(0, site(&[issued(CURRENT)]))]);
    harness.until(5).await;
    network.present(unreached());
    harness.until(200).await.check("web", "ready Ready", "which is not served (when last checked)");
    assert_eq!(listed(&harness)["state"], "expiring");
}

#[tokio::test(start_paused = true)]
async fn a_host_that_works_stays_ready_while_cert_manager_takes_it_over() {
    let network = ScriptedNetwork::new();
    network.present(Ok(certificate(&[HOST], CURRENT)));
    let mut harness = network.play(&[(0, site(&[])), (20, vec![managed(json!({}))]), (30, vec![issuing()])]);
    harness.until(400).await.check("web", "ready Ready", "certificate web is being issued");
    assert_eq!(harness.states(), "deploying ready");
}

#[tokio::test(start_paused = true)]
async fn a_workload_whose_only_host_is_renamed_to_one_without_a_certificate_is_down() {
    let network = ScriptedNetwork::new();
    network.present(Ok(certificate(&[HOST], CURRENT)));
    let renamed = with(secured("web", "new.test"), json!({"metadata": {"managedFields": [{"time": time(20)}]}}));
    network.play(&[(0, site(&[])), (20, vec![renamed])]).until(321).await.check(
        "web",
        "down CertificateInvalid",
        "new.test",
    );
}
