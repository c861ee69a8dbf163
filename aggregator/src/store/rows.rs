//! A store's content in a form that belongs to neither store, on its way from one place to another.

use std::collections::HashSet;
use std::path::PathBuf;

use adsum_model::hex;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::encoding::{DocumentKind, load_document};
use crate::state::View;

const ROWS_ON_THE_WAY: usize = 256;

/// What a backup holds.
#[derive(Debug, Default)]
#[expect(missing_docs, reason = "each field names what it counts")]
pub struct Backup {
    pub locations: u32,
    pub records: u32,
    /// Pages of records that could not be read from the store.
    pub damaged_pages: u32,
    /// The id of its oldest token. A store that is begun afresh has another.
    pub origin: String,
}

/// What a restore has done.
#[derive(Debug, Default)]
pub struct Restored {
    /// If a store was replaced, how many revoked tokens were carried over from it, or why they could not be read.
    pub revoked_tokens: Option<Result<usize, String>>,
    /// Whether the key that signs webhooks is there, from the backup or from before.
    pub has_webhook_key: bool,
    /// Where a replaced SQLite store now is.
    pub replaced: Option<PathBuf>,
}

/// This is a stored format, since a backup is a list of these.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Row {
    /// The key that signs webhooks where no other is given.
    WebhookKey(String),
    /// The kind, the key and the JSON.
    Document([String; 3]),
    Record(RecordRow),
    /// The id and the time; and the location, namespace, name, kind and step. Ids rise.
    History(i64, i64, [String; 5]),
    /// The id and the time; the attempt, token, location, namespace, name and entry; and whether it is refused and open.
    Audit(i64, i64, [String; 6], [bool; 2]),
    /// So many pages of records could not be read.
    DamagedPages(u32),
    /// The last row, if all went well. What lacks it is cut short.
    End,
    /// The last row otherwise.
    Failed(String),
}

/// The location, namespace, name and kind; a header; and the observation.
#[derive(Serialize, Deserialize)]
pub(super) struct RecordRow(pub(super) [String; 4], pub(super) String, pub(super) Option<String>);

pub(super) type RowSender = mpsc::Sender<Row>;
pub(super) type RowReceiver = mpsc::Receiver<Row>;

pub(super) fn channel() -> (RowSender, RowReceiver) {
    mpsc::channel(ROWS_ON_THE_WAY)
}

/// The rows of something that blocks, which is read on a thread of its own. Its function returns false once nobody listens.
pub(super) fn from_blocking(
    read: impl FnOnce(&mut dyn FnMut(Row) -> bool) -> Result<(), String> + Send + 'static,
) -> RowReceiver {
    let (sender, receiver) = channel();
    tokio::task::spawn_blocking(move || {
        let outcome = read(&mut |row| sender.blocking_send(row).is_ok());
        let _ = sender.blocking_send(Row::last(outcome));
    });
    receiver
}

impl Row {
    pub(super) fn last(outcome: Result<(), String>) -> Self {
        outcome.map_or_else(Self::Failed, |()| Self::End)
    }

    /// Nothing for the last row of a whole store.
    pub(super) fn checked(received: Option<Self>) -> Result<Option<Self>, String> {
        match received {
            Some(Self::End) => Ok(None),
            Some(Self::Failed(why)) => Err(why),
            None => Err("it is cut short".to_owned()),
            row => Ok(row),
        }
    }

    /// Nothing for what must not come back: an aggregator that has gone, or a browser that may have signed out since.
    pub(super) fn document(document: [String; 3]) -> Option<Self> {
        let is_transient = matches!(DocumentKind::named(&document[0]), DocumentKind::Peer | DocumentKind::SignIn);
        (!is_transient).then_some(Self::Document(document))
    }
}

/// The documents of the tokens that are revoked, from the keys and the JSON of all tokens.
pub(super) fn revoked_tokens(tokens: Vec<[String; 2]>) -> Result<Vec<[String; 3]>, String> {
    let kind = DocumentKind::Token.to_string();
    let mut view = View::default();
    for [key, json] in &tokens {
        load_document(&mut view, &kind, key, json).map_err(|_| "a token is damaged")?;
    }
    let revoked =
        HashSet::<_>::from_iter(view.tokens().filter(|it| it.token.revoked_at.is_some()).map(|it| hex(&it.hash)));
    Ok(tokens
        .into_iter()
        .filter(|[key, _]| revoked.contains(key))
        .map(|[key, json]| [kind.clone(), key, json])
        .collect())
}
