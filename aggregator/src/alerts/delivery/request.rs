//! One request to one receiver, and what its answer means.

use std::time::{Duration, SystemTime};

use adsum_model::api::Alert;
use adsum_model::text::{root_cause, scrub};
use adsum_model::time::Timestamp;
use reqwest::StatusCode;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use serde_json::Value;

use super::{AlertSender, ReceiverClient, ReceiverFormat, formats};

const LONGEST_RETRY_AFTER: Duration = Duration::from_hours(1);

pub(super) struct SendError {
    pub(super) why: String,
    pub(super) retry_after: Option<Duration>,
    /// It may be this message that the receiver will not take.
    pub(super) of_the_message: bool,
}

impl AlertSender {
    /// Only an Alertmanager takes more than one. Timestamps that a receiver compares with its own clock are by the wall clock.
    pub(super) async fn send(&self, receiver: &ReceiverClient, alerts: &[Alert]) -> Result<(), SendError> {
        let (now, base) = (Timestamp::from(SystemTime::now()), self.base.get().map_or("", String::as_str));
        let mut linked = alerts.iter().map(|alert| Alert { url: format!("{base}{}", alert.url), ..alert.clone() });
        let (clients, own) = &receiver.client;
        let mut request =
            clients.current()[*own].post(receiver.url.url.clone()).header(CONTENT_TYPE, "application/json");
        let body = match receiver.url.format {
            ReceiverFormat::Alertmanager => {
                Value::from_iter(linked.map(|it| formats::alertmanager(&it, now))).to_string()
            }
            ReceiverFormat::Slack => linked.next().map(|it| formats::slack(&it)).unwrap_or_default().to_string(),
            ReceiverFormat::Webhook => {
                let Some(alert) = linked.next() else { return Ok(()) };
                let body = serde_json::to_string(&alert).expect("an alert has only string keys");
                let (id, seconds) = (format!("{}-{}", alert.id, alert.status.as_str()), now.millis() / 1_000);
                let signature = self.keys.sign(&id, seconds, &body);
                request = request.header("webhook-id", id).header("webhook-timestamp", seconds);
                request = request.header("webhook-signature", signature);
                body
            }
        };
        let response = request.body(body).send().await.map_err(|error| SendError {
            why: if error.is_timeout() {
                "it did not answer in time".into()
            } else {
                scrub(&root_cause(&error.without_url())).into()
            },
            retry_after: None,
            of_the_message: false,
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(());
        }
        let header = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
        // The body is left unread: many servers quote the path in it.
        Err(SendError {
            why: format!("it answered {status}"),
            retry_after: header.and_then(|text| retry_after(text, now)),
            of_the_message: status != StatusCode::TOO_MANY_REQUESTS && !(502..=504).contains(&status.as_u16()),
        })
    }
}

fn retry_after(text: &str, now: Timestamp) -> Option<Duration> {
    let asked = text.trim().parse().ok().map(Duration::from_secs);
    asked.or_else(|| Some(Timestamp::from_http_date(text)?.since(now))).map(|it| it.min(LONGEST_RETRY_AFTER))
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
