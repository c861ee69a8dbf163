//! `adsum locations`.

use std::time::Duration;

use adsum_model::api::{CtrlplaneResourceSet, LinkState, Location, LocationList, WorkloadCounts};
use adsum_model::{Freshness, short_age};

use super::empty;
use super::selection::LocationFlags;
use crate::output::table::{Cell, Table, Tone};
use crate::output::{self, Format};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adsum locations
  adsum locations -l region=eu --show-labels
  adsum locations -o ctrlplane | ctrlc sync pipe --provider adsum")]
pub(crate) struct Arguments {
    /// How to print
    #[arg(short, long, value_name = "FORMAT", default_value = "table", value_parser = ["table", "wide", "json", "yaml", "name", CTRLPLANE])]
    output: String,
    /// Add a column of labels, as -o wide does
    #[arg(long)]
    show_labels: bool,
    #[command(flatten)]
    selection: LocationFlags,
}

const CTRLPLANE: &str = "ctrlplane";
const HEADINGS: [&str; 11] =
    ["LOCATION", "ENV", "LINK", "DATA", "SEEN", "COLLECTOR", "KUBERNETES", "ALLOWS", "LABELS", "WORKLOADS", "MESSAGE"];

pub(crate) async fn run(Arguments { output, show_labels, selection }: Arguments) -> anyhow::Result<()> {
    let filter = selection.filter(None, None)?;
    let endpoint = selection.connection.for_client()?;
    if output == CTRLPLANE {
        let CtrlplaneResourceSet { resources } = endpoint.get("/v1/exports/ctrlplane", &filter).await?;
        return output::print_data(Format::Json, &resources);
    }
    let format = Format::named(&output);
    let mut list: LocationList = endpoint.get("/v1/locations", &filter).await?;
    let items = &list.items;
    let wide = format == Format::Wide;
    output::print(format, &list, || {
        Table::new(HEADINGS)
            .with_rows(items.iter().map(|location| row(location, wide)))
            .without_if(items.iter().all(|location| location.environments.is_empty()), &["ENV"])
            .without_if(items.iter().all(|location| location.allows.is_empty()), &["ALLOWS"])
            .without_if(!show_labels && !wide, &["LABELS"])
    })?;
    output::print_names(format, items.iter().map(|it| &it.name))?;
    if items.is_empty() && filter == Default::default() {
        output::note("No locations. Add one with `adsum location add NAME`.");
    } else if items.is_empty() {
        empty::note("No location is selected.", &endpoint, &filter, &list.unseen).await;
    }
    list.unseen.retain(|it| items.iter().all(|shown| shown.name != it.location));
    output::note_unseen(&list.unseen);
    if let Some(error) = &list.fleet_file_error {
        output::note(format!("The last good fleet file is in force: {error}"));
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
    let silence = location.silence.as_ref().map(output::alerts::silenced);
    // A location that is partly seen is as old as the part that is not.
    let lag = location.confirmed_at.zip(location.partial_since).map(|(newest, oldest)| newest.since(oldest));
    let age = location.age_seconds.map(|seconds| Duration::from_secs(seconds) + lag.unwrap_or_default());
    let notes = location.sample.then_some("sample data").into_iter().chain([location.message.as_str()]).chain(gaps);
    let notes = notes.chain(silence.as_deref());
    vec![
        Cell::new(&location.name),
        Cell::dash_if_empty(location.environments.join(",")),
        link,
        data,
        Cell::or_dash(age.map(short_age)),
        Cell::or_dash(location.collector_version.as_ref()),
        Cell::or_dash(location.kubernetes_version.as_ref()),
        Cell::dash_if_empty(location.allows.join(",")),
        Cell::dash_if_empty(&location.labels),
        Cell::dash_if_empty(counts(&location.workloads)),
        Cell::new(notes.filter(|note| !note.is_empty()).collect::<Vec<_>>().join("; ")),
    ]
}

fn counts(workloads: &WorkloadCounts) -> String {
    let states = workloads.states.iter().map(|(state, count)| format!("{count} {}", state.as_str()));
    let unlisted = [(workloads.expired, "expired"), (workloads.missing, "missing")];
    let unlisted = unlisted.into_iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}"));
    Vec::from_iter(states.chain(unlisted)).join(", ")
}
