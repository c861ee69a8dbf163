//! A change as it is written to the database, both for other aggregators to follow and for the next to load.
//!
//! All of this is a stored format, which aggregators of two releases share during an upgrade.

use adsum_model::Text;
use adsum_model::api::AuditEntry;
use adsum_model::digest::Digest;
use adsum_model::names::{LocationName, WorkloadKey};
use adsum_model::record::Judgement;
use adsum_model::text::{from_hex, hex};
use adsum_model::time::Timestamp;
use serde::de::Error as _;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Error, Result, from_str};

use crate::secrets::TokenHash;
use crate::state::alerts::{AlertChange, ReceiverId};
use crate::state::{Change, PeerId, RecordEntry, SignIn, StoredToken, View};
use crate::store::record::StoredRecord;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Logged {
    /// Its location, its [`Bookkeeping`] or nothing if it was deleted, and its observation unless the stored one stands.
    Record(LocationName, WorkloadKey, Option<Box<RawValue>>, Option<Box<RawValue>>),
    /// Its kind, its key, and itself or nothing if it was deleted.
    Document(Text, Text, Option<Box<RawValue>>),
    /// It takes a number, and changes no view.
    Archived,
}

/// All of a record but its key and its observation.
#[derive(Serialize, Deserialize)]
struct Bookkeeping<'a> {
    incarnation: u32,
    digest: Digest,
    modified: Timestamp,
    unreadable: Option<Text>,
    #[serde(borrow)]
    memo: Option<&'a RawValue>,
    #[serde(borrow)]
    #[serde(rename = "course")]
    timeline: Option<&'a RawValue>,
}

pub(super) const LOCATION: &str = "location";
const PLAN: &str = "plan";
const TOKEN: &str = "token";
const SIGN_IN: &str = "sign-in";
const SESSION: &str = "session";
const ALERT: &str = "alert";
const SILENCE: &str = "silence";
const DELIVERY: &str = "delivery";
const PEER: &str = "aggregator";
const PASS: &str = "pass";

fn put(kind: &str, key: impl Into<Text>, document: &impl Serialize) -> Result<Logged> {
    Ok(Logged::Document(kind.into(), key.into(), Some(to_raw_value(document)?)))
}

fn delete(kind: &str, key: impl Into<Text>) -> Result<Logged> {
    Ok(Logged::Document(kind.into(), key.into(), None))
}

fn delivery_key(receiver: &ReceiverId, number: u64) -> String {
    format!("{}/{number}", receiver.0)
}

impl Logged {
    pub(super) fn of(change: &Change) -> Result<Self> {
        match change {
            Change::Record { location, entry, json } => {
                let memo = entry.judged.as_ref().map(|judged| to_raw_value(&judged.memo)).transpose()?;
                let RecordEntry { incarnation, digest, modified, .. } = **entry;
                let timeline = to_raw_value(&entry.timeline)?;
                let (unreadable, memo, timeline) = (entry.unreadable.clone(), memo.as_deref(), Some(&*timeline));
                let record = to_raw_value(&Bookkeeping { incarnation, digest, modified, unreadable, memo, timeline })?;
                Ok(Self::Record(location.clone(), entry.key.clone(), Some(record), json.clone()))
            }
            Change::RecordDeleted { location, key } => Ok(Self::Record(location.clone(), key.clone(), None, None)),
            Change::Location(location) => put(LOCATION, location.name.as_str(), location),
            Change::LocationRetired(name) => delete(LOCATION, name.as_str()),
            Change::FleetConfig(plan) => put(PLAN, "", plan),
            Change::Token(token) => put(TOKEN, hex(&token.hash), token),
            Change::TokenDeleted(hash) => delete(TOKEN, hex(hash)),
            Change::SignIn(sign_in) => put(SIGN_IN, hex(&sign_in.hash), &(hex(&sign_in.token_hash), sign_in)),
            Change::SignInDeleted(hash) => delete(SIGN_IN, hex(hash)),
            Change::Transition(_) | Change::Archived => Ok(Self::Archived),
            Change::Audit(entry, holder) if entry.is_open() => put(SESSION, &entry.id, &(holder, entry)),
            Change::Audit(entry, _) => delete(SESSION, &entry.id),
            Change::SessionClosed(id) => delete(SESSION, id),
            Change::Peer(peer) => put(PEER, peer.id.to_string(), peer),
            Change::PeerLeft(id) => delete(PEER, id.to_string()),
            Change::Pass(hash, Some(rollback)) => put(PASS, hex(hash), rollback),
            Change::Pass(hash, None) => delete(PASS, hex(hash)),
            Change::Alerting(change) => match &**change {
                AlertChange::Episode(episode) => put(ALERT, episode.id.clone(), episode),
                AlertChange::EpisodeForgotten(id) => delete(ALERT, id.clone()),
                AlertChange::Silence(silence) => put(SILENCE, silence.id.clone(), silence),
                AlertChange::SilenceEnded(id) => delete(SILENCE, id.clone()),
                AlertChange::Delivery(it) => put(DELIVERY, delivery_key(&it.receiver, it.number), it),
                AlertChange::DeliveryEnded(receiver, number) => delete(DELIVERY, delivery_key(receiver, *number)),
            },
        }
    }

    fn into_change(self, view: &View) -> Result<Change> {
        match self {
            Self::Record(location, key, None, _) => Ok(Change::RecordDeleted { location, key }),
            Self::Record(location, key, Some(record), observation) => {
                let progress = |key: &WorkloadKey| view.entry(&location, key)?.judged.clone();
                let entry = entry(key, record.get(), observation.as_deref().map(RawValue::get), progress).into();
                Ok(Change::Record { location, entry, json: None })
            }
            Self::Document(kind, key, json) => document(&kind, &key, json.as_deref().map(RawValue::get)),
            Self::Archived => Ok(Change::Archived),
        }
    }
}

/// `view` is as it was before the batch.
pub(crate) fn read_batch(json: &str, view: &View) -> Result<Vec<Change>> {
    from_str::<Vec<Logged>>(json)?.into_iter().map(|it| it.into_change(view)).collect()
}

pub(super) fn entry(
    key: WorkloadKey,
    record: &str,
    observation: Option<&str>,
    progress: impl FnOnce(&WorkloadKey) -> Option<Judgement>,
) -> RecordEntry {
    let Ok(Bookkeeping { incarnation, digest, modified, unreadable, memo, timeline }) = from_str(record) else {
        return StoredRecord { key, ..StoredRecord::default() }.into_entry(|_| None);
    };
    let (memo, timeline) = (memo.map(RawValue::get), timeline.map(RawValue::get));
    StoredRecord { key, incarnation, digest, modified, unreadable, memo, observation, timeline }.into_entry(progress)
}

fn hash(written: &str) -> Result<TokenHash> {
    from_hex(written).ok_or_else(|| Error::custom("a hash is not 64 hex digits"))
}

/// A kind that only a newer release knows is passed over.
pub(super) fn document(kind: &str, key: &str, json: Option<&str>) -> Result<Change> {
    Ok(match (kind, json) {
        (LOCATION, Some(json)) => Change::Location(from_str(json)?),
        (LOCATION, None) => Change::LocationRetired(key.parse().map_err(Error::custom)?),
        (PLAN, Some(json)) => Change::FleetConfig(from_str(json)?),
        (TOKEN, Some(json)) => Change::Token(StoredToken { hash: hash(key)?, ..from_str(json)? }.into()),
        (TOKEN, None) => Change::TokenDeleted(hash(key)?),
        (SIGN_IN, Some(json)) => {
            let (token, mut sign_in): (Text, Box<SignIn>) = from_str(json)?;
            (sign_in.hash, sign_in.token_hash) = (hash(key)?, hash(&token)?);
            Change::SignIn(sign_in)
        }
        (SIGN_IN, None) => Change::SignInDeleted(hash(key)?),
        (SESSION, Some(json)) => from_str(json).map(|(by, it): (PeerId, Box<AuditEntry>)| Change::Audit(it, by))?,
        (SESSION, None) => Change::SessionClosed(key.into()),
        (PEER, Some(json)) => Change::Peer(from_str(json)?),
        (PEER, None) => Change::PeerLeft(key.parse().map_err(Error::custom)?),
        (PASS, json) => Change::Pass(hash(key)?, json.map(from_str).transpose()?),
        (ALERT, Some(json)) => AlertChange::Episode(from_str(json)?).into(),
        (ALERT, None) => AlertChange::EpisodeForgotten(key.into()).into(),
        (SILENCE, Some(json)) => AlertChange::Silence(from_str(json)?).into(),
        (SILENCE, None) => AlertChange::SilenceEnded(key.into()).into(),
        (DELIVERY, Some(json)) => AlertChange::Delivery(from_str(json)?).into(),
        (DELIVERY, None) => {
            let (receiver, number) = key.rsplit_once('/').unwrap_or_default();
            AlertChange::DeliveryEnded(ReceiverId(receiver.into()), number.parse().map_err(Error::custom)?).into()
        }
        _ => Change::Archived,
    })
}
