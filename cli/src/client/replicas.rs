//! `adsum replicas`.

use adsum_model::api::{ReplicaList, Unseen, VersionedReplica};
use adsum_model::{LocationName, Record, Timestamp, count, short_age};
use anyhow::ensure;
use futures::{StreamExt, stream};
use serde::Serialize;

use super::deployments::{Listing, fetch, note_gaps};
use super::describe::Arguments;
use super::pages::merge_unseen;
use crate::exit::Exit;
use crate::output::table::{Cell, Table, Tone};
use crate::output::{self, Format};

const ASKED_AT_ONCE: usize = 32;

#[derive(Serialize)]
struct Row<'a> {
    location: &'a LocationName,
    namespace: &'a str,
    #[serde(flatten)]
    replica: VersionedReplica,
    /// What tells its version from another of the same label.
    #[serde(rename = "displayName", skip_serializing_if = "Option::is_none")]
    display_name: Option<&'a String>,
}

#[derive(Serialize)]
struct ReplicasOutput<'a> {
    #[serde(flatten)]
    listing: Listing<'a, Row<'a>>,
    /// How many replicas there are in the locations that answered, listed or not.
    total: usize,
}

pub(crate) async fn run(Arguments { workload, output: format, selection }: Arguments) -> anyhow::Result<()> {
    let (filter, endpoint) = selection.open(Some(&workload))?;
    let mut list = fetch(&endpoint, &filter).await?;
    let ask = async |record: &Record| {
        let workload = format!("{}/{}:{}", record.namespace, record.workload_kind, record.workload);
        endpoint.get::<ReplicaList>(&format!("/v1/locations/{}/replicas", record.name), &[("workload", workload)]).await
    };
    let answers: Vec<_> = stream::iter(&list.items).map(ask).buffered(ASKED_AT_ONCE).collect().await;
    let mut rows = Vec::new();
    let mut notes = Vec::new();
    let mut unanswered = Vec::new();
    let mut all = 0;
    for (Record { name: location, namespace, status, .. }, answer) in list.items.iter().zip(answers) {
        match answer {
            Ok(ReplicaList { items, total }) => {
                notes.extend((total == 0).then(|| format!("No replicas in {location}.")));
                let listed = items.len();
                notes.extend((total > listed).then(|| format!("Only {listed} of {total} in {location} are listed.")));
                all += total;
                rows.extend(items.into_iter().map(|replica| {
                    let version = status.versions.iter().find(|it| it.name == replica.version);
                    Row { location, namespace, display_name: version.and_then(|it| it.display_name.as_ref()), replica }
                }));
            }
            Err(error) => {
                notes.push(format!("Not listed: {error}"));
                unanswered.push(Unseen { location: location.clone(), message: error.to_string() });
            }
        }
    }
    merge_unseen(&mut list.unseen, unanswered.clone());
    let answer = ReplicasOutput { listing: Listing::of(&rows, &list), total: all };
    output::print(format, &answer, || table(&rows, list.time, format == Format::Wide))?;
    output::print_names(format, rows.iter().map(|row| &row.replica.replica.name))?;
    notes.iter().for_each(output::note);
    list.unseen.retain(|unseen| list.items.iter().all(|record| record.name != unseen.location));
    note_gaps(&endpoint, &filter, &list).await;
    ensure!(!list.items.is_empty(), Exit::silent(1));
    ensure!(unanswered.is_empty(), "the list lacks {}", count(unanswered.len() as u32, "location"));
    Ok(())
}

fn table(rows: &[Row<'_>], now: Timestamp, wide: bool) -> Table {
    let headings =
        ["LOCATION", "NAMESPACE", "REPLICA", "VERSION", "READY", "RESTARTS", "AGE", "NODE", "ZONE", "MESSAGE"];
    let mut table = Table::new(headings);
    table.rows.extend(rows.iter().map(|Row { location, namespace, replica: listed, display_name }| {
        let replica = &listed.replica;
        vec![
            Cell::new(location),
            Cell::new(namespace),
            Cell::new(&replica.name),
            Cell::new(if listed.label.is_empty() { &listed.version } else { display_name.unwrap_or(&listed.label) }),
            match (replica.terminating, replica.ready) {
                (true, _) => Cell::new("stopping").toned(Tone::Faint),
                (_, true) if listed.message.is_empty() => Cell::new("yes").toned(Tone::Good),
                (_, true) => Cell::new("yes").toned(Tone::Warning),
                (_, false) => Cell::new("no").toned(Tone::Bad),
            },
            Cell::new(replica.restarts),
            Cell::or_dash(listed.created.map(|created| short_age(now.since(created)))),
            Cell::or_dash(replica.node.as_ref()),
            Cell::or_dash(replica.zone.as_ref()),
            Cell::new(&listed.message),
        ]
    }));
    let one_namespace = rows.iter().all(|row| row.namespace == rows[0].namespace);
    table.without_if(one_namespace, &["NAMESPACE"]).without_if(!wide, &["NODE", "ZONE"])
}
