//! Changes to rows, and rows back to changes.

use adsum_model::Text;
use adsum_model::digest::Digest;
use adsum_model::names::{Kind, WorkloadKey};
use adsum_model::time::Timestamp;
use rusqlite::types::Type;
use rusqlite::{Connection, Error, Result, Row, params};
use serde::Serialize;

use super::{alerts, audit, history};
use crate::change::Change;
use crate::peers::PeerId;
use crate::sign_ins::SignIn;
use crate::store::record::StoredRecord;
use crate::tokens::StoredToken;

const PUT_RECORD: &str = "
    INSERT INTO records
        (location, namespace, name, kind, incarnation, digest, modified, unreadable, memo, observation, course)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET incarnation = excluded.incarnation, digest = excluded.digest,
        modified = excluded.modified, unreadable = excluded.unreadable, course = excluded.course,
        memo = coalesce(excluded.memo, memo), observation = coalesce(excluded.observation, observation)";
const GET_RECORDS: &str = "
    SELECT location, namespace, name, kind, incarnation, digest, modified, unreadable, memo, observation, course
    FROM records";

pub(super) fn write(database: &Connection, changes: &[Change]) -> Result<()> {
    let mut put_record = database.prepare_cached(PUT_RECORD)?;
    for change in changes {
        match change {
            Change::Record { location, entry, json } => put_record.execute(params![
                location.as_str(),
                entry.key.namespace.as_str(),
                entry.key.name.as_str(),
                entry.key.kind.0.as_str(),
                entry.incarnation,
                entry.digest.0.cast_signed(),
                entry.modified.millis(),
                entry.unreadable.as_deref(),
                entry.judged.as_ref().map(|judged| encode(&judged.memo)).transpose()?,
                json.as_deref().map(|json| json.get()),
                encode(&entry.course)?,
            ]),
            Change::RecordDeleted { location, key } => database
                .prepare_cached("DELETE FROM records WHERE (location, namespace, name, kind) = (?, ?, ?, ?)")?
                .execute([location.as_str(), &key.namespace, &key.name, &key.kind.0]),
            Change::Location(location) => database
                .prepare_cached("INSERT INTO locations VALUES (?1, ?2) ON CONFLICT DO UPDATE SET location = ?2")?
                .execute([location.name.as_str(), &encode(location)?]),
            Change::LocationRetired(name) => database
                .execute("DELETE FROM records WHERE location = ?", [name.as_str()])
                .and_then(|_| database.execute("DELETE FROM locations WHERE name = ?", [name.as_str()])),
            Change::Plan(plan) => database.execute("REPLACE INTO plan VALUES (1, ?)", [encode(plan)?]),
            Change::Transition(happening) => history::append(database, happening),
            Change::Audit(entry, _) => audit::put(database, entry),
            Change::Alerting(change) => alerts::write(database, change),
            Change::Token(token) => {
                database.execute("REPLACE INTO tokens VALUES (?, ?)", params![token.hash, encode(token)?])
            }
            Change::TokenDeleted(hash) => database.execute("DELETE FROM tokens WHERE hash = ?", [hash]),
            Change::SignIn(it) => {
                database.execute("REPLACE INTO sign_ins VALUES (?, ?, ?)", params![it.hash, it.token_hash, encode(it)?])
            }
            Change::SignInDeleted(hash) => database.execute("DELETE FROM sign_ins WHERE hash = ?", [hash]),
            // These matter only to other aggregators, and this store has none.
            Change::Peer(_) | Change::PeerLeft(_) | Change::Pass(..) => Ok(0),
            Change::SessionClosed(_) | Change::Archived => Ok(0),
        }?;
    }
    Ok(())
}

/// Everything that the view holds, locations before their records.
pub(super) fn load(database: &Connection, mut each: impl FnMut(Change)) -> Result<()> {
    alerts::load(database)?.into_iter().map(Change::from).for_each(&mut each);
    audit::open_entries(database)?.into_iter().for_each(|it| each(Change::Audit(it.into(), PeerId::NOBODY)));
    let mut table = |query: &str, read: fn(&Row<'_>) -> Result<Change>| {
        database.prepare(query)?.query_map([], read)?.try_for_each(|change| change.map(&mut each))
    };
    table("SELECT location FROM locations", |row| {
        Ok(Change::Location(serde_json::from_str(text(row, 0)?).map_err(damaged)?))
    })?;
    table("SELECT plan FROM plan", |row| Ok(Change::Plan(serde_json::from_str(text(row, 0)?).map_err(damaged)?)))?;
    table("SELECT hash, token FROM tokens", |row| {
        Ok(Change::Token(
            StoredToken { hash: row.get(0)?, ..serde_json::from_str(text(row, 1)?).map_err(damaged)? }.into(),
        ))
    })?;
    table("SELECT hash, token, sign_in FROM sign_ins", |row| {
        let mut sign_in: Box<SignIn> = serde_json::from_str(text(row, 2)?).map_err(damaged)?;
        (sign_in.hash, sign_in.token_hash) = (row.get(0)?, row.get(1)?);
        Ok(Change::SignIn(sign_in))
    })?;
    table(GET_RECORDS, record)
}

fn record(row: &Row<'_>) -> Result<Change> {
    let optional = |column| Ok::<_, Error>(row.get_ref(column)?.as_str_or_null()?);
    let stored = StoredRecord {
        key: WorkloadKey { kind: Kind(text(row, 3)?.into()), ..WorkloadKey::first(text(row, 1)?, text(row, 2)?) },
        incarnation: row.get(4)?,
        digest: Digest(row.get::<_, i64>(5)?.cast_unsigned()),
        modified: Timestamp::from_millis(row.get(6)?),
        unreadable: optional(7)?.map(Text::from),
        memo: optional(8)?,
        observation: optional(9)?,
        course: optional(10)?,
    };
    let location = text(row, 0)?.parse().map_err(damaged)?;
    Ok(Change::Record { location, entry: stored.into_entry(|_| None).into(), json: None })
}

pub(super) fn text<'a>(row: &'a Row<'_>, column: usize) -> Result<&'a str> {
    Ok(row.get_ref(column)?.as_str()?)
}

pub(super) fn encode(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::ToSqlConversionFailure(error.into()))
}

pub(super) fn damaged(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::FromSqlConversionFailure(0, Type::Text, error.into())
}
