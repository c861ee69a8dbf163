//! Changes to rows, and rows back to changes, for all that has a row of its own and is held in memory.

use rusqlite::types::Type;
use rusqlite::{Connection, Error, Result, Row, params};
use serde::Serialize;

use super::{alerts, audit};
use crate::state::{Change, PeerId, SignIn, StoredToken};

pub(super) fn write(database: &Connection, changes: &[Change]) -> Result<()> {
    for change in changes {
        match change {
            // The log and the history have these.
            Change::Record { .. } | Change::RecordDeleted { .. } | Change::Transition(_) => Ok(0),
            Change::Location(location) => database
                .prepare_cached("INSERT INTO locations VALUES (?1, ?2) ON CONFLICT DO UPDATE SET location = ?2")?
                .execute([location.name.as_str(), &encode(location)?]),
            Change::LocationRetired(name) => database.execute("DELETE FROM locations WHERE name = ?", [name.as_str()]),
            Change::FleetConfig(plan) => database.execute("REPLACE INTO plan VALUES (1, ?)", [encode(plan)?]),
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

/// Everything that the view holds, but records.
pub(super) fn load(database: &Connection, mut each: impl FnMut(Change)) -> Result<()> {
    alerts::load(database)?.into_iter().map(Change::from).for_each(&mut each);
    audit::open_entries(database)?.into_iter().for_each(|it| each(Change::Audit(it.into(), PeerId::NOBODY)));
    let mut table = |query: &str, read: fn(&Row<'_>) -> Result<Change>| {
        database.prepare(query)?.query_map([], read)?.try_for_each(|change| change.map(&mut each))
    };
    table("SELECT location FROM locations", |row| {
        Ok(Change::Location(serde_json::from_str(text(row, 0)?).map_err(damaged)?))
    })?;
    table("SELECT plan FROM plan", |row| {
        Ok(Change::FleetConfig(serde_json::from_str(text(row, 0)?).map_err(damaged)?))
    })?;
    table("SELECT hash, token FROM tokens", |row| {
        Ok(Change::Token(
            StoredToken { hash: row.get(0)?, ..serde_json::from_str(text(row, 1)?).map_err(damaged)? }.into(),
        ))
    })?;
    table("SELECT hash, token, sign_in FROM sign_ins", |row| {
        let mut sign_in: Box<SignIn> = serde_json::from_str(text(row, 2)?).map_err(damaged)?;
        (sign_in.hash, sign_in.token_hash) = (row.get(0)?, row.get(1)?);
        Ok(Change::SignIn(sign_in))
    })
}

pub(super) fn text<'a>(row: &'a Row<'_>, column: usize) -> Result<&'a str> {
    Ok(row.get_ref(column)?.as_str()?)
}

pub(super) fn encode(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(unwritable)
}

pub(super) fn unwritable(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::ToSqlConversionFailure(error.into())
}

pub(super) fn damaged(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::FromSqlConversionFailure(0, Type::Text, error.into())
}
