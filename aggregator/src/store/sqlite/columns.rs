//! Conversions to and from columns. Their failures become SQLite's own errors, so that they pass through its closures.

use rusqlite::types::Type;
use rusqlite::{Error, Result, Row};
use serde::Serialize;

pub(super) fn text<'a>(row: &'a Row<'_>, column: usize) -> Result<&'a str> {
    Ok(row.get_ref(column)?.as_str()?)
}

/// So many columns, from `first` on.
pub(super) fn texts<'a, T: From<&'a str>, const N: usize>(row: &'a Row<'_>, first: usize) -> Result<[T; N]> {
    let mut all = [""; N];
    for (column, each) in (first..).zip(&mut all) {
        *each = text(row, column)?;
    }
    Ok(all.map(T::from))
}

pub(super) fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(unwritable)
}

pub(super) fn unwritable(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::ToSqlConversionFailure(error.into())
}

pub(super) fn damaged(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::FromSqlConversionFailure(0, Type::Text, error.into())
}
