//! A workload's runs as rows.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use adsum_model::record::JobExecution;
use adsum_model::{Freshness, LocationName, Record, RunStatus, Timestamp, short_age};
use serde::Serialize;

use super::table::{Cell, Table, Tone};

/// A run, with the record that it is of.
#[derive(Serialize)]
pub(crate) struct Row<'a> {
    location: &'a LocationName,
    namespace: &'a str,
    workload: &'a str,
    freshness: Freshness,
    #[serde(flatten)]
    pub(crate) run: &'a JobExecution,
    /// Its record cannot be seen at present.
    unseen: bool,
}

/// Newest first, over all locations.
pub(crate) fn rows(records: &[Record]) -> Vec<Row<'_>> {
    let mut rows = Vec::new();
    for Record { name: location, namespace, workload, status, .. } in records {
        let freshness = status.freshness;
        let unseen = status.internal.sync_failed;
        let runs = status.job_executions.iter().flatten();
        rows.extend(runs.map(|run| Row { location, namespace, workload, freshness, run, unseen }));
    }
    rows.sort_by_key(|row| Reverse(row.run.start_time));
    rows
}

pub(crate) fn table(rows: &[Row<'_>], now: Timestamp, wide: bool) -> Table {
    let headings =
        ["NAMESPACE", "LOCATION", "RUN", "STATUS", "VERSION", "STARTED", "TOOK", "REPLICA", "REASON", "MESSAGE"];
    let mut versions = BTreeMap::<_, HashSet<u64>>::new();
    for Row { location, namespace, run, .. } in rows {
        versions.entry((*namespace, *location, &run.label)).or_default().insert(run.workload_version);
    }
    let table = Table::new(headings).with_rows(rows.iter().map(|&Row { location, namespace, run, unseen, .. }| {
        // How a finished run ended stays true. One that was under way may be anything by now.
        let (status, tone) = match run.status {
            status if unseen && !status.is_finished() => ("unknown", Tone::Unknown),
            status @ RunStatus::Successful => (status.as_str(), Tone::Good),
            status @ RunStatus::Failed => (status.as_str(), Tone::Bad),
            status @ RunStatus::Removed => (status.as_str(), Tone::Warning),
            status => (status.as_str(), Tone::Busy),
        };
        let end = run.completion_time.or(Some(now).filter(|_| !run.status.is_finished() && !unseen));
        vec![
            Cell::new(namespace),
            Cell::new(location),
            Cell::new(if run.manual { format!("{} (manual)", run.name) } else { run.name.clone() }),
            Cell::new(status).toned(tone),
            match versions[&(namespace, location, &run.label)].len() {
                1 => Cell::dash_if_empty(&run.label),
                _ => Cell::new(format!("{}#{}", run.label, run.workload_version)),
            },
            Cell::new(run.start_time.ago(now)),
            Cell::or_dash(end.map(|end| short_age(end.since(run.start_time)))),
            Cell::or_dash(
                run.replica.as_ref().map(|it| if run.replica_gone { format!("{it} (gone)") } else { it.clone() }),
            ),
            Cell::or_dash(run.reason.as_ref().map(|reason| &reason.0)),
            Cell::new(&run.message),
        ]
    }));
    let one_namespace = rows.iter().all(|row| row.namespace == rows[0].namespace);
    table.without_if(one_namespace, &["NAMESPACE"]).without_if(!wide, &["REPLICA", "REASON"])
}
