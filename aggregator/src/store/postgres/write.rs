//! A batch as statements: one for each table, with an array for each column.

use std::collections::{BTreeMap, BTreeSet};

use adsum_model::api::{AuditEntry, AuditOutcome, TransitionEvent};
use adsum_model::time::Timestamp;
use serde_json::to_string;
use serde_json::value::RawValue;
use tokio_postgres::types::{ToSql, Type};

use super::connection::{Connection, DatabaseError, Value};
use super::logged::{LOCATION, Logged};
use super::storable;
use crate::state::{Change, HistoryEntry};
use crate::store::{MAX_REFUSALS_PER_TOKEN, MAX_TRANSITIONS_PER_WORKLOAD, Retention};

/// Keeps each statement well within its deadline.
const ROWS_PER_STATEMENT: usize = 5_000;
/// An aggregator that falls further behind than either loads the store again.
const CHANGES_KEPT: u64 = 250_000;
const CHANGES_KEPT_FOR: &str = "5 minutes";

const PUT_DOCUMENTS: &str = "
    INSERT INTO adsum_documents SELECT * FROM unnest($1, $2, $3)
    ON CONFLICT (kind, key) DO UPDATE SET document = excluded.document";
const DELETE_DOCUMENTS: &str = "DELETE FROM adsum_documents WHERE (kind, key) IN (SELECT * FROM unnest($1, $2))";
const PUT_RECORDS: &str = "
    INSERT INTO adsum_records AS old SELECT * FROM unnest($1, $2, $3, $4, $5, $6)
    ON CONFLICT (location, namespace, name, kind)
    DO UPDATE SET record = excluded.record, observation = coalesce(excluded.observation, old.observation)";
const DELETE_RECORDS: &str =
    "DELETE FROM adsum_records WHERE (location, namespace, name, kind) IN (SELECT * FROM unnest($1, $2, $3, $4))";
const RETIRE: &str = "DELETE FROM adsum_records WHERE location = ANY ($1)";
/// Ids leave no gaps, since retention counts by them.
const APPEND_HISTORY: &str = "
    INSERT INTO adsum_history
    SELECT (SELECT coalesce(max(id), 0) FROM adsum_history) + place, time::bigint, location, namespace, name, kind, step
    FROM unnest($1, $2, $3, $4, $5, $6) WITH ORDINALITY AS new (time, location, namespace, name, kind, step, place)";
const PUT_AUDIT: &str = "
    INSERT INTO adsum_audit
    SELECT id::bigint, attempt, time::bigint, token, location, namespace, name, refused::boolean, open::boolean, entry
    FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
        AS new (id, attempt, time, token, location, namespace, name, refused, open, entry)
    ON CONFLICT (attempt) DO UPDATE SET open = excluded.open, entry = excluded.entry";

/// A statement whose parameters are columns of text.
pub(super) struct Statement {
    sql: String,
    columns: Vec<Vec<Option<String>>>,
}

impl Statement {
    fn plain(sql: String) -> Self {
        Self { sql, columns: Vec::new() }
    }

    pub(super) async fn run(&self, connection: &Connection) -> Result<(), DatabaseError> {
        let values: Vec<Value<'_>> =
            self.columns.iter().map(|it| (it as &(dyn ToSql + Sync), Type::TEXT_ARRAY)).collect();
        connection.query(&self.sql, &values).await.map(drop)
    }
}

#[derive(Default)]
pub(super) struct Statements(pub(super) Vec<Statement>);

impl Statements {
    fn add<const N: usize>(&mut self, sql: &str, rows: impl IntoIterator<Item = [Option<String>; N]>) {
        for (position, row) in rows.into_iter().enumerate() {
            if position % ROWS_PER_STATEMENT == 0 {
                self.0.push(Statement { sql: sql.to_owned(), columns: vec![Vec::new(); N] });
            }
            let columns = self.0.last_mut().into_iter().flat_map(|statement| &mut statement.columns);
            columns.zip(row).for_each(|(column, value)| column.push(value));
        }
    }

    /// What the next aggregator will load. Of several changes to one row, the last counts.
    pub(super) fn add_state(&mut self, logged: &[Logged]) {
        let (mut documents, mut records) = (BTreeMap::new(), BTreeMap::new());
        let json = |raw: &Option<Box<RawValue>>| raw.as_ref().map(|it| it.get().to_owned());
        for change in logged {
            match change {
                Logged::Document(kind, key, document) => drop(documents.insert([kind.as_str(), key], document)),
                Logged::Record(location, key, record, observation) => {
                    records.insert([location.as_str(), &key.namespace, &key.name, &key.kind.0], (record, observation));
                }
                Logged::Archived => {}
            }
        }
        let (kept, gone): (Vec<_>, Vec<_>) = records.into_iter().partition(|(_, (record, _))| record.is_some());
        let whole = kept.into_iter().map(|(key, (record, observation))| {
            let [location, namespace, name, kind] = key.map(text);
            [location, namespace, name, kind, json(record), json(observation)]
        });
        self.add(PUT_RECORDS, whole);
        self.add(DELETE_RECORDS, gone.into_iter().map(|(key, _)| key.map(text)));
        let (kept, gone): (Vec<_>, Vec<_>) = documents.into_iter().partition(|(_, document)| document.is_some());
        self.add(PUT_DOCUMENTS, kept.into_iter().map(|([kind, key], it)| [text(kind), text(key), json(it)]));
        self.add(DELETE_DOCUMENTS, gone.iter().map(|(key, _)| key.map(text)));
        self.add(RETIRE, gone.iter().filter(|([kind, _], _)| *kind == LOCATION).map(|([_, name], _)| [text(name)]));
    }

    pub(super) fn add_history(&mut self, changes: &[Change]) -> serde_json::Result<()> {
        let (mut rows, mut busy) = (Vec::new(), BTreeSet::new());
        for change in changes {
            let Change::Transition(happening) = change else { continue };
            let (HistoryEntry { location, time, step, .. }, [namespace, name, kind]) =
                (&**happening, happening.workload());
            rows.push(
                [&time.millis().to_string(), location.as_str(), namespace, name, kind, &to_string(step)?].map(text),
            );
            busy.extend((step.event != TransitionEvent::Seen).then_some([location.as_str(), namespace, name]));
        }
        self.add(APPEND_HISTORY, rows);
        let trim = format!(
            "DELETE FROM adsum_history WHERE id = ANY (ARRAY(
                SELECT old.id FROM unnest($1, $2, $3) AS busy (location, namespace, name), LATERAL (
                    SELECT id FROM adsum_history WHERE (location, namespace, name) = (busy.location, busy.namespace, busy.name)
                    ORDER BY id DESC OFFSET {MAX_TRANSITIONS_PER_WORKLOAD}) AS old))"
        );
        self.add(&trim, busy.into_iter().map(|key| key.map(text)));
        Ok(())
    }

    /// An entry's id is the number of the change that made it.
    pub(super) fn add_audit(&mut self, first: u64, changes: &[Change]) -> serde_json::Result<()> {
        let (mut rows, mut refused_tokens) = (BTreeMap::new(), BTreeSet::new());
        for (number, change) in (first..).zip(changes) {
            let Change::Audit(entry, _) = change else { continue };
            let AuditEntry { id, time, token, location, namespace, workload, .. } = &**entry;
            let refused = entry.outcome == AuditOutcome::Refused;
            refused_tokens.extend(refused.then_some(token));
            let [number, time] = [number.cast_signed(), time.millis()].map(|it| it.to_string());
            let ([refused, open], json) = ([refused, entry.is_open()].map(|it| it.to_string()), to_string(entry)?);
            let row = [&number, id, &time, token, location.as_str(), namespace, workload, &refused, &open, &json];
            rows.insert(id, row.map(text));
        }
        self.add(PUT_AUDIT, rows.into_values());
        let trim = format!(
            "DELETE FROM adsum_audit WHERE id = ANY (ARRAY(
                SELECT old.id FROM unnest($1) AS busy (token), LATERAL (
                    SELECT id FROM adsum_audit WHERE token = busy.token AND refused
                    ORDER BY id DESC OFFSET {MAX_REFUSALS_PER_TOKEN}) AS old))"
        );
        self.add(&trim, refused_tokens.into_iter().map(|token| [text(token)]));
        Ok(())
    }

    /// Rows are very nearly in the order of their times, so only a table's start is looked at. A backlog, such as a
    /// lowered limit leaves, goes a piece at a time.
    fn trim(&mut self, table: &str, key: &str, is_recent: &str, first_wanted: &str, may_go: &str) {
        let first_recent = format!(
            "coalesce((SELECT {key} FROM oldest WHERE {is_recent} ORDER BY {key} LIMIT 1), (SELECT max({key}) + 1 FROM oldest))"
        );
        self.0.push(Statement::plain(format!(
            "WITH oldest AS NOT MATERIALIZED (SELECT * FROM {table} WHERE {may_go} ORDER BY {key} LIMIT 50000)
             DELETE FROM {table} WHERE {key} = ANY (ARRAY(
                SELECT {key} FROM {table} WHERE {may_go} AND {key} < greatest({first_wanted}, {first_recent})
                ORDER BY {key} LIMIT 50000))"
        )));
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
