//! An alert in the formats that Slack and Alertmanager take.

use std::collections::BTreeMap;
use std::time::Duration;

use adsum_model::api::{Alert, AlertKind, AlertStatus};
use adsum_model::{LocationName, Timestamp, capped, first_few};
use serde_json::{Value, json};

/// Slack refuses a section of more than 3,000 characters.
const MAX_SLACK_CHARS: usize = 2_900;
const MAX_SLACK_LINES: usize = 10;
const MAX_SLACK_LINE_CHARS: usize = 200;
/// Alertmanager resolves an alert that is not sent again within this time. It is long, so that the aggregator's
/// downtime resolves nothing, and its return pages nobody again.
const LIFETIME: Duration = Duration::from_hours(24);
/// Longer than a usual `group_wait`, within which an alert that ends notifies nobody.
const TEST_LIFETIME: Duration = Duration::from_mins(5);

/// Escapes the three characters that make a link or a mention in Slack.
fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// Chat servers also make links of bare addresses, and Mattermost and Discord need no brackets for a mention. A
/// zero-width space breaks each up.
fn without_links(text: &str) -> String {
    let breaks = [("@", "@\u{200b}"), ("](", "]\u{200b}("), ("://", ":\u{200b}//"), ("www.", "www\u{200b}.")];
    breaks.into_iter().fold(escaped(text), |text, (live, broken)| text.replace(live, broken))
}

/// A line for each of the first alerts of a summary.
fn summary_lines(alert: &Alert) -> String {
    let lines = alert.summarises.iter().take(MAX_SLACK_LINES);
    let lines = lines.map(|it| format!("\n• {}", capped(&it.message, MAX_SLACK_LINE_CHARS)));
    let rest = alert.summarises.len().saturating_sub(MAX_SLACK_LINES);
    lines.chain((rest > 0).then(|| format!("\n• {rest} more, which adsum alerts --resolved lists"))).collect()
}

/// The blocks are plain text. `text` is for notifications, and for other chat servers that take this format.
pub(super) fn slack(alert: &Alert) -> Value {
    let status = alert.status.as_str().to_uppercase();
    let headline = format!("{status}: {}{}", alert.message, summary_lines(alert));
    let headline = capped(&headline, MAX_SLACK_CHARS).into_owned();
    let link = format!("<{}|Open in the console>", escaped(&alert.url));
    let facts = [alert.labels.to_string().replace(',', ", "), format!("since {}", alert.since.to_seconds())];
    let facts =
        facts.into_iter().chain(alert.flapping.then(|| "flapping".to_owned())).chain([format!("alert {}", alert.id)]);
    let facts = capped(&Vec::from_iter(facts.filter(|it| !it.is_empty())).join(" · "), MAX_SLACK_CHARS).into_owned();
    let plain = |text: &str| json!({"type": "plain_text", "text": text, "emoji": false});
    json!({
        "text": format!("{}\n{} · {link}", without_links(&headline), without_links(&facts)),
        "blocks": [
            {"type": "section", "text": plain(&headline)},
            {"type": "context", "elements": [plain(&facts), {"type": "mrkdwn", "text": link, "verbatim": true}]},
        ],
        "unfurl_links": false,
    })
}

fn alert_name(kind: AlertKind) -> &'static str {
    match kind {
        AlertKind::Fleet => "AdsumFleetSilent",
        AlertKind::Silent => "AdsumLocationSilent",
        AlertKind::Stale => "AdsumLocationStale",
        AlertKind::Blind => "AdsumLocationBlind",
        AlertKind::Conflict => "AdsumLocationConflict",
        AlertKind::Down => "AdsumWorkloadDown",
        AlertKind::Missing => "AdsumWorkloadMissing",
        AlertKind::Degraded => "AdsumWorkloadDegraded",
        AlertKind::Failed => "AdsumRolloutFailed",
        AlertKind::Certificate => "AdsumCertificateNeeded",
        AlertKind::Test | AlertKind::Other => "AdsumTest",
    }
}

/// Alertmanager identifies an alert by its labels, so they hold only what never changes. `now` is by the wall clock.
pub(super) fn alertmanager(alert: &Alert, now: Timestamp) -> Value {
    let workload = alert.workload.as_ref();
    let own = [
        ("alertname", Some(alert_name(alert.kind))),
        ("alert_id", Some(alert.id.as_str())),
        ("kind", Some(alert.kind.as_str())),
        ("severity", Some(alert.severity.as_str())),
        ("location", alert.location.as_ref().map(LocationName::as_str)),
        ("namespace", workload.map(|it| it.namespace.as_str())),
        ("workload", workload.map(|it| it.name.as_str())),
        ("workload_kind", workload.map(|it| it.kind.0.as_str())),
        ("reason", workload.map(|it| it.reason.0.as_str())),
    ];
    let mut labels: BTreeMap<String, Option<&str>> =
        own.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
    for (key, value) in alert.labels.iter() {
        let mut name = key.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        while labels.contains_key(&name) || name.starts_with(|c: char| c.is_ascii_digit()) {
            name.insert_str(0, "label_");
        }
        labels.insert(name, Some(value));
    }
    labels.retain(|_, value| value.is_some_and(|value| !value.is_empty()));

    let ends = match (alert.status, alert.kind) {
        (AlertStatus::Resolved, _) => alert.resolved_at.unwrap_or(now).min(now),
        (_, AlertKind::Test) => now + TEST_LIFETIME,
        _ => now + LIFETIME,
    };
    let causes = alert.details.iter().map(|it| format!("{}: {}", it.location, it.cause));
    json!({
        "labels": labels,
        "annotations": {
            "summary": alert.message,
            "description": Vec::from_iter(causes).join("\n"),
            "locations": first_few(&alert.locations),
        },
        "startsAt": alert.since.min(ends),
        "endsAt": ends,
        "generatorURL": alert.url,
    })
}
