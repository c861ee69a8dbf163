//! `adsum locations`.

use std::time::Duration;

use adsum_model::api::{LinkState, Location, LocationList, WorkloadCounts};
use adsum_model::freshness::Freshness;
use adsum_model::time::short_age;

use super::Connection;
use crate::output::table::{Cell, Table, Tone};
use crate::output::{self, Format};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// How to print
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
    #[command(flatten)]
    connection: Connection,
}

pub(crate) async fn run(Arguments { output: format, connection }: Arguments) -> anyhow::Result<()> {
    let LocationList { items } = connection.for_client()?.get("/v1/locations", &()).await?;
    output::print(format, &items, || {
        let mut table =
            Table::new(["LOCATION", "LINK", "DATA", "SEEN", "COLLECTOR", "KUBERNETES", "WORKLOADS", "MESSAGE"]);
        table.rows.extend(items.iter().map(|location| row(location, format == Format::Wide)));
        table
    })?;
    if items.is_empty() {
        output::note("No locations. Add one with `adsum token create --role collector --location NAME`.");
    }
    Ok(())
}

fn row(location: &Location, wide: bool) -> Vec<Cell> {
    let link = match location.link {
        _ if location.conflict => Cell::new("conflict").toned(Tone::Bad),
        LinkState::Connected => Cell::new("connected"),
        LinkState::Disconnected => Cell::new("disconnected").toned(Tone::Bad),
        LinkState::Never => Cell::new("never").toned(Tone::Unknown),
    };
    let data = match location.freshness {
        _ if location.confirmed_at.is_none() => Cell::new("none").toned(Tone::Unknown),
        _ if location.partial => Cell::new("partial").toned(Tone::Warning),
        Freshness::Live => Cell::new("live").toned(Tone::Good),
        old => Cell::new(old.as_str()).toned(Tone::Unknown),
    };
    let gaps = location.gaps.iter().map(String::as_str).filter(|_| wide);
    let notes = location.sample.then_some("sample data").into_iter().chain([location.message.as_str()]).chain(gaps);
    vec![
        Cell::new(location.name.as_str()),
        link,
        data,
        Cell::or_dash(location.age_seconds.map(|seconds| short_age(Duration::from_secs(seconds)))),
        Cell::or_dash(location.collector_version.as_ref()),
        Cell::or_dash(location.kubernetes_version.as_ref()),
        Cell::new(counts(&location.workloads)),
        Cell::new(notes.filter(|note| !note.is_empty()).collect::<Vec<_>>().join("; ")),
    ]
}

fn counts(workloads: &WorkloadCounts) -> String {
    let states = workloads.states.iter().map(|(state, count)| format!("{count} {}", state.as_str()));
    let expired = (workloads.expired > 0).then(|| format!("{} expired", workloads.expired));
    let parts: Vec<String> = states.chain(expired).collect();
    if parts.is_empty() { "-".to_owned() } else { parts.join(", ") }
}
