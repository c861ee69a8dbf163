//! Transitions. They are too many to hold in memory, so they are read from the store.

use adsum_model::api::{Event, Transition};
use adsum_model::time::Timestamp;
use rusqlite::types::Value;
use rusqlite::{Connection, Result, Row, params, params_from_iter};

use super::rows::{damaged, encode, text};
use crate::change::Happening;
use crate::store::{MOST_TRANSITIONS_OF_ONE, Retention, Search, Window, archive};

pub(super) fn append(database: &Connection, happening: &Happening) -> Result<usize> {
    let (Happening { location, time, step, .. }, [namespace, name, kind]) = (happening, happening.workload());
    let mut insert = database.prepare_cached(
        "INSERT INTO history (location, namespace, name, kind, time, step) VALUES (?, ?, ?, ?, ?, ?)",
    )?;
    insert.execute(params![location.as_str(), namespace, name, kind, time.millis(), encode(step)?])?;
    if step.event == Event::Seen {
        return Ok(0);
    }
    let mut trim = database.prepare_cached(
        "DELETE FROM history WHERE id IN (SELECT id FROM history INDEXED BY history_by_location
         WHERE (location, namespace, name) = (?, ?, ?) ORDER BY id DESC LIMIT -1 OFFSET ?)",
    )?;
    trim.execute(params![location.as_str(), namespace, name, MOST_TRANSITIONS_OF_ONE])
}

/// Rows are in the order of their times, so both limits cut off the table's start.
pub(super) fn trim(database: &Connection, retention: Retention, now: Timestamp) -> Result<usize> {
    let mut trim = database.prepare_cached(
        "DELETE FROM history WHERE id < max(
            (SELECT max(id) FROM history) + 1 - ?1,
            coalesce((SELECT id FROM history WHERE time >= ?2 ORDER BY id LIMIT 1), (SELECT max(id) FROM history) + 1))",
    )?;
    trim.execute(params![retention.count, (now - retention.age).millis()])
}

/// The newest rows above `floor` that the search finds.
pub(super) fn newest(
    database: &Connection,
    search: &Search,
    window: Window,
    floor: i64,
) -> Result<Vec<(i64, Transition)>> {
    let (query, values) = search.query(window, floor)?;
    database.prepare(&query)?.query_map(params_from_iter(values), transition)?.collect()
}

impl Search {
    /// The ids are found first, and from an index alone where one fits.
    fn query(&self, window: Window, floor: i64) -> Result<(String, Vec<Value>)> {
        let text = |text: &str| vec![Value::from(text.to_owned())];
        let mut terms: Vec<(&str, Vec<Value>)> =
            vec![("id < ?", vec![window.before.into()]), ("id > ?", vec![floor.into()])];
        let mut index = "NOT INDEXED";
        if let Some(name) = &self.name {
            terms.push(("name = ?", text(name)));
            index = "INDEXED BY history_by_workload";
        }
        match self.namespaces.as_deref() {
            Some([only]) => terms.push(("namespace = ?", text(only))),
            Some(several) => terms.push(("+namespace IN (SELECT value FROM json_each(?))", text(&encode(&several)?))),
            None => {}
        }
        match self.locations.as_deref() {
            Some([only]) => {
                terms.push(("location = ?", text(only.as_str())));
                index = "INDEXED BY history_by_location";
            }
            Some(several) => terms.push(("+location IN (SELECT value FROM json_each(?))", text(&encode(&several)?))),
            None => {}
        }
        if let Some((namespace, name, places)) = &self.where_it_ran {
            let term = "(+location IN (SELECT value FROM json_each(?)) OR EXISTS (
                SELECT 1 FROM history AS ran INDEXED BY history_by_location
                WHERE ran.location = history.location AND ran.namespace = ? AND ran.name = ?))";
            terms.push((term, [text(&encode(places)?), text(namespace), text(name)].concat()));
        }
        let (terms, values): (Vec<&str>, Vec<Vec<Value>>) = terms.into_iter().unzip();
        let mut values = values.concat();
        values.push(window.since.millis().into());
        let ids = format!(
            "SELECT id FROM history {index} WHERE {} ORDER BY id DESC LIMIT {}",
            terms.join(" AND "),
            window.limit
        );
        Ok((
            format!(
                "SELECT id, time, location, namespace, name, kind, step FROM history WHERE id IN ({ids}) AND time >= ?"
            ),
            values,
        ))
    }
}

fn transition(row: &Row<'_>) -> Result<(i64, Transition)> {
    let columns = [text(row, 2)?, text(row, 3)?, text(row, 4)?, text(row, 5)?, text(row, 6)?];
    Ok((row.get(0)?, archive::transition(row.get(1)?, columns).map_err(damaged)?))
}
