//! Makes requests to receivers, and interprets their answers.

use std::time::{Duration, SystemTime};

use adsum_model::api::{self, Alert, AlertKind, AlertStatus};
use adsum_model::{Timestamp, root_cause, scrub};
use reqwest::StatusCode;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use serde_json::Value;

use super::formats;
use super::receiver_url::ReceiverFormat;
use super::receivers::{ReceiverClient, Receivers};
use crate::alerts::summary::blank_alert;
use crate::secrets;
use crate::state::SharedView;

const MAX_RETRY_AFTER: Duration = Duration::from_hours(1);

pub(super) struct SendError {
    /// The receiver may object to this request alone. Otherwise it is down or overloaded, and any would have failed.
    pub(super) is_refusal: bool,
    pub(super) why: String,
    pub(super) retry_after: Option<Duration>,
}

impl Receivers {
    /// Sends one request. Only an Alertmanager takes more than one alert in it.
    pub(super) async fn send(&self, receiver: &ReceiverClient, alerts: &[Alert]) -> Result<(), SendError> {
        // Receivers compare these timestamps with their own clocks, so they are by the wall clock.
        let now = Timestamp::from(SystemTime::now());
        let base_url = self.console_url.get().map_or("", String::as_str);
        let mut linked = alerts.iter().map(|alert| Alert { url: format!("{base_url}{}", alert.url), ..alert.clone() });
        let mut request = receiver.post().header(CONTENT_TYPE, "application/json");
        let body = match receiver.url.format {
            ReceiverFormat::Alertmanager => {
                Value::from_iter(linked.map(|it| formats::alertmanager(&it, now))).to_string()
            }
            ReceiverFormat::Slack => linked.next().map(|it| formats::slack(&it)).unwrap_or_default().to_string(),
            ReceiverFormat::Webhook => {
                let Some(alert) = linked.next() else { return Ok(()) };
                let body = serde_json::to_string(&alert).expect("an alert has only string keys");
                let id = format!("{}-{}", alert.id, alert.status.as_str());
                let seconds = now.millis() / 1_000;
                let signature = self.keys.sign(&id, seconds, &body);
                request = request.header("webhook-id", id).header("webhook-timestamp", seconds);
                request = request.header("webhook-signature", signature);
                body
            }
        };
        let response = request.body(body).send().await.map_err(|error| SendError {
            is_refusal: false,
            why: match error.is_timeout() {
                true => "it did not answer in time".into(),
                false => scrub(&root_cause(&error.without_url())).into(),
            },
            retry_after: None,
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(());
        }
        let header = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
        // The body is left unread, since many servers quote the URL's secret path in it.
        Err(SendError {
            is_refusal: status != StatusCode::TOO_MANY_REQUESTS && !(502..=504).contains(&status.as_u16()),
            why: format!("it answered {status}"),
            retry_after: header.and_then(|text| retry_after(text, now)),
        })
    }

    /// Sends every receiver a test alert and its resolution, ahead of its queue and without a retry.
    pub(crate) async fn send_test(&self, shared: &SharedView) -> Vec<api::Receiver> {
        let now = shared.now();
        let message = "this is a test of adsum's alerts; nothing is wrong".to_owned();
        let firing = blank_alert(secrets::random_hex::<8>(), AlertKind::Test, message, now);
        let message = "the test of adsum's alerts is over".to_owned();
        let resolved = &[Alert { status: AlertStatus::Resolved, resolved_at: Some(now), message, ..firing.clone() }];
        let firing = &[firing];
        let attempts = self.clients.iter().map(|receiver| async move {
            let mut outcome = self.send(receiver, firing).await;
            // In Alertmanager, the test alert expires by itself.
            if outcome.is_ok() && receiver.url.format != ReceiverFormat::Alertmanager {
                outcome = self.send(receiver, resolved).await;
            }
            let status = receiver.status(&shared.read());
            // With an empty queue, no later request would clear the receiver's error.
            receiver.error.lock().take_if(|_| outcome.is_ok() && status.waiting == 0);
            api::Receiver { error: outcome.err().map(|error| error.why), ..status }
        });
        futures::future::join_all(attempts).await
    }
}

fn retry_after(text: &str, now: Timestamp) -> Option<Duration> {
    let asked = text.trim().parse().ok().map(Duration::from_secs);
    asked.or_else(|| Some(Timestamp::from_http_date(text)?.since(now))).map(|it| it.min(MAX_RETRY_AFTER))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date_and_has_a_limit() {
        let now = "2026-01-02T03:04:05Z".parse().unwrap();
        let texts = ["7", "Fri, 02 Jan 2026 03:06:05 GMT", "Thu, 01 Jan 2026 00:00:00 GMT", "999999999", "-1", "soon"];
        let seconds = texts.map(|text| retry_after(text, now).map(|wait| wait.as_secs()));
        assert_eq!(seconds, [Some(7), Some(120), Some(0), Some(3_600), None, None]);
    }
}
