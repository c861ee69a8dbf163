//! The rows of episodes, silences and deliveries.

use rusqlite::{Connection, Result, params};
use serde::de::DeserializeOwned;

use super::rows::{damaged, encode, text};
use crate::state::alerts::AlertChange;

pub(super) fn write(database: &Connection, change: &AlertChange) -> Result<usize> {
    match change {
        AlertChange::Episode(it) => {
            database.execute("REPLACE INTO alerts VALUES (?, ?)", [it.id.as_str(), &encode(it)?])
        }
        AlertChange::EpisodeForgotten(id) => database.execute("DELETE FROM alerts WHERE id = ?", [id.as_str()]),
        AlertChange::Silence(it) => {
            database.execute("REPLACE INTO silences VALUES (?, ?)", [it.id.as_str(), &encode(it)?])
        }
        AlertChange::SilenceEnded(id) => database.execute("DELETE FROM silences WHERE id = ?", [id.as_str()]),
        AlertChange::Delivery(it) => database.execute(
            "REPLACE INTO deliveries VALUES (?, ?, ?)",
            params![it.receiver.0.as_str(), it.number.cast_signed(), encode(it)?],
        ),
        AlertChange::DeliveryEnded(receiver, number) => database.execute(
            "DELETE FROM deliveries WHERE (receiver, number) = (?, ?)",
            params![receiver.0.as_str(), number.cast_signed()],
        ),
    }
}

pub(super) fn load(database: &Connection) -> Result<Vec<AlertChange>> {
    fn table<T: DeserializeOwned>(
        database: &Connection,
        query: &str,
        put: fn(T) -> AlertChange,
    ) -> Result<Vec<AlertChange>> {
        let read = |row: &rusqlite::Row<'_>| serde_json::from_str(text(row, 0)?).map(put).map_err(damaged);
        database.prepare(query)?.query_map([], read)?.collect()
    }
    let mut changes = table(database, "SELECT alert FROM alerts", AlertChange::Episode)?;
    changes.extend(table(database, "SELECT silence FROM silences", AlertChange::Silence)?);
    changes.extend(table(database, "SELECT delivery FROM deliveries", AlertChange::Delivery)?);
    Ok(changes)
}
