//! The table of documents: all that the view holds but records.

use rusqlite::{Connection, Result};

use super::error::{damaged, text};
use crate::state::View;
use crate::store::encoding::{EncodedChange, LOAD_ORDER, load_document};

pub(super) fn write(database: &Connection, changes: &[EncodedChange<'_>]) -> Result<()> {
    let put = "INSERT INTO documents VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET document = ?3";
    let delete = "DELETE FROM documents WHERE kind = ? AND key = ?";
    for change in changes {
        let EncodedChange::Document(kind, key, json) = change else { continue };
        match json {
            Some(json) => database.prepare_cached(put)?.execute((kind.to_string(), key.as_str(), json.get()))?,
            None => database.prepare_cached(delete)?.execute((kind.to_string(), key.as_str()))?,
        };
    }
    Ok(())
}

pub(super) fn load(database: &Connection, view: &mut View) -> Result<()> {
    let mut query = database.prepare(&format!("SELECT kind, key, document FROM documents ORDER BY {LOAD_ORDER}"))?;
    let mut rows = query.query([])?;
    while let Some(row) = rows.next()? {
        load_document(view, text(row, 0)?, text(row, 1)?, text(row, 2)?).map_err(damaged)?;
    }
    Ok(())
}
