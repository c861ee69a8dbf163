//! Transitions. They are too many to hold in memory, so they are read from the store.

use adsum_model::Text;
use adsum_model::api::{Event, Transition};
use adsum_model::names::{Kind, LocationName};
use adsum_model::time::Timestamp;
use rusqlite::types::Value;
use rusqlite::{Connection, Result, Row, params, params_from_iter};

use super::rows::{damaged, encode, text};
use super::{Retention, Window};
use crate::change::Happening;

/// So that one workload or location which flaps cannot push out the history of all others.
const MOST_FOR_ONE: u32 = 200;

pub(super) fn append(database: &Connection, Happening { location, key, time, step }: &Happening) -> Result<usize> {
    let (namespace, name, kind) = key.as_ref().map_or(("", "", ""), |it| (&it.namespace, &it.name, &it.kind.0));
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
    trim.execute(params![location.as_str(), namespace, name, MOST_FOR_ONE])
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

/// Which rows are wanted. A location's own have an empty namespace and name.
#[derive(Clone, Debug, Default)]
pub(crate) struct Search {
    pub(crate) name: Option<Text>,
    pub(crate) namespaces: Option<Vec<String>>,
    pub(crate) locations: Option<Vec<LocationName>>,
    /// Only in the locations whose history has this namespace and name, or that are among these.
    pub(crate) where_it_ran: Option<(Text, Text, Vec<LocationName>)>,
}

/// The newest rows that any of the searches finds, each with its id.
pub(crate) fn newest(database: &Connection, searches: &[Search], window: Window) -> Result<Vec<(i64, Transition)>> {
    let mut rows: Vec<(i64, Transition)> = Vec::new();
    for search in searches {
        // Once the page is full, nothing older than its last row can get into it.
        let floor = rows.iter().map(|(id, _)| *id).min().filter(|_| rows.len() >= window.limit);
        let (query, values) = search.query(window, floor.unwrap_or(0))?;
        for row in database.prepare(&query)?.query_map(params_from_iter(values), transition)? {
            rows.push(row?);
        }
    }
    rows.sort_by_key(|(id, _)| std::cmp::Reverse(*id));
    rows.truncate(window.limit);
    Ok(rows)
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
    let filled = |column| text(row, column).map(|text| Some(text.to_owned()).filter(|text| !text.is_empty()));
    // One damaged row must not hide the rest.
    let unreadable = |_| adsum_model::api::Step::of_location(Event::Other, "the stored transition is damaged");
    let transition = Transition {
        time: Timestamp::from_millis(row.get(1)?),
        location: text(row, 2)?.parse().map_err(damaged)?,
        namespace: filled(3)?,
        workload: filled(4)?,
        workload_kind: filled(5)?.map(|kind| Kind(kind.into())),
        step: serde_json::from_str(text(row, 6)?).unwrap_or_else(unreadable),
    };
    Ok((row.get(0)?, transition))
}
