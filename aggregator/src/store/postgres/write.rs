//! A batch as statements: one for each table, with an array for each column.

use std::collections::{BTreeMap, BTreeSet};

use adsum_model::Timestamp;
use adsum_model::api::AuditEntry;
use futures::future::try_join_all;
use tokio_postgres::types::Type;

use super::connection::{Connection, Value, storable};
use super::error::Result;
use crate::store::encoding::{Batch, Document};
use crate::store::logs::{AuditRow, HistoryRow, MAX_REFUSALS_PER_TOKEN, MAX_TRANSITIONS_PER_WORKLOAD, Retention};
use crate::store::rows::Row;

/// Statements sent without waiting for an answer.
const PIPELINE: usize = 8;
/// Keeps each statement well within its deadline.
const ROWS_PER_STATEMENT: usize = 5_000;
/// An aggregator that falls further behind than either loads the store again.
const CHANGES_KEPT: u64 = 250_000;
const CHANGES_KEPT_FOR: &str = "5 minutes";

const PUT_DOCUMENTS: &str = "
    INSERT INTO adsum_documents SELECT * FROM unnest($1, $2, $3)
    ON CONFLICT (kind, key) DO UPDATE SET document = excluded.document";
const DELETE_DOCUMENTS: &str = "DELETE FROM adsum_documents WHERE (kind, key) IN (SELECT * FROM unnest($1, $2))";
/// Ids leave no gaps, since retention counts by them.
const APPEND_HISTORY: &str = "
    INSERT INTO adsum_history
    SELECT (SELECT coalesce(max(id), 0) FROM adsum_history) + place, time::bigint, location, namespace, name, kind, step
    FROM unnest($1, $2, $3, $4, $5, $6) WITH ORDINALITY AS new (time, location, namespace, name, kind, step, place)";
const RESTORE_HISTORY: &str = "
    INSERT INTO adsum_history SELECT id::bigint, time::bigint, location, namespace, name, kind, step
    FROM unnest($1, $2, $3, $4, $5, $6, $7) AS new (id, time, location, namespace, name, kind, step)";
const PUT_AUDIT: &str = "
    INSERT INTO adsum_audit
    SELECT id::bigint, attempt, time::bigint, token, location, namespace, name, refused::boolean, open::boolean, entry
    FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
        AS new (id, attempt, time, token, location, namespace, name, refused, open, entry)
    ON CONFLICT (attempt) DO UPDATE SET open = excluded.open, entry = excluded.entry";

/// A statement whose parameters are columns of text.
struct Statement {
    sql: String,
    columns: Vec<Vec<Option<String>>>,
}

#[derive(Default)]
pub(super) struct Statements(Vec<Statement>);

impl Statements {
    pub(super) async fn run(&self, connection: &Connection) -> Result<()> {
        for some in self.0.chunks(PIPELINE) {
            let running = some.iter().map(|Statement { sql, columns }| async move {
                let values: Vec<Value<'_>> = columns.iter().map(|it| (it as _, Type::TEXT_ARRAY)).collect();
                connection.query(sql, &values).await
            });
            try_join_all(running).await?;
        }
        Ok(())
    }

    fn add<const N: usize>(&mut self, sql: &str, rows: impl IntoIterator<Item = [Option<String>; N]>) {
        for (position, row) in rows.into_iter().enumerate() {
            if position % ROWS_PER_STATEMENT == 0 {
                self.0.push(Statement { sql: sql.to_owned(), columns: vec![Vec::new(); N] });
            }
            let columns = self.0.last_mut().into_iter().flat_map(|statement| &mut statement.columns);
            columns.zip(row).for_each(|(column, value)| column.push(value));
        }
    }

    /// Rows of a backup other than records, with the ids that they had.
    pub(super) fn restoring(rows: &[Row]) -> Self {
        let mut documents = Vec::new();
        let mut history = Vec::new();
        let mut audit = Vec::new();
        for row in rows {
            match row {
                Row::Document(document) => documents.push(document.each_ref().map(|it| text(it))),
                Row::History(id, time, [location, namespace, name, kind, step]) => {
                    history.push(
                        [&id.to_string(), &time.to_string(), location, namespace, name, kind, step].map(|it| text(it)),
                    );
                }
                Row::Audit(id, time, [attempt, token, location, namespace, name, entry], flags) => {
                    let [id, time] = [id, time].map(i64::to_string);
                    let [refused, open] = flags.map(|it| it.to_string());
                    audit.push(
                        [&id, attempt, &time, token, location, namespace, name, &refused, &open, entry]
                            .map(|it| text(it)),
                    );
                }
                Row::Record(_) | Row::WebhookKey(_) | Row::DamagedPages(_) | Row::End | Row::Failed(_) => {}
            }
        }
        let mut statements = Self::default();
        statements.add(PUT_DOCUMENTS, documents);
        statements.add(RESTORE_HISTORY, history);
        statements.add(PUT_AUDIT, audit);
        statements
    }

    /// Of several changes to one document, the last counts.
    pub(super) fn add_documents(&mut self, batch: &Batch<'_>) {
        let last =
            BTreeMap::from_iter(batch.documents.iter().flatten().map(|Document(kind, key, json)| ((kind, key), json)));
        let rows = last.into_iter().map(|((kind, key), json)| {
            [Some(kind.to_string()), text(key), json.as_ref().map(|it| it.get().to_owned())]
        });
        let (kept, deleted): (Vec<_>, Vec<_>) = rows.partition(|[.., json]| json.is_some());
        self.add(PUT_DOCUMENTS, kept);
        self.add(DELETE_DOCUMENTS, deleted.into_iter().map(|[kind, key, _]| [kind, key]));
    }

    pub(super) fn add_history(&mut self, rows: &[HistoryRow<'_>]) {
        let columns = |row: &HistoryRow<'_>| {
            [&row.time.millis().to_string(), row.location, row.namespace, row.name, row.kind, &row.detail].map(text)
        };
        self.add(APPEND_HISTORY, rows.iter().map(columns));
        let later = rows.iter().filter(|row| !row.is_first_report);
        let busy = BTreeSet::from_iter(later.map(|row| [row.location, row.namespace, row.name]));
        let trim = format!(
            "DELETE FROM adsum_history WHERE id = ANY (ARRAY(
                SELECT old.id FROM unnest($1, $2, $3) AS busy (location, namespace, name), LATERAL (
                    SELECT id FROM adsum_history WHERE (location, namespace, name) = (busy.location, busy.namespace, busy.name)
                    ORDER BY id DESC OFFSET {MAX_TRANSITIONS_PER_WORKLOAD}) AS old))"
        );
        self.add(&trim, busy.into_iter().map(|key| key.map(text)));
    }

    /// An entry's id is the number of the change that made it. `first` is that of the batch's first change.
    pub(super) fn add_audit(&mut self, first: u64, rows: &[AuditRow<'_>]) {
        let columns = |row: &AuditRow<'_>| {
            let AuditEntry { id, time, token, location, namespace, workload, .. } = row.entry;
            let [number, time] = [(first + row.position as u64).cast_signed(), time.millis()].map(|it| it.to_string());
            let [refused, open] = [row.is_refused, row.entry.is_open()].map(|it| it.to_string());
            [&number, id, &time, token, location.as_str(), namespace, workload, &refused, &open, &row.json].map(text)
        };
        let last_of_each = BTreeMap::from_iter(rows.iter().map(|row| (&row.entry.id, row)));
        self.add(PUT_AUDIT, last_of_each.into_values().map(columns));
        let refused_tokens = BTreeSet::from_iter(rows.iter().filter(|row| row.is_refused).map(|row| &row.entry.token));
        let trim = format!(
            "DELETE FROM adsum_audit WHERE id = ANY (ARRAY(
                SELECT old.id FROM unnest($1) AS busy (token), LATERAL (
                    SELECT id FROM adsum_audit WHERE token = busy.token AND refused
                    ORDER BY id DESC OFFSET {MAX_REFUSALS_PER_TOKEN}) AS old))"
        );
        self.add(&trim, refused_tokens.into_iter().map(|token| [text(token)]));
    }

    /// Rows are very nearly in the order of their times, so only a table's start is looked at. A backlog, such as a
    /// lowered limit leaves, goes a piece at a time.
    fn trim(&mut self, table: &str, key: &str, is_recent: &str, first_wanted: &str, may_go: &str) {
        let first_recent = format!(
            "coalesce((SELECT {key} FROM oldest WHERE {is_recent} ORDER BY {key} LIMIT 1), (SELECT max({key}) + 1 FROM oldest))"
        );
        let sql = format!(
            "WITH oldest AS NOT MATERIALIZED (SELECT * FROM {table} WHERE {may_go} ORDER BY {key} LIMIT 50000)
             DELETE FROM {table} WHERE {key} = ANY (ARRAY(
                SELECT {key} FROM {table} WHERE {may_go} AND {key} < greatest({first_wanted}, {first_recent})
                ORDER BY {key} LIMIT 50000))"
        );
        self.0.push(Statement { sql, columns: Vec::new() });
    }

    pub(super) fn trim_history(&mut self, Retention { age, count, .. }: Retention, now: Timestamp) {
        let first_wanted = format!("(SELECT max(id) + 1 - {count} FROM adsum_history)");
        self.trim("adsum_history", "id", &format!("time >= {}", (now - age).millis()), &first_wanted, "true");
    }

    pub(super) fn trim_audit(&mut self, Retention { audit_age, .. }: Retention, now: Timestamp) {
        self.trim("adsum_audit", "id", &format!("time >= {}", (now - audit_age).millis()), "0", "NOT open");
    }

    /// `head` is the number of the last change before this batch.
    pub(super) fn trim_changes(&mut self, head: u64) {
        let is_recent = format!("committed >= now() - interval '{CHANGES_KEPT_FOR}'");
        self.trim("adsum_changes", "first", &is_recent, &head.saturating_sub(CHANGES_KEPT).to_string(), "true");
    }
}

fn text(value: &str) -> Option<String> {
    Some(storable(value))
}
