//! `adsum alerts test`.

use adsum_model::api::{self, Alert, AlertKind, AlertStatus};
use adsum_model::labels::Labels;

use super::{Post, ReceiverFormat};
use crate::secrets;
use crate::state::SharedView;

/// Sends every receiver a test and its resolution, ahead of its queue and without a retry.
pub(crate) async fn try_all(post: &Post, shared: &SharedView) -> Vec<api::Receiver> {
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
    let attempts = post.routes.iter().map(|route| async move {
        let mut outcome = post.send(route, firing).await;
        // In Alertmanager it lapses by itself.
        if outcome.is_ok() && route.url.format != ReceiverFormat::Alertmanager {
            outcome = post.send(route, resolved).await;
        }
        let shown = route.shown(&shared.read().ledger);
        // With nothing left to send, nothing else would show that it is back.
        route.error.lock().take_if(|_| outcome.is_ok() && shown.waiting == 0);
        api::Receiver { error: outcome.err().map(|failure| failure.why), ..shown }
    });
    futures::future::join_all(attempts).await
}
