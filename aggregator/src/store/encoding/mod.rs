//! How a [`Change`] is stored, in either store: as a record, as a JSON document under a kind and a key, or as a row of
//! the history or the audit log. A new kind of document needs no new table.
//!
//! All of this is a stored format, which aggregators of two releases share during an upgrade. Each skips the kinds of
//! document that it does not know.

mod record;

use std::borrow::Cow;
use std::fmt;

use adsum_model::text::from_hex;
use adsum_model::{LocationName, Text, WorkloadKey, hex};
use serde::de::{Error as _, IntoDeserializer};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Error, Result, from_str};

pub(super) use self::record::{EncodedRecord, decode_record, encode_header, with_record};
use super::logs::{AuditRow, HistoryRow};
use crate::state::alerts::{AlertChange, ReceiverId};
use crate::state::{Change, RecordEntry, SignIn, StoredToken, SyncEntry, View};

/// For `ORDER BY`: the view needs a token before its sign-ins. Records are loaded after all documents.
pub(super) const LOAD_ORDER: &str = "kind <> 'token'";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum DocumentKind {
    Location,
    #[serde(rename = "plan")]
    FleetConfig,
    Token,
    SignIn,
    Session,
    Alert,
    Silence,
    Delivery,
    Sync,
    #[serde(rename = "aggregator")]
    Peer,
    /// Another release wrote it.
    #[serde(other)]
    Unknown,
}

impl DocumentKind {
    pub(super) fn named(word: &str) -> Self {
        Self::deserialize(IntoDeserializer::<Error>::into_deserializer(word)).unwrap_or(Self::Unknown)
    }
}

impl fmt::Display for DocumentKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A list of these, as JSON, is what aggregators that share a store read of each other's batches. There a record's
/// `Body` is its header. SQLite takes the entry itself, and encodes it into a page.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum EncodedChange<'a, Body> {
    /// The record, or nothing if it was deleted; and its observation, or nothing if the stored one stays.
    Record(Cow<'a, LocationName>, Cow<'a, WorkloadKey>, Option<Body>, #[serde(borrow)] Option<&'a RawValue>),
    /// The kind, the key, and the document or nothing if it was deleted.
    Document(DocumentKind, Text, Option<Box<RawValue>>),
    /// A row of the history or the audit log. It takes a number, and changes no view.
    #[serde(rename = "archived")]
    LogRow,
}

/// What one commit writes.
pub(super) struct Batch<'a, Body> {
    /// One for each change, in their order.
    pub(super) changes: Vec<EncodedChange<'a, Body>>,
    pub(super) history: Vec<HistoryRow<'a>>,
    pub(super) audit: Vec<AuditRow<'a>>,
}

impl<'a, Body> Batch<'a, Body> {
    pub(super) fn encode(changes: &'a [Change], body: fn(&'a RecordEntry) -> Result<Body>) -> Result<Self> {
        let mut batch = Self { changes: Vec::with_capacity(changes.len()), history: Vec::new(), audit: Vec::new() };
        changes.iter().try_for_each(|change| batch.push(change, body))?;
        Ok(batch)
    }

    fn push(&mut self, change: &'a Change, body: fn(&'a RecordEntry) -> Result<Body>) -> Result<()> {
        use DocumentKind as Kind;
        let delete = |kind, key: &str| EncodedChange::Document(kind, key.into(), None);
        let delivery_key = |receiver: &ReceiverId, number: u64| format!("{}/{number}", receiver.0);
        let encoded = match change {
            Change::Record { location, entry, json } => {
                let record = Some(body(entry)?);
                EncodedChange::Record(Cow::Borrowed(location), Cow::Borrowed(&entry.key), record, json.as_deref())
            }
            Change::RecordDeleted { location, key } => {
                EncodedChange::Record(Cow::Borrowed(location), Cow::Borrowed(key), None, None)
            }
            Change::Sync(entry) => put(Kind::Sync, &sync_key(&entry.location, &entry.key()), &**entry)?,
            Change::SyncDeleted { location, key } => delete(Kind::Sync, &sync_key(location, key)),
            Change::Location(location) => put(Kind::Location, location.name.as_str(), location)?,
            Change::LocationRetired(name) => delete(Kind::Location, name.as_str()),
            Change::FleetConfig(config) => put(Kind::FleetConfig, "", config)?,
            Change::Token(token) => put(Kind::Token, &hex(&token.hash), token)?,
            Change::TokenDeleted(hash) => delete(Kind::Token, &hex(hash)),
            Change::SignIn(it) => put(Kind::SignIn, &hex(&it.hash), &(hex(&it.token_hash), it))?,
            Change::SignInDeleted(hash) => delete(Kind::SignIn, &hex(hash)),
            Change::SessionOpened(peer, entry) => put(Kind::Session, &entry.id, &(peer, entry))?,
            Change::SessionClosed(id) => delete(Kind::Session, id),
            Change::Peer(peer) => put(Kind::Peer, &peer.id.to_string(), peer)?,
            Change::PeerLeft(id) => delete(Kind::Peer, &id.to_string()),
            Change::Alerting(change) => match &**change {
                AlertChange::Alert(alert) => put(Kind::Alert, &alert.id, alert)?,
                AlertChange::AlertDeleted(id) => delete(Kind::Alert, id),
                AlertChange::Silence(silence) => put(Kind::Silence, &silence.id, silence)?,
                AlertChange::SilenceEnded(id) => delete(Kind::Silence, id),
                AlertChange::Delivery(it) => put(Kind::Delivery, &delivery_key(&it.receiver, it.number), it)?,
                AlertChange::DeliveryEnded(to, number) => delete(Kind::Delivery, &delivery_key(to, *number)),
            },
            Change::Transition(entry) => {
                self.history.push(HistoryRow::encode(entry)?);
                EncodedChange::LogRow
            }
            Change::Audit(entry) => {
                self.audit.push(AuditRow::encode(self.changes.len(), entry)?);
                EncodedChange::LogRow
            }
        };
        self.changes.push(encoded);
        Ok(())
    }
}

fn sync_key(location: &LocationName, WorkloadKey { namespace, name, kind }: &WorkloadKey) -> String {
    format!("{location}/{kind}/{namespace}/{name}")
}

fn put<Body>(kind: DocumentKind, key: &str, document: &impl Serialize) -> Result<EncodedChange<'static, Body>> {
    Ok(EncodedChange::Document(kind, key.into(), Some(to_raw_value(document)?)))
}

fn decode_document(kind: DocumentKind, key: &str, json: Option<&str>) -> Result<Option<Change>> {
    use DocumentKind as Kind;
    let hash = |digits| from_hex(digits).ok_or_else(|| Error::custom("a hash is not 64 hex digits"));
    Ok(Some(match (kind, json) {
        (Kind::Location, Some(json)) => Change::Location(from_str(json)?),
        (Kind::Location, None) => Change::LocationRetired(key.parse().map_err(Error::custom)?),
        (Kind::Sync, Some(json)) => Change::Sync(from_str::<SyncEntry>(json)?.into()),
        (Kind::Sync, None) => {
            let parts = Vec::from_iter(key.split('/')).try_into();
            let [location, kind, namespace, name] = parts.map_err(|_| Error::custom("a key has too few parts"))?;
            let key = WorkloadKey::new(namespace, name, adsum_model::Kind(kind.into()));
            Change::SyncDeleted { location: location.parse().map_err(Error::custom)?, key }
        }
        (Kind::FleetConfig, Some(json)) => Change::FleetConfig(from_str(json)?),
        (Kind::Token, Some(json)) => Change::Token(StoredToken { hash: hash(key)?, ..from_str(json)? }.into()),
        (Kind::Token, None) => Change::TokenDeleted(hash(key)?),
        (Kind::SignIn, Some(json)) => {
            let (token, sign_in) = from_str(json)?;
            Change::SignIn(SignIn { hash: hash(key)?, token_hash: hash(token)?, ..sign_in }.into())
        }
        (Kind::SignIn, None) => Change::SignInDeleted(hash(key)?),
        (Kind::Session, Some(json)) => from_str(json).map(|(peer, entry)| Change::SessionOpened(peer, entry))?,
        (Kind::Session, None) => Change::SessionClosed(key.into()),
        (Kind::Peer, Some(json)) => Change::Peer(from_str(json)?),
        (Kind::Peer, None) => Change::PeerLeft(key.parse().map_err(Error::custom)?),
        (Kind::Alert, Some(json)) => AlertChange::Alert(from_str(json)?).into(),
        (Kind::Alert, None) => AlertChange::AlertDeleted(key.into()).into(),
        (Kind::Silence, Some(json)) => AlertChange::Silence(from_str(json)?).into(),
        (Kind::Silence, None) => AlertChange::SilenceEnded(key.into()).into(),
        (Kind::Delivery, Some(json)) => AlertChange::Delivery(from_str(json)?).into(),
        (Kind::Delivery, None) => {
            let (receiver, number) = key.rsplit_once('/').unwrap_or_default();
            AlertChange::DeliveryEnded(ReceiverId(receiver.into()), number.parse().map_err(Error::custom)?).into()
        }
        (Kind::FleetConfig, None) | (Kind::Unknown, _) => return Ok(None),
    }))
}

/// Puts one row of a store's documents into a view that is being loaded.
pub(super) fn load_document(view: &mut View, kind: &str, key: &str, json: &str) -> Result<()> {
    decode_document(DocumentKind::named(kind), key, Some(json))?.into_iter().for_each(|change| view.restore(change));
    Ok(())
}

impl<Body> EncodedChange<'_, Body> {
    /// The location that this retires. The store must delete its records too.
    pub(super) fn retired_location(&self) -> Option<LocationName> {
        if let Self::Document(DocumentKind::Location, name, None) = self { name.parse().ok() } else { None }
    }
}

impl EncodedChange<'_, &RawValue> {
    fn decode(self, view: &View) -> Result<Option<Change>> {
        match self {
            Self::Record(location, key, None, _) => {
                Ok(Some(Change::RecordDeleted { location: location.into_owned(), key: key.into_owned() }))
            }
            Self::Record(location, key, Some(header), observation) => {
                let previous = |key: &WorkloadKey| view.entry(&location, key)?.judged.clone();
                let entry = decode_record(key.into_owned(), header.get(), observation.map(RawValue::get), previous);
                Ok(Some(Change::Record { location: location.into_owned(), entry: entry.into(), json: None }))
            }
            Self::Document(kind, key, json) => decode_document(kind, &key, json.as_deref().map(RawValue::get)),
            Self::LogRow => Ok(None),
        }
    }
}

/// Another aggregator's batch, with `None` for each change that leaves the view alone. `view` is as it was before.
pub(crate) fn decode_batch(json: &str, view: &View) -> Result<Vec<Option<Change>>> {
    from_str::<Vec<EncodedChange<'_, &RawValue>>>(json)?.into_iter().map(|change| change.decode(view)).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use adsum_model::api::{AuditEntry, TransitionDetail};
    use adsum_model::verdict::Memo;
    use adsum_model::{Observation, RolloutTimeline};
    use serde_json::Value;

    use super::*;
    use crate::state::alerts::{Delivery, StoredAlert, StoredSilence};
    use crate::state::{FleetConfig, Location, Peer};

    /// Objects may have gained fields.
    fn contains(ours: &Value, released: &Value) -> bool {
        match (ours, released) {
            (Value::Object(ours), Value::Object(released)) => {
                released.iter().all(|(name, value)| ours.get(name).is_some_and(|it| contains(it, value)))
            }
            (Value::Array(ours), Value::Array(released)) => {
                ours.len() == released.len() && ours.iter().zip(released).all(|(a, b)| contains(a, b))
            }
            _ => ours == released,
        }
    }

    #[test]
    fn every_change_that_the_first_release_wrote_is_still_written_as_it_reads_it() {
        let dump = include_str!("../../../../tests/contracts/store-postgres-1-every-kind.sql");
        let mut kinds = BTreeSet::new();
        for row in dump.lines().filter(|line| line.starts_with("INSERT INTO adsum_changes")) {
            let json = row.split_once("+00', '").unwrap().1.strip_suffix("');").unwrap().replace("''", "'");
            let decoded = decode_batch(&json, &View::default()).unwrap();
            for (change, mut released) in decoded.into_iter().zip(from_str::<Vec<Value>>(&json).unwrap()) {
                let Some(change) = change else { continue };
                let ours = serde_json::to_value(&Batch::encode(&[change], encode_header).unwrap().changes[0]).unwrap();
                // An observation is stored as the collector wrote it, and decoding does not keep that text.
                released.pointer_mut("/record/3").map(Value::take);
                assert!(contains(&ours, &released), "{ours}\n{released}");
                kinds.insert(released["document"][0].as_str().unwrap_or("record").to_owned());
            }
        }
        let expected = "aggregator alert delivery location plan record session sign-in silence token";
        assert_eq!(Vec::from_iter(kinds).join(" "), expected);
    }

    /// The dumps lack what is optional or rare. This file has every key and variant of the first release's types.
    #[test]
    fn every_key_and_variant_that_the_first_release_stores_is_read_and_written_again() {
        fn rewritten<T: Serialize + for<'de> Deserialize<'de>>(json: &Value) -> Result<Value> {
            serde_json::to_value(T::deserialize(json)?)
        }
        for line in include_str!("../../../../tests/contracts/stored-keys-1.jsonl").lines() {
            let (kind, released): (&str, Value) = from_str(line).unwrap();
            let ours = match kind {
                "aggregator" => rewritten::<Peer>(&released),
                "alert" => rewritten::<StoredAlert>(&released),
                "audit" => rewritten::<AuditEntry>(&released),
                "delivery" => rewritten::<Delivery>(&released),
                "location" => rewritten::<Location>(&released),
                "memo" => rewritten::<Memo>(&released),
                "observation" => rewritten::<Observation>(&released),
                "plan" => rewritten::<FleetConfig>(&released),
                "sign-in" => rewritten::<SignIn>(&released),
                "silence" => rewritten::<StoredSilence>(&released),
                "timeline" => rewritten::<RolloutTimeline>(&released),
                "token" => rewritten::<StoredToken>(&released),
                "transition" => rewritten::<TransitionDetail>(&released),
                other => panic!("no type for {other}"),
            };
            assert!(ours.as_ref().is_ok_and(|ours| contains(ours, &released)), "{ours:?}\n{line}");
        }
    }

    #[test]
    fn a_document_of_an_unknown_kind_is_skipped_and_keeps_its_number() {
        let batch = r#"[{"document":["release","a",{}]},"archived",{"document":["location","oslo",null]}]"#;
        let decoded = decode_batch(batch, &View::default()).unwrap();
        assert!(matches!(decoded[..], [None, None, Some(Change::LocationRetired(_))]));
        load_document(&mut View::default(), "release", "a", "{}").unwrap();
    }
}
