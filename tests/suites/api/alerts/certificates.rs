//! Alerts for certificates.

use adsum_aggregator::AlertRules;
use adsum_model::Timestamp;
use adsum_model::api::AlertKind;
use adsum_tests::scripted::certified;

use super::{Alerting, minutes};

#[tokio::test]
async fn one_that_is_about_to_expire_fires_if_that_is_on_and_resolves_when_it_is_renewed() {
    for (on_certificate, fired, resolved) in
        [(false, &[][..], &[][..]), (true, &["firing certificate oslo"], &["resolved certificate oslo"])]
    {
        let server = Alerting::with(
            AlertRules::raising(
                [on_certificate.then_some(AlertKind::Certificate), Some(AlertKind::Failed)].into_iter().flatten(),
            ),
            &[],
        )
        .await;
        let mut oslo = server.location("oslo", &[]).await;
        oslo.report(vec![certified("shop/web", "web.test", Timestamp::default(), 3)]).await;
        server.run(minutes(3), [&mut oslo]).await;
        for alert in server.expect(fired).await {
            assert_eq!(
                alert["message"],
                "shop/web needs a certificate in oslo: the certificate of host web.test is about to expire"
            );
            assert_eq!(
                (&alert["severity"], &alert["workload"]["reason"]),
                (&"warning".into(), &"CertificateExpiring".into())
            );
        }
        oslo.report(vec![certified("shop/web", "web.test", Timestamp::default(), 90)]).await;
        server.run(minutes(2), [&mut oslo]).await;
        server.expect(resolved).await;
        assert_eq!(server.judged().await["items"], serde_json::json!([]));
    }
}

#[tokio::test]
async fn one_that_takes_its_workload_down_is_one_alert() {
    for (on_down, expected) in [(true, "firing down oslo"), (false, "firing certificate oslo")] {
        let server = Alerting::with(
            AlertRules::raising(
                [Some(AlertKind::Certificate), on_down.then_some(AlertKind::Down)].into_iter().flatten(),
            ),
            &[],
        )
        .await;
        let mut oslo = server.location("oslo", &[]).await;
        for days in [60, -1] {
            oslo.report(vec![certified("shop/web", "web.test", Timestamp::default(), days)]).await;
        }
        server.run(minutes(5), [&mut oslo]).await;
        server.expect_one(expected).await;
        assert_eq!(server.judged().await["items"].as_array().unwrap().len(), 1);
    }
}
