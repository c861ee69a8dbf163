//! Reads of the history and the audit log, which are not held in memory. They go on beside the writer, and never
//! hold it up.

use adsum_model::api::{AuditEntry, Transition};

use super::filters::{AuditFilter, HistoryFilter, PageBounds};
use super::retention::Retention;
use super::{postgres, sqlite};

/// The rows, newest first, and the `before` of the next page.
type Page<T> = Result<(Vec<T>, Option<String>), String>;

pub(super) enum Reader {
    Sqlite(sqlite::Reader),
    Postgres(postgres::Reader),
}

pub(crate) struct StoreReader {
    pub(super) reader: Reader,
    pub(crate) retention: Retention,
}

impl StoreReader {
    /// A page of what any of the filters finds.
    pub(crate) async fn history(&self, filters: Vec<HistoryFilter>, bounds: PageBounds) -> Page<Transition> {
        let wider = bounds.and_one_more();
        let mut rows = Vec::new();
        for filter in filters {
            // Once the page is full, nothing older than its last row can get into it.
            let floor = rows.iter().map(|(id, _)| *id).min().filter(|_| rows.len() >= wider.limit).unwrap_or(0);
            rows.extend(match &self.reader {
                Reader::Sqlite(reader) => reader.history(filter, wider, floor).await,
                Reader::Postgres(reader) => reader.history(filter, wider, floor).await,
            }?);
        }
        Ok(bounds.page(rows))
    }

    pub(crate) async fn audit(&self, filter: AuditFilter, bounds: PageBounds) -> Page<AuditEntry> {
        let rows = match &self.reader {
            Reader::Sqlite(reader) => reader.audit(filter, bounds.and_one_more()).await,
            Reader::Postgres(reader) => reader.audit(filter, bounds.and_one_more()).await,
        };
        Ok(bounds.page(rows?))
    }
}
