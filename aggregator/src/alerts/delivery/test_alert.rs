//! `adsum alerts test`.

use adsum_model::api::{self, Alert, AlertKind, AlertStatus};
use adsum_model::labels::Labels;

use super::{AlertSender, ReceiverFormat};
use crate::secrets;
use crate::state::SharedView;

/// Sends every receiver a test and its resolution, ahead of its queue and without a retry.
pub(crate) async fn try_all(sender: &AlertSender, shared: &SharedView) -> Vec<api::Receiver> {
    let now = shared.now();
    let firing = Alert {
        id: secrets::random_hex::<8>(),
        status: AlertStatus::Firing,
        kind: AlertKind::Test,
        severity: AlertKind::Test.severity(),
        message: "this is a test of adsum's alerts; nothing is wrong".to_owned(),
        location: None,
        locations: Vec::new(),
        labels: Labels::default(),
        details: Vec::new(),
        workload: None,
        summarises: Vec::new(),
        since: now,
        fired_at: now,
        resolved_at: None,
        flapping: false,
        recovering: false,
        silenced_until: None,
        url: "/?view=locations".to_owned(),
    };
    let message = "the test of adsum's alerts is over".to_owned();
    let resolved = Alert { status: AlertStatus::Resolved, resolved_at: Some(now), message, ..firing.clone() };
    let (firing, resolved) = (&[firing], &[resolved]);
    let attempts = sender.receivers.iter().map(|receiver| async move {
        let mut outcome = sender.send(receiver, firing).await;
        // In Alertmanager it lapses by itself.
        if outcome.is_ok() && receiver.url.format != ReceiverFormat::Alertmanager {
            outcome = sender.send(receiver, resolved).await;
        }
        let shown = receiver.shown(&shared.read().alerts);
        // With nothing left to send, nothing else would show that it is back.
        receiver.error.lock().take_if(|_| outcome.is_ok() && shown.waiting == 0);
        api::Receiver { error: outcome.err().map(|failure| failure.why), ..shown }
    });
    futures::future::join_all(attempts).await
}
