//! How a [`Change`] is stored, in either store: as a JSON document under a kind and a key, as a row of the history or
//! the audit log, or else in the log of records. A new kind of document needs no new table.
//!
//! All of this is a stored format, which aggregators of two releases share during an upgrade that needs no migration.
//! Each skips the kinds of document that it does not know.

use std::fmt;

use adsum_model::text::from_hex;
use adsum_model::{LocationName, Text, WorkloadKey, hex};
use serde::de::{Error as _, IntoDeserializer};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Error, Result, from_str};

use super::logs::{AuditRow, HistoryRow};
use crate::state::alerts::{AlertChange, ReceiverId};
use crate::state::{Change, SignIn, StoredToken, SyncEntry, View};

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

/// The kind, the key, and the JSON or nothing if it was deleted.
#[derive(Serialize, Deserialize)]
pub(super) struct Document(pub(super) DocumentKind, pub(super) Text, pub(super) Option<Box<RawValue>>);

/// What one commit writes, besides records.
pub(super) struct Batch<'a> {
    /// One for each change, in their order; nothing for a change that is no document's.
    pub(super) documents: Vec<Option<Document>>,
    pub(super) history: Vec<HistoryRow<'a>>,
    pub(super) audit: Vec<AuditRow<'a>>,
}

impl<'a> Batch<'a> {
    pub(super) fn encode(changes: &'a [Change]) -> Result<Self> {
        let mut batch = Self { documents: Vec::with_capacity(changes.len()), history: Vec::new(), audit: Vec::new() };
        changes.iter().try_for_each(|change| batch.push(change))?;
        Ok(batch)
    }

    fn push(&mut self, change: &'a Change) -> Result<()> {
        use DocumentKind as Kind;
        let delete = |kind, key: &str| Some(Document(kind, key.into(), None));
        let delivery_key = |receiver: &ReceiverId, number: u64| format!("{}/{number}", receiver.0);
        let document = match change {
            Change::Record { .. } | Change::RecordDeleted { .. } => None,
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
                None
            }
            Change::Audit(entry) => {
                self.audit.push(AuditRow::encode(self.documents.len(), entry)?);
                None
            }
        };
        self.documents.push(document);
        Ok(())
    }
}

fn sync_key(location: &LocationName, WorkloadKey { namespace, name, kind }: &WorkloadKey) -> String {
    format!("{location}/{kind}/{namespace}/{name}")
}

fn put(kind: DocumentKind, key: &str, document: &impl Serialize) -> Result<Option<Document>> {
    Ok(Some(Document(kind, key.into(), Some(to_raw_value(document)?))))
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

impl Document {
    pub(super) fn decode(&self) -> Result<Option<Change>> {
        decode_document(self.0, &self.1, self.2.as_deref().map(RawValue::get))
    }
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
    fn every_document_that_the_first_release_wrote_is_still_written_as_it_reads_it() {
        let dump = include_str!("../../../tests/contracts/store-postgres-1-every-kind.sql");
        let mut kinds = BTreeSet::new();
        for row in dump.lines().filter(|line| line.starts_with("INSERT INTO adsum_changes")) {
            let json = row.split_once("+00', '").unwrap().1.strip_suffix("');").unwrap().replace("''", "'");
            for released in from_str::<Vec<Value>>(&json).unwrap().iter().filter_map(|change| change.get("document")) {
                let Some(change) = Document::deserialize(released).unwrap().decode().unwrap() else { continue };
                let ours = serde_json::to_value(&Batch::encode(&[change]).unwrap().documents[0]).unwrap();
                assert!(contains(&ours, released), "{ours}\n{released}");
                kinds.insert(released[0].as_str().unwrap().to_owned());
            }
        }
        let expected = "aggregator alert delivery location plan session sign-in silence token";
        assert_eq!(Vec::from_iter(kinds).join(" "), expected);
    }

    /// The dumps lack what is optional or rare. This file has every key and variant of the first release's types.
    #[test]
    fn every_key_and_variant_that_the_first_release_stores_is_read_and_written_again() {
        fn rewritten<T: Serialize + for<'de> Deserialize<'de>>(json: &Value) -> Result<Value> {
            serde_json::to_value(T::deserialize(json)?)
        }
        for line in include_str!("../../../tests/contracts/stored-keys-1.jsonl").lines() {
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
    fn a_document_of_an_unknown_kind_is_skipped() {
        assert!(from_str::<Document>(r#"["release","a",{}]"#).unwrap().decode().unwrap().is_none());
        load_document(&mut View::default(), "release", "a", "{}").unwrap();
    }
}
